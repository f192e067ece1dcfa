#include "cost/cca_cost.h"

#include "core/routes.h"

/* With fewer rows than this for each component, Lanczos iteration spans most of the space, and a
 * dense solver is as quick. */
static const double ROWS_PER_COMPONENT = 9;
/* Davidson's iteration beats a dense solver once a problem is this many times its subspace. */
static const double DENSE_SUBSPACES = 3;

CcaForm choose_cca_form(int rows, int components, int subspace, bool grams_apply) {
  if (route_chosen(ROUTE_CCA_CONTRASTS, !grams_apply && rows > ROWS_PER_COMPONENT * components))
    return ON_CONTRASTS;
  const bool is_large = rows > DENSE_SUBSPACES * subspace;
  return grams_apply && route_chosen(ROUTE_CCA_GRAMS, is_large) ? ON_GRAMS : ON_FEATURES;
}

bool choose_cca_davidson(int order, int views, int subspace) {
  return route_chosen(ROUTE_CCA_DAVIDSON, order > DENSE_SUBSPACES * views * subspace);
}

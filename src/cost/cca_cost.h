/* The choices among the ways to solve a CCA. `subspace` is the most directions that Davidson's
 * iteration holds for each view. */
#ifndef MANYRIDGE_CCA_COST_H
#define MANYRIDGE_CCA_COST_H

#include <stdbool.h>

typedef enum { ON_GRAMS, ON_CONTRASTS, ON_FEATURES } CcaForm;

/* For an exact fit. `grams_apply` says that the sample is plain and has one setting. */
CcaForm choose_cca_form(int rows, int components, int subspace, bool grams_apply);

/* Should a pencil of this `order` be solved by iteration, and not by a dense decomposition? */
bool choose_cca_davidson(int order, int views, int subspace);

#endif

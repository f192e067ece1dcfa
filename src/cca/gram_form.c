/* An exact fit at the cost of one Cholesky factor per view, which overwrites its Gram matrix. */
#include <math.h>

#include "cca/davidson.h"
#include "cca/forms.h"
#include "core/routes.h"
#include "cost/units.h"
#include "linalg/cholesky.h"

enum { BASE_STEPS = 60, USUAL_STEPS = 30, ROWS_PER_STEP = 15 };

CcaRequirements gram_form_requirements(const CcaProblem *problem) {
  const double rows = problem->sample.rows.count;
  return (CcaRequirements){problem->views * rows * rows, problem->views * cholesky_work(rows)};
}

/* A view that has no factor is left with no data. */
static void factor_view(void *context, int view) {
  const ViewGrams *const grams = context;
  matrix_add_diagonal(grams->matrices[view], penalty_of(grams->problem, view, 0));
  if (grams->noise[view] == 0 || !cholesky(grams->matrices[view]))
    grams->matrices[view].data = NULL;
}

bool solve_on_grams(ViewGrams *grams, CcaAnswer *answer) {
  const CcaProblem *const problem = grams->problem;
  const int views = problem->views, rows = problem->sample.rows.count, order = views * rows;
  int *const start = NEW_ZEROED(int, views + 1);
  const Matrix penalty = matrix_new(rows, views);
  for_each_view(views, order, factor_view, grams);
  for (int view = 0; view < views; view++) {
    if (!grams->matrices[view].data) return false;
    start[view + 1] = start[view] + rows;
    matrix_fill(matrix_cols(penalty, view, 1), penalty_of(problem, view, 0));
  }
  const Pencil pencil = {views, start, penalty.data, {0}, grams->matrices, grams->noise};
  const Components found = {matrix_new(order, problem->components), answer->values.data};
  /* Past this many steps the feature form, which needs far fewer, would have been cheaper. */
  const int max_steps = BASE_STEPS + rows / ROWS_PER_STEP;
  progress_stage(0.4, 2.0 * USUAL_STEPS * order * rows * davidson_block(problem->components));
  answer->converged = solve_davidson(&pencil, (Matrix){0}, max_steps, found);
  if (!answer->converged && feature_form_fits_memory(problem)) {
    progress_stage(-0.4, INFINITY);
    return false;
  }
  for (int view = 0; view < views; view++)
    fill_dual_encoder(grams, view, 0, view_rows(&pencil, view, found.vectors));
  route_note(ROUTE_CCA_GRAMS);
  return true;
}

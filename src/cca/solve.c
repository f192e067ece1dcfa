/* The loss is least at the pencil's top eigenvectors, each with a variance, averaged over the
 * views, equal to its eigenvalue. It is then minus the sum of the squared eigenvalues. */
#include <math.h>

#include "cca/davidson.h"
#include "cca/forms.h"
#include "core/budget.h"
#include "cost/cca_cost.h"
#include "features/feature_products.h"

/* An eigenvalue this close to 0 has no sure sign, and adds nothing to the loss. */
static const double MIN_VALUE = 1e-10;

static bool is_exact_and_dual(const CcaProblem *problem, int view) {
  const View *const own = &problem->view[view];
  int rows = 0;
  for (int row = 0; row < problem->sample.rows.count; row++)
    rows += has_view(&problem->sample, row, view);
  return !own->basis.primal && !own->uneven && !own->may_be_indefinite &&
         own->basis.points.count == rows;
}

static CcaForm first_form(const CcaProblem *problem) {
  if (problem->lbfgs) return ON_FEATURES;
  for (int view = 0; view < problem->views; view++)
    if (!is_exact_and_dual(problem, view)) return ON_FEATURES;
  return choose_cca_form(problem->sample.rows.count, problem->components,
                         davidson_capacity(problem->components),
                         problem->alphas.cols == 1 && is_plain(&problem->sample));
}

CcaRequirements cca_requirements(const CcaProblem *problem) {
  const CcaForm form = first_form(problem);
  if (form == ON_GRAMS) return gram_form_requirements(problem);
  return form == ON_CONTRASTS ? contrast_form_requirements(problem)
                              : feature_form_requirements(problem);
}

static void scale_components(const CcaProblem *problem, CcaAnswer *answer) {
  const int count = answer->values.rows * answer->values.cols;
  double *const values = answer->values.data, *const scales = NEW(double, count);
  for (int j = 0; j < count; j++) {
    if (!(values[j] > MIN_VALUE)) values[j] = 0;
    scales[j] = sqrt(values[j] * problem->sample.view_freedom);
  }
  for (int view = 0; view < problem->views; view++) {
    const KernelBasis *const basis = &problem->view[view].basis;
    const Encoder *const encoder = &answer->encoders[view];
    const bool from_coef =
        basis->kernel.kind == KERNEL_LINEAR && !basis->primal && !problem->view[view].uneven;
    if (from_coef || basis->points.count == 0) matrix_fill(encoder->weights, 0);
    if (from_coef)
      features_multiply(&basis->kernel.right, basis->points, 0, TRANSPOSED, encoder->coef,
                        encoder->weights);
    matrix_scale_cols(encoder->coef, scales);
    matrix_scale_cols(encoder->weights, scales);
    matrix_scale_rows(matrix_view(encoder->offsets, count, 1), scales);
  }
}

/* False if the feature form must take over. */
static bool solve_exact(const CcaProblem *problem, CcaForm form, CcaAnswer *answer) {
  void *const mark = scratch_mark();
  progress_stage(0.6, cca_requirements(problem).work);
  ViewGrams grams = new_view_grams(problem, answer);
  const bool solved = are_well_conditioned(&grams) &&
                      (form == ON_GRAMS ? solve_on_grams : solve_on_contrasts)(&grams, answer);
  answer->path = PATH_DUAL;
  /* The feature form starts its progress from the beginning. */
  if (!solved) progress_stage(-0.6, INFINITY);
  scratch_release(mark);
  return solved;
}

typedef struct {
  const CcaProblem *problems;
  CcaAnswer *answers;
} Fits;

static void solve_fit(void *context, int item) {
  const Fits *const fits = context;
  const CcaProblem *const problem = &fits->problems[item];
  CcaAnswer *const answer = &fits->answers[item];
  const CcaForm form = first_form(problem);
  answer->solved = form != ON_FEATURES && solve_exact(problem, form, answer);
  /* Only the Gram matrices show whether they will serve, so the caller could not check this. */
  if (!answer->solved && (form == ON_FEATURES || feature_form_fits_memory(problem))) {
    solve_on_features(problem, answer);
    answer->solved = true;
  }
  if (answer->solved) scale_components(problem, answer);
}

void solve_cca(const CcaProblem *problems, int count, CcaAnswer *answers) {
  const int workers = min_int(task_workers(), count);
  bool side_by_side = count > 1 && views_run_side_by_side(count);
  double work = 0;
  for (int i = 0; i < count && side_by_side; i++) {
    const CcaProblem *const problem = &problems[i];
    /* Any form may end as the feature form, which is the largest. L-BFGS-B is R's. */
    const double doubles = feature_form_requirements(problem).doubles;
    side_by_side = !problem->lbfgs && budget_fit(BUDGET_SYSTEMS, doubles, workers) == workers;
    work += cca_requirements(problem).work;
  }
  /* Each fit sizes its own working space from what is left. */
  if (side_by_side) job_reserve(job_memory() / sizeof(double) * (workers - 1) / workers);
  Fits fits = {problems, answers};
  run_tasks(solve_fit, &fits, count, side_by_side ? work : 0);
}

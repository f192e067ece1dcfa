/* A fit from the features' cross-products, which are gathered once and serve every setting. */
#include <float.h>
#include <math.h>

#include "cca/davidson.h"
#include "cca/forms.h"
#include "cca/lbfgs.h"
#include "cca/moments.h"
#include "core/budget.h"
#include "core/routes.h"
#include "cost/cca_cost.h"
#include "linalg/cholesky.h"
#include "linalg/inverse_root.h"

/* The iteration takes 10 to 30 steps. */
enum { MAX_STEPS = 100 };

/* Columns may repeat each other, and then the rounding error of their cross-products must not
 * outweigh the penalty. This is that error, relative to each column's sum of squares. */
static double primal_noise(int columns) {
  return (4096.0 + 8.0 * columns) * DBL_EPSILON;
}

/* S with S S' a generalised inverse of X'X, found on unit columns so that their scales do not
 * decide the rank. */
static Matrix primal_root(Matrix cross) {
  const Matrix correlations = matrix_clone(cross);
  double *const scales = NEW(double, cross.rows);
  for (int i = 0; i < cross.rows; i++)
    scales[i] = AT(cross, i, i) > 0 ? 1 / sqrt(AT(cross, i, i)) : 0;
  matrix_scale_symmetric(correlations, scales);
  const Matrix root =
      inverse_root(correlations, primal_noise(cross.rows), 0, NEW(double, cross.rows));
  matrix_scale_rows(root, scales);
  return root;
}

static const double *setting_penalty(const CcaProblem *problem, const Pencil *pencil, int setting) {
  double *const penalty = NEW(double, pencil_order(pencil));
  for (int view = 0; view < problem->views; view++) {
    const double noise =
        problem->view[view].basis.primal ? primal_noise(view_size(pencil, view)) : 0;
    for (int i = pencil->start[view]; i < pencil->start[view + 1]; i++)
      penalty[i] = fmax(penalty_of(problem, view, setting), noise * AT(pencil->cross, i, i));
  }
  return penalty;
}

typedef struct {
  const CcaProblem *problem;
  Pencil pencil;
  Matrix vectors, values; /* as in the answer, setting after setting */
  CcaPath *paths;         /* these two are per setting */
  bool *converged;
} Sweep;

static CcaPath solve_eigen(const CcaProblem *problem, const Pencil *pencil, Matrix factor,
                           Components out) {
  if (choose_cca_davidson(pencil_order(pencil), problem->views,
                          davidson_capacity(problem->components)) &&
      solve_davidson(pencil, factor, MAX_STEPS, out)) {
    route_note(ROUTE_CCA_DAVIDSON);
    return PATH_ITERATIVE;
  }
  solve_dense(pencil, factor, out);
  route_note(ROUTE_CCA_DENSE);
  return PATH_DENSE;
}

static void solve_setting(void *context, int setting) {
  const Sweep *const sweep = context;
  const CcaProblem *const problem = sweep->problem;
  Pencil pencil = sweep->pencil;
  pencil.penalty = setting_penalty(problem, &pencil, setting);
  const Components out = {
      matrix_cols(sweep->vectors, setting * problem->components, problem->components),
      column(sweep->values, setting)};
  const Matrix factor = shifted_factor(&pencil, NULL);
  if (!factor.data) fail(FAILURE_NUMERIC, 1);
  const bool lbfgs = problem->lbfgs;
  sweep->paths[setting] = lbfgs ? PATH_LBFGS : solve_eigen(problem, &pencil, factor, out);
  sweep->converged[setting] =
      !lbfgs || solve_lbfgs(&pencil, factor, problem->max_iterations, problem->tolerance, out);
}

/* Returns the components of every setting, side by side. */
static Matrix solve_settings(const CcaProblem *problem, Pencil pencil, CcaAnswer *answer) {
  const int settings = problem->alphas.cols, order = pencil_order(&pencil),
            workers = task_workers();
  Sweep sweep = {problem,
                 pencil,
                 matrix_zeros(order, problem->components * settings),
                 answer->values,
                 NEW(CcaPath, settings),
                 NEW(bool, settings)};
  const double work = 2.0 * settings * cholesky_work(order);
  /* L-BFGS-B is R's, and must stay on the main thread. Each other task holds a factor. */
  const bool side_by_side =
      !problem->lbfgs && budget_fit(BUDGET_SYSTEMS, (double)order * order, workers) == workers;
  progress_stage(0.2, work);
  run_tasks(solve_setting, &sweep, settings, side_by_side ? work : 0);
  answer->path = sweep.paths[0];
  answer->converged = true;
  for (int setting = 0; setting < settings; setting++)
    answer->converged = answer->converged && sweep.converged[setting];
  return sweep.vectors;
}

static void fill_encoder(const CcaProblem *problem, const Moments *moments, int view,
                         Matrix vectors, CcaAnswer *answer) {
  const Pencil *const pencil = &moments->pencil;
  const Encoder *const encoder = &answer->encoders[view];
  const PointRoot *const points = &moments->features[view].points;
  Matrix root = points->root, w = view_rows(pencil, view, vectors);
  multiply(1, w, TRANSPOSED, view_rows(pencil, view, moments->means), PLAIN, 0,
           matrix_view(encoder->offsets, w.cols, 1));
  if (problem->view[view].basis.primal) {
    matrix_copy(w, encoder->weights);
    root = primal_root(view_block(pencil, view, view, pencil->cross));
    w = product(root, TRANSPOSED, w, PLAIN);
  } else if (problem->view[view].uneven) {
    multiply(1, root, PLAIN, w, PLAIN, 0, encoder->weights);
    root = moments->point_coefs[view];
  }
  multiply(1, root, PLAIN, w, PLAIN, 0, encoder->coef);
  answer->ranks[view] = min_int(root.cols, problem->components);
  answer->indefinite[view] = points->negativity > 0 && problem->view[view].may_be_indefinite;
}

CcaRequirements feature_form_requirements(const CcaProblem *problem) {
  /* The cross-products, their factor, and the roots or a second lane of sums. */
  const double matrices = 3;
  double order = 0, root_work = 0;
  for (int view = 0; view < problem->views; view++) {
    const double size = basis_size(&problem->view[view].basis);
    order += size;
    root_work += 8 * size * size * size;
  }
  return (CcaRequirements){matrices * order * order,
                           problem->sample.rows.count * order * order + root_work};
}

void solve_on_features(const CcaProblem *problem, CcaAnswer *answer) {
  void *const mark = scratch_mark();
  const Moments moments = compute_moments(problem);
  const Matrix vectors = solve_settings(problem, moments.pencil, answer);
  for (int view = 0; view < problem->views; view++)
    fill_encoder(problem, &moments, view, vectors, answer);
  scratch_release(mark);
}

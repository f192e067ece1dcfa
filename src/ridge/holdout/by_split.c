#include "ridge/holdout/by_split.h"

#include "core/budget.h"
#include "core/routes.h"
#include "linalg/products.h"
#include "ridge/solve/refit.h"

/* The steps of a search magnify the errors of its gradients about a hundredfold. */
static const double GRADIENT_TOLERANCE = 5e-11;

/* One split, on one block of targets. */
typedef struct {
  const Validation *validation;
  const Split *split;
  Solver *solver;
  Index targets;
  Penalties penalties;
  Matrix test_basis;
  bool *failed;
} Step;

/* Each column's mixed Gram matrix times it, on `rows`. */
static Matrix apply_kernels(const Step *step, Matrix vectors, Index rows) {
  const Design *const design = step->validation->y->design;
  const Matrix out = matrix_zeros(rows.count, vectors.cols);
  for (int s = 0; s < design->spaces; s++) {
    void *const mark = scratch_mark();
    const Matrix part = design_gram_times(design, s, rows, vectors);
    for (int c = 0; c < out.cols; c++)
      matrix_add(AT(step->validation->gammas, s, step->targets.at[c]), matrix_cols(part, c, 1),
                 matrix_cols(out, c, 1));
    scratch_release(mark);
  }
  return out;
}

/* The adjoint of assessment.h in the dual, over all rows. `slopes` is the score's derivative in the
 * test rows' predictions. The training rows get minus the weights with which they enter that
 * derivative, through the terms and through the dual coefficients. */
static Matrix dual_adjoint(const Step *step, Matrix slopes) {
  const Training *const training = &step->solver->training;
  const RowSet *const row_set = training->row_set;
  const Matrix adjoint = matrix_spread_rows(slopes, step->split->test, row_set->design->row_count);
  const Matrix on_terms =
      terms_solve(training->terms, product(step->test_basis, TRANSPOSED, slopes, PLAIN));
  matrix_add_rows(-1,
                  product(basis_take_rows(row_set->basis, training->rows), PLAIN, on_terms, PLAIN),
                  training->rows, adjoint);
  const Matrix b = matrix_zeros(solver_height(step->solver), slopes.cols);
  const Matrix below = matrix_rows(b, row_set->basis.cols, training->rows.count);
  matrix_copy(apply_kernels(step, adjoint, training->rows), below);
  solver_solve(step->solver, &step->penalties, NULL, b);
  matrix_add_rows(-1, below, training->rows, adjoint);
  return adjoint;
}

static void solve_step(const Step *step, Matrix b) {
  Index *const missing_rows = step->failed ? NEW(Index, step->targets.count) : NULL;
  for (int t = 0; t < step->targets.count && missing_rows; t++)
    missing_rows[t] = targets_missing_rows(step->validation->y, step->targets.at[t]);
  const Index ill_conditioned = solver_solve(step->solver, &step->penalties, missing_rows, b);
  for (int t = 0; t < ill_conditioned.count && step->failed; t++)
    step->failed[step->targets.at[ill_conditioned.at[t]]] = true;
}

static void project_out_non_estimable(const Step *step, Matrix residuals) {
  const Terms terms = step->solver->training.terms;
  const Targets *const y = step->validation->y;
  for (Index run = {0};
       terms.unseen.cols > 0 && index_next_run(step->targets, compare_patterns, y, &run);) {
    void *const mark = scratch_mark();
    const double *const observed = targets_factors(y, run.at[0], step->split->test);
    project_out(terms_non_estimable_rows(terms, terms_observed_rows(step->test_basis, observed)),
                matrix_cols(residuals, (int)(run.at - step->targets.at), run.count));
    scratch_release(mark);
  }
}

static void run_step(const Step *step) {
  const Validation *const validation = step->validation;
  const Training *const training = &step->solver->training;
  const RowSet *const row_set = training->row_set;
  const Index test = step->split->test;
  const int terms = row_set->basis.cols;
  const bool primal = is_primal(row_set->design);
  Matrix coefs = training_sides(step->solver, validation->y, step->targets);
  solve_step(step, coefs);
  const Matrix observed = targets_take(validation->y, step->targets, test);
  const Matrix residuals = matrix_clone(observed);
  if (primal) {
    const Matrix predictions = matrix_new(test.count, coefs.cols);
    row_set_multiply(row_set, test, coefs, PLAIN, predictions);
    matrix_add(-1, predictions, residuals);
  } else {
    multiply(-1, step->test_basis, PLAIN, matrix_rows(coefs, 0, terms), PLAIN, 1, residuals);
    coefs = matrix_spread_rows(matrix_rows(coefs, terms, training->rows.count), training->rows,
                               row_set->design->row_count);
    matrix_add(-1, apply_kernels(step, coefs, test), residuals);
  }
  project_out_non_estimable(step, residuals);
  validation_assess(validation, row_set, step->split, step->targets, observed, residuals);
  if (validation->gradient.cols == 0) return;
  project_out_non_estimable(step, residuals);
  const Matrix adjoint = primal ? product(row_set_take(row_set, test), TRANSPOSED, residuals, PLAIN)
                                : dual_adjoint(step, residuals);
  if (primal) solver_solve(step->solver, &step->penalties, NULL, adjoint);
  validation_add_gradient(validation, row_set, step->targets.at, 1, adjoint, coefs);
}

void validate_per_split(const Validation *validation, const RowSet *row_set, Index sorted,
                        bool *failed) {
  for (int k = 0; k < row_set->splits.count && sorted.count > 0; k++) {
    void *const mark = scratch_mark();
    const Split *const split = &row_set->splits.at[k];
    const Matrix cross = training_cross(row_set, split, row_set_test_cross(row_set, split));
    const Training training = training_of_split(row_set, split, cross);
    route_note(ROUTE_PER_SPLIT);
    Solver solver = solver_new(&training, NULL);
    if (validation->gradient.cols > 0) solver.tolerance = GRADIENT_TOLERANCE;
    const Matrix test_basis = basis_take_rows(row_set->basis, split->test);
    const double each = 4.0 * (solver_height(&solver) + split->test.count) +
                        (is_primal(row_set->design) ? 0 : 4.0 * row_set->design->row_count);
    const int width =
        even_size(sorted.count, budget_fit(BUDGET_SWEEP, each, targets_block(validation->y)));
    for (int first = 0; first < sorted.count; first += width) {
      void *const block_mark = scratch_mark();
      const Index block = index_slice(sorted, first, width);
      const Step step = {
          validation, split, &solver, block, penalties_take(&validation->penalties, block),
          test_basis, failed};
      run_step(&step);
      scratch_release(block_mark);
    }
    scratch_release(mark);
  }
}

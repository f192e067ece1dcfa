#include "ridge/reml/batched.h"

#include "core/routes.h"
#include "cost/ridge/reml_cost.h"
#include "linalg/cholesky.h"

/* The forms' errors go as the square of the solver's, and the slopes need about three digits. That
 * takes about half the iterations of a refit. */
static const double SOLVER_TOLERANCE = 1e-4;

BatchedReml *batched_new(const Spectrum *spectrum, Index used, Targets *y, Index targets,
                         bool own_rows) {
  const Training *const training = &spectrum->training;
  if (spectrum->source != FROM_GRAM || spectrum->finite < 2) return NULL;
  BatchedReml *const batched = NEW(BatchedReml, 1);
  *batched = (BatchedReml){.own_rows = own_rows, .is_batched = NEW_ZEROED(bool, y->count)};
  const double max_missing_rows = choose_batched_missing_rows(training, used.count);
  double missing_rows = 0;
  for (int t = 0; t < targets.count; t++) {
    const int count = own_rows ? 0 : targets_missing_rows(y, targets.at[t]).count;
    batched->is_batched[targets.at[t]] = count <= max_missing_rows;
    if (count <= max_missing_rows) missing_rows += count;
  }
  targets = index_flagged(targets, batched->is_batched);
  const double max_nodes =
      choose_determinant_nodes(training, used.count, targets.count, missing_rows);
  if (targets.count == 0 || max_nodes < 1) return NULL;
  batched->target_doubles =
      (2.0 * y->design->spaces + 8) * y->design->row_count * (1 + missing_rows / targets.count);
  targets_load(y, index_slice(targets, 0, 1));
  batched->series = (DeterminantSeries){
      .marginal = marginal_new(training->row_set, y, targets.at[0], NULL, NULL), .used = used};
  if (!determinant_fit(&batched->series, spectrum, max_nodes)) return NULL;
  batched->solver = solver_new(training, NULL);
  batched->solver.tolerance = SOLVER_TOLERANCE;
  return batched;
}

/* P times each column of `sides`, at that column of `gammas`. */
static Matrix solve(BatchedReml *batched, Matrix gammas, Matrix sides) {
  const Matrix b = matrix_zeros(solver_height(&batched->solver), sides.cols);
  const Matrix below = matrix_rows(b, b.rows - sides.rows, sides.rows);
  const Penalties penalties = penalties_of_gammas(gammas);
  matrix_copy(sides, below);
  /* A spectrum is known by the address of its candidate, which does not outlive this call. */
  batched->solver.has_spectrum = false;
  solver_solve(&batched->solver, &penalties, NULL, b);
  return below;
}

/* One target's run. */
typedef struct {
  Newton *newton;
  const AlphaProfile *profile;
  Index missing; /* as positions among the training rows */
  Matrix side;   /* y, without the terms */
} Run;

/* Takes P [y, I[, M]] to [w, V], where w is Py for the target's own P. */
static Evaluation remove_missing_rows(const Run *run, Matrix solved) {
  const int m = run->missing.count;
  const Matrix w = matrix_cols(solved, 0, 1), v = matrix_cols(solved, 1, m);
  const Matrix factor = matrix_take_rows(v, run->missing), transposed = matrix_new(m, v.rows);
  if (!cholesky(factor)) return (Evaluation){0, NAN, run->profile->dimensions};
  const Matrix along = matrix_take_rows(w, run->missing);
  triangular_solve(factor, PLAIN, along);
  matrix_transpose(v, transposed);
  triangular_solve(factor, PLAIN, transposed);
  matrix_transpose(transposed, v);
  multiply(-1, v, PLAIN, along, PLAIN, 1, w);
  return (Evaluation){cholesky_log_determinant(factor) - run->profile->missing_base,
                      vector_dot(run->side.data, w.data, w.rows), run->profile->dimensions};
}

/* `own` is [w, V]. Per used space, `images` is K [w, V], and `solved` is P K w for the shared P. */
static void step_run(const DeterminantSeries *series, Newton *newton, Evaluation at, Matrix own,
                     const Matrix *images, const double *const *solved) {
  const Index used = series->used;
  const SlopeSums sums = slope_sums_new(series->marginal.spaces);
  const Matrix along = matrix_zeros(own.cols - 1, sums.pairs.cols);
  at.log_determinant += determinant_at(series, newton->trial, sums.traces);
  for (int k = 0; k < used.count; k++) {
    const int s = used.at[k];
    sums.forms[s] = vector_dot(images[k].data, own.data, own.rows);
    for (int i = 1; i < own.cols; i++) {
      sums.traces[s] -= vector_dot(column(images[k], i), column(own, i), own.rows);
      AT(along, i - 1, s) = vector_dot(images[k].data, column(own, i), own.rows);
    }
    for (int j = 0; j < used.count; j++)
      AT(sums.pairs, used.at[j], s) = vector_dot(images[j].data, solved[k], own.rows);
  }
  multiply(-1, along, TRANSPOSED, along, PLAIN, 1, sums.pairs);
  slope_sums_add_noise(sums, newton->trial, at);
  newton_step(newton, at, sums);
  if (newton->optimum.converged) route_note(ROUTE_SHARED_DETERMINANT);
}

/* Takes one step in each of `count` runs. A run has a column for y, and one per missing row. */
static void step_runs(BatchedReml *batched, const Run *runs, int count) {
  const RowSet *const row_set = batched->solver.training.row_set;
  const Index used = batched->series.used;
  int *const starts = NEW_ZEROED(int, count + 1);
  for (int t = 0; t < count; t++) starts[t + 1] = starts[t] + 1 + runs[t].missing.count;
  const Matrix gammas = matrix_new(row_set->design->spaces, starts[count]),
               sides = matrix_zeros(row_set->rows.count, starts[count]);
  for (int t = 0; t < count; t++) {
    matrix_copy(runs[t].side, matrix_cols(sides, starts[t], 1));
    for (int i = 0; i < runs[t].missing.count; i++)
      AT(sides, runs[t].missing.at[i], starts[t] + 1 + i) = 1;
    for (int j = starts[t]; j < starts[t + 1]; j++)
      matrix_copy(matrix_view(runs[t].newton->trial, gammas.rows, 1), matrix_cols(gammas, j, 1));
  }
  const Matrix own = solve(batched, gammas, sides);
  Evaluation *const at = NEW(Evaluation, count);
  for (int t = 0; t < count; t++)
    at[t] = remove_missing_rows(&runs[t], matrix_cols(own, starts[t], starts[t + 1] - starts[t]));
  const Matrix spread = matrix_spread_rows(own, row_set->rows, row_set->design->row_count);
  const Index firsts = {starts, count};
  Matrix *const images = NEW(Matrix, used.count), *const solved = NEW(Matrix, used.count);
  for (int k = 0; k < used.count; k++) {
    images[k] = design_gram_times(row_set->design, used.at[k], row_set->rows, spread);
    solved[k] =
        solve(batched, matrix_take_cols(gammas, firsts), matrix_take_cols(images[k], firsts));
  }
  Matrix *const own_images = NEW(Matrix, used.count);
  const double **const own_solved = NEW(const double *, used.count);
  for (int t = 0; t < count; t++) {
    const int width = starts[t + 1] - starts[t];
    for (int k = 0; k < used.count; k++) {
      own_images[k] = matrix_cols(images[k], starts[t], width);
      own_solved[k] = column(solved[k], t);
    }
    step_run(&batched->series, runs[t].newton, at[t], matrix_cols(own, starts[t], width),
             own_images, own_solved);
  }
}

const Newton *batched_maximise(BatchedReml *batched, const Spectrum *spectrum, const Targets *y,
                               Index targets, NewtonLimits limits, AlphaBounds bounds) {
  /* A Newton run that halves its step this often is held up by the solver's errors. */
  const int most_halvings = 3;
  const Index rows = spectrum->training.rows;
  const AlphaProfile *const profiles = profiles_new(spectrum, y, NULL, targets, batched->own_rows);
  const Matrix sides = targets_take(y, targets, rows);
  Newton *const newtons = NEW(Newton, targets.count);
  Run *const runs = NEW(Run, targets.count);
  for (int t = 0; t < targets.count; t++) {
    const double alpha = profile_best_alpha(&profiles[t], bounds, NULL);
    const Index missing = batched->own_rows
                              ? (Index){NULL, 0}
                              : index_locate(rows, targets_missing_rows(y, targets.at[t]));
    newtons[t] =
        newton_new(limits, batched->series.marginal.idle, profile_ratios(&profiles[t], alpha));
    newtons[t].done = !profiles[t].varies;
    runs[t] = (Run){&newtons[t], &profiles[t], missing, matrix_cols(sides, t, 1)};
    /* Any value in a missing row gives the same result, but an outlier would magnify the solver's
     * error. */
    if (missing.count > 0 && profiles[t].varies)
      matrix_add_rows(1, profile_fill_missing(&profiles[t], alpha).fill, missing, runs[t].side);
  }
  project_out(batched->series.marginal.basis, sides);
  for (int count = targets.count; count > 0;) {
    const int before = count;
    count = 0;
    for (int t = 0; t < before; t++) {
      const Newton *const newton = runs[t].newton;
      if (!newton->done && newton->halvings < most_halvings &&
          determinant_covers(&batched->series, newton->trial))
        runs[count++] = runs[t];
    }
    void *const mark = scratch_mark();
    if (count > 0) step_runs(batched, runs, count);
    scratch_release(mark);
  }
  return newtons;
}

#include "ridge/multitask/components.h"

#include <math.h>

#include "core/tasks.h"
#include "linalg/eigen.h"
#include "ridge/solve/by_cholesky.h"

/* Each batch of splits costs a Cholesky factor. */
enum { MAX_BATCHES = 16 };
/* Steps of subspace iteration, and the one at which each target is weighted by how well the
 * components predict it. More steps do not change the test error. */
enum { STEP_COUNT = 3, WEIGHTING_STEP = 1 };
/* A smaller fraction of a sum of squares is the rounding error of a projection or of a solve. */
static const double MIN_TARGET_FRACTION = 1e-20, MIN_FEATURE_FRACTION = 1e-14;

int get_split_batch_size(const RowSet *row_set) {
  return splits_partition(row_set->splits, row_set->design, row_set->rows)
             ? piece_count(row_set->splits.count, MAX_BATCHES)
             : 1;
}

/* The standardised targets Z on a training set, a block at a time. */
typedef struct {
  const Training *training;
  Targets *y;
  Index targets;
  int width;
  Matrix basis;
  Matrix cached; /* all of Z, if it is one block */
} Sample;

/* Each column has its terms fitted on its observed rows and taken out, and has length 1 or 0. */
static Matrix standardise_block(const Sample *sample, int first) {
  if (sample->cached.data) return sample->cached;
  const Index block = index_slice(sample->targets, first, sample->width);
  const Index rows = sample->training->rows;
  targets_load(sample->y, block);
  const Matrix z = targets_take(sample->y, block, rows);
  for (Index run = {0}; index_next_run(block, compare_patterns, sample->y, &run);) {
    void *const mark = scratch_mark();
    const Matrix values = matrix_cols(z, (int)(run.at - block.at), run.count);
    Matrix basis = sample->basis;
    if (sample->y->pattern[run.at[0]] != 0) {
      basis = terms_observed_rows(basis, targets_factors(sample->y, run.at[0], rows));
      basis = sparse_product(basis, PLAIN, terms_of_rows(basis).whiten);
    }
    double *const totals = NEW(double, run.count);
    for (int t = 0; t < run.count; t++) totals[t] = column_squares(values, t);
    project_out(basis, values);
    for (int t = 0; t < run.count; t++) {
      const double squares = column_squares(values, t);
      vector_scale(column(values, t), values.rows,
                   squares > MIN_TARGET_FRACTION * totals[t] ? 1 / sqrt(squares) : 0);
    }
    scratch_release(mark);
  }
  return z;
}

/* op(Z) b */
static Matrix multiply_sample(const Sample *sample, Op op, Matrix b) {
  const Matrix out =
      matrix_zeros(op == PLAIN ? sample->training->rows.count : sample->targets.count, b.cols);
  for (int first = 0; first < sample->targets.count; first += sample->width) {
    void *const mark = scratch_mark();
    const Matrix z = standardise_block(sample, first);
    if (op == PLAIN)
      multiply(1, z, PLAIN, matrix_rows(b, first, z.cols), PLAIN, 1, out);
    else
      multiply(1, z, TRANSPOSED, b, PLAIN, 0, matrix_rows(out, first, z.cols));
    scratch_release(mark);
  }
  return out;
}

static int compare_descending(const void *values, int a, int b) {
  const double *const at = values;
  return (at[a] < at[b]) - (at[a] > at[b]);
}

/* The first V selects the targets of largest 1-norm, which have the fewest outliers. So it depends
 * on no random numbers, and on neither the order of the rows nor that of the targets. */
static Matrix select_start(const Sample *sample, int rank) {
  const int count = sample->targets.count;
  double *const norms = NEW_ZEROED(double, count);
  for (int first = 0; first < count; first += sample->width) {
    void *const mark = scratch_mark();
    const Matrix z = standardise_block(sample, first);
    for (int t = 0; t < z.cols; t++)
      for (int i = 0; i < z.rows; i++) norms[first + t] += fabs(AT(z, i, t));
    scratch_release(mark);
  }
  const Index order = index_sorted(index_range(0, count), compare_descending, norms);
  const Matrix start = matrix_zeros(count, rank);
  for (int j = 0; j < rank; j++) AT(start, order.at[j], j) = 1;
  return start;
}

/* out = the fit to `values` on the training rows, on every row of the design, up to the terms. */
static void predict_components(const Training *training, const Factor *factor, const double *gamma,
                               Matrix values, Matrix out) {
  void *const mark = scratch_mark();
  const RowSet *const row_set = training->row_set;
  const Design *const design = row_set->design;
  matrix_fill(out, 0);
  if (is_primal(design)) {
    const Matrix coefs = matrix_zeros(row_set_width(row_set), values.cols);
    const int depth = row_set_panel_rows(row_set, values.rows);
    for (int first = 0; first < values.rows; first += depth) {
      void *const panel_mark = scratch_mark();
      const LevelRows a = row_set_level_rows(row_set, index_slice(training->rows, first, depth));
      level_rows_add_moments(a, matrix_rows(values, first, a.rows.count), coefs);
      scratch_release(panel_mark);
    }
    factor_solve(factor, coefs);
    const Matrix predicted = matrix_new(row_set->rows.count, values.cols);
    row_set_multiply(row_set, row_set->rows, coefs, PLAIN, predicted);
    matrix_add_rows(1, predicted, row_set->rows, out);
  } else {
    const Matrix duals = matrix_clone(values);
    factor_solve(factor, duals);
    const Matrix spread = matrix_spread_rows(duals, training->rows, out.rows);
    for (int s = 0; s < design->spaces; s++)
      matrix_add_rows(gamma[s], design_gram_times(design, s, row_set->rows, spread), row_set->rows,
                      out);
  }
  scratch_release(mark);
}

/* Divides `gamma` by 10 until its factor is well conditioned. At 0 the system is the identity. */
static Factor factor_with_backoff(const Training *training, double *gamma) {
  for (;;) {
    void *const mark = scratch_mark();
    const Factor factor = factor_new(training, gamma);
    const int spaces = training->row_set->design->spaces;
    if (factor.is_well_conditioned || !(vector_mean(gamma, spaces) > 0)) return factor;
    scratch_release(mark);
    vector_scale(gamma, spaces, 0.1);
  }
}

/* Fills `features`, and returns the components on the training rows. */
static Matrix iterate_subspace(const Sample *sample, double *gamma, Matrix features) {
  const Training *const training = sample->training;
  const Factor factor = factor_with_backoff(training, gamma);
  const int rank = features.cols, count = sample->targets.count;
  const Matrix directions = select_start(sample, rank);
  double *const weights = NEW_ZEROED(double, count);
  for (int step = 0;; step++) {
    const Matrix components = multiply_sample(sample, PLAIN, directions);
    predict_components(training, &factor, gamma, components, features);
    if (step == STEP_COUNT) return components;
    const Matrix image =
        multiply_sample(sample, TRANSPOSED, matrix_take_rows(features, training->rows));
    if (step == WEIGHTING_STEP) {
      matrix_add_row_squares(image, weights);
      for (int t = 0; t < count; t++) weights[t] = sqrt(weights[t]);
    }
    if (step >= WEIGHTING_STEP) matrix_scale_rows(image, weights);
    singular_decomposition(image, directions, NEW(double, rank), matrix_new(rank, rank));
    if (step >= WEIGHTING_STEP) matrix_scale_rows(directions, weights);
  }
}

static int compare_rows(const void *context, int a, int b) {
  (void)context;
  return a - b;
}

static Training get_batch_training(const RowSet *row_set, int batch) {
  const int size = get_split_batch_size(row_set);
  const Splits splits = splits_slice(row_set->splits, batch * size, size);
  Split merged = splits.at[0];
  for (int k = 1; k < splits.count; k++) merged.test = index_joined(merged.test, splits.at[k].test);
  merged.test = index_sorted(merged.test, compare_rows, NULL);
  RowSet uncached = *row_set;
  if (splits.count > 1) uncached.test_crosses = NULL;
  return training_of_split(
      row_set, &merged, training_cross(row_set, &merged, row_set_test_cross(&uncached, &merged)));
}

typedef struct {
  const RowSet *row_set;
  Targets *y;
  Index sample;
  const Components *out;
  Matrix gamma; /* as given */
  Matrix basis; /* of the terms, on every row of the design */
  const double *inverse_roots;
} Learning;

/* Item 0 trains on all rows, and any other on a batch of splits. */
static void learn_on_training_set(void *context, int item) {
  const Learning *const task = context;
  const Training training =
      item == 0 ? training_whole(task->row_set) : get_batch_training(task->row_set, item - 1);
  const int count = task->sample.count, rank = task->out->components.cols;
  const int width =
      budget_fit(BUDGET_SWEEP, training.rows.count, min_int(count, targets_block(task->y)));
  Sample sample = {&training, task->y, task->sample, width, training_basis(&training), {0}};
  if (width == count) sample.cached = standardise_block(&sample, 0);
  const Matrix features = matrix_cols(task->out->features, item * rank, rank);
  double *const gamma = item == 0 ? task->out->gamma : matrix_clone(task->gamma).data;
  const Matrix components = iterate_subspace(&sample, gamma, features);
  project_out(task->basis, features);
  if (matrix_squares(features) <= MIN_FEATURE_FRACTION * matrix_squares(components))
    matrix_fill(features, 0);
  matrix_scale_rows(features, task->inverse_roots);
  if (item > 0) return;
  matrix_copy(matrix_spread_rows(components, training.rows, features.rows), task->out->components);
  matrix_scale_rows(task->out->components, task->inverse_roots);
}

void learn_components(const RowSet *row_set, Targets *y, Index sample, const Components *out) {
  const Design *const design = row_set->design;
  double *const inverse_roots = NEW_ZEROED(double, design->row_count);
  for (int i = 0; i < design->rows.count; i++)
    inverse_roots[design->rows.at[i]] = 1 / design->root_weights[design->rows.at[i]];
  Learning task = {row_set,
                   y,
                   sample,
                   out,
                   matrix_clone(matrix_view(out->gamma, design->spaces, 1)),
                   basis_take_rows(row_set->basis, index_range(0, design->row_count)),
                   inverse_roots};
  const int rank = out->components.cols, count = out->features.cols / rank;
  const double order = row_set_order(row_set);
  const double work = count * (cholesky_work(order) + 4.0 * STEP_COUNT * rank * design->rows.count *
                                                          (order + sample.count));
  progress_stage(1, work);
  run_limited_tasks(learn_on_training_set, &task, count, work,
                    y->read ? 1 : budget_systems(2 * order * order));
}

#include "ridge/multitask/space_weights.h"

#include "core/routes.h"
#include "core/tasks.h"
#include "cost/ridge/solver_cost.h"
#include "data/moments.h"
#include "ridge/holdout/validation.h"
#include "ridge/multitask/simplex.h"
#include "ridge/multitask/stack.h"
#include "ridge/solve/spectrum.h"

enum { MAX_TILE = 64 };
/* Each block of targets repeats the decompositions. Where there are several blocks, the splits go
 * in this many batches, so that a block holds fewer rows and more targets. */
enum { BATCH_COUNT = 10 };

typedef struct {
  const SpaceModel *models;
  Matrix grams;         /* (models * models) x targets: the lower triangle of G */
  double *held_weights; /* per target */
  Matrix weights;
  double *errors;
  Matrix pooled; /* the sum of all G, or no data if each target has its own weights */
} Stacking;

static Matrix get_gram(const Stacking *stacking, int target) {
  const int count = stacking->weights.rows;
  return matrix_view(column(stacking->grams, target), count, count);
}

typedef struct {
  Pool *pool;
  Spectrum spectrum;
  Matrix test_directions;
  Moments moments; /* in the primal, over all rows */
  bool subtracts;  /* are the coordinates those of all rows, less those of the test rows? */
} SpaceFold;

typedef struct {
  const Stacking *stacking;
  const Split *split;
  Index targets;
  HeldRows rows;
  SpaceFold *folds; /* per model */
} HeldSpectra;

static void decompose_space(void *context, int index) {
  static const double unit_gamma = 1;
  const HeldSpectra *const task = context;
  const SpaceModel *const model = &task->stacking->models[index];
  SpaceFold *const fold = &task->folds[index];
  double largest_gamma = 0;
  for (int t = 0; t < task->targets.count; t++)
    largest_gamma = fmax(largest_gamma, AT(model->validation.gammas, 0, task->targets.at[t]));
  const Matrix cross =
      training_cross(model->row_set, task->split, row_set_test_cross(model->row_set, task->split));
  Pool *const outer = scratch_enter(fold->pool);
  const Training training = training_of_split(model->row_set, task->split, cross);
  fold->spectrum = spectrum_new(&training, &unit_gamma, 1 / largest_gamma);
  fold->subtracts = fold->spectrum.source == FROM_CROSS && task->split->complement;
  if (!fold->subtracts) spectrum_add_vectors(&fold->spectrum);
  fold->test_directions = spectrum_new_rows(&fold->spectrum, task->split->test);
  scratch_enter(outer);
}

/* z = U'y, from the tile's training rows or its test rows. */
static Matrix compute_coordinates(const SpaceFold *fold, Index tile, Matrix trained,
                                  Matrix observed) {
  if (!fold->subtracts) return product(fold->spectrum.vectors, PLAIN, trained, PLAIN);
  const Matrix z = product(fold->spectrum.loadings, TRANSPOSED,
                           moments_train(&fold->moments, NULL, tile), PLAIN);
  multiply(-1, fold->test_directions, PLAIN, observed, PLAIN, 1, z);
  return z;
}

static void add_residual_products(const void *context, Index tile) {
  const HeldSpectra *const task = context;
  const Stacking *const stacking = task->stacking;
  const Targets *const y = stacking->models[0].validation.y;
  const int count = stacking->weights.rows, rows = task->rows.count;
  const Matrix trained = targets_take(y, tile, task->folds[0].spectrum.training.rows);
  const Matrix observed = targets_take(y, tile, task->split->test);
  /* A column per target, with the models' residuals end to end. */
  const Matrix all = matrix_new(rows * count, tile.count);
  for (int index = 0; index < count; index++) {
    void *const mark = scratch_mark();
    const SpaceFold *const fold = &task->folds[index];
    const Matrix z = compute_coordinates(fold, tile, trained, observed);
    for (int t = 0; t < tile.count; t++) {
      const double alpha = 1 / AT(stacking->models[index].validation.gammas, 0, tile.at[t]);
      for (int i = 0; i < z.rows; i++) AT(z, i, t) *= gain(fold->spectrum.values[i], alpha);
    }
    const Matrix residuals = matrix_rows(all, index * rows, rows);
    matrix_copy(observed, residuals);
    multiply(-1, fold->test_directions, TRANSPOSED, z, PLAIN, 1, residuals);
    held_rows_remove(&task->rows, residuals);
    scratch_release(mark);
  }
  for (int t = 0; t < tile.count; t++) {
    multiply_self(1, matrix_view(column(all, t), rows, count), TRANSPOSED, 1,
                  get_gram(stacking, tile.at[t]));
    stacking->held_weights[tile.at[t]] += task->rows.weight;
  }
}

/* `order` is the largest of the models' row_set_order(). */
static void add_by_spectra(const Stacking *stacking, Index targets, double order) {
  const RowSet *const row_set = stacking->models[0].row_set;
  const int count = stacking->weights.rows, rows = row_set->rows.count;
  route_note(ROUTE_HELD_SPECTRA);
  SpaceFold *const folds = NEW_ZEROED(SpaceFold, count);
  int *const slots = NEW(int, stacking->weights.cols);
  for (int index = 0; index < count; index++) {
    const SpaceModel *const model = &stacking->models[index];
    if (is_primal(model->row_set->design))
      folds[index].moments =
          moments_new(model->row_set, model->validation.y, targets, (Splits){0}, slots);
  }
  for (int k = 0; k < row_set->splits.count; k++) {
    void *const mark = scratch_mark();
    const Split *const split = &row_set->splits.at[k];
    HeldSpectra task = {stacking, split, targets, held_rows_of_split(row_set, split, (Index){0}),
                        folds};
    for (int index = 0; index < count; index++) folds[index].pool = pool_new();
    run_limited_tasks(decompose_space, &task, count, count * eigen_work(order),
                      budget_systems(4 * order * rows));
    visit_tiles(add_residual_products, &task, targets,
                budget_tile((double)count * split->test.count + 2.0 * rows, MAX_TILE),
                2 * order * count * rows);
    scratch_release(mark);
  }
}

/* Some disjoint splits on a block of targets. The matrices have a column for each of those. */
typedef struct {
  const Stacking *stacking;
  Index targets;
  Matrix errors;      /* models x targets: sums of squares */
  Matrix predictions; /* (test rows * models) x targets, times the rows' factors */
} Batch;

static void validate_model(const Batch *batch, int index, Splits splits) {
  void *const mark = scratch_mark();
  const Validation *const validation = &batch->stacking->models[index].validation;
  RowSet row_set = *batch->stacking->models[index].row_set;
  row_set.splits = splits;
  validate(validation, &row_set, batch->targets);
  const int rows = batch->predictions.rows / batch->errors.rows;
  for (int t = 0; t < batch->targets.count; t++) {
    const int target = batch->targets.at[t];
    const double weight = validation->counts[target].weight;
    AT(batch->errors, index, t) = weight > 0 ? weight * validation->errors[target] : 0;
    if (index == 0) batch->stacking->held_weights[target] += weight;
    double *out = column(matrix_rows(batch->predictions, index * rows, rows), t);
    for (const Split *split = splits.at; split < splits.at + splits.count; split++)
      for (int i = 0; i < split->test.count; i++) {
        const int row = split->test.at[i];
        const double value = AT(validation->predictions, row, target);
        *out++ = weight > 0 && !isnan(value) ? row_set.design->root_weights[row] * value : 0;
      }
  }
  scratch_release(mark);
}

static void add_from_distances(const void *context, Index tile) {
  const Batch *const batch = context;
  const int count = batch->errors.rows, first = (int)(tile.at - batch->targets.at);
  const Matrix products = matrix_new(count, count);
  for (int t = 0; t < tile.count; t++) {
    const double *const errors = column(batch->errors, first + t);
    const Matrix values =
        matrix_view(column(batch->predictions, first + t), batch->predictions.rows / count, count);
    /* With the best model as the origin, the distances between good models do not cancel. */
    int best = 0;
    for (int i = 0; i < count; i++) best = errors[i] < errors[best] ? i : best;
    for (int i = 0; i < count; i++)
      if (i != best) matrix_add(-1, matrix_cols(values, best, 1), matrix_cols(values, i, 1));
    matrix_fill(matrix_cols(values, best, 1), 0);
    multiply_self(1, values, TRANSPOSED, 0, products);
    const Matrix gram = get_gram(batch->stacking, tile.at[t]);
    for (int j = 0; j < count; j++)
      for (int i = j; i < count; i++) {
        const double distance = AT(products, i, i) + AT(products, j, j) - 2 * AT(products, i, j);
        AT(gram, i, j) += (errors[i] + errors[j] - distance) / 2;
      }
  }
}

static void add_by_validation(const Stacking *stacking, Index targets) {
  const RowSet *const row_set = stacking->models[0].row_set;
  const int count = stacking->weights.rows;
  /* The targets are in memory, which leaves this part of the budget unused. */
  const bool is_one_block =
      budget_fit(BUDGET_BLOCK, (double)count * row_set->rows.count, targets.count) == targets.count;
  const int batch_size = piece_count(row_set->splits.count, is_one_block ? 1 : BATCH_COUNT);
  Splits splits;
  for (int k = 0; k < row_set->splits.count; k += splits.count) {
    void *const batch_mark = scratch_mark();
    splits = splits_slice(take_disjoint_splits(row_set, k), 0, batch_size);
    int height = 0;
    for (int i = 0; i < splits.count; i++) height += count * splits.at[i].test.count;
    const int width = even_size(targets.count, budget_fit(BUDGET_BLOCK, height, targets.count));
    Batch batch = {stacking, targets, matrix_new(count, width), matrix_new(height, width)};
    for (int first = 0; first < targets.count; first += width) {
      batch.targets = index_slice(targets, first, width);
      for (int index = 0; index < count; index++) validate_model(&batch, index, splits);
      visit_tiles(add_from_distances, &batch, batch.targets, budget_tile(0, MAX_TILE),
                  (double)height * count);
    }
    scratch_release(batch_mark);
  }
}

static void solve_weights(const void *context, Index tile) {
  const Stacking *const stacking = context;
  for (int t = 0; t < tile.count; t++) {
    void *const mark = scratch_mark();
    const Matrix gram = get_gram(stacking, tile.at[t]);
    const Matrix weights = matrix_cols(stacking->weights, tile.at[t], 1);
    matrix_mirror(gram);
    const Matrix objective = stacking->pooled.data ? stacking->pooled : gram;
    minimise_on_simplex(objective, weights.data);
    if (matrix_trace(objective) == 0) matrix_fill(weights, 1.0 / weights.rows);
    const Matrix image = product(gram, PLAIN, weights, PLAIN);
    stacking->errors[tile.at[t]] = fmax(vector_dot(weights.data, image.data, weights.rows), 0) /
                                   stacking->held_weights[tile.at[t]];
    scratch_release(mark);
  }
}

void weigh_spaces(const SpaceModel *models, bool is_pooled, Matrix weights, double *errors) {
  const int count = weights.rows;
  Stacking stacking = {models,
                       matrix_zeros(count * count, weights.cols),
                       NEW_ZEROED(double, weights.cols),
                       weights,
                       errors,
                       {0}};
  const Targets *const y = models[0].validation.y;
  const Index targets = index_range(0, weights.cols);
  const Index sorted = index_sorted(targets, compare_patterns, y);
  Index complete = {sorted.at, 0};
  for (int t = 0; t < targets.count; t++) complete.count += y->pattern[t] == 0;
  double order = 0, primal_width = 0;
  for (int index = 0; index < count; index++) {
    const RowSet *const row_set = models[index].row_set;
    order = fmax(order, row_set_order(row_set));
    if (is_primal(row_set->design)) primal_width += row_set_width(row_set);
  }
  if (!choose_held_spectra(models[0].row_set, complete.count, order, primal_width))
    complete.count = 0;
  if (complete.count > 0) add_by_spectra(&stacking, complete, order);
  if (complete.count < targets.count)
    add_by_validation(&stacking, index_slice(sorted, complete.count, targets.count));
  if (is_pooled) {
    stacking.pooled = matrix_zeros(count, count);
    for (int t = 0; t < targets.count; t++) matrix_add(1, get_gram(&stacking, t), stacking.pooled);
    matrix_mirror(stacking.pooled);
  }
  visit_tiles(solve_weights, &stacking, targets, budget_tile(0, MAX_TILE), 100.0 * count * count);
}

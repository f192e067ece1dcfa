#include "ridge/multitask/stack.h"

#include <math.h>

#include "ridge/holdout/validation.h"
#include "ridge/multitask/components.h"

enum { MAX_TILE = 256 };

/* One set of shared features, as a primal problem with the fit's terms and some of its splits. */
typedef struct {
  const Stack *stack;
  RowSet row_set;
  int *slots;         /* workspace for moments_new() */
  const Refit *refit; /* NULL when validating, which uses the remaining fields */
  Matrix own_predictions, out;
  Matrix divisors; /* of `out`: one row of held-out weight, or a count for each prediction */
} Regression;

static RowSet new_feature_row_set(const Stack *stack, int set, Splits splits) {
  const Matrix values = matrix_cols(stack->features, set * stack->rank, stack->rank);
  const Matrix ones = matrix_new(stack->rank, 1);
  matrix_fill(ones, 1);
  Features *const features = NEW(Features, 1);
  *features = features_of_table((Table){values.data, NULL, values.rows, values.cols},
                                NEW_ZEROED(double, stack->rank), ones.data);
  Design *const design = NEW(Design, 1);
  *design = *stack->row_set->design;
  design->spaces = 1;
  design->features = features;
  design->feature_count = stack->rank;
  design->grams = NULL;
  return row_set_new(design, splits);
}

static Spectrum decompose_features(const Training *training) {
  static const double unit_gamma = 1;
  return spectrum_of_squares(training, &unit_gamma, INFINITY);
}

/* Directions x shrinkages. */
static Matrix tabulate_gains(const Spectrum *spectrum, Alphas shrinkages) {
  const Matrix gains = matrix_new(spectrum->rank, shrinkages.count);
  matrix_fill(gains, 1);
  for (int a = 0; a < gains.cols; a++)
    for (int i = 0; i < spectrum->finite; i++)
      AT(gains, i, a) =
          gain(spectrum->values[i] / spectrum->values[spectrum->finite - 1], shrinkages.at[a]);
  return gains;
}

/* `residuals` is one target's, as test rows x models. */
static void add_residuals(const Regression *task, Index test, const HeldRows *rows, int target,
                          Matrix residuals) {
  const int models = residuals.cols;
  if (!task->stack->weights.data) {
    multiply(1, residuals, TRANSPOSED, residuals, PLAIN, 1,
             matrix_view(column(task->out, target), models, models));
    AT(task->divisors, 0, target) += rows->weight;
    return;
  }
  /* As a change to the own prediction, this keeps its value in the non-estimable directions. */
  for (int i = 0; i < test.count; i++) {
    double change = AT(residuals, i, 0);
    for (int m = 0; m < models; m++)
      change -= AT(task->stack->weights, m, target) * AT(residuals, i, m);
    AT(task->out, test.at[i], target) +=
        AT(task->own_predictions, test.at[i], target) + change / rows->factors[i];
    AT(task->divisors, test.at[i], target)++;
  }
}

static void validate_split(const Regression *task, const RowSet *row_set, const Split *split,
                           const Moments *moments, Index targets) {
  const Targets *const y = task->stack->y;
  const Index test = split->test;
  const Training training = training_of_split(
      row_set, split, training_cross(row_set, split, row_set_test_cross(row_set, split)));
  const Spectrum spectrum = decompose_features(&training);
  const Matrix gains = tabulate_gains(&spectrum, task->stack->shrinkages);
  const Matrix z =
      product(spectrum.loadings, TRANSPOSED, moments_train(moments, split, targets), PLAIN);
  const Matrix directions = spectrum_new_rows(&spectrum, test);
  const Matrix observed = targets_take(y, targets, test), scaled = matrix_new(z.rows, z.cols);
  const HeldRows rows = held_rows_of_split(row_set, split, targets_missing_rows(y, targets.at[0]));
  /* A column per target, with the models' residuals end to end. */
  const Matrix all = matrix_new(test.count * (1 + gains.cols), targets.count);
  for (int m = 0; m <= gains.cols; m++) {
    const Matrix residuals = matrix_rows(all, m * test.count, test.count);
    matrix_copy(observed, residuals);
    if (m > 0) {
      matrix_copy(z, scaled);
      matrix_scale_rows(scaled, column(gains, m - 1));
      multiply(-1, directions, TRANSPOSED, scaled, PLAIN, 1, residuals);
    }
    for (int t = 0; t < targets.count && m == 0; t++)
      for (int i = 0; i < test.count; i++)
        AT(residuals, i, t) -=
            rows.factors[i] *
            (AT(task->own_predictions, test.at[i], targets.at[t]) - y->centre[targets.at[t]]);
    held_rows_remove(&rows, residuals);
  }
  for (int t = 0; t < targets.count; t++)
    add_residuals(task, test, &rows, targets.at[t],
                  matrix_view(column(all, t), test.count, 1 + gains.cols));
}

static void refit_pattern(const Regression *task, const RowSet *row_set, const Moments *moments,
                          Index targets) {
  const Training whole = training_whole(row_set);
  const Spectrum spectrum = decompose_features(&whole);
  const Matrix table = tabulate_gains(&spectrum, task->stack->shrinkages);
  const Matrix weights =
      matrix_take_cols(matrix_rows(task->stack->weights, 1, table.cols), targets);
  const Matrix gains = product(table, PLAIN, weights, PLAIN);
  const Matrix z =
      product(spectrum.loadings, TRANSPOSED, moments_train(moments, NULL, targets), PLAIN);
  for (int t = 0; t < z.cols; t++) matrix_scale_rows(matrix_cols(z, t, 1), column(gains, t));
  refit_store(task->refit, row_set, targets, product(spectrum.loadings, PLAIN, z, PLAIN));
}

static void regress_tile(const void *context, Index tile) {
  const Regression *const task = context;
  Targets *const y = task->stack->y;
  for (Index run = {0}; index_next_run(tile, compare_patterns, y, &run);) {
    void *const mark = scratch_mark();
    const Index missing_rows = targets_missing_rows(y, run.at[0]);
    const RowSet row_set = missing_rows.count > 0
                               ? row_set_without(&task->row_set, missing_rows, task->row_set.splits)
                               : task->row_set;
    const Moments moments = moments_new(&row_set, y, run, row_set.splits, task->slots);
    if (task->refit) refit_pattern(task, &row_set, &moments, run);
    for (int k = 0; k < row_set.splits.count; k++) {
      void *const split_mark = scratch_mark();
      validate_split(task, &row_set, &row_set.splits.at[k], &moments, run);
      scratch_release(split_mark);
    }
    scratch_release(mark);
  }
}

static void regress_targets(Regression task, int set, Splits splits) {
  void *const mark = scratch_mark();
  const Stack *const stack = task.stack;
  task.row_set = new_feature_row_set(stack, set, splits);
  task.slots = NEW(int, stack->y->count);
  const double rows = task.row_set.rows.count;
  const double each = (stack->shrinkages.count + 2) * rows + moments_size(&task.row_set, splits);
  visit_tiles(regress_tile, &task, index_sorted(stack->targets, compare_patterns, stack->y),
              budget_tile(each, MAX_TILE), 4 * rows * stack->rank);
  scratch_release(mark);
}

Splits take_disjoint_splits(const RowSet *row_set, int first) {
  bool *const is_held = NEW_ZEROED(bool, row_set->design->row_count);
  for (int k = first; k < row_set->splits.count; k++) {
    const Index test = row_set->splits.at[k].test;
    if (index_flagged(test, is_held).count > 0)
      return splits_slice(row_set->splits, first, k - first);
    for (int i = 0; i < test.count; i++) is_held[test.at[i]] = true;
  }
  return splits_slice(row_set->splits, first, row_set->splits.count);
}

void validate_stack(const Stack *stack, const Validation *own, Matrix out) {
  const Regression task = {.stack = stack,
                           .own_predictions = own->predictions,
                           .out = out,
                           .divisors = matrix_zeros(stack->weights.data ? out.rows : 1, out.cols)};
  const int size = get_split_batch_size(stack->row_set);
  matrix_fill(out, 0);
  /* validate() averages a row's predictions over splits, so overlapping ones go in turn. */
  RowSet part = *stack->row_set;
  for (int first = 0; first < stack->row_set->splits.count; first += part.splits.count) {
    void *const mark = scratch_mark();
    part.splits = take_disjoint_splits(stack->row_set, first);
    validate(own, &part, stack->targets);
    for (int k = 0; k < part.splits.count; k += size)
      regress_targets(task, 1 + (first + k) / size, splits_slice(part.splits, k, size));
    scratch_release(mark);
  }
  for (int t = 0; t < out.cols; t++)
    for (int i = 0; i < out.rows; i++)
      AT(out, i, t) /= AT(task.divisors, stack->weights.data ? i : 0, t);
}

void refit_stack(const Stack *stack, const Refit *out) {
  regress_targets((Regression){.stack = stack, .refit = out}, 0, (Splits){NULL, 0});
}

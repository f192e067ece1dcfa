#include "analysis/comparison.h"

#include <math.h>

/* The columns that hold one target's blocks. */
enum { WEIGHT, SQUARES, SAVED, BLOCK_COLUMNS };

/* The blocks x BLOCK_COLUMNS sums. `errors` has the model's, and then the baseline's. */
static Matrix block_sums(const ModelComparison *comparison, const TestTarget *y, Matrix errors) {
  const Matrix sums = matrix_zeros(comparison->block_count, BLOCK_COLUMNS);
  for (int i = 0; i < errors.rows; i++) {
    const int block = comparison->blocks.at[i];
    const double error = AT(errors, i, 0), baseline_error = AT(errors, i, 1);
    AT(sums, block, WEIGHT) += y->rows.factors[i] * y->rows.factors[i];
    AT(sums, block, SQUARES) += y->centred[i] * y->centred[i];
    AT(sums, block, SAVED) += (baseline_error - error) * (baseline_error + error);
  }
  return sums;
}

static double jackknife_variance(Matrix sums, double difference, double squares) {
  double total = 0;
  int blocks = 0;
  for (int b = 0; b < sums.rows; b++) {
    if (AT(sums, b, WEIGHT) == 0) continue;
    const double own = AT(sums, b, SQUARES);
    const double move = (AT(sums, b, SAVED) - difference * own) / (squares - own);
    total += move * move;
    blocks++;
  }
  return blocks > 1 ? total * (blocks - 1) / blocks : NAN;
}

static void compare_target(void *context, int target) {
  const ModelComparison *const comparison = context;
  const Differences out = comparison->out;
  const Matrix errors = matrix_new(comparison->model.rows, 2);
  matrix_copy(matrix_cols(comparison->model, target, 1), matrix_cols(errors, 0, 1));
  matrix_copy(matrix_cols(comparison->baseline, target, 1), matrix_cols(errors, 1, 1));
  const TestTarget y = read_test_target(&comparison->set, target, errors);
  out.rows[target] = y.rows.freedom + held_rows_direction_count(&y.rows);
  out.score[target] = out.difference[target] = out.variance[target] = NAN;
  out.blocks[target] = 0;
  if (!(y.squares > 0)) return;
  const Matrix sums = block_sums(comparison, &y, errors);
  double saved = 0, squared_fractions = 0;
  for (int b = 0; b < sums.rows; b++) {
    const double fraction = AT(sums, b, WEIGHT) / y.rows.weight;
    saved += AT(sums, b, SAVED);
    squared_fractions += fraction * fraction;
  }
  out.score[target] = 1 - matrix_squares(matrix_cols(errors, 0, 1)) / y.squares;
  out.difference[target] = saved / y.squares;
  out.blocks[target] = 1 / squared_fractions;
  /* Each non-estimable direction ties the rows' errors together, and so takes one degree of
   * freedom. */
  out.variance[target] =
      jackknife_variance(sums, saved / y.squares, y.squares) * out.rows[target] / y.rows.freedom;
}

void compare_predictions(ModelComparison comparison) {
  const TestSet set = comparison.set;
  const double work = 4.0 * set.y.rows * set.y.cols * (1 + 2 * set.unseen.terms.cols);
  table_visit_columns(set.y, compare_target, &comparison, set.unseen.terms.cols > 0, work);
}

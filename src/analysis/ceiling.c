#include "analysis/ceiling.h"

#include <math.h>

/* Below this fraction of a repeat's variance, that of the repeats' mean is rounding. */
static const double CANCELLED = 1e-12;

typedef struct {
  const Table *repeats;
  int count;
  bool of_mean;
  Index rows;
  Matrix out;
} Request;

/* Sums of squares with the same degrees of freedom: of a single repeat, and of its noise. */
typedef struct {
  double total, noise;
} Squares;

/* Adds up every pair of repeats, on the rows that both have. Half of the squares of a pair's
 * difference are noise. `work` has two columns. */
static Squares squares_of_pairs(Matrix values, Matrix work) {
  const int n = values.rows;
  double *const difference = column(work, 0), *const shared = column(work, 1);
  Squares sums = {0, 0};
  for (int r = 1; r < values.cols; r++) {
    for (int s = 0; s < r; s++) {
      for (int i = 0; i < n; i++) {
        difference[i] = AT(values, i, r) - AT(values, i, s);
        shared[i] = isnan(difference[i]) ? 0 : 1;
      }
      sums.total += spread_of(column(values, r), shared, n).squares / 2;
      sums.total += spread_of(column(values, s), shared, n).squares / 2;
      sums.noise += spread_of(difference, shared, n).squares / 2;
    }
  }
  return sums;
}

/* In proportion to squares_of_pairs(), with one pass, when all pairs share the same rows. */
static Squares squares_of_complete_rows(Matrix values, Matrix work) {
  const int n = values.rows, count = values.cols;
  const Matrix average = matrix_cols(work, 0, 1);
  double *const complete = column(work, 1);
  matrix_fill(average, 0);
  for (int r = 0; r < count; r++) matrix_add(1.0 / count, matrix_cols(values, r, 1), average);
  for (int i = 0; i < n; i++) complete[i] = isnan(AT(average, i, 0)) ? 0 : 1;
  double total = 0;
  for (int r = 0; r < count; r++)
    total += spread_of(column(values, r), complete, n).squares / count;
  const double mean = spread_of(average.data, complete, n).squares;
  return (Squares){total, fmax(total - mean, 0) * count / (count - 1)};
}

static void estimate_ceiling(void *context, int target) {
  const Request *const request = context;
  const int n = request->rows.count, count = request->count;
  const Matrix values = matrix_new(n, count), work = matrix_zeros(n, 2);
  double *const present = column(work, 0);
  for (int r = 0; r < count; r++) {
    table_read(request->repeats[r], target, request->rows, 0, 1, column(values, r));
    for (int i = 0; i < n; i++) present[i] += !isnan(AT(values, i, r));
  }
  int shown = 0, repeated = 0, complete = 0;
  double reciprocals = 0;
  for (int i = 0; i < n; i++) {
    if (present[i] == 0) continue;
    shown++;
    repeated += present[i] > 1;
    complete += present[i] == count;
    reciprocals += 1 / present[i];
  }
  const Squares squares = complete == repeated ? squares_of_complete_rows(values, work)
                                               : squares_of_pairs(values, work);
  const double signal = squares.total - squares.noise;
  const double whole =
      request->of_mean ? signal + squares.noise * reciprocals / shown : squares.total;
  AT(request->out, target, 0) = whole > CANCELLED * squares.total ? signal / whole : NAN;
}

void noise_ceilings(const Table *repeats, int count, bool of_mean, double *out) {
  const int rows = repeats[0].rows, targets = repeats[0].cols;
  Request request = {repeats, count, of_mean, index_range(0, rows), matrix_view(out, targets, 1)};
  table_visit_columns(repeats[0], estimate_ceiling, &request, false, 3.0 * rows * targets * count);
}

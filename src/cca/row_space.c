/* A QR decomposition of Z', with its rows sorted by size and its columns pivoted. The rounding
 * error in each row then stays in proportion to that row. */
#include "cca/row_space.h"

#include <R_ext/Utils.h>
#include <float.h>
#include <math.h>

#include "core/tasks.h"
#include "linalg/cholesky.h"
#include "linalg/qr.h"

/* A pivot below this fraction of the rows that it was made from is their rounding error. */
static const double PIVOT_NOISE = 256 * DBL_EPSILON;

/* Z' with its longest rows first. `order` gets their columns of Z, and `squares` their sums of
 * squares. */
static Matrix sorted_transpose(const KernelBasis *basis, bool centre, int *order, double *squares) {
  const int width = basis->kernel.right.cols, count = basis->points.count;
  const Matrix sorted = matrix_new(width, count);
  void *const mark = scratch_mark();
  const Matrix points = matrix_new(count, width);
  features_fill(&basis->kernel.right, basis->points, 0, NULL, points);
  if (centre) matrix_centre_cols(points);
  for (int j = 0; j < width; j++) {
    order[j] = j;
    squares[j] = vector_dot(column(points, j), column(points, j), count);
    if (!isfinite(squares[j])) fail(FAILURE_NUMERIC, 1);
  }
  revsort(squares, order, width);
  for (int j = 0; j < width; j++)
    matrix_transpose(matrix_cols(points, order[j], 1), matrix_rows(sorted, j, 1));
  scratch_release(mark);
  return sorted;
}

static int count_rank(Matrix factored, const double *squares) {
  double remaining = 0;
  for (int j = factored.rows - 1; j >= 0; j--) {
    remaining += squares[j];
    if (j < factored.cols && remaining > 0 &&
        fabs(AT(factored, j, j)) > PIVOT_NOISE * sqrt(remaining))
      return j + 1;
  }
  return 0;
}

RowSpace row_space(const KernelBasis *basis, bool centre) {
  const int width = basis->kernel.right.cols, count = basis->points.count;
  const int max_rank = min_int(width, count);
  const Matrix directions = matrix_new(width, max_rank), coef = matrix_zeros(count, max_rank);
  void *const mark = scratch_mark();
  int *const order = NEW(int, width), *const pivots = NEW(int, count);
  double *const squares = NEW(double, width);
  const Matrix a = sorted_transpose(basis, centre, order, squares);
  const double *const tau = factor_pivoted_qr(a, pivots);
  const int rank = min_int(count_rank(a, squares), centre ? count - 1 : count);

  const Matrix lower = matrix_new(rank, rank), inverse = matrix_zeros(rank, rank);
  matrix_transpose(matrix_block(a, 0, 0, rank, rank), lower);
  matrix_add_diagonal(inverse, 1);
  triangular_solve(lower, TRANSPOSED, inverse);
  for (int j = 0; j < rank; j++)
    for (int i = 0; i < rank; i++) AT(coef, pivots[i], j) = AT(inverse, i, j);
  if (centre) matrix_centre_cols(coef);

  form_q(matrix_cols(a, 0, rank), rank, tau);
  for (int j = 0; j < rank; j++)
    for (int i = 0; i < width; i++) AT(directions, order[i], j) = AT(a, i, j);
  scratch_release(mark);
  return (RowSpace){matrix_cols(directions, 0, rank), matrix_cols(coef, 0, rank)};
}

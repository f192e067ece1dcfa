#include "cca/relevance/dependence.h"

#include <math.h>

#include "core/tasks.h"
#include "linalg/products.h"
#include "linalg/sparse_columns.h"

/* Enough columns for a fast product, and few enough that its result stays small. */
enum { TILE_COLUMNS = 64 };

/* A power that keeps less than this fraction of its squares is spanned by the terms and the lower
 * powers, as the square of a binary column is, and what is left of it is rounding. */
static const double SPANNED_FRACTION = 1e-12;

typedef struct {
  const Regression *regression;
  Matrix ranks, partner_powers;
  int degree;
  double *out;
} Screen;

/* Rows by `degree` columns for each column of `ranks`. A spanned power is zero. */
static Matrix orthonormal_powers(const Regression *regression, Matrix ranks, int degree) {
  const int n = ranks.rows;
  const Matrix powers = matrix_new(n, ranks.cols * degree);
  double *const squares = NEW(double, powers.cols);
  for (int j = 0; j < powers.cols; j++) {
    const double *const rank = column(ranks, j / degree);
    const double *const lower = j % degree ? column(powers, j - 1) : regression->roots;
    for (int i = 0; i < n; i++) AT(powers, i, j) = lower[i] * ((2 * rank[i] - 1) / n - 1);
    squares[j] = matrix_squares(matrix_cols(powers, j, 1));
  }
  project_out(regression->terms, powers);
  for (int j = 0; j < powers.cols; j++) {
    const Matrix power = matrix_cols(powers, j, 1);
    for (int lower = j - j % degree; lower < j; lower++)
      matrix_add(-vector_dot(column(powers, lower), power.data, n), matrix_cols(powers, lower, 1),
                 power);
    const double left = matrix_squares(power);
    vector_scale(power.data, n, left > SPANNED_FRACTION * squares[j] ? 1 / sqrt(left) : 0);
  }
  return powers;
}

static void screen_tile(void *context, int tile) {
  const Screen *const screen = context;
  const int degree = screen->degree, first = tile * TILE_COLUMNS;
  const int count = min_int(TILE_COLUMNS, screen->ranks.cols - first);
  const Matrix powers =
      orthonormal_powers(screen->regression, matrix_cols(screen->ranks, first, count), degree);
  const Matrix correlations = product(screen->partner_powers, TRANSPOSED, powers, PLAIN);
  for (int j = 0; j < count; j++) {
    double largest = 0;
    for (int partner = 0; partner < correlations.rows; partner += degree) {
      double sum = 0;
      for (int col = j * degree; col < (j + 1) * degree; col++)
        for (int row = partner; row < partner + degree; row++)
          sum += AT(correlations, row, col) * AT(correlations, row, col);
      if (sum > largest) largest = sum;
    }
    screen->out[first + j] = largest * (powers.rows - screen->regression->terms.cols);
  }
}

void strongest_dependence(const Regression *regression, Matrix ranks, Matrix partners, int degree,
                          double *out) {
  void *const mark = scratch_mark();
  Screen screen = {regression, ranks, orthonormal_powers(regression, partners, degree), degree,
                   out};
  run_tasks(screen_tile, &screen, piece_count(ranks.cols, TILE_COLUMNS),
            2.0 * ranks.rows * ranks.cols * degree * screen.partner_powers.cols);
  scratch_release(mark);
}

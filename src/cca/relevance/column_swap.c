#include "cca/relevance/column_swap.h"

#include <math.h>

#include "core/tasks.h"
#include "features/feature_products.h"
#include "kernel/profile.h"
#include "linalg/products.h"

/* So few rows keep their kernel with some thousands of points in the cache. */
enum { TILE_ROWS = 16 };

typedef struct {
  const ColumnSwaps *swaps;
  const double *point_norms;
  Matrix out;
} SwapPass;

/* Some rows against all points. An additive kernel needs no sums. */
typedef struct {
  const Kernel *kernel;
  Matrix sums; /* points x rows: squared distances if the kernel is stationary, or inner products */
  const double *point_norms, *row_norms; /* squared */
} Tile;

static Matrix read_column(const Features *features, Index rows, int col) {
  const Matrix values = matrix_new(rows.count, 1);
  features_fill(features, rows, col, NULL, values);
  return values;
}

static const double *squared_norms(const Features *features, Index rows) {
  double *const norms = NEW(double, rows.count);
  features_row_squares(features, rows, norms);
  return norms;
}

static Tile new_tile(const SwapPass *pass, Index rows) {
  const KernelBasis *const basis = &pass->swaps->basis;
  const Kernel *const kernel = &basis->kernel;
  if (basis->primal || kernel->additive) return (Tile){.kernel = kernel};
  const Tile tile = {kernel, matrix_new(basis->points.count, rows.count), pass->point_norms,
                     squared_norms(&kernel->left, rows)};
  const Kernel products = {
      .kind = KERNEL_LINEAR, .variance = 1, .left = kernel->right, .right = kernel->left};
  kernel_block(&products, basis->points, rows, tile.sums);
  for (int i = 0; kernel_is_stationary(kernel) && i < rows.count; i++)
    for (int point = 0; point < tile.sums.rows; point++)
      AT(tile.sums, point, i) =
          tile.point_norms[point] + tile.row_norms[i] - 2 * AT(tile.sums, point, i);
  return tile;
}

/* One column's term in an additive kernel, between a value and the points' values `z`. */
static void additive_term(const Kernel *kernel, double value, Matrix z, double *out) {
  profile_of_column(kernel, z.data, value, z.rows, out);
  vector_scale(out, z.rows, 1.0 / kernel->right.cols);
}

/* The kernel of row `i` with the points, once a column goes from `from` to `to`. */
static void swapped_kernel(const Tile *tile, int i, double from, double to, Matrix z, double *out) {
  const double *const sums = column(tile->sums, i);
  const double step = to - from, norm_step = step * (to + from);
  if (kernel_is_stationary(tile->kernel)) {
#pragma omp simd
    for (int point = 0; point < z.rows; point++) {
      const double distance = sums[point] + norm_step - 2 * step * z.data[point];
      out[point] = distance < 0 ? 0 : distance;
    }
  } else {
    for (int point = 0; point < z.rows; point++) out[point] = sums[point] + step * z.data[point];
  }
  for (int point = 0; tile->kernel->kind == KERNEL_COSINE && point < z.rows; point++) {
    const double length = sqrt(fmax(0, tile->row_norms[i] + norm_step) * tile->point_norms[point]);
    out[point] = length > 0 ? out[point] / length : 0;
  }
  profile_apply(tile->kernel, out, z.rows);
}

/* The tile's scores when column `col` goes from `from` to `to`, both rows x 1, but for a part that
 * does not depend on `to`. */
static void swapped_scores(const ColumnSwaps *swaps, const Tile *tile, int col, Matrix from,
                           Matrix to, Matrix z, Matrix out) {
  if (swaps->basis.primal) {
    multiply(1, to, PLAIN, matrix_rows(swaps->coef, col, 1), PLAIN, 0, out);
    return;
  }
  void *const mark = scratch_mark();
  const Matrix values = matrix_new(z.rows, to.rows);
  for (int i = 0; i < to.rows; i++)
    if (tile->kernel->additive)
      additive_term(tile->kernel, to.data[i], z, column(values, i));
    else
      swapped_kernel(tile, i, from.data[i], to.data[i], z, column(values, i));
  multiply(1, values, TRANSPOSED, swaps->coef, PLAIN, 0, out);
  scratch_release(mark);
}

static void swap_tile(void *context, int item) {
  const SwapPass *const pass = context;
  const ColumnSwaps *const swaps = pass->swaps;
  const Kernel *const kernel = &swaps->basis.kernel;
  const int first = item * TILE_ROWS, components = swaps->coef.cols;
  const int shuffles = swaps->donors.count / swaps->rows.count;
  const Index rows = index_slice(swaps->rows, first, TILE_ROWS);
  const Tile tile = new_tile(pass, rows);
  const Matrix before = matrix_new(rows.count, components);
  for (int j = 0; j < swaps->columns.count; j++) {
    void *const mark = scratch_mark();
    const int col = swaps->columns.at[j];
    const Matrix from = read_column(&kernel->left, rows, col);
    const Matrix z =
        swaps->basis.primal ? (Matrix){0} : read_column(&kernel->right, swaps->basis.points, col);
    /* Only a kernel with sums has the same unchanged scores for every column. */
    if (j == 0 || !tile.sums.data) swapped_scores(swaps, &tile, col, from, from, z, before);
    for (int shuffle = 0; shuffle < shuffles; shuffle++) {
      const Index donors =
          index_slice(swaps->donors, shuffle * swaps->rows.count + first, rows.count);
      const Matrix out = matrix_block(pass->out, first, (j * shuffles + shuffle) * components,
                                      rows.count, components);
      swapped_scores(swaps, &tile, col, from, read_column(&kernel->left, donors, col), z, out);
      matrix_add(-1, before, out);
    }
    scratch_release(mark);
  }
}

void score_changes(const ColumnSwaps *swaps, Matrix out) {
  void *const mark = scratch_mark();
  const KernelBasis *const basis = &swaps->basis;
  SwapPass pass = {swaps, basis->primal ? NULL : squared_norms(&basis->kernel.right, basis->points),
                   out};
  const double work = 2.0 * out.rows * out.cols * (basis->primal ? 1 : basis->points.count);
  progress_stage(1, work);
  run_tasks(swap_tile, &pass, piece_count(swaps->rows.count, TILE_ROWS), work);
  scratch_release(mark);
}

#include "array/matrix.h"

#include <string.h>

#include "core/tasks.h"

/* A square of this side stays in the first-level cache while it is transposed. */
enum { TRANSPOSE_TILE = 32 };

/* A loop over this many elements is shared among the threads, in tasks of a sixteenth of it. */
enum { LARGE_LOOP = 1 << 19 };

/* An operation on each column of `to`, with the operands that it needs. */
typedef struct Loop {
  void (*apply)(const struct Loop *loop, int col);
  Matrix from, to;
  int cols;
  double value;
  const double *factors;
  const int *indices;
} Loop;

static int get_task_width(const Loop *loop) {
  return piece_count(LARGE_LOOP / 16, loop->to.rows);
}

static void apply_to_strip(void *context, int strip) {
  const Loop *const loop = context;
  const int width = get_task_width(loop), first = strip * width;
  for (int j = first; j < first + min_int(width, loop->cols - first); j++) loop->apply(loop, j);
}

static inline void apply_to_columns(Loop loop) {
  const double elements = (double)loop.to.rows * loop.cols;
  if (elements >= LARGE_LOOP)
    run_loops(apply_to_strip, &loop, piece_count(loop.cols, get_task_width(&loop)), 4 * elements);
  else
    for (int j = 0; j < loop.cols && loop.to.rows > 0; j++) loop.apply(&loop, j);
}

static void fill_column(const Loop *loop, int col) {
  double *const to = column(loop->to, col), value = loop->value;
#pragma omp simd
  for (int i = 0; i < loop->to.rows; i++) to[i] = value;
}

static void take_column(const Loop *loop, int col) {
  memcpy(column(loop->to, col), column(loop->from, loop->indices ? loop->indices[col] : col),
         (size_t)loop->to.rows * sizeof(double));
}

static void add_column(const Loop *loop, int col) {
  const double *const from = column(loop->from, col), factor = loop->value;
  double *const to = column(loop->to, col);
#pragma omp simd
  for (int i = 0; i < loop->to.rows; i++) to[i] += factor * from[i];
}

static void scale_rows(const Loop *loop, int col) {
  double *const to = column(loop->to, col);
#pragma omp simd
  for (int i = 0; i < loop->to.rows; i++) to[i] *= loop->factors[i];
}

static void scale_column(const Loop *loop, int col) {
  vector_scale(column(loop->to, col), loop->to.rows,
               loop->factors ? loop->factors[col] : loop->value);
}

Matrix matrix_new(int rows, int cols) {
  return matrix_view(NEW(double, (size_t)rows *(size_t)cols), rows, cols);
}

Matrix matrix_zeros(int rows, int cols) {
  const Matrix zeros = matrix_new(rows, cols);
  matrix_fill(zeros, 0);
  return zeros;
}

Matrix matrix_clone(Matrix a) {
  const Matrix copy = matrix_new(a.rows, a.cols);
  matrix_copy(a, copy);
  return copy;
}

Matrix matrix_take_rows(Matrix a, Index rows) {
  const Matrix taken = matrix_new(rows.count, a.cols);
  for (int j = 0; j < a.cols; j++)
    for (int i = 0; i < rows.count; i++) AT(taken, i, j) = AT(a, rows.at[i], j);
  return taken;
}

Matrix matrix_take_cols(Matrix a, Index cols) {
  const Matrix taken = matrix_new(a.rows, cols.count);
  apply_to_columns((Loop){take_column, a, taken, cols.count, .indices = cols.at});
  return taken;
}

Matrix matrix_select_cols(Matrix a, Index cols) {
  return index_is_consecutive(cols) ? matrix_cols(a, cols.at[0], cols.count)
                                    : matrix_take_cols(a, cols);
}

void matrix_fill(Matrix a, double value) {
  apply_to_columns((Loop){fill_column, .to = a, .cols = a.cols, .value = value});
}

void matrix_copy(Matrix from, Matrix to) {
  to.rows = from.rows;
  apply_to_columns((Loop){take_column, from, to, .cols = from.cols});
}

typedef struct {
  Matrix from, to;
} Transposition;

static void transpose_strip(void *context, int strip) {
  const Matrix from = ((const Transposition *)context)->from;
  const Matrix to = ((const Transposition *)context)->to;
  const int first = strip * TRANSPOSE_TILE, last = min_int(from.rows, first + TRANSPOSE_TILE);
  const int in_place = from.data == to.data;
  for (int left = 0; left < (in_place ? last : from.cols); left += TRANSPOSE_TILE)
    for (int i = first; i < last; i++) {
      const int right = min_int(in_place ? i : from.cols, left + TRANSPOSE_TILE);
      for (int j = left; j < right; j++) AT(to, j, i) = AT(from, i, j);
    }
}

void matrix_transpose(Matrix from, Matrix to) {
  Transposition transposition = {from, to};
  run_loops(transpose_strip, &transposition, piece_count(from.rows, TRANSPOSE_TILE),
            0.25 * from.rows * from.cols);
}

void matrix_mirror(Matrix a) {
  matrix_transpose(a, a);
}

void matrix_add(double factor, Matrix from, Matrix to) {
  to.rows = from.rows;
  apply_to_columns((Loop){add_column, from, to, from.cols, .value = factor});
}

void matrix_add_rows(double factor, Matrix from, Index rows, Matrix to) {
  for (int j = 0; j < from.cols; j++)
    for (int i = 0; i < rows.count; i++) AT(to, rows.at[i], j) += factor * AT(from, i, j);
}

Matrix matrix_spread_rows(Matrix a, Index rows, int height) {
  const Matrix out = matrix_zeros(height, a.cols);
  matrix_add_rows(1, a, rows, out);
  return out;
}

void matrix_put_cols(Matrix from, Index cols, Matrix to) {
  for (int j = 0; j < cols.count; j++)
    matrix_copy(matrix_cols(from, j, 1), matrix_cols(to, cols.at[j], 1));
}

void matrix_scale(Matrix a, double factor) {
  apply_to_columns((Loop){scale_column, .to = a, .cols = a.cols, .value = factor});
}

void matrix_scale_rows(Matrix a, const double *factors) {
  apply_to_columns((Loop){scale_rows, .to = a, .cols = a.cols, .factors = factors});
}

void matrix_scale_cols(Matrix a, const double *factors) {
  apply_to_columns((Loop){scale_column, .to = a, .cols = a.cols, .factors = factors});
}

void matrix_scale_symmetric(Matrix a, const double *factors) {
  matrix_scale_rows(a, factors);
  matrix_scale_cols(a, factors);
}

void matrix_subtract_row(Matrix a, const double *values) {
  for (int j = 0; j < a.cols; j++) {
    double *const entries = column(a, j);
    const double value = values[j];
#pragma omp simd
    for (int i = 0; i < a.rows; i++) entries[i] -= value;
  }
}

void matrix_centre_cols(Matrix a) {
  for (int j = 0; j < a.cols; j++) {
    const double mean = vector_mean(column(a, j), a.rows);
    matrix_subtract_row(matrix_cols(a, j, 1), &mean);
  }
}

void matrix_centre_symmetric(Matrix a, double *means) {
  for (int j = 0; j < a.cols; j++) means[j] = vector_mean(column(a, j), a.rows);
  const double overall = vector_mean(means, a.cols);
  for (int j = 0; j < a.cols; j++) {
    double *const entries = column(a, j);
    const double shift = means[j] - overall;
#pragma omp simd
    for (int i = 0; i < a.rows; i++) entries[i] = entries[i] - means[i] - shift;
  }
}

void matrix_add_diagonal(Matrix a, double value) {
  for (int i = 0; i < a.rows; i++) AT(a, i, i) += value;
}

double matrix_trace(Matrix a) {
  double trace = 0;
  for (int i = 0; i < a.rows; i++) trace += AT(a, i, i);
  return trace;
}

void matrix_add_row_squares(Matrix a, double *sums) {
  for (int j = 0; j < a.cols; j++) {
#pragma omp simd
    for (int i = 0; i < a.rows; i++) sums[i] += AT(a, i, j) * AT(a, i, j);
  }
}

double matrix_squares(Matrix a) {
  double squares = 0;
  for (int j = 0; j < a.cols; j++) squares += vector_dot(column(a, j), column(a, j), a.rows);
  return squares;
}

double vector_dot(const double *a, const double *b, int count) {
  /* Several running sums, so that additions need not wait for each other. */
  enum { LANES = 8 };
  double lanes[LANES] = {0}, sum = 0;
  int i = 0;
  for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) lanes[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < count; i++) sum += a[i] * b[i];
  for (int lane = 0; lane < LANES; lane++) sum += lanes[lane];
  return sum;
}

double vector_mean(const double *a, int count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += a[i];
  return sum / count;
}

void vector_scale(double *a, int count, double factor) {
#pragma omp simd
  for (int i = 0; i < count; i++) a[i] *= factor;
}

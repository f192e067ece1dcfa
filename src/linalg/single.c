#include "linalg/single.h"

#include <string.h>

/* A BLAS that copies its operands would spend too long on that in a narrower piece. */
enum { MIN_WIDTH = 32 };

Single single_new(int rows, int cols) {
  return (Single){NEW(float, (size_t)rows *(size_t)cols), rows, cols, max_int(rows, 1)};
}

static void round_into(Matrix a, Single out) {
  for (int j = 0; j < a.cols && a.rows > 0; j++) {
    float *const to = single_column(out, j);
#pragma omp simd
    for (int i = 0; i < a.rows; i++) to[i] = (float)AT(a, i, j);
  }
}

Single single_of(Matrix a) {
  const Single out = single_new(a.rows, a.cols);
  round_into(a, out);
  return out;
}

Single single_of_transposed(Matrix a) {
  const Single out = single_new(a.cols, a.rows);
  void *const mark = scratch_mark();
  const Matrix rotated = matrix_new(a.cols, a.rows);
  matrix_transpose(a, rotated);
  round_into(rotated, out);
  scratch_release(mark);
  return out;
}

Single single_take_cols(Single a, Index cols) {
  const Single out = single_new(a.rows, cols.count);
  for (int j = 0; j < cols.count; j++)
    memcpy(single_column(out, j), single_column(a, cols.at[j]), sizeof(float) * (size_t)a.rows);
  return out;
}

static Operand view_floats(Single a) {
  return (Operand){a.data, a.rows, a.cols, a.stride, NULL};
}

static void multiply_whole(Single a, Single b, Single c) {
  backend_multiply(&(Multiplication){.is_single = true,
                                     .factor = 1,
                                     .a = view_floats(a),
                                     .b = view_floats(b),
                                     .c = view_floats(c)});
}

void single_multiply(Single a, Single b, Single c) {
  const int entries = get_small_product() / b.rows;
  const int tallest = entries / min_int(c.cols, MIN_WIDTH);
  const int height = c.rows <= tallest ? c.rows : tallest / SMALL_LINE * SMALL_LINE;
  if (height == 0) {
    multiply_whole(a, b, c);
    return;
  }
  const int width = even_size(c.cols, entries / height);
  for (int col = 0; col < c.cols; col += width)
    for (int row = 0; row < c.rows; row += height) {
      const Single piece =
          single_block(c, row, col, min_int(height, c.rows - row), min_int(width, c.cols - col));
      multiply_whole(single_block(a, row, 0, piece.rows, a.cols),
                     single_block(b, 0, col, b.rows, piece.cols), piece);
    }
}

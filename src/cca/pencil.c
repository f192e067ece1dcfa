/* D may be singular, so the dense solver inverts the problem: with N = shift D - G + P, which is
 * positive definite, D w = N w / (shift - lambda). Directions without variance then fall to 0
 * instead of swamping the others. */
#include "cca/pencil.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

#include "linalg/cholesky.h"
#include "linalg/eigen.h"

/* Close enough to M to spread the eigenvalues that crowd under it when alpha is small, and far
 * enough that rounding in the others grows by at most 1e6. */
static const double SHIFT_MARGIN = 1e-6;

/* With many more cores than views, the BLAS's own threads make better use of them. */
bool views_run_side_by_side(int views) {
  return task_workers() <= 2 * views;
}

void for_each_view(int views, int order, Task task, void *context) {
  /* A pass with a few vectors is as slow as a product with many more. */
  const double work = 100.0 * order * order / views;
  run_tasks(task, context, views, views_run_side_by_side(views) ? work : 0);
}

Components components_new(int order, int count) {
  const Components components = {matrix_zeros(order, count), NEW(double, count)};
  matrix_fill(matrix_view(components.values, count, 1), -INFINITY);
  return components;
}

double pencil_shift(const Pencil *pencil) {
  return pencil->views + SHIFT_MARGIN;
}

/* factor * D, as a new matrix. */
static Matrix diagonal_blocks(const Pencil *pencil, double factor) {
  const Matrix blocks = matrix_zeros(pencil_order(pencil), pencil_order(pencil));
  for (int view = 0; view < pencil->views; view++)
    matrix_add(factor, view_block(pencil, view, view, pencil->cross),
               view_block(pencil, view, view, blocks));
  return blocks;
}

Matrix shifted_factor(const Pencil *pencil, const Matrix *full_penalty) {
  const Matrix shifted = diagonal_blocks(pencil, pencil_shift(pencil));
  matrix_add(-1, pencil->cross, shifted);
  if (full_penalty)
    matrix_add(1, *full_penalty, shifted);
  else
    for (int i = 0; i < shifted.rows; i++) AT(shifted, i, i) += pencil->penalty[i];
  return cholesky(shifted) ? shifted : (Matrix){0};
}

Matrix invert_pencil(const Pencil *pencil, Matrix factor) {
  const Matrix inverted = matrix_new(pencil_order(pencil), pencil_order(pencil));
  void *const mark = scratch_mark();
  const Matrix half = diagonal_blocks(pencil, 1);
  triangular_solve(factor, PLAIN, half);
  matrix_transpose(half, inverted);
  triangular_solve(factor, PLAIN, inverted);
  scratch_release(mark);
  return inverted;
}

void solve_dense(const Pencil *pencil, Matrix factor, Components out) {
  void *const mark = scratch_mark();
  const int order = pencil_order(pencil);
  const Matrix inverted = invert_pencil(pencil, factor), vectors = matrix_new(order, order);
  double *const values = NEW(double, order);
  eigen_symmetric(inverted, values, vectors);
  matrix_fill(out.vectors, 0);
  for (int j = 0; j < out.vectors.cols; j++) {
    const int at = order - 1 - j;
    const bool exists = at >= 0 && values[at] > order * DBL_EPSILON * values[order - 1];
    out.values[j] = exists ? pencil_shift(pencil) - 1 / values[at] : -INFINITY;
    if (exists)
      matrix_add(1 / sqrt(values[at]), matrix_cols(vectors, at, 1), matrix_cols(out.vectors, j, 1));
  }
  triangular_solve(factor, TRANSPOSED, out.vectors);
  scratch_release(mark);
}

/* A linear congruential sequence. R's generator is left alone, since no answer depends on these. */
void fill_arbitrary(Matrix a) {
  uint64_t state = 1;
  for (int j = 0; j < a.cols; j++)
    for (int i = 0; i < a.rows; i++) {
      state = state * UINT64_C(6364136223846793005) + 1;
      AT(a, i, j) = (double)(state >> 32) / UINT32_MAX - 0.5;
    }
}

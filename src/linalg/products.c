#include "linalg/products.h"

#include <math.h>

#include "core/tasks.h"
#include "linalg/fortran.h"

typedef struct {
  double factor, keep;
  Matrix a, b, c;
  int strips;
} Product;

int get_small_product(void) {
#ifdef __x86_64__
  /* OpenBLAS's kernels for AVX-512 skip the copy of the operands under a million. */
  if (__builtin_cpu_supports("avx512f")) return 900000;
#endif
  return 10000000;
}

static int rows_of(Matrix a, Op op) {
  return op == PLAIN ? a.rows : a.cols;
}

void multiply(double factor, Matrix a, Op op_a, Matrix b, Op op_b, double keep, Matrix c) {
  if (c.rows == 0 || c.cols == 0) return;
  if (rows_of(b, op_b) > 0)
    multiply_operands(factor, a, op_a, b, op_b, keep, c, false);
  else if (keep == 0)
    matrix_fill(c, 0);
  else if (keep != 1)
    matrix_scale(c, keep);
}

Matrix product(Matrix a, Op op_a, Matrix b, Op op_b) {
  const Matrix c = matrix_new(rows_of(a, op_a), rows_of(b, flip_op(op_b)));
  multiply(1, a, op_a, b, op_b, 0, c);
  return c;
}

void multiply_self(double factor, Matrix a, Op op, double keep, Matrix c) {
  const int inner = rows_of(a, flip_op(op));
  if (inner == 0 && keep == 0) matrix_fill(c, 0);
  if (c.rows > 0 && inner > 0) multiply_operands(factor, a, op, a, flip_op(op), keep, c, true);
}

/* The first column of a strip, when a lower triangle is cut into `strips` of equal area. */
static int strip_start(int order, int strip, int strips) {
  return order - (int)(order * sqrt(1 - (double)strip / strips));
}

static void multiply_both_ways_strip(void *context, int item) {
  const Product *const p = context;
  const int n = p->c.rows, first = strip_start(n, item, p->strips);
  const int end = strip_start(n, item + 1, p->strips), width = end - first;
  const Matrix a = matrix_rows(p->a, first, width), b = matrix_rows(p->b, first, width);
  const Matrix c = matrix_block(p->c, first, first, width, width);
  METERED(2.0 * width * width * a.cols,
          F77_CALL(dsyr2k)("L", "N", &width, &a.cols, &p->factor, a.data, &a.stride, b.data,
                           &b.stride, &p->keep, c.data, &c.stride FCONE FCONE));
  const Matrix below = matrix_block(p->c, end, first, n - end, width);
  multiply(p->factor, matrix_rows(p->a, end, n - end), PLAIN, b, TRANSPOSED, 1, below);
  multiply(p->factor, matrix_rows(p->b, end, n - end), PLAIN, a, TRANSPOSED, 1, below);
}

void multiply_both_ways(double factor, Matrix a, Matrix b, Matrix c) {
  if (c.rows == 0 || a.cols == 0) return;
  const double work = 2.0 * c.rows * c.rows * a.cols;
  const int workers = sharing_workers(work);
  /* Strips differ in speed, so each worker gets a few. */
  Product p = {factor, 1, a, b, c, workers > 1 ? 4 * workers : 1};
  run_tasks(multiply_both_ways_strip, &p, p.strips, work);
}

/* Column `item` of c gets what that strip of a, and its mirror image, add to a b. */
static void symmetric_strip(void *context, int item) {
  const Product *const p = context;
  const int n = p->a.rows, first = strip_start(n, item, p->c.cols), step = 1;
  const int end = strip_start(n, item + 1, p->c.cols), width = end - first;
  const Matrix c = matrix_cols(p->c, item, 1);
  METERED(2.0 * width * width,
          F77_CALL(dsymv)("L", &width, &p->factor,
                          matrix_block(p->a, first, first, width, width).data, &p->a.stride,
                          p->b.data + first, &step, &p->keep, c.data + first, &step FCONE));
  const Matrix below = matrix_block(p->a, end, first, n - end, width);
  multiply(1, below, PLAIN, matrix_rows(p->b, first, width), PLAIN, 1,
           matrix_rows(c, end, n - end));
  multiply(1, below, TRANSPOSED, matrix_rows(p->b, end, n - end), PLAIN, 1,
           matrix_rows(c, first, width));
}

static Matrix symmetric_times_vector(Matrix a, Matrix b) {
  const double work = vector_product_work(a.rows);
  Product p = {1, 1, a, b, matrix_zeros(a.rows, sharing_workers(work)), 0};
  run_tasks(symmetric_strip, &p, p.c.cols, work);
  for (int strip = 1; strip < p.c.cols; strip++)
    for (int i = 0; i < a.rows; i++) AT(p.c, i, 0) += AT(p.c, i, strip);
  return matrix_cols(p.c, 0, 1);
}

static void symmetric_slice(void *context, int first, int count) {
  const Product *const p = context;
  METERED(2.0 * p->a.rows * p->a.rows * count,
          F77_CALL(dsymm)("L", "L", &p->c.rows, &count, &p->factor, p->a.data, &p->a.stride,
                          column(p->b, first), &p->b.stride, &p->keep, column(p->c, first),
                          &p->c.stride FCONE FCONE));
}

Matrix symmetric_product(Matrix a, Matrix b) {
  if (b.rows > 0 && b.cols == 1) return symmetric_times_vector(a, b);
  Product p = {1, 1, a, b, matrix_zeros(b.rows, b.cols), 0};
  if (b.rows > 0 && b.cols > 0)
    run_slices(symmetric_slice, &p, b.cols, 2.0 * b.rows * b.rows * b.cols);
  return p.c;
}

double vector_product_work(double order) {
  return 10 * order * order;
}

#include "linalg/sparse_columns.h"

#include "core/routes.h"
#include "cost/feature_cost.h"

/* An entry that is applied on its own costs about as much as this many in BLAS. */
enum { ENTRY_COST = 16 };

typedef struct {
  int from, to; /* its rows in b and in c */
  double value;
} Entry;

/* Appends the entries of column j, and returns their number; -1 if there are more than `most`. */
static int list_entries(Matrix a, Op op, int j, int most, Entry *entries) {
  const double *const values = column(a, j);
  int count = 0;
  for (int i = 0; i < a.rows; i++) {
    if (values[i] == 0) continue;
    if (count == most) return -1;
    entries[count++] = op == PLAIN ? (Entry){j, i, values[i]} : (Entry){i, j, values[i]};
  }
  return count;
}

static void add_columns(double factor, Matrix a, Op op, int first, int count, Matrix b, Matrix c) {
  if (count == 0) return;
  multiply(factor, matrix_cols(a, first, count), op, op == PLAIN ? matrix_rows(b, first, count) : b,
           PLAIN, 1, op == PLAIN ? c : matrix_rows(c, first, count));
}

void sparse_multiply(double factor, Matrix a, Op op, Matrix b, double keep, Matrix c) {
  if (b.cols == 0 || !choose_levels(a.cols)) {
    multiply(factor, a, op, b, PLAIN, keep, c);
    return;
  }
  void *const mark = scratch_mark();
  const int most = a.rows / ENTRY_COST;
  Entry *const entries = NEW(Entry, (size_t)most * (size_t)a.cols + 1);
  size_t count = 0;
  if (keep == 0) matrix_fill(c, 0);
  int first_dense = 0;
  for (int j = 0; j < a.cols; j++) {
    const int found = list_entries(a, op, j, most, entries + count);
    if (found < 0) continue;
    count += (size_t)found;
    add_columns(factor, a, op, first_dense, j - first_dense, b, c);
    first_dense = j + 1;
  }
  add_columns(factor, a, op, first_dense, a.cols - first_dense, b, c);
  for (int t = 0; t < b.cols; t++) {
    const double *const from = column(b, t);
    double *const to = column(c, t);
    for (const Entry *entry = entries; entry < entries + count; entry++)
      to[entry->to] += factor * entry->value * from[entry->from];
  }
  scratch_release(mark);
}

Matrix sparse_product(Matrix a, Op op, Matrix b) {
  const Matrix c = matrix_new(op == PLAIN ? a.rows : a.cols, b.cols);
  sparse_multiply(1, a, op, b, 0, c);
  return c;
}

void project_out(Matrix orthonormal, Matrix a) {
  if (orthonormal.cols == 0) return;
  void *const mark = scratch_mark();
  sparse_multiply(-1, orthonormal, PLAIN, sparse_product(orthonormal, TRANSPOSED, a), 1, a);
  scratch_release(mark);
}

/* (I - QQ') a (I - QQ') = a - QH' - HQ', where H = aQ - Q (Q'aQ) / 2. */
void project_out_symmetric(Matrix orthonormal, Matrix a) {
  void *const mark = scratch_mark();
  const Matrix half = product(a, PLAIN, orthonormal, PLAIN);
  multiply(-0.5, orthonormal, PLAIN, product(orthonormal, TRANSPOSED, half, PLAIN), PLAIN, 1, half);
  multiply_both_ways(-1, orthonormal, half, a);
  matrix_mirror(a);
  scratch_release(mark);
}

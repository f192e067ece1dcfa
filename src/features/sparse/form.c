#include "features/sparse/form.h"

#include "array/checksum.h"
#include "core/routes.h"
#include "cost/feature_cost.h"
#include "features/sparse/products.h"

static void fill(const Features *x, Index rows, int first_col, const double *row_factors,
                 Matrix out) {
  const SparseReader reader = sparse_reader(rows, row_factors, out.cols);
  SparseColumn *const cols = NEW(SparseColumn, out.cols);
  for (int j = 0; j < out.cols; j++) cols[j] = sparse_column(x, first_col + j);
  sparse_fill(&reader, cols, out);
}

/* The rows with no entry count as one value of 0 that has all their weight. That weight is found by
 * subtraction, so where it is the smaller part, the column is written out instead. */
static bool spreads(const Features *x, const double *weights, Spread *out) {
  double *const values = NEW(double, x->rows + 1), *const own_weights = NEW(double, x->rows + 1);
  double total = 0;
  for (int i = 0; i < x->rows; i++) total += weights[i];
  for (int j = 0; j < x->cols; j++) {
    const SparseColumn col = sparse_column(x, j);
    values[0] = 0;
    own_weights[0] = total;
    for (int e = 0; e < col.count; e++) {
      values[e + 1] = col.values[e];
      own_weights[e + 1] = weights[col.rows[e]];
      own_weights[0] -= weights[col.rows[e]];
    }
    if (own_weights[0] >= total / 2) {
      out[j] = spread_of(values, own_weights, col.count + 1);
    } else {
      for (int i = 0; i < x->rows; i++) values[i] = 0;
      for (int e = 0; e < col.count; e++) values[col.rows[e]] = col.values[e];
      out[j] = spread_of(values, weights, x->rows);
    }
  }
  return true;
}

static const Form SPARSE_FORM = {.fill = fill,
                                 .spreads = spreads,
                                 .multiply = multiply_sparse,
                                 .cross = sparse_cross,
                                 .inner = sparse_inner,
                                 .row_squares = sparse_row_squares};

Features features_of_sparse(int rows, int cols, SparseParts parts) {
  SparseParts *const kept = NEW(SparseParts, 1);
  *kept = parts;
  return (Features){.rows = rows, .cols = cols, .form = &SPARSE_FORM, .parts = kept};
}

bool sparse_extend_hashes(const Features *x, uint64_t *hashes) {
  if (x->form != &SPARSE_FORM) return false;
  for (int j = 0; j < x->cols; j++) {
    const SparseColumn col = sparse_column(x, j);
    for (int e = 0; e < col.count; e++)
      if (col.values[e] != 0)
        hashes[col.rows[e]] =
            checksum_extend(checksum_extend(hashes[col.rows[e]], j), col.values[e]);
  }
  /* This marks the end, so that an entry is not taken for one of the next space. */
  for (int i = 0; i < x->rows; i++) hashes[i] = checksum_extend(hashes[i], -1);
  return true;
}

bool sparse_rows_for_distances(const Features *x, Entries *out) {
  if (x->form != &SPARSE_FORM) return false;
  const SparseParts *const parts = x->parts;
  const int count = parts->starts[x->cols];
  if (!choose_sparse_distances(count / ((double)x->rows * x->cols))) return false;
  const Entries scaled = entries_new(x->rows, x->cols, (size_t)count);
  for (int j = 0; j < x->cols; j++) {
    scaled.starts[j + 1] = (size_t)parts->starts[j + 1];
    for (int e = parts->starts[j]; e < parts->starts[j + 1]; e++) {
      scaled.at[e] = parts->rows[e];
      scaled.values[e] = parts->values[e] * feature_factor(x, j);
    }
  }
  *out = entries_transposed(scaled);
  return true;
}

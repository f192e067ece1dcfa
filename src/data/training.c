#include "data/training.h"

#include <math.h>

#include "linalg/products.h"
#include "linalg/sparse_columns.h"

Index training_rows(const RowSet *row_set, const Split *split) {
  return split->complement ? index_without(row_set->rows, split->test) : split->train;
}

Training training_whole(const RowSet *row_set) {
  return (Training){row_set, row_set->rows, row_set->terms, row_set->cross};
}

Matrix training_cross(const RowSet *row_set, const Split *split, Matrix test_cross) {
  if (!is_primal(row_set->design)) return (Matrix){0};
  if (!split->complement) return row_set_cross(row_set, split->train);
  const Matrix cross = matrix_clone(row_set->cross);
  matrix_add(-1, test_cross, cross);
  return cross;
}

Training training_of_split(const RowSet *row_set, const Split *split, Matrix cross) {
  const Index rows = training_rows(row_set, split);
  const int count = row_set->basis.cols;
  const Terms terms = cross.data ? terms_new(matrix_block(cross, 0, 0, count, count))
                                 : terms_of_rows(basis_take_rows(row_set->basis, rows));
  return (Training){row_set, rows, terms, cross};
}

Matrix training_basis(const Training *training) {
  return sparse_product(basis_take_rows(training->row_set->basis, training->rows), PLAIN,
                        training->terms.whiten);
}

Matrix training_feature_cross(const Training *training, Matrix *explained) {
  const int terms = training->row_set->basis.cols, features = training->cross.rows - terms;
  *explained = sparse_product(training->terms.whiten, TRANSPOSED,
                              matrix_block(training->cross, 0, terms, terms, features));
  const Matrix cross =
      matrix_clone(matrix_block(training->cross, terms, terms, features, features));
  multiply(-1, *explained, TRANSPOSED, *explained, PLAIN, 1, cross);
  return cross;
}

Matrix training_remove_terms(const Training *training, Matrix explained, Matrix moments) {
  const Matrix whiten = training->terms.whiten;
  const Matrix on_terms = sparse_product(whiten, TRANSPOSED, matrix_rows(moments, 0, whiten.rows));
  multiply(-1, explained, TRANSPOSED, on_terms, PLAIN, 1,
           matrix_rows(moments, whiten.rows, explained.cols));
  return on_terms;
}

void training_solve_terms(const Training *training, Matrix explained, Matrix on_terms,
                          Matrix coefs) {
  void *const mark = scratch_mark();
  const Matrix whiten = training->terms.whiten, left = matrix_new(on_terms.rows, coefs.cols);
  for (int first = 0; first < coefs.cols; first += on_terms.cols)
    matrix_copy(on_terms, matrix_cols(left, first, on_terms.cols));
  multiply(-1, explained, PLAIN, matrix_rows(coefs, whiten.rows, explained.cols), PLAIN, 1, left);
  sparse_multiply(1, whiten, PLAIN, left, 0, matrix_rows(coefs, 0, whiten.rows));
  scratch_release(mark);
}

ProjectedGram training_gram(const Training *training, const double *gamma, double side) {
  const Index rows = training->rows;
  ProjectedGram out = {.gram = matrix_new(rows.count, rows.count),
                       .basis = training_basis(training)};
  design_mix_grams(training->row_set->design, gamma, rows, rows, true, out.gram);
  out.trace = matrix_trace(out.gram);
  out.shift = side * (out.trace > 0 ? out.trace / sqrt(rows.count) : 1);
  out.gram_basis = symmetric_product(out.gram, out.basis);
  /* (I - BB') K (I - BB') + shift BB' = K - (BH' + HB') for H = KB - B (B'KB + shift I) / 2. */
  const Matrix inner = product(out.basis, TRANSPOSED, out.gram_basis, PLAIN);
  matrix_add_diagonal(inner, out.shift);
  const Matrix half = matrix_clone(out.gram_basis);
  multiply(-0.5, out.basis, PLAIN, inner, PLAIN, 1, half);
  multiply_both_ways(-1, out.basis, half, out.gram);
  return out;
}

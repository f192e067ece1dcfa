#include "data/terms.h"

#include <math.h>

#include "cost/feature_cost.h"
#include "linalg/cholesky.h"
#include "linalg/eigen.h"
#include "linalg/sparse_columns.h"

/* With this many terms for each row, the rows' eigenproblem costs less than a pass over the terms'.
 */
static const double FEW_ROWS = 8;

/* Sets `whiten` to the inverse of a Cholesky factor's transpose, and returns whether every
 * direction is clearly seen. The inverse's squares bound the reciprocal of the least eigenvalue. */
static bool whiten_by_factor(Matrix cross, Matrix whiten) {
  const Matrix factor = matrix_clone(cross);
  if (!cholesky(factor)) return false;
  matrix_fill(whiten, 0);
  matrix_add_diagonal(whiten, 1);
  triangular_solve(factor, TRANSPOSED, whiten);
  return matrix_squares(whiten) < 1 / CLEARLY_SEEN;
}

static Terms terms_of_dense(Matrix cross) {
  const int count = cross.rows;
  const Matrix vectors = matrix_new(count, count);
  void *const mark = scratch_mark();
  if (whiten_by_factor(cross, vectors)) {
    scratch_release(mark);
    return (Terms){vectors, matrix_cols(vectors, 0, 0)};
  }
  double *const values = NEW(double, count);
  eigen_symmetric(matrix_clone(cross), values, vectors);
  int unseen = 0;
  while (unseen < count && values[unseen] <= UNSEEN) unseen++;
  for (int j = unseen; j < count; j++) vector_scale(column(vectors, j), count, 1 / sqrt(values[j]));
  scratch_release(mark);
  return (Terms){matrix_cols(vectors, unseen, count - unseen), matrix_cols(vectors, 0, unseen)};
}

/* The side of the largest leading block of a symmetric matrix that is diagonal. */
static int diagonal_side(Matrix cross) {
  int side = cross.rows;
  for (int j = 0; j < side; j++)
    for (int i = j + 1; i < side; i++)
      if (AT(cross, i, j) != 0) side = i;
  return side;
}

/* The directions that the other terms add to the first `levels`, whose block of `cross` is
 * diagonal. They are orthonormal, and are orthogonal to the levels over the rows of `cross` too. */
static Matrix beyond_levels(Matrix cross, int levels) {
  const int others = cross.rows - levels;
  const Matrix directions = matrix_zeros(cross.rows, others);
  void *const mark = scratch_mark();
  for (int level = 0; level < levels; level++)
    for (int j = 0; j < others && AT(cross, level, level) > UNSEEN; j++)
      AT(directions, level, j) = -AT(cross, levels + j, level) / AT(cross, level, level);
  matrix_add_diagonal(matrix_rows(directions, levels, others), 1);
  /* Their cross-product is at least the identity, so it has a factor. */
  const Matrix factor = product(directions, TRANSPOSED, directions, PLAIN);
  const Matrix rotated = matrix_new(others, cross.rows);
  cholesky(factor);
  matrix_transpose(directions, rotated);
  triangular_solve(factor, PLAIN, rotated);
  matrix_transpose(rotated, directions);
  scratch_release(mark);
  return directions;
}

/* Each level is seen or not by itself, and only the other terms need a decomposition. */
static Terms terms_by_levels(Matrix cross, int levels) {
  const int count = cross.rows, others = count - levels;
  const Matrix vectors = matrix_zeros(count, count);
  void *const mark = scratch_mark();
  const Matrix directions = beyond_levels(cross, levels);
  /* cross times directions is 0 in the levels' rows, so the other rows are enough. */
  const Terms rest = terms_of_dense(
      product(matrix_rows(directions, levels, others), TRANSPOSED,
              product(matrix_rows(cross, levels, others), PLAIN, directions, PLAIN), PLAIN));
  int seen = 0;
  for (int level = 0; level < levels; level++)
    if (AT(cross, level, level) > UNSEEN)
      AT(vectors, level, seen++) = 1 / sqrt(AT(cross, level, level));
  const int rank = seen + rest.whiten.cols;
  for (int level = 0, at = rank; level < levels; level++)
    if (AT(cross, level, level) <= UNSEEN) AT(vectors, level, at++) = 1;
  const Matrix mixed = matrix_cols(vectors, count - rest.unseen.cols, rest.unseen.cols);
  multiply(1, directions, PLAIN, rest.whiten, PLAIN, 0, matrix_cols(vectors, seen, rank - seen));
  multiply(1, directions, PLAIN, rest.unseen, PLAIN, 0, mixed);
  /* What the rows cannot estimate gets a coefficient of 0. */
  project_out(mixed, matrix_cols(vectors, 0, seen));
  scratch_release(mark);
  return (Terms){matrix_cols(vectors, 0, rank), matrix_cols(vectors, rank, count - rank)};
}

Terms terms_new(Matrix cross) {
  const int levels = diagonal_side(cross);
  return levels > 1 && choose_levels(levels) ? terms_by_levels(cross, levels)
                                             : terms_of_dense(cross);
}

Terms terms_of_rows(Matrix basis_rows) {
  return terms_new(sparse_product(basis_rows, TRANSPOSED, basis_rows));
}

Terms terms_of_basis(int count) {
  const Matrix identity = matrix_zeros(count, count);
  matrix_add_diagonal(identity, 1);
  return (Terms){identity, matrix_cols(identity, 0, 0)};
}

Matrix terms_solve(Terms terms, Matrix moments) {
  return sparse_product(terms.whiten, PLAIN, sparse_product(terms.whiten, TRANSPOSED, moments));
}

Matrix terms_non_estimable(Terms terms, Matrix test_cross) {
  const Matrix half = sparse_product(test_cross, PLAIN, terms.unseen);
  const Terms seen = terms_new(sparse_product(terms.unseen, TRANSPOSED, half));
  return sparse_product(terms.unseen, PLAIN, seen.whiten);
}

Matrix terms_non_estimable_rows(Terms terms, Matrix test_basis) {
  const Matrix directions = sparse_product(test_basis, PLAIN, terms.unseen);
  return sparse_product(directions, PLAIN, terms_of_rows(directions).whiten);
}

/* `left` is some rows of an orthonormal basis. Returns the terms of the other rows. */
static Terms terms_of_rest(Matrix left) {
  const Matrix rest = matrix_zeros(left.cols, left.cols);
  matrix_add_diagonal(rest, 1);
  sparse_multiply(-1, left, TRANSPOSED, left, 1, rest);
  return terms_new(rest);
}

Terms terms_without(Terms whole, Matrix left_basis) {
  if (left_basis.rows == 0) return (Terms){whole.whiten, matrix_cols(whole.unseen, 0, 0)};
  const Terms rest = terms_of_rest(sparse_product(left_basis, PLAIN, whole.whiten));
  return (Terms){sparse_product(whole.whiten, PLAIN, rest.whiten),
                 sparse_product(whole.whiten, PLAIN, rest.unseen)};
}

Matrix terms_non_estimable_without(Terms whole, Matrix test_basis) {
  const Matrix held = sparse_product(test_basis, PLAIN, whole.whiten);
  /* A non-estimable direction has all of its unit length on the held-out rows. */
  if (vector_dot(held.data, held.data, held.rows * held.cols) < 0.99)
    return matrix_cols(held, 0, 0);
  if (held.rows * FEW_ROWS > held.cols) return terms_non_estimable_rows(terms_of_rest(held), held);
  /* With few rows, their own side is smaller: I - held held' is 0 in just those directions. */
  const Matrix rotated = matrix_new(held.cols, held.rows);
  matrix_transpose(held, rotated);
  return terms_of_rest(rotated).unseen;
}

Matrix terms_observed_rows(Matrix basis_rows, const double *observed) {
  const Matrix kept = matrix_clone(basis_rows);
  for (int i = 0; i < kept.rows; i++)
    if (observed[i] == 0) matrix_fill(matrix_rows(kept, i, 1), 0);
  return kept;
}

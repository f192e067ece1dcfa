/* The unpenalised terms: the intercept and the covariates. They are made orthonormal once, as a
 * basis Q; any set of rows then needs only the small cross-product of its rows of Q. */
#ifndef MANYRIDGE_TERMS_H
#define MANYRIDGE_TERMS_H

#include "data/term_basis.h"
#include "linalg/sparse_columns.h"

/* Q is orthonormal, so this eigenvalue of a cross-product is rounding, with a wide margin. */
#define UNSEEN 1e-11
/* And one above this is far enough from it for a Cholesky factor to tell. */
#define CLEARLY_SEEN 1e-6

/* What a set of rows can estimate. Both matrices have a row per column of Q. Q[rows, ] whiten is an
 * orthonormal basis of the terms on those rows. Q[rows, ] unseen is 0: these are the combinations
 * that the rows say nothing about, such as the mean of a run that they leave out. */
typedef struct {
  Matrix whiten, unseen;
} Terms;

/* `cross` is Q[rows, ]' Q[rows, ]. */
Terms terms_new(Matrix cross);
Terms terms_of_rows(Matrix basis_rows);

/* Those of the rows that a basis of `count` columns was made on. */
Terms terms_of_basis(int count);

/* The terms of a set of rows without those of `left_basis`. Only the directions that this loses are
 * counted as unseen. */
Terms terms_without(Terms whole, Matrix left_basis);

/* A copy of some rows of Q, with zeros where `observed` is 0. */
Matrix terms_observed_rows(Matrix basis_rows, const double *observed);

/* The coefficients, on Q, of the fit to vectors whose products with Q[rows, ] are `moments`. */
Matrix terms_solve(Terms terms, Matrix moments);

/* The directions of `terms.unseen` that held-out rows with this cross-product do see, scaled to be
 * orthonormal on them. */
Matrix terms_non_estimable(Terms terms, Matrix test_cross);

/* Those directions as orthonormal columns over the held-out rows. */
Matrix terms_non_estimable_rows(Terms terms, Matrix test_basis);

/* As terms_non_estimable_rows(), when training is on all the other rows of a set with these terms.
 */
Matrix terms_non_estimable_without(Terms whole, Matrix test_basis);

#endif

/* The rows that one model is fitted on, and their cross-product or Gram matrix with the unpenalised
 * terms taken out. */
#ifndef MANYRIDGE_TRAINING_H
#define MANYRIDGE_TRAINING_H

#include "data/row_set.h"

typedef struct {
  const RowSet *row_set;
  Index rows;
  Terms terms;
  Matrix cross; /* primal only */
} Training;

Index training_rows(const RowSet *row_set, const Split *split);

Training training_whole(const RowSet *row_set);
/* A'A over a split's training rows, given that over its test rows. It has no data in the dual. */
Matrix training_cross(const RowSet *row_set, const Split *split, Matrix test_cross);

/* `cross` is from training_cross(). */
Training training_of_split(const RowSet *row_set, const Split *split, Matrix cross);

/* Orthonormal columns that span the unpenalised terms over the training rows. */
Matrix training_basis(const Training *training);

/* In the primal: the cross-product of the features, less what the terms explain. It is features x
 * features. `explained` gets the features' products with training_basis(), as terms x features. */
Matrix training_feature_cross(const Training *training, Matrix *explained);

/* Takes the same out of the features' rows of `moments`, which is A'y. Returns the products of y
 * with training_basis(). */
Matrix training_remove_terms(const Training *training, Matrix explained, Matrix moments);
/* Fills the terms' rows of `coefs`, given those products and the features' rows. `coefs` may hold
 * several solutions for those targets, side by side. */
void training_solve_terms(const Training *training, Matrix explained, Matrix on_terms,
                          Matrix coefs);

/* In the dual: the lower triangle of the weighted sum of Gram matrices (rows x rows), with the
 * terms projected out. The terms' `basis` (rows x terms) would then have eigenvalue 0, and mix with
 * other null directions, so it is given the eigenvalue `shift`. */
typedef struct {
  Matrix gram, basis, gram_basis; /* the last is the product of the first two before projecting */
  double trace, shift;
} ProjectedGram;
/* `shift` has the sign of `side`, and the size of the Gram matrix. */
ProjectedGram training_gram(const Training *training, const double *gamma, double side);

#endif

/* The rows that a set of targets is fitted on, and their splits. In the primal, the model matrix is
 * A = [Q X]: the orthonormal basis Q of the unpenalised terms (terms.h), then the features X. It
 * has row_set_width() columns, so each A'A below is a square of that side. */
#ifndef MANYRIDGE_ROW_SET_H
#define MANYRIDGE_ROW_SET_H

#include "data/terms.h"
#include "linalg/products.h"

typedef struct {
  const Design *design;
  Index rows;
  Splits splits;
  Basis basis; /* this and the next two are as in TermBasis */
  Matrix to_terms, aliased;
  Terms terms;
  Matrix cross;               /* primal: A'A over `rows` */
  const Matrix *test_crosses; /* primal: A'A over each split's test rows, by id, or NULL */
  /* Primal: no data, or an orthogonal matrix that keeps the spaces apart. The features of A are
   * then X times it; see decorrelate.h. */
  Matrix rotation;
  bool has_single_moments; /* moments.h may work in single precision */
} RowSet;

/* Over all rows of positive weight. R keeps the result for every later call of a fit. */
RowSet row_set_new(const Design *design, Splits splits);

/* Without the ascending rows `missing_rows`. Of `splits`, it keeps those with rows left on both
 * sides. */
RowSet row_set_without(const RowSet *parent, Index missing_rows, Splits splits);

/* terms_without() for a target's ascending rows `missing_rows`, if the row set has them. */
Terms row_set_terms_without(const RowSet *row_set, Index missing_rows);

/* True if some unpenalised term is zero on every row outside `missing_rows`. */
bool row_set_has_non_estimable(const RowSet *row_set, Index missing_rows);

static inline int row_set_width(const RowSet *row_set) {
  return row_set->basis.cols + row_set->design->feature_count;
}

/* The side of the matrix that is decomposed for all of its rows. */
static inline int row_set_order(const RowSet *row_set) {
  return is_primal(row_set->design) ? row_set_width(row_set) : row_set->rows.count;
}

/* The summed weight of some rows. */
double rows_weight(const RowSet *row_set, Index rows);

/* A[rows, ], as a new matrix. */
Matrix row_set_take(const RowSet *row_set, Index rows);

/* The same, with the columns of its levels left as a level per row. */
LevelRows row_set_level_rows(const RowSet *row_set, Index rows);

/* That without the rotation. Products with it are cheaper to turn afterwards. */
LevelRows row_set_unrotated_rows(const RowSet *row_set, Index rows);

/* out = op(A[rows, ] b), a panel of rows at a time. */
void row_set_multiply(const RowSet *row_set, Index rows, Matrix b, Op op, Matrix out);

/* Multiplies the features' rows of `a` by op(rotation), if there is one: PLAIN takes coefficients
 * on A to those on X, and TRANSPOSED takes products with X to those with A. */
void row_set_turn(const RowSet *row_set, Op op, Matrix a);

/* The same rows with this rotation, and with their cross-products formed anew. */
RowSet row_set_rotated(const RowSet *row_set, Matrix rotation);

/* Multiplies the columns of a rotated row set's A by `factors`, which are 1 for the terms. */
void row_set_scale_features(const RowSet *row_set, const double *factors);
/* The height of a panel: how many of `rows` rows of A to take at a time. */
int row_set_panel_rows(const RowSet *row_set, int rows);

/* In the primal: the largest sum of squares of a feature times its factor. It sets the size of the
 * rounding in any cross-product that is got from `cross` by subtraction, however small the
 * result. */
double row_set_largest_squares(const RowSet *row_set, const double *factors);

/* A'A over any rows, and over a split's test rows. The second has no data in the dual. */
Matrix row_set_cross(const RowSet *row_set, Index rows);
Matrix row_set_test_cross(const RowSet *row_set, const Split *split);

#endif

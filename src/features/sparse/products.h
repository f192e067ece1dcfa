/* The shortcuts of Form (features.h) for sparse features.
 *
 * On some rows, the centred features are S - r s' + F. S holds the stored entries, scaled but not
 * centred; r has the rows' factors and s the columns' scaled centres. F has the "filled" columns,
 * which are written out and centred as a dense matrix's are, and are 0 in S and s. A column is
 * filled if it has so many entries that BLAS is quicker, or if centring it late would cancel. */
#ifndef MANYRIDGE_SPARSE_PRODUCTS_H
#define MANYRIDGE_SPARSE_PRODUCTS_H

#include "features/features.h"

bool multiply_sparse(const Features *x, Index rows, int first_col, Op op, Matrix b, Matrix out);
bool sparse_cross(const Features *spaces, int count, Index rows, const double *row_factors,
                  Matrix out);
bool sparse_inner(const Features *left, Index left_rows, const Features *right, Index right_rows,
                  bool symmetric, Matrix out);
bool sparse_row_squares(const Features *x, Index rows, double *out);

#endif

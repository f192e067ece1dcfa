/* Products with features X: by their form's shortcut if it has one, and otherwise panel by panel,
 * so that X is never held whole. */
#ifndef MANYRIDGE_FEATURE_PRODUCTS_H
#define MANYRIDGE_FEATURE_PRODUCTS_H

#include "features/features.h"

/* out += op(X[rows, first_col + ...]) b */
void features_multiply(const Features *features, Index rows, int first_col, Op op, Matrix b,
                       Matrix out);

/* out = the sum of squares of each of `rows` */
void features_row_squares(const Features *features, Index rows, double *out);

/* The `cross` and `inner` of Form. They give false if there is no shortcut to take. */
bool features_cross_shortcut(const Features *spaces, int count, Index rows,
                             const double *row_factors, Matrix out);
bool features_inner_shortcut(const Features *left, Index left_rows, const Features *right,
                             Index right_rows, bool symmetric, Matrix out);

#endif

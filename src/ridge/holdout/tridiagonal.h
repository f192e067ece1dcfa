/* In the primal with few targets, it is cheaper to reduce the cross-product to tridiagonal form and
 * solve that at every alpha than to find its eigenvectors. */
#ifndef MANYRIDGE_TRIDIAGONAL_H
#define MANYRIDGE_TRIDIAGONAL_H

#include "ridge/solve/alpha_filter.h"

/* The coefficients on A for targets with these `moments`, with the targets within each alpha. No
 * data if the system is too ill-conditioned. */
Matrix solve_by_tridiagonal(const Training *training, const double *gamma, Alphas alphas,
                            Matrix moments);

/* The same from a graded decomposition, which serves columns of uneven scale too. */
Matrix solve_by_graded_eigen(const Training *training, const double *gamma, Alphas alphas,
                             Matrix moments);

/* Their predictions, laid out as by filter_apply(). */
Matrix predict_from_coefs(const RowSet *row_set, Matrix coefs, int targets, Index rows);

/* Their sums of squared errors, alphas x targets, from A'A and moments_test() alone. No data if
 * those lose too many digits. `given_cross` and `given_moments` are the same before any
 * subtraction, and set the size of the rounding. */
Matrix errors_from_coefs(Matrix coefs, Matrix test_cross, Matrix test_moments, Matrix given_cross,
                         Matrix given_moments);

#endif

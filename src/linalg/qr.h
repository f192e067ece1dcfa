/* The factorisation a = Q T, with Q orthogonal and T upper triangular. */
#ifndef MANYRIDGE_QR_H
#define MANYRIDGE_QR_H

#include "array/matrix.h"

/* Leaves T and the reflections of Q in `a`, as LAPACK does, and returns the reflections' factors.
 */
double *factor_qr(Matrix a);

/* The same with pivoting: column j of Q T is column pivots[j] of `a`. */
double *factor_pivoted_qr(Matrix a, int *pivots);

/* Replaces the first `count` reflections in `a` by Q, of which it gets as many columns as it has.
 */
void form_q(Matrix a, int count, const double *tau);

/* Makes the square `a` orthogonal. Each of its first `given` columns loses its part along those
 * before it, and may change its sign. The other columns are only written. */
void complete_basis(Matrix a, int given);

#endif

/* Cholesky factors a = L L', kept in the lower triangle. */
#ifndef MANYRIDGE_CHOLESKY_H
#define MANYRIDGE_CHOLESKY_H

#include <stdbool.h>

#include "cost/units.h"
#include "linalg/products.h"

/* Factors in place, reading the lower triangle. False if `a` is not positive definite. */
bool cholesky(Matrix a);

/* As cholesky(), but also false if a squared pivot is below `relative` times its diagonal entry
 * plus `absolute`: the sign that rounding has eaten the digits requested. */
bool cholesky_checked(Matrix a, double relative, double absolute);

/* b = (L L')^-1 b */
void cholesky_solve(Matrix factor, Matrix b);

/* Replaces the factor by the whole of (L L')^-1, or by its lower triangle. */
void cholesky_invert(Matrix factor);
void cholesky_invert_lower(Matrix factor);

double cholesky_log_determinant(Matrix factor);

/* b = op(L)^-1 b */
void triangular_solve(Matrix factor, Op op, Matrix b);

#endif

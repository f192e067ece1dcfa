/* The inverse root of a Gram matrix, without the directions that are rounding error. */
#ifndef MANYRIDGE_INVERSE_ROOT_H
#define MANYRIDGE_INVERSE_ROOT_H

#include "array/matrix.h"

/* Reads the lower triangle of `gram`, and destroys it. Returns the eigenvectors whose eigenvalue is
 * above `noise`, each divided by the root of that eigenvalue plus `ridge`. `values` gets all the
 * eigenvalues, ascending. */
Matrix inverse_root(Matrix gram, double noise, double ridge, double *values);

/* The size below which an eigenvalue of this matrix, or of its centred form, is rounding error. */
double eigenvalue_noise(Matrix gram);

#endif

/* Products whose left factor may have many columns that are nearly all zeros, as every matrix does
 * that has a column per level of a factor (data/levels.h). Those columns are applied by their
 * few entries, and the others by BLAS. Finding them takes one reading of that factor. */
#ifndef MANYRIDGE_SPARSE_COLUMNS_H
#define MANYRIDGE_SPARSE_COLUMNS_H

#include "linalg/products.h"

/* c = factor * op(a) b + keep * c, where `keep` is 0 or 1. */
void sparse_multiply(double factor, Matrix a, Op op, Matrix b, double keep, Matrix c);

/* op(a) b, as a new matrix. */
Matrix sparse_product(Matrix a, Op op, Matrix b);

/* Removes from `a` its part in the span of orthonormal columns. */
void project_out(Matrix orthonormal, Matrix a);
/* The same on both sides of a whole symmetric `a`. */
void project_out_symmetric(Matrix orthonormal, Matrix a);

#endif

/* Matrix products. Any dimension may be 0. */
#ifndef MANYRIDGE_PRODUCTS_H
#define MANYRIDGE_PRODUCTS_H

#include "linalg/prepared.h"

/* The multiplications of a piece, when a product of thin operands is cut to stay in the cache. Its
 * rows are best a multiple of SMALL_LINE, which fills whole vectors. */
int get_small_product(void);
enum { SMALL_LINE = 64 };

/* c = factor * op(a) op(b) + keep * c */
void multiply(double factor, Matrix a, Op op_a, Matrix b, Op op_b, double keep, Matrix c);

/* op(a) op(b), as a new matrix. */
Matrix product(Matrix a, Op op_a, Matrix b, Op op_b);

/* The lower triangle of c = factor * op(a) op(a)' + keep * c. */
void multiply_self(double factor, Matrix a, Op op, double keep, Matrix c);

/* The lower triangle of c += factor * (a b' + b a'). */
void multiply_both_ways(double factor, Matrix a, Matrix b, Matrix c);

/* a b as a new matrix, reading only the lower triangle of the symmetric a. */
Matrix symmetric_product(Matrix a, Matrix b);

/* The time of symmetric_product() with one column, which waits for memory, in the operations that a
 * matrix product does meanwhile. */
double vector_product_work(double order);

#endif

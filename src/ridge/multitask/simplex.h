/* The point of least norm in the convex hull of some vectors, from their Gram matrix G. With 1 a
 * vector of ones, the z >= 0 that minimises z'(G + 11')z - 2 z'1 is proportional to its weights.
 * That is a non-negative least-squares problem, which an active-set method solves. */
#ifndef MANYRIDGE_SIMPLEX_H
#define MANYRIDGE_SIMPLEX_H

#include "array/matrix.h"

/* Fills `weights`, one per row of the symmetric `gram`, with the w >= 0 that sums to 1 and
 * minimises w'Gw. Of identical vectors, one gets the weight. */
void minimise_on_simplex(Matrix gram, double *weights);

#endif

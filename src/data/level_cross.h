/* The cross-product of a matrix whose first L columns are levels (levels.h) and whose other w are
 * dense. The levels' block is diagonal, so it is held as (L + w) x (w + 1): the products of every
 * column with the dense ones, and then that diagonal, the levels' "masses". Nothing done with it
 * grows with the square of L. */
#ifndef MANYRIDGE_LEVEL_CROSS_H
#define MANYRIDGE_LEVEL_CROSS_H

#include "data/levels.h"

/* Views of its parts. */
typedef struct {
  Matrix links, dense; /* L x w, and w x w */
  const double *masses;
} LevelCross;

LevelCross view_level_cross(Matrix packed);

/* Copies a square cross-product into `packed`. */
void pack_level_cross(Matrix cross, Matrix packed);

/* packed -= a' a */
void subtract_level_rows(LevelRows a, Matrix packed);

/* The coefficients of some columns on the levels, L x columns, from their products with the levels.
 * A level that the training rows lack takes them from the test rows, which projects it out of
 * those. */
Matrix fit_levels(const double *train_masses, Matrix train_links, const double *test_masses,
                  Matrix test_links);

/* For the rows `removed` of an orthonormal basis: true if the other rows see every direction by a
 * wide margin. False only means that this takes an eigendecomposition to decide. */
bool keeps_every_direction(LevelRows removed);

#endif

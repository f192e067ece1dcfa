/* The indicator columns of one factor have no row in common. Scaled to length 1, they are already
 * orthonormal, so the largest factor leads the basis Q of the terms (terms.h). A level per row then
 * stands for those columns, and products with them are sums by level. */
#ifndef MANYRIDGE_LEVELS_H
#define MANYRIDGE_LEVELS_H

#include "linalg/sparse_columns.h"

typedef struct {
  int count;
  const int *of_row;     /* negative for a row with no level */
  const double *entries; /* each row's entry in its level's column */
} Levels;

/* The longest run of columns of `terms`, from `first` on, that are indicators of disjoint sets of
 * `rows`. `of_row` counts from the start of the run. */
typedef struct {
  int first, count;
  int *of_row;
} Indicators;
Indicators longest_indicators(Matrix terms, int first, Index rows);

/* Some rows of a matrix whose first columns are levels. `dense` holds its other columns. */
typedef struct {
  Levels levels;
  Index rows;
  Matrix dense;
} LevelRows;

/* out = a, with a column for each level. */
void level_rows_expand(LevelRows a, Matrix out);
/* out = factor * a b + keep * out */
void level_rows_multiply(double factor, LevelRows a, Matrix b, double keep, Matrix out);
/* out += a' b */
void level_rows_add_moments(LevelRows a, Matrix b, Matrix out);
/* The lower triangle of cross += a' a. */
void level_rows_add_cross(LevelRows a, Matrix cross);

#endif

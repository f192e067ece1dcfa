/* Rows that repeat an earlier one. A row that is given twice must count as a weight of 2 does, and
 * not as a second measurement that happens to have no noise. */
#ifndef MANYRIDGE_REPEATS_H
#define MANYRIDGE_REPEATS_H

#include "data/targets.h"

/* Pairs of rows with the same features and terms: `later[i]` repeats `earlier[i]`. */
typedef struct {
  Index earlier, later;
} Repeats;

/* Among `rows`, going by every one of `count` sets of columns. */
Repeats repeats_find(const Features *columns, int count, Index rows);

/* How many of the pairs have the same value of a loaded target too. */
int repeats_in_target(Repeats repeats, const Targets *y, int target);

#endif

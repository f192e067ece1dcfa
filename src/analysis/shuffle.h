/* Random orders of blocks of rows. An order is a function of its seed, so that any thread can form
 * it again for any targets, and none has to be stored.
 *
 * A target with missing rows has fewer blocks than a complete one. So that the two move alike, the
 * shuffle is of a complete target's blocks, the slots, and each block follows the slot that it
 * starts in. */
#ifndef MANYRIDGE_SHUFFLE_H
#define MANYRIDGE_SHUFFLE_H

#include <stdint.h>

#include "analysis/runs.h"

typedef struct {
  int size;          /* rows in a slot */
  const int *counts; /* per run */
  int total;
  bool is_dense; /* `counts` are the targets' own blocks, which fill the slots in order */
} Slots;

/* Where a target's rows are stored: slot after slot, and then the rows left over at the runs' ends.
 * Those never move, which keeps the orders a group, and so the test exact. */
typedef struct {
  Runs runs;       /* the rows that the target has */
  Index positions; /* of each of them */
  int length;      /* the number of positions */
  Index empty;     /* the slots in which none of its blocks starts */
  const bool *is_empty;
} Layout;

/* `is_known` has a flag for each row of the table that `runs` divides. */
Layout layout_new(Runs runs, Slots slots, const bool *is_known);

/* Per slot: the slot whose block it gets, and the slot that gets its block. */
typedef struct {
  const int *sources, *destinations;
} Shuffle;

/* Each run's slots are shuffled uniformly. */
Shuffle shuffle_slots(Slots slots, uint64_t seed);

/* The `sources` of that shuffle among a layout's blocks. An empty slot is its own source. */
const int *layout_sources(const Layout *layout, Slots slots, Shuffle shuffle);

#endif

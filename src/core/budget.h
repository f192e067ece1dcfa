/* How the job's memory, `control$memory` in R, is divided. The four parts can all be full at once,
 * and add up to the whole. Within a part, each use is released before the next begins, and tasks
 * divide all but the block. Memory that does not grow with targets, alphas, candidates or threads,
 * such as a Gram matrix, is outside the budget. */
#ifndef MANYRIDGE_BUDGET_H
#define MANYRIDGE_BUDGET_H

#include "core/worker.h"

typedef enum {
  BUDGET_BLOCK,   /* 1/8: the block of stored targets that is loaded */
  BUDGET_SWEEP,   /* 1/4: what is kept for each target of a sweep: moments, sums, solutions */
  BUDGET_SYSTEMS, /* 7/16: decompositions and factors that are held together */
  BUDGET_TILES    /* 3/16: the working space of the tiles that are running */
} Budget;

/* How many items of `doubles_each` doubles fit in a part, up to `limit`. It is at least 1, so that
 * work goes on even if one item is over the budget. */
int budget_fit(Budget part, double doubles_each, int limit);

/* How many tasks can each hold so many doubles of BUDGET_SYSTEMS. */
int budget_systems(double doubles_each);

/* At most `workers` tiles of `width` items may run at once. */
typedef struct {
  int width, workers;
} TileSize;

/* BLAS runs at full speed from about this many columns on. */
enum { MIN_TILE = 32 };

/* The widest tile, of at most `widest` items, that every worker can hold at once. Where that is
 * under MIN_TILE, fewer workers get a tile. */
TileSize budget_tile(double doubles_each, int widest);

#endif

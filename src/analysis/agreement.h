/* The agreement between views, column by column, as they stand and with blocks of rows shuffled. A
 * prediction and its target are two views; so are two views' canonical scores.
 *
 * Each column loses its run means and its part in the span Q of the covariates, and gets length 1.
 * The statistic is the sum over pairs of views of their inner products. The first view stays, and
 * each other is shuffled on its own. Shuffling a column e moves some of it back into Q, so it is
 * projected again (Freedman and Lane's scheme), and the pair's term becomes
 *
 *   (e'f - (Q'e)'(Q'f)) / sqrt((1 - |Q'e|^2) (1 - |Q'f|^2)) */
#ifndef MANYRIDGE_AGREEMENT_H
#define MANYRIDGE_AGREEMENT_H

#include "analysis/covariate_span.h"

/* Columns that have the same rows are stored in lanes of LANE transposed columns, so that one
 * lookup of a shuffled row serves a whole lane's registers. Others are taken by column, and share
 * only the shuffles of the slots. A tile is shuffled BATCH times for each product with Q. */
enum { LANE = 8, BATCH = 16 };

/* The rows that all views have in a column, and the covariates on them. */
typedef struct {
  Layout layout;
  CovariateSpan span;
} Sample;

typedef struct {
  const Table *tables; /* each rows x columns, finite or NaN */
  int count;
  Runs runs;
  Slots slots;
  Covariates covariates;
  const Sample *shared; /* NULL unless all columns that are used have the same rows */
  const int *seeds;     /* `seed_count` for each view after the first */
  int seed_count;
} Views;

const Sample *sample_new(const Views *views, int col);

typedef struct Tile Tile;

/* `observed` is 1 x columns, and gets their statistics with no shuffle. */
const Tile *tile_new(const Views *views, Index columns, Matrix observed);

/* Fills `statistics`, which is permutations x columns, starting at permutation number `first`. */
void tile_permute(const Tile *tile, int first, Matrix statistics);

#endif

/* One candidate's scoring at every alpha, and the steps that both of its methods share. */
#ifndef MANYRIDGE_SCORING_H
#define MANYRIDGE_SCORING_H

#include "data/moments.h"
#include "ridge/metric/score_sums.h"
#include "ridge/solve/alpha_filter.h"

/* Targets, a split and alphas that scoring_defer() has put aside. */
typedef struct Deferral {
  struct Deferral *next;
  Index targets;
  bool incomplete;
  Split split;
  AlphaRange range;
} Deferral;

/* One list per worker, so that tasks need no lock. */
typedef struct {
  Pool *pool;
  Deferral *first;
} Deferrals;

/* See leave_out/contenders.h. Only for squared errors, on splits that are left out unbuffered. */
typedef struct Screening Screening;

/* See per_split.h. */
typedef struct FoldCache FoldCache;

typedef struct {
  const RowSet *row_set;
  Targets *y;
  const ScoreSums *sums;
  const double *gamma;
  Alphas grid;
  AlphaRange range;
  /* Targets with every row of the row set, and those with missing rows in it, sorted by pattern. */
  Index complete, incomplete;
  const Moments *moments; /* of all these targets and splits, or NULL to form them by blocks */
  int *spare_slots;       /* workspace for moments_new() */
  Screening *screening;   /* NULL to score every complete target at every alpha */
  FoldCache *fold_cache;  /* NULL to decompose the splits anew */
  Deferrals *deferrals;
} Scoring;

static inline Alphas scoring_alphas(const Scoring *scoring, AlphaRange range) {
  return (Alphas){scoring->grid.at + range.first, range.count};
}

/* Puts aside targets that a shared decomposition cannot score accurately on this split.
 * score_splits() later gives them a decomposition of their own. Targets that are `incomplete` share
 * a pattern. Safe inside a task. */
void scoring_defer(const Scoring *scoring, Index targets, bool incomplete, const Split *split,
                   AlphaRange range);

/* Runs `visit` on blocks of the complete targets and then of the incomplete ones, each with moments
 * for `splits` in the primal. The targets themselves are left for `visit` to load. */
typedef struct {
  Index targets;
  bool incomplete;
  const Moments *moments;
} TargetBlock;
typedef void (*BlockTask)(void *context, const TargetBlock *block);
void scoring_visit_blocks(const Scoring *scoring, Splits splits, BlockTask visit, void *context);

/* A tile of at most this `size` that gives every worker several turns, since the work on
 * incomplete targets varies with their patterns. */
TileSize narrow_incomplete_tile(const Scoring *scoring, Index targets, TileSize size);

/* z = U'y (directions x targets) for a tile, on a split's training rows, or on the whole row set if
 * `split` is NULL. */
Matrix scoring_coordinates(const Scoring *scoring, const TargetBlock *block,
                           const Spectrum *spectrum, const Split *split, Index tile);

#endif

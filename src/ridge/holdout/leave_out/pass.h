/* The operator of operator.h from a spectrum. A pass takes as many splits and alphas as leave
 * memory for their blocks R[I, I]. */
#ifndef MANYRIDGE_LEAVE_OUT_PASS_H
#define MANYRIDGE_LEAVE_OUT_PASS_H

#include "ridge/holdout/leave_out/operator.h"
#include "ridge/metric/scoring.h"

typedef struct {
  const Scoring *scoring;
  const Spectrum *spectrum;
  LeaveOut op;
  /* Per chunk: U[rows, ]', and the terms of leave_out/series.h if that solves in the operator's
   * stead. */
  Matrix *coordinates;
  int *series_terms;
  Filter filter;
  Matrix downdate; /* see low_rank.h; no rows otherwise */
  AlphaRange range;
  const TargetBlock *block;
} Pass;

/* The chunks and their coordinates, which serve every alpha. */
Pass pass_layout(const Scoring *scoring, const Spectrum *whole, Splits splits);

/* A copy of the layout that can solve at some alphas. `filter` is their RESIDUAL one. */
Pass pass_at_alphas(const Pass *layout, Filter filter, AlphaRange range);

double pass_noise(const Pass *pass, int alpha);

/* (R y)[rows] of chunk `c` for every alpha, in `residuals`. */
HeldOut pass_filter_chunk(const Pass *pass, int c, Index tile, Expansion expansion);

/* The held-out residuals from those, which it may overwrite. Both are laid out as by
 * filter_apply(). */
Matrix pass_solve(const Pass *pass, int c, Matrix filtered);

/* Adds the residuals of the chunk's test rows to `sums`, but for the `skipped` splits. */
void pass_add_scores(const ScoreSums *sums, const Chunk *chunk, const bool *skipped, HeldOut held);

/* Scores complete targets at one alpha of a pass that is not singular. `filtered` is their R y on
 * the operator's rows, and is overwritten. `sums` has one alpha, and is cleared first. */
void pass_score_alpha(const Pass *pass, int alpha, Index targets, Matrix filtered,
                      const ScoreSums *sums);

#endif

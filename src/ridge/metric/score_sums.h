/* Adds up each target's held-out scores over splits, for one candidate and every alpha. Tasks may
 * add to different targets at once. */
#ifndef MANYRIDGE_SCORE_SUMS_H
#define MANYRIDGE_SCORE_SUMS_H

#include "data/targets.h"
#include "ridge/metric/metric.h"

/* What one target's sums are divided by to give means. */
typedef struct {
  double weight; /* of the held-out rows */
  double mass;   /* of the splits' scores: their rows' weight, or 1 each for a metric of rows */
  int splits;
} ScoreCount;

typedef struct {
  const Targets *y;
  const Metric *metric;
  const int *slot_of;             /* for every target of the fit: its slot, a column of the sums */
  ScoreCount *counts;             /* per slot */
  Matrix errors, scores, squares; /* alphas x slots; no `squares` unless a spread is requested */
  /* NULL unless all targets make one choice by the rule "one_se". Then each worker has a matrix,
   * (alphas + 1) x splits: the scores summed over targets, and their mass in the last row. */
  const Matrix *by_split;
} ScoreSums;

/* A run of the grid's alphas. */
typedef struct {
  int first, count;
} AlphaRange;

ScoreSums sums_new(const Targets *y, const Metric *metric, int alphas, int slots,
                   const int *slot_of, bool with_spread);
/* The memory that they take for each target, at most. */
static inline double sums_target_doubles(int alphas) {
  return 3.0 * alphas + 3;
}

void sums_clear(const ScoreSums *sums, Index targets);

/* `errors` holds one sum of squared residuals per alpha of the range; `scores` likewise, and
 * is NULL if the metric is the squared error. */
void sums_add_split(const ScoreSums *sums, int target, int split_id, double weight,
                    AlphaRange range, const double *errors, const double *scores);

/* Held-out residuals of some splits, whose test rows lie end to end. */
typedef struct {
  const RowSet *row_set;
  Splits splits;
  Index rows, targets;
  AlphaRange range;
  Matrix observed;  /* rows x targets */
  Matrix residuals; /* (rows x targets) by alphas; any value will do in a target's missing rows */
} HeldOut;
void sums_add_residuals(const ScoreSums *sums, const HeldOut *held);

#endif

/* Keeps the best setting of a target as its candidates are scored. */
#ifndef MANYRIDGE_SELECTION_H
#define MANYRIDGE_SELECTION_H

#include <stdbool.h>

#include "ridge/metric/metric.h"
#include "ridge/solve/alpha_filter.h"

/* One candidate's mean score at each alpha. Higher is better. */
typedef struct {
  Alphas alphas;
  const double *scores;
  const double *errors;          /* mean squared errors, or NULL */
  const double *standard_errors; /* of the scores, or NULL to take the best */
  ScoreUnits units;
} Curve;

/* A target's best setting so far, which starts as zeros. Alphas are positions in the grid. */
typedef struct {
  bool made;
  int candidate, alpha;   /* the setting to report */
  double penalty;         /* the value of that alpha */
  double score, error;    /* there; the score is in the metric's own units */
  int edge;               /* -1 or 1 if the curve is still clearly rising at that end */
  int best_alpha;         /* the winner before "one_se" moved on from it */
  double best_score, top; /* its score, and the highest seen, which may have lost a tie */
} Choice;

/* The largest alpha that ties with the highest score, or -1 if every score is NaN. */
int curve_best(const Curve *curve);

/* True if the curve has become the choice. */
bool choice_consider(Choice *choice, int candidate, const Curve *curve);

/* NaN if the curve has no score at all. */
double curve_highest(const Curve *curve);

/* How far below the highest score another still ties with it, for a metric that has a perfect one.
 */
double tie_width(ScoreUnits units);

/* The standard error of a weighted mean over `splits`, from the means of values and of squares. */
double standard_error(double mean, double mean_square, int splits);

/* The curve of all targets together. `sums` has their summed scores by alpha, the sum of their
 * perfect scores, and their number; `by_split` is as in score_sums.h, with no columns for the rule
 * "best". */
Curve pooled_curve(Alphas alphas, const double *sums, Matrix by_split);

#endif

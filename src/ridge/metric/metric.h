/* The metrics that predictions are scored by. Higher is always better. To add one, write its
 * functions in a file of their own and give it a row in metric.c; R reads that table. */
#ifndef MANYRIDGE_METRIC_H
#define MANYRIDGE_METRIC_H

#include "data/held_rows.h"

typedef struct {
  const char *name;
  const char *label; /* for an axis, as R's plotmath reads it */
  int least_rows;    /* that a split must hold out */
  /* Is the score reported as 1 + score / variance, as R2 is? */
  bool relative;
  /* One split's score, or NaN if it has none. The splits' scores are averaged. `observed` and
   * `residuals` have been multiplied by the rows' factors and have the non-estimable directions
   * (held_rows.h) projected out; `observed` may be shifted by a constant. `slope`, unless NULL,
   * gets the score's derivative in the prediction.
   *
   * Unless the metric is custom, NULL means minus the mean squared error over all splits, which has
   * faster routes. */
  double (*of_rows)(const HeldRows *rows, const double *observed, const double *residuals,
                    double *slope);
  /* NULL, or the same score from the centred sums of squares of the target and of the prediction,
   * and of their products. Tall data can then be scored from cross-products. */
  double (*of_sums)(double observed_squares, double predicted_squares, double products);
  /* NULL, or what divides the score among parts that add up to the prediction: it fills `out` so
   * that a part's share is its product with it. `observed` and `residuals` are as for of_rows(),
   * and centred as well. */
  void (*share_weights)(const double *observed, const double *residuals, int count, double *out);
  /* Is it the user's own function? The bridge then fills in the next two, in a copy of the row. */
  bool custom;
  /* A score per column of two rows x targets matrices, with one weight per row; see custom.h. A
   * score of NaN leaves the split out for that target, and -Inf rules the setting out. */
  void (*of_values)(void *context, Matrix observed, Matrix predicted, const double *weights,
                    double *scores);
  void *context;
} Metric;

extern const Metric METRICS[];
extern const int METRIC_COUNT;

static inline bool metric_is_squared_error(const Metric *metric) {
  return !metric->of_rows && !metric->custom;
}

/* Takes a target's mean score to the metric's own units: origin + factor * score. A factor of 0
 * means that the target has no score. `perfect` is the gain in score from no fit to a perfect one,
 * before this conversion; tolerances on scores are relative to it. A custom metric has no known
 * gain: there it is NaN, and tolerances are relative to the scores themselves. */
typedef struct {
  double origin, factor, perfect;
} ScoreUnits;

ScoreUnits metric_units(const Metric *metric, double variance);
/* The fraction of the variance that a mean score stands for: R2, or a positive correlation squared.
 * For a custom metric it is the R2 of the mean squared `error`. */
double explained_fraction(const Metric *metric, double variance, double score, double error);

double reported_score(ScoreUnits units, double score);

#endif

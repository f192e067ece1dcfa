#include "ridge/metric/metric.h"

#include <math.h>

#include "ridge/metric/correlation.h"

/* A part's share is sum part (2 y - prediction) / sum y^2. */
static void r2_share_weights(const double *observed, const double *residuals, int count,
                             double *out) {
  const double squares = vector_dot(observed, observed, count);
  for (int i = 0; i < count; i++) out[i] = (observed[i] + residuals[i]) / squares;
}

const Metric METRICS[] = {
    {.name = "r2",
     .label = "R^2",
     .least_rows = 1,
     .relative = true,
     .share_weights = r2_share_weights},
    {.name = "neg_mse", .label = "negative ~ MSE", .least_rows = 1},
    {.name = "correlation",
     .label = "correlation",
     .least_rows = 3,
     .of_rows = correlation_of_rows,
     .of_sums = correlation_of_sums,
     .share_weights = correlation_share_weights},
    {.name = "custom", .label = "score", .least_rows = 1, .custom = true},
};

const int METRIC_COUNT = sizeof METRICS / sizeof *METRICS;

ScoreUnits metric_units(const Metric *metric, double variance) {
  if (metric->custom) return (ScoreUnits){0, 1, NAN};
  const double perfect = metric_is_squared_error(metric) ? variance : 1;
  /* A constant target has an error, but no correlation. */
  const bool defined = metric_is_squared_error(metric) || variance > 0;
  if (!metric->relative) return (ScoreUnits){0, defined, perfect};
  return (ScoreUnits){1, variance > 0 ? 1 / variance : 0, perfect};
}

double reported_score(ScoreUnits units, double score) {
  return units.factor > 0 && score > -INFINITY ? units.origin + units.factor * score : NAN;
}

double explained_fraction(const Metric *metric, double variance, double score, double error) {
  if (metric->custom) return 1 - error / variance;
  return metric_is_squared_error(metric) ? 1 + score / variance : score * fmax(score, 0);
}

#include "ridge/metric/correlation.h"

#include <math.h>

/* Squares under this fraction of the target's are what rounding leaves of a constant. */
static const double NO_VARIATION = 1e-24;
/* A prediction is a difference of filtered values, and is only good to the root of this. */
static const double FLAT_PREDICTION = 1e-18;

double correlation_of_sums(double observed_squares, double predicted_squares, double products) {
  return products / (sqrt(observed_squares) * sqrt(predicted_squares));
}

double correlation_of_rows(const HeldRows *rows, const double *observed, const double *residuals,
                           double *slope) {
  const int count = rows->count;
  const double *const constant = rows->constant;
  for (int i = 0; i < count && slope; i++) slope[i] = 0;
  /* Vectors with one degree of freedom always correlate perfectly. */
  if (rows->freedom - (rows->constant_squares > 0) < 2) return NAN;
  const double y_mean = held_rows_mean(rows, observed);
  const double fit_mean = y_mean - held_rows_mean(rows, residuals);
  double yy = 0, ff = 0, yf = 0;
#pragma omp simd reduction(+ : yy, ff, yf)
  for (int i = 0; i < count; i++) {
    const double y = observed[i] - y_mean * constant[i];
    const double fit = observed[i] - residuals[i] - fit_mean * constant[i];
    yy += y * y;
    ff += fit * fit;
    yf += y * fit;
  }
  const double noise = NO_VARIATION * (yy + rows->constant_squares * y_mean * y_mean);
  if (yy <= noise) return NAN;
  if (ff <= noise + FLAT_PREDICTION * yy) return 0;
  const double length = sqrt(yy) * sqrt(ff);
  for (int i = 0; i < count && slope; i++) {
    const double fit = observed[i] - residuals[i] - fit_mean * constant[i];
    slope[i] = (observed[i] - y_mean * constant[i] - fit * yf / ff) / length;
  }
  return correlation_of_sums(yy, ff, yf);
}

/* A part's share is its covariance with the target, over the spreads of the target and of the whole
 * prediction. */
void correlation_share_weights(const double *observed, const double *residuals, int count,
                               double *out) {
  const double yy = vector_dot(observed, observed, count);
  double ff = 0;
  for (int i = 0; i < count; i++) ff += (observed[i] - residuals[i]) * (observed[i] - residuals[i]);
  const double factor = ff > FLAT_PREDICTION * yy ? correlation_of_sums(yy, ff, 1) : 0;
  for (int i = 0; i < count; i++) out[i] = factor * observed[i];
}

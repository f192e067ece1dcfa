#include "ridge/uncertainty/quadrature.h"

#include <float.h>

/* The signal's fraction has a Beta(SIGNAL_SHAPE, 1) prior. At 100 rows, a shape of 1 makes
 * intervals too wide for a fraction of 0.1, and one of 0.8 makes them too narrow for 0.4.
 */
static const double SIGNAL_SHAPE = 0.9;
/* The nodes lie at SPREAD sinh(k STRIDE) from the mode, in log(alpha). Their spacing grows with the
 * distance, so they resolve a peak of any width from SPREAD / 4 up. */
static const double SPREAD = 0.1, STRIDE = 0.27;
/* The mode is bracketed on a grid of this step, up to where the prior has 3e-6 of its mass left. */
static const double SCAN_STEP = 1, MAX_LOG_ALPHA = 14;
/* A node with less than this fraction of the largest weight is not worth its products. */
static const double MIN_WEIGHT = 1e-5;

/* The log posterior density of log(alpha), up to a constant. */
static double compute_log_density(Evaluation at, double log_alpha) {
  return log_likelihood(at) + log_alpha - (SIGNAL_SHAPE + 1) * log1p(exp(log_alpha));
}

typedef struct {
  double log_alpha, log_density;
} Mode;

static Mode update_mode(const AlphaProfile *profile, Mode mode, double log_alpha) {
  const double density = compute_log_density(profile_at(profile, exp(log_alpha)), log_alpha);
  return density > mode.log_density ? (Mode){log_alpha, density} : mode;
}

static Mode find_mode(const AlphaProfile *profile, double min_log_alpha) {
  Mode mode = {0, -INFINITY};
  for (int k = 0; MAX_LOG_ALPHA - k * SCAN_STEP >= min_log_alpha; k++)
    mode = update_mode(profile, mode, MAX_LOG_ALPHA - k * SCAN_STEP);
  for (int k = 1; ldexp(SCAN_STEP, -k) > SPREAD / 4; k++) {
    const double centre = mode.log_alpha, step = ldexp(SCAN_STEP, -k);
    mode = update_mode(profile, mode, centre + step);
    if (centre - step >= min_log_alpha) mode = update_mode(profile, mode, centre - step);
  }
  return mode;
}

Quadrature compute_quadrature(const AlphaProfile *profile, double min_alpha) {
  const Mode mode = find_mode(profile, log(fmax(min_alpha, DBL_MIN)));
  Quadrature rule = {0};
  double mass = 0;
  for (int k = -MAX_QUADRATURE_NODES / 2; k <= MAX_QUADRATURE_NODES / 2; k++) {
    const double log_alpha = mode.log_alpha + SPREAD * sinh(k * STRIDE);
    if (log_alpha < log(min_alpha)) continue;
    const Evaluation at = profile_at(profile, exp(log_alpha));
    const double weight =
        exp(compute_log_density(at, log_alpha) - mode.log_density) * cosh(k * STRIDE);
    if (!(weight > MIN_WEIGHT)) continue;
    rule.alphas[rule.count] = exp(log_alpha);
    /* The mean of an inverse gamma distribution, which needs three dimensions to be finite. */
    rule.weighted_noises[rule.count] = weight * at.form / max_int(at.dimensions - 2, 1);
    rule.weights[rule.count++] = weight;
    mass += weight;
  }
  vector_scale(rule.weights, rule.count, 1 / mass);
  vector_scale(rule.weighted_noises, rule.count, 1 / mass);
  rule.log_mass = mode.log_density + log(mass);
  return rule;
}

void store_posterior_errors(const Uncertainty *uncertainty, const Quadrature *rule, int target,
                            RowPanel panel, Matrix means, const double *variances) {
  const double *const predictions = column(uncertainty->predictions, target) + panel.first;
  double *const errors = column(uncertainty->values, target) + panel.first;
  double *const summary = column(uncertainty->summaries, target);
  summary[SUMMARY_LOG_MASS] = rule->log_mass;
  summary[SUMMARY_NOISE] = summary[SUMMARY_SIGNAL] = 0;
  for (int j = 0; j < means.rows; j++) errors[j] = variances[j];
  for (int k = 0; k < rule->count; k++) {
    const double weight = rule->weights[k], *const node_means = column(means, k);
    summary[SUMMARY_NOISE] += rule->weighted_noises[k];
    summary[SUMMARY_SIGNAL] += rule->weighted_noises[k] / rule->alphas[k];
#pragma omp simd
    for (int j = 0; j < means.rows; j++)
      errors[j] += weight * (node_means[j] - predictions[j]) * (node_means[j] - predictions[j]);
  }
}

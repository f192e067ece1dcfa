#include "ridge/propose/noise_ratio.h"

/* The chance that independent rows are rejected, over all spaces together. */
static const double TEST_SIZE = 0.2;
/* Two spaces' ratios differ by up to this factor from sampling error alone. */
static const double LEAST_CONTRAST = 1.5;
/* A space that signal moves this much within folds has too little between them to compare with. */
static const double MOST_SIGNAL_RESPONSE = 0.9;
/* A form varies about as its mean does, and is taken to be at least this fraction of that. */
static const double LEAST_FORM = 0.3;
/* A variance that is a difference is rounding below this fraction of its terms. */
static const double ROUNDING = 1e-8;

void correct_forms(NoiseRatios ratios, int spaces, double *forms) {
  double least = INFINITY;
  for (int s = 0; s < spaces; s++) least = fmin(least, ratios.values[s]);
  for (int s = 0; s < spaces && ratios.p_value < TEST_SIZE; s++)
    if (ratios.values[s] > LEAST_CONTRAST * least) forms[s] /= ratios.values[s] / least;
}

double get_start_factor(NoiseRatios ratios, int spaces) {
  /* A ratio is measured on residuals, and understates the noise in the directions that a fit uses.
   * The local search tries the next larger alpha first, so it is best started a little low. These
   * values take it the fewest steps, on white and on autocorrelated noise. */
  const double power = 4, evidence_power = 3, max_factor = 100, offset = 0.8;
  double largest = 1;
  for (int s = 0; s < spaces; s++) largest = fmax(largest, ratios.values[s]);
  const double evidence = pow(1 - ratios.p_value, evidence_power);
  return offset * fmin(pow(1 + (largest - 1) * evidence, power), max_factor);
}

NoiseRatios estimate_noise_ratios(const NoiseLevel *level, const FisherScoringStep *step,
                                  double targets) {
  const int spaces = level->fold_traces.cols;
  const double noise_mean = level->means[spaces] + level->noise * step->noise_information;
  const double noise_form = step->forms[spaces] / noise_mean;
  double *const ratios = NEW(double, spaces);
  double largest = 0;
  for (int s = 0; s < spaces; s++) {
    const double *const traces = column(level->fold_traces, s);
    const double mean = level->means[s], fold_mean = traces[TRACE_MEAN];
    const double own = AT(level->information, s, s), link = AT(level->information, spaces, s);
    /* The fold form is regressed on the noise's form, and then on what that leaves of the space's.
     */
    const double pull = link / step->noise_information;
    const double fold_pull = traces[TRACE_WITH_NOISE] / step->noise_information;
    const double own_left = own - pull * link;
    const double covariance = traces[TRACE_WITH_SPACE] - fold_pull * link;
    const double slope = covariance / own_left;
    const double variance =
        traces[TRACE_WITH_SELF] - fold_pull * traces[TRACE_WITH_NOISE] - slope * covariance;
    const double response = traces[TRACE_WITH_SPACE] / fold_mean / (own / mean);
    ratios[s] = 1;
    if (!(response < MOST_SIGNAL_RESPONSE && own_left > ROUNDING * own &&
          variance > ROUNDING * traces[TRACE_WITH_SELF]))
      continue;
    const double form = step->forms[s] / mean, fold_form = step->fold_forms[s] / fold_mean;
    const double residual = step->fold_forms[s] - fold_mean - slope * (step->forms[s] - mean) -
                            (fold_pull - slope * pull) * (step->forms[spaces] - noise_mean);
    const double statistic = residual / sqrt(2 * variance * fmax(fold_form, LEAST_FORM) / targets);
    largest = fmax(largest, statistic);
    ratios[s] = fmax((fold_form - response * form) / (1 - response) / noise_form, 1);
  }
  return (NoiseRatios){ratios, fmin(spaces * erfc(largest / sqrt(2)) / 2, 1)};
}

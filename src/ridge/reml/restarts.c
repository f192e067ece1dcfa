#include "ridge/reml/restarts.h"

/* Two estimates of a ratio that differ by more than this factor may lie on different peaks. */
static const double PEAK_SEPARATION = 30;
/* In standard deviations: chance gives a larger excess of noise once in a thousand targets. */
static const double SIGNIFICANT_EXCESS = 3;

enum { MAX_RESTARTS = 3 };

/* True if some space alone has a far larger ratio than the Newton run visited, or a far smaller one
 * than an `end` at which it dominates the noise. */
static bool suggests_other_peak(const RestartInputs *inputs, const double *end, int spaces) {
  for (int s = 0; s < spaces; s++) {
    const double single = inputs->singles[s], noise_ratio = 1 / inputs->sizes[s];
    if (single > fmax(PEAK_SEPARATION * fmax(inputs->start[s], end[s]), noise_ratio) ||
        end[s] > PEAK_SEPARATION * fmax(single, noise_ratio))
      return true;
  }
  return false;
}

/* True if least squares on all features leaves clearly less than `noise`. Under the right model,
 * the logarithm of their ratio has a variance of about 2 fitted / (freedom dimensions). */
static bool misses_signal(const RestartInputs *inputs, double noise) {
  const AlphaProfile *const profile = inputs->profile;
  const int fitted = profile->spectrum->finite - profile->spectrum->empty;
  const int freedom = profile->dimensions - fitted;
  return fitted > 0 && freedom > 0 &&
         log(noise * freedom / profile_at(profile, inputs->small_alpha).form) >
             SIGNIFICANT_EXCESS * sqrt(2.0 * fitted / freedom / profile->dimensions);
}

static void append_start(const double *ratios, double factor, Matrix *starts) {
  for (int s = 0; s < starts->rows; s++) AT(*starts, s, starts->cols) = factor * ratios[s];
  starts->cols++;
}

Matrix propose_restarts(const RestartInputs *inputs, Optimum optimum, double error) {
  const Spectrum *const spectrum = inputs->profile->spectrum;
  Matrix starts = matrix_new(spectrum->training.row_set->design->spaces, MAX_RESTARTS);
  starts.cols = 0;
  if (inputs->incumbent.log_likelihood > optimum.log_likelihood + error)
    append_start(inputs->incumbent.gamma, 1, &starts);
  if (suggests_other_peak(inputs, optimum.gamma, starts.rows))
    append_start(inputs->singles, 1, &starts);
  /* There even the weakest direction has a gain of one half. */
  if (misses_signal(inputs, optimum.noise))
    append_start(spectrum->gamma, 1 / spectrum->values[spectrum->empty], &starts);
  return starts;
}

#include "ridge/reml/shares.h"

#include "linalg/cholesky.h"

/* A pivot this far below its diagonal entry means that two variances act as one. */
static const double LEAST_PIVOT = 1e-10;

/* The nodes lie at SPREAD sinh(k STRIDE) from the peak, in the logit of the signal's share. Their
 * spacing grows with the distance, so they resolve a peak of any width from SPREAD / 4 up. */
static const double SPREAD = 0.05, STRIDE = 0.25;
/* A peak at a share of 0 or 1 is broad in the logit, and the nodes centre this far out instead. */
static const double FARTHEST_CENTRE = 5;
enum { NODES_EACH_SIDE = 27 };

void share_errors(const double *gamma, const double *sizes, int spaces, Index used,
                  Matrix information, double *out) {
  void *const mark = scratch_mark();
  const double total = vector_dot(gamma, sizes, spaces) + 1;
  const int count = used.count + 1;
  const Matrix factor = matrix_clone(information), slopes = matrix_new(count, count);
  for (int j = 0; j < count; j++) {
    const double share = (j < used.count ? gamma[used.at[j]] * sizes[used.at[j]] : 1) / total;
    for (int i = 0; i < count; i++)
      AT(slopes, i, j) = ((i == j) - share) * (i < used.count ? sizes[used.at[i]] : 1) / total;
  }
  const bool is_well_conditioned = cholesky_checked(factor, LEAST_PIVOT, 0);
  if (is_well_conditioned) triangular_solve(factor, PLAIN, slopes);
  for (int s = 0; s <= spaces; s++) out[s] = NAN;
  for (int j = 0; j < count && is_well_conditioned; j++)
    out[j < used.count ? used.at[j] : spaces] = sqrt(column_squares(slopes, j));
  scratch_release(mark);
}

static void raise_peak(PosteriorSums *sums, double peak) {
  if (sums->mass > 0 && peak <= sums->peak) return;
  const double factor = sums->mass > 0 ? exp(sums->peak - peak) : 0;
  matrix_scale(sums->moments, factor);
  sums->total *= factor;
  sums->mass *= factor;
  sums->squared_mass = sums->squared_mass * factor * factor;
  sums->peak = peak;
}

void posterior_add(const AlphaProfile *profile, double best_alpha, const double *sizes,
                   PosteriorSums *sums) {
  const double *const weights = profile->spectrum->gamma;
  const int spaces = profile->spectrum->training.row_set->design->spaces;
  const double size = vector_dot(weights, sizes, spaces);
  const double centre = fmin(fmax(log(size / best_alpha), -FARTHEST_CENTRE), FARTHEST_CENTRE);
  int used = 0;
  for (int s = 0; s < spaces; s++) used += weights[s] > 0;
  raise_peak(sums, log_likelihood(profile_at(profile, best_alpha)));
  double mass = 0;
  for (int k = -NODES_EACH_SIDE; k <= NODES_EACH_SIDE; k++) {
    const double odds = exp(centre + SPREAD * sinh(k * STRIDE));
    const double signal = odds / (1 + odds), noise = 1 / (1 + odds);
    const Evaluation at = profile_at(profile, size / odds);
    /* The flat prior has the density signal^(used - 1), and the logit adds signal * noise. The
     * candidates are evenly spread at a size of 1, and size^-used is the Jacobian from there. */
    const double weight =
        exp(log_likelihood(at) - sums->peak) * pow(signal / size, used) * noise * cosh(k * STRIDE);
    if (!(weight > 0)) continue;
    mass += weight;
    sums->total += weight * noise_variance(at) / noise;
    for (int s = 0; s <= spaces; s++) {
      const double share = s < spaces ? signal * weights[s] * sizes[s] / size : noise;
      AT(sums->moments, s, 0) += weight * share;
      AT(sums->moments, s, 1) += weight * share * share;
    }
  }
  sums->mass += mass;
  sums->squared_mass += mass * mass;
}

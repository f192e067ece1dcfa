#include "ridge/reml/profile.h"

#include <R_ext/Utils.h>

#include "linalg/cholesky.h"
#include "linalg/triangular.h"

/* What the terms leave of a target is rounding below this fraction. */
static const double ROUNDING_FRACTION = 1e-13;
/* The noise rests at this fraction of the signal, or lower if some space is in far smaller units.
 */
static const double LEAST_NOISE = 1e-7;
/* The default grid of alphas ends at this fraction of the least eigenvalue. */
static const double GRID_MARGIN = 1e-3;
/* The likelihood can have several peaks, each some decades wide. A grid with steps of this factor
 * brackets each. It ends where the largest eigenvalue has this gain. */
static const double GRID_STEP = 5, LEAST_GAIN = 1e-4;
/* The logarithm of alpha is found to this much, which is about what rounding allows. */
static const double LOG_TOLERANCE = 1e-5;
/* A gain in log-likelihood below this is rounding, and the variance then rests at zero. */
static const double TIE = 1e-9;

enum { MAX_POLISHES = 100 };

MissingFill profile_fill_missing(const AlphaProfile *profile, double alpha) {
  const Alphas one = {&alpha, 1};
  const Filter filter = filter_new(profile->spectrum, one, RESIDUAL, FINE_TOLERANCE);
  return missing_fill(profile->spectrum, &filter, one, profile->missing_coordinates, profile->z);
}

static void leave_missing_out(const AlphaProfile *profile, double alpha, Evaluation *at) {
  void *const mark = scratch_mark();
  const int missing_rows = profile->missing_coordinates.cols;
  const MissingFill filled = profile_fill_missing(profile, alpha);
  const Matrix factor = at_alpha(filled.factors, 0, missing_rows);
  if (filled.is_well_conditioned) {
    triangular_multiply(factor, TRANSPOSED, filled.fill);
    at->log_determinant += cholesky_log_determinant(factor) - profile->missing_base;
  }
  at->form = filled.is_well_conditioned ? at->form - matrix_squares(filled.fill) : NAN;
  scratch_release(mark);
}

double *profile_ratios(const AlphaProfile *profile, double alpha) {
  const int spaces = profile->spectrum->training.row_set->design->spaces;
  double *const ratios = NEW(double, spaces);
  for (int s = 0; s < spaces; s++)
    ratios[s] = alpha < NO_SIGNAL_ALPHA ? profile->spectrum->gamma[s] / alpha : 0;
  return ratios;
}

Evaluation profile_at(const AlphaProfile *profile, double alpha) {
  if (profile->marginal) return marginal_at(profile->marginal, profile_ratios(profile, alpha));
  const double *const values = profile->spectrum->values, *const z = profile->z.data;
  const int finite = profile->spectrum->finite;
  const double gamma = 1 / alpha;
  Evaluation at = {0, profile->outside, profile->dimensions};
  /* A logarithm costs dozens of products, so the factors are multiplied until they near overflow.
   */
  double running = 1;
  for (int a = 0; a < finite; a++) {
    const double variance = 1 + gamma * values[a];
    at.form += z[a] * z[a] / variance;
    running *= variance;
    if (running < 1e50) continue;
    at.log_determinant += log(running);
    running = 1;
  }
  at.log_determinant += log(running);
  if (profile->missing_coordinates.cols > 0) leave_missing_out(profile, alpha, &at);
  return at;
}

/* Completes a profile from its likelihood with no signal. `squares` is y'y. */
static void add_null_model(AlphaProfile *profile, double squares) {
  const Evaluation none = profile_at(profile, NO_SIGNAL_ALPHA);
  profile->missing_base = none.log_determinant;
  profile->varies = none.dimensions > 0 && none.form > ROUNDING_FRACTION * squares;
}

AlphaProfile *profiles_new(const Spectrum *spectrum, const Targets *y, const Moments *moments,
                           Index tile, bool own_rows) {
  const Index rows = spectrum->training.rows;
  const bool by_moments = spectrum->source == FROM_CROSS;
  const Matrix sides =
      by_moments ? moments_train(moments, NULL, tile) : targets_take(y, tile, rows);
  const Matrix z = by_moments ? product(spectrum->loadings, TRANSPOSED, sides, PLAIN)
                              : product(spectrum->vectors, PLAIN, sides, PLAIN);
  AlphaProfile *const profiles = NEW(AlphaProfile, tile.count);
  for (int t = 0; t < tile.count; t++) {
    const Index missing_rows = own_rows ? (Index){NULL, 0} : targets_missing_rows(y, tile.at[t]);
    const double squares =
        by_moments ? moments_squares(moments, tile.at[t]) : column_squares(sides, t);
    AlphaProfile *const profile = &profiles[t];
    *profile = (AlphaProfile){.spectrum = spectrum,
                              .z = matrix_cols(z, t, 1),
                              .dimensions = rows.count - missing_rows.count -
                                            (spectrum->rank - spectrum->finite)};
    if (!spectrum->complete) profile->outside = fmax(0, squares - matrix_squares(profile->z));
    if (missing_rows.count > 0)
      profile->missing_coordinates =
          spectrum_train_rows(spectrum, index_locate(rows, missing_rows));
    add_null_model(profile, squares);
  }
  return profiles;
}

Spectrum approximate_spectrum(const Spectrum *others, const Elimination *elimination) {
  const double gamma = others->gamma[elimination->row_set->design->eliminated_space];
  Spectrum out = {.training = others->training,
                  .gamma = others->gamma,
                  .source = FROM_CROSS,
                  .values = NEW(double, others->finite + elimination->levels.count)};
  for (int a = others->empty; a < others->finite; a++) out.values[out.finite++] = others->values[a];
  for (int l = 0; l < elimination->levels.count; l++)
    if (elimination->weights[l] > 0) out.values[out.finite++] = gamma * elimination->weights[l];
  R_rsort(out.values, out.finite);
  out.rank = out.finite + others->rank - others->finite;
  out.largest = out.values[out.finite - 1];
  return out;
}

AlphaProfile *eliminated_profiles_new(const Spectrum *spectrum, const Elimination *elimination,
                                      const Targets *y, const Moments *moments, Index tile) {
  AlphaProfile *const profiles = NEW(AlphaProfile, tile.count);
  Marginal *const marginals = NEW(Marginal, tile.count);
  for (int t = 0; t < tile.count; t++) {
    marginals[t] = marginal_new(elimination->row_set, y, tile.at[t], moments, elimination);
    profiles[t] = (AlphaProfile){
        .spectrum = spectrum, .marginal = &marginals[t], .dimensions = marginals[t].dimensions};
    add_null_model(&profiles[t], moments_squares(moments, tile.at[t]));
  }
  return profiles;
}

AlphaBounds compute_alpha_bounds(const Spectrum *spectrum, double grid_start) {
  const int row_count = spectrum->training.rows.count;
  double mean = 0;
  for (int a = 0; a < spectrum->finite; a++) mean += spectrum->values[a] / row_count;
  const double first = mean > 0 ? fmin(LEAST_NOISE * mean, grid_start) : grid_start;
  if (spectrum->rank == row_count && spectrum->values[0] > grid_start)
    return (AlphaBounds){first, first};
  /* Without full rank, the likelihood can rise until alpha suits the weakest direction. So the
   * bound is LEAST_NOISE of that direction's variance per row, if the decomposition resolves it. */
  const double least = LEAST_NOISE * grid_start / GRID_MARGIN / row_count;
  const double resolved = spectrum->source == FROM_GRAM ? spectrum->largest / MAX_CONDITION : 0;
  return (AlphaBounds){first, fmin(first, fmax(least, resolved))};
}

typedef struct {
  double log_alpha, height;
} Point;

static Point point_at(const AlphaProfile *profile, double log_alpha) {
  return (Point){log_alpha, log_likelihood(profile_at(profile, exp(log_alpha)))};
}

/* Closes in on the peak between `low` and `high`, of which `best` is the highest point so far. It
 * tries the top of the parabola through the three, and the golden section when that gains little.
 */
static Point polish(const AlphaProfile *profile, Point low, Point best, Point high) {
  const double golden = 0.382;
  double width_before = INFINITY;
  for (int k = 0; k < MAX_POLISHES; k++) {
    const double left = best.log_alpha - low.log_alpha, right = high.log_alpha - best.log_alpha;
    if (fmax(left, right) < 2 * LOG_TOLERANCE) break;
    const double rise = best.height - low.height, fall = best.height - high.height;
    const double longer = right > left ? right : -left;
    double step = (right * right * rise - left * left * fall) / (2 * (right * rise + left * fall));
    if (!isfinite(step) || (k % 3 == 2 && left + right > width_before / 2)) step = golden * longer;
    if (k % 3 == 2) width_before = left + right;
    if (fabs(step) < LOG_TOLERANCE) step = copysign(LOG_TOLERANCE, longer);
    const Point next = point_at(profile, best.log_alpha + step);
    if (next.height > best.height) {
      *(step > 0 ? &low : &high) = best;
      best = next;
    } else {
      *(step > 0 ? &high : &low) = next;
    }
  }
  return best;
}

double profile_best_alpha(const AlphaProfile *profile, AlphaBounds bounds, double *first_peak) {
  const Spectrum *const spectrum = profile->spectrum;
  if (!profile->varies || profile->dimensions < 2 || !spectrum_has_signal(spectrum))
    return NO_SIGNAL_ALPHA;
  const double span = log(spectrum->values[spectrum->finite - 1] / LEAST_GAIN / bounds.first);
  const int last = max_int((int)ceil(span / log(GRID_STEP)), 1);
  void *const mark = scratch_mark();
  Point *const grid = NEW(Point, last + 1);
  int top = 0;
  for (int k = 0; k <= last; k++) {
    grid[k] = point_at(profile, log(bounds.first) + k * log(GRID_STEP));
    if (grid[k].height >= grid[top].height) top = k;
  }
  Point best = grid[top];
  for (int k = 1; k < last; k++) {
    const double rise = grid[k].height - grid[k - 1].height;
    const double fall = grid[k].height - grid[k + 1].height;
    if (first_peak && fmin(rise, fall) > TIE * profile->dimensions)
      *first_peak = fmin(*first_peak, exp(grid[k].log_alpha));
    /* A concave peak exceeds its grid point by less than the larger difference. */
    if (!(rise >= 0 && fall > 0 && grid[k].height + fmax(rise, fall) > best.height)) continue;
    const Point peak = polish(profile, grid[k - 1], grid[k], grid[k + 1]);
    if (peak.height > best.height) best = peak;
  }
  scratch_release(mark);
  if (top == 0 && best.log_alpha == log(bounds.first) && bounds.least < bounds.first)
    return profile_best_alpha(profile, (AlphaBounds){bounds.least, bounds.least}, NULL);
  const double none = log_likelihood(profile_at(profile, NO_SIGNAL_ALPHA));
  return best.height > none + TIE * profile->dimensions ? exp(best.log_alpha) : NO_SIGNAL_ALPHA;
}

/* B of profile_information(): L^-1 U[M, ] S, for LL' = R[M, M]. */
static Matrix whiten_missing_rows(const AlphaProfile *profile, double alpha) {
  const Spectrum *const spectrum = profile->spectrum;
  const Matrix b = matrix_new(profile->missing_coordinates.cols, spectrum->finite);
  if (b.rows == 0) return b;
  matrix_transpose(matrix_rows(profile->missing_coordinates, 0, b.cols), b);
  triangular_solve(at_alpha(profile_fill_missing(profile, alpha).factors, 0, b.rows), PLAIN, b);
  for (int a = 0; a < b.cols; a++)
    vector_scale(column(b, a), b.rows, shrinkage(spectrum->values[a], alpha));
  return b;
}

Matrix profile_information(const AlphaProfile *profile, double alpha) {
  const Marginal *const marginal = profile->marginal;
  const Spectrum *const spectrum = profile->spectrum;
  const double gamma = spectrum->gamma[spectrum->training.row_set->design->eliminated_space];
  const Matrix pairs = matrix_zeros(2, 2);
  void *const mark = scratch_mark();
  /* In U's directions P is S - B'B, with the shrinkages S. `b` becomes B times the root of the
   * eigenvalues. */
  const Matrix b = marginal ? marginal_whiten_levels(marginal, profile_ratios(profile, alpha))
                            : whiten_missing_rows(profile, alpha);
  double traces[2] = {0, 0};
  for (int a = 0; a < b.cols; a++) {
    const double value = marginal ? gamma * marginal->elimination->weights[a] : spectrum->values[a];
    matrix_scale(matrix_cols(b, a, 1), sqrt(value));
    const double kept = shrinkage(value, alpha), non_estimable = column_squares(b, a);
    traces[0] += kept * value - non_estimable;
    AT(pairs, 0, 0) += kept * value * (kept * value - 2 * non_estimable);
  }
  AT(pairs, 0, 0) += matrix_squares(product(b, PLAIN, b, TRANSPOSED));
  fill_noise_entries((const double[]){1 / alpha}, profile->dimensions, traces, pairs);
  vector_scale(pairs.data, 4, 0.5);
  scratch_release(mark);
  return pairs;
}

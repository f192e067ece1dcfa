#include "ridge/sweep/decorrelate.h"

#include <float.h>

#include "core/budget.h"
#include "core/routes.h"
#include "cost/ridge/scoring_cost.h"
#include "data/moments.h"
#include "linalg/cholesky.h"
#include "linalg/graded.h"
#include "ridge/sweep/alpha_grid.h"

/* With no pivot below this fraction of its column, no closer look is worth its time. */
static const double CLEAR_PIVOT = 1e-4;

/* A rotated column with less than this fraction of the length of its parts is their rounding. */
static const double ROUNDING = 16 * DBL_EPSILON;

/* The splits judge their own conditioning by bounds that can be this much too high. */
static const double CONDITION_MARGIN = 4;
/* The chance that noise alone sends a fit on to the whole grid. */
static const double FALSE_ALARM = 0.01;
/* A column with less than this fraction of the largest eigenvalue may hide in its rounding. */
static const double VISIBLE_COLUMN = 1e-7;

/* The levels' block of the cross-product is the identity, so only the rest needs a factor. */
static bool has_clear_pivots(const RowSet *row_set) {
  const int levels = row_set->basis.levels.count, count = row_set->cross.rows - levels;
  const Matrix before = matrix_block(row_set->cross, levels, levels, count, count);
  const Matrix rest = matrix_clone(before);
  multiply_self(-1, matrix_block(row_set->cross, 0, levels, levels, count), TRANSPOSED, 1, rest);
  bool clear = cholesky(rest);
  for (int j = 0; j < count && clear; j++)
    clear = AT(rest, j, j) * AT(rest, j, j) >= CLEAR_PIVOT * AT(before, j, j);
  return clear;
}

static bool is_ill_conditioned(const RowSet *row_set, const double *gamma, double least_alpha) {
  void *const mark = scratch_mark();
  bool lacks = !has_clear_pivots(row_set);
  if (lacks) {
    const Training whole = training_whole(row_set);
    if (isnan(least_alpha)) least_alpha = default_grid(row_set, gamma, NULL).at[0];
    const Spectrum spectrum = spectrum_of_squares(&whole, gamma, least_alpha);
    lacks = !spectrum_serves(&spectrum, least_alpha);
  }
  scratch_release(mark);
  return lacks;
}

/* Is each target's sum of squares in the spectrum's first `weak` directions within chance? The
 * bound on a chi-squared sum is Laurent and Massart's (Annals of Statistics 28, 2000). */
static bool hold_only_noise(const Spectrum *whole, int weak, Targets *y, Index targets) {
  const RowSet *const row_set = whole->training.row_set;
  const double surprise = log(targets.count / FALSE_ALARM);
  const double most = weak + 2 * sqrt(weak * surprise) + 2 * surprise;
  const int width = budget_fit(BUDGET_SWEEP, 3.0 * row_set_width(row_set), targets_block(y));
  int *const slots = NEW(int, y->count);
  bool noise = true;
  for (int first = 0; first < targets.count && noise; first += width) {
    void *const mark = scratch_mark();
    const Index block = index_slice(targets, first, width);
    const Moments moments = moments_new(row_set, y, block, (Splits){NULL, 0}, slots);
    const Matrix z =
        product(whole->loadings, TRANSPOSED, moments_train(&moments, NULL, block), PLAIN);
    for (int t = 0; t < block.count; t++) {
      const double *const own = column(z, t);
      const double left = moments_squares(&moments, block.at[t]) - vector_dot(own, own, z.rows);
      const int freedom = row_set->rows.count - z.rows;
      noise &= freedom > 0 && vector_dot(own, own, weak) <= most * left / freedom;
    }
    scratch_release(mark);
  }
  return noise;
}

Alphas unrotated_grid(const RowSet *row_set, const double *gamma, Targets *y, Index targets,
                      bool *is_cut) {
  const Design *const design = row_set->design;
  if (design->spaces > 1 || targets.count == 0 || !choose_cut_grid(row_set, targets.count) ||
      has_clear_pivots(row_set))
    return (Alphas){0};
  const Training training = training_whole(row_set);
  const Spectrum whole = spectrum_of_squares(&training, gamma, INFINITY);
  if (whole.finite == 0 || gamma[0] * design->floors[0] < VISIBLE_COLUMN * whole.largest)
    return (Alphas){0};
  const Alphas grid =
      default_grid(row_set, gamma, row_set->basis.cols == design->intercept ? &whole : NULL);
  int first = 0, weak = 0;
  while (first < grid.count && !spectrum_serves(&whole, grid.at[first] / CONDITION_MARGIN)) first++;
  if (first == grid.count) return (Alphas){0};
  /* The least alpha that is kept still shrinks a direction of ten times its size by a tenth. */
  while (first > 0 && weak < whole.finite && whole.values[weak] < 10 * grid.at[first]) weak++;
  if (weak > 0 && !hold_only_noise(&whole, weak, y, targets)) return (Alphas){0};
  *is_cut = first > 0;
  return (Alphas){grid.at + first, grid.count - first};
}

bool decorrelate(RowSet *row_set, const double *gamma, double least_alpha) {
  if (!route_allowed(ROUTE_DECORRELATE) ||
      !choose_decorrelation(is_ill_conditioned(row_set, gamma, least_alpha)))
    return false;
  const Design *const design = row_set->design;
  const int terms = row_set->basis.cols, features = design->feature_count;
  const Matrix rotation = matrix_zeros(features, features);
  double *const sizes = NEW(double, features), *const parts = NEW(double, features);
  for (int j = 0; j < features; j++) sizes[j] = AT(row_set->cross, terms + j, terms + j);
  for (int s = 0, first = 0; s < design->spaces; first += design->features[s++].cols) {
    void *const mark = scratch_mark();
    const int width = design->features[s].cols, at = terms + first;
    graded_eigen(matrix_block(row_set->cross, at, at, width, width), sizes + first,
                 (Refinement){1, 0}, NEW(double, width),
                 matrix_block(rotation, first, first, width, width), parts + first);
    scratch_release(mark);
  }
  *row_set = row_set_rotated(row_set, rotation);
  double *const kept = NEW(double, terms + features);
  for (int j = 0; j < terms + features; j++)
    kept[j] = j < terms || AT(row_set->cross, j, j) > ROUNDING * ROUNDING * parts[j - terms];
  row_set_scale_features(row_set, kept);
  route_note(ROUTE_DECORRELATE);
  return true;
}

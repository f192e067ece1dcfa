#include "ridge/propose/fisher_step.h"

#include "ridge/propose/information.h"
#include "ridge/solve/rounding.h"

/* What the terms leave of a target is rounding if it has less than this fraction of its squares. */
static const double NO_VARIATION = 1e-13;

/* Deviances this close are tied and the larger noise wins, so that rounding never decides. */
static const double TIED_DEVIANCE = 1e-6;

/* The forms of a lower noise level, relative to the mean eigenvalue, would lose their second digit
 * to single precision. */
static const double LEAST_SINGLE_NOISE = 1e-5;

/* So many levels are two to a decade, and always there. The rest are a decade apart, and reach the
 * spectrum's low end. */
enum { FINE_LEVELS = 12, MAX_LEVELS = 48 };

static double get_noise(double mean_value, int level) {
  return mean_value * pow(10, (EVEN_LEVEL - level - max_int(level + 1 - FINE_LEVELS, 0)) / 2.0);
}

static int count_levels(double mean_value, double least_alpha) {
  int count = FINE_LEVELS;
  while (count < MAX_LEVELS && get_noise(mean_value, count) >= least_alpha) count++;
  return count;
}

double get_least_noise(double mean_value, double least_alpha) {
  return get_noise(mean_value, count_levels(mean_value, least_alpha) - 1);
}

NoiseLevel noise_level_new(double noise, Matrix information, Matrix fold_traces) {
  const int spaces = fold_traces.cols;
  double *const means = NEW(double, spaces + 1);
  for (int s = 0; s <= spaces; s++) {
    means[s] = s < spaces ? noise * AT(information, spaces, s) : 0;
    for (int t = 0; t < spaces; t++) means[s] += AT(information, t, s);
  }
  return (NoiseLevel){noise, information, fold_traces, means};
}

const FisherScoring *fisher_scoring_new(const Spectrum *equal, double mean_value, Repeats repeats,
                                        double least_alpha, int targets) {
  const int order = equal->finite, count = count_levels(mean_value, least_alpha);
  double *const noises = NEW(double, count), *const log_determinants = NEW_ZEROED(double, count);
  NoiseLevel *const levels = NEW(NoiseLevel, count);
  FisherScoring *const scoring = NEW(FisherScoring, 1);
  *scoring = (FisherScoring){.spectrum = *equal,
                             .factors = space_factors_new(equal, least_alpha),
                             .repeats = repeats,
                             .mean_value = mean_value,
                             .level_count = count,
                             .levels = levels,
                             .log_determinants = log_determinants,
                             .inverses = matrix_new(order, count)};
  for (int k = 0; k < count; k++) {
    noises[k] = get_noise(mean_value, k);
    for (int a = 0; a < order; a++) {
      AT(scoring->inverses, a, k) = 1 / (equal->values[a] + noises[k]);
      log_determinants[k] += log1p(equal->values[a] / noises[k]);
    }
  }
  const Splits folds = partition_by_splits(equal->training.row_set);
  /* The rows of U are then smaller than a cross-product for each fold. */
  if ((double)folds.count * equal->rank > equal->training.rows.count)
    spectrum_add_vectors(&scoring->spectrum);
  const Matrix *const information = compute_information(&scoring->factors, scoring->inverses);
  const FoldForms fold_forms =
      fold_forms_new(&scoring->spectrum, &scoring->factors, folds, noises, scoring->inverses);
  scoring->fold_forms = fold_forms;
  for (int k = 0; k < count; k++)
    levels[k] = noise_level_new(noises[k], information[k], fold_forms.traces[k]);
  scoring->spectrum = spectrum_prepare(scoring->spectrum, targets, equal->source == FROM_GRAM);
  scoring->factors.stacked =
      matrix_prepare(scoring->factors.stacked, targets, equal->source != FROM_FEATURES);
  return scoring;
}

/* A tile's targets, as compute_fold_forms() takes them. */
typedef struct {
  Matrix sides, z;
  double *squares; /* y'y */
} Coordinates;

/* A missing row gets the value that leaves it no residual from the terms. Targets are centred, so
 * with no covariates that is the 0 that it already has. */
static bool needs_missing_values(const RowSet *row_set, Index missing_rows) {
  return missing_rows.count > 0 && row_set->basis.cols > row_set->design->intercept;
}

/* `on_basis` is Q'y. */
static Matrix compute_missing_values(const RowSet *row_set, Index missing_rows, Matrix on_basis) {
  return product(basis_take_rows(row_set->basis, missing_rows), PLAIN,
                 terms_solve(row_set_terms_without(row_set, missing_rows), on_basis), PLAIN);
}

static Coordinates coordinates_from_rows(const Spectrum *spectrum, const Targets *y, Index tile) {
  const RowSet *const row_set = spectrum->training.row_set;
  Coordinates out = {.sides = targets_take(y, tile, row_set->rows),
                     .squares = NEW(double, tile.count)};
  for (int t = 0; t < tile.count; t++) {
    void *const mark = scratch_mark();
    const Matrix side = matrix_cols(out.sides, t, 1);
    const Index missing_rows = targets_missing_rows(y, tile.at[t]);
    if (needs_missing_values(row_set, missing_rows)) {
      const Matrix on_basis = matrix_zeros(row_set->basis.cols, 1);
      level_rows_add_moments(basis_level_rows(row_set->basis, row_set->rows), side, on_basis);
      matrix_add_rows(1, compute_missing_values(row_set, missing_rows, on_basis),
                      index_locate(row_set->rows, missing_rows), side);
    }
    out.squares[t] = matrix_squares(side);
    scratch_release(mark);
  }
  out.z = product(limit_rounding_by_targets(spectrum->vectors, y, tile, row_set->rows, out.sides),
                  PLAIN, out.sides, PLAIN);
  return out;
}

static Coordinates coordinates_from_moments(const FisherScoring *scoring, const Targets *y,
                                            const Moments *moments, Index tile) {
  const RowSet *const row_set = scoring->spectrum.training.row_set;
  const Splits folds = scoring->fold_forms.folds;
  const int width = row_set_width(row_set);
  const Matrix whole = moments_train(moments, NULL, tile);
  Coordinates out = {.sides = matrix_new(folds.count * width, tile.count),
                     .squares = NEW(double, tile.count)};
  for (int t = 0; t < tile.count; t++) {
    void *const mark = scratch_mark();
    const Index missing_rows = targets_missing_rows(y, tile.at[t]);
    const bool is_filled = needs_missing_values(row_set, missing_rows);
    const Matrix on_basis = matrix_block(whole, 0, t, row_set->basis.cols, 1);
    const Matrix values =
        is_filled ? compute_missing_values(row_set, missing_rows, on_basis) : (Matrix){0};
    out.squares[t] = moments_squares(moments, tile.at[t]) + matrix_squares(values);
    for (int k = 0; k < folds.count; k++) {
      const Matrix side = matrix_block(out.sides, k * width, t, width, 1);
      const Matrix test = moments_test(moments, &folds.at[k], index_slice(tile, t, 1));
      matrix_copy(matrix_rows(test, 0, width), side);
      if (!is_filled) continue;
      const Index own = index_without(missing_rows, index_without(missing_rows, folds.at[k].test));
      const Matrix added =
          product(row_set_take(row_set, own), TRANSPOSED,
                  matrix_take_rows(values, index_positions(missing_rows, own)), PLAIN);
      matrix_add(1, added, side);
      matrix_add(1, added, matrix_cols(whole, t, 1));
    }
    scratch_release(mark);
  }
  out.z = product(scoring->spectrum.loadings, TRANSPOSED, whole, PLAIN);
  return out;
}

/* The level under which z is most likely, given its sums of z^2 / v and what U leaves of it. */
static int choose_level(const FisherScoring *scoring, const double *sums, double outside,
                        int dimensions) {
  int best = 0;
  double least = INFINITY;
  for (int k = 0; k < scoring->level_count; k++) {
    const double deviance = dimensions * log(scoring->levels[k].noise * sums[k] + outside) +
                            scoring->log_determinants[k];
    if (deviance >= least - TIED_DEVIANCE) continue;
    least = deviance;
    best = k;
  }
  return best;
}

/* Starts a target's step, and fills `w`. `*scale` gets the variance by which y is divided. */
static FisherScoringStep start_step(const FisherScoring *scoring, const double *z,
                                    const double *sums, double squares, int repeats, int level,
                                    double *w, double *scale) {
  const Spectrum *const spectrum = &scoring->spectrum;
  const int order = spectrum->finite, terms = spectrum->rank - order;
  const int spaces = scoring->factors.spaces;
  const int dimensions = spectrum->training.rows.count - terms - repeats;
  const double inside = vector_dot(z, z, order);
  const double outside =
      fmax(0, squares - inside - vector_dot(z + order, z + order, terms)) * !spectrum->complete;
  if (dimensions < 1 || !(inside + outside > NO_VARIATION * squares))
    return (FisherScoringStep){.forms = NULL};
  if (level < 0) level = choose_level(scoring, sums, outside, dimensions);
  const double noise = scoring->levels[level].noise;
  *scale = (sums[level] + outside / noise) / dimensions;
  const double root = 1 / sqrt(*scale), *const inverses = column(scoring->inverses, level);
  double *const forms = NEW_ZEROED(double, spaces + 1);
  for (int a = 0; a < order; a++) {
    w[a] = z[a] * root * inverses[a];
    forms[spaces - 1] += w[a] * w[a] * spectrum->values[a];
  }
  forms[spaces] = vector_dot(w, w, order) + outside / *scale / noise / noise;
  return (FisherScoringStep){
      .level = level,
      .forms = forms,
      .noise_information = AT(scoring->levels[level].information, spaces, spaces) +
                           (dimensions - order) / noise / noise,
      .variance = (inside + outside) / dimensions / *scale / scoring->mean_value,
      .z = z,
      .squares = inside + outside,
      .dimensions = dimensions};
}

bool steps_tolerate_single(const FisherScoring *scoring, const FisherScoringStep *steps,
                           int count) {
  for (int t = 0; t < count; t++)
    if (scoring->levels[steps[t].level].noise < LEAST_SINGLE_NOISE * scoring->mean_value)
      return false;
  return true;
}

FisherScoringStep *compute_steps(const FisherScoring *scoring, const Targets *y,
                                 const Moments *moments, Index tile, int level) {
  const Spectrum *const spectrum = &scoring->spectrum;
  const SpaceFactors *const factors = &scoring->factors;
  const Coordinates given = spectrum->vectors.cols > 0
                                ? coordinates_from_rows(spectrum, y, tile)
                                : coordinates_from_moments(scoring, y, moments, tile);
  const Matrix w = matrix_clone(matrix_rows(given.z, 0, spectrum->finite));
  for (int t = 0; t < w.cols; t++) matrix_scale_rows(matrix_cols(w, t, 1), column(given.z, t));
  const Matrix sums = product(scoring->inverses, TRANSPOSED, w, PLAIN);
  FisherScoringStep *const steps = NEW(FisherScoringStep, tile.count);
  double *const scales = NEW(double, tile.count);
  int *const levels = NEW(int, tile.count);
  for (int t = 0; t < tile.count; t++) {
    steps[t] = start_step(scoring, column(given.z, t), column(sums, t), given.squares[t],
                          repeats_in_target(scoring->repeats, y, tile.at[t]), level, column(w, t),
                          &scales[t]);
    levels[t] = steps[t].level;
  }
  const bool tolerates_single = steps_tolerate_single(scoring, steps, tile.count);
  const Matrix fold_forms =
      compute_fold_forms(&scoring->fold_forms, levels, given.z, given.sides, tolerates_single);
  /* The last space's form starts as that of the sum, so it needs no product. */
  void *const mark = scratch_mark();
  const int last = factors->spaces - 1;
  const Matrix stacked = matrix_limit_rounding(factors->stacked, tolerates_single);
  const Matrix images = product(matrix_rows(stacked, 0, factors->offsets[last]), PLAIN, w, PLAIN);
  for (int t = 0; t < tile.count; t++) {
    if (!steps[t].forms) continue;
    steps[t].fold_forms = column(fold_forms, t);
    vector_scale(steps[t].fold_forms, factors->spaces, 1 / scales[t]);
    for (int s = 0; s < last; s++) {
      steps[t].forms[s] = matrix_squares(select_space_rows(factors, s, matrix_cols(images, t, 1)));
      steps[t].forms[last] -= steps[t].forms[s];
    }
  }
  scratch_release(mark);
  return steps;
}

#include "ridge/multitrait/factors.h"

#include "linalg/eigen.h"
#include "ridge/multitrait/factor_rows.h"

/* The fraction of each update that is taken. All latent columns move at once, so whole steps would
 * overshoot. */
static const double DAMPING = 0.5;
/* The sweeps end when the cells' predictions move by less than this root mean square. */
static const double CONVERGED_CHANGE = 1e-3;
/* A factor that explains less than this variance, summed over the traits, is dropped. */
static const double LEAST_FACTOR_VARIANCE = 1e-3;
/* The least residual fraction of a latent column's variance, which bounds V's condition number. */
static const double LEAST_NOISE = 1e-4;
static const double STARTING_HERITABILITY = 0.3;

/* A scoring step for latent column c's variance in space s, from its `coordinates`, at a constant
 * level of noise and signal together. Then applies the gains to them. Adds what the noise must
 * change by to `noise_step`, and returns the mean gain. */
static double filter_column(const FactorModel *model, int s, int c, double precision,
                            double *coordinates, double *noise_step) {
  const Spectrum *const spectrum = &model->spectra[s];
  const int spaces = model->traits->spaces;
  double *const variance = &AT(model->variances, c, s);
  double *const cavity = &AT(model->cavity_variances, c, s);
  double noise = 1 / precision - *cavity, total = 0, first = 0, second = 0, score = 0, excess = 0;
  for (int i = 0; i < spectrum->finite; i++) {
    const double value = spectrum->values[i], expected = *variance * value + noise;
    const double weight = 1 / (expected * expected);
    total += weight;
    first += weight * value;
    second += weight * value * value;
    excess += weight * (coordinates[i] * coordinates[i] - expected);
    score += weight * value * (coordinates[i] * coordinates[i] - expected);
  }
  const double level = first / total, information = second - level * first;
  const double proposed = information > 0 ? DAMPING * (score - level * excess) / information : 0;
  const double step =
      fmin(fmax(proposed, -*variance / 2), AT(model->variances, c, spaces) / (2 * level * spaces));
  *variance += step;
  *noise_step -= step * level;
  noise -= step * level;
  double mean_gain = 0;
  for (int i = 0; i < spectrum->finite; i++) {
    const double factor = gain(*variance * spectrum->values[i], noise);
    coordinates[i] *= factor;
    mean_gain += factor / model->traits->rows;
  }
  *cavity += DAMPING * (noise * mean_gain / (1 - mean_gain) - *cavity);
  return mean_gain;
}

static double sum_variances(const FactorModel *model, int latent) {
  double sum = 0;
  for (int s = 0; s < model->variances.cols; s++) sum += AT(model->variances, latent, s);
  return sum;
}

/* Destroys `duals`. */
static void run_spectral_step(const FactorModel *model, Matrix duals, const double *precisions) {
  const Traits *const traits = model->traits;
  const int rows = traits->rows;
  double *const noise_steps = NEW(double, duals.cols), *const gains = NEW(double, duals.cols);
  for (int c = 0; c < duals.cols; c++) {
    const double cells = c < traits->count ? column_squares(traits->observed, c) : rows;
    matrix_scale(matrix_cols(duals, c, 1), 1 / precisions[c]);
    noise_steps[c] = DAMPING * (column_squares(duals, c) / rows - 1 / precisions[c]) * cells / rows;
  }
  for (int s = 0; s < traits->spaces; s++) {
    if (traits->gammas[s] == 0) continue;
    void *const mark = scratch_mark();
    const Matrix means = matrix_cols(model->cavity_means[s], 0, duals.cols),
                 data = matrix_clone(duals);
    matrix_add(1, means, data);
    const Matrix coordinates = product(model->spectra[s].vectors, PLAIN, data, PLAIN);
    for (int c = 0; c < duals.cols; c++)
      gains[c] = filter_column(model, s, c, precisions[c], column(coordinates, c), noise_steps + c);
    const Matrix fitted = product(model->spectra[s].vectors, TRANSPOSED, coordinates, PLAIN);
    for (int c = 0; c < duals.cols; c++)
      for (int i = 0; i < rows; i++) {
        const double mean = (AT(fitted, i, c) - gains[c] * AT(data, i, c)) / (1 - gains[c]);
        const double change = DAMPING * (mean - AT(means, i, c));
        AT(means, i, c) += change;
        AT(duals, i, c) -= change;
      }
    scratch_release(mark);
  }
  for (int c = 0; c < duals.cols; c++) {
    double *const noise = &AT(model->variances, c, traits->spaces);
    *noise += fmin(fmax(noise_steps[c], -*noise / 2), *noise);
    *noise = fmax(*noise, LEAST_NOISE * (c < traits->count ? 1 : sum_variances(model, c)));
  }
}

/* Moves the last factor to the index of the one that is dropped. */
static void drop_factor(FactorModel *model, int dropped) {
  const int count = model->traits->count, last = --model->rank;
  const int from = count + last, to = count + dropped;
  model->priors[dropped] = model->priors[last];
  for (int s = 0; s <= model->traits->spaces; s++) {
    AT(model->variances, to, s) = AT(model->variances, from, s);
    if (s == model->traits->spaces) break;
    AT(model->cavity_variances, to, s) = AT(model->cavity_variances, from, s);
    for (int i = 0; i < model->traits->rows; i++)
      AT(model->cavity_means[s], i, to) = AT(model->cavity_means[s], i, from);
  }
  for (int t = 0; t < count; t++) {
    const Matrix before = view_square(model->moments, t, last + 1);
    AT(model->loadings, dropped, t) = AT(model->loadings, last, t);
    /* No entry is read after it has been overwritten, as each moves toward the start. */
    for (int l = 0; l < last; l++)
      for (int k = 0; k < last; k++)
        AT(view_square(model->moments, t, last), k, l) =
            AT(before, k == dropped ? last : k, l == dropped ? last : l);
  }
  model->loadings.rows = last;
  model->moments.rows = last * last;
}

/* The loadings start from the singular vectors of the traits, with their missing cells predicted
 * from the kernels. That links traits that share no row. */
static void start_loadings(const FactorModel *model) {
  const Traits *const traits = model->traits;
  const int rows = traits->rows, count = traits->count, order = min_int(rows, count);
  void *const mark = scratch_mark();
  const Matrix filled = matrix_clone(traits->y), right = matrix_new(order, count);
  for (int s = 0; s < traits->spaces; s++) {
    const Spectrum *const spectrum = &model->spectra[s];
    const Matrix coordinates = product(spectrum->vectors, PLAIN, traits->y, PLAIN);
    double *const gains = NEW(double, spectrum->finite);
    for (int i = 0; i < spectrum->finite; i++)
      gains[i] = gain(spectrum->values[i], 1 / STARTING_HERITABILITY - 1) / traits->spaces;
    matrix_scale_rows(coordinates, gains);
    const Matrix fitted = product(spectrum->vectors, TRANSPOSED, coordinates, PLAIN);
    for (int t = 0; t < count; t++)
      for (int i = 0; i < rows; i++)
        AT(filled, i, t) += (1 - AT(traits->observed, i, t)) * AT(fitted, i, t);
  }
  for (int t = 0; t < count; t++)
    matrix_scale(matrix_cols(filled, t, 1), 1 / sqrt(2 * column_squares(filled, t)));
  double *const values = NEW(double, order);
  singular_decomposition(filled, matrix_new(rows, order), values, right);
  matrix_copy(matrix_rows(right, 0, model->rank), model->loadings);
  matrix_scale_rows(model->loadings, values);
  add_outer_products(model->loadings, model->moments);
  for (int k = 0; k < model->rank; k++) model->priors[k] = values[k] * values[k] / count;
  scratch_release(mark);
}

static FactorModel new_factor_model(const Traits *traits, int rank) {
  const int count = traits->count, spaces = traits->spaces;
  const FactorModel model = {.traits = traits,
                             .rank = rank,
                             .spectra = NEW(Spectrum, spaces),
                             .y = matrix_clone(traits->y),
                             .variances = matrix_zeros(count + rank, spaces + 1),
                             .cavity_variances = matrix_new(count + rank, spaces),
                             .cavity_means = NEW(Matrix, spaces),
                             .loadings = matrix_new(rank, count),
                             .moments = matrix_zeros(rank * rank, count),
                             .priors = NEW(double, rank),
                             .predictions = matrix_zeros(traits->rows, count)};
  for (int s = 0; s < spaces; s++) {
    model.spectra[s] = decompose_space(traits, s);
    model.cavity_means[s] = matrix_zeros(traits->rows, count + rank);
  }
  start_loadings(&model);
  for (int c = 0; c < count + rank; c++) {
    const double variance = c < count ? 1 - column_squares(model.loadings, c) : 1;
    for (int s = 0; s < spaces; s++)
      AT(model.variances, c, s) =
          traits->gammas[s] > 0 ? variance * STARTING_HERITABILITY / spaces : 0;
    AT(model.variances, c, spaces) = variance * (1 - STARTING_HERITABILITY);
  }
  matrix_copy(matrix_cols(model.variances, 0, spaces), model.cavity_variances);
  return model;
}

/* The posterior means. The loadings' uncertainty counts as a trait's own variance. */
static Covariances extract_covariances(const FactorModel *model) {
  const int count = model->traits->count, components = model->variances.cols;
  const Covariances out = {NEW(Matrix, components),
                           matrix_clone(matrix_rows(model->variances, 0, count))};
  for (int s = 0; s < components; s++) {
    out.roots[s] = matrix_new(count, model->rank);
    for (int k = 0; k < model->rank; k++)
      for (int t = 0; t < count; t++) {
        const double variance = AT(model->variances, count + k, s),
                     loading = AT(model->loadings, k, t);
        const double moment = AT(view_square(model->moments, t, model->rank), k, k);
        AT(out.roots[s], t, k) = loading * sqrt(variance);
        AT(out.specific, t, s) += variance * (moment - loading * loading);
      }
  }
  return out;
}

static void drop_unused_factors(FactorModel *model) {
  for (int k = model->rank - 1; k >= 0; k--) {
    const double squares = matrix_squares(matrix_rows(model->loadings, k, 1));
    if (squares * sum_variances(model, model->traits->count + k) < LEAST_FACTOR_VARIANCE)
      drop_factor(model, k);
  }
}

TraitEstimate estimate_trait_factors(const Traits *traits, int max_rank, int max_sweeps) {
  FactorModel model =
      new_factor_model(traits, min_int(max_rank, min_int(traits->count, traits->rows)));
  double change = INFINITY;
  for (int sweep = 0; sweep < max_sweeps && change > CONVERGED_CHANGE; sweep++) {
    void *const mark = scratch_mark();
    drop_unused_factors(&model);
    const Matrix duals = matrix_new(traits->rows, traits->count + model.rank);
    double *const precisions = NEW(double, duals.cols);
    change = run_row_step(&model, duals, precisions);
    run_spectral_step(&model, duals, precisions);
    scratch_release(mark);
  }
  drop_unused_factors(&model);
  TraitEstimate estimate = {.covariances = extract_covariances(&model),
                            .duals = matrix_new(traits->rows, traits->count),
                            .log_likelihood = NAN,
                            .weight = 1};
  estimate.reported = estimate.covariances;
  estimate.is_converged =
      solve_trait_duals(&model, estimate.covariances, estimate.duals) && change <= CONVERGED_CHANGE;
  return estimate;
}

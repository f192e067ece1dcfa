#include "ridge/multitrait/maximum.h"

#include "core/job.h"
#include "linalg/cholesky.h"
#include "linalg/eigen.h"
#include "ridge/multitrait/newton_step.h"

/* The residual covariance keeps this on its diagonal, so that V stays definite. */
static const double LEAST_NOISE = 1e-7;
/* A variance below this has reached zero. */
static const double LEAST_VARIANCE = 1e-10;
/* A step that promises less than the first gain is the last. Where no step raises the likelihood,
 * one that promised less than the second has met only its rounding error. */
static const double CONVERGED_GAIN = 1e-5, ROUNDING_GAIN = 1e-3;
/* P annihilates a variate whose form is below this fraction of its sum of squares. */
static const double LEAST_INFORMATION = 1e-10;
enum { SECANT_COUNT = 4, MAX_HALVINGS = 20, COMPLETION_SWEEPS = 200 };

static int count_parameters(const Traits *traits) {
  return (traits->spaces + 1) * traits->count * (traits->count + 1) / 2;
}

double evaluate_covariances(Precision *precision, Covariances covariances, Matrix duals) {
  const Traits *const traits = precision->traits;
  void *const mark = scratch_mark();
  Matrix *const dense = NEW(Matrix, traits->spaces + 1);
  for (int s = 0; s <= traits->spaces; s++) dense[s] = form_covariance(covariances, s);
  double log_likelihood = -INFINITY;
  if (precision->method->factor(precision, dense)) {
    const Matrix y = rotate_rows(precision, PLAIN, traits->y);
    matrix_copy(y, view_stack_column(precision, duals, 0));
    precision->method->apply(precision, duals);
    log_likelihood = -(precision->log_determinant + vector_dot(y.data, duals.data, duals.rows)) / 2;
  }
  scratch_release(mark);
  return log_likelihood;
}

Matrix form_working_variates(const Precision *precision, Matrix duals) {
  const Traits *const traits = precision->traits;
  const Matrix out = matrix_zeros(duals.rows, count_parameters(traits));
  void *const mark = scratch_mark();
  for (int s = 0, parameter = 0; s <= traits->spaces; s++) {
    Matrix spread = matrix_clone(view_stack_column(precision, duals, 0));
    if (s < traits->spaces && precision->spectrum.vectors.data)
      matrix_scale_rows(spread, precision->spectrum.values);
    else if (s < traits->spaces)
      spread = product(traits->kernels[s], PLAIN, spread, PLAIN);
    for (int b = 0; b < traits->count; b++)
      for (int a = b; a < traits->count; a++) {
        const Matrix variate = view_stack_column(precision, out, parameter++);
        matrix_copy(matrix_cols(spread, b, 1), matrix_cols(variate, a, 1));
        matrix_copy(matrix_cols(spread, a, 1), matrix_cols(variate, b, 1));
      }
  }
  scratch_release(mark);
  return out;
}

/* Fills the average information, and the log-likelihood's `gradient`. Destroys the factor. */
static void compute_slopes(const Precision *precision, Matrix duals, Matrix information,
                           double *gradient) {
  const Traits *const traits = precision->traits;
  void *const mark = scratch_mark();
  Matrix *const traces = NEW(Matrix, traits->spaces + 1);
  const Matrix variates = form_working_variates(precision, duals), solved = matrix_clone(variates);
  precision->method->apply(precision, solved);
  multiply(0.5, variates, TRANSPOSED, solved, PLAIN, 0, information);
  for (int k = 0; k < information.rows; k++) {
    if (AT(information, k, k) > LEAST_INFORMATION * (1 + column_squares(variates, k))) continue;
    matrix_fill(matrix_rows(information, k, 1), 0);
    matrix_fill(matrix_cols(information, k, 1), 0);
  }
  for (int s = 0; s <= traits->spaces; s++) traces[s] = matrix_zeros(traits->count, traits->count);
  precision->method->add_traces(precision, traces);
  for (int s = 0, k = 0; s <= traits->spaces; s++)
    for (int b = 0; b < traits->count; b++)
      for (int a = b; a < traits->count; a++, k++) {
        const double form = vector_dot(column(variates, k), duals.data, duals.rows);
        const double slope = form / 2 - AT(traces[s], a, b) / (a == b ? 2 : 1);
        gradient[k] = AT(information, k, k) > 0 ? slope : 0;
      }
  scratch_release(mark);
}

/* Each component starts from the traits' pairwise correlations, shrunk until they are definite, and
 * from `variances` (traits x components), which are kept off 0 because that is a stationary point.
 */
static Matrix form_starting_roots(const Traits *traits, Matrix variances) {
  const double shrinkage = 0.9, least_variance = 0.05;
  const int count = traits->count;
  const Matrix correlations = product(traits->y, TRANSPOSED, traits->y, PLAIN);
  const Matrix overlaps = product(traits->observed, TRANSPOSED, traits->observed, PLAIN);
  const Matrix root = matrix_new(count, count), roots = matrix_zeros(count, count * variances.cols);
  do {
    for (int b = 0; b < count; b++)
      for (int a = b; a < count; a++) {
        AT(correlations, a, b) *= shrinkage;
        AT(root, a, b) = a == b ? 1 : AT(correlations, a, b) / (AT(overlaps, a, b) + count);
      }
  } while (!cholesky_checked(root, least_variance, 0));
  for (int s = 0; s < variances.cols; s++)
    for (int b = 0; b < count; b++)
      for (int a = b; a < count; a++)
        AT(roots, a, s * count + b) =
            AT(root, a, b) * sqrt(fmax(AT(variances, a, s), least_variance));
  return roots;
}

/* The likelihood is flat in an unidentified entry, but the missing cells' means are not. So two
 * traits that share no row are made independent given the others, which maximises the determinant,
 * and a variance without information is 0. `information` is the component's own block. */
static void complete_covariance(Matrix root, Matrix information) {
  const int count = root.rows;
  const Matrix covariance = product(root, PLAIN, root, TRANSPOSED),
               inverse = matrix_new(count, count);
  bool is_changed = false;
  for (int sweep = 0; sweep < COMPLETION_SWEEPS; sweep++)
    for (int b = 0, k = 0; b < count; b++)
      for (int a = b; a < count; a++, k++) {
        if (a == b || AT(information, k, k) > 0) continue;
        matrix_copy(covariance, inverse);
        matrix_add_diagonal(inverse, LEAST_VARIANCE);
        if (!cholesky(inverse)) continue;
        cholesky_invert(inverse);
        const double entry = AT(inverse, a, b);
        AT(covariance, a, b) += entry / (AT(inverse, a, a) * AT(inverse, b, b) - entry * entry);
        AT(covariance, b, a) = AT(covariance, a, b);
        is_changed = true;
      }
  if (is_changed) {
    double *const values = NEW(double, count);
    eigen_symmetric(covariance, values, root);
    for (int t = 0; t < count; t++) values[t] = sqrt(fmax(values[t], 0));
    matrix_scale_cols(root, values);
  }
  for (int t = 0, k = 0; t < count; k += count - t++)
    if (AT(information, k, k) == 0 || matrix_squares(matrix_rows(root, t, 1)) < LEAST_VARIANCE)
      matrix_fill(matrix_rows(root, t, 1), 0);
}

/* The constant of the density, and the Jacobian from the standardised traits to the targets under
 * weights of geometric mean 1. */
static double compute_likelihood_constant(const Traits *traits) {
  const double *const roots =
      design_row_factors(traits->training.row_set->design, traits->training.rows);
  double constant = 0;
  for (int t = 0; t < traits->count; t++) {
    const double observed = column_squares(traits->observed, t);
    double log_scale = log(traits->scales[t]) + log(8 * atan(1)) / 2;
    for (int i = 0; i < traits->rows; i++)
      log_scale -= AT(traits->observed, i, t) * log(roots[i]) / observed;
    constant -= (observed - traits->terms[t].whiten.cols) * log_scale;
  }
  return constant;
}

/* Fills `information`, and the estimate's `reported`, `is_converged` and `log_likelihood`, without
 * its constant. `variances` is as in form_starting_roots(). */
static TraitEstimate run_newton_steps(Precision *precision, Matrix variances, int max_steps,
                                      Matrix information) {
  const Traits *const traits = precision->traits;
  const int count = traits->count, components = traits->spaces + 1, size = information.rows;
  const Matrix roots = form_starting_roots(traits, variances), step = matrix_clone(roots);
  const Matrix duals = matrix_new(precision->length * count, 1);
  const Covariances covariances = {NEW(Matrix, components), matrix_zeros(count, components)};
  const Matrix history = matrix_zeros(2 * size, SECANT_COUNT + 1);
  const Matrix point = matrix_cols(history, SECANT_COUNT, 1);
  for (int s = 0; s < components; s++) covariances.roots[s] = matrix_cols(roots, s * count, count);
  matrix_fill(matrix_cols(covariances.specific, traits->spaces, 1), LEAST_NOISE);
  double best = evaluate_covariances(precision, covariances, duals), gain = INFINITY;
  if (!isfinite(best)) fail(FAILURE_NUMERIC, 1);
  bool is_stalled = false;
  for (int steps = 0; steps < max_steps && gain > CONVERGED_GAIN && !is_stalled; steps++) {
    void *const mark = scratch_mark();
    for (int j = 0; j < SECANT_COUNT; j++)
      matrix_copy(matrix_cols(history, j + 1, 1), matrix_cols(history, j, 1));
    pack_parameters(roots, point.data);
    compute_slopes(precision, duals, information, point.data + size);
    const int known = min_int(steps + 1, history.cols);
    const Matrix corrected =
        correct_information(information, matrix_cols(history, history.cols - known, known));
    gain = maximise_quadratic_model(roots, corrected, point, step);
    scratch_release(mark);
    matrix_add(1, step, roots);
    double trial = evaluate_covariances(precision, covariances, duals);
    /* The last trial is the point before the step. */
    for (int halvings = 0; !(trial > best - CONVERGED_GAIN) && !is_stalled; halvings++) {
      is_stalled = halvings == MAX_HALVINGS;
      matrix_scale(step, is_stalled ? 1 : 0.5);
      matrix_add(-1, step, roots);
      trial = evaluate_covariances(precision, covariances, duals);
    }
    is_stalled |= trial <= best && gain < ROUNDING_GAIN;
    best = trial;
  }
  return (TraitEstimate){.reported = covariances,
                         .is_converged = gain <= (is_stalled ? ROUNDING_GAIN : CONVERGED_GAIN),
                         .log_likelihood = best};
}

/* Fills `variances` (traits x components) from each trait alone. Returns the summed likelihoods. */
static double fit_single_traits(const Precision *precision, int max_steps, Matrix variances) {
  const int components = variances.cols;
  double log_likelihood = 0;
  matrix_fill(variances, 1.0 / components);
  for (int t = 0; t < variances.rows; t++) {
    void *const mark = scratch_mark();
    Traits single = *precision->traits;
    single.count = 1;
    single.y = matrix_cols(single.y, t, 1);
    single.observed = matrix_cols(single.observed, t, 1);
    single.terms += t;
    Precision own = precision->method->select_trait(precision, &single, t);
    const TraitEstimate found = run_newton_steps(&own, matrix_rows(variances, t, 1), max_steps,
                                                 matrix_new(components, components));
    log_likelihood += found.log_likelihood;
    for (int s = 0; s < components; s++)
      AT(variances, t, s) = compute_trait_variance(found.reported, s, 0);
    scratch_release(mark);
  }
  return log_likelihood;
}

/* The weight of the maximum, from the likelihood-ratio `statistic` against independent traits. It
 * is 0 up to two standard deviations above the mean of a chi-squared variable of `df`. */
static double compute_maximum_weight(double statistic, int df) {
  const double threshold = df + 2 * sqrt(2 * df);
  return statistic > threshold ? 1 - pow(threshold / statistic, 2) : 0;
}

TraitEstimate maximise_trait_likelihood(Precision *precision, int max_steps, bool is_shrunk) {
  const Traits *const traits = precision->traits;
  const int count = traits->count, components = traits->spaces + 1, size = count_parameters(traits);
  const Matrix variances = matrix_new(count, components), information = matrix_new(size, size);
  const double independent = fit_single_traits(precision, max_steps, variances);
  TraitEstimate out = run_newton_steps(precision, variances, max_steps, information);
  int df = 0;
  for (int s = 0, k = 0; s < components; s++) {
    complete_covariance(out.reported.roots[s],
                        matrix_block(information, k, k, size / components, size / components));
    for (int b = 0; b < count; b++)
      for (int a = b; a < count; a++, k++) {
        df += a != b && AT(information, k, k) > 0;
        if (a == b && AT(information, k, k) == 0 && s < traits->spaces) AT(variances, a, s) = 0;
      }
  }
  /* With few cells per parameter the statistic exceeds its chi-squared limit, so it is deflated. */
  const double deflation = fmax(1 - size / matrix_squares(traits->observed), 0);
  const double statistic = 2 * (out.log_likelihood - independent) * deflation;
  out.weight = is_shrunk ? compute_maximum_weight(statistic, df) : 1;
  out.log_likelihood += compute_likelihood_constant(traits);
  out.covariances = (Covariances){NEW(Matrix, components), variances};
  matrix_scale(variances, 1 - out.weight);
  matrix_add(out.weight, out.reported.specific, variances);
  for (int s = 0; s < components; s++) {
    out.covariances.roots[s] = matrix_clone(out.reported.roots[s]);
    matrix_scale(out.covariances.roots[s], sqrt(out.weight));
  }
  const Matrix duals = matrix_new(precision->length * count, 1),
               root = form_inverse_root(information);
  if (!isfinite(evaluate_covariances(precision, out.covariances, duals))) fail(FAILURE_NUMERIC, 1);
  out.duals = rotate_rows(precision, TRANSPOSED, view_stack_column(precision, duals, 0));
  out.parameter_covariance = product(root, PLAIN, root, TRANSPOSED);
  return out;
}

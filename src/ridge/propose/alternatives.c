#include "ridge/propose/alternatives.h"

#include "ridge/propose/codebook.h"

/* A noise ratio is measured on residuals, from which the start has already taken the directions
 * with the most shared noise. Those exceed the mean noise by about this many times as much. */
static const double LEADING_EXCESS = 3;

/* Explained squares are lowered by their rounding, so that it cannot pass for a perfect fit. */
static const double SINGLE_ROUNDING = 1e-6;

Alternatives alternatives_new(const FisherScoring *scoring, Alphas alphas) {
  const Spectrum *const spectrum = &scoring->spectrum;
  const SpaceFactors *const factors = &scoring->factors;
  const int spaces = factors->spaces;
  const double dimensions = spectrum->training.rows.count - (spectrum->rank - spectrum->finite) -
                            scoring->repeats.later.count;
  Matrix *const explained = NEW(Matrix, spaces + 1);
  const Alternatives out = {scoring, explained, matrix_zeros(alphas.count, spaces + 1),
                            matrix_new(alphas.count, spaces + 1)};
  for (int s = 0; s <= spaces; s++) {
    const double *const values =
        s < spaces ? factors->values + factors->offsets[s] : spectrum->values;
    const int count = s < spaces ? factors->offsets[s + 1] - factors->offsets[s] : spectrum->finite;
    explained[s] = matrix_new(count, alphas.count);
    for (int a = 0; a < alphas.count; a++) {
      double squares = dimensions - count, fourth_powers = squares;
      for (int i = 0; i < count; i++) {
        const double kept = shrinkage(values[i], alphas.at[a]);
        /* A factor's coordinates already have the root of the eigenvalue in them. */
        AT(explained[s], i, a) =
            (1 + kept) * (s < spaces ? 1 : values[i]) / (values[i] + alphas.at[a]);
        AT(out.fitted_dimensions, a, s) += 1 - kept;
        squares += kept * kept;
        fourth_powers += pow(kept, 4);
      }
      /* Near interpolation the estimate rests on few directions, and would win by chance. */
      AT(out.inflation, a, s) = 1 + sqrt(2 * fourth_powers) / squares - sqrt(2 / dimensions);
    }
  }
  return out;
}

static void fill_errors(const Alternatives *alternatives, const FisherScoringStep *step,
                        int alternative, NoiseRatios ratios, const double *explained, double *out) {
  const Spectrum *const spectrum = &alternatives->scoring->spectrum;
  const double rows = step->dimensions + spectrum->rank - spectrum->finite;
  const int spaces = alternatives->scoring->factors.spaces;
  double ratio = 1, measured = 0;
  for (int s = 0; s < spaces; s++) {
    /* Equal weights have the largest ratio. */
    if (s == alternative || alternative == spaces) ratio = fmax(ratio, ratios.values[s]);
    measured += alternatives->scoring->levels[step->level].means[s];
  }
  const double excess = LEADING_EXCESS * (ratio - 1) * (1 - ratios.p_value);
  for (int a = 0; a < alternatives->inflation.rows; a++) {
    const double fitted = AT(alternatives->fitted_dimensions, a, alternative);
    const double left = step->dimensions - fitted;
    /* Fitting noise makes the residuals too small by twice the noise in the fitted directions.
     * The ratio says nothing of directions beyond those that the start `measured`. */
    const double optimism = 1 + 2 * excess * fmin(fitted, measured) / rows;
    const double error = fmax(step->squares - explained[a], 0) * pow(rows / left, 2) * optimism *
                         AT(alternatives->inflation, a, alternative);
    out[a] = left >= 1 && !isnan(error) ? error : INFINITY;
  }
}

Matrix *estimate_errors(const Alternatives *alternatives, const FisherScoringStep *steps,
                        const NoiseRatios *noise_ratios, int count) {
  const SpaceFactors *const factors = &alternatives->scoring->factors;
  const int spaces = factors->spaces;
  Matrix *const errors = NEW(Matrix, count);
  for (int t = 0; t < count; t++) errors[t] = matrix_new(alternatives->inflation.rows, spaces + 1);
  void *const mark = scratch_mark();
  const Matrix z = matrix_zeros(factors->stacked.cols, count);
  for (int t = 0; t < count; t++)
    for (int a = 0; a < z.rows && steps[t].forms; a++) AT(z, a, t) = steps[t].z[a];
  const Matrix stacked = matrix_limit_rounding(
      factors->stacked, steps_tolerate_single(alternatives->scoring, steps, count));
  const Matrix images = product(stacked, PLAIN, z, PLAIN);
  for (int s = 0; s <= spaces; s++) {
    void *const space_mark = scratch_mark();
    const Matrix own = s < spaces ? select_space_rows(factors, s, images) : z;
    for (int t = 0; t < count; t++) matrix_scale_rows(matrix_cols(own, t, 1), column(own, t));
    const Matrix explained = product(alternatives->explained[s], TRANSPOSED, own, PLAIN);
    for (int t = 0; t < count; t++) {
      if (s == 0) matrix_fill(errors[t], INFINITY);
      if (!steps[t].forms) continue;
      if (matrix_is_single(stacked))
        vector_scale(column(explained, t), explained.rows, 1 - SINGLE_ROUNDING);
      fill_errors(alternatives, &steps[t], s, noise_ratios[t], column(explained, t),
                  column(errors[t], s));
    }
    scratch_release(space_mark);
  }
  scratch_release(mark);
  return errors;
}

void rank_alternatives(Matrix shares, Matrix errors, Trial *out) {
  /* Errors this close are tied. The larger alpha and the earlier alternative win. */
  const double tied = 1 - 1e-7;
  for (int k = 0; k < MAX_ALTERNATIVES; k++) out[k] = (Trial){-1, 0, INFINITY};
  for (int s = 0; s < errors.cols; s++) {
    Trial trial = {s < shares.rows ? shares.cols + s : 0, 0, INFINITY};
    for (int a = errors.rows - 1; a >= 0; a--)
      if (AT(errors, a, s) < tied * trial.error)
        trial = (Trial){trial.candidate, a, AT(errors, a, s)};
    int k = MAX_ALTERNATIVES;
    for (; k > 0 && trial.error < tied * out[k - 1].error; k--)
      if (k < MAX_ALTERNATIVES) out[k] = out[k - 1];
    if (k < MAX_ALTERNATIVES) out[k] = trial;
  }
}

void add_raised_space(Matrix shares, Alphas alphas, int dimensions, Matrix errors, Trial *ranked) {
  const double null_error = AT(errors, errors.rows - 1, 0);
  const Trial *low = NULL, *high = NULL;
  for (const Trial *trial = ranked; trial < ranked + MAX_ALTERNATIVES; trial++) {
    if (trial->candidate < shares.cols ||
        !(trial->error < null_error * (1 - MARGIN_ROWS / dimensions)))
      continue;
    if (!low || trial->start < low->start) low = trial;
    if (!high || trial->start > high->start) high = trial;
  }
  if (low == high) return;
  const int raised = find_raised_space(shares.rows, low->candidate - shares.cols,
                                       alphas.at[low->start] / alphas.at[high->start]);
  if (raised >= 0)
    ranked[MAX_ALTERNATIVES - 1] =
        (Trial){shares.cols + raised, low->start, low->error + high->error - null_error};
}

#include "ridge/solve/rounding.h"

#include "ridge/solve/by_cholesky.h"

/* The dual's coefficients get white rounding, and a new row's kernel multiplies that by the root
 * mean square of the eigenvalues. This bounds its ratio to the least eigenvalue plus alpha. */
static const double MAX_DUAL_MAGNIFICATION = 50;
/* In the primal, the squared magnification is at most the sum of the columns' variance inflation
 * factors under the penalty. An error's may be larger by its number of rows. */
static const double MAX_INFLATION = 1e4, MAX_INFLATION_PER_ROW = 1e3;
/* Columns whose sums of squares differ by more would lose entries to the range of a float. */
static const double MAX_SQUARES_RATIO = 1e16;

static bool has_similar_units(const RowSet *row_set) {
  double least = INFINITY, largest = 0;
  for (int j = 0; j < row_set->cross.rows; j++) {
    const double squares = AT(row_set->cross, j, j);
    if (squares > 0) least = fmin(least, squares);
    largest = fmax(largest, squares);
  }
  return largest <= MAX_SQUARES_RATIO * least;
}

static double sum_inflations(const Spectrum *spectrum, double alpha) {
  const RowSet *const row_set = spectrum->training.row_set;
  if (spectrum->source != FROM_CROSS || !has_similar_units(row_set)) return INFINITY;
  void *const mark = scratch_mark();
  double *const squares = NEW(double, spectrum->loadings.rows), sum = 0;
  for (int j = 0; j < spectrum->loadings.rows; j++) squares[j] = AT(row_set->cross, j, j);
  for (int i = 0; i < spectrum->rank; i++) {
    const double *const loading = column(spectrum->loadings, i);
    double own = 0;
#pragma omp simd reduction(+ : own)
    for (int j = 0; j < spectrum->loadings.rows; j++) own += squares[j] * loading[j] * loading[j];
    sum += own * gain(spectrum->values[i], alpha);
  }
  scratch_release(mark);
  return sum;
}

bool spectrum_tolerates_single(const Spectrum *spectrum, double alpha) {
  if (!job_allows_single() || spectrum->finite == 0) return false;
  if (spectrum->source != FROM_GRAM) return sum_inflations(spectrum, alpha) <= MAX_INFLATION;
  const double least = spectrum->values[0] + alpha;
  /* The kernel of a new row keeps the part that lies along the terms. */
  double squares = pow(spectrum->largest / least, 2);
  for (int i = 0; i < spectrum->finite; i++) squares += pow(spectrum->values[i] / least, 2);
  return sqrt(squares / spectrum->rank) <= MAX_DUAL_MAGNIFICATION;
}

bool errors_tolerate_single(const Spectrum *spectrum, double alpha, int test_rows) {
  return job_allows_single() &&
         sum_inflations(spectrum, alpha) <= MAX_INFLATION_PER_ROW * test_rows;
}

static bool training_tolerates_single(const Training *training, const double *inverse_penalties) {
  const Factor factor = factor_new(training, inverse_penalties);
  if (!factor.is_well_conditioned) return false;
  const Matrix inverse = factor_invert(&factor);
  double sum = 0;
  for (int j = 0; j < inverse.rows; j++)
    sum += AT(inverse, j, j) * AT(training->row_set->cross, j, j);
  return sum <= MAX_INFLATION;
}

bool moments_tolerate_single(const RowSet *row_set, const double *gamma, double alpha) {
  const int spaces = row_set->design->spaces;
  bool tolerates = job_allows_single() && has_similar_units(row_set);
  for (int k = -1; k < row_set->splits.count && tolerates; k++) {
    void *const mark = scratch_mark();
    double *const inverse_penalties = NEW(double, spaces);
    for (int s = 0; s < spaces; s++) inverse_penalties[s] = gamma[s] / alpha;
    Training training = training_whole(row_set);
    if (k >= 0) {
      const Split *const split = &row_set->splits.at[k];
      training = training_of_split(
          row_set, split, training_cross(row_set, split, row_set_test_cross(row_set, split)));
    }
    tolerates = training_tolerates_single(&training, inverse_penalties);
    scratch_release(mark);
  }
  return tolerates;
}

Spectrum spectrum_prepare(Spectrum spectrum, double columns, bool tolerates_single) {
  spectrum.vectors =
      matrix_prepare(spectrum.vectors, columns, tolerates_single && spectrum.source == FROM_GRAM);
  if (spectrum.source == FROM_CROSS)
    spectrum.loadings = matrix_prepare(spectrum.loadings, columns, tolerates_single);
  return spectrum;
}

Spectrum spectrum_limit_rounding(Spectrum spectrum, bool tolerates_single) {
  spectrum.vectors = matrix_limit_rounding(spectrum.vectors, tolerates_single);
  spectrum.loadings = matrix_limit_rounding(spectrum.loadings, tolerates_single);
  return spectrum;
}

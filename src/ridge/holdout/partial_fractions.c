#include "ridge/holdout/partial_fractions.h"

#include "linalg/products.h"
#include "linalg/sparse_columns.h"

/* Closer values count as equal, at an error of the square of this; dividing by a wider gap costs
 * its inverse in rounding. Both come to about 1e-11 of y'y. */
static const double NEAR = 1e-5;
/* The same balance in single precision, at about 1e-7, and at 3e-5 for a target that lies in one
 * pair of directions. */
static const double SINGLE_NEAR = 1e-3;
/* An error under this fraction of y'y would then have fewer than seven digits. */
static const double LEAST_ERROR = 1e-4;
/* The error of the double sum falls with the gain and the predictions' variance with its square, so
 * a correlation needs the largest gain to be at least this. */
static const double LEAST_GAIN = 1e-4;
/* And a variance under this fraction of the squares that it is the difference of has too few
 * digits.
 */
static const double LEAST_VARIANCE = 1e-8;

/* Held-out rows far outside the training set's span make terms larger than the gaps allow for. */
static const double MAX_TERM = 1e6;

enum { STRIP_ROWS = 128 };

static bool is_near(double a, double b, double gap) {
  return a == b || fabs(a - b) < gap * fmin(a, b);
}

/* Takes the directions that training could not estimate out of the predictions. */
static Matrix without_non_estimable(Matrix loadings, Matrix non_estimable, Matrix test_cross) {
  if (non_estimable.cols == 0) return loadings;
  const Matrix out = matrix_clone(loadings);
  const Matrix overlap =
      product(matrix_rows(test_cross, 0, non_estimable.rows), PLAIN, loadings, PLAIN);
  multiply(-1, non_estimable, PLAIN, product(non_estimable, TRANSPOSED, overlap, PLAIN), PLAIN, 1,
           matrix_rows(out, 0, non_estimable.rows));
  return out;
}

static bool has_small_terms(const Fractions *fractions) {
  const double *const gains = fractions->gains.data;
  bool small = true;
  for (int j = 0; j < fractions->far.cols; j++) {
    small &= gains[j] * gains[j] * AT(fractions->near, j, j) <= MAX_TERM;
    for (int i = 0; i < fractions->far.rows; i++)
      small &= gains[i] * fabs(AT(fractions->far, i, j)) <= MAX_TERM;
  }
  return small;
}

static Fractions from_loadings(const Spectrum *spectrum, Matrix loadings, Matrix test_cross,
                               Alphas alphas) {
  const double gap = matrix_is_single(loadings) ? SINGLE_NEAR : NEAR;
  loadings = matrix_limit_rounding(loadings, false);
  const int rank = spectrum->rank, terms = spectrum->training.row_set->basis.cols;
  const double *const values = spectrum->values;
  Fractions out = {.non_estimable = terms_non_estimable(
                       spectrum->training.terms, matrix_block(test_cross, 0, 0, terms, terms)),
                   .far = matrix_new(rank, rank),
                   .near = matrix_zeros(rank, rank),
                   .gains = matrix_new(2 * rank, alphas.count)};
  out.test_loadings = without_non_estimable(loadings, out.non_estimable, test_cross);
  void *const mark = scratch_mark();
  const Matrix half = matrix_new(test_cross.rows, rank);
  matrix_transpose(sparse_product(out.test_loadings, TRANSPOSED, test_cross), half);
  /* M is symmetric, so each strip needs only its part from the diagonal down. */
  for (int first = 0; first < rank; first += STRIP_ROWS) {
    const int count = min_int(STRIP_ROWS, rank - first);
    sparse_multiply(1, matrix_cols(out.test_loadings, first, rank - first), TRANSPOSED,
                    matrix_cols(half, first, count), 0,
                    matrix_block(out.far, first, first, rank - first, count));
  }
  matrix_mirror(out.far);
  scratch_release(mark);
  /* The values ascend, so those that are near one of them are consecutive. */
  for (int j = 0, first = 0, end = 0; j < rank; j++) {
    while (!is_near(values[first], values[j], gap)) first++;
    while (end < rank && (end <= j || is_near(values[end], values[j], gap))) end++;
    out.bandwidth = max_int(out.bandwidth, j - first);
    const Matrix near = matrix_block(out.far, first, j, end - first, 1);
    matrix_copy(near, matrix_block(out.near, first, j, end - first, 1));
    double *const far = column(out.far, j);
#pragma omp simd
    for (int i = 0; i < rank; i++) far[i] /= 1 - values[i] / values[j];
    matrix_fill(near, 0);
    for (int a = 0; a < alphas.count; a++) {
      AT(out.gains, j, a) = gain(values[j], alphas.at[a]);
      AT(out.gains, rank + j, a) = AT(out.gains, j, a) * AT(out.gains, j, a);
    }
  }
  out.is_accurate = has_small_terms(&out);
  if (!spectrum->training.row_set->design->intercept) return out;
  out.intercept_squares = AT(test_cross, 0, 0);
  out.mean_gains = matrix_clone(matrix_rows(out.gains, 0, rank));
  matrix_scale_rows(
      out.mean_gains,
      product(out.test_loadings, TRANSPOSED, matrix_cols(test_cross, 0, 1), PLAIN).data);
  return out;
}

Fractions fractions_new(const Spectrum *spectrum, Index test, Matrix test_cross, Alphas alphas) {
  if (spectrum->source == FROM_CROSS)
    return from_loadings(spectrum, spectrum->loadings, test_cross, alphas);
  const int terms = spectrum->training.row_set->basis.cols, width = terms + test.count;
  const Matrix loadings = matrix_zeros(width, spectrum->rank), cross = matrix_zeros(width, width);
  void *const mark = scratch_mark();
  const Matrix basis = basis_take_rows(spectrum->training.row_set->basis, test);
  matrix_transpose(spectrum_new_rows(spectrum, test), matrix_rows(loadings, terms, test.count));
  multiply_self(1, basis, TRANSPOSED, 0, matrix_block(cross, 0, 0, terms, terms));
  matrix_copy(basis, matrix_block(cross, terms, 0, test.count, terms));
  matrix_add_diagonal(matrix_block(cross, terms, terms, test.count, test.count), 1);
  matrix_mirror(cross);
  scratch_release(mark);
  return from_loadings(spectrum, loadings, cross, alphas);
}

void fractions_prepare(Fractions *fractions, const Spectrum *spectrum, double columns) {
  const bool is_single = matrix_is_single(spectrum->loadings);
  fractions->test_loadings = fractions->test_loadings.data == spectrum->loadings.data
                                 ? spectrum->loadings
                                 : matrix_prepare(fractions->test_loadings, columns, is_single);
  fractions->far = matrix_prepare(fractions->far, columns, is_single);
}

Fractions fractions_limit_rounding(Fractions fractions, bool tolerates_single) {
  fractions.test_loadings = matrix_limit_rounding(fractions.test_loadings, tolerates_single);
  fractions.far = matrix_limit_rounding(fractions.far, tolerates_single);
  return fractions;
}

Matrix fractions_dual_moments(Matrix test_basis, Matrix y) {
  const Matrix moments = matrix_new(test_basis.cols + y.rows + 1, y.cols);
  multiply(1, test_basis, TRANSPOSED, y, PLAIN, 0, matrix_rows(moments, 0, test_basis.cols));
  matrix_copy(y, matrix_rows(moments, test_basis.cols, y.rows));
  for (int t = 0; t < y.cols; t++)
    AT(moments, moments.rows - 1, t) = vector_dot(column(y, t), column(y, t), y.rows);
  return moments;
}

bool fractions_serve(const Metric *metric, const RowSet *row_set) {
  /* The sums are centred on the intercept's column, and a partial score needs more removed. */
  return metric->of_sums && is_primal(row_set->design) && row_set->design->intercept &&
         row_set->basis.cols == 1 && row_set->basis.levels.count == 0;
}

bool fractions_keep_variance(const Spectrum *spectrum, Alphas alphas) {
  const Training *const training = &spectrum->training;
  return spectrum->source == FROM_CROSS && training->terms.unseen.cols == 0 &&
         spectrum->finite > 0 &&
         gain(spectrum->values[spectrum->finite - 1], alphas.at[alphas.count - 1]) >= LEAST_GAIN;
}

static void times_coordinates(Matrix a, Matrix z) {
  for (int t = 0; t < z.cols; t++) matrix_scale_rows(matrix_cols(a, t, 1), column(z, t));
}

/* Fills `stacked` with the terms whose sum, weighted by `gains`, is the squares of the predictions.
 * Its upper half is first multiplied by `keep`, and added to 2 N z. */
static void fill_square_terms(const Fractions *fractions, Matrix z, double keep, Matrix stacked) {
  const Matrix far = matrix_rows(stacked, 0, z.rows), near = matrix_rows(stacked, z.rows, z.rows);
  multiply(2, fractions->far, PLAIN, z, PLAIN, keep, far);
  for (int row = 0; row < z.rows; row += STRIP_ROWS) {
    const int count = min_int(STRIP_ROWS, z.rows - row),
              first = max_int(row - fractions->bandwidth, 0);
    const int width = min_int(row + count + fractions->bandwidth, z.rows) - first;
    sparse_multiply(1, matrix_block(fractions->near, row, first, count, width), PLAIN,
                    matrix_rows(z, first, width), 0, matrix_rows(near, row, count));
  }
  times_coordinates(far, z);
  times_coordinates(near, z);
}

/* That sum with no cancellation, which sets the size of its rounding. Overwrites `terms`. */
static Matrix absolute_sums(const Fractions *fractions, Matrix terms) {
  for (int t = 0; t < terms.cols; t++)
    for (int i = 0; i < terms.rows; i++) AT(terms, i, t) = fabs(AT(terms, i, t));
  return product(fractions->gains, TRANSPOSED, terms, PLAIN);
}

/* Sums of products of y and the predictions with each other, and with the intercept's column. */
typedef struct {
  double yy, ff, yf, y_sum, f_sum;
  double ff_size; /* from absolute_sums() */
} Sums;

/* NaN if centring cancels too much. */
static double centred_score(const Metric *metric, Sums s, double intercept_squares) {
  const double yy = s.yy - s.y_sum * s.y_sum / intercept_squares;
  const double ff = s.ff - s.f_sum * s.f_sum / intercept_squares;
  if (!(yy > LEAST_VARIANCE * s.yy && ff > LEAST_VARIANCE * s.ff_size &&
        ff > LEAST_VARIANCE * LEAST_VARIANCE * s.yy))
    return NAN;
  return metric->of_sums(yy, ff, s.yf - s.y_sum * s.f_sum / intercept_squares);
}

FractionScores fractions_score(const Fractions *fractions, Matrix z, Matrix test_moments,
                               const Metric *metric) {
  const bool centred = !metric_is_squared_error(metric);
  const int width = test_moments.rows - 1;
  const Matrix terms = matrix_new(2 * z.rows, z.cols), q = matrix_rows(terms, 0, z.rows);
  multiply(centred ? 1 : -2, fractions->test_loadings, TRANSPOSED,
           matrix_rows(test_moments, 0, width), PLAIN, 0, q);
  /* Only a centred metric needs the products of y with the predictions apart from their squares. */
  Matrix cross = {0};
  if (centred) {
    times_coordinates(q, z);
    cross = product(matrix_rows(fractions->gains, 0, z.rows), TRANSPOSED, q, PLAIN);
  }
  fill_square_terms(fractions, z, !centred, terms);
  const Matrix non_estimable =
      product(fractions->non_estimable, TRANSPOSED,
              matrix_rows(test_moments, 0, fractions->non_estimable.rows), PLAIN);
  /* Each starts as the sum that it is made from. */
  const FractionScores out = {product(fractions->gains, TRANSPOSED, terms, PLAIN),
                              centred ? product(fractions->mean_gains, TRANSPOSED, z, PLAIN)
                                      : (Matrix){0},
                              NEW_ZEROED(bool, z.cols)};
  const Matrix sizes = centred ? absolute_sums(fractions, terms) : (Matrix){0};
  for (int t = 0; t < z.cols; t++) {
    const double yy = AT(test_moments, width, t);
    const double kept =
        yy - (non_estimable.rows > 0 ? vector_dot(column(non_estimable, t),
                                                  column(non_estimable, t), non_estimable.rows)
                                     : 0);
    for (int a = 0; a < cross.rows; a++) {
      const Sums sums = {yy,
                         AT(out.errors, a, t),
                         AT(cross, a, t),
                         AT(test_moments, 0, t),
                         AT(out.scores, a, t),
                         AT(sizes, a, t)};
      AT(out.scores, a, t) = centred_score(metric, sums, fractions->intercept_squares);
      out.cancelled[t] |= isnan(AT(out.scores, a, t)) != 0;
    }
    for (int a = 0; a < out.errors.rows; a++) {
      AT(out.errors, a, t) += kept - (centred ? 2 * AT(cross, a, t) : 0);
      out.cancelled[t] |= AT(out.errors, a, t) < LEAST_ERROR * yy;
    }
  }
  return out;
}

#include "ridge/solve/spectrum.h"

#include <float.h>

#include "core/routes.h"
#include "linalg/eigen.h"
#include "linalg/graded.h"
#include "linalg/products.h"
#include "linalg/sparse_columns.h"

/* Eigenvalues under this fraction of the largest are rounding. */
static const double ROUNDING = 8 * DBL_EPSILON;
/* Stands in for a zero value, so that dividing by it and multiplying back is harmless. */
static const double LEAST_FRACTION = 1e-80;

/* What the terms leave of a kernel is rounding error below this fraction of its scale. */
static const double LEAST_SIGNAL = 1e-13;

/* A value this far above its rounding leaves the residual operator its digits too. */
static const double RESOLVED_CONDITION = 1e6;

static Spectrum spectrum_alloc(const Training *training, const double *gamma, SpectrumSource source,
                               int most_finite) {
  const RowSet *const row_set = training->row_set;
  const int rank = most_finite + training->terms.whiten.cols;
  return (Spectrum){.training = *training,
                    .gamma = gamma,
                    .source = source,
                    .values = NEW(double, rank),
                    .vectors = matrix_new(rank, source == FROM_CROSS ? 0 : training->rows.count),
                    .loadings = matrix_zeros(
                        source == FROM_GRAM ? row_set->basis.cols : row_set_width(row_set), rank)};
}

/* `explained` is the basis' share of each finite direction before the terms were projected out. */
static void append_terms(Spectrum *spectrum, int finite, Matrix explained, Matrix basis) {
  const Matrix whiten = spectrum->training.terms.whiten;
  spectrum->finite = finite;
  spectrum->rank = finite + whiten.cols;
  spectrum->vectors.rows = spectrum->loadings.cols = spectrum->rank;
  for (int i = finite; i < spectrum->rank; i++) spectrum->values[i] = INFINITY;
  sparse_multiply(-1, whiten, PLAIN, explained, 0,
                  matrix_block(spectrum->loadings, 0, 0, whiten.rows, finite));
  matrix_copy(whiten, matrix_block(spectrum->loadings, 0, finite, whiten.rows, whiten.cols));
  if (spectrum->source == FROM_CROSS) return;
  matrix_transpose(basis, matrix_rows(spectrum->vectors, finite, whiten.cols));
  spectrum->complete = spectrum->rank == basis.rows;
}

static double least_value(const Spectrum *spectrum) {
  return fmax(LEAST_FRACTION * spectrum->largest, 1e-280);
}

static Spectrum from_gram(const Training *training, const double *gamma) {
  const int n = training->rows.count, terms = training->terms.whiten.cols, finite = n - terms;
  Spectrum spectrum = spectrum_alloc(training, gamma, FROM_GRAM, finite);
  void *const mark = scratch_mark();
  const ProjectedGram projected = training_gram(training, gamma, -1);
  double *const values = NEW(double, n);
  eigen_symmetric(projected.gram, values, spectrum.vectors);
  const Matrix directions = matrix_cols(projected.gram, terms, finite);
  matrix_copy(matrix_cols(spectrum.vectors, terms, finite), directions);
  matrix_transpose(directions, spectrum.vectors);
  const Matrix explained = product(projected.gram_basis, TRANSPOSED, directions, PLAIN);
  if (projected.trace > 0)
    spectrum.largest = fmax(values[n - 1], 0) +
                       vector_dot(projected.basis.data, projected.gram_basis.data, n * terms);
  for (int i = 0; i < finite; i++) {
    spectrum.values[i] = fmax(projected.trace > 0 ? values[terms + i] : 0, least_value(&spectrum));
    vector_scale(column(explained, i), terms, 1 / spectrum.values[i]);
  }
  spectrum.rounding = spectrum.largest;
  spectrum.smallest = finite > 0 ? spectrum.values[0] : INFINITY;
  append_terms(&spectrum, finite, explained, projected.basis);
  scratch_release(mark);
  return spectrum;
}

static Matrix feature_loadings(const Spectrum *spectrum, int finite) {
  const RowSet *const row_set = spectrum->training.row_set;
  return matrix_block(spectrum->loadings, row_set->basis.cols, 0, row_set->design->feature_count,
                      finite);
}

static double condition(const Spectrum *spectrum, double alpha) {
  return spectrum->rounding / (spectrum->smallest + alpha);
}

/* After more than one level, each value has a rounding of its own. Those that keep their digits
 * whatever alpha is are summed up by their worst ratio, and the others as `rounding` and
 * `smallest`.
 */
static void judge_directions(Spectrum *spectrum, const double *values, const double *roundings,
                             int count, double resolved) {
  spectrum->rounding = 0;
  spectrum->smallest = INFINITY;
  for (int j = 0; j < count; j++) {
    if (roundings[j] <= resolved * values[j]) {
      spectrum->resolved_condition = fmax(spectrum->resolved_condition, roundings[j] / values[j]);
    } else {
      spectrum->rounding = fmax(spectrum->rounding, roundings[j]);
      spectrum->smallest = fmin(spectrum->smallest, fmax(values[j], 0));
    }
  }
  route_note(ROUTE_GRADED_EIGEN);
}

static Spectrum from_cross(const Training *training, const double *gamma, double least_alpha) {
  const RowSet *const row_set = training->row_set;
  const int features = row_set->design->feature_count, terms = row_set->basis.cols;
  Spectrum spectrum = spectrum_alloc(training, gamma, FROM_CROSS, features);
  void *const mark = scratch_mark();
  const double *const factors = design_feature_factors(row_set->design, gamma, 0);
  Matrix explained;
  const Matrix cross = training_feature_cross(training, &explained);
  int *const used = NEW(int, features);
  int count = 0;
  for (int j = 0; j < features; j++)
    if (factors[j] * AT(row_set->cross, terms + j, terms + j) > 0) used[count++] = j;
  spectrum.largest = row_set_largest_squares(row_set, factors);
  for (int j = 0; j < count; j++)
    for (int i = j; i < count; i++)
      AT(cross, i, j) = factors[used[i]] * factors[used[j]] * AT(cross, used[i], used[j]);
  const Matrix vectors = matrix_new(count, count);
  double *const values = NEW(double, count);
  double *const sizes = NEW(double, count), *const roundings = NEW(double, count);
  for (int j = 0; j < count; j++)
    sizes[j] = pow(factors[used[j]], 2) * AT(row_set->cross, terms + used[j], terms + used[j]);
  const Matrix scaled = matrix_block(cross, 0, 0, count, count);
  matrix_mirror(scaled);
  const Refinement requested = {route_allowed(ROUTE_GRADED_EIGEN) ? MAX_CONDITION / 10 : INFINITY,
                                least_alpha};
  const double level = graded_eigen(scaled, sizes, requested, values, vectors, roundings);
  const bool refined = count > 0 && level < values[count - 1];
  spectrum.smallest = count > 0 ? fmax(values[0], 0) : INFINITY;
  spectrum.rounding = spectrum.largest = fmax(spectrum.largest, level);
  for (int j = 0; j < count; j++)
    roundings[j] = refined ? fmax(roundings[j], level) : spectrum.largest;
  if (refined) judge_directions(&spectrum, values, roundings, count, RESOLVED_CONDITION);
  /* A value with few digits, but enough, would otherwise lend its rounding to a far smaller one. */
  if (refined && condition(&spectrum, least_alpha) > MAX_CONDITION)
    judge_directions(&spectrum, values, roundings, count, MAX_CONDITION);
  int finite = 0;
  for (int j = 0; j < count; j++) {
    if (values[j] <= ROUNDING * roundings[j]) continue;
    double *const loading = column(spectrum.loadings, finite) + terms;
    const double inverse_root = 1 / sqrt(values[j]);
    for (int i = 0; i < count; i++)
      loading[used[i]] = factors[used[i]] * AT(vectors, i, j) * inverse_root;
    spectrum.values[finite++] = values[j];
  }
  append_terms(&spectrum, finite,
               product(explained, PLAIN, feature_loadings(&spectrum, finite), PLAIN), (Matrix){0});
  scratch_release(mark);
  return spectrum;
}

/* The singular value decomposition of the rows themselves: slower, but it squares nothing. */
static Spectrum from_features(const Training *training, const double *gamma) {
  const Design *const design = training->row_set->design;
  const int n = training->rows.count, features = design->feature_count;
  const int terms = training->terms.whiten.cols, rank = min_int(n, terms + features);
  const int finite = rank - terms;
  Spectrum spectrum = spectrum_alloc(training, gamma, FROM_FEATURES, finite);
  void *const mark = scratch_mark();
  const Matrix a = matrix_new(n, terms + features), x = matrix_cols(a, terms, features);
  const Matrix basis = training_basis(training);
  const double *const factors = design_feature_factors(design, gamma, 0);
  design_fill(design, training->rows, x);
  if (training->row_set->rotation.data)
    matrix_copy(product(x, PLAIN, training->row_set->rotation, PLAIN), x);
  const Matrix explained = product(basis, TRANSPOSED, x, PLAIN);
  matrix_scale_cols(x, factors);
  double *const lengths = NEW_ZEROED(double, a.cols);
  for (int j = 0; j < features; j++) {
    const double squares = vector_dot(column(x, j), column(x, j), n);
    lengths[terms + j] = sqrt(squares);
    spectrum.largest += squares;
  }
  project_out(basis, x);
  /* Made longer than any feature direction, the terms come out first and unmixed. */
  const double length = spectrum.largest > 0 ? 2 * sqrt(spectrum.largest) : 1;
  matrix_fill(matrix_cols(a, 0, terms), 0);
  matrix_add(length, basis, matrix_cols(a, 0, terms));
  const Matrix left = matrix_new(n, rank), right = matrix_new(rank, a.cols);
  double *const singular = NEW(double, rank);
  graded_singular_decomposition(a, lengths, left, singular, right);
  const Matrix loadings = feature_loadings(&spectrum, finite);
  for (int k = 0; k < finite; k++) {
    const int from = rank - 1 - k;
    const bool empty = singular[from] == 0;
    spectrum.empty += empty;
    spectrum.values[k] = empty ? least_value(&spectrum) : singular[from] * singular[from];
    for (int i = 0; i < n; i++) AT(spectrum.vectors, k, i) = AT(left, i, from);
    for (int j = 0; j < features && !empty; j++)
      AT(loadings, j, k) = factors[j] * AT(right, from, terms + j) / singular[from];
  }
  append_terms(&spectrum, finite, product(explained, PLAIN, loadings, PLAIN), basis);
  scratch_release(mark);
  return spectrum;
}

bool spectrum_serves(const Spectrum *spectrum, double alpha) {
  return spectrum->source == FROM_FEATURES || !spectrum->training.row_set->design->features ||
         condition(spectrum, alpha) <= MAX_CONDITION;
}

bool spectrum_has_signal(const Spectrum *spectrum) {
  if (spectrum->finite == spectrum->empty) return false;
  /* A graded decomposition has already compared each value with its own rounding error. */
  if (spectrum->source == FROM_FEATURES || spectrum->resolved_condition > 0) return true;
  return spectrum->largest > 0 &&
         spectrum->values[spectrum->finite - 1] > LEAST_SIGNAL * spectrum->largest;
}

Spectrum spectrum_of_squares(const Training *training, const double *gamma, double least_alpha) {
  return is_primal(training->row_set->design) ? from_cross(training, gamma, least_alpha)
                                              : from_gram(training, gamma);
}

Spectrum spectrum_new(const Training *training, const double *gamma, double least_alpha) {
  void *const mark = scratch_mark();
  const Spectrum squared = spectrum_of_squares(training, gamma, least_alpha);
  if (spectrum_serves(&squared, least_alpha)) return squared;
  scratch_release(mark);
  route_note(ROUTE_FROM_FEATURES);
  return from_features(training, gamma);
}

double spectrum_noise(const Spectrum *spectrum, double alpha) {
  /* Then R is a sum of squares, and only the rounding of U itself is left. */
  if (spectrum->complete) return 1e4 * DBL_EPSILON * DBL_EPSILON;
  if (spectrum->source != FROM_CROSS) return 30 * DBL_EPSILON;
  /* The rounding of the cross-product acts as a change in the penalty, harmless while alpha is far
   * larger. That of forming U is left either way. */
  const double ratio = condition(spectrum, alpha);
  return DBL_EPSILON * (30 + spectrum->resolved_condition +
                        (spectrum->rounding <= MAX_CONDITION * alpha ? sqrt(ratio) : ratio));
}

static Matrix rows_through_loadings(const Spectrum *spectrum, Index rows) {
  const Matrix out = matrix_new(spectrum->rank, rows.count);
  row_set_multiply(spectrum->training.row_set, rows, spectrum->loadings, TRANSPOSED, out);
  return out;
}

void spectrum_add_vectors(Spectrum *spectrum) {
  if (spectrum->vectors.cols == 0)
    spectrum->vectors = rows_through_loadings(spectrum, spectrum->training.rows);
}

Matrix spectrum_train_rows(const Spectrum *spectrum, Index positions) {
  if (spectrum->vectors.cols == 0)
    return rows_through_loadings(spectrum, index_take(spectrum->training.rows, positions));
  return matrix_select_cols(spectrum->vectors, positions);
}

Matrix spectrum_new_rows(const Spectrum *spectrum, Index rows) {
  if (spectrum->source != FROM_GRAM) return rows_through_loadings(spectrum, rows);
  const Training *const training = &spectrum->training;
  const Matrix out = matrix_zeros(spectrum->rank, rows.count);
  void *const mark = scratch_mark();
  const Matrix kernel = matrix_new(training->rows.count, rows.count);
  design_mix_grams(training->row_set->design, spectrum->gamma, training->rows, rows, false, kernel);
  const Matrix penalised = matrix_rows(out, 0, spectrum->finite);
  multiply(1, matrix_rows(spectrum->vectors, 0, spectrum->finite), PLAIN, kernel, PLAIN, 0,
           penalised);
  double *const inverses = NEW(double, spectrum->finite);
  for (int i = 0; i < spectrum->finite; i++) inverses[i] = 1 / spectrum->values[i];
  matrix_scale_rows(penalised, inverses);
  multiply(1, spectrum->loadings, TRANSPOSED, basis_take_rows(training->row_set->basis, rows),
           TRANSPOSED, 1, out);
  scratch_release(mark);
  return out;
}

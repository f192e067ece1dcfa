/* The precision from the spectrum of one kernel. With P0 for that of complete data, and B for the
 * missing cells' basis, P = P0 - P0 B (B' P0 B)^-1 B' P0. */
#include "core/routes.h"
#include "linalg/cholesky.h"
#include "linalg/eigen.h"
#include "ridge/multitrait/precision.h"

static Matrix view_missing(const Precision *p, int trait) {
  return matrix_cols(p->missing, p->offsets[trait], count_trait_cells(p, trait));
}

/* Coordinates x traits: column b is the diagonal of P0's block of traits `a` and b. */
static Matrix form_complete_blocks(const Precision *p, int a) {
  const Matrix scaled = matrix_clone(p->shrink);
  for (int k = 0; k < scaled.cols; k++)
    matrix_scale(matrix_cols(scaled, k, 1), AT(p->mixing, a, k));
  return product(scaled, PLAIN, p->mixing, TRANSPOSED);
}

/* Sets `mixing` and `shrink`, and the log-determinant of complete data. */
static bool diagonalise_traits(Precision *p, Matrix genetic, Matrix residual) {
  const int count = genetic.rows;
  const Matrix root = matrix_clone(residual), half = matrix_clone(genetic);
  const Matrix whitened = matrix_new(count, count);
  double *const ratios = NEW(double, count);
  if (!cholesky(root)) return false;
  triangular_solve(root, PLAIN, half);
  matrix_transpose(half, whitened);
  triangular_solve(root, PLAIN, whitened);
  eigen_symmetric(whitened, ratios, p->mixing);
  triangular_solve(root, TRANSPOSED, p->mixing);
  p->log_determinant = p->length * cholesky_log_determinant(root);
  for (int k = 0; k < count; k++)
    for (int i = 0; i < p->length; i++) {
      const double signal = p->spectrum.values[i] * fmax(ratios[k], 0);
      AT(p->shrink, i, k) = 1 / (1 + signal);
      p->log_determinant += log1p(signal);
    }
  return true;
}

static bool factor_missing(Precision *p, const Matrix *covariances) {
  if (!diagonalise_traits(p, covariances[0], covariances[1])) return false;
  for (int a = 0; a < p->traits->count; a++) {
    void *const mark = scratch_mark();
    const Matrix blocks = form_complete_blocks(p, a);
    for (int i = 0; i < p->length; i++) AT(blocks, i, a) = sqrt(AT(blocks, i, a));
    const int top = p->offsets[a], height = count_trait_cells(p, a);
    const Matrix scaled = matrix_clone(matrix_cols(p->missing, 0, top + height));
    for (int b = 0; b <= a; b++)
      matrix_scale_rows(matrix_cols(scaled, p->offsets[b], count_trait_cells(p, b)),
                        column(blocks, b));
    multiply(1, view_missing(p, a), TRANSPOSED, matrix_cols(scaled, 0, top), PLAIN, 0,
             matrix_block(p->factor, top, 0, height, top));
    multiply_self(1, matrix_cols(scaled, top, height), TRANSPOSED, 0,
                  matrix_block(p->factor, top, top, height, height));
    scratch_release(mark);
  }
  if (!cholesky(p->factor)) return false;
  p->log_determinant += cholesky_log_determinant(p->factor);
  return true;
}

/* out = factor * P0 stack + keep * out */
static void apply_complete(const Precision *p, double factor, Matrix stack, double keep,
                           Matrix out) {
  const Matrix mixed = matrix_new(p->length, p->traits->count);
  for (int j = 0; j < stack.cols; j++) {
    multiply(1, view_stack_column(p, stack, j), PLAIN, p->mixing, PLAIN, 0, mixed);
    for (int k = 0; k < mixed.cols; k++)
      matrix_scale_rows(matrix_cols(mixed, k, 1), column(p->shrink, k));
    multiply(factor, mixed, PLAIN, p->mixing, TRANSPOSED, keep, view_stack_column(p, out, j));
  }
}

static void apply_spectrum(const Precision *p, Matrix stack) {
  void *const mark = scratch_mark();
  const Matrix effects = matrix_new(p->factor.rows, stack.cols);
  const Matrix filled = matrix_new(stack.rows, stack.cols);
  apply_complete(p, 1, stack, 0, stack);
  for (int t = 0; t < p->traits->count; t++)
    multiply(1, view_missing(p, t), TRANSPOSED, matrix_rows(stack, t * p->length, p->length), PLAIN,
             0, matrix_rows(effects, p->offsets[t], count_trait_cells(p, t)));
  cholesky_solve(p->factor, effects);
  for (int t = 0; t < p->traits->count; t++)
    multiply(1, view_missing(p, t), PLAIN,
             matrix_rows(effects, p->offsets[t], count_trait_cells(p, t)), PLAIN, 0,
             matrix_rows(filled, t * p->length, p->length));
  apply_complete(p, -1, filled, 1, stack);
  scratch_release(mark);
}

/* Per coordinate, a column: the traits x traits block of B (B' P0 B)^-1 B', from that inverse. */
static Matrix form_missing_covariances(const Precision *p) {
  const int count = p->traits->count;
  const Matrix out = matrix_zeros(count * count, p->length);
  for (int a = 0; a < count; a++) {
    void *const mark = scratch_mark();
    const Matrix spread = product(
        view_missing(p, a), PLAIN,
        matrix_block(p->factor, p->offsets[a], 0, count_trait_cells(p, a), p->offsets[a + 1]),
        PLAIN);
    for (int b = 0; b <= a; b++) {
      double *const sums = NEW_ZEROED(double, p->length);
      for (int j = p->offsets[b]; j < p->offsets[b + 1]; j++)
#pragma omp simd
        for (int i = 0; i < p->length; i++) sums[i] += AT(spread, i, j) * AT(p->missing, i, j);
      for (int i = 0; i < p->length; i++)
        AT(out, a + count * b, i) = AT(out, b + count * a, i) = sums[i];
    }
    scratch_release(mark);
  }
  return out;
}

static void add_spectrum_traces(const Precision *p, const Matrix *traces) {
  const int count = p->traits->count;
  cholesky_invert(p->factor);
  const Matrix covariances = form_missing_covariances(p);
  for (int i = 0; i < p->length; i++) {
    void *const mark = scratch_mark();
    const Matrix scaled = matrix_clone(p->mixing);
    for (int k = 0; k < count; k++) matrix_scale(matrix_cols(scaled, k, 1), AT(p->shrink, i, k));
    const Matrix complete = product(scaled, PLAIN, p->mixing, TRANSPOSED);
    const Matrix block = matrix_clone(complete);
    const Matrix half =
        product(complete, PLAIN, matrix_view(column(covariances, i), count, count), PLAIN);
    multiply(-1, half, PLAIN, complete, PLAIN, 1, block);
    matrix_add(p->spectrum.values[i], block, traces[0]);
    matrix_add(1, block, traces[1]);
    scratch_release(mark);
  }
}

static Precision select_missing(const Precision *p, const Traits *single, int trait) {
  Precision out = *p;
  out.traits = single;
  out.offsets = NEW_ZEROED(int, 2);
  const int order = out.offsets[1] = count_trait_cells(p, trait);
  out.factor = matrix_view(p->factor.data, order, order);
  out.missing = view_missing(p, trait);
  out.mixing = matrix_new(1, 1);
  out.shrink = matrix_new(p->length, 1);
  return out;
}

Precision new_precision_by_spectrum(const Traits *traits) {
  static const PrecisionMethod METHOD = {factor_missing, apply_spectrum, add_spectrum_traces,
                                         select_missing};
  const int count = traits->count;
  Precision p = {.method = &METHOD,
                 .traits = traits,
                 .offsets = NEW_ZEROED(int, count + 1),
                 .spectrum = decompose_space(traits, 0),
                 .mixing = matrix_new(count, count)};
  p.length = p.spectrum.finite;
  p.shrink = matrix_new(p.length, count);
  p.missing = matrix_new(p.length, traits->rows * count - (int)matrix_squares(traits->observed));
  for (int t = 0; t < count; t++) {
    void *const mark = scratch_mark();
    bool *const is_missing = NEW(bool, traits->rows);
    for (int i = 0; i < traits->rows; i++) is_missing[i] = AT(traits->observed, i, t) == 0;
    const Matrix indicators = matrix_take_cols(
        p.spectrum.vectors, index_flagged(index_range(0, traits->rows), is_missing));
    /* This drops the combinations that the terms span, such as a level that the trait lacks. */
    const Matrix whiten = terms_new(product(indicators, TRANSPOSED, indicators, PLAIN)).whiten;
    p.offsets[t + 1] = p.offsets[t] + whiten.cols;
    multiply(1, indicators, PLAIN, whiten, PLAIN, 0, view_missing(&p, t));
    scratch_release(mark);
  }
  p.factor = matrix_zeros(p.offsets[count], p.offsets[count]);
  route_note(ROUTE_TRAIT_SPECTRUM);
  return p;
}

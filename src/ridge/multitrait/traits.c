#include "ridge/multitrait/traits.h"

/* What the terms leave of a sum of squares, or of a kernel's trace, is rounding error below these
 * fractions of it. */
static const double LEAST_RESIDUAL_FRACTION = 1e-22, LEAST_KERNEL_FRACTION = 1e-12;

/* project_traits() for the one column `a` of a trait. Returns its coefficients on Q. */
static Matrix regress_on_terms(const Traits *traits, int trait, Matrix a) {
  matrix_scale_rows(a, column(traits->observed, trait));
  const Matrix coefs =
      terms_solve(traits->terms[trait], product(traits->basis, TRANSPOSED, a, PLAIN));
  multiply(-1, traits->basis, PLAIN, coefs, PLAIN, 1, a);
  matrix_scale_rows(a, column(traits->observed, trait));
  return coefs;
}

void project_traits(const Traits *traits, Matrix a) {
  for (int t = 0; t < traits->count; t++) {
    void *const mark = scratch_mark();
    regress_on_terms(traits, t, matrix_cols(a, t, 1));
    scratch_release(mark);
  }
}

/* Reads a target as trait `traits->count`. False if the terms explain it fully. */
static bool read_trait(const Traits *traits, Targets *y, int target) {
  const int t = traits->count;
  const Index rows = traits->training.rows;
  const Matrix values = matrix_cols(traits->y, t, 1);
  const Matrix cross = matrix_new(traits->basis.cols, traits->basis.cols);
  double *const observed = column(traits->observed, t);
  targets_load(y, (Index){&target, 1});
  void *mark = scratch_mark();
  matrix_copy(targets_take(y, (Index){&target, 1}, rows), values);
  const double *const factors = targets_factors(y, target, rows);
  for (int i = 0; i < rows.count; i++) observed[i] = factors[i] > 0;
  const Matrix seen = terms_observed_rows(traits->basis, observed);
  multiply(1, seen, TRANSPOSED, seen, PLAIN, 0, cross);
  scratch_release(mark);
  traits->terms[t] = terms_new(cross);
  const double total = matrix_squares(values);
  mark = scratch_mark();
  matrix_copy(regress_on_terms(traits, t, values), matrix_cols(traits->on_terms, target, 1));
  scratch_release(mark);
  const double squares = matrix_squares(values);
  const double df = vector_dot(observed, observed, rows.count) - traits->terms[t].whiten.cols;
  if (df < 1 || squares <= LEAST_RESIDUAL_FRACTION * total) return false;
  traits->scales[t] = sqrt(squares / df);
  matrix_scale(values, 1 / traits->scales[t]);
  return true;
}

static double *weigh_one_space(const Traits *traits, int space, double gamma) {
  double *const weights = NEW_ZEROED(double, traits->spaces);
  weights[space] = gamma;
  return weights;
}

static void read_kernel(const Traits *traits, int space) {
  const Index rows = traits->training.rows;
  const Matrix kernel = traits->kernels[space] = matrix_new(rows.count, rows.count);
  void *const mark = scratch_mark();
  design_mix_grams(traits->training.row_set->design, weigh_one_space(traits, space, 1), rows, rows,
                   false, kernel);
  const Matrix basis = training_basis(&traits->training);
  const double trace = matrix_trace(kernel);
  const double left =
      trace - matrix_trace(product(basis, TRANSPOSED, product(kernel, PLAIN, basis, PLAIN), PLAIN));
  traits->gammas[space] =
      left > LEAST_KERNEL_FRACTION * trace ? (rows.count - basis.cols) / left : 0;
  matrix_scale(kernel, traits->gammas[space]);
  scratch_release(mark);
}

Traits new_traits(const RowSet *row_set, Targets *y, Index targets) {
  const int rows = row_set->rows.count, spaces = row_set->design->spaces;
  Traits traits = {.training = training_whole(row_set),
                   .rows = rows,
                   .spaces = spaces,
                   .y = matrix_new(rows, targets.count),
                   .observed = matrix_new(rows, targets.count),
                   .scales = NEW(double, targets.count),
                   .basis = basis_take_rows(row_set->basis, row_set->rows),
                   .terms = NEW(Terms, targets.count),
                   .on_terms = matrix_zeros(row_set->basis.cols, y->count),
                   .kernels = NEW(Matrix, spaces),
                   .gammas = NEW(double, spaces)};
  int *const kept = NEW(int, targets.count);
  for (int t = 0; t < targets.count; t++)
    if (read_trait(&traits, y, targets.at[t])) kept[traits.count++] = targets.at[t];
  traits.targets = (Index){kept, traits.count};
  traits.y.cols = traits.observed.cols = traits.count;
  for (int s = 0; s < spaces; s++) read_kernel(&traits, s);
  return traits;
}

Spectrum decompose_space(const Traits *traits, int space) {
  Spectrum spectrum = spectrum_of_squares(
      &traits->training, weigh_one_space(traits, space, traits->gammas[space]), INFINITY);
  spectrum.vectors.rows = spectrum.finite;
  return spectrum;
}

Matrix form_trait_basis(const Traits *traits, int trait) {
  const Matrix basis = product(traits->basis, PLAIN, traits->terms[trait].whiten, PLAIN);
  matrix_scale_rows(basis, column(traits->observed, trait));
  return basis;
}

Matrix form_covariance(Covariances covariances, int component) {
  const Matrix root = covariances.roots[component], out = product(root, PLAIN, root, TRANSPOSED);
  for (int t = 0; t < out.rows; t++) AT(out, t, t) += AT(covariances.specific, t, component);
  return out;
}

double compute_trait_variance(Covariances covariances, int component, int trait) {
  return matrix_squares(matrix_rows(covariances.roots[component], trait, 1)) +
         AT(covariances.specific, trait, component);
}

/* `a` times a component's covariance, as a new matrix. */
static Matrix multiply_component(Covariances covariances, int component, Matrix a) {
  const Matrix out = matrix_clone(a), root = covariances.roots[component];
  matrix_scale_cols(out, column(covariances.specific, component));
  multiply(1, product(a, PLAIN, root, PLAIN), PLAIN, root, TRANSPOSED, 1, out);
  return out;
}

void multiply_cell_covariance(const Traits *traits, Covariances covariances, Matrix a, Matrix out) {
  for (int s = traits->spaces; s >= 0; s--) {
    void *const mark = scratch_mark();
    const Matrix part = multiply_component(covariances, s, a);
    if (s == traits->spaces)
      matrix_copy(part, out);
    else
      multiply(1, traits->kernels[s], PLAIN, part, PLAIN, 1, out);
    scratch_release(mark);
  }
}

void fill_trait_effects(const Traits *traits, const TraitEstimate *estimate, TraitEffects out) {
  const Covariances covariances = estimate->covariances;
  const RowSet *const row_set = traits->training.row_set;
  const int noise = traits->spaces, height = row_set->design->row_count;
  matrix_fill(out.coefs, 0);
  matrix_fill(out.residuals, 0);
  for (int s = 0; s <= noise; s++) {
    void *const mark = scratch_mark();
    const Matrix part = multiply_component(covariances, s, estimate->duals);
    for (int t = 0; t < traits->count; t++) {
      const double variance = compute_trait_variance(covariances, s, t);
      if (variance == 0) continue;
      const double factor =
          traits->scales[t] * compute_trait_variance(covariances, noise, t) / variance;
      for (int i = 0; i < traits->rows; i++) {
        const int row = row_set->rows.at[i], target = traits->targets.at[t];
        const double value = factor * AT(part, i, t), root = row_set->design->root_weights[row];
        if (s == noise)
          AT(out.residuals, row, target) = value / root;
        else
          AT(out.coefs, s * height + row, target) = value * root;
      }
    }
    scratch_release(mark);
  }
  /* In the observed cells, y - V duals is the terms' part. */
  const Matrix excess = matrix_new(traits->rows, traits->count);
  const Matrix on_terms = matrix_clone(traits->on_terms);
  multiply_cell_covariance(traits, covariances, estimate->duals, excess);
  for (int t = 0; t < traits->count; t++)
    matrix_add(-traits->scales[t], regress_on_terms(traits, t, matrix_cols(excess, t, 1)),
               matrix_cols(on_terms, traits->targets.at[t], 1));
  multiply(1, row_set->to_terms, PLAIN, on_terms, PLAIN, 0, out.terms);
}

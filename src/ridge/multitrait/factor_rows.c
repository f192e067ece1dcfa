#include "ridge/multitrait/factor_rows.h"

#include "linalg/cholesky.h"

/* A cell keeps at least this fraction of its precision once the factors have taken theirs. */
static const double LEAST_PRECISION = 0.02;
/* Conjugate gradients end at this relative residual. */
static const double SOLVER_TOLERANCE = 1e-9;
enum { MAX_SOLVER_STEPS = 5000 };

static void invert_definite(Matrix a) {
  if (!cholesky(a)) fail(FAILURE_NUMERIC, 1);
  cholesky_invert(a);
}

/* Per latent column, the variance of a cell about its cavity mean. */
static double *sum_cavity_variances(const FactorModel *model) {
  const int spaces = model->traits->spaces, count = model->traits->count + model->rank;
  const Matrix sums = matrix_clone(matrix_block(model->variances, 0, spaces, count, 1));
  for (int s = 0; s < spaces; s++)
    matrix_add(1, matrix_block(model->cavity_variances, 0, s, count, 1), sums);
  return sums.data;
}

/* Rows x traits: the observed cells' precisions, and 0 in the missing ones. */
static Matrix form_cell_precisions(const Traits *traits, const double *spreads) {
  const Matrix out = matrix_clone(traits->observed);
  for (int t = 0; t < traits->count; t++) matrix_scale(matrix_cols(out, t, 1), 1 / spreads[t]);
  return out;
}

/* Rank^2 x rows: the posterior covariance of each row's factors. */
static Matrix form_row_covariances(const FactorModel *model, Matrix precisions,
                                   const double *spreads) {
  const Matrix out = product(model->moments, PLAIN, precisions, TRANSPOSED);
  for (int i = 0; i < out.cols; i++) {
    const Matrix square = view_square(out, i, model->rank);
    for (int k = 0; k < model->rank; k++) AT(square, k, k) += 1 / spreads[precisions.cols + k];
    invert_definite(square);
  }
  return out;
}

/* A new matrix: each column of `vectors` times its own square of `squares`. */
static Matrix multiply_squares(Matrix squares, Matrix vectors) {
  const Matrix out = matrix_new(vectors.rows, vectors.cols);
  for (int i = 0; i < out.cols; i++)
    for (int k = 0; k < out.rows; k++)
      AT(out, k, i) = vector_dot(column(squares, i) + (size_t)k * (size_t)out.rows,
                                 column(vectors, i), out.rows);
  return out;
}

void add_outer_products(Matrix vectors, Matrix squares) {
  for (int i = 0; i < vectors.cols; i++)
    for (int l = 0; l < vectors.rows; l++)
      matrix_add(AT(vectors, l, i), matrix_cols(vectors, i, 1),
                 matrix_cols(view_square(squares, i, vectors.rows), l, 1));
}

static void multiply_cells(Matrix factors, Matrix a) {
  for (int t = 0; t < a.cols; t++) matrix_scale_rows(matrix_cols(a, t, 1), column(factors, t));
}

/* Regresses each trait on the factors. `moments` comes in as the factors' own over its cells, and
 * `sums` (rank x traits) has their products with it; both are weighted by its precision. Sets
 * used[t] to the cells' worth of precision that go to factors and loadings, but for the squares of
 * the factors' fitted values. */
static void update_loadings(const FactorModel *model, Matrix sums, double *used) {
  const int rank = model->rank, count = model->traits->count;
  double *const uncertain = NEW_ZEROED(double, rank), *const squares = NEW_ZEROED(double, rank);
  for (int t = 0; t < count; t++) {
    const Matrix covariance = view_square(model->moments, t, rank);
    for (int k = 0; k < rank; k++) AT(covariance, k, k) += 1 / model->priors[k];
    invert_definite(covariance);
  }
  matrix_copy(multiply_squares(model->moments, sums), model->loadings);
  add_outer_products(model->loadings, model->moments);
  matrix_add_row_squares(model->loadings, squares);
  for (int t = 0; t < count; t++) {
    used[t] = rank + vector_dot(column(model->loadings, t), column(sums, t), rank);
    for (int k = 0; k < rank; k++) {
      const double relative = AT(view_square(model->moments, t, rank), k, k) / model->priors[k];
      used[t] -= relative;
      uncertain[k] += relative;
    }
  }
  /* MacKay's update: the squared loadings over the number of them that the data determine. */
  for (int k = 0; k < rank; k++)
    model->priors[k] =
        squares[k] / fmax(count - uncertain[k] + squares[k] / model->priors[k], 1e-9);
}

double run_row_step(const FactorModel *model, Matrix duals, double *mean_precisions) {
  const Traits *const traits = model->traits;
  const int rows = traits->rows, count = traits->count, rank = model->rank;
  const double *const spreads = sum_cavity_variances(model);
  const Matrix means = matrix_zeros(rows, count + rank), own = matrix_cols(duals, 0, count);
  for (int s = 0; s < traits->spaces; s++)
    matrix_add(1, matrix_cols(model->cavity_means[s], 0, means.cols), means);
  const Matrix precisions = form_cell_precisions(traits, spreads);
  const Matrix predictions = matrix_cols(means, 0, count);
  matrix_copy(model->y, own);
  matrix_add(-1, predictions, own);
  multiply_cells(precisions, own);

  const Matrix squares = form_row_covariances(model, precisions, spreads);
  const Matrix sums = product(model->loadings, PLAIN, own, TRANSPOSED);
  for (int k = 0; k < rank; k++)
    for (int i = 0; i < rows; i++) AT(sums, k, i) += AT(means, i, count + k) / spreads[count + k];
  const Matrix factors = multiply_squares(squares, sums);
  for (int k = 0; k < rank; k++) {
    const double spread = spreads[count + k];
    double remaining = 0;
    for (int i = 0; i < rows; i++) {
      AT(duals, i, count + k) = (AT(factors, k, i) - AT(means, i, count + k)) / spread;
      remaining += AT(view_square(squares, i, rank), k, k) / rows;
    }
    mean_precisions[count + k] = (1 - remaining / spread) / spread;
  }
  add_outer_products(factors, squares);
  multiply(1, squares, PLAIN, precisions, PLAIN, 0, model->moments);
  update_loadings(model, product(factors, PLAIN, own, PLAIN), mean_precisions);

  const Matrix common = product(factors, TRANSPOSED, model->loadings, PLAIN);
  matrix_add(1, common, predictions);
  multiply_cells(traits->observed, common);
  /* What the terms explain of the residuals leaves `y`. */
  matrix_copy(model->y, own);
  matrix_add(-1, predictions, own);
  project_traits(traits, own);
  matrix_copy(predictions, model->y);
  matrix_add(1, own, model->y);
  multiply_cells(precisions, own);
  for (int t = 0; t < count; t++) {
    const double df = column_squares(traits->observed, t) - traits->terms[t].whiten.cols;
    const double used = mean_precisions[t] - column_squares(common, t) / spreads[t];
    mean_precisions[t] = fmax(df - used, LEAST_PRECISION * df) / (spreads[t] * rows);
  }
  matrix_add(-1, predictions, model->predictions);
  const double change = sqrt(matrix_squares(model->predictions) / rows / count);
  matrix_copy(predictions, model->predictions);
  return change;
}

/* out = the precision of independent rows times `a`, by Woodbury's identity. */
static void precondition(const FactorModel *model, Matrix squares, Matrix precisions, Matrix a,
                         Matrix out) {
  matrix_copy(a, out);
  multiply_cells(precisions, out);
  const Matrix factors =
      multiply_squares(squares, product(model->loadings, PLAIN, out, TRANSPOSED));
  matrix_copy(a, out);
  multiply(-1, factors, TRANSPOSED, model->loadings, PLAIN, 1, out);
  multiply_cells(precisions, out);
  project_traits(model->traits, out);
}

static double sum_cell_products(Matrix a, Matrix b) {
  double sum = 0;
  for (int t = 0; t < a.cols; t++) sum += vector_dot(column(a, t), column(b, t), a.rows);
  return sum;
}

bool solve_trait_duals(const FactorModel *model, Covariances covariances, Matrix duals) {
  const Traits *const traits = model->traits;
  const double *const spreads = sum_cavity_variances(model);
  const Matrix precisions = form_cell_precisions(traits, spreads);
  matrix_fill(model->moments, 0);
  add_outer_products(model->loadings, model->moments);
  const Matrix squares = form_row_covariances(model, precisions, spreads);
  const Matrix residual = matrix_clone(traits->y), image = matrix_clone(residual);
  const Matrix direction = matrix_zeros(traits->rows, traits->count);
  const double limit = SOLVER_TOLERANCE * SOLVER_TOLERANCE * matrix_squares(residual);
  double previous = INFINITY;
  matrix_fill(duals, 0);
  for (int step = 0; step < MAX_SOLVER_STEPS && matrix_squares(residual) > limit; step++) {
    void *const mark = scratch_mark();
    precondition(model, squares, precisions, residual, image);
    const double size = sum_cell_products(residual, image);
    matrix_scale(direction, size / previous);
    matrix_add(1, image, direction);
    previous = size;
    multiply_cell_covariance(traits, covariances, direction, image);
    project_traits(traits, image);
    const double length = size / sum_cell_products(direction, image);
    matrix_add(length, direction, duals);
    matrix_add(-length, image, residual);
    scratch_release(mark);
  }
  return matrix_squares(residual) <= limit;
}

#include "cca/relevance/scale_likelihood.h"

#include <math.h>

#include "core/worker.h"
#include "kernel/profile.h"
#include "linalg/cholesky.h"
#include "linalg/products.h"
#include "linalg/sparse_columns.h"

/* The kernel's slope is a central difference, which serves every order of Matern kernel from its
 * one definition. This relative step balances truncation against rounding, at an error of 1e-10. */
static const double SLOPE_STEP = 1e-5;

/* The squared distances below the diagonal, and zeros on it, from the lower triangle of `gram`. */
static Matrix squared_distances(Matrix gram) {
  const Matrix distances = matrix_new(gram.rows, gram.rows);
  for (int j = 0; j < gram.rows; j++)
    for (int i = j; i < gram.rows; i++) {
      const double distance = AT(gram, i, i) + AT(gram, j, j) - 2 * AT(gram, i, j);
      AT(distances, i, j) = distance < 0 ? 0 : distance;
    }
  return distances;
}

/* The lower triangle of the kernel at `stretch` times the squared distances. */
static Matrix kernel_at(const Kernel *kernel, Matrix distances, double stretch) {
  const Matrix values = matrix_new(distances.rows, distances.rows);
  for (int j = 0; j < values.cols; j++) {
    for (int i = j; i < values.rows; i++) AT(values, i, j) = stretch * AT(distances, i, j);
    profile_apply(kernel, &AT(values, j, j), values.rows - j);
  }
  return values;
}

/* Returns the loss, and replaces the covariance A by the loss's derivative in it. */
static double loss_and_derivative(const ScaleModel *model, Matrix covariance, double log_noise) {
  const int n = covariance.rows, terms = model->regression.terms.cols, count = model->targets.cols;
  const Matrix targets = matrix_clone(model->targets);
  matrix_scale_rows(targets, model->regression.roots);
  project_out(model->regression.terms, targets);
  const Matrix solved = matrix_clone(targets);
  if (!cholesky(covariance)) fail(FAILURE_NUMERIC, 1);
  cholesky_solve(covariance, solved);
  double loss = 0.5 * count * (cholesky_log_determinant(covariance) - terms * log_noise);
  for (int t = 0; t < count; t++) {
    const double squares = vector_dot(column(targets, t), column(solved, t), n);
    loss += 0.5 * (n - terms) * log(squares);
    vector_scale(column(solved, t), n, 1 / sqrt(squares));
  }
  cholesky_invert_lower(covariance);
  multiply_self(-0.5 * (n - terms), solved, PLAIN, 0.5 * count, covariance);
  matrix_mirror(covariance);
  return loss;
}

/* The loss's derivative in the rows' inner products, from that in the kernel's values. */
static Matrix derivative_in_gram(const Kernel *kernel, Matrix distances, Matrix in_kernel) {
  const Matrix above = kernel_at(kernel, distances, 1 + SLOPE_STEP);
  const Matrix below = kernel_at(kernel, distances, 1 - SLOPE_STEP);
  const Matrix out = matrix_zeros(distances.rows, distances.rows);
  for (int j = 0; j < out.cols; j++)
    for (int i = j + 1; i < out.rows; i++) {
      if (AT(distances, i, j) == 0) continue;
      const double twice_slope =
          (AT(above, i, j) - AT(below, i, j)) / (SLOPE_STEP * AT(distances, i, j));
      const double pull = twice_slope * AT(in_kernel, i, j);
      AT(out, i, j) = -pull;
      AT(out, i, i) += pull;
      AT(out, j, j) += pull;
    }
  matrix_mirror(out);
  return out;
}

double scale_loss(const ScaleModel *model, const double *logs, double *gradient) {
  void *const mark = scratch_mark();
  const int n = model->targets.rows, own = model->kernel.left.cols;
  const double pooled_multiplier = exp(logs[own]), noise = exp(logs[own + 1]);
  const Matrix scaled = matrix_new(n, own), gram = matrix_clone(model->pooled);
  features_fill(&model->kernel.left, index_range(0, n), 0, NULL, scaled);
  for (int j = 0; j < own; j++) vector_scale(column(scaled, j), n, exp(logs[j] / 2));
  multiply_self(1, scaled, PLAIN, pooled_multiplier, gram);
  const Matrix distances = squared_distances(gram);

  const Matrix covariance = kernel_at(&model->kernel, distances, 1);
  matrix_mirror(covariance);
  matrix_scale_symmetric(covariance, model->regression.roots);
  project_out_symmetric(model->regression.terms, covariance);
  matrix_add_diagonal(covariance, noise);
  const double loss = loss_and_derivative(model, covariance, logs[own + 1]);
  gradient[own + 1] =
      noise * matrix_trace(covariance) - 0.5 * model->targets.cols * model->regression.terms.cols;

  project_out_symmetric(model->regression.terms, covariance);
  matrix_scale_symmetric(covariance, model->regression.roots);
  const Matrix in_gram = derivative_in_gram(&model->kernel, distances, covariance);
  const Matrix pulled = product(in_gram, PLAIN, scaled, PLAIN);
  for (int j = 0; j < own; j++) gradient[j] = vector_dot(column(scaled, j), column(pulled, j), n);
  gradient[own] = 0;
  for (int j = 0; j < n; j++)
    gradient[own] +=
        pooled_multiplier * vector_dot(column(in_gram, j), column(model->pooled, j), n);
  scratch_release(mark);
  return loss;
}

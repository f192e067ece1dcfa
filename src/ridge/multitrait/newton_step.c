#include "ridge/multitrait/newton_step.h"

#include <math.h>

#include "linalg/eigen.h"
#include "linalg/inverse_root.h"
#include "linalg/products.h"

/* In a matrix of unit diagonal, an eigenvalue below this is rounding error. */
static const double LEAST_EIGENVALUE = 1e-11;
/* A secant is used if the likelihood is about quadratic along it: if its squared length in standard
 * errors is below the first, and its curvature within the second factor of the information's. */
static const double MAX_SECANT_LENGTH = 1, MAX_CORRECTION = 50;
enum { MODEL_ITERATIONS = 5, MODEL_HALVINGS = 20 };

void pack_parameters(Matrix roots, double *parameters) {
  const int count = roots.rows;
  for (int first = 0; first < roots.cols; first += count) {
    const Matrix root = matrix_cols(roots, first, count);
    const Matrix covariance = product(root, PLAIN, root, TRANSPOSED);
    for (int b = 0; b < count; b++)
      for (int a = b; a < count; a++) *parameters++ = AT(covariance, a, b);
  }
}

Matrix correct_information(Matrix information, Matrix history) {
  const int size = information.rows;
  const Matrix out = matrix_clone(information);
  for (int j = 1; j < history.cols; j++) {
    const Matrix change = matrix_clone(matrix_cols(history, j, 1));
    matrix_add(-1, matrix_cols(history, j - 1, 1), change);
    const Matrix step = matrix_rows(change, 0, size), slopes = matrix_rows(change, size, size);
    const Matrix image = product(out, PLAIN, step, PLAIN);
    const double met = -vector_dot(step.data, slopes.data, size);
    const double expected = vector_dot(step.data, image.data, size);
    if (!(met > expected / MAX_CORRECTION && met < expected * MAX_CORRECTION)) continue;
    if (expected > MAX_SECANT_LENGTH) continue;
    multiply(1 / met, slopes, PLAIN, slopes, TRANSPOSED, 1, out);
    multiply(-1 / expected, image, PLAIN, image, TRANSPOSED, 1, out);
  }
  return out;
}

Matrix form_inverse_root(Matrix a) {
  double *const factors = NEW(double, a.rows);
  for (int k = 0; k < a.rows; k++) factors[k] = AT(a, k, k) > 0 ? 1 / sqrt(AT(a, k, k)) : 0;
  matrix_scale_symmetric(a, factors);
  const Matrix root = inverse_root(a, LEAST_EIGENVALUE, 0, NEW(double, a.rows));
  matrix_scale_rows(root, factors);
  return root;
}

/* Fills `step` for the `roots`, and returns its promised gain. Let d(log-likelihood) = tr(D dG).
 * As G = L L' is quadratic in L, each column of L has the further curvature -2 D. That decides the
 * step at a singular maximum. Where it is negative, a fraction of its size serves as damping. */
static double solve_newton_step(Matrix roots, Matrix information, const double *gradient,
                                Matrix step) {
  const double damping_fraction = 0.5;
  const int count = roots.rows, size = count * roots.cols;
  void *const mark = scratch_mark();
  const Matrix jacobian = matrix_zeros(information.rows, size),
               slopes = matrix_new(count, roots.cols);
  const Matrix curvature = matrix_zeros(size, size), vectors = matrix_new(count, count);
  double *const values = NEW(double, count);
  for (int s = 0, k = 0; s * count < roots.cols; s++) {
    const int first = s * count;
    const Matrix derivative = matrix_new(count, count);
    for (int b = 0; b < count; b++)
      for (int a = b; a < count; a++, k++) {
        AT(derivative, a, b) = AT(derivative, b, a) = gradient[k] / (a == b ? 1 : 2);
        for (int j = first; j < first + count; j++) {
          AT(jacobian, k, j * count + a) += AT(roots, b, j);
          AT(jacobian, k, j * count + b) += AT(roots, a, j);
        }
      }
    multiply(2, derivative, PLAIN, matrix_cols(roots, first, count), PLAIN, 0,
             matrix_cols(slopes, first, count));
    eigen_symmetric(derivative, values, vectors);
    for (int t = 0; t < count; t++)
      values[t] = sqrt(fmax(-values[t], damping_fraction * values[t]));
    matrix_scale_cols(vectors, values);
    for (int j = first; j < first + count; j++)
      multiply_self(2, vectors, PLAIN, 0,
                    matrix_block(curvature, j * count, j * count, count, count));
  }
  multiply(1, jacobian, TRANSPOSED, product(information, PLAIN, jacobian, PLAIN), PLAIN, 1,
           curvature);
  const Matrix root = form_inverse_root(curvature);
  const Matrix half = product(root, TRANSPOSED, matrix_view(slopes.data, size, 1), PLAIN);
  multiply(1, root, PLAIN, half, PLAIN, 0, matrix_view(step.data, size, 1));
  const double gain = matrix_squares(half) / 2;
  scratch_release(mark);
  return gain;
}

double maximise_quadratic_model(Matrix roots, Matrix information, Matrix point, Matrix step) {
  const double least_relative_gain = 0.01;
  const int size = information.rows;
  const Matrix gradient = matrix_rows(point, size, size), slopes = matrix_clone(gradient);
  const Matrix change = matrix_new(size, 1), update = matrix_clone(step),
               next = matrix_clone(roots);
  double gain = 0;
  for (int iteration = 0; iteration < MODEL_ITERATIONS; iteration++) {
    const double promised = solve_newton_step(next, information, slopes.data, update);
    matrix_add(1, update, next);
    for (int halvings = 0; halvings < MODEL_HALVINGS; halvings++) {
      pack_parameters(next, change.data);
      matrix_add(-1, matrix_rows(point, 0, size), change);
      matrix_copy(gradient, slopes);
      multiply(-1, information, PLAIN, change, PLAIN, 1, slopes);
      const double value = (vector_dot(change.data, gradient.data, size) +
                            vector_dot(change.data, slopes.data, size)) /
                           2;
      if (value > gain) {
        gain = value;
        break;
      }
      matrix_scale(update, 0.5);
      matrix_add(-1, update, next);
    }
    if (promised < least_relative_gain * gain) break;
  }
  matrix_copy(next, step);
  matrix_add(-1, roots, step);
  return gain;
}

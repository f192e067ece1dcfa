#include "cca/span_loss.h"

#include <float.h>
#include <math.h>

#include "linalg/eigen.h"
#include "linalg/products.h"

/* The change in log det(U'AU), given AU, A step, and `scales` that turn U'AU into the identity.
 * Adds `sign` times its gradient to `gradient`. */
static double log_det_change(Matrix images, Matrix step, Matrix step_images, const double *scales,
                             double sign, Matrix gradient) {
  const int count = step.cols;
  const Matrix moved = matrix_clone(images), root = matrix_new(count, count);
  matrix_add(1, step_images, moved);
  const Matrix change = product(step, TRANSPOSED, moved, PLAIN);
  multiply(1, images, TRANSPOSED, step, PLAIN, 1, change);
  matrix_scale_symmetric(change, scales);
  double *const values = NEW(double, count), total = 0;
  eigen_symmetric(change, values, root);
  for (int j = 0; j < count; j++) {
    /* A trial step may make the columns dependent, to rounding. */
    const double value = fmax(values[j], DBL_EPSILON - 1);
    total += log1p(value);
    vector_scale(column(root, j), count, 1 / sqrt(1 + value));
  }
  matrix_scale_rows(root, scales);
  multiply(2 * sign, product(moved, PLAIN, root, PLAIN), PLAIN, root, TRANSPOSED, 1, gradient);
  return sign * total;
}

double span_loss(const Anchor *anchor, Matrix step, Matrix gradient) {
  void *const mark = scratch_mark();
  double *const scales = NEW(double, step.cols);
  matrix_fill(gradient, 0);
  matrix_fill(matrix_view(scales, step.cols, 1), 1);
  double loss = log_det_change(anchor->vectors, step, step, scales, 1, gradient);
  for (int j = 0; j < step.cols; j++) scales[j] = 1 / sqrt(anchor->values[j]);
  const Matrix step_images = product(anchor->b, PLAIN, step, PLAIN);
  loss += log_det_change(anchor->images, step, step_images, scales, -1, gradient);
  scratch_release(mark);
  return loss;
}

void move_anchor(Anchor *anchor, Matrix step) {
  void *const mark = scratch_mark();
  const int count = step.cols;
  const Matrix span = matrix_new(step.rows, count), rotation = matrix_new(count, count);
  matrix_add(1, step, anchor->vectors);
  singular_decomposition(anchor->vectors, span, anchor->values, rotation);
  const Matrix images = product(anchor->b, PLAIN, span, PLAIN);
  singular_decomposition(product(span, TRANSPOSED, images, PLAIN), rotation, anchor->values,
                         matrix_new(count, count));
  multiply(1, span, PLAIN, rotation, PLAIN, 0, anchor->vectors);
  multiply(1, images, PLAIN, rotation, PLAIN, 0, anchor->images);
  scratch_release(mark);
}

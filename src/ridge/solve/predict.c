#include "ridge/solve/predict.h"

#include "core/budget.h"
#include "features/feature_products.h"
#include "linalg/products.h"

enum { PANEL = 1024 };

/* out += features[, first + ...] coefs */
static void add_features(const Features *features, int first, Matrix coefs, Matrix out) {
  void *const mark = scratch_mark();
  features_multiply(features, index_range(0, out.rows), first, PLAIN, coefs, out);
  scratch_release(mark);
}

/* The coefficients of some features as the kernel reads them. */
static void fill_feature_coefs(const FittedSpace *space, int first, Matrix out) {
  void *const mark = scratch_mark();
  matrix_fill(out, 0);
  features_multiply(&space->kernel.right, index_range(0, space->coefs.rows), first, TRANSPOSED,
                    space->coefs, out);
  matrix_scale_cols(out, space->gammas);
  scratch_release(mark);
}

static int feature_panel(const FittedSpace *space) {
  return budget_fit(BUDGET_TILES, (double)space->coefs.rows + space->coefs.cols, PANEL);
}

void space_primal_coefs(const FittedSpace *space, Matrix out) {
  if (space->primal) {
    matrix_copy(space->coefs, out);
    return;
  }
  const int width = feature_panel(space);
  for (int first = 0; first < out.rows; first += width)
    fill_feature_coefs(space, first, matrix_rows(out, first, min_int(width, out.rows - first)));
  matrix_scale_rows(out, space->kernel.right.factor);
}

static void predict_through_features(const FittedSpace *space, Matrix out) {
  const int features = space->kernel.right.cols, width = feature_panel(space);
  for (int first = 0; first < features; first += width) {
    void *const mark = scratch_mark();
    const Matrix coefs = matrix_new(min_int(width, features - first), out.cols);
    fill_feature_coefs(space, first, coefs);
    add_features(&space->kernel.left, first, coefs, out);
    scratch_release(mark);
  }
}

static void add_kernel_rows(const FittedSpace *space, Matrix kernel, Matrix out) {
  const int width = even_size(out.cols, budget_fit(BUDGET_TILES, out.rows, out.cols));
  for (int first = 0; first < out.cols; first += width) {
    void *const mark = scratch_mark();
    const Matrix coefs = matrix_cols(space->coefs, first, min_int(width, out.cols - first));
    const Matrix part = product(kernel, PLAIN, coefs, PLAIN);
    matrix_scale_cols(part, space->gammas + first);
    matrix_add(1, part, matrix_cols(out, first, part.cols));
    scratch_release(mark);
  }
}

void space_kernel_rows(const FittedSpace *space, int first, Matrix out) {
  void *const mark = scratch_mark();
  kernel_block(&space->kernel, index_range(first, out.rows), index_range(0, out.cols), out);
  if (space->removed_left.cols > 0)
    multiply(-1, product(out, PLAIN, space->removed_left, PLAIN), PLAIN, space->removed_right,
             TRANSPOSED, 1, out);
  scratch_release(mark);
}

static void predict_through_kernel(const FittedSpace *space, Matrix out) {
  const int n = space->coefs.rows;
  const int depth = even_size(out.rows, budget_fit(BUDGET_TILES, n + PANEL, 4 * PANEL));
  for (int top = 0; top < out.rows; top += depth) {
    void *const mark = scratch_mark();
    const Matrix kernel = matrix_new(min_int(depth, out.rows - top), n);
    space_kernel_rows(space, top, kernel);
    add_kernel_rows(space, kernel, matrix_rows(out, top, kernel.rows));
    scratch_release(mark);
  }
}

void space_predict(const FittedSpace *space, Matrix out) {
  const double n = space->coefs.rows, m = out.rows, targets = out.cols;
  const double p = space->kernel.right.cols;
  if (space->primal)
    add_features(&space->kernel.left, 0, space->coefs, out);
  else if (space->kernel.kind == KERNEL_LINEAR && p * targets * (n + m) < m * n * (p + targets))
    predict_through_features(space, out);
  else
    predict_through_kernel(space, out);
}

void space_centre_part(const FittedSpace *space, Matrix part, Matrix rest) {
  for (int t = 0; t < part.cols; t++) {
    const double mean = vector_dot(space->average, column(space->coefs, t), space->coefs.rows) *
                        (space->primal ? 1 : space->gammas[t]);
    for (int i = 0; i < part.rows; i++) {
      AT(part, i, t) -= mean;
      AT(rest, i, t) += mean;
    }
  }
}

/* Inner products come from the features' form if it has a shortcut, and otherwise from BLAS, a
 * panel of columns at a time, so that no table is copied whole. Squared distances are |a|^2 + |b|^2
 * - 2 a'b on centred features. */
#include "kernel/kernel.h"

#include <math.h>

#include "features/feature_products.h"
#include "kernel/profile.h"
#include "linalg/products.h"

enum { PANEL_COLUMNS = 768 };

/* A squared distance below this fraction of the squared norms is too inaccurate for a Matern
 * kernel's square root. */
static const double CLOSE_PAIR = 1e-7;

typedef struct {
  const Kernel *kernel;
  Index left_rows, right_rows;
  bool symmetric; /* then only the lower triangle is computed */
  Matrix out, left_panel, right_panel;
  double *left_norms, *right_norms;
} Block;

static int first_row(const Block *block, int col) {
  return block->symmetric ? col : 0;
}

static Matrix raw_row(const Features *features, Index rows, int position) {
  const Matrix row = matrix_new(1, features->cols);
  features_fill_raw(features, index_slice(rows, position, 1), 0, row);
  return row;
}

static double exact_distance(const Block *block, int i, int j) {
  const Features *const right = &block->kernel->right;
  void *const mark = scratch_mark();
  const Matrix a = raw_row(&block->kernel->left, block->left_rows, i);
  const Matrix b = raw_row(right, block->right_rows, j);
  double sum = 0;
  for (int col = 0; col < right->cols; col++) {
    const double difference = (a.data[col] - b.data[col]) * right->factor[col];
    sum += difference * difference;
  }
  scratch_release(mark);
  return sum;
}

static void to_distances(const Block *block, int j) {
  double *const values = column(block->out, j);
  const double *const norms = block->left_norms, norm = block->right_norms[j];
#pragma omp simd
  for (int i = first_row(block, j); i < block->out.rows; i++) {
    const double distance = norms[i] + norm - 2 * values[i];
    values[i] = distance < 0 ? 0 : distance;
  }
  if (block->symmetric) values[j] = 0;
  if (block->kernel->kind != KERNEL_MATERN) return;
  for (int i = first_row(block, j + 1); i < block->out.rows; i++)
    if (values[i] < CLOSE_PAIR * (norms[i] + norm)) values[i] = exact_distance(block, i, j);
}

static void to_cosines(const Block *block, int j) {
  for (int i = first_row(block, j); i < block->out.rows; i++) {
    const double length = sqrt(block->left_norms[i]) * sqrt(block->right_norms[j]);
    if (length != 0) AT(block->out, i, j) /= length;
  }
}

static void finish_column(void *context, int j) {
  const Block *const block = context;
  const int first = first_row(block, j);
  if (kernel_is_stationary(block->kernel)) to_distances(block, j);
  if (block->kernel->kind == KERNEL_COSINE) to_cosines(block, j);
  profile_apply(block->kernel, column(block->out, j) + first, block->out.rows - first);
}

/* Adds the kernels of the panel's columns, each taken alone. */
static void add_to_column(void *context, int j) {
  const Block *const block = context;
  const Kernel *const kernel = block->kernel;
  const int first = first_row(block, j), count = block->out.rows - first;
  const Matrix term = matrix_new(count, 1);
  for (int col = 0; col < block->left_panel.cols; col++) {
    profile_of_column(kernel, column(block->left_panel, col) + first,
                      AT(block->right_panel, j, col), count, term.data);
    matrix_add(1.0 / kernel->right.cols, term, matrix_block(block->out, first, j, count, 1));
  }
}

static void apply_profile(Block *block, int passes) {
  matrix_visit_columns(block->out, block->kernel->additive ? add_to_column : finish_column, block,
                       10.0 * passes);
}

static bool needs_norms(const Kernel *kernel) {
  return kernel_is_stationary(kernel) || kernel->kind == KERNEL_COSINE;
}

static void add_panel(Block *block, int first, int width) {
  const Kernel *const kernel = block->kernel;
  void *const mark = scratch_mark();
  block->left_panel = block->right_panel = matrix_new(block->out.rows, width);
  features_fill(&kernel->left, block->left_rows, first, NULL, block->left_panel);
  if (!block->symmetric) {
    block->right_panel = matrix_new(block->out.cols, width);
    features_fill(&kernel->right, block->right_rows, first, NULL, block->right_panel);
  }
  if (kernel->additive) {
    apply_profile(block, width);
  } else if (block->symmetric) {
    multiply_self(1, block->left_panel, PLAIN, first > 0, block->out);
  } else {
    multiply(1, block->left_panel, PLAIN, block->right_panel, TRANSPOSED, first > 0, block->out);
  }
  if (needs_norms(kernel)) {
    matrix_add_row_squares(block->left_panel, block->left_norms);
    matrix_add_row_squares(block->right_panel, block->right_norms);
  }
  scratch_release(mark);
}

/* out = own[own_rows, ] other[other_rows, ]', with only `other` written out. */
static void multiply_by_form(const Features *own, Index own_rows, const Features *other,
                             Index other_rows, Matrix out) {
  matrix_fill(out, 0);
  for (int first = 0; first < own->cols; first += PANEL_COLUMNS) {
    void *const mark = scratch_mark();
    const Matrix panel = matrix_new(other_rows.count, min_int(PANEL_COLUMNS, own->cols - first));
    features_fill(other, other_rows, first, NULL, panel);
    const Matrix transposed = matrix_new(panel.cols, panel.rows);
    matrix_transpose(panel, transposed);
    features_multiply(own, own_rows, first, PLAIN, transposed, out);
    scratch_release(mark);
  }
}

/* False, with nothing done, if the forms have no shortcut to the inner products. */
static bool inner_by_form(const Block *block) {
  const Features *const left = &block->kernel->left, *const right = &block->kernel->right;
  if (left->form == right->form)
    return features_inner_shortcut(left, block->left_rows, right, block->right_rows,
                                   block->symmetric, block->out);
  if (right->form->multiply) {
    const Matrix transposed = matrix_new(block->out.cols, block->out.rows);
    multiply_by_form(right, block->right_rows, left, block->left_rows, transposed);
    matrix_transpose(transposed, block->out);
  } else if (left->form->multiply) {
    multiply_by_form(left, block->left_rows, right, block->right_rows, block->out);
  }
  return right->form->multiply || left->form->multiply;
}

static void norms_by_form(const Block *block) {
  if (block->symmetric) {
    for (int i = 0; i < block->out.rows; i++)
      block->left_norms[i] = block->right_norms[i] = AT(block->out, i, i);
  } else {
    features_row_squares(&block->kernel->left, block->left_rows, block->left_norms);
    features_row_squares(&block->kernel->right, block->right_rows, block->right_norms);
  }
}

static void evaluate(Block block) {
  const Kernel *const kernel = block.kernel;
  if (block.out.rows == 0 || block.out.cols == 0) return;
  if (kernel->kind == KERNEL_FUNCTION) {
    kernel->evaluate(kernel->context, block.left_rows, block.right_rows, block.out);
    return;
  }
  if (kernel->kind == KERNEL_PRECOMPUTED) {
    for (int j = 0; j < block.out.cols; j++)
      features_read_raw(&kernel->left, block.right_rows.at[j], block.left_rows,
                        column(block.out, j));
    return;
  }
  void *const mark = scratch_mark();
  block.left_norms = NEW_ZEROED(double, block.out.rows);
  block.right_norms = NEW_ZEROED(double, block.out.cols);
  if (kernel->additive) matrix_fill(block.out, 0);
  const int features = kernel->right.cols, width = even_size(features, PANEL_COLUMNS);
  const bool done = !kernel->additive && inner_by_form(&block);
  if (done && needs_norms(kernel)) norms_by_form(&block);
  for (int first = 0; first < features && !done; first += width)
    add_panel(&block, first, min_int(width, features - first));
  if (!kernel->additive && kernel->kind != KERNEL_LINEAR) apply_profile(&block, 1);
  scratch_release(mark);
}

void kernel_block(const Kernel *kernel, Index left_rows, Index right_rows, Matrix out) {
  evaluate((Block){.kernel = kernel, .left_rows = left_rows, .right_rows = right_rows, .out = out});
}

void kernel_gram(const Kernel *kernel, Index rows, Matrix out) {
  evaluate((Block){
      .kernel = kernel, .left_rows = rows, .right_rows = rows, .symmetric = true, .out = out});
  matrix_mirror(out);
}

/* Any diagonal but a linear kernel's is read off small blocks, so that every kernel keeps one
 * definition. A block of this side costs little more than reading its rows. */
enum { BLOCK_ROWS = 32 };

void kernel_diagonal(const Kernel *kernel, Index rows, double *out) {
  if (kernel->kind == KERNEL_LINEAR && !kernel->additive) {
    features_row_squares(&kernel->left, rows, out);
    return;
  }
  for (int first = 0; first < rows.count; first += BLOCK_ROWS) {
    void *const mark = scratch_mark();
    const int count = min_int(BLOCK_ROWS, rows.count - first);
    const Matrix block = matrix_new(count, count);
    kernel_gram(kernel, index_slice(rows, first, count), block);
    for (int i = 0; i < count; i++) out[first + i] = AT(block, i, i);
    scratch_release(mark);
    checkpoint();
  }
}

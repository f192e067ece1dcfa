#include "kernel/inducing_features.h"

#include "linalg/products.h"

static const KernelBasis *get_basis(const Features *x) {
  return &((const Inducing *)x->parts)->basis;
}

/* The root's columns for `count` features from `first` on. It has none for those past its rank. */
static Matrix root_columns(const Features *x, int first, int count) {
  const Matrix root = ((const Inducing *)x->parts)->points.root;
  return matrix_cols(root, first, max_int(0, min_int(count, root.cols - first)));
}

/* The shortcuts are for features as they stand, which is how a kernel's are used. */
static bool is_plain(const Features *x) {
  for (int j = 0; j < x->cols; j++)
    if (feature_centre(x, j) != 0 || feature_factor(x, j) != 1) return false;
  return true;
}

static void fill(const Features *x, Index rows, int first_col, const double *row_factors,
                 Matrix out) {
  const Matrix root = root_columns(x, first_col, out.cols);
  matrix_fill(out, 0);
  basis_times(get_basis(x), rows, root, matrix_cols(out, 0, root.cols));
  for (int j = 0; j < out.cols; j++) {
    const double centre = feature_centre(x, first_col + j);
    const double factor = feature_factor(x, first_col + j);
    if (centre == 0 && factor == 1) continue;
    for (int i = 0; i < out.rows; i++) AT(out, i, j) = (AT(out, i, j) - centre) * factor;
  }
  if (row_factors) matrix_scale_rows(out, row_factors);
}

static bool multiply_inducing(const Features *x, Index rows, int first_col, Op op, Matrix b,
                              Matrix out) {
  if (!is_plain(x)) return false;
  const Matrix root = root_columns(x, first_col, op == PLAIN ? b.rows : out.rows);
  if (root.cols == 0) return true;
  if (op == PLAIN)
    basis_times(get_basis(x), rows, product(root, PLAIN, matrix_rows(b, 0, root.cols), PLAIN), out);
  else
    multiply(1, root, TRANSPOSED, basis_transposed_times(get_basis(x), rows, b), PLAIN, 1,
             matrix_rows(out, 0, root.cols));
  return true;
}

static bool cross(const Features *spaces, int count, Index rows, const double *row_factors,
                  Matrix out) {
  for (int s = 0; s < count; s++)
    if (!is_plain(&spaces[s])) return false;
  SummedSpace *const summed = NEW(SummedSpace, count);
  int *const start = NEW(int, count);
  const Matrix shifts = matrix_zeros(out.rows, 1), totals = matrix_zeros(out.rows, 1);
  for (int s = 0, first = 0, top = 0; s < count;
       first += summed[s].count, top += spaces[s++].cols) {
    const Inducing *const inducing = spaces[s].parts;
    /* The points' own features have the kernel's eigenvalues for their sums of squares, and the
     * rows are like rows / points copies of them. Few directions are as weak as the least, and in
     * any one the roundings of different sums cancel as much as they add up. So only a typical
     * column's rounding counts, which multiplies the floor by the number of points. */
    summed[s] = new_summed_space(inducing, rows.count, inducing->points.least * rows.count, first);
    start[s] = top;
    add_feature_shifts(inducing, matrix_rows(shifts, top, spaces[s].cols));
  }
  matrix_fill(out, 0);
  const CrossRequest request = {
      summed, count, start, rows, unless_all_ones(row_factors, rows.count), NULL, NULL};
  const double total_weight = sum_cross_products(request, out, totals);
  /* (S + u c')'(S + u c') = S'S + h c' + c h', for the shifts c and h = S'u + c u'u / 2. */
  matrix_add(total_weight / 2, shifts, totals);
  multiply_both_ways(1, totals, shifts, out);
  return true;
}

static const Form INDUCING_FORM = {.fill = fill, .multiply = multiply_inducing, .cross = cross};

Features features_of_inducing(int rows, int cols, const Inducing *inducing) {
  return (Features){.rows = rows, .cols = cols, .form = &INDUCING_FORM, .parts = inducing};
}

bool is_inducing(const Features *features) {
  return features->form == &INDUCING_FORM;
}

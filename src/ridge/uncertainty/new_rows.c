#include "ridge/uncertainty/new_rows.h"

#include "core/budget.h"

/* A panel this large runs BLAS at full speed, and repeats little of the work on a target's missing
 * rows. */
enum { MAX_PANEL = 2048 };
/* The vectors of a system's height that a new row has at once. */
static const double VECTORS_PER_ROW = 5;

int new_rows_panel_size(const NewRows *rows, int height) {
  return even_size(rows->count, budget_fit(BUDGET_SYSTEMS, VECTORS_PER_ROW * height, MAX_PANEL));
}

/* `out` is all training rows x the panel's rows. */
static void fill_kernel(const NewRows *rows, int space, RowPanel panel, Matrix out) {
  void *const mark = scratch_mark();
  const Matrix kernel = matrix_new(panel.count, out.rows);
  space_kernel_rows(&rows->spaces[space], panel.first, kernel);
  matrix_transpose(kernel, out);
  matrix_scale_rows(out, rows->design->root_weights);
  scratch_release(mark);
}

void new_rows_keep_kernels(NewRows *rows) {
  const Design *const design = rows->design;
  rows->kept = NEW_ZEROED(Matrix, design->spaces);
  if (is_primal(design)) return;
  const int n = design->row_count, size = new_rows_panel_size(rows, n);
  /* budget_fit() always allows one, which need not fit. Halves tell the two cases apart. */
  int capacity = budget_fit(BUDGET_SWEEP, 0.5 * n * rows->count, 2 * design->spaces) / 2;
  for (int s = 0; s < design->spaces; s++) {
    /* A thin space is quick to evaluate again. */
    if (!rows->included[s] || is_thin(design, s) || capacity-- <= 0) continue;
    rows->kept[s] = matrix_new(n, rows->count);
    for (int first = 0; first < rows->count; first += size) {
      const RowPanel panel = new_rows_panel(rows, first, size);
      fill_kernel(rows, s, panel, matrix_cols(rows->kept[s], first, panel.count));
    }
  }
}

Matrix new_rows_terms(const NewRows *rows, const RowSet *row_set, RowPanel panel) {
  if (rows->terms.cols == 0) return matrix_zeros(row_set->basis.cols, panel.count);
  return product(row_set->to_terms, TRANSPOSED, matrix_rows(rows->terms, panel.first, panel.count),
                 TRANSPOSED);
}

Matrix new_rows_model(const NewRows *rows, const RowSet *row_set, RowPanel panel) {
  const Matrix out = matrix_zeros(row_set_width(row_set), panel.count);
  void *const mark = scratch_mark();
  matrix_copy(new_rows_terms(rows, row_set, panel), matrix_rows(out, 0, row_set->basis.cols));
  const Index requested = index_range(panel.first, panel.count);
  for (int s = 0, top = row_set->basis.cols; s < rows->design->spaces; s++) {
    const int width = rows->design->features[s].cols;
    if (rows->included[s] && width > 0) {
      const Matrix x = matrix_new(panel.count, width);
      features_fill(&rows->spaces[s].kernel.left, requested, 0, NULL, x);
      matrix_transpose(x, matrix_rows(out, top, width));
    }
    top += width;
  }
  row_set_turn(row_set, TRANSPOSED, out);
  scratch_release(mark);
  return out;
}

Matrix new_rows_kernel(const NewRows *rows, const Training *training, const double *gamma,
                       RowPanel panel) {
  const Matrix out = matrix_zeros(training->rows.count, panel.count);
  const int *const at = training->rows.at;
  for (int s = 0; s < rows->design->spaces; s++) {
    if (gamma[s] == 0 || !rows->included[s]) continue;
    void *const mark = scratch_mark();
    const Matrix kept = rows->kept[s];
    const Matrix kernel = kept.data ? matrix_cols(kept, panel.first, panel.count)
                                    : matrix_new(rows->design->row_count, panel.count);
    if (!kept.data) fill_kernel(rows, s, panel, kernel);
    for (int j = 0; j < out.cols; j++) {
#pragma omp simd
      for (int i = 0; i < out.rows; i++) AT(out, i, j) += gamma[s] * AT(kernel, at[i], j);
    }
    scratch_release(mark);
  }
  return out;
}

double *new_rows_mix(Matrix by_space, const double *gamma, RowPanel panel) {
  const Matrix sums = matrix_zeros(panel.count, 1);
  for (int s = 0; s < by_space.cols; s++)
    matrix_add(gamma[s], matrix_block(by_space, panel.first, s, panel.count, 1), sums);
  return sums.data;
}

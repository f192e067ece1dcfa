/* The precision from a Cholesky factor of the observed cells' covariance. */
#include "linalg/cholesky.h"
#include "ridge/multitrait/precision.h"

/* The block of traits a >= b in the factor's matrix. */
static Matrix view_block(const Precision *p, int a, int b) {
  return matrix_block(p->factor, p->offsets[a], p->offsets[b], p->cells[a].count,
                      p->cells[b].count);
}

static void fill_block(const Precision *p, const Matrix *covariances, int a, int b) {
  const Traits *const traits = p->traits;
  const Matrix block = view_block(p, a, b);
  const int *const rows = p->cells[a].at;
  for (int j = 0; j < block.cols; j++) {
    const int row = p->cells[b].at[j];
    double *const out = column(block, j);
    for (int i = 0; i < block.rows; i++)
      out[i] = rows[i] == row ? AT(covariances[traits->spaces], a, b) : 0;
    for (int s = 0; s < traits->spaces; s++) {
      const double covariance = AT(covariances[s], a, b);
      for (int i = 0; i < block.rows; i++)
        out[i] += covariance * AT(traits->kernels[s], rows[i], row);
    }
  }
}

static bool factor_cells(Precision *p, const Matrix *covariances) {
  for (int b = 0; b < p->traits->count; b++)
    for (int a = b; a < p->traits->count; a++) fill_block(p, covariances, a, b);
  if (!cholesky(p->factor)) return false;
  void *const mark = scratch_mark();
  const Matrix solved = matrix_new(p->terms.cols, p->terms.rows);
  matrix_transpose(p->terms, solved);
  cholesky_solve(p->factor, solved);
  const Matrix inner = product(p->terms, PLAIN, solved, PLAIN);
  const bool is_definite = cholesky(inner);
  if (is_definite) {
    matrix_transpose(solved, p->correction);
    triangular_solve(inner, PLAIN, p->correction);
    p->log_determinant = cholesky_log_determinant(p->factor) + cholesky_log_determinant(inner);
  }
  scratch_release(mark);
  return is_definite;
}

static void apply_cells(const Precision *p, Matrix stack) {
  void *const mark = scratch_mark();
  const Index cells = index_flagged(index_range(0, stack.rows), p->is_observed);
  const Matrix values = matrix_take_rows(stack, cells);
  const Matrix on_terms = product(p->correction, PLAIN, values, PLAIN);
  cholesky_solve(p->factor, values);
  multiply(-1, p->correction, TRANSPOSED, on_terms, PLAIN, 1, values);
  matrix_fill(stack, 0);
  matrix_add_rows(1, values, cells, stack);
  scratch_release(mark);
}

static void add_block_traces(const Precision *p, const Matrix *traces, int a, int b) {
  const Traits *const traits = p->traits;
  const Matrix block = view_block(p, a, b);
  const int *const rows = p->cells[a].at;
  for (int j = 0; j < block.cols; j++) {
    const int row = p->cells[b].at[j], same = index_find(p->cells[a], row);
    if (same >= 0) AT(traces[traits->spaces], a, b) += AT(block, same, j);
    for (int s = 0; s < traits->spaces; s++) {
      double sum = 0;
      for (int i = 0; i < block.rows; i++)
        sum += AT(block, i, j) * AT(traits->kernels[s], rows[i], row);
      AT(traces[s], a, b) += sum;
    }
  }
}

static void add_cell_traces(const Precision *p, const Matrix *traces) {
  cholesky_invert_lower(p->factor);
  multiply_self(-1, p->correction, TRANSPOSED, 1, p->factor);
  for (int b = 0; b < p->traits->count; b++) {
    matrix_mirror(view_block(p, b, b));
    for (int a = b; a < p->traits->count; a++) add_block_traces(p, traces, a, b);
  }
}

static Precision select_cells(const Precision *p, const Traits *single, int trait) {
  (void)p, (void)trait;
  return new_precision_by_cells(single);
}

Precision new_precision_by_cells(const Traits *traits) {
  static const PrecisionMethod METHOD = {factor_cells, apply_cells, add_cell_traces, select_cells};
  const int count = traits->count, rows = traits->rows;
  Precision p = {.method = &METHOD,
                 .traits = traits,
                 .length = rows,
                 .offsets = NEW_ZEROED(int, count + 1),
                 .cells = NEW(Index, count),
                 .is_observed = NEW(bool, (size_t)rows *(size_t)count)};
  int term_count = 0;
  for (int t = 0; t < count; t++) {
    bool *const flags = p.is_observed + (size_t)t * (size_t)rows;
    for (int i = 0; i < rows; i++) flags[i] = AT(traits->observed, i, t) > 0;
    p.cells[t] = index_flagged(index_range(0, rows), flags);
    p.offsets[t + 1] = p.offsets[t] + p.cells[t].count;
    term_count += traits->terms[t].whiten.cols;
  }
  p.factor = matrix_zeros(p.offsets[count], p.offsets[count]);
  p.terms = matrix_zeros(term_count, p.offsets[count]);
  p.correction = matrix_clone(p.terms);
  for (int t = 0, top = 0; t < count; top += traits->terms[t++].whiten.cols) {
    const Matrix basis = matrix_take_rows(form_trait_basis(traits, t), p.cells[t]);
    matrix_transpose(basis, matrix_block(p.terms, top, p.offsets[t], basis.cols, basis.rows));
  }
  return p;
}

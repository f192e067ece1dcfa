#include "ridge/uncertainty/contrast.h"

#include "linalg/sparse_columns.h"

Contrasts compute_contrasts(const NewRows *rows, const Solver *solver, const double *gamma,
                            RowPanel panel) {
  const Training *const training = &solver->training;
  const Matrix whiten = training->terms.whiten;
  const Contrasts out = {
      sparse_product(whiten, TRANSPOSED, new_rows_terms(rows, training->row_set, panel)),
      new_rows_kernel(rows, training, gamma, panel), new_rows_mix(rows->diagonals, gamma, panel)};
  void *const mark = scratch_mark();
  const Matrix basis = training_basis(training), on_basis = matrix_zeros(basis.rows, whiten.rows);
  for (int s = 0; s < rows->design->spaces; s++)
    matrix_add(gamma[s], solver->gram_terms[s], on_basis);
  /* The variance is k0 - q'B'(k + r). */
  const Matrix sums = sparse_product(basis, TRANSPOSED, out.covariance);
  multiply(-1, on_basis, PLAIN, sparse_product(whiten, PLAIN, out.on_terms), PLAIN, 1,
           out.covariance);
  sparse_multiply(1, basis, TRANSPOSED, out.covariance, 1, sums);
  for (int j = 0; j < panel.count; j++)
    out.variance[j] -= vector_dot(column(out.on_terms, j), column(sums, j), sums.rows);
  scratch_release(mark);
  return out;
}

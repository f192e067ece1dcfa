#include "ridge/uncertainty/from_factor.h"

#include "core/routes.h"
#include "linalg/cholesky.h"
#include "ridge/solve/by_cholesky.h"
#include "ridge/uncertainty/contrast.h"

/* The inverse of the primal system is the posterior covariance of the coefficients. */
static void primal_variances(const NewRows *rows, const RowSet *row_set, const Factor *factor,
                             const double *gamma, RowPanel panel, double *out) {
  const Matrix a = new_rows_model(rows, row_set, panel);
  const double *const leftover = new_rows_mix(rows->leftovers, gamma, panel);
  matrix_scale_rows(a, factor->scales);
  triangular_solve(factor->lower, PLAIN, a);
  for (int j = 0; j < panel.count; j++) out[j] = leftover[j] + column_squares(a, j);
}

static void dual_variances(Contrasts contrast, const Factor *factor, double *out) {
  project_out(factor->basis, contrast.covariance);
  triangular_solve(factor->lower, PLAIN, contrast.covariance);
  for (int j = 0; j < contrast.covariance.cols; j++)
    out[j] = column_squares(contrast.on_terms, j) +
             (contrast.variance[j] - column_squares(contrast.covariance, j));
}

bool variances_from_factor(const NewRows *rows, const Solver *solver, const double *gamma,
                           double *out) {
  void *const mark = scratch_mark();
  const Training *const training = &solver->training;
  const bool primal = is_primal(rows->design);
  const Factor factor = factor_new(training, gamma);
  const int size = new_rows_panel_size(rows, primal ? factor.lower.rows : rows->design->row_count);
  for (int first = 0; first < rows->count && factor.is_well_conditioned; first += size) {
    void *const panel_mark = scratch_mark();
    const RowPanel panel = new_rows_panel(rows, first, size);
    if (primal)
      primal_variances(rows, training->row_set, &factor, gamma, panel, out + first);
    else
      dual_variances(compute_contrasts(rows, solver, gamma, panel), &factor, out + first);
    scratch_release(panel_mark);
  }
  if (factor.is_well_conditioned) route_note(ROUTE_CHOLESKY);
  scratch_release(mark);
  return factor.is_well_conditioned;
}

#include "ridge/solve/by_cholesky.h"

#include "linalg/cholesky.h"

/* Pivots understate the condition number, so features get a margin below MAX_CONDITION. A kernel
 * has no more accurate route, and needs its spectrum only when the factor is about to fail. */
static const double LEAST_FEATURE_PIVOT = 1e-7, LEAST_KERNEL_PIVOT = 1e-12;

static Factor primal_system(const Training *training, const double *gamma) {
  const int terms = training->row_set->basis.cols, width = training->cross.rows;
  const double *const scales = design_feature_factors(training->row_set->design, gamma, terms);
  const Matrix system = matrix_new(width, width);
  for (int j = 0; j < width; j++) {
#pragma omp simd
    for (int i = j; i < width; i++)
      AT(system, i, j) = scales[i] * scales[j] * AT(training->cross, i, j);
    AT(system, j, j) += j >= terms;
  }
  /* Terms that the rows cannot estimate get a coefficient of 0. */
  multiply_self(1, training->terms.unseen, PLAIN, 1, matrix_block(system, 0, 0, terms, terms));
  return (Factor){.lower = system, .scales = scales};
}

static Factor dual_system(const Training *training, const double *gamma) {
  const ProjectedGram projected = training_gram(training, gamma, 1);
  matrix_add_diagonal(projected.gram, 1);
  return (Factor){.lower = projected.gram, .basis = projected.basis};
}

Factor factor_new(const Training *training, const double *gamma) {
  const Design *const design = training->row_set->design;
  Factor factor = (is_primal(design) ? primal_system : dual_system)(training, gamma);
  factor.is_well_conditioned = cholesky_checked(
      factor.lower, design->features ? LEAST_FEATURE_PIVOT : LEAST_KERNEL_PIVOT, 0);
  return factor;
}

void factor_solve(const Factor *factor, Matrix b) {
  if (factor->scales) matrix_scale_rows(b, factor->scales);
  project_out(factor->basis, b);
  cholesky_solve(factor->lower, b);
  project_out(factor->basis, b);
  if (factor->scales) matrix_scale_rows(b, factor->scales);
}

Matrix factor_invert(const Factor *factor) {
  cholesky_invert(factor->lower);
  if (factor->scales) matrix_scale_symmetric(factor->lower, factor->scales);
  project_out(factor->basis, factor->lower);
  return factor->lower;
}

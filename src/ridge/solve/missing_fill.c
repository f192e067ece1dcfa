#include "ridge/solve/missing_fill.h"

#include "core/routes.h"
#include "linalg/cholesky.h"

/* A pivot this far below its diagonal entry, or this close to the noise, has under seven digits. */
static const double LEAST_PIVOT = 1e-8;
static const double NOISE_MARGIN = 1e7;

bool residual_block_factor(Matrix block, double noise) {
  if (block.rows != 1) return cholesky_checked(block, LEAST_PIVOT, NOISE_MARGIN * noise);
  /* Leave-one-out has a 1 x 1 submatrix per row and alpha, too many for a LAPACK call each. */
  if (!(block.data[0] > NOISE_MARGIN * noise)) return false;
  block.data[0] = sqrt(block.data[0]);
  return true;
}

MissingFill missing_fill(const Spectrum *spectrum, const Filter *filter, Alphas alphas, Matrix rows,
                         Matrix z) {
  const int m = rows.cols;
  MissingFill out = {true, matrix_new(m * m, alphas.count),
                     filter_apply(filter, rows, filter_expand(filter, z))};
  filter_blocks(filter, rows, out.factors);
  for (int a = 0; a < alphas.count && out.is_well_conditioned; a++) {
    const Matrix factor = at_alpha(out.factors, a, m);
    out.is_well_conditioned = residual_block_factor(factor, spectrum_noise(spectrum, alphas.at[a]));
    if (out.is_well_conditioned) cholesky_solve(factor, at_alpha(out.fill, a, m));
    vector_scale(column(out.fill, a), out.fill.rows, -1);
  }
  if (out.is_well_conditioned) route_note(ROUTE_SHARED_MISSING);
  return out;
}

Matrix compute_missing_shifts(const Spectrum *spectrum, const Filter *filter, Alphas alphas,
                              Index missing_rows, Matrix z) {
  const Index positions = index_positions(spectrum->training.rows, missing_rows);
  if (positions.count == spectrum->training.rows.count) return (Matrix){0};
  const Matrix rows = spectrum_train_rows(spectrum, positions);
  const MissingFill fill = missing_fill(spectrum, filter, alphas, rows, z);
  if (!fill.is_well_conditioned) return (Matrix){0};
  return product(rows, PLAIN, matrix_view(fill.fill.data, rows.cols, z.cols * alphas.count), PLAIN);
}

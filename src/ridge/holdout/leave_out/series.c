#include "ridge/holdout/leave_out/series.h"

#include "core/routes.h"
#include "cost/ridge/scoring_cost.h"
#include "ridge/solve/missing_fill.h"

/* The series stops at this fraction of the residuals, which is below what separates tied scores. */
static const double SERIES_TOLERANCE = 1e-12;
/* Above this, it would take more than forty terms. */
static const double MAX_LEVERAGE = 0.5;

int count_series_terms(const Scoring *scoring, const Spectrum *spectrum, const Chunk *chunk,
                       Matrix coordinates) {
  const int rank = spectrum->rank, splits = chunk->splits.count;
  /* Missing rows and screening work on R[I, I] itself, and a single row's is one number. */
  if (spectrum->complete || scoring->incomplete.count > 0 || scoring->screening ||
      splits == chunk->rows.count)
    return 0;
  /* No gain exceeds 1, so the rows' summed leverage bounds the norm of H at every alpha. */
  double leverage = SERIES_TOLERANCE;
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at))
    leverage = fmax(leverage, matrix_squares(matrix_cols(coordinates, at.row, at.size)));
  double least_pivot = 1 - leverage;
  if (leverage > MAX_LEVERAGE ||
      !residual_block_factor(matrix_view(&least_pivot, 1, 1),
                             spectrum_noise(spectrum, scoring->grid.at[0])))
    return 0;
  const int terms = max_int(1, (int)(log(SERIES_TOLERANCE) / log(leverage)));
  return choose_series((double)chunk->rows.count / splits, rank, terms, scoring->grid.count,
                       scoring->complete.count)
             ? terms
             : 0;
}

Matrix series_solve(const Spectrum *spectrum, Alphas alphas, const Chunk *chunk, Matrix coordinates,
                    int terms, Matrix filtered) {
  const int rank = spectrum->rank, width = filtered.rows / chunk->rows.count;
  const Matrix sums = matrix_view(filtered.data, chunk->rows.count, width * filtered.cols);
  void *const mark = scratch_mark();
  const Matrix gains = matrix_new(rank, sums.cols), z = matrix_new(rank, sums.cols);
  for (int j = 0; j < sums.cols; j++)
    for (int i = 0; i < rank; i++)
      AT(gains, i, j) = gain(spectrum->values[i], alphas.at[j / width]);
  const Matrix first = matrix_clone(sums), before = matrix_new(sums.rows, sums.cols);
  for (int term = 0; term < terms; term++) {
    matrix_copy(sums, before);
    matrix_copy(first, sums);
    for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
      const Matrix u = matrix_cols(coordinates, at.row, at.size);
      multiply(1, u, PLAIN, matrix_rows(before, at.row, at.size), PLAIN, 0, z);
#pragma omp simd
      for (int i = 0; i < rank * z.cols; i++) z.data[i] *= gains.data[i];
      multiply(1, u, TRANSPOSED, z, PLAIN, 1, matrix_rows(sums, at.row, at.size));
    }
  }
  scratch_release(mark);
  route_note(ROUTE_SERIES);
  return filtered;
}

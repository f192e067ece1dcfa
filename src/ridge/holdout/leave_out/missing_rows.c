#include "ridge/holdout/leave_out/missing_rows.h"

#include "linalg/cholesky.h"
#include "ridge/solve/missing_fill.h"

/* Solves (R[I, I] - coupling' coupling) r = filtered in place, without the split's own missing
 * rows. */
static bool solve_incomplete_block(Matrix original, Matrix coupling, const double *observed,
                                   double noise, Matrix filtered) {
  void *const mark = scratch_mark();
  const Matrix block = matrix_clone(original);
  if (block.rows == 1)
    block.data[0] -= vector_dot(coupling.data, coupling.data, coupling.rows);
  else
    multiply_self(-1, coupling, TRANSPOSED, 1, block);
  bool is_well_conditioned = true;
  for (int i = 0; i < block.rows; i++) {
    /* The subtraction may itself have cancelled the digits. */
    is_well_conditioned &= observed[i] == 0 || AT(block, i, i) > 1e-4 * AT(original, i, i);
    if (observed[i] > 0) continue;
    matrix_fill(matrix_rows(block, i, 1), 0);
    matrix_fill(matrix_cols(block, i, 1), 0);
    AT(block, i, i) = 1;
  }
  is_well_conditioned = is_well_conditioned && residual_block_factor(block, noise);
  for (int t = 0; t < filtered.cols && is_well_conditioned && block.rows == 1; t++)
    AT(filtered, 0, t) /= block.data[0] * block.data[0];
  if (is_well_conditioned && block.rows > 1) cholesky_solve(block, filtered);
  scratch_release(mark);
  return is_well_conditioned;
}

static void score_incomplete_chunk(const Pass *pass, int c, Index targets, const MissingFill *fill,
                                   Expansion of_targets, Expansion of_missing) {
  const Scoring *const scoring = pass->scoring;
  const Chunk *const chunk = &pass->op.chunks[c];
  const int m = chunk->rows.count, missing_rows = of_missing.width;
  const HeldOut held = pass_filter_chunk(pass, c, targets, of_targets);
  /* R[rows, M]; the identity that it may lack lies on missing rows, which are not scored. */
  const Matrix links = filter_apply(&pass->filter, pass->coordinates[c], of_missing);
  const Matrix coupling = matrix_new(missing_rows, m);
  const double *const observed = targets_factors(scoring->y, targets.at[0], chunk->rows);
  bool *const ill_conditioned = NEW(bool, chunk->splits.count);
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at))
    ill_conditioned[at.k] =
        !fill->is_well_conditioned || missing_rows + at.size >= scoring->row_set->rows.count;
  for (int a = 0; a < pass->range.count && fill->is_well_conditioned; a++) {
    const Matrix filtered = at_alpha(held.residuals, a, m), link = at_alpha(links, a, m);
    multiply(1, link, PLAIN, at_alpha(fill->fill, a, missing_rows), PLAIN, 1, filtered);
    matrix_transpose(link, coupling);
    triangular_solve(at_alpha(fill->factors, a, missing_rows), PLAIN, coupling);
    for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at))
      ill_conditioned[at.k] =
          ill_conditioned[at.k] ||
          !solve_incomplete_block(select_block(chunk->blocks, at, a),
                                  matrix_cols(coupling, at.row, at.size), observed + at.row,
                                  pass_noise(pass, a), matrix_rows(filtered, at.row, at.size));
  }
  for (int k = 0; k < chunk->splits.count; k++)
    if (ill_conditioned[k])
      scoring_defer(scoring, targets, true, &chunk->splits.at[k], pass->range);
  pass_add_scores(scoring->sums, chunk, ill_conditioned, held);
}

static void score_pattern(const Pass *pass, Index targets, Matrix z) {
  const Matrix rows = spectrum_train_rows(
      pass->spectrum, index_locate(pass->scoring->row_set->rows,
                                   targets_missing_rows(pass->scoring->y, targets.at[0])));
  const MissingFill fill = missing_fill(pass->spectrum, &pass->filter,
                                        scoring_alphas(pass->scoring, pass->range), rows, z);
  const Expansion of_targets = filter_expand(&pass->filter, z);
  const Expansion of_missing = filter_expand(&pass->filter, rows);
  for (int c = 0; c < pass->op.chunk_count; c++) {
    void *const mark = scratch_mark();
    score_incomplete_chunk(pass, c, targets, &fill, of_targets, of_missing);
    scratch_release(mark);
  }
}

void score_incomplete_tile(const void *context, Index tile) {
  const Pass *const pass = context;
  const Matrix z = scoring_coordinates(pass->scoring, pass->block, pass->spectrum, NULL, tile);
  for (Index run = {0}; index_next_run(tile, compare_patterns, pass->scoring->y, &run);) {
    void *const mark = scratch_mark();
    score_pattern(pass, run, matrix_cols(z, (int)(run.at - tile.at), run.count));
    scratch_release(mark);
  }
}

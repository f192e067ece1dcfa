#include "ridge/holdout/leave_out/pass.h"

#include "core/tasks.h"
#include "ridge/holdout/leave_out/series.h"

enum { CHUNK_ROWS = 256 };

double pass_noise(const Pass *pass, int alpha) {
  return spectrum_noise(pass->spectrum, pass->scoring->grid.at[pass->range.first + alpha]);
}

typedef struct {
  const Pass *pass;
  Pool **pools; /* per chunk */
} LayoutTask;

static void add_coordinates(void *context, int c) {
  const LayoutTask *const task = context;
  const Pass *const pass = task->pass;
  Pool *const outer = scratch_enter(task->pools[c]);
  pass->coordinates[c] = spectrum_train_rows(pass->spectrum, pass->op.chunks[c].positions);
  scratch_enter(outer);
  pass->series_terms[c] =
      count_series_terms(pass->scoring, pass->spectrum, &pass->op.chunks[c], pass->coordinates[c]);
}

Pass pass_layout(const Scoring *scoring, const Spectrum *whole, Splits splits) {
  Pass pass = {.scoring = scoring,
               .spectrum = whole,
               .op = leave_out_new(scoring->row_set, splits, CHUNK_ROWS)};
  const int chunks = pass.op.chunk_count;
  pass.op.is_inverted =
      scoring->screening || 2 * scoring->complete.count > left_out_count(splits.at);
  pass.coordinates = NEW(Matrix, chunks);
  pass.series_terms = NEW(int, chunks);
  LayoutTask task = {&pass, NEW(Pool *, chunks)};
  for (int c = 0; c < chunks; c++) task.pools[c] = pool_new();
  const double each = whole->vectors.cols > 0 ? 20 : 2.0 * whole->loadings.rows;
  run_tasks(add_coordinates, &task, chunks, each * whole->rank * pass.op.positions.count);
  return pass;
}

/* A task takes up to half of a chunk's splits, since a few whole chunks divide unevenly. */
static void prepare_half(void *context, int item) {
  const Pass *const pass = context;
  const int c = item % pass->op.chunk_count;
  const Chunk *const chunk = &pass->op.chunks[c];
  if (pass->series_terms[c] > 0) return;
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
    if ((2 * at.k >= chunk->splits.count) != (item > c)) continue;
    void *const mark = scratch_mark();
    const Matrix solvers = matrix_rows(chunk->solvers, at.offset, at.size * at.size);
    matrix_fill(solvers, 0);
    filter_blocks(&pass->filter, matrix_cols(pass->coordinates[c], at.row, at.size), solvers);
    /* Targets with missing rows factor blocks of their own. */
    chunk->is_singular[at.k] = pass->scoring->complete.count == 0;
    for (int a = 0; a < pass->range.count; a++)
      leave_out_factor(&pass->op, chunk, at, a, pass_noise(pass, a));
    scratch_release(mark);
  }
}

Pass pass_at_alphas(const Pass *layout, Filter filter, AlphaRange range) {
  const int chunks = layout->op.chunk_count;
  bool *const by_series = NEW(bool, chunks);
  int halves = 1;
  for (int c = 0; c < chunks; c++) {
    by_series[c] = layout->series_terms[c] > 0;
    if (layout->op.chunks[c].splits.count > 1) halves = 2;
  }
  Pass pass = *layout;
  pass.filter = filter;
  pass.range = range;
  pass.op =
      leave_out_allocate(&layout->op, range.count, pass.scoring->incomplete.count > 0, by_series);
  run_tasks(prepare_half, &pass, halves * chunks,
            10.0 * pass.op.widest * pass.op.positions.count * pass.spectrum->rank);
  return pass;
}

HeldOut pass_filter_chunk(const Pass *pass, int c, Index tile, Expansion expansion) {
  const Chunk *const chunk = &pass->op.chunks[c];
  HeldOut held = {pass->scoring->row_set, chunk->splits, chunk->rows, tile, pass->range, {0}, {0}};
  held.residuals = filter_apply(&pass->filter, pass->coordinates[c], expansion);
  if (pass->filter.less_identity || !metric_is_squared_error(pass->scoring->sums->metric))
    held.observed = targets_take(pass->scoring->y, tile, chunk->rows);
  for (int a = 0; a < pass->range.count && pass->filter.less_identity; a++)
    matrix_add(1, held.observed, at_alpha(held.residuals, a, chunk->rows.count));
  return held;
}

Matrix pass_solve(const Pass *pass, int c, Matrix filtered) {
  const Chunk *const chunk = &pass->op.chunks[c];
  const int m = chunk->rows.count;
  if (pass->series_terms[c] > 0)
    return series_solve(pass->spectrum, scoring_alphas(pass->scoring, pass->range), chunk,
                        pass->coordinates[c], pass->series_terms[c], filtered);
  const Matrix out = chunk->splits.count == m ? filtered : matrix_new(filtered.rows, filtered.cols);
  for (int a = 0; a < pass->range.count; a++)
    leave_out_solve(&pass->op, chunk, a, at_alpha(filtered, a, m), at_alpha(out, a, m));
  return out;
}

static void add_split_scores(const ScoreSums *sums, const Chunk *chunk, SplitCursor at,
                             HeldOut held) {
  const Split *const split = &chunk->splits.at[at.k];
  const int m = split->test.count, width = held.targets.count;
  HeldOut part = held;
  part.splits = (Splits){split, 1};
  part.rows = split->test;
  part.residuals = matrix_new(m * width, held.range.count);
  if (held.observed.data) part.observed = matrix_rows(held.observed, at.row, m);
  for (int a = 0; a < held.range.count; a++)
    matrix_copy(matrix_rows(at_alpha(held.residuals, a, held.rows.count), at.row, m),
                at_alpha(part.residuals, a, m));
  if (split->buffer.count > 0)
    leave_out_project_test(chunk, at, targets_factors(sums->y, held.targets.at[0], split->test),
                           matrix_view(part.residuals.data, m, width * held.range.count));
  sums_add_residuals(sums, &part);
}

void pass_add_scores(const ScoreSums *sums, const Chunk *chunk, const bool *skipped, HeldOut held) {
  bool all_rows = !any_flag(skipped, chunk->splits.count);
  for (int k = 0; k < chunk->splits.count; k++) all_rows &= chunk->splits.at[k].buffer.count == 0;
  if (all_rows) {
    sums_add_residuals(sums, &held);
    return;
  }
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
    void *const mark = scratch_mark();
    if (!skipped[at.k]) add_split_scores(sums, chunk, at, held);
    scratch_release(mark);
  }
}

void pass_score_alpha(const Pass *pass, int alpha, Index targets, Matrix filtered,
                      const ScoreSums *sums) {
  sums_clear(sums, targets);
  for (const Chunk *chunk = pass->op.chunks; chunk < pass->op.chunks + pass->op.chunk_count;
       chunk++) {
    void *const mark = scratch_mark();
    const int m = chunk->rows.count;
    const Matrix own = matrix_rows(filtered, chunk->first_row, m),
                 out = matrix_new(m, targets.count);
    const Matrix residuals = leave_out_solve(&pass->op, chunk, alpha, own, out);
    if (residuals.data != out.data) matrix_copy(residuals, out);
    HeldOut held = {pass->scoring->row_set,
                    chunk->splits,
                    chunk->rows,
                    targets,
                    {0, 1},
                    {0},
                    matrix_view(out.data, m * targets.count, 1)};
    if (!metric_is_squared_error(sums->metric))
      held.observed = targets_take(sums->y, targets, chunk->rows);
    pass_add_scores(sums, chunk, chunk->is_singular, held);
    scratch_release(mark);
  }
}

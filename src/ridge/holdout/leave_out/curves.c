#include "ridge/holdout/leave_out/curves.h"

#include "core/budget.h"
#include "core/job.h"
#include "core/tasks.h"
#include "ridge/holdout/leave_out/complete.h"
#include "ridge/holdout/leave_out/missing_rows.h"
#include "ridge/holdout/leave_out/screen.h"

static void score_complete_tile(const void *context, Index tile) {
  const Pass *const pass = context;
  const Expansion expansion = filter_expand(
      &pass->filter, scoring_coordinates(pass->scoring, pass->block, pass->spectrum, NULL, tile));
  for (int c = 0; c < pass->op.chunk_count; c++) {
    void *const mark = scratch_mark();
    HeldOut held = pass_filter_chunk(pass, c, tile, expansion);
    held.residuals = pass_solve(pass, c, held.residuals);
    pass_add_scores(pass->scoring->sums, &pass->op.chunks[c], pass->op.chunks[c].is_singular, held);
    scratch_release(mark);
  }
}

static void score_block(void *context, const TargetBlock *block) {
  Pass *const pass = context;
  const double work = 20.0 * pass->op.widest * pass->op.chunk_count * (pass->spectrum->rank + 50);
  TileSize size = filter_tile_size(&pass->filter, pass->spectrum, pass->op.widest);
  if (block->incomplete) size = narrow_incomplete_tile(pass->scoring, block->targets, size);
  pass->block = block;
  targets_load(pass->scoring->y, block->targets);
  visit_tiles(block->incomplete ? score_incomplete_tile : score_complete_tile, pass, block->targets,
              size, block->incomplete ? 20 * work : work);
}

static void score_pass(Pass pass) {
  Scoring scoring = *pass.scoring;
  pass.scoring = &scoring;
  for (const Chunk *chunk = pass.op.chunks; chunk < pass.op.chunks + pass.op.chunk_count; chunk++)
    for (int k = 0; k < chunk->splits.count; k++)
      if (chunk->is_singular[k] && scoring.complete.count > 0)
        scoring_defer(&scoring, scoring.complete, false, &chunk->splits.at[k], pass.range);
  scoring_visit_blocks(&scoring, (Splits){NULL, 0}, score_block, &pass);
}

static double tolerance_for(const Scoring *scoring, const Spectrum *whole) {
  if (!metric_is_squared_error(scoring->sums->metric)) return FINE_TOLERANCE;
  /* Few directions average less of the error away, and more terms cost them little. */
  return SCORE_TOLERANCE * fmin(1, pow(whole->rank / 500.0, 3));
}

/* Takes the splits through as few passes as the budget allows. If `screens`, that narrows the
 * complete targets to the contenders with wide windows, who are scored only if one pass holds
 * everything. Returns whether the scoring is done. */
static bool run_passes(Scoring *scoring, const Spectrum *whole, const Filter *filter, Splits splits,
                       bool screens) {
  const int alphas = filter->alpha_count;
  const double copies = 1 + 0.5 * screens + (scoring->incomplete.count > 0);
  /* A pass forms U for its own rows, unless the spectrum already holds it for all. */
  const int all_rows = scoring->row_set->rows.count;
  const int most_rows =
      whole->vectors.cols > 0 ? all_rows : budget_fit(BUDGET_SYSTEMS, 2.0 * whole->rank, all_rows);
  bool scores = !screens;
  for (int first = 0, count = 0; first < splits.count; first += count) {
    double size = 0;
    int rows = 0;
    for (count = 0; first + count < splits.count; count++) {
      const int m = left_out_count(&splits.at[first + count]);
      const bool fits = budget_fit(BUDGET_SYSTEMS, size + copies * m * m, alphas + 1) >= alphas;
      if (count > 0 && (!fits || rows + m > most_rows)) break;
      size += copies * m * m;
      rows += m;
    }
    const int step = even_size(alphas, budget_fit(BUDGET_SYSTEMS, size, alphas));
    scores |= count == splits.count && step == alphas;
    void *const layout_mark = scratch_mark();
    Pass layout = pass_layout(scoring, whole, splits_slice(splits, first, count));
    for (int a = 0; a < alphas; a += step) {
      void *const mark = scratch_mark();
      const AlphaRange range = {a, min_int(step, alphas - a)};
      const Pass pass = pass_at_alphas(&layout, filter_slice(filter, a, range.count), range);
      const bool last = first + count == splits.count && a + step >= alphas;
      if (screens) screen_pass(&pass);
      if (screens && last) {
        find_contenders(scoring);
        scoring->complete = scoring->screening->wide;
      }
      if (scores) score_pass(pass);
      scratch_release(mark);
    }
    scratch_release(layout_mark);
  }
  return scores;
}

void score_by_leaving_out(const Scoring *scoring, const Spectrum *whole, Splits splits) {
  void *const mark = scratch_mark();
  route_note(ROUTE_LEAVE_OUT);
  const Spectrum spectrum = spectrum_for_leaving_out(scoring, whole, splits);
  const Filter filter =
      filter_new(&spectrum, scoring->grid, RESIDUAL, tolerance_for(scoring, &spectrum));
  Scoring narrowed = *scoring;
  const bool done = run_passes(&narrowed, &spectrum, &filter, splits, scoring->screening != NULL);
  if (!done && narrowed.complete.count + narrowed.incomplete.count > 0)
    run_passes(&narrowed, &spectrum, &filter, splits, false);
  scratch_release(mark);
}

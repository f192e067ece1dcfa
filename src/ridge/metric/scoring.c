#include "ridge/metric/scoring.h"

#include "core/budget.h"
#include "core/job.h"
#include "core/tasks.h"
#include "linalg/products.h"

void scoring_defer(const Scoring *scoring, Index targets, bool incomplete, const Split *split,
                   AlphaRange range) {
  Deferrals *const list = &scoring->deferrals[worker_id()];
  Pool *const outer = scratch_enter(list->pool);
  Deferral *const deferral = NEW(Deferral, 1);
  *deferral = (Deferral){list->first, targets, incomplete, *split, range};
  list->first = deferral;
  scratch_enter(outer);
}

void scoring_visit_blocks(const Scoring *scoring, Splits splits, BlockTask visit, void *context) {
  const bool needs_moments = is_primal(scoring->row_set->design) && !scoring->moments;
  const int most = targets_block(scoring->y);
  const int limit =
      needs_moments ? budget_fit(BUDGET_SWEEP, moments_size(scoring->row_set, splits), most) : most;
  for (int incomplete = 0; incomplete < 2; incomplete++) {
    const Index targets = incomplete ? scoring->incomplete : scoring->complete;
    const int width = even_size(targets.count, limit);
    for (int first = 0; first < targets.count; first += width) {
      void *const mark = scratch_mark();
      TargetBlock block = {index_slice(targets, first, width), incomplete, scoring->moments};
      Moments own;
      if (needs_moments) {
        own =
            moments_new(scoring->row_set, scoring->y, block.targets, splits, scoring->spare_slots);
        block.moments = &own;
      }
      visit(context, &block);
      scratch_release(mark);
    }
  }
}

TileSize narrow_incomplete_tile(const Scoring *scoring, Index targets, TileSize size) {
  const int patterns = index_run_count(targets, compare_patterns, scoring->y);
  size.width =
      min_int(size.width, piece_count(targets.count, min_int(patterns, 8 * task_workers())));
  return size;
}

Matrix scoring_coordinates(const Scoring *scoring, const TargetBlock *block,
                           const Spectrum *spectrum, const Split *split, Index tile) {
  const Matrix z = matrix_new(spectrum->rank, tile.count);
  void *const mark = scratch_mark();
  if (spectrum->source == FROM_CROSS) {
    multiply(1, spectrum->loadings, TRANSPOSED, moments_train(block->moments, split, tile), PLAIN,
             0, z);
  } else {
    const Index rows = spectrum->training.rows;
    const Matrix y = targets_take(scoring->y, tile, rows);
    multiply(1, limit_rounding_by_targets(spectrum->vectors, scoring->y, tile, rows, y), PLAIN, y,
             PLAIN, 0, z);
  }
  scratch_release(mark);
  return z;
}

#include "data/targets.h"

#include <math.h>

#include "core/budget.h"
#include "core/job.h"
#include "core/tasks.h"
#include "linalg/prepared.h"

int targets_block(const Targets *y) {
  return y->read ? budget_fit(BUDGET_BLOCK, y->table.rows, y->count) : max_int(y->count, 1);
}

static bool is_loaded(const Targets *y, Index targets) {
  for (int t = 0; t < targets.count; t++)
    if (y->column_of[targets.at[t]] < 0) return false;
  return true;
}

static int compare_numbers(const void *context, int a, int b) {
  (void)context;
  return a - b;
}

void targets_load(Targets *y, Index targets) {
  if (!y->read || is_loaded(y, targets)) return;
  for (int t = 0; t < y->count; t++) y->column_of[t] = -1;
  void *const mark = scratch_mark();
  const Index ascending = index_sorted(targets, compare_numbers, NULL);
  y->table = y->read(y->context, ascending);
  for (int t = 0; t < ascending.count; t++) y->column_of[ascending.at[t]] = t;
  scratch_release(mark);
}

Matrix targets_take(const Targets *y, Index targets, Index rows) {
  const Matrix out = matrix_new(rows.count, targets.count);
  void *const mark = scratch_mark();
  const double *const factors = unless_all_ones(design_row_factors(y->design, rows), rows.count);
  for (int t = 0; t < targets.count; t++) {
    const int target = targets.at[t];
    double *const values = column(out, t);
    table_read(y->table, y->read ? y->column_of[target] : target, rows, y->centre[target], 1,
               values);
    if (factors) matrix_scale_rows(matrix_cols(out, t, 1), factors);
    for (int i = 0; i < rows.count && y->pattern[target] != 0; i++)
      if (isnan(values[i])) values[i] = 0;
  }
  scratch_release(mark);
  return out;
}

Matrix targets_take_raw(const Targets *y, Index targets, Index rows) {
  const Matrix out = matrix_new(rows.count, targets.count);
  for (int t = 0; t < targets.count; t++)
    table_read(y->table, y->read ? y->column_of[targets.at[t]] : targets.at[t], rows, 0, 1,
               column(out, t));
  return out;
}

bool target_tolerates_single(const Targets *y, int target, double squares, double weight) {
  const double max_ratio = 30;
  return squares <= max_ratio * weight * y->variance[target];
}

Matrix limit_rounding_by_targets(Matrix a, const Targets *y, Index targets, Index rows,
                                 Matrix values) {
  if (!matrix_is_single(a)) return a;
  const double *const factors = design_row_factors(y->design, rows);
  const double weight = vector_dot(factors, factors, rows.count);
  bool tolerates = true;
  for (int t = 0; t < targets.count && tolerates; t++)
    tolerates = target_tolerates_single(y, targets.at[t], column_squares(values, t), weight);
  return matrix_limit_rounding(a, tolerates);
}

int compare_patterns(const void *y, int a, int b) {
  return ((const Targets *)y)->pattern[a] - ((const Targets *)y)->pattern[b];
}

typedef struct {
  TileTask visit;
  const void *context;
  Index targets;
  int width;
} Tiling;

static void visit_tile(void *context, int item) {
  const Tiling *const tiling = context;
  tiling->visit(tiling->context, index_slice(tiling->targets, item * tiling->width, tiling->width));
}

void visit_tiles(TileTask visit, const void *context, Index targets, TileSize size, double work) {
  if (targets.count == 0) return;
  /* The same number of equal tiles for every worker, unless that makes them too narrow. */
  const int workers = min_int(task_workers(), size.workers);
  /* Inside a task, more tiles let the threads that finish early take some over. */
  const int width = inside_task() ? min_int(size.width, 4 * MIN_TILE) : size.width;
  const int fewest = piece_count(targets.count, width);
  const int tiles =
      max_int(fewest, min_int(workers * piece_count(fewest, workers),
                              max_int(min_int(workers, 2), targets.count / MIN_TILE)));
  Tiling tiling = {visit, context, targets, piece_count(targets.count, tiles)};
  run_limited_tasks(visit_tile, &tiling, piece_count(targets.count, tiling.width),
                    work * targets.count, size.workers);
}

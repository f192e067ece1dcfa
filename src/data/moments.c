#include "data/moments.h"

#include <math.h>

#include "core/budget.h"
#include "core/tasks.h"
#include "data/structured.h"
#include "linalg/products.h"

enum { MAX_TILE = 256, TILE_ELEMENTS = 1 << 18 };

typedef struct {
  const Targets *y;
  Index targets, rows;
  LevelRows a;
  Matrix out;
} Panel;

static void add_squares(Matrix y, Matrix out) {
  for (int t = 0; t < y.cols; t++)
    AT(out, out.rows - 1, t) += vector_dot(column(y, t), column(y, t), y.rows);
}

static void add_tile(const void *context, Index tile) {
  const Panel *const panel = context;
  const Matrix y = targets_take(panel->y, tile, panel->rows);
  const Matrix out = matrix_cols(panel->out, (int)(tile.at - panel->targets.at), tile.count);
  LevelRows a = panel->a;
  a.dense = limit_rounding_by_targets(a.dense, panel->y, tile, panel->rows, y);
  level_rows_add_moments(a, y, out);
  add_squares(y, out);
}

static void add_filled_rows(const RowSet *row_set, const Targets *y, Index targets, Index rows,
                            Matrix out) {
  const int depth = row_set_panel_rows(row_set, rows.count);
  /* A tile that stays in the cache, unless packing a wide panel again for each would cost more. */
  const int cached = min_int(MAX_TILE, TILE_ELEMENTS / depth);
  const TileSize size = budget_tile(depth, max_int(cached, row_set_width(row_set)));
  for (int first = 0; first < rows.count; first += depth) {
    void *const mark = scratch_mark();
    const Index part = index_slice(rows, first, depth);
    Panel panel = {y, targets, part, row_set_unrotated_rows(row_set, part), out};
    panel.a.dense = matrix_prepare(panel.a.dense, targets.count, row_set->has_single_moments);
    visit_tiles(add_tile, &panel, targets, size, (2.0 * panel.a.dense.cols + 100) * part.count);
    scratch_release(mark);
  }
}

/* The form shares each product among the threads, so the targets are not cut into tasks. */
static void add_structured_rows(const Structured *a, const Targets *y, Index targets, Index rows,
                                Matrix out) {
  const int width =
      even_size(targets.count, budget_fit(BUDGET_TILES, 4.0 * out.rows, 4 * MAX_TILE));
  const int depth = structured_panel_rows(a, rows.count, width);
  for (int first = 0; first < rows.count; first += depth)
    for (int left = 0; left < targets.count; left += width) {
      void *const mark = scratch_mark();
      const Index part = index_slice(rows, first, depth);
      const Matrix values = targets_take(y, index_slice(targets, left, width), part);
      structured_add_moments(a, part, values, matrix_cols(out, left, values.cols));
      add_squares(values, matrix_cols(out, left, values.cols));
      scratch_release(mark);
    }
}

/* `out` starts as zeros. */
static void add_rows(const RowSet *row_set, const Targets *y, Index targets, Index rows,
                     Matrix out) {
  void *const mark = scratch_mark();
  const Structured a = structured_of(row_set->design, row_set->basis);
  if (a.own_count > 0)
    add_structured_rows(&a, y, targets, rows, out);
  else
    add_filled_rows(row_set, y, targets, rows, out);
  scratch_release(mark);
  row_set_turn(row_set, TRANSPOSED, out);
}

static Matrix zero_moments(const RowSet *row_set, Index targets) {
  return matrix_zeros(row_set_width(row_set) + 1, targets.count);
}

Matrix moments_of_rows(const RowSet *row_set, Targets *y, Index targets, Index rows) {
  const Matrix out = zero_moments(row_set, targets);
  targets_load(y, targets);
  add_rows(row_set, y, targets, rows, out);
  return matrix_rows(out, 0, row_set_width(row_set));
}

Moments moments_new(const RowSet *row_set, Targets *y, Index targets, Splits splits, int *slot_of) {
  const int ids = splits.count > 0 ? splits.at[splits.count - 1].id + 1 : 0;
  Matrix *const train = NEW(Matrix, ids), *const test = NEW(Matrix, ids);
  const Matrix whole = zero_moments(row_set, targets);
  for (int k = 0; k < splits.count; k++) {
    test[splits.at[k].id] = zero_moments(row_set, targets);
    if (!splits.at[k].complement) train[splits.at[k].id] = zero_moments(row_set, targets);
  }
  for (int t = 0; t < targets.count; t++) slot_of[targets.at[t]] = t;
  const bool partition = splits_partition(splits, row_set->design, row_set->rows);
  for (int first = 0; first < targets.count; first += targets_block(y)) {
    const Index block = index_slice(targets, first, targets_block(y));
    const Matrix sum = matrix_cols(whole, first, block.count);
    targets_load(y, block);
    if (!partition) add_rows(row_set, y, block, row_set->rows, sum);
    for (const Split *split = splits.at; split < splits.at + splits.count; split++) {
      const Matrix held = matrix_cols(test[split->id], first, block.count);
      add_rows(row_set, y, block, split->test, held);
      if (partition) matrix_add(1, held, sum);
      if (!split->complement)
        add_rows(row_set, y, block, split->train,
                 matrix_cols(train[split->id], first, block.count));
    }
  }
  return (Moments){whole, train, test, slot_of};
}

double moments_size(const RowSet *row_set, Splits splits) {
  double sets = 1;
  for (int k = 0; k < splits.count; k++) sets += splits.at[k].complement ? 1 : 2;
  return sets * (row_set_width(row_set) + 1);
}

static Index slots(const Moments *moments, Index targets) {
  return index_take((Index){moments->slot_of, 0}, targets);
}

Matrix moments_test(const Moments *moments, const Split *split, Index targets) {
  return matrix_select_cols(moments->test[split->id], slots(moments, targets));
}

Matrix moments_train(const Moments *moments, const Split *split, Index targets) {
  const bool own = split && !split->complement;
  const Matrix out =
      matrix_take_cols(own ? moments->train[split->id] : moments->whole, slots(moments, targets));
  for (int t = 0; t < targets.count && split && !own; t++)
    matrix_add(-1, matrix_cols(moments->test[split->id], moments->slot_of[targets.at[t]], 1),
               matrix_cols(out, t, 1));
  return matrix_rows(out, 0, out.rows - 1);
}

void targets_square(Targets *y, Index targets, const double *factors, Matrix out) {
  const Index rows = y->design->rows;
  const int width =
      budget_fit(BUDGET_SWEEP, 2.0 * out.rows, min_int(targets_block(y), 4 * MAX_TILE));
  matrix_fill(out, 0);
  for (int first = 0; first < targets.count; first += width) {
    void *const mark = scratch_mark();
    const Index block = index_slice(targets, first, width);
    targets_load(y, block);
    const Matrix values = matrix_spread_rows(targets_take(y, block, rows), rows, out.rows);
    for (int t = 0; t < block.count; t++)
      vector_scale(column(values, t), values.rows, sqrt(factors[block.at[t]]));
    multiply_self(1, values, PLAIN, 1, out);
    scratch_release(mark);
  }
}

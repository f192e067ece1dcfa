#include "analysis/agreement.h"

#include <math.h>

#include "core/routes.h"
#include "cost/feature_cost.h"
#include "linalg/products.h"

/* Keeps the statistic finite when a shuffle puts a whole column into the covariates' span. */
static const double LEAST_LENGTH = 1e-12;

/* One view of some columns that have the same rows. */
typedef struct {
  Matrix unit;  /* positions x columns */
  Matrix lanes; /* LANE x (positions of the first lane, then of the next), if there are lanes */
} View;

typedef struct {
  const Sample *sample;
  View *views;
  bool has_lanes;
} ColumnGroup;

struct Tile {
  const Views *source;
  ColumnGroup *groups; /* one for all columns, or one for each */
  int group_count;
  const int *identity; /* the order of any number of slots or positions that do not move */
};

/* A batch of one view's shuffles. The `rows` are formed only for lanes. */
typedef struct {
  const int *slots[BATCH], *rows[BATCH];
  Matrix overlaps; /* Q'e: coordinates x (shuffles of the first column, then of the next) */
} Orders;

const Sample *sample_new(const Views *views, int col) {
  const int n = views->tables[0].rows;
  bool *const is_known = NEW(bool, n);
  double *const buffer = NEW(double, n);
  for (int v = 0; v < views->count; v++) {
    const double *const values = table_column(views->tables[v], col, buffer);
    for (int i = 0; i < n; i++) is_known[i] = (v == 0 || is_known[i]) && !isnan(values[i]);
  }
  Sample *const sample = NEW(Sample, 1);
  sample->layout = layout_new(views->runs, views->slots, is_known);
  sample->span = span_new(views->covariates, &sample->layout);
  if (sample->span.basis.levels.count > 0) route_note(ROUTE_LEVELS);
  return sample;
}

static Matrix lane_of(const View *view, int lane) {
  return matrix_view(view->lanes.data + (size_t)lane * LANE * (size_t)view->unit.rows, LANE,
                     view->unit.rows);
}

static ColumnGroup group_new(const Views *source, Index columns) {
  const Sample *const sample = source->shared ? source->shared : sample_new(source, columns.at[0]);
  const ColumnGroup group = {sample, NEW_ZEROED(View, source->count),
                             !choose_by_column(columns.count)};
  if (!group.has_lanes) route_note(ROUTE_BY_COLUMN);
  for (int v = 0; v < source->count; v++) {
    View *const view = &group.views[v];
    view->unit = span_residuals(&sample->span, &sample->layout, source->tables[v], columns);
    if (!group.has_lanes) continue;
    view->lanes = matrix_zeros(LANE * piece_count(columns.count, LANE), view->unit.rows);
    for (int j = 0; j < columns.count; j++)
      for (int i = 0; i < view->unit.rows; i++)
        AT(lane_of(view, j / LANE), j % LANE, i) = AT(view->unit, i, j);
  }
  return group;
}

/* The seeds are used in turn, and again with the count of such turns in their upper bits. */
static uint64_t seed_of(const Views *source, int view, int permutation) {
  const int *const seeds = source->seeds + (size_t)(view - 1) * (size_t)source->seed_count;
  const uint64_t turn = (uint64_t)(permutation / source->seed_count);
  return (turn << 32) + (uint64_t)seeds[permutation % source->seed_count];
}

static const int *expand_slots(Slots slots, const int *sources, int length) {
  int *const rows = NEW(int, length), row = 0;
  for (int slot = 0; slot < slots.total; slot++)
    for (int i = 0; i < slots.size; i++) rows[row++] = sources[slot] * slots.size + i;
  for (; row < length; row++) rows[row] = row;
  return rows;
}

/* `sums` gets the products of the levels with a shuffled lane, as LANE x levels. */
static void sum_lane_by_level(Levels levels, Matrix lane, const int *order, Matrix sums) {
  matrix_fill(sums, 0);
  for (int i = 0; i < lane.cols; i++) {
    if (levels.of_row[i] < 0) continue;
    const double entry = levels.entries[i], *const values = column(lane, order[i]);
    double *const sum = column(sums, levels.of_row[i]), totals[LANE];
    /* The compiler uses vector instructions only if all loads precede the stores. */
#pragma GCC unroll 8
    for (int k = 0; k < LANE; k++) totals[k] = sum[k] + entry * values[k];
#pragma GCC unroll 8
    for (int k = 0; k < LANE; k++) sum[k] = totals[k];
  }
}

/* Q'e for every shuffle and column is one product, if Q's rows are moved the opposite way. */
static void overlaps_by_moving_basis(LevelRows basis, const View *view, const Orders *orders,
                                     int count) {
  const Matrix dense = basis.dense, moved = matrix_new(dense.rows, dense.cols * count);
  const Matrix overlaps = orders->overlaps, sums = matrix_new(LANE, basis.levels.count);
  for (int s = 0; s < count; s++)
    for (int k = 0; k < dense.cols; k++)
      for (int i = 0; i < dense.rows; i++)
        AT(moved, orders->rows[s][i], s * dense.cols + k) = AT(dense, i, k);
  matrix_copy(
      matrix_view(product(moved, TRANSPOSED, view->unit, PLAIN).data, dense.cols, overlaps.cols),
      matrix_rows(overlaps, sums.cols, dense.cols));
  for (int first = 0; first < view->unit.cols && sums.cols > 0; first += LANE)
    for (int s = 0; s < count; s++) {
      sum_lane_by_level(basis.levels, lane_of(view, first / LANE), orders->rows[s], sums);
      for (int j = first; j < min_int(first + LANE, view->unit.cols); j++)
        for (int k = 0; k < sums.cols; k++) AT(overlaps, k, j * count + s) = AT(sums, j - first, k);
    }
}

/* Columns that are fewer than the terms cost less to move. */
static void overlaps_by_moving_columns(LevelRows basis, Slots slots, Matrix unit,
                                       const Orders *orders, int count) {
  const Matrix moved = matrix_new(unit.rows, count);
  for (int j = 0; j < unit.cols; j++) {
    for (int s = 0; s < count; s++) {
      const double *const from = column(unit, j);
      double *to = column(moved, s);
      for (int slot = 0; slot < slots.total; slot++)
        for (int i = 0; i < slots.size; i++) *to++ = from[orders->slots[s][slot] * slots.size + i];
      for (int i = slots.total * slots.size; i < unit.rows; i++) *to++ = from[i];
    }
    level_rows_add_moments(basis, moved, matrix_cols(orders->overlaps, j * count, count));
  }
}

/* `shuffles` has `count` of them. If it is NULL, the rows stay, and Q'e is 0 and has no rows. */
static Orders orders_new(const Tile *tile, const ColumnGroup *group, const View *view,
                         const Shuffle *shuffles, int count) {
  const Slots slots = tile->source->slots;
  const CovariateSpan *const span = &group->sample->span;
  const Matrix unit = view->unit;
  Orders orders = {.overlaps =
                       matrix_zeros(shuffles ? span_coordinate_count(span) : 0, count * unit.cols)};
  for (int s = 0; s < count; s++) {
    orders.slots[s] = orders.rows[s] = tile->identity;
    if (!shuffles) continue;
    orders.slots[s] = layout_sources(&group->sample->layout, slots, shuffles[s]);
    if (group->has_lanes) orders.rows[s] = expand_slots(slots, orders.slots[s], unit.rows);
  }
  if (orders.overlaps.rows == 0) return orders;
  if (group->has_lanes && unit.cols >= span->basis.dense.cols)
    overlaps_by_moving_basis(span->basis, view, &orders, count);
  else
    overlaps_by_moving_columns(span->basis, slots, unit, &orders, count);
  span_complete_coordinates(span, orders.overlaps);
  return orders;
}

static void lane_products(Matrix a, const int *a_order, Matrix b, const int *b_order, double *out) {
  double sums[LANE] = {0};
  for (int i = 0; i < a.cols; i++) {
    const double *const left = column(a, a_order[i]), *const right = column(b, b_order[i]);
#pragma GCC unroll 8
    for (int k = 0; k < LANE; k++) sums[k] += left[k] * right[k];
  }
  for (int k = 0; k < LANE; k++) out[k] = sums[k];
}

/* The inner product of two columns of `length` positions, whose slots are in these orders. */
static double column_product(Slots slots, int length, const double *a, const int *a_order,
                             const double *b, const int *b_order) {
  /* Several slots at once, so that additions need not wait for each other. */
  enum { TOGETHER = 4 };
  const size_t size = (size_t)slots.size;
  const int moving = slots.total * slots.size;
  double sums[TOGETHER] = {vector_dot(a + moving, b + moving, length - moving)};
  int slot = 0;
  for (; slot + TOGETHER <= slots.total; slot += TOGETHER)
    for (size_t i = 0; i < size; i++)
#pragma GCC unroll 4
      for (int k = 0; k < TOGETHER; k++)
        sums[k] += a[a_order[slot + k] * size + i] * b[b_order[slot + k] * size + i];
  for (; slot < slots.total; slot++)
    sums[0] += vector_dot(a + a_order[slot] * size, b + b_order[slot] * size, slots.size);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/* The pair's term, from the `inner` product and column `at` of the two views' overlaps. */
static double adjust_product(double inner, Matrix a, Matrix b, int at) {
  if (b.rows == 0) return inner;
  const double *const left = column(a, at), *const right = column(b, at);
  return (inner - vector_dot(left, right, a.rows)) /
         sqrt(fmax(1 - vector_dot(left, left, a.rows), LEAST_LENGTH) *
              fmax(1 - vector_dot(right, right, b.rows), LEAST_LENGTH));
}

/* Adds the term of the views `w` and `v` to `statistics`, which is shuffles x columns. */
static void add_pair(Slots slots, const ColumnGroup *group, const Orders *orders, int w, int v,
                     Matrix statistics) {
  const View *const a = &group->views[w], *const b = &group->views[v];
  const int width = group->has_lanes ? LANE : 1;
  for (int first = 0; first < statistics.cols; first += width) {
    for (int s = 0; s < statistics.rows; s++) {
      double products[LANE];
      if (group->has_lanes)
        lane_products(lane_of(a, first / LANE), orders[w].rows[s], lane_of(b, first / LANE),
                      orders[v].rows[s], products);
      else
        products[0] =
            column_product(slots, a->unit.rows, column(a->unit, first), orders[w].slots[s],
                           column(b->unit, first), orders[v].slots[s]);
      for (int j = first; j < min_int(first + width, statistics.cols); j++)
        AT(statistics, s, j) += adjust_product(products[j - first], orders[w].overlaps,
                                               orders[v].overlaps, j * statistics.rows + s);
    }
  }
}

/* `shuffles` is NULL, or has BATCH for each view after the first. */
static void compute_agreement(const Tile *tile, const Shuffle *shuffles, Matrix statistics) {
  const int width = statistics.cols / tile->group_count;
  matrix_fill(statistics, 0);
  for (int g = 0; g < tile->group_count; g++) {
    void *const mark = scratch_mark();
    const ColumnGroup *const group = &tile->groups[g];
    Orders *const orders = NEW(Orders, tile->source->count);
    for (int v = 0; v < tile->source->count; v++) {
      const Shuffle *const own = shuffles && v > 0 ? shuffles + (size_t)(v - 1) * BATCH : NULL;
      orders[v] = orders_new(tile, group, &group->views[v], own, statistics.rows);
      for (int w = 0; w < v; w++)
        add_pair(tile->source->slots, group, orders, w, v,
                 matrix_cols(statistics, g * width, width));
    }
    scratch_release(mark);
  }
}

const Tile *tile_new(const Views *views, Index columns, Matrix observed) {
  const int width = views->shared ? columns.count : 1, count = columns.count / width;
  const int max_length = views->slots.total * views->slots.size + views->runs.rows.count;
  Tile *const tile = NEW(Tile, 1);
  *tile = (Tile){views, NEW(ColumnGroup, count), count, index_range(0, max_length).at};
  for (int g = 0; g < count; g++)
    tile->groups[g] = group_new(views, index_slice(columns, g * width, width));
  compute_agreement(tile, NULL, observed);
  return tile;
}

void tile_permute(const Tile *tile, int first, Matrix statistics) {
  const Views *const source = tile->source;
  for (int done = 0; done < statistics.rows; done += BATCH) {
    void *const mark = scratch_mark();
    const int count = min_int(BATCH, statistics.rows - done);
    Shuffle *const shuffles = NEW(Shuffle, (size_t)(source->count - 1) * BATCH);
    for (int v = 1; v < source->count; v++)
      for (int s = 0; s < count; s++)
        shuffles[(v - 1) * BATCH + s] =
            shuffle_slots(source->slots, seed_of(source, v, first + done + s));
    compute_agreement(tile, shuffles, matrix_rows(statistics, done, count));
    scratch_release(mark);
  }
}

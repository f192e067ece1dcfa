/* Each step draws a few candidates in proportion to their squared distance from the nearest chosen
 * point, and keeps the one that leaves the smallest sum of those distances. Distances come from
 * differences, so that a copy of a chosen row is at exactly 0 and is never drawn. */
#include "kernel/inducing.h"

#include <math.h>

#include "core/budget.h"
#include "core/tasks.h"
#include "features/sparse/form.h"
#include "kernel/wide.h"

/* A strip of rows fills the vector registers, and a tile is a whole number of strips. Tiles do not
 * depend on threads or memory, and so neither do the points. */
enum { STRIP = 16, TILE_STRIPS = 17, TILE_ELEMENTS = 1 << 15, TASK_TILES = 16 };

typedef struct {
  const Kernel *kernel;
  Index rows;
  int tile_rows, tiles, width;
  Matrix cache;   /* a column per tile: its scaled rows, if memory allows */
  Matrix reach;   /* a column per tile: per candidate, each row's distance were it chosen too */
  Matrix sums;    /* tiles by candidates: the sums of `reach` */
  int best;       /* the last step's choice among the candidates, or -1 */
  Index tried;    /* this step's candidates */
  Matrix scaled;  /* and their scaled rows */
  Entries sparse; /* if it has `starts`, the rows are these, and none is filled in */
} Seeding;

static Index tile_rows(const Seeding *seeding, int tile) {
  return index_slice(seeding->rows, tile * seeding->tile_rows, seeding->tile_rows);
}

static double *reach_of(const Seeding *seeding, int tile, int candidate) {
  return &AT(seeding->reach, (size_t)candidate * (size_t)seeding->tile_rows, tile);
}

static double gram_entry(const Features *gram, int row, int col) {
  double value = 0;
  features_read_raw(gram, col, (Index){&row, 1}, &value);
  return value;
}

/* A precomputed kernel has no columns to measure, so its own distance serves. */
static void gram_distances(const Features *gram, Index rows, int candidate, double *out) {
  const double own = gram_entry(gram, candidate, candidate);
  for (int i = 0; i < rows.count; i++) {
    const int row = rows.at[i];
    out[i] = fmax(0, gram_entry(gram, row, row) + own - 2 * gram_entry(gram, row, candidate));
  }
}

/* The last tile is padded with zeros. */
static Matrix scaled_tile(const Seeding *seeding, int tile) {
  const Index rows = tile_rows(seeding, tile);
  const bool cached = seeding->cache.data != NULL;
  const Matrix scaled =
      cached ? matrix_view(column(seeding->cache, tile), seeding->tile_rows, seeding->width)
             : matrix_new(seeding->tile_rows, seeding->width);
  if (cached && seeding->best >= 0) return scaled;
  matrix_fill(matrix_rows(scaled, rows.count, scaled.rows - rows.count), 0);
  features_fill(&seeding->kernel->left, rows, 0, NULL, matrix_rows(scaled, 0, rows.count));
  return scaled;
}

INLINED void row_distances(Matrix rows, Matrix point, double *out) {
  for (int first = 0; first < rows.rows; first += STRIP) {
    double sums[STRIP] = {0};
    for (int j = 0; j < rows.cols; j++) {
      const double *const values = column(rows, j) + first, own = AT(point, 0, j);
#pragma GCC unroll 16
      for (int i = 0; i < STRIP; i++) sums[i] += (values[i] - own) * (values[i] - own);
    }
#pragma GCC unroll 16
    for (int i = 0; i < STRIP; i++) out[first + i] = sums[i];
  }
}

/* Lowers `reach` to `nearest`, and returns its sum. */
INLINED double lower_to(const double *nearest, int count, double *reach) {
#pragma omp simd
  for (int i = 0; i < count; i++) reach[i] = reach[i] < nearest[i] ? reach[i] : nearest[i];
  double sums[STRIP] = {0}, sum = 0;
  for (int first = 0; first < count; first += STRIP) {
#pragma GCC unroll 16
    for (int i = 0; i < STRIP; i++) sums[i] += reach[first + i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < STRIP; i++) sum += sums[i];
  return sum;
}

INLINED void try_on_tile(const Seeding *seeding, int tile) {
  double nearest[STRIP * TILE_STRIPS] = {0};
  const Index rows = tile_rows(seeding, tile);
  const Matrix scaled = scaled_tile(seeding, tile), known = matrix_view(nearest, rows.count, 1);
  if (seeding->best < 0)
    matrix_fill(known, INFINITY);
  else
    matrix_copy(matrix_view(reach_of(seeding, tile, seeding->best), rows.count, 1), known);
  for (int j = 0; j < seeding->tried.count; j++) {
    double *const reach = reach_of(seeding, tile, j);
    row_distances(scaled, matrix_rows(seeding->scaled, j, 1), reach);
    if (seeding->kernel->kind == KERNEL_PRECOMPUTED)
      gram_distances(&seeding->kernel->left, rows, seeding->tried.at[j], reach);
    for (int i = 0; i < rows.count && seeding->sparse.starts; i++)
      reach[i] = entries_distance(seeding->sparse, rows.at[i], seeding->tried.at[j]);
    AT(seeding->sums, tile, j) = lower_to(nearest, scaled.rows, reach);
  }
}

WIDE void try_on_tile_wide(const Seeding *seeding, int tile) {
  try_on_tile(seeding, tile);
}

static void try_on_tiles(void *context, int item) {
  const Seeding *const seeding = context;
  for (int tile = item * TASK_TILES; tile < min_int(seeding->tiles, (item + 1) * TASK_TILES);
       tile++) {
    void *const mark = scratch_mark();
    if (HAS_WIDE)
      try_on_tile_wide(seeding, tile);
    else
      try_on_tile(seeding, tile);
    scratch_release(mark);
  }
}

/* Returns the sum of distances that the best candidate leaves. */
static double try_candidates(Seeding *seeding) {
  /* Two candidates that serve only each other tie exactly; rounding must not choose. */
  const double tie = 1e-9;
  const Entries sparse = seeding->sparse;
  const double entries = sparse.starts ? (double)sparse.starts[sparse.cols] / sparse.cols : 0;
  const double work =
      (double)seeding->rows.count * seeding->tried.count * (seeding->width + 2 * entries + 2);
  features_fill(&seeding->kernel->left, seeding->tried, 0, NULL,
                matrix_rows(seeding->scaled, 0, seeding->tried.count));
  run_loops(try_on_tiles, seeding, piece_count(seeding->tiles, TASK_TILES), work);
  double least = INFINITY;
  seeding->best = 0;
  for (int j = 0; j < seeding->tried.count; j++) {
    double total = 0;
    for (int tile = 0; tile < seeding->tiles; tile++) total += AT(seeding->sums, tile, j);
    if (total < (1 - tie) * least) {
      least = total;
      seeding->best = j;
    }
  }
  return least;
}

/* The entry in which a running sum passes `*target`, which is left as the part within it. */
static int locate(const double *weights, int count, double *target) {
  int found = 0;
  for (int i = 0; i < count; i++) {
    if (!(weights[i] > 0)) continue;
    found = i;
    if (*target < weights[i]) break;
    *target -= weights[i];
  }
  return found;
}

static int draw_row(const Seeding *seeding, double target) {
  const int tile = locate(column(seeding->sums, seeding->best), seeding->tiles, &target);
  const Index rows = tile_rows(seeding, tile);
  return rows.at[locate(reach_of(seeding, tile, seeding->best), rows.count, &target)];
}

Index choose_inducing(const Kernel *kernel, Index rows, Matrix draws) {
  int *const chosen = NEW(int, draws.cols);
  void *const mark = scratch_mark();
  int *const tried = NEW(int, draws.rows);
  Seeding seeding = {.kernel = kernel, .rows = rows, .best = -1, .tried = {tried, 1}};
  const bool unfilled = kernel->kind == KERNEL_PRECOMPUTED ||
                        sparse_rows_for_distances(&kernel->left, &seeding.sparse);
  seeding.width = unfilled ? 0 : kernel->left.cols;
  seeding.tile_rows =
      STRIP * max_int(1, min_int(TILE_STRIPS, TILE_ELEMENTS / STRIP / (seeding.width + 1)));
  seeding.tiles = piece_count(rows.count, seeding.tile_rows);
  seeding.reach = matrix_new(seeding.tile_rows * draws.rows, seeding.tiles);
  seeding.sums = matrix_new(seeding.tiles, draws.rows);
  seeding.scaled = matrix_new(draws.rows, seeding.width);
  if (budget_fit(BUDGET_SYSTEMS, seeding.width, rows.count) == rows.count)
    seeding.cache = matrix_new(seeding.tile_rows * seeding.width, seeding.tiles);

  tried[0] = rows.at[min_int(rows.count - 1, (int)(AT(draws, 0, 0) * rows.count))];
  int count = 0;
  for (;;) {
    progress_stage(1.0 / draws.cols, 1);
    const double total = try_candidates(&seeding);
    chosen[count++] = tried[seeding.best];
    if (count == draws.cols || !(total > 0)) break;
    seeding.tried.count = draws.rows;
    for (int j = 0; j < draws.rows; j++) tried[j] = draw_row(&seeding, AT(draws, j, count) * total);
  }
  scratch_release(mark);
  return (Index){chosen, count};
}

#include "ridge/holdout/leave_out/screen.h"

#include <string.h>

#include "core/budget.h"
#include "core/tasks.h"
#include "ridge/holdout/leave_out/bounds.h"

/* A tile is wide enough for U'y to run at full speed. It is filtered in strips, since the terms of
 * more targets leave the cache before they are mixed. */
enum { MAX_TILE = 192, MAX_STRIP = 48 };

typedef struct {
  Single coordinates, solvers; /* U[rows, ], and as in Chunk */
  Pool *pool;
} SingleChunk;

typedef struct {
  const Pass *pass;
  const TargetBlock *block;
  SingleChunk *chunks;
  SingleFilter filter;
  Margins margins;
  Single vectors; /* no columns if the coordinates are computed in double precision */
  int strip_width;
} Screen;

/* A tile of targets, each scaled to length 1 so that it fits the range of a float. */
typedef struct {
  const Screen *screen;
  Index targets;
  const double *lengths;
  Single y, z;
  int alphas;
  Squares *squares; /* alphas x targets */
  bool *open;       /* likewise: not ruled out yet */
} Tile;

static size_t cell(const Tile *tile, int alpha, int t) {
  return (size_t)t * (size_t)tile->alphas + (size_t)alpha;
}

static int slot_of(const Tile *tile, int t) {
  return tile->screen->pass->scoring->sums->slot_of[tile->targets.at[t]];
}

static double least_of(const Tile *tile, int alpha, int t) {
  return tile->lengths[t] * tile->lengths[t] *
         least_error(&tile->screen->margins, alpha, &tile->squares[cell(tile, alpha, t)]);
}

static void judge(const Tile *tile, int alpha, int t) {
  const Pass *const pass = tile->screen->pass;
  const Screening *const screening = pass->scoring->screening;
  const int slot = slot_of(tile, t);
  const double earlier = AT(screening->least, pass->range.first + alpha, slot);
  tile->open[cell(tile, alpha, t)] = !(earlier + least_of(tile, alpha, t) > screening->bars[slot]);
}

static Single single_coordinates(const Screen *screen, const Tile *tile) {
  const Pass *const pass = screen->pass;
  if (screen->vectors.cols == 0) {
    const Matrix z =
        scoring_coordinates(pass->scoring, screen->block, pass->spectrum, NULL, tile->targets);
    const Matrix kept = pass->scoring->screening->coordinates;
    for (int t = 0; t < z.cols && kept.cols > 0; t++)
      matrix_copy(matrix_cols(z, t, 1), matrix_cols(kept, slot_of(tile, t), 1));
    for (int t = 0; t < z.cols; t++)
      vector_scale(column(z, t), z.rows, tile->lengths[t] > 0 ? 1 / tile->lengths[t] : 0);
    return single_of(z);
  }
  const Single z = single_new(screen->vectors.rows, tile->targets.count);
  single_multiply(screen->vectors, tile->y, z);
  return z;
}

static Tile tile_new(const Screen *screen, Index targets) {
  const Scoring *const scoring = screen->pass->scoring;
  const Matrix y = targets_take(scoring->y, targets, scoring->row_set->rows);
  Tile tile = {screen, targets, normalise_columns(y), .alphas = screen->pass->range.count};
  tile.y = single_of(y);
  tile.z = single_coordinates(screen, &tile);
  tile.squares = squares_new(&screen->margins, tile.z);
  tile.open = NEW(bool, cell(&tile, 0, targets.count));
  for (int t = 0; t < targets.count; t++)
    for (int a = 0; a < tile.alphas; a++) judge(&tile, a, t);
  return tile;
}

/* From the first to the last alpha that is open for any of these columns of the tile. */
static AlphaRange open_alphas(const Tile *tile, Index columns) {
  int first = tile->alphas, end = 0;
  for (int j = 0; j < columns.count; j++)
    for (int a = 0; a < tile->alphas; a++) {
      if (!tile->open[cell(tile, a, columns.at[j])]) continue;
      first = min_int(first, a);
      end = max_int(end, a + 1);
    }
  return (AlphaRange){first, max_int(end - first, 0)};
}

static int compare_ends(const void *ends, int a, int b) {
  return ((const int *)ends)[a] - ((const int *)ends)[b];
}

/* The columns with an alpha still open, in an order that lets a strip skip the larger alphas. */
static Index open_columns(const Tile *tile) {
  int *const columns = NEW(int, tile->targets.count), *const ends = NEW(int, tile->targets.count);
  int count = 0;
  for (int t = 0; t < tile->targets.count; t++) {
    const AlphaRange range = open_alphas(tile, (Index){&t, 1});
    ends[t] = range.first + range.count;
    if (range.count > 0) columns[count++] = t;
  }
  return index_sorted((Index){columns, count}, compare_ends, ends);
}

static void solve_rows(const Chunk *chunk, float *solvers, Single filtered, Single out) {
  const bool single_rows = chunk->splits.count == chunk->rows.count;
  for (int t = 0; t < out.cols && single_rows; t++) {
    const float *const from = single_column(filtered, t);
    float *const to = single_column(out, t);
#pragma omp simd
    for (int i = 0; i < out.rows; i++) to[i] = solvers[i] * from[i];
  }
  for (SplitCursor at = first_split(chunk); at.size > 0 && !single_rows; next_split(chunk, &at))
    single_multiply((Single){solvers + at.offset, at.size, at.size, at.size},
                    single_block(filtered, at.row, 0, at.size, out.cols),
                    single_block(out, at.row, 0, at.size, out.cols));
}

static double scaled_squares(const float *values, int count, float factor) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
  for (int i = 0; i < count; i++) sum += (factor * values[i]) * (factor * values[i]);
  return (double)sum;
}

/* Takes the strip's open targets through chunk `c` at one alpha. `filtered` is what the filter gave
 * for the whole strip, and `workspace` is of the same shape. Both are overwritten. */
static void screen_alpha(const Tile *tile, Index strip, int c, int alpha, Single filtered,
                         Single workspace) {
  const Screen *const screen = tile->screen;
  const Chunk *const chunk = &screen->pass->op.chunks[c];
  const int m = filtered.rows;
  int open[MAX_STRIP], count = 0;
  for (int j = 0; j < strip.count; j++) {
    const int t = strip.at[j];
    if (!tile->open[cell(tile, alpha, t)]) continue;
    float *const to = single_column(filtered, count);
    const float *const y = single_column(tile->y, t);
    if (count < j) memcpy(to, single_column(filtered, j), sizeof(float) * (size_t)m);
    if (screen->filter.filter.less_identity)
      for (int i = 0; i < m; i++) to[i] += y[chunk->positions.at[i]];
    open[count++] = t;
  }
  if (count == 0) return;
  workspace.cols = count;
  solve_rows(chunk, single_column(screen->chunks[c].solvers, alpha), filtered, workspace);
  const float per_top = (float)(1 / screen->margins.tops[alpha]);
  for (int j = 0; j < count; j++) {
    Squares *const squares = &tile->squares[cell(tile, alpha, open[j])];
    squares->filtered += scaled_squares(single_column(filtered, j), m, per_top);
    squares->solved += scaled_squares(single_column(workspace, j), m, 1);
    judge(tile, alpha, open[j]);
  }
}

static void screen_strip(const Tile *tile, Index strip, int c) {
  void *const mark = scratch_mark();
  const Single rows = tile->screen->chunks[c].coordinates;
  const AlphaRange range = open_alphas(tile, strip);
  const SingleFilter filter = single_filter_slice(&tile->screen->filter, range.first, range.count);
  const Single filtered = single_filter_apply(
      &filter, rows, single_filter_expand(&filter, single_take_cols(tile->z, strip)));
  const Single workspace = single_new(rows.rows, strip.count);
  for (int a = 0; a < range.count; a++)
    screen_alpha(
        tile, strip, c, range.first + a,
        (Single){single_column(filtered, a), workspace.rows, workspace.cols, workspace.stride},
        workspace);
  scratch_release(mark);
}

static void screen_tile(const void *context, Index targets) {
  const Screen *const screen = context;
  const Pass *const pass = screen->pass;
  const Screening *const screening = pass->scoring->screening;
  const Tile tile = tile_new(screen, targets);
  for (int c = 0; c < pass->op.chunk_count; c++) {
    if (chunk_is_singular(&pass->op.chunks[c])) continue;
    void *const mark = scratch_mark();
    const Index columns = open_columns(&tile);
    const int width = even_size(columns.count, screen->strip_width);
    for (int first = 0; first < columns.count; first += width)
      screen_strip(&tile, index_slice(columns, first, width), c);
    scratch_release(mark);
  }
  const bool is_well_conditioned = !leave_out_is_singular(&pass->op);
  for (int t = 0; t < targets.count; t++)
    for (int a = 0; a < tile.alphas; a++) {
      const Squares *const squares = &tile.squares[cell(&tile, a, t)];
      const int alpha = pass->range.first + a, slot = slot_of(&tile, t);
      const double scale = tile.lengths[t] * tile.lengths[t];
      const bool is_bounded = is_well_conditioned && tile.open[cell(&tile, a, t)];
      AT(screening->least, alpha, slot) += least_of(&tile, a, t);
      AT(screening->most, alpha, slot) +=
          is_bounded ? scale * most_error(&screen->margins, a, squares) : INFINITY;
      if (screening->estimates.rows > 0)
        AT(screening->estimates, alpha, slot) +=
            scale * estimate_error(&screen->margins, a, squares);
    }
}

static void screen_block(void *context, const TargetBlock *block) {
  Screen *const screen = context;
  const Pass *const pass = screen->pass;
  const double rows = pass->scoring->row_set->rows.count, rank = pass->spectrum->rank;
  screen->block = block;
  targets_load(pass->scoring->y, block->targets);
  /* A strip is as wide as a tile in double precision, and so takes half of the tiles' memory. */
  const TileSize size =
      budget_tile(2 * (1.5 * rows + 2.5 * rank + 7.0 * pass->range.count), MAX_TILE);
  visit_tiles(screen_tile, screen, block->targets, size,
              10.0 * pass->op.widest * pass->op.chunk_count * rank);
}

static void round_chunk(void *context, int c) {
  const Screen *const screen = context;
  SingleChunk *const chunk = &screen->chunks[c];
  Pool *const outer = scratch_enter(chunk->pool);
  chunk->coordinates = single_of_transposed(screen->pass->coordinates[c]);
  chunk->solvers = single_of(screen->pass->op.chunks[c].solvers);
  scratch_enter(outer);
}

void screen_pass(const Pass *pass) {
  void *const mark = scratch_mark();
  const Spectrum *const spectrum = pass->spectrum;
  Screening *const screening = pass->scoring->screening;
  const bool needs_estimates = screening->estimates.rows > 0;
  const Filter coarse = filter_new(spectrum, scoring_alphas(pass->scoring, pass->range), RESIDUAL,
                                   needs_estimates ? ESTIMATE_TOLERANCE : SCREEN_TOLERANCE);
  const bool is_exact = spectrum->source == FROM_CROSS || needs_estimates;
  const int vectors = is_exact ? 0 : spectrum->vectors.cols;
  Screen screen = {.pass = pass,
                   .chunks = NEW(SingleChunk, pass->op.chunk_count),
                   .filter = single_filter_new(coarse),
                   .margins = margins_new(pass, &coarse, is_exact),
                   .vectors = single_of(matrix_cols(spectrum->vectors, 0, vectors)),
                   .strip_width = min_int(
                       MAX_STRIP, filter_tile_size(&coarse, spectrum, pass->op.widest).width)};
  if (needs_estimates && (leave_out_is_singular(&pass->op) ||
                          !(get_typical_range(&screen.margins) < MAX_ESTIMATE_RANGE))) {
    matrix_fill(screening->most, INFINITY);
    /* They stay unset, and a short grid's whole curve still counts as a narrow window. */
    screening->coordinates.cols = 0;
    scratch_release(mark);
    return;
  }
  for (int c = 0; c < pass->op.chunk_count; c++) screen.chunks[c].pool = pool_new();
  run_loops(round_chunk, &screen, pass->op.chunk_count,
            (double)pass->op.widest * pass->op.chunk_count * spectrum->rank);
  Scoring complete = *pass->scoring;
  complete.incomplete.count = 0;
  scoring_visit_blocks(&complete, (Splits){NULL, 0}, screen_block, &screen);
  scratch_release(mark);
}

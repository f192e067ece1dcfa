#include "ridge/search/local_leave_out.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "linalg/products.h"
#include "ridge/holdout/leave_out/contenders.h"
#include "ridge/holdout/leave_out/pass.h"
#include "ridge/search/local_search.h"
#include "ridge/solve/rounding.h"

enum { MAX_TILE = 512, DONE = -1, SINGULAR = -2 };

/* The passes of single alphas, made when first asked for. As many are kept as memory allows. */
typedef struct {
  Pass layout, *passes;    /* by alpha */
  const LowRank *low_rank; /* or NULL */
  Pool **pools;
  bool *held;
  int capacity, count;
  double work;    /* of making one */
  Index building; /* the alphas being made */
} PassCache;

typedef enum { ABSENT, ROUNDED, EXACT } Accuracy;

/* Some targets' searches. The arrays go by their positions in `targets`. */
typedef struct {
  const Sweep *sweep;
  int candidate;
  const Scoring *scoring;
  const Spectrum *spectrum; /* prepared */
  PassCache *cache;
  Index targets;
  Matrix z,
      solutions; /* the solutions are laid out as in solver.h, each at its best alpha so far */
  Matrix scores, errors; /* alphas x targets */
  bool *seen;            /* likewise */
  int *next;             /* an alpha, DONE or SINGULAR */
  Accuracy *accuracies;  /* of z */
} LocalSearches;

/* Other metrics need the predictions, which can be a small difference of y and its residuals. */
static bool can_round(const Scoring *scoring, const Spectrum *spectrum) {
  return spectrum->source == FROM_GRAM && metric_is_squared_error(scoring->sums->metric);
}

/* Terms beyond the intercept can make a block nearly singular at any alpha. */
static bool has_single_blocks(const Pass *layout, double alpha) {
  const RowSet *const row_set = layout->scoring->row_set;
  return can_round(layout->scoring, layout->spectrum) &&
         row_set->basis.cols == row_set->design->intercept &&
         spectrum_tolerates_single(layout->spectrum, alpha);
}

static void build_pass(void *context, int item) {
  const PassCache *const cache = context;
  const int alpha = cache->building.at[item];
  const Pass *const layout = &cache->layout;
  const AlphaRange range = {alpha, 1};
  Pool *const outer = scratch_enter(cache->pools[alpha]);
  const Alphas only = scoring_alphas(layout->scoring, range);
  if (cache->low_rank) {
    cache->passes[alpha] = low_rank_pass(cache->low_rank, layout, alpha);
  } else {
    Filter filter = filter_new(layout->spectrum, only, RESIDUAL, 0);
    filter.has_single_blocks = has_single_blocks(layout, only.at[0]);
    cache->passes[alpha] = pass_at_alphas(layout, filter, range);
  }
  scratch_enter(outer);
}

/* Makes sure that the cache holds these ascending alphas, which are no more than it has capacity
 * for.
 */
static void hold_passes(PassCache *cache, Index alphas) {
  int *const missing = NEW(int, alphas.count);
  int count = 0;
  for (int k = 0; k < alphas.count; k++)
    if (!cache->held[alphas.at[k]]) missing[count++] = alphas.at[k];
  for (int alpha = 0; cache->count + count > cache->capacity; alpha++) {
    if (!cache->held[alpha] || index_find(alphas, alpha) >= 0) continue;
    pool_clear(cache->pools[alpha]);
    cache->held[alpha] = false;
    cache->count--;
  }
  cache->building = (Index){missing, count};
  run_tasks(build_pass, cache, count, count * cache->work);
  for (int k = 0; k < count; k++) cache->held[missing[k]] = true;
  cache->count += count;
}

static Curve curve_of(const LocalSearches *local, int position) {
  const SearchContext *const search = get_search(local->sweep);
  const double variance = search->schedule.y->variance[local->targets.at[position]];
  return (Curve){search->schedule.alphas, column(local->scores, position),
                 column(local->errors, position), NULL, metric_units(search->metric, variance)};
}

/* The alpha that a target is scored at after those `seen`, or DONE. */
static int choose_point(const LocalSearches *local, int position) {
  const int target = local->targets.at[position];
  const bool *const seen = local->seen + (size_t)position * (size_t)local->scores.rows;
  const Screening *const screening = local->scoring->screening;
  if (!screening) {
    const Curve curve = curve_of(local, position);
    return choose_next_alpha(&curve, seen,
                             get_search_start(get_search(local->sweep), local->candidate, target));
  }
  const AlphaRange window = screening->windows[local->sweep->slots[target]];
  for (int a = window.first; a < window.first + window.count; a++)
    if (!seen[a]) return a;
  return DONE;
}

static int compare_next(const void *next, int a, int b) {
  return ((const int *)next)[a] - ((const int *)next)[b];
}

/* Notes a target's new point, keeps its solution if that is its best, and moves it on. */
static void take_point(const LocalSearches *local, int position, Matrix filtered) {
  const int target = local->targets.at[position], alpha = local->next[position];
  const ScoreSums *const sums = local->scoring->sums;
  const int slot = sums->slot_of[target];
  AT(local->scores, alpha, position) = AT(sums->scores, 0, slot) / sums->counts[slot].mass;
  AT(local->errors, alpha, position) = AT(sums->errors, 0, slot) / sums->counts[slot].weight;
  local->seen[(size_t)position * (size_t)local->scores.rows + (size_t)alpha] = true;
  const Curve curve = curve_of(local, position);
  const int best = curve_best(&curve), terms = local->solutions.rows - filtered.rows;
  if (local->solutions.rows > 0 && (best == alpha || best < 0))
    matrix_copy(filtered, matrix_block(local->solutions, terms, position, filtered.rows, 1));
  local->next[position] = choose_point(local, position);
}

/* Computes z for those positions that lack it in the precision of `spectrum`. */
static void update_coordinates(const LocalSearches *local, const Spectrum *spectrum, Index tile) {
  void *const mark = scratch_mark();
  const Scoring *const scoring = local->scoring;
  const Accuracy needed = matrix_is_single(spectrum->vectors) ? ROUNDED : EXACT;
  int *const stale = NEW(int, tile.count), count = 0;
  for (const int *t = tile.at; t < tile.at + tile.count; t++) {
    if (local->accuracies[*t] >= needed) continue;
    local->accuracies[*t] = needed;
    stale[count++] = *t;
  }
  const Index positions = {stale, count}, targets = index_take(local->targets, positions);
  const TargetBlock block = {.moments = scoring->moments};
  const Matrix kept = scoring->screening ? scoring->screening->coordinates : (Matrix){0};
  matrix_put_cols(kept.cols > 0
                      ? matrix_take_cols(kept, index_take((Index){local->sweep->slots, 0}, targets))
                      : scoring_coordinates(scoring, &block, spectrum, NULL, targets),
                  positions, local->z);
  scratch_release(mark);
}

/* A TileTask on positions that are sorted by their next alpha. */
static void step_tile(const void *context, Index tile) {
  const LocalSearches *const local = context;
  const double least_alpha = local->scoring->grid.at[local->next[tile.at[0]]];
  const Spectrum spectrum = spectrum_limit_rounding(
      *local->spectrum, matrix_is_single(local->spectrum->vectors) &&
                            spectrum_tolerates_single(local->spectrum, least_alpha));
  update_coordinates(local, &spectrum, tile);
  const Matrix shrunk = matrix_take_cols(local->z, tile);
  for (Index run = {0}; index_next_run(tile, compare_next, local->next, &run);) {
    const Pass *const pass = &local->cache->passes[local->next[run.at[0]]];
    const Matrix z = matrix_cols(shrunk, (int)(run.at - tile.at), run.count);
    const Matrix images =
        pass->downdate.rows > 0 ? product(pass->downdate, PLAIN, z, PLAIN) : (Matrix){0};
    matrix_scale_rows(z, pass->filter.bands->basis.data);
    multiply(-1, pass->downdate, TRANSPOSED, images, PLAIN, 1, z);
  }
  const Scoring *const scoring = local->scoring;
  const bool adds_y = !local->spectrum->complete;
  const Matrix filtered =
      adds_y ? targets_take(scoring->y, index_take(local->targets, tile), scoring->row_set->rows)
             : matrix_new(scoring->row_set->rows.count, tile.count);
  multiply(1, spectrum.vectors, TRANSPOSED, shrunk, PLAIN, adds_y, filtered);
  for (int first = 0, count = 0; first < tile.count; first += count) {
    const Index run = index_run(tile, first, compare_next, local->next);
    count = run.count;
    const Pass *const pass = &local->cache->passes[local->next[run.at[0]]];
    const bool is_well_conditioned = !leave_out_is_singular(&pass->op);
    void *const mark = scratch_mark();
    if (is_well_conditioned)
      pass_score_alpha(pass, 0, index_take(local->targets, run),
                       matrix_take_rows(matrix_cols(filtered, first, count), pass->op.positions),
                       local->scoring->sums);
    scratch_release(mark);
    for (int t = first; t < first + count; t++) {
      if (is_well_conditioned)
        take_point(local, tile.at[t], matrix_cols(filtered, t, 1));
      else
        local->next[tile.at[t]] = SINGULAR;
    }
  }
}

/* Takes every unfinished search one step on. False if there were none. */
static bool step_all(const LocalSearches *local) {
  void *const mark = scratch_mark();
  const Index sorted =
      index_sorted(index_range(0, local->targets.count), compare_next, local->next);
  int *const alphas = NEW(int, local->cache->capacity);
  int first = 0;
  while (first < sorted.count && local->next[sorted.at[first]] < 0) first++;
  const bool any = first < sorted.count;
  for (int end = first; first < sorted.count; first = end) {
    int count = 0;
    for (; count < local->cache->capacity && end < sorted.count; count++) {
      alphas[count] = local->next[sorted.at[end]];
      end += index_run(sorted, end, compare_next, local->next).count;
    }
    hold_passes(local->cache, (Index){alphas, count});
    const double n = local->spectrum->vectors.cols;
    visit_tiles(step_tile, local, index_slice(sorted, first, end - first),
                budget_tile(3 * n, MAX_TILE), 2 * n * (local->z.rows + 500));
  }
  scratch_release(mark);
  return any;
}

/* Fills the first rows of the solutions of these winners. */
static void add_terms(const LocalSearches *local, Index positions, Matrix solutions) {
  const Spectrum *const spectrum = local->spectrum;
  const LowRank *const low_rank = local->cache->low_rank;
  const int terms = spectrum->loadings.rows;
  const Matrix z = matrix_take_cols(local->z, positions);
  const Matrix residuals =
      low_rank ? product(spectrum->vectors, PLAIN, matrix_rows(solutions, terms, z.rows), PLAIN)
               : z;
  for (int t = 0; t < positions.count; t++) {
    const double alpha = local->sweep->schedule->settings[local->targets.at[positions.at[t]]].alpha;
    if (low_rank)
      weigh_for_terms(low_rank, alpha, matrix_cols(residuals, t, 1), matrix_cols(z, t, 1));
    for (int i = 0; i < z.rows && !low_rank; i++) AT(z, i, t) *= gain(spectrum->values[i], alpha);
  }
  multiply(1, spectrum->loadings, PLAIN, z, PLAIN, 0, matrix_rows(solutions, 0, terms));
}

/* Records the finished searches of consecutive positions. Where the candidate wins, it completes
 * and stores the solution. */
static void record_tile(const void *context, Index tile) {
  const LocalSearches *const local = context;
  const Sweep *const sweep = local->sweep;
  const SearchContext *const search = get_search(sweep);
  int *const winners = NEW(int, tile.count), count = 0;
  for (const int *t = tile.at; t < tile.at + tile.count; t++) {
    const int target = local->targets.at[*t];
    const Curve curve = curve_of(local, *t);
    if (local->next[*t] == SINGULAR || !record_curve(search, local->candidate, target, &curve) ||
        local->solutions.rows == 0)
      continue;
    adopt_setting(sweep->schedule, target);
    winners[count++] = *t;
  }
  if (count == 0) return;
  const Index positions = {winners, count};
  const Matrix solutions = matrix_select_cols(local->solutions, positions);
  if (local->spectrum->loadings.rows > 0) add_terms(local, positions, solutions);
  refit_store(sweep->schedule->refit, local->scoring->row_set,
              index_take(local->targets, positions), solutions);
}

static PassCache cache_new(const Scoring *scoring, const Spectrum *whole, Splits splits) {
  const int alphas = scoring->grid.count;
  PassCache cache = {.layout = pass_layout(scoring, whole, splits),
                     .passes = NEW(Pass, alphas),
                     .pools = NEW(Pool *, alphas),
                     .held = NEW_ZEROED(bool, alphas)};
  /* Only some of the targets come to any one alpha. */
  cache.layout.op.is_inverted = scoring->complete.count > 2 * left_out_count(splits.at);
  double size = 0;
  for (int k = 0; k < splits.count; k++) size += pow(left_out_count(&splits.at[k]), 2);
  for (int a = 0; a < alphas; a++) cache.pools[a] = pool_new();
  cache.capacity = budget_fit(BUDGET_SYSTEMS, size + whole->rank, alphas);
  cache.work = 4 * size * whole->rank + 1e5 * splits.count;
  return cache;
}

Index search_by_leaving_out(const Sweep *sweep, int candidate, Scoring scoring,
                            const Spectrum *whole, const LowRank *low_rank, Splits splits) {
  const Index targets = scoring.complete;
  int *const singular = NEW(int, targets.count);
  int left = 0;
  void *const mark = scratch_mark();
  const int n = whole->rank, alphas = scoring.grid.count;
  const bool keeps_solutions = sweep->schedule->refit && whole->source == FROM_GRAM;
  const int height = keeps_solutions ? scoring.row_set->basis.cols + n : 0;
  const ScoreSums sums =
      sums_new(scoring.y, get_search(sweep)->metric, 1, sweep->targets.count, sweep->slots, false);
  scoring.sums = &sums;
  scoring.incomplete.count = 0;
  PassCache cache = cache_new(&scoring, whole, splits);
  cache.low_rank = low_rank;
  /* A target takes a few products. */
  const Spectrum prepared =
      spectrum_prepare(*whole, 4.0 * targets.count, can_round(&scoring, whole) && !low_rank);
  const int most = budget_fit(BUDGET_SWEEP, n + height + 3.0 * alphas, targets_block(scoring.y));
  const int width = even_size(targets.count, most);
  for (int first = 0; first < targets.count; first += width) {
    void *const block_mark = scratch_mark();
    const Index block = index_slice(targets, first, width);
    const LocalSearches local = {sweep,
                                 candidate,
                                 &scoring,
                                 &prepared,
                                 &cache,
                                 block,
                                 matrix_new(n, block.count),
                                 matrix_new(height, block.count),
                                 matrix_new(alphas, block.count),
                                 matrix_new(alphas, block.count),
                                 NEW_ZEROED(bool, (size_t)alphas *(size_t)block.count),
                                 NEW(int, block.count),
                                 NEW_ZEROED(Accuracy, block.count)};
    matrix_fill(local.scores, NAN);
    for (int t = 0; t < block.count; t++) local.next[t] = choose_point(&local, t);
    targets_load(scoring.y, block);
    while (step_all(&local)) checkpoint();
    TileSize size = budget_tile(2.0 * height, MAX_TILE);
    if (keeps_solutions && sweep->schedule->refit->file) size.workers = 1;
    visit_tiles(record_tile, &local, index_range(0, block.count), size,
                100.0 * (height + 10 * alphas));
    for (int t = 0; t < block.count; t++)
      if (local.next[t] == SINGULAR) singular[left++] = block.at[t];
    scratch_release(block_mark);
  }
  scratch_release(mark);
  if (left < targets.count && !scoring.screening) {
    route_note(ROUTE_LEAVE_OUT);
    route_note(ROUTE_LOCAL_SEARCH);
    if (low_rank) route_note(ROUTE_LOW_RANK);
  }
  return (Index){singular, left};
}

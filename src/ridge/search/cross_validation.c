#include "ridge/search/cross_validation.h"

#include "core/budget.h"
#include "core/job.h"
#include "core/routes.h"
#include "linalg/single.h"
#include "ridge/holdout/leave_out/contenders.h"
#include "ridge/holdout/leave_out/operator.h"
#include "ridge/holdout/partial_fractions.h"
#include "ridge/holdout/per_split.h"
#include "ridge/holdout/score_splits.h"
#include "ridge/search/local_leave_out.h"
#include "ridge/solve/rounding.h"

typedef struct {
  Splits left_out, separate; /* scored from one decomposition, and from one each */
  int tested, buffered;      /* rows, summed over the splits that are left out */
  double kept_fraction;      /* a running mean of the fraction of work that screening leaves */
  Background *backgrounds;   /* of low_rank.h, as a list in `pool` */
  Pool *pool;
  FoldCache *fold_cache;
  const ScoreSums **precomputed; /* per candidate, or NULL */
} State;

static Plan plan(const Schedule *schedule, Index targets, Workload workload) {
  const SearchContext *const search = schedule->context;
  const RowSet *const base = &schedule->base;
  workload.residuals =
      !fractions_serve(search->metric, base) && !metric_is_squared_error(search->metric);
  workload.is_squared_error = metric_is_squared_error(search->metric);
  workload.is_local = search->starts && route_allowed(ROUTE_LOCAL_SEARCH);
  return plan_scoring(base, search->schedule.y, targets, workload);
}

static bool screens(const Sweep *sweep, int targets) {
  const State *const state = sweep->state;
  const SearchContext *const search = get_search(sweep);
  const bool applies = search->outputs.choices && !search->schedule.visits && !search->starts &&
                       targets > 0 && metric_is_squared_error(search->metric) &&
                       state->separate.count == 0 && state->left_out.count > 0 &&
                       state->buffered == 0;
  return applies && single_available() &&
         choose_screening(sweep->row_set, targets, state->kept_fraction,
                          search->outputs.path.cols > 0);
}

static bool takes_single_moments(const Sweep *sweep, Index targets) {
  const Schedule *const schedule = sweep->schedule;
  const RowSet *const row_set = sweep->row_set;
  return is_primal(row_set->design) && !row_set->rotation.data &&
         select_complete(sweep, targets).count == targets.count &&
         metric_is_squared_error(get_search(sweep)->metric) &&
         choose_single_moments(row_set, targets.count) &&
         moments_tolerate_single(row_set, schedule->gammas.data, schedule->alphas.at[0]);
}

static Requirements start(Sweep *sweep, const Batch *batch) {
  const Splits splits = sweep->row_set->splits;
  Split *const left_out = NEW(Split, splits.count), *const separate = NEW(Split, splits.count);
  State *const state = sweep->state = NEW(State, 1);
  const int candidates = sweep->schedule->gammas.cols, targets = batch->targets.count;
  *state = (State){.left_out = {left_out, 0},
                   .separate = {separate, 0},
                   .pool = pool_new(),
                   .precomputed = NEW_ZEROED(const ScoreSums *, candidates)};
  for (int k = 0; k < splits.count; k++) {
    Split split = splits.at[k];
    if (batch->method != LEAVE_OUT || rows_to_leave_out(sweep->row_set, &split) == 0) {
      separate[state->separate.count++] = split;
      continue;
    }
    split.buffer = find_buffer(sweep->row_set, &split);
    left_out[state->left_out.count++] = split;
    state->tested += split.test.count;
    state->buffered += split.buffer.count;
  }
  const int alphas = sweep->schedule->alphas.count;
  const double bounds = screens(sweep, targets) ? screening_target_doubles(alphas) : 0;
  Requirements required = {.spectrum = state->left_out.count > 0,
                           .moment_splits = state->separate,
                           .target_doubles = sums_target_doubles(alphas) + bounds};
  if (required.spectrum) return required;
  const double folds = count_fold_doubles(sweep->row_set, splits.count);
  if (candidates > 1) required.candidate_doubles = folds;
  required.has_cache = candidates == 1 && choose_fold_cache(sweep->row_set, folds, targets);
  required.has_single_moments = candidates == 1 && takes_single_moments(sweep, batch->targets);
  if (required.has_cache) state->fold_cache = fold_cache_new();
  return required;
}

static Scoring scoring_of(const Sweep *sweep, const ScoreSums *sums, int candidate, Index targets) {
  const SearchContext *const search = get_search(sweep);
  const int complete = select_complete(sweep, targets).count;
  return (Scoring){.row_set = sweep->row_set,
                   .y = search->schedule.y,
                   .sums = sums,
                   .gamma = column(search->schedule.gammas, candidate),
                   .grid = search->schedule.alphas,
                   .range = {0, search->schedule.alphas.count},
                   .complete = index_slice(targets, 0, complete),
                   .incomplete = index_slice(targets, complete, targets.count),
                   .moments = sweep->moments,
                   .spare_slots = sweep->spare_slots,
                   .fold_cache = ((const State *)sweep->state)->fold_cache};
}

/* The means of a target's sums. The curve lives in `workspace`, which is alphas x 3. */
static Curve curve_of(const ScoreSums *sums, Alphas alphas, int target, Matrix workspace) {
  const int slot = sums->slot_of[target];
  const ScoreCount count = sums->counts[slot];
  const Curve curve = {alphas, column(workspace, 0), column(workspace, 1),
                       sums->squares.rows > 0 ? column(workspace, 2) : NULL,
                       metric_units(sums->metric, sums->y->variance[target])};
  for (int a = 0; a < alphas.count; a++) {
    AT(workspace, a, 0) = AT(sums->scores, a, slot) / count.mass;
    AT(workspace, a, 1) = AT(sums->errors, a, slot) / count.weight;
    if (curve.standard_errors)
      AT(workspace, a, 2) = standard_error(AT(workspace, a, 0),
                                           AT(sums->squares, a, slot) / count.mass, count.splits);
  }
  return curve;
}

static double get_tested_weight(const Sweep *sweep) {
  const Splits splits = ((const State *)sweep->state)->left_out;
  double weight = 0;
  for (int k = 0; k < splits.count; k++) weight += rows_weight(sweep->row_set, splits.at[k].test);
  return weight;
}

/* Sets each target's bar from the best score that it has so far. */
static Screening screening_of(const Sweep *sweep, Index targets) {
  const SearchContext *const search = get_search(sweep);
  const Screening screening = screening_new(search->schedule.alphas.count, sweep->targets.count,
                                            search->outputs.path.cols > 0);
  const double weight = get_tested_weight(sweep);
  for (int t = 0; t < targets.count; t++) {
    const int target = targets.at[t], slot = sweep->slots[target];
    const Choice *const choice = &search->outputs.choices[target];
    screening.ties[slot] =
        weight * tie_width(metric_units(search->metric, search->schedule.y->variance[target]));
    screening.bars[slot] = choice->made ? screening.ties[slot] - weight * choice->top : INFINITY;
  }
  return screening;
}

/* Notes what screening has saved on these targets, and reports its estimates. */
static void record_screening(const Sweep *sweep, const Screening *screening, Index targets) {
  State *const state = sweep->state;
  const SearchContext *const search = get_search(sweep);
  const double weight = get_tested_weight(sweep);
  double kept = 0;
  for (int t = 0; t < targets.count; t++) {
    const int target = targets.at[t], slot = sweep->slots[target];
    const ScoreUnits units = metric_units(search->metric, search->schedule.y->variance[target]);
    kept += window_fraction(screening->windows[slot].count);
    for (int a = 0; a < screening->estimates.rows; a++)
      AT(search->outputs.path, a, target) =
          reported_score(units, -AT(screening->estimates, a, slot) / weight);
  }
  if (kept < targets.count) route_note(ROUTE_SCREENING);
  state->kept_fraction = (state->kept_fraction + kept / targets.count) / 2;
}

/* local_leave_out.h holds U for every row, and again for the rows that are left out. */
static bool can_score_points(const Sweep *sweep, const Spectrum *whole) {
  const State *const state = sweep->state;
  const int rows = sweep->row_set->rows.count;
  return max_int(state->tested, state->buffered) <= rows &&
         (whole->source != FROM_CROSS ||
          (sweep->moments && budget_fit(BUDGET_SYSTEMS, 2.0 * whole->rank, rows) == rows));
}

static bool is_local_search(const Sweep *sweep, const Spectrum *whole) {
  const State *const state = sweep->state;
  return get_search(sweep)->starts && state->separate.count == 0 && whole &&
         whole->source == FROM_GRAM && can_score_points(sweep, whole) &&
         route_allowed(ROUTE_LOCAL_SEARCH);
}

/* Scores the complete targets at their own alphas, and returns those that still need their whole
 * curves. */
static Index score_points(const Sweep *sweep, int candidate, Index targets, const Spectrum *whole,
                          const LowRank *low_rank, Screening *screening) {
  Scoring scoring = scoring_of(sweep, NULL, candidate, targets);
  if (scoring.complete.count == 0) return targets;
  scoring.screening = screening;
  const Splits splits = ((const State *)sweep->state)->left_out;
  return index_joined(search_by_leaving_out(sweep, candidate, scoring, whole, low_rank, splits),
                      scoring.incomplete);
}

typedef struct {
  const SearchContext *search;
  const ScoreSums *sums;
  int candidate;
} Recorder;

static void record_tile(const void *context, Index tile) {
  const Recorder *const recorder = context;
  const Alphas alphas = recorder->search->schedule.alphas;
  const Matrix workspace = matrix_new(alphas.count, 3);
  for (int t = 0; t < tile.count; t++) {
    const Curve curve = curve_of(recorder->sums, alphas, tile.at[t], workspace);
    record_curve(recorder->search, recorder->candidate, tile.at[t], &curve);
  }
}

static void record_curves(const Sweep *sweep, int candidate, Index targets, const ScoreSums *sums) {
  const SearchContext *const search = get_search(sweep);
  const TileSize size = {targets.count, search->schedule.has_shared_output ? 1 : MAX_WORKERS};
  visit_tiles(record_tile, &(Recorder){search, sums, candidate}, targets, size,
              1000.0 * search->schedule.alphas.count);
}

static ScoreSums *start_sums(const Sweep *sweep, Index targets) {
  const SearchContext *const search = get_search(sweep);
  ScoreSums *const sums = NEW(ScoreSums, 1);
  *sums = sums_new(search->schedule.y, search->metric, search->schedule.alphas.count,
                   sweep->targets.count, sweep->slots, search->one_se && search->outputs.choices);
  sums_clear(sums, targets);
  return sums;
}

/* With `screening`, it leaves out the complete targets but for those with wide windows. */
static void score_curves(const Sweep *sweep, int candidate, Index targets, const Spectrum *whole,
                         Screening *screening) {
  if (targets.count == 0) return;
  void *const mark = scratch_mark();
  const SearchContext *const search = get_search(sweep);
  const SearchOutputs *const outputs = &search->outputs;
  const State *const state = sweep->state;
  ScoreSums *const sums = start_sums(sweep, targets);
  const int splits = outputs->by_split.cols / search->schedule.gammas.cols, workers = job_threads();
  Matrix *const by_split = splits > 0 ? NEW(Matrix, workers) : NULL;
  for (int worker = 0; worker < workers && by_split; worker++)
    by_split[worker] = matrix_zeros(outputs->by_split.rows, splits);
  sums->by_split = by_split;
  Scoring scoring = scoring_of(sweep, sums, candidate, targets);
  scoring.screening = screening;
  score_splits(scoring, whole, state->left_out, state->separate);
  if (screening) {
    record_screening(sweep, screening, scoring.complete);
    targets = index_joined(screening->wide, scoring.incomplete);
  }
  record_curves(sweep, candidate, targets, sums);
  for (int worker = 0; worker < workers && by_split; worker++)
    matrix_add(1, by_split[worker], matrix_cols(outputs->by_split, candidate * splits, splits));
  scratch_release(mark);
}

/* With no split left out, a candidate's curves do not depend on the choices so far. */
static void precompute(const Sweep *sweep, int candidate, Index targets) {
  const State *const state = sweep->state;
  Scoring scoring = scoring_of(sweep, start_sums(sweep, targets), candidate, targets);
  scoring.spare_slots = NEW(int, scoring.y->count);
  score_splits(scoring, NULL, state->left_out, state->separate);
  state->precomputed[candidate] = scoring.sums;
}

/* Returns the targets that still need their whole curves. */
static Index score_screened(const Sweep *sweep, int candidate, Index targets, Spectrum whole) {
  Screening screening = screening_of(sweep, select_complete(sweep, targets));
  screening.allows_narrow = !get_search(sweep)->one_se && can_score_points(sweep, &whole);
  if (screening.allows_narrow) spectrum_add_vectors(&whole);
  /* Estimates are made from exact coordinates, which cost the dual a product. */
  const int slots = sweep->targets.count;
  if (screening.estimates.rows > 0 && whole.source == FROM_GRAM &&
      budget_fit(BUDGET_SWEEP, 3.0 * whole.rank, slots) == slots)
    screening.coordinates = matrix_new(whole.rank, slots);
  score_curves(sweep, candidate, targets, &whole, &screening);
  return score_points(sweep, candidate, screening.narrow, &whole, NULL, &screening);
}

static const Background *get_background(const Sweep *sweep, double scale) {
  const Background *background = ((const State *)sweep->state)->backgrounds;
  while (background && fabs(background->scale - scale) > SAME_WEIGHT * scale)
    background = background->next;
  return background;
}

/* A candidate that differs from the first in a few narrow spaces gets a background instead. */
static bool skips_spectrum(const Sweep *sweep, int candidate, Index targets) {
  State *const state = sweep->state;
  const Schedule *const schedule = sweep->schedule;
  if (candidate == 0 || !schedule->has_first || sweep->own_rows ||
      !is_local_search(sweep, &schedule->first) ||
      select_complete(sweep, targets).count < targets.count)
    return false;
  int columns = 0, held = 1;
  const double scale =
      find_background(&schedule->first, column(schedule->gammas, candidate), &columns);
  if (columns < 0 || !spectrum_serves(&schedule->first, schedule->alphas.at[0] / scale) ||
      !choose_low_rank(sweep->row_set, columns))
    return false;
  if (get_background(sweep, scale)) return true;
  for (const Background *other = state->backgrounds; other; other = other->next) held++;
  Pool *const outer = scratch_enter(state->pool);
  Background *const background = NEW(Background, 1);
  const Scoring scoring = scoring_of(sweep, NULL, candidate, index_slice(targets, 0, 0));
  *background = background_new(&scoring, &schedule->first, scale, state->left_out,
                               backgrounds_fit(sweep->row_set, held, schedule->alphas.count));
  background->next = state->backgrounds;
  state->backgrounds = background;
  scratch_enter(outer);
  return true;
}

/* Returns the targets that need the candidate's spectrum after all. */
static Index score_by_low_rank(const Sweep *sweep, int candidate, Index targets) {
  const double *const gamma = column(sweep->schedule->gammas, candidate);
  int columns = 0;
  const Background *const background =
      get_background(sweep, find_background(&sweep->schedule->first, gamma, &columns));
  const LowRank low_rank = low_rank_new(background, gamma);
  return score_points(sweep, candidate, targets, &background->spectrum, &low_rank, NULL);
}

static void score(const Sweep *sweep, int candidate, Index targets, const Spectrum *whole) {
  const State *const state = sweep->state;
  if (state->precomputed[candidate]) {
    record_curves(sweep, candidate, targets, state->precomputed[candidate]);
    return;
  }
  void *const mark = scratch_mark();
  Spectrum own;
  if (!whole && state->left_out.count > 0) {
    targets = score_by_low_rank(sweep, candidate, targets);
    const Training training = training_whole(sweep->row_set);
    if (targets.count > 0) {
      own = spectrum_new(&training, column(sweep->schedule->gammas, candidate),
                         sweep->schedule->alphas.at[0]);
      whole = &own;
    }
  }
  /* The first candidate rules nothing out if every contender needs its whole curve. */
  if (is_local_search(sweep, whole))
    targets = score_points(sweep, candidate, targets, whole, NULL, NULL);
  else if (whole && screens(sweep, select_complete(sweep, targets).count) && whole->rank > 0 &&
           (candidate > 0 || (!get_search(sweep)->one_se && can_score_points(sweep, whole))))
    targets = score_screened(sweep, candidate, targets, *whole);
  score_curves(sweep, candidate, targets, whole, NULL);
  scratch_release(mark);
}

const SweepMethod CROSS_VALIDATION = {plan, start, skips_spectrum, precompute, score};

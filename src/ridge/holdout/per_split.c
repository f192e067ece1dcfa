#include "ridge/holdout/per_split.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "cost/ridge/scoring_cost.h"
#include "cost/units.h"
#include "linalg/products.h"
#include "ridge/holdout/partial_fractions.h"
#include "ridge/holdout/tridiagonal.h"
#include "ridge/solve/missing_fill.h"
#include "ridge/solve/rounding.h"

enum { FRACTIONS_TILE = 512, INCOMPLETE_TILE = 16 };

typedef struct {
  const Split *split;
  Spectrum spectrum, prepared; /* the second goes with the fractions */
  Fractions fractions;         /* not is_accurate if there are none */
  Matrix predictions, errors;  /* if either has data, the spectrum holds only its training set */
  Pool *pool;
} Fold;

typedef struct {
  const Scoring *scoring;
  Fold *folds;
  int count;
} Pass;

struct FoldCache {
  Pool *pool;
  Fold *folds; /* NULL until the first scoring */
};

/* One fold on one block of targets. */
typedef struct {
  const Scoring *scoring;
  const Fold *fold;
  const TargetBlock *block;
  bool *cancelled; /* per target */
  Spectrum spectrum;
  Filter filter;
  Matrix predictors, test_basis;
} Visit;

/* Do a split's errors follow from its cross-products, at less cost than from its rows? */
static bool has_errors_from_crosses(const Scoring *scoring, const Training *training,
                                    const Split *split) {
  return metric_is_squared_error(scoring->sums->metric) && training->terms.unseen.cols == 0 &&
         split->test.count > row_set_width(scoring->row_set);
}

static bool has_few_targets(const Scoring *scoring, const Training *training, const Split *split) {
  const int targets = scoring->complete.count;
  return scoring->moments && !scoring->fold_cache && scoring->incomplete.count == 0 &&
         targets > 0 && targets <= targets_block(scoring->y) &&
         choose_tridiagonal(scoring->row_set, (double)targets * scoring->range.count,
                            has_errors_from_crosses(scoring, training, split) ? 0
                                                                              : split->test.count);
}

static void predict_directly(const Scoring *scoring, Matrix coefs, Matrix test_cross, Fold *fold) {
  const Index targets = scoring->complete, test = fold->split->test;
  route_note(ROUTE_TRIDIAGONAL);
  if (has_errors_from_crosses(scoring, &fold->spectrum.training, fold->split)) {
    const Matrix moments = moments_test(scoring->moments, fold->split, targets);
    fold->errors = errors_from_coefs(coefs, test_cross, moments, test_cross, moments);
  }
  if (!fold->errors.data)
    fold->predictions = predict_from_coefs(scoring->row_set, coefs, targets.count, test);
}

static bool suits_fractions(const Scoring *scoring, const Fold *fold) {
  const Metric *const metric = scoring->sums->metric;
  const int rows = fold->split->test.count;
  const bool serves =
      metric_is_squared_error(metric) ||
      (rows >= metric->least_rows && fractions_serve(metric, scoring->row_set) &&
       fractions_keep_variance(&fold->spectrum, scoring_alphas(scoring, scoring->range)));
  return serves && fold->spectrum.source != FROM_FEATURES && scoring->complete.count > 0 &&
         choose_partial_fractions(&fold->spectrum.training, rows, scoring->range.count,
                                  scoring->complete.count);
}

static void add_fractions(const Scoring *scoring, Matrix test_cross, Fold *fold) {
  const Alphas alphas = scoring_alphas(scoring, scoring->range);
  const Index test = fold->split->test;
  const bool tolerates_single = metric_is_squared_error(scoring->sums->metric) &&
                                errors_tolerate_single(&fold->spectrum, alphas.at[0], test.count);
  fold->prepared = spectrum_prepare(fold->spectrum, scoring->complete.count, tolerates_single);
  fold->fractions = fractions_new(&fold->prepared, test, test_cross, alphas);
  fractions_prepare(&fold->fractions, &fold->prepared, scoring->complete.count);
}

static void prepare_fold(void *context, int item) {
  const Pass *const pass = context;
  const Scoring *const scoring = pass->scoring;
  const Alphas alphas = scoring_alphas(scoring, scoring->range);
  Fold *const fold = &pass->folds[item];
  const Matrix test_cross = row_set_test_cross(scoring->row_set, fold->split);
  const Matrix cross = training_cross(scoring->row_set, fold->split, test_cross);
  /* All but the cross-products must outlive this task. */
  Pool *const outer = scratch_enter(fold->pool);
  const Training training = training_of_split(scoring->row_set, fold->split, cross);
  route_note(ROUTE_PER_SPLIT);
  Matrix coefs = {0};
  if (has_few_targets(scoring, &training, fold->split))
    coefs = solve_by_tridiagonal(&training, scoring->gamma, alphas,
                                 moments_train(scoring->moments, fold->split, scoring->complete));
  fold->spectrum = coefs.data ? (Spectrum){.training = training}
                              : spectrum_new(&training, scoring->gamma, alphas.at[0]);
  fold->spectrum.training.cross = (Matrix){0};
  if (coefs.data)
    predict_directly(scoring, coefs, test_cross, fold);
  else if (suits_fractions(scoring, fold))
    add_fractions(scoring, test_cross, fold);
  scratch_enter(outer);
}

static Matrix coordinates(const Visit *visit, Index tile) {
  return scoring_coordinates(visit->scoring, visit->block, &visit->fold->spectrum,
                             visit->fold->split, tile);
}

static void add_errors(const Scoring *scoring, const Fold *fold) {
  const double weight = rows_weight(scoring->row_set, fold->split->test);
  for (int t = 0; t < scoring->complete.count; t++)
    sums_add_split(scoring->sums, scoring->complete.at[t], fold->split->id, weight, scoring->range,
                   column(fold->errors, t), NULL);
}

static void score_by_fractions(const void *context, Index tile) {
  const Visit *const visit = context;
  const Scoring *const scoring = visit->scoring;
  const Split *const split = visit->fold->split;
  const Matrix moments =
      is_primal(scoring->row_set->design)
          ? moments_test(visit->block->moments, split, tile)
          : fractions_dual_moments(visit->test_basis, targets_take(scoring->y, tile, split->test));
  const double weight = rows_weight(scoring->row_set, split->test);
  bool tolerates_single = true;
  for (int t = 0; t < tile.count; t++)
    tolerates_single &=
        target_tolerates_single(scoring->y, tile.at[t], AT(moments, moments.rows - 1, t), weight);
  const Spectrum spectrum = spectrum_limit_rounding(visit->fold->prepared, tolerates_single);
  const Fractions fractions = fractions_limit_rounding(visit->fold->fractions, tolerates_single);
  const Matrix z = scoring_coordinates(scoring, visit->block, &spectrum, split, tile);
  const FractionScores found = fractions_score(&fractions, z, moments, scoring->sums->metric);
  for (int t = 0; t < tile.count; t++) {
    visit->cancelled[tile.at[t]] = found.cancelled[t];
    if (!found.cancelled[t])
      sums_add_split(scoring->sums, tile.at[t], split->id, weight, scoring->range,
                     column(found.errors, t), found.scores.data ? column(found.scores, t) : NULL);
  }
}

/* Turns the predictions of targets that share a pattern into residuals, and adds those to the score
 * sums. */
static void add_predictions(const Visit *visit, Index targets, Matrix predictions) {
  void *const mark = scratch_mark();
  const Scoring *const scoring = visit->scoring;
  const Index rows = visit->fold->split->test;
  const HeldOut held = {
      scoring->row_set, {visit->fold->split, 1}, rows,
      targets,          scoring->range,          targets_take(scoring->y, targets, rows),
      predictions};
  Matrix non_estimable = {0};
  if (visit->spectrum.training.terms.unseen.cols > 0)
    non_estimable = terms_non_estimable_rows(
        visit->spectrum.training.terms,
        terms_observed_rows(visit->test_basis, targets_factors(scoring->y, targets.at[0], rows)));
  for (int a = 0; a < predictions.cols; a++) {
    double *const values = column(predictions, a);
#pragma omp simd
    for (int i = 0; i < predictions.rows; i++) values[i] = held.observed.data[i] - values[i];
    project_out(non_estimable, at_alpha(predictions, a, rows.count));
  }
  sums_add_residuals(scoring->sums, &held);
  scratch_release(mark);
}

static void score_by_residuals(const void *context, Index tile) {
  const Visit *const visit = context;
  const Expansion expansion = filter_expand(&visit->filter, coordinates(visit, tile));
  add_predictions(visit, tile, filter_apply(&visit->filter, visit->predictors, expansion));
}

/* Writes g (z + U[M, ]' fill) for each alpha into `out`, which is laid out by alpha. */
static bool fill_pattern(const Visit *visit, Index targets, Matrix z, Matrix gains, Matrix out) {
  const Spectrum *const spectrum = &visit->spectrum;
  const Matrix shifts = compute_missing_shifts(
      spectrum, &visit->filter, scoring_alphas(visit->scoring, visit->scoring->range),
      targets_missing_rows(visit->scoring->y, targets.at[0]), z);
  if (!shifts.data) return false;
  for (int a = 0; a < gains.cols; a++)
    for (int t = 0; t < z.cols; t++) {
      const double *const shift = column(shifts, a * z.cols + t);
      double *const to = column(out, a) + (size_t)t * (size_t)z.rows;
#pragma omp simd
      for (int i = 0; i < z.rows; i++) to[i] = AT(gains, i, a) * (AT(z, i, t) + shift[i]);
    }
  return true;
}

static void score_incomplete(const void *context, Index tile) {
  const Visit *const visit = context;
  const Scoring *const scoring = visit->scoring;
  const int rank = visit->spectrum.rank, m = visit->predictors.cols, alphas = scoring->range.count;
  const Matrix z = coordinates(visit, tile), gains = matrix_new(rank, alphas);
  for (int a = 0; a < alphas; a++)
    for (int i = 0; i < rank; i++)
      AT(gains, i, a) = gain(visit->spectrum.values[i], scoring->grid.at[scoring->range.first + a]);
  const Matrix filled = matrix_zeros(rank * tile.count, alphas);
  bool *const is_accurate = NEW(bool, tile.count);
  for (int first = 0, count = 0; first < tile.count; first += count) {
    void *const mark = scratch_mark();
    const Index run = index_run(tile, first, compare_patterns, scoring->y);
    count = run.count;
    is_accurate[first] = fill_pattern(visit, run, matrix_cols(z, first, count), gains,
                                      matrix_rows(filled, first * rank, count * rank));
    scratch_release(mark);
  }
  const Matrix all = product(visit->predictors, TRANSPOSED,
                             matrix_view(filled.data, rank, tile.count * alphas), PLAIN);
  const Matrix predictions = matrix_view(all.data, m * tile.count, alphas);
  for (int first = 0, count = 0; first < tile.count; first += count) {
    const Index run = index_run(tile, first, compare_patterns, scoring->y);
    count = run.count;
    if (is_accurate[first])
      add_predictions(visit, run, matrix_rows(predictions, first * m, count * m));
    else
      scoring_defer(scoring, run, true, visit->fold->split, scoring->range);
  }
}

/* Returns the targets that still need their residuals. */
static Index try_fractions(Visit *visit) {
  const Index targets = visit->block->targets;
  if (!visit->fold->fractions.is_accurate || visit->block->incomplete) return targets;
  const double rank = visit->spectrum.rank;
  const bool primal = is_primal(visit->scoring->row_set->design);
  if (!primal) targets_load(visit->scoring->y, targets);
  visit->cancelled = NEW(bool, visit->scoring->y->count);
  visit_tiles(score_by_fractions, visit, targets,
              budget_tile(6 * rank + 2.0 * visit->test_basis.rows * !primal, FRACTIONS_TILE),
              6 * rank * rank + 1e4);
  const Index left = index_flagged(targets, visit->cancelled);
  if (left.count < targets.count) route_note(ROUTE_PARTIAL_FRACTIONS);
  return left;
}

static void score_fold(Visit visit) {
  const Scoring *const scoring = visit.scoring;
  const Index test = visit.fold->split->test;
  if (visit.fold->errors.data) {
    add_errors(scoring, visit.fold);
    return;
  }
  if (!is_primal(scoring->row_set->design) || visit.spectrum.training.terms.unseen.cols > 0)
    visit.test_basis = basis_take_rows(scoring->row_set->basis, test);
  const Index targets = try_fractions(&visit);
  if (targets.count == 0) return;
  const bool incomplete = visit.block->incomplete;
  targets_load(scoring->y, targets);
  if (visit.fold->predictions.data) {
    add_predictions(&visit, targets, visit.fold->predictions);
    return;
  }
  visit.predictors = spectrum_new_rows(&visit.spectrum, test);
  visit.filter = filter_new(&visit.spectrum, scoring_alphas(scoring, scoring->range),
                            incomplete ? RESIDUAL : FITTED, FINE_TOLERANCE);
  TileSize size = filter_tile_size(&visit.filter, &visit.spectrum, test.count);
  const double work = 2.0 * scoring->range.count * (test.count + 50) * (visit.spectrum.rank + 50);
  if (!incomplete) {
    visit_tiles(score_by_residuals, &visit, targets, size, work);
    return;
  }
  double missing_rows = 0;
  for (int t = 0; t < targets.count; t++)
    missing_rows += targets_missing_rows(scoring->y, targets.at[t]).count;
  if (missing_rows > scoring->row_set->rows.count) spectrum_add_vectors(&visit.spectrum);
  size.width = min_int(size.width, INCOMPLETE_TILE);
  visit_tiles(score_incomplete, &visit, targets, narrow_incomplete_tile(scoring, targets, size),
              4 * work);
}

static void score_block(void *context, const TargetBlock *block) {
  const Pass *const pass = context;
  for (const Fold *fold = pass->folds; fold < pass->folds + pass->count; fold++) {
    void *const mark = scratch_mark();
    score_fold((Visit){
        .scoring = pass->scoring, .fold = fold, .block = block, .spectrum = fold->spectrum});
    scratch_release(mark);
  }
}

double count_fold_doubles(const RowSet *row_set, int splits) {
  const double order = row_set_order(row_set);
  return splits * (3 * order * order + row_set->rows.count);
}

FoldCache *fold_cache_new(void) {
  FoldCache *const cache = NEW(FoldCache, 1);
  *cache = (FoldCache){pool_new(), NULL};
  return cache;
}

static Fold *prepare_folds(const Scoring *scoring, Splits splits) {
  Pass pass = {scoring, NEW(Fold, splits.count), splits.count};
  for (int k = 0; k < splits.count; k++)
    pass.folds[k] = (Fold){.split = &splits.at[k], .pool = pool_new()};
  /* A fold needs as much again while it is decomposed. */
  const int limit = budget_fit(BUDGET_TILES, count_fold_doubles(scoring->row_set, 1), pass.count);
  run_limited_tasks(prepare_fold, &pass, pass.count,
                    pass.count * eigen_work(row_set_order(scoring->row_set)), limit);
  return pass.folds;
}

void score_per_split(const Scoring *scoring, Splits splits) {
  const RowSet *const row_set = scoring->row_set;
  FoldCache *const cache = scoring->fold_cache;
  if (cache && cache->folds) route_note(ROUTE_FOLD_CACHE);
  if (cache && !cache->folds) {
    Pool *const outer = scratch_enter(cache->pool);
    cache->folds = prepare_folds(scoring, splits);
    scratch_enter(outer);
  }
  /* Levels make a fold large, and holding many saves nothing when the targets are read just once.
   */
  const bool one_block =
      scoring->complete.count + scoring->incomplete.count <= targets_block(scoring->y);
  const int most = row_set->basis.levels.count > 0 && one_block ? task_workers() : splits.count;
  const int held = budget_fit(BUDGET_SYSTEMS, count_fold_doubles(row_set, 1), most);
  const int step = cache ? splits.count : even_size(splits.count, held);
  for (int first = 0; first < splits.count; first += step) {
    void *const mark = scratch_mark();
    const Splits part = splits_slice(splits, first, step);
    Pass pass = {scoring, cache ? cache->folds : prepare_folds(scoring, part), part.count};
    scoring_visit_blocks(scoring, part, score_block, &pass);
    scratch_release(mark);
  }
}

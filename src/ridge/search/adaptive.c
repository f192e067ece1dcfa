#include "ridge/search/adaptive.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "linalg/eigen.h"
#include "ridge/propose/alternatives.h"
#include "ridge/propose/posterior.h"
#include "ridge/sweep/alpha_grid.h"

enum { MAX_TILE = 512 };

/* A target's runners-up are equal weights and its shortlist. Its trials are its proposal, then the
 * runners-up of the first round or of the second, and then its alternatives. */
enum {
  RUNNER_UP_COUNT = 1 + SHORTLIST,
  EARLY_RUNNERS_UP = 1,
  RUNNERS_UP = EARLY_RUNNERS_UP + RUNNER_UP_COUNT,
  RIVALS = RUNNERS_UP + RUNNER_UP_COUNT,
  TRIAL_COUNT = RIVALS + MAX_ALTERNATIVES
};

/* One step cannot tell a small share from none, and that matters once little noise is left. A
 * target with this explained_fraction() is therefore validated on its runners-up too. */
static const double STRONG = 0.65;
/* A second round decomposes its candidates again, so a target with this estimate does not wait for
 * one. */
static const double LIKELY_STRONG = 0.55;

/* The expected fractions of the job: the proposals, and the scoring of what they propose. */
static const double PROPOSING = 0.35, FIRST_ROUND = 0.55, LATER_ROUND = 0.05;

typedef struct {
  const SearchContext *search;
  const FisherScoring *scoring;
  Alphas alphas; /* of the alternatives */
  Alternatives alternatives;
  const Moments *moments;
  /* For one choice per target. */
  const Posterior *posteriors;  /* by noise level */
  Trial (*trials)[TRIAL_COUNT]; /* by target */
  /* For one choice by all: a column of sums per worker. */
  Matrix pooled;
} Proposer;

static double get_target_work(const Proposer *proposer) {
  const Spectrum *const spectrum = &proposer->scoring->spectrum;
  return 4.0 * spectrum->rank *
         (spectrum->training.rows.count + proposer->scoring->factors.stacked.rows);
}

/* What the steps need goes into `pool`, and the spectrum stays for the search. */
static Proposer proposer_new(SearchContext *search, Pool *pool) {
  const RowSet *const base = &search->schedule.base;
  const Alphas alphas = search->schedule.alphas;
  const double order = row_set_order(base);
  const double distinct = base->rows.count - search->adaptive.repeats.later.count;
  const double mean_value =
      search->adaptive.variance > 0 ? search->adaptive.variance / distinct : 1;
  const double least = get_least_noise(mean_value, alphas.at[0]);
  progress_stage(PROPOSING / 3, eigen_work(order) * (is_primal(base->design) ? 2 : 5));
  if (!search->schedule.has_first || !spectrum_serves(&search->schedule.first, least)) {
    const Training whole = training_whole(base);
    search->schedule.first = spectrum_new(&whole, search->schedule.gammas.data, least);
  }
  search->schedule.has_first = spectrum_serves(&search->schedule.first, alphas.at[0]);
  Proposer proposer = {.search = search,

                       .alphas =
                           search->adaptive.is_default_grid ? extend_default_grid(alphas) : alphas};
  Pool *const outer = scratch_enter(pool);
  proposer.scoring =
      fisher_scoring_new(&search->schedule.first, mean_value, search->adaptive.repeats,
                         alphas.at[0], search->schedule.targets.count);
  proposer.alternatives = alternatives_new(proposer.scoring, proposer.alphas);
  scratch_enter(outer);
  progress_stage(2 * PROPOSING / 3, get_target_work(&proposer) * search->schedule.targets.count);
  return proposer;
}

static void visit_targets(Proposer *proposer, TileTask visit) {
  const RowSet *const base = &proposer->search->schedule.base;
  const Index targets = proposer->search->schedule.targets;
  Targets *const y = proposer->search->schedule.y;
  const FisherScoring *const scoring = proposer->scoring;
  const Spectrum *const spectrum = &scoring->spectrum;
  const bool by_moments = spectrum->vectors.cols == 0;
  const double moments_each = by_moments ? moments_size(base, scoring->fold_forms.folds) : 1;
  const int width =
      even_size(targets.count, budget_fit(BUDGET_SWEEP, moments_each, targets_block(y)));
  const double each = 4.0 * spectrum->rank + spectrum->vectors.cols + moments_each +
                      scoring->factors.stacked.rows +
                      (proposer->alphas.count + 4.0) * (scoring->factors.spaces + 1);
  int *const slots = NEW(int, y->count);
  for (int first = 0; first < targets.count; first += width) {
    void *const mark = scratch_mark();
    const Index block = index_slice(targets, first, width);
    targets_load(y, block);
    Moments moments = {0};
    if (by_moments) moments = moments_new(base, y, block, scoring->fold_forms.folds, slots);
    proposer->moments = &moments;
    visit_tiles(visit, proposer, block, budget_tile(each, MAX_TILE),
                get_target_work(proposer) + 1e5);
    proposer->moments = NULL;
    scratch_release(mark);
  }
}

static int find_nearest_alpha(Alphas alphas, double alpha) {
  int a = 0;
  while (a < alphas.count - 1 && alpha > sqrt(alphas.at[a]) * sqrt(alphas.at[a + 1])) a++;
  return a;
}

/* A tile's steps. `ratios` gets their noise ratios, and `*errors` their alternatives' errors. The
 * forms are left as they are unless `level` is -1, since pooled ones are corrected together. */
static const FisherScoringStep *step_tile(const Proposer *proposer, Index tile, int level,
                                          NoiseRatios *ratios, const Matrix **errors) {
  const FisherScoring *const scoring = proposer->scoring;
  const FisherScoringStep *const steps =
      compute_steps(scoring, proposer->search->schedule.y, proposer->moments, tile, level);
  for (int t = 0; t < tile.count; t++) {
    if (!steps[t].forms) continue;
    ratios[t] = estimate_noise_ratios(&scoring->levels[steps[t].level], &steps[t], 1);
    if (level < 0) correct_forms(ratios[t], scoring->factors.spaces, steps[t].forms);
  }
  *errors = estimate_errors(&proposer->alternatives, steps, ratios, tile.count);
  return steps;
}

static void list_runners_up(Proposal proposal, Trial *out) {
  bool has_equal = proposal.candidate == 0;
  for (int k = 0; k < SHORTLIST; k++) {
    out[1 + k].candidate = proposal.others[k];
    has_equal |= proposal.others[k] == 0;
  }
  if (!has_equal) out[0].candidate = 0;
}

static void propose_tile(const void *context, Index tile) {
  const Proposer *const proposer = context;
  const SearchContext *const search = proposer->search;
  const Matrix *errors = NULL;
  NoiseRatios *const ratios = NEW(NoiseRatios, tile.count);
  const FisherScoringStep *const steps = step_tile(proposer, tile, -1, ratios, &errors);
  for (int t = 0; t < tile.count; t++) {
    const Proposal proposal =
        posterior_propose(&proposer->posteriors[steps[t].level], &steps[t], 1);
    Trial *const trials = proposer->trials[tile.at[t]];
    const bool has_signal = isfinite(proposal.alpha);
    const double start =
        proposal.alpha *
        (has_signal ? get_start_factor(ratios[t], search->adaptive.shares.rows) : 1);
    trials[0] = (Trial){proposal.candidate, find_nearest_alpha(search->schedule.alphas, start), 0};
    rank_alternatives(proposer->search->adaptive.shares, errors[t], trials + RIVALS);
    for (int k = EARLY_RUNNERS_UP; k < RIVALS; k++) trials[k] = (Trial){-1, trials[0].start, 0};
    const bool is_early = trials[RIVALS].error < (1 - LIKELY_STRONG) * steps[t].squares;
    if (has_signal) list_runners_up(proposal, trials + (is_early ? EARLY_RUNNERS_UP : RUNNERS_UP));
    add_raised_space(proposer->search->adaptive.shares, proposer->alphas, steps[t].dimensions,
                     errors[t], trials + RIVALS);
  }
}

/* Validates each target on its trials from `first` to before `end`. */
static void run_trials(SearchContext *search, const Proposer *proposer, int first, int end,
                       double fraction) {
  const int candidates = search->schedule.gammas.cols;
  Index *const visits = NEW_ZEROED(Index, candidates);
  int **const targets = NEW(int *, candidates), **const starts = NEW(int *, candidates);
  /* The first time counts them, and the second fills the lists. */
  for (int filling = 0; filling < 2; filling++) {
    for (int t = 0; t < search->schedule.targets.count; t++)
      for (int k = first; k < end; k++) {
        const Trial trial = proposer->trials[search->schedule.targets.at[t]][k];
        if (trial.candidate < 0) continue;
        const int at = visits[trial.candidate].count++;
        if (!filling) continue;
        targets[trial.candidate][at] = search->schedule.targets.at[t];
        starts[trial.candidate][at] = trial.start;
      }
    for (int c = 0; c < candidates && !filling; c++) {
      targets[c] = NEW(int, visits[c].count);
      starts[c] = NEW(int, visits[c].count);
      visits[c] = (Index){targets[c], 0};
    }
  }
  search->schedule.visits = visits;
  /* The rule "one_se" looks along the whole curve. */
  search->starts = search->one_se ? NULL : (const int *const *)starts;
  run_schedule(&search->schedule, fraction);
}

static double get_explained(const SearchContext *search, int target) {
  const Choice *const choice = &search->outputs.choices[target];
  return explained_fraction(search->metric, search->schedule.y->variance[target],
                            choice->best_score, choice->error);
}

/* Starts a strong target's runners-up at its best alpha, and drops those of any other. */
static void screen_runners_up(const SearchContext *search, int target, Trial *trials) {
  const bool is_strong = get_explained(search, target) > STRONG;
  for (int k = RUNNERS_UP; k < RIVALS; k++)
    trials[k] = (Trial){is_strong ? trials[k].candidate : -1,
                        search->outputs.choices[target].best_alpha, 0};
}

/* Returns the explained fraction that an alternative must exceed for this target, and drops those
 * of its `rivals` that are not expected to. */
static double screen_alternatives(const SearchContext *search, int target, Trial *rivals) {
  const double variance = search->schedule.y->variance[target];
  const Index rows =
      index_without(search->schedule.base.rows, targets_missing_rows(search->schedule.y, target));
  const double count =
      rows.count - repeats_in_target(search->adaptive.repeats, search->schedule.y, target);
  /* The best of many spaces gains by chance what their logarithm adds here. */
  const double margin = (MARGIN_ROWS + 2 * log(search->adaptive.shares.rows / 2.0)) / count;
  const double left = (1 - get_explained(search, target)) * (1 - margin);
  /* The estimates saw zeros in the target's missing rows, which dilute what can be explained. */
  const double weight = rows_weight(&search->schedule.base, rows);
  const double observed = weight / rows_weight(&search->schedule.base, search->schedule.base.rows);
  for (int k = 0; k < MAX_ALTERNATIVES; k++)
    if (!(1 - rivals[k].error / (variance * weight) > (1 - left) * observed))
      rivals[k].candidate = -1;
  return 1 - left;
}

void search_adaptively(SearchContext *search) {
  const size_t count = (size_t)search->schedule.y->count;
  /* What the steps need is as large as the Gram matrices, so it goes before the scoring starts. */
  Pool *const pool = pool_new();
  Proposer proposer = proposer_new(search, pool);
  Posterior *const posteriors = NEW(Posterior, proposer.scoring->level_count);
  for (int k = 0; k < proposer.scoring->level_count; k++)
    posteriors[k] = posterior_new(search->adaptive.shares, proposer.scoring->levels[k]);
  proposer.posteriors = posteriors;
  proposer.trials = scratch_alloc(count, sizeof *proposer.trials);
  visit_targets(&proposer, propose_tile);
  pool_clear(pool);
  run_trials(search, &proposer, 0, RUNNERS_UP, FIRST_ROUND);
  for (int t = 0; t < search->schedule.targets.count; t++)
    screen_runners_up(search, search->schedule.targets.at[t],
                      proposer.trials[search->schedule.targets.at[t]]);
  run_trials(search, &proposer, RUNNERS_UP, RIVALS, LATER_ROUND);
  double *const thresholds = NEW(double, count);
  for (int t = 0; t < search->schedule.targets.count; t++) {
    void *const mark = scratch_mark();
    const int target = search->schedule.targets.at[t];
    thresholds[target] = screen_alternatives(search, target, proposer.trials[target] + RIVALS);
    scratch_release(mark);
  }
  search->thresholds = thresholds;
  search->schedule.alphas = proposer.alphas;
  search->schedule.has_first =
      search->schedule.has_first &&
      spectrum_serves(&search->schedule.first, search->schedule.alphas.at[0]);
  run_trials(search, &proposer, RIVALS, TRIAL_COUNT, LATER_ROUND);
}

/* Views of one column of pooled sums. */
typedef struct {
  double *forms, *fold_forms, *noise_information, *variance, *weight, *squared_weight;
  Matrix errors; /* alphas x spaces: of each space alone, over the target's squares */
} PooledSums;

static int count_pooled_sums(int spaces, Alphas alphas) {
  return 2 * spaces + 5 + alphas.count * spaces;
}

static PooledSums view_pooled_sums(double *sums, int spaces, Alphas alphas) {
  double *const fold_forms = sums + spaces + 1, *const scalars = fold_forms + spaces;
  return (PooledSums){sums,
                      fold_forms,
                      scalars,
                      scalars + 1,
                      scalars + 2,
                      scalars + 3,
                      matrix_view(scalars + 4, alphas.count, spaces)};
}

static void pool_tile(const void *context, Index tile) {
  const Proposer *const proposer = context;
  const SearchContext *const search = proposer->search;
  const int spaces = proposer->search->adaptive.shares.rows;
  const Matrix *errors = NULL;
  const FisherScoringStep *const steps =
      step_tile(proposer, tile, EVEN_LEVEL, NEW(NoiseRatios, tile.count), &errors);
  const PooledSums sums =
      view_pooled_sums(column(proposer->pooled, worker_id()), spaces, proposer->alphas);
  for (int t = 0; t < tile.count; t++) {
    if (!steps[t].forms) continue;
    /* A target counts for as much as it does in the mean score. */
    const ScoreUnits units = metric_units(search->metric, search->schedule.y->variance[tile.at[t]]);
    const double weight = isnan(units.perfect) ? 1 : units.factor * units.perfect;
    if (!(weight > 0)) continue;
    for (int s = 0; s <= spaces; s++) sums.forms[s] += weight * steps[t].forms[s];
    for (int s = 0; s < spaces; s++) sums.fold_forms[s] += weight * steps[t].fold_forms[s];
    *sums.noise_information += weight * steps[t].noise_information;
    *sums.variance += weight * steps[t].variance;
    *sums.weight += weight;
    *sums.squared_weight += weight * weight;
    matrix_add(weight / steps[t].squares, matrix_cols(errors[t], 0, spaces), sums.errors);
  }
}

PooledSteps pool_steps(SearchContext *search) {
  Proposer proposer = proposer_new(search, pool_new());
  const Matrix pooled = proposer.pooled =
      matrix_zeros(count_pooled_sums(search->adaptive.shares.rows, proposer.alphas), job_threads());
  visit_targets(&proposer, pool_tile);
  for (int worker = 1; worker < pooled.cols; worker++)
    matrix_add(1, matrix_cols(pooled, worker, 1), matrix_cols(pooled, 0, 1));
  return (PooledSteps){proposer.scoring->levels[EVEN_LEVEL], proposer.alphas,
                       matrix_cols(pooled, 0, 1)};
}

Index propose_pooled(Matrix shares, PooledSteps pooled, Alphas *alphas) {
  /* The grid reaches this many steps below an alternative's estimated best. */
  const int grid_margin = 3;
  const Matrix means = matrix_clone(pooled.sums);
  const PooledSums sums = view_pooled_sums(means.data, shares.rows, pooled.alphas);
  const double weight = *sums.weight, effective_targets = weight * weight / *sums.squared_weight;
  if (!(weight > 0)) return (Index){NULL, 0};
  matrix_scale(means, 1 / weight);
  const FisherScoringStep step = {.forms = sums.forms,
                                  .fold_forms = sums.fold_forms,
                                  .noise_information = *sums.noise_information,
                                  .variance = *sums.variance};
  const double targets = isfinite(effective_targets) ? effective_targets : 1;
  correct_forms(estimate_noise_ratios(&pooled.level, &step, targets), shares.rows, step.forms);
  const Posterior posterior = posterior_new(shares, pooled.level);
  const Proposal proposal = posterior_propose(&posterior, &step, targets);
  Trial alone[MAX_ALTERNATIVES];
  rank_alternatives(shares, sums.errors, alone);
  int *const candidates = NEW(int, 1 + MAX_ALTERNATIVES), count = 1;
  int first = pooled.alphas.count - alphas->count;
  candidates[0] = proposal.candidate;
  for (int k = 0; k < MAX_ALTERNATIVES && alone[k].candidate >= 0; k++) {
    candidates[count++] = alone[k].candidate;
    first = min_int(first, max_int(alone[k].start - grid_margin, 0));
  }
  *alphas = (Alphas){pooled.alphas.at + first, pooled.alphas.count - first};
  return index_joined((Index){candidates, count}, (Index){proposal.others, SHORTLIST});
}

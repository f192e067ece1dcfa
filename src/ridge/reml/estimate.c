#include "ridge/reml/estimate.h"

#include "core/budget.h"
#include "cost/ridge/reml_cost.h"
#include "ridge/reml/batched.h"
#include "ridge/reml/restarts.h"
#include "ridge/sweep/alpha_grid.h"

/* The error of a Newton run's log-likelihood, with its own factors and with a shared determinant.
 */
static const double NEWTON_ERROR = 1e-4, SHARED_ERROR = 0.02;
/* With less noise than this fraction, the information on a kernel of full rank loses its digits,
 * and has long stopped changing. */
static const double INFORMATIVE_NOISE = 1e-4;

enum { MAX_TILE = 128 };

static Index weighted_spaces(const Schedule *schedule, int candidate) {
  const int spaces = schedule->gammas.rows;
  bool *const weighted = NEW(bool, spaces);
  for (int s = 0; s < spaces; s++) weighted[s] = AT(schedule->gammas, s, candidate) > 0;
  return index_flagged(index_range(0, spaces), weighted);
}

static bool iterates(const Schedule *schedule, int candidate) {
  const RemlContext *const reml = schedule->context;
  return !reml->posterior && weighted_spaces(schedule, candidate).count > 1;
}

/* The Newton steps that a target is expected to take for each candidate. */
static double count_steps(const Schedule *schedule) {
  const int candidates = schedule->gammas.cols;
  return iterates(schedule, candidates - 1) ? (double)EXPECTED_STEPS / candidates : 0;
}

static Plan plan(const Schedule *schedule, Index targets, Workload workload) {
  return plan_reml(&schedule->base, schedule->y, targets, workload.candidates,
                   count_steps(schedule));
}

static Requirements start(Sweep *sweep, const Batch *batch) {
  (void)sweep;
  (void)batch;
  return (Requirements){.spectrum = true};
}

typedef struct {
  const Sweep *sweep;
  const Spectrum *spectrum;
  const Moments *moments;
  const Elimination *elimination; /* NULL unless the candidate has an eliminated factor */
  int candidate;
  Index used; /* the spaces that it gives weight */
  bool iterates;
  NewtonLimits limits;
  AlphaBounds bounds;
  const Newton **newtons; /* by slot: NULL, or one that many targets made together */
} Visit;

/* A weighted row's density gains the root of its weight. This is the mean of their logarithms, so
 * that a common factor in the weights changes nothing. */
static double mean_log_root_weight(const Visit *visit, int target) {
  const RowSet *const row_set = visit->sweep->row_set;
  const Index rows =
      index_without(row_set->rows, targets_missing_rows(visit->sweep->schedule->y, target));
  double sum = 0;
  for (int i = 0; i < rows.count; i++) {
    const double root = row_set->design->root_weights[rows.at[i]];
    if (root != 1) sum += log(root);
  }
  return sum / rows.count;
}

static Optimum optimum_of_profile(const AlphaProfile *profile, double alpha) {
  const Evaluation at = profile_at(profile, alpha);
  return (Optimum){profile_ratios(profile, alpha), noise_variance(at), log_likelihood(at),
                   .converged = true};
}

static void profile_errors(const Visit *visit, const AlphaProfile *profile, int target,
                           double alpha) {
  const Spectrum *const spectrum = visit->spectrum;
  const RemlContext *const out = visit->sweep->schedule->context;
  if (visit->used.count == 0 || !spectrum_has_signal(spectrum)) return;
  if (spectrum->finite > 0 && spectrum->rank == spectrum->training.rows.count)
    alpha = fmax(alpha, INFORMATIVE_NOISE * spectrum->values[0]);
  const Matrix information = profile_information(profile, alpha);
  /* It is for the candidate's kernel, which is the space's times its weight. */
  const double units[] = {1 / spectrum->gamma[visit->used.at[0]], 1};
  matrix_scale_symmetric(information, units);
  share_errors(profile_ratios(profile, alpha), column(out->sizes, target), out->sizes.rows,
               visit->used, information, column(out->share_errors, target));
}

static Newton maximise_alone(const Visit *visit, int target, NewtonLimits limits,
                             const double *ratios) {
  const Schedule *const schedule = visit->sweep->schedule;
  const RowSet *const shared = visit->sweep->row_set;
  const Index missing_rows = targets_missing_rows(schedule->y, target);
  const RowSet own = missing_rows.count > 0 && !visit->sweep->own_rows
                         ? row_set_without(shared, missing_rows, (Splits){NULL, 0})
                         : *shared;
  const Marginal marginal =
      marginal_new(&own, schedule->y, target, visit->moments, visit->elimination);
  Newton newton = newton_new(limits, marginal.idle, ratios);
  marginal_maximise(&marginal, &newton);
  return newton;
}

/* The highest of the Newton runs from `start` and from the restarts, and never below `incumbent`.
 */
static Optimum maximise_likelihood(const Visit *visit, const AlphaProfile *profile, int target,
                                   const double *start, Optimum incumbent) {
  const RemlContext *const out = visit->sweep->schedule->context;
  NewtonLimits limits = visit->limits;
  const int spaces = limits.spaces;
  const Newton *const shared = visit->newtons[visit->sweep->slots[target]];
  const bool is_shared = shared && shared->optimum.converged;
  Newton best = is_shared ? *shared : maximise_alone(visit, target, limits, start);
  const bool is_truncated = !best.optimum.converged && best.steps >= limits.max_steps;
  const RestartInputs inputs = {profile,
                                visit->bounds.first,
                                start,
                                column(out->single_ratios, target),
                                column(out->sizes, target),
                                incumbent};
  const Matrix restarts =
      propose_restarts(&inputs, best.optimum, is_shared ? SHARED_ERROR : NEWTON_ERROR);
  limits.least_alpha = fmin(limits.least_alpha, 1 / AT(out->single_ratios, spaces, target));
  limits.gradual_alpha = visit->spectrum->largest;
  for (int k = 0; k < restarts.cols; k++) {
    const Newton other = maximise_alone(visit, target, limits, column(restarts, k));
    /* Within their error, one that converged is preferred. */
    const double margin = NEWTON_ERROR * (best.optimum.converged - other.optimum.converged);
    if (other.optimum.log_likelihood > best.optimum.log_likelihood + margin) best = other;
  }
  const Index moved = index_flagged(index_range(0, spaces + 1), best.is_free);
  share_errors(best.optimum.gamma, column(out->sizes, target), spaces,
               index_slice(moved, 0, moved.count - 1),
               matrix_take_rows(matrix_take_cols(best.optimum.information, moved), moved),
               column(out->share_errors, target));
  /* A first Newton run that reached the step limit might have passed the others. */
  incumbent.converged = best.optimum.converged = best.optimum.converged && !is_truncated;
  return incumbent.log_likelihood > best.optimum.log_likelihood ? incumbent : best.optimum;
}

/* The higher of `optimum` and the result that earlier candidates stored, less its `weighting`. */
static Optimum get_incumbent(const RemlContext *out, int target, double weighting,
                             Optimum optimum) {
  const double height = out->log_likelihood[target] - weighting;
  if (!(height > optimum.log_likelihood)) return optimum;
  const int spaces = out->variances.rows - 1;
  const Matrix gamma = matrix_clone(matrix_cols(out->variances, target, 1));
  const double noise = gamma.data[spaces];
  vector_scale(gamma.data, spaces, 1 / noise);
  return (Optimum){gamma.data, noise, height, .converged = true};
}

static double compute_autocorrelation(const Visit *visit, int target) {
  const Matrix y =
      targets_take(visit->sweep->schedule->y, (Index){&target, 1}, visit->sweep->row_set->rows);
  return vector_dot(y.data, y.data + 1, y.rows - 1) / matrix_squares(y);
}

static void estimate(const Visit *visit, const AlphaProfile *profile, int target, double alpha,
                     double first_peak) {
  const Schedule *const schedule = visit->sweep->schedule;
  const RemlContext *const out = schedule->context;
  const int spaces = schedule->gammas.rows;
  if (!profile->varies) {
    matrix_fill(matrix_cols(out->variances, target, 1), 0);
    return;
  }
  const double weighting = profile->dimensions * mean_log_root_weight(visit, target);
  const Optimum peak = optimum_of_profile(profile, alpha);
  Optimum optimum = get_incumbent(out, target, weighting, peak);
  if (visit->candidate < schedule->gammas.cols - 1) {
    double *const singles = column(out->single_ratios, target);
    singles[visit->used.at[0]] = profile_ratios(profile, first_peak)[visit->used.at[0]];
    singles[spaces] = fmax(singles[spaces], 1 / visit->limits.least_alpha);
  } else {
    out->autocorrelations[target] = compute_autocorrelation(visit, target);
    if (!visit->iterates)
      profile_errors(visit, profile, target, alpha);
    else if (profile->dimensions > 1)
      optimum = maximise_likelihood(visit, profile, target, peak.gamma, optimum);
  }
  for (int s = 0; s <= spaces; s++)
    AT(out->variances, s, target) = (s < spaces ? optimum.gamma[s] : 1) * optimum.noise;
  out->log_likelihood[target] = optimum.log_likelihood + weighting;
  out->null_log_likelihood[target] =
      log_likelihood(profile_at(profile, NO_SIGNAL_ALPHA)) + weighting;
  out->is_converged[target] = optimum.converged;
}

static void score_tile(const void *context, Index tile) {
  const Visit *const visit = context;
  const Schedule *const schedule = visit->sweep->schedule;
  const RemlContext *const reml = schedule->context;
  const AlphaProfile *const profiles =
      visit->elimination ? eliminated_profiles_new(visit->spectrum, visit->elimination, schedule->y,
                                                   visit->moments, tile)
                         : profiles_new(visit->spectrum, schedule->y, visit->moments, tile,
                                        visit->sweep->own_rows);
  for (int t = 0; t < tile.count; t++) {
    void *const mark = scratch_mark();
    double first_peak = NO_SIGNAL_ALPHA;
    const double alpha = profile_best_alpha(&profiles[t], visit->bounds, &first_peak);
    schedule->settings[tile.at[t]] = (Setting){visit->candidate, alpha};
    if (!reml->posterior)
      estimate(visit, &profiles[t], tile.at[t], alpha, fmin(first_peak, alpha));
    else if (profiles[t].varies)
      posterior_add(&profiles[t], alpha, column(reml->sizes, tile.at[t]),
                    &reml->posterior[tile.at[t]]);
    scratch_release(mark);
  }
}

static void maximise_batch(const Visit *visit, BatchedReml *batched, Index block) {
  const Index targets = index_flagged(block, batched->is_batched);
  const Newton *const newtons = batched_maximise(
      batched, visit->spectrum, visit->sweep->schedule->y, targets, visit->limits, visit->bounds);
  for (int t = 0; t < targets.count; t++)
    visit->newtons[visit->sweep->slots[targets.at[t]]] = &newtons[t];
}

static void score_block(Visit visit, BatchedReml *batched, Index block) {
  void *const mark = scratch_mark();
  const Sweep *const sweep = visit.sweep;
  const RowSet *const row_set = sweep->row_set;
  Targets *const y = sweep->schedule->y;
  targets_load(y, block);
  Moments moments;
  if (is_primal(row_set->design) && !visit.moments) {
    moments = moments_new(row_set, y, block, (Splits){NULL, 0}, sweep->spare_slots);
    visit.moments = &moments;
  }
  if (batched) maximise_batch(&visit, batched, block);
  int missing_rows = 0;
  for (int t = 0; t < block.count && !sweep->own_rows; t++)
    missing_rows = max_int(missing_rows, targets_missing_rows(y, block.at[t]).count);
  const double each = (missing_rows + 1.0) * visit.spectrum->rank + row_set->rows.count;
  /* A target that takes its own factors is a task of its own. */
  visit_tiles(score_tile, &visit, block,
              visit.iterates || visit.elimination ? (TileSize){1, count_parallel_marginals(row_set)}
                                                  : budget_tile(each, MAX_TILE),
              reml_target_work(row_set, missing_rows, count_steps(sweep->schedule)));
  scratch_release(mark);
}

static double get_grid_start(const Spectrum *spectrum) {
  return default_grid(spectrum->training.row_set, spectrum->gamma, spectrum).at[0];
}

static void score(const Sweep *sweep, int candidate, Index targets, const Spectrum *unrefined) {
  void *const mark = scratch_mark();
  const Schedule *const schedule = sweep->schedule;
  const double rough_start = get_grid_start(unrefined);
  const Spectrum refined = spectrum_serves(unrefined, rough_start)
                               ? *unrefined
                               : spectrum_new(&unrefined->training, unrefined->gamma, rough_start);
  const Elimination *const elimination = eliminate_candidate(sweep->row_set, refined.gamma);
  const Spectrum spectrum = elimination ? approximate_spectrum(&refined, elimination) : refined;
  const Spectrum *const whole = &spectrum;
  const AlphaBounds bounds = compute_alpha_bounds(whole, get_grid_start(whole));
  const Visit visit = {.sweep = sweep,
                       .spectrum = whole,
                       .moments = sweep->moments,
                       .elimination = elimination,
                       .candidate = candidate,
                       .used = weighted_spaces(schedule, candidate),
                       .iterates = iterates(schedule, candidate),
                       .limits = {whole->gamma, bounds.least, schedule->gammas.rows,
                                  ((const RemlContext *)schedule->context)->max_steps, 0,
                                  sweep->row_set->design->roundings},
                       .bounds = bounds,
                       .newtons = NEW_ZEROED(const Newton *, sweep->targets.count)};
  BatchedReml *const batched =
      visit.iterates ? batched_new(whole, visit.used, schedule->y, targets, sweep->own_rows) : NULL;
  const double each =
      batched ? batched->target_doubles : moments_size(sweep->row_set, (Splits){NULL, 0});
  const int width =
      even_size(targets.count, budget_fit(BUDGET_SWEEP, each, targets_block(schedule->y)));
  for (int first = 0; first < targets.count; first += width)
    score_block(visit, batched, index_slice(targets, first, width));
  scratch_release(mark);
}

const SweepMethod RESTRICTED_LIKELIHOOD = {.plan = plan, .start = start, .evaluate = score};

#include "ridge/sweep/sweep.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "linalg/eigen.h"

/* One batch of a run, and the sweep that it is on. */
typedef struct {
  const Schedule *schedule;
  Sweep sweep;
  Requirements required;
  double work, fraction; /* expected of a sweep per candidate, and its fraction of the whole job */
} Run;

/* A candidate with its visitors. */
typedef struct {
  int candidate;
  Index targets;
  Spectrum *spectrum; /* NULL if it needs none */
  Pool *pool;
  double fraction; /* of the sweep's targets */
} Visit;

/* Candidates that are decomposed, or precomputed, side by side. */
typedef struct {
  const Run *run;
  bool refits_at_once, precomputes;
  Visit *visits;
  int count;
} CandidateGroup;

Index select_complete(const Sweep *sweep, Index targets) {
  int count = 0;
  while (count < targets.count &&
         (sweep->own_rows || sweep->schedule->y->pattern[targets.at[count]] == 0))
    count++;
  return index_slice(targets, 0, count);
}

bool adopt_setting(const Schedule *schedule, int target) {
  const Setting setting = schedule->settings[target];
  const Penalties *const penalties = &schedule->refit->penalties;
  if (penalties->candidate[target] == setting.candidate &&
      penalties->alpha[target] == setting.alpha)
    return false;
  penalties->candidate[target] = setting.candidate;
  penalties->alpha[target] = setting.alpha;
  schedule->refit->divisors[target] = schedule->unit_duals ? 1 : setting.alpha;
  return true;
}

/* Can disjoint targets be worked on at once? They must share no block, file or pooled sum. */
static bool can_run_concurrently(const Schedule *schedule) {
  return !schedule->y->read && !schedule->has_shared_output &&
         !(schedule->refit && schedule->refit->file);
}

static Index visitors(const Run *run, int candidate) {
  const Index targets = run->sweep.targets;
  const Index *const visits = run->schedule->visits;
  if (!visits) return targets;
  int *const at = NEW(int, visits[candidate].count);
  int count = 0;
  for (int t = 0; t < targets.count && count < visits[candidate].count; t++)
    if (index_find(visits[candidate], targets.at[t]) >= 0) at[count++] = targets.at[t];
  return (Index){at, count};
}

static void prepare_visit(void *context, int item) {
  const CandidateGroup *const group = context;
  const Sweep *const sweep = &group->run->sweep;
  const Schedule *const schedule = sweep->schedule;
  const Visit visit = group->visits[item];
  const Training whole = training_whole(sweep->row_set);
  Pool *const outer = scratch_enter(visit.pool);
  if (group->precomputes) schedule->method->precompute(sweep, visit.candidate, visit.targets);
  if (visit.spectrum)
    *visit.spectrum = visit.candidate == 0 && schedule->has_first && !sweep->own_rows
                          ? schedule->first
                          : spectrum_new(&whole, column(schedule->gammas, visit.candidate),
                                         schedule->alphas.at[0]);
  scratch_enter(outer);
}

/* Refits those of the targets whose setting has changed since they last were. */
static void refit_chosen(const Run *run, Index targets, const Spectrum *spectrum) {
  const Schedule *const schedule = run->schedule;
  const Sweep *const sweep = &run->sweep;
  int *const changed = NEW(int, targets.count);
  int count = 0;
  for (int t = 0; t < targets.count; t++)
    if (adopt_setting(schedule, targets.at[t])) changed[count++] = targets.at[t];
  refit_targets(schedule->refit, sweep->row_set, (Index){changed, count}, !sweep->own_rows,
                (CachedFactors){spectrum, sweep->moments});
}

static void evaluate(void *context, int item) {
  const CandidateGroup *const group = context;
  const Run *const run = group->run;
  const Visit visit = group->visits[item];
  run->schedule->method->evaluate(&run->sweep, visit.candidate, visit.targets, visit.spectrum);
  if (group->refits_at_once) refit_chosen(run, visit.targets, visit.spectrum);
}

/* Marks the slots of these targets, unless one is already marked. */
static bool claim_targets(const Sweep *sweep, Index targets, bool *claimed) {
  for (int t = 0; t < targets.count; t++)
    if (claimed[sweep->slots[targets.at[t]]]) return false;
  for (int t = 0; t < targets.count; t++) claimed[sweep->slots[targets.at[t]]] = true;
  return true;
}

/* A target meets its candidates in order, so only neighbours that share none run side by side. */
static void evaluate_group(CandidateGroup group) {
  const Run *const run = group.run;
  const double order = row_set_order(run->sweep.row_set);
  const int limit = can_run_concurrently(run->schedule) ? budget_systems(2 * order * order) : 1;
  for (int count = 0; group.count > 0; group.visits += count, group.count -= count) {
    void *const mark = scratch_mark();
    bool *const claimed = NEW_ZEROED(bool, run->sweep.targets.count);
    double work = 0;
    for (count = 0;
         count < group.count && claim_targets(&run->sweep, group.visits[count].targets, claimed);
         count++)
      work += run->work * group.visits[count].fraction;
    run_limited_tasks(evaluate, &group, count, work, limit);
    scratch_release(mark);
  }
}

static void run_sweep(const Run *run) {
  const Schedule *const schedule = run->schedule;
  const SweepMethod *const method = schedule->method;
  const int candidates = schedule->gammas.cols, end = candidates - schedule->skipped_last;
  const double order = row_set_order(run->sweep.row_set);
  const Requirements required = run->required;
  /* Candidates with visitors of their own are evaluated side by side as it is. */
  const bool precomputes =
      required.candidate_doubles > 0 && !schedule->visits && can_run_concurrently(schedule);
  const double each =
      precomputes ? required.candidate_doubles + required.target_doubles * run->sweep.targets.count
                  : 3 * order * order;
  const int most = min_int(budget_systems(each), task_workers());
  /* A target that meets few candidates is refitted while the winner's spectrum is at hand. */
  const bool refits_at_once =
      schedule->refit &&
      (schedule->visits || candidates == 1 ||
       (required.spectrum &&
        refitting_at_once_pays(run->sweep.row_set, candidates, run->sweep.targets.count)));
  for (int next = schedule->skipped_first; next < end;) {
    void *const mark = scratch_mark();
    CandidateGroup group = {run, refits_at_once, precomputes, NEW(Visit, end - next), 0};
    double visited = 0;
    int decomposed = 0;
    for (; next < end && decomposed < most; next++) {
      const Index targets = visitors(run, next);
      if (targets.count == 0) continue;
      const bool decomposes =
          required.spectrum &&
          !(method->skips_spectrum && method->skips_spectrum(&run->sweep, next, targets));
      const double fraction = (double)targets.count / run->sweep.targets.count;
      group.visits[group.count++] =
          (Visit){next, targets, decomposes ? NEW(Spectrum, 1) : NULL, pool_new(), fraction};
      visited += fraction;
      decomposed += decomposes || precomputes;
    }
    progress_stage(run->fraction * visited, run->work * visited);
    run_tasks(prepare_visit, &group, group.count,
              decomposed * (precomputes ? run->work : eigen_work(order)));
    evaluate_group(group);
    scratch_release(mark);
  }
  if (schedule->refit) refit_chosen(run, run->sweep.targets, NULL);
}

/* The number of targets in a sweep. Every sweep repeats the decompositions that the method has no
 * cache for, so wide ones are best. A narrower one can keep its moments, or its block of stored
 * targets, from one candidate to the next. That is chosen only if getting them again for every
 * candidate would cost more. */
static int sweep_width(const Run *run, int targets, bool *keep_moments) {
  const RowSet *const row_set = run->sweep.row_set;
  const Targets *const y = run->schedule->y;
  const Requirements required = run->required;
  const int splits = required.moment_splits.count;
  const double parts = 1 + required.has_cache;
  int width = budget_fit(BUDGET_SWEEP, parts * required.target_doubles, targets);
  *keep_moments = false;
  if (is_primal(row_set->design)) {
    const double each = required.target_doubles + moments_size(row_set, required.moment_splits);
    const int kept = budget_fit(BUDGET_SWEEP, parts * each, width);
    *keep_moments = kept == width || required.has_cache || keeps_moments(row_set, splits, kept) ||
                    (y->read && splits > 0 && keeps_block(row_set, PER_SPLIT, kept));
    if (*keep_moments) width = kept;
  }
  const int block = targets_block(y);
  const bool rereads = !*keep_moments || required.spectrum;
  if (rereads && block < width &&
      keeps_block(row_set, required.spectrum ? LEAVE_OUT : PER_SPLIT, block))
    width = block;
  return even_size(targets, width);
}

/* Each target visits `visits` candidates on average, and the batch is `fraction` of the job.
 * `known` is NULL, or has its targets' moments on the base. */
static void run_batch(const Schedule *schedule, const Batch *batch, double visits, double fraction,
                      int *slots, const Moments *known) {
  void *const mark = scratch_mark();
  Targets *const y = schedule->y;
  RowSet row_set = schedule->base;
  if (batch->own_rows)
    row_set = row_set_without(&schedule->base, targets_missing_rows(y, batch->targets.at[0]),
                              row_set.splits);
  Run run = {.schedule = schedule,
             .sweep = {.schedule = schedule,
                       .row_set = &row_set,
                       .own_rows = batch->own_rows,
                       .slots = slots,
                       .spare_slots = slots + y->count}};
  run.required = schedule->method->start(&run.sweep, batch);
  /* A missing row adds nothing to a moment, so the base's serve wherever its basis does. */
  const bool inherits = known && row_set.to_terms.data == schedule->base.to_terms.data;
  RowSet for_moments = row_set;
  for_moments.has_single_moments = run.required.has_single_moments;
  bool keep_moments = false;
  const int width = sweep_width(&run, batch->targets.count, &keep_moments);
  for (int first = 0; first < batch->targets.count; first += width) {
    void *const sweep_mark = scratch_mark();
    const Index targets = run.sweep.targets = index_slice(batch->targets, first, width);
    run.work = batch->work * targets.count / batch->targets.count / visits;
    run.fraction = fraction * run.work / batch->work;
    for (int t = 0; t < targets.count; t++) slots[targets.at[t]] = t;
    /* Loaded together, they serve every later request for some of them. */
    if (targets.count <= targets_block(y)) targets_load(y, targets);
    Moments moments;
    if (keep_moments && !inherits)
      moments = moments_new(&for_moments, y, targets, run.required.moment_splits, slots);
    run.sweep.moments = inherits ? known : keep_moments ? &moments : NULL;
    run_sweep(&run);
    scratch_release(sweep_mark);
  }
  scratch_release(mark);
}

typedef struct {
  const Schedule *schedule;
  Plan plan;
  double visits, fraction;
  int *slots;
  const Moments *moments;
} Batches;

static void run_planned(void *context, int item) {
  const Batches *const batches = context;
  const Batch *const batch = &batches->plan.batches[item];
  if (batch->targets.count > 0)
    run_batch(batches->schedule, batch, batches->visits,
              batches->fraction * batch->work / batches->plan.work, batches->slots,
              batches->moments);
}

/* The moments of all the batches' targets, if they fit. Together they take one pass over x. */
static const Moments *moments_of_batches(const Schedule *schedule, Plan plan) {
  Targets *const y = schedule->y;
  const RowSet *const base = &schedule->base;
  int *const targets = NEW(int, y->count), count = 0;
  for (int b = 0; b < plan.count; b++)
    for (int t = 0; t < plan.batches[b].targets.count; t++)
      targets[count++] = plan.batches[b].targets.at[t];
  if (!is_primal(base->design) || plan.count < 2 ||
      (base->splits.count > 0 && !base->test_crosses) ||
      budget_fit(BUDGET_SWEEP, 2 * moments_size(base, base->splits), count) < count)
    return NULL;
  Moments *const moments = NEW(Moments, 1);
  *moments = moments_new(base, y, (Index){targets, count}, base->splits, NEW(int, y->count));
  return moments;
}

/* The batches after the first, a pattern each. They run side by side as far as memory allows. */
static void run_own_rows(Batches batches) {
  const Schedule *const schedule = batches.schedule;
  const RowSet *const base = &batches.schedule->base;
  const double first_work = batches.plan.batches->work, order = row_set_order(base);
  batches.plan.batches++;
  batches.plan.count--;
  batches.moments = moments_of_batches(batches.schedule, batches.plan);
  int most_targets = 0;
  for (int b = 0; b < batches.plan.count; b++)
    most_targets = max_int(most_targets, batches.plan.batches[b].targets.count);
  /* A batch holds a few square matrices for each split at most, and a few vectors for each target.
   */
  const double each = order * order * (3 * fmin(base->splits.count, schedule->alphas.count) + 4) +
                      30.0 * base->rows.count * most_targets;
  const int limit = budget_systems(each);
  const bool is_parallel = batches.plan.count > 1 && limit > 1 && can_run_concurrently(schedule);
  const double work = batches.plan.work - first_work;
  if (is_parallel) progress_stage(batches.fraction * work / batches.plan.work, work);
  if (is_parallel) batches.fraction = 0;
  run_limited_tasks(run_planned, &batches, batches.plan.count, work, is_parallel ? limit : 1);
}

/* Per pattern, the number of candidates that some target with that pattern visits. */
static const int *count_met_candidates(const Schedule *schedule, int candidates) {
  const Targets *const y = schedule->y;
  int patterns = 0;
  for (int t = 0; t < y->count; t++) patterns = max_int(patterns, y->pattern[t] + 1);
  int *const met = NEW(int, patterns), *const next = NEW_ZEROED(int, patterns);
  for (int k = 0; k < patterns; k++) met[k] = schedule->visits ? 0 : candidates;
  for (int c = 0; c < schedule->gammas.cols && schedule->visits; c++)
    for (int t = 0; t < schedule->visits[c].count; t++) {
      const int pattern = y->pattern[schedule->visits[c].at[t]];
      met[pattern] += next[pattern] <= c;
      next[pattern] = c + 1;
    }
  return met;
}

void run_schedule(const Schedule *schedule, double fraction) {
  void *const mark = scratch_mark();
  bool *const visits_any = NEW_ZEROED(bool, schedule->y->count);
  Workload workload = {.alphas = schedule->alphas.count, .decomposed = schedule->has_first};
  double visits = 0;
  for (int c = schedule->skipped_first; c < schedule->gammas.cols - schedule->skipped_last; c++) {
    const Index visitors = schedule->visits ? schedule->visits[c] : schedule->targets;
    for (int t = 0; t < visitors.count && (schedule->visits || c == schedule->skipped_first); t++)
      visits_any[visitors.at[t]] = true;
    workload.candidates += visitors.count > 0;
    visits += visitors.count;
  }
  const Index targets = index_flagged(schedule->targets, visits_any);
  workload.met = count_met_candidates(schedule, workload.candidates);
  workload.visits = visits / max_int(targets.count, 1);
  const Plan plan =
      targets.count > 0 ? schedule->method->plan(schedule, targets, workload) : (Plan){0};
  int *const slots = NEW(int, 2 * (size_t)schedule->y->count);
  Batches batches = {schedule, plan, workload.visits, fraction, slots, NULL};
  if (plan.count > 0) run_planned(&batches, 0);
  if (plan.count > 1) run_own_rows(batches);
  scratch_release(mark);
}

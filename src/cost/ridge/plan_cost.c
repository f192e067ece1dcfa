#include "cost/ridge/plan_cost.h"

#include <math.h>

#include "core/tasks.h"
#include "cost/units.h"

static Shape shape_scaled(Shape shape, double fraction) {
  shape.rows *= fraction;
  if (!shape.primal) shape.order *= fraction;
  shape.held *= fraction;
  shape.left *= fraction;
  shape.left_squared *= fraction * fraction;
  shape.left_cubed *= fraction * fraction * fraction;
  shape.train *= fraction;
  return shape;
}

/* Per candidate, for `targets` that lack the same `missing_rows` rows of a shared decomposition. */
static double incomplete_work(Shape s, Workload workload, Method method, double missing_rows,
                              double targets) {
  workload.is_local = false;
  const double d = s.order, r = split_order(s), a = workload.alphas,
               fine = count_filter_products(workload, method == PER_SPLIT);
  /* Each alpha's R[M, M] for the missing rows M, and for LEAVE_OUT a chunk's R[rows, M], must fit
   * in memory. */
  if (budget_fit(BUDGET_TILES, missing_rows * (a * missing_rows + fine * d), 2) < 2)
    return INFINITY;
  if (method == PER_SPLIT) {
    const double m = missing_rows * s.train / s.rows;
    /* Each pattern reads the terms on the held-out rows, to project out those not estimated. */
    const double projection = s.held * (s.levels + s.terms + 4) * ELEMENT;
    /* In the primal, the missing rows must first be rotated to the eigenvectors. */
    return projection +
           s.splits * (s.primal * 2 * m * r * r + 1.5 * m * r * fine * (m + ELEMENT) +
                       a * (cholesky_work(m) + 3 * SMALL_CALL)) +
           targets * (2 * a * r * (s.held + s.splits * (m + ELEMENT)) + 2 * s.splits * r * r);
  }
  const double blocks = s.left_cubed / 2 + s.left_squared * (missing_rows + 300) +
                        s.left * missing_rows * missing_rows;
  return missing_rows * d * fine * (2 * s.left + 1.5 * missing_rows) +
         targets * scoring_work(s, workload, method) +
         a * (cholesky_work(missing_rows) + blocks + s.splits * SMALL_CALL +
              4 * s.left * missing_rows * ELEMENT);
}

/* The same by downdate.h. Infinite where that does not apply. */
static double downdate_work(Shape s, Workload workload, double missing_rows, double targets) {
  const double w = s.order - s.levels, size = s.order * (w + 1);
  if (!s.primal || !workload.is_squared_error || !route_allowed(ROUTE_DOWNDATE) ||
      budget_fit(BUDGET_SYSTEMS, size * (s.splits + 6), task_workers() + 2) < task_workers() + 2)
    return INFINITY;
  const double subtraction = missing_rows * w * (w + 2 * ELEMENT);
  /* The refit subtracts the rows again, where a row set of the pattern's own would serve both. */
  const double own_setup =
      s.splits * ((10 * s.levels * s.order + s.rows) * ELEMENT + 10 * SMALL_CALL);
  if (!route_chosen(ROUTE_DOWNDATE, subtraction < own_setup)) return INFINITY;
  return subtraction * s.held / s.rows +
         s.splits *
             (10 * SMALL_CALL + size * (4 * w + 6 * ELEMENT) + tridiagonal_work(w) +
              2 * tridiagonal_work(s.terms) +
              targets * (10 * s.levels * ELEMENT + workload.alphas * w * (6 * w + 10 * ELEMENT)));
}

static bool prefers_downdate(Shape s, Workload workload, double missing_rows, double targets) {
  const double work = downdate_work(s, workload, missing_rows, targets);
  return isfinite(work) &&
         route_chosen(ROUTE_DOWNDATE,
                      route_switch(ROUTE_SHARED_MISSING) == SWITCH_UNSET &&
                          work < incomplete_work(s, workload, PER_SPLIT, missing_rows, targets));
}

Index choose_downdated(const RowSet *row_set, const Targets *y, Index incomplete, Workload workload,
                       Index *left) {
  const Shape s = shape_of(row_set);
  int *const chosen = NEW(int, incomplete.count), *const others = NEW(int, incomplete.count);
  int count = 0;
  *left = (Index){others, 0};
  for (Index run = {0}; index_next_run(incomplete, compare_patterns, y, &run);) {
    const Index missing_rows = targets_missing_rows(y, run.at[0]);
    const bool is_chosen = prefers_downdate(s, workload, missing_rows.count, run.count);
    for (int t = 0; t < run.count; t++)
      *(is_chosen ? chosen + count++ : others + left->count++) = run.at[t];
  }
  return (Index){chosen, count};
}

/* Once per batch, whatever the candidates. */
static double setup_work(Shape s, double targets) {
  return s.primal ? s.rows * s.order * (2 * targets + 2 * ELEMENT * s.is_filled) : 0;
}

static bool is_allowed(Method method) {
  return route_switch(ROUTE_LEAVE_OUT) != (method == LEAVE_OUT ? SWITCH_OFF : SWITCH_ON);
}

/* As fixed_work(), for the targets of one pattern on their own rows. Those that are few enough for
 * Lanczos iteration form no eigenvectors. Whether it will converge is not known yet, so it counts
 * as a third of the reduction that it replaces. */
static double own_fixed_work(Shape s, Workload workload, Method method, double targets) {
  const double work = fixed_work(s, workload, method), d = s.order,
               features = d - s.levels - s.terms;
  if (!s.primal || method != PER_SPLIT ||
      choose_lanczos_steps((int)features, (int)ceil(fmax(targets, 1))) == 0)
    return work;
  const double per_column = d * (4 * d * s.splits + 2 * s.held * workload.residuals);
  return fmin(work, s.splits * (tridiagonal_work(d) / 3 + s.rows * ELEMENT + 40 * SMALL_CALL) +
                        targets * workload.alphas * per_column);
}

static Batch own_batch(Shape s, Workload workload, Index targets, double missing_rows, double met) {
  s = shape_scaled(s, 1 - missing_rows / s.rows);
  Batch batch = {targets, true, PER_SPLIT, INFINITY};
  for (Method method = LEAVE_OUT; method <= PER_SPLIT; method++) {
    /* A local search factors its blocks only at the few alphas that its targets ask for. */
    Workload factored = workload;
    if (method == LEAVE_OUT && workload.is_local && !s.primal && s.separate == 0)
      factored.alphas = min_int(workload.alphas, LOCAL_SEARCH_ALPHAS);
    const double work =
        met * own_fixed_work(s, factored, method, workload.visits * targets.count / met) +
        workload.visits * targets.count * scoring_work(s, workload, method) +
        setup_work(s, targets.count);
    if (is_allowed(method) && work < batch.work) batch = (Batch){targets, true, method, work};
  }
  return batch;
}

/* The plan whose first batch is scored by `method` on all rows. A pattern with missing rows joins
 * it if `can_share` and that is cheaper, and otherwise gets a batch of its own. */
static Plan plan_sharing(const RowSet *base, const Targets *y, Index sorted, Workload workload,
                         Method method, bool can_share) {
  const Shape s = shape_of(base);
  int *const sharing = NEW(int, sorted.count);
  Plan plan = {NEW(Batch, sorted.count + 1), 1, 0};
  Batch shared = {{sharing, 0}, false, method, 0};
  double shared_met = 0;
  Workload shared_workload = workload;
  for (Index run = {0}; index_next_run(sorted, compare_patterns, y, &run);) {
    const Index missing_rows = targets_missing_rows(y, run.at[0]);
    const double met = workload.met[y->pattern[run.at[0]]];
    double work = workload.visits * run.count * scoring_work(s, workload, method);
    if (missing_rows.count > 0) {
      const Batch own = own_batch(s, workload, run, missing_rows.count, met);
      const double each = workload.visits * run.count / met;
      const bool downdates =
          method == PER_SPLIT && prefers_downdate(s, workload, missing_rows.count, each);
      work = met * (downdates ? downdate_work(s, workload, missing_rows.count, each)
                              : incomplete_work(s, workload, method, missing_rows.count, each));
      const Route route = downdates ? ROUTE_DOWNDATE : ROUTE_SHARED_MISSING;
      if (route_switch(route) == SWITCH_ON) work = fmin(work, own.work / 2);
      if (!can_share || !route_chosen(route, work <= own.work) ||
          (!downdates && row_set_has_non_estimable(base, missing_rows))) {
        plan.batches[plan.count++] = own;
        plan.work += own.work;
        continue;
      }
      /* A shared spectrum scores incomplete targets from their residuals. */
      shared_workload.residuals |= method == PER_SPLIT && !downdates;
    }
    shared_met = fmin(shared_met + met, workload.candidates);
    shared.work += work + (s.primal ? 2 * s.rows * s.order * run.count : 0);
    for (int t = 0; t < run.count; t++) sharing[shared.targets.count++] = run.at[t];
  }
  if (shared.targets.count > 0)
    shared.work += shared_met * fixed_work(s, shared_workload, method) + setup_work(s, 0);
  if (shared.targets.count > 0 && workload.decomposed && method == LEAVE_OUT)
    shared.work -= eigen_work(s.order);
  plan.batches[0] = shared;
  plan.work += shared.work;
  return plan;
}

Plan plan_scoring(const RowSet *base, const Targets *y, Index targets, Workload workload) {
  const Index sorted = index_sorted(targets, compare_patterns, y);
  const bool all_incomplete = sorted.count > 0 && y->pattern[sorted.at[0]] != 0;
  Plan best = {.work = INFINITY};
  if (all_incomplete && route_switch(ROUTE_SHARED_MISSING) != SWITCH_ON)
    best = plan_sharing(base, y, sorted, workload, PER_SPLIT, false);
  for (Method method = LEAVE_OUT; method <= PER_SPLIT; method++) {
    if (!is_allowed(method)) continue;
    const Plan plan = plan_sharing(base, y, sorted, workload, method, true);
    if (!best.batches || plan.work < best.work) best = plan;
  }
  return best;
}

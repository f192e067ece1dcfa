#include "cost/ridge/reml_cost.h"

#include <math.h>

#include "core/routes.h"
#include "cost/ridge/solver_cost.h"

/* About this many alphas are tried along a candidate. */
enum { EXPECTED_ALPHAS = 35 };

static double elimination_work(const RowSet *row_set) {
  const double order = row_set_order(row_set);
  return row_set->design->eliminated_levels.count * (order * order + (3 * order + 20) * ELEMENT);
}

double marginal_work(const RowSet *row_set) {
  const double order = row_set_order(row_set);
  return 3 * (cholesky_work(order) + elimination_work(row_set)) +
         ELEMENT * order * order * (row_set->design->spaces + 1);
}

double reml_target_work(const RowSet *row_set, int missing_rows, double steps) {
  const double order = row_set_order(row_set), m = missing_rows;
  const double each_alpha = order * (ELEMENT + m * (m + 2 * ELEMENT)) +
                            (m > 0 ? 4 * SMALL_CALL : 0) + elimination_work(row_set);
  return order * (4 * order + 2.0 * row_set->rows.count) + EXPECTED_ALPHAS * each_alpha +
         steps * marginal_work(row_set);
}

Plan plan_reml(const RowSet *base, const Targets *y, Index targets, int candidates, double steps) {
  const Index sorted = index_sorted(targets, compare_patterns, y);
  const double decomposing = eigen_work(row_set_order(base));
  Plan out = {NEW(Batch, index_run_count(sorted, compare_patterns, y) + 1), 1, 0};
  int *const shared = NEW(int, targets.count);
  Batch *const first = out.batches;
  *first = (Batch){.targets = {shared, 0}, .work = candidates * decomposing};
  for (Index run = {0}; index_next_run(sorted, compare_patterns, y, &run);) {
    void *const mark = scratch_mark();
    const Index missing_rows = targets_missing_rows(y, run.at[0]);
    const double sharing = run.count * reml_target_work(base, missing_rows.count, steps);
    const double apart = run.count * reml_target_work(base, 0, steps) + decomposing;
    const bool shares =
        missing_rows.count == 0 || (!has_eliminated_factor(base->design) &&
                                    route_chosen(ROUTE_SHARED_MISSING, sharing < apart) &&
                                    !row_set_has_non_estimable(base, missing_rows));
    scratch_release(mark);
    if (!shares) {
      out.batches[out.count++] =
          (Batch){.targets = run, .own_rows = true, .work = candidates * apart};
      continue;
    }
    first->work += candidates * sharing;
    for (int t = 0; t < run.count; t++) shared[first->targets.count++] = run.at[t];
  }
  for (int b = 0; b < out.count; b++) out.work += out.batches[b].work;
  return out;
}

/* A solve for a step takes half the iterations of a refit. */
static double step_solve_work(const Training *training) {
  return solver_work(training, (Cluster){1, 1, false}, BY_ITERATION) / 2;
}

double choose_batched_missing_rows(const Training *training, int spaces) {
  if (route_switch(ROUTE_SHARED_DETERMINANT) != SWITCH_UNSET)
    return route_allowed(ROUTE_SHARED_DETERMINANT) ? INFINITY : -1;
  return marginal_work(training->row_set) / step_solve_work(training) - (spaces + 1);
}

double choose_determinant_nodes(const Training *training, int spaces, int targets,
                                double missing_rows) {
  /* More nodes than this never pay. */
  const double max_nodes = 1e6;
  if (route_switch(ROUTE_SHARED_DETERMINANT) == SWITCH_ON) return max_nodes;
  const double step = marginal_work(training->row_set);
  const double solves = ((spaces + 1.0) * targets + missing_rows) * step_solve_work(training);
  const double saving = EXPECTED_STEPS * (targets * step - solves);
  return fmin((saving - iteration_setup_work(training)) / (step / 3), max_nodes);
}

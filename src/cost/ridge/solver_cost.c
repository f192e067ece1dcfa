#include "cost/ridge/solver_cost.h"

#include <math.h>

#include "core/budget.h"
#include "core/routes.h"

/* The usual number of conjugate-gradient steps. */
static const double ITERATIONS = 20;

static double solver_order(const Training *training) {
  const RowSet *const row_set = training->row_set;
  return is_primal(row_set->design) ? row_set_width(row_set) : training->rows.count;
}

static int stored_parts(const Design *design) {
  int count = 0;
  for (int s = 0; s < design->spaces; s++) count += !is_thin(design, s);
  return is_primal(design) ? 1 : count;
}

static double thin_columns(const Design *design) {
  return is_primal(design) ? 0 : design_thin_width(design);
}

double system_parts(const Training *training) {
  const Design *const design = training->row_set->design;
  return stored_parts(design) + 2 * thin_columns(design) / fmax(1, solver_order(training));
}

static double step_work(const Training *training) {
  const double d = solver_order(training);
  return 2 * d * d * fmax(1, system_parts(training) - 1) + 8 * d * ELEMENT;
}

double factor_work(const Training *training) {
  const double d = solver_order(training);
  const Design *const design = training->row_set->design;
  return cholesky_work(d) +
         d * d * ((stored_parts(design) + 1) * ELEMENT / 2 + thin_columns(design));
}

double solver_work(const Training *training, Cluster cluster, SolverKind kind) {
  const double d = solver_order(training);
  if (kind == BY_ITERATION) return cluster.columns * (ITERATIONS * step_work(training) + 4 * d * d);
  if (kind == BY_CHOLESKY)
    return cluster.alphas * factor_work(training) + cluster.columns * 2.5 * d * d;
  /* In the primal, levels are taken out before the decomposition, in a few passes. */
  const double levels =
      is_primal(training->row_set->design) ? training->row_set->basis.levels.count : 0;
  const double decomposition = eigen_work(d - levels) + levels * d * ELEMENT;
  return (cluster.decomposed ? 0 : decomposition) + cluster.columns * 4 * d * d;
}

SolverKind direct_solver(const Training *training, Cluster cluster) {
  const bool cheaper =
      solver_work(training, cluster, BY_CHOLESKY) < solver_work(training, cluster, BY_SPECTRUM);
  return route_chosen(ROUTE_CHOLESKY, cheaper) ? BY_CHOLESKY : BY_SPECTRUM;
}

double direct_work(const Training *training, Cluster cluster) {
  return solver_work(training, cluster, direct_solver(training, cluster));
}

double support_setup_work(const Training *primal, int columns) {
  const double n = primal->rows.count, d = solver_order(primal);
  return n * d * (d + 2 * ELEMENT + 4.0 * columns) + 10 * SMALL_CALL;
}

double iteration_setup_work(const Training *training) {
  const double d = solver_order(training);
  return (is_primal(training->row_set->design) ? 0.3 : 1) * eigen_work(d) +
         2 * d * step_work(training);
}

bool choose_iteration(double saving) {
  return route_chosen(ROUTE_ITERATION, saving > 0);
}

bool choose_few_columns(const Training *dual, int columns, int all_columns, double in_primal,
                        double in_dual) {
  const double iterated = iteration_setup_work(dual) * columns / all_columns +
                          solver_work(dual, (Cluster){columns, 1, false}, BY_ITERATION);
  return route_chosen(ROUTE_FEW_COLUMNS, in_primal < fmin(in_dual, iterated));
}

int iteration_limit(const Training *training) {
  return (int)fmax(3 * ITERATIONS, 1.5 * factor_work(training) / step_work(training));
}

bool choose_shared_refit(const RowSet *row_set, int missing_rows, int targets, int sharers,
                         bool decomposed) {
  if (has_eliminated_factor(row_set->design)) return false;
  const Training whole = training_whole(row_set);
  const double d = solver_order(&whole), m = missing_rows;
  const bool primal = is_primal(row_set->design);
  const double left = primal ? d : d - m;
  const double own = fmin(targets, 10) * (cholesky_work(left) + left * left * ELEMENT) +
                     (primal ? m * d * d + row_set->rows.count * d * ELEMENT : 0);
  const double shared = (decomposed ? 0 : eigen_work(d) * targets / sharers) +
                        fmin(targets, 10) * (1.5 * m * m * d + cholesky_work(m));
  return route_chosen(ROUTE_SHARED_MISSING, shared < own);
}

bool choose_shared_validation(const RowSet *row_set, int missing_rows, double targets,
                              int patterns) {

  const Training whole = training_whole(row_set);
  const double d = solver_order(&whole), m = missing_rows, splits = row_set->splits.count,
               alphas = fmin(targets, 10);
  const double own = alphas * fmin(splits, 5) * factor_work(&whole);
  const double shared =
      splits * (eigen_work(d) / patterns + alphas * (1.5 * m * m * d + cholesky_work(m)));
  return route_chosen(ROUTE_SHARED_MISSING, shared < own);
}

bool choose_held_spectra(const RowSet *row_set, int targets, double order, double primal_width) {
  /* With more splits, leaving out needs fewer decompositions. */
  const int max_splits = 20;
  /* With fewer targets, a Cholesky factor per distinct alpha costs less than the directions. */
  const double min_targets = fmax(16, order / 8);
  /* The dual's directions are no larger than its Gram matrices, which are outside the budget. */
  int rows = 0;
  for (int k = 0; k < row_set->splits.count; k++) {
    const Split split = row_set->splits.at[k];
    rows = max_int(rows, split.test.count + split.train.count);
  }
  const bool fits = budget_fit(BUDGET_SYSTEMS, primal_width, rows) == rows;
  return route_chosen(ROUTE_HELD_SPECTRA,
                      fits && row_set->splits.count <= max_splits && targets >= min_targets);
}

bool choose_factored_step(double spaces, double rank, double order, int levels) {
  return route_chosen(ROUTE_FACTORED_STEP,
                      levels * rank * rank * (order + ELEMENT) <
                          order * order * (rank + levels * spaces * (spaces + ELEMENT) / 2));
}

bool overlap_by_rows_pays(double left, double right, double order, int levels) {
  return levels * right * (2 * left + ELEMENT) < order * (left + right + 2 * levels + ELEMENT);
}

#include "cost/ridge/scoring_cost.h"

#include <math.h>

#include "core/budget.h"
#include "core/job.h"
#include "cost/ridge/solver_cost.h"
#include "data/moments.h"
#include "kernel/inducing_features.h"

/* The products that a filter takes for all alphas, at its two tolerances. */
static const double SCORE_PRODUCTS = 5.5, FINE_PRODUCTS = 8;
/* The terms that its bands have between them, on a long spectrum. */
static const double FILTER_TERMS = 120;
/* The usual number of alphas that a local search scores. */
static const double LOCAL_SEARCH_POINTS = 4.5;

static bool repeats_a_row(Index ascending) {
  for (int i = 1; i < ascending.count; i++)
    if (ascending.at[i] == ascending.at[i - 1]) return true;
  return false;
}

int rows_to_leave_out(const RowSet *row_set, const Split *split) {
  if (split->complement) return split->test.count;
  const int left = row_set->rows.count - split->train.count;
  /* With more rows left out than in, the split's own decomposition is the smaller job. */
  if (left > split->train.count || repeats_a_row(split->train) || repeats_a_row(split->test))
    return 0;
  return left;
}

Completion choose_completion(int rows, int rank) {
  if (route_switch(ROUTE_COMPLETION) == SWITCH_ON) return COMPLETE_ALWAYS;
  return route_chosen(ROUTE_COMPLETION, rows <= 2 * rank) ? COMPLETE_IF_NEEDED : COMPLETE_NEVER;
}

bool choose_cut_grid(const RowSet *row_set, int targets) {
  /* With fewer operations in a cross-product of all rows, decorrelating takes a fraction of a
   * second. More targets would cost more to examine than it does. */
  const double costly_cross = 4e9, width = row_set->design->feature_count;
  return route_chosen(ROUTE_CUT_GRID,
                      width * width * row_set->rows.count > costly_cross && targets <= width);
}

bool choose_decorrelation(bool is_ill_conditioned) {
  return route_chosen(ROUTE_DECORRELATE, is_ill_conditioned);
}

bool choose_banded_filter(double banded_work, int directions, int alphas) {
  return route_chosen(ROUTE_BANDED_FILTER, banded_work < (double)directions * alphas);
}

Shape shape_of(const RowSet *row_set) {
  Shape shape = {.primal = is_primal(row_set->design),
                 .levels = row_set->basis.levels.count,
                 .terms = row_set->basis.dense.cols,
                 .rows = row_set->rows.count,
                 .splits = row_set->splits.count};
  shape.order = row_set_order(row_set);
  for (int space = 0; shape.primal && space < row_set->design->spaces; space++) {
    const Features *const x = &row_set->design->features[space];
    shape.is_filled |= x->cols > 0 && (!x->form->multiply || is_inducing(x));
  }
  for (int k = 0; k < row_set->splits.count; k++) {
    const Split *const split = &row_set->splits.at[k];
    const double m = split->test.count, left = rows_to_leave_out(row_set, split);
    shape.held += m;
    shape.left += left;
    shape.left_squared += left * left;
    shape.left_cubed += left * left * left;
    shape.separate += (left == 0) / shape.splits;
    shape.train += (split->complement ? shape.rows - m : split->train.count) / shape.splits;
  }
  return shape;
}

double count_filter_products(Workload workload, bool fine) {
  return fmin(workload.alphas, fine || workload.residuals ? FINE_PRODUCTS : SCORE_PRODUCTS);
}

/* Per held-out row and alpha: mixing a filter's terms, and adding the residual to the score
 * sums. */
static double entry_work(double order) {
  return 2 * fmin(order / 2, FILTER_TERMS) + ELEMENT;
}

double split_order(Shape s) {
  return s.primal ? s.order : s.train;
}

double fixed_work(Shape s, Workload workload, Method method) {
  const double d = s.order, r = split_order(s);
  /* Each split lists its training rows, and makes some dozens of small calls. */
  const double per_split = s.splits * (eigen_work(r) + (s.primal ? 4 * r * r * r : 0) +
                                       s.rows * ELEMENT + 40 * SMALL_CALL) +
                           (s.primal && !workload.residuals ? 0 : 2 * s.held * r * r);
  if (method == PER_SPLIT) return per_split;
  return eigen_work(d) + (s.primal ? 2 * s.left * d * d : 0) +
         1.5 * s.left_squared * d * count_filter_products(workload, false) +
         s.splits * 10 * SMALL_CALL +
         workload.alphas * (1.5 * s.left_cubed + 1000 * s.left_squared) + s.separate * per_split;
}

/* For one split of the dual, with `r` training rows and `m` held out: the error of every alpha from
 * a target's coordinates, by partial fractions or through the residuals. */
static double fractions_work(double r, double m, double alphas) {
  return r * (2 * (r + m) + 6 * alphas + 8 * ELEMENT);
}

static double residuals_work(double r, double m, Workload workload) {
  return m * (2 * r * count_filter_products(workload, true) + workload.alphas * entry_work(r));
}

double scoring_work(Shape s, Workload workload, Method method) {
  const double d = s.order, r = split_order(s), a = workload.alphas;
  /* A local search leaves the refit no products to do, and those two are taken off here. */
  if (method == LEAVE_OUT && workload.is_local && !s.primal && s.separate == 0)
    return LOCAL_SEARCH_POINTS * 2 * (d * d + s.left_squared + 3 * d * ELEMENT) - 2 * d * d;
  if (method == LEAVE_OUT)
    return 2 * d * d + 2 * s.left * d * count_filter_products(workload, false) +
           a * (2 * s.left_squared + s.left * entry_work(d)) +
           s.separate * scoring_work(s, workload, PER_SPLIT);
  if (s.primal && !workload.residuals) return s.splits * r * (6 * r + 4 * a + 8 * ELEMENT);
  const double m = s.held / s.splits, residuals = residuals_work(r, m, workload);
  return s.splits *
         (2 * r * r + fmin(residuals, workload.residuals ? INFINITY : fractions_work(r, m, a)));
}

bool choose_screening(const RowSet *row_set, int targets, double kept_fraction,
                      bool needs_estimates) {
  const Shape s = shape_of(row_set);
  const Workload workload = {.alphas = 20};
  const double a = workload.alphas, screen_fraction = 0.3, bounds = 40 * ELEMENT * a;
  /* It makes a second filter, inverts each R[I, I], and rounds those and U. */
  double fixed =
      ELEMENT * s.order * (2 * s.left + 100 * a) + a * (s.left_cubed + 500 * s.left_squared);
  /* Each R[I, I] is made again for the contenders. */
  fixed += fixed_work(s, workload, LEAVE_OUT) - eigen_work(s.order);
  /* An exact curve is worth a few tenths of a second. */
  if (needs_estimates) fixed = fmax(fixed, 2e10);
  const double saved = (1 - screen_fraction - kept_fraction) * scoring_work(s, workload, LEAVE_OUT);
  return route_chosen(ROUTE_SCREENING, fixed < targets * (saved - bounds));
}

bool window_is_narrow(int alphas) {
  return window_fraction(alphas) < 1;
}

double window_fraction(int alphas) {
  /* U'y is one product more. A whole curve's mixing and solves take about as long as two. */
  return alphas > 0 ? fmin((alphas + 1) / (SCORE_PRODUCTS + 3), 1) : 0;
}

bool choose_series(double rows, int rank, int terms, int alphas, int targets) {
  const double columns = (double)alphas * targets;
  const double series =
      terms * (SMALL_CALL + columns * (4 * rows * rank + (rows + rank) * ELEMENT));
  return route_chosen(ROUTE_SERIES, series < alphas * (cholesky_work(rows) + rows * rows * rank) +
                                                 2 * rows * rows * columns);
}

bool refitting_at_once_pays(const RowSet *row_set, int candidates, int targets) {
  /* In a random order, the k-th candidate is the best so far with chance 1 / k. */
  const double d = row_set_order(row_set), repeats = log(candidates);
  const double again = fmin(candidates * eigen_work(d), targets * cholesky_work(d));
  return repeats * targets * 4 * d * d < again / 2;
}

bool choose_low_rank(const RowSet *row_set, int columns) {
  const double alphas = LOCAL_SEARCH_ALPHAS, n = row_set->rows.count;
  return route_chosen(ROUTE_LOW_RANK,
                      alphas * columns * n * (2 * n + 3.0 * columns) < eigen_work(n) / 2);
}

bool backgrounds_fit(const RowSet *row_set, int count, int alphas) {
  return budget_systems(count * alphas * shape_of(row_set).left_squared) > 1;
}

bool choose_tridiagonal(const RowSet *row_set, double columns, int test_rows) {

  const double d = row_set_width(row_set);
  const double direct = test_rows * d * ELEMENT + columns * (4 * d * d + 10 * d * ELEMENT +
                                                             test_rows * (2 * d + 2 * ELEMENT));
  return route_chosen(ROUTE_TRIDIAGONAL, direct < 0.5 * eigen_work(d) + 4 * d * d * d);
}

int choose_lanczos_steps(int order, int targets) {
  /* So many steps in all take half the time of a reduction. Few systems converge in under 16. */
  const int steps = order / (3 * targets), min_steps = 16;
  if (route_switch(ROUTE_LANCZOS) == SWITCH_ON) return order;
  return route_chosen(ROUTE_LANCZOS, steps >= min_steps) ? steps : 0;
}

bool choose_partial_fractions(const Training *training, int test_rows, int alphas, int targets) {
  if (is_primal(training->row_set->design)) return route_allowed(ROUTE_PARTIAL_FRACTIONS);
  const double r = training->rows.count, m = test_rows;
  const double saving =
      residuals_work(r, m, (Workload){.alphas = alphas}) - fractions_work(r, m, alphas);
  return route_chosen(ROUTE_PARTIAL_FRACTIONS,
                      targets * saving > 2 * m * r * (r + m) + 4 * r * r * ELEMENT);
}

bool keeps_block(const RowSet *row_set, Method method, int targets) {
  const double read_call = 1e8, read_element = 100 * ELEMENT;
  return fixed_work(shape_of(row_set), (Workload){.alphas = 20}, method) <
         read_call + read_element * row_set->design->row_count * targets;
}

bool keeps_moments(const RowSet *row_set, int separate_splits, int targets) {
  const double d = row_set_width(row_set);
  return separate_splits > 0 &&
         separate_splits * (eigen_work(d) + 4 * d * d * d) < 2 * d * row_set->rows.count * targets;
}

bool choose_fold_cache(const RowSet *row_set, double doubles, int targets) {
  /* Only the primal's moments are large enough to need several sweeps. */
  if (!is_primal(row_set->design) || budget_fit(BUDGET_SWEEP, doubles, 2) < 2) return false;
  const double each = moments_size(row_set, row_set->splits);
  return route_chosen(ROUTE_FOLD_CACHE, budget_fit(BUDGET_SWEEP, each, targets) < targets);
}

bool choose_single_moments(const RowSet *row_set, int targets) {
  /* The check takes an inverse for each split, and must cost little even if it fails. */
  const double d = row_set_width(row_set), splits = row_set->splits.count;
  return route_chosen(ROUTE_SINGLE_PRECISION,
                      50 * (splits + 1) * 3 * cholesky_work(d) <
                          targets * d * (2 * row_set->rows.count + 6 * splits * d));
}

Method validation_method(const RowSet *row_set, int targets, int distinct, bool gradient) {
  const Shape s = shape_of(row_set);
  if (s.separate > 0) return PER_SPLIT;

  Training fold = training_whole(row_set);
  const double d = s.order;
  const double left_out =
      distinct * (3 * factor_work(&fold) + (s.primal ? 2 * d * (d * s.rows + s.left_squared) : 0) +
                  s.left_cubed / 2 + s.splits * 10 * SMALL_CALL) +
      targets * 2 * d *
          (s.rows + gradient * (2 * s.left + s.splits * d * system_parts(&fold) * !s.primal));
  fold.rows.count = (int)s.train;
  const Cluster all = {targets, distinct, false};
  const double iterated = iteration_setup_work(&fold) + solver_work(&fold, all, BY_ITERATION);
  const double solves = fmin(solver_work(&fold, all, BY_CHOLESKY), iterated);
  const double separate =
      s.splits * (1 + gradient) * (solves + 2 * targets * s.rows * d * system_parts(&fold));
  return route_chosen(ROUTE_LEAVE_OUT, left_out < separate) ? LEAVE_OUT : PER_SPLIT;
}

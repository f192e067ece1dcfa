#include "ridge/solve/refit.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "cost/ridge/solver_cost.h"
#include "linalg/products.h"
#include "ridge/solve/elimination.h"

static const TileSize STORE_TILE = {64, MAX_WORKERS};

typedef struct {
  const Targets *y;
  Index targets, rows;
  Matrix out;
} Gather;

static void gather_tile(const void *context, Index tile) {
  const Gather *const gather = context;
  matrix_copy(targets_take(gather->y, tile, gather->rows),
              matrix_cols(gather->out, (int)(tile.at - gather->targets.at), tile.count));
}

Matrix training_sides(const Solver *solver, Targets *y, Index targets) {
  const Training *const training = &solver->training;
  if (is_primal(y->design)) return moments_of_rows(training->row_set, y, targets, training->rows);
  const Matrix b = matrix_new(solver_height(solver), targets.count);
  const int n = training->rows.count;
  const Gather gather = {y, targets, training->rows, matrix_rows(b, b.rows - n, n)};
  matrix_fill(matrix_rows(b, 0, b.rows - n), 0);
  targets_load(y, targets);
  visit_tiles(gather_tile, &gather, targets, STORE_TILE, 50.0 * n);
  return b;
}

typedef struct {
  const Refit *refit;
  const RowSet *row_set;
  Index targets;
  Matrix solution, block; /* `block` has no columns when the coefficients go straight to R */
} Store;

static void store_primal(const Design *design, const double *solution, double *out) {
  const double *const effects = solution + design->feature_count;
  for (int s = 0; s < design->spaces; s++) {
    for (int j = 0; j < design->features[s].cols; j++)
      *out++ = design->features[s].factor[j] * *solution++;
    for (int l = 0; s == design->eliminated_space && l < design->eliminated_levels.count; l++)
      *out++ = effects[l];
  }
}

static void store_dual(const Store *store, int target, const double *solution, double *out) {
  const Design *const design = store->row_set->design;
  const Index rows = store->row_set->rows,
              missing_rows = targets_missing_rows(store->refit->y, target);
  const double factor = 1 / store->refit->divisors[target];
  matrix_fill(matrix_view(out, design->row_count, 1), 0);
  for (int i = 0; i < rows.count; i++)
    out[rows.at[i]] = factor * design->root_weights[rows.at[i]] * solution[i];
  for (int i = 0; i < missing_rows.count; i++) out[missing_rows.at[i]] = 0;
}

static void store_tile(const void *context, Index tile) {
  const Store *const store = context;
  const Refit *const refit = store->refit;
  const RowSet *const row_set = store->row_set;
  const int first = (int)(tile.at - store->targets.at), terms = row_set->basis.cols;
  if (row_set->basis.levels.count > 0) route_note(ROUTE_LEVELS);
  const Matrix on_terms = product(
      row_set->to_terms, PLAIN, matrix_block(store->solution, 0, first, terms, tile.count), PLAIN);
  for (int t = 0; t < tile.count; t++) {
    const int target = tile.at[t];
    const double *const solution = column(store->solution, first + t) + terms;
    double *const out =
        refit->file ? column(store->block, first + t) : column(refit->coefs, target);
    if (is_primal(row_set->design))
      store_primal(row_set->design, solution, out);
    else
      store_dual(store, target, solution, out);
    if (row_set->design->intercept) AT(on_terms, 0, t) += refit->y->centre[target];
  }
  matrix_put_cols(on_terms, tile, refit->terms);
}

void refit_store(const Refit *refit, const RowSet *row_set, Index targets, Matrix solution) {
  row_set_turn(row_set, PLAIN, solution);
  const Store block = {refit, row_set, targets, solution,
                       matrix_new(refit->coefs.rows, refit->file ? targets.count : 0)};
  visit_tiles(store_tile, &block, targets, STORE_TILE, 100.0 * solution.rows);
  if (refit->file) matrix_file_write(refit->file, targets, block.block);
}

typedef struct {
  int *at, count;
} TargetList;

static void append(TargetList *list, Index targets) {
  for (int t = 0; t < targets.count; t++) list->at[list->count++] = targets.at[t];
}

/* The sides `b` of loaded targets without the eliminated factor, above its levels' coefficients. */
static Matrix eliminate_factor(const Elimination *elimination, const Targets *y, Index targets,
                               Matrix gammas, Matrix b) {
  const int levels = elimination->levels.count;
  const Matrix out = matrix_new(b.rows + levels, b.cols);
  matrix_copy(b, matrix_rows(out, 0, b.rows));
  for (int t = 0; t < targets.count; t++) {
    void *const mark = scratch_mark();
    const Matrix values = targets_take(y, index_slice(targets, t, 1), elimination->row_set->rows);
    const Matrix effects = matrix_block(out, b.rows, t, levels, 1);
    matrix_copy(compute_level_moments(elimination, values), effects);
    solve_levels(elimination, column(gammas, t), matrix_block(out, 0, t, b.rows, 1), effects);
    scratch_release(mark);
  }
  return out;
}

/* Adds to `apart` the targets whose missing rows turn out to need their own row set. */
static void refit_shared(const Refit *refit, const RowSet *row_set, Index targets,
                         bool with_missing_rows, CachedFactors cached, TargetList *apart) {
  const Training whole = training_whole(row_set);
  Solver solver = solver_new(&whole, cached.spectrum);
  solver.tolerates_single = row_set->design->intercept;
  const int height = solver_height(&solver), levels = row_set->design->eliminated_levels.count;
  const Elimination elimination = levels > 0 ? elimination_new(row_set) : (Elimination){0};
  const int limit = budget_fit(BUDGET_SWEEP, (refit->file ? 2.0 : 1.0) * (height + levels),
                               cached.moments ? targets.count : targets_block(refit->y));
  const int width = even_size(targets.count, limit);
  for (int first = 0; first < targets.count; first += width) {
    void *const mark = scratch_mark();
    const Index block = index_slice(targets, first, width);
    Matrix b = cached.moments ? moments_train(cached.moments, NULL, block)
                              : training_sides(&solver, refit->y, block);
    Index *const missing_rows = NEW(Index, block.count);
    for (int t = 0; t < block.count; t++)
      missing_rows[t] = targets_missing_rows(refit->y, block.at[t]);
    solver.dominant = refit->dominant;
    solver.dominant_coefs = matrix_new(refit->dominant.count, block.count);
    const Penalties penalties = penalties_take(&refit->penalties, block);
    if (levels > 0)
      b = eliminate_factor(&elimination, refit->y, block, penalties_gammas(&penalties), b);
    const Index failed = solver_solve(&solver, &penalties, with_missing_rows ? missing_rows : NULL,
                                      matrix_rows(b, 0, height));
    append(apart, index_take(block, failed));
    refit_store(refit, row_set, block, b);
    matrix_put_cols(solver.dominant_coefs, block, refit->dominant_coefs);
    scratch_release(mark);
  }
}

/* Sorts one candidate's targets into those that share the row set's rows and the rest. */
static void divide(const Refit *refit, const RowSet *row_set, Index targets, bool decomposed,
                   TargetList *shared, TargetList *apart) {
  void *const mark = scratch_mark();
  const Index sorted = index_sorted(targets, compare_patterns, refit->y);
  int sharers = 0;
  for (int t = 0; t < targets.count; t++) sharers += refit->y->pattern[targets.at[t]] != 0;
  for (Index run = {0}; index_next_run(sorted, compare_patterns, refit->y, &run);) {
    const Index missing_rows = targets_missing_rows(refit->y, run.at[0]);
    const bool shares =
        missing_rows.count == 0 ||
        (choose_shared_refit(row_set, missing_rows.count, run.count, sharers, decomposed) &&
         !row_set_has_non_estimable(row_set, missing_rows));
    append(shares ? shared : apart, run);
  }
  scratch_release(mark);
}

typedef struct {
  const Refit *refit;
  const RowSet *parent;
  const Moments *moments; /* on the parent's rows; NULL in the dual */
  const Index *runs;      /* the targets of each pattern */
} OwnRows;

static void refit_pattern(void *context, int item) {
  const OwnRows *const task = context;
  const Index run = task->runs[item],
              missing_rows = targets_missing_rows(task->refit->y, run.at[0]);
  const RowSet own = row_set_without(task->parent, missing_rows, (Splits){NULL, 0});
  /* A missing row adds nothing to a moment, so the parent's serve wherever its basis does. */
  const bool inherits = own.to_terms.data == task->parent->to_terms.data;
  refit_targets(task->refit, &own, run, false,
                (CachedFactors){NULL, inherits ? task->moments : NULL});
}

/* For targets that are sorted by pattern. Patterns run side by side, unless they share a block of
 * targets or a file. */
static void refit_on_own_rows(const Refit *refit, const RowSet *parent, Index targets,
                              const Moments *moments) {
  const double order = row_set_order(parent);
  const bool forms_moments = !moments && is_primal(parent->design);
  const int width =
      forms_moments ? budget_fit(BUDGET_SWEEP, 2 * order, targets.count) : targets.count;
  const int limit = refit->file || refit->y->read ? 1 : budget_systems(6 * order * order);
  for (int first = 0; first < targets.count; first += width) {
    void *const mark = scratch_mark();
    const Index block = index_slice(targets, first, width);
    Moments formed;
    if (forms_moments)
      formed = moments_new(parent, refit->y, block, (Splits){NULL, 0}, NEW(int, refit->y->count));
    Index *const runs = NEW(Index, block.count);
    int count = 0;
    for (Index run = {0}; index_next_run(block, compare_patterns, refit->y, &run);)
      runs[count++] = run;
    OwnRows task = {refit, parent, forms_moments ? &formed : moments, runs};
    run_limited_tasks(refit_pattern, &task, count, count * cholesky_work(order), limit);
    scratch_release(mark);
  }
}

void refit_targets(const Refit *refit, const RowSet *row_set, Index targets, bool with_missing_rows,
                   CachedFactors cached) {
  void *const mark = scratch_mark();
  TargetList shared = {NEW(int, targets.count), 0}, apart = {NEW(int, targets.count), 0};
  /* In order of candidate, so that a block needs few decompositions. */
  const Index sorted = index_sorted(targets, compare_candidates, &refit->penalties);
  for (Index run = {0}; index_next_run(sorted, compare_candidates, &refit->penalties, &run);) {
    if (with_missing_rows)
      divide(refit, row_set, run, cached.spectrum != NULL, &shared, &apart);
    else
      append(&shared, run);
  }
  if (shared.count > 0)
    refit_shared(refit, row_set, (Index){shared.at, shared.count}, with_missing_rows, cached,
                 &apart);
  const Index rest = index_sorted((Index){apart.at, apart.count}, compare_patterns, refit->y);
  refit_on_own_rows(refit, row_set, rest, cached.moments);
  scratch_release(mark);
}

double refit_work(const RowSet *row_set, int targets) {
  const Training whole = training_whole(row_set);
  const Cluster cluster = {targets, targets, false};
  return solver_work(&whole, cluster, direct_solver(&whole, cluster));
}

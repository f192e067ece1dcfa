#include "ridge/solve/solver.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "cost/ridge/solver_cost.h"
#include "data/targets.h"
#include "linalg/products.h"
#include "ridge/solve/by_cholesky.h"
#include "ridge/solve/by_support.h"
#include "ridge/solve/missing_fill.h"
#include "ridge/solve/rounding.h"

/* A bound on the relative error. Workers and blocks change the route, and two routes must agree to
 * 1e-8. */
static const double TOLERANCE = 5e-9;

enum { MAX_TILE = 512 };

static int term_count(const Solver *solver) {
  return solver->training.row_set->basis.cols;
}

static bool solves_primal(const Solver *solver) {
  return is_primal(solver->training.row_set->design);
}

int solver_height(const Solver *solver) {
  return solves_primal(solver) ? row_set_width(solver->training.row_set)
                               : term_count(solver) + solver->training.rows.count;
}

Solver solver_new(const Training *training, const Spectrum *known) {
  const RowSet *const row_set = training->row_set;
  Solver solver = {.training = *training,
                   .tolerance = TOLERANCE,
                   .has_spectrum = known != NULL,
                   .gram_terms = NEW(Matrix, row_set->design->spaces),
                   .spectrum_pool = pool_new(),
                   .iteration_pool = pool_new()};
  if (known) solver.spectrum = *known;
  if (solves_primal(&solver)) return solver;
  const Matrix spread = matrix_spread_rows(basis_take_rows(row_set->basis, training->rows),
                                           training->rows, row_set->basis.rows);
  for (int s = 0; s < row_set->design->spaces; s++)
    solver.gram_terms[s] = design_gram_times(row_set->design, s, training->rows, spread);
  return solver;
}

/* One call of solver_solve(). */
typedef struct {
  Solver *solver;
  const Penalties *penalties;
  Matrix gammas; /* from penalties_gammas() */
  Matrix b;
  Matrix system; /* the rows of `b` that a factor or an iteration works on */
  const Index *missing_rows;

  bool *unsolved, *has_terms, *from_features;
  const Index *runs; /* the columns of each Cholesky factor */
  Spectrum prepared; /* the solver's, for the products with a cluster's tiles */
} Call;

/* Is the spectrum at hand that of these columns' candidate? The last has the weakest penalty. */
static bool is_decomposed(const Call *call, Index cluster) {
  const Solver *const solver = call->solver;
  const int weakest = cluster.at[cluster.count - 1];
  return solver->has_spectrum &&
         solver->spectrum.gamma == penalties_candidate(call->penalties, weakest) &&
         spectrum_serves(&solver->spectrum, call->penalties->alpha[weakest]);
}

/* Adds to z what makes the column's missing rows drop out. */
static bool fill_missing_rows(const Spectrum *spectrum, Index missing_rows, double alpha,
                              Matrix z) {
  void *const mark = scratch_mark();
  const Alphas alphas = {&alpha, 1};
  const Filter filter = filter_new(spectrum, alphas, RESIDUAL, FINE_TOLERANCE);
  const Matrix shifts = compute_missing_shifts(spectrum, &filter, alphas, missing_rows, z);
  if (shifts.data) matrix_add(1, shifts, z);
  scratch_release(mark);
  return shifts.data != NULL;
}

static bool has_missing_rows(const Call *call, int c) {
  return call->missing_rows && call->missing_rows[c].count > 0;
}

static void solve_tile_by_spectrum(const void *context, Index tile) {
  const Call *const call = context;
  const Spectrum *const spectrum = &call->solver->spectrum;
  const bool primal = solves_primal(call->solver);
  const int terms = term_count(call->solver);
  const Matrix b = matrix_take_cols(call->b, tile), below = matrix_rows(b, terms, b.rows - terms);
  const Matrix z = primal ? product(call->prepared.loadings, TRANSPOSED, b, PLAIN)
                          : product(call->prepared.vectors, PLAIN, below, PLAIN);
  const Matrix left = matrix_new(primal ? 0 : z.rows, z.cols);
  for (int t = 0, count = 0; t < tile.count; t += count) {
    const int c = tile.at[t];
    const double alpha = call->penalties->alpha[c];
    for (count = 1; t + count < tile.count && has_missing_rows(call, c); count++)
      if (call->missing_rows[tile.at[t + count]].at != call->missing_rows[c].at ||
          compare_penalties(call->penalties, c, tile.at[t + count]) != 0)
        break;
    const bool is_well_conditioned =
        !has_missing_rows(call, c) ||
        fill_missing_rows(spectrum, call->missing_rows[c], alpha, matrix_cols(z, t, count));
    for (int k = t; k < t + count; k++) {
      call->unsolved[tile.at[k]] = !is_well_conditioned;
      call->has_terms[tile.at[k]] = true;
      call->from_features[tile.at[k]] = spectrum->source == FROM_FEATURES;
      for (int i = 0; i < left.rows; i++)
        AT(left, i, k) =
            i < spectrum->empty ? 0 : shrinkage(spectrum->values[i], alpha) * AT(z, i, k);
      for (int i = 0; i < z.rows; i++) AT(z, i, k) *= gain(spectrum->values[i], alpha);
    }
  }
  if (spectrum->source == FROM_FEATURES && call->solver->dominant.count > 0) {
    const Matrix loadings = matrix_rows(spectrum->loadings, terms, spectrum->loadings.rows - terms);
    matrix_put_cols(product(matrix_take_rows(loadings, call->solver->dominant), PLAIN, z, PLAIN),
                    tile, call->solver->dominant_coefs);
  }
  const int top = primal ? b.rows : terms;
  multiply(1, matrix_rows(call->prepared.loadings, 0, top), PLAIN, z, PLAIN, 0,
           matrix_rows(b, 0, top));
  if (!primal) multiply(1, call->prepared.vectors, TRANSPOSED, left, PLAIN, 0, below);
  matrix_put_cols(b, tile, call->b);
}

static TileSize get_tile_size(const Call *call) {
  return budget_tile(3.0 * call->b.rows, MAX_TILE);
}

static void solve_by_spectrum(Call *call, Index cluster) {
  Solver *const solver = call->solver;
  const bool decomposed = is_decomposed(call, cluster);
  if (!decomposed) pool_clear(solver->spectrum_pool);
  Pool *const outer = scratch_enter(solver->spectrum_pool);
  const int weakest = cluster.at[cluster.count - 1];
  if (!decomposed) {
    solver->spectrum =
        spectrum_new(&solver->training, penalties_candidate(call->penalties, weakest),
                     call->penalties->alpha[weakest]);
    solver->has_spectrum = true;
  }
  double missing_rows = 0;
  for (int t = 0; t < cluster.count && call->missing_rows; t++)
    missing_rows += call->missing_rows[cluster.at[t]].count;
  if (missing_rows > solver->training.rows.count) spectrum_add_vectors(&solver->spectrum);
  scratch_enter(outer);
  route_note(ROUTE_SPECTRUM);
  void *const mark = scratch_mark();
  const bool tolerates_single =
      solver->tolerates_single && missing_rows == 0 &&
      spectrum_tolerates_single(&solver->spectrum, call->penalties->alpha[weakest]);
  call->prepared = spectrum_prepare(solver->spectrum, 2.0 * cluster.count, tolerates_single);
  visit_tiles(solve_tile_by_spectrum, call, cluster, get_tile_size(call),
              4.0 * call->b.rows * (call->b.rows + missing_rows));
  scratch_release(mark);
}

typedef struct {
  const Call *call;
  const Factor *factor;
} Factored;

static void solve_tile_by_factor(const void *context, Index tile) {
  const Factored *const factored = context;
  const Matrix b = matrix_take_cols(factored->call->system, tile);
  factor_solve(factored->factor, b);
  matrix_put_cols(b, tile, factored->call->system);
}

static void solve_run(void *context, int item) {
  const Call *const call = context;
  const Index run = call->runs[item];
  const Factor factor = factor_new(&call->solver->training, column(call->gammas, run.at[0]));
  for (int t = 0; t < run.count; t++) call->unsolved[run.at[t]] = !factor.is_well_conditioned;
  if (!factor.is_well_conditioned) return;
  route_note(ROUTE_CHOLESKY);
  const Factored factored = {call, &factor};
  visit_tiles(solve_tile_by_factor, &factored, run, get_tile_size(call),
              2.0 * call->b.rows * call->b.rows);
}

static void solve_by_factors(Call *call, Index columns) {
  if (columns.count == 0) return;
  Index *const runs = NEW(Index, columns.count);
  int count = 0;
  for (int first = 0; first < columns.count; first += runs[count++].count)
    runs[count] = index_run(columns, first, compare_penalties, call->penalties);
  call->runs = runs;

  const double size = (double)call->b.rows * call->b.rows;
  run_limited_tasks(solve_run, call, count, count * (size * call->b.rows + 1e6),
                    budget_systems(size));
}

static Cluster describe_cluster(const Call *call, Index columns) {
  return (Cluster){columns.count, index_run_count(columns, compare_penalties, call->penalties),
                   is_decomposed(call, columns)};
}

static bool any_missing_rows(const Call *call, Index columns) {
  for (int t = 0; t < columns.count; t++)
    if (has_missing_rows(call, columns.at[t])) return true;
  return false;
}

/* Iterates on the clusters too small to pay for a factor, if together they pay for the basis. */
static void try_iteration(const Call *call, Index sorted) {
  Solver *const solver = call->solver;
  const Training *const training = &solver->training;
  /* With one space, nothing is saved over its spectrum. */
  if (!choose_iteration(call->gammas.rows > 1 ? INFINITY : 0)) return;
  bool *const chosen = NEW_ZEROED(bool, call->b.cols);
  double saving = solver->has_iteration ? 0 : -iteration_setup_work(training);
  for (Index columns = {0};
       index_next_run(sorted, compare_candidates, call->penalties, &columns);) {
    const Cluster cluster = describe_cluster(call, columns);
    const double gain =
        direct_work(training, cluster) - solver_work(training, cluster, BY_ITERATION);
    if (any_missing_rows(call, columns) || !choose_iteration(gain)) continue;
    saving += gain;
    for (int t = 0; t < columns.count; t++) chosen[columns.at[t]] = true;
  }
  const Index columns = index_flagged(sorted, chosen);
  if (columns.count == 0 || !choose_iteration(saving)) return;
  if (!solver->has_iteration) {
    Pool *const outer = scratch_enter(solver->iteration_pool);
    solver->iteration = iteration_new(training, call->gammas, columns, solver->tolerance);
    solver->has_iteration = true;
    scratch_enter(outer);
  }

  iteration_solve(&solver->iteration, call->gammas, columns, iteration_limit(training),
                  call->system, call->unsolved);
}

/* The terms fit what the kernels leave of y. `moments` is Q'y, and is used up. */
static void solve_dual_terms(const Call *call, Matrix moments) {
  const Solver *const solver = call->solver;
  for (int s = 0; s < call->gammas.rows; s++) {
    const Matrix part = product(solver->gram_terms[s], TRANSPOSED, call->system, PLAIN);
    for (int c = 0; c < part.cols; c++)
      matrix_add(-AT(call->gammas, s, c), matrix_cols(part, c, 1), matrix_cols(moments, c, 1));
  }
  const Matrix coefs = terms_solve(solver->training.terms, moments);
  for (int c = 0; c < coefs.cols; c++)
    if (!call->has_terms[c])
      matrix_copy(matrix_cols(coefs, c, 1), matrix_block(call->b, 0, c, coefs.rows, 1));
}

/* A system that Gram matrices could solve is well enough conditioned for gamma X'w. */
static void add_dominant_coefs(const Call *call) {
  const Solver *const solver = call->solver;
  const Design *const design = solver->training.row_set->design;
  const Matrix x = matrix_new(call->system.rows, design->feature_count);
  design_fill(design, solver->training.rows, x);
  const Matrix sums =
      product(matrix_take_cols(x, solver->dominant), TRANSPOSED, call->system, PLAIN);
  for (int c = 0; c < sums.cols; c++) {
    void *const mark = scratch_mark();
    const double *const roots = design_feature_factors(design, column(call->gammas, c), 0);
    for (int j = 0; j < sums.rows && !call->from_features[c]; j++)
      AT(solver->dominant_coefs, j, c) = pow(roots[solver->dominant.at[j]], 2) * AT(sums, j, c);
    scratch_release(mark);
  }
}

static Index solve_afresh(const Training *training, double tolerance, const Penalties *penalties,
                          const Index *missing_rows, Matrix b) {
  Solver solver = solver_new(training, NULL);
  solver.tolerance = tolerance;
  return solver_solve(&solver, penalties, missing_rows, b);
}

/* As solve_by_support(), where that applies. */
static Index solve_narrow(const Solver *solver, const Penalties *penalties,
                          const Index *missing_rows, Index sorted, Matrix b) {
  /* Beside a dominant column, a residual has too few digits to serve as dual coefficients. */
  if (is_primal(solver->training.row_set->design) || solver->dominant.count > 0) return (Index){0};
  const DualSystem dual = {&solver->training, solver->has_spectrum ? solver->spectrum.gamma : NULL,
                           solver->tolerance, solve_afresh};
  return solve_by_support(&dual, penalties, missing_rows, sorted, b);
}

Index solver_solve(Solver *solver, const Penalties *penalties, const Index *missing_rows,
                   Matrix b) {
  const Training *const training = &solver->training;
  const int lead = solves_primal(solver) ? 0 : term_count(solver);
  Call call = {.solver = solver,
               .penalties = penalties,
               .gammas = penalties_gammas(penalties),
               .b = b,
               .system = matrix_rows(b, lead, b.rows - lead),
               .missing_rows = missing_rows,

               .unsolved = NEW(bool, b.cols),
               .has_terms = NEW_ZEROED(bool, b.cols),
               .from_features = NEW_ZEROED(bool, b.cols)};
  const Index sorted = index_sorted(index_range(0, b.cols), compare_penalties, penalties);
  for (int c = 0; c < b.cols; c++) call.unsolved[c] = true;
  Matrix moments = {0};
  if (lead > 0)
    moments = product(basis_take_rows(training->row_set->basis, training->rows), TRANSPOSED,
                      call.system, PLAIN);
  const Index in_primal = solve_narrow(solver, penalties, missing_rows, sorted, b);
  for (int t = 0; t < in_primal.count; t++) {
    call.unsolved[in_primal.at[t]] = false;
    call.has_terms[in_primal.at[t]] = true;
  }
  try_iteration(&call, index_flagged(sorted, call.unsolved));
  bool *const for_factors = NEW_ZEROED(bool, b.cols);
  Index left = index_flagged(sorted, call.unsolved);
  for (Index columns = {0}; index_next_run(left, compare_candidates, penalties, &columns);) {
    const bool factored = !any_missing_rows(&call, columns) &&
                          direct_solver(training, describe_cluster(&call, columns)) == BY_CHOLESKY;
    for (int t = 0; t < columns.count; t++) for_factors[columns.at[t]] = factored;
  }
  solve_by_factors(&call, index_flagged(left, for_factors));
  left = index_flagged(left, call.unsolved);
  for (Index columns = {0}; index_next_run(left, compare_candidates, penalties, &columns);)
    solve_by_spectrum(&call, columns);
  if (lead > 0 && in_primal.count < b.cols) solve_dual_terms(&call, moments);
  if (solver->dominant.count > 0) add_dominant_coefs(&call);
  return index_flagged(left, call.unsolved);
}

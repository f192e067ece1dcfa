#include "ridge/solve/by_support.h"

#include "core/budget.h"
#include "core/routes.h"
#include "cost/ridge/solver_cost.h"
#include "linalg/products.h"

enum { MAX_TILE = 256 };

typedef struct {
  const DualSystem *dual;
  const Penalties *penalties;
  const Index *missing_rows;
  Matrix b;
  bool *solved;
} Request;

static int compare_supports(const void *context, int a, int b) {
  const Penalties *const penalties = context;
  const double *const first = penalties_candidate(penalties, a);
  const double *const second = penalties_candidate(penalties, b);
  for (int s = 0; s < penalties->candidates.rows && first != second; s++)
    if ((first[s] > 0) != (second[s] > 0)) return first[s] > 0 ? -1 : 1;
  return 0;
}

static bool primal_pays(const Request *request, const Training *primal, Index columns) {
  const Penalties *const penalties = request->penalties;
  const Training *const dual = request->dual->training;
  double in_primal = support_setup_work(primal, columns.count), in_dual = 0;
  for (Index run = {0}; index_next_run(columns, compare_candidates, penalties, &run);) {
    Cluster cluster = {run.count, index_run_count(run, compare_penalties, penalties), false};
    in_primal += direct_work(primal, cluster);
    cluster.decomposed = request->dual->decomposed == penalties_candidate(penalties, run.at[0]);
    in_dual += direct_work(dual, cluster);
  }
  return choose_few_columns(dual, columns.count, request->b.cols, in_primal, in_dual);
}

/* `a` is the primal's model matrix on the training rows. */
static void solve_columns(const Request *request, const Training *primal, Matrix a, Index columns) {
  const int terms = primal->row_set->basis.cols,
            width = budget_tile(request->b.rows, MAX_TILE).width;
  const Matrix y = matrix_rows(request->b, terms, a.rows),
               coefs = matrix_new(a.cols, columns.count);
  for (int first = 0; first < columns.count; first += width) {
    void *const mark = scratch_mark();
    const Matrix tile = matrix_select_cols(y, index_slice(columns, first, width));
    multiply(1, a, TRANSPOSED, tile, PLAIN, 0, matrix_cols(coefs, first, tile.cols));
    scratch_release(mark);
  }
  Index *const missing_rows = NEW_ZEROED(Index, columns.count);
  for (int t = 0; t < columns.count && request->missing_rows; t++)
    missing_rows[t] = request->missing_rows[columns.at[t]];
  const Penalties penalties = penalties_take(request->penalties, columns);
  const Index failed = request->dual->solve_primal(primal, request->dual->tolerance, &penalties,
                                                   missing_rows, coefs);
  for (int t = 0; t < columns.count; t++) request->solved[columns.at[t]] = true;
  for (int t = 0; t < failed.count; t++) request->solved[columns.at[failed.at[t]]] = false;
  for (int first = 0; first < columns.count; first += width) {
    void *const mark = scratch_mark();
    const Index tile = index_slice(columns, first, width);
    const Matrix out = matrix_take_cols(request->b, tile), duals = matrix_rows(out, terms, a.rows);
    multiply(-1, a, PLAIN, matrix_cols(coefs, first, tile.count), PLAIN, 1, duals);
    matrix_copy(matrix_block(coefs, 0, first, terms, tile.count), matrix_rows(out, 0, terms));
    for (int t = 0; t < tile.count; t++) {
      if (!request->solved[tile.at[t]]) continue;
      const Index missing = index_positions(primal->rows, missing_rows[first + t]);
      for (int i = 0; i < missing.count; i++) AT(duals, missing.at[i], t) = 0;
      matrix_copy(matrix_cols(out, t, 1), matrix_cols(request->b, tile.at[t], 1));
      route_note(ROUTE_FEW_COLUMNS);
    }
    scratch_release(mark);
  }
}

/* For columns whose candidates give weight to the same spaces. */
static void try_support(const Request *request, Index columns) {
  Training primal = *request->dual->training;
  RowSet row_set = *primal.row_set;
  Design design;
  if (!design_of_support(row_set.design, penalties_candidate(request->penalties, columns.at[0]),
                         primal.rows.count, &design))
    return;
  row_set.design = &design;
  primal.row_set = &row_set;
  if (!primal_pays(request, &primal, columns)) return;
  primal.cross = row_set.cross = row_set_cross(&row_set, primal.rows);
  solve_columns(request, &primal, row_set_take(&row_set, primal.rows), columns);
}

Index solve_by_support(const DualSystem *dual, const Penalties *penalties,
                       const Index *missing_rows, Index sorted, Matrix b) {
  const Request request = {dual, penalties, missing_rows, b, NEW_ZEROED(bool, b.cols)};
  const Index grouped = index_sorted(sorted, compare_supports, penalties);
  for (Index columns = {0}; index_next_run(grouped, compare_supports, penalties, &columns);) {
    void *const mark = scratch_mark();
    try_support(&request, columns);
    scratch_release(mark);
  }
  return index_flagged(sorted, request.solved);
}

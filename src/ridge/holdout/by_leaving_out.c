#include "ridge/holdout/by_leaving_out.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "ridge/holdout/leave_out/operator.h"
#include "ridge/solve/by_cholesky.h"

enum { MAX_TILE = 128 };

/* The rounding in the primal's I - A C, given the pivots that by_cholesky.c accepts. */
static const double PRIMAL_NOISE = 1e-12;

/* What every set of penalties shares. */
typedef struct {
  const Validation *validation;
  const RowSet *row_set;
  LeaveOut layout;
  const Index *runs;
  bool *failed; /* per run */
} Shared;

typedef struct {
  const Shared *shared;
  Matrix inverse; /* of the system. It is C in the dual; in the primal C is this times A' */
  LeaveOut leave_out;
} Operator;

static bool is_primal_case(const Shared *shared) {
  return is_primal(shared->row_set->design);
}

static void add_gradients(const Shared *shared, Index tile, Matrix adjoints, Matrix coefs) {
  const RowSet *const row_set = shared->row_set;
  const int splits = row_set->splits.count;
  for (int t = 0; t < tile.count; t++) {
    void *const mark = scratch_mark();
    Matrix both[] = {matrix_cols(adjoints, t * splits, splits),
                     matrix_cols(coefs, t * splits, splits)};
    for (int side = 0; side < 2 && !is_primal_case(shared); side++)
      both[side] = matrix_spread_rows(both[side], row_set->rows, row_set->design->row_count);
    validation_add_gradient(shared->validation, row_set, tile.at + t, 0, both[0], both[1]);
    scratch_release(mark);
  }
}

/* Split k's column for each target, in a matrix that has all splits of a target together. */
static Matrix columns_of_split(Matrix all, int k, int splits) {
  return (Matrix){column(all, k), all.rows, all.cols / splits, all.stride * splits, NULL};
}

/* C y */
static Matrix apply_map(const Operator *op, Matrix y) {
  if (!is_primal_case(op->shared)) return product(op->inverse, PLAIN, y, PLAIN);
  const RowSet *const row_set = op->shared->row_set;
  const Matrix moments = matrix_zeros(row_set_width(row_set), y.cols);
  const int depth = row_set_panel_rows(row_set, y.rows);
  for (int first = 0; first < y.rows; first += depth) {
    void *const mark = scratch_mark();
    const LevelRows a = row_set_level_rows(row_set, index_slice(row_set->rows, first, depth));
    level_rows_add_moments(a, matrix_rows(y, first, a.rows.count), moments);
    scratch_release(mark);
  }
  return product(op->inverse, PLAIN, moments, PLAIN);
}

/* y - A coefs */
static Matrix primal_residuals(const Shared *shared, Matrix y, Matrix coefs) {
  const Matrix residuals = matrix_new(y.rows, y.cols);
  row_set_multiply(shared->row_set, shared->row_set->rows, coefs, PLAIN, residuals);
  matrix_scale(residuals, -1);
  matrix_add(1, y, residuals);
  return residuals;
}

/* C[, rows] of a chunk. */
static Matrix take_links(const Operator *op, const Chunk *chunk) {
  if (!is_primal_case(op->shared)) return matrix_select_cols(op->inverse, chunk->positions);
  const Matrix links = matrix_new(op->inverse.rows, chunk->rows.count);
  row_set_multiply(op->shared->row_set, chunk->rows, op->inverse, TRANSPOSED, links);
  return links;
}

/* Adds factor C[, I] r to each split's column of every target in `all`. */
static void add_links(double factor, const Operator *op, const Chunk *chunk, Matrix links, Matrix r,
                      Matrix all) {
  const Splits splits = {op->leave_out.chunks->splits.at, op->shared->row_set->splits.count};
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at))
    multiply(factor, matrix_cols(links, at.row, at.size), PLAIN, matrix_rows(r, at.row, at.size),
             PLAIN, 1,
             columns_of_split(all, (int)(chunk->splits.at - splits.at) + at.k, splits.count));
}

/* Adds a chunk's scores, and replaces its residuals `r` by the scores' derivatives. */
static void assess_chunk(const Shared *shared, const Chunk *chunk, Index tile, Matrix y, Matrix r) {
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
    void *const mark = scratch_mark();
    const Split *const split = &chunk->splits.at[at.k];
    const Matrix tested = matrix_rows(r, at.row, split->test.count);
    const double *const observed = design_row_factors(shared->row_set->design, split->test);
    if (split->buffer.count > 0) leave_out_project_test(chunk, at, observed, tested);
    validation_assess(shared->validation, shared->row_set, split, tile,
                      matrix_take_rows(y, index_slice(chunk->positions, at.row, tested.rows)),
                      tested);
    if (shared->validation->gradient.cols > 0) leave_out_project_test(chunk, at, observed, tested);
    matrix_fill(matrix_rows(r, at.row + tested.rows, split->buffer.count), 0);
    scratch_release(mark);
  }
}

static void validate_tile(const void *context, Index tile) {
  const Operator *const op = context;
  const Shared *const shared = op->shared;
  const LeaveOut *const leave_out = &op->leave_out;
  const int splits = shared->row_set->splits.count;
  const Matrix y = targets_take(shared->validation->y, tile, shared->row_set->rows);
  const Matrix whole = apply_map(op, y);
  const Matrix filtered = is_primal_case(shared) ? primal_residuals(shared, y, whole) : whole;
  const int kept = shared->validation->gradient.cols > 0 ? splits * tile.count : 0;
  const Matrix coefs = matrix_new(whole.rows, kept), adjoints = matrix_zeros(whole.rows, kept);
  for (int k = 0; k < splits && kept > 0; k++)
    matrix_copy(whole, columns_of_split(coefs, k, splits));
  for (const Chunk *chunk = leave_out->chunks; chunk < leave_out->chunks + leave_out->chunk_count;
       chunk++) {
    void *const mark = scratch_mark();
    const Matrix own = matrix_take_rows(filtered, chunk->positions);
    const Matrix r = leave_out_solve(leave_out, chunk, 0, own, matrix_new(own.rows, own.cols));
    const Matrix links = kept > 0 ? take_links(op, chunk) : (Matrix){0};
    if (kept > 0) add_links(-1, op, chunk, links, r, coefs);
    assess_chunk(shared, chunk, tile, y, r);
    if (kept > 0)
      add_links(1, op, chunk, links, leave_out_solve(leave_out, chunk, 0, r, own), adjoints);
    scratch_release(mark);
  }
  if (kept > 0) add_gradients(shared, tile, adjoints, coefs);
}

/* R[I, I] is C[I, I] in the dual, and I - A[I, ] C[, I] in the primal. */
static void factor_chunk(const Operator *op, const Chunk *chunk) {
  void *const mark = scratch_mark();
  const bool is_dual = !is_primal_case(op->shared);
  const Matrix links = take_links(op, chunk);
  const Matrix a = is_dual ? links : row_set_take(op->shared->row_set, chunk->rows);
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
    const Matrix block = select_block(chunk->solvers, at, 0),
                 own = matrix_cols(links, at.row, at.size);
    if (is_dual) {
      matrix_copy(matrix_take_rows(own, index_slice(chunk->positions, at.row, at.size)), block);
    } else {
      multiply(-1, matrix_rows(a, at.row, at.size), PLAIN, own, PLAIN, 0, block);
      matrix_add_diagonal(block, 1);
    }
    leave_out_factor(&op->leave_out, chunk, at, 0, is_dual ? 0 : PRIMAL_NOISE);
  }
  scratch_release(mark);
}

static bool prepare_operator(Operator *op, const double *gamma) {
  const Shared *const shared = op->shared;
  const Training whole = training_whole(shared->row_set);
  const Factor factor = factor_new(&whole, gamma);
  if (!factor.is_well_conditioned) return false;
  op->inverse = factor_invert(&factor);
  op->leave_out = leave_out_allocate(&shared->layout, 1, false, NULL);
  for (int c = 0; c < op->leave_out.chunk_count; c++) factor_chunk(op, &op->leave_out.chunks[c]);
  return !leave_out_is_singular(&op->leave_out);
}

static void validate_run(void *context, int item) {
  const Shared *const shared = context;
  const Index run = shared->runs[item];
  const int splits = shared->row_set->splits.count;
  Operator op = {.shared = shared};
  shared->failed[item] = !prepare_operator(&op, column(shared->validation->gammas, run.at[0]));
  if (shared->failed[item]) return;
  route_note(ROUTE_LEAVE_OUT);
  const double n = shared->row_set->rows.count, order = row_set_order(shared->row_set);
  const double each = 3 * n + 2 * order * splits * (shared->validation->gradient.cols > 0);
  visit_tiles(validate_tile, &op, run, budget_tile(each, MAX_TILE), 2 * order * n);
}

static Shared shared_new(const Validation *validation, const RowSet *row_set) {
  Split *const splits = NEW(Split, row_set->splits.count);
  for (int k = 0; k < row_set->splits.count; k++) {
    splits[k] = row_set->splits.at[k];
    splits[k].buffer = find_buffer(row_set, &splits[k]);
  }
  const int chunk_rows =
      is_primal(row_set->design) ? row_set_panel_rows(row_set, row_set->rows.count) : 0;
  const Splits buffered = {splits, row_set->splits.count};
  return (Shared){validation, row_set, .layout = leave_out_new(row_set, buffered, chunk_rows)};
}

Index validate_by_leaving_out(const Validation *validation, const RowSet *row_set, Index sorted) {
  int *const left = NEW(int, sorted.count);
  int left_count = 0;
  void *const mark = scratch_mark();
  Shared shared = shared_new(validation, row_set);
  const int width = targets_block(validation->y);
  Index *const runs = NEW(Index, width);
  shared.runs = runs;
  shared.failed = NEW(bool, width);

  const double n = row_set->rows.count, size = n * (row_set_order(row_set));
  for (int start = 0; start < sorted.count; start += width) {
    const Index block = index_slice(sorted, start, width);
    int count = 0;
    for (int first = 0; first < block.count; first += runs[count++].count)
      runs[count] = index_run(block, first, compare_penalties, &validation->penalties);
    targets_load(validation->y, block);
    run_limited_tasks(validate_run, &shared, count, count * (size * n + 1e6),
                      budget_systems(2 * size));
    for (int r = 0; r < count; r++)
      for (int t = 0; t < runs[r].count && shared.failed[r]; t++)
        left[left_count++] = runs[r].at[t];
  }
  scratch_release(mark);
  return (Index){left, left_count};
}

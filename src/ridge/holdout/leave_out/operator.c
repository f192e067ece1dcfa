#include "ridge/holdout/leave_out/operator.h"

#include "linalg/cholesky.h"
#include "ridge/solve/missing_fill.h"

Index find_buffer(const RowSet *row_set, const Split *split) {
  if (split->complement) return (Index){NULL, 0};
  int *const at = NEW(int, row_set->rows.count - split->train.count - split->test.count);
  void *const mark = scratch_mark();
  const Index buffer = index_without(index_without(row_set->rows, split->train), split->test);
  for (int i = 0; i < buffer.count; i++) at[i] = buffer.at[i];
  scratch_release(mark);
  return (Index){at, buffer.count};
}

static Matrix find_non_estimable(const RowSet *row_set, Index rows) {
  void *const mark = scratch_mark();
  const Matrix found =
      terms_non_estimable_without(row_set->terms, basis_take_rows(row_set->basis, rows));
  if (found.cols > 0) return found;
  /* There may be a split per row, so nothing is kept for those that have none. */
  scratch_release(mark);
  return matrix_view(NULL, rows.count, 0);
}

LeaveOut leave_out_new(const RowSet *row_set, Splits splits, int chunk_rows) {
  int count = 0;
  for (int k = 0; k < splits.count; k++) count += left_out_count(&splits.at[k]);
  int *const rows = NEW(int, count);
  Matrix *const non_estimable = NEW(Matrix, splits.count);
  LeaveOut op = {.chunks = NEW_ZEROED(Chunk, splits.count)};
  Chunk *chunk = NULL;
  for (int k = 0, row = 0; k < splits.count; k++) {
    const Split *const split = &splits.at[k];
    const int size = left_out_count(split);
    if (!chunk || chunk->rows.count + size > chunk_rows) {
      chunk = &op.chunks[op.chunk_count++];
      *chunk = (Chunk){
          {split, 0}, {rows + row, 0}, .first_row = row, .non_estimable = non_estimable + k};
    }
    for (int i = 0; i < size; i++)
      rows[row + i] =
          i < split->test.count ? split->test.at[i] : split->buffer.at[i - split->test.count];
    non_estimable[k] = find_non_estimable(row_set, (Index){rows + row, size});
    row += size;
    chunk->splits.count++;
    chunk->rows.count += size;
    chunk->entries += size * size;
    op.widest = max_int(op.widest, chunk->rows.count);
  }
  op.positions = index_locate(row_set->rows, (Index){rows, count});
  for (chunk = op.chunks; chunk < op.chunks + op.chunk_count; chunk++)
    chunk->positions = index_slice(op.positions, chunk->first_row, chunk->rows.count);
  return op;
}

LeaveOut leave_out_allocate(const LeaveOut *layout, int alphas, bool keeps_blocks,
                            const bool *skipped) {
  LeaveOut op = *layout;
  op.chunks = NEW(Chunk, op.chunk_count);
  for (int c = 0; c < op.chunk_count; c++) {
    Chunk *const chunk = &op.chunks[c];
    *chunk = layout->chunks[c];
    chunk->solvers = matrix_new(chunk->entries, skipped && skipped[c] ? 0 : alphas);
    chunk->blocks = matrix_new(chunk->entries, keeps_blocks ? alphas : 0);
    chunk->is_singular = NEW_ZEROED(bool, chunk->splits.count);
  }
  return op;
}

void leave_out_factor(const LeaveOut *op, const Chunk *chunk, SplitCursor at, int alpha,
                      double noise) {
  const Matrix block = select_block(chunk->solvers, at, alpha),
               non_estimable = chunk->non_estimable[at.k];
  /* A term that is zero outside I makes R[I, I] singular. With its direction added back, solving
   * acts as the pseudo-inverse, which projects that direction out of the residuals. */
  if (non_estimable.cols > 0)
    multiply_self(at.size > non_estimable.cols ? matrix_trace(block) / at.size : 1, non_estimable,
                  PLAIN, 1, block);
  if (chunk->blocks.cols > 0) matrix_copy(block, select_block(chunk->blocks, at, alpha));
  if (chunk->is_singular[at.k]) return;
  chunk->is_singular[at.k] = !residual_block_factor(block, noise);
  if (at.size == 1)
    block.data[0] = 1 / (block.data[0] * block.data[0]);
  else if (op->is_inverted && !chunk->is_singular[at.k])
    cholesky_invert(block);
}

bool leave_out_is_singular(const LeaveOut *op) {
  for (int c = 0; c < op->chunk_count; c++)
    if (chunk_is_singular(&op->chunks[c])) return true;
  return false;
}

Matrix leave_out_solve(const LeaveOut *op, const Chunk *chunk, int alpha, Matrix filtered,
                       Matrix out) {
  if (chunk->splits.count == chunk->rows.count) {
    matrix_scale_rows(filtered, column(chunk->solvers, alpha));
    return filtered;
  }
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
    if (chunk->is_singular[at.k]) continue;
    const Matrix solver = select_block(chunk->solvers, at, alpha);
    const Matrix from = matrix_rows(filtered, at.row, at.size),
                 to = matrix_rows(out, at.row, at.size);
    if (op->is_inverted || at.size == 1) {
      multiply(1, solver, PLAIN, from, PLAIN, 0, to);
    } else {
      matrix_copy(from, to);
      cholesky_solve(solver, to);
    }
  }
  return out;
}

void leave_out_project_test(const Chunk *chunk, SplitCursor at, const double *observed,
                            Matrix residuals) {
  const Matrix non_estimable = chunk->non_estimable[at.k];
  if (non_estimable.cols == 0) return;
  const Matrix held = terms_observed_rows(matrix_rows(non_estimable, 0, residuals.rows), observed);
  project_out(product(held, PLAIN, terms_of_rows(held).whiten, PLAIN), residuals);
}

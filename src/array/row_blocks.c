#include "array/row_blocks.h"

#include "core/budget.h"
#include "core/scratch.h"
#include "core/tasks.h"

/* A block is deep enough for BLAS's full speed. */
enum { BLOCK_ROWS = 384 };

static void run_lane(void *context, int lane) {
  const RowPass *const pass = context;
  const int piece = piece_count(pass->rows.count, pass->lanes);
  const int end = min_int(pass->rows.count, (lane + 1) * piece);
  const int block = even_size(piece, budget_fit(BUDGET_TILES, pass->row_doubles, BLOCK_ROWS));
  for (int first = lane * piece; first < end; first += block) {
    void *const mark = scratch_mark();
    pass->visit(pass->context, lane, first,
                index_slice(pass->rows, first, min_int(block, end - first)));
    scratch_release(mark);
  }
}

void run_row_pass(RowPass pass) {
  run_tasks(run_lane, &pass, pass.lanes, pass.row_work * pass.rows.count);
}

void sum_over_rows(RowPass pass, Matrix **sums, Matrix total) {
  void *const mark = scratch_mark();
  pass.lanes = budget_fit(BUDGET_SYSTEMS, (double)total.rows * total.cols, task_workers());
  *sums = NEW(Matrix, pass.lanes);
  for (int lane = 0; lane < pass.lanes; lane++)
    (*sums)[lane] = lane == 0 ? total : matrix_zeros(total.rows, total.cols);
  run_row_pass(pass);
  for (int lane = 1; lane < pass.lanes; lane++) matrix_add(1, (*sums)[lane], total);
  scratch_release(mark);
}

/* The leave-out operator. Let R take targets to their residuals when fitted on all rows. A split
 * that trains on everything outside the rows I has the held-out residuals
 *
 *   r = R[I, I]^-1 (R y)[I]
 *
 * I holds the split's test rows, and then its buffer: the rows that neither train nor are scored.
 * The caller supplies the blocks R[I, I] and R y, from a spectrum or from a Cholesky factor. */
#ifndef MANYRIDGE_OPERATOR_H
#define MANYRIDGE_OPERATOR_H

#include "data/row_set.h"

/* Consecutive splits with enough rows for a product to run at full speed. */
typedef struct {
  Splits splits;
  Index rows, positions; /* each split's I; and those among the row set's rows */
  int first_row;         /* of `rows` among those of all chunks */
  int entries;           /* of all its R[I, I] */
  /* Per split: the directions of the terms that only its I has, as orthonormal columns. */
  const Matrix *non_estimable;
  Matrix
      solvers;   /* per alpha, a column of the R[I, I] end to end; then their factors or inverses */
  Matrix blocks; /* the same unfactored, if they are kept */
  bool *is_singular; /* per split: R[I, I] is too ill-conditioned to solve with */
} Chunk;

typedef struct {
  Chunk *chunks;
  int chunk_count, widest; /* the second is the most rows of a chunk */
  Index positions;         /* of all chunks */
  bool is_inverted;        /* an inverse costs more to make than a factor, and less to apply */
} LeaveOut;

/* Where split `k` lies within its chunk: its first `row`, the `offset` of its R[I, I] in a column
 * of `solvers` or `blocks`, and the `size` of its I. */
typedef struct {
  int k, row, offset, size;
} SplitCursor;

static inline int left_out_count(const Split *split) {
  return split->test.count + split->buffer.count;
}

static inline SplitCursor first_split(const Chunk *chunk) {
  return (SplitCursor){0, 0, 0, left_out_count(chunk->splits.at)};
}

static inline void next_split(const Chunk *chunk, SplitCursor *at) {
  at->row += at->size;
  at->offset += at->size * at->size;
  at->size = ++at->k < chunk->splits.count ? left_out_count(&chunk->splits.at[at->k]) : 0;
}

static inline Matrix select_block(Matrix blocks, SplitCursor at, int alpha) {
  return matrix_view(column(blocks, alpha) + at.offset, at.size, at.size);
}

static inline bool chunk_is_singular(const Chunk *chunk) {
  return any_flag(chunk->is_singular, chunk->splits.count);
}

/* The rows on neither side of a split that repeats no row. */
Index find_buffer(const RowSet *row_set, const Split *split);

/* The layout, which serves every penalty. The splits have their buffers filled in. */
LeaveOut leave_out_new(const RowSet *row_set, Splits splits, int chunk_rows);

/* A copy of the layout with `solvers` for so many alphas. Chunks that are `skipped` get none. */
LeaveOut leave_out_allocate(const LeaveOut *layout, int alphas, bool keeps_blocks,
                            const bool *skipped);

/* Factors or inverts the lower triangle that the caller has put in `solvers`, or sets
 * `is_singular`. `noise` is the rounding error of its entries. */
void leave_out_factor(const LeaveOut *op, const Chunk *chunk, SplitCursor at, int alpha,
                      double noise);

bool leave_out_is_singular(const LeaveOut *op);

/* The held-out residuals from `filtered`, which is (R y)[rows] for any targets. The result is
 * `filtered` or `out`, which has the same shape. */
Matrix leave_out_solve(const LeaveOut *op, const Chunk *chunk, int alpha, Matrix filtered,
                       Matrix out);

/* A solve takes the non-estimable directions out over all of I, but a score needs them out over the
 * test rows alone, where `observed` is not 0. This does so to `residuals`, which has those rows. */
void leave_out_project_test(const Chunk *chunk, SplitCursor at, const double *observed,
                            Matrix residuals);

#endif

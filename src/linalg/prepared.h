/* A matrix that multiplies many tiles is prepared once: rounded to single precision, uploaded to
 * the job's device, or both. The result is a view of the same doubles, and so are its blocks.
 * multiply() and multiply_self() take the prepared copy when such a view is their first matrix. */
#ifndef MANYRIDGE_PREPARED_H
#define MANYRIDGE_PREPARED_H

#include "linalg/backend.h"

/* Was single precision asked for, and can it be had? */
bool job_allows_single(void);

/* `a` must not change while the view is in use, which ends with the current scratch memory. It will
 * multiply so many `columns` in all. If `tolerates_single`, the caller can bear an error of about
 * 1e-7 in each term of a product, and of 1e-18 relative to the longest column of `a`, and to
 * the column that it multiplies. */
Matrix matrix_prepare(Matrix a, double columns, bool tolerates_single);

bool matrix_is_single(Matrix a);

/* `a` itself, unless it is in single precision and that is not tolerated. */
Matrix matrix_limit_rounding(Matrix a, bool tolerates_single);

/* As multiply(), for any `a` and no dimension 0. If `is_symmetric`, `b` is `a`. */
void multiply_operands(double factor, Matrix a, Op op_a, Matrix b, Op op_b, double keep, Matrix c,
                       bool is_symmetric);

#endif

/* In the primal, all that is needed of the targets: A'y and y'y over sets of rows, with A as in
 * row_set.h. They serve every candidate, and the refit. */
#ifndef MANYRIDGE_MOMENTS_H
#define MANYRIDGE_MOMENTS_H

#include "data/row_set.h"
#include "data/targets.h"

/* Each matrix is (row_set_width() + 1) x targets: A'y, and y'y in the last row. */
typedef struct {
  Matrix whole;
  const Matrix *train, *test; /* by split id; no `train` for a complement */
  const int *slot_of;         /* each target's column */
} Moments;

/* Loads the targets itself. `slot_of` has capacity for every target, and is filled for these. */
Moments moments_new(const RowSet *row_set, Targets *y, Index targets, Splits splits, int *slot_of);
/* A'y alone over any rows, for targets that fit in one block. */
Matrix moments_of_rows(const RowSet *row_set, Targets *y, Index targets, Index rows);

/* Doubles per target. */
double moments_size(const RowSet *row_set, Splits splits);

/* A'y over a split's training rows, or over the whole row set if `split` is NULL. */
Matrix moments_train(const Moments *moments, const Split *split, Index targets);
/* y'y over the whole row set. */
static inline double moments_squares(const Moments *moments, int target) {
  return AT(moments->whole, moments->whole.rows - 1, moments->slot_of[target]);
}

/* A'y and y'y over its test rows. It may be a view of `moments`. */
Matrix moments_test(const Moments *moments, const Split *split, Index targets);

/* out = the sum over `targets` of factors[target] y y', on every row of the design. */
void targets_square(Targets *y, Index targets, const double *factors, Matrix out);

#endif

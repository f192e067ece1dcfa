/* The rows that a model is scored on. A direction of the unpenalised terms is non-estimable when
 * these rows have it and the training rows do not, as with the mean of a held-out run. No model can
 * predict it, so it is projected out of both the targets and the predictions before any score. */
#ifndef MANYRIDGE_HELD_ROWS_H
#define MANYRIDGE_HELD_ROWS_H

#include "data/row_set.h"

typedef struct {
  int count;
  const double *factors; /* per row: the root of its weight, or 0 where the target is missing */
  double weight;
  Matrix non_estimable; /* rows x non-estimable directions, orthonormal */
  /* What is left of a constant once the non-estimable directions are out, and its sum of squares.
   * That sum is 0 if nothing is left. */
  const double *constant;
  double constant_squares;
  int freedom;   /* the rows that count, less the non-estimable directions */
  Levels levels; /* further such directions, which only held_rows_of_basis() gives */
} HeldRows;

HeldRows held_rows_new(const double *factors, Matrix non_estimable);
HeldRows held_rows_of_basis(const double *factors, Basis non_estimable);

static inline int held_rows_direction_count(const HeldRows *rows) {
  return rows->levels.count + rows->non_estimable.cols;
}

/* A split's test rows, for a target that lacks the ascending rows `missing_rows`. */
HeldRows held_rows_of_split(const RowSet *row_set, const Split *split, Index missing_rows);

/* The same rows with all terms counted as non-estimable, for a partial score. With no covariates,
 * `rows`. */
HeldRows held_rows_exclude_terms(const HeldRows *rows, const RowSet *row_set, const Split *split);

/* In what follows, `values` have been multiplied by the rows' factors. */

/* Takes the non-estimable directions out of each column. */
void held_rows_remove(const HeldRows *rows, Matrix values);

/* `values` without the non-estimable directions: a copy, or `values` itself if there are none.
 * Zeros if only rounding is left. */
const double *held_rows_project(const HeldRows *rows, const double *values);

/* The weighted mean of `values`, as far as the non-estimable directions leave one. */
double held_rows_mean(const HeldRows *rows, const double *values);

/* Takes the non-estimable directions and then the mean out of `values`, and returns their sum of
 * squares. That is 0 if only rounding is left. */
double held_rows_centre(const HeldRows *rows, double *values);

#endif

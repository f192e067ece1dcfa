#include "data/held_rows.h"

#include "data/level_cross.h"
#include "data/training.h"

/* Squares under this fraction of those before a projection are what its rounding leaves. */
static const double PROJECTED_AWAY = 1e-24;

/* The non-estimable directions are only as exact as a small eigenproblem, so a constant that they
 * span can keep this fraction of its squares. */
static const double CONSTANT_LOST = 1e-14;

void held_rows_remove(const HeldRows *rows, Matrix values) {
  project_out(rows->non_estimable, values);
  if (rows->levels.count == 0) return;
  void *const mark = scratch_mark();
  const LevelRows levels = {rows->levels, index_range(0, rows->count),
                            matrix_view(NULL, rows->count, 0)};
  const Matrix sums = matrix_zeros(rows->levels.count, values.cols);
  level_rows_add_moments(levels, values, sums);
  level_rows_multiply(-1, levels, sums, 1, values);
  scratch_release(mark);
}

HeldRows held_rows_new(const double *factors, Matrix non_estimable) {
  return held_rows_of_basis(factors, basis_of((Levels){0}, non_estimable));
}

HeldRows held_rows_of_basis(const double *factors, Basis non_estimable) {
  const int count = non_estimable.rows;
  const double weight = vector_dot(factors, factors, count);
  HeldRows rows = {count,
                   factors,
                   weight,
                   non_estimable.dense,
                   factors,
                   weight,
                   -non_estimable.cols,
                   non_estimable.levels};
  for (int i = 0; i < count; i++) rows.freedom += factors[i] > 0;
  if (non_estimable.cols == 0) return rows;
  const Matrix constant = matrix_clone(matrix_view((double *)factors, count, 1));
  held_rows_remove(&rows, constant);
  const double squares = vector_dot(constant.data, constant.data, count);
  rows.constant = constant.data;
  rows.constant_squares = squares > CONSTANT_LOST * weight ? squares : 0;
  return rows;
}

static Matrix held_basis(const RowSet *row_set, const Split *split, const double *factors) {
  return terms_observed_rows(basis_take_rows(row_set->basis, split->test), factors);
}

static Terms terms_of_training(const RowSet *row_set, Index rows) {
  const Matrix cross = matrix_zeros(row_set->basis.cols, row_set->basis.cols);
  level_rows_add_cross(basis_level_rows(row_set->basis, rows), cross);
  matrix_mirror(cross);
  return terms_new(cross);
}

/* Only the result stays in scratch memory, since the steps to it have a column per term. */
static Matrix non_estimable_rows(const RowSet *row_set, const Split *split, Index missing_rows,
                                 const double *factors) {
  Pool *const steps = pool_new(), *const outer = scratch_enter(steps);
  /* Training rows hold their levels in one number each, and so may be the smaller side. */
  const double count = row_set->basis.cols, packed = row_set->basis.dense.cols + 1;
  Matrix non_estimable = matrix_view(NULL, split->test.count, 0);
  if (split->complement && split->test.count * count <= row_set->rows.count * packed) {
    non_estimable = terms_non_estimable_without(row_set_terms_without(row_set, missing_rows),
                                                held_basis(row_set, split, factors));
  } else {
    const Terms trained =
        terms_of_training(row_set, index_without(training_rows(row_set, split), missing_rows));
    if (trained.unseen.cols > 0)
      non_estimable = terms_non_estimable_rows(trained, held_basis(row_set, split, factors));
  }
  scratch_enter(outer);
  non_estimable = matrix_clone(non_estimable);
  pool_clear(steps);
  return non_estimable;
}

/* A test that spares an incomplete target the terms of its own rows, a square matrix of them. */
static bool is_clearly_estimable(const RowSet *row_set, const Split *split, Index missing_rows) {
  if (!split->complement || missing_rows.count == 0) return false;
  void *const mark = scratch_mark();
  const Index removed = index_joined(index_without(split->test, missing_rows), missing_rows);
  const bool is_estimable = keeps_every_direction(basis_level_rows(row_set->basis, removed));
  scratch_release(mark);
  return is_estimable;
}

HeldRows held_rows_of_split(const RowSet *row_set, const Split *split, Index missing_rows) {
  const double *const factors = design_observed_factors(row_set->design, split->test, missing_rows);
  if (row_set->basis.cols == row_set->design->intercept ||
      is_clearly_estimable(row_set, split, missing_rows))
    return held_rows_new(factors, matrix_view(NULL, split->test.count, 0));
  return held_rows_new(factors, non_estimable_rows(row_set, split, missing_rows, factors));
}

HeldRows held_rows_exclude_terms(const HeldRows *rows, const RowSet *row_set, const Split *split) {
  if (row_set->basis.cols == row_set->design->intercept) return *rows;
  const Matrix basis = held_basis(row_set, split, rows->factors);
  return held_rows_new(rows->factors, sparse_product(basis, PLAIN, terms_of_rows(basis).whiten));
}

const double *held_rows_project(const HeldRows *rows, const double *values) {
  if (held_rows_direction_count(rows) == 0) return values;
  const int count = rows->count;
  const Matrix left = matrix_clone(matrix_view((double *)values, count, 1));
  held_rows_remove(rows, left);
  if (vector_dot(left.data, left.data, count) <= PROJECTED_AWAY * vector_dot(values, values, count))
    matrix_fill(left, 0);
  return left.data;
}

double held_rows_mean(const HeldRows *rows, const double *values) {
  if (rows->constant_squares == 0) return 0;
  return vector_dot(rows->constant, values, rows->count) / rows->constant_squares;
}

double held_rows_centre(const HeldRows *rows, double *values) {
  const double before = vector_dot(values, values, rows->count);
  held_rows_remove(rows, matrix_view(values, rows->count, 1));
  const double mean = held_rows_mean(rows, values);
#pragma omp simd
  for (int i = 0; i < rows->count; i++) values[i] -= mean * rows->constant[i];
  const double squares = vector_dot(values, values, rows->count);
  return squares > PROJECTED_AWAY * before ? squares : 0;
}

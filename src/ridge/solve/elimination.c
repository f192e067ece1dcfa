#include "ridge/solve/elimination.h"

#include <math.h>

#include "core/job.h"
#include "core/routes.h"
#include "linalg/cholesky.h"

static void add_level_moments(Levels levels, Index rows, Matrix values, Matrix out) {
  const Matrix no_columns = matrix_cols(values, 0, 0);
  level_rows_add_moments((LevelRows){levels, rows, no_columns}, values, out);
}

Elimination elimination_new(const RowSet *row_set) {
  const Index rows = row_set->rows;
  Levels levels = row_set->design->eliminated_levels;
  double *const weights = NEW_ZEROED(double, levels.count);
  double *const entries = NEW(double, row_set->design->row_count);
  for (const int *row = rows.at; row < rows.at + rows.count; row++)
    weights[levels.of_row[*row]] += levels.entries[*row] * levels.entries[*row];
  for (const int *row = rows.at; row < rows.at + rows.count; row++)
    entries[*row] = levels.entries[*row] / sqrt(weights[levels.of_row[*row]]);
  levels.entries = entries;
  const Elimination out = {row_set, levels, weights,
                           matrix_zeros(levels.count, row_set_width(row_set)),
                           matrix_clone(row_set->cross)};
  const int depth = row_set_panel_rows(row_set, rows.count);
  for (int first = 0; first < rows.count; first += depth) {
    void *const mark = scratch_mark();
    const Index part = index_slice(rows, first, depth);
    add_level_moments(levels, part, row_set_take(row_set, part), out.means);
    scratch_release(mark);
  }
  multiply_self(-1, out.means, TRANSPOSED, 1, out.within);
  route_note(ROUTE_ELIMINATION);
  return out;
}

Matrix compute_level_moments(const Elimination *elimination, Matrix y) {
  const Matrix out = matrix_zeros(elimination->levels.count, y.cols);
  add_level_moments(elimination->levels, elimination->row_set->rows, y, out);
  return out;
}

double *compute_level_shrinkages(const Elimination *elimination, double ratio) {
  double *const shrinkages = NEW(double, elimination->levels.count);
  for (int l = 0; l < elimination->levels.count; l++)
    shrinkages[l] = 1 / (1 + ratio * elimination->weights[l]);
  return shrinkages;
}

Matrix reduce_cross(const Elimination *elimination, const double *shrinkages) {
  const Matrix cross = matrix_clone(elimination->within);
  void *const mark = scratch_mark();
  const Matrix scaled = matrix_clone(elimination->means);
  double *const roots = NEW(double, scaled.rows);
  for (int l = 0; l < scaled.rows; l++) roots[l] = sqrt(shrinkages[l]);
  matrix_scale_rows(scaled, roots);
  multiply_self(1, scaled, TRANSPOSED, 1, cross);
  matrix_mirror(cross);
  scratch_release(mark);
  return cross;
}

Matrix reduce_moments(const Elimination *elimination, const double *shrinkages, Matrix moments,
                      Matrix level_moments) {
  const Matrix reduced = matrix_clone(moments), shrunk = matrix_clone(level_moments);
  matrix_scale_rows(shrunk, shrinkages);
  /* The first difference is the same at every ratio, so its rounding error is too. */
  multiply(-1, elimination->means, TRANSPOSED, level_moments, PLAIN, 1, reduced);
  multiply(1, elimination->means, TRANSPOSED, shrunk, PLAIN, 1, reduced);
  return reduced;
}

Factor factor_reduced(const Elimination *elimination, const double *shrinkages,
                      const double *gamma) {
  Training reduced = training_whole(elimination->row_set);
  reduced.cross = reduce_cross(elimination, shrinkages);
  const Factor factor = factor_new(&reduced, gamma);
  if (!isfinite(cholesky_log_determinant(factor.lower))) fail(FAILURE_NUMERIC, 1);
  return factor;
}

void solve_levels(const Elimination *elimination, const double *gamma, Matrix moments,
                  Matrix level_moments) {
  void *const mark = scratch_mark();
  const double ratio = gamma[elimination->row_set->design->eliminated_space];
  const double *const shrinkages = compute_level_shrinkages(elimination, ratio);
  const Matrix coefs = reduce_moments(elimination, shrinkages, moments, level_moments);
  if (ratio > 0) {
    const Factor factor = factor_reduced(elimination, shrinkages, gamma);
    factor_solve(&factor, coefs);
  }
  multiply(-1, elimination->means, PLAIN, coefs, PLAIN, 1, level_moments);
  const Matrix fitted = matrix_new(level_moments.rows, 1);
  for (int l = 0; l < fitted.rows; l++) {
    const double root = sqrt(elimination->weights[l]);
    level_moments.data[l] *= ratio * root * shrinkages[l];
    fitted.data[l] = root * level_moments.data[l];
  }
  multiply(-1, elimination->means, TRANSPOSED, fitted, PLAIN, 1, moments);
  scratch_release(mark);
}

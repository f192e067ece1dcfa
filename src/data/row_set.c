#include "data/row_set.h"

#include <math.h>

#include "core/budget.h"
#include "core/routes.h"
#include "data/level_cross.h"
#include "data/structured.h"
#include "features/file_panels.h"
#include "linalg/products.h"

/* A panel is deep enough for BLAS to run at full speed, and otherwise small enough for the cache.
 */
enum { PANEL_ROWS = 768, PANEL_ELEMENTS = 1 << 17 };
/* Smaller test sets are quicker to multiply again than to keep. */
enum { MIN_CACHED_ROWS = 32 };

/* The columns of A[rows, ] that follow its levels. */
static Matrix take_unrotated(const RowSet *row_set, Index rows) {
  const int terms = row_set->basis.dense.cols;
  const Matrix a = matrix_new(rows.count, terms + row_set->design->feature_count);
  for (int j = 0; j < terms; j++)
    for (int i = 0; i < rows.count; i++) AT(a, i, j) = AT(row_set->basis.dense, rows.at[i], j);
  design_fill(row_set->design, rows, matrix_cols(a, terms, a.cols - terms));
  return a;
}

static Matrix take_rotated(const RowSet *row_set, Index rows) {
  if (!row_set->rotation.data) return take_unrotated(row_set, rows);
  const int terms = row_set->basis.dense.cols, features = row_set->rotation.cols;
  const Matrix a = matrix_new(rows.count, terms + features);
  void *const mark = scratch_mark();
  const Matrix unrotated = take_unrotated(row_set, rows);
  matrix_copy(matrix_cols(unrotated, 0, terms), matrix_cols(a, 0, terms));
  multiply(1, matrix_cols(unrotated, terms, features), PLAIN, row_set->rotation, PLAIN, 0,
           matrix_cols(a, terms, features));
  scratch_release(mark);
  return a;
}

Matrix row_set_take(const RowSet *row_set, Index rows) {
  if (row_set->basis.levels.count == 0) return take_rotated(row_set, rows);
  const Matrix a = matrix_new(rows.count, row_set_width(row_set));
  level_rows_expand(row_set_level_rows(row_set, rows), a);
  return a;
}

LevelRows row_set_level_rows(const RowSet *row_set, Index rows) {
  return (LevelRows){row_set->basis.levels, rows, take_rotated(row_set, rows)};
}

LevelRows row_set_unrotated_rows(const RowSet *row_set, Index rows) {
  return (LevelRows){row_set->basis.levels, rows, take_unrotated(row_set, rows)};
}

void row_set_turn(const RowSet *row_set, Op op, Matrix a) {
  if (!row_set->rotation.data) return;
  void *const mark = scratch_mark();
  const Matrix features = matrix_rows(a, row_set->basis.cols, row_set->rotation.rows);
  matrix_copy(product(row_set->rotation, op, features, PLAIN), features);
  scratch_release(mark);
}

int row_set_panel_rows(const RowSet *row_set, int rows) {
  const int least =
      max_int(PANEL_ROWS, file_panel_rows(row_set->design->features, row_set->design->spaces));
  return even_size(rows, max_int(least, PANEL_ELEMENTS / max_int(row_set_width(row_set), 1)));
}

void row_set_multiply(const RowSet *row_set, Index rows, Matrix b, Op op, Matrix out) {
  void *const mark = scratch_mark();
  const Structured a =
      row_set->rotation.data ? (Structured){0} : structured_of(row_set->design, row_set->basis);
  const int depth = a.own_count > 0 ? structured_panel_rows(&a, rows.count, b.cols)
                                    : row_set_panel_rows(row_set, rows.count);
  for (int first = 0; first < rows.count; first += depth) {
    void *const panel_mark = scratch_mark();
    const Index part = index_slice(rows, first, depth);
    const Matrix plain =
        op == PLAIN ? matrix_rows(out, first, part.count) : matrix_new(part.count, b.cols);
    if (a.own_count > 0)
      structured_multiply(&a, part, b, plain);
    else
      level_rows_multiply(1, row_set_level_rows(row_set, part), b, 0, plain);
    if (op != PLAIN) matrix_transpose(plain, matrix_cols(out, first, part.count));
    scratch_release(panel_mark);
  }
  scratch_release(mark);
}

/* A rotation is there to keep digits that products of the unrotated features have lost. */
static bool cross_by_structure(const RowSet *row_set, Index rows, Matrix out) {
  if (row_set->rotation.data) return false;
  void *const mark = scratch_mark();
  const Structured a = structured_of(row_set->design, row_set->basis);
  const bool taken = structured_cross(&a, rows, out);
  scratch_release(mark);
  return taken;
}

Matrix row_set_cross(const RowSet *row_set, Index rows) {
  const Matrix cross = matrix_zeros(row_set_width(row_set), row_set_width(row_set));
  if (cross_by_structure(row_set, rows, cross)) return cross;
  const int depth = row_set_panel_rows(row_set, rows.count);
  for (int first = 0; first < rows.count; first += depth) {
    void *const mark = scratch_mark();
    level_rows_add_cross(row_set_level_rows(row_set, index_slice(rows, first, depth)), cross);
    scratch_release(mark);
  }
  matrix_mirror(cross);
  return cross;
}

static void add_crosses(RowSet *row_set) {
  const Splits splits = row_set->splits;
  const double size = (double)row_set_width(row_set) * row_set_width(row_set);
  /* Levels take space in a cross-product, but no multiplying. */
  const double row_work = pow(row_set_width(row_set) - row_set->basis.levels.count, 2);
  if (splits.count == 0 || row_work * row_set->rows.count < size * MIN_CACHED_ROWS * splits.count ||
      budget_fit(BUDGET_SWEEP, size, splits.count) < splits.count ||
      !splits_partition(splits, row_set->design, row_set->rows)) {
    row_set->cross = row_set_cross(row_set, row_set->rows);
    return;
  }
  Matrix *const crosses = NEW(Matrix, splits.at[splits.count - 1].id + 1);
  row_set->cross = matrix_zeros(row_set_width(row_set), row_set_width(row_set));
  for (int k = 0; k < splits.count; k++) {
    crosses[splits.at[k].id] = row_set_cross(row_set, splits.at[k].test);
    matrix_add(1, crosses[splits.at[k].id], row_set->cross);
  }
  row_set->test_crosses = crosses;
}

static RowSet row_set_on_rows(const Design *design, Index rows, Splits splits, Matrix rotation) {
  const TermBasis terms = term_basis_new(design, rows);
  RowSet row_set = {.design = design,
                    .rows = rows,
                    .splits = splits,
                    .basis = terms.basis,
                    .to_terms = terms.to_terms,
                    .aliased = terms.aliased,
                    .terms = terms_of_basis(terms.basis.cols),
                    .rotation = rotation};
  if (is_primal(design)) add_crosses(&row_set);
  return row_set;
}

Terms row_set_terms_without(const RowSet *row_set, Index missing_rows) {
  /* A row set that was made without these missing rows has none of them. */
  const bool has_missing_rows =
      missing_rows.count > 0 && index_find(row_set->rows, missing_rows.at[0]) >= 0;
  const Index inside = {missing_rows.at, has_missing_rows ? missing_rows.count : 0};
  return terms_without(row_set->terms, basis_take_rows(row_set->basis, inside));
}

RowSet row_set_new(const Design *design, Splits splits) {
  return row_set_on_rows(design, design->rows, splits, (Matrix){0});
}

RowSet row_set_rotated(const RowSet *row_set, Matrix rotation) {
  RowSet rotated = *row_set;
  rotated.rotation = rotation;
  rotated.test_crosses = NULL;
  add_crosses(&rotated);
  return rotated;
}

void row_set_scale_features(const RowSet *row_set, const double *factors) {
  matrix_scale_cols(row_set->rotation, factors + row_set->basis.cols);
  for (int k = -1; k < (row_set->test_crosses ? row_set->splits.count : 0); k++) {
    const Matrix cross = k < 0 ? row_set->cross : row_set->test_crosses[row_set->splits.at[k].id];
    matrix_scale_symmetric(cross, factors);
  }
}

bool row_set_has_non_estimable(const RowSet *row_set, Index missing_rows) {
  void *const mark = scratch_mark();
  const bool loses =
      !keeps_every_direction(basis_level_rows(row_set->basis, missing_rows)) &&
      terms_non_estimable_without(row_set->terms, basis_take_rows(row_set->basis, missing_rows))
          .cols;
  scratch_release(mark);
  return loses;
}

static Splits splits_without(Splits splits, Index missing_rows, int rows_left) {
  Split *const kept = NEW(Split, splits.count);
  int count = 0;
  for (int k = 0; k < splits.count; k++) {
    Split split = splits.at[k];
    split.test = index_without(split.test, missing_rows);
    if (!split.complement) split.train = index_without(split.train, missing_rows);
    const int train_count = split.complement ? rows_left - split.test.count : split.train.count;
    if (split.test.count > 0 && train_count > 0) kept[count++] = split;
  }
  return (Splits){kept, count};
}

static Matrix cross_less(const RowSet *row_set, Matrix cross, Index rows) {
  const Matrix rest = row_set_cross(row_set, rows);
  for (int j = 0; j < rest.cols; j++) {
    const double *const from = column(cross, j);
    double *const to = column(rest, j);
#pragma omp simd
    for (int i = 0; i < rest.rows; i++) to[i] = from[i] - to[i];
  }
  return rest;
}

/* True if the subtraction kept the digits of every diagonal entry. */
static bool downdate_is_stable(Matrix before, Matrix after) {
  const double least_fraction = 1e-3;
  for (int j = 0; j < before.rows; j++)
    if (AT(after, j, j) < least_fraction * AT(before, j, j)) return false;
  return true;
}

/* Subtracts the missing rows from the parent's cross-products, which costs less than starting
 * again. */
static bool downdate(RowSet *row_set, const RowSet *parent, Index missing_rows) {
  const Splits splits = {parent->splits.at, parent->test_crosses && row_set->splits.count > 0
                                                ? parent->splits.count
                                                : 0};
  const bool adds_up = splits.count > 0 && splits_partition(splits, parent->design, parent->rows);
  row_set->cross = adds_up ? matrix_zeros(parent->cross.rows, parent->cross.cols)
                           : cross_less(parent, parent->cross, missing_rows);
  Matrix *const crosses = splits.count > 0 ? NEW(Matrix, splits.at[splits.count - 1].id + 1) : NULL;
  for (int k = 0; k < splits.count; k++) {
    const Split *const split = &splits.at[k];
    const Index held_missing = index_take(split->test, index_positions(split->test, missing_rows));
    crosses[split->id] = cross_less(parent, parent->test_crosses[split->id], held_missing);
    if (adds_up) matrix_add(1, crosses[split->id], row_set->cross);
  }
  row_set->test_crosses = crosses;
  return downdate_is_stable(parent->cross, row_set->cross);
}

RowSet row_set_without(const RowSet *parent, Index missing_rows, Splits splits) {
  const Index rows = index_without(parent->rows, missing_rows);
  route_note(ROUTE_OWN_ROWS);
  splits = splits_without(splits, missing_rows, rows.count);
  if (is_primal(parent->design) && missing_rows.count < rows.count &&
      !row_set_has_non_estimable(parent, missing_rows)) {
    void *const mark = scratch_mark();
    RowSet row_set = *parent;
    row_set.rows = rows;
    row_set.splits = splits;
    row_set.test_crosses = NULL;
    if (downdate(&row_set, parent, missing_rows)) {
      row_set.terms =
          terms_new(matrix_block(row_set.cross, 0, 0, row_set.basis.cols, row_set.basis.cols));
      return row_set;
    }
    scratch_release(mark);
  }
  return row_set_on_rows(parent->design, rows, splits, parent->rotation);
}

double row_set_largest_squares(const RowSet *row_set, const double *factors) {
  double largest = 0;
  for (int j = 0, at = row_set->basis.cols; at < row_set->cross.rows; j++, at++)
    largest = fmax(largest, factors[j] * factors[j] * AT(row_set->cross, at, at));
  return largest;
}

Matrix row_set_test_cross(const RowSet *row_set, const Split *split) {
  if (!is_primal(row_set->design)) return (Matrix){0};
  return row_set->test_crosses ? row_set->test_crosses[split->id]
                               : row_set_cross(row_set, split->test);
}

double rows_weight(const RowSet *row_set, Index rows) {
  void *const mark = scratch_mark();
  const double *const factors = design_row_factors(row_set->design, rows);
  const double weight = vector_dot(factors, factors, rows.count);
  scratch_release(mark);
  return weight;
}

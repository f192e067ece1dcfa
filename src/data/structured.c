#include "data/structured.h"

#include "core/routes.h"
#include "features/feature_products.h"

/* Shortcuts do little work for each row, so a panel is long enough to hide the cost of a call. */
enum { PANEL_ROWS = 1024, PANEL_ELEMENTS = 1 << 20 };

static const Form *widest_form(const Design *design) {
  const Form *form = NULL;
  int widest = 0;
  for (const Features *x = design->features; x < design->features + design->spaces; x++)
    if (x->cols > widest && x->form->cross) {
      widest = x->cols;
      form = x->form;
    }
  return route_allowed(ROUTE_FORM_SHORTCUTS) ? form : NULL;
}

Structured structured_of(const Design *design, Basis basis) {
  const Form *const form = widest_form(design);
  if (!form) return (Structured){0};
  const int width = basis.cols + design->feature_count;
  Features *const own = NEW(Features, design->spaces), *const rest = NEW(Features, design->spaces);
  int *const own_at = NEW(int, width), *const rest_at = NEW(int, width);
  Structured a = {design, basis, own, rest, 0, 0, {own_at, 0}, {rest_at, 0}};
  int index = 0;
  while (index < basis.cols) rest_at[a.rest_columns.count++] = index++;
  for (const Features *x = design->features; x < design->features + design->spaces; x++) {
    if (x->cols == 0) continue;
    if (x->form == form) {
      own[a.own_count++] = *x;
      for (int j = 0; j < x->cols; j++) own_at[a.own_columns.count++] = index++;
    } else {
      rest[a.rest_count++] = *x;
      for (int j = 0; j < x->cols; j++) rest_at[a.rest_columns.count++] = index++;
    }
  }
  return a;
}

int structured_panel_rows(const Structured *a, int rows, int width) {
  const int columns = max_int(a->rest_columns.count + width, 1);
  return even_size(rows, max_int(PANEL_ROWS, PANEL_ELEMENTS / columns));
}

static LevelRows take_rest(const Structured *a, Index rows) {
  const int terms = a->basis.dense.cols;
  const Matrix dense = matrix_new(rows.count, a->rest_columns.count - a->basis.levels.count);
  matrix_copy(matrix_take_rows(a->basis.dense, rows), matrix_cols(dense, 0, terms));
  features_fill_spaces(a->rest, a->rest_count, rows, design_row_factors(a->design, rows),
                       matrix_cols(dense, terms, dense.cols - terms));
  return (LevelRows){a->basis.levels, rows, dense};
}

/* The structured columns' products with `b`, which is overwritten. */
static Matrix own_moments(const Structured *a, Index rows, Matrix b) {
  const Matrix out = matrix_zeros(a->own_columns.count, b.cols);
  matrix_scale_rows(b, design_row_factors(a->design, rows));
  for (int s = 0, first = 0; s < a->own_count; first += a->own[s++].cols)
    features_multiply(&a->own[s], rows, 0, TRANSPOSED, b, matrix_rows(out, first, a->own[s].cols));
  return out;
}

void structured_add_moments(const Structured *a, Index rows, Matrix b, Matrix out) {
  void *const mark = scratch_mark();
  const Matrix rest = matrix_zeros(a->rest_columns.count, b.cols);
  level_rows_add_moments(take_rest(a, rows), b, rest);
  matrix_add_rows(1, rest, a->rest_columns, out);
  matrix_add_rows(1, own_moments(a, rows, matrix_clone(b)), a->own_columns, out);
  scratch_release(mark);
}

void structured_multiply(const Structured *a, Index rows, Matrix b, Matrix out) {
  void *const mark = scratch_mark();
  matrix_fill(out, 0);
  for (int s = 0, first = 0; s < a->own_count; first += a->own[s++].cols)
    features_multiply(&a->own[s], rows, 0, PLAIN,
                      matrix_rows(b, a->own_columns.at[first], a->own[s].cols), out);
  matrix_scale_rows(out, design_row_factors(a->design, rows));
  level_rows_multiply(1, take_rest(a, rows), matrix_take_rows(b, a->rest_columns), 1, out);
  scratch_release(mark);
}

/* out += the structured columns' products with the rest. Neighbouring rows have few of the levels,
 * and only those are multiplied. */
static void add_mixed_products(const Structured *a, LevelRows rest, Matrix out) {
  const int width = a->rest_columns.count;
  bool *const present = NEW(bool, width);
  for (int j = 0; j < width; j++) present[j] = j >= rest.levels.count;
  for (int i = 0; i < rest.rows.count && rest.levels.count > 0; i++)
    if (rest.levels.of_row[rest.rows.at[i]] >= 0)
      present[rest.levels.of_row[rest.rows.at[i]]] = true;
  const Index used = index_flagged(index_range(0, width), present);
  const Matrix all = matrix_new(rest.rows.count, width);
  level_rows_expand(rest, all);
  const Matrix products = own_moments(a, rest.rows, matrix_select_cols(all, used));
  for (int j = 0; j < used.count; j++)
    matrix_add(1, matrix_cols(products, j, 1), matrix_cols(out, used.at[j], 1));
}

/* Both lists ascend, so the lower triangle of `from` goes into that of `to`. */
static void copy_to_lower(Matrix from, Index indices, Matrix to) {
  for (int j = 0; j < from.cols; j++)
    for (int i = j; i < from.rows; i++) AT(to, indices.at[i], indices.at[j]) = AT(from, i, j);
}

static void copy_rest(const Structured *a, Index rows, Matrix out) {
  const Index own = a->own_columns, others = a->rest_columns;
  const Matrix square = matrix_zeros(others.count, others.count);
  const Matrix mixed = matrix_zeros(own.count, others.count);
  const int depth = structured_panel_rows(a, rows.count, others.count);
  for (int first = 0; first < rows.count && others.count > 0; first += depth) {
    void *const mark = scratch_mark();
    const LevelRows rest = take_rest(a, index_slice(rows, first, depth));
    level_rows_add_cross(rest, square);
    add_mixed_products(a, rest, mixed);
    scratch_release(mark);
  }
  copy_to_lower(square, others, out);
  for (int j = 0; j < others.count; j++)
    for (int i = 0; i < own.count; i++)
      AT(out, max_int(own.at[i], others.at[j]), min_int(own.at[i], others.at[j])) = AT(mixed, i, j);
}

bool structured_cross(const Structured *a, Index rows, Matrix out) {
  if (a->own_count == 0) return false;
  void *const mark = scratch_mark();
  const Index own = a->own_columns;
  const bool in_place = index_is_consecutive(own);
  const Matrix block = in_place ? matrix_block(out, own.at[0], own.at[0], own.count, own.count)
                                : matrix_new(own.count, own.count);
  const bool taken = features_cross_shortcut(a->own, a->own_count, rows,
                                             design_row_factors(a->design, rows), block);
  if (taken) {
    if (!in_place) copy_to_lower(block, own, out);
    copy_rest(a, rows, out);
    matrix_mirror(out);
  }
  scratch_release(mark);
  return taken;
}

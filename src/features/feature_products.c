#include "features/feature_products.h"

#include "core/job.h"
#include "core/routes.h"
#include "features/file_panels.h"

enum { PANEL_ROWS = 4096, PANEL_COLUMNS = 512 };

/* Ends a try at a shortcut, which may have left scratch memory behind. */
static bool conclude(bool taken, void *mark) {
  scratch_release(mark);
  if (taken) route_note(ROUTE_FORM_SHORTCUTS);
  return taken;
}

/* Room for one of the panels in which so many rows and columns are read. */
static Matrix new_panel(const Features *features, int rows, int cols) {
  return features->form->in_file
             ? matrix_new(rows, file_panel_size(cols, rows))
             : matrix_new(even_size(rows, PANEL_ROWS), even_size(cols, PANEL_COLUMNS));
}

void features_multiply(const Features *features, Index rows, int first_col, Op op, Matrix b,
                       Matrix out) {
  const int cols = op == PLAIN ? b.rows : out.rows;
  if (rows.count == 0 || cols == 0) return;
  const Form *const form = features->form;
  void *const mark = scratch_mark();
  const bool taken = form->multiply && route_allowed(ROUTE_FORM_SHORTCUTS) &&
                     form->multiply(features, rows, first_col, op, b, out);
  if (conclude(taken, mark)) return;
  const Matrix given = features_view(features, first_col, cols);
  if (given.data && index_is_consecutive(rows)) {
    multiply(1, matrix_rows(given, rows.at[0], rows.count), op, b, PLAIN, 1, out);
    return;
  }
  const Matrix workspace = new_panel(features, rows.count, cols);
  for (int top = 0; top < rows.count; top += workspace.rows)
    for (int left = 0; left < cols; left += workspace.cols) {
      const Index part = index_slice(rows, top, workspace.rows);
      const Matrix x =
          matrix_block(workspace, 0, 0, part.count, min_int(workspace.cols, cols - left));
      features_fill(features, part, first_col + left, NULL, x);
      if (op == PLAIN)
        multiply(1, x, op, matrix_rows(b, left, x.cols), PLAIN, 1, matrix_rows(out, top, x.rows));
      else
        multiply(1, x, op, matrix_rows(b, top, x.rows), PLAIN, 1, matrix_rows(out, left, x.cols));
    }
  scratch_release(mark);
}

bool features_cross_shortcut(const Features *spaces, int count, Index rows,
                             const double *row_factors, Matrix out) {
  const Form *const form = spaces->form;
  if (!form->cross || !route_allowed(ROUTE_FORM_SHORTCUTS)) return false;
  void *const mark = scratch_mark();
  return conclude(form->cross(spaces, count, rows, row_factors, out), mark);
}

bool features_inner_shortcut(const Features *left, Index left_rows, const Features *right,
                             Index right_rows, bool symmetric, Matrix out) {
  const Form *const form = left->form;
  if (form != right->form || !form->inner || !route_allowed(ROUTE_FORM_SHORTCUTS)) return false;
  void *const mark = scratch_mark();
  return conclude(form->inner(left, left_rows, right, right_rows, symmetric, out), mark);
}

void features_row_squares(const Features *features, Index rows, double *out) {
  if (rows.count == 0) return;
  const Form *const form = features->form;
  void *const mark = scratch_mark();
  const bool taken = form->row_squares && route_allowed(ROUTE_FORM_SHORTCUTS) &&
                     form->row_squares(features, rows, out);
  if (conclude(taken, mark)) return;
  matrix_fill(matrix_view(out, rows.count, 1), 0);
  const Matrix workspace = new_panel(features, rows.count, features->cols);
  for (int top = 0; top < rows.count; top += workspace.rows)
    for (int left = 0; left < features->cols; left += workspace.cols) {
      const Index part = index_slice(rows, top, workspace.rows);
      const Matrix x =
          matrix_block(workspace, 0, 0, part.count, min_int(workspace.cols, features->cols - left));
      features_fill(features, part, left, NULL, x);
      matrix_add_row_squares(x, out + top);
      checkpoint();
    }
  scratch_release(mark);
}

#include "features/features.h"

/* Columns are surveyed in panels of about this many elements. */
enum { SURVEY_ELEMENTS = 1 << 20 };

typedef struct {
  ColumnReader read;
  const void *context;
  const Features *features;
  int first_col;
  const double *row_factors;
  Matrix out;
} Fill;

static void fill_column(void *context, int j) {
  const Fill *const fill = context;
  const int col = fill->first_col + j;
  const Matrix out = matrix_cols(fill->out, j, 1);
  fill->read(fill->context, col, feature_centre(fill->features, col),
             feature_factor(fill->features, col), out);
  if (fill->row_factors) matrix_scale_rows(out, fill->row_factors);
}

void fill_by_columns(ColumnReader read, const void *context, const Features *features,
                     int first_col, const double *row_factors, Matrix out) {
  Fill fill = {read, context, features, first_col, unless_all_ones(row_factors, out.rows), out};
  matrix_visit_columns(out, fill_column, &fill, 4);
}

typedef struct {
  Table table;
  Index rows;
} TableRows;

static void read_table_column(const void *context, int col, double centre, double factor,
                              Matrix out) {
  const TableRows *const source = context;
  table_read(source->table, col, source->rows, centre, factor, out.data);
}

static void fill_from_table(const Features *features, Index rows, int first_col,
                            const double *row_factors, Matrix out) {
  fill_by_columns(read_table_column, &(TableRows){features->table, rows}, features, first_col,
                  row_factors, out);
}

static bool spreads_in_place(const Features *features, const double *weights, Spread *out) {
  table_spreads(features->table, weights, out);
  return true;
}

static const Form TABLE_FORM = {.fill = fill_from_table, .spreads = spreads_in_place};

Features features_of_table(Table table, const double *centre, const double *factor) {
  return (Features){table.rows, table.cols, centre, factor, &TABLE_FORM, table, NULL};
}

Matrix features_view(const Features *features, int first_col, int count) {
  const Table table = features->table;
  bool as_given = table.real != NULL;
  for (int j = first_col; j < first_col + count && as_given; j++)
    as_given = feature_centre(features, j) == 0 && feature_factor(features, j) == 1;
  if (!as_given) return (Matrix){0};
  return matrix_cols(matrix_view((double *)table.real, table.rows, table.cols), first_col, count);
}

void features_fill(const Features *features, Index rows, int first_col, const double *row_factors,
                   Matrix out) {
  if (rows.count == 0 || out.cols == 0) return;
  void *const mark = scratch_mark();
  features->form->fill(features, rows, first_col, row_factors, out);
  scratch_release(mark);
}

void features_fill_spaces(const Features *spaces, int count, Index rows, const double *row_factors,
                          Matrix out) {
  for (int s = 0, first = 0; s < count; first += spaces[s++].cols)
    features_fill(&spaces[s], rows, 0, row_factors, matrix_cols(out, first, spaces[s].cols));
}

void features_fill_raw(const Features *features, Index rows, int first_col, Matrix out) {
  Features raw = *features;
  raw.centre = raw.factor = NULL;
  features_fill(&raw, rows, first_col, NULL, out);
}

void features_read_raw(const Features *features, int col, Index rows, double *out) {
  if (features->form == &TABLE_FORM) {
    table_read(features->table, col, rows, 0, 1, out);
    return;
  }
  features_fill_raw(features, rows, col, matrix_view(out, rows.count, 1));
}

void features_spreads(const Features *features, const double *weights, Spread *out) {
  void *const mark = scratch_mark();
  if (!features->form->spreads || !features->form->spreads(features, weights, out)) {
    const Index rows = index_range(0, features->rows);
    const int width = max_int(job_threads(), SURVEY_ELEMENTS / max_int(rows.count, 1));
    const Matrix workspace = matrix_new(rows.count, min_int(width, features->cols));
    for (int first = 0; first < features->cols; first += width) {
      const Matrix panel = matrix_cols(workspace, 0, min_int(width, features->cols - first));
      features_fill(features, rows, first, NULL, panel);
      table_spreads((Table){panel.data, NULL, panel.rows, panel.cols}, weights, out + first);
      checkpoint();
    }
  }
  scratch_release(mark);
}

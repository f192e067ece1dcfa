#include "features/sparse/reader.h"

#include "core/tasks.h"

/* Clearing this many slots of a table takes as long as one search in a column. */
static const double PLACES_PER_SEARCH = 32;

static void add_positions(SparseReader *reader) {
  const Index rows = reader->rows;
  const int span = reader->highest - reader->lowest + 1;
  int *const first = NEW(int, span), *const next = NEW(int, rows.count);
  int *const repeats = NEW(int, rows.count);
  for (int i = 0; i < span; i++) first[i] = -1;
  reader->most_repeats = 1;
  for (int i = rows.count - 1; i >= 0; i--) {
    next[i] = first[rows.at[i] - reader->lowest];
    first[rows.at[i] - reader->lowest] = i;
    repeats[i] = next[i] < 0 ? 1 : repeats[next[i]] + 1;
    reader->most_repeats = max_int(reader->most_repeats, repeats[i]);
  }
  reader->first_position = first;
  reader->next_position = next;
}

SparseReader sparse_reader(Index rows, const double *row_factors, int columns) {
  SparseReader reader = {rows, row_factors, rows.at[0], rows.at[0], rows.count, NULL, NULL};
  for (int i = 0; i < rows.count; i++) {
    reader.lowest = min_int(reader.lowest, rows.at[i]);
    reader.highest = max_int(reader.highest, rows.at[i]);
  }
  if (!row_factors) {
    const Matrix ones = matrix_new(rows.count, 1);
    matrix_fill(ones, 1);
    reader.row_factors = ones.data;
  }
  if (reader.highest - reader.lowest <= PLACES_PER_SEARCH * rows.count * columns)
    add_positions(&reader);
  return reader;
}

/* The first entry in `row` or after it. */
static int first_entry(SparseColumn col, int row) {
  return index_count_below((Index){col.rows, col.count}, row);
}

static int search_rows(Index rows, SparseColumn col, int *positions, double *values) {
  int found = 0;
  for (int i = 0; i < rows.count; i++) {
    const int e = first_entry(col, rows.at[i]);
    if (e == col.count || col.rows[e] != rows.at[i]) continue;
    positions[found] = i;
    values[found++] = col.values[e];
  }
  return found;
}

int sparse_read(const SparseReader *reader, SparseColumn col, int *positions, double *values) {
  const int start = first_entry(col, reader->lowest), end = first_entry(col, reader->highest + 1);
  if (!reader->first_position || end - start > PLACES_PER_SEARCH * reader->rows.count)
    return search_rows(reader->rows, col, positions, values);
  int found = 0;
  for (int e = start; e < end; e++)
    for (int i = reader->first_position[col.rows[e] - reader->lowest]; i >= 0;
         i = reader->next_position[i]) {
      positions[found] = i;
      values[found++] = col.values[e];
    }
  return found;
}

typedef struct {
  const SparseReader *reader;
  const SparseColumn *cols;
  Matrix out;
} Fill;

static void fill_columns(void *context, int item) {
  const Fill *const fill = context;
  const int count = fill->out.rows, width = table_task_columns(count);
  const double *const row_factors = fill->reader->row_factors;
  int *const positions = NEW(int, count);
  double *const values = NEW(double, count);
  for (int j = item * width; j < min_int(fill->out.cols, (item + 1) * width); j++) {
    const SparseColumn col = fill->cols[j];
    const double empty = (0 - col.centre) * col.factor;
    double *const out = column(fill->out, j);
#pragma omp simd
    for (int i = 0; i < count; i++) out[i] = empty * row_factors[i];
    const int found = sparse_read(fill->reader, col, positions, values);
    for (int e = 0; e < found; e++)
      out[positions[e]] = (values[e] - col.centre) * col.factor * row_factors[positions[e]];
  }
}

void sparse_fill(const SparseReader *reader, const SparseColumn *cols, Matrix out) {
  Fill fill = {reader, cols, out};
  run_loops(fill_columns, &fill, piece_count(out.cols, table_task_columns(out.rows)),
            4.0 * out.rows * out.cols);
}

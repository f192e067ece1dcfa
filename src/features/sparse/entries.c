#include "features/sparse/entries.h"

#include "core/tasks.h"

/* A row of this many columns fills a cache line, which each entry then fetches once for all. */
enum { TILE_COLUMNS = 8 };
enum { STRIP_COLUMNS = 16 };

Entries entries_new(int rows, int cols, size_t most) {
  return (Entries){rows, cols, NEW_ZEROED(size_t, (size_t)cols + 1), NEW(int, most),
                   NEW(double, most)};
}

static size_t entry_count(Entries a) {
  return a.starts[a.cols] - a.starts[0];
}

Entries entries_transposed(Entries a) {
  const Entries out = entries_new(a.cols, a.rows, entry_count(a));
  for (size_t e = a.starts[0]; e < a.starts[a.cols]; e++) out.starts[a.at[e]]++;
  for (int i = 0; i < a.rows; i++) out.starts[i + 1] += out.starts[i];
  /* Each start is now its column's end, and moves back to its position as the column is filled. */
  for (int j = a.cols - 1; j >= 0; j--)
    for (size_t e = a.starts[j]; e < a.starts[j + 1]; e++) {
      const size_t position = --out.starts[a.at[e]];
      out.at[position] = j;
      out.values[position] = a.values[e];
    }
  return out;
}

typedef struct {
  Entries a;
  Matrix b, out;
} DenseProduct;

static void multiply_tile(void *context, int tile) {
  const DenseProduct *const task = context;
  const Entries a = task->a;
  const int first = tile * TILE_COLUMNS, width = min_int(TILE_COLUMNS, task->b.cols - first);
  const Matrix by_row = matrix_zeros(TILE_COLUMNS, a.rows);
  matrix_transpose(matrix_cols(task->b, first, width), matrix_rows(by_row, 0, width));
  for (int j = 0; j < a.cols; j++) {
    if (a.starts[j] == a.starts[j + 1]) continue;
    double sums[TILE_COLUMNS] = {0};
    for (size_t e = a.starts[j]; e < a.starts[j + 1]; e++) {
      const double *const row = column(by_row, a.at[e]);
#pragma omp simd
      for (int t = 0; t < TILE_COLUMNS; t++) sums[t] += a.values[e] * row[t];
    }
    for (int t = 0; t < width; t++) AT(task->out, j, first + t) += sums[t];
  }
}

void entries_transposed_times(Entries a, Matrix b, Matrix out) {
  DenseProduct task = {a, b, out};
  run_loops(multiply_tile, &task, piece_count(b.cols, TILE_COLUMNS),
            ((double)entry_count(a) + a.rows) * b.cols);
  checkpoint();
}

typedef struct {
  Entries a, b;
  bool lower;
  Matrix out;
} SparseProduct;

static void multiply_strip(void *context, int strip) {
  const SparseProduct *const task = context;
  const Entries a = task->a, b = task->b;
  for (int j = strip * STRIP_COLUMNS; j < min_int(b.cols, (strip + 1) * STRIP_COLUMNS); j++) {
    const int top = task->lower ? j : 0;
    double *const out = column(task->out, j);
    for (int i = top; i < a.rows; i++) out[i] = 0;
    for (size_t e = b.starts[j]; e < b.starts[j + 1]; e++) {
      const size_t start = a.starts[b.at[e]];
      const double value = b.values[e];
      for (size_t end = a.starts[b.at[e] + 1]; end > start && a.at[end - 1] >= top; end--)
        out[a.at[end - 1]] += value * a.values[end - 1];
    }
  }
}

void entries_product(Entries a, Entries b, bool lower, Matrix out) {
  SparseProduct task = {a, b, lower, out};
  const double pairs = (double)entry_count(a) * (double)entry_count(b) / max_int(a.cols, 1);
  run_loops(multiply_strip, &task, piece_count(b.cols, STRIP_COLUMNS),
            pairs + (double)out.rows * out.cols);
  checkpoint();
}

double entries_distance(Entries a, int col, int other) {
  size_t i = a.starts[col], j = a.starts[other];
  const size_t i_end = a.starts[col + 1], j_end = a.starts[other + 1];
  double sum = 0;
  while (i < i_end || j < j_end) {
    const int i_row = i < i_end ? a.at[i] : a.rows, j_row = j < j_end ? a.at[j] : a.rows;
    const double difference =
        (i_row <= j_row ? a.values[i++] : 0) - (j_row <= i_row ? a.values[j++] : 0);
    sum += difference * difference;
  }
  return sum;
}

#include "data/levels.h"

#include "linalg/products.h"

/* Lists the rows in which `values` is 1, and returns their number; -1 if any other is not 0. */
static int find_ones(const double *values, Index rows, int *ones) {
  int count = 0;
  for (int i = 0; i < rows.count; i++) {
    if (values[rows.at[i]] == 0) continue;
    if (values[rows.at[i]] != 1) return -1;
    ones[count++] = rows.at[i];
  }
  return count;
}

Indicators longest_indicators(Matrix terms, int first, Index rows) {
  Indicators best = {first, 0, NEW(int, terms.rows)};
  void *const mark = scratch_mark();
  int *const last_one = NEW(int, terms.rows), *const ones = NEW(int, rows.count);
  for (int i = 0; i < terms.rows; i++) best.of_row[i] = last_one[i] = -1;
  for (int j = first; j <= terms.cols; j++) {
    const int count = j < terms.cols ? find_ones(column(terms, j), rows, ones) : -1;
    /* A run that takes in column j starts after every column that shares a row with it. */
    int next = count < 0 ? j + 1 : first;
    for (int i = 0; i < count; i++) next = max_int(next, last_one[ones[i]] + 1);
    if (next > first && j - first > best.count) {
      best.first = first;
      best.count = j - first;
      for (int i = 0; i < terms.rows; i++) best.of_row[i] = max_int(last_one[i] - first, -1);
    }
    for (int i = 0; i < count; i++) last_one[ones[i]] = j;
    first = next;
  }
  scratch_release(mark);
  return best;
}

void level_rows_expand(LevelRows a, Matrix out) {
  const Levels levels = a.levels;
  matrix_fill(matrix_cols(out, 0, levels.count), 0);
  matrix_copy(a.dense, matrix_cols(out, levels.count, a.dense.cols));
  for (int i = 0; i < a.rows.count && levels.count > 0; i++) {
    const int row = a.rows.at[i], level = levels.of_row[row];
    if (level >= 0) AT(out, i, level) = levels.entries[row];
  }
}

void level_rows_multiply(double factor, LevelRows a, Matrix b, double keep, Matrix out) {
  const Levels levels = a.levels;
  multiply(factor, a.dense, PLAIN, matrix_rows(b, levels.count, a.dense.cols), PLAIN, keep, out);
  for (int t = 0; t < b.cols && levels.count > 0; t++)
    for (int i = 0; i < a.rows.count; i++) {
      const int row = a.rows.at[i], level = levels.of_row[row];
      if (level >= 0) AT(out, i, t) += factor * levels.entries[row] * AT(b, level, t);
    }
}

/* Adds the products of the levels with `values` to every `step`th element of `sums`. */
static void add_level_sums(LevelRows a, const double *values, double *sums, size_t step) {
  for (int i = 0; i < a.rows.count && a.levels.count > 0; i++) {
    const int row = a.rows.at[i], level = a.levels.of_row[row];
    if (level >= 0) sums[(size_t)level * step] += a.levels.entries[row] * values[i];
  }
}

void level_rows_add_moments(LevelRows a, Matrix b, Matrix out) {
  multiply(1, a.dense, TRANSPOSED, b, PLAIN, 1, matrix_rows(out, a.levels.count, a.dense.cols));
  for (int t = 0; t < b.cols; t++) add_level_sums(a, column(b, t), column(out, t), 1);
}

void level_rows_add_cross(LevelRows a, Matrix cross) {
  const int count = a.levels.count, width = a.dense.cols;
  multiply_self(1, a.dense, TRANSPOSED, 1, matrix_block(cross, count, count, width, width));
  for (int j = 0; j < width; j++)
    add_level_sums(a, column(a.dense, j), &AT(cross, count + j, 0), (size_t)cross.stride);
  for (int i = 0; i < a.rows.count && count > 0; i++) {
    const int row = a.rows.at[i], level = a.levels.of_row[row];
    if (level >= 0) AT(cross, level, level) += a.levels.entries[row] * a.levels.entries[row];
  }
}

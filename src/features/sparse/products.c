#include "features/sparse/products.h"

#include <math.h>

#include "features/sparse/entries.h"
#include "features/sparse/reader.h"
#include "linalg/products.h"

enum { PANEL_ROWS = 4096, PANEL_COLUMNS = 512 };

/* BLAS multiplies about a hundred pairs of values in the time that one pair of entries takes. So it
 * is the quicker for two columns that both have more than this fraction of their rows. */
static const double FILLED_FRACTION = 0.1;
/* Centring late may cancel this much of a sum of squares, which costs two digits. */
static const double MOST_CANCELLED = 100;
/* An entry this near to its centre, as a fraction of it, would lose four digits by being centred
 * late. Few columns have one by chance. */
static const double NEAR_CENTRE = 1e-4;

/* The same `width` columns of each of `count` spaces, or all of them if `width` is negative. */
typedef struct {
  const Features *spaces;
  int count, first, width;
  const Features *pattern; /* spaces of the same shape, whose entries say which are to be filled */
} Columns;

typedef struct {
  SparseReader reader;
  Entries stored; /* S */
  Matrix shifts;  /* s, as one column */
  Index filled;
  SparseColumn *filled_cols;
} Centred;

static Columns some_columns(const Features *x, int first, int width) {
  return (Columns){x, 1, first, width, x};
}

static int space_width(Columns columns, int space) {
  return columns.width < 0 ? columns.spaces[space].cols : columns.width;
}

static bool is_crowded(const Features *x, int col) {
  return sparse_column(x, col).count > FILLED_FRACTION * x->rows;
}

/* Would sums down a column cancel? The rows with no entry bound the centred squares from below,
 * unless the choice of rows or their factors leaves them next to no `weight`. */
static bool cancels(const SparseReader *reader, double weight, double centre, const int *positions,
                    const double *values, int count) {
  double stored = 0;
  bool near = false;
  for (int e = 0; e < count && centre != 0; e++) {
    stored += reader->row_factors[positions[e]] * reader->row_factors[positions[e]];
    near |= fabs(values[e] - centre) < NEAR_CENTRE * fabs(centre);
  }
  return near || MOST_CANCELLED * (weight - stored) < weight;
}

/* `by_column` fills the columns that would cancel too. Without it, see rows_are_accurate(). */
static Centred centred_rows(Columns columns, Index rows, const double *row_factors,
                            bool by_column) {
  int width = 0;
  for (int s = 0; s < columns.count; s++) width += space_width(columns, s);
  const SparseReader reader = sparse_reader(rows, row_factors, width);
  size_t most = 0;
  for (int s = 0; s < columns.count; s++)
    for (int j = columns.first; j < columns.first + space_width(columns, s); j++) {
      const double count = sparse_column(&columns.spaces[s], j).count;
      if (!is_crowded(&columns.pattern[s], j))
        most += (size_t)fmin(count * reader.most_repeats, rows.count);
    }
  int *const filled = NEW(int, width);
  Centred x = {reader,
               entries_new(rows.count, width, most),
               matrix_zeros(width, 1),
               {filled, 0},
               NEW(SparseColumn, width)};
  const double weight = vector_dot(reader.row_factors, reader.row_factors, rows.count);
  for (int s = 0, index = 0; s < columns.count; s++)
    for (int j = columns.first; j < columns.first + space_width(columns, s); j++, index++) {
      const SparseColumn col = sparse_column(&columns.spaces[s], j);
      int *const positions = x.stored.at + x.stored.starts[index];
      double *const values = x.stored.values + x.stored.starts[index];
      const bool crowded = is_crowded(&columns.pattern[s], j);
      int count = crowded ? 0 : sparse_read(&reader, col, positions, values);
      if (crowded ||
          (by_column && cancels(&reader, weight, col.centre, positions, values, count))) {
        x.filled_cols[x.filled.count] = col;
        filled[x.filled.count++] = index;
        count = 0;
      } else {
        x.shifts.data[index] = col.centre * col.factor;
      }
      for (int e = 0; e < count; e++) values[e] *= col.factor * reader.row_factors[positions[e]];
      x.stored.starts[index + 1] = x.stored.starts[index] + (size_t)count;
    }
  return x;
}

/* Up to `most` of the filled columns, as a new matrix. */
static Matrix filled_panel(const Centred *x, int first, int most) {
  const Matrix panel = matrix_new(x->stored.rows, min_int(most, x->filled.count - first));
  sparse_fill(&x->reader, x->filled_cols + first, panel);
  return panel;
}

static Matrix row_factors_of(const Centred *x) {
  return matrix_view((double *)x->reader.row_factors, x->stored.rows, 1);
}

/* out += (a - left right')' b, where `left` and `right` are single columns. */
static void add_shifted_product(Entries a, Matrix left, Matrix right, Matrix b, Matrix out) {
  entries_transposed_times(a, b, out);
  multiply(-1, right, PLAIN, product(left, TRANSPOSED, b, PLAIN), PLAIN, 1, out);
}

bool multiply_sparse(const Features *features, Index rows, int first_col, Op op, Matrix b,
                     Matrix out) {
  const Columns columns = some_columns(features, first_col, op == PLAIN ? b.rows : out.rows);
  for (int top = 0; top < rows.count; top += PANEL_ROWS) {
    void *const mark = scratch_mark();
    const Centred x = centred_rows(columns, index_slice(rows, top, PANEL_ROWS), NULL, true);
    const Matrix by_row = matrix_rows(op == PLAIN ? out : b, top, x.stored.rows);
    if (op == PLAIN)
      add_shifted_product(entries_transposed(x.stored), x.shifts, row_factors_of(&x), b, by_row);
    else
      add_shifted_product(x.stored, row_factors_of(&x), x.shifts, by_row, out);
    for (int first = 0; first < x.filled.count; first += PANEL_COLUMNS) {
      void *const panel_mark = scratch_mark();
      const Matrix panel = filled_panel(&x, first, PANEL_COLUMNS);
      const Index part = index_slice(x.filled, first, PANEL_COLUMNS);
      if (op == PLAIN)
        multiply(1, panel, PLAIN, matrix_take_rows(b, part), PLAIN, 1, by_row);
      else
        matrix_add_rows(1, product(panel, TRANSPOSED, by_row, PLAIN), part, out);
      scratch_release(panel_mark);
    }
    scratch_release(mark);
  }
  return true;
}

/* Writes the products of the filled columns with all columns into the lower triangle of `out`. */
static void cross_filled(const Centred *x, Entries by_row, Matrix out) {
  const Index filled = x->filled, rows = x->reader.rows;
  const Matrix own = matrix_zeros(filled.count, filled.count);
  const Matrix all = matrix_zeros(out.rows, filled.count);
  for (int top = 0; top < rows.count; top += PANEL_ROWS) {
    void *const mark = scratch_mark();
    const SparseReader reader = sparse_reader(index_slice(rows, top, PANEL_ROWS),
                                              x->reader.row_factors + top, filled.count);
    const Matrix panel = matrix_new(reader.rows.count, filled.count);
    sparse_fill(&reader, x->filled_cols, panel);
    multiply_self(1, panel, TRANSPOSED, 1, own);
    add_shifted_product(entries_transposed(entries_cols(by_row, top, panel.rows)),
                        matrix_rows(row_factors_of(x), top, panel.rows), x->shifts, panel, all);
    scratch_release(mark);
  }
  matrix_mirror(own);
  matrix_add_rows(1, own, filled, all);
  for (int j = 0; j < filled.count; j++)
    for (int i = 0; i < out.rows; i++)
      AT(out, max_int(i, filled.at[j]), min_int(i, filled.at[j])) = AT(all, i, j);
}

/* With h = a' along - (along' along / 2) across, the centred (a - along across')' times its own
 * transpose is a'a - h across' - across h'. */
static Matrix half_correction(Entries a, Matrix along, Matrix across) {
  const Matrix half = matrix_zeros(a.cols, 1);
  entries_transposed_times(a, along, half);
  matrix_add(-matrix_squares(along) / 2, across, half);
  return half;
}

bool sparse_cross(const Features *spaces, int count, Index rows, const double *row_factors,
                  Matrix out) {
  if (rows.count == 0) return false;
  const Centred x = centred_rows((Columns){spaces, count, 0, -1, spaces}, rows, row_factors, true);
  const Entries by_row = entries_transposed(x.stored);
  entries_product(by_row, x.stored, true, out);
  multiply_both_ways(-1, half_correction(x.stored, row_factors_of(&x), x.shifts), x.shifts, out);
  if (x.filled.count > 0) cross_filled(&x, by_row, out);
  return true;
}

/* Gives each row's squares in the columns that are not filled. False if some row is so near to the
 * centre that its products would cancel, which takes weights on little but the stored rows. */
static bool rows_are_accurate(const Centred *x, double *squares) {
  const Entries a = x->stored;
  const double centre = matrix_squares(x->shifts);
  for (int i = 0; i < a.rows; i++) squares[i] = centre;
  for (int j = 0; j < a.cols; j++)
    for (size_t e = a.starts[j]; e < a.starts[j + 1]; e++)
      squares[a.at[e]] += a.values[e] * (a.values[e] - 2 * x->shifts.data[j]);
  for (int i = 0; i < a.rows; i++)
    if (MOST_CANCELLED * squares[i] < centre) return false;
  return true;
}

bool sparse_inner(const Features *left, Index left_rows, const Features *right, Index right_rows,
                  bool symmetric, Matrix out) {
  const Columns right_columns = some_columns(right, 0, right->cols);
  const Columns left_columns = {left, 1, 0, right->cols, right};
  if (left_rows.count == 0 || right_rows.count == 0) return false;
  const Centred b = centred_rows(right_columns, right_rows, NULL, false);
  const Centred a = symmetric ? b : centred_rows(left_columns, left_rows, NULL, false);
  if (!rows_are_accurate(&b, NEW(double, out.cols)) ||
      (!symmetric && !rows_are_accurate(&a, NEW(double, out.rows))))
    return false;
  const Entries b_rows = entries_transposed(b.stored);
  const Entries a_rows = symmetric ? b_rows : entries_transposed(a.stored);
  entries_product(entries_transposed(a_rows), b_rows, symmetric, out);
  const Matrix a_half = half_correction(a_rows, a.shifts, row_factors_of(&a));
  const Matrix b_half = symmetric ? a_half : half_correction(b_rows, b.shifts, row_factors_of(&b));
  for (int j = 0; j < out.cols; j++) {
#pragma omp simd
    for (int i = symmetric ? j : 0; i < out.rows; i++)
      AT(out, i, j) -= a_half.data[i] + b_half.data[j];
  }
  const int width = even_size(b.filled.count, PANEL_COLUMNS);
  for (int first = 0; first < b.filled.count; first += width) {
    void *const mark = scratch_mark();
    const Matrix panel = filled_panel(&a, first, width);
    if (symmetric)
      multiply_self(1, panel, PLAIN, 1, out);
    else
      multiply(1, panel, PLAIN, filled_panel(&b, first, width), TRANSPOSED, 1, out);
    scratch_release(mark);
  }
  return true;
}

bool sparse_row_squares(const Features *features, Index rows, double *out) {
  const Centred x = centred_rows(some_columns(features, 0, features->cols), rows, NULL, false);
  const Matrix squares = matrix_new(rows.count, 1);
  if (!rows_are_accurate(&x, squares.data)) return false;
  for (int first = 0; first < x.filled.count; first += PANEL_COLUMNS) {
    void *const mark = scratch_mark();
    matrix_add_row_squares(filled_panel(&x, first, PANEL_COLUMNS), squares.data);
    scratch_release(mark);
  }
  matrix_copy(squares, matrix_view(out, rows.count, 1));
  return true;
}

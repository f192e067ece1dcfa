/* Views of column-major matrices of doubles, and the moves between them. `stride` is the distance
 * from one column to the next, so a view can be part of a larger matrix. Functions that return a
 * new matrix take it from scratch memory. */
#ifndef MANYRIDGE_MATRIX_H
#define MANYRIDGE_MATRIX_H

#include <stddef.h>

#include "array/index.h"
#include "core/scratch.h"

typedef struct {
  double *data;
  int rows, cols, stride;
  const struct Prepared *prepared; /* NULL, or a copy for products: see linalg/prepared.h */
} Matrix;

#define AT(matrix, row, col) (column(matrix, col)[row])

static inline double *column(Matrix a, int col) {
  return a.data + (size_t)col * (size_t)a.stride;
}

static inline Matrix matrix_view(double *data, int rows, int cols) {
  return (Matrix){data, rows, cols, max_int(rows, 1), NULL};
}

static inline Matrix matrix_block(Matrix a, int row, int col, int rows, int cols) {
  return (Matrix){rows > 0 && cols > 0 ? column(a, col) + row : a.data, rows, cols, a.stride,
                  a.prepared};
}

static inline Matrix matrix_rows(Matrix a, int first, int count) {
  return matrix_block(a, first, 0, count, a.cols);
}

static inline Matrix matrix_cols(Matrix a, int first, int count) {
  return matrix_block(a, 0, first, a.rows, count);
}

Matrix matrix_new(int rows, int cols);
Matrix matrix_zeros(int rows, int cols);
Matrix matrix_clone(Matrix a);
Matrix matrix_take_rows(Matrix a, Index rows);
Matrix matrix_take_cols(Matrix a, Index cols);
/* As matrix_take_cols(), but a view when the columns are consecutive. */
Matrix matrix_select_cols(Matrix a, Index cols);

void matrix_fill(Matrix a, double value);
void matrix_copy(Matrix from, Matrix to);
void matrix_transpose(Matrix from, Matrix to);
/* to += factor * from */
void matrix_add(double factor, Matrix from, Matrix to);
/* to[rows, ] += factor * from */
void matrix_add_rows(double factor, Matrix from, Index rows, Matrix to);
/* The same into a new matrix of zeros with `height` rows. */
Matrix matrix_spread_rows(Matrix a, Index rows, int height);
/* to[, cols] = from */
void matrix_put_cols(Matrix from, Index cols, Matrix to);
void matrix_scale(Matrix a, double factor);
void matrix_scale_rows(Matrix a, const double *factors);
void matrix_scale_cols(Matrix a, const double *factors);
/* Scales both the rows and the columns. */
void matrix_scale_symmetric(Matrix a, const double *factors);
/* Subtracts values[j] from column j. */
void matrix_subtract_row(Matrix a, const double *values);
void matrix_centre_cols(Matrix a);
/* Centres both the rows and the columns. `means` gets the column means from before. */
void matrix_centre_symmetric(Matrix a, double *means);
void matrix_add_diagonal(Matrix a, double value);
/* Copies the lower triangle onto the upper. */
void matrix_mirror(Matrix a);
double matrix_trace(Matrix a);

/* The sum of the squared entries. */
double matrix_squares(Matrix a);
/* Adds each row's own to `sums`. */
void matrix_add_row_squares(Matrix a, double *sums);

double vector_dot(const double *a, const double *b, int count);
static inline double column_squares(Matrix a, int col) {
  return vector_dot(column(a, col), column(a, col), a.rows);
}
double vector_mean(const double *a, int count);
void vector_scale(double *a, int count, double factor);

#endif

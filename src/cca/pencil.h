/* The eigenproblem behind the fit. With F the M views' centred features side by side, G = F'F, D
 * the diagonal blocks of G and P the penalty, alpha M (n - 1) / 4 for each view:
 *
 *   (G - P) w = lambda D w,   lambda < M
 *
 * In the dual form w = F'b for each view, and only the Gram matrices K = FF' are known. */
#ifndef MANYRIDGE_CCA_PENCIL_H
#define MANYRIDGE_CCA_PENCIL_H

#include <stdbool.h>

#include "array/matrix.h"
#include "core/tasks.h"

typedef struct {
  int views;
  const int *start;      /* views + 1: where each view's coordinates begin */
  const double *penalty; /* the diagonal of P */
  Matrix cross;          /* the whole of G; unused in the dual form */
  const Matrix *factors; /* the dual form alone: per view, the Cholesky factor of K + P */
  const double *noise;   /* the dual form alone: per view, the rounding error of K's eigenvalues */
} Pencil;

/* Eigenpairs, descending, with w'Dw = 1. Those that do not exist are 0, with a value of -Inf. */
typedef struct {
  Matrix vectors;
  double *values;
} Components;

static inline int pencil_order(const Pencil *pencil) {
  return pencil->start[pencil->views];
}

static inline int view_size(const Pencil *pencil, int view) {
  return pencil->start[view + 1] - pencil->start[view];
}

/* One view's rows of a matrix that has a row per coordinate. */
static inline Matrix view_rows(const Pencil *pencil, int view, Matrix a) {
  return matrix_rows(a, pencil->start[view], view_size(pencil, view));
}

static inline Matrix view_block(const Pencil *pencil, int row_view, int col_view, Matrix a) {
  return matrix_cols(view_rows(pencil, row_view, a), pencil->start[col_view],
                     view_size(pencil, col_view));
}

bool views_run_side_by_side(int views);

/* Runs a task that passes over one view's matrix, for every view. `order` is the sum of their
 * sizes. */
void for_each_view(int views, int order, Task task, void *context);

/* `count` components, none of which exists yet. */
Components components_new(int order, int count);

/* A number just above every eigenvalue. */
double pencil_shift(const Pencil *pencil);

/* The Cholesky factor of shift D - G + P, or a matrix with no data if rounding leaves none.
 * `full_penalty` is NULL, or a matrix that stands for P. */
Matrix shifted_factor(const Pencil *pencil, const Matrix *full_penalty);

/* L^-1 D L^-T for that factor L, as a new matrix. Its eigenvalues are 1 / (shift - lambda), and its
 * eigenvectors L'w. */
Matrix invert_pencil(const Pencil *pencil, Matrix factor);

/* Fills `out` by a dense eigendecomposition, given that factor. */
void solve_dense(const Pencil *pencil, Matrix factor, Components out);

/* Fills `a` with fixed numbers that share no pattern with any data. */
void fill_arbitrary(Matrix a);

#endif

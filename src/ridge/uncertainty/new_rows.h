/* The rows whose uncertainty is requested, read a panel at a time and handed out as columns. */
#ifndef MANYRIDGE_NEW_ROWS_H
#define MANYRIDGE_NEW_ROWS_H

#include "data/training.h"
#include "ridge/solve/predict.h"

typedef struct {
  const Design *design;
  int count;
  const FittedSpace *spaces; /* only their kernels, and what was removed from those, are read */
  const int *included;       /* per space, a flag. An excluded one has no kernel, and counts as 0 */
  Matrix terms;              /* rows x unpenalised terms; no columns for the spaces' part alone */
  Matrix diagonals;          /* rows x spaces: each row's kernel with itself */
  /* Rows x spaces: the part of `diagonals` that the features do not hold. A factor's indicators,
   * and features that stand in for a Gram matrix, span the training rows but not the new ones. */
  Matrix leftovers;
  Matrix *kept; /* dual: per space, no data or its weighted kernel, training rows x new rows */
} NewRows;

/* The consecutive new rows that are worked on at once. */
typedef struct {
  int first, count;
} RowPanel;

/* In the dual, keeps the kernels that fit in memory, so that each system need not evaluate them. */
void new_rows_keep_kernels(NewRows *rows);

/* How many rows a panel has, if each takes a few vectors of this `height`. */
int new_rows_panel_size(const NewRows *rows, int height);

static inline RowPanel new_rows_panel(const NewRows *rows, int first, int size) {
  return (RowPanel){first, min_int(size, rows->count - first)};
}

/* The rows' terms on the row set's basis Q, as its columns x rows. */
Matrix new_rows_terms(const NewRows *rows, const RowSet *row_set, RowPanel panel);

/* The rows of the model matrix A = [Q X] of row_set.h, unweighted, as its columns x rows. */
Matrix new_rows_model(const NewRows *rows, const RowSet *row_set, RowPanel panel);

/* The sum of gamma[s] times each space's kernel, as training rows (weighted) x new rows. */
Matrix new_rows_kernel(const NewRows *rows, const Training *training, const double *gamma,
                       RowPanel panel);

/* Per row, the sum of gamma[s] times by_space[, s], for `diagonals` or `leftovers`. */
double *new_rows_mix(Matrix by_space, const double *gamma, RowPanel panel);

#endif

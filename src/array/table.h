/* The caller's matrices, double or integer, read in place and never changed. */
#ifndef MANYRIDGE_TABLE_H
#define MANYRIDGE_TABLE_H

#include "array/matrix.h"
#include "core/tasks.h"

typedef struct {
  const double *real; /* one of these two is NULL */
  const int *integer;
  int rows, cols;
} Table;

/* out = (table[rows, col] - centre) * factor. R's integer NA becomes NaN. */
void table_read(Table table, int col, Index rows, double centre, double factor, double *out);

/* NULL if multiplying by these factors, which may be NULL, would change nothing. */
const double *unless_all_ones(const double *factors, int count);

/* How many columns of `rows` rows make a task that is worth taking. */
int table_task_columns(int rows);

/* run_tasks() with a task per column of `table`, or run_loops() unless it `uses_blas`. */
void table_visit_columns(Table table, Task task, void *context, bool uses_blas, double work);
/* run_loops() with a task per column of `a`, which does `work` operations for each element. */
void matrix_visit_columns(Matrix a, Task task, void *context, double work);

/* A whole column: in place when it is double, and otherwise converted into `buffer`. */
const double *table_column(Table table, int col, double *buffer);

typedef struct {
  double weight, mean, squares; /* `squares` is the weighted sum of squares about the mean */
  int missing, infinite;        /* how many values were left out for being NaN, or infinite */
} Spread;

/* Are these weighted squares no more than the rounding errors of values as large as `level`? */
bool is_rounding(double squares, double weight, double level);

/* The weighted spread of the finite values. It is exactly 0 if they are constant but for rounding.
 */
Spread spread_of(const double *values, const double *weights, int count);
/* That of the values of both. */
Spread spread_joined(Spread a, Spread b);
/* `weights` has an entry per row, and `out` one per column. */
void table_spreads(Table table, const double *weights, Spread *out);

#endif

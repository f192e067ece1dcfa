/* Matrices that hold only their nonzero entries, column by column, and products with them. */
#ifndef MANYRIDGE_SPARSE_ENTRIES_H
#define MANYRIDGE_SPARSE_ENTRIES_H

#include "array/matrix.h"

typedef struct {
  int rows, cols;
  size_t *starts; /* cols + 1: column j has the entries from starts[j] to before starts[j + 1] */
  int *at;        /* each entry's row, in any order within its column */
  double *values;
} Entries;

/* Room for `most` entries, with every start at 0. */
Entries entries_new(int rows, int cols, size_t most);

/* A view of some columns. */
static inline Entries entries_cols(Entries a, int first, int count) {
  return (Entries){a.rows, count, a.starts + first, a.at, a.values};
}

/* A new matrix, in whose columns the rows ascend. */
Entries entries_transposed(Entries a);

/* out += a' b */
void entries_transposed_times(Entries a, Matrix b, Matrix out);

/* out = a b, or only its lower triangle if `lower`. The rows must ascend in each column of `a`. */
void entries_product(Entries a, Entries b, bool lower, Matrix out);

/* The squared distance between two columns, whose rows must ascend. It is summed from differences,
 * so it is exactly 0 for equal ones. */
double entries_distance(Entries a, int col, int other);

#endif

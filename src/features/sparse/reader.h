/* Reads any list of rows out of a matrix that R holds in compressed columns. */
#ifndef MANYRIDGE_SPARSE_READER_H
#define MANYRIDGE_SPARSE_READER_H

#include "features/features.h"

/* The `parts` of sparse features. Column j has the entries from starts[j] to before starts[j + 1],
 * and their rows ascend. */
typedef struct {
  const int *starts, *rows;
  const double *values;
} SparseParts;

typedef struct {
  const int *rows;
  const double *values;
  int count;
  double centre, factor;
} SparseColumn;

static inline SparseColumn sparse_column(const Features *x, int col) {
  const SparseParts *const parts = x->parts;
  const int start = parts->starts[col];
  return (SparseColumn){parts->rows + start, parts->values + start, parts->starts[col + 1] - start,
                        feature_centre(x, col), feature_factor(x, col)};
}

typedef struct {
  Index rows;
  const double *row_factors; /* one for each of `rows` */
  int lowest, highest;
  int most_repeats; /* no row is listed more often */
  /* Each row from the lowest to the highest has its first position in the list, and each position
   * the next with the same row, or else -1. They are NULL if searching for the rows costs less. */
  const int *first_position, *next_position;
} SparseReader;

/* For reading about so many `columns`. `rows` is not empty, and NULL `row_factors` are all 1. */
SparseReader sparse_reader(Index rows, const double *row_factors, int columns);

/* Writes a column's entries in the reader's rows, as positions in that list and values as they are
 * stored, and returns their number. */
int sparse_read(const SparseReader *reader, SparseColumn col, int *positions, double *values);

/* Writes out `cols`, one for each column of `out`, centred and times both kinds of factor. */
void sparse_fill(const SparseReader *reader, const SparseColumn *cols, Matrix out);

#endif

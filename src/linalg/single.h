/* Matrices that stay in single precision between products. They need single_available(). */
#ifndef MANYRIDGE_SINGLE_H
#define MANYRIDGE_SINGLE_H

#include <stdbool.h>

#include "linalg/products.h"

typedef struct {
  float *data;
  int rows, cols, stride;
} Single;

static inline Single single_block(Single a, int row, int col, int rows, int cols) {
  return (Single){a.data + (size_t)col * (size_t)a.stride + row, rows, cols, a.stride};
}

static inline float *single_column(Single a, int col) {
  return single_block(a, 0, col, a.rows, 1).data;
}

Single single_new(int rows, int cols);
Single single_of(Matrix a);
Single single_of_transposed(Matrix a);
Single single_take_cols(Single a, Index cols);

/* c = a b, with no dimension 0. It goes in small products where the shapes allow. */
void single_multiply(Single a, Single b, Single c);

#endif

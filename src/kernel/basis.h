/* The functions of a row that a kernel model combines: the kernel with each of its points or, for a
 * linear kernel, the columns themselves. Products with them take the rows in blocks. */
#ifndef MANYRIDGE_KERNEL_BASIS_H
#define MANYRIDGE_KERNEL_BASIS_H

#include "array/row_blocks.h"
#include "kernel/kernel.h"

typedef struct {
  Kernel kernel;
  Index points; /* rows of kernel.right */
  bool primal;  /* the functions are the columns of kernel.left */
} KernelBasis;

static inline int basis_size(const KernelBasis *basis) {
  return basis->primal ? basis->kernel.left.cols : basis->points.count;
}

/* `out` is rows by basis_size(). */
void basis_fill(const KernelBasis *basis, Index rows, Matrix out);
/* The same as a new matrix. */
Matrix basis_block(const KernelBasis *basis, Index rows);

/* The operations of BLAS that one row's values take, with their product with `columns` columns. */
double basis_row_work(const KernelBasis *basis, int columns);
/* Adds all the time and memory of that row to those of `pass`. */
void basis_add_cost(const KernelBasis *basis, int columns, RowPass *pass);

/* out += basis(rows) coefs */
void basis_times(const KernelBasis *basis, Index rows, Matrix coefs, Matrix out);
/* basis(rows)' b, as a new matrix. */
Matrix basis_transposed_times(const KernelBasis *basis, Index rows, Matrix b);

#endif

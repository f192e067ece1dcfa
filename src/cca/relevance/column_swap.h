/* How a view's scores change when one column takes its values from other rows.
 *
 * A built-in kernel is a function of a sum over the columns: of squared differences, of products
 * or, for an additive kernel, of kernels. So the sums are formed once, and each swap changes one
 * term. */
#ifndef MANYRIDGE_CCA_RELEVANCE_COLUMN_SWAP_H
#define MANYRIDGE_CCA_RELEVANCE_COLUMN_SWAP_H

#include "kernel/basis.h"

typedef struct {
  KernelBasis basis; /* of a built-in kernel, and primal if that is linear */
  Matrix coef;       /* basis_size() x components */
  Index rows;        /* of the kernel's left side */
  Index donors;      /* for each shuffle in turn, the row that gives each of `rows` its value */
  Index columns;
} ColumnSwaps;

/* `out` is rows by components x shuffles x columns, with the components running fastest. */
void score_changes(const ColumnSwaps *swaps, Matrix out);

#endif

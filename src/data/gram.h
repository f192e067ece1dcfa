/* One space's Gram matrix, as the dual methods take it. */
#ifndef MANYRIDGE_GRAM_H
#define MANYRIDGE_GRAM_H

#include "kernel/kernel.h"

typedef struct {
  Matrix gram;     /* in: capacity for rows x rows; out: the kernel times both rows' root weights */
  double *average; /* in: capacity for rows; out: the weighted mean of the kernel's rows */
  double variance; /* the mean diagonal, of the centred kernel if asked */
  Matrix negative; /* the eigenvectors of `gram` whose negative values were set to zero */
  double worst;    /* the most negative of those values over the largest in size */
} Gram;

void gram_fill(const Kernel *kernel, const double *root_weights, bool may_be_indefinite,
               bool centred, Gram *out);

/* The same facts for a linear kernel whose matrix is not kept. `variance` is that of the features
 * as the kernel reads them, which are already centred if they are to be. */
void gram_describe(const Features *features, const double *root_weights, Gram *out);

/* Features F, rows x rank, whose F F' is this Gram matrix without the rows' weights. */
Matrix gram_root(Matrix gram, const double *root_weights);

#endif

/* Predictions and primal coefficients from a fit. */
#ifndef MANYRIDGE_PREDICT_H
#define MANYRIDGE_PREDICT_H

#include "kernel/kernel.h"

/* One space of a fit, with new rows on its kernel's left. */
typedef struct {
  Kernel kernel;
  bool primal;
  Matrix coefs;         /* features x targets in the caller's units, or training rows x targets */
  const double *gammas; /* dual: each target's weight on the kernel */
  /* Dual: the fit dropped an indefinite kernel's negative part, so new kernel rows K become K - K
   * removed_left removed_right'. Both are training rows x negative eigenvalues. */
  Matrix removed_left, removed_right;
  const double *average; /* the training mean of the features, or of the kernel's rows */
} FittedSpace;

/* Fills `out` (some new rows x training rows) with the kernel of the new rows from `first` on. */
void space_kernel_rows(const FittedSpace *space, int first, Matrix out);

/* Adds this space's part of the prediction to `out`, which is new rows x targets. */
void space_predict(const FittedSpace *space, Matrix out);

/* Moves the part's training mean from `part` to `rest`. */
void space_centre_part(const FittedSpace *space, Matrix part, Matrix rest);

/* A linear space's coefficients in the caller's units, from either form. `out` is features x
 * targets. */
void space_primal_coefs(const FittedSpace *space, Matrix out);

#endif

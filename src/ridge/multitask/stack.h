/* The models that a multitask fit stacks for each target. Model 0 is the target's own ridge fit.
 * Each other one is a ridge regression on the terms and on the shared features of components.h. Its
 * alpha is one of the `shrinkages` times the features' largest eigenvalue, so an infinite shrinkage
 * gives the null model. */
#ifndef MANYRIDGE_STACK_H
#define MANYRIDGE_STACK_H

#include "ridge/holdout/assessment.h"
#include "ridge/solve/alpha_filter.h"
#include "ridge/solve/refit.h"

typedef struct {
  const RowSet *row_set;
  Targets *y; /* in memory */
  Index targets;
  Matrix features; /* as in Components */
  int rank;
  Alphas shrinkages;
  Matrix weights; /* models x all targets; no data before they are known */
} Stack;

/* The longest run of splits from `first` in which no two hold out the same row. */
Splits take_disjoint_splits(const RowSet *row_set, int first);

/* Without `weights`, `out` is (models * models) x all targets, and gets the mean products of the
 * models' held-out residuals. With them it is rows x all targets, and gets the stack's held-out
 * predictions. `own` validates model 0, and has space for its predictions. */
void validate_stack(const Stack *stack, const Validation *own, Matrix out);

/* Fits every model but 0 on all rows, and stores their weighted sum. The `coefs` of `out` are those
 * of the shared features. */
void refit_stack(const Stack *stack, const Refit *out);

#endif

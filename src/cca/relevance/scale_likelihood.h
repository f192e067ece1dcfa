/* The restricted likelihood of some targets under a Gaussian process on one view, as a function of
 * the view's length scales.
 *
 * With S the roots of the weights, P the projection off the q terms and K the kernel, each target y
 * has P S y normal with covariance proportional to A = P S K S P + noise I. Each target's own
 * multiple of A is profiled out, so that for T targets the loss is, up to a constant,
 *
 *   (n - q) / 2 sum log(y'S P A^-1 P S y) + T / 2 (log det A - q log noise). */
#ifndef MANYRIDGE_CCA_RELEVANCE_SCALE_LIKELIHOOD_H
#define MANYRIDGE_CCA_RELEVANCE_SCALE_LIKELIHOOD_H

#include "cca/sample.h"
#include "kernel/definition.h"

typedef struct {
  Regression regression;
  Kernel kernel;  /* stationary; `left` is n rows by the m columns that have a scale of their own */
  Matrix pooled;  /* n x n: the inner products of the other columns, which share one multiplier */
  Matrix targets; /* n x T, none of them in the terms' span */
} ScaleModel;

/* `logs` and `gradient` have m + 2 values: the logarithms of the multipliers of each column's
 * squared distances, of the pooled columns', and of the noise. Returns the loss. */
double scale_loss(const ScaleModel *model, const double *logs, double *gradient);

#endif

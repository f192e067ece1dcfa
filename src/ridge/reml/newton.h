/* The most likely variances of several spaces, by Newton steps on the average information. No
 * variance goes below zero, and a step is halved until the likelihood rises. The caller evaluates
 * each trial, so that many targets can be evaluated together. */
#ifndef MANYRIDGE_NEWTON_H
#define MANYRIDGE_NEWTON_H

#include <stdbool.h>

#include "ridge/reml/restricted.h"

/* A space of weight 0 stays out. The noise stays above `least_alpha` times the mean of the spaces'
 * variances, each in units of its weight. */
typedef struct {
  const double *weights;
  double least_alpha;
  int spaces, max_steps;
  /* While a ratio times this exceeds its weight, a step lowers it tenfold at most, so that a start
   * far above a peak does not skip it. 0 for no such limit. */
  double gradual_alpha;
  const double *roundings; /* per space, as in Design */
} NewtonLimits;

/* The gradient of the log-likelihood and its information, for the variances in units of the noise.
 * Each has the spaces and then the noise. */
typedef struct {
  double *gradient;
  Matrix information;
} Slopes;

typedef struct {
  double *gamma; /* per space */
  double noise, log_likelihood;
  Matrix information; /* as in Slopes */
  bool converged;
} Optimum;

typedef struct {
  NewtonLimits limits;
  Optimum optimum; /* the best point so far */
  bool done;
  double *trial; /* the ratios to evaluate next */
  bool *is_free; /* the variances that can move */
  double *step;  /* from the optimum */
  double gain;   /* that the step promises */
  int steps, halvings;
} Newton;

/* From the ratios `start`, without the spaces that are `idle`. */
Newton newton_new(NewtonLimits limits, const bool *idle, const double *start);

static inline bool newton_improves(const Newton *newton, Evaluation at) {
  return log_likelihood(at) > newton->optimum.log_likelihood;
}

/* Takes the evaluation of the trial, and sets the next one or `done`. It reads `sums` only if the
 * trial improves. */
void newton_step(Newton *newton, Evaluation at, SlopeSums sums);

#endif

/* Maximises a score over delta, the logarithms of the spaces' weights, by BFGS, with a backtracking
 * line search. It is driven from outside: each call takes the score and gradient at the trial
 * point, and moves the trial point on. */
#ifndef MANYRIDGE_BFGS_H
#define MANYRIDGE_BFGS_H

#include <stdbool.h>

/* The doubles of one BFGS state, which starts as zeros. */
int bfgs_state_size(int spaces);

typedef struct {
  bool accepted; /* the trial point was the best so far */
  bool finished;
} Move;

/* Scores are in units where a perfect fit gains 1, as is `tolerance`. `gradient` and `trial` have
 * an entry per space. A delta of -Inf, which drops its space, stays as it is. */
Move bfgs_step(double *state, int spaces, double score, const double *gradient, double tolerance,
               double *trial);

#endif

/* From a step of fisher_step.h to candidates. The prior puts the thetas on the codebook's
 * candidates, times a size with a half-normal distribution. The posterior mean of the thetas
 * predicts better than their maximum does, because it stays near equal weights when the evidence is
 * weak. */
#ifndef MANYRIDGE_POSTERIOR_H
#define MANYRIDGE_POSTERIOR_H

#include "ridge/propose/fisher_step.h"

enum { SHORTLIST = 5 };

typedef struct {
  int candidate; /* the one that is nearest to the posterior mean */
  double alpha;  /* the noise over the size there; infinite for a target that does not vary */
  int others[SHORTLIST]; /* the most probable of the rest */
} Proposal;

/* The codebook as one noise level sees it. A candidate's thetas are its shares, scaled to a mean
 * of 1. */
typedef struct {
  Matrix shares; /* spaces x candidates */
  NoiseLevel level;
  double *squares; /* per candidate: theta'information theta */
  double *links;   /* per candidate: the information between its size and the noise */
} Posterior;

Posterior posterior_new(Matrix shares, NoiseLevel level);

/* `step` is the mean of that many targets' steps, which all have the same thetas. */
Proposal posterior_propose(const Posterior *posterior, const FisherScoringStep *step,
                           double targets);

#endif

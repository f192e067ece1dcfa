/* A quadrature rule for the posterior of alpha along one candidate. The candidate is scaled so that
 * 1 / (1 + alpha) is the signal's fraction of the variance, which has a beta prior. The noise
 * variance has the prior 1 / variance, so the restricted likelihood is the marginal likelihood. */
#ifndef MANYRIDGE_QUADRATURE_H
#define MANYRIDGE_QUADRATURE_H

#include "ridge/reml/profile.h"
#include "ridge/uncertainty/request.h"

enum { MAX_QUADRATURE_NODES = 41 };

typedef struct {
  int count; /* 0 if the likelihood could not be evaluated */
  double log_mass;
  /* Per node: its alpha, its weight (they sum to 1), and that times the noise's posterior mean
   * variance. */
  double alphas[MAX_QUADRATURE_NODES], weights[MAX_QUADRATURE_NODES];
  double weighted_noises[MAX_QUADRATURE_NODES];
} Quadrature;

/* The prior is truncated below `min_alpha`. */
Quadrature compute_quadrature(const AlphaProfile *profile, double min_alpha);

/* Fills a target's summaries, and its mean squared errors on a panel. `means` is the panel's rows x
 * the rule's nodes. `variances` has each row's sum over the nodes, by `weighted_noises`. */
void store_posterior_errors(const Uncertainty *uncertainty, const Quadrature *rule, int target,
                            RowPanel panel, Matrix means, const double *variances);

#endif

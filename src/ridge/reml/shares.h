/* Each space's share of a target's variance: gamma_s size_s over the sum of those and 1, where a
 * size is the variance of a row under the space's kernel, times the mean weight, both over the
 * target's rows. The noise has the last share. */
#ifndef MANYRIDGE_SHARES_H
#define MANYRIDGE_SHARES_H

#include "ridge/reml/profile.h"

/* Standard errors by the delta method, from the information on the spaces in `used` and then on the
 * noise. NaN for the other spaces, and where the information cannot tell the variances apart. */
void share_errors(const double *gamma, const double *sizes, int spaces, Index used,
                  Matrix information, double *out);

/* Sums for the posterior of the shares, under a flat prior on them. Each candidate is one way to
 * divide the signal among the spaces, and adds its integral over the signal's share. They start as
 * zeros, and are in units of the highest likelihood met so far. */
typedef struct {
  double peak;               /* the logarithm of that likelihood */
  double mass, squared_mass; /* over the candidates */
  double total;              /* the variance of a row, times the mass */
  Matrix moments;            /* (spaces + 1) x 2: the shares and their squares, times the mass */
} PosteriorSums;

/* `best_alpha` is the profile's. */
void posterior_add(const AlphaProfile *profile, double best_alpha, const double *sizes,
                   PosteriorSums *sums);

#endif

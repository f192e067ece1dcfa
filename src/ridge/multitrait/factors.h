/* Covariances of low rank plus a diagonal, for many traits. A sweep is linear in them.
 *
 * The traits are Y = F L' + U. Each *latent* column, of the factors F or of the traits' own parts
 * U, is a single-trait mixed model with its own variances. The loadings L have a normal prior with
 * a variance per factor, and a factor whose variance vanishes is dropped.
 *
 * A sweep alternates two steps, as in vector approximate message passing. The *row step* is a
 * variational factor analysis of the observed cells, about each latent cell's *cavity* mean: its
 * prediction from the other rows. The *spectral step* turns what that leaves into complete data
 * with white noise, from which each kernel's spectrum gives new variances and cavity means. The
 * duals are then solved exactly, at the estimated covariances. */
#ifndef MANYRIDGE_FACTORS_H
#define MANYRIDGE_FACTORS_H

#include "ridge/multitrait/traits.h"

TraitEstimate estimate_trait_factors(const Traits *traits, int max_rank, int max_sweeps);

#endif

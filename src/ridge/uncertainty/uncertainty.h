/* The uncertainty of a fit's predictions, in the mixed model whose posterior mean they are. With
 * the noise as the unit of variance, space s adds a random effect whose covariance is its kernel
 * times gamma[s] / alpha, and the terms have a flat prior. The posterior variance of a new row then
 * depends on a target only through its penalties and its missing rows. */
#ifndef MANYRIDGE_UNCERTAINTY_H
#define MANYRIDGE_UNCERTAINTY_H

#include "ridge/uncertainty/request.h"

void assess_uncertainty(const Uncertainty *uncertainty, const RowSet *row_set, Index targets);

#endif

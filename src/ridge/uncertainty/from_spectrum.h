/* The posterior variance of new rows for the targets of one candidate, from its spectrum. A row has
 * a coordinate c on each direction, and a part `outside` them all. In units of the noise, its
 * variance is outside / alpha plus the sum of c^2 times a weight that depends on alpha:
 *
 *                  c                   outside                            weight
 *   from features  P of spectrum.h     the prior that no direction holds  gain
 *   from the Gram  U'r of contrast.h   the contrast's variance            -1 / alpha (value +
 * alpha)
 *
 * The terms' directions have a weight of 1. So one product serves every alpha.
 *
 * A row's prediction is h'y for some weights h on the training rows. Leaving out a target's missing
 * rows M forces h[M] to 0, which adds h[M]' R[M, M]^-1 h[M] to the variance, with R as in
 * missing_fill.h. */
#ifndef MANYRIDGE_FROM_SPECTRUM_H
#define MANYRIDGE_FROM_SPECTRUM_H

#include "ridge/solve/solver.h"
#include "ridge/uncertainty/request.h"

/* Fills the targets' columns of the outputs. `has_missing_rows` is false if the solver's rows have
 * none of their missing rows. Otherwise `unsolved`, a flag for each of all targets, is set for
 * those whose missing rows could not be left out accurately. */
void variances_from_spectrum(const Uncertainty *uncertainty, const Solver *solver, Index targets,
                             bool has_missing_rows, bool *unsolved);

#endif

/* The information of fisher_step.h, from the spaces' factors. */
#ifndef MANYRIDGE_INFORMATION_H
#define MANYRIDGE_INFORMATION_H

#include "ridge/propose/space_factors.h"

/* `inverses` is directions x noise levels, and holds 1 / v. Returns a matrix for each level, of
 * order spaces + 1 with the noise last. It covers the directions of U only. */
Matrix *compute_information(const SpaceFactors *factors, Matrix inverses);

#endif

/* The top components of a pencil by block Davidson iteration. */
#ifndef MANYRIDGE_CCA_DAVIDSON_H
#define MANYRIDGE_CCA_DAVIDSON_H

#include "cca/pencil.h"

/* The directions that each step adds for each view, and the most that the iteration holds. */
int davidson_block(int components);
int davidson_capacity(int components);

/* `factor` is the pencil's shifted_factor(); the dual form needs none. Returns false, with its best
 * so far in `out`, if it has not converged within `max_steps`. */
bool solve_davidson(const Pencil *pencil, Matrix factor, int max_steps, Components out);

#endif

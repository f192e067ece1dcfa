/* In a dual problem, a candidate may give weight to fewer columns than there are rows. It is then
 * scored in the primal, on those columns alone. */
#ifndef MANYRIDGE_SUPPORTS_H
#define MANYRIDGE_SUPPORTS_H

#include "ridge/sweep/sweep.h"

/* As run_schedule() for a whole job, in which every target visits every candidate. */
void run_by_supports(const Schedule *schedule);

#endif

/* Most candidates and alphas are not a target's best, and a rough error shows it. This is the
 * arithmetic of curves.c in single precision and with a coarse filter, within the bounds of
 * leave_out/bounds.h. An alpha is dropped as soon as the chunks so far rule it out. Every choice
 * and score still comes from the scoring in double precision. */
#ifndef MANYRIDGE_LEAVE_OUT_SCREEN_H
#define MANYRIDGE_LEAVE_OUT_SCREEN_H

#include "ridge/holdout/leave_out/contenders.h"
#include "ridge/holdout/leave_out/pass.h"

/* Adds the pass's part to the bounds of its scoring's `screening`. */
void screen_pass(const Pass *pass);

#endif

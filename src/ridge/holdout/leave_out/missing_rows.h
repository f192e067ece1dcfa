/* The part of leave_out/operator.h for targets with missing rows. */
#ifndef MANYRIDGE_LEAVE_OUT_MISSING_ROWS_H
#define MANYRIDGE_LEAVE_OUT_MISSING_ROWS_H

#include "ridge/holdout/leave_out/pass.h"

/* A TileTask whose context is a Pass. */
void score_incomplete_tile(const void *context, Index tile);

#endif

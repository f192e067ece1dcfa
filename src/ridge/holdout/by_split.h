/* Validation with a solver for each split. */
#ifndef MANYRIDGE_BY_SPLIT_H
#define MANYRIDGE_BY_SPLIT_H

#include "ridge/holdout/assessment.h"

/* Adds the sums of targets that are sorted by their penalties. Given `failed`, a flag for every
 * target, it takes targets with missing rows among the row set's rows, and flags those that it
 * could not do. */
void validate_per_split(const Validation *validation, const RowSet *row_set, Index sorted,
                        bool *failed);

#endif

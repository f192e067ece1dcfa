/* Scores a candidate on held-out rows, and gives record_curve() each target's metric by alpha. */
#ifndef MANYRIDGE_CROSS_VALIDATION_H
#define MANYRIDGE_CROSS_VALIDATION_H

#include "ridge/search/search.h"

extern const SweepMethod CROSS_VALIDATION;

#endif

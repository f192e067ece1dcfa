/* The candidates of the default search. They are fixed in advance, so that targets share their
 * decompositions and no target's answer depends on another's. */
#ifndef MANYRIDGE_CODEBOOK_H
#define MANYRIDGE_CODEBOOK_H

#include "array/matrix.h"

/* From this many spaces on, one of them often stands out by chance. */
enum { MANY_SPACES = 16 };

/* Spaces x candidates: each space's share of the variance. The first candidate has equal shares.
 * The second has shares in proportion to `widths`, as plain ridge on standardised columns does. */
Matrix codebook_new(int spaces, const double *widths);

/* The candidates that follow the codebook, for alternatives.h: each space at the share that it has
 * among equal weights, first alone and then above each of a few far lower backgrounds. */
Matrix list_alternatives(int spaces);

/* The index among those of `space` above the background that is nearest to this `ratio` to its own
 * fraction. It is -1 if there is none, or if the codebook reaches that far. */
int find_raised_space(int spaces, int space, double ratio);

#endif

/* A few directions for each view, and the pencil's best components within them (Rayleigh-Ritz). */
#ifndef MANYRIDGE_CCA_SUBSPACE_H
#define MANYRIDGE_CCA_SUBSPACE_H

#include "cca/pencil.h"

/* One view's directions. Their images are G[, view] vectors, or K vectors in the dual form. */
typedef struct {
  Matrix vectors, images;
} Span;

typedef struct {
  const Pencil *pencil;
  Span *spans; /* per view, orthonormal under D + P */
  int capacity;
} Subspace;

Subspace subspace_new(const Pencil *pencil, int capacity);

/* `vectors` in place, with new images. */
Span span_of(const Pencil *pencil, int view, Matrix vectors);

/* Adds what is new in `fresh`, which it destroys, and returns the number of directions gained. */
int subspace_add(Subspace *subspace, int view, Span fresh);

/* Fills `out`, and `residuals` unless it has no data. False if rounding has spoilt the subspace. */
bool subspace_solve(const Subspace *subspace, Components out, Matrix residuals);

/* Keeps the span of the best `count` components. `refresh` computes its images afresh. */
bool subspace_restart(Subspace *subspace, int count, bool refresh);

#endif

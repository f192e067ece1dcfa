/* In the primal, products with A = [Q X] (row_set.h) when some spaces have a form with shortcuts
 * (features.h). Those spaces' columns are "structured" and are never filled in; the terms and the
 * other spaces are the "rest". */
#ifndef MANYRIDGE_STRUCTURED_H
#define MANYRIDGE_STRUCTURED_H

#include "data/term_basis.h"

typedef struct {
  const Design *design;
  Basis basis;
  const Features *own, *rest;      /* the structured spaces, and the others */
  int own_count, rest_count;       /* with no structured space, there is nothing to gain here */
  Index own_columns, rest_columns; /* their indices in A */
} Structured;

/* The structured spaces are those of the same form as the widest that has shortcuts. */
Structured structured_of(const Design *design, Basis basis);

/* out = A[rows, ]' A[rows, ]. False, with `out` unchanged, if the form declines these rows. */
bool structured_cross(const Structured *a, Index rows, Matrix out);

/* out += A[rows, ]' b */
void structured_add_moments(const Structured *a, Index rows, Matrix b, Matrix out);

/* out = A[rows, ] b */
void structured_multiply(const Structured *a, Index rows, Matrix b, Matrix out);

/* How many rows to take at a time, with `width` columns beside the rest. */
int structured_panel_rows(const Structured *a, int rows, int width);

#endif

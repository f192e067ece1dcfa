/* The log-determinant of restricted.h depends on the ratios alone, so targets with the same rows
 * can share it. It is smooth in u_s = log(1 + gamma_s largest_s), for a bound on each kernel's
 * largest eigenvalue: its singularities then lie pi from the real line. So a Chebyshev series in
 * those converges geometrically (Trefethen 2013, Approximation Theory and Approximation Practice,
 * ch. 8). */
#ifndef MANYRIDGE_DETERMINANT_H
#define MANYRIDGE_DETERMINANT_H

#include "ridge/reml/marginal.h"
#include "ridge/solve/spectrum.h"

typedef struct {
  Marginal marginal;      /* of any of the targets */
  Index used;             /* the spaces that it spans */
  double *largest, *span; /* per used space; u runs from 0 to the span */
  int order;              /* the nodes, and the terms, along each space */
  int size;               /* those of all spaces together */
  double *coefs;          /* the first space's term runs fastest */
} DeterminantSeries;

/* Completes a series that has its `marginal` and `used`, the spaces to which the candidate of a
 * Gram matrix's `spectrum` gives weight. Each node takes a Cholesky factor. It raises the order
 * until the last coefficients are small, and is false if that would take more than `max_nodes`. */
bool determinant_fit(DeterminantSeries *series, const Spectrum *spectrum, double max_nodes);

bool determinant_covers(const DeterminantSeries *series, const double *gamma);

/* Its value, and in `traces` its slope tr(PK_s) for each used space. */
double determinant_at(const DeterminantSeries *series, const double *gamma, double *traces);

#endif

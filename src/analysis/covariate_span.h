/* The span of the runs' means and the covariates, on the positions of a layout.
 *
 * Let R and L be the indicators, scaled to length 1, of the runs and of the largest factor's
 * levels. With S = L'R and W'(I - S'S)W = I, the columns of (R - LS)W complete L to an orthonormal
 * basis of both. For an e with R'e = 0, their products with it are -(SW)'L'e. So the coordinates of
 * e follow from its sums by level, and only the other covariates take a product over the rows. */
#ifndef MANYRIDGE_COVARIATE_SPAN_H
#define MANYRIDGE_COVARIATE_SPAN_H

#include "analysis/shuffle.h"
#include "data/levels.h"

typedef struct {
  Matrix values;     /* rows x terms, all finite */
  Indicators factor; /* the columns that are taken by their levels; there may be none */
} Covariates;

Covariates covariates_new(Matrix values);

typedef struct {
  LevelRows runs;  /* R */
  LevelRows basis; /* L, and an orthonormal basis of what the other covariates add to L and R */
  Matrix coupling; /* SW: levels x directions */
} CovariateSpan;

CovariateSpan span_new(Covariates covariates, const Layout *layout);

/* Some columns of a table, less their part in the span, and scaled to length 1. The result is
 * positions x columns, with 0 in the empty slots and in a column that lies in the span. */
Matrix span_residuals(const CovariateSpan *span, const Layout *layout, Table table, Index columns);

/* Coordinates have a row per column of `basis`, and then per column of `coupling`. This fills in
 * the latter from the former. */
void span_complete_coordinates(const CovariateSpan *span, Matrix coordinates);

static inline int span_coordinate_count(const CovariateSpan *span) {
  return span->basis.levels.count + span->basis.dense.cols + span->coupling.cols;
}

#endif

/* The training rows of a fit, and how each counts in each view.
 *
 * A view's values enter the pencil times the root of their row's weight, which is 0 where the row
 * lacks the view, and less their regression on the terms: the intercept and the covariates. */
#ifndef MANYRIDGE_CCA_SAMPLE_H
#define MANYRIDGE_CCA_SAMPLE_H

#include "array/matrix.h"

typedef struct {
  const double *roots; /* per row: the root of its weight */
  Matrix terms;        /* rows by rank: an orthonormal basis Q of the weighted terms */
} Regression;

typedef struct {
  Index rows;
  double freedom;                /* the total weight, less what a mean uses up */
  double view_freedom;           /* the same for each view's own rows, summed over the views */
  const Regression *regressions; /* per view; NULL for a plain sample */
} Sample;

/* In a plain sample every row has every view and a weight of 1, and there are no covariates. */
static inline bool is_plain(const Sample *sample) {
  return !sample->regressions;
}

/* Here and below, `row` is an index into the sample's `rows`. */
static inline bool has_view(const Sample *sample, int row, int view) {
  return is_plain(sample) || sample->regressions[view].roots[row] > 0;
}

/* How many views a row has. It is at least two. */
static inline int views_present(const Sample *sample, int views, int row) {
  int count = 0;
  for (int view = 0; view < views; view++) count += has_view(sample, row, view);
  return count;
}

/* The factor on a row's products between views. With it, a row whose views agree adds as much to an
 * eigenvalue however many of them it has, so no component gains by keeping to the complete rows. */
static inline double row_coupling(const Sample *sample, int views, int row) {
  return (views - 1.0) / (views_present(sample, views, row) - 1);
}

#endif

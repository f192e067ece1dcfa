/* What the two exact forms share: each view's Gram matrix K, weighted and with the terms projected
 * out of both sides, and the encoders that come from coefficients of those matrices. */
#ifndef MANYRIDGE_CCA_VIEW_GRAMS_H
#define MANYRIDGE_CCA_VIEW_GRAMS_H

#include "cca/problem.h"

typedef struct {
  const CcaProblem *problem;
  CcaAnswer *answer;
  Matrix *matrices; /* per view, rows by rows */
  Matrix means;     /* rows by views: for a plain sample, the column means of each uncentred K */
  double *noise;    /* per view: the rounding error of K's eigenvalues */
} ViewGrams;

/* Also fills the answer's `ranks`. */
ViewGrams new_view_grams(const CcaProblem *problem, CcaAnswer *answer);

/* Does each K + P, at every setting, resolve both of its terms? */
bool are_well_conditioned(const ViewGrams *grams);

/* Fills a view's encoder from column `first` on. Destroys `coef`, which has all the sample's rows.
 */
void fill_dual_encoder(const ViewGrams *grams, int view, int first, Matrix coef);

#endif

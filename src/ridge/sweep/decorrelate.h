/* Cross-products of nearly collinear features, such as many lags of a smooth signal, have too few
 * digits for small alphas, and every split would have to decompose its rows. Rotating each space to
 * its own eigenvectors changes no ridge fit. It leaves columns that differ in scale but are nearly
 * orthogonal, and their cross-products serve every alpha. */
#ifndef MANYRIDGE_DECORRELATE_H
#define MANYRIDGE_DECORRELATE_H

#include "data/targets.h"
#include "ridge/solve/alpha_filter.h"

/* In the primal: turns the row set if its cross-products cannot serve the weighting `gamma` down to
 * `least_alpha`, which is NaN for the default grid's. False if it was left as it was. */
bool decorrelate(RowSet *row_set, const double *gamma, double least_alpha);

/* Rotating multiplies every row out three times over, for alphas that seldom have anything to gain.
 * For a large, nearly collinear space in the primal, this gives the default grid as far down as the
 * unrotated cross-products serve it, and sets `*is_cut` if it goes further. It gives no alphas
 * unless each of `targets` has no more than noise in the directions that only the rest can fit. */
Alphas unrotated_grid(const RowSet *row_set, const double *gamma, Targets *y, Index targets,
                      bool *is_cut);

#endif

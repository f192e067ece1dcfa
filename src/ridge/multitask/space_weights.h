/* The weights that stack one ridge model per space. They minimise w'Gw, where G has the products of
 * the models' held-out residuals. There are two routes to G.
 *
 * - One split's spectra of all spaces are held, and tiles of complete targets go through them.
 * - validate() gives the models' squared errors e and their predictions, whose squared distances
 *   are D. Then G[i, j] = (e[i] + e[j] - D[i, j]) / 2. This leaves out the same rows and
 *   non-estimable directions as e does, since all models predict alike there. */
#ifndef MANYRIDGE_SPACE_WEIGHTS_H
#define MANYRIDGE_SPACE_WEIGHTS_H

#include "ridge/holdout/assessment.h"

/* A design of one space, and its validation. The models have the same rows, splits and
 * targets, which are in memory. They may share their matrix of predictions. */
typedef struct {
  const RowSet *row_set;
  Validation validation;
} SpaceModel;

/* `weights` is models x targets, and `errors` gets each stack's mean squared error. A target that
 * no split scores, or that every model predicts exactly, gets equal weights. If `is_pooled`, all
 * targets get the weights that minimise their summed error. */
void weigh_spaces(const SpaceModel *models, bool is_pooled, Matrix weights, double *errors);

#endif

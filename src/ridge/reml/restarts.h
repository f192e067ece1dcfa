/* The likelihood of several spaces can have several peaks, and a Newton run finds only one. These
 * are the other starting points that the evidence at hand supports. Most targets have none. */
#ifndef MANYRIDGE_RESTARTS_H
#define MANYRIDGE_RESTARTS_H

#include "ridge/reml/newton.h"
#include "ridge/reml/profile.h"

/* Each array has one value per space. */
typedef struct {
  const AlphaProfile *profile; /* along all spaces at equal weights */
  double small_alpha;          /* one at which that profile is near least squares */
  const double *start;         /* the ratios at that profile's maximum */
  const double *singles;       /* each space's largest locally optimal ratio when it is alone */
  const double *sizes;         /* as in shares.h */
  Optimum incumbent;           /* the highest maximum of that profile or of a single space */
} RestartInputs;

/* Ratios, as spaces x starting points, given the `optimum` of the Newton run from `start`, whose
 * log-likelihood is exact to `error`. */
Matrix propose_restarts(const RestartInputs *inputs, Optimum optimum, double error);

#endif

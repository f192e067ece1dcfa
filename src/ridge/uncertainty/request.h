/* The inputs and outputs of uncertainty.h, which its routes share. */
#ifndef MANYRIDGE_UNCERTAINTY_REQUEST_H
#define MANYRIDGE_UNCERTAINTY_REQUEST_H

#include "data/targets.h"
#include "ridge/solve/penalties.h"
#include "ridge/uncertainty/new_rows.h"

/* The rows of `summaries`: the log of the marginal likelihood along the target's candidate, and the
 * posterior means of the noise variance and of the candidate's variance, noise / alpha. */
enum { SUMMARY_LOG_MASS, SUMMARY_NOISE, SUMMARY_SIGNAL, SUMMARY_COUNT };

typedef struct {
  NewRows *rows;
  Targets *y; /* in memory if there are `predictions`; otherwise only their missing rows are read */
  Penalties penalties; /* of all targets */
  /* No data if the penalties are known. Otherwise new rows x all targets, less the targets'
   * centres: each target's alpha is then the lower bound of the posterior in quadrature.h. */
  Matrix predictions;
  /* Out: new rows x all targets. The posterior variance in units of the noise or, with
   * `predictions`, their posterior mean squared error. */
  Matrix values;
  Matrix summaries; /* out, with `predictions`: SUMMARY_COUNT x all targets */
  /* Out: per new row, did its variance come out negative, beyond rounding, for some target? Its
   * kernel then contradicts that of the training rows. The variance is taken as 0. */
  int *impossible;
} Uncertainty;

#endif

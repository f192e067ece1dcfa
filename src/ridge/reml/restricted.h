/* The restricted likelihood of y ~ N(terms, sum_s theta_s K_s + theta_0 I): that of what the
 * unpenalised terms leave of y, in `dimensions` directions (Patterson and Thompson 1971). The noise
 * theta_0 has a closed form, so all is written for the ratios gamma_s = theta_s / theta_0. P is the
 * inverse of sum_s gamma_s K_s + I within those directions. */
#ifndef MANYRIDGE_RESTRICTED_H
#define MANYRIDGE_RESTRICTED_H

#include <R_ext/Constants.h> /* C99 itself has no M_PI. */
#include <math.h>

#include "array/matrix.h"

typedef struct {
  double log_determinant; /* of the inverse of P */
  double form;            /* y'Py; NaN if it cannot be worked out */
  int dimensions;
} Evaluation;

static inline double noise_variance(Evaluation at) {
  return at.form / at.dimensions;
}

static inline double log_likelihood(Evaluation at) {
  if (!(at.form > 0)) return -INFINITY;
  return -(at.dimensions * (log(2 * M_PI * noise_variance(at)) + 1) + at.log_determinant) / 2;
}

/* Given the spaces' entries of a matrix of a'PK_sPK_t a or of tr(PK_sPK_t), fills those of the
 * noise, whose K is I. It needs the same with one K, `singles`, which gains the noise's too, and
 * with none. This follows from P (sum_s gamma_s K_s + I) P = P. */
void fill_noise_entries(const double *gamma, double none, double *singles, Matrix pairs);

/* With w = Py, and a space or the noise for each K: w'Kw, tr(PK) and w'KPKw. They start as zeros.
 */
typedef struct {
  double *forms, *traces;
  Matrix pairs;
} SlopeSums;

SlopeSums slope_sums_new(int spaces);

/* Fills the noise's sums from the spaces'. That loses digits if there is hardly any noise. */
void slope_sums_add_noise(SlopeSums sums, const double *gamma, Evaluation at);

#endif

/* The eigendecomposition of one candidate's kernel on a training set, from which the fit at any
 * alpha follows. U (training rows x rank) holds the eigenvectors, called directions, and P extends
 * them to new rows. With coordinates z = U'y and the gain g = value / (value + alpha):
 *
 *   fitted values   U (g z)        coefficients on A   loadings (g z)
 *   new rows        P (g z)        dual coefficients   y - U (g z), for alpha scaled to 1
 *
 * The unpenalised terms are the last directions, with an infinite value and so a gain of 1. Rows of
 * U and P are handed out as columns, which keeps each one contiguous. */
#ifndef MANYRIDGE_SPECTRUM_H
#define MANYRIDGE_SPECTRUM_H

#include <math.h>

#include "data/training.h"

/* Past this ratio of the largest eigenvalue to the smallest plus alpha, a decomposition of squared
 * features no longer gives seven digits. */
#define MAX_CONDITION 1e9

/* What was decomposed: the cross-product (primal), the Gram matrix (dual), or the features
 * themselves, by a slower singular value decomposition when the other two would lose digits. */
typedef enum { FROM_CROSS, FROM_GRAM, FROM_FEATURES } SpectrumSource;

typedef struct {
  Training training;
  const double *gamma;
  SpectrumSource source;
  int rank, finite; /* all directions, and those that are penalised */
  int empty;        /* the first so many have no features in them */
  bool complete;    /* U is square */
  double *values;   /* positive and ascending */
  double largest;   /* the scale of the values before the terms were projected out */
  /* The scale of the rounding error in the unresolved values, which is 0 if there are none, and the
   * least of them before any was dropped. */
  double rounding, smallest;
  double resolved_condition; /* see judge_directions(); 0 if it resolved no value */
  Matrix vectors;            /* U'; when FROM_CROSS, empty until spectrum_add_vectors() */
  Matrix loadings;           /* columns of A x rank; only Q's rows when FROM_GRAM */
} Spectrum;

static inline double gain(double value, double alpha) {
  return isinf(value) ? 1 : value / (value + alpha);
}

/* 1 - gain, without the cancellation. */
static inline double shrinkage(double value, double alpha) {
  return isinf(value) ? 0 : alpha / (value + alpha);
}

/* Accurate for every alpha from `least_alpha` up; infinity accepts the cheapest decomposition. */
Spectrum spectrum_new(const Training *training, const double *gamma, double least_alpha);
/* The same from the cross-product or the Gram matrix alone, which may then fail to serve. */
Spectrum spectrum_of_squares(const Training *training, const double *gamma, double least_alpha);

bool spectrum_serves(const Spectrum *spectrum, double alpha);

/* True if some finite value exceeds its rounding error. */
bool spectrum_has_signal(const Spectrum *spectrum);

/* The size of the rounding error in an entry of the residual operator, beyond a relative one. */
double spectrum_noise(const Spectrum *spectrum, double alpha);

void spectrum_add_vectors(Spectrum *spectrum);
/* U[positions, ]' (rank x positions) for positions among the training rows; may be a view of
 * `vectors`. */
Matrix spectrum_train_rows(const Spectrum *spectrum, Index positions);
/* P[rows, ]' (rank x rows) for any rows. */
Matrix spectrum_new_rows(const Spectrum *spectrum, Index rows);

#endif

/* The likelihood assumes independent rows, so noise that rows share passes for signal in every
 * space whose features those rows share too. The folds are the user's statement of which rows are
 * independent, and the forms of fold_forms.h measure how much noise each space really sees. */
#ifndef MANYRIDGE_NOISE_RATIO_H
#define MANYRIDGE_NOISE_RATIO_H

#include "ridge/propose/fisher_step.h"

typedef struct {
  const double
      *values;    /* per space: the noise variance in its directions over the mean; at least 1 */
  double p_value; /* of independent rows, over all spaces */
} NoiseRatios;

/* If independent rows are rejected, divides each space's form by its ratio over the least one,
 * where that is clearly above 1. What all spaces share changes only alpha, which is validated. */
void correct_forms(NoiseRatios ratios, int spaces, double *forms);

/* `step` is the mean of `targets` steps from `level`. */
NoiseRatios estimate_noise_ratios(const NoiseLevel *level, const FisherScoringStep *step,
                                  double targets);

/* The start of the local search, over the likelihood's alpha. */
double get_start_factor(NoiseRatios ratios, int spaces);

#endif

/* One step of the likelihood cannot move a weight by many decades, and cannot see a space's weak
 * directions behind another space's strong ones. So equal weights and each space alone are
 * alternatives to its proposal. Generalised cross-validation (Golub, Heath and Wahba 1979)
 * estimates their errors at every alpha without a refit, and only those that could win are
 * validated. */
#ifndef MANYRIDGE_ALTERNATIVES_H
#define MANYRIDGE_ALTERNATIVES_H

#include "ridge/propose/noise_ratio.h"
#include "ridge/solve/alpha_filter.h"

enum { MAX_ALTERNATIVES = 3 };

/* An alternative must save the squared errors of this many rows. With less, chance winners give
 * away the proposal's gain on weak signals. */
static const double MARGIN_ROWS = 8;

/* A candidate that a target may be validated on. */
typedef struct {
  int candidate, start; /* `start` is an index into the alphas; `candidate` is -1 for none */
  double error;         /* of an alternative: its estimate, summed over the rows */
} Trial;

/* Alternative s is space s alone, at the weight that it has among equal weights. Those come last.
 */
typedef struct {
  const FisherScoring *scoring;
  /* Per alternative, directions x alphas: what takes squared coordinates to explained squares. */
  const Matrix *explained;
  /* Alphas x alternatives: the sums of the gains, and the sampling error of the estimate. */
  Matrix fitted_dimensions, inflation;
} Alternatives;

Alternatives alternatives_new(const FisherScoring *scoring, Alphas alphas);

/* Per step, an alphas x alternatives matrix of estimated validation errors, summed over the rows.
 * `noise_ratios` has those of noise_ratio.h for each step. */
Matrix *estimate_errors(const Alternatives *alternatives, const FisherScoringStep *steps,
                        const NoiseRatios *noise_ratios, int count);

/* Fills `out` with the MAX_ALTERNATIVES of least error. `errors` is from estimate_errors(), and may
 * lack the column of equal weights. `shares` is the codebook. */
void rank_alternatives(Matrix shares, Matrix errors, Trial *out);

/* The ranked space that needs the least alpha, raised above the best other one so that both get
 * their own. Their gains are taken to add up. It replaces the last of `ranked` if there is one. */
void add_raised_space(Matrix shares, Alphas alphas, int dimensions, Matrix errors, Trial *ranked);

#endif

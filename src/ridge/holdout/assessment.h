/* What is summed over the splits for held-out results when every target has its own known
 * penalties: scores, predictions, and the exact gradient of the score in delta, the logarithm of
 * each space's weight gamma when alpha is scaled to 1.
 *
 * If a split's coefficients solve M c = b, and `adjoint` solves M a = the score's derivative in c,
 * the derivative in a space's delta is a' (gamma K) c in the dual, and a'c / gamma over its
 * features in the primal. */
#ifndef MANYRIDGE_ASSESSMENT_H
#define MANYRIDGE_ASSESSMENT_H

#include "data/row_set.h"
#include "ridge/metric/score_sums.h"
#include "ridge/solve/penalties.h"

/* Every array and matrix has an entry or column per target. */
typedef struct {
  Targets *y;
  Penalties penalties;
  Matrix gammas; /* from penalties_gammas() */
  const Metric *metric;
  double *scores, *errors; /* the mean score as in score_sums.h, and the mean squared error */
  Matrix gradient;         /* spaces x targets, of the score; no columns if not requested */
  Matrix predictions;      /* rows x targets, averaged over a row's splits; likewise */
  ScoreCount *counts;
} Validation;

/* Adds one split's residuals (test rows x targets), and overwrites them with the derivative of that
 * split's score with respect to the predictions. A custom metric has none, and so no gradient. */
void validation_assess(const Validation *validation, const RowSet *row_set, const Split *split,
                       Index targets, Matrix observed, Matrix residuals);

/* Adds the derivatives of column c to the gradient of targets[c * step]. In the dual, `adjoint` and
 * `coefs` have every row of the design. */
void validation_add_gradient(const Validation *validation, const RowSet *row_set,
                             const int *targets, int step, Matrix adjoint, Matrix coefs);

#endif

/* The held-out error of every alpha from cross-products alone, so that nothing depends on the
 * number of rows. P, z and g are as in spectrum.h. With M = P'P and q = P'y over the test rows,
 *
 *   error = y'y - 2 sum_i g_i z_i q_i + sum_ij g_i z_i M_ij z_j g_j
 *
 * Partial fractions take alpha out of the double sum. With N_ij = M_ij / (1 - value_i / value_j),
 * and pairs too close for that division kept as they are in S,
 *
 *   error = y'y + sum_i 2 g_i z_i (N z - q)_i + sum_i g_i^2 z_i (S z)_i
 *
 * The dual has no features, so there A[test, ] is [Q I] and the loadings are P itself. */
#ifndef MANYRIDGE_PARTIAL_FRACTIONS_H
#define MANYRIDGE_PARTIAL_FRACTIONS_H

#include "ridge/metric/metric.h"
#include "ridge/solve/alpha_filter.h"

typedef struct {
  Matrix test_loadings;     /* P = A[test, ] test_loadings */
  Matrix non_estimable;     /* from terms_non_estimable() */
  Matrix far, near;         /* N, and S, which is nearly diagonal */
  int bandwidth;            /* of S */
  Matrix gains;             /* (2 x rank) x alphas: g above g^2 */
  Matrix mean_gains;        /* for correlations: g times P'Q[test, 1], the intercept's column */
  double intercept_squares; /* of that column */
  bool is_accurate;         /* no term is so large that rounding would spoil the sums */
} Fractions;

/* The spectrum is not FROM_FEATURES. `test_cross` is read only in the primal. */
Fractions fractions_new(const Spectrum *spectrum, Index test, Matrix test_cross, Alphas alphas);

/* As spectrum_prepare() and spectrum_limit_rounding(). `spectrum` is the prepared one that they
 * were made from. */
void fractions_prepare(Fractions *fractions, const Spectrum *spectrum, double columns);
Fractions fractions_limit_rounding(Fractions fractions, bool tolerates_single);

/* What stands for moments_test() in the dual, given the test rows of Q and of y. */
Matrix fractions_dual_moments(Matrix test_basis, Matrix y);

/* Can the sums give a metric other than the squared error? It must follow from centred sums, and
 * centring them needs the intercept. The dual is left out, because a narrow kernel makes the
 * predictions far smaller than the terms that sum to their squares. */
bool fractions_serve(const Metric *metric, const RowSet *row_set);

/* Such a metric needs the predictions' variance. Do the sums of this spectrum keep its digits? */
bool fractions_keep_variance(const Spectrum *spectrum, Alphas alphas);

/* Alphas x targets each. A target is `cancelled` if the sums lost so many digits that its residuals
 * must be formed instead. */
typedef struct {
  Matrix errors, scores; /* no `scores` if the metric is the squared error */
  bool *cancelled;
} FractionScores;

/* `test_moments` is as from moments_test(). */
FractionScores fractions_score(const Fractions *fractions, Matrix z, Matrix test_moments,
                               const Metric *metric);

#endif

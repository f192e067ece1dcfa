/* What one step of Fisher scoring says about each space's variance in a target.
 *
 * The model is y ~ N(0, sum_s theta_s K_s + theta_0 I), with the unpenalised terms projected out.
 * The K_s are scaled so that their sum, U diag(values) U', is the equal weighting. The step starts
 * from theta_s = 1 and the most likely of a few fixed noise levels. With v = values + noise,
 * w = U'y / v, C_s = U'K_s U and C_0 = I,
 *
 *   forms[s] = w'C_s w        information[s, t] = sum_ab C_s[a, b] C_t[a, b] / (v_a v_b)
 *
 * and the log-likelihood is about (theta'forms - theta'information theta / 2) / 2. */
#ifndef MANYRIDGE_FISHER_STEP_H
#define MANYRIDGE_FISHER_STEP_H

#include "data/moments.h"
#include "ridge/propose/fold_forms.h"
#include "ridge/propose/repeats.h"

/* The noise levels descend. At this one, noise and signal are equal. */
enum { EVEN_LEVEL = 8 };

/* What the steps from one noise level share. */
typedef struct {
  double noise;
  Matrix information; /* of order spaces + 1, the noise last; in the directions of U only */
  Matrix fold_traces; /* as in fold_forms.h */
  /* The forms' means if the starting thetas are right. The noise's lacks the part that depends on a
   * step's `noise_information`. */
  const double *means;
} NoiseLevel;

NoiseLevel noise_level_new(double noise, Matrix information, Matrix fold_traces);

/* All that does not depend on the target. */
typedef struct {
  Spectrum spectrum;
  SpaceFactors factors;
  FoldForms fold_forms;
  Repeats repeats;
  double mean_value; /* the mean eigenvalue, by which the noise levels are scaled */
  int level_count;
  const NoiseLevel *levels;
  const double *log_determinants; /* per level: of v / noise */
  Matrix inverses;                /* directions x levels: 1 / v */
} FisherScoring;

/* The least noise level for a grid that starts at `least_alpha`. The spectrum must serve it. */
double get_least_noise(double mean_value, double least_alpha);

/* `equal` is the spectrum of all rows at equal weights. The result is in scratch memory, and its
 * matrices are prepared for so many `targets`. */
const FisherScoring *fisher_scoring_new(const Spectrum *equal, double mean_value, Repeats repeats,
                                        double least_alpha, int targets);

/* One target's step, with y scaled so that theta_s = 1 and its noise level fit it best. */
typedef struct {
  int level;
  double *forms;      /* spaces + 1, the noise last; NULL if the target does not vary */
  double *fold_forms; /* per space, as in fold_forms.h */
  /* The information on the noise, with the directions outside U. It replaces the last entry of the
   * level's own. */
  double noise_information;
  double variance; /* of y per direction, over `mean_value`: the most that the thetas can be */
  /* Of y before it is scaled: U'y in the finite directions, the squares that the terms leave, and
   * the dimensions that those lie in. */
  const double *z;
  double squares;
  int dimensions;
} FisherScoringStep;

bool steps_tolerate_single(const FisherScoring *scoring, const FisherScoringStep *steps, int count);

/* For a tile of loaded targets. If the spectrum has no vectors, `moments` has them on the folds of
 * `fold_forms`. `level` is -1 for each target's most likely one. */
FisherScoringStep *compute_steps(const FisherScoring *scoring, const Targets *y,
                                 const Moments *moments, Index tile, int level);

#endif

/* One target's restricted likelihood along one candidate, as a function of alpha. With the
 * candidate's spectrum, each alpha takes one pass over the directions. Missing rows M add the terms
 * of missing_fill.h: log det R[M, M] to the determinant, and what the fill explains to the form. A
 * candidate with an eliminated factor has no spectrum, and takes a small Cholesky factor for each
 * alpha. */
#ifndef MANYRIDGE_LIKELIHOOD_PROFILE_H
#define MANYRIDGE_LIKELIHOOD_PROFILE_H

#include "data/moments.h"
#include "ridge/reml/marginal.h"
#include "ridge/solve/missing_fill.h"
#include "ridge/solve/spectrum.h"

/* The alpha that stands for a variance of zero: no eigenvalue has any gain under it. */
#define NO_SIGNAL_ALPHA 1e150

typedef struct {
  const Spectrum *spectrum;
  Matrix z;                   /* U'y */
  Matrix missing_coordinates; /* U[M, ]' */
  double outside;             /* the squares of y outside U */
  double missing_base;        /* log det R[M, M] with no signal */
  const Marginal *marginal;   /* NULL, or what replaces those four beside an eliminated factor */
  int dimensions;
  bool varies; /* the terms leave something of y */
} AlphaProfile;

/* For a tile of loaded targets. `moments` has them if the spectrum is FROM_CROSS. With `own_rows`
 * the spectrum already lacks their missing rows. */
AlphaProfile *profiles_new(const Spectrum *spectrum, const Targets *y, const Moments *moments,
                           Index tile, bool own_rows);

/* Stands for the spectrum of a candidate with an eliminated factor, given that of its `others`. It
 * has no vectors, and its values are those of each part alone, which bound the range of alphas. */
Spectrum approximate_spectrum(const Spectrum *others, const Elimination *elimination);

/* As profiles_new(), from approximate_spectrum() and a row set that lacks the missing rows. */
AlphaProfile *eliminated_profiles_new(const Spectrum *spectrum, const Elimination *elimination,
                                      const Targets *y, const Moments *moments, Index tile);

/* Each space's variance over the noise's. */
double *profile_ratios(const AlphaProfile *profile, double alpha);
Evaluation profile_at(const AlphaProfile *profile, double alpha);
MissingFill profile_fill_missing(const AlphaProfile *profile, double alpha);

/* The search along a candidate starts at `first`, and goes on down to `least` only if the maximum
 * is there. Duplicated rows make the likelihood unbounded as alpha falls, which must not displace
 * an interior peak. */
typedef struct {
  double first, least;
} AlphaBounds;

/* `grid_start` is the least alpha of the spectrum's default grid. */
AlphaBounds compute_alpha_bounds(const Spectrum *spectrum, double grid_start);

/* The most likely alpha within `bounds`, which may be NO_SIGNAL_ALPHA. Unless it is NULL,
 * `first_peak` gets the approximate alpha of the first local maximum, if that is less. */
double profile_best_alpha(const AlphaProfile *profile, AlphaBounds bounds, double *first_peak);

/* The expected information, 2 x 2, on the candidate's variance and the noise, as in Slopes. */
Matrix profile_information(const AlphaProfile *profile, double alpha);

#endif

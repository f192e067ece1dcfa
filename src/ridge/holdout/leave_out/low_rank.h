/* The operator of operator.h for a candidate that raises a few narrow spaces above a background of
 * all. Its kernel is b K + X X', where K has the known spectrum and X is those spaces' features, so
 * it needs no decomposition. With f the shrinkage of b K's values, F = X'U and
 * L L' = alpha I + F diag(f) F', Woodbury's identity gives
 *
 *   R = U (diag(f) - W'W) U'        W = L^-1 F diag(f) */
#ifndef MANYRIDGE_LEAVE_OUT_LOW_RANK_H
#define MANYRIDGE_LEAVE_OUT_LOW_RANK_H

#include "ridge/holdout/leave_out/pass.h"

/* Weights this close, relative to their size, differ by rounding. */
#define SAME_WEIGHT 1e-13

/* What the candidates of one b share. */
typedef struct Background {
  struct Background *next; /* for the caller's list */
  double scale;            /* b */
  Spectrum spectrum;       /* of b K */
  LeaveOut op;             /* its `solvers` are the R[I, I] of b K at every alpha, unfactored */
} Background;

typedef struct {
  const Background *background;
  Matrix factor;   /* F */
  Matrix features; /* if b is 0, F diag(f) U', which is then the same at every alpha */
} LowRank;

/* The b of `gamma`. `*columns` gets the width of X, or -1 if a raised space has no features. */
double find_background(const Spectrum *known, const double *gamma, int *columns);

/* `known` is FROM_GRAM, and the scoring has no targets. Unless it `keeps_blocks`, `op` is empty and
 * each pass forms them again. */
Background background_new(const Scoring *scoring, const Spectrum *known, double scale,
                          Splits splits, bool keeps_blocks);

LowRank low_rank_new(const Background *background, const double *gamma);

/* As pass_at_alphas() for one alpha, with W in `downdate`. `layout` is of the background. */
Pass low_rank_pass(const LowRank *low_rank, const Pass *layout, int alpha);

/* Replaces a target's z by what the spectrum's loadings take to its terms' coefficients.
 * `residuals` is U'R y at this `alpha`. */
void weigh_for_terms(const LowRank *low_rank, double alpha, Matrix residuals, Matrix z);

#endif

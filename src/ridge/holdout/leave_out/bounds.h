/* Bounds on a target's held-out error at one alpha, from the rough arithmetic of screening.
 *
 * Let e = (R y)[rows], and let B hold the splits' R[I, I] on its diagonal, so that the error is
 * |B^-1 e|^2. With `top` the largest eigenvalue of R, no solve gives less than e / top. So
 *
 *   |B^-1 e|^2 = |e / top|^2 + excess(e)
 *
 * where the excess is a sum over splits, and never negative. If the splits hold out every row once,
 * the first term follows from the coordinates alone. It then stands in for the splits that are not
 * solved yet, and the error of a coarse filter touches only the excess. */
#ifndef MANYRIDGE_LEAVE_OUT_BOUNDS_H
#define MANYRIDGE_LEAVE_OUT_BOUNDS_H

#include "ridge/holdout/leave_out/pass.h"
#include "ridge/solve/single_filter.h"

/* What the bounds of all targets share, for one pass and one coarse filter. */
typedef struct {
  double *tops;           /* per alpha */
  double *amplifications; /* per alpha: at least |B^-1| top, over the well-conditioned chunks */
  Matrix tables;   /* directions x 3 alphas: what weighs z^2 in `whole`, `missed` and `operands` */
  double rounding; /* of a product in single precision, relative to its operands' lengths */
  int overlap;     /* the most splits that hold out one row */
  bool partition;  /* every row is held out once */
  bool complete;   /* as in the spectrum */
} Margins;

/* `is_exact` says that the coordinates will be computed in double precision. */
Margins margins_new(const Pass *pass, const Filter *coarse, bool is_exact);

/* How far apart the bounds on a target of pure noise will be, at most, relative to its error. */
double get_typical_range(const Margins *margins);

/* Sums of squares for a target of length 1. All but `solved` are in units of top^2. */
typedef struct {
  double whole, missed;    /* of R y on all rows, and of the coarse filter's error in it */
  double operands;         /* to which the rounding of e is relative */
  double filtered, solved; /* of the rough e and B^-1 e, on the chunks so far */
} Squares;

/* Alphas x targets, before any chunk. `z` is directions x targets. */
Squares *squares_new(const Margins *margins, Single z);

/* The first holds after any well-conditioned chunks, and the others only once all are in. */
double least_error(const Margins *margins, int alpha, const Squares *squares);
double most_error(const Margins *margins, int alpha, const Squares *squares);
double estimate_error(const Margins *margins, int alpha, const Squares *squares);

#endif

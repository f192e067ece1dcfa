/* The part of each space's quadratic form that lies within folds, in the notation of fisher_step.h.
 * B_s is K_s, without the unpenalised terms, with its entries between folds set to zero. R is the
 * inverse of the starting covariance, and w = R y. Noise that the rows of a fold share raises
 * w'B_s w as much as w'K_s w. Signal raises it far less. */
#ifndef MANYRIDGE_FOLD_FORMS_H
#define MANYRIDGE_FOLD_FORMS_H

#include "ridge/propose/space_factors.h"

/* The rows of `traces`: tr(R B_s), tr(R B_s R K_s), tr(R B_s R) and tr(R B_s R B_s). They are the
 * mean of w'B_s w, and half of its covariance with w'K_s w, with w'w and with itself. */
enum { TRACE_MEAN, TRACE_WITH_SPACE, TRACE_WITH_NOISE, TRACE_WITH_SELF, TRACE_COUNT };

/* A fold's block of B_s is L_s L_s'. */
typedef struct {
  const int *offsets; /* spaces + 1: the first row of each L_s' in `factors` */
  Index positions;    /* of the fold's rows among the training rows */
  /* The L_s' one above the other, or L_s'U if the spectrum has no vectors. */
  Matrix factors;
} FoldBlock;

typedef struct {
  const Spectrum *spectrum;
  const SpaceFactors *factors;
  Splits folds;
  const FoldBlock *blocks; /* per fold; NULL for a single fold, which says nothing of the noise */
  Matrix from_moments;     /* if the spectrum has no vectors: takes a fold's A'y to its L'y */
  /* R = identity_weights[level] I + U diag(weights[, level]) U', over all of U. */
  const double *identity_weights;
  Matrix weights;
  const Matrix *traces; /* per level: TRACE_COUNT x spaces, zeros for a single fold */
} FoldForms;

/* Complements that partition the rows. A row joins the first split that tests it, rows that none
 * tests form one more fold, and neighbouring folds are merged if they are many. Leave-one-out gives
 * a single fold. */
Splits partition_by_splits(const RowSet *row_set);

/* `inverses` is finite directions x noise levels, and holds 1 / (values + noises). */
FoldForms fold_forms_new(const Spectrum *spectrum, const SpaceFactors *factors, Splits folds,
                         const double *noises, Matrix inverses);

/* w'B_s w as spaces x targets, each target at its entry of `levels`. `z` is U'y. `sides` is y on
 * the training rows, or if the spectrum has no vectors each fold's A'y, one above the other. It is
 * overwritten. */
Matrix compute_fold_forms(const FoldForms *forms, const int *levels, Matrix z, Matrix sides,
                          bool tolerates_single);

#endif

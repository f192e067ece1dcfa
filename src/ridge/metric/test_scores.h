/* Scores of predictions against observed targets. A row that lacks either is left out. */
#ifndef MANYRIDGE_TEST_SCORES_H
#define MANYRIDGE_TEST_SCORES_H

#include "ridge/metric/metric.h"

typedef struct {
  Table y;       /* rows x targets */
  Design unseen; /* its terms span the non-estimable directions of held_rows.h */
  HeldRows all_rows;
} TestSet;

/* `weights` has one per row, and `unseen` is rows x any number. */
TestSet test_set_new(Table y, const double *weights, Matrix unseen);

typedef struct {
  HeldRows rows;
  const double *centred; /* as held_rows_centre() leaves it, or 0 if only rounding is left */
  double squares;
} TestTarget;

/* One target, on the rows where it and all of `errors` are known. On entry `errors` is rows x
 * models of predictions. On return it has their errors, times the rows' factors and without the
 * non-estimable directions. */
TestTarget read_test_target(const TestSet *set, int target, Matrix errors);

/* `parts` are rows x targets matrices that add up to the prediction. `out` is parts x targets. With
 * one part it gets the score. With more, it gets each one's share of it, the last being what the
 * others leave. */
void score_predictions(const TestSet *set, const Matrix *parts, const Metric *metric, Matrix out);

#endif

/* How much better one prediction is than another, target by target, and how well that is known.
 *
 * Let d_b be the squared error that the model saves in block b, and s_b the target's squares there,
 * with sums d and s over the B blocks that have rows. The difference in R2 is D = d / s. Leaving a
 * block out moves it by (D s_b - d_b) / (s - s_b), and the jackknife's variance of D is
 *
 *   (B - 1) / B  sum_b ((d_b - D s_b) / (s - s_b))^2
 *
 * Rows may depend on each other within a block in any way. */
#ifndef MANYRIDGE_COMPARISON_H
#define MANYRIDGE_COMPARISON_H

#include "ridge/metric/test_scores.h"

/* Each has a value per target. The first three are NaN for a constant target, and the variance is
 * also NaN if there is only one block. */
typedef struct {
  double *score; /* the model's R2 */
  double *difference, *variance;
  double *blocks; /* how many blocks of equal weight these blocks are worth */
  double *rows;   /* how many rows were scored */
} Differences;

typedef struct {
  TestSet set;
  Matrix model, baseline; /* predictions, rows x targets. A row that lacks either is left out. */
  Index blocks;           /* each row's block */
  int block_count;
  Differences out;
} ModelComparison;

void compare_predictions(ModelComparison comparison);

#endif

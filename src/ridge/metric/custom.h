/* Scores by the user's own function. It sees only the rows that count, in the targets' own units.
 * What varies along the non-estimable directions (held_rows.h) is taken out of the target, which
 * keeps its mean, and out of the prediction's error. Main thread only. */
#ifndef MANYRIDGE_METRIC_CUSTOM_H
#define MANYRIDGE_METRIC_CUSTOM_H

#include "data/targets.h"
#include "ridge/metric/metric.h"

/* `observed` and `predicted` are rows x targets, neither centred nor weighted, and are overwritten.
 * `scores` gets one per target. */
void custom_of_predictions(const Metric *metric, const HeldRows *rows, Matrix observed,
                           Matrix predicted, double *scores);

/* The same for loaded targets that share their missing rows, from their weighted `residuals` on the
 * rows `test`. */
void custom_of_residuals(const Metric *metric, const HeldRows *rows, const Targets *y,
                         Index targets, Index test, Matrix residuals, double *scores);

#endif

/* Scores one candidate on a row set's splits, each by the method that it was given. */
#ifndef MANYRIDGE_SCORE_SPLITS_H
#define MANYRIDGE_SCORE_SPLITS_H

#include "ridge/metric/scoring.h"

/* The splits `left_out` are scored from `whole`, the spectrum of all rows, which is not read if
 * there are none. The `separate` ones get a decomposition each. */
void score_splits(Scoring scoring, const Spectrum *whole, Splits left_out, Splits separate);

#endif

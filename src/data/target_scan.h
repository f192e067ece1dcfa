/* One scan of the targets before any fitting, for their means, variances and patterns of missing
 * rows. */
#ifndef MANYRIDGE_TARGET_SCAN_H
#define MANYRIDGE_TARGET_SCAN_H

#include "data/targets.h"

/* The two kinds of weights are inputs, with an entry per row. The other arrays are results, with an
 * entry per target, but for `missing_rows`: that has one per pattern, and missing_rows[0] is empty.
 */
typedef struct {
  const double *weights;
  const double *held_weights; /* a row's weight times the number of splits that hold it out */
  double *mean, *variance;
  double *checksums; /* NULL if none are requested */
  int *infinite, *pattern;
  int *missing_codes; /* the count of -9, if that is a missing-value code in the target, or 0 */
  Index *missing_rows;
  int pattern_count;
} TargetScan;

/* Rows of weight 0 are never missing rows. Only the source of `y` need be set. */
void scan_targets(Targets *y, TargetScan *scan);

#endif

/* How targets with missing rows are divided into batches, and by which route each is scored. */
#ifndef MANYRIDGE_PLAN_COST_H
#define MANYRIDGE_PLAN_COST_H

#include "cost/ridge/scoring_cost.h"

/* Targets that are scored on one row set by one method. With `own_rows` they share a pattern, and
 * the row set is made without its missing rows; otherwise it has all rows. */
typedef struct {
  Index targets; /* sorted by pattern */
  bool own_rows;
  Method method;
  double work;
} Batch;

typedef struct {
  Batch *batches;
  int count;
  double work;
} Plan;

/* The cheapest division of `targets` into batches. The first batch uses the rows of `base`, and may
 * be empty; each of the others has one pattern and its own rows. */
Plan plan_scoring(const RowSet *base, const Targets *y, Index targets, Workload workload);

/* Of `incomplete` targets, sorted by pattern, that PER_SPLIT scores on all rows: those for
 * downdate.h. `*left` gets the others. */
Index choose_downdated(const RowSet *row_set, const Targets *y, Index incomplete, Workload workload,
                       Index *left);

#endif

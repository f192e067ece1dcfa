/* The targets, read where they lie: an R matrix, or blocks of columns fetched on request. */
#ifndef MANYRIDGE_TARGETS_H
#define MANYRIDGE_TARGETS_H

#include "core/budget.h"
#include "data/design.h"

typedef struct {
  const Design *design;
  int count;
  Table table;
  /* Fetches a block, as rows x targets. It may call R, and the block before is no longer valid
   * afterwards. NULL when `table` holds every target. */
  Table (*read)(void *context, Index targets);
  void *context;
  int *column_of;         /* where each target of the current block is in `table` */
  const double *centre;   /* per target: taken off on reading; the intercept absorbs it */
  const double *variance; /* per target, over the held-out rows */
  const int
      *pattern; /* per target: 0 if it has every row, and otherwise its entry of `missing_rows` */
  const Index *missing_rows; /* per pattern, the ascending rows that it lacks */
} Targets;

/* The most targets that can be loaded at once. */
int targets_block(const Targets *y);
/* Makes at most targets_block() targets ready for targets_take(). Main thread only, unless the
 * targets are in memory. */
void targets_load(Targets *y, Index targets);

/* A new rows x targets matrix of loaded targets, centred and weighted, with 0 in their missing
 * rows. */
Matrix targets_take(const Targets *y, Index targets, Index rows);
/* The same as the caller gave them: not centred, not weighted, and with NaN in their missing rows.
 */
Matrix targets_take_raw(const Targets *y, Index targets, Index rows);

static inline Index targets_missing_rows(const Targets *y, int target) {
  return y->missing_rows[y->pattern[target]];
}

/* The root weights of `rows`, with 0 in the target's missing rows. */
static inline double *targets_factors(const Targets *y, int target, Index rows) {
  return design_observed_factors(y->design, rows, targets_missing_rows(y, target));
}

/* Rounding is relative to a target's `squares` on some rows of this total `weight`, and must stay
 * small beside its variance, which lacks the mean and what the covariates explain. */
bool target_tolerates_single(const Targets *y, int target, double squares, double weight);

/* `a`, in double precision unless all of these targets tolerate single. `values` is from
 * targets_take() on `rows`. */
Matrix limit_rounding_by_targets(Matrix a, const Targets *y, Index targets, Index rows,
                                 Matrix values);

/* Orders targets by pattern; `y` is the Targets. */
int compare_patterns(const void *y, int a, int b);

/* Runs `visit` on tiles of targets, as tasks of `work` operations per target. */
typedef void (*TileTask)(const void *context, Index tile);
void visit_tiles(TileTask visit, const void *context, Index targets, TileSize size, double work);

#endif

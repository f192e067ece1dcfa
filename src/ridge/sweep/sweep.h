/* Takes targets through candidates. It divides them into batches and sweeps, decomposes each
 * candidate, and can refit a target while the decomposition is at hand. What is computed on the way
 * is a method's: cross-validation, or the restricted likelihood. */
#ifndef MANYRIDGE_SWEEP_H
#define MANYRIDGE_SWEEP_H

#include "cost/ridge/plan_cost.h"
#include "ridge/solve/alpha_filter.h"
#include "ridge/solve/refit.h"

/* A target's best penalty so far. */
typedef struct {
  int candidate;
  double alpha;
} Setting;

typedef struct {
  const struct SweepMethod *method;
  const void *context; /* the method's own */
  RowSet base;
  Targets *y;
  Index targets; /* those with any rows */
  Matrix gammas; /* spaces x candidates */
  Alphas alphas; /* the spectra serve the least of them */
  /* Per candidate, the ascending targets that visit it; NULL for all of them. */
  const Index *visits;
  int skipped_first, skipped_last; /* so many candidates at each end are left to other runs */
  bool has_first;                  /* `first` is the base's spectrum for the first candidate */
  Spectrum first;
  bool has_shared_output; /* targets add to common sums, so batches must run in turn */
  Setting *settings;      /* per target; the method fills them */
  Refit *refit;           /* NULL for none. It gets the `settings` as targets are refitted */
  bool unit_duals;        /* dual coefficients go with alpha scaled to 1 */
} Schedule;

/* Some targets of one batch, on their way through every candidate. */
typedef struct {
  const Schedule *schedule;
  const RowSet *row_set;
  bool own_rows; /* the row set lacks these targets' missing rows, so they have all of its rows */
  Index targets; /* sorted by pattern */
  const Moments *moments; /* in the primal: of these targets, or NULL if they are not kept */
  int *slots;             /* for every target of the fit: its index in `targets` */
  int *spare_slots;       /* as many again, for moments_new() */
  void *state;            /* the method's own */
} Sweep;

/* What a method needs for a batch. */
typedef struct {
  bool spectrum;         /* of all the row set's rows, for each candidate */
  Splits moment_splits;  /* in the primal: the splits whose moments are needed too */
  double target_doubles; /* its own memory for each target of a sweep */
  /* If positive, `precompute` applies, and needs so much for a candidate beside the targets'. */
  double candidate_doubles;
  bool has_single_moments; /* the sweep's moments tolerate single precision */
  bool has_cache;          /* it keeps half of BUDGET_SWEEP from one sweep to the next */
} Requirements;

typedef struct SweepMethod {
  /* Divides the targets into batches that share their rows and their route. */
  Plan (*plan)(const Schedule *schedule, Index targets, Workload workload);
  /* Starts a batch, whose sweeps have no targets yet, and sets their `state`. */
  Requirements (*start)(Sweep *sweep, const Batch *batch);
  /* NULL, or called for each candidate before any of its group is evaluated. True if it can do
   * without the spectrum that the batch requires. */
  bool (*skips_spectrum)(const Sweep *sweep, int candidate, Index targets);
  /* NULL, or the part of `evaluate` that depends on no other candidate. A group's candidates may
   * call it side by side, and what it allocates lasts until they are evaluated. */
  void (*precompute)(const Sweep *sweep, int candidate, Index targets);
  /* Evaluates a candidate for `targets`, which are some of the sweep's. `whole` is its spectrum if
   * that was required and not skipped, and otherwise NULL. */
  void (*evaluate)(const Sweep *sweep, int candidate, Index targets, const Spectrum *whole);
} SweepMethod;

/* Of a sweep's targets, which are sorted by pattern, those that have all of its rows. */
Index select_complete(const Sweep *sweep, Index targets);

/* Makes a target's setting the penalty of its refit. False if it already was. */
bool adopt_setting(const Schedule *schedule, int target);

/* `fraction` is how much of the job this is, for the progress bar. */
void run_schedule(const Schedule *schedule, double fraction);

#endif

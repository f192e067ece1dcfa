/* The ridge engine's view of the lists that engine_args() in R/design.R makes. */
#ifndef MANYRIDGE_PROBLEM_H
#define MANYRIDGE_PROBLEM_H

#include "convert/features.h"
#include "ridge/metric/metric.h"
#include "ridge/sweep/sweep.h"
#include "ridge/uncertainty/new_rows.h"

/* Lives in scratch memory, since its parts point at each other. */
typedef struct {
  Design design;
  Targets y;
  RowSet row_set;
  Index targets; /* those that this call works on */
} Problem;

Design as_design(SEXP list);
Splits as_splits(SEXP list);
/* A name in the table of metrics, or an R function, which keeps the job's tasks on one thread. */
const Metric *metric_field(SEXP list);
Penalties as_penalties(SEXP list);
SEXP wrap_penalties(const Penalties *penalties);

NewRows as_new_rows(SEXP list, const Design *design);

/* Leaves one value on the protection stack, for the block of targets last read. */
Problem *as_problem(SEXP args);

/* Adds `terms` and, unless they are written to a file, `coefs` to `out`. */
Refit new_refit(Problem *problem, SEXP args, SEXP out);

/* For the candidates `gammas`, with a new_refit() if the flag `refit` is set. It has no method or
 * alphas yet. */
Schedule new_schedule(Problem *problem, SEXP args, SEXP out);

Matrix add_missing_matrix(SEXP list, const char *name, int rows, int cols);

#endif

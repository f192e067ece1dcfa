/* The choices among the ways to maximise the restricted likelihood, in the unit of units.h. */
#ifndef MANYRIDGE_REML_COST_H
#define MANYRIDGE_REML_COST_H

#include "cost/ridge/plan_cost.h"

/* The usual number of steps in a Newton run. */
enum { EXPECTED_STEPS = 4 };

/* One evaluation of the likelihood and its derivatives, from a Cholesky factor. */
double marginal_work(const RowSet *row_set);

/* For one target and candidate, with so many Newton `steps`. */
double reml_target_work(const RowSet *row_set, int missing_rows, double steps);

/* The targets that share the spectrum of all rows, and then a batch for each other pattern. */
Plan plan_reml(const RowSet *base, const Targets *y, Index targets, int candidates, double steps);

/* For a candidate of so many `spaces`: the most missing rows with which a target's step costs less
 * from a shared determinant than from its own factor. It is negative if none does. */
double choose_batched_missing_rows(const Training *training, int spaces);

/* The most nodes at which that determinant is worth evaluating, for `targets` with so many
 * `missing_rows` in all. */
double choose_determinant_nodes(const Training *training, int spaces, int targets,
                                double missing_rows);

#endif

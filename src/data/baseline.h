/* What each target's own rows allow, before any model is fitted: which combinations of the
 * unpenalised terms they cannot estimate, and the variance that cross-validation can explain. That
 * variance counts only the rows that some split scores, so that R2 compares it with errors on
 * exactly the same data. With covariates, R replaces it by the null model's error. */
#ifndef MANYRIDGE_BASELINE_H
#define MANYRIDGE_BASELINE_H

#include "data/held_rows.h"
#include "data/targets.h"

/* For targets that share a pattern of missing rows. `variances` has an entry for every target, and
 * holds the variance over all held-out rows; those that differ from it are replaced. False if no
 * split can score these targets. */
bool baseline_variances(const RowSet *row_set, Targets *y, Index targets, double *variances);

/* The combinations of the design's terms that cannot be estimated, because they are 0 on the row
 * set's rows outside `missing_rows`. The result is terms x combinations. */
Matrix unestimable_terms(const RowSet *row_set, Index missing_rows);

#endif

/* Entry points that come before a ridge fit: the scan of the targets, and what is made of x. */
#include <math.h>

#include "bridge/entries.h"
#include "bridge/problem.h"
#include "bridge/storage.h"
#include "convert/features.h"
#include "core/job.h"
#include "data/baseline.h"
#include "data/gram.h"
#include "data/target_scan.h"
#include "ridge/sweep/decorrelate.h"

SEXP scan_targets_body(SEXP args) {
  SEXP weights = field(args, "weights");
  Targets y = as_source(field(args, "targets"), Rf_length(weights));
  SEXP out = PROTECT(new_list((const char *[]){"mean", "variance", "infinite", "pattern",
                                               "missing_rows", "checksums", "missing_codes", ""}));
  TargetScan scan = {.weights = REAL_RO(weights),
                     .held_weights = REAL_RO(field(args, "held_weights")),
                     .mean = add_reals(out, "mean", y.count),
                     .variance = add_reals(out, "variance", y.count),
                     .infinite = add_ints(out, "infinite", y.count),
                     .missing_codes = add_ints(out, "missing_codes", y.count),
                     .pattern = add_ints(out, "pattern", y.count),
                     .missing_rows = NEW(Index, y.count + 1)};
  /* A matrix that is read in place is R's own, and cannot change. */
  if (y.read) scan.checksums = add_reals(out, "checksums", y.count);
  scan_targets(&y, &scan);
  SEXP missing_rows =
      set_field(out, "missing_rows", Rf_allocVector(VECSXP, scan.pattern_count - 1));
  for (int k = 1; k < scan.pattern_count; k++)
    SET_VECTOR_ELT(missing_rows, k - 1, wrap_index(scan.missing_rows[k]));
  UNPROTECT(2);
  return out;
}

SEXP gram_body(SEXP args) {
  const Kernel kernel = as_kernel(field(args, "pair"));
  const int n = kernel.right.rows;
  SEXP out = PROTECT(
      new_list((const char *[]){"gram", "average", "variance", "negative", "worst", "routes", ""}));
  const double *const root_weights = REAL_RO(field(args, "root_weights"));
  Gram gram = {.average = add_reals(out, "average", n)};
  progress_stage(1, (double)n * n * kernel.right.cols);
  if (flag_field(args, "thin")) {
    gram_describe(&kernel.right, root_weights, &gram);
  } else {
    gram.gram = add_matrix(out, "gram", n, n);
    gram_fill(&kernel, root_weights, flag_field(args, "may_be_indefinite"),
              flag_field(args, "centred"), &gram);
  }
  *add_reals(out, "variance", 1) = gram.variance;
  *add_reals(out, "worst", 1) = gram.worst;
  set_field(out, "negative", wrap_matrix(gram.negative));
  set_field(out, "routes", wrap_routes());
  UNPROTECT(1);
  return out;
}

SEXP gram_root_body(SEXP args) {
  return wrap_matrix(
      gram_root(as_matrix(field(args, "gram")), REAL_RO(field(args, "root_weights"))));
}

static SEXP wrap_levels(Levels levels, int rows) {
  SEXP out = PROTECT(new_list((const char *[]){"count", "of_row", "entries", ""}));
  *add_ints(out, "count", 1) = levels.count;
  set_field(out, "of_row", wrap_index((Index){levels.of_row, rows}));
  set_field(out, "entries", wrap_matrix(matrix_view((double *)levels.entries, rows, 1)));
  UNPROTECT(1);
  return out;
}

static SEXP wrap_row_set(const RowSet *row_set) {
  SEXP out = PROTECT(new_list((const char *[]){"basis", "to_terms", "aliased", "levels", "cross",
                                               "test_crosses", "rotation", "routes", ""}));
  set_field(out, "basis", wrap_matrix(row_set->basis.dense));
  set_field(out, "to_terms", wrap_matrix(row_set->to_terms));
  set_field(out, "aliased", wrap_matrix(row_set->aliased));
  if (row_set->basis.levels.count > 0)
    set_field(out, "levels", wrap_levels(row_set->basis.levels, row_set->design->row_count));
  if (is_primal(row_set->design)) set_field(out, "cross", wrap_matrix(row_set->cross));
  set_field(out, "routes", wrap_routes());
  if (row_set->rotation.data) set_field(out, "rotation", wrap_matrix(row_set->rotation));
  if (row_set->test_crosses) {
    SEXP crosses = set_field(out, "test_crosses", Rf_allocVector(VECSXP, row_set->splits.count));
    for (int k = 0; k < row_set->splits.count; k++)
      SET_VECTOR_ELT(crosses, k, wrap_matrix(row_set->test_crosses[k]));
  }
  UNPROTECT(1);
  return out;
}

/* What every later call of a fit shares: the basis of the terms and, in the primal, the
 * cross-products. */
SEXP prepare_body(SEXP args) {
  const Design design = as_design(field(args, "design"));
  progress_stage(1, (double)design.feature_count * design.feature_count * design.row_count);
  const RowSet row_set = row_set_new(&design, as_splits(field(args, "splits")));
  return wrap_row_set(&row_set);
}

SEXP unrotated_grid_body(SEXP args) {
  Problem *const problem = as_problem(args);
  bool is_cut = false;
  const Alphas alphas = unrotated_grid(&problem->row_set, REAL_RO(field(args, "reference")),
                                       &problem->y, problem->targets, &is_cut);
  SEXP out = PROTECT(new_list((const char *[]){"alphas", "is_cut", ""}));
  double *const values = add_reals(out, "alphas", alphas.count);
  for (int a = 0; a < alphas.count; a++) values[a] = alphas.at[a];
  set_field(out, "is_cut", Rf_ScalarLogical(is_cut));
  UNPROTECT(2);
  return out;
}

/* NULL if the prepared rows are to stay as they are. */
SEXP decorrelate_body(SEXP args) {
  RowSet *const row_set = &as_problem(args)->row_set;
  const double least_alpha = is_given(args, "least_alpha") ? real_field(args, "least_alpha") : NAN;
  SEXP out = decorrelate(row_set, REAL_RO(field(args, "reference")), least_alpha)
                 ? wrap_row_set(row_set)
                 : R_NilValue;
  UNPROTECT(1);
  return out;
}

SEXP baseline_body(SEXP args) {
  Problem *const problem = as_problem(args);
  Targets *const y = &problem->y;
  SEXP out = PROTECT(new_list((const char *[]){"variance", "scored", "unestimable", ""}));
  double *const variances = add_reals(out, "variance", y->count);
  int *const scored = add_ints(out, "scored", y->count);
  const int patterns = Rf_length(field(field(args, "targets"), "missing_rows")) + 1;
  SEXP unestimable = set_field(out, "unestimable", Rf_allocVector(VECSXP, patterns));
  for (int t = 0; t < y->count; t++) {
    variances[t] = y->variance[t];
    scored[t] = 0;
  }
  const RowSet row_set = problem->row_set;
  const Index sorted = index_sorted(problem->targets, compare_patterns, y);
  for (Index run = {0}; index_next_run(sorted, compare_patterns, y, &run);) {
    void *const mark = scratch_mark();
    const Matrix terms = unestimable_terms(&row_set, targets_missing_rows(y, run.at[0]));
    if (terms.cols > 0) SET_VECTOR_ELT(unestimable, y->pattern[run.at[0]], wrap_matrix(terms));
    const bool any_split =
        row_set.splits.count > 0 && baseline_variances(&row_set, y, run, variances);
    for (int t = 0; t < run.count; t++) scored[run.at[t]] = any_split;
    scratch_release(mark);
  }
  UNPROTECT(2);
  return out;
}

SEXP penalties_body(SEXP args) {
  const Penalties penalties = penalties_of_gammas(as_matrix(field(args, "gammas")));
  return wrap_penalties(&penalties);
}

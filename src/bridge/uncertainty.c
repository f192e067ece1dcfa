/* Entry points for the uncertainty of a ridge fit's predictions. */
#include "ridge/uncertainty/uncertainty.h"
#include "bridge/entries.h"
#include "bridge/problem.h"
#include "kernel/kernel.h"

SEXP kernel_diagonal_body(SEXP args) {
  const Kernel kernel = as_kernel(field(args, "pair"));
  SEXP out = PROTECT(Rf_allocVector(REALSXP, kernel.left.rows));
  kernel_diagonal(&kernel, index_range(0, kernel.left.rows), REAL(out));
  UNPROTECT(1);
  return out;
}

NewRows as_new_rows(SEXP list, const Design *design) {
  FittedSpace *const spaces = NEW_ZEROED(FittedSpace, design->spaces);
  int *const included = NEW(int, design->spaces);
  for (int s = 0; s < design->spaces; s++) {
    SEXP space = VECTOR_ELT(field(list, "spaces"), s);
    included[s] = !Rf_isNull(space);
    if (!included[s]) continue;
    spaces[s].kernel = as_kernel(field(space, "pair"));
    if (!is_given(space, "removed_left")) continue;
    spaces[s].removed_left = as_matrix(field(space, "removed_left"));
    spaces[s].removed_right = as_matrix(field(space, "removed_right"));
  }
  const Matrix terms = as_matrix(field(list, "terms"));
  return (NewRows){.design = design,
                   .count = terms.rows,
                   .spaces = spaces,
                   .included = included,
                   .terms = terms,
                   .diagonals = as_matrix(field(list, "diagonals")),
                   .leftovers = as_matrix(field(list, "leftovers"))};
}

SEXP uncertainty_body(SEXP args) {
  Problem *const problem = as_problem(args);
  NewRows rows = as_new_rows(field(args, "rows"), &problem->design);
  const int count = problem->y.count;
  SEXP out = PROTECT(new_list((const char *[]){"values", "summaries", "impossible", "routes", ""}));
  const Uncertainty uncertainty = {
      .rows = &rows,
      .y = &problem->y,
      .penalties = as_penalties(field(args, "penalties")),
      .predictions =
          is_given(args, "predictions") ? as_matrix(field(args, "predictions")) : (Matrix){0},
      .summaries = add_missing_matrix(out, "summaries", SUMMARY_COUNT, count),
      .values = add_missing_matrix(out, "values", rows.count, count),
      .impossible = add_ints(out, "impossible", rows.count)};
  assess_uncertainty(&uncertainty, &problem->row_set, problem->targets);
  mark_missing(uncertainty.values);
  set_field(out, "routes", wrap_routes());
  UNPROTECT(2);
  return out;
}

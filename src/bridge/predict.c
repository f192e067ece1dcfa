/* Entry points that use a ridge fit. */
#include "ridge/solve/predict.h"
#include "bridge/entries.h"
#include "bridge/problem.h"
#include "convert/features.h"
#include "linalg/products.h"

static FittedSpace as_fitted_space(SEXP list) {
  const Matrix coefs = as_matrix(field(list, "coefs"));
  FittedSpace space = {.kernel = as_kernel(field(list, "pair")),
                       .primal = flag_field(list, "primal"),
                       .coefs = coefs,
                       .average = REAL_RO(field(list, "average"))};
  if (space.primal) {
    space.coefs = matrix_rows(coefs, int_field(list, "offset"), space.kernel.left.cols);
    return space;
  }
  space.gammas = REAL_RO(field(list, "gammas"));
  if (is_given(list, "removed_left")) {
    space.removed_left = as_matrix(field(list, "removed_left"));
    space.removed_right = as_matrix(field(list, "removed_right"));
  }
  return space;
}

/* Slice k of a rows x targets x parts array. */
static Matrix part_of(double *array, int rows, int targets, int k) {
  return matrix_view(array + (size_t)k * (size_t)rows * (size_t)targets, rows, targets);
}

SEXP predict_body(SEXP args) {
  SEXP spaces = field(args, "spaces");
  const Matrix terms = as_matrix(field(args, "terms"));
  const Matrix term_coefs = as_matrix(field(args, "term_coefs"));
  const int rows = terms.rows, targets = term_coefs.cols, parts = int_field(args, "parts");
  SEXP out = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)rows * targets * parts));
  const Matrix last = part_of(REAL(out), rows, targets, parts - 1);
  for (int k = 0; k < parts - 1; k++) matrix_fill(part_of(REAL(out), rows, targets, k), 0);
  multiply(1, terms, PLAIN, term_coefs, PLAIN, 0, last);
  for (int s = 0; s < Rf_length(spaces) && rows > 0; s++) {
    const FittedSpace space = as_fitted_space(VECTOR_ELT(spaces, s));
    const int number = parts > 1 ? int_field(VECTOR_ELT(spaces, s), "part") : 1;
    const Matrix part = part_of(REAL(out), rows, targets, number - 1);
    space_predict(&space, part);
    if (parts > 1) space_centre_part(&space, part, last);
  }
  UNPROTECT(1);
  return out;
}

SEXP primal_coefs_body(SEXP args) {
  SEXP spaces = field(args, "spaces");
  const int features = int_field(args, "features"), targets = int_field(args, "targets");
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, features, targets));
  const Matrix coefs = matrix_view(REAL(out), features, targets);
  for (int s = 0, first = 0; s < Rf_length(spaces); s++) {
    const FittedSpace space = as_fitted_space(VECTOR_ELT(spaces, s));
    space_primal_coefs(&space, matrix_rows(coefs, first, space.kernel.right.cols));
    first += space.kernel.right.cols;
  }
  UNPROTECT(1);
  return out;
}

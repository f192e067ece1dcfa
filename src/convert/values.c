#include "convert/values.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "core/routes.h"

void refuse_field(const char *name, const char *problem) {
  Rf_error("Internal error in manyridge: the field `%s` %s.", name, problem);
}

static R_xlen_t position(SEXP list, const char *name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return i;
  refuse_field(name, "is missing");
}

SEXP field(SEXP list, const char *name) {
  return VECTOR_ELT(list, position(list, name));
}

bool is_given(SEXP list, const char *name) {
  return field(list, name) != R_NilValue;
}

double real_field(SEXP list, const char *name) {
  SEXP value = field(list, name);
  if (!Rf_isNumeric(value) || Rf_length(value) != 1 || ISNAN(Rf_asReal(value)))
    refuse_field(name, "is not a number");
  return Rf_asReal(value);
}

int int_field(SEXP list, const char *name) {
  const double value = real_field(list, name);
  if (!(fabs(value) <= INT_MAX) || value != floor(value)) refuse_field(name, "is not an integer");
  return (int)value;
}

bool flag_field(SEXP list, const char *name) {
  SEXP value = field(list, name);
  if (!Rf_isLogical(value) || Rf_length(value) != 1 || Rf_asLogical(value) == NA_LOGICAL)
    refuse_field(name, "is not TRUE or FALSE");
  return Rf_asLogical(value);
}

const char *string_field(SEXP list, const char *name) {
  SEXP value = field(list, name);
  if (!Rf_isString(value) || Rf_length(value) != 1) refuse_field(name, "is not a string");
  return Rf_translateChar(STRING_ELT(value, 0));
}

int option_field(SEXP list, const char *name, const char *const *options, int count) {
  const char *const given = string_field(list, name);
  for (int i = 0; i < count; i++)
    if (strcmp(options[i], given) == 0) return i;
  refuse_field(name, "names no known option");
}

Matrix as_matrix(SEXP x) {
  return matrix_view((double *)REAL_RO(x), Rf_nrows(x), Rf_ncols(x));
}

Table as_table(SEXP x) {
  Table table = {.rows = Rf_nrows(x), .cols = Rf_ncols(x)};
  if (TYPEOF(x) == REALSXP)
    table.real = REAL_RO(x);
  else
    table.integer = TYPEOF(x) == LGLSXP ? LOGICAL_RO(x) : INTEGER_RO(x);
  return table;
}

Index as_index(SEXP x) {
  const int count = Rf_length(x);
  int *const at = NEW(int, count);
  if (count > 0) INTEGER_GET_REGION(x, 0, count, at);
  for (int i = 0; i < count; i++) at[i]--;
  return (Index){at, count};
}

SEXP new_list(const char **names) {
  return Rf_mkNamed(VECSXP, names);
}

SEXP set_field(SEXP list, const char *name, SEXP value) {
  PROTECT(value);
  SET_VECTOR_ELT(list, position(list, name), value);
  UNPROTECT(1);
  return value;
}

Matrix add_matrix(SEXP list, const char *name, int rows, int cols) {
  return matrix_view(REAL(set_field(list, name, Rf_allocMatrix(REALSXP, rows, cols))), rows, cols);
}

double *add_reals(SEXP list, const char *name, int count) {
  return REAL(set_field(list, name, Rf_allocVector(REALSXP, count)));
}

int *add_ints(SEXP list, const char *name, int count) {
  return INTEGER(set_field(list, name, Rf_allocVector(INTSXP, count)));
}

SEXP wrap_routes(void) {
  int count = 0;
  for (Route route = 0; route < ROUTE_COUNT; route++) count += route_was_taken(route);
  SEXP out = PROTECT(Rf_allocVector(STRSXP, count));
  for (Route route = 0, at = 0; route < ROUTE_COUNT; route++)
    if (route_was_taken(route)) SET_STRING_ELT(out, at++, Rf_mkChar(ROUTE_NAMES[route]));
  UNPROTECT(1);
  return out;
}

SEXP wrap_index(Index index) {
  SEXP out = Rf_allocVector(INTSXP, index.count);
  for (int i = 0; i < index.count; i++) INTEGER(out)[i] = index.at[i] + 1;
  return out;
}

SEXP wrap_matrix(Matrix a) {
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, a.rows, a.cols));
  matrix_copy(a, matrix_view(REAL(out), a.rows, a.cols));
  UNPROTECT(1);
  return out;
}

void mark_missing(Matrix a) {
  for (int j = 0; j < a.cols; j++)
    for (int i = 0; i < a.rows; i++)
      if (ISNAN(AT(a, i, j))) AT(a, i, j) = NA_REAL;
}

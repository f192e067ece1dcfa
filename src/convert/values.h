/* Between R's values and the plain C views that the rest of the code uses. R has already checked
 * what the user gave; the checks here catch a mistake in the package itself. Indices count from 1
 * in R and from 0 in C. */
#ifndef MANYRIDGE_VALUES_H
#define MANYRIDGE_VALUES_H

#include <Rinternals.h>
#include <stdbool.h>

#include "array/table.h"
#include "core/worker.h"

/* A field that is absent, or of the wrong kind, is an error. One that is optional must be there as
 * NULL, which is what is_given() asks about. */
SEXP field(SEXP list, const char *name);
bool is_given(SEXP list, const char *name);
double real_field(SEXP list, const char *name);
int int_field(SEXP list, const char *name);
bool flag_field(SEXP list, const char *name);
const char *string_field(SEXP list, const char *name);

/* The position among `count` `options` of the string in a field. */
int option_field(SEXP list, const char *name, const char *const *options, int count);
#define OPTION_FIELD(list, name, options)                                                          \
  option_field(list, name, options, sizeof(options) / sizeof *(options))

/* The error for a list that R should not have sent. */
NO_RETURN void refuse_field(const char *name, const char *problem);

/* A view of a double matrix, or of a vector as one column. Inputs must only be read through it. */
Matrix as_matrix(SEXP x);
Table as_table(SEXP x);
Index as_index(SEXP x);

/* `names` ends with "". Each add_*() puts a new element in such a list, which protects it. */
SEXP new_list(const char **names);
SEXP set_field(SEXP list, const char *name, SEXP value);
Matrix add_matrix(SEXP list, const char *name, int rows, int cols);
double *add_reals(SEXP list, const char *name, int count);
int *add_ints(SEXP list, const char *name, int count);

/* The names of the routes that the job has taken so far. */
SEXP wrap_routes(void);

SEXP wrap_index(Index index);
SEXP wrap_matrix(Matrix a);

/* R prints NaN and NA differently, and a result that is undefined is NA. */
void mark_missing(Matrix a);

#endif

/* Entry points for inducing points, which ridge and CCA share. */
#include "kernel/inducing.h"

#include <string.h>

#include "bridge/entries.h"
#include "convert/features.h"
#include "kernel/point_root.h"

SEXP choose_inducing_body(SEXP args) {
  const Kernel kernel = as_kernel(field(args, "pair"));
  return wrap_index(
      choose_inducing(&kernel, as_index(field(args, "rows")), as_matrix(field(args, "draws"))));
}

/* What an Inducing needs, from the kernel among the points. */
SEXP point_root_body(SEXP args) {
  const PointRoot found = point_root(matrix_clone(as_matrix(field(args, "gram"))), false);
  SEXP out =
      PROTECT(new_list((const char *[]){"root", "means", "variance", "least", "negativity", ""}));
  memcpy(add_reals(out, "means", found.root.rows), found.means, found.root.rows * sizeof(double));
  *add_reals(out, "variance", 1) = found.variance;
  set_field(out, "root", wrap_matrix(found.root));
  *add_reals(out, "least", 1) = found.least;
  *add_reals(out, "negativity", 1) = found.negativity;
  UNPROTECT(1);
  return out;
}

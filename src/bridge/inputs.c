/* Entry points that every model shares: the machine, column summaries and kernel matrices. */
#include "bridge/entries.h"
#include "convert/features.h"
#include "core/blas_library.h"
#include "core/job.h"
#include "cuda/library.h"
#include "linalg/single.h"

static SEXP wrap_blas(void) {
  SEXP out = PROTECT(new_list(
      (const char *[]){"name", "file", "tuned", "single", "threads", "tasks", "device", ""}));
  set_field(out, "name", Rf_mkString(blas_name()));
  set_field(out, "file", Rf_mkString(blas_file()));
  set_field(out, "tuned", Rf_ScalarLogical(blas_is_tuned()));
  set_field(out, "single", Rf_ScalarLogical(single_available()));
  *add_ints(out, "threads", 1) = job_blas_threads();
  *add_ints(out, "tasks", 1) = job_workers();
  set_field(out, "device", Rf_mkString(job_device() ? cuda.device_name : "cpu"));
  UNPROTECT(1);
  return out;
}

SEXP machine_body(SEXP args) {
  (void)args;
  SEXP out =
      PROTECT(new_list((const char *[]){"memory", "threads", "library_seconds", "blas", ""}));
  set_field(out, "blas", wrap_blas());
  *add_reals(out, "memory", 1) = get_process_memory_limit();
  *add_ints(out, "threads", 1) = job_threads();
  *add_reals(out, "library_seconds", 1) = library_seconds();
  UNPROTECT(1);
  return out;
}

SEXP column_spreads_body(SEXP args) {
  const Features x = as_raw_features(field(args, "x"));
  Spread *const spreads = NEW(Spread, x.cols);
  features_spreads(&x, REAL_RO(field(args, "weights")), spreads);
  SEXP out = PROTECT(new_list((const char *[]){"mean", "squares", "non_finite", "infinite", ""}));
  double *const mean = add_reals(out, "mean", x.cols);
  double *const squares = add_reals(out, "squares", x.cols);
  double *const non_finite = add_reals(out, "non_finite", x.cols);
  double *const infinite = add_reals(out, "infinite", x.cols);
  for (int j = 0; j < x.cols; j++) {
    mean[j] = spreads[j].mean;
    squares[j] = spreads[j].squares;
    non_finite[j] = spreads[j].missing + spreads[j].infinite;
    infinite[j] = spreads[j].infinite;
  }
  UNPROTECT(1);
  return out;
}

SEXP read_features_body(SEXP args) {
  const Features x = as_raw_features(field(args, "x"));
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, x.rows, x.cols));
  const Matrix values = matrix_view(REAL(out), x.rows, x.cols);
  features_fill(&x, index_range(0, x.rows), 0, NULL, values);
  if (x.form->in_file) mark_missing(values);
  UNPROTECT(1);
  return out;
}

SEXP kernel_matrix_body(SEXP args) {
  SEXP pair = field(args, "pair");
  const Kernel kernel = as_kernel(pair);
  const Index left = index_range(0, kernel.left.rows);
  const Index right = index_range(0, kernel.right.rows);
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, left.count, right.count));
  const Matrix values = matrix_view(REAL(out), left.count, right.count);
  if (flag_field(args, "symmetric"))
    kernel_gram(&kernel, left, values);
  else
    kernel_block(&kernel, left, right, values);
  UNPROTECT(1);
  return out;
}

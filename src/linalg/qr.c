#include "linalg/qr.h"

#include "linalg/fortran.h"

/* Working space per column: LAPACK's blocked code needs its block size, which is below this. */
enum { WORK_PER_COLUMN = 64 };

static void check(int info) {
  if (info != 0) fail(FAILURE_NUMERIC, info);
}

double *factor_qr(Matrix a) {
  const int size = WORK_PER_COLUMN * max_int(a.rows, a.cols);
  double *const tau = NEW(double, a.rows), *const work = NEW(double, size);
  int info = 0;
  METERED(3.0 * a.rows * a.cols * a.cols,
          F77_CALL(dgeqrf)(&a.rows, &a.cols, a.data, &a.stride, tau, work, &size, &info));
  check(info);
  return tau;
}

double *factor_pivoted_qr(Matrix a, int *pivots) {
  const int size = (WORK_PER_COLUMN + 2) * (a.cols + 1);
  double *const tau = NEW(double, a.cols), *const work = NEW(double, size);
  int info = 0;
  for (int j = 0; j < a.cols; j++) pivots[j] = 0;
  METERED(2.0 * a.rows * a.cols * min_int(a.rows, a.cols),
          F77_CALL(dgeqp3)(&a.rows, &a.cols, a.data, &a.stride, pivots, tau, work, &size, &info));
  check(info);
  for (int j = 0; j < a.cols; j++) pivots[j]--;
  return tau;
}

void form_q(Matrix a, int count, const double *tau) {
  const int size = WORK_PER_COLUMN * max_int(a.cols, 1);
  double *const work = NEW(double, size);
  int info = 0;
  METERED(3.0 * a.rows * a.cols * count,
          F77_CALL(dorgqr)(&a.rows, &a.cols, &count, a.data, &a.stride, tau, work, &size, &info));
  check(info);
}

void complete_basis(Matrix a, int given) {
  void *const mark = scratch_mark();
  form_q(a, given, factor_qr(matrix_cols(a, 0, given)));
  scratch_release(mark);
}

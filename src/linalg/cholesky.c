#include "linalg/cholesky.h"

#include <math.h>

#include "core/tasks.h"
#include "linalg/fortran.h"

/* Below this order the pieces of a factorisation are too small to share. */
enum { MIN_SHARED_ORDER = 128 };

typedef struct {
  Matrix factor, b;
  Op op;
} Solve;

/* Some rows of b = b L'^-1. */
static void solve_rows(void *context, int first, int count) {
  const Solve *const s = context;
  const double one = 1;
  METERED((double)count * s->b.cols * s->b.cols,
          F77_CALL(dtrsm)("R", "L", "T", "N", &count, &s->b.cols, &one, s->factor.data,
                          &s->factor.stride, s->b.data + first,
                          &s->b.stride FCONE FCONE FCONE FCONE));
}

/* Nearly all of the work then lies in a solve and a product, which our tasks can share. */
static bool cholesky_by_halves(Matrix a) {
  const int half = a.rows / 2, rest = a.rows - half;
  Solve below = {matrix_block(a, 0, 0, half, half), matrix_block(a, half, 0, rest, half),
                 TRANSPOSED};
  const Matrix corner = matrix_block(a, half, half, rest, rest);
  if (!cholesky(below.factor)) return false;
  run_slices(solve_rows, &below, rest, (double)rest * half * half);
  multiply_self(-1, below.b, PLAIN, 1, corner);
  return cholesky(corner);
}

bool cholesky(Matrix a) {
  bool is_definite = false;
  if (offload_cholesky(a, &is_definite)) return is_definite;
  if (a.rows >= MIN_SHARED_ORDER && sharing_workers(cholesky_work(a.rows)) > 1)
    return cholesky_by_halves(a);
  int info = 0;
  if (a.rows > 0)
    METERED(cholesky_work(a.rows), F77_CALL(dpotrf)("L", &a.rows, a.data, &a.stride, &info FCONE));
  return info == 0;
}

bool cholesky_checked(Matrix a, double relative, double absolute) {
  void *const mark = scratch_mark();
  double *const least = NEW(double, a.rows);
  for (int i = 0; i < a.rows; i++) least[i] = relative * AT(a, i, i) + absolute;
  bool is_well_conditioned = cholesky(a);
  for (int i = 0; i < a.rows && is_well_conditioned; i++)
    is_well_conditioned = AT(a, i, i) * AT(a, i, i) >= least[i];
  scratch_release(mark);
  return is_well_conditioned;
}

static void solve_columns(void *context, int first, int count) {
  const Solve *const s = context;
  const Matrix factor = s->factor, b = matrix_cols(s->b, first, count);
  const char *const code = s->op == PLAIN ? "N" : "T";
  const double one = 1, work = (double)b.rows * b.rows * b.cols;
  const int step = 1;
  if (b.cols == 1)
    METERED(work, F77_CALL(dtrsv)("L", code, "N", &b.rows, factor.data, &factor.stride, b.data,
                                  &step FCONE FCONE FCONE));
  else
    METERED(work, F77_CALL(dtrsm)("L", "L", code, "N", &b.rows, &b.cols, &one, factor.data,
                                  &factor.stride, b.data, &b.stride FCONE FCONE FCONE FCONE));
}

void triangular_solve(Matrix factor, Op op, Matrix b) {
  if (b.rows == 0 || b.cols == 0) return;
  Solve solve = {factor, b, op};
  run_slices(solve_columns, &solve, b.cols, (double)b.rows * b.rows * b.cols);
}

void cholesky_solve(Matrix factor, Matrix b) {
  triangular_solve(factor, PLAIN, b);
  triangular_solve(factor, TRANSPOSED, b);
}

void cholesky_invert_lower(Matrix factor) {
  if (factor.rows == 0) return;
  int info = 0;
  METERED(2 * cholesky_work(factor.rows),
          F77_CALL(dpotri)("L", &factor.rows, factor.data, &factor.stride, &info FCONE));
  if (info != 0) fail(FAILURE_NUMERIC, info);
}

void cholesky_invert(Matrix factor) {
  cholesky_invert_lower(factor);
  matrix_mirror(factor);
}

double cholesky_log_determinant(Matrix factor) {
  double sum = 0;
  for (int i = 0; i < factor.rows; i++) sum += 2 * log(AT(factor, i, i));
  return sum;
}

#include "linalg/triangular.h"

#include "core/tasks.h"
#include "linalg/fortran.h"

typedef struct {
  Matrix factor, b;
  Op op;
} Triangular;

static void multiply_columns(void *context, int first, int count) {
  const Triangular *const t = context;
  const double one = 1;
  METERED((double)t->b.rows * t->b.rows * count,
          F77_CALL(dtrmm)("L", "L", t->op == PLAIN ? "N" : "T", "N", &t->b.rows, &count, &one,
                          t->factor.data, &t->factor.stride, column(t->b, first),
                          &t->b.stride FCONE FCONE FCONE FCONE));
}

void triangular_multiply(Matrix factor, Op op, Matrix b) {
  if (b.rows == 0 || b.cols == 0) return;
  Triangular t = {factor, b, op};
  run_slices(multiply_columns, &t, b.cols, (double)b.rows * b.rows * b.cols);
}

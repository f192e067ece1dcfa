#include "ridge/search/bfgs.h"

#include <math.h>

#include "array/matrix.h"

/* The score flattens out in delta, so a model of it is trusted only this far. */
static const double FIRST_STEP = 1, LONGEST_STEP = 3;
/* A step this short changes a penalty by a tenth of a percent. */
static const double SHORTEST_STEP = 1e-3;

enum { STARTED, SCORE, CURVED, SCALARS };

typedef struct {
  double *scalars, *point, *gradient, *step;
  Matrix inverse; /* of minus the Hessian */
} BfgsState;

int bfgs_state_size(int spaces) {
  return SCALARS + spaces * (3 + spaces);
}

static double longest(const double *values, int count) {
  double most = 0;
  for (int i = 0; i < count; i++) most = fmax(most, fabs(values[i]));
  return most;
}

static void learn_curvature(const BfgsState *bfgs, const double *gradient) {
  const int n = bfgs->inverse.rows;
  const double *const step = bfgs->step;
  double *const change = NEW(double, n), *const image = NEW(double, n);
  for (int i = 0; i < n; i++) change[i] = bfgs->gradient[i] - gradient[i];
  const double bend = vector_dot(step, change, n), size = vector_dot(change, change, n);
  if (!(bend > 1e-8 * sqrt(size * vector_dot(step, step, n)))) {
    /* The slope steepened, so the step was too timid. */
    vector_scale(bfgs->inverse.data, n * n, 2);
    return;
  }
  if (bfgs->scalars[CURVED] == 0) {
    matrix_fill(bfgs->inverse, 0);
    matrix_add_diagonal(bfgs->inverse, vector_dot(step, step, n) / bend);
    bfgs->scalars[CURVED] = 1;
  }
  for (int i = 0; i < n; i++) image[i] = vector_dot(column(bfgs->inverse, i), change, n);
  const double along = (1 + vector_dot(change, image, n) / bend) / bend;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      AT(bfgs->inverse, i, j) +=
          along * step[i] * step[j] - (image[i] * step[j] + step[i] * image[j]) / bend;
}

/* True if the next step promises too little, and the last one gave too little. */
static bool accept(const BfgsState *bfgs, double score, const double *gradient, const double *trial,
                   double tolerance) {
  const int n = bfgs->inverse.rows;
  const bool started = bfgs->scalars[STARTED] != 0;
  const double gained = started ? score - bfgs->scalars[SCORE] : 0;
  if (started)
    learn_curvature(bfgs, gradient);
  else
    matrix_add_diagonal(bfgs->inverse, FIRST_STEP / fmax(longest(gradient, n), 1e-100));
  bfgs->scalars[STARTED] = 1;
  bfgs->scalars[SCORE] = score;
  for (int i = 0; i < n; i++) {
    bfgs->point[i] = trial[i];
    bfgs->gradient[i] = gradient[i];
    bfgs->step[i] = vector_dot(column(bfgs->inverse, i), gradient, n);
  }
  vector_scale(bfgs->step, n, fmin(1, LONGEST_STEP / longest(bfgs->step, n)));
  return !(vector_dot(bfgs->step, gradient, n) >= tolerance || gained >= 10 * tolerance);
}

/* Shortens the step to the top of the parabola through both ends. */
static bool backtrack(const BfgsState *bfgs, double score, double tolerance) {
  const int n = bfgs->inverse.rows;
  const double promised = vector_dot(bfgs->step, bfgs->gradient, n);
  const double top = promised / (2 * (promised + bfgs->scalars[SCORE] - score));
  const double fraction = fmax(0.1, fmin(0.5, top));
  vector_scale(bfgs->step, n, fraction);
  return fraction * promised < tolerance || longest(bfgs->step, n) < SHORTEST_STEP;
}

Move bfgs_step(double *state, int spaces, double score, const double *gradient, double tolerance,
               double *trial) {
  void *const mark = scratch_mark();
  const Matrix vectors = matrix_view(state + SCALARS, spaces, 3 + spaces);
  const BfgsState bfgs = {state, column(vectors, 0), column(vectors, 1), column(vectors, 2),
                          matrix_cols(vectors, 3, spaces)};
  Move move = {state[STARTED] == 0 || score > state[SCORE], false};
  move.finished = move.accepted ? accept(&bfgs, score, gradient, trial, tolerance)
                                : backtrack(&bfgs, score, tolerance);
  for (int i = 0; i < spaces; i++) trial[i] = bfgs.point[i] + bfgs.step[i];
  scratch_release(mark);
  return move;
}

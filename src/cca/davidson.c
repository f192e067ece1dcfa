/* Each step solves the problem within a subspace, and adds the preconditioned residuals to it. The
 * preconditioner is the inverse of shift D - G + P or, in the dual form, of K + P for each view. */
#include "cca/davidson.h"

#include <math.h>

#include "cca/subspace.h"
#include "linalg/cholesky.h"

/* Spare components keep a close neighbour of the last one from slowing it, or hiding behind it. */
enum { SPARE_COMPONENTS = 5, CAPACITY_BLOCKS = 7, RESTART_BLOCKS = 3 };

/* A component is done when its next correction is this small beside it. The loss is then right to
 * about the square of that. */
static const double TOLERANCE = 1e-8;
/* One with a negative eigenvalue ends as zero, so only that sign must be sure. This is its
 * tolerance, as a fraction of the eigenvalue, up to 1. */
static const double SIGN_TOLERANCE = 1e-4;

typedef struct {
  Subspace subspace;
  Matrix factor;
  Components best;
  Matrix residuals, steps;
  int *gained; /* per view */
} Iteration;

int davidson_block(int components) {
  return components + SPARE_COMPONENTS;
}

int davidson_capacity(int components) {
  return CAPACITY_BLOCKS * davidson_block(components);
}

/* (K + P) step = residual, so the step's image is had without a product. It replaces the residual.
 */
static void precondition_view(void *context, int view) {
  const Iteration *const iteration = context;
  const Pencil *const pencil = iteration->subspace.pencil;
  const Matrix steps = view_rows(pencil, view, iteration->steps);
  const Matrix residuals = view_rows(pencil, view, iteration->residuals);
  /* K sends a constant to 0, so one would linger unseen and drown the steps as they shrink. */
  matrix_centre_cols(residuals);
  matrix_copy(residuals, steps);
  cholesky_solve(pencil->factors[view], steps);
  matrix_add(-pencil->penalty[pencil->start[view]], steps, residuals);
}

static void precondition(Iteration *iteration) {
  const Pencil *const pencil = iteration->subspace.pencil;
  if (pencil->factors) {
    for_each_view(pencil->views, pencil_order(pencil), precondition_view, iteration);
    return;
  }
  matrix_copy(iteration->residuals, iteration->steps);
  cholesky_solve(iteration->factor, iteration->steps);
}

static bool is_converged(const Iteration *iteration, int count) {
  const Pencil *const pencil = iteration->subspace.pencil;
  for (int j = 0; j < count; j++) {
    const double value = iteration->best.values[j], *const left = column(iteration->residuals, j);
    const double *const right = pencil->factors ? left : column(iteration->steps, j);
    const double size = pencil->factors ? 1 : pencil_shift(pencil) - value;
    const double change = vector_dot(left, right, pencil_order(pencil)) / size;
    const double tolerance = fmax(TOLERANCE, SIGN_TOLERANCE * fmin(1, -value));
    if (!isfinite(value) || !(change <= tolerance * tolerance)) return false;
  }
  return true;
}

static void grow_view(void *context, int view) {
  Iteration *const iteration = context;
  const Pencil *const pencil = iteration->subspace.pencil;
  const Matrix steps = view_rows(pencil, view, iteration->steps);
  const Span fresh = pencil->factors ? (Span){steps, view_rows(pencil, view, iteration->residuals)}
                                     : span_of(pencil, view, steps);
  iteration->gained[view] = subspace_add(&iteration->subspace, view, fresh);
}

/* False if there was nothing new to add. */
static bool grow(Iteration *iteration) {
  Subspace *const subspace = &iteration->subspace;
  const int block = iteration->steps.cols;
  int widest = 0, gained = 0;
  for (int view = 0; view < subspace->pencil->views; view++)
    widest = max_int(widest, subspace->spans[view].vectors.cols);
  if (widest + block > subspace->capacity &&
      !subspace_restart(subspace, RESTART_BLOCKS * block, false))
    return false;
  for_each_view(subspace->pencil->views, pencil_order(subspace->pencil), grow_view, iteration);
  for (int view = 0; view < subspace->pencil->views; view++) gained += iteration->gained[view];
  return gained > 0;
}

static bool iterate(Iteration *iteration, int count, int max_steps) {
  Subspace *const subspace = &iteration->subspace;
  fill_arbitrary(iteration->residuals);
  precondition(iteration);
  bool confirming = false;
  for (int step = 0; step < max_steps; step++) {
    if (!confirming && !grow(iteration)) return false;
    if (!subspace_solve(subspace, iteration->best, iteration->residuals)) return false;
    precondition(iteration);
    const bool converged = is_converged(iteration, count);
    if (converged && confirming) return true;
    /* Images gather rounding error as they are combined, so fresh ones have the last word. */
    confirming = converged;
    if (confirming && !subspace_restart(subspace, iteration->steps.cols, true)) return false;
  }
  return false;
}

bool solve_davidson(const Pencil *pencil, Matrix factor, int max_steps, Components out) {
  void *const mark = scratch_mark();
  const int order = pencil_order(pencil), count = out.vectors.cols, block = davidson_block(count);
  Iteration iteration = {subspace_new(pencil, davidson_capacity(count)),
                         factor,
                         components_new(order, block),
                         matrix_new(order, block),
                         matrix_new(order, block),
                         NEW(int, pencil->views)};
  const bool converged = iterate(&iteration, count, max_steps);
  matrix_copy(matrix_cols(iteration.best.vectors, 0, count), out.vectors);
  for (int j = 0; j < count; j++) out.values[j] = iteration.best.values[j];
  /* The scores hardly see the part of b where K is tiny, but distant new rows do. One more step
   * settles that part exactly. */
  if (converged && pencil->factors)
    matrix_add(1, matrix_cols(iteration.steps, 0, count), out.vectors);
  scratch_release(mark);
  return converged;
}

/* With a small alpha the model's own loss is too flat to steer by. The search minimises span_loss()
 * of the inverted pencil instead, which is least on the same span. It runs in rounds, and after
 * each the residual decides whether to go on: the optimiser's own verdict is never used. */
#include "cca/lbfgs.h"

#include <R_ext/Applic.h>
#include <R_ext/Memory.h>
#include <float.h>
#include <limits.h>
#include <math.h>

#include "cca/span_loss.h"
#include "cca/subspace.h"
#include "linalg/cholesky.h"

enum { CORRECTIONS = 10, MESSAGE_LENGTH = 100, FIRST_ROUND = 25 };

/* The inverted matrix is singular where a view has no variance. Its diagonal is raised by this
 * fraction of the eigenvalue at which a component becomes zero, which moves no eigenvector. */
static const double LIFT = 0.01;
/* The rounding error of a product with that matrix, as a fraction of its largest eigenvalue. */
static const double ROUNDING = 256 * DBL_EPSILON;
/* A residual that proves too little must fall by this factor before the proof is tried again. */
static const double TIGHTENING = 0.01;

typedef struct {
  Anchor anchor;
  Matrix step, gradient; /* order by components */
  double zero_value;     /* a component whose value is no larger ends as zero */
} Search;

static double loss_at(int count, double *point, void *context) {
  const Search *const search = context;
  (void)count;
  const Matrix step = matrix_view(point, search->step.rows, search->step.cols);
  const double loss = span_loss(&search->anchor, step, search->gradient);
  if (!isfinite(loss)) fail(FAILURE_NUMERIC, 1);
  return loss;
}

/* lbfgsb() asks for the gradient straight after the loss at the same point. */
static void last_gradient(int count, double *point, double *gradient, void *context) {
  const Matrix known = ((const Search *)context)->gradient;
  (void)count;
  (void)point;
  matrix_copy(known, matrix_view(gradient, known.rows, known.cols));
}

/* Descends until the residual is within `target`, and returns a bound on the iterations taken. */
static int run_round(Search *search, int max_iterations, double target) {
  void *const mark = scratch_mark();
  /* lbfgsb() counts its workspace, about 2 CORRECTIONS + 4 times the point, in an int. */
  const double workspace = (2.0 * CORRECTIONS + 5) * search->step.rows * search->step.cols;
  if (workspace > INT_MAX) fail(FAILURE_MEMORY, workspace * sizeof(double));
  const int count = search->step.rows * search->step.cols;
  double *const no_bounds = NEW_ZEROED(double, count), loss = 0;
  int status = 0, losses = 0, gradients = 0;
  char message[MESSAGE_LENGTH];
  matrix_fill(search->step, 0);
  const void *const r_memory = vmaxget();
  /* lbfgsb() bounds the gradient's largest entry, and takes one iteration more than it is given. */
  lbfgsb(count, CORRECTIONS, search->step.data, no_bounds, no_bounds, NEW_ZEROED(int, count), &loss,
         loss_at, last_gradient, &status, search, 0, target / sqrt(count), &losses, &gradients,
         max_iterations - 1, message, 0, 1);
  vmaxset(r_memory);
  move_anchor(&search->anchor, search->step);
  scratch_release(mark);
  return max_int(1, min_int(losses, max_iterations));
}

/* The length of B u / value - u over the first `count` components together. */
static double relative_residual(const Anchor *anchor, int count) {
  double squares = 0;
  for (int j = 0; j < count; j++)
    for (int i = 0; i < anchor->vectors.rows; i++) {
      const double entry = AT(anchor->images, i, j) / anchor->values[j] - AT(anchor->vectors, i, j);
      squares += entry * entry;
    }
  return sqrt(squares);
}

/* True only if B has at most `count` eigenvalues above `bound`: taking that many directions out of
 * B can bring no more than that many below it. */
static bool rest_is_below(const Anchor *anchor, int count, double bound) {
  void *const mark = scratch_mark();
  const Matrix rest = matrix_zeros(anchor->b.rows, anchor->b.cols);
  matrix_add(-1, anchor->b, rest);
  multiply(1, matrix_cols(anchor->images, 0, count), PLAIN, matrix_cols(anchor->vectors, 0, count),
           TRANSPOSED, 1, rest);
  matrix_add_diagonal(rest, bound);
  const bool below = cholesky(rest);
  scratch_release(mark);
  return below;
}

/* A saddle point has no residual either, and on a flat loss a small one says little. The angle to
 * the best span is at most the residual over the gap to the other eigenvalues, so that gap is
 * checked. Once the residual is rounding error, eigenvalues as close as that are tied. */
static bool is_best_span(const Search *search, int nonzero, double residual, double rounding,
                         double angle) {
  const Anchor *const anchor = &search->anchor;
  const double gap = residual > rounding ? residual / angle : -2 * rounding;
  double bound = nonzero > 0 ? anchor->values[nonzero - 1] * (1 - gap) : INFINITY;
  if (nonzero < anchor->vectors.cols) bound = fmin(bound, search->zero_value * (1 + 2 * rounding));
  return rest_is_below(anchor, nonzero, bound);
}

/* Steps in arbitrary directions, which differ with `attempt`. */
static void jump(Search *search, int attempt) {
  void *const mark = scratch_mark();
  const Matrix directions = matrix_new(search->step.rows, search->step.cols + attempt);
  fill_arbitrary(directions);
  move_anchor(&search->anchor, matrix_cols(directions, attempt, search->step.cols));
  scratch_release(mark);
}

static bool minimise(Search *search, int max_iterations, double tolerance) {
  const Anchor *const anchor = &search->anchor;
  const int count = search->step.cols;
  int jumps = 0, round = min_int(FIRST_ROUND, max_iterations);
  double target = tolerance;
  jump(search, jumps++);
  for (int left = max_iterations; left > 0;) {
    const int taken = run_round(search, min_int(round, left), fmax(target, ROUNDING));
    left -= taken;
    /* A new round forgets the curvature, so a slow problem gets ever longer ones. */
    if (taken == round) round += min_int(round, left);
    int nonzero = 0;
    while (nonzero < count && anchor->values[nonzero] > search->zero_value) nonzero++;
    const double residual = relative_residual(anchor, nonzero);
    const double rounding = ROUNDING * anchor->values[0] / anchor->values[max_int(nonzero - 1, 0)];
    if (residual > fmax(target, rounding)) continue;
    if (is_best_span(search, nonzero, residual, rounding, sqrt(tolerance))) return true;
    target *= TIGHTENING;
    if (left > 0 && relative_residual(anchor, count) <= rounding) jump(search, jumps++);
  }
  return false;
}

bool solve_lbfgs(const Pencil *pencil, Matrix factor, int max_iterations, double tolerance,
                 Components out) {
  void *const mark = scratch_mark();
  const int order = pencil_order(pencil), count = min_int(order, out.vectors.cols);
  const Matrix inverted = invert_pencil(pencil, factor), w = matrix_zeros(order, count);
  matrix_mirror(inverted);
  matrix_add_diagonal(inverted, LIFT / pencil_shift(pencil));
  Search search = {{inverted, w, matrix_new(order, count), NEW(double, count)},
                   matrix_new(order, count),
                   matrix_new(order, count),
                   (1 + LIFT) / pencil_shift(pencil)};
  const bool converged = order == 0 || minimise(&search, max_iterations, tolerance);
  triangular_solve(factor, TRANSPOSED, w);
  /* Solving within each view's span gives the components their values and lengths. */
  Subspace found = subspace_new(pencil, count);
  for (int view = 0; view < pencil->views; view++)
    subspace_add(&found, view, span_of(pencil, view, view_rows(pencil, view, w)));
  if (!subspace_solve(&found, out, (Matrix){0})) fail(FAILURE_NUMERIC, 1);
  scratch_release(mark);
  return converged;
}

#include "cca/subspace.h"

#include <math.h>

#include "linalg/eigen.h"
#include "linalg/inverse_root.h"
#include "linalg/triangular.h"

/* A direction with less than this fraction of its squared length outside the span is dropped:
 * scaling up the remainder would scale up the rounding error of its image. */
static const double MIN_NEW_FRACTION = 1e-10;

static int image_rows(const Pencil *pencil, int view) {
  return pencil->factors ? view_size(pencil, view) : pencil_order(pencil);
}

/* The part of any view's images that meets the directions of `view`. */
static Matrix facing(const Pencil *pencil, int view, Matrix images) {
  return pencil->factors ? images : view_rows(pencil, view, images);
}

/* The left operand of inner products with a span. */
static Matrix testers(const Pencil *pencil, Span span) {
  return pencil->factors ? span.images : span.vectors;
}

static Matrix penalised(const Pencil *pencil, int view, Matrix vectors) {
  const Matrix scaled = matrix_clone(vectors);
  matrix_scale_rows(scaled, pencil->penalty + pencil->start[view]);
  return scaled;
}

/* a' (D + P) b */
static Matrix inner_products(const Pencil *pencil, int view, Span a, Span b) {
  const Matrix weighted = penalised(pencil, view, b.vectors);
  matrix_add(1, facing(pencil, view, b.images), weighted);
  return product(testers(pencil, a), TRANSPOSED, weighted, PLAIN);
}

static Span combine(Span span, Matrix weights) {
  return (Span){product(span.vectors, PLAIN, weights, PLAIN),
                product(span.images, PLAIN, weights, PLAIN)};
}

static void append(Span *span, Span from, int col) {
  const int at = span->vectors.cols;
  span->vectors.cols = span->images.cols = at + 1;
  matrix_copy(matrix_cols(from.vectors, col, 1), matrix_cols(span->vectors, at, 1));
  matrix_copy(matrix_cols(from.images, col, 1), matrix_cols(span->images, at, 1));
}

Subspace subspace_new(const Pencil *pencil, int capacity) {
  const Subspace subspace = {pencil, NEW(Span, pencil->views), capacity};
  for (int view = 0; view < pencil->views; view++)
    subspace.spans[view] =
        (Span){matrix_cols(matrix_new(view_size(pencil, view), capacity), 0, 0),
               matrix_cols(matrix_new(image_rows(pencil, view), capacity), 0, 0)};
  return subspace;
}

Span span_of(const Pencil *pencil, int view, Matrix vectors) {
  if (!pencil->factors) {
    const Matrix columns = matrix_cols(pencil->cross, pencil->start[view], vectors.rows);
    return (Span){vectors, product(columns, PLAIN, vectors, PLAIN)};
  }
  const Matrix images = matrix_clone(vectors);
  triangular_multiply(pencil->factors[view], TRANSPOSED, images);
  triangular_multiply(pencil->factors[view], PLAIN, images);
  matrix_add(-pencil->penalty[pencil->start[view]], vectors, images);
  return (Span){vectors, images};
}

/* In the dual form a long vector can have a short image, and then its length is rounding error. */
static bool is_noise(const Pencil *pencil, int view, Span span, int col, double squared_length) {
  if (!pencil->factors) return !(squared_length > 0);
  const double *const vector = column(span.vectors, col);
  const double error = pencil->noise[view] * pencil->penalty[pencil->start[view]];
  return !(squared_length > error * vector_dot(vector, vector, span.vectors.rows));
}

int subspace_add(Subspace *subspace, int view, Span fresh) {
  const Pencil *const pencil = subspace->pencil;
  Span *const span = &subspace->spans[view];
  void *const mark = scratch_mark();
  double *const values = NEW(double, fresh.vectors.cols);
  const Matrix lengths = inner_products(pencil, view, fresh, fresh);
  for (int j = 0; j < lengths.cols; j++)
    values[j] =
        is_noise(pencil, view, fresh, j, AT(lengths, j, j)) ? 0 : 1 / sqrt(AT(lengths, j, j));
  matrix_scale_cols(fresh.vectors, values);
  matrix_scale_cols(fresh.images, values);
  /* The second pass removes what rounding left of the span in the first. */
  for (int pass = 0; pass < 2; pass++) {
    const Matrix overlap = inner_products(pencil, view, *span, fresh);
    multiply(-1, span->vectors, PLAIN, overlap, PLAIN, 1, fresh.vectors);
    multiply(-1, span->images, PLAIN, overlap, PLAIN, 1, fresh.images);
    const Matrix gram = inner_products(pencil, view, fresh, fresh);
    fresh = combine(fresh, inverse_root(gram, pass == 0 ? MIN_NEW_FRACTION : 0.5, 0, values));
  }
  const int before = span->vectors.cols;
  for (int j = 0; j < fresh.vectors.cols && span->vectors.cols < subspace->capacity; j++)
    if (!is_noise(pencil, view, fresh, j, 1)) append(span, fresh, j);
  scratch_release(mark);
  return span->vectors.cols - before;
}

/* The components in the spans' own coordinates, whose layout `small` receives. They have no data if
 * there are none. */
static Components solve_projected(const Subspace *subspace, int count, Pencil *small) {
  const Pencil *const pencil = subspace->pencil;
  int *const start = NEW_ZEROED(int, pencil->views + 1);
  for (int view = 0; view < pencil->views; view++)
    start[view + 1] = start[view] + subspace->spans[view].vectors.cols;
  const int order = start[pencil->views];
  *small = (Pencil){.views = pencil->views, .start = start, .cross = matrix_zeros(order, order)};
  const Matrix penalty = matrix_zeros(order, order);
  for (int view = 0; view < pencil->views; view++) {
    const Matrix left = testers(pencil, subspace->spans[view]);
    for (int other = 0; other <= view; other++)
      multiply(1, left, TRANSPOSED, facing(pencil, view, subspace->spans[other].images), PLAIN, 0,
               view_block(small, view, other, small->cross));
    multiply(1, left, TRANSPOSED, penalised(pencil, view, subspace->spans[view].vectors), PLAIN, 0,
             view_block(small, view, view, penalty));
  }
  matrix_mirror(small->cross);
  const Matrix factor = shifted_factor(small, &penalty);
  if (!factor.data) return (Components){{0}, NULL};
  const Components components = components_new(order, count);
  solve_dense(small, factor, components);
  return components;
}

/* (G - P - lambda D) w; the dual form leaves off the leading F'. */
static void fill_residuals(const Pencil *pencil, const Span *parts, const double *values,
                           Matrix residuals) {
  matrix_fill(residuals, 0);
  for (int view = 0; view < pencil->views; view++) {
    const Matrix own = view_rows(pencil, view, residuals);
    for (int other = 0; other < pencil->views; other++)
      matrix_add(1, facing(pencil, view, parts[other].images), own);
    matrix_add(-1, penalised(pencil, view, parts[view].vectors), own);
    for (int j = 0; j < own.cols && isfinite(values[j]); j++)
      matrix_add(-values[j], matrix_cols(facing(pencil, view, parts[view].images), j, 1),
                 matrix_cols(own, j, 1));
  }
}

bool subspace_solve(const Subspace *subspace, Components out, Matrix residuals) {
  const Pencil *const pencil = subspace->pencil;
  void *const mark = scratch_mark();
  Pencil small;
  const Components found = solve_projected(subspace, out.vectors.cols, &small);
  if (found.values) {
    Span *const parts = NEW(Span, pencil->views);
    for (int view = 0; view < pencil->views; view++) {
      parts[view] = combine(subspace->spans[view], view_rows(&small, view, found.vectors));
      matrix_copy(parts[view].vectors, view_rows(pencil, view, out.vectors));
    }
    for (int j = 0; j < out.vectors.cols; j++) out.values[j] = found.values[j];
    if (residuals.data) fill_residuals(pencil, parts, out.values, residuals);
  }
  scratch_release(mark);
  return found.values != NULL;
}

typedef struct {
  Subspace *subspace;
  Pencil small;
  Components found;
  bool refresh;
} Restart;

static void restart_view(void *context, int view) {
  const Restart *const restart = context;
  Span *const span = &restart->subspace->spans[view];
  const Matrix weights = view_rows(&restart->small, view, restart->found.vectors);
  const int count = min_int(weights.rows, weights.cols);
  const Matrix kept = matrix_new(weights.rows, count);
  singular_decomposition(weights, kept, NEW(double, count), matrix_new(count, weights.cols));
  Span fresh = combine(*span, kept);
  if (restart->refresh) fresh = span_of(restart->subspace->pencil, view, fresh.vectors);
  span->vectors.cols = span->images.cols = 0;
  for (int j = 0; j < count; j++) append(span, fresh, j);
}

bool subspace_restart(Subspace *subspace, int count, bool refresh) {
  void *const mark = scratch_mark();
  Restart restart = {.subspace = subspace, .refresh = refresh};
  restart.found = solve_projected(subspace, count, &restart.small);
  if (restart.found.values)
    for_each_view(subspace->pencil->views, pencil_order(subspace->pencil), restart_view, &restart);
  scratch_release(mark);
  return restart.found.values != NULL;
}

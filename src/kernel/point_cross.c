#include "kernel/point_cross.h"

#include <float.h>

#include "core/routes.h"
#include "cost/feature_cost.h"
#include "linalg/products.h"

/* The relative accuracy that results are held to. */
static const double LATE_ROOT_TOLERANCE = 1e-6;

typedef struct {
  CrossRequest request;
  Matrix *sums; /* per lane */
} CrossSums;

SummedSpace new_summed_space(const Inducing *inducing, int rows, double floor, int first) {
  const PointRoot *const points = &inducing->points;
  const bool is_late =
      points->least > 0 && choose_late_root(points->root.rows, points->root.cols, rows) &&
      DBL_EPSILON * rows * points->variance / points->least <= LATE_ROOT_TOLERANCE * floor;
  const bool is_early = points->root.rows > 0 && !is_late;
  if (is_late) route_note(ROUTE_LATE_ROOT);
  return (SummedSpace){inducing, is_early, is_late, first,
                       is_early ? points->root.cols : basis_size(&inducing->basis)};
}

static void fill_summed(const SummedSpace *space, Index rows, Matrix out) {
  void *const mark = scratch_mark();
  const PointRoot *const points = &space->inducing->points;
  const Matrix values = space->is_early ? matrix_new(rows.count, points->root.rows) : out;
  basis_fill(&space->inducing->basis, rows, values);
  if (points->means) matrix_subtract_row(values, points->means);
  if (space->is_early) multiply(1, values, PLAIN, points->root, PLAIN, 0, out);
  scratch_release(mark);
}

static void add_block(void *context, int lane, int first, Index rows) {
  const CrossRequest *const request = &((const CrossSums *)context)->request;
  const Matrix sums = ((const CrossSums *)context)->sums[lane];
  const Matrix block = matrix_new(rows.count, sums.cols);
  for (const SummedSpace *s = request->spaces; s < request->spaces + request->count; s++)
    fill_summed(s, rows, matrix_cols(block, s->first, s->count));
  matrix_fill(matrix_cols(block, block.cols - 1, 1), 1);
  if (request->row_factors) matrix_scale_rows(block, request->row_factors + first);
  if (request->adjust) request->adjust(request->context, first, block, sums);
  multiply_self(1, block, TRANSPOSED, 1, sums);
}

/* Turns one space's rows of the whole `sums` into its rows of the result. */
static void apply_late_roots(const CrossRequest *request, int index, Matrix sums, Matrix cross,
                             Matrix totals) {
  void *const mark = scratch_mark();
  const SummedSpace *const own = &request->spaces[index];
  Matrix rows = matrix_rows(sums, own->first, own->count);
  if (own->is_late) rows = product(own->inducing->points.root, TRANSPOSED, rows, PLAIN);
  const int top = request->start[index];
  matrix_copy(matrix_cols(rows, sums.cols - 1, 1), matrix_rows(totals, top, rows.rows));
  for (int s = 0; s <= index; s++) {
    const SummedSpace *const other = &request->spaces[s];
    Matrix block = matrix_cols(rows, other->first, other->count);
    if (other->is_late) block = product(block, PLAIN, other->inducing->points.root, PLAIN);
    matrix_copy(block, matrix_block(cross, top, request->start[s], block.rows, block.cols));
  }
  scratch_release(mark);
}

double sum_cross_products(CrossRequest request, Matrix cross, Matrix totals) {
  void *const mark = scratch_mark();
  CrossSums context = {request, NULL};
  RowPass pass = {add_block, &context, request.rows, 1, 0, 0};
  int width = 1;
  for (const SummedSpace *s = request.spaces; s < request.spaces + request.count; s++) {
    basis_add_cost(&s->inducing->basis, s->is_early ? s->count : 0, &pass);
    width += s->count;
  }
  pass.row_doubles += request.adjust ? 2.0 * width : width;
  pass.row_work += (double)width * width;
  const Matrix sums = matrix_zeros(width, width);
  sum_over_rows(pass, &context.sums, sums);
  matrix_mirror(sums);
  for (int s = 0; s < request.count; s++) apply_late_roots(&request, s, sums, cross, totals);
  const double total_weight = AT(sums, width - 1, width - 1);
  scratch_release(mark);
  return total_weight;
}

void add_feature_shifts(const Inducing *inducing, Matrix out) {
  const PointRoot *const points = &inducing->points;
  for (int j = 0; points->means && j < points->root.cols; j++)
    out.data[j] += vector_dot(points->means, column(points->root, j), points->root.rows);
}

#include "linalg/prepared.h"

#include <math.h>

#include "array/table.h"
#include "core/job.h"
#include "cost/backend_cost.h"

/* Smaller entries become 0, since the product of two would be subnormal, and very slow. */
static const double LEAST_ENTRY = 1e-18;

struct Prepared {
  Matrix source;
  float *rounded; /* NULL, or `source` over `scale` at the same stride */
  double scale;   /* the length of its longest column */
  const char
      *uploaded; /* NULL, or the device's copy of `rounded` if there is one, or of `source` */
};

bool job_allows_single(void) {
  return job_is_single() && single_available();
}

static void round_values(const double *values, int count, double scale, float *out) {
  const double factor = scale > 0 ? 1 / scale : 0;
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const float value = (float)(factor * values[i]);
    out[i] = fabsf(value) < (float)LEAST_ENTRY ? 0 : value;
  }
}

static void round_column(void *context, int col) {
  const struct Prepared *const prepared = context;
  const Matrix a = prepared->source;
  round_values(column(a, col), a.rows, prepared->scale,
               prepared->rounded + (column(a, col) - a.data));
}

Matrix matrix_prepare(Matrix a, double columns, bool tolerates_single) {
  Device *const device = job_device();
  if (a.rows == 0 || a.cols == 0 || a.prepared) return a;
  const double entries = (double)a.rows * a.cols;
  const bool rounds =
      tolerates_single && job_allows_single() && choose_single_precision(a.rows, a.cols, columns);
  const bool uploads =
      device && choose_offload(2 * entries * columns, entries + (a.rows + a.cols) * columns);
  if (!rounds && !uploads) return a;
  const size_t span = (size_t)(column(a, a.cols - 1) - a.data) + (size_t)a.rows;
  struct Prepared *const prepared = NEW(struct Prepared, 1);
  *prepared = (struct Prepared){.source = a, .rounded = rounds ? NEW(float, span) : NULL};
  for (int j = 0; j < a.cols && rounds; j++)
    prepared->scale = fmax(prepared->scale, sqrt(column_squares(a, j)));
  if (rounds) matrix_visit_columns(a, round_column, prepared, 1);
  if (uploads)
    prepared->uploaded = rounds ? device->upload(device, prepared->rounded, span * sizeof(float))
                                : device->upload(device, a.data, span * sizeof(double));
  a.prepared = prepared;
  return a;
}

bool matrix_is_single(Matrix a) {
  return a.prepared && a.prepared->rounded;
}

Matrix matrix_limit_rounding(Matrix a, bool tolerates_single) {
  if (!tolerates_single && matrix_is_single(a)) a.prepared = NULL;
  return a;
}

static Operand view_doubles(Matrix a) {
  return (Operand){a.data, a.rows, a.cols, a.stride, NULL};
}

static Operand view_prepared(Matrix a) {
  const struct Prepared *const prepared = a.prepared;
  Operand view = view_doubles(a);
  if (!prepared) return view;
  const size_t offset = (size_t)(a.data - prepared->source.data);
  if (prepared->rounded) view.data = prepared->rounded + offset;
  if (prepared->uploaded)
    view.uploaded =
        prepared->uploaded + offset * (prepared->rounded ? sizeof(float) : sizeof(double));
  return view;
}

static Operand allocate_floats(int rows, int cols) {
  return (Operand){NEW(float, (size_t)rows *(size_t)cols), rows, cols, rows, NULL};
}

static float *get_float_column(Operand a, int col) {
  return operand_block(a, PLAIN, sizeof(float), 0, col, a.rows, 1).data;
}

/* out = factor * values + keep * out */
static void add_floats(const float *values, int count, double factor, double keep, double *out) {
  if (keep == 0) {
#pragma omp simd
    for (int i = 0; i < count; i++) out[i] = factor * (double)values[i];
    return;
  }
#pragma omp simd
  for (int i = 0; i < count; i++) out[i] = factor * (double)values[i] + keep * out[i];
}

/* `m` has the rounded `a`. Each column of `b` is scaled to suit the range of a float. */
static void multiply_rounded(Multiplication m, double scale, Matrix b, Matrix c) {
  void *const mark = scratch_mark();
  const double factor = m.factor * scale, keep = m.keep;
  double *const scales = NEW(double, c.cols);
  if (!m.is_symmetric) m.b = allocate_floats(b.rows, b.cols);
  for (int j = 0; j < c.cols; j++) {
    scales[j] = m.is_symmetric ? scale : sqrt(column_squares(b, j));
    if (!m.is_symmetric) round_values(column(b, j), b.rows, scales[j], get_float_column(m.b, j));
  }
  m.c = allocate_floats(c.rows, c.cols);
  m.factor = 1;
  m.keep = 0;
  backend_multiply(&m);
  for (int j = 0; j < c.cols; j++) {
    const int first = m.is_symmetric ? j : 0;
    add_floats(get_float_column(m.c, j) + first, c.rows - first, factor * scales[j], keep,
               column(c, j) + first);
  }
  route_note(ROUTE_SINGLE_PRECISION);
  scratch_release(mark);
}

void multiply_operands(double factor, Matrix a, Op op_a, Matrix b, Op op_b, double keep, Matrix c,
                       bool is_symmetric) {
  a = matrix_limit_rounding(a, is_symmetric || op_b == PLAIN);
  const Operand first = view_prepared(a), second = is_symmetric ? first : view_doubles(b);
  const Multiplication m = {matrix_is_single(a), factor, keep, first,       second,
                            view_doubles(c),     op_a,   op_b, is_symmetric};
  if (m.is_single)
    multiply_rounded(m, a.prepared->scale, b, c);
  else
    backend_multiply(&m);
}

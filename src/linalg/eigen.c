/* The steps of LAPACK's dsyevd, called one by one: an interrupt gets in between them, and the
 * reflectors are applied more at a time than dormtr's 32, on our own threads. Ours also share
 * the tridiagonal problem, and the reduction where the BLAS has no threads to spare. */
#include "linalg/eigen.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "core/tasks.h"
#include "linalg/fortran.h"
#include "linalg/merge.h"
#include "linalg/panel.h"
#include "linalg/products.h"

enum { REFLECTOR_BLOCK = 96, QUERY = -1 };
/* dsytrd takes under a second up to this order; above it, we reduce a few columns at a time, so
 * that an interrupt gets in. */
enum { MAX_WHOLE_ORDER = 2600, PANEL_COLUMNS = 32 };
/* Up to this order, a step is too small for our tasks to share. */
enum { MAX_UNSHARED_ORDER = 200 };

typedef struct {
  double *off_diagonal, *tau;
} Tridiagonal;

typedef struct {
  Matrix reflectors, triangles, vectors;
  const double *tau;
  int piece;
} Rotation;

static void check(int info) {
  if (info != 0) fail(FAILURE_NUMERIC, info);
}

static int workspace_size(double queried) {
  if (!(queried >= 1 && queried <= INT_MAX)) fail(FAILURE_MEMORY, fabs(queried) * sizeof(double));
  return (int)queried;
}

static bool shares_reduction(int order) {
  return order > MAX_UNSHARED_ORDER && sharing_workers(vector_product_work(order)) > 1;
}

/* Reduces the first columns, and leaves the rest of `a` ready for the same. */
static void reduce_panel(Matrix a, double *diagonal, Tridiagonal t) {
  void *const mark = scratch_mark();
  const int width = PANEL_COLUMNS, rest = a.rows - width;
  const Matrix w = matrix_new(a.rows, width);
  if (shares_reduction(a.rows))
    panel_reflectors(a, t.off_diagonal, t.tau, w);
  else
    METERED(vector_product_work(a.rows) * width,
            F77_CALL(dlatrd)("L", &a.rows, &width, a.data, &a.stride, t.off_diagonal, t.tau, w.data,
                             &w.stride FCONE));
  multiply_both_ways(-1, matrix_block(a, width, 0, rest, width), matrix_rows(w, width, rest),
                     matrix_block(a, width, width, rest, rest));
  for (int j = 0; j < width; j++) diagonal[j] = AT(a, j, j);
  scratch_release(mark);
}

static void reduce_whole(Matrix a, double *diagonal, Tridiagonal t) {
  int size = QUERY, info = 0;
  double queried = 0;
  F77_CALL(dsytrd)
  ("L", &a.rows, a.data, &a.stride, diagonal, t.off_diagonal, t.tau, &queried, &size, &info FCONE);
  /* dsytrd narrows its panels to fit the workspace, and narrow ones suit a matrix that is in cache.
   */
  const int cached_order = 256, narrow_panel = 16;
  size = a.rows <= cached_order ? a.rows * narrow_panel : workspace_size(queried);
  double *const work = NEW(double, size);
  METERED(0.5 * eigen_work(a.rows),
          F77_CALL(dsytrd)("L", &a.rows, a.data, &a.stride, diagonal, t.off_diagonal, t.tau, work,
                           &size, &info FCONE));
  check(info);
}

static Tridiagonal reduce(Matrix a, double *diagonal) {
  const Tridiagonal t = {NEW(double, a.rows), NEW(double, a.rows)};
  for (int done = 0, left = a.rows; left > 0; done = a.rows - left) {
    const bool whole = left <= MAX_WHOLE_ORDER && !shares_reduction(left);
    (whole ? reduce_whole : reduce_panel)(matrix_block(a, done, done, left, left), diagonal + done,
                                          (Tridiagonal){t.off_diagonal + done, t.tau + done});
    left -= whole ? left : PANEL_COLUMNS;
  }
  for (int i = 0; i < a.rows; i++) check(!isfinite(diagonal[i]));
  return t;
}

static void solve_whole(Tridiagonal t, double *values, Matrix vectors) {
  void *const mark = scratch_mark();
  const int n = vectors.rows;
  int size = workspace_size((double)n * n + 4.0 * n + 1), integer_size = 5 * n + 3, info = 0;
  double *const work = NEW(double, size);
  int *const integer_work = NEW(int, integer_size);
  METERED(0.2 * eigen_work(n),
          F77_CALL(dstedc)("I", &n, values, t.off_diagonal, vectors.data, &vectors.stride, work,
                           &size, integer_work, &integer_size, &info FCONE));
  check(info);
  scratch_release(mark);
}

typedef struct {
  Tridiagonal t;
  double *values;
  Matrix vectors;
} TridiagonalProblem;

static void solve_tridiagonal(Tridiagonal t, double *values, Matrix vectors);

static void solve_half(void *context, int half) {
  const TridiagonalProblem *const whole = context;
  const int n = whole->vectors.rows, first = half * (n / 2), order = half ? n - first : n / 2;
  solve_tridiagonal((Tridiagonal){whole->t.off_diagonal + first, NULL}, whole->values + first,
                    matrix_block(whole->vectors, first, first, order, order));
}

/* dstedc takes its halves in turn, whatever threads the BLAS has. */
static void solve_tridiagonal(Tridiagonal t, double *values, Matrix vectors) {
  const int n = vectors.rows, cut = n / 2;
  if (n <= MAX_UNSHARED_ORDER || task_workers() == 1) {
    solve_whole(t, values, vectors);
    return;
  }
  double largest = DBL_MIN;
  for (int i = 0; i < n; i++) largest = fmax(largest, fabs(values[i]));
  for (int i = 0; i < n - 1; i++) largest = fmax(largest, fabs(t.off_diagonal[i]));
  for (int i = 0; i < n; i++) values[i] /= largest;
  for (int i = 0; i < n - 1; i++) t.off_diagonal[i] /= largest;
  const double link = t.off_diagonal[cut - 1];
  values[cut - 1] -= fabs(link);
  values[cut] -= fabs(link);
  matrix_fill(vectors, 0);
  run_tasks(solve_half, &(TridiagonalProblem){t, values, vectors}, 2, 0.1 * eigen_work(n));
  merge_spectra(cut, link, values, vectors);
  for (int i = 0; i < n; i++) values[i] *= largest;
}

static Matrix reflector_block(const Rotation *rotation, int first) {
  const int rows = rotation->reflectors.rows - first;
  return matrix_block(rotation->reflectors, first, first, rows, min_int(REFLECTOR_BLOCK, rows));
}

static void form_triangle(void *context, int item) {
  const Rotation *const rotation = context;
  const int first = item * REFLECTOR_BLOCK;
  const Matrix v = reflector_block(rotation, first);
  METERED(0, F77_CALL(dlarft)("F", "C", &v.rows, &v.cols, v.data, &v.stride, rotation->tau + first,
                              column(rotation->triangles, first),
                              &rotation->triangles.stride FCONE FCONE));
}

/* b = op(Q) b */
static void rotate(const Rotation *rotation, Op op, Matrix b) {
  const int blocks = piece_count(rotation->reflectors.rows, REFLECTOR_BLOCK);
  const Matrix work = matrix_new(b.cols, REFLECTOR_BLOCK);
  for (int block = 0; block < blocks; block++) {
    const int first = (op == PLAIN ? blocks - 1 - block : block) * REFLECTOR_BLOCK;
    const Matrix v = reflector_block(rotation, first), c = matrix_rows(b, first, v.rows);
    METERED(4.0 * v.rows * v.cols * b.cols,
            F77_CALL(dlarfb)("L", op == PLAIN ? "N" : "T", "F", "C", &c.rows, &c.cols, &v.cols,
                             v.data, &v.stride, column(rotation->triangles, first),
                             &rotation->triangles.stride, c.data, &c.stride, work.data,
                             &work.stride FCONE FCONE FCONE FCONE));
  }
}

static void rotate_piece(void *context, int item) {
  const Rotation *const rotation = context;
  const int left = item * rotation->piece;
  const int width = min_int(rotation->piece, rotation->vectors.cols - left);
  rotate(rotation, PLAIN, matrix_cols(rotation->vectors, left, width));
}

void eigen_symmetric(Matrix a, double *values, Matrix vectors) {
  const int n = a.rows;
  if (n == 0 || offload_eigen(a, values, vectors)) return;
  void *const mark = scratch_mark();
  const Tridiagonal t = reduce(a, values);
  solve_tridiagonal(t, values, vectors);
  if (n > 1) {
    const int workers = task_workers();
    Rotation rotation = {matrix_block(a, 1, 0, n - 1, n - 1), matrix_new(REFLECTOR_BLOCK, n),
                         matrix_rows(vectors, 1, n - 1), t.tau,
                         piece_count(n, workers * piece_count(n, 512 * workers))};
    const double work = 2.0 * n * n * n;
    run_tasks(form_triangle, &rotation, piece_count(n - 1, REFLECTOR_BLOCK), work);
    run_tasks(rotate_piece, &rotation, piece_count(n, rotation.piece), work);
  }
  scratch_release(mark);
}

TridiagonalForm tridiagonal_form(Matrix a) {
  const int n = a.rows;
  double *const diagonal = NEW(double, n);
  const Tridiagonal t = reduce(a, diagonal);
  Rotation rotation = {.reflectors = matrix_block(a, 1, 0, n - 1, n - 1),
                       .triangles = matrix_new(REFLECTOR_BLOCK, n),
                       .tau = t.tau};
  run_tasks(form_triangle, &rotation, piece_count(n - 1, REFLECTOR_BLOCK), eigen_work(n));
  return (TridiagonalForm){rotation.reflectors, rotation.triangles, diagonal, t.off_diagonal};
}

/* x = (T + shift I)^-1 x. Returns LAPACK's `info`, which is 0 if that is positive definite. */
static int solve_band(const double *values, const double *links, double shift, Matrix x) {
  void *const mark = scratch_mark();
  const int n = x.rows;
  double *const diagonal = NEW(double, n), *const off_diagonal = NEW(double, n);
  int info = 0;
  for (int i = 0; i < n; i++) diagonal[i] = values[i] + shift;
  for (int i = 0; i < n - 1; i++) off_diagonal[i] = links[i];
  METERED(0, F77_CALL(dptsv)(&n, &x.cols, diagonal, off_diagonal, x.data, &x.stride, &info));
  scratch_release(mark);
  return info;
}

void tridiagonal_form_solve(TridiagonalForm form, const double *shifts, Matrix b) {
  void *const mark = scratch_mark();
  const Rotation rotation = {.reflectors = form.reflectors, .triangles = form.triangles};
  rotate(&rotation, TRANSPOSED, matrix_rows(b, 1, b.rows - 1));
  for (int j = 0; j < b.cols; j++)
    check(solve_band(form.diagonal, form.off_diagonal, shifts[j], matrix_cols(b, j, 1)));
  rotate(&rotation, PLAIN, matrix_rows(b, 1, b.rows - 1));
  scratch_release(mark);
}

void eigen_values(Matrix a, double *values) {
  if (a.rows == 0) return;
  void *const mark = scratch_mark();
  const Tridiagonal t = reduce(a, values);
  int info = 0;
  METERED(0, F77_CALL(dsterf)(&a.rows, values, t.off_diagonal, &info));
  check(info);
  scratch_release(mark);
}

/* For a few columns, where the wider steps of rotate_piece() would not pay. */
static void reflect(Matrix a, Tridiagonal t, const char *op, Matrix b) {
  /* Enough for dormtr, which takes at most 64 reflectors at a time. With the least workspace it
   * takes them singly, which is faster when few columns share the cost of joining them. */
  const int few = 8;
  int size = b.cols < few ? max_int(b.cols, 1) : 65 * (b.cols + 65), info = 0;
  double *const work = NEW(double, size);
  METERED(2.0 * a.rows * a.rows * b.cols,
          F77_CALL(dormtr)("L", "L", op, &b.rows, &b.cols, a.data, &a.stride, t.tau, b.data,
                           &b.stride, work, &size, &info FCONE FCONE FCONE));
  check(info);
}

/* Is the tridiagonal matrix plus `shift` well enough conditioned? Gershgorin's circles bound its
 * largest eigenvalue, and a factor exists if the smallest is large enough. */
static bool is_conditioned(const double *values, Tridiagonal t, int order, double shift,
                           Condition limit) {
  double *const diagonal = NEW(double, order), *const off_diagonal = NEW(double, order);
  double largest = limit.size;
  for (int i = 0; i < order; i++) {
    off_diagonal[i] = i < order - 1 ? t.off_diagonal[i] : 0;
    largest =
        fmax(largest, values[i] + fabs(off_diagonal[i]) + (i > 0 ? fabs(off_diagonal[i - 1]) : 0));
  }
  for (int i = 0; i < order; i++) diagonal[i] = values[i] + shift - largest / limit.ratio;
  int info = 0;
  METERED(0, F77_CALL(dpttrf)(&order, diagonal, off_diagonal, &info));
  return info == 0;
}

bool solve_shifted(Matrix a, const double *shifts, Condition limit, Matrix b, Matrix out) {
  void *const mark = scratch_mark();
  const int n = a.rows;
  double *const values = NEW(double, n);
  const Tridiagonal t = reduce(a, values);
  int info = !is_conditioned(values, t, n, shifts[0], limit);
  reflect(a, t, "T", b);
  for (int k = 0; k < out.cols / b.cols && info == 0; k++) {
    const Matrix x = matrix_cols(out, k * b.cols, b.cols);
    matrix_copy(b, x);
    info = solve_band(values, t.off_diagonal, shifts[k], x);
  }
  if (info == 0) reflect(a, t, "N", out);

  scratch_release(mark);
  return info == 0;
}

static double svd_work(Matrix a) {
  const int rank = min_int(a.rows, a.cols);
  return 2 * eigen_work(rank) + 6.0 * a.rows * a.cols * rank;
}

/* Enough for LAPACK to reduce `a` to bidiagonal form at full speed, at most 64 columns at a
 * time. */
static double bidiagonal_workspace(Matrix a) {
  return max_int(a.rows, a.cols) + 200.0 * min_int(a.rows, a.cols);
}

static void svd_by_iteration(Matrix a, Matrix left, double *values, Matrix right) {
  int size = workspace_size(bidiagonal_workspace(a)), info = 0;
  double *const work = NEW(double, size);
  METERED(svd_work(a), F77_CALL(dgesvd)("S", "S", &a.rows, &a.cols, a.data, &a.stride, values,
                                        left.data, &left.stride, right.data, &right.stride, work,
                                        &size, &info FCONE FCONE));
  check(info);
}

static void svd_by_division(Matrix a, Matrix left, double *values, Matrix right) {
  const int rank = min_int(a.rows, a.cols);
  int *const integer_work = NEW(int, 8 * (size_t)rank);
  int size = QUERY, info = 0;
  double queried = 0;
  F77_CALL(dgesdd)
  ("S", &a.rows, &a.cols, a.data, &a.stride, values, left.data, &left.stride, right.data,
   &right.stride, &queried, &size, integer_work, &info FCONE);
  size = workspace_size(queried);
  double *const work = NEW(double, size);
  METERED(svd_work(a), F77_CALL(dgesdd)("S", &a.rows, &a.cols, a.data, &a.stride, values, left.data,
                                        &left.stride, right.data, &right.stride, work, &size,
                                        integer_work, &info FCONE));
  check(info);
}

void singular_decomposition(Matrix a, Matrix left, double *values, Matrix right) {
  const int rank = min_int(a.rows, a.cols);
  if (rank == 0) return;
  void *const mark = scratch_mark();
  /* dgesdd needs 4 rank^2 more. From a rank of about 23,000 that overflows its 32-bit count, and
   * its query answers with a small number that looks valid. dgesvd is slower, but needs little. */
  const bool countable = 4.0 * rank * rank + bidiagonal_workspace(a) <= INT_MAX;
  (countable ? svd_by_division : svd_by_iteration)(a, left, values, right);
  scratch_release(mark);
}

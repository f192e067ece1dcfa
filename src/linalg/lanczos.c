#include "linalg/lanczos.h"

#include <math.h>

#include "linalg/products.h"

/* A residual over the gap to the next eigenvalue bounds the angle to the true eigenvector. */
static const double ANGLE_TOLERANCE = 1e-7;
/* Where eigenvalues are tied, a residual of this fraction of the largest is as good as rounding. */
static const double TIED_TOLERANCE = 1e-12;
/* An eigenvalue is surely below `least` when its residual is this fraction of the distance. */
static const double BELOW_TOLERANCE = 1e-4;
/* A linear system is solved when its relative residual is near the rounding error of a product. */
static const double RESIDUAL_TOLERANCE = 1e-14;
/* Residuals do not fall evenly, so one may exceed a steady course to that by this factor. */
static const double RESIDUAL_SLACK = 10;
/* A test of convergence costs about as much as a step, and few members pass before the first. */
enum { FIRST_TEST = 8, TEST_EVERY = 2, STEPS_PER_TEST_SKIPPED = 8 };
enum { BASE_COLUMNS = 160, COLUMNS_PER_VECTOR = 40 };

typedef struct {
  Matrix basis;     /* order by capacity: orthonormal columns, or zero ones */
  Matrix projected; /* capacity by capacity: the lower triangle of the operator within them */
} Krylov;

static int capacity(double order, int count) {
  return (int)fmin(order + 2.0 * count, BASE_COLUMNS + (double)COLUMNS_PER_VECTOR * count);
}

double lanczos_doubles(double order, int count) {
  const double columns = capacity(order, count);
  return columns * (order + columns);
}

/* Takes the span of `basis` out of `a`, and returns the coordinates that it had there. */
static Matrix take_out(Matrix basis, Matrix a) {
  const Matrix overlap = product(basis, TRANSPOSED, a, PLAIN);
  multiply(-1, basis, PLAIN, overlap, PLAIN, 1, a);
  return overlap;
}

static void normalise(Matrix vector, double shortest) {
  const double length = sqrt(matrix_squares(vector));
  vector_scale(vector.data, vector.rows, length > shortest ? 1 / length : 0);
}

/* Appends `fresh`, from which the first `size` columns have been taken out once. A column that
 * loses half of its length when they are taken out again was rounding error, and becomes zero. */
static void append(Matrix basis, int size, Matrix fresh) {
  matrix_copy(fresh, matrix_cols(basis, size, fresh.cols));
  for (int j = 0; j < fresh.cols; j++) {
    const Matrix vector = matrix_cols(basis, size + j, 1);
    take_out(matrix_cols(basis, size, j), vector);
    normalise(vector, 0);
    take_out(matrix_cols(basis, 0, size + j), vector);
    normalise(vector, 0.5);
  }
}

/* `outside` is the part of the last block's images that lies outside the first `size` columns. If
 * the best eigenpairs within those have converged, they go to `values` and `vectors`. */
static bool finish(Krylov krylov, int size, Matrix outside, double least, double *values,
                   Matrix vectors) {
  const int count = outside.cols;
  const Matrix rotation = matrix_new(size, size), best = matrix_new(size, count);
  double *const ascending = NEW(double, size);
  eigen_symmetric(matrix_clone(matrix_block(krylov.projected, 0, 0, size, size)), ascending,
                  rotation);
  for (int j = 0; j < count; j++)
    matrix_copy(matrix_cols(rotation, size - 1 - j, 1), matrix_cols(best, j, 1));
  const Matrix residuals = product(outside, PLAIN, matrix_rows(best, size - count, count), PLAIN);
  for (int j = 0; j < count; j++) {
    const int at = size - 1 - j;
    values[j] = ascending[at];
    const double gap = fmin(at > 0 ? values[j] - ascending[at - 1] : 0,
                            j > 0 ? values[j - 1] - values[j] : INFINITY);
    const double tolerance = fmax(fmax(ANGLE_TOLERANCE * gap, TIED_TOLERANCE * values[0]),
                                  BELOW_TOLERANCE * (least - values[j]));
    if (!(sqrt(matrix_squares(matrix_cols(residuals, j, 1))) <= tolerance)) return false;
  }
  multiply(1, matrix_cols(krylov.basis, 0, size), PLAIN, best, PLAIN, 0, vectors);
  return true;
}

/* The operators' images of the last `count` of `size` columns, for the members at `indices`. */
static Matrix last_images(Family family, Index members, const Krylov *spaces, Index indices,
                          int size, int count) {
  const Matrix in = matrix_new(spaces[0].basis.rows, indices.count * count);
  const Matrix out = matrix_new(in.rows, in.cols);
  for (int i = 0; i < indices.count; i++)
    matrix_copy(matrix_cols(spaces[indices.at[i]].basis, size - count, count),
                matrix_cols(in, i * count, count));
  family.apply(family.context, index_take(members, indices), in, out);
  return out;
}

bool solve_lanczos(Family family, Index members, Matrix values, Matrix vectors) {
  void *const mark = scratch_mark();
  const int order = vectors.rows, count = values.rows, workspace = capacity(order, count);
  Krylov *const spaces = NEW(Krylov, members.count);
  int *const open = NEW(int, members.count), left = members.count, next_test = FIRST_TEST;
  for (int i = 0; i < members.count; i++) {
    open[i] = i;
    spaces[i] = (Krylov){matrix_new(order, workspace), matrix_new(workspace, workspace)};
    append(spaces[i].basis, 0, matrix_cols(vectors, i * count, count));
  }
  for (int step = 1; left > 0 && step * count <= workspace; step++) {
    void *const step_mark = scratch_mark();
    const int size = step * count, stepping = left;
    const bool last = size + count > workspace, tests = last || step == next_test;
    if (tests) next_test += TEST_EVERY + step / STEPS_PER_TEST_SKIPPED;
    const Matrix images = last_images(family, members, spaces, (Index){open, left}, size, count);
    left = 0;
    for (int i = 0; i < stepping; i++) {
      void *const member_mark = scratch_mark();
      const int index = open[i];
      const Krylov krylov = spaces[index];
      const Matrix fresh = matrix_cols(images, i * count, count);
      matrix_transpose(take_out(matrix_cols(krylov.basis, 0, size), fresh),
                       matrix_block(krylov.projected, size - count, 0, count, size));
      /* The upper triangle is never used, but it is copied. */
      matrix_fill(matrix_block(krylov.projected, 0, size - count, size - count, count), 0);
      if (!tests || !finish(krylov, size, fresh, family.least, column(values, index),
                            matrix_cols(vectors, index * count, count))) {
        open[left++] = index;
        if (!last) append(krylov.basis, size, fresh);
      }
      scratch_release(member_mark);
    }
    scratch_release(step_mark);
  }
  scratch_release(mark);
  return left == 0;
}

/* Fills `krylov` from the unit vector in its first column, until the system with this `shift` is
 * solved within it. Returns the number of columns that it takes, or 0 if it will not converge. */
static int extend_until_solved(Matrix a, double shift, Krylov krylov) {
  const int max_steps = krylov.projected.rows;
  double residual = 1, pivot = 1, link = 0;
  for (int size = 1; size <= max_steps; size++) {
    const Matrix basis = matrix_cols(krylov.basis, 0, size);
    const Matrix fresh = symmetric_product(a, matrix_cols(basis, size - 1, 1));
    const double diagonal = take_out(basis, fresh).data[size - 1];
    take_out(basis, fresh);
    AT(krylov.projected, size - 1, size - 1) = diagonal;
    /* The residual of conjugate gradients follows from the pivots of the tridiagonal matrix. */
    pivot = diagonal + shift - link * link / pivot;
    link = sqrt(matrix_squares(fresh));
    residual *= fabs(link / pivot);
    if (residual <= RESIDUAL_TOLERANCE) return size;
    if (size == max_steps ||
        !(residual <= RESIDUAL_SLACK * pow(RESIDUAL_TOLERANCE, (double)size / max_steps)))
      break;
    AT(krylov.projected, size, size - 1) = link;
    vector_scale(fresh.data, fresh.rows, 1 / link);
    matrix_copy(fresh, matrix_cols(krylov.basis, size, 1));
  }
  return 0;
}

bool solve_shifted_by_lanczos(Matrix a, const double *shifts, Condition limit, int max_steps,
                              Matrix b, Matrix out) {
  /* The iteration may never meet the least eigenvalues, so the shift alone must meet the limit. */
  bool is_solved = shifts[0] * limit.ratio >= limit.size;
  for (int j = 0; j < b.cols && is_solved; j++) {
    void *const mark = scratch_mark();
    const Krylov krylov = {matrix_new(a.rows, max_steps), matrix_zeros(max_steps, max_steps)};
    const Matrix first = matrix_cols(krylov.basis, 0, 1);
    matrix_copy(matrix_cols(b, j, 1), first);
    normalise(first, 0);
    const int size = extend_until_solved(a, shifts[0], krylov);
    const Matrix basis = matrix_cols(krylov.basis, 0, size);
    const Matrix solutions = matrix_new(size, out.cols / b.cols);
    is_solved = size > 0 &&
                solve_shifted(matrix_block(krylov.projected, 0, 0, size, size), shifts, limit,
                              product(basis, TRANSPOSED, matrix_cols(b, j, 1), PLAIN), solutions);
    const Matrix own = {column(out, j), out.rows, solutions.cols, out.stride * b.cols, NULL};
    if (is_solved) multiply(1, basis, PLAIN, solutions, PLAIN, 0, own);
    scratch_release(mark);
  }
  return is_solved;
}

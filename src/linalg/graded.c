#include "linalg/graded.h"

#include <float.h>
#include <math.h>

#include "linalg/eigen.h"
#include "linalg/products.h"

/* A singular value above this fraction of its level's largest has ten digits. */
static const double RESOLVED = 1e-6;

/* Columns whose lengths lie within this factor of a level's largest value gain nothing from another
 * level: what is small beside that value is then small beside them too. */
static const double SAME_SCALE = 1e3;

/* A value under this fraction of the lengths that it came from is rounding. */
static const double ROUNDING = 8 * DBL_EPSILON;

typedef struct {
  Matrix left, right;
  double *values;
} Triples;

static Triples triples_slice(Triples all, int first, int count) {
  return (Triples){matrix_cols(all.left, first, count), matrix_rows(all.right, first, count),
                   all.values + first};
}

/* Takes the known triples out of `a`, and returns the length of what is left, or 0 if that is
 * `negligible`. A projection leaves rounding along the known vectors, in proportion to what it was
 * given. So what is left is orthogonal to them only after a projection that removed little. */
static double remove_known(Matrix a, Triples known, double negligible) {
  double before, rest = sqrt(matrix_squares(a));
  do {
    void *const mark = scratch_mark();
    multiply(-1, product(a, PLAIN, known.right, TRANSPOSED), PLAIN, known.right, PLAIN, 1, a);
    multiply(-1, known.left, PLAIN, product(known.left, TRANSPOSED, a, PLAIN), PLAIN, 1, a);
    scratch_release(mark);
    before = rest;
    rest = sqrt(matrix_squares(a));
  } while (rest > negligible && rest < before / 2);
  return rest > negligible ? rest : 0;
}

/* A right vector's entry for a large column is tiny, and came out as rounding. This sets it to what
 * makes the vector's image orthogonal to those of the known triples. */
static void correct_right_vectors(Matrix a, Triples known, Matrix right) {
  const Matrix overlaps = product(right, PLAIN, product(a, TRANSPOSED, known.left, PLAIN), PLAIN);
  for (int k = 0; k < overlaps.cols; k++)
    vector_scale(column(overlaps, k), overlaps.rows, 1 / known.values[k]);
  multiply(-1, overlaps, PLAIN, known.right, PLAIN, 1, right);
}

/* Replaces the triples after the first `known`, and returns the largest value of this level. If
 * nothing is left to decompose, they keep their vectors, and their values and the result are 0. */
static double decompose_level(Matrix a, Triples all, int known, double negligible) {
  void *const mark = scratch_mark();
  const int rank = all.left.cols;
  const Triples above = triples_slice(all, 0, known), to = triples_slice(all, known, rank - known);
  const Matrix rest = matrix_clone(a);
  const double length = remove_known(rest, above, negligible);
  double largest = 0;
  matrix_fill(matrix_view(to.values, rank - known, 1), 0);
  if (length > 0) {
    /* Put back just above what is left, the known triples come out first, and so stay apart from
     * directions that have nothing in them. */
    multiply(2 * length, above.left, PLAIN, above.right, PLAIN, 1, rest);
    const Triples level = {matrix_new(a.rows, rank), matrix_new(rank, a.cols), NEW(double, rank)};
    singular_decomposition(rest, level.left, level.values, level.right);
    largest = level.values[0];
    const Triples from = triples_slice(level, known, rank - known);
    matrix_copy(from.left, to.left);
    matrix_copy(from.right, to.right);
    for (int k = 0; k < rank - known; k++)
      to.values[k] = fmin(from.values[k], all.values[known - 1]);
    correct_right_vectors(a, above, to.right);
  }
  scratch_release(mark);
  return largest;
}

static bool is_rounding(Triples all, int k, const double *lengths, double level) {
  double squares = 0;
  for (int j = 0; j < all.right.cols; j++) squares += pow(AT(all.right, k, j) * lengths[j], 2);
  return all.values[k] <= ROUNDING * fmax(level, sqrt(squares));
}

void graded_singular_decomposition(Matrix a, const double *lengths, Matrix left, double *values,
                                   Matrix right) {
  const Triples all = {left, right, values};
  const int rank = left.cols;
  if (rank == 0) return;
  double shortest = INFINITY;
  for (int j = 0; j < a.cols; j++)
    if (lengths[j] > 0) shortest = fmin(shortest, lengths[j]);
  void *const mark = scratch_mark();
  singular_decomposition(matrix_clone(a), left, values, right);
  scratch_release(mark);
  double level = values[0];
  for (int known = 0; level >= SAME_SCALE * shortest;) {
    const int before = known;
    while (known < rank && values[known] > RESOLVED * level) known++;
    if (known == before || known == rank) break;
    level = decompose_level(a, all, known, ROUNDING * shortest);
  }
  /* A null vector that lies in all-zero columns has no length of its own to be compared with. */
  level = fmax(level, shortest);
  for (int k = rank - 1; k >= 0 && (values[k] == 0 || is_rounding(all, k, lengths, level)); k--)
    values[k] = 0;
}

/* An eigenvalue above this fraction of its level's largest has eleven digits. */
static const double RESOLVED_SQUARES = 1e-5;

/* Decomposes the cross-product again within its first `count` eigenvectors. */
static void decompose_lower_level(Matrix cross, double *values, Matrix vectors, int count) {
  void *const mark = scratch_mark();
  const Matrix rest = matrix_cols(vectors, 0, count),
               known = matrix_cols(vectors, count, vectors.cols - count);
  /* As in correct_right_vectors(). */
  const Matrix overlaps = product(known, TRANSPOSED, product(cross, PLAIN, rest, PLAIN), PLAIN);
  for (int j = 0; j < count; j++)
    for (int k = 0; k < known.cols; k++) AT(overlaps, k, j) /= values[count + k];
  multiply(-1, known, PLAIN, overlaps, PLAIN, 1, rest);
  const Matrix within = matrix_new(count, count);
  eigen_symmetric(product(rest, TRANSPOSED, product(cross, PLAIN, rest, PLAIN), PLAIN), values,
                  within);
  for (int j = 0; j < count; j++) values[j] = fmin(values[j], values[count]);
  matrix_copy(product(rest, PLAIN, within, PLAIN), rest);
  scratch_release(mark);
}

double graded_eigen(Matrix cross, const double *sizes, Refinement requested, double *values,
                    Matrix vectors, double *parts) {
  const int order = cross.rows;
  if (order == 0) return 0;
  void *const mark = scratch_mark();
  eigen_symmetric(matrix_clone(cross), values, vectors);
  scratch_release(mark);
  double least_size = INFINITY, level = values[order - 1];
  for (int j = 0; j < order; j++)
    if (sizes[j] > 0) least_size = fmin(least_size, sizes[j]);
  for (int count = order; level > SAME_SCALE * least_size &&
                          level > requested.condition * (fmax(values[0], 0) + requested.alpha);) {
    while (count > 0 && values[count - 1] > RESOLVED_SQUARES * level) count--;
    if (count == 0) break;
    decompose_lower_level(cross, values, vectors, count);
    level = values[count - 1];
  }
  for (int k = 0; k < order; k++) {
    parts[k] = 0;
    for (int j = 0; j < order; j++) parts[k] += AT(vectors, j, k) * AT(vectors, j, k) * sizes[j];
  }
  return fmax(level, 0);
}

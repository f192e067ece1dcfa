/* The exact precision P of traits.h, for few traits. It factors one dense matrix:
 *
 * - On the route `trait_spectrum`, for one space, complete data are independent along each pair of
 *   an eigenvector of the kernel and a generalised eigenvector of (G, R). Each missing cell is then
 *   a fixed effect, so the matrix has a row per *missing* cell.
 * - Otherwise it is V itself, with a row per *observed* cell.
 *
 * Vectors are in *coordinates*: the rows, or on that route the kernel's eigenvectors. A *stack* has
 * a column per vector, which holds the traits' coordinates end to end. */
#ifndef MANYRIDGE_PRECISION_H
#define MANYRIDGE_PRECISION_H

#include "ridge/multitrait/traits.h"

typedef struct Precision Precision;

typedef struct {
  /* Sets `log_determinant`. False if rounding leaves the matrix indefinite. */
  bool (*factor)(Precision *precision, const Matrix *covariances);
  /* stack = P stack */
  void (*apply)(const Precision *precision, Matrix stack);
  /* Adds tr(P_ab K_s) to the lower triangle of each component's traces[s]. Destroys the factor. */
  void (*add_traces)(const Precision *precision, const Matrix *traces);
  /* The precision of `single`, which holds `trait` alone. Using it destroys the factor. */
  Precision (*select_trait)(const Precision *precision, const Traits *single, int trait);
} PrecisionMethod;

struct Precision {
  const PrecisionMethod *method;
  const Traits *traits;
  int length;   /* the coordinates of one trait */
  int *offsets; /* per trait, its first row of `factor`, and then the order */
  Matrix factor;
  double log_determinant; /* of the covariance of orthonormal contrasts */
  /* By observed cells. */
  Index *cells;             /* per trait, its observed rows */
  bool *is_observed;        /* per row of a stack */
  Matrix terms, correction; /* terms x cells: Z', and C such that P = V^-1 - C'C */
  /* By the spectrum. `spectrum.vectors` has no data on the other route. */
  Spectrum spectrum;
  Matrix missing;        /* length x order: per trait, a basis of its missing cells' indicators */
  Matrix mixing, shrink; /* M, with M'RM = I and M'GM = diag(d); 1 / (1 + values d') */
};

Precision new_precision_by_cells(const Traits *traits);
Precision new_precision_by_spectrum(const Traits *traits);

static inline int count_trait_cells(const Precision *precision, int trait) {
  return precision->offsets[trait + 1] - precision->offsets[trait];
}

/* One column of a stack, as coordinates x traits. */
static inline Matrix view_stack_column(const Precision *precision, Matrix stack, int col) {
  return matrix_view(column(stack, col), precision->length, precision->traits->count);
}

/* A new matrix: from rows to coordinates if `op` is PLAIN, and otherwise back. */
static inline Matrix rotate_rows(const Precision *precision, Op op, Matrix a) {
  const Matrix vectors = precision->spectrum.vectors;
  return vectors.data ? product(vectors, op, a, PLAIN) : matrix_clone(a);
}

#endif

#include "ridge/sweep/alpha_grid.h"

#include <float.h>

#include "kernel/inducing_features.h"
#include "linalg/eigen.h"

enum { PER_DECADE = 3, MARGIN_DECADES = 3 };

/* Eigenvalues under this fraction of the largest cannot be told from zero. */
static const double RESOLVED = 1e-13;
/* How far down the grid may go for linear spaces: with only their Gram matrices, and with their
 * features. A nonlinear kernel is limited by its rounding errors. */
static const double GRAM_DECADES = 9, FEATURE_DECADES = 45;
/* The error that a decomposition adds to each eigenvalue, over the largest. */
static const double EIGEN_ROUNDING = 4 * DBL_EPSILON;

typedef struct {
  double largest, smallest;
} Extent;

/* `rounding` is from sum_roundings(), or 0 if the eigenvalues are not those of a kernel. */
static Extent extent_of(const double *ascending, int count, double rounding) {
  if (count == 0) return (Extent){0, 0};
  const double largest = ascending[count - 1];
  const double zero = rounding > 0 ? fmax(rounding, EIGEN_ROUNDING * largest) : RESOLVED * largest;
  int first = 0;
  while (first < count - 1 && ascending[first] <= zero) first++;
  return (Extent){largest, ascending[first]};
}

static Extent primal_extent(const RowSet *row_set, const double *gamma) {
  const int terms = row_set->basis.cols, p = row_set->design->feature_count;
  const Matrix cross = matrix_clone(matrix_block(row_set->cross, terms, terms, p, p));
  const double *const factors = design_feature_factors(row_set->design, gamma, 0);
  matrix_scale_symmetric(cross, factors);
  double *const values = NEW(double, p);
  eigen_values(cross, values);
  return extent_of(values, p, 0);
}

static Extent dual_extent(const RowSet *row_set, const double *gamma, double rounding) {
  RowSet centred = *row_set;
  Design intercept = *row_set->design;
  intercept.terms.cols = intercept.intercept;
  intercept.packed_count = 0;
  centred.basis = term_basis_new(&intercept, row_set->rows).basis;
  centred.terms = terms_of_basis(centred.basis.cols);
  const Training training = training_whole(&centred);
  const ProjectedGram projected = training_gram(&training, gamma, 0);
  double *const values = NEW(double, row_set->rows.count);
  eigen_values(projected.gram, values);
  return extent_of(values, row_set->rows.count, rounding);
}

/* The error in the eigenvalues of the weighted sum of kernels. Features that stand in for a Gram
 * matrix have none, but inducing features are as inexact as their kernel's values. */
static double sum_roundings(const Design *design, const double *gamma) {
  double sum = 0;
  for (int s = 0; s < design->spaces; s++)
    if (!design->features || is_inducing(&design->features[s]))
      sum += gamma[s] * design->roundings[s];
  return sum;
}

static double get_max_decades(const Design *design, double rounding, double largest) {
  if (rounding == 0) return design->features ? FEATURE_DECADES : GRAM_DECADES;
  if (!design->features) rounding = fmax(rounding, EIGEN_ROUNDING * largest);
  return fmax(0, fmin(FEATURE_DECADES, log10(largest / rounding)));
}

Alphas default_grid(const RowSet *row_set, const double *gamma, const Spectrum *whole) {
  const Design *const design = row_set->design;
  const double rounding = sum_roundings(design, gamma);
  const double gram_rounding = is_primal(design) ? 0 : rounding;
  void *const mark = scratch_mark();
  Extent extent = whole               ? extent_of(whole->values, whole->finite, gram_rounding)
                  : is_primal(design) ? primal_extent(row_set, gamma)
                                      : dual_extent(row_set, gamma, gram_rounding);
  scratch_release(mark);
  /* With no variation in x, every alpha gives the same fit. */
  if (!(extent.largest > 1e-250)) extent = (Extent){1, 1};
  /* Columns on a far smaller scale than the rest hide among the rounding of the eigenvalues. */
  for (int s = 0; s < design->spaces; s++) {
    const double least = gamma[s] * design->floors[s];
    if (least > 0 && least < 1e3 * RESOLVED * extent.largest)
      extent.smallest = fmin(extent.smallest, least);
  }
  const double decades = fmin(log10(extent.largest / extent.smallest) + MARGIN_DECADES,
                              get_max_decades(design, rounding, extent.largest));
  /* The offset keeps a round ratio of eigenvalues from landing on the step itself. */
  const int below = (int)ceil(decades * PER_DECADE - 1e-3);
  const int count = below + MARGIN_DECADES * PER_DECADE + 1;
  double *const alphas = NEW(double, count);
  for (int a = 0; a < count; a++)
    alphas[a] = extent.largest * pow(10, (double)(a - below) / PER_DECADE);
  return (Alphas){alphas, count};
}

Alphas extend_default_grid(Alphas grid) {
  const int count = PER_DECADE * ((int)round(log10(MAX_CONDITION)) + MARGIN_DECADES);
  if (grid.count >= count) return grid;
  const int added = count - grid.count;
  double *const alphas = NEW(double, count);
  for (int a = 0; a < count; a++)
    alphas[a] =
        a < added ? grid.at[0] * pow(10, (double)(a - added) / PER_DECADE) : grid.at[a - added];
  return (Alphas){alphas, count};
}

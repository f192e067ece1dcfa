/* Decompositions of matrices whose columns differ in scale by many orders of magnitude. LAPACK's
 * fast routines resolve values only down to the rounding of the largest. So the values that are
 * resolved are taken out, and what is left is decomposed again, one level of scale at a time. */
#ifndef MANYRIDGE_GRADED_H
#define MANYRIDGE_GRADED_H

#include "array/matrix.h"

/* As singular_decomposition(), to the accuracy of each column in its own scale. `lengths` has, per
 * column, the length that its rounding error is relative to, or 0 to ignore the column in that
 * respect. A value that is only rounding comes back as 0. `a` is left as it was. */
void graded_singular_decomposition(Matrix a, const double *lengths, Matrix left, double *values,
                                   Matrix right);

/* Levels go on only while the last one's largest value is over `condition` times the least value
 * plus `alpha`. */
typedef struct {
  double condition, alpha;
} Refinement;

/* As eigen_symmetric() for a whole cross-product, which is left as it was. The rounding of entry
 * [i, j] is relative to the root of sizes[i] sizes[j]. `parts` gets, for each eigenvalue, the size
 * that those entries give it. Returns the largest value of the last level, to which the smallest
 * values' own rounding is relative. */
double graded_eigen(Matrix cross, const double *sizes, Refinement requested, double *values,
                    Matrix vectors, double *parts);

#endif

/* Symmetric eigenproblems and singular values. Each destroys its input. */
#ifndef MANYRIDGE_EIGEN_H
#define MANYRIDGE_EIGEN_H

#include <stdbool.h>

#include "array/matrix.h"
#include "cost/units.h"

/* Reads the lower triangle of `a`. Values ascend; `vectors` gets one per column. */
void eigen_symmetric(Matrix a, double *values, Matrix vectors);
void eigen_values(Matrix a, double *values);

/* a = Q T Q', with Q orthogonal and T tridiagonal. It takes under half the time of eigenvectors. */
typedef struct {
  Matrix reflectors, triangles; /* Q, as LAPACK keeps it */
  double *diagonal, *off_diagonal;
} TridiagonalForm;

/* Reads the lower triangle of `a`. The result lives in `a` and in scratch memory. */
TridiagonalForm tridiagonal_form(Matrix a);

/* Each column of b = (a + shift I)^-1 b, with a shift of its own that makes `a` definite. */
void tridiagonal_form_solve(TridiagonalForm form, const double *shifts, Matrix b);

/* The most that the larger of `size` and the largest eigenvalue may be over the smallest. */
typedef struct {
  double ratio, size;
} Condition;

/* Solves (a + shift I) x = b for each of the ascending shifts, from a tridiagonal form and with no
 * eigenvectors. `out` takes the solutions side by side. Overwrites `b` too. False if the first
 * shifted matrix is beyond the `limit`. */
bool solve_shifted(Matrix a, const double *shifts, Condition limit, Matrix b, Matrix out);

/* The thin decomposition a = left diag(values) right. With r = min(rows, cols), `left` is rows x r,
 * `right` is r x cols, and the r values descend. */
void singular_decomposition(Matrix a, Matrix left, double *values, Matrix right);

#endif

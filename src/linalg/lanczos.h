/* Lanczos iteration. Its block form finds the top eigenpairs of a family of positive semidefinite
 * operators, whose members step together, so that what they share is applied in one product. */
#ifndef MANYRIDGE_LANCZOS_H
#define MANYRIDGE_LANCZOS_H

#include "linalg/eigen.h"

typedef struct {
  /* `in` and `out` have the same number of columns for each of the `members`, side by side. */
  void (*apply)(void *context, Index members, Matrix in, Matrix out);
  void *context;
  double least; /* of an eigenvalue below this, only that fact is requested */
} Family;

/* The doubles that the iteration may hold for each member. */
double lanczos_doubles(double order, int count);

/* `vectors` is order by (count x members), and brings each member's starting directions. It leaves
 * with the eigenvectors, and `values` (count by members) with the eigenvalues, descending. False if
 * some member has not converged within the iteration's workspace. */
bool solve_lanczos(Family family, Index members, Matrix values, Matrix vectors);

/* As solve_shifted(), within each column's Krylov space, which is the same for every shift. `a` and
 * `b` are unchanged. False as soon as a column is not on course to converge within `max_steps`. */
bool solve_shifted_by_lanczos(Matrix a, const double *shifts, Condition limit, int max_steps,
                              Matrix b, Matrix out);

#endif

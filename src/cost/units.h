/* Every choice between routes is made in this directory, by counting operations. The unit is one
 * operation of a large matrix product; slower kinds of work are counted at what they take in its
 * time. Each choose_*() function returns whether to take its route, and obeys the route's switch.
 */
#ifndef MANYRIDGE_COST_UNITS_H
#define MANYRIDGE_COST_UNITS_H

/* Touching one element outside BLAS, and one small call into it. */
static const double ELEMENT = 40, SMALL_CALL = 3e4;

static inline double cholesky_work(double order) {
  return order * order * (order / 2 + 250) + 1e5;
}

/* A symmetric eigendecomposition, with its vectors. */
static inline double eigen_work(double order) {
  return order * order * (8 * order + 4000) + 1e6;
}

/* Its first step alone, the reduction to tridiagonal form. */
static inline double tridiagonal_work(double order) {
  return order * order * (3 * order + 400);
}

#endif

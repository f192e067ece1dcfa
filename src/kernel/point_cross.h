/* The cross-products of features through inducing points, for ridge and CCA alike. They are summed
 * over blocks of rows, with each root applied either early, to each block, or late, once to the
 * sums of the kernel's own values. */
#ifndef MANYRIDGE_POINT_CROSS_H
#define MANYRIDGE_POINT_CROSS_H

#include "kernel/basis.h"
#include "kernel/point_root.h"

/* The features basis(x) R. A PointRoot with no rows stands for the identity, and one with no
 * `means` for means of 0. */
typedef struct {
  KernelBasis basis;
  PointRoot points;
} Inducing;

/* The columns that are summed for one space: its shifted features (basis(x) - means) R or, if its
 * root is late, the first factor alone. The shift keeps the sums from cancelling. */
typedef struct {
  const Inducing *inducing;
  bool is_early, is_late; /* neither, if the root is the identity */
  int first, count;
} SummedSpace;

/* A late root magnifies the rounding of the sums. It is taken only if that stays far below `floor`,
 * the least eigenvalue of the system that they go into. */
SummedSpace new_summed_space(const Inducing *inducing, int rows, double floor, int first);

typedef struct {
  const SummedSpace *spaces;
  int count;
  const int *start; /* per space: the index of its first feature in the result */
  Index rows;
  const double *row_factors; /* NULL, or one for each of `rows` */
  /* NULL, or a function that may change each block of summed columns, and the lower triangle that
   * its products are then added to. The block starts at position `first` of `rows`, and ends in a
   * column of ones. */
  void (*adjust)(const void *context, int first, Matrix block, Matrix sums);
  const void *context;
} CrossRequest;

/* With S the shifted features and u the ones, each row times its factor: fills the lower triangle
 * of `cross` with S'S and the column `totals` with S'u, and returns u'u. */
double sum_cross_products(CrossRequest request, Matrix cross, Matrix totals);

/* Adds means' R, by which one space's features were shifted, to the column `out`. */
void add_feature_shifts(const Inducing *inducing, Matrix out);

#endif

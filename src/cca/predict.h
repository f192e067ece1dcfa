/* A view's posterior standard deviation at any rows. */
#ifndef MANYRIDGE_CCA_PREDICT_H
#define MANYRIDGE_CCA_PREDICT_H

#include "cca/problem.h"

/* sqrt(k(x, x) - k(x, Z) (k(Z, Z) + alpha I)^-1 k(Z, x)). `view` has the new rows on its left.
 * `among_points` and `among_rows` are its kernel with the points, and those rows, on both sides.
 * `roots` is NULL, or per point the root of a weight, by which its noise variance alpha is divided.
 */
void posterior_sd(const View *view, const Kernel *among_points, const Kernel *among_rows,
                  Index rows, double alpha, const double *roots, double *out);

#endif

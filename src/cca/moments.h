/* The views as features F whose penalty is the identity, and their centred cross-products. For a
 * kernel, F = k(X, Z) root, where root' k(Z, Z) root = I once k(Z, Z) is centred. For an
 * uneven view, F = X root, where root is the directions of its row_space(). The rows count
 * as cca/sample.h says. */
#ifndef MANYRIDGE_CCA_MOMENTS_H
#define MANYRIDGE_CCA_MOMENTS_H

#include "cca/pencil.h"
#include "cca/problem.h"
#include "kernel/point_cross.h"

typedef struct {
  Pencil pencil;       /* without its penalty */
  Inducing *features;  /* per view; a primal basis has no root */
  Matrix *point_coefs; /* per view; for an uneven one, the coef of its row_space() */
  Matrix means;        /* one column: the features' means over a plain sample, or else 0 */
} Moments;

/* They are accurate enough for the problem's least penalty. */
Moments compute_moments(const CcaProblem *problem);

#endif

/* In the dual, takes the unpenalised terms out of new rows. B is the orthonormal basis of the terms
 * on the training rows, K their kernel, and a new row has the coordinates q on B, the kernel k with
 * the training rows, and k0 with itself. Least squares on the terms would predict it by q'B'y. What
 * that misses of the random effect is the row's contrast, which has
 *
 *   variance                            k0 - 2 q'B'k + q'B'KBq
 *   covariance with the training rows   r = k - KBq
 *
 * With alpha scaled to 1 and the residual operator R, the row's posterior variance, in units of the
 * noise, is q'q + variance - r'Rr. */
#ifndef MANYRIDGE_CONTRAST_H
#define MANYRIDGE_CONTRAST_H

#include "ridge/solve/solver.h"
#include "ridge/uncertainty/new_rows.h"

typedef struct {
  Matrix on_terms;   /* q, terms x rows */
  Matrix covariance; /* r, training rows x rows */
  double *variance;  /* per row */
} Contrasts;

Contrasts compute_contrasts(const NewRows *rows, const Solver *solver, const double *gamma,
                            RowPanel panel);

#endif

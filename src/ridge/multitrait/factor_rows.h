/* The state of the sweeps of factors.h, and what works on it row by row. */
#ifndef MANYRIDGE_FACTOR_ROWS_H
#define MANYRIDGE_FACTOR_ROWS_H

#include "ridge/multitrait/traits.h"

/* The latent columns are the traits' and then the factors'. */
typedef struct {
  const Traits *traits;
  int rank;
  Spectrum *spectra;       /* per space */
  Matrix y;                /* the traits, less the current terms' part */
  Matrix variances;        /* latent x components */
  Matrix cavity_variances; /* latent x spaces */
  Matrix *cavity_means;    /* per space, rows x latent */
  Matrix loadings;         /* rank x traits */
  Matrix moments;          /* rank^2 x traits: the second moments of each trait's loadings */
  double *priors;          /* per factor, the prior variance of its loadings */
  Matrix predictions;      /* rows x traits */
} FactorModel;

static inline Matrix view_square(Matrix squares, int col, int order) {
  return matrix_view(column(squares, col), order, order);
}

/* Adds to each square of `squares` the outer product of its column of `vectors`. */
void add_outer_products(Matrix vectors, Matrix squares);

/* Fills the latent cells' `duals` (rows x latent), and each column's mean precision. Returns the
 * root mean square change of the predictions. */
double run_row_step(const FactorModel *model, Matrix duals, double *mean_precisions);

/* Fills the traits' `duals` at these covariances by conjugate gradients, preconditioned by the row
 * step's model. False if they did not converge. Destroys `moments`. */
bool solve_trait_duals(const FactorModel *model, Covariances covariances, Matrix duals);

#endif

/* The Matern function of any order, of the squared distance. */
#ifndef MANYRIDGE_MATERN_H
#define MANYRIDGE_MATERN_H

typedef struct {
  double nu;
  const double *table; /* NULL for an order that has a closed form */
} Matern;

/* Main thread only, since it may call R's Bessel function. `nu` is at most 50. */
Matern new_matern(double nu);

/* Turns squared distances into correlations, to about 1e-14. Safe inside a task. */
void apply_matern(Matern matern, double *values, int count);

#endif

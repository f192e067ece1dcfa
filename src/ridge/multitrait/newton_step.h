/* A step of maximum.h, from the gradient and the information in the parameters of traits.h. */
#ifndef MANYRIDGE_NEWTON_STEP_H
#define MANYRIDGE_NEWTON_STEP_H

#include "array/matrix.h"

/* Fills the parameters from the components' `roots`, which lie side by side. */
void pack_parameters(Matrix roots, double *parameters);

/* The average information is not the curvature, so its steps converge only linearly. This gives it
 * the curvature that the latest steps met, by BFGS updates. Each column of `history` is a point's
 * parameters and then its gradient. */
Matrix correct_information(Matrix information, Matrix history);

/* W such that W W' is a generalised inverse of the semidefinite `a`, which is destroyed. */
Matrix form_inverse_root(Matrix a);

/* Fills `step` toward the maximum of the quadratic model in the parameters at `point`, a column of
 * the history, and returns the model's gain. The iterations need no pass over the data. */
double maximise_quadratic_model(Matrix roots, Matrix information, Matrix point, Matrix step);

#endif

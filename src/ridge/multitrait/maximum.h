/* The maximum of the restricted likelihood over unstructured covariances, by Newton steps on the
 * average information (Gilmour, Thompson and Cullis 1995). The steps move each covariance's square
 * root, so a singular covariance is an ordinary point. */
#ifndef MANYRIDGE_MAXIMUM_H
#define MANYRIDGE_MAXIMUM_H

#include "ridge/multitrait/precision.h"

/* If `is_shrunk`, the covariances that predict are shrunk toward those of independent traits. */
TraitEstimate maximise_trait_likelihood(Precision *precision, int max_steps, bool is_shrunk);

/* Factors the precision, and fills the stack `duals`, of one column. Returns the standardised
 * traits' log-likelihood without its constant, or -infinity if the factorisation fails. */
double evaluate_covariances(Precision *precision, Covariances covariances, Matrix duals);

/* A new stack with a column per parameter: the derivative of V times the stack `duals`. */
Matrix form_working_variates(const Precision *precision, Matrix duals);

#endif

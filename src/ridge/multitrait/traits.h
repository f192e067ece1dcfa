/* The multi-trait mixed model: vec(Y) ~ N(terms, sum_s G_s (x) K_s + R (x) I), on the observed
 * cells. Everything is standardised: each trait has unit variance about its terms, and each kernel
 * a mean eigenvalue of 1 once the terms are projected out. A *component* is a space, or the
 * residual, which comes last. The *duals* are P vec(Y) as rows x traits, where P is the precision
 * of the observed cells with the terms projected out; they are 0 in the missing cells. */
#ifndef MANYRIDGE_TRAITS_H
#define MANYRIDGE_TRAITS_H

#include "data/targets.h"
#include "data/training.h"
#include "ridge/solve/spectrum.h"

typedef struct {
  Training training;
  int rows, count, spaces;
  Index targets;      /* the traits: the targets that the terms do not explain fully */
  Matrix y, observed; /* rows x traits: the residuals from the terms, and 1 for an observed cell */
  double *scales;     /* per trait, what `y` was divided by */
  Matrix basis;       /* Q[rows, ] */
  Terms *terms;       /* per trait, on its observed rows */
  Matrix on_terms;    /* Q's columns x all targets: the least-squares coefficients */
  Matrix *kernels;    /* per space, rows x rows */
  double *gammas;     /* per space, the factor on its Gram matrix; 0 if the terms absorb it */
} Traits;

/* Per component, the covariance roots[s] roots[s]' + diag(specific[, s]). */
typedef struct {
  Matrix *roots;   /* each traits x rank */
  Matrix specific; /* traits x components */
} Covariances;

typedef struct {
  /* `covariances` predict. They are `weight` times those that are `reported`, plus a diagonal. */
  Covariances covariances, reported;
  double weight;
  Matrix duals;
  bool is_converged;
  /* The rest is set at a maximum of the likelihood only. The *parameters* are each component's
   * lower triangle, by columns. An unidentified one has a row and a column of zeros. */
  double log_likelihood;
  Matrix parameter_covariance;
} TraitEstimate;

/* `row_set` is of a dual design, and each of its rows has some observed target. */
Traits new_traits(const RowSet *row_set, Targets *y, Index targets);

/* The spectrum of kernels[space]. */
Spectrum decompose_space(const Traits *traits, int space);

/* Orthonormal columns that span the terms on a trait's observed rows, and are 0 on the others. */
Matrix form_trait_basis(const Traits *traits, int trait);

/* Sets the missing cells of `a` (rows x traits) to 0, and regresses the terms out of the others. */
void project_traits(const Traits *traits, Matrix a);

/* A component's covariance as a new traits x traits matrix, and one entry of its diagonal. */
Matrix form_covariance(Covariances covariances, int component);
double compute_trait_variance(Covariances covariances, int component, int trait);

/* out = V vec(a), in all cells. Both are rows x traits. */
void multiply_cell_covariance(const Traits *traits, Covariances covariances, Matrix a, Matrix out);

/* The conditional means, in the caller's units, with a column per target. Those of a target
 * that is no trait are least squares'. */
typedef struct {
  /* Each space's rows in turn: what multiplies its kernel, times its variance over the residual's.
   */
  Matrix coefs;
  Matrix terms;     /* the coefficients of the design's terms, for the centred targets */
  Matrix residuals; /* of all cells, the missing ones included */
} TraitEffects;

void fill_trait_effects(const Traits *traits, const TraitEstimate *estimate, TraitEffects out);

#endif

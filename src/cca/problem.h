/* What a fit is asked, and what it answers. A setting is one alpha for each view. */
#ifndef MANYRIDGE_CCA_PROBLEM_H
#define MANYRIDGE_CCA_PROBLEM_H

#include "cca/sample.h"
#include "kernel/basis.h"

typedef enum { PATH_DUAL, PATH_ITERATIVE, PATH_DENSE, PATH_LBFGS } CcaPath;

typedef struct {
  KernelBasis basis;
  bool may_be_indefinite;
  bool uneven; /* linear and not primal, with columns too unlike in size for a Gram matrix */
} View;

/* The functions that are evaluated: an uneven view is read through its columns. */
static inline KernelBasis get_evaluated_basis(const View *view) {
  return (KernelBasis){view->basis.kernel, view->basis.points, view->basis.primal || view->uneven};
}

typedef struct {
  int views, components;
  const View *view; /* one for each */
  Sample sample;
  Matrix alphas; /* views by settings; each setting is a multiple of the first */
  bool lbfgs;
  int max_iterations; /* these two are for L-BFGS-B */
  double tolerance;
  double capacity; /* the doubles that the machine can hold */
} CcaProblem;

/* From alpha to the pencil's penalty. */
static inline double penalty_of(const CcaProblem *problem, int view, int setting) {
  return AT(problem->alphas, view, setting) * problem->views * problem->sample.freedom / 4;
}

/* Each matrix has a column per component, setting after setting. A row's scores are its basis
 * functions times `coef`, less `offsets`. For a linear kernel its features times `weights` stand
 * for that product; a primal basis has X'X coef = weights instead. Unless the sample is plain,
 * `offsets` are 0, and the terms' part of the scores is still to be taken out. */
typedef struct {
  Matrix coef, weights;
  double *offsets;
} Encoder;

typedef struct {
  Encoder *encoders; /* per view, as are the next two */
  int *ranks;        /* no more than `components` are counted */
  int *indefinite;
  Matrix values; /* components by settings: the eigenvalues, or 0 where not positive */
  bool solved;   /* if not, memory was insufficient, and the rest is undefined */
  bool converged;
  CcaPath path; /* the one taken */
} CcaAnswer;

/* What one form of the problem takes. */
typedef struct {
  double doubles, work;
} CcaRequirements;

/* Those of the form that solve_cca() starts with. Only the problem's sizes and flags are read. */
CcaRequirements cca_requirements(const CcaProblem *problem);

/* Fills answers whose arrays the caller has made, side by side if the budget holds them. A problem
 * is not solved if a form on the Gram matrices must hand over, and feature_form_requirements()
 * exceeds `capacity`. */
void solve_cca(const CcaProblem *problems, int count, CcaAnswer *answers);

#endif

/* The loss that L-BFGS-B minimises. For a positive definite B,
 *
 *   log det(U'U) - log det(U'BU)
 *
 * depends on the span of U alone, and is least on B's top eigenvectors. Its curvature there is the
 * relative gap between eigenvalues, whatever their size. */
#ifndef MANYRIDGE_CCA_SPAN_LOSS_H
#define MANYRIDGE_CCA_SPAN_LOSS_H

#include "array/matrix.h"

/* A point U from which steps are measured, with U'U = I and U'BU = diag(values). */
typedef struct {
  Matrix b;               /* order by order */
  Matrix vectors, images; /* order by components: U and BU */
  double *values;         /* per component, descending */
} Anchor;

/* The loss at U + step less that at U, which stays accurate however short the step is. `step` and
 * `gradient` have the shape of U. */
double span_loss(const Anchor *anchor, Matrix step, Matrix gradient);

/* Moves the anchor to the span of U + step. */
void move_anchor(Anchor *anchor, Matrix step);

#endif

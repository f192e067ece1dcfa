/* The components that the targets of a multitask fit share. With Z the standardised targets and H
 * the ridge smoother at one common penalty, V holds the leading eigenvectors of Z'HZ, as in
 * reduced-rank ridge regression. The components are Z V, and the shared features are their
 * predictions H Z V. Both are learned anew on each training set. */
#ifndef MANYRIDGE_COMPONENTS_H
#define MANYRIDGE_COMPONENTS_H

#include "data/row_set.h"
#include "data/targets.h"

/* The matrices have every row of the design, and are not multiplied by the root weights. */
typedef struct {
  /* Rows x (rank * (1 + batches of splits)): the features that are learned on all rows, and then
   * those of each batch. */
  Matrix features;
  Matrix components; /* rows x rank, on all rows */
  double *gamma;     /* per space: the common penalty, which grows if it is ill-conditioned */
} Components;

/* So many consecutive splits form a batch, whose features are learned without any of their test
 * rows. It is 1 unless there are many splits, as under leave-one-out. */
int get_split_batch_size(const RowSet *row_set);

/* Learns from the targets in `sample`, which are at least as many as the components. */
void learn_components(const RowSet *row_set, Targets *y, Index sample, const Components *out);

#endif

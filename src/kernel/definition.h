/* A kernel between the rows of two tables: `left`, the rows asked about, and `right`, the training
 * rows. Length scales and centring are already in the features' factors and centres. */
#ifndef MANYRIDGE_KERNEL_DEFINITION_H
#define MANYRIDGE_KERNEL_DEFINITION_H

#include <stdbool.h>

#include "features/features.h"
#include "kernel/matern.h"

typedef enum {
  KERNEL_LINEAR,
  KERNEL_RBF,
  KERNEL_MATERN,
  KERNEL_POLYNOMIAL,
  KERNEL_SIGMOID,
  KERNEL_COSINE,
  KERNEL_PRECOMPUTED, /* `left` holds the kernel itself, with a column per training row */
  KERNEL_FUNCTION     /* `evaluate` calls R, so never from a task */
} KernelKind;

typedef struct {
  KernelKind kind;
  bool additive; /* the mean of the kernel on each column alone */
  double variance, degree, gamma, coef0;
  Matern matern;
  Features left, right;
  void (*evaluate)(void *context, Index left_rows, Index right_rows, Matrix out);
  void *context;
} Kernel;

#endif

/* Each built-in kernel as a function of one number per pair of rows. */
#ifndef MANYRIDGE_PROFILE_H
#define MANYRIDGE_PROFILE_H

#include "kernel/definition.h"

/* True if that number is the squared distance, and false if it is the inner product. */
bool kernel_is_stationary(const Kernel *kernel);

void profile_apply(const Kernel *kernel, double *values, int count);

/* The kernel on one column alone, between each of its `count` values `a` and the value `b`. */
void profile_of_column(const Kernel *kernel, const double *a, double b, int count, double *out);

#endif

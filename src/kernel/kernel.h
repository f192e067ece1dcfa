/* Blocks of a kernel matrix. */
#ifndef MANYRIDGE_KERNEL_H
#define MANYRIDGE_KERNEL_H

#include "kernel/definition.h"

/* out = k(left[left_rows, ], right[right_rows, ]) */
void kernel_block(const Kernel *kernel, Index left_rows, Index right_rows, Matrix out);

/* The whole symmetric block of `rows` with themselves, when `left` is `right`. */
void kernel_gram(const Kernel *kernel, Index rows, Matrix out);

/* Each of `rows` with itself, likewise. */
void kernel_diagonal(const Kernel *kernel, Index rows, double *out);

#endif

/* Inducing points by greedy k-means++ seeding, in the kernel's own scaling of the columns. */
#ifndef MANYRIDGE_INDUCING_H
#define MANYRIDGE_INDUCING_H

#include "kernel/kernel.h"

/* `draws` holds uniform numbers: a column for each point requested, and a row for each candidate to
 * try. Returns some of `rows`; fewer than requested if no other row differs from those chosen. */
Index choose_inducing(const Kernel *kernel, Index rows, Matrix draws);

#endif

/* Device's products and decompositions (linalg/backend.h), for a `device` that is a Gpu. */
#ifndef MANYRIDGE_CUDA_OPERATIONS_H
#define MANYRIDGE_CUDA_OPERATIONS_H

#include "cuda/lane.h"

void gpu_multiply(Device *device, const Multiplication *m);
bool gpu_eigen(Device *device, Matrix a, double *values, Matrix vectors);
bool gpu_cholesky(Device *device, Matrix a, bool *is_definite);

#endif

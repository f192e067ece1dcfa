/* An NVIDIA GPU as a job's Device. */
#ifndef MANYRIDGE_CUDA_DEVICE_H
#define MANYRIDGE_CUDA_DEVICE_H

#include "cuda/library.h"
#include "linalg/backend.h"

/* The first call of a session loads the libraries and runs a self-test; later ones call no library.
 * The device is freed like scratch memory, and `error` must outlive it. */
Device *cuda_create_device(CudaError *error);

#endif

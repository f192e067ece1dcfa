/* A job's resources on the GPU, and the transfers to and from them. Each worker thread has a lane,
 * created at its first use, so that one thread's copies overlap with another's arithmetic. A thread
 * that is using its lane must not start tasks, which could use it too. */
#ifndef MANYRIDGE_CUDA_LANE_H
#define MANYRIDGE_CUDA_LANE_H

#include "cuda/library.h"
#include "linalg/backend.h"

/* A lane's workspace has a slot for a block of each operand. */
typedef enum { SLOT_A, SLOT_B, SLOT_C, SLOT_COUNT } Slot;

typedef struct {
  CudaError *error;
  CudaStream stream;
  BlasHandle blas;
  SolverHandle solver; /* NULL before the lane's first decomposition */
  SolverParameters parameters;
  DeviceAddress workspace;
  void *staging; /* page-locked host memory, through which every block is copied */
  size_t slot_bytes, staging_bytes;
  size_t staged_bytes; /* the part of `staging` that queued copies may still read */
} Lane;

typedef struct {
  Device device; /* first, so that a Device * converts to a Gpu * */
  CudaError *error;
  size_t slot_bytes;        /* 0 before the first lane */
  size_t capacity;          /* the bytes that gpu_allocate() may still take */
  DeviceAddress workspaces; /* of all lanes */
  Lane lanes[MAX_WORKERS];
} Gpu;

/* The finalizer of a Gpu. */
void gpu_destroy_lanes(void *payload);

/* The calling thread's lane, with the context made current. */
Lane *gpu_get_lane(Gpu *gpu);

/* Device memory that is freed like scratch memory, or NULL if it does not fit beside every worker's
 * lane. Call gpu_get_lane() first. */
void *gpu_allocate(Gpu *gpu, size_t bytes);

/* As Device's upload(). */
const char *gpu_upload(Device *device, const void *data, size_t bytes);

void *lane_get_slot(const Lane *lane, Slot slot);
void lane_synchronize(Lane *lane);

/* A matrix on the host, whose copy on the device has a stride of `host.rows`. One column must fit
 * in the staging buffer. */
typedef struct {
  Operand host;
  size_t entry_bytes;
  bool is_lower; /* only the host's lower triangle is touched; zeros are sent for the upper */
} Transfer;

/* Queues the copy. The host's matrix may change once this returns. */
void lane_send(Lane *lane, Transfer source, void *destination);
/* destination = source + keep * destination, after all queued work. */
void lane_receive(Lane *lane, const void *source, double keep, Transfer destination);

#endif

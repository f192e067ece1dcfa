#include "cuda/lane.h"

#include <math.h>
#include <string.h>

#include "core/job.h"

/* The largest slot holds 4,096 x 4,096 doubles, whose product takes a consumer GPU under a second.
 * Page-locking is slow, so the staging buffer is a fraction of a slot. At MIN_SLOT_BYTES it still
 * holds a column of a square block, and multiples of that keep the slots aligned. */
enum { MIN_SLOT_BYTES = 1 << 13, MAX_SLOT_BYTES = 1 << 27, SLOT_TO_STAGING_RATIO = 32 };

static DeviceAddress as_address(const void *pointer) {
  return (uintptr_t)pointer;
}

static void *as_pointer(DeviceAddress address) {
  return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}

/* The lanes take at most a quarter of the free memory, and as much again is left to the libraries'
 * own workspaces. */
static CudaEnum divide_memory(Gpu *gpu) {
  size_t free_bytes = 0, total_bytes = 0;
  const CudaEnum status = cuda.cuMemGetInfo(&free_bytes, &total_bytes);
  if (status != 0) return status;
  const size_t slot_count = (size_t)job_workers() * SLOT_COUNT;
  const double share = (double)free_bytes / 4 / (double)slot_count;
  gpu->slot_bytes = MIN_SLOT_BYTES * (size_t)fmax(1, fmin(share, MAX_SLOT_BYTES) / MIN_SLOT_BYTES);
  const size_t reserved = 2 * slot_count * gpu->slot_bytes;
  gpu->capacity = free_bytes > reserved ? free_bytes - reserved : 0;
  return 0;
}

/* All lanes' at once, or an upload could take the memory of a lane that starts later. */
static CudaEnum allocate_workspaces(Gpu *gpu) {
  DeviceAddress address = 0;
  const CudaEnum status =
      cuda.cuMemAlloc(&address, (size_t)job_workers() * SLOT_COUNT * gpu->slot_bytes);
  if (status == 0) gpu->workspaces = address;
  return status;
}

/* A call that fails may have written to its output, so each is stored only after it succeeds. */
static void create_lane(Gpu *gpu, Lane *lane) {
  CudaError *const error = gpu->error;
  CudaEnum status = 0;
#pragma omp critical(manyridge_cuda)
  if (gpu->slot_bytes == 0) status = divide_memory(gpu);
  cuda_check_status(error, "cuMemGetInfo", status);
#pragma omp critical(manyridge_cuda)
  if (!gpu->workspaces) status = allocate_workspaces(gpu);
  cuda_check_status(error, "cuMemAlloc", status);
  Lane created = {.error = error,
                  .workspace = gpu->workspaces + (size_t)worker_id() * SLOT_COUNT * gpu->slot_bytes,
                  .slot_bytes = gpu->slot_bytes,
                  .staging_bytes = gpu->slot_bytes / SLOT_TO_STAGING_RATIO};
  CUDA_CALL(error, cuStreamCreate, &created.stream, NV_CU_STREAM_NON_BLOCKING);
  *lane = created;
  CUDA_CALL(error, cuMemAllocHost, &created.staging, created.staging_bytes);
  *lane = created;
  /* A new handle's math mode excludes TF32, and it reads scalars from the host. */
  CUDA_CALL(error, cublasCreate, &created.blas);
  *lane = created;
  CUDA_CALL(error, cublasSetStream, lane->blas, lane->stream);
}

Lane *gpu_get_lane(Gpu *gpu) {
  Lane *const lane = &gpu->lanes[worker_id()];
  CUDA_CALL(gpu->error, cuCtxSetCurrent, cuda.context);
  if (!lane->stream) create_lane(gpu, lane);
  return lane;
}

void gpu_destroy_lanes(void *payload) {
  const Gpu *const gpu = payload;
  CudaError *const error = gpu->error;
  for (const Lane *lane = gpu->lanes; lane < gpu->lanes + MAX_WORKERS; lane++) {
    if (!lane->stream) continue;
    CUDA_CLEANUP(error, cuCtxSetCurrent, cuda.context);
    CUDA_CLEANUP(error, cuStreamSynchronize, lane->stream);
    if (lane->parameters) CUDA_CLEANUP(error, cusolverDnDestroyParams, lane->parameters);
    if (lane->solver) CUDA_CLEANUP(error, cusolverDnDestroy, lane->solver);
    if (lane->blas) CUDA_CLEANUP(error, cublasDestroy, lane->blas);
    if (lane->staging) CUDA_CLEANUP(error, cuMemFreeHost, lane->staging);
    CUDA_CLEANUP(error, cuStreamDestroy, lane->stream);
  }
  if (!gpu->workspaces) return;
  CUDA_CLEANUP(error, cuCtxSetCurrent, cuda.context);
  CUDA_CLEANUP(error, cuMemFree, gpu->workspaces);
}

typedef struct {
  Gpu *gpu;
  DeviceAddress address;
  size_t bytes; /* taken from the capacity */
} Allocation;

static void free_allocation(void *payload) {
  const Allocation *const allocation = payload;
  Gpu *const gpu = allocation->gpu;
  if (allocation->address) {
    CUDA_CLEANUP(gpu->error, cuCtxSetCurrent, cuda.context);
    CUDA_CLEANUP(gpu->error, cuMemFree, allocation->address);
  }
#pragma omp critical(manyridge_cuda)
  gpu->capacity += allocation->bytes;
}

void *gpu_allocate(Gpu *gpu, size_t bytes) {
  Allocation *const allocation = scratch_finalized(sizeof(Allocation), free_allocation);
  allocation->gpu = gpu;
#pragma omp critical(manyridge_cuda)
  if (bytes <= gpu->capacity) {
    gpu->capacity -= bytes;
    allocation->bytes = bytes;
  }
  if (allocation->bytes == 0) return NULL;
  DeviceAddress address = 0;
  const CudaEnum status = cuda.cuMemAlloc(&address, bytes);
  /* Another process may have taken the memory since it was divided. */
  if (status == NV_CUDA_ERROR_OUT_OF_MEMORY) return NULL;
  cuda_check_status(gpu->error, "cuMemAlloc", status);
  allocation->address = address;
  return as_pointer(address);
}

const char *gpu_upload(Device *device, const void *data, size_t bytes) {
  Lane *const lane = gpu_get_lane((Gpu *)device);
  const char *const copy = gpu_allocate((Gpu *)device, bytes);
  if (!copy) return NULL;
  CUDA_CALL(lane->error, cuMemcpyHtoDAsync, as_address(copy), data, bytes, lane->stream);
  /* Other lanes will read it, and their streams do not wait for this one. */
  lane_synchronize(lane);
  return copy;
}

void *lane_get_slot(const Lane *lane, Slot slot) {
  return as_pointer(lane->workspace + slot * lane->slot_bytes);
}

void lane_synchronize(Lane *lane) {
  CUDA_CALL(lane->error, cuStreamSynchronize, lane->stream);
  lane->staged_bytes = 0;
}

static char *get_host_entry(Transfer transfer, int row, int col) {
  return operand_block(transfer.host, PLAIN, transfer.entry_bytes, row, col, 1, 1).data;
}

void lane_send(Lane *lane, Transfer source, void *destination) {
  const size_t column_bytes = (size_t)source.host.rows * source.entry_bytes;
  const int width = (int)(lane->staging_bytes / column_bytes);
  for (int first = 0; first < source.host.cols; first += width) {
    const int count = min_int(width, source.host.cols - first);
    const size_t bytes = (size_t)count * column_bytes;
    if (lane->staged_bytes + bytes > lane->staging_bytes) lane_synchronize(lane);
    char *const staged = (char *)lane->staging + lane->staged_bytes;
    for (int j = 0; j < count; j++) {
      const int row = source.is_lower ? first + j : 0;
      const size_t skipped = (size_t)row * source.entry_bytes;
      char *const target = memset(staged + (size_t)j * column_bytes, 0, skipped);
      memcpy(target + skipped, get_host_entry(source, row, first + j), column_bytes - skipped);
    }
    CUDA_CALL(lane->error, cuMemcpyHtoDAsync,
              as_address(destination) + (size_t)first * column_bytes, staged, bytes, lane->stream);
    lane->staged_bytes += bytes;
  }
}

static void merge_entries(const void *source, int count, size_t entry_bytes, double keep,
                          void *destination) {
  if (keep == 0) {
    memcpy(destination, source, (size_t)count * entry_bytes);
  } else if (entry_bytes == sizeof(float)) {
    float *const out = destination;
    for (int i = 0; i < count; i++) out[i] = ((const float *)source)[i] + (float)keep * out[i];
  } else {
    double *const out = destination;
#pragma omp simd
    for (int i = 0; i < count; i++) out[i] = ((const double *)source)[i] + keep * out[i];
  }
}

void lane_receive(Lane *lane, const void *source, double keep, Transfer destination) {
  const size_t entry_bytes = destination.entry_bytes;
  const size_t column_bytes = (size_t)destination.host.rows * entry_bytes;
  const int width = (int)(lane->staging_bytes / column_bytes);
  for (int first = 0; first < destination.host.cols; first += width) {
    const int count = min_int(width, destination.host.cols - first);
    /* The stream runs this after any queued copy that reads the staging buffer. */
    CUDA_CALL(lane->error, cuMemcpyDtoHAsync, lane->staging,
              as_address(source) + (size_t)first * column_bytes, (size_t)count * column_bytes,
              lane->stream);
    lane_synchronize(lane);
    for (int j = 0; j < count; j++) {
      const int row = destination.is_lower ? first + j : 0;
      merge_entries((char *)lane->staging + (size_t)j * column_bytes + (size_t)row * entry_bytes,
                    destination.host.rows - row, entry_bytes, keep,
                    get_host_entry(destination, row, first + j));
    }
  }
}

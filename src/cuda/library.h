/* The part of NVIDIA's driver API, cuBLAS and cuSOLVER that the package calls, loaded at run time.
 * tools/cuda-headers.c checks every type, constant and symbol against NVIDIA's headers. */
#ifndef MANYRIDGE_CUDA_LIBRARY_H
#define MANYRIDGE_CUDA_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#include "core/worker.h"

typedef unsigned CudaEnum; /* any of NVIDIA's enumerations; a status of 0 is success */
typedef unsigned long long DeviceAddress;
typedef struct CUctx_st *CudaContext;
typedef struct CUstream_st *CudaStream;
typedef struct cublasContext *BlasHandle;
typedef struct cusolverDnContext *SolverHandle;
typedef struct cusolverDnParams *SolverParameters;

#define CUDA_CONSTANTS(X)                                                                          \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                   \
  X(CU_STREAM_NON_BLOCKING, 1)                                                                     \
  X(CUDA_R_64F, 1)                                                                                 \
  X(CUBLAS_OP_N, 0)                                                                                \
  X(CUBLAS_OP_T, 1)                                                                                \
  X(CUBLAS_FILL_MODE_LOWER, 0)                                                                     \
  X(CUSOLVER_EIG_MODE_VECTOR, 1)                                                                   \
  X(CUSOLVER_STATUS_INVALID_VALUE, 3)
#define DEFINE_CUDA_CONSTANT(name, value) NV_##name = (value),
enum { CUDA_CONSTANTS(DEFINE_CUDA_CONSTANT) };

/* X(return type, name, suffix of the exported symbol, parameter types) */
#define DRIVER_FUNCTIONS(X)                                                                        \
  X(CudaEnum, cuGetErrorName, , CudaEnum, const char **)                                           \
  X(CudaEnum, cuInit, , unsigned)                                                                  \
  X(CudaEnum, cuDriverGetVersion, , int *)                                                         \
  X(CudaEnum, cuDeviceGet, , int *, int)                                                           \
  X(CudaEnum, cuDeviceGetName, , char *, int, int)                                                 \
  X(CudaEnum, cuDevicePrimaryCtxRetain, , CudaContext *, int)                                      \
  X(CudaEnum, cuCtxSetCurrent, , CudaContext)                                                      \
  X(CudaEnum, cuMemGetInfo, _v2, size_t *, size_t *)                                               \
  X(CudaEnum, cuMemAlloc, _v2, DeviceAddress *, size_t)                                            \
  X(CudaEnum, cuMemFree, _v2, DeviceAddress)                                                       \
  X(CudaEnum, cuMemAllocHost, _v2, void **, size_t)                                                \
  X(CudaEnum, cuMemFreeHost, , void *)                                                             \
  X(CudaEnum, cuMemcpyHtoDAsync, _v2, DeviceAddress, const void *, size_t, CudaStream)             \
  X(CudaEnum, cuMemcpyDtoHAsync, _v2, void *, DeviceAddress, size_t, CudaStream)                   \
  X(CudaEnum, cuStreamCreate, , CudaStream *, unsigned)                                            \
  X(CudaEnum, cuStreamSynchronize, , CudaStream)                                                   \
  X(CudaEnum, cuStreamDestroy, _v2, CudaStream)

#define CUBLAS_FUNCTIONS(X)                                                                        \
  X(const char *, cublasGetStatusName, , CudaEnum)                                                 \
  X(CudaEnum, cublasCreate, _v2, BlasHandle *)                                                     \
  X(CudaEnum, cublasDestroy, _v2, BlasHandle)                                                      \
  X(CudaEnum, cublasSetStream, _v2, BlasHandle, CudaStream)                                        \
  X(CudaEnum, cublasDgemm, _v2, BlasHandle, CudaEnum, CudaEnum, int, int, int, const double *,     \
    const double *, int, const double *, int, const double *, double *, int)                       \
  X(CudaEnum, cublasSgemm, _v2, BlasHandle, CudaEnum, CudaEnum, int, int, int, const float *,      \
    const float *, int, const float *, int, const float *, float *, int)

#define CUSOLVER_FUNCTIONS(X)                                                                      \
  X(CudaEnum, cusolverDnCreate, , SolverHandle *)                                                  \
  X(CudaEnum, cusolverDnDestroy, , SolverHandle)                                                   \
  X(CudaEnum, cusolverDnSetStream, , SolverHandle, CudaStream)                                     \
  X(CudaEnum, cusolverDnCreateParams, , SolverParameters *)                                        \
  X(CudaEnum, cusolverDnDestroyParams, , SolverParameters)                                         \
  X(CudaEnum, cusolverDnXpotrf_bufferSize, , SolverHandle, SolverParameters, CudaEnum, int64_t,    \
    CudaEnum, const void *, int64_t, CudaEnum, size_t *, size_t *)                                 \
  X(CudaEnum, cusolverDnXpotrf, , SolverHandle, SolverParameters, CudaEnum, int64_t, CudaEnum,     \
    void *, int64_t, CudaEnum, void *, size_t, void *, size_t, int *)                              \
  X(CudaEnum, cusolverDnXsyevd_bufferSize, , SolverHandle, SolverParameters, CudaEnum, CudaEnum,   \
    int64_t, CudaEnum, const void *, int64_t, CudaEnum, const void *, CudaEnum, size_t *,          \
    size_t *)                                                                                      \
  X(CudaEnum, cusolverDnXsyevd, , SolverHandle, SolverParameters, CudaEnum, CudaEnum, int64_t,     \
    CudaEnum, void *, int64_t, CudaEnum, void *, CudaEnum, void *, size_t, void *, size_t, int *)

#define CUDA_FUNCTIONS(X) DRIVER_FUNCTIONS(X) CUBLAS_FUNCTIONS(X) CUSOLVER_FUNCTIONS(X)
#define DECLARE_CUDA_FUNCTION(type, name, suffix, ...) type (*(name))(__VA_ARGS__);

typedef struct {
  CUDA_FUNCTIONS(DECLARE_CUDA_FUNCTION)
  CudaContext context; /* the first GPU's primary context, which is retained until R exits */
  char device_name[256];
} CudaLibrary;
extern CudaLibrary cuda;

/* A job's first failure. `message` is empty until there is one. */
typedef struct {
  char message[1024];
} CudaError;

/* Fills in `cuda`, unless an earlier call has. Call it on the main thread. */
void cuda_load(CudaError *error);

NO_RETURN void cuda_fail(CudaError *error, const char *format, ...);
/* Both record a nonzero `status` of `function`. Only the second then calls fail(). */
void cuda_record_status(CudaError *error, const char *function, CudaEnum status);
void cuda_check_status(CudaError *error, const char *function, CudaEnum status);

#define CUDA_CALL(error, name, ...) cuda_check_status(error, #name, cuda.name(__VA_ARGS__))
/* For finalizers, which must not fail. run_job() raises the error once the job has ended. */
#define CUDA_CLEANUP(error, name, ...) cuda_record_status(error, #name, cuda.name(__VA_ARGS__))

#endif

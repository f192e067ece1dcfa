/* The double's cuBLAS and cuSOLVER, which compute with R's BLAS and LAPACK. */
#define USE_FC_LEN_T
#include <R_ext/Lapack.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

enum { LOWER = 0, FLOAT64 = 1, WITH_VECTORS = 1, HOST_BUFFER_BYTES = 96 };

static unsigned create_handle(const char *function, void *handle, Kind kind) {
  if (begin_call(function)) return end_call(INJECTED_STATUS);
  REQUIRE(has_context() || kind == PARAMETERS);
  const Resource *const resource = create_resource(kind);
  memcpy(handle, &resource, sizeof resource);
  return end_call(0);
}

static unsigned set_stream(const char *function, void *handle, Kind kind, void *stream) {
  if (begin_call(function)) return end_call(INJECTED_STATUS);
  REQUIRE(has_context() && find_handle(handle, kind) && find_handle(stream, STREAM));
  find_handle(handle, kind)->stream = stream;
  return end_call(0);
}

/* NULL unless the handle and its stream are both live. */
static Resource *find_stream(const void *handle, Kind kind) {
  return find_handle(handle, kind) ? find_handle(find_handle(handle, kind)->stream, STREAM) : NULL;
}

static size_t count_span(int64_t rows, int64_t cols, int64_t stride) {
  return (size_t)((cols - 1) * stride + rows);
}

static void *resolve_matrix(const void *pointer, int64_t rows, int64_t cols, int64_t stride,
                            size_t entry_bytes) {
  if (rows < 1 || cols < 1 || stride < rows || (uintptr_t)pointer % entry_bytes != 0) return NULL;
  return resolve_range((uintptr_t)pointer, count_span(rows, cols, stride) * entry_bytes);
}

const char *cublasGetStatusName(unsigned status) {
  return status == 0 ? "CUBLAS_STATUS_SUCCESS" : "CUBLAS_STATUS_INTERNAL_ERROR";
}

unsigned cublasCreate_v2(struct cublasContext **handle) {
  return create_handle(__func__, handle, BLAS_HANDLE);
}

unsigned cublasDestroy_v2(struct cublasContext *handle) {
  return destroy_handle(__func__, handle, BLAS_HANDLE);
}

unsigned cublasSetStream_v2(struct cublasContext *handle, struct CUstream_st *stream) {
  return set_stream(__func__, handle, BLAS_HANDLE, stream);
}

static void run_dgemm(const Operation *p) {
  const char *const op_a = p->op_a ? "T" : "N", *const op_b = p->op_b ? "T" : "N";
  F77_CALL(dgemm)
  (op_a, op_b, &p->m, &p->n, &p->k, &p->alpha, p->a, &p->lda, p->b, &p->ldb, &p->beta, p->c,
   &p->ldc FCONE FCONE);
}

static double *widen_floats(const float *values, size_t count) {
  double *const result = malloc(count * sizeof *result);
  for (size_t i = 0; i < count; i++) result[i] = values[i];
  return result;
}

/* R's own BLAS has no single precision. */
static void run_sgemm(const Operation *p) {
  Operation wide = *p;
  const size_t count = count_span(p->m, p->n, p->ldc);
  wide.a = widen_floats(p->a, count_span(p->op_a ? p->k : p->m, p->op_a ? p->m : p->k, p->lda));
  wide.b = widen_floats(p->b, count_span(p->op_b ? p->n : p->k, p->op_b ? p->k : p->n, p->ldb));
  wide.c = widen_floats(p->c, count);
  run_dgemm(&wide);
  for (size_t i = 0; i < count; i++) ((float *)p->c)[i] = (float)((double *)wide.c)[i];
  free(wide.a);
  free(wide.b);
  free(wide.c);
}

/* `p` has device pointers, and the bytes of one entry. */
static unsigned enqueue_product(const void *handle, Operation p) {
  REQUIRE(find_stream(handle, BLAS_HANDLE) && (p.op_a | p.op_b) >> 1 == 0);
  p.a = resolve_matrix(p.a, p.op_a ? p.k : p.m, p.op_a ? p.m : p.k, p.lda, p.bytes);
  p.b = resolve_matrix(p.b, p.op_b ? p.n : p.k, p.op_b ? p.k : p.n, p.ldb, p.bytes);
  p.c = resolve_matrix(p.c, p.m, p.n, p.ldc, p.bytes);
  REQUIRE(p.a && p.b && p.c && p.c != p.a && p.c != p.b);
  p.alpha *= 1 + product_error;
  return enqueue_operation(find_stream(handle, BLAS_HANDLE), p);
}

#define DEFINE_GEMM(name, type, run)                                                               \
  unsigned name(struct cublasContext *handle, unsigned op_a, unsigned op_b, int m, int n, int k,   \
                const type *alpha, const type *a, int lda, const type *b, int ldb,                 \
                const type *beta, type *c, int ldc) {                                              \
    BEGIN();                                                                                       \
    return enqueue_product(handle, (Operation){run, (void *)a, (void *)b, c, NULL, sizeof(type),   \
                                               (int)op_a, (int)op_b, m, n, k, lda, ldb, ldc,       \
                                               *alpha, *beta, NULL});                              \
  }
DEFINE_GEMM(cublasDgemm_v2, double, run_dgemm)
DEFINE_GEMM(cublasSgemm_v2, float, run_sgemm)

unsigned cusolverDnCreate(struct cusolverDnContext **handle) {
  return create_handle(__func__, handle, SOLVER_HANDLE);
}

unsigned cusolverDnDestroy(struct cusolverDnContext *handle) {
  return destroy_handle(__func__, handle, SOLVER_HANDLE);
}

unsigned cusolverDnSetStream(struct cusolverDnContext *handle, struct CUstream_st *stream) {
  return set_stream(__func__, handle, SOLVER_HANDLE, stream);
}

unsigned cusolverDnCreateParams(struct cusolverDnParams **parameters) {
  return create_handle(__func__, parameters, PARAMETERS);
}

unsigned cusolverDnDestroyParams(struct cusolverDnParams *parameters) {
  return destroy_handle(__func__, parameters, PARAMETERS);
}

static size_t get_eigen_buffer_bytes(int64_t n) {
  return (size_t)(2 * n * n + 6 * n + 1) * sizeof(double);
}

static size_t get_cholesky_buffer_bytes(int64_t n) {
  return n < 16 ? 0 : (size_t)n * sizeof(double);
}

/* The arguments that all four functions below have. */
#define BEGIN_DECOMPOSITION()                                                                      \
  BEGIN();                                                                                         \
  REQUIRE(find_stream(handle, SOLVER_HANDLE) && find_handle(parameters, PARAMETERS));              \
  REQUIRE(triangle == LOWER && a_type == FLOAT64 && compute_type == FLOAT64);                      \
  REQUIRE(resolve_matrix(a, n, n, lda, sizeof(double)))

unsigned cusolverDnXpotrf_bufferSize(struct cusolverDnContext *handle,
                                     struct cusolverDnParams *parameters, unsigned triangle,
                                     int64_t n, unsigned a_type, const void *a, int64_t lda,
                                     unsigned compute_type, size_t *device_bytes,
                                     size_t *host_bytes) {
  BEGIN_DECOMPOSITION();
  *device_bytes = get_cholesky_buffer_bytes(n);
  *host_bytes = HOST_BUFFER_BYTES;
  return end_call(0);
}

unsigned cusolverDnXsyevd_bufferSize(struct cusolverDnContext *handle,
                                     struct cusolverDnParams *parameters, unsigned mode,
                                     unsigned triangle, int64_t n, unsigned a_type, const void *a,
                                     int64_t lda, unsigned values_type, const void *values,
                                     unsigned compute_type, size_t *device_bytes,
                                     size_t *host_bytes) {
  BEGIN_DECOMPOSITION();
  REQUIRE(mode == WITH_VECTORS && values_type == FLOAT64);
  REQUIRE(resolve_matrix(values, n, 1, n, sizeof(double)));
  *device_bytes = get_eigen_buffer_bytes(n);
  *host_bytes = HOST_BUFFER_BYTES;
  return end_call(0);
}

/* `a` is the matrix, `b` the eigenvalues or NULL for a Cholesky factor, and `c` is `info`. */
static void run_decomposition(const Operation *p) {
  const int work_length = 64 * p->n;
  double *const work = malloc((size_t)work_length * sizeof *work);
  if (p->b) {
    F77_CALL(dsyev)("V", "L", &p->n, p->a, &p->lda, p->b, work, &work_length, p->c FCONE FCONE);
  } else {
    F77_CALL(dpotrf)("L", &p->n, p->a, &p->lda, p->c FCONE);
    /* The upper triangle of a factor is unspecified. */
    for (int j = 0; j < p->n; j++)
      memset((double *)p->a + (size_t)j * p->lda, 0xff, (size_t)j * sizeof(double));
  }
  free(work);
}

static unsigned enqueue_decomposition(const void *handle, Operation p, void *device_buffer,
                                      size_t device_bytes, void *host_buffer, size_t host_bytes) {
  p.a = resolve_matrix(p.a, p.n, p.n, p.lda, sizeof(double));
  p.c = resolve_matrix(p.c, 1, 1, 1, sizeof(int));
  void *const buffer = resolve_range((uintptr_t)device_buffer, device_bytes);
  REQUIRE(p.c && buffer && host_buffer && host_bytes >= HOST_BUFFER_BYTES);
  memset(buffer, 0xff, device_bytes);
  memset(host_buffer, 0xff, host_bytes);
  return enqueue_operation(find_stream(handle, SOLVER_HANDLE), p);
}

unsigned cusolverDnXpotrf(struct cusolverDnContext *handle, struct cusolverDnParams *parameters,
                          unsigned triangle, int64_t n, unsigned a_type, void *a, int64_t lda,
                          unsigned compute_type, void *device_buffer, size_t device_bytes,
                          void *host_buffer, size_t host_bytes, int *info) {
  BEGIN_DECOMPOSITION();
  REQUIRE(device_bytes >= get_cholesky_buffer_bytes(n));
  const Operation p = {run_decomposition, a, NULL, info, .n = (int)n, .lda = (int)lda};
  return enqueue_decomposition(handle, p, device_buffer, device_bytes, host_buffer, host_bytes);
}

unsigned cusolverDnXsyevd(struct cusolverDnContext *handle, struct cusolverDnParams *parameters,
                          unsigned mode, unsigned triangle, int64_t n, unsigned a_type, void *a,
                          int64_t lda, unsigned values_type, void *values, unsigned compute_type,
                          void *device_buffer, size_t device_bytes, void *host_buffer,
                          size_t host_bytes, int *info) {
  BEGIN_DECOMPOSITION();
  void *const resolved = resolve_matrix(values, n, 1, n, sizeof(double));
  REQUIRE(mode == WITH_VECTORS && values_type == FLOAT64 && resolved);
  REQUIRE(device_bytes >= get_eigen_buffer_bytes(n));
  const Operation p = {run_decomposition, a, resolved, info, .n = (int)n, .lda = (int)lda};
  return enqueue_decomposition(handle, p, device_buffer, device_bytes, host_buffer, host_bytes);
}

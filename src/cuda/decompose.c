/* Decompositions by cuSOLVER's 64-bit API. The eigenvalues go to SLOT_A, and `info` to SLOT_B. */
#include <math.h>

#include "cuda/operations.h"

enum { LOWER = NV_CUBLAS_FILL_MODE_LOWER, FLOAT64 = NV_CUDA_R_64F };
/* Some releases reject an eigenproblem whose workspace, of 4 n^2 entries, overflows an int. */
enum { MAX_GUARANTEED_EIGEN_ORDER = 23000 };

static Transfer as_transfer(Matrix a, bool is_lower) {
  return (Transfer){{a.data, a.rows, a.cols, a.stride, NULL}, sizeof(double), is_lower};
}

/* cuSOLVER does not say what it does with non-finite or extreme entries, so LAPACK gets those. */
static bool has_normal_scale(Matrix a) {
  double squares = 0;
  for (int j = 0; j < a.cols; j++) squares += vector_dot(&AT(a, j, j), &AT(a, j, j), a.rows - j);
  return isnormal(squares);
}

static void create_solver(Lane *lane) {
  SolverHandle solver = NULL;
  SolverParameters parameters = NULL;
  CUDA_CALL(lane->error, cusolverDnCreate, &solver);
  lane->solver = solver;
  CUDA_CALL(lane->error, cusolverDnSetStream, solver, lane->stream);
  CUDA_CALL(lane->error, cusolverDnCreateParams, &parameters);
  lane->parameters = parameters;
}

/* Returns the eigenvectors or the factor, in device memory that is freed like scratch memory, or
 * NULL if the host is to do the work. `info` is as LAPACK's. */
static const void *decompose_matrix(Gpu *gpu, Lane *lane, Matrix a, bool is_eigen, int *info) {
  const int n = a.rows;
  const size_t column_bytes = (size_t)n * sizeof(double);
  if (column_bytes > lane->staging_bytes || !has_normal_scale(a)) return NULL;
  void *const matrix = gpu_allocate(gpu, (size_t)n * column_bytes);
  if (!matrix) return NULL;
  if (!lane->solver) create_solver(lane);
  void *const values = lane_get_slot(lane, SLOT_A), *const device_info =
                                                        lane_get_slot(lane, SLOT_B);

  size_t device_bytes = 0, host_bytes = 0;
  if (is_eigen) {
    const CudaEnum status = cuda.cusolverDnXsyevd_bufferSize(
        lane->solver, lane->parameters, NV_CUSOLVER_EIG_MODE_VECTOR, LOWER, n, FLOAT64, matrix, n,
        FLOAT64, values, FLOAT64, &device_bytes, &host_bytes);
    if (status == NV_CUSOLVER_STATUS_INVALID_VALUE && n > MAX_GUARANTEED_EIGEN_ORDER) return NULL;
    cuda_check_status(lane->error, "cusolverDnXsyevd_bufferSize", status);
  } else {
    CUDA_CALL(lane->error, cusolverDnXpotrf_bufferSize, lane->solver, lane->parameters, LOWER, n,
              FLOAT64, matrix, n, FLOAT64, &device_bytes, &host_bytes);
  }
  /* After a failure the device's buffer is freed first, which waits for work that uses either. */
  void *const host_buffer = NEW(char, host_bytes);
  void *const device_buffer = gpu_allocate(gpu, device_bytes > 0 ? device_bytes : 1);
  if (!device_buffer) return NULL;

  lane_send(lane, as_transfer(a, true), matrix);
  if (is_eigen)
    CUDA_CALL(lane->error, cusolverDnXsyevd, lane->solver, lane->parameters,
              NV_CUSOLVER_EIG_MODE_VECTOR, LOWER, n, FLOAT64, matrix, n, FLOAT64, values, FLOAT64,
              device_buffer, device_bytes, host_buffer, host_bytes, device_info);
  else
    CUDA_CALL(lane->error, cusolverDnXpotrf, lane->solver, lane->parameters, LOWER, n, FLOAT64,
              matrix, n, FLOAT64, device_buffer, device_bytes, host_buffer, host_bytes,
              device_info);
  lane_receive(lane, device_info, 0, (Transfer){{info, 1, 1, 1, NULL}, sizeof *info, false});
  if (*info < 0) cuda_fail(lane->error, "cuSOLVER rejected parameter %d.", -*info);
  return matrix;
}

bool gpu_eigen(Device *device, Matrix a, double *values, Matrix vectors) {
  void *const mark = scratch_mark();
  Lane *const lane = gpu_get_lane((Gpu *)device);
  int info = 0;
  const void *const result = decompose_matrix((Gpu *)device, lane, a, true, &info);
  const bool is_done = result && info == 0;
  if (is_done) {
    lane_receive(lane, lane_get_slot(lane, SLOT_A), 0,
                 as_transfer(matrix_view(values, a.rows, 1), false));
    lane_receive(lane, result, 0, as_transfer(matrix_block(vectors, 0, 0, a.rows, a.rows), false));
  }
  scratch_release(mark);
  return is_done;
}

bool gpu_cholesky(Device *device, Matrix a, bool *is_definite) {
  void *const mark = scratch_mark();
  Lane *const lane = gpu_get_lane((Gpu *)device);
  int info = 0;
  const void *const result = decompose_matrix((Gpu *)device, lane, a, false, &info);
  if (result && info == 0) lane_receive(lane, result, 0, as_transfer(a, true));
  /* A NaN pivot need not set `info`. */
  if (result) *is_definite = info == 0 && !isnan(matrix_trace(a));
  scratch_release(mark);
  return result != NULL;
}

#include "cuda/device.h"

#include <math.h>

#include "cuda/operations.h"

enum { TEST_ORDER = 64, TEST_ENTRIES = TEST_ORDER * TEST_ORDER };
/* Relative to the largest entry. They are well above rounding, and the second is below the error of
 * TF32, which has 10 bits. */
static const double DOUBLE_TOLERANCE = 1e-12, SINGLE_TOLERANCE = 2e-5;

/* The test matrix is L L', where L's lower triangle is all 1. */
static double get_test_entry(int index) {
  return 1 + min_int(index % TEST_ORDER, index / TEST_ORDER);
}

static void require_success(CudaError *error, bool is_success, const char *operation) {
  if (!is_success) cuda_fail(error, "The self-test failed at %s.", operation);
}

/* Multiplies `root`, which has doubles or floats, by its transpose. */
static void test_product(Gpu *gpu, void *root, bool is_single) {
  void *const product = NEW(double, TEST_ENTRIES);
  const Operand a = {root, TEST_ORDER, TEST_ORDER, TEST_ORDER, NULL};
  const Operand c = {product, TEST_ORDER, TEST_ORDER, TEST_ORDER, NULL};
  Multiplication m = {is_single, 1, 0, a, a, c, PLAIN, TRANSPOSED, false};
  m.a.uploaded = gpu_upload(&gpu->device, root, TEST_ENTRIES * get_entry_bytes(&m));
  gpu_multiply(&gpu->device, &m);
  const double tolerance = TEST_ORDER * (is_single ? SINGLE_TOLERANCE : DOUBLE_TOLERANCE);
  for (int i = 0; i < TEST_ENTRIES; i++) {
    const double entry = is_single ? ((float *)product)[i] : ((double *)product)[i];
    require_success(gpu->error, fabs(entry - get_test_entry(i)) <= tolerance,
                    is_single ? "the single-precision product" : "the double-precision product");
  }
}

static void run_self_test(Gpu *gpu) {
  void *const mark = scratch_mark();
  const Matrix a = matrix_new(TEST_ORDER, TEST_ORDER), root = matrix_new(TEST_ORDER, TEST_ORDER);
  double values[TEST_ORDER];
  for (int i = 0; i < TEST_ENTRIES; i++) a.data[i] = get_test_entry(i);
  require_success(gpu->error, gpu_eigen(&gpu->device, a, values, root), "the eigendecomposition");
  float *const rounded = NEW(float, TEST_ENTRIES);
  for (int i = 0; i < TEST_ENTRIES; i++) {
    root.data[i] *= sqrt(values[i / TEST_ORDER]);
    rounded[i] = (float)root.data[i];
  }
  test_product(gpu, root.data, false);
  test_product(gpu, rounded, true);
  bool is_definite = false;
  bool is_correct = gpu_cholesky(&gpu->device, a, &is_definite) && is_definite;
  for (int j = 0; j < TEST_ORDER; j++)
    for (int i = j; i < TEST_ORDER; i++) is_correct &= fabs(AT(a, i, j) - 1) <= DOUBLE_TOLERANCE;
  require_success(gpu->error, is_correct, "the Cholesky factorisation");
  scratch_release(mark);
}

Device *cuda_create_device(CudaError *error) {
  static bool is_tested;
  cuda_load(error);
  Gpu *const gpu = scratch_finalized(sizeof(Gpu), gpu_destroy_lanes);
  gpu->device = (Device){gpu_upload, gpu_multiply, gpu_eigen, gpu_cholesky};
  gpu->error = error;
  if (!is_tested) run_self_test(gpu);
  is_tested = true;
  return &gpu->device;
}

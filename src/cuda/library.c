#define _GNU_SOURCE
#include "cuda/library.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#define LIBRARY_FILE(name, version) name "64_" version ".dll"
static const char DRIVER_FILE[] = "nvcuda.dll";
#else
#include <dlfcn.h>
#define LIBRARY_FILE(name, version) "lib" name ".so." version
static const char DRIVER_FILE[] = "libcuda.so.1";
#endif

/* CUDA 13 and 12, with the least cuDriverGetVersion() that each runs on. */
static const struct {
  int driver_version;
  const char *cublas, *cusolver;
} RELEASES[] = {{13000, LIBRARY_FILE("cublas", "13"), LIBRARY_FILE("cusolver", "12")},
                {12000, LIBRARY_FILE("cublas", "12"), LIBRARY_FILE("cusolver", "11")}};
enum { RELEASE_COUNT = sizeof RELEASES / sizeof *RELEASES, MAX_PATH_LENGTH = 4096 };

CudaLibrary cuda;

static void record_message(CudaError *error, const CudaError *latest) {
#pragma omp critical(manyridge_cuda)
  if (!*error->message) *error = *latest;
}

void cuda_fail(CudaError *error, const char *format, ...) {
  CudaError latest;
  va_list values;
  va_start(values, format);
  (void)vsnprintf(latest.message, sizeof latest.message, format, values);
  va_end(values);
  record_message(error, &latest);
  fail(FAILURE_DEVICE, 0);
}

void cuda_record_status(CudaError *error, const char *function, CudaEnum status) {
  if (status == 0) return;
  /* cuSOLVER has no function that names a status. */
  const char *name = "a cusolverStatus_t";
  if (strstr(function, "cublas"))
    name = cuda.cublasGetStatusName(status);
  else if (!strstr(function, "cusolver") && cuda.cuGetErrorName(status, &name) != 0)
    name = "unknown";
  CudaError latest;
  (void)snprintf(latest.message, sizeof latest.message, "%s() failed with status %u (%s).",
                 function, status, name);
  record_message(error, &latest);
}

void cuda_check_status(CudaError *error, const char *function, CudaEnum status) {
  cuda_record_status(error, function, status);
  if (status != 0) fail(FAILURE_DEVICE, 0);
}

/* A NULL `directory` is the system's search path. The loader's error is appended to `attempts`. */
static void *open_library(const char *directory, const char *file, CudaError *attempts) {
  char path[MAX_PATH_LENGTH];
  (void)snprintf(path, sizeof path, "%s%s%s", directory ? directory : "", directory ? "/" : "",
                 file);
  char *const end = strchr(attempts->message, 0);
  const size_t capacity = sizeof attempts->message - strlen(attempts->message);
#ifdef _WIN32
  /* With an absolute path, the flag finds the library's dependencies in the same directory. */
  char absolute[MAX_PATH_LENGTH];
  void *const library = directory && _fullpath(absolute, path, sizeof absolute)
                            ? LoadLibraryExA(absolute, NULL, LOAD_WITH_ALTERED_SEARCH_PATH)
                            : LoadLibraryA(path);
  if (!library) (void)snprintf(end, capacity, " %s: Windows error %lu.", file, GetLastError());
#else
  void *const library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) (void)snprintf(end, capacity, " %s.", dlerror());
#endif
  return library;
}

static void *require_library(CudaError *error, const char *directory, const char *file) {
  CudaError attempts = {""};
  void *library = directory ? open_library(directory, file, &attempts) : NULL;
  if (!library) library = open_library(NULL, file, &attempts);
  if (!library) cuda_fail(error, "Could not load %s.%s", file, attempts.message);
  return library;
}

/* `function` is the address of a function pointer, to which ISO C has no cast. */
static void load_symbol(CudaError *error, void *library, const char *symbol, void *function) {
#ifdef _WIN32
  const FARPROC address = GetProcAddress(library, symbol);
#else
  void *const address = dlsym(library, symbol);
#endif
  if (!address) cuda_fail(error, "NVIDIA's libraries lack the symbol %s.", symbol);
  memcpy(function, &address, sizeof address);
}
#define LOAD_FUNCTION(type, name, suffix, ...)                                                     \
  load_symbol(error, library, #name #suffix, &cuda.name);

/* cuSOLVER is loaded first: it brings the cuBLAS that it was installed with, even from another
 * directory, as in pip's packages of CUDA 12. */
static void load_toolkit(CudaError *error, const char *directory, int driver_version) {
  CudaError attempts = {""};
  for (int attempt = directory ? 0 : RELEASE_COUNT; attempt < 2 * RELEASE_COUNT; attempt++) {
    const int release = attempt % RELEASE_COUNT;
    if (driver_version < RELEASES[release].driver_version) continue;
    void *library = open_library(attempt < RELEASE_COUNT ? directory : NULL,
                                 RELEASES[release].cusolver, &attempts);
    if (!library) continue;
    CUSOLVER_FUNCTIONS(LOAD_FUNCTION)
    library = require_library(error, directory, RELEASES[release].cublas);
    CUBLAS_FUNCTIONS(LOAD_FUNCTION)
    return;
  }
  cuda_fail(error, "Could not load cuSOLVER of CUDA 12 or 13; the driver supports CUDA %d.%s",
            driver_version / 1000, attempts.message);
}

void cuda_load(CudaError *error) {
  static long initialising_process;
  if (initialising_process && initialising_process != (long)getpid())
    cuda_fail(error, "This process was forked from one that has initialised CUDA. Use workers "
                     "that are not forked, such as those of future::multisession.");
  if (cuda.context) return;
  const char *directory = getenv("MANYRIDGE_CUDA_DIR");
  if (directory && !*directory) directory = NULL;
  void *const library = require_library(error, directory, DRIVER_FILE);
  DRIVER_FUNCTIONS(LOAD_FUNCTION)
  CUDA_CALL(error, cuInit, 0);
  initialising_process = (long)getpid();
  int driver_version = 0, device = 0;
  CUDA_CALL(error, cuDriverGetVersion, &driver_version);
  load_toolkit(error, directory, driver_version);
  CUDA_CALL(error, cuDeviceGet, &device, 0);
  CUDA_CALL(error, cuDeviceGetName, cuda.device_name, sizeof cuda.device_name, device);
  CudaContext context = NULL;
  CUDA_CALL(error, cuDevicePrimaryCtxRetain, &context, device);
  cuda.context = context;
}

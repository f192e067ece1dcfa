#define _GNU_SOURCE
#include "core/blas_library.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <R_ext/BLAS.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

/* In the order of BlasKind, with a function that gives each away. FlexiBLAS comes first, because it
 * has the others' functions too. */
static const struct {
  const char *name, *mark;
} KINDS[] = {{"FlexiBLAS", "flexiblas_get_num_threads"},
             {"OpenBLAS", "openblas_get_parallel"},
             {"MKL", "MKL_Get_Max_Threads"},
             {"BLIS", "bli_thread_get_num_threads"},
             {"Accelerate", "appleblas_dgeadd"},
             {"ATLAS", "ATL_buildinfo"},
             {"reference", NULL},
             {"unknown", NULL}};

static const double REFERENCE_SLOWNESS = 20;

static BlasKind kind;
static char file[4096];

/* ISO C has no cast between a function pointer and an object pointer. */
static void *dgemm_address(void) {
  const BlasFunction function = (BlasFunction)F77_NAME(dgemm);
  void *address;
  memcpy(&address, &function, sizeof address);
  return address;
}

#ifdef _WIN32
static void find_file(void) {
  HMODULE module = NULL;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                         GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     dgemm_address(), &module);
#ifndef STATIC_OPENBLAS
  /* An imported function's address is that of a stub in the importing file. */
  module = GetModuleHandleA("Rblas.dll");
#endif
  if (module) GetModuleFileNameA(module, file, sizeof file);
}
#else
static void find_file(void) {
  Dl_info found;
  if (dladdr(dgemm_address(), &found)) (void)snprintf(file, sizeof file, "%s", found.dli_fname);
}
#endif

#if defined(STATIC_OPENBLAS)
/* These are hidden inside the package, where only the linker can find them. Callers cast each to
 * its real type. */
#define LINKED_FUNCTIONS(X)                                                                        \
  X(openblas_get_parallel)                                                                         \
  X(openblas_get_config) X(openblas_get_num_threads) X(openblas_set_num_threads) X(sgemm_) X(ssyrk_)
#define DECLARE(function) void function(void);
#define RETURN_IF_NAMED(function)                                                                  \
  if (strcmp(name, #function) == 0) return function;

LINKED_FUNCTIONS(DECLARE)

BlasFunction blas_function(const char *name) {
  LINKED_FUNCTIONS(RETURN_IF_NAMED)
  return NULL;
}
#elif defined(_WIN32)
BlasFunction blas_function(const char *name) {
  return (BlasFunction)GetProcAddress(GetModuleHandleA(file), name);
}
#else
BlasFunction blas_function(const char *name) {
  void *const library = dlopen(file, RTLD_LAZY);
  if (!library) return NULL;
  void *const found = dlsym(library, name);
  dlclose(library);
  BlasFunction function;
  memcpy(&function, &found, sizeof found);
  return function;
}
#endif

/* The reference BLAS has no function of its own, and its file has many names, but its rounding
 * gives it away. It adds each term to the result in turn, and so loses terms that are each too
 * small to count. A tuned one sums them in registers first. */
static bool rounds_like_reference(void) {
  enum { ORDER = 32 };
  double a[ORDER * ORDER], c[ORDER * ORDER];
  for (int i = 0; i < ORDER * ORDER; i++) a[i] = c[i] = 1;
  const int n = ORDER;
  const double tiny = DBL_EPSILON / 4, one = 1;
  F77_CALL(dgemm)("N", "N", &n, &n, &n, &tiny, a, &n, a, &n, &one, c, &n FCONE FCONE);
  return c[0] == 1;
}

void blas_library_init(void) {
  find_file();
  kind = BLAS_FLEXIBLAS;
  while (KINDS[kind].mark && !blas_function(KINDS[kind].mark)) kind++;
  if (kind == BLAS_REFERENCE && !rounds_like_reference()) kind = BLAS_UNKNOWN;
}

BlasKind blas_kind(void) {
  return kind;
}

const char *blas_name(void) {
  return KINDS[kind].name;
}

const char *blas_file(void) {
  return file;
}

bool blas_is_tuned(void) {
  /* FlexiBLAS can change its back end during a session. */
  return kind == BLAS_FLEXIBLAS ? !rounds_like_reference() : kind != BLAS_REFERENCE;
}

double blas_slowness(void) {
  return kind == BLAS_REFERENCE ? REFERENCE_SLOWNESS : 1;
}

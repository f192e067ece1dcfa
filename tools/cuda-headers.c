/* Compiles only if src/cuda/library.h agrees with NVIDIA's headers. It is included first, because
 * those headers rename functions by macros. */
#include "cuda/library.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

#define STRINGIFY(name) #name

#define CHECK_CONSTANT(name, value) _Static_assert((name) == (value), "value of " #name);
#define CHECK_FUNCTION(type, name, suffix, ...)                                                    \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), type(__VA_ARGS__)),                \
                 "type of " #name);                                                                \
  _Static_assert(__builtin_strcmp(STRINGIFY(name), #name #suffix) == 0, "symbol of " #name);

CUDA_CONSTANTS(CHECK_CONSTANT)
CUDA_FUNCTIONS(CHECK_FUNCTION)

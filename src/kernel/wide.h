/* A loop can be compiled twice, and run with AVX2 on the processors that have it: write it in an
 * INLINED function, and call that from both a WIDE function and a plain one. */
#ifndef MANYRIDGE_WIDE_H
#define MANYRIDGE_WIDE_H

#define INLINED static inline __attribute__((always_inline))

/* GCC does not align the stack for AVX on Windows. */
#if defined(__x86_64__) && !defined(_WIN32)
#define WIDE static __attribute__((target("avx2,fma")))
#define HAS_WIDE (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define WIDE static
#define HAS_WIDE 0
#endif

#endif

/* exp(x) = 2^k exp(r), with k the whole number nearest x / log(2), and a Taylor series for exp(r).
 * The C library's exp() takes one value at a time, and would be most of a kernel matrix's cost. */
#include "kernel/exponential.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "kernel/wide.h"

/* Scalar code would gain nothing, and wider intermediate values would defeat the rounding trick. */
#if defined(_OPENMP) && FLT_EVAL_METHOD == 0 && !defined(__FAST_MATH__)

/* Adding this rounds to a whole number, and leaves k + 1023 in the low bits. */
static const double ROUNDER = 0x1.8p52 + 1023;
/* Here k is -1023, whose power of two has the bits of 0. */
static const double DECAYED = 709;
/* log(2) in two parts, the first short enough that its product with k is exact. */
static const double LOG2_HIGH = 0x1.62e42fp-1, LOG2_LOW = 0x1.df473de6af279p-26;

INLINED void decay(double rate, double *values, int count) {
  /* Compilers vectorise the comparison only in a loop of its own. */
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const double x = rate * values[i];
    values[i] = x > DECAYED ? DECAYED : x;
  }
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const double x = -values[i], rounded = x * (1 / (LOG2_HIGH + LOG2_LOW)) + ROUNDER;
    const double k = rounded - ROUNDER, r = (x - k * LOG2_HIGH) - k * LOG2_LOW;
    /* |r| <= log(2) / 2, so the term after r^13 is below rounding. Pairs shorten the chain. */
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high =
        (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    uint64_t bits;
    double power;
    memcpy(&bits, &rounded, sizeof bits);
    bits <<= DBL_MANT_DIG - 1;
    memcpy(&power, &bits, sizeof power);
    values[i] = (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * power;
  }
}

WIDE void wide_decay(double rate, double *values, int count) {
  decay(rate, values, count);
}

void exp_decay(double rate, double *values, int count) {
  if (HAS_WIDE)
    wide_decay(rate, values, count);
  else
    decay(rate, values, count);
}

#else

void exp_decay(double rate, double *values, int count) {
  for (int i = 0; i < count; i++) values[i] = exp(-rate * values[i]);
}

#endif

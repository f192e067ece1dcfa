/* The forms are equations 4.14 and 4.17 of Rasmussen and Williams (2006), Gaussian Processes for
 * Machine Learning, in z = 2 nu distance^2. A Bessel function takes fifty times as long as a closed
 * form, so minus the logarithm of the kernel is interpolated from a table. That is analytic for
 * z > 0, and each interval is short beside its distance from 0. */
#include "kernel/matern.h"

#include <Rmath.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "core/counts.h"
#include "core/scratch.h"
#include "kernel/exponential.h"

/* The table covers 2^MIN_EXPONENT <= z < 2^MAX_EXPONENT. Above that the kernel underflows; below
 * it, its first term in z is exact to rounding. */
enum { MIN_EXPONENT = -60, MAX_EXPONENT = 20 };
/* The leading bits of the mantissa divide each octave. The error then falls 18-fold per node. */
enum { INTERVAL_BITS = 2, PER_OCTAVE = 1 << INTERVAL_BITS, NODES = 12 };
enum { INTERVALS = (MAX_EXPONENT - MIN_EXPONENT) * PER_OCTAVE };

static void apply_closed_form(double nu, double *values, int count) {
  const double linear = nu > 1 ? 1 : 0, quadratic = nu > 2 ? 1.0 / 3 : 0;
  enum { BATCH = 256 };
  double polynomial[BATCH];
  for (int size = 0; count > 0; count -= size, values += size) {
    size = min_int(count, BATCH);
    for (int i = 0; i < size; i++) {
      const double r = values[i] = sqrt(2 * nu * values[i]);
      polynomial[i] = 1 + r * (linear + r * quadratic);
    }
    exp_decay(1, values, size);
    for (int i = 0; i < size; i++) values[i] *= polynomial[i];
  }
}

/* Minus the logarithm of the kernel. `constant` is 2 / gamma(nu). */
static double compute_decay(double nu, double constant, double z, double *workspace) {
  /* Below this factor the Bessel function nears overflow, which takes a high order and a tiny z. */
  const double min_factor = 1e-280, times_exp = 2;
  const double r = sqrt(z), factor = constant * pow(r / 2, nu);
  if (nu > 1 && factor < min_factor) return z / (4 * (nu - 1));
  return r - log(factor * bessel_k_ex(r, nu, times_exp, workspace));
}

/* The table starts with the Chebyshev nodes in [0, 1]. The divided differences of each interval
 * follow, which are the coefficients of Newton's form. */
Matern new_matern(double nu) {
  if (nu == 0.5 || nu == 1.5 || nu == 2.5) return (Matern){nu, NULL};
  double *const nodes = NEW(double, (INTERVALS + 1) * NODES);
  double *const workspace = NEW(double, (int)nu + 1), *coefs = nodes;
  const double constant = 2 / gammafn(nu);
  for (int k = 0; k < NODES; k++) nodes[k] = (1 - cos(M_PI * (k + 0.5) / NODES)) / 2;
  for (int interval = 0; interval < INTERVALS; interval++) {
    const double octave = ldexp(1, MIN_EXPONENT + interval / PER_OCTAVE);
    coefs += NODES;
    for (int k = 0; k < NODES; k++) {
      const double z = octave * (1 + (interval % PER_OCTAVE + nodes[k]) / PER_OCTAVE);
      coefs[k] = compute_decay(nu, constant, z, workspace);
    }
    for (int level = 1; level < NODES; level++)
      for (int k = NODES - 1; k >= level; k--)
        coefs[k] = (coefs[k] - coefs[k - 1]) / (nodes[k] - nodes[k - level]);
  }
  return (Matern){nu, nodes};
}

/* For a z within the table, whose exponent and leading bits are the index of its interval. */
static inline double interpolate_decay(const double *table, double z) {
  enum { LOW_BITS = DBL_MANT_DIG - 1 - INTERVAL_BITS, BIAS = DBL_MAX_EXP - 1 };
  const int64_t width = INT64_C(1) << LOW_BITS;
  int64_t bits;
  memcpy(&bits, &z, sizeof bits);
  const int interval = (int)(bits >> LOW_BITS) - (BIAS + MIN_EXPONENT) * PER_OCTAVE;
  const double *const coefs = table + (size_t)(interval + 1) * NODES;
  const double position = (double)(bits & (width - 1)) / (double)width;
  double sum = coefs[NODES - 1];
#pragma GCC unroll 16
  for (int k = NODES - 2; k >= 0; k--) sum = sum * (position - table[k]) + coefs[k];
  return sum < 0 ? 0 : sum;
}

void apply_matern(Matern matern, double *values, int count) {
  if (!matern.table) {
    apply_closed_form(matern.nu, values, count);
    return;
  }
  const double min_z = ldexp(1, MIN_EXPONENT), max_z = ldexp(1, MAX_EXPONENT);
  /* Near 0, the kernel falls short of 1 by a multiple of z^min(nu, 1). */
  const double shortfall = -expm1(-interpolate_decay(matern.table, min_z));
  for (int i = 0; i < count; i++) {
    const double z = 2 * matern.nu * values[i];
    if (z >= min_z)
      values[i] = z < max_z ? interpolate_decay(matern.table, z) : INFINITY;
    else if (z > 0)
      values[i] = -log1p(-shortfall * pow(z / min_z, fmin(matern.nu, 1)));
  }
  exp_decay(1, values, count);
}

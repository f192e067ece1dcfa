#include "kernel/profile.h"

#include <math.h>

#include "kernel/exponential.h"

bool kernel_is_stationary(const Kernel *kernel) {
  return kernel->kind == KERNEL_RBF || kernel->kind == KERNEL_MATERN;
}

static double whole_power(double base, int exponent) {
  double power = 1;
  for (; exponent > 0; exponent /= 2, base *= base)
    if (exponent % 2) power *= base;
  return power;
}

void profile_apply(const Kernel *kernel, double *values, int count) {
  const double gamma = kernel->gamma, coef0 = kernel->coef0;
  switch (kernel->kind) {
  case KERNEL_RBF:
    exp_decay(0.5, values, count);
    break;
  case KERNEL_MATERN:
    apply_matern(kernel->matern, values, count);
    break;
  case KERNEL_POLYNOMIAL:
    for (int i = 0; i < count; i++)
      values[i] = whole_power(gamma * values[i] + coef0, (int)kernel->degree);
    break;
  case KERNEL_SIGMOID:
    for (int i = 0; i < count; i++) values[i] = tanh(gamma * values[i] + coef0);
    break;
  default:
    break;
  }
  if (kernel->variance != 1) vector_scale(values, count, kernel->variance);
}

void profile_of_column(const Kernel *kernel, const double *a, double b, int count, double *out) {
  if (kernel_is_stationary(kernel))
    for (int i = 0; i < count; i++) out[i] = (a[i] - b) * (a[i] - b);
  else
    for (int i = 0; i < count; i++) out[i] = a[i] * b;
  if (kernel->kind == KERNEL_COSINE)
    for (int i = 0; i < count; i++) out[i] = (out[i] > 0) - (out[i] < 0);
  profile_apply(kernel, out, count);
}

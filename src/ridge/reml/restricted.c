#include "ridge/reml/restricted.h"

void fill_noise_entries(const double *gamma, double none, double *singles, Matrix pairs) {
  const int noise = pairs.rows - 1;
  singles[noise] = none - vector_dot(gamma, singles, noise);
  for (int s = 0; s <= noise; s++) {
    const double entry = singles[s] - vector_dot(gamma, column(pairs, s), noise);
    AT(pairs, noise, s) = AT(pairs, s, noise) = entry;
  }
}

SlopeSums slope_sums_new(int spaces) {
  const int count = spaces + 1;
  return (SlopeSums){NEW_ZEROED(double, count), NEW_ZEROED(double, count),
                     matrix_zeros(count, count)};
}

void slope_sums_add_noise(SlopeSums sums, const double *gamma, Evaluation at) {
  const int spaces = sums.pairs.rows - 1;
  sums.traces[spaces] = at.dimensions - vector_dot(gamma, sums.traces, spaces);
  fill_noise_entries(gamma, at.form, sums.forms, sums.pairs);
}

#include "ridge/multitask/simplex.h"

#include <math.h>

#include "linalg/cholesky.h"

/* This relative increase of the diagonal exceeds its rounding error, so that nearly identical
 * vectors still have a Cholesky factor. */
static const double RELATIVE_JITTER = 1e-14;
/* A vector enters if its gradient exceeds this. The jitter gives a duplicate a smaller one. */
static const double MIN_GRADIENT = 1e-12;
/* A vector seldom enters twice, so only rounding errors can exhaust this many entries for each. */
enum { MAX_ENTRIES = 4 };

/* Moves `z` to the minimum over the active vectors, deactivating those that reach 0 on the way. */
static void minimise_on_active_set(Matrix system, bool *is_active, double *z) {
  for (int blocking = 0; blocking >= 0;) {
    const Index active = index_flagged(index_range(0, system.rows), is_active);
    const Matrix factor = matrix_take_rows(matrix_select_cols(system, active), active);
    const Matrix solution = matrix_new(active.count, 1);
    if (!cholesky(factor)) return;
    matrix_fill(solution, 1);
    cholesky_solve(factor, solution);
    double step = 1;
    blocking = -1;
    for (int i = 0; i < active.count; i++) {
      const double current = z[active.at[i]];
      if (solution.data[i] >= 0 || current >= step * (current - solution.data[i])) continue;
      step = current / (current - solution.data[i]);
      blocking = active.at[i];
    }
    for (int i = 0; i < active.count; i++) {
      double *const value = &z[active.at[i]];
      *value = active.at[i] == blocking ? 0 : fmax(*value + step * (solution.data[i] - *value), 0);
    }
    if (blocking >= 0) is_active[blocking] = false;
  }
}

void minimise_on_simplex(Matrix gram, double *weights) {
  const int count = gram.rows;
  int entering = 0;
  for (int i = 0; i < count; i++)
    if (AT(gram, i, i) < AT(gram, entering, entering)) entering = i;
  const double least = AT(gram, entering, entering);
  for (int i = 0; i < count; i++) weights[i] = i == entering;
  if (least <= 0) return;
  const Matrix system = matrix_new(count, count);
  for (int j = 0; j < count; j++)
    for (int i = 0; i < count; i++)
      AT(system, i, j) = (AT(gram, i, j) / least + 1) * (i == j ? 1 + RELATIVE_JITTER : 1);
  bool *const is_active = NEW_ZEROED(bool, count);
  for (int entries = 0; entering >= 0 && entries < MAX_ENTRIES * count; entries++) {
    void *const mark = scratch_mark();
    is_active[entering] = true;
    minimise_on_active_set(system, is_active, weights);
    scratch_release(mark);
    entering = -1;
    double steepest = MIN_GRADIENT;
    for (int i = 0; i < count; i++) {
      const double gradient = 1 - vector_dot(column(system, i), weights, count);
      if (is_active[i] || gradient <= steepest) continue;
      steepest = gradient;
      entering = i;
    }
  }
  double sum = 0;
  for (int i = 0; i < count; i++) sum += weights[i];
  for (int i = 0; i < count; i++) weights[i] /= sum;
}

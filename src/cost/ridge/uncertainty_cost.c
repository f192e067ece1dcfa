#include "cost/ridge/uncertainty_cost.h"

#include <math.h>

#include "core/routes.h"
#include "cost/ridge/solver_cost.h"

static double by_factors(const Training *training, double rows, int alphas) {
  const double d = row_set_order(training->row_set);
  return alphas * (factor_work(training) + rows * d * (d + 2 * ELEMENT));
}

static double by_spectrum(const Training *training, double rows) {
  const double d = row_set_order(training->row_set);
  return solver_work(training, (Cluster){0, 0, false}, BY_SPECTRUM) +
         rows * d * (2 * d + 2 * ELEMENT);
}

bool uncertainty_by_factors(const Training *training, int rows, int alphas) {
  return route_chosen(ROUTE_CHOLESKY,
                      by_factors(training, rows, alphas) < by_spectrum(training, rows));
}

bool choose_shared_uncertainty(const Training *training, int rows, int missing_rows, int alphas,
                               double fraction) {
  const double d = row_set_order(training->row_set), m = missing_rows;
  /* Without the missing rows, a dual system is smaller, and a primal one has them subtracted. */
  const bool primal = is_primal(training->row_set->design);
  const double own = fmin(by_factors(training, rows, alphas), by_spectrum(training, rows)) *
                         (primal ? 1 : pow(1 - m / d, 2)) +
                     (primal ? m * d * d : 0);
  const double shared = fraction * by_spectrum(training, rows) +
                        alphas * (1.5 * m * m * d + cholesky_work(m) + rows * m * (2 * d + m));
  return route_chosen(ROUTE_SHARED_MISSING, shared < own);
}

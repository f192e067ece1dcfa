#include "cost/backend_cost.h"

#include "core/job.h"
#include "cost/units.h"

bool choose_offload(double work, double entries) {
  /* A call waits some tens of microseconds. An entry is copied on its own thread, and then over a
   * bus that all threads share. */
  const double latency = 5e6, each = 3 * ELEMENT + 16.0 * job_workers();
  return route_chosen(ROUTE_OFFLOAD, work > latency + each * entries);
}

bool choose_offloaded_decomposition(double work, int order) {
  /* A device takes some microseconds for each column, however short. */
  const double per_column = 1e6;
  return choose_offload(work - per_column * order, 2.0 * order * order);
}

bool choose_single_precision(int rows, int cols, double columns) {
  /* It saves half of each product, and rounds the matrix, the columns and their images. */
  const double entries = (double)rows * cols;
  return route_chosen(ROUTE_SINGLE_PRECISION,
                      entries * columns > ELEMENT / 2 * (entries + (rows + cols) * columns));
}

/* Which products go to a device, and which are worth single precision. */
#ifndef MANYRIDGE_BACKEND_COST_H
#define MANYRIDGE_BACKEND_COST_H

#include <stdbool.h>

/* For a call of `work` operations that would move so many `entries` to and from the device. */
bool choose_offload(double work, double entries);

bool choose_offloaded_decomposition(double work, int order);

/* For a matrix that will multiply so many `columns` in all. */
bool choose_single_precision(int rows, int cols, double columns);

#endif

#include "core/budget.h"

#include <math.h>

#include "core/counts.h"
#include "core/tasks.h"

static const double FRACTIONS[] = {[BUDGET_BLOCK] = 2.0 / 16,
                                   [BUDGET_SWEEP] = 4.0 / 16,
                                   [BUDGET_SYSTEMS] = 7.0 / 16,
                                   [BUDGET_TILES] = 3.0 / 16};

int budget_fit(Budget part, double doubles_each, int limit) {
  const double memory = job_memory() * (part == BUDGET_BLOCK ? 1 : get_task_share().memory);
  const double fitting = FRACTIONS[part] * memory / (sizeof(double) * fmax(doubles_each, 1));
  return (int)fmax(1, fmin(fitting, limit));
}

int budget_systems(double doubles_each) {
  return budget_fit(BUDGET_SYSTEMS, doubles_each, MAX_WORKERS);
}

TileSize budget_tile(double doubles_each, int widest) {
  const int width = budget_fit(BUDGET_TILES, doubles_each * task_workers(), widest);
  const int least = budget_fit(BUDGET_TILES, doubles_each, min_int(widest, MIN_TILE));
  if (width >= least) return (TileSize){width, MAX_WORKERS};
  return (TileSize){least, budget_fit(BUDGET_TILES, doubles_each * least, MAX_WORKERS)};
}

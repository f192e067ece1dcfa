#include "ridge/holdout/leave_out/contenders.h"

#include "cost/ridge/scoring_cost.h"

Screening screening_new(int alphas, int slots, bool with_estimates) {
  return (Screening){.bars = NEW(double, slots),
                     .ties = NEW(double, slots),
                     .least = matrix_zeros(alphas, slots),
                     .most = matrix_zeros(alphas, slots),
                     .estimates = matrix_zeros(with_estimates ? alphas : 0, slots),
                     .windows = NEW_ZEROED(AlphaRange, slots),
                     .narrow = {NEW(int, slots), 0},
                     .wide = {NEW(int, slots), 0}};
}

static bool has_accurate_estimates(const Screening *screening, int slot) {
  for (int a = 0; a < screening->estimates.rows; a++)
    if (!(AT(screening->most, a, slot) <= (1 + MAX_ESTIMATE_RANGE) * AT(screening->least, a, slot)))
      return false;
  return true;
}

static AlphaRange window_of(const Screening *screening, int slot) {
  const int alphas = screening->least.rows;
  double bar = screening->bars[slot];
  for (int a = 0; a < alphas; a++)
    bar = fmin(bar, AT(screening->most, a, slot) + screening->ties[slot]);
  int first = 0, end = alphas;
  while (first < end && AT(screening->least, first, slot) > bar) first++;
  while (first < end && AT(screening->least, end - 1, slot) > bar) end--;
  if (first == end) return (AlphaRange){0, 0};
  if (!screening->allows_narrow || !has_accurate_estimates(screening, slot))
    return (AlphaRange){0, alphas};
  /* A choice at an end of the grid is compared with its neighbour, to see if the curve rises. */
  if (end == 1) end = min_int(2, alphas);
  if (first == alphas - 1) first = max_int(alphas - 2, 0);
  return (AlphaRange){first, end - first};
}

void find_contenders(const Scoring *scoring) {
  Screening *const screening = scoring->screening;
  for (int t = 0; t < scoring->complete.count; t++) {
    const int target = scoring->complete.at[t], slot = scoring->sums->slot_of[target];
    const AlphaRange window = screening->windows[slot] = window_of(screening, slot);
    Index *const list = screening->allows_narrow && window_is_narrow(window.count)
                            ? &screening->narrow
                            : &screening->wide;
    if (window.count > 0) ((int *)list->at)[list->count++] = target;
  }
}

#include "analysis/shuffle.h"

#include <string.h>

/* The SplitMix64 generator, whose streams from nearby seeds are unrelated. */
static uint64_t next_bits(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

static int draw_below(uint64_t *state, int limit) {
  return (int)(((next_bits(state) >> 32) * (uint64_t)limit) >> 32);
}

Shuffle shuffle_slots(Slots slots, uint64_t seed) {
  int *const sources = NEW(int, slots.total), *const destinations = NEW(int, slots.total);
  for (int slot = 0; slot < slots.total; slot++) sources[slot] = slot;
  for (int run = 0, first = 0; first < slots.total; first += slots.counts[run++])
    for (int last = slots.counts[run] - 1; last > 0; last--) {
      const int other = first + draw_below(&seed, last + 1), moved = sources[first + last];
      sources[first + last] = sources[other];
      sources[other] = moved;
    }
  for (int slot = 0; slot < slots.total; slot++) destinations[sources[slot]] = slot;
  return (Shuffle){sources, destinations};
}

Layout layout_new(Runs runs, Slots slots, const bool *is_known) {
  const Index rows = index_flagged(runs.rows, is_known);
  int *const sizes = NEW_ZEROED(int, runs.count), *const positions = NEW(int, rows.count);
  bool *const is_empty = NEW(bool, slots.total);
  for (int slot = 0; slot < slots.total; slot++) is_empty[slot] = true;
  int length = slots.total * slots.size, count = 0, first_slot = 0;
  for (int run = 0, start = 0; run < runs.count; start += runs.sizes[run++]) {
    const int *const run_rows = runs.rows.at + start;
    for (int i = 0; i < runs.sizes[run]; i++) sizes[run] += is_known[run_rows[i]];
    int offset = 0;
    for (int block = 0; block < sizes[run] / slots.size; block++) {
      while (run_rows[offset] != rows.at[count]) offset++;
      const int slot = first_slot + (slots.is_dense ? block : offset / slots.size);
      is_empty[slot] = false;
      for (int i = 0; i < slots.size; i++) positions[count++] = slot * slots.size + i;
    }
    for (int i = 0; i < sizes[run] % slots.size; i++) positions[count++] = length++;
    first_slot += slots.counts[run];
  }
  const Index empty = index_flagged(index_range(0, slots.total), is_empty);
  return (Layout){{rows, sizes, runs.count}, {positions, count}, length, empty, is_empty};
}

/* Dropping the empty slots from the cycles of a uniform permutation leaves it uniform. */
const int *layout_sources(const Layout *layout, Slots slots, Shuffle shuffle) {
  if (layout->empty.count == 0) return shuffle.sources;
  int *const sources = NEW(int, slots.total);
  memcpy(sources, shuffle.sources, (size_t)slots.total * sizeof(int));
  for (int k = 0; k < layout->empty.count; k++) {
    const int slot = layout->empty.at[k], destination = shuffle.destinations[slot];
    sources[slot] = slot;
    if (layout->is_empty[destination]) continue;
    int source = slot;
    while (layout->is_empty[source]) source = shuffle.sources[source];
    sources[destination] = source;
  }
  return sources;
}

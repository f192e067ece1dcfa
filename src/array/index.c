#include "array/index.h"

#include "core/scratch.h"

bool index_is_consecutive(Index index) {
  for (int i = 1; i < index.count; i++)
    if (index.at[i] != index.at[0] + i) return false;
  return index.count > 0;
}

Index index_range(int first, int count) {
  int *const at = NEW(int, count);
  for (int i = 0; i < count; i++) at[i] = first + i;
  return (Index){at, count};
}

Index index_joined(Index first, Index second) {
  int *const at = NEW(int, first.count + second.count);
  for (int i = 0; i < first.count; i++) at[i] = first.at[i];
  for (int i = 0; i < second.count; i++) at[first.count + i] = second.at[i];
  return (Index){at, first.count + second.count};
}

Index index_take(Index values, Index positions) {
  int *const at = NEW(int, positions.count);
  for (int i = 0; i < positions.count; i++) at[i] = values.at[positions.at[i]];
  return (Index){at, positions.count};
}

Index index_flagged(Index index, const bool *flags) {
  int *const at = NEW(int, index.count);
  int count = 0;
  for (int t = 0; t < index.count; t++)
    if (flags[index.at[t]]) at[count++] = index.at[t];
  return (Index){at, count};
}

int index_count_below(Index index, int value) {
  int low = 0, high = index.count;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (index.at[middle] < value)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

int index_find(Index index, int value) {
  const int at = index_count_below(index, value);
  return at < index.count && index.at[at] == value ? at : -1;
}

Index index_locate(Index index, Index values) {
  int *const at = NEW(int, values.count);
  for (int i = 0; i < values.count; i++) at[i] = index_find(index, values.at[i]);
  return (Index){at, values.count};
}

/* Moves `*next` up to the first entry that is not below `value`. */
static bool advance_to(Index sorted, int *next, int value) {
  while (*next < sorted.count && sorted.at[*next] < value) ++*next;
  return *next < sorted.count && sorted.at[*next] == value;
}

Index index_without(Index index, Index removed) {
  int *const at = NEW(int, index.count);
  int count = 0, next = 0;
  for (int i = 0; i < index.count; i++)
    if (!advance_to(removed, &next, index.at[i])) at[count++] = index.at[i];
  return (Index){at, count};
}

Index index_positions(Index index, Index requested) {
  int *const at = NEW(int, index.count);
  int count = 0, next = 0;
  for (int i = 0; i < index.count && next < requested.count; i++)
    if (advance_to(requested, &next, index.at[i])) at[count++] = i;
  return (Index){at, count};
}

/* A merge sort, because qsort() is not stable and passes no context. */
static void sort(int *at, int *spare, int count, Comparison compare, const void *context) {
  if (count < 2) return;
  const int half = count / 2;
  sort(at, spare, half, compare, context);
  sort(at + half, spare, count - half, compare, context);
  if (compare(context, at[half - 1], at[half]) <= 0) return;
  for (int i = 0; i < half; i++) spare[i] = at[i];
  for (int left = 0, right = half, out = 0; left < half; out++) {
    const bool right_first = right < count && compare(context, at[right], spare[left]) < 0;
    at[out] = right_first ? at[right++] : spare[left++];
  }
}

Index index_sorted(Index index, Comparison compare, const void *context) {
  int *const at = NEW(int, index.count);
  for (int i = 0; i < index.count; i++) at[i] = index.at[i];
  void *const mark = scratch_mark();
  sort(at, NEW(int, index.count / 2), index.count, compare, context);
  scratch_release(mark);
  return (Index){at, index.count};
}

Index index_run(Index sorted, int first, Comparison compare, const void *context) {
  int end = first + 1;
  while (end < sorted.count && compare(context, sorted.at[first], sorted.at[end]) == 0) end++;
  return index_slice(sorted, first, end - first);
}

bool index_next_run(Index sorted, Comparison compare, const void *context, Index *run) {
  const int first = run->at ? (int)(run->at - sorted.at) + run->count : 0;
  if (first < sorted.count) *run = index_run(sorted, first, compare, context);
  return first < sorted.count;
}

int index_run_count(Index sorted, Comparison compare, const void *context) {
  int count = sorted.count > 0;
  for (int i = 1; i < sorted.count; i++)
    count += compare(context, sorted.at[i - 1], sorted.at[i]) != 0;
  return count;
}

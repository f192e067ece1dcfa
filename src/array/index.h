/* Lists of row, column or target numbers, counted from 0. */
#ifndef MANYRIDGE_INDEX_H
#define MANYRIDGE_INDEX_H

#include <stdbool.h>

#include "core/counts.h"

typedef struct {
  const int *at;
  int count;
} Index;

/* Up to `count` entries from `first`, stopping at the end. */
static inline Index index_slice(Index index, int first, int count) {
  return (Index){index.at + first, min_int(count, index.count - first)};
}

/* False for an empty list. */
bool index_is_consecutive(Index index);

Index index_range(int first, int count);
/* One list after the other. */
Index index_joined(Index first, Index second);

/* values[positions] */
Index index_take(Index values, Index positions);
static inline bool any_flag(const bool *flags, int count) {
  for (int i = 0; i < count; i++)
    if (flags[i]) return true;
  return false;
}

/* The entries whose flag is set. */
Index index_flagged(Index index, const bool *flags);

/* These four need ascending lists; `index` may repeat an entry. index_find() gives -1 for none. */
int index_count_below(Index index, int value);
int index_find(Index index, int value);
Index index_without(Index index, Index removed);
Index index_positions(Index index, Index requested);
/* index_find() for each of `values`, in any order. */
Index index_locate(Index index, Index values);

/* A stable sort. `compare` is negative when entry a goes before entry b. */
typedef int (*Comparison)(const void *context, int a, int b);
Index index_sorted(Index index, Comparison compare, const void *context);
/* A run: the entries of a sorted list, from position `first` on, that compare equal to the one
 * there. Loops use it to take together the targets of one pattern, or of one candidate. */
Index index_run(Index sorted, int first, Comparison compare, const void *context);
/* Moves `run`, which starts as zeros, to the next run. False after the last. */
bool index_next_run(Index sorted, Comparison compare, const void *context, Index *run);
int index_run_count(Index sorted, Comparison compare, const void *context);

#endif

#include "ridge/propose/repeats.h"

#include <limits.h>
#include <math.h>

#include "array/checksum.h"
#include "features/file_panels.h"
#include "features/sparse/form.h"

/* Two equal values differ by this fraction at most, once each has had its row's weight. */
static const double WEIGHT_ROUNDING = 1e-14;

static int compare_hashes(const void *context, int a, int b) {
  const uint64_t *const hashes = context;
  return (hashes[a] > hashes[b]) - (hashes[a] < hashes[b]);
}

/* A row whose hash is already its own needs no more columns, so most of x is never read. */
static Index with_equal_hashes(Index rows, const uint64_t *hashes) {
  const Index sorted = index_sorted(rows, compare_hashes, hashes);
  int *const kept = NEW(int, rows.count);
  int count = 0;
  for (int i = 0; i < sorted.count; i++)
    if ((i > 0 && hashes[sorted.at[i]] == hashes[sorted.at[i - 1]]) ||
        (i + 1 < sorted.count && hashes[sorted.at[i]] == hashes[sorted.at[i + 1]]))
      kept[count++] = sorted.at[i];
  return (Index){kept, count};
}

/* Extends the hashes of `rows` by `count` columns, as they are given. */
static void hash_columns(const Features *set, Index rows, int first, int count, uint64_t *hashes) {
  void *const mark = scratch_mark();
  const Matrix values = matrix_new(rows.count, count);
  features_fill_raw(set, rows, first, values);
  for (int j = 0; j < count; j++)
    for (int i = 0; i < rows.count; i++)
      hashes[rows.at[i]] = checksum_extend(hashes[rows.at[i]], AT(values, i, j));
  scratch_release(mark);
}

Repeats repeats_find(const Features *columns, int count, Index rows) {
  uint64_t *const hashes = NEW_ZEROED(uint64_t, columns[0].rows);
  int read = 0, sort_at = 1;
  for (const Features *set = columns; set < columns + count; set++) {
    if (sparse_extend_hashes(set, hashes)) continue;
    for (int col = 0, width = 0; col < set->cols && rows.count > 0; col += width) {
      const int requested = min_int(set->cols - col, sort_at - read);
      width = set->form->in_file ? file_panel_size(requested, rows.count) : 1;
      hash_columns(set, rows, col, width, hashes);
      /* Sorting after 1, 2, 4, ... columns keeps its cost below that of reading them. */
      read += width;
      if (read < sort_at) continue;
      rows = with_equal_hashes(rows, hashes);
      sort_at = read < INT_MAX / 2 ? 2 * read : INT_MAX;
    }
  }
  rows = with_equal_hashes(rows, hashes);
  int *const earlier = NEW(int, rows.count), *const later = NEW(int, rows.count);
  int pairs = 0;
  for (int i = 1; i < rows.count; i++) {
    if (hashes[rows.at[i]] != hashes[rows.at[i - 1]]) continue;
    earlier[pairs] = rows.at[i - 1];
    later[pairs++] = rows.at[i];
  }
  return (Repeats){{earlier, pairs}, {later, pairs}};
}

int repeats_in_target(Repeats repeats, const Targets *y, int target) {
  if (repeats.later.count == 0) return 0;
  void *const mark = scratch_mark();
  const double *const roots = y->design->root_weights;
  const double *const earlier = targets_take(y, (Index){&target, 1}, repeats.earlier).data;
  const double *const later = targets_take(y, (Index){&target, 1}, repeats.later).data;
  int count = 0;
  for (int i = 0; i < repeats.later.count; i++) {
    const double a = earlier[i] / roots[repeats.earlier.at[i]];
    count += fabs(a - later[i] / roots[repeats.later.at[i]]) <= WEIGHT_ROUNDING * fabs(a);
  }
  scratch_release(mark);
  return count;
}

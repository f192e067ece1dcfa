#include "features/lags/segments.h"

#include "core/routes.h"
#include "cost/feature_cost.h"

/* For each of `rows`, and the index after them: does a new segment start there? */
static const bool *find_breaks(const Segments *found, Index rows, const double *row_factors) {
  bool *const breaks = NEW(bool, rows.count + 1);
  for (int i = 0; i <= rows.count; i++)
    breaks[i] = i == 0 || i == rows.count || (row_factors && row_factors[i] != row_factors[i - 1]);
  for (int s = 0; s < found->space_count; s++)
    for (int i = 0; i < rows.count;
         i += lags_stretch(lags_of(&found->spaces[s]), index_slice(rows, i, rows.count)))
      breaks[i] = true;
  return breaks;
}

Segments segments_find(const Features *spaces, int space_count, Index rows,
                       const double *row_factors) {
  Segments found = {
      .spaces = spaces, .space_count = space_count, .reach = lags_reach(spaces, space_count)};
  if ((double)found.reach.most - found.reach.least >= rows.count) return found;
  found.span = found.reach.most - found.reach.least;
  const bool *const breaks = find_breaks(&found, rows, row_factors);
  const double shortest = choose_segment_length(found.span);
  Segment *const segments = NEW(Segment, (int)(rows.count / shortest));
  int *const loose = NEW(int, rows.count);
  double *const factors = NEW(double, rows.count);
  for (int first = 0, end = 1; first < rows.count; first = end++) {
    while (!breaks[end]) end++;
    const double factor = row_factors ? row_factors[first] : 1;
    if (end - first >= shortest) {
      segments[found.count++] = (Segment){index_slice(rows, first, end - first), factor};
      continue;
    }
    for (int i = first; i < end; i++) {
      factors[found.loose.count] = factor;
      loose[found.loose.count++] = rows.at[i];
    }
  }
  found.at = segments;
  found.loose.at = loose;
  found.loose_factors = factors;
  return found;
}

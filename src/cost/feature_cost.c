#include "cost/feature_cost.h"

#include "core/counts.h"
#include "core/routes.h"
#include "cost/units.h"

bool choose_levels(int level_count) {
  /* With fewer levels, BLAS on the zeros is as quick as skipping them. */
  const int many_levels = 8;
  return route_chosen(ROUTE_LEVELS, level_count >= many_levels);
}

bool choose_level_sums(int level_count) {
  /* Summing a shuffled column by level costs about as much as its product with this many terms. */
  const int min_levels = 6;
  return route_chosen(ROUTE_LEVELS, level_count >= min_levels);
}

bool choose_by_column(int column_count) {
  /* A lane costs about as much as this many single columns, however few it holds. */
  const int lane_cost = 4;
  return route_chosen(ROUTE_BY_COLUMN, column_count < lane_cost);
}

bool choose_sparse_distances(double density) {
  /* Above this, vector instructions on whole rows outrun the merging of two lists. */
  const double max_density = 0.02;
  return route_chosen(ROUTE_FORM_SHORTCUTS, density <= max_density);
}

bool choose_late_root(int points, int rank, int rows) {
  return route_chosen(ROUTE_LATE_ROOT, 2 * rank > points && rows > 4.0 * points);
}

bool choose_lag_gram(int channels, int delays, double growth) {
  /* The series' Gram matrix may be a few times the size of the result, and no more. */
  const double max_growth = 4, saved = channels * (delays - growth) - ELEMENT * delays;
  return route_chosen(ROUTE_FORM_SHORTCUTS, saved > 0 && growth <= max_growth);
}

bool choose_lag_cross(int rows, double loose_rows, double core_work, int order) {
  return route_chosen(ROUTE_FORM_SHORTCUTS, core_work < (rows - loose_rows) * order * order);
}

bool choose_lag_product(int rows, int stretches, double span, int channels, int columns) {
  /* With shorter stretches, or fewer channels for many columns, filled panels run BLAS faster. */
  const int min_stretch = 64, enough_channels = 16;
  return route_chosen(ROUTE_FORM_SHORTCUTS, stretches * (min_stretch + span) <= rows &&
                                                channels >= min_int(columns, enough_channels));
}

double choose_segment_length(int span) {
  /* A shorter core makes products too small for BLAS. An edge row is filled twice and multiplied in
   * thin slices, so it costs about two others. */
  const double min_core = 24;
  return route_switch(ROUTE_FORM_SHORTCUTS) == SWITCH_ON ? span + 1.0 : 2.0 * span + min_core;
}

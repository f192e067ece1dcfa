/* The choices among the ways to multiply by features and terms, in the unit of units.h. */
#ifndef MANYRIDGE_FEATURE_COST_H
#define MANYRIDGE_FEATURE_COST_H

#include <stdbool.h>

/* Should the zeros of a factor's indicators be skipped? */
bool choose_levels(int level_count);

/* In a permutation test: should a factor be taken by its sums over levels, and so few columns with
 * the same rows one at a time? */
bool choose_level_sums(int level_count);
bool choose_by_column(int column_count);

/* Should distances come from merging the rows' nonzero entries? */
bool choose_sparse_distances(double density);

/* Should a kernel's root, `points` by `rank`, be applied after the sums over `rows` rows? */
bool choose_late_root(int points, int rank, int rows);

/* For lagged features: their Gram matrix from that of `channels` series, which is `growth` times
 * the size of the result; */
bool choose_lag_gram(int channels, int delays, double growth);
/* a cross-product of `order` columns, for which `loose_rows` are multiplied in full and the other
 * rows take `core_work` in all; */
bool choose_lag_cross(int rows, double loose_rows, double core_work, int order);
/* and a product with `columns` columns, from the series in so many `stretches` of rows. */
bool choose_lag_product(int rows, int stretches, double span, int channels, int columns);
/* The fewest consecutive rows that are worth a segment, for delays that cover `span` rows. */
double choose_segment_length(int span);

#endif

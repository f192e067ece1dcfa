/* One decomposition per split: the method for tall data, and for splits of any shape. Errors come
 * from cross-products where they can (partial_fractions.h), and otherwise from the residuals
 * themselves. */
#ifndef MANYRIDGE_PER_SPLIT_H
#define MANYRIDGE_PER_SPLIT_H

#include "ridge/metric/scoring.h"

/* The doubles that the decompositions of so many splits hold. */
double count_fold_doubles(const RowSet *row_set, int splits);

/* Keeps the decompositions of the first scoring that it is given to, for later ones that differ
 * only in their targets. */
FoldCache *fold_cache_new(void);

void score_per_split(const Scoring *scoring, Splits splits);

#endif

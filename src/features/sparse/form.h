/* Features that are stored as their nonzero entries. Centres and factors are applied as they are
 * read or multiplied, so they stay sparse. */
#ifndef MANYRIDGE_SPARSE_FORM_H
#define MANYRIDGE_SPARSE_FORM_H

#include <stdint.h>

#include "features/sparse/entries.h"
#include "features/sparse/reader.h"

Features features_of_sparse(int rows, int cols, SparseParts parts);

/* Extends the hash (checksum.h) of every row with its values as they are stored. It gives false,
 * and does nothing, unless the features are sparse. */
bool sparse_extend_hashes(const Features *x, uint64_t *hashes);

/* Each row as a column of `*out`, with its factors but not its centres, which no distance depends
 * on. It gives false, and does nothing, unless the features are sparse enough for
 * entries_distance() to pay. */
bool sparse_rows_for_distances(const Features *x, Entries *out);

#endif

/* A segment is rows that follow each other in time in every space, at the times [a, b), and have
 * one weight. Its features of delay d read the times [a - d, b - d). Whatever d is, those include
 * the "core" [a - least, b - most), where least and most are the extreme delays. The other
 * most - least rows of that delay are its "edges". Sums over a core serve every delay. */
#ifndef MANYRIDGE_LAG_SEGMENTS_H
#define MANYRIDGE_LAG_SEGMENTS_H

#include "features/lags/lags.h"

typedef struct {
  Index rows;
  double factor; /* the one value that its rows have in `row_factors` */
} Segment;

typedef struct {
  const Features *spaces;
  int space_count;
  Reach reach;
  int span; /* most - least */
  const Segment *at;
  int count;
  Index loose; /* the rows that are in no segment long enough to pay */
  const double *loose_factors;
} Segments;

/* Divides `rows`, whose `row_factors` may be NULL. If `count` is 0, the later fields are unset. */
Segments segments_find(const Features *spaces, int space_count, Index rows,
                       const double *row_factors);

#endif

/* A block permutation test of agreement between views, column by column. agreement.h has the
 * statistic. A column stops once enough permutations have done as well as its data, which is the
 * sequential test of Besag and Clifford. No result depends on which columns are taken together. */
#ifndef MANYRIDGE_PERMUTATION_H
#define MANYRIDGE_PERMUTATION_H

#include "analysis/agreement.h"

typedef struct {
  Views views;
  Index columns;
  int from, to;        /* the permutations to draw, `to` not included */
  int enough;          /* a column's count stops here */
  const double *widen; /* per column of the views, a factor on the permutations' statistics */
} PermutationTest;

typedef struct {
  int *exceeded; /* per column: permutations as good as the data, added to the count on entry */
  int *drawn;    /* per column: the permutations up to its stop, or else `to` */
  /* For the maximum statistic, which needs `from` to be 0; otherwise both are NULL. A column's
   * statistics are standardised by their mean and standard deviation over the data and the first
   * permutations. Counting the data among them keeps the test exact. */
  double *standardised; /* per column: that of the data, less the margin of a tie */
  double *maxima;       /* per permutation: the largest over the columns */
} Tally;

void count_permutations(const PermutationTest *test, Tally tally);

#endif

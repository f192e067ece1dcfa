/* The products of alpha_filter.h in single precision, which runs at twice the speed. Screening
 * takes them this way. All of this needs single_available(). */
#ifndef MANYRIDGE_SINGLE_FILTER_H
#define MANYRIDGE_SINGLE_FILTER_H

#include "linalg/single.h"
#include "ridge/solve/alpha_filter.h"

typedef struct {
  Filter filter;
  Single *bases; /* of its bands */
  Single mixing;
  int terms; /* of all bands */
} SingleFilter;

SingleFilter single_filter_new(Filter filter);
SingleFilter single_filter_slice(const SingleFilter *single, int first_alpha, int count);

/* As filter_expand(). Each column of z should have a length near 1, to suit the range of a float.
 */
typedef struct {
  const Single *bands;
  int width;
} SingleExpansion;
SingleExpansion single_filter_expand(const SingleFilter *single, Single z);

/* As filter_apply(), but `rows` is m x directions, the faster way round for small products. */
Single single_filter_apply(const SingleFilter *single, Single rows, SingleExpansion expansion);

/* Scales the columns of `a` to length 1, or leaves them 0, and returns their lengths. */
double *normalise_columns(Matrix a);

#endif

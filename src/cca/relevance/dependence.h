/* How strongly each column depends on some column of another view, in any smooth way.
 *
 * A column stands for the first `degree` powers of its ranks, made orthonormal. Two columns'
 * statistic is the sum of the squared correlations between their powers, times the rows' degrees of
 * freedom. Between independent columns it is about chi-squared on degree^2 degrees of freedom, or
 * on fewer if a column has few distinct values. */
#ifndef MANYRIDGE_CCA_RELEVANCE_DEPENDENCE_H
#define MANYRIDGE_CCA_RELEVANCE_DEPENDENCE_H

#include "cca/sample.h"

/* `ranks` and `partners` are rows by columns, and hold ranks from 1 to the number of rows. `out`
 * gets one value per column of `ranks`: its largest statistic with any of the partners. */
void strongest_dependence(const Regression *regression, Matrix ranks, Matrix partners, int degree,
                          double *out);

#endif

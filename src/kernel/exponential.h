/* exp() over a vector, several values at a time. */
#ifndef MANYRIDGE_EXPONENTIAL_H
#define MANYRIDGE_EXPONENTIAL_H

/* values = exp(-rate * values), for products that are not negative. Good to about two units in the
 * last place; results below the smallest normal number may be 0, and NaN stays NaN. */
void exp_decay(double rate, double *values, int count);

#endif

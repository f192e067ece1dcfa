/* Products with a lower triangular matrix. */
#ifndef MANYRIDGE_TRIANGULAR_H
#define MANYRIDGE_TRIANGULAR_H

#include "linalg/products.h"

/* b = op(L) b */
void triangular_multiply(Matrix factor, Op op, Matrix b);

#endif

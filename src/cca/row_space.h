/* The span of a linear kernel's points Z, found without their Gram matrix, in which one column in
 * large units would leave the others below its rounding error. */
#ifndef MANYRIDGE_CCA_ROW_SPACE_H
#define MANYRIDGE_CCA_ROW_SPACE_H

#include "kernel/basis.h"

typedef struct {
  Matrix directions; /* columns by rank, orthonormal; the large columns of Z fill the first few */
  Matrix coef;       /* points by rank: Z' coef = directions */
} RowSpace;

/* `centre` takes the points' mean from them first. */
RowSpace row_space(const KernelBasis *basis, bool centre);

#endif

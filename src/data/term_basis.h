/* The orthonormal basis Q of the unpenalised terms, and its relation to the terms as given. */
#ifndef MANYRIDGE_TERM_BASIS_H
#define MANYRIDGE_TERM_BASIS_H

#include "data/design.h"
#include "data/levels.h"

/* The first columns are `levels`, and the others `dense`. With no levels, an intercept is first. */
typedef struct {
  int rows, cols;
  Levels levels;
  Matrix dense;
} Basis;

static inline Basis basis_of(Levels levels, Matrix dense) {
  return (Basis){dense.rows, levels.count + dense.cols, levels, dense};
}

/* Q[rows, ] with its levels as they are held, and with a column for each. */
LevelRows basis_level_rows(Basis basis, Index rows);
Matrix basis_take_rows(Basis basis, Index rows);

typedef struct {
  Basis basis;     /* all rows x independent terms, zero outside the rows it was made on */
  Matrix to_terms; /* takes coefficients of the basis to those of design->terms */
  Matrix aliased;  /* terms x dropped terms: the combinations of design->terms that are 0 */
} TermBasis;

/* As lm() does, drops a term that the earlier ones already span. */
TermBasis term_basis_new(const Design *design, Index rows);

/* That basis on all rows, as a plain matrix. */
Matrix term_basis_matrix(const Design *design);

#endif

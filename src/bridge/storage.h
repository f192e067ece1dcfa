/* The C side of the stores of R/storage.R. */
#ifndef MANYRIDGE_STORAGE_H
#define MANYRIDGE_STORAGE_H

#include "array/matrix_file.h"
#include "convert/values.h"
#include "data/targets.h"

/* From the list that file_access() makes. */
const MatrixFile *as_matrix_file(SEXP access);

/* Targets that can be loaded, but have no design, centres or patterns yet. Leaves one value on the
 * protection stack, for the block last read. */
Targets as_source(SEXP targets, int rows);

#endif

/* A matrix in a file, as bigmemory keeps it: native values, column after column, with no header.
 * It is read and written, not mapped. So its pages are never the process's own, and a full or
 * failing disk is an error and not a signal. */
#ifndef MANYRIDGE_MATRIX_FILE_H
#define MANYRIDGE_MATRIX_FILE_H

#include <stdint.h>

#include "array/matrix.h"

typedef enum {
  VALUE_CHAR,
  VALUE_RAW,
  VALUE_SHORT,
  VALUE_INTEGER,
  VALUE_FLOAT,
  VALUE_DOUBLE
} ValueType;

typedef struct {
  const char *path;
  bool separated; /* stored column j has a file of its own, <path>_column_<j> */
  ValueType type;
  /* The part of what is stored: `rows` rows from `first_row`, and these `columns`. */
  int64_t stored_rows, first_row;
  int rows;
  Index columns;
  /* Called on the main thread, and must not return. `reason` is NULL if the file ends early. */
  void (*fail)(void *context, const char *path, bool writing, const char *reason);
  void *context;
} MatrixFile;

/* out = file[, columns], with NaN for a missing value. `out` has no space between its columns. Main
 * thread only. */
void matrix_file_read(const MatrixFile *file, Index columns, Matrix out);

/* out = file[rows, columns], likewise, for rows in any order. */
void matrix_file_read_rows(const MatrixFile *file, Index rows, Index columns, Matrix out);

/* file[, columns] = values, likewise. The file must hold doubles. */
void matrix_file_write(const MatrixFile *file, Index columns, Matrix values);

/* Text that is the same for all paths and links to one file, and for no other file. */
const char *file_identity(const char *path);

#endif

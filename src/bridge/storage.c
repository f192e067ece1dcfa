#include "bridge/storage.h"

#include "array/checksum.h"
#include "bridge/entries.h"
#include "core/budget.h"
#include "core/job.h"

static void refuse_file(void *access, const char *path, bool writing, const char *reason) {
  SEXP where = PROTECT(Rf_mkString(path)), verb = PROTECT(Rf_ScalarLogical(writing));
  SEXP why = PROTECT(reason ? Rf_mkString(reason) : R_NilValue);
  Rf_eval(PROTECT(Rf_lang4(field(access, "fail"), where, verb, why)), R_BaseEnv);
  UNPROTECT(4);
}

const MatrixFile *as_matrix_file(SEXP access) {
  static const char *const TYPES[] = {
      [VALUE_CHAR] = "char",       [VALUE_RAW] = "raw",     [VALUE_SHORT] = "short",
      [VALUE_INTEGER] = "integer", [VALUE_FLOAT] = "float", [VALUE_DOUBLE] = "double"};
  MatrixFile *const file = NEW(MatrixFile, 1);
  *file = (MatrixFile){.path = string_field(access, "path"),
                       .separated = flag_field(access, "separated"),
                       .type = (ValueType)OPTION_FIELD(access, "type", TYPES),
                       .stored_rows = (int64_t)real_field(access, "stored_rows"),
                       .first_row = (int64_t)real_field(access, "first_row"),
                       .rows = int_field(access, "rows"),
                       .columns = as_index(field(access, "columns")),
                       .fail = refuse_file,
                       .context = access};
  return file;
}

SEXP read_file_body(SEXP args) {
  const MatrixFile *const file = as_matrix_file(field(args, "file"));
  const Index columns = index_range(0, file->columns.count);
  const Index rows = as_index(field(args, "rows"));
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, rows.count, columns.count));
  const Matrix values = matrix_view(REAL(out), rows.count, columns.count);
  matrix_file_read_rows(file, rows, columns, values);
  if (file->type != VALUE_DOUBLE) mark_missing(values);
  UNPROTECT(1);
  return out;
}

SEXP write_file_body(SEXP args) {
  const MatrixFile *const file = as_matrix_file(field(args, "file"));
  matrix_file_write(file, index_range(0, file->columns.count), as_matrix(field(args, "values")));
  return R_NilValue;
}

SEXP file_identities_body(SEXP args) {
  SEXP paths = field(args, "paths");
  SEXP out = PROTECT(Rf_allocVector(STRSXP, Rf_length(paths)));
  for (int i = 0; i < Rf_length(paths); i++)
    SET_STRING_ELT(out, i, Rf_mkChar(file_identity(Rf_translateChar(STRING_ELT(paths, i)))));
  UNPROTECT(1);
  return out;
}

typedef struct {
  int rows, count;
  Pool *block;
  const MatrixFile *file;
  SEXP function;
  PROTECT_INDEX protected_values;
  /* A file such as HDF5 packs columns together in storage units, which it calls chunks. Target t is
   * column (t + chunk_offset) % chunk_width of its unit. */
  int chunk_width, chunk_offset;
  /* What R gave last: `values` has a column for each of the ascending `held`, up to `capacity`. */
  int *held, capacity;
  Table values;
} Reader;

static Matrix new_block(const Reader *reader, int cols) {
  pool_clear(reader->block);
  Pool *const outer = scratch_enter(reader->block);
  const Matrix block = matrix_new(reader->rows, cols);
  scratch_enter(outer);
  return block;
}

static Table block_table(Matrix block) {
  return (Table){.real = block.data, .rows = block.rows, .cols = block.cols};
}

static Table read_from_file(void *context, Index targets) {
  const Reader *const reader = context;
  const Matrix block = new_block(reader, targets.count);
  matrix_file_read(reader->file, targets, block);
  return block_table(block);
}

static Table read_through_r(void *context, Index targets) {
  const Reader *const reader = context;
  REPROTECT(R_NilValue, reader->protected_values);
  SEXP columns = PROTECT(wrap_index(targets));
  SEXP values = Rf_eval(PROTECT(Rf_lang2(reader->function, columns)), R_BaseEnv);
  REPROTECT(values, reader->protected_values);
  UNPROTECT(2);
  return as_table(values);
}

/* Holds the targets and, as far as there is capacity, the rest of the last one's storage unit. */
static void read_ahead(Reader *reader, Index targets) {
  int count = 0;
  for (; count < min_int(targets.count, reader->capacity); count++)
    reader->held[count] = targets.at[count];
  for (int next = reader->held[count - 1] + 1;
       count < reader->capacity && next < reader->count &&
       ((int64_t)next + reader->chunk_offset) % reader->chunk_width != 0;
       next++)
    reader->held[count++] = next;
  reader->values = read_through_r(reader, (Index){reader->held, count});
}

/* A storage unit is unpacked whole for any part of it, so one that spans blocks is kept between
 * them. */
static Table read_by_chunks(void *context, Index targets) {
  Reader *const reader = context;
  const Matrix block = new_block(reader, targets.count);
  const Index rows = index_range(0, block.rows);
  for (int t = 0; t < targets.count; t++) {
    const int found = index_find((Index){reader->held, reader->values.cols}, targets.at[t]);
    if (found < 0) read_ahead(reader, index_slice(targets, t, targets.count));
    table_read(reader->values, max_int(found, 0), rows, 0, 1, column(block, t));
  }
  return block_table(block);
}

static void plan_read_ahead(Reader *reader, SEXP chunk, Targets *y) {
  /* With more storage units than this to a block, unpacking its last one twice costs less than a
   * copy. */
  const int few_chunks = 8;
  const int block = targets_block(y);
  reader->chunk_width = int_field(chunk, "width");
  reader->chunk_offset = int_field(chunk, "offset");
  if (block == y->count || reader->chunk_width <= block / few_chunks) return;
  reader->capacity = budget_fit(BUDGET_SYSTEMS, reader->rows,
                                block + min_int(reader->chunk_width, y->count - block));
  reader->held = NEW(int, reader->capacity);
  job_reserve((double)reader->rows * reader->capacity);
  y->read = read_by_chunks;
}

Targets as_source(SEXP targets, int rows) {
  SEXP source = field(targets, "source");
  Reader *const reader = NEW(Reader, 1);
  *reader = (Reader){.rows = rows, .count = int_field(targets, "count"), .block = pool_new()};
  PROTECT_WITH_INDEX(R_NilValue, &reader->protected_values);
  Targets y = {.count = reader->count, .table = {.rows = rows}, .context = reader};
  if (Rf_isMatrix(source)) {
    y.table = as_table(source);
    return y;
  }
  if (is_given(source, "read")) {
    reader->function = field(source, "read");
    y.read = read_through_r;
    if (is_given(source, "chunk")) plan_read_ahead(reader, field(source, "chunk"), &y);
  } else {
    reader->file = as_matrix_file(field(source, "file"));
    y.read = read_from_file;
  }
  y.column_of = NEW(int, y.count);
  for (int t = 0; t < y.count; t++) y.column_of[t] = -1;
  return y;
}

SEXP checksums_body(SEXP args) {
  Targets source = as_source(args, int_field(args, "rows"));
  SEXP out = PROTECT(Rf_allocVector(REALSXP, source.count));
  const Index columns = index_range(0, source.count);
  const int width = targets_block(&source);
  for (int first = 0; first < source.count; first += width) {
    targets_load(&source, index_slice(columns, first, width));
    table_checksums(source.table, REAL(out) + first);
  }
  UNPROTECT(2);
  return out;
}

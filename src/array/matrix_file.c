#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include "array/matrix_file.h"

#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/stat.h>
#endif

#include "core/tasks.h"

/* Elements to a task: enough to hide the cost of opening the file, and few enough for the cache. */
enum { TASK_ELEMENTS = 1 << 17 };
/* Reading through a gap of this many values is quicker than seeking past it. */
enum { SHORT_GAP = 1024 };
/* Rows in no order are picked from this many values at a time, or from one column. */
enum { STRETCH_ELEMENTS = 1 << 20 };
/* Beside errno's values, which are positive. */
enum { ENDS_EARLY = -1 };

/* The marks of a missing value are those of bigmemory's bigmemoryDefines.h; raw has none. Its
 * char is signed, which plain char is not on arm64 Linux. */
static const struct {
  size_t bytes;
  double missing;
} TYPES[] = {[VALUE_CHAR] = {sizeof(char), SCHAR_MIN},  [VALUE_RAW] = {sizeof(char), NAN},
             [VALUE_SHORT] = {sizeof(short), SHRT_MIN}, [VALUE_INTEGER] = {sizeof(int), INT_MIN},
             [VALUE_FLOAT] = {sizeof(float), FLT_MIN},  [VALUE_DOUBLE] = {sizeof(double), NAN}};

typedef struct {
  const MatrixFile *file;
  bool writing;
  Index columns;
  Matrix values;
  int width;
  int *errors; /* one per task */
} Transfer;

static const char *column_path(const MatrixFile *file, int col) {
  if (!file->separated) return file->path;
  const size_t size = strlen(file->path) + sizeof "_column_2147483647";
  char *const path = NEW(char, size);
  snprintf(path, size, "%s_column_%d", file->path, file->columns.at[col]);
  return path;
}

/* Where a column starts in its file, in values. */
static int64_t column_start(const MatrixFile *file, int col) {
  return file->first_row + (file->separated ? 0 : file->columns.at[col] * file->stored_rows);
}

/* How many columns from `first` on lie end to end in the file. */
static int adjoining_count(const MatrixFile *file, Index columns, int first) {
  int last = first;
  while (last + 1 < columns.count && column_start(file, columns.at[last + 1]) ==
                                         column_start(file, columns.at[last]) + file->rows)
    last++;
  return last + 1 - first;
}

/* Moves the bytes of columns that share a file. Returns 0, or the error. */
static int move_bytes(const MatrixFile *file, Index columns, bool writing, void *buffer) {
  const size_t size = TYPES[file->type].bytes;
  FILE *const stream = fopen(column_path(file, columns.at[0]), writing ? "r+b" : "rb");
  if (!stream) return errno;
  int error = 0;
  for (int first = 0, count = 0; first < columns.count && !error; first += count) {
    count = adjoining_count(file, columns, first);
    char *const bytes = (char *)buffer + size * (size_t)file->rows * (size_t)first;
    const size_t values = (size_t)file->rows * (size_t)count;
    const off_t start = column_start(file, columns.at[first]) * (off_t)size;
    if (fseeko(stream, start, SEEK_SET) != 0 ||
        (writing ? fwrite(bytes, size, values, stream) : fread(bytes, size, values, stream)) <
            values)
      error = feof(stream) ? ENDS_EARLY : errno;
  }
  return fclose(stream) != 0 && !error ? errno : error;
}

#define WIDEN(type)                                                                                \
  _Pragma("omp simd") for (int i = 0; i < count; i++) out[i] = ((const type *)bytes)[i]

static void widen(ValueType type, const void *bytes, int count, double *out) {
  if (type == VALUE_CHAR) WIDEN(signed char);
  if (type == VALUE_RAW) WIDEN(unsigned char);
  if (type == VALUE_SHORT) WIDEN(short);
  if (type == VALUE_INTEGER) WIDEN(int);
  if (type == VALUE_FLOAT) WIDEN(float);
  const double missing = TYPES[type].missing;
#pragma omp simd
  for (int i = 0; i < count; i++) out[i] = out[i] == missing ? NAN : out[i];
}

static int read_columns(const MatrixFile *file, Index columns, Matrix out) {
  if (file->type == VALUE_DOUBLE) return move_bytes(file, columns, false, out.data);
  const int count = out.rows * out.cols;
  void *const bytes = scratch_alloc((size_t)count, TYPES[file->type].bytes);
  const int error = move_bytes(file, columns, false, bytes);
  if (!error) widen(file->type, bytes, count, out.data);
  return error;
}

static void transfer_columns(void *context, int item) {
  const Transfer *const transfer = context;
  const int first = item * transfer->width;
  const Index columns = index_slice(transfer->columns, first, transfer->width);
  const Matrix values = matrix_cols(transfer->values, first, columns.count);
  transfer->errors[item] = transfer->writing
                               ? move_bytes(transfer->file, columns, true, values.data)
                               : read_columns(transfer->file, columns, values);
}

static void run_transfer(Transfer transfer) {
  void *const mark = scratch_mark();
  const MatrixFile *const file = transfer.file;
  transfer.width = file->separated ? 1 : max_int(1, TASK_ELEMENTS / file->rows);
  const int tasks = piece_count(transfer.columns.count, transfer.width);
  transfer.errors = NEW(int, tasks);
  run_loops(transfer_columns, &transfer, tasks, (double)file->rows * transfer.columns.count);
  for (int item = 0, first = 0; item < tasks; item++, first += transfer.width) {
    const int error = transfer.errors[item];
    if (error)
      file->fail(file->context, column_path(file, transfer.columns.at[first]), transfer.writing,
                 error == ENDS_EARLY ? NULL : strerror(error));
  }
  scratch_release(mark);
}

void matrix_file_read(const MatrixFile *file, Index columns, Matrix out) {
  run_transfer((Transfer){.file = file, .columns = columns, .values = out});
}

static MatrixFile stretch_of(const MatrixFile *file, int top, int rows) {
  MatrixFile stretch = *file;
  stretch.first_row += top;
  stretch.rows = rows;
  return stretch;
}

/* Reads the stretch of the file that holds rows[indices], which ascend, into those indices of
 * `out`.
 */
static void read_stretch(const MatrixFile *file, Index rows, Index indices, Index columns,
                         Matrix out) {
  void *const mark = scratch_mark();
  const int top = rows.at[indices.at[0]];
  const MatrixFile stretch =
      stretch_of(file, top, rows.at[indices.at[indices.count - 1]] - top + 1);
  const Matrix workspace = matrix_new(
      stretch.rows, even_size(columns.count, max_int(1, STRETCH_ELEMENTS / stretch.rows)));
  for (int first = 0; first < columns.count; first += workspace.cols) {
    const Index part = index_slice(columns, first, workspace.cols);
    matrix_file_read(&stretch, part, matrix_cols(workspace, 0, part.count));
    for (int j = 0; j < part.count; j++)
      for (const int *index = indices.at; index < indices.at + indices.count; index++)
        AT(out, *index, first + j) = AT(workspace, rows.at[*index] - top, j);
  }
  scratch_release(mark);
}

static int compare_rows(const void *rows, int a, int b) {
  return ((const int *)rows)[a] - ((const int *)rows)[b];
}

void matrix_file_read_rows(const MatrixFile *file, Index rows, Index columns, Matrix out) {
  if (index_is_consecutive(rows)) {
    const MatrixFile stretch = stretch_of(file, rows.at[0], rows.count);
    matrix_file_read(&stretch, columns, out);
    return;
  }
  void *const mark = scratch_mark();
  const Index order = index_sorted(index_range(0, rows.count), compare_rows, rows.at);
  for (int first = 0, end = 1; first < order.count; first = end++) {
    while (end < order.count && rows.at[order.at[end]] - rows.at[order.at[end - 1]] <= SHORT_GAP)
      end++;
    read_stretch(file, rows, index_slice(order, first, end - first), columns, out);
  }
  scratch_release(mark);
}

void matrix_file_write(const MatrixFile *file, Index columns, Matrix values) {
  run_transfer((Transfer){.file = file, .writing = true, .columns = columns, .values = values});
}

/* The device that holds a file, and its number there. False if the file cannot be reached. */
static bool locate_file(const char *path, unsigned long long *device, unsigned long long *number) {
#ifdef _WIN32
  /* stat() numbers every file 0 on Windows. */
  BY_HANDLE_FILE_INFORMATION about;
  const HANDLE handle = CreateFileA(path, 0, 0, NULL, OPEN_EXISTING, 0, NULL);
  if (handle == INVALID_HANDLE_VALUE) return false;
  const bool found = GetFileInformationByHandle(handle, &about);
  CloseHandle(handle);
  if (!found) return false;
  *device = about.dwVolumeSerialNumber;
  *number = (unsigned long long)about.nFileIndexHigh << 32 | about.nFileIndexLow;
#else
  struct stat about;
  if (stat(path, &about) != 0) return false;
  *device = (unsigned long long)about.st_dev;
  *number = (unsigned long long)about.st_ino;
#endif
  return true;
}

const char *file_identity(const char *path) {
  unsigned long long device = 0, number = 0;
  if (!locate_file(path, &device, &number)) return path;
  const size_t size = 2 * sizeof "ffffffffffffffff";
  char *const identity = NEW(char, size);
  snprintf(identity, size, "%llx:%llx", device, number);
  return identity;
}

#include "linalg/backend.h"

#include "core/blas_library.h"
#include "core/tasks.h"
#include "cost/backend_cost.h"
#include "cost/units.h"
#include "linalg/fortran.h"

/* A larger product is cut into pieces, so that an interrupt waits for a second at most. */
static const double PIECE_WORK = 1e10;
/* A thinner piece would spend its time packing the other operand. */
enum { MIN_PIECE = 128 };

/* R's header declares no routines in single precision. */
typedef void (*Sgemm)(const char *, const char *, const int *, const int *, const int *,
                      const float *, const float *, const int *, const float *, const int *,
                      const float *, float *, const int *, size_t, size_t);
typedef void (*Ssyrk)(const char *, const char *, const int *, const int *, const float *,
                      const float *, const int *, const float *, float *, const int *, size_t,
                      size_t);
static Sgemm sgemm;
static Ssyrk ssyrk;

void backend_init(void) {
  sgemm = (Sgemm)blas_function("sgemm_");
  ssyrk = (Ssyrk)blas_function("ssyrk_");
}

bool single_available(void) {
  return sgemm && ssyrk;
}

Operand operand_block(Operand a, Op op, size_t bytes, int row, int col, int rows, int cols) {
  if (op != PLAIN) return operand_block(a, PLAIN, bytes, col, row, cols, rows);
  const size_t offset = ((size_t)col * (size_t)a.stride + (size_t)row) * bytes;
  return (Operand){(char *)a.data + offset, rows, cols, a.stride,
                   a.uploaded ? a.uploaded + offset : NULL};
}

static double get_work(const Multiplication *m) {
  return (m->is_symmetric ? 1.0 : 2.0) * m->c.rows * m->c.cols * get_inner_length(m);
}

static const char *get_op_code(Op op) {
  return op == PLAIN ? "N" : "T";
}

static void call_single_blas(const Multiplication *m) {
  const float factor = (float)m->factor, keep = (float)m->keep;
  const int inner = get_inner_length(m);
  if (m->is_symmetric)
    ssyrk("L", get_op_code(m->op_a), &m->c.rows, &inner, &factor, m->a.data, &m->a.stride, &keep,
          m->c.data, &m->c.stride, 1, 1);
  else
    sgemm(get_op_code(m->op_a), get_op_code(m->op_b), &m->c.rows, &m->c.cols, &inner, &factor,
          m->a.data, &m->a.stride, m->b.data, &m->b.stride, &keep, m->c.data, &m->c.stride, 1, 1);
}

static void multiply_by_blas(const Multiplication *m) {
  const Operand a = m->a, b = m->b, c = m->c;
  const int inner = get_inner_length(m), one = 1, step = m->op_b == PLAIN ? 1 : b.stride;
  const char *const op_a = get_op_code(m->op_a);
  const double work = get_work(m);
  if (m->is_single) {
    METERED(work, call_single_blas(m));
  } else if (m->is_symmetric) {
    METERED(work, F77_CALL(dsyrk)("L", op_a, &c.rows, &inner, &m->factor, a.data, &a.stride,
                                  &m->keep, c.data, &c.stride FCONE FCONE));
  } else if (c.cols == 1) {
    if (m->keep == 0) matrix_fill(matrix_view(c.data, c.rows, 1), 0);
    METERED(work, F77_CALL(dgemv)(op_a, &a.rows, &a.cols, &m->factor, a.data, &a.stride, b.data,
                                  &step, &m->keep, c.data, &one FCONE));
  } else {
    METERED(work, F77_CALL(dgemm)(op_a, get_op_code(m->op_b), &c.rows, &c.cols, &inner, &m->factor,
                                  a.data, &a.stride, b.data, &b.stride, &m->keep, c.data,
                                  &c.stride FCONE FCONE));
  }
}

/* A multiplication whose result is cut into pieces of at most `height` by `width`. */
typedef struct {
  const Multiplication *whole;
  int height, width;
} Pieces;

static Multiplication select_piece(const Pieces *pieces, int down, int across) {
  Multiplication part = *pieces->whole;
  const int row = down * pieces->height, rows = min_int(pieces->height, part.c.rows - row);
  const int col = across * pieces->width, cols = min_int(pieces->width, part.c.cols - col);
  const int inner = get_inner_length(&part);
  const size_t bytes = get_entry_bytes(&part);
  part.a = operand_block(part.a, part.op_a, bytes, row, 0, rows, inner);
  part.b = operand_block(part.b, part.op_b, bytes, 0, col, inner, cols);
  part.c = operand_block(part.c, PLAIN, bytes, row, col, rows, cols);
  part.is_symmetric &= down == across;
  return part;
}

static void multiply_piece(void *context, int item) {
  const Pieces *const pieces = context;
  const bool is_tall = pieces->height < pieces->whole->c.rows;
  const Multiplication part = select_piece(pieces, is_tall ? item : 0, is_tall ? 0 : item);
  multiply_by_blas(&part);
}

/* Pieces run along the longer side of the result. */
static void multiply_general(const Multiplication *m) {
  const int length = max_int(m->c.rows, m->c.cols), workers = task_workers();
  const int rounds = 1 + (int)(get_work(m) * blas_slowness() / (PIECE_WORK * workers));
  const int count = min_int(rounds * workers, max_int(workers, length / MIN_PIECE));
  /* Our own threads take the pieces: the BLAS's would first have to win the cores from them. */
  if (count <= 1 || length < 8 * count || !worth_tasks(get_work(m))) {
    multiply_by_blas(m);
    return;
  }
  const int piece = piece_count(length, count);
  Pieces pieces =
      m->c.rows > m->c.cols ? (Pieces){m, piece, m->c.cols} : (Pieces){m, m->c.rows, piece};
  run_tasks(multiply_piece, &pieces, piece_count(length, piece), get_work(m));
}

/* Takes the squares before the triangles on the diagonal, which are half the work. */
static void multiply_symmetric_piece(void *context, int item) {
  const Pieces *const pieces = context;
  const int sides = piece_count(pieces->whole->c.rows, pieces->height);
  const int squares = sides * (sides - 1) / 2;
  int row = item - squares, col = row;
  if (item < squares)
    for (row = 1, col = item; col >= row; row++) col -= row;
  const Multiplication part = select_piece(pieces, row, col);
  (part.is_symmetric ? multiply_by_blas : multiply_general)(&part);
}

static void multiply_symmetric(const Multiplication *m) {
  const int order = m->c.rows, workers = task_workers();
  const double work = get_work(m);
  int sides = worth_tasks(work) ? workers : 1;
  while (2 * work * blas_slowness() / sides / sides > PIECE_WORK) sides += workers;
  sides = min_int(sides, max_int(min_int(2, sides), order / MIN_PIECE));
  const int piece = piece_count(order, sides);
  sides = piece_count(order, piece);
  run_tasks(multiply_symmetric_piece, &(Pieces){m, piece, piece}, sides * (sides + 1) / 2, work);
}

static double count_moved_entries(Operand a) {
  return a.uploaded ? 0 : (double)a.rows * a.cols;
}

static void note_offload(double work) {
  route_note(ROUTE_OFFLOAD);
  library_call_end(work, library_call_begin(0));
}

void backend_multiply(const Multiplication *m) {
  Device *const device = job_device();
  const double entries =
      count_moved_entries(m->a) + count_moved_entries(m->b) + count_moved_entries(m->c);
  if (device && choose_offload(get_work(m), entries)) {
    device->multiply(device, m);
    note_offload(get_work(m));
  } else {
    (m->is_symmetric ? multiply_symmetric : multiply_general)(m);
  }
}

bool offload_eigen(Matrix a, double *values, Matrix vectors) {
  Device *const device = job_device();
  const bool is_done = device && choose_offloaded_decomposition(eigen_work(a.rows), a.rows) &&
                       device->eigen(device, a, values, vectors);
  if (is_done) note_offload(eigen_work(a.rows));
  return is_done;
}

bool offload_cholesky(Matrix a, bool *is_definite) {
  Device *const device = job_device();
  const bool is_done = device && a.rows > 0 &&
                       choose_offloaded_decomposition(cholesky_work(a.rows), a.rows) &&
                       device->cholesky(device, a, is_definite);
  if (is_done) note_offload(cholesky_work(a.rows));
  return is_done;
}

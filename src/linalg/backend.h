/* The seam between the algorithms and the hardware. Every matrix product comes here as a
 * Multiplication, and goes to the job's device or to the BLAS. Only src/linalg and the devices
 * include this. */
#ifndef MANYRIDGE_BACKEND_H
#define MANYRIDGE_BACKEND_H

#include <stdbool.h>

#include "array/matrix.h"

typedef enum { PLAIN, TRANSPOSED } Op;

static inline Op flip_op(Op op) {
  return op == PLAIN ? TRANSPOSED : PLAIN;
}

/* A column-major view of doubles or floats in the host's memory. */
typedef struct {
  void *data;
  int rows, cols, stride;
  const char *uploaded; /* the device's address of the same entries at the same stride, or NULL */
} Operand;

/* c = factor * op(a) op(b) + keep * c, with no dimension 0. `c` is not read if `keep` is 0. */
typedef struct {
  bool is_single; /* all three hold floats */
  double factor, keep;
  Operand a, b, c;
  Op op_a, op_b;
  bool is_symmetric; /* op(b) is the transpose of op(a), and only c's lower triangle is touched */
} Multiplication;

static inline size_t get_entry_bytes(const Multiplication *m) {
  return m->is_single ? sizeof(float) : sizeof(double);
}

static inline int get_inner_length(const Multiplication *m) {
  return m->op_b == PLAIN ? m->b.rows : m->b.cols;
}

/* Rows and columns of op(a), whose entries have so many `bytes`. The result keeps a's layout. */
Operand operand_block(Operand a, Op op, size_t bytes, int row, int col, int rows, int cols);

/* An accelerator. Tasks may call it side by side. Each call returns once its result is in the
 * host's memory, or gives up through fail(). */
typedef struct Device {
  /* Copies `bytes` from `data`, and returns their address on the device, or NULL if they do not
   * fit. The copy is freed like scratch memory that this call allocates. */
  const char *(*upload)(struct Device *device, const void *data, size_t bytes);
  /* Takes operands of any size, in blocks. */
  void (*multiply)(struct Device *device, const Multiplication *m);
  /* As eigen_symmetric() and cholesky(). They return false, and change nothing, if the host is to
   * do the work, as when the matrix does not fit. */
  bool (*eigen)(struct Device *device, Matrix a, double *values, Matrix vectors);
  bool (*cholesky)(struct Device *device, Matrix a, bool *is_definite);
} Device;

/* Call this once, after blas_library_init(). */
void backend_init(void);

/* Does the BLAS have single precision? R's own lacks it. */
bool single_available(void);

/* In single precision it needs single_available(). */
void backend_multiply(const Multiplication *m);

/* These return false if the host is to do the work. */
bool offload_eigen(Matrix a, double *values, Matrix vectors);
bool offload_cholesky(Matrix a, bool *is_definite);

#endif

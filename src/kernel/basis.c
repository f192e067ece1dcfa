#include "kernel/basis.h"

#include "core/tasks.h"
#include "linalg/products.h"

/* One value of a kernel takes as long as this many operations of BLAS, besides its columns. */
static const double VALUE_WORK = 50;

typedef struct {
  const KernelBasis *basis;
  Matrix operand, out;
  Matrix *sums; /* per lane */
} Product;

void basis_fill(const KernelBasis *basis, Index rows, Matrix out) {
  if (basis->primal)
    features_fill(&basis->kernel.left, rows, 0, NULL, out);
  else
    kernel_block(&basis->kernel, rows, basis->points, out);
}

Matrix basis_block(const KernelBasis *basis, Index rows) {
  const Matrix block = matrix_new(rows.count, basis_size(basis));
  basis_fill(basis, rows, block);
  return block;
}

/* The columns that are read to evaluate the kernel. */
static int count_kernel_inputs(const KernelBasis *basis) {
  return basis->primal || basis->kernel.kind == KERNEL_PRECOMPUTED ? 0 : basis->kernel.left.cols;
}

double basis_row_work(const KernelBasis *basis, int columns) {
  return 2.0 * basis_size(basis) * ((double)columns + count_kernel_inputs(basis));
}

void basis_add_cost(const KernelBasis *basis, int columns, RowPass *pass) {
  pass->row_doubles += (double)basis_size(basis) + count_kernel_inputs(basis);
  pass->row_work += basis_row_work(basis, columns) + VALUE_WORK * basis_size(basis);
}

static void add_block_times(void *context, int lane, int first, Index rows) {
  const Product *const p = context;
  (void)lane;
  multiply(1, basis_block(p->basis, rows), PLAIN, p->operand, PLAIN, 1,
           matrix_rows(p->out, first, rows.count));
}

void basis_times(const KernelBasis *basis, Index rows, Matrix coefs, Matrix out) {
  Product p = {basis, coefs, out, NULL};
  RowPass pass = {add_block_times, &p, rows, task_workers(), 0, 0};
  basis_add_cost(basis, coefs.cols, &pass);
  if (rows.count > 0 && coefs.cols > 0) run_row_pass(pass);
}

static void add_block_transposed(void *context, int lane, int first, Index rows) {
  const Product *const p = context;
  multiply(1, basis_block(p->basis, rows), TRANSPOSED, matrix_rows(p->operand, first, rows.count),
           PLAIN, 1, p->sums[lane]);
}

Matrix basis_transposed_times(const KernelBasis *basis, Index rows, Matrix b) {
  Product p = {basis, b, matrix_zeros(basis_size(basis), b.cols), NULL};
  RowPass pass = {add_block_transposed, &p, rows, 1, 0, 0};
  basis_add_cost(basis, b.cols, &pass);
  if (b.cols > 0) sum_over_rows(pass, &p.sums, p.out);
  return p.out;
}

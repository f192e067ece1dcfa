#include "cca/predict.h"

#include <math.h>

#include "cca/row_space.h"
#include "core/tasks.h"
#include "cost/units.h"
#include "kernel/kernel.h"
#include "kernel/point_cross.h"
#include "linalg/cholesky.h"
#include "linalg/inverse_root.h"

typedef struct {
  KernelBasis basis;
  const Kernel *among_rows;
  double alpha, *out;
  const double *roots; /* NULL, or a factor for each of the kernel's points */
  Matrix factor, root; /* one has data: L L' = gram + alpha I, or root root' is its inverse */
  Matrix directions;   /* for an uneven view: those of its row_space(), in which `gram` is taken */
} Posterior;

static void fill_block_sd(void *context, int lane, int first, Index rows) {
  const Posterior *const posterior = context;
  const bool primal = posterior->basis.primal;
  const Matrix directions = posterior->directions, block = basis_block(&posterior->basis, rows);
  const Matrix values = matrix_new(block.cols, block.rows);
  double *const out = posterior->out + first;
  (void)lane;
  matrix_transpose(block, values);
  if (posterior->roots && !primal) matrix_scale_rows(values, posterior->roots);
  Matrix whitened = directions.data ? product(directions, TRANSPOSED, values, PLAIN) : values;
  if (directions.data) multiply(-1, directions, PLAIN, whitened, PLAIN, 1, values);
  if (posterior->factor.data)
    triangular_solve(posterior->factor, PLAIN, whitened);
  else
    whitened = product(posterior->root, TRANSPOSED, whitened, PLAIN);
  if (!primal) kernel_diagonal(posterior->among_rows, rows, out);
  for (int i = 0; i < rows.count; i++) {
    const double squares = matrix_squares(matrix_cols(whitened, i, 1));
    /* For a linear kernel the variance is also alpha x' (Z'Z + alpha I)^-1 x. */
    double variance = primal ? posterior->alpha * squares : out[i] - squares;
    /* Outside the span of the points, the prior variance stays whole. */
    if (directions.data) variance += matrix_squares(matrix_cols(values, i, 1));
    out[i] = sqrt(fmax(0, variance));
  }
}

/* The lower triangle of the weighted k(Z, Z) or, for a primal basis, of Z'Z. */
static void fill_gram(const Posterior *posterior, const Kernel *among_points, Matrix gram) {
  const Index points = posterior->basis.points;
  if (posterior->basis.primal) {
    const Inducing columns = {{*among_points, points, true}, {.root = posterior->directions}};
    const SummedSpace summed = new_summed_space(&columns, points.count, 0, 0);
    sum_cross_products(
        (CrossRequest){&summed, 1, &summed.first, points, posterior->roots, NULL, NULL}, gram,
        matrix_new(gram.rows, 1));
  } else {
    kernel_gram(among_points, points, gram);
    if (posterior->roots) matrix_scale_symmetric(gram, posterior->roots);
  }
}

static void factor_points(const View *view, const Kernel *among_points, Posterior *posterior) {
  const double alpha = posterior->alpha;
  if (view->uneven) posterior->directions = row_space(&view->basis, false).directions;
  const int size = view->uneven ? posterior->directions.cols : basis_size(&view->basis);
  const Matrix gram = matrix_new(size, size);
  fill_gram(posterior, among_points, gram);
  if (view->may_be_indefinite) {
    posterior->root = inverse_root(gram, eigenvalue_noise(gram), alpha, NEW(double, size));
    return;
  }
  /* A noise below the rounding error of the diagonal would leave no factor. */
  for (int i = 0; i < size; i++)
    AT(gram, i, i) += fmax(alpha, size * eigenvalue_noise(matrix_block(gram, i, i, 1, 1)));
  if (!cholesky(gram)) fail(FAILURE_NUMERIC, 1);
  posterior->factor = gram;
}

void posterior_sd(const View *view, const Kernel *among_points, const Kernel *among_rows,
                  Index rows, double alpha, const double *roots, double *out) {
  void *const mark = scratch_mark();
  const int size = basis_size(&view->basis);
  Posterior posterior = {get_evaluated_basis(view), among_rows, alpha, out, roots, {0}, {0}, {0}};
  progress_stage(0.3, cholesky_work(size));
  factor_points(view, among_points, &posterior);
  RowPass pass = {fill_block_sd, &posterior, rows, task_workers(), 0, 0};
  pass.row_doubles = size + basis_size(&posterior.basis);
  basis_add_cost(&posterior.basis, size / 2, &pass);
  progress_stage(0.7, basis_row_work(&posterior.basis, size / 2) * rows.count);
  run_row_pass(pass);
  scratch_release(mark);
}

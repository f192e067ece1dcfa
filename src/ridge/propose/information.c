#include "ridge/propose/information.h"

#include "core/tasks.h"
#include "cost/ridge/solver_cost.h"

enum { STRIP_FEATURES = 256, STRIP_DIRECTIONS = 32 };

typedef struct {
  const SpaceFactors *factors;
  Matrix inverses;
  const Matrix *information;
  int first;      /* the first direction of the strip */
  Matrix *strips; /* per space: some columns of C_s, from the diagonal down */
} Accumulator;

/* Each column of the strips gives the entries of every C_s below the diagonal, side by side. */
static void add_strip_entries(void *context, int level) {
  const Accumulator *const sums = context;
  const int spaces = sums->factors->spaces, height = sums->strips->rows, width = sums->strips->cols;
  const double *const inverses = column(sums->inverses, level) + sums->first;
  const Matrix out = sums->information[level];
  const Matrix entries = matrix_new(height, spaces), diagonals = matrix_new(width, spaces + 1);
  double *const roots = NEW(double, height);
  for (int a = 0; a < height; a++) roots[a] = sqrt(inverses[a]);
  for (int b = 0; b < width; b++) {
    for (int s = 0; s < spaces; s++) {
      const double *const from = column(sums->strips[s], b);
      double *const to = column(entries, s);
#pragma omp simd
      for (int a = b + 1; a < height; a++) to[a] = from[a] * roots[a];
      AT(diagonals, b, s) = from[b];
    }
    AT(diagonals, b, spaces) = 1;
    multiply_self(2 * inverses[b], matrix_rows(entries, b + 1, height - b - 1), TRANSPOSED, 1,
                  matrix_block(out, 0, 0, spaces, spaces));
  }
  matrix_scale_rows(diagonals, inverses);
  multiply_self(1, diagonals, TRANSPOSED, 1, out);
}

static void fill_strip(void *context, int space) {
  const Accumulator *const sums = context;
  const Matrix strip = sums->strips[space];
  const Matrix factor = select_space_rows(
      sums->factors, space, matrix_cols(sums->factors->stacked, sums->first, strip.rows));
  multiply(1, factor, TRANSPOSED, matrix_cols(factor, 0, strip.cols), PLAIN, 0, strip);
}

static void add_entries(Accumulator sums) {
  const SpaceFactors *const factors = sums.factors;
  const int order = factors->stacked.cols, levels = sums.inverses.cols;
  for (sums.first = 0; sums.first < order; sums.first += STRIP_DIRECTIONS) {
    void *const mark = scratch_mark();
    const int height = order - sums.first, width = min_int(height, STRIP_DIRECTIONS);
    sums.strips = NEW(Matrix, factors->spaces);
    for (int s = 0; s < factors->spaces; s++) sums.strips[s] = matrix_new(height, width);
    run_tasks(fill_strip, &sums, factors->spaces, 2.0 * factors->stacked.rows * height * width);
    run_tasks(add_strip_entries, &sums, levels, 200.0 * levels * factors->spaces * height * width);
    scratch_release(mark);
  }
}

/* The information of two spaces is the sum of squares of F_s diag(1 / v) F_t'. */
static void add_factor_products(void *context, int level) {
  const Accumulator *const sums = context;
  const Matrix stacked = sums->factors->stacked, out = sums->information[level];
  const double *const inverses = column(sums->inverses, level);
  const int noise = sums->factors->spaces;
  int *const owners = NEW(int, stacked.rows);
  for (int s = 0, i = 0; s < noise; s++)
    while (i < sums->factors->offsets[s + 1]) owners[i++] = s;
  AT(out, noise, noise) = vector_dot(inverses, inverses, stacked.cols);
  for (int first = 0; first < stacked.rows; first += STRIP_FEATURES) {
    void *const mark = scratch_mark();
    const int end = min_int(first + STRIP_FEATURES, stacked.rows);
    const Matrix strip = matrix_clone(matrix_rows(stacked, first, end - first));
    matrix_scale_cols(strip, inverses);
    for (int a = 0; a < strip.cols; a++)
      for (int i = first; i < end; i++)
        AT(out, noise, owners[i]) += pow(AT(strip, i - first, a), 2);
    const Matrix links = product(matrix_rows(stacked, 0, end), PLAIN, strip, TRANSPOSED);
    /* Within a space, a link below the diagonal stands for its mirror image too. */
    for (int i = first; i < end; i++)
      for (int j = 0; j <= i; j++)
        AT(out, owners[i], owners[j]) +=
            (1 + (j < i && owners[j] == owners[i])) * pow(AT(links, j, i - first), 2);
    scratch_release(mark);
  }
}

Matrix *compute_information(const SpaceFactors *factors, Matrix inverses) {
  const int spaces = factors->spaces, levels = inverses.cols;
  const double rank = factors->stacked.rows, order = factors->stacked.cols;
  Matrix *const information = NEW(Matrix, levels);
  for (int k = 0; k < levels; k++) information[k] = matrix_zeros(spaces + 1, spaces + 1);
  Accumulator sums = {.factors = factors, .inverses = inverses, .information = information};
  if (choose_factored_step(spaces, rank, order, levels)) {
    run_tasks(add_factor_products, &sums, levels, levels * rank * rank * order);
    route_note(ROUTE_FACTORED_STEP);
  } else {
    add_entries(sums);
  }
  for (int k = 0; k < levels; k++) matrix_mirror(information[k]);
  return information;
}

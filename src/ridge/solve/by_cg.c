#include "ridge/solve/by_cg.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "data/targets.h"
#include "linalg/cholesky.h"
#include "linalg/eigen.h"
#include "linalg/products.h"
#include "ridge/solve/spectrum.h"

/* The head is as large as it can be while its solves stay cheap beside the products. */
enum { MAX_TILE = 256, HEAD_DIVISOR = 8, MAX_HEAD = 256 };

static void split_off_diagonal(Matrix a, double *diagonal) {
  for (int i = 0; i < a.rows; i++) {
    diagonal[i] = AT(a, i, i);
    AT(a, i, i) = 0;
  }
}

/* The mean of the columns' gammas, each scaled to a mixed Gram matrix of trace 1. */
static void average_gamma(Iteration *iteration, Matrix gammas, Index columns) {
  const Design *const design = iteration->training.row_set->design;
  double *const traces = NEW(double, design->spaces), *const mean = iteration->reference;
  for (int s = 0; s < design->spaces; s++) traces[s] = design_gram_trace(design, s);
  for (int c = 0; c < columns.count; c++) {
    const double *const gamma = column(gammas, columns.at[c]);
    const double total = vector_dot(gamma, traces, design->spaces);
    for (int s = 0; s < design->spaces && total > 0; s++)
      mean[s] += gamma[s] / total / columns.count;
  }
  for (int s = 0; s < design->spaces; s++)
    if (mean[s] * traces[s] > mean[iteration->implied] * traces[iteration->implied])
      iteration->implied = s;
  if (mean[iteration->implied] == 0) mean[iteration->implied] = 1;
}

/* Appends a thin space's features, in the shared basis, and fills in its diagonal. */
static void add_thin_space(Iteration *iteration, int space) {
  const Design *const design = iteration->training.row_set->design;
  void *const mark = scratch_mark();
  const Matrix x = design_take(design, &design->thin[space], iteration->training.rows);
  const Matrix rotated = matrix_cols(iteration->thin, iteration->thin.cols, x.cols);
  multiply(1, iteration->rotation, PLAIN, x, PLAIN, 0, rotated);
  for (int j = 0; j < x.cols; j++) {
    iteration->owners[iteration->thin.cols++] = space;
    for (int i = 0; i < rotated.rows; i++)
      AT(iteration->diagonals, i, space) += AT(rotated, i, j) * AT(rotated, i, j);
  }
  scratch_release(mark);
}

static void prepare_dual(Iteration *iteration, Matrix gammas, Index columns) {
  const Training *const training = &iteration->training;
  const Design *const design = training->row_set->design;
  iteration->reference = NEW_ZEROED(double, design->spaces);
  average_gamma(iteration, gammas, columns);
  const Spectrum spectrum = spectrum_new(training, iteration->reference, INFINITY);
  const int rank = spectrum.finite, n = training->rows.count;
  iteration->head = min_int(rank / HEAD_DIVISOR, MAX_HEAD);
  iteration->rotation = matrix_rows(spectrum.vectors, 0, rank);
  iteration->diagonals = matrix_zeros(rank, design->spaces);
  iteration->thin = matrix_new(rank, design_thin_width(design));
  iteration->owners = NEW(int, iteration->thin.cols);
  iteration->thin.cols = 0;
  for (int i = 0; i < rank; i++)
    AT(iteration->diagonals, i, iteration->implied) = spectrum.values[i];
  for (int s = 0; s < design->spaces; s++) {
    if (s == iteration->implied) continue;
    if (is_thin(design, s)) {
      add_thin_space(iteration, s);
      continue;
    }
    iteration->couplings[s] = matrix_new(rank, rank);
    void *const mark = scratch_mark();
    double *const only = NEW_ZEROED(double, design->spaces);
    only[s] = 1;
    const Matrix gram = matrix_new(n, n);
    design_mix_grams(design, only, training->rows, training->rows, false, gram);
    multiply(1, product(iteration->rotation, PLAIN, gram, PLAIN), PLAIN, iteration->rotation,
             TRANSPOSED, 0, iteration->couplings[s]);
    split_off_diagonal(iteration->couplings[s], column(iteration->diagonals, s));
    scratch_release(mark);
  }
}

static void prepare_primal(Iteration *iteration) {
  const Design *const design = iteration->training.row_set->design;
  const int p = design->feature_count;
  const Matrix cross = training_feature_cross(&iteration->training, &iteration->explained);
  iteration->rotation = matrix_zeros(p, p);
  iteration->diagonals = matrix_new(p, 1);
  iteration->couplings[0] = cross;
  for (int s = 0, first = 0; s < design->spaces; first += design->features[s++].cols) {
    void *const mark = scratch_mark();
    const int width = design->features[s].cols;
    const Matrix vectors = matrix_new(width, width);
    eigen_symmetric(matrix_clone(matrix_block(cross, first, first, width, width)),
                    NEW(double, width), vectors);
    matrix_transpose(vectors, matrix_block(iteration->rotation, first, first, width, width));
    const Matrix rows = matrix_rows(cross, first, width), cols = matrix_cols(cross, first, width);
    matrix_copy(product(vectors, TRANSPOSED, rows, PLAIN), rows);
    matrix_copy(product(cols, PLAIN, vectors, PLAIN), cols);
    scratch_release(mark);
  }
  split_off_diagonal(cross, iteration->diagonals.data);
}

Iteration iteration_new(const Training *training, Matrix gammas, Index columns, double tolerance) {
  const Design *const design = training->row_set->design;
  Iteration iteration = {.training = *training,
                         .tolerance = tolerance,
                         .couplings = NEW_ZEROED(Matrix, design->spaces)};
  if (is_primal(design))
    prepare_primal(&iteration);
  else
    prepare_dual(&iteration, gammas, columns);
  return iteration;
}

/* The columns still running come first in each matrix. The system of one is
 * diag(diagonal) + diag(scale) (sum of weight * coupling) diag(scale). */
typedef struct {
  const Iteration *iteration;
  Matrix x, residual, direction, diagonal, scale, weights;
  Matrix surplus; /* the diagonal that the thin spaces' products hold, and a coupling would not */
  Matrix sizes;   /* per column: residual' preconditioned residual */
  Matrix heads;   /* by origin: the Cholesky factor of the system on the last `head` directions */
  int *origin, running;
} Tile;

static Matrix head_of(const Tile *tile, int c) {
  return matrix_view(column(tile->heads, tile->origin[c]), tile->iteration->head,
                     tile->iteration->head);
}

static bool factor_head(const Tile *tile, int c) {
  const Matrix head = head_of(tile, c);
  const int first = tile->x.rows - head.rows;
  matrix_fill(head, 0);
  for (int s = 0; s < tile->weights.rows; s++) {
    const Matrix coupling = tile->iteration->couplings[s];
    if (coupling.data)
      matrix_add(AT(tile->weights, s, c),
                 matrix_block(coupling, first, first, head.rows, head.rows), head);
  }
  const Matrix thin = tile->iteration->thin;
  if (thin.cols > 0) {
    void *const mark = scratch_mark();
    const Matrix rows = matrix_rows(thin, first, head.rows), weighted = matrix_clone(rows);
    for (int j = 0; j < thin.cols; j++)
      vector_scale(column(weighted, j), head.rows,
                   AT(tile->weights, tile->iteration->owners[j], c));
    multiply(1, weighted, PLAIN, rows, TRANSPOSED, 1, head);
    scratch_release(mark);
  }
  for (int i = 0; i < head.rows; i++) AT(head, i, i) = AT(tile->diagonal, first + i, c);
  return cholesky(head);
}

/* False if the column is too ill-conditioned for the rotation's rounding. */
static bool set_system(const Tile *tile, int c, const double *gamma) {
  const Iteration *const iteration = tile->iteration;
  const Design *const design = iteration->training.row_set->design;
  const Matrix diagonal = matrix_cols(tile->diagonal, c, 1),
               weights = matrix_cols(tile->weights, c, 1);
  if (is_primal(design)) {
    const double *const scale = design_feature_factors(design, gamma, 0);
    weights.data[0] = 1;
    for (int i = 0; i < diagonal.rows; i++) {
      AT(tile->scale, i, c) = scale[i];
      diagonal.data[i] = scale[i] * scale[i] * iteration->diagonals.data[i];
    }
  } else {
    const double fraction = gamma[iteration->implied] / iteration->reference[iteration->implied];
    for (int s = 0; s < design->spaces; s++)
      weights.data[s] =
          s == iteration->implied ? fraction : gamma[s] - fraction * iteration->reference[s];
    multiply(1, iteration->diagonals, PLAIN, weights, PLAIN, 0, diagonal);
    for (int s = 0; s < design->spaces; s++)
      if (is_thin(design, s) && s != iteration->implied)
        matrix_add(weights.data[s], matrix_cols(iteration->diagonals, s, 1),
                   matrix_cols(tile->surplus, c, 1));
  }
  double largest = 0;
  for (int i = 0; i < diagonal.rows; i++) {
    diagonal.data[i] = 1 + fmax(diagonal.data[i], 0);
    largest = fmax(largest, diagonal.data[i]);
  }
  return largest < MAX_CONDITION / 100 && factor_head(tile, c);
}

static void add_thin_couplings(const Tile *tile, Matrix direction, Matrix out) {
  const Iteration *const iteration = tile->iteration;
  void *const mark = scratch_mark();
  const Matrix sums = product(iteration->thin, TRANSPOSED, direction, PLAIN);
  for (int c = 0; c < out.cols; c++) {
    for (int j = 0; j < sums.rows; j++)
      AT(sums, j, c) *= AT(tile->weights, iteration->owners[j], c);
#pragma omp simd
    for (int i = 0; i < out.rows; i++)
      AT(out, i, c) -= AT(tile->surplus, i, c) * AT(direction, i, c);
  }
  multiply(1, iteration->thin, PLAIN, sums, PLAIN, 1, out);
  scratch_release(mark);
}

static void apply_system(const Tile *tile, Matrix scaled, Matrix out) {
  const Matrix direction = matrix_cols(tile->direction, 0, tile->running);
  const bool has_scale = tile->scale.rows > 0;
  matrix_fill(out, 0);
  if (tile->iteration->thin.cols > 0) add_thin_couplings(tile, direction, out);
  for (int s = 0; s < tile->weights.rows; s++) {
    if (!tile->iteration->couplings[s].data) continue;
    for (int c = 0; c < out.cols; c++) {
      const double weight = AT(tile->weights, s, c);
#pragma omp simd
      for (int i = 0; i < out.rows; i++) AT(scaled, i, c) = weight * AT(direction, i, c);
      if (has_scale) matrix_scale_rows(matrix_cols(scaled, c, 1), column(tile->scale, c));
    }
    multiply(1, tile->iteration->couplings[s], PLAIN, scaled, PLAIN, 1, out);
  }
  for (int c = 0; c < out.cols; c++) {
    if (has_scale) matrix_scale_rows(matrix_cols(out, c, 1), column(tile->scale, c));
#pragma omp simd
    for (int i = 0; i < out.rows; i++)
      AT(out, i, c) += AT(tile->diagonal, i, c) * AT(direction, i, c);
  }
}

/* Takes a column's next search vector from its residual. True once it has converged. */
static bool turn(const Tile *tile, int c, double *spare) {
  const int n = tile->x.rows;
  const double *const residual = column(tile->residual, c);
  double *const direction = column(tile->direction, c), *const last_size = column(tile->sizes, c);
#pragma omp simd
  for (int i = 0; i < n; i++) spare[i] = residual[i] / AT(tile->diagonal, i, c);
  const int head = tile->iteration->head;
  const Matrix on_head = matrix_view(spare + n - head, head, 1);
  matrix_copy(matrix_block(tile->residual, n - head, c, head, 1), on_head);
  cholesky_solve(head_of(tile, c), on_head);
  const double size = vector_dot(residual, spare, n);
  const double keep = *last_size > 0 ? size / *last_size : 0;
#pragma omp simd
  for (int i = 0; i < n; i++) direction[i] = spare[i] + keep * direction[i];
  *last_size = size;
  const double *const x = column(tile->x, c);
  const double tolerance = tile->iteration->tolerance;
  return vector_dot(residual, residual, n) <= tolerance * tolerance * vector_dot(x, x, n);
}

static void advance(const Tile *tile, int c, Matrix image) {
  const Matrix direction = matrix_cols(tile->direction, c, 1);
  const double size = AT(tile->sizes, 0, c);
  const double step = size / vector_dot(direction.data, image.data, image.rows);
  matrix_add(step, direction, matrix_cols(tile->x, c, 1));
  matrix_add(-step, image, matrix_cols(tile->residual, c, 1));
}

/* Ends column c, and moves the last running one into its place. */
static void retire(Tile *tile, int c) {
  const Matrix state[] = {tile->x,     tile->residual, tile->direction, tile->diagonal,
                          tile->scale, tile->weights,  tile->surplus,   tile->sizes};
  const int last = --tile->running;
  for (size_t k = 0; k < sizeof state / sizeof *state && c != last; k++)
    matrix_copy(matrix_cols(state[k], last, 1), matrix_cols(state[k], c, 1));
  tile->origin[c] = tile->origin[last];
}

/* Replaces `b`, in the shared basis, by the solutions; `solved` tells which converged. */
static void run_tile(const Iteration *iteration, Matrix gammas, int limit, Matrix b, bool *solved) {
  const int n = b.rows, width = b.cols;
  const bool primal = is_primal(iteration->training.row_set->design);
  Tile tile = {iteration,
               matrix_zeros(n, width),
               matrix_clone(b),
               matrix_zeros(n, width),
               matrix_new(n, width),
               matrix_new(primal ? n : 0, width),
               matrix_new(primal ? 1 : gammas.rows, width),
               matrix_zeros(iteration->thin.cols > 0 ? n : 0, width),
               matrix_zeros(1, width),
               matrix_new(iteration->head * iteration->head, width),
               NEW(int, width),
               width};
  const Matrix scaled = matrix_new(n, width), images = matrix_new(n, width);
  for (int c = width - 1; c >= 0; c--) {
    tile.origin[c] = c;
    const bool usable = set_system(&tile, c, column(gammas, c));
    if (primal) matrix_scale_rows(matrix_cols(tile.residual, c, 1), column(tile.scale, c));
    if (!usable) retire(&tile, c);
  }
  for (int step = 0; step <= limit && tile.running > 0; step++) {
    if (step > 0)
      apply_system(&tile, matrix_cols(scaled, 0, tile.running),
                   matrix_cols(images, 0, tile.running));
    for (int c = tile.running - 1; c >= 0; c--) {
      if (step > 0) advance(&tile, c, matrix_cols(images, c, 1));
      if (!turn(&tile, c, scaled.data)) continue;
      if (primal) matrix_scale_rows(matrix_cols(tile.x, c, 1), column(tile.scale, c));
      matrix_copy(matrix_cols(tile.x, c, 1), matrix_cols(b, tile.origin[c], 1));
      solved[tile.origin[c]] = true;
      retire(&tile, c);
    }
  }
}

typedef struct {
  const Iteration *iteration;
  Matrix gammas, b;
  int limit;
  bool *unsolved;
} Request;

static void solve_tile(const void *context, Index columns) {
  const Request *const request = context;
  const Iteration *const iteration = request->iteration;
  const Training *const training = &iteration->training;
  const Matrix b = matrix_take_cols(request->b, columns);
  const bool primal = is_primal(training->row_set->design);
  const int terms = primal ? training->row_set->basis.cols : 0;
  const Matrix penalised = matrix_rows(b, terms, b.rows - terms);
  const Matrix on_terms =
      primal ? training_remove_terms(training, iteration->explained, b) : (Matrix){0};
  const Matrix rotated = product(iteration->rotation, PLAIN, penalised, PLAIN);
  bool *const solved = NEW_ZEROED(bool, columns.count);
  run_tile(iteration, matrix_take_cols(request->gammas, columns), request->limit, rotated, solved);
  multiply(1, iteration->rotation, TRANSPOSED, rotated, PLAIN, 0, penalised);
  if (primal) training_solve_terms(training, iteration->explained, on_terms, b);
  for (int c = 0; c < columns.count; c++) {
    request->unsolved[columns.at[c]] = !solved[c];
    if (!solved[c]) continue;
    route_note(ROUTE_ITERATION);
    matrix_put_cols(matrix_cols(b, c, 1), index_slice(columns, c, 1), request->b);
  }
}

void iteration_solve(const Iteration *iteration, Matrix gammas, Index columns, int limit, Matrix b,
                     bool *unsolved) {
  const Request request = {iteration, gammas, b, limit, unsolved};
  const double each = 11.0 * b.rows + iteration->thin.cols + iteration->head * iteration->head;
  const TileSize size = {budget_fit(BUDGET_SYSTEMS, each * task_workers(), MAX_TILE), MAX_WORKERS};
  visit_tiles(solve_tile, &request, columns, size, 50.0 * b.rows * b.rows);
}

#include "ridge/holdout/leave_out/low_rank.h"

#include <float.h>

#include "core/tasks.h"
#include "linalg/cholesky.h"

/* The subtraction magnifies rounding by up to the trace of F diag(f) F' over alpha. */
static const double MAX_MAGNIFICATION = 1e7;

static const Features *get_features(const Spectrum *spectrum, int space) {
  return get_known_features(spectrum->training.row_set->design) + space;
}

/* A space's weight above the background. */
static double get_excess(const Spectrum *known, double scale, const double *gamma, int space) {
  const double excess = gamma[space] - scale * known->gamma[space];
  return excess > SAME_WEIGHT * gamma[space] ? excess : 0;
}

double find_background(const Spectrum *known, const double *gamma, int *columns) {
  const int spaces = known->training.row_set->design->spaces;
  double scale = DBL_MAX;
  for (int s = 0; s < spaces; s++)
    if (known->gamma[s] > 0) scale = fmin(scale, gamma[s] / known->gamma[s]);
  *columns = 0;
  for (int s = 0; s < spaces && *columns >= 0; s++)
    if (get_excess(known, scale, gamma, s) > 0)
      *columns = get_features(known, s)->cols > 0 ? *columns + get_features(known, s)->cols : -1;
  return scale;
}

/* Puts a chunk's R[I, I] under the pass's filter into its `solvers`. */
static void fill_blocks(void *context, int c) {
  const Pass *const pass = context;
  const Chunk *const chunk = &pass->op.chunks[c];
  matrix_fill(chunk->solvers, 0);
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at))
    filter_blocks(&pass->filter, matrix_cols(pass->coordinates[c], at.row, at.size),
                  matrix_rows(chunk->solvers, at.offset, at.size * at.size));
}

Background background_new(const Scoring *scoring, const Spectrum *known, double scale,
                          Splits splits, bool keeps_blocks) {
  Background background = {.scale = scale, .spectrum = *known};
  Spectrum *const spectrum = &background.spectrum;
  spectrum->values = matrix_clone(matrix_view(known->values, known->rank, 1)).data;
  vector_scale(spectrum->values, known->finite, scale);
  if (!keeps_blocks) return background;
  Pass pass = pass_layout(scoring, known, splits);
  background.op = pass.op = leave_out_allocate(&pass.op, scoring->grid.count, false, NULL);
  void *const mark = scratch_mark();
  pass.filter = filter_new(spectrum, scoring->grid, RESIDUAL, FINE_TOLERANCE);
  run_tasks(fill_blocks, &pass, pass.op.chunk_count,
            10.0 * pass.op.widest * pass.op.positions.count * known->rank);
  scratch_release(mark);
  return background;
}

LowRank low_rank_new(const Background *background, const double *gamma) {
  const Spectrum *const spectrum = &background->spectrum;
  const Design *const design = spectrum->training.row_set->design;
  int columns = 0;
  const double scale = find_background(spectrum, gamma, &columns);
  const Matrix factor = matrix_new(columns, spectrum->rank);
  for (int s = 0, first = 0; s < design->spaces; s++) {
    const double excess = get_excess(spectrum, scale, gamma, s);
    if (excess == 0) continue;
    void *const mark = scratch_mark();
    const Matrix x = design_take(design, get_features(spectrum, s), spectrum->training.rows);
    multiply(sqrt(excess), x, TRANSPOSED, spectrum->vectors, TRANSPOSED, 0,
             matrix_rows(factor, first, x.cols));
    first += x.cols;
    scratch_release(mark);
  }
  const int finite = spectrum->finite;
  const Matrix features = scale > 0 ? (Matrix){0}
                                    : product(matrix_cols(factor, 0, finite), PLAIN,
                                              matrix_rows(spectrum->vectors, 0, finite), PLAIN);
  return (LowRank){background, factor, features};
}

/* Fills L and W, or returns false if they would be inaccurate. */
static bool fill_downdate(const LowRank *low_rank, const double *shrinkages, double alpha,
                          Matrix inner, Matrix out) {
  double *const roots = NEW(double, out.cols);
  for (int i = 0; i < out.cols; i++) roots[i] = sqrt(shrinkages[i]);
  matrix_copy(low_rank->factor, out);
  matrix_scale_cols(out, roots);
  multiply_self(1, out, PLAIN, 0, inner);
  matrix_add_diagonal(inner, alpha);
  if (!(matrix_trace(inner) < MAX_MAGNIFICATION * alpha) || !cholesky(inner)) return false;
  matrix_scale_cols(out, roots);
  triangular_solve(inner, PLAIN, out);
  return true;
}

Pass low_rank_pass(const LowRank *low_rank, const Pass *layout, int alpha) {
  Pass pass = *layout;
  pass.range = (AlphaRange){alpha, 1};
  const Alphas only = scoring_alphas(pass.scoring, pass.range);
  pass.filter = filter_new(pass.spectrum, only, RESIDUAL, 0);
  pass.op = leave_out_allocate(&layout->op, 1, false, NULL);
  pass.downdate = matrix_new(low_rank->factor.rows, low_rank->factor.cols);
  void *const mark = scratch_mark();
  const Matrix inner = matrix_new(pass.downdate.rows, pass.downdate.rows);
  const bool is_accurate =
      fill_downdate(low_rank, pass.filter.bands->basis.data, only.at[0], inner, pass.downdate);
  pass.op.chunks->is_singular[0] = !is_accurate;
  for (int c = 0; c < pass.op.chunk_count && is_accurate; c++) {
    const Chunk *const chunk = &pass.op.chunks[c];
    const Matrix images = low_rank->features.data
                              ? matrix_take_cols(low_rank->features, chunk->positions)
                              : product(pass.downdate, PLAIN, pass.coordinates[c], PLAIN);
    if (low_rank->features.data) triangular_solve(inner, PLAIN, images);
    const Chunk *const kept = low_rank->background->op.chunks;
    if (kept)
      matrix_copy(matrix_cols(kept[c].solvers, alpha, 1), chunk->solvers);
    else
      fill_blocks(&pass, c);
    for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
      const Matrix block = select_block(chunk->solvers, at, 0);
      /* The background's blocks are good to the filter's tolerance, and errors of opposite signs
       * cancel. */
      const double noise = FINE_TOLERANCE / 100 * matrix_trace(block) / at.size;
      multiply_self(-1, matrix_cols(images, at.row, at.size), TRANSPOSED, 1, block);
      leave_out_factor(&pass.op, chunk, at, 0, noise);
    }
  }
  scratch_release(mark);
  return pass;
}

void weigh_for_terms(const LowRank *low_rank, double alpha, Matrix residuals, Matrix z) {
  const Spectrum *const spectrum = &low_rank->background->spectrum;
  const int finite = spectrum->finite, terms = spectrum->rank - finite;
  for (int i = 0; i < finite; i++) z.data[i] = spectrum->values[i] / alpha * residuals.data[i];
  const Matrix coefs = product(matrix_cols(low_rank->factor, 0, finite), PLAIN,
                               matrix_rows(residuals, 0, finite), PLAIN);
  multiply(-1 / alpha, matrix_cols(low_rank->factor, finite, terms), TRANSPOSED, coefs, PLAIN, 1,
           matrix_rows(z, finite, terms));
}

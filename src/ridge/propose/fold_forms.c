#include "ridge/propose/fold_forms.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "cost/ridge/solver_cost.h"
#include "linalg/qr.h"

/* With this many folds, 15/16 of the pairs of rows already lie between folds. More would only cost
 * a cross-product each. */
enum { MAX_FOLDS = 16 };

Splits partition_by_splits(const RowSet *row_set) {
  const Splits splits = row_set->splits;
  const Index rows = row_set->rows;
  int largest = 0;
  for (int k = 0; k < splits.count; k++) largest = max_int(largest, splits.at[k].test.count);
  if (largest > 1 && splits.count <= MAX_FOLDS && splits_partition(splits, row_set->design, rows))
    return splits;
  int *const fold_of = NEW_ZEROED(int, row_set->design->row_count), count = 0;
  const double stride = fmax(1, (double)splits.count / MAX_FOLDS);
  for (int k = splits.count - 1; k >= 0 && largest > 1; k--)
    for (int i = 0; i < splits.at[k].test.count; i++)
      fold_of[splits.at[k].test.at[i]] = 1 + (int)(k / stride);
  Split *const folds = NEW(Split, MAX_FOLDS + 1);
  bool *const is_member = NEW(bool, row_set->design->row_count);
  for (int fold = 0; fold <= MAX_FOLDS; fold++) {
    for (int i = 0; i < rows.count; i++) is_member[rows.at[i]] = fold_of[rows.at[i]] == fold;
    folds[count] = (Split){.test = index_flagged(rows, is_member), .complement = true, .id = count};
    count += folds[count].test.count > 0;
  }
  return (Splits){folds, count};
}

static bool has_vectors(const FoldForms *forms) {
  return forms->spectrum->vectors.cols > 0;
}

static Matrix select_block_rows(const FoldBlock *block, int space, Matrix a) {
  return matrix_rows(a, block->offsets[space], block->offsets[space + 1] - block->offsets[space]);
}

static FoldBlock block_from_cross(const FoldForms *forms, const Split *fold) {
  const Spectrum *const spectrum = forms->spectrum;
  const RowSet *const row_set = spectrum->training.row_set;
  const Matrix factors = matrix_new(forms->from_moments.rows, spectrum->rank);
  void *const mark = scratch_mark();
  const Matrix cross = forms->folds.at == row_set->splits.at ? row_set_test_cross(row_set, fold)
                                                             : row_set_cross(row_set, fold->test);
  multiply(1, product(forms->from_moments, PLAIN, cross, PLAIN), PLAIN, spectrum->loadings, PLAIN,
           0, factors);
  scratch_release(mark);
  return (FoldBlock){.offsets = forms->factors->offsets, .factors = factors};
}

/* A space with more directions than the fold has rows is reduced to a triangle. */
static FoldBlock block_from_rows(const FoldForms *forms, const Split *fold) {
  const Spectrum *const spectrum = forms->spectrum;
  const SpaceFactors *const factors = forms->factors;
  const int count = fold->test.count;
  int *const offsets = NEW_ZEROED(int, factors->spaces + 1);
  for (int s = 0; s < factors->spaces; s++)
    offsets[s + 1] = offsets[s] + min_int(count, factors->offsets[s + 1] - factors->offsets[s]);
  const FoldBlock block = {offsets, index_positions(spectrum->training.rows, fold->test),
                           matrix_zeros(offsets[factors->spaces], count)};
  void *const mark = scratch_mark();
  const Matrix u = matrix_rows(spectrum_train_rows(spectrum, block.positions), 0, spectrum->finite);
  const Matrix features = product(factors->stacked, PLAIN, u, PLAIN);
  for (int s = 0; s < factors->spaces; s++) {
    const Matrix own = select_space_rows(factors, s, features);
    const Matrix out = select_block_rows(&block, s, block.factors);
    if (own.rows > count) factor_qr(own);
    for (int j = 0; j < count; j++)
      for (int i = 0; i < (own.rows > count ? j + 1 : own.rows); i++) AT(out, i, j) = AT(own, i, j);
  }
  scratch_release(mark);
  return block;
}

/* Fills row `trace` of a space's traces with the sum of squares of a diag(weights) b' at each
 * level. The columns of `a` beyond those of `b` are left out. `*cross` is the lower triangle of
 * a'a, which is formed when first needed, and used up if `b` is `a`. */
static void fill_overlaps(const FoldForms *forms, int space, int trace, Matrix a, Matrix b,
                          Matrix weights, Matrix *cross) {
  const int order = b.cols;
  const Matrix all = a;
  a.cols = order;
  if (overlap_by_rows_pays(a.rows, b.rows, order, weights.cols)) {
    const Matrix scaled = matrix_new(b.rows, order), links = matrix_new(a.rows, b.rows);
    for (int level = 0; level < weights.cols; level++) {
      matrix_copy(b, scaled);
      matrix_scale_cols(scaled, column(weights, level));
      multiply(1, a, PLAIN, scaled, TRANSPOSED, 0, links);
      AT(forms->traces[level], trace, space) = matrix_squares(links);
    }
  } else {
    if (!cross->data) {
      *cross = matrix_new(all.cols, all.cols);
      multiply_self(1, all, TRANSPOSED, 0, *cross);
    }
    const Matrix entries = a.data == b.data ? *cross : matrix_new(order, order);
    if (a.data != b.data) multiply_self(1, b, TRANSPOSED, 0, entries);
    for (int j = 0; j < order; j++)
      matrix_scale_rows(matrix_block(entries, j, j, order - j, 1), &AT(*cross, j, j));
    const Matrix images = symmetric_product(entries, weights);
    for (int level = 0; level < weights.cols; level++)
      AT(forms->traces[level], trace, space) =
          vector_dot(column(weights, level), column(images, level), order);
  }
}

typedef struct {
  const FoldForms *forms;
  Matrix inverses;
} TraceTask;

static void fill_traces(void *context, int space) {
  const TraceTask *const task = context;
  const FoldForms *const forms = task->forms;
  const Spectrum *const spectrum = forms->spectrum;
  const Matrix factor = select_space_rows(forms->factors, space, forms->factors->stacked);
  const FoldBlock *const end = forms->blocks + forms->folds.count;
  int height = 0;
  for (const FoldBlock *block = forms->blocks; block < end; block++)
    height += select_block_rows(block, space, block->factors).rows;
  /* U'B_s U is the cross-product of `rotated`. Unless U is square, R also needs the trace of B_s
   * squared, and the diagonal of that matrix in U's directions. */
  const Matrix rotated = matrix_new(height, spectrum->rank);
  double *const squared_diagonal = NEW_ZEROED(double, spectrum->rank), squared_trace = 0;
  height = 0;
  for (const FoldBlock *block = forms->blocks; block < end; block++) {
    void *const mark = scratch_mark();
    const Matrix own = select_block_rows(block, space, block->factors);
    const Matrix part = matrix_rows(rotated, height, own.rows);
    height += own.rows;
    if (has_vectors(forms))
      multiply(1, own, PLAIN, spectrum_train_rows(spectrum, block->positions), TRANSPOSED, 0, part);
    else
      matrix_copy(own, part);
    if (!spectrum->complete) {
      const Matrix overlap =
          has_vectors(forms) ? product(own, PLAIN, own, TRANSPOSED)
                             : product(matrix_cols(own, 0, factor.cols), PLAIN, factor, TRANSPOSED);
      const Matrix images = product(overlap, PLAIN, part, PLAIN);
      squared_trace += matrix_squares(overlap);
      for (int a = 0; a < part.cols; a++)
        squared_diagonal[a] += vector_dot(column(part, a), column(images, a), part.rows);
    }
    scratch_release(mark);
  }
  Matrix cross = {0};
  fill_overlaps(forms, space, TRACE_WITH_SPACE, rotated, factor, task->inverses, &cross);
  fill_overlaps(forms, space, TRACE_WITH_SELF, rotated, rotated, forms->weights, &cross);
  double *const diagonal = NEW(double, spectrum->rank);
  for (int a = 0; a < spectrum->rank; a++) diagonal[a] = matrix_squares(matrix_cols(rotated, a, 1));
  const double trace = matrix_squares(factor);
  for (int level = 0; level < forms->weights.cols; level++) {
    const double identity = forms->identity_weights[level];
    const double *const weights = column(forms->weights, level);
    double *const out = column(forms->traces[level], space);
    out[TRACE_MEAN] = identity * trace + vector_dot(weights, diagonal, spectrum->rank);
    out[TRACE_WITH_NOISE] = identity * identity * trace;
    for (int a = 0; a < spectrum->rank; a++)
      out[TRACE_WITH_NOISE] += weights[a] * (weights[a] + 2 * identity) * diagonal[a];
    out[TRACE_WITH_SELF] += identity * (identity * squared_trace +
                                        2 * vector_dot(weights, squared_diagonal, spectrum->rank));
  }
}

FoldForms fold_forms_new(const Spectrum *spectrum, const SpaceFactors *factors, Splits folds,
                         const double *noises, Matrix inverses) {
  const int levels = inverses.cols, order = spectrum->finite;
  double *const identity_weights = NEW(double, levels);
  Matrix *const traces = NEW(Matrix, levels);
  FoldForms forms = {.spectrum = spectrum,
                     .factors = factors,
                     .folds = folds,
                     .identity_weights = identity_weights,
                     .weights = matrix_zeros(spectrum->rank, levels),
                     .traces = traces};
  for (int level = 0; level < levels; level++) {
    traces[level] = matrix_zeros(TRACE_COUNT, factors->spaces);
    identity_weights[level] = spectrum->complete ? 0 : 1 / noises[level];
    for (int a = 0; a < (spectrum->complete ? order : spectrum->rank); a++)
      AT(forms.weights, a, level) = spectrum->complete
                                        ? AT(inverses, a, level)
                                        : -gain(spectrum->values[a], noises[level]) / noises[level];
  }
  if (folds.count < 2) return forms;
  if (!has_vectors(&forms))
    forms.from_moments =
        product(factors->stacked, PLAIN, matrix_cols(spectrum->loadings, 0, order), TRANSPOSED);
  FoldBlock *const blocks = NEW(FoldBlock, folds.count);
  for (int k = 0; k < folds.count; k++)
    blocks[k] = (has_vectors(&forms) ? block_from_rows : block_from_cross)(&forms, &folds.at[k]);
  forms.blocks = blocks;
  const double squares = (double)order * order;
  run_limited_tasks(fill_traces, &(TraceTask){&forms, inverses}, factors->spaces,
                    4 * squares * factors->stacked.rows, budget_systems(3 * squares));
  return forms;
}

Matrix compute_fold_forms(const FoldForms *forms, const int *levels, Matrix z, Matrix sides,
                          bool tolerates_single) {
  const Matrix out = matrix_zeros(forms->factors->spaces, z.cols);
  if (!forms->blocks) return out;
  void *const mark = scratch_mark();
  const Matrix weighted = matrix_clone(z);
  for (int t = 0; t < z.cols; t++) {
    matrix_scale_rows(matrix_cols(weighted, t, 1), column(forms->weights, levels[t]));
    matrix_scale(matrix_cols(sides, t, 1), forms->identity_weights[levels[t]]);
  }
  if (has_vectors(forms))
    multiply(1, matrix_limit_rounding(forms->spectrum->vectors, tolerates_single), TRANSPOSED,
             weighted, PLAIN, 1, sides);
  for (int k = 0, width = forms->from_moments.cols; k < forms->folds.count; k++) {
    void *const fold_mark = scratch_mark();
    const FoldBlock *const block = &forms->blocks[k];
    const Matrix images =
        product(block->factors, PLAIN,
                has_vectors(forms) ? matrix_take_rows(sides, block->positions) : weighted, PLAIN);
    if (!has_vectors(forms))
      multiply(1, forms->from_moments, PLAIN, matrix_rows(sides, k * width, width), PLAIN, 1,
               images);
    for (int t = 0; t < z.cols; t++)
      for (int s = 0; s < out.rows; s++)
        AT(out, s, t) += matrix_squares(select_block_rows(block, s, matrix_cols(images, t, 1)));
    scratch_release(fold_mark);
  }
  scratch_release(mark);
  return out;
}

#include "ridge/propose/space_factors.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "linalg/eigen.h"
#include "linalg/graded.h"

/* Enough rows for a product to run at full speed. */
enum { STRIP_ROWS = 512 };
/* The square matrices that the decomposition of one space holds at once. */
enum { WORKING_SQUARES = 4 };

typedef struct {
  const Spectrum *spectrum;
  SpaceFactors factors;
  /* The same memory as `stacked`. FROM_GRAM: with a column per training row, not per direction. */
  Matrix unrotated;
  double least_alpha;
  Matrix term_basis; /* FROM_GRAM: of the unpenalised terms */
} Builder;

/* NULL if the space is known only by its Gram matrix, or if that is the smaller. */
static const Features *get_features(const Spectrum *spectrum, int space) {
  const Design *const design = spectrum->training.row_set->design;
  const Features *const features = get_known_features(design) + space;
  const bool is_narrow = features->cols > 0 && features->cols < spectrum->finite;
  return is_narrow || spectrum->source != FROM_GRAM ? features : NULL;
}

static void rotate_row_factors(const Builder *builder) {
  const Matrix u = matrix_rows(builder->spectrum->vectors, 0, builder->spectrum->finite);
  for (int first = 0; first < builder->unrotated.rows; first += STRIP_ROWS) {
    void *const mark = scratch_mark();
    const int count = min_int(STRIP_ROWS, builder->unrotated.rows - first);
    matrix_copy(product(matrix_rows(builder->unrotated, first, count), PLAIN, u, TRANSPOSED),
                matrix_rows(builder->factors.stacked, first, count));
    scratch_release(mark);
  }
}

/* A space's weighted features times U, from the loadings, which are gamma X'U / values. */
static Matrix factor_from_loadings(const Spectrum *spectrum, int space) {
  const RowSet *const row_set = spectrum->training.row_set;
  const Features *const features = row_set->design->features;
  int first = row_set->basis.cols;
  for (int s = 0; s < space; s++) first += features[s].cols;
  const Matrix factor = matrix_clone(
      matrix_block(spectrum->loadings, first, 0, features[space].cols, spectrum->finite));
  matrix_scale_cols(factor, spectrum->values);
  matrix_scale(factor, spectrum->gamma[space] > 0 ? 1 / sqrt(spectrum->gamma[space]) : 0);
  return factor;
}

/* Fills `out` with orthogonal rows that have the same cross-product as those of `factor`. */
static void orthogonalise_rows(Matrix factor, double least_alpha, Matrix out) {
  if (out.rows == 0) return;
  double *const sizes = NEW_ZEROED(double, factor.rows), *const values = NEW(double, out.rows);
  const Matrix vectors = matrix_new(out.rows, out.rows);
  matrix_add_row_squares(factor, sizes);
  if (factor.rows == out.rows) {
    const Matrix cross = matrix_new(out.rows, out.rows);
    multiply_self(1, factor, PLAIN, 0, cross);
    matrix_mirror(cross);
    graded_eigen(cross, sizes, (Refinement){MAX_CONDITION, least_alpha}, values, vectors,
                 NEW(double, out.rows));
    multiply(1, vectors, TRANSPOSED, factor, PLAIN, 0, out);
    return;
  }
  const Matrix columns = matrix_new(factor.cols, factor.rows);
  matrix_transpose(factor, columns);
  for (int j = 0; j < factor.rows; j++) sizes[j] = sqrt(sizes[j]);
  graded_singular_decomposition(columns, sizes, vectors, values, matrix_new(out.rows, factor.rows));
  matrix_transpose(vectors, out);
  matrix_scale_rows(out, values);
}

/* A space's weighted features without the terms, as features x training rows. */
static Matrix factor_from_features(const Builder *builder, int space) {
  const Spectrum *const spectrum = builder->spectrum;
  const Matrix x = design_take(spectrum->training.row_set->design, get_features(spectrum, space),
                               spectrum->training.rows);
  const Matrix factor = matrix_new(x.cols, x.rows);
  project_out(builder->term_basis, x);
  matrix_scale(x, sqrt(spectrum->gamma[space]));
  matrix_transpose(x, factor);
  return factor;
}

static void fill_factor(void *context, int space) {
  const Builder *const builder = context;
  const Spectrum *const spectrum = builder->spectrum;
  const Matrix out = select_space_rows(&builder->factors, space, builder->unrotated);
  if (get_features(spectrum, space)) {
    orthogonalise_rows(spectrum->source == FROM_GRAM ? factor_from_features(builder, space)
                                                     : factor_from_loadings(spectrum, space),
                       builder->least_alpha, out);
    return;
  }
  double *const gamma = NEW_ZEROED(double, builder->factors.spaces);
  gamma[space] = spectrum->gamma[space];
  const Spectrum own = spectrum_of_squares(&spectrum->training, gamma, INFINITY);
  for (int a = 0; a < own.finite; a++) own.values[a] = sqrt(own.values[a]);
  matrix_copy(matrix_rows(own.vectors, 0, own.finite), out);
  matrix_scale_rows(out, own.values);
}

SpaceFactors space_factors_new(const Spectrum *spectrum, double least_alpha) {
  const int spaces = spectrum->training.row_set->design->spaces, order = spectrum->finite;
  const bool is_dual = spectrum->source == FROM_GRAM;
  int *const offsets = NEW_ZEROED(int, spaces + 1), widest = 0;
  for (int s = 0; s < spaces; s++) {
    const Features *const features = get_features(spectrum, s);
    const int count = features ? min_int(features->cols, order) : order;
    offsets[s + 1] = offsets[s] + count;
    widest = max_int(widest, count);
  }
  const Matrix unrotated = matrix_new(offsets[spaces], is_dual ? spectrum->vectors.cols : order);
  double *const values = NEW_ZEROED(double, unrotated.rows);
  Builder builder = {spectrum,
                     {spaces, offsets, matrix_cols(unrotated, 0, order), values},
                     unrotated,
                     least_alpha,
                     {0}};
  if (is_dual) builder.term_basis = training_basis(&spectrum->training);
  run_limited_tasks(fill_factor, &builder, spaces, spaces * eigen_work(widest),
                    budget_systems((double)WORKING_SQUARES * widest * order));
  if (is_dual) rotate_row_factors(&builder);
  matrix_add_row_squares(builder.factors.stacked, values);
  return builder.factors;
}

#include "ridge/reml/marginal.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "linalg/cholesky.h"

/* The terms leave only rounding of a space below this fraction of its trace. */
static const double IDLE_FRACTION = 1e-11;
/* A feature whose squares times its ratio are below this has too few digits in the inverse. */
static const double FAINT = 1e-5;

static const Design *design_of(const Marginal *marginal) {
  return marginal->training.row_set->design;
}

/* The lower triangle of one space's Gram matrix on the training rows. */
static Matrix space_gram(const Marginal *marginal, int space) {
  const Design *const design = design_of(marginal);
  const Index rows = marginal->training.rows;
  if (rows.count == design->row_count && !is_thin(design, space)) return design->grams[space];
  double *const alone = NEW_ZEROED(double, design->spaces);
  const Matrix gram = matrix_new(rows.count, rows.count);
  alone[space] = 1;
  design_mix_grams(design, alone, rows, rows, true, gram);
  return gram;
}

static void find_idle_spaces(const Marginal *marginal) {
  const Design *const design = design_of(marginal);
  const int terms = marginal->training.row_set->basis.cols;
  for (int s = 0, first = 0; s < marginal->spaces; s++) {
    void *const mark = scratch_mark();
    double whole = 0, left = 0;
    if (is_primal(design)) {
      const int width = design->features[s].cols, at = terms + first;
      whole = matrix_trace(matrix_block(marginal->training.cross, at, at, width, width));
      left = matrix_trace(matrix_block(marginal->cross, first, first, width, width));
      first += width;
    } else {
      const Matrix gram = space_gram(marginal, s), basis = marginal->basis;
      whole = matrix_trace(gram);
      left = whole -
             vector_dot(basis.data, symmetric_product(gram, basis).data, basis.rows * basis.cols);
    }
    marginal->idle[s] = !(left > IDLE_FRACTION * whole);
    scratch_release(mark);
  }
}

const Elimination *eliminate_candidate(const RowSet *row_set, const double *gamma) {
  const Design *const design = row_set->design;
  if (!has_eliminated_factor(design) || gamma[design->eliminated_space] == 0) return NULL;
  Elimination *const out = NEW(Elimination, 1);
  *out = elimination_new(row_set);
  const Matrix on_terms = matrix_cols(out->means, 0, row_set->basis.cols);
  const Matrix whitened = product(on_terms, PLAIN, row_set->terms.whiten, PLAIN);
  double *const explained = NEW_ZEROED(double, whitened.rows);
  matrix_add_row_squares(whitened, explained);
  const double whole = rows_weight(row_set, row_set->rows);
  if (!(whole - vector_dot(explained, out->weights, whitened.rows) > IDLE_FRACTION * whole))
    return NULL;
  int used = 0;
  for (int s = 0; s < design->spaces; s++) used += gamma[s] > 0;
  if (used == 1) {
    out->means = on_terms;
    out->within = matrix_block(out->within, 0, 0, on_terms.cols, on_terms.cols);
  }
  return out;
}

/* `moments` is A'y. */
static void add_elimination(Marginal *marginal, const Elimination *elimination, Matrix y,
                            Matrix moments) {
  const int lead = marginal->lead = elimination->row_set->basis.cols;
  const Matrix terms = matrix_clone(matrix_block(marginal->training.cross, 0, 0, lead, lead));
  marginal->lead_determinant = cholesky(terms) ? cholesky_log_determinant(terms) : NAN;
  marginal->elimination = elimination;
  marginal->side = matrix_rows(moments, 0, elimination->means.cols);
  marginal->level_moments = compute_level_moments(elimination, y);
  marginal->squares = matrix_squares(y) - matrix_squares(marginal->level_moments);
  marginal->idle[design_of(marginal)->eliminated_space] = false;
}

Marginal marginal_new(const RowSet *row_set, const Targets *y, int target, const Moments *moments,
                      const Elimination *elimination) {
  Marginal marginal = {.training = training_whole(row_set),
                       .spaces = row_set->design->spaces,
                       .side = targets_take(y, (Index){&target, 1}, row_set->rows),
                       .idle = NEW(bool, row_set->design->spaces)};
  marginal.dimensions = row_set->rows.count - marginal.training.terms.whiten.cols;
  const Matrix values = marginal.side, sides = matrix_zeros(row_set_width(row_set), 1);
  if (is_primal(row_set->design)) {
    const int terms = row_set->basis.cols, features = row_set->design->feature_count;
    const Matrix known = moments_train(moments, NULL, (Index){&target, 1});
    level_rows_add_moments(basis_level_rows(row_set->basis, row_set->rows), values,
                           matrix_rows(sides, 0, terms));
    matrix_copy(matrix_rows(known, known.rows - features, features),
                matrix_rows(sides, terms, features));
    const Matrix projected = matrix_clone(sides);
    Matrix explained;
    marginal.cross = training_feature_cross(&marginal.training, &explained);
    const Matrix on_terms = training_remove_terms(&marginal.training, explained, projected);
    marginal.squares = matrix_squares(values) - matrix_squares(on_terms);
    marginal.side = matrix_rows(projected, terms, features);
  } else {
    marginal.basis = training_basis(&marginal.training);
    project_out(marginal.basis, values);
  }
  find_idle_spaces(&marginal);
  if (elimination) add_elimination(&marginal, elimination, values, sides);
  return marginal;
}

typedef struct {
  const double *gamma;
  Evaluation at;
  Matrix factor;
  double shift;       /* dual: as in ProjectedGram */
  Matrix cross, side; /* as in Marginal, but under the inverse covariance of an eliminated factor */
  double squares;
  const double *roots;      /* primal: of each column's ratio */
  const double *shrinkages; /* of the eliminated levels */
} Factored;

static void eliminate_levels(const Marginal *marginal, Factored *out) {
  const Elimination *const elimination = marginal->elimination;
  const double *const moments = marginal->level_moments.data;
  out->shrinkages =
      compute_level_shrinkages(elimination, out->gamma[design_of(marginal)->eliminated_space]);
  out->cross = reduce_cross(elimination, out->shrinkages);
  out->side = reduce_moments(elimination, out->shrinkages, marginal->side, marginal->level_moments);
  out->at.log_determinant = -marginal->lead_determinant;
  for (int l = 0; l < elimination->levels.count; l++) {
    out->squares += out->shrinkages[l] * moments[l] * moments[l];
    out->at.log_determinant -= log(out->shrinkages[l]);
  }
}

static Factored factor_at(const Marginal *marginal, const double *gamma) {
  const Design *const design = design_of(marginal);
  Factored out = {.gamma = gamma,
                  .at = {0, NAN, marginal->dimensions},
                  .cross = marginal->cross,
                  .side = marginal->side,
                  .squares = marginal->squares};
  if (marginal->elimination) eliminate_levels(marginal, &out);
  const Matrix side = matrix_clone(out.side);
  if (is_primal(design)) {
    out.roots = design_feature_factors(design, gamma, marginal->lead);
    out.factor = matrix_clone(out.cross);
    matrix_scale_symmetric(out.factor, out.roots);
    matrix_scale_rows(side, out.roots);
  } else {
    const ProjectedGram projected = training_gram(&marginal->training, gamma, 1);
    out.factor = projected.gram;
    out.shift = projected.shift;
    out.at.log_determinant = -marginal->basis.cols * log1p(out.shift);
  }
  for (int j = marginal->lead; j < side.rows; j++) AT(out.factor, j, j) += 1;
  if (!cholesky(out.factor)) return out;
  triangular_solve(out.factor, PLAIN, side);
  out.at.log_determinant += cholesky_log_determinant(out.factor);
  out.at.form = is_primal(design) ? out.squares - matrix_squares(side) : matrix_squares(side);
  return out;
}

static Matrix whiten_levels(const Marginal *marginal, const Factored *factored) {
  const Matrix means = marginal->elimination->means, out = matrix_new(means.cols, means.rows);
  matrix_transpose(means, out);
  matrix_scale_rows(out, factored->roots);
  matrix_scale_cols(out, factored->shrinkages);
  triangular_solve(factored->factor, PLAIN, out);
  return out;
}

Matrix marginal_whiten_levels(const Marginal *marginal, const double *gamma) {
  const Factored factored = factor_at(marginal, gamma);
  return whiten_levels(marginal, &factored);
}

/* tr(AB) for symmetric matrices, from their lower triangles. */
static double product_trace(Matrix a, Matrix b) {
  double sum = 0;
  for (int j = 0; j < a.cols; j++)
    sum += 2 * vector_dot(&AT(a, j, j), &AT(b, j, j), a.rows - j) - AT(a, j, j) * AT(b, j, j);
  return sum;
}

static void dual_sums(const Marginal *marginal, const Factored *factored, SlopeSums out) {
  const Matrix p = factored->factor;
  cholesky_invert_lower(p);
  multiply_self(-1 / (1 + factored->shift), marginal->basis, PLAIN, 1, p);
  const Matrix w = symmetric_product(p, marginal->side);
  const Matrix images = matrix_new(w.rows, marginal->spaces + 1);
  for (int s = 0; s < marginal->spaces; s++) {
    void *const mark = scratch_mark();
    const Matrix gram = space_gram(marginal, s);
    matrix_copy(symmetric_product(gram, w), matrix_cols(images, s, 1));
    out.traces[s] = product_trace(p, gram);
    scratch_release(mark);
  }
  matrix_copy(w, matrix_cols(images, marginal->spaces, 1));
  out.traces[marginal->spaces] = matrix_trace(p);
  multiply(1, images, TRANSPOSED, w, PLAIN, 0, matrix_view(out.forms, images.cols, 1));
  multiply(1, images, TRANSPOSED, symmetric_product(p, images), PLAIN, 0, out.pairs);
}

/* x'Px for every feature x. This uses the factor up. */
static double *feature_traces(Matrix cross, Matrix factor, const double *roots) {
  double *const traces = NEW(double, cross.cols);
  int *const faint = NEW(int, cross.cols), count = 0;
  for (int j = 0; j < cross.cols; j++)
    if (roots[j] * roots[j] * AT(cross, j, j) < FAINT) faint[count++] = j;
  const Matrix explained = matrix_take_cols(cross, (Index){faint, count});
  matrix_scale_rows(explained, roots);
  triangular_solve(factor, PLAIN, explained);
  cholesky_invert_lower(factor);
  for (int j = 0, k = 0; j < cross.cols; j++)
    traces[j] = k < count && faint[k] == j ? AT(cross, j, j) - column_squares(explained, k++)
                                           : (1 - AT(factor, j, j)) / (roots[j] * roots[j]);
  return traces;
}

/* The eliminated factor's sums before the other columns are projected out, and its column of
 * `images`. With r = U'(y - A coefs), its K w is U D E r. */
static void add_level_sums(const Marginal *marginal, const Factored *factored, Matrix coefs,
                           Matrix parts, Matrix images, SlopeSums out) {
  const Elimination *const elimination = marginal->elimination;
  const int space = design_of(marginal)->eliminated_space;
  const Matrix whitened = whiten_levels(marginal, factored),
               left = matrix_clone(marginal->level_moments);
  multiply(-1, elimination->means, PLAIN, coefs, PLAIN, 1, left);
  for (int l = 0; l < left.rows; l++) {
    const double weight = elimination->weights[l], kept = factored->shrinkages[l],
                 residual = kept * left.data[l];
    out.traces[space] += weight * (kept - column_squares(whitened, l));
    out.forms[space] += weight * residual * residual;
    left.data[l] = kept * weight * residual;
    AT(out.pairs, space, space) += left.data[l] * weight * residual;
  }
  multiply(1, elimination->means, TRANSPOSED, left, PLAIN, 0, matrix_cols(images, space, 1));
  for (int s = 0; s < parts.cols; s++)
    if (s != space)
      AT(out.pairs, s, space) = AT(out.pairs, space, s) =
          vector_dot(column(parts, s), column(images, space), parts.rows);
}

static void primal_sums(const Marginal *marginal, const Factored *factored, SlopeSums out) {
  const Design *const design = design_of(marginal);
  const int spaces = marginal->spaces;
  const double *const roots = factored->roots;
  const Matrix solved = matrix_clone(factored->side), left = matrix_clone(factored->side);
  matrix_scale_rows(solved, roots);
  cholesky_solve(factored->factor, solved);
  const Matrix coefs = matrix_clone(solved);
  matrix_scale_rows(coefs, roots);
  multiply(-1, factored->cross, PLAIN, coefs, PLAIN, 1, left);
  /* Column s is X'w on the features of space s, so that X times it is K_s w. For a feature that
   * the penalty barely holds, the difference in `left` has few digits, and this identity has all.
   */
  const Matrix parts = matrix_zeros(left.rows, spaces);
  for (int s = 0, j = marginal->lead; s < spaces; s++)
    for (const int end = j + design->features[s].cols; j < end; j++)
      AT(parts, j, s) = roots[j] * roots[j] * AT(factored->cross, j, j) > 1
                            ? solved.data[j] / roots[j]
                            : left.data[j];
  const Matrix images = product(factored->cross, PLAIN, parts, PLAIN);
  const Matrix pairs = matrix_block(out.pairs, 0, 0, spaces, spaces);
  multiply(1, parts, TRANSPOSED, images, PLAIN, 0, pairs);
  if (marginal->elimination) add_level_sums(marginal, factored, coefs, parts, images, out);
  matrix_scale_rows(images, roots);
  triangular_solve(factored->factor, PLAIN, images);
  multiply(-1, images, TRANSPOSED, images, PLAIN, 1, pairs);
  const double *const traces = feature_traces(factored->cross, factored->factor, roots);
  for (int s = 0, j = marginal->lead; s < spaces; s++) {
    out.forms[s] += column_squares(parts, s);
    for (const int end = j + design->features[s].cols; j < end; j++) out.traces[s] += traces[j];
  }
  slope_sums_add_noise(out, factored->gamma, factored->at);
}

Evaluation marginal_at(const Marginal *marginal, const double *gamma) {
  void *const mark = scratch_mark();
  const Evaluation at = factor_at(marginal, gamma).at;
  scratch_release(mark);
  return at;
}

void marginal_maximise(const Marginal *marginal, Newton *newton) {
  while (!newton->done) {
    void *const mark = scratch_mark();
    const Factored factored = factor_at(marginal, newton->trial);
    const SlopeSums sums = slope_sums_new(marginal->spaces);
    if (newton_improves(newton, factored.at))
      (is_primal(design_of(marginal)) ? primal_sums : dual_sums)(marginal, &factored, sums);
    newton_step(newton, factored.at, sums);
    scratch_release(mark);
  }
}

int count_parallel_marginals(const RowSet *row_set) {
  const double order = row_set_order(row_set), squares = is_primal(row_set->design) ? 4 : 2;
  return budget_systems(squares * order * (order + row_set->design->eliminated_levels.count));
}

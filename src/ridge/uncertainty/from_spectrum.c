#include "ridge/uncertainty/from_spectrum.h"

#include "core/budget.h"
#include "core/routes.h"
#include "linalg/cholesky.h"
#include "ridge/uncertainty/contrast.h"
#include "ridge/uncertainty/quadrature.h"

enum { MAX_TILE = 256 };
/* The nodes of so many targets make a product wide enough to hide BLAS's copy of the panel. */
enum { BATCH_TARGETS = 6 };

typedef struct {
  Matrix along;    /* directions x rows */
  double *outside; /* per row */
} Coordinates;

static Coordinates gram_coordinates(const Spectrum *spectrum, Contrasts contrast) {
  const Matrix along = matrix_new(spectrum->rank, contrast.covariance.cols);
  multiply(1, matrix_rows(spectrum->vectors, 0, spectrum->finite), PLAIN, contrast.covariance,
           PLAIN, 0, matrix_rows(along, 0, spectrum->finite));
  matrix_copy(contrast.on_terms, matrix_rows(along, spectrum->finite, contrast.on_terms.rows));
  return (Coordinates){along, contrast.variance};
}

/* What it takes to find the part of a row's features on which the training rows are silent. It has
 * no `factors` if there can be none. */
typedef struct {
  const double *factors; /* per feature, the root of its gamma */
  Matrix explained;      /* the features' products with the terms' basis, as terms x features */
  Matrix spanned;        /* features x directions: orthonormal, once features have their factors */
} FeatureSpan;

static Matrix explained_features(const Training *training) {
  const Design *const design = training->row_set->design;
  const int terms = training->row_set->basis.cols;
  if (is_primal(design))
    return product(training->terms.whiten, TRANSPOSED,
                   matrix_block(training->cross, 0, terms, terms, design->feature_count), PLAIN);
  const Matrix explained = matrix_new(training->terms.whiten.cols, design->feature_count);
  void *const mark = scratch_mark();
  const Matrix x = matrix_new(training->rows.count, design->feature_count);
  design_fill(design, training->rows, x);
  multiply(1, training_basis(training), TRANSPOSED, x, PLAIN, 0, explained);
  scratch_release(mark);
  return explained;
}

static FeatureSpan feature_span(const Spectrum *spectrum) {
  const RowSet *const row_set = spectrum->training.row_set;
  const int features = row_set->design->feature_count, count = spectrum->finite - spectrum->empty;
  const double *const factors = design_feature_factors(row_set->design, spectrum->gamma, 0);
  int used = 0;
  for (int j = 0; j < features; j++) used += factors[j] > 0;
  if (count == used && spectrum->source == FROM_CROSS) return (FeatureSpan){0};
  const Matrix spanned = matrix_clone(
      matrix_block(spectrum->loadings, row_set->basis.cols, spectrum->empty, features, count));
  for (int k = 0; k < count; k++) {
    const double root = sqrt(spectrum->values[spectrum->empty + k]);
    for (int j = 0; j < features; j++) AT(spanned, j, k) *= factors[j] > 0 ? root / factors[j] : 0;
  }
  return (FeatureSpan){factors, explained_features(&spectrum->training), spanned};
}

static Coordinates feature_coordinates(const Spectrum *spectrum, const NewRows *rows,
                                       const FeatureSpan *span, RowPanel panel) {
  const RowSet *const row_set = spectrum->training.row_set;
  const Matrix a = new_rows_model(rows, row_set, panel);
  const Coordinates out = {product(spectrum->loadings, TRANSPOSED, a, PLAIN),
                           new_rows_mix(rows->leftovers, spectrum->gamma, panel)};
  if (!span->factors) return out;
  const Matrix x = matrix_rows(a, row_set->basis.cols, row_set->design->feature_count);
  multiply(-1, span->explained, TRANSPOSED,
           matrix_rows(out.along, spectrum->finite, span->explained.rows), PLAIN, 1, x);
  matrix_scale_rows(x, span->factors);
  /* A difference of squared lengths would lose small columns beside a large one. The second pass
   * removes the rounding that the first leaves of the large one. */
  for (int pass = 0; pass < 2; pass++) project_out(span->spanned, x);
  for (int j = 0; j < panel.count; j++) out.outside[j] += column_squares(x, j);
  return out;
}

/* The factor that takes a row's coordinate on direction i to that of its weights h. */
static double weight_factor(const Spectrum *spectrum, int i, double alpha) {
  const double value = spectrum->values[i];
  return spectrum->source == FROM_GRAM && i < spectrum->finite ? 1 / (value + alpha)
                                                               : gain(value, alpha);
}

static double variance_factor(const Spectrum *spectrum, int i, double alpha) {
  const double factor = weight_factor(spectrum, i, alpha);
  return spectrum->source == FROM_GRAM && i < spectrum->finite ? -factor / alpha : factor;
}

/* One panel of new rows, which the tiles of targets share. */
typedef struct {
  const Spectrum *spectrum;
  const Uncertainty *uncertainty;
  const Moments *moments; /* of the targets, if they are integrated over a FROM_CROSS spectrum */
  bool has_missing_rows;
  RowPanel panel;
  Coordinates coordinates;
  Matrix squares; /* of coordinates.along, with coordinates.outside as a last row */
  bool *unsolved;
} Pass;

/* Adds `weight` times what these missing rows cost to each column of `variances`, which all have
 * this alpha, and their fill to the coordinates `z`, which may have no columns. */
static bool add_missing_rows(const Pass *pass, Index missing_rows, double alpha, double weight,
                             Matrix z, Matrix variances) {
  void *const mark = scratch_mark();
  const Spectrum *const spectrum = pass->spectrum;
  const Matrix rows = matrix_clone(
      spectrum_train_rows(spectrum, index_positions(spectrum->training.rows, missing_rows)));
  const AlphaProfile profile = {.spectrum = spectrum, .z = z, .missing_coordinates = rows};
  const MissingFill filled = profile_fill_missing(&profile, alpha);
  if (filled.is_well_conditioned) {
    multiply(1, rows, PLAIN, at_alpha(filled.fill, 0, rows.cols), PLAIN, 1, z);
    double *const factors = NEW(double, spectrum->rank);
    for (int i = 0; i < spectrum->rank; i++) factors[i] = weight_factor(spectrum, i, alpha);
    matrix_scale_rows(rows, factors);
    const Matrix weights = product(rows, TRANSPOSED, pass->coordinates.along, PLAIN);
    triangular_solve(at_alpha(filled.factors, 0, rows.cols), PLAIN, weights);
    for (int j = 0; j < variances.rows; j++) {
      const double added = weight * column_squares(weights, j);
      for (int t = 0; t < variances.cols; t++) AT(variances, j, t) += added;
    }
  }
  scratch_release(mark);
  return filled.is_well_conditioned;
}

static int compare_systems(const void *context, int a, int b) {
  const Pass *const pass = context;
  const int order = pass->has_missing_rows ? compare_patterns(pass->uncertainty->y, a, b) : 0;
  return order != 0 ? order : compare_penalties(&pass->uncertainty->penalties, a, b);
}

/* Adds `weight` times the factors that take a row's `squares` to its variance at this alpha. */
static void add_variance_factors(const Spectrum *spectrum, double alpha, double weight,
                                 double *factors) {
  for (int i = 0; i < spectrum->rank; i++)
    factors[i] += weight * variance_factor(spectrum, i, alpha);
  factors[spectrum->rank] += weight / alpha;
}

static void fill_tile(const void *context, Index tile) {
  const Pass *const pass = context;
  const Uncertainty *const uncertainty = pass->uncertainty;
  const double *const alphas = penalties_take(&uncertainty->penalties, tile).alpha;
  const Matrix factors = matrix_zeros(pass->squares.rows, tile.count);
  for (int t = 0; t < tile.count; t++)
    add_variance_factors(pass->spectrum, alphas[t], 1, column(factors, t));
  const Matrix variances = product(pass->squares, TRANSPOSED, factors, PLAIN);
  for (int first = 0, count = 0; first < tile.count && pass->has_missing_rows; first += count) {
    const Index run = index_run(tile, first, compare_systems, pass);
    const Index missing_rows = targets_missing_rows(uncertainty->y, run.at[0]);
    count = run.count;
    if (missing_rows.count == 0 ||
        add_missing_rows(pass, missing_rows, alphas[first], 1, matrix_new(pass->spectrum->rank, 0),
                         matrix_cols(variances, first, count)))
      continue;
    for (int t = 0; t < count; t++) pass->unsolved[run.at[t]] = true;
  }
  matrix_put_cols(variances, tile,
                  matrix_rows(uncertainty->values, pass->panel.first, pass->panel.count));
}

/* Fills a column of `coefs` for each node. A variance is linear in its `factors`, so those of all
 * nodes are summed into one column. False if the target's missing rows are ill-conditioned. */
static bool prepare_nodes(const Pass *pass, const AlphaProfile *profile, const Quadrature *rule,
                          int target, Matrix coefs, double *factors, Matrix variances) {
  for (int k = 0; k < rule->count; k++) {
    const double alpha = rule->alphas[k], weight = rule->weighted_noises[k];
    const Matrix z = matrix_cols(coefs, k, 1);
    matrix_copy(profile->z, z);
    if (profile->missing_coordinates.cols > 0 &&
        !add_missing_rows(pass, targets_missing_rows(pass->uncertainty->y, target), alpha, weight,
                          z, variances))
      return false;
    for (int i = 0; i < z.rows; i++) z.data[i] *= weight_factor(pass->spectrum, i, alpha);
    add_variance_factors(pass->spectrum, alpha, weight, factors);
  }
  return rule->count > 0 || !pass->has_missing_rows;
}

/* Fills the mean squared errors and summaries of at most BATCH_TARGETS targets. */
static void integrate_batch(const Pass *pass, const AlphaProfile *profiles, Index targets) {
  const Uncertainty *const uncertainty = pass->uncertainty;
  Quadrature rules[BATCH_TARGETS];
  bool is_solved[BATCH_TARGETS] = {false};
  int first_nodes[BATCH_TARGETS + 1] = {0};
  const Matrix coefs = matrix_zeros(pass->spectrum->rank, MAX_QUADRATURE_NODES * targets.count);
  const Matrix factors = matrix_zeros(pass->squares.rows, targets.count);
  const Matrix variances = matrix_zeros(pass->panel.count, targets.count);
  for (int t = 0; t < targets.count; t++) {
    first_nodes[t + 1] = first_nodes[t];
    if (!profiles[t].varies) continue;
    rules[t] = compute_quadrature(&profiles[t], uncertainty->penalties.alpha[targets.at[t]]);
    first_nodes[t + 1] += rules[t].count;
    is_solved[t] = prepare_nodes(pass, &profiles[t], &rules[t], targets.at[t],
                                 matrix_cols(coefs, first_nodes[t], rules[t].count),
                                 column(factors, t), matrix_cols(variances, t, 1));
    if (!is_solved[t]) pass->unsolved[targets.at[t]] = true;
  }
  multiply(1, pass->squares, TRANSPOSED, factors, PLAIN, 1, variances);
  const Matrix means = product(pass->coordinates.along, TRANSPOSED,
                               matrix_cols(coefs, 0, first_nodes[targets.count]), PLAIN);
  for (int t = 0; t < targets.count; t++)
    if (is_solved[t])
      store_posterior_errors(uncertainty, &rules[t], targets.at[t], pass->panel,
                             matrix_cols(means, first_nodes[t], rules[t].count),
                             column(variances, t));
}

static void integrate_tile(const void *context, Index tile) {
  const Pass *const pass = context;
  const AlphaProfile *const profiles = profiles_new(pass->spectrum, pass->uncertainty->y,
                                                    pass->moments, tile, !pass->has_missing_rows);
  for (int first = 0; first < tile.count; first += BATCH_TARGETS) {
    void *const mark = scratch_mark();
    integrate_batch(pass, profiles + first, index_slice(tile, first, BATCH_TARGETS));
    scratch_release(mark);
  }
}

static Matrix square_coordinates(Coordinates coordinates) {
  const Matrix a = coordinates.along, squares = matrix_new(a.rows + 1, a.cols);
  for (int j = 0; j < a.cols; j++) {
    for (int i = 0; i < a.rows; i++) AT(squares, i, j) = AT(a, i, j) * AT(a, i, j);
    AT(squares, a.rows, j) = coordinates.outside[j];
  }
  return squares;
}

void variances_from_spectrum(const Uncertainty *uncertainty, const Solver *solver, Index targets,
                             bool has_missing_rows, bool *unsolved) {
  void *const mark = scratch_mark();
  const NewRows *const rows = uncertainty->rows;
  const Penalties *const penalties = &uncertainty->penalties;
  Targets *const y = uncertainty->y;
  const bool integrates = uncertainty->predictions.data != NULL;
  const double *const gamma = penalties_candidate(penalties, targets.at[0]);
  double least_alpha = INFINITY, missing_rows = 0;
  for (int t = 0; t < targets.count; t++) {
    least_alpha = fmin(least_alpha, penalties->alpha[targets.at[t]]);
    if (has_missing_rows) missing_rows += targets_missing_rows(y, targets.at[t]).count;
  }
  Spectrum spectrum = spectrum_new(&solver->training, gamma, least_alpha);
  if (missing_rows > solver->training.rows.count) spectrum_add_vectors(&spectrum);
  route_note(ROUTE_SPECTRUM);
  const bool from_gram = spectrum.source == FROM_GRAM;
  const FeatureSpan span = from_gram ? (FeatureSpan){0} : feature_span(&spectrum);
  const Moments moments =
      integrates && spectrum.source == FROM_CROSS
          ? moments_new(solver->training.row_set, y, targets, (Splits){NULL, 0}, NEW(int, y->count))
          : (Moments){0};
  Pass pass = {.spectrum = &spectrum,
               .uncertainty = uncertainty,
               .moments = &moments,
               .has_missing_rows = has_missing_rows,
               .unsolved = unsolved};
  const Index sorted = index_sorted(targets, compare_systems, &pass);
  const int size =
      new_rows_panel_size(rows, from_gram ? rows->design->row_count : spectrum.loadings.rows);
  for (int first = 0; first < rows->count; first += size) {
    void *const panel_mark = scratch_mark();
    const RowPanel panel = new_rows_panel(rows, first, size);
    pass.coordinates =
        from_gram ? gram_coordinates(&spectrum, compute_contrasts(rows, solver, gamma, panel))
                  : feature_coordinates(&spectrum, rows, &span, panel);
    pass.squares = square_coordinates(pass.coordinates);
    pass.panel = panel;
    visit_tiles(integrates ? integrate_tile : fill_tile, &pass, sorted,
                budget_tile(spectrum.rank + panel.count, MAX_TILE),
                2.0 * spectrum.rank * panel.count * (1 + missing_rows / targets.count) *
                    (integrates ? MAX_QUADRATURE_NODES : 1));
    scratch_release(panel_mark);
  }
  scratch_release(mark);
}

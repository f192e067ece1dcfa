#include "ridge/holdout/tridiagonal.h"

#include "core/routes.h"
#include "cost/ridge/scoring_cost.h"
#include "linalg/lanczos.h"
#include "linalg/products.h"

/* Fills the features' rows of `coefs`, which has the targets within each alpha. */
static bool solve_features(const Training *training, const double *gamma, Alphas alphas,
                           Matrix cross, Matrix sides, Matrix coefs) {
  const RowSet *const row_set = training->row_set;
  const double *const factors = design_feature_factors(row_set->design, gamma, 0);
  const Condition limit = {MAX_CONDITION, row_set_largest_squares(row_set, factors)};
  matrix_scale_symmetric(cross, factors);
  matrix_scale_rows(sides, factors);
  const int steps = choose_lanczos_steps(cross.rows, sides.cols);
  if (steps > 0 && solve_shifted_by_lanczos(cross, alphas.at, limit, steps, sides, coefs))
    route_note(ROUTE_LANCZOS);
  else if (!solve_shifted(cross, alphas.at, limit, sides, coefs))
    return false;
  matrix_scale_rows(coefs, factors);
  return true;
}

Matrix solve_by_tridiagonal(const Training *training, const double *gamma, Alphas alphas,
                            Matrix moments) {
  const RowSet *const row_set = training->row_set;
  const int terms = row_set->basis.cols, features = row_set->design->feature_count;
  const Matrix coefs = matrix_new(terms + features, moments.cols * alphas.count);
  void *const mark = scratch_mark();
  const Matrix sides = matrix_clone(moments);
  Matrix explained;
  const Matrix cross = training_feature_cross(training, &explained);
  const Matrix on_terms = training_remove_terms(training, explained, sides);
  const bool is_well_conditioned =
      solve_features(training, gamma, alphas, cross, matrix_rows(sides, terms, features),
                     matrix_rows(coefs, terms, features));
  if (is_well_conditioned) training_solve_terms(training, explained, on_terms, coefs);
  scratch_release(mark);
  return is_well_conditioned ? coefs : (Matrix){0};
}

Matrix solve_by_graded_eigen(const Training *training, const double *gamma, Alphas alphas,
                             Matrix moments) {
  const Spectrum spectrum = spectrum_of_squares(training, gamma, alphas.at[0]);
  if (!spectrum_serves(&spectrum, alphas.at[0])) return (Matrix){0};
  const Matrix z = product(spectrum.loadings, TRANSPOSED, moments, PLAIN);
  const Matrix kept = matrix_new(z.rows, z.cols * alphas.count);
  for (int c = 0; c < kept.cols; c++)
    for (int i = 0; i < z.rows; i++)
      AT(kept, i, c) = gain(spectrum.values[i], alphas.at[c / z.cols]) * AT(z, i, c % z.cols);
  return product(spectrum.loadings, PLAIN, kept, PLAIN);
}

Matrix predict_from_coefs(const RowSet *row_set, Matrix coefs, int targets, Index rows) {
  const Matrix predictions = matrix_new(rows.count, coefs.cols);
  /* Rotating the coefficients back costs far less than rotating the rows. */
  RowSet unrotated = *row_set;
  unrotated.rotation = (Matrix){0};
  if (row_set->rotation.data) row_set_turn(row_set, PLAIN, coefs = matrix_clone(coefs));
  row_set_multiply(&unrotated, rows, coefs, PLAIN, predictions);
  return matrix_view(predictions.data, rows.count * targets, coefs.cols / targets);
}

Matrix errors_from_coefs(Matrix coefs, Matrix test_cross, Matrix test_moments, Matrix given_cross,
                         Matrix given_moments) {
  /* An error below this fraction of the terms that sum to it has under ten digits. */
  const double least_fraction = 1e-5;
  const int width = coefs.rows, targets = test_moments.cols;
  const Matrix errors = matrix_new(coefs.cols / targets, targets);
  void *const mark = scratch_mark();
  const Matrix images = product(test_cross, PLAIN, coefs, PLAIN);
  bool is_well_conditioned = true;
  for (int c = 0; c < coefs.cols; c++) {
    const double *const coef = column(coefs, c), *const moments = column(test_moments, c % targets);
    double error = moments[width], size = AT(given_moments, width, c % targets);
    for (int j = 0; j < width; j++) {
      error += coef[j] * (AT(images, j, c) - 2 * moments[j]);
      size += coef[j] * coef[j] * (AT(test_cross, j, j) + AT(given_cross, j, j)) / 2;
    }
    AT(errors, c / targets, c % targets) = error;
    is_well_conditioned = is_well_conditioned && error > least_fraction * size;
  }
  scratch_release(mark);
  return is_well_conditioned ? errors : (Matrix){0};
}

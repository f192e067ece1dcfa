#include "ridge/uncertainty/from_elimination.h"

#include "core/tasks.h"
#include "cost/ridge/reml_cost.h"
#include "features/feature_products.h"
#include "linalg/cholesky.h"
#include "ridge/uncertainty/quadrature.h"

typedef struct {
  const Uncertainty *uncertainty;
  const Elimination *elimination;
  const Moments *moments; /* of the targets, if they are integrated */
  Index targets;
} Pass;

/* Each new row's level number, counted from 1, or else 0. */
static const double *find_levels(const NewRows *rows, RowPanel panel) {
  const int space = rows->design->eliminated_space;
  const Matrix numbers = matrix_new(rows->design->eliminated_levels.count, 1),
               out = matrix_zeros(panel.count, 1);
  for (int l = 0; l < numbers.rows; l++) numbers.data[l] = l + 1;
  if (rows->included[space])
    features_multiply(&rows->spaces[space].kernel.left, index_range(panel.first, panel.count), 0,
                      PLAIN, numbers, out);
  return out.data;
}

/* A panel's rows of A, as columns, and their levels. */
typedef struct {
  RowPanel panel;
  Matrix model;
  const double *levels;
} ModelPanel;

/* Fills `variances` at the ratios `gamma`, and `means` too unless `marginal` is NULL. */
static void predict_panel(const Pass *pass, const ModelPanel *rows, const double *gamma,
                          const Marginal *marginal, double *means, double *variances) {
  const Elimination *const elimination = pass->elimination;
  const double ratio = gamma[elimination->row_set->design->eliminated_space];
  const double *const shrinkages = compute_level_shrinkages(elimination, ratio);
  const double *const leftovers =
      new_rows_mix(pass->uncertainty->rows->leftovers, gamma, rows->panel);
  const Factor factor = factor_reduced(elimination, shrinkages, gamma);
  const Matrix a = matrix_clone(rows->model);
  for (int j = 0; j < a.cols; j++) {
    variances[j] = leftovers[j];
    if (!(rows->levels[j] > 0)) continue;
    const int l = (int)rows->levels[j] - 1;
    const double weight = ratio * shrinkages[l] * sqrt(elimination->weights[l]);
    for (int i = 0; i < a.rows; i++) AT(a, i, j) -= weight * AT(elimination->means, l, i);
    variances[j] += ratio * shrinkages[l];
    if (marginal) means[j] = weight * marginal->level_moments.data[l];
  }
  if (marginal) {
    const Matrix coefs =
        reduce_moments(elimination, shrinkages, marginal->side, marginal->level_moments);
    factor_solve(&factor, coefs);
    multiply(1, a, TRANSPOSED, coefs, PLAIN, 1, matrix_view(means, a.cols, 1));
  }
  matrix_scale_rows(a, factor.scales);
  triangular_solve(factor.lower, PLAIN, a);
  for (int j = 0; j < a.cols; j++) variances[j] += column_squares(a, j);
}

static void assess_target(void *context, int item) {
  const Pass *const pass = context;
  const Uncertainty *const uncertainty = pass->uncertainty;
  const RowSet *const row_set = pass->elimination->row_set;
  const int target = pass->targets.at[item];
  const Spectrum candidate = {.training = training_whole(row_set),
                              .gamma = penalties_candidate(&uncertainty->penalties, target)};
  const AlphaProfile profile =
      pass->moments ? *eliminated_profiles_new(&candidate, pass->elimination, uncertainty->y,
                                               pass->moments, (Index){&target, 1})
                    : (AlphaProfile){.spectrum = &candidate};
  if (pass->moments && !profile.varies) return;
  const double alpha = uncertainty->penalties.alpha[target];
  const Quadrature rule = pass->moments ? compute_quadrature(&profile, alpha)
                                        : (Quadrature){.count = 1, .alphas = {alpha}};
  const int size = new_rows_panel_size(uncertainty->rows, row_set_width(row_set) + rule.count);
  for (int first = 0; first < uncertainty->rows->count; first += size) {
    void *const mark = scratch_mark();
    const RowPanel panel = new_rows_panel(uncertainty->rows, first, size);
    const ModelPanel rows = {panel, new_rows_model(uncertainty->rows, row_set, panel),
                             find_levels(uncertainty->rows, panel)};
    const Matrix means = matrix_zeros(panel.count, rule.count),
                 variances = matrix_new(panel.count, rule.count);
    for (int k = 0; k < rule.count; k++) {
      void *const node_mark = scratch_mark();
      predict_panel(pass, &rows, profile_ratios(&profile, rule.alphas[k]), profile.marginal,
                    column(means, k), column(variances, k));
      scratch_release(node_mark);
    }
    const Matrix weights = matrix_view((double *)rule.weighted_noises, rule.count, 1);
    if (pass->moments)
      store_posterior_errors(uncertainty, &rule, target, panel, means,
                             product(variances, PLAIN, weights, PLAIN).data);
    else
      matrix_copy(variances, matrix_block(uncertainty->values, first, target, panel.count, 1));
    scratch_release(mark);
  }
}

void variances_from_elimination(const Uncertainty *uncertainty, const RowSet *row_set,
                                Index targets) {
  const Elimination elimination = elimination_new(row_set);
  Pass pass = {uncertainty, &elimination, NULL, targets};
  Moments moments;
  if (uncertainty->predictions.data) {
    moments = moments_new(row_set, uncertainty->y, targets, (Splits){NULL, 0},
                          NEW(int, uncertainty->y->count));
    pass.moments = &moments;
  }
  run_limited_tasks(assess_target, &pass, targets.count,
                    targets.count * reml_target_work(row_set, 0, 0),
                    count_parallel_marginals(row_set));
}

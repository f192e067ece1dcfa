#include "ridge/metric/test_scores.h"

#include <math.h>

#include "cost/feature_cost.h"
#include "ridge/metric/custom.h"

typedef struct {
  const TestSet *set;
  const Matrix *parts;
  const Metric *metric;
  Matrix out;
} Request;

static HeldRows rows_with_factors(Design unseen, const double *factors) {
  if (unseen.terms.cols == 0) return held_rows_new(factors, unseen.terms);
  unseen.root_weights = factors;
  return held_rows_of_basis(factors,
                            term_basis_new(&unseen, index_range(0, unseen.row_count)).basis);
}

/* A large factor's indicators become one column, so that no target has to read them all. */
static Design pack_terms(Matrix terms) {
  const Indicators factor = longest_indicators(terms, 0, index_range(0, terms.rows));
  if (factor.count == 0 || !choose_levels(factor.count))
    return (Design){.row_count = terms.rows, .terms = terms};
  const Index others =
      index_without(index_range(0, terms.cols), index_range(factor.first + 1, factor.count - 1));
  const Matrix packed = matrix_take_cols(terms, others);
  for (int i = 0; i < terms.rows; i++) AT(packed, i, factor.first) = factor.of_row[i] + 1;
  return (Design){.row_count = terms.rows,
                  .terms = packed,
                  .packed_column = factor.first,
                  .packed_count = factor.count};
}

TestSet test_set_new(Table y, const double *weights, Matrix unseen) {
  double *const roots = NEW(double, y.rows);
  for (int i = 0; i < y.rows; i++) roots[i] = sqrt(weights[i]);
  const Design design = pack_terms(unseen);
  return (TestSet){y, design, rows_with_factors(design, roots)};
}

TestTarget read_test_target(const TestSet *set, int target, Matrix errors) {
  const int n = errors.rows;
  double *const factors = NEW(double, n), *const centred = NEW(double, n), origin = NAN;
  const double *const y = table_column(set->y, target, centred);
  bool complete = true;
  for (int i = 0; i < n; i++) {
    bool known = !isnan(y[i]);
    for (int k = 0; k < errors.cols; k++) known &= !isnan(AT(errors, i, k));
    complete &= known;
    factors[i] = known ? set->all_rows.factors[i] : 0;
    for (int k = 0; k < errors.cols; k++)
      AT(errors, i, k) = factors[i] > 0 ? factors[i] * (y[i] - AT(errors, i, k)) : 0;
    /* Measured from one of its own values, a constant target is exactly 0. */
    if (isnan(origin) && factors[i] > 0) origin = y[i];
    centred[i] = factors[i] > 0 ? factors[i] * (y[i] - origin) : 0;
  }
  const HeldRows rows = complete ? set->all_rows : rows_with_factors(set->unseen, factors);
  held_rows_remove(&rows, errors);
  const double squares = held_rows_centre(&rows, centred);
  const bool is_constant = is_rounding(squares, rows.weight, origin);
  if (is_constant) matrix_fill(matrix_view(centred, n, 1), 0);
  return (TestTarget){rows, centred, is_constant ? 0 : squares};
}

/* Replaces a target's score by its parts' shares. `centred` is y, and `residuals` are overwritten.
 */
static void split_score(const Request *request, int target, const HeldRows *rows,
                        const double *centred, double *residuals) {
  const int last = request->out.rows - 1;
  double *const shares = column(request->out, target), *const weights = NEW(double, rows->count);
  const double score = shares[0];
  held_rows_centre(rows, residuals);
  request->metric->share_weights(centred, residuals, rows->count, weights);
  shares[last] = score;
  for (int k = 0; k < last; k++) {
    const double *const part = column(request->parts[k], target);
    double sum = 0;
    for (int i = 0; i < rows->count; i++)
      if (rows->factors[i] > 0) sum += rows->factors[i] * part[i] * weights[i];
    shares[k] = isnan(score) ? NAN : sum;
    shares[last] -= shares[k];
  }
}

static void score_target(void *context, int target) {
  const Request *const request = context;
  const Metric *const metric = request->metric;
  const Matrix residuals = matrix_clone(matrix_cols(request->parts[0], target, 1));
  for (int k = 1; k < request->out.rows; k++)
    matrix_add(1, matrix_cols(request->parts[k], target, 1), residuals);
  const TestTarget y = read_test_target(request->set, target, residuals);
  const double error = y.rows.freedom > 0 ? matrix_squares(residuals) / y.rows.weight : NAN;
  AT(request->out, 0, target) =
      metric_is_squared_error(metric)
          ? reported_score(metric_units(metric, y.squares / y.rows.weight), -error)
          : metric->of_rows(&y.rows, y.centred, residuals.data, NULL);
  if (request->out.rows > 1) split_score(request, target, &y.rows, y.centred, residuals.data);
}

/* Orders targets by the rows that they lack, in which the matrix `residuals` is NaN. */
static int compare_missing_rows(const void *residuals, int a, int b) {
  const Matrix values = *(const Matrix *)residuals;
  for (int i = 0; i < values.rows; i++) {
    const int order = !isnan(AT(values, i, a)) - !isnan(AT(values, i, b));
    if (order != 0) return order;
  }
  return 0;
}

/* A custom metric takes together all targets that lack the same rows. */
static void score_custom(const Request *request) {
  const Table y = request->set->y;
  const int m = y.rows, count = y.cols;
  const Matrix observed = matrix_new(m, count), predicted = request->parts[0];
  const Index all_rows = index_range(0, m);
  for (int t = 0; t < count; t++) table_read(y, t, all_rows, 0, 1, column(observed, t));
  const Matrix residuals = matrix_clone(observed);
  matrix_add(-1, predicted, residuals);
  const Index sorted = index_sorted(index_range(0, count), compare_missing_rows, &residuals);
  for (int start = 0, size = 0; start < count; start += size) {
    void *const mark = scratch_mark();
    const Index run = index_run(sorted, start, compare_missing_rows, &residuals);
    const Matrix first = matrix_clone(matrix_cols(predicted, run.at[0], 1));
    const HeldRows rows = read_test_target(request->set, run.at[0], first).rows;
    size = run.count;
    double *const scores = NEW(double, size);
    custom_of_predictions(request->metric, &rows, matrix_take_cols(observed, run),
                          matrix_take_cols(predicted, run), scores);
    for (int t = 0; t < size; t++) AT(request->out, 0, run.at[t]) = scores[t];
    scratch_release(mark);
  }
}

void score_predictions(const TestSet *set, const Matrix *parts, const Metric *metric, Matrix out) {
  Request request = {set, parts, metric, out};
  const double work = 4.0 * set->y.rows * set->y.cols * (1 + set->unseen.terms.cols);
  if (metric->custom)
    score_custom(&request);
  else
    table_visit_columns(set->y, score_target, &request, set->unseen.terms.cols > 0, work);
}

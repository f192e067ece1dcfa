#include "analysis/covariate_span.h"

#include <math.h>

#include "cost/feature_cost.h"
#include "data/terms.h"

/* Below this fraction of its squares, what is left of a column is rounding. */
static const double VANISHED = 1e-26;
/* The levels span a covariate of whose squares they leave this fraction, as in term_basis.c. */
static const double DEPENDENT = 1e-18;

Covariates covariates_new(Matrix values) {
  const Indicators factor = longest_indicators(values, 0, index_range(0, values.rows));
  return (Covariates){values, choose_level_sums(factor.count) ? factor : (Indicators){0}};
}

/* `labels` has a level, or -1, for each of the layout's rows. */
static LevelRows spread_levels(const Layout *layout, const int *labels, int count) {
  int *const of_row = NEW(int, layout->length), *const sizes = NEW_ZEROED(int, count);
  double *const entries = NEW(double, layout->length);
  for (int i = 0; i < layout->length; i++) of_row[i] = -1;
  for (int i = 0; i < layout->positions.count; i++) {
    of_row[layout->positions.at[i]] = labels[i];
    if (labels[i] >= 0) sizes[labels[i]]++;
  }
  for (int i = 0; i < layout->length; i++)
    entries[i] = of_row[i] < 0 ? 0 : 1 / sqrt(sizes[of_row[i]]);
  return (LevelRows){{count, of_row, entries},
                     index_range(0, layout->length),
                     matrix_view(NULL, layout->length, 0)};
}

static void add_factor(CovariateSpan *span, Indicators factor, const Layout *layout) {
  const Runs runs = layout->runs;
  int *const labels = NEW(int, runs.rows.count);
  for (int i = 0; i < runs.rows.count; i++) labels[i] = factor.of_row[runs.rows.at[i]];
  span->basis = spread_levels(layout, labels, factor.count);
  for (int run = 0, i = 0; run < runs.count; run++)
    for (const int end = i + runs.sizes[run]; i < end; i++) labels[i] = run;
  span->runs = spread_levels(layout, labels, runs.count);
  const Levels by_level = span->basis.levels, by_run = span->runs.levels;
  const Matrix shared = matrix_zeros(factor.count, runs.count);
  for (int i = 0; i < layout->length; i++)
    if (by_level.of_row[i] >= 0)
      AT(shared, by_level.of_row[i], by_run.of_row[i]) += by_level.entries[i] * by_run.entries[i];
  const Matrix cross = product(shared, TRANSPOSED, shared, PLAIN);
  matrix_scale(cross, -1);
  matrix_add_diagonal(cross, 1);
  span->coupling = product(shared, PLAIN, terms_new(cross).whiten, PLAIN);
}

/* Positions x columns, less their run means. `squares` gets their sums of squares from before. */
static Matrix read_centred(const Layout *layout, Table table, Index columns, double *squares) {
  const Index rows = layout->runs.rows;
  const Matrix out = matrix_zeros(layout->length, columns.count);
  void *const mark = scratch_mark();
  const double *const ones = equal_weights(rows.count);
  const Matrix values = matrix_new(rows.count, 1);
  for (int j = 0; j < columns.count; j++) {
    table_read(table, columns.at[j], rows, 0, 1, values.data);
    squares[j] = matrix_squares(values);
    standardise_runs(values.data, layout->runs, ones, false);
    matrix_add_rows(1, values, layout->positions, matrix_cols(out, j, 1));
  }
  scratch_release(mark);
  return out;
}

/* `values` have no run means, before and after. */
static void remove_span(const CovariateSpan *span, Matrix values) {
  const int levels = span->basis.levels.count;
  if (span_coordinate_count(span) == 0) return;
  void *const mark = scratch_mark();
  const Matrix moments = matrix_zeros(levels + span->basis.dense.cols, values.cols);
  level_rows_add_moments(span->basis, values, moments);
  const Matrix sums = matrix_rows(moments, 0, levels);
  multiply(1, span->coupling, PLAIN, product(span->coupling, TRANSPOSED, sums, PLAIN), PLAIN, 1,
           sums);
  level_rows_multiply(-1, span->basis, moments, 1, values);
  if (levels > 0) {
    const Matrix means = matrix_zeros(span->runs.levels.count, values.cols);
    level_rows_add_moments(span->runs, values, means);
    level_rows_multiply(-1, span->runs, means, 1, values);
  }
  scratch_release(mark);
}

CovariateSpan span_new(Covariates covariates, const Layout *layout) {
  const Matrix values = covariates.values;
  const Indicators factor = covariates.factor;
  CovariateSpan span = {.basis.dense = matrix_view(NULL, layout->length, 0),
                        .coupling = matrix_view(NULL, 0, 0)};
  if (values.cols == 0) return span;
  span.basis.rows = index_range(0, layout->length);
  if (factor.count > 0) add_factor(&span, factor, layout);
  const Index others =
      index_without(index_range(0, values.cols), index_range(factor.first, factor.count));
  double *const squares = NEW(double, others.count);
  const Table table = {.real = values.data, .rows = values.rows, .cols = values.cols};
  const Matrix terms = read_centred(layout, table, others, squares);
  for (int j = 0; j < terms.cols && factor.count > 0; j++) {
    const Matrix term = matrix_cols(terms, j, 1);
    const double negligible = DEPENDENT * matrix_squares(term) + VANISHED * squares[j];
    remove_span(&span, term);
    if (matrix_squares(term) <= negligible) matrix_fill(term, 0);
    /* A projection is orthogonal to rounding only when it is done twice. */
    remove_span(&span, term);
  }
  const Design design = {
      .row_count = terms.rows, .root_weights = equal_weights(terms.rows), .terms = terms};
  span.basis.dense = term_basis_matrix(&design);
  return span;
}

Matrix span_residuals(const CovariateSpan *span, const Layout *layout, Table table, Index columns) {
  double *const before = NEW(double, columns.count);
  const Matrix unit = read_centred(layout, table, columns, before);
  remove_span(span, unit);
  for (int j = 0; j < unit.cols; j++) {
    const double squares = matrix_squares(matrix_cols(unit, j, 1));
    vector_scale(column(unit, j), unit.rows,
                 squares > VANISHED * before[j] ? 1 / sqrt(squares) : 0);
  }
  return unit;
}

void span_complete_coordinates(const CovariateSpan *span, Matrix coordinates) {
  const Matrix coupling = span->coupling;
  if (coupling.cols == 0) return;
  multiply(-1, coupling, TRANSPOSED, matrix_rows(coordinates, 0, coupling.rows), PLAIN, 0,
           matrix_rows(coordinates, coordinates.rows - coupling.cols, coupling.cols));
}

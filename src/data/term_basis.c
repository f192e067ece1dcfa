#include "data/term_basis.h"

#include <math.h>

#include "cost/feature_cost.h"
#include "linalg/products.h"

/* A term is dependent when this fraction of its length is left after the earlier ones. */
static const double DEPENDENT = 1e-9;
/* Centring a constant that was computed in two ways leaves this fraction of it. */
static const double CENTRING_NOISE = 1e-13;
/* A term takes part in a dependence if its part is this many times what the dependence may leave.
 */
static const double TAKES_PART = 100;

/* The matrices of `out` have their full width; `rank` and `dropped` columns are filled. */
typedef struct {
  const Design *design;
  const double *weights;
  TermBasis out;
  int rank, dropped;
  double *lengths; /* per term */
  /* Per column of `aliased`: the term that it was found at, and the length that counted as 0. */
  int *found_at;
  double *negligible;
} Builder;

static const double *term_values(const Design *design, int j) {
  const int level = j - design->packed_column;
  if (design->packed_count == 0 || level < 0) return column(design->terms, j);
  if (level >= design->packed_count) return column(design->terms, j - design->packed_count + 1);
  double *const values = NEW(double, design->row_count);
  for (int i = 0; i < design->row_count; i++)
    values[i] = AT(design->terms, i, design->packed_column) == level + 1;
  return values;
}

/* Indicators may also come as plain columns: from the user, or to be projected out of a score. */
static Indicators largest_factor(const Design *design, Index rows) {
  if (design->terms.cols == design->intercept) return (Indicators){0};
  if (design->packed_count == 0) return longest_indicators(design->terms, design->intercept, rows);
  const Indicators run = {design->packed_column, design->packed_count, NEW(int, design->row_count)};
  for (int i = 0; i < design->row_count; i++)
    run.of_row[i] = (int)AT(design->terms, i, run.first) - 1;
  return run;
}

static Matrix next_recipe(const Builder *builder) {
  const Matrix recipe = matrix_cols(builder->out.to_terms, builder->rank, 1);
  matrix_fill(recipe, 0);
  return recipe;
}

/* Term j, less what the basis spans, is made by `recipe` and has this length. */
static bool keep_or_drop(Builder *builder, int j, Matrix recipe, double length, double negligible) {
  if (length <= negligible) {
    builder->found_at[builder->dropped] = j;
    builder->negligible[builder->dropped] = negligible;
    matrix_copy(recipe, matrix_cols(builder->out.aliased, builder->dropped++, 1));
    return false;
  }
  vector_scale(recipe.data, recipe.rows, 1 / length);
  builder->rank++;
  return true;
}

/* With an intercept, the rows that no indicator marks are one more level, which replaces it. */
static void add_levels(Builder *builder, Indicators run, double *entries) {
  const int n = builder->design->row_count;
  void *const mark = scratch_mark();
  double *const masses = NEW_ZEROED(double, run.count + 1), total = 0;
  int *const columns = NEW(int, run.count + 1);
  for (int i = 0; i < n; i++) {
    if (run.of_row[i] < 0) run.of_row[i] = run.count;
    masses[run.of_row[i]] += builder->weights[i];
    total += builder->weights[i];
  }
  columns[run.count] = -1;
  for (int level = 0; level < run.count + builder->design->intercept; level++) {
    const int j = level < run.count ? run.first + level : 0;
    const Matrix recipe = next_recipe(builder);
    if (level == run.count) matrix_fill(matrix_rows(recipe, run.first, run.count), -1);
    recipe.data[j] = 1;
    const double length = builder->lengths[j] = sqrt(masses[level]);
    const double negligible = level == run.count && length == 0 ? DEPENDENT * sqrt(total) : 0;
    columns[level] = keep_or_drop(builder, j, recipe, length, negligible) ? builder->rank - 1 : -1;
  }
  for (int i = 0; i < n; i++) {
    const int level = run.of_row[i];
    run.of_row[i] = columns[level];
    entries[i] = columns[level] < 0 ? 0 : sqrt(builder->weights[i] / masses[level]);
  }
  builder->out.basis.levels = (Levels){builder->rank, run.of_row, entries};
  scratch_release(mark);
}

static void add_term(Builder *builder, int j, Index all_rows) {
  const Design *const design = builder->design;
  const TermBasis out = builder->out;
  const int n = design->row_count, rank = builder->rank, levels = out.basis.levels.count;
  void *const mark = scratch_mark();
  const Matrix q = matrix_cols(out.basis.dense, rank - levels, 1), recipe = next_recipe(builder);
  const double *const values = term_values(design, j);
  const Spread spread = spread_of(values, builder->weights, n);
  const double centre = design->intercept && j > 0 ? spread.mean : 0;
  for (int i = 0; i < n; i++) q.data[i] = sqrt(builder->weights[i]) * (values[i] - centre);
  recipe.data[0] = -centre;
  recipe.data[j] = 1;
  builder->lengths[j] = sqrt(vector_dot(q.data, q.data, n));
  const double negligible =
      DEPENDENT * builder->lengths[j] + CENTRING_NOISE * fabs(centre) * sqrt(spread.weight);
  const LevelRows earlier = {out.basis.levels, all_rows,
                             matrix_cols(out.basis.dense, 0, rank - levels)};
  double length = builder->lengths[j];
  /* Gram-Schmidt is orthogonal to rounding only when it is done twice. A dropped term needs no
   * more. */
  for (int pass = 0; pass < 2 && length > negligible; pass++) {
    const Matrix overlap = matrix_zeros(rank, 1);
    level_rows_add_moments(earlier, q, overlap);
    level_rows_multiply(-1, earlier, overlap, 1, q);
    multiply(-1, matrix_cols(out.to_terms, 0, rank), PLAIN, overlap, PLAIN, 1, recipe);
    length = sqrt(vector_dot(q.data, q.data, n));
  }
  if (keep_or_drop(builder, j, recipe, length, negligible)) vector_scale(q.data, n, 1 / length);
  scratch_release(mark);
}

/* Takes term j out of every column of `recipes` but `pivot` itself, whose entry there is 1. */
static void eliminate(Matrix pivot, int j, Matrix recipes) {
  for (int k = 0; k < recipes.cols; k++)
    if (AT(recipes, j, k) != 0 && column(recipes, k) != pivot.data)
      matrix_add(-AT(recipes, j, k), pivot, matrix_cols(recipes, k, 1));
}

/* The levels went first, out of turn. This makes each dependence drop the last of its terms, as it
 * would have in the given order. */
static void drop_last_terms(const Builder *builder) {
  const Matrix aliased = builder->out.aliased;
  double *const negligible = builder->negligible;
  bool *const settled = NEW_ZEROED(bool, aliased.cols);
  for (int j = aliased.rows - 1; j >= builder->design->intercept; j--) {
    int best = -1;
    double largest = TAKES_PART;
    for (int k = 0; k < aliased.cols; k++) {
      if (settled[k] || AT(aliased, j, k) == 0) continue;
      const double part = builder->found_at[k] == j
                              ? INFINITY
                              : fabs(AT(aliased, j, k)) * builder->lengths[j] / negligible[k];
      if (part <= largest) continue;
      largest = part;
      best = k;
    }
    if (best < 0) continue;
    settled[best] = true;
    const Matrix pivot = matrix_cols(aliased, best, 1);
    negligible[best] /= fabs(pivot.data[j]);
    vector_scale(pivot.data, pivot.rows, 1 / pivot.data[j]);
    pivot.data[j] = 1;
    for (int k = 0; k < aliased.cols; k++)
      negligible[k] = fmax(negligible[k], fabs(AT(aliased, j, k)) * negligible[best]);
    eliminate(pivot, j, aliased);
    eliminate(pivot, j, builder->out.to_terms);
  }
}

TermBasis term_basis_new(const Design *design, Index rows) {
  const int n = design->row_count, count = design_term_count(design);
  Builder builder = {
      .design = design,
      .out = {.to_terms = matrix_new(count, count), .aliased = matrix_new(count, count)}};
  const Indicators run = largest_factor(design, rows);
  const bool by_levels = run.count > 0 && choose_levels(run.count);
  const Matrix dense = builder.out.basis.dense =
      matrix_new(n, by_levels ? count - run.count : count);
  double *const entries = by_levels ? NEW(double, n) : NULL;
  void *const mark = scratch_mark();
  double *const weights = NEW_ZEROED(double, n);
  for (int i = 0; i < rows.count; i++)
    weights[rows.at[i]] = pow(design->root_weights[rows.at[i]], 2);
  builder.weights = weights;
  builder.lengths = NEW(double, count);
  builder.found_at = NEW(int, count);
  builder.negligible = NEW(double, count);
  if (by_levels) add_levels(&builder, run, entries);
  const Index all_rows = index_range(0, n);
  for (int j = by_levels && design->intercept; j < count; j++)
    if (!by_levels || j < run.first || j >= run.first + run.count) add_term(&builder, j, all_rows);
  const Levels levels = builder.out.basis.levels;
  builder.out.basis = basis_of(levels, matrix_cols(dense, 0, builder.rank - levels.count));
  builder.out.to_terms.cols = builder.rank;
  builder.out.aliased.cols = builder.dropped;
  if (by_levels) drop_last_terms(&builder);
  scratch_release(mark);
  return builder.out;
}

Matrix term_basis_matrix(const Design *design) {
  const Index rows = index_range(0, design->row_count);
  const Basis basis = term_basis_new(design, rows).basis;
  return basis.levels.count > 0 ? basis_take_rows(basis, rows) : basis.dense;
}

LevelRows basis_level_rows(Basis basis, Index rows) {
  return (LevelRows){basis.levels, rows, matrix_take_rows(basis.dense, rows)};
}

Matrix basis_take_rows(Basis basis, Index rows) {
  const Matrix out = matrix_new(rows.count, basis.cols);
  void *const mark = scratch_mark();
  level_rows_expand(basis_level_rows(basis, rows), out);
  scratch_release(mark);
  return out;
}

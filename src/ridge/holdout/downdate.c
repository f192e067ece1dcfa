#include "ridge/holdout/downdate.h"

#include "core/budget.h"
#include "core/routes.h"
#include "cost/ridge/plan_cost.h"
#include "data/level_cross.h"
#include "ridge/holdout/tridiagonal.h"

enum { MAX_TILE = 64 };

/* A level with a smaller fraction of its mass in the training rows magnifies the rounding of the
 * subtractions to the size of UNSEEN. */
static const double LEAST_MASS = 1e-4;

/* Every cross-product is packed as in level_cross.h. */
typedef struct {
  const Scoring *scoring;
  Splits splits;
  bool is_partition;
  Matrix whole, *train, *test; /* the last two by position in `splits` */
  double *weights;             /* of each split's test rows */
  RowSet reduced;              /* the row set without the columns of its levels */
  const Moments *moments;
} Downdate;

/* One side of a split, for the targets of one pattern. */
typedef struct {
  LevelCross cross;
  Matrix on_levels, moments; /* the levels' rows of the targets' moments, and the other rows */
} Side;

static Side view_side(Matrix packed, Matrix moments) {
  const LevelCross cross = view_level_cross(packed);
  const int levels = cross.links.rows;
  return (Side){cross, matrix_rows(moments, 0, levels),
                matrix_rows(moments, levels, moments.rows - levels)};
}

/* Makes the dense products of both sides those of the columns and targets less their fit on the
 * levels. */
static void eliminate_levels(Side train, Side test) {
  const double *const masses = test.cross.masses;
  const Matrix coefs = fit_levels(train.cross.masses, train.cross.links, masses, test.cross.links);
  const Matrix y_coefs = fit_levels(train.cross.masses, train.on_levels, masses, test.on_levels);
  multiply(-1, train.cross.links, TRANSPOSED, coefs, PLAIN, 1, train.cross.dense);
  multiply(-1, train.cross.links, TRANSPOSED, y_coefs, PLAIN, 1, train.moments);
  /* With diagonal masses D and links B, the test rows lose C'H + H'C, where H = B - D C / 2. */
  const Matrix half = test.cross.links, y_half = test.on_levels;
  const Matrix moments = matrix_rows(test.moments, 0, coefs.cols);
  for (int j = 0; j < coefs.cols; j++)
    for (int i = 0; i < coefs.rows; i++) AT(half, i, j) -= masses[i] * AT(coefs, i, j) / 2;
  for (int t = 0; t < y_coefs.cols; t++) {
    for (int i = 0; i < coefs.rows; i++) AT(y_half, i, t) -= masses[i] * AT(y_coefs, i, t) / 2;
    AT(test.moments, coefs.cols, t) -=
        2 * vector_dot(column(y_coefs, t), column(y_half, t), coefs.rows);
  }
  const Matrix removed = product(coefs, TRANSPOSED, half, PLAIN);
  for (int j = 0; j < removed.cols; j++)
    for (int i = 0; i < removed.rows; i++)
      AT(test.cross.dense, i, j) -= AT(removed, i, j) + AT(removed, j, i);
  multiply(-1, coefs, TRANSPOSED, y_half, PLAIN, 1, moments);
  multiply(-1, half, TRANSPOSED, y_coefs, PLAIN, 1, moments);
}

/* Projects the dense terms that the training rows cannot estimate out of the test rows. */
static void eliminate_non_estimable(Terms terms, Side test) {
  const Matrix cross = test.cross.dense, moments = matrix_rows(test.moments, 0, cross.rows);
  const int count = terms.unseen.rows;
  const Matrix directions = terms_non_estimable(terms, matrix_block(cross, 0, 0, count, count));
  const Matrix parts = product(directions, TRANSPOSED, matrix_rows(cross, 0, count), PLAIN);
  const Matrix y_parts = product(directions, TRANSPOSED, matrix_rows(moments, 0, count), PLAIN);
  multiply(-1, parts, TRANSPOSED, parts, PLAIN, 1, cross);
  multiply(-1, parts, TRANSPOSED, y_parts, PLAIN, 1, moments);
  for (int t = 0; t < moments.cols; t++)
    AT(test.moments, cross.rows, t) -= matrix_squares(matrix_cols(y_parts, t, 1));
}

/* Alphas x targets, or no data if they would be inaccurate. Overwrites the cross-products. */
static Matrix compute_errors(const Downdate *downdate, int k, Index targets, Matrix train_cross,
                             Matrix test_cross) {
  const Scoring *const scoring = downdate->scoring;
  const Split *const split = &downdate->splits.at[k];
  const Side train = view_side(train_cross, moments_train(downdate->moments, split, targets));
  const Side test =
      view_side(test_cross, matrix_clone(moments_test(downdate->moments, split, targets)));
  for (int level = 0; level < train.on_levels.rows; level++)
    if (train.cross.masses[level] > UNSEEN && train.cross.masses[level] < LEAST_MASS)
      return (Matrix){0};
  const Matrix given_moments = matrix_clone(test.moments);
  if (train.on_levels.rows > 0) eliminate_levels(train, test);
  const int terms = downdate->reduced.basis.cols;
  const Training training = {
      &downdate->reduced, .terms = terms_new(matrix_block(train.cross.dense, 0, 0, terms, terms)),
      .cross = train.cross.dense};
  if (training.terms.unseen.cols > 0) eliminate_non_estimable(training.terms, test);
  const Alphas alphas = scoring_alphas(scoring, scoring->range);
  Matrix coefs = solve_by_tridiagonal(&training, scoring->gamma, alphas, train.moments);
  if (!coefs.data) coefs = solve_by_graded_eigen(&training, scoring->gamma, alphas, train.moments);
  if (!coefs.data) return coefs;
  return errors_from_coefs(coefs, test.cross.dense, test.moments,
                           view_level_cross(downdate->test[k]).dense, given_moments);
}

/* A copy of a cross-product without some of its rows. */
static Matrix subtract_rows(const RowSet *row_set, Matrix cross, Index rows) {
  const Matrix rest = matrix_clone(cross);
  const int depth = row_set_panel_rows(row_set, rows.count);
  for (int first = 0; first < rows.count; first += depth) {
    void *const mark = scratch_mark();
    subtract_level_rows(row_set_level_rows(row_set, index_slice(rows, first, depth)), rest);
    scratch_release(mark);
  }
  return rest;
}

/* The cross-product of a split's observed training rows, or no data if there are none. */
static Matrix downdate_training(const Downdate *downdate, int k, Index missing_rows, Matrix whole,
                                Matrix test, int observed_test_count) {
  const RowSet *const row_set = downdate->scoring->row_set;
  const Split *const split = &downdate->splits.at[k];
  if (!split->complement) {
    const Index missing = index_take(split->train, index_positions(split->train, missing_rows));
    return missing.count < split->train.count ? subtract_rows(row_set, downdate->train[k], missing)
                                              : (Matrix){0};
  }
  if (missing_rows.count + observed_test_count == row_set->rows.count) return (Matrix){0};
  const Matrix train = matrix_clone(whole);
  matrix_add(-1, test, train);
  return train;
}

static void score_pattern(const Downdate *downdate, Index targets) {
  const Scoring *const scoring = downdate->scoring;
  const RowSet *const row_set = scoring->row_set;
  const Splits splits = downdate->splits;
  const Index missing_rows = targets_missing_rows(scoring->y, targets.at[0]);
  const Matrix whole = downdate->is_partition
                           ? matrix_zeros(downdate->whole.rows, downdate->whole.cols)
                           : subtract_rows(row_set, downdate->whole, missing_rows);
  Index *const missing = NEW(Index, splits.count);
  Matrix *const tests = NEW(Matrix, splits.count);
  for (int k = 0; k < splits.count; k++) {
    missing[k] = index_take(splits.at[k].test, index_positions(splits.at[k].test, missing_rows));
    tests[k] = subtract_rows(row_set, downdate->test[k], missing[k]);
    if (downdate->is_partition) matrix_add(1, tests[k], whole);
  }
  for (int k = 0; k < splits.count; k++) {
    const Split *const split = &splits.at[k];
    const int observed = split->test.count - missing[k].count;
    if (observed == 0) continue;
    void *const mark = scratch_mark();
    const Matrix train = downdate_training(downdate, k, missing_rows, whole, tests[k], observed);
    const Matrix errors =
        train.data ? compute_errors(downdate, k, targets, train, tests[k]) : train;
    if (train.data && !errors.data) scoring_defer(scoring, targets, true, split, scoring->range);
    if (errors.data) route_note(ROUTE_DOWNDATE);
    const double weight = downdate->weights[k] - rows_weight(row_set, missing[k]);
    for (int t = 0; t < errors.cols; t++)
      sums_add_split(scoring->sums, targets.at[t], split->id, weight, scoring->range,
                     column(errors, t), NULL);
    scratch_release(mark);
  }
}

static void score_tile(const void *context, Index tile) {
  const Downdate *const downdate = context;
  for (Index run = {0}; index_next_run(tile, compare_patterns, downdate->scoring->y, &run);) {
    void *const mark = scratch_mark();
    score_pattern(downdate, run);
    scratch_release(mark);
  }
}

static void score_block(void *context, const TargetBlock *block) {
  Downdate *const downdate = context;
  const Scoring *const scoring = downdate->scoring;
  const Matrix whole = downdate->whole;
  const TileSize size =
      budget_tile(4.0 * whole.rows + 2.0 * whole.cols * scoring->range.count, MAX_TILE);
  downdate->moments = block->moments;
  visit_tiles(score_tile, downdate, block->targets,
              narrow_incomplete_tile(scoring, block->targets, size),
              downdate->splits.count * (1e5 + 4.0 * whole.rows * whole.cols * whole.cols));
}

static Downdate prepare_downdate(const Scoring *scoring, Splits splits) {
  const RowSet *const row_set = scoring->row_set;
  const int levels = row_set->basis.levels.count, width = row_set_width(row_set) - levels;
  Downdate downdate = {.scoring = scoring,
                       .splits = splits,
                       .is_partition = splits_partition(splits, row_set->design, row_set->rows),
                       .whole = matrix_new(levels + width, width + 1),
                       .train = NEW(Matrix, splits.count),
                       .test = NEW(Matrix, splits.count),
                       .weights = NEW(double, splits.count),
                       .reduced = *row_set};
  downdate.reduced.basis = basis_of((Levels){0}, row_set->basis.dense);
  downdate.reduced.cross = matrix_block(row_set->cross, levels, levels, width, width);
  pack_level_cross(row_set->cross, downdate.whole);
  for (int k = 0; k < splits.count; k++) {
    const Split *const split = &splits.at[k];
    downdate.weights[k] = rows_weight(row_set, split->test);
    downdate.test[k] = matrix_new(levels + width, width + 1);
    if (!split->complement) downdate.train[k] = matrix_new(levels + width, width + 1);
    void *const mark = scratch_mark();
    pack_level_cross(row_set_test_cross(row_set, split), downdate.test[k]);
    if (!split->complement)
      pack_level_cross(row_set_cross(row_set, split->train), downdate.train[k]);
    scratch_release(mark);
  }
  return downdate;
}

Index score_by_downdating(const Scoring *scoring, Splits splits) {
  if (splits.count == 0 || scoring->incomplete.count == 0) return scoring->incomplete;
  const Workload workload = {.alphas = scoring->range.count,
                             .is_squared_error = metric_is_squared_error(scoring->sums->metric)};
  Scoring chosen = *scoring;
  chosen.complete.count = 0;
  Index left = {0};
  chosen.incomplete =
      choose_downdated(scoring->row_set, scoring->y, scoring->incomplete, workload, &left);
  if (chosen.incomplete.count == 0) return left;
  void *const mark = scratch_mark();
  Downdate downdate = prepare_downdate(&chosen, splits);
  scoring_visit_blocks(&chosen, splits, score_block, &downdate);
  scratch_release(mark);
  return left;
}

#include "data/baseline.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "data/level_cross.h"
#include "linalg/products.h"

enum { MAX_TILE = 64 };

/* The splits that can score one pattern of missing rows. */
typedef struct {
  const Targets *y;
  const Split **splits;
  HeldRows *rows;
  int count;
  double *variances;
} ScoredSplits;

/* The squares about one overall mean are those about each split's own mean, plus those of the
 * splits' means. The second sum is updated as in Welford's method, so that nothing cancels. */
static void fill_variances(const void *context, Index tile) {
  const ScoredSplits *const scored = context;
  double *const means = NEW_ZEROED(double, tile.count);
  double *const squares = NEW_ZEROED(double, tile.count);
  double weight = 0, mass = 0;
  for (int k = 0; k < scored->count; k++) {
    void *const mark = scratch_mark();
    const HeldRows *const rows = &scored->rows[k];
    const Matrix y = targets_take(scored->y, tile, scored->splits[k]->test);
    weight += rows->weight;
    mass += rows->constant_squares;
    const double fraction = mass > 0 ? rows->constant_squares / mass : 0;
    for (int t = 0; t < tile.count; t++) {
      const double shift = held_rows_mean(rows, column(y, t)) - means[t];
      squares[t] += held_rows_centre(rows, column(y, t)) +
                    rows->constant_squares * (1 - fraction) * shift * shift;
      means[t] += fraction * shift;
    }
    scratch_release(mark);
  }
  for (int t = 0; t < tile.count; t++)
    if (scored->variances[tile.at[t]] > 0)
      scored->variances[tile.at[t]] = weight > 0 ? squares[t] / weight : 0;
}

/* Returns the rows that the split scores, which are none if it has no rows to train on. */
static int scored_rows(const RowSet *row_set, const Split *split, Index missing_rows,
                       bool *untrained) {
  void *const mark = scratch_mark();
  const int held = index_without(split->test, missing_rows).count;
  const int trained = split->complement ? row_set->rows.count - missing_rows.count - held
                                        : index_without(split->train, missing_rows).count;
  scratch_release(mark);
  *untrained |= held > 0 && trained == 0;
  return trained > 0 ? held : 0;
}

/* Has any split more rows to score than directions that its training rows cannot estimate? */
static bool has_freedom(const RowSet *row_set, const ScoredSplits *scored, Index missing_rows) {
  bool found = false;
  for (int k = 0; k < scored->count && !found; k++) {
    void *const mark = scratch_mark();
    found = held_rows_of_split(row_set, scored->splits[k], missing_rows).freedom > 0;
    scratch_release(mark);
  }
  return found;
}

bool baseline_variances(const RowSet *row_set, Targets *y, Index targets, double *variances) {
  void *const mark = scratch_mark();
  const Index missing_rows = targets_missing_rows(y, targets.at[0]);
  const Splits splits = row_set->splits;
  ScoredSplits scored = {y, NEW(const Split *, splits.count), NEW(HeldRows, splits.count), 0,
                         variances};
  bool differs = false;
  const bool is_partition = splits_partition(splits, row_set->design, row_set->rows);
  /* No more rows than there are terms can lack all freedom. */
  int distinct_rows = 0;
  for (const Split *split = splits.at; split < splits.at + splits.count; split++) {
    const int rows = scored_rows(row_set, split, missing_rows, &differs);
    if (rows > 0) scored.splits[scored.count++] = split;
    distinct_rows = is_partition ? distinct_rows + rows : max_int(distinct_rows, rows);
  }
  for (int k = 0; k < scored.count && differs; k++) {
    const Index test = scored.splits[k]->test;
    scored.rows[k] = held_rows_new(design_observed_factors(row_set->design, test, missing_rows),
                                   matrix_view(NULL, test.count, 0));
  }
  for (int first = 0; first < targets.count && differs; first += targets_block(y)) {
    const Index block = index_slice(targets, first, targets_block(y));
    const double rows = row_set->rows.count;
    targets_load(y, block);
    visit_tiles(fill_variances, &scored, block, budget_tile(rows, MAX_TILE), 100 * rows);
  }
  const bool is_scored =
      distinct_rows > row_set->basis.cols || has_freedom(row_set, &scored, missing_rows);
  scratch_release(mark);
  return is_scored;
}

Matrix unestimable_terms(const RowSet *row_set, Index missing_rows) {
  const Matrix aliased = row_set->aliased;
  if (keeps_every_direction(basis_level_rows(row_set->basis, missing_rows))) return aliased;
  const Matrix unseen = row_set_terms_without(row_set, missing_rows).unseen;
  const Matrix out = matrix_new(aliased.rows, aliased.cols + unseen.cols);
  matrix_copy(aliased, matrix_cols(out, 0, aliased.cols));
  multiply(1, row_set->to_terms, PLAIN, unseen, PLAIN, 0,
           matrix_cols(out, aliased.cols, unseen.cols));
  return out;
}

/* Entry points for the steps before and after a fit. */
#include "analysis/ceiling.h"
#include "analysis/comparison.h"
#include "analysis/permutation.h"
#include "bridge/entries.h"
#include "bridge/problem.h"

static Runs as_runs(SEXP runs) {
  SEXP sizes = field(runs, "sizes");
  return (Runs){as_index(field(runs, "rows")), INTEGER_RO(sizes), Rf_length(sizes)};
}

static const Table *as_tables(SEXP list) {
  Table *const tables = NEW(Table, Rf_length(list));
  for (int i = 0; i < Rf_length(list); i++) tables[i] = as_table(VECTOR_ELT(list, i));
  return tables;
}

SEXP scale_runs_body(SEXP args) {
  const Table x = as_table(field(args, "x"));
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, x.rows, x.cols));
  scale_table_runs(x, as_runs(field(args, "runs")), flag_field(args, "scale"), as_matrix(out));
  mark_missing(as_matrix(out));
  UNPROTECT(1);
  return out;
}

SEXP noise_ceiling_body(SEXP args) {
  SEXP repeats = field(args, "repeats");
  const Table *const tables = as_tables(repeats);
  SEXP out = PROTECT(Rf_allocVector(REALSXP, tables[0].cols));
  noise_ceilings(tables, Rf_length(repeats), flag_field(args, "of_mean"), REAL(out));
  mark_missing(as_matrix(out));
  UNPROTECT(1);
  return out;
}

SEXP permutation_counts_body(SEXP args) {
  SEXP views = field(args, "views"), seeds = field(args, "seeds");
  PermutationTest test = {
      .views = {.tables = as_tables(views),
                .count = Rf_length(views),
                .runs = as_runs(field(args, "runs")),
                .slots = {int_field(args, "block"), INTEGER_RO(field(args, "slot_counts")),
                          int_field(args, "slot_total"), flag_field(args, "is_dense")},
                .covariates = covariates_new(as_matrix(field(args, "covariates"))),
                .seeds = INTEGER_RO(seeds),
                .seed_count = Rf_nrows(seeds)},
      .columns = as_index(field(args, "columns")),
      .from = int_field(args, "from"),
      .to = int_field(args, "to"),
      .enough = int_field(args, "enough"),
      .widen = REAL_RO(field(args, "widen"))};
  if (flag_field(args, "is_shared"))
    test.views.shared = sample_new(&test.views, test.columns.at[0]);
  const int count = test.columns.count;
  const char *names[] = {"exceeded", "drawn", "standardised", "maxima", "routes", ""};
  SEXP out = PROTECT(new_list(names));
  Tally tally = {.exceeded = add_ints(out, "exceeded", count),
                 .drawn = add_ints(out, "drawn", count)};
  const int *const before = INTEGER_RO(field(args, "exceeded"));
  for (int j = 0; j < count; j++) tally.exceeded[j] = before[j];
  if (flag_field(args, "with_maxima")) {
    tally.standardised = add_reals(out, "standardised", count);
    tally.maxima = add_reals(out, "maxima", test.to);
  }
  count_permutations(&test, tally);
  set_field(out, "routes", wrap_routes());
  UNPROTECT(1);
  return out;
}

static TestSet as_test_set(SEXP args) {
  return test_set_new(as_table(field(args, "y")), REAL_RO(field(args, "weights")),
                      as_matrix(field(args, "unseen")));
}

SEXP accuracy_body(SEXP args) {
  const TestSet set = as_test_set(args);
  const int count = int_field(args, "parts"), targets = set.y.cols;
  const Matrix predictions = as_matrix(field(args, "predictions"));
  Matrix *const parts = NEW(Matrix, count);
  for (int k = 0; k < count; k++) parts[k] = matrix_cols(predictions, k * targets, targets);
  const Metric *const metric = metric_field(args);
  if (count > 1 && !metric->share_weights) refuse_field("metric", "cannot be split");
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, count, targets));
  score_predictions(&set, parts, metric, as_matrix(out));
  mark_missing(as_matrix(out));
  UNPROTECT(1);
  return out;
}

SEXP compare_body(SEXP args) {
  const TestSet set = as_test_set(args);
  const int count = set.y.cols;
  const char *names[] = {"score", "difference", "variance", "blocks", "rows", ""};
  SEXP out = PROTECT(new_list(names));
  const Differences found = {.score = add_reals(out, "score", count),
                             .difference = add_reals(out, "difference", count),
                             .variance = add_reals(out, "variance", count),
                             .blocks = add_reals(out, "blocks", count),
                             .rows = add_reals(out, "rows", count)};
  compare_predictions(
      (ModelComparison){set, as_matrix(field(args, "model")), as_matrix(field(args, "baseline")),
                        as_index(field(args, "blocks")), int_field(args, "block_count"), found});
  for (int i = 0; i < Rf_length(out); i++) mark_missing(as_matrix(VECTOR_ELT(out, i)));
  UNPROTECT(1);
  return out;
}

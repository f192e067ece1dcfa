#include "ridge/uncertainty/uncertainty.h"

#include "cost/ridge/uncertainty_cost.h"
#include "ridge/uncertainty/from_elimination.h"
#include "ridge/uncertainty/from_factor.h"
#include "ridge/uncertainty/from_spectrum.h"
#include "ridge/uncertainty/quadrature.h"

/* A kernel computed in single precision leaves a variance wrong by less than this fraction of its
 * prior. */
static const double KERNEL_ROUNDING = 1e-5;

typedef struct {
  const Uncertainty *uncertainty;
  const Solver *solver;
  bool *apart;   /* per target: is it to be solved on rows of its own? */
  bool *waiting; /* per target: does it wait for its candidate's spectrum? */
} Work;

/* Targets that one factor could not serve are left `waiting`. */
static void by_factors(const Work *work, Index targets) {
  const Uncertainty *const uncertainty = work->uncertainty;
  for (Index run = {0};
       index_next_run(targets, compare_penalties, &uncertainty->penalties, &run);) {
    void *const mark = scratch_mark();
    const Matrix variances = matrix_new(uncertainty->rows->count, 1);
    const Penalties own = penalties_take(&uncertainty->penalties, index_slice(run, 0, 1));
    const bool is_well_conditioned = variances_from_factor(
        uncertainty->rows, work->solver, penalties_gammas(&own).data, variances.data);
    for (int t = 0; t < run.count && is_well_conditioned; t++) {
      matrix_copy(variances, matrix_cols(uncertainty->values, run.at[t], 1));
      work->waiting[run.at[t]] = false;
    }
    scratch_release(mark);
  }
}

/* Sets apart those of a candidate's targets whose missing rows are better not left out of its
 * spectrum. True if some target with missing rows remains. */
static bool use_shared_spectrum(const Work *work, Index targets) {
  const Uncertainty *const uncertainty = work->uncertainty;
  const Training *const training = &work->solver->training;
  /* The sort is stable, so each pattern's targets stay in the order of their penalties. */
  const Index sorted = index_sorted(targets, compare_patterns, uncertainty->y);
  bool shared = false;
  for (Index run = {0}; index_next_run(sorted, compare_patterns, uncertainty->y, &run);) {
    const Index missing_rows = targets_missing_rows(uncertainty->y, run.at[0]);
    if (missing_rows.count == 0) continue;
    const int alphas = uncertainty->predictions.data
                           ? run.count * MAX_QUADRATURE_NODES
                           : index_run_count(run, compare_penalties, &uncertainty->penalties);
    const bool shares =
        choose_shared_uncertainty(training, uncertainty->rows->count, missing_rows.count, alphas,
                                  (double)run.count / targets.count) &&
        !row_set_has_non_estimable(training->row_set, missing_rows);
    shared |= shares;
    for (int t = 0; t < run.count && !shares; t++) {
      work->apart[run.at[t]] = true;
      work->waiting[run.at[t]] = false;
    }
  }
  return shared;
}

/* `targets` have one candidate, and are in the order of their penalties. */
static void by_candidate(const Work *work, Index targets, bool with_missing_rows) {
  void *const mark = scratch_mark();
  const Uncertainty *const uncertainty = work->uncertainty;
  for (int t = 0; t < targets.count; t++) work->waiting[targets.at[t]] = true;
  const bool has_missing_rows = with_missing_rows && use_shared_spectrum(work, targets);
  targets = index_flagged(targets, work->waiting);
  const int alphas = index_run_count(targets, compare_penalties, &uncertainty->penalties);
  if (!has_missing_rows && !uncertainty->predictions.data &&
      uncertainty_by_factors(&work->solver->training, uncertainty->rows->count, alphas))
    by_factors(work, targets);
  targets = index_flagged(targets, work->waiting);
  if (targets.count > 0)
    variances_from_spectrum(uncertainty, work->solver, targets, has_missing_rows, work->apart);
  scratch_release(mark);
}

/* Targets may have missing rows among the row set's rows only if `with_missing_rows`. */
static void on_row_set(Work work, const RowSet *row_set, Index targets, bool with_missing_rows) {
  const Penalties *const penalties = &work.uncertainty->penalties;
  const Training whole = training_whole(row_set);
  const Solver solver = solver_new(&whole, NULL);
  const Index sorted = index_sorted(targets, compare_penalties, penalties);
  work.solver = &solver;
  for (Index run = {0}; index_next_run(sorted, compare_candidates, penalties, &run);)
    by_candidate(&work, run, with_missing_rows);
}

/* Sets a target's negative variances to 0. One that is NaN stays so. */
static void clamp_variances(const Uncertainty *uncertainty, int target) {
  void *const mark = scratch_mark();
  const NewRows *const rows = uncertainty->rows;
  const Penalties *const penalties = &uncertainty->penalties;
  const double *const priors = new_rows_mix(rows->diagonals, penalties_candidate(penalties, target),
                                            (RowPanel){0, rows->count});
  const double scale = uncertainty->predictions.data
                           ? AT(uncertainty->summaries, SUMMARY_SIGNAL, target)
                           : 1 / penalties->alpha[target];
  double *const values = column(uncertainty->values, target);
  for (int i = 0; i < rows->count; i++) {
    if (values[i] < -KERNEL_ROUNDING * scale * priors[i]) uncertainty->impossible[i] = true;
    if (values[i] < 0) values[i] = 0;
  }
  scratch_release(mark);
}

void assess_uncertainty(const Uncertainty *uncertainty, const RowSet *row_set, Index targets) {
  const Targets *const y = uncertainty->y;
  const Work work = {.uncertainty = uncertainty,
                     .apart = NEW_ZEROED(bool, y->count),
                     .waiting = NEW_ZEROED(bool, y->count)};
  for (int i = 0; i < uncertainty->rows->count; i++) uncertainty->impossible[i] = false;
  new_rows_keep_kernels(uncertainty->rows);
  const bool eliminates = has_eliminated_factor(row_set->design);
  if (!eliminates) on_row_set(work, row_set, targets, true);
  const Index rest =
      index_sorted(eliminates ? targets : index_flagged(targets, work.apart), compare_patterns, y);
  for (Index run = {0}; index_next_run(rest, compare_patterns, y, &run);) {
    void *const mark = scratch_mark();
    const Index missing_rows = targets_missing_rows(y, run.at[0]);
    const RowSet own = missing_rows.count > 0
                           ? row_set_without(row_set, missing_rows, (Splits){NULL, 0})
                           : *row_set;
    if (eliminates)
      variances_from_elimination(uncertainty, &own, run);
    else
      on_row_set(work, &own, run, false);
    scratch_release(mark);
  }
  for (int t = 0; t < targets.count; t++) clamp_variances(uncertainty, targets.at[t]);
}

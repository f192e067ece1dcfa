#include "ridge/holdout/validation.h"

#include <math.h>

#include "core/job.h"
#include "cost/ridge/scoring_cost.h"
#include "cost/ridge/solver_cost.h"
#include "ridge/holdout/by_leaving_out.h"
#include "ridge/holdout/by_split.h"
#include "ridge/solve/refit.h"

static void take_means(const Validation *validation, const RowSet *row_set, Index targets) {
  int *const times_held = NEW_ZEROED(int, row_set->design->row_count);
  for (int k = 0; k < row_set->splits.count; k++)
    for (int i = 0; i < row_set->splits.at[k].test.count; i++)
      times_held[row_set->splits.at[k].test.at[i]]++;
  for (int t = 0; t < targets.count; t++) {
    const int target = targets.at[t];
    const ScoreCount count = validation->counts[target];
    validation->scores[target] /= count.mass;
    validation->errors[target] /= count.weight;
    if (validation->gradient.cols > 0 && count.mass > 0)
      vector_scale(column(validation->gradient, target), validation->gradient.rows, 1 / count.mass);
    for (int i = 0; i < validation->predictions.rows && validation->predictions.cols > 0; i++) {
      double *const sum = &AT(validation->predictions, i, target);
      *sum = times_held[i] > 0 ? *sum / times_held[i] + validation->y->centre[target] : NAN;
    }
    const Index missing_rows = targets_missing_rows(validation->y, target);
    for (int i = 0; i < missing_rows.count && validation->predictions.cols > 0; i++)
      AT(validation->predictions, missing_rows.at[i], target) = NAN;
  }
}

static void clear_sums(const Validation *validation, Index targets) {
  for (int t = 0; t < targets.count; t++) {
    const int target = targets.at[t];
    validation->scores[target] = validation->errors[target] = 0;
    validation->counts[target] = (ScoreCount){0};
    if (validation->gradient.cols > 0) matrix_fill(matrix_cols(validation->gradient, target, 1), 0);
    if (validation->predictions.cols > 0)
      matrix_fill(matrix_cols(validation->predictions, target, 1), 0);
  }
}

/* Validates the incomplete targets that gain by sharing each split's spectrum, and returns all the
 * others. */
static Index validate_on_shared_spectrum(const Validation *validation, const RowSet *base,
                                         Index targets) {
  bool *const left = NEW(bool, validation->y->count);
  int *const shared = NEW(int, targets.count);
  const Index order = index_sorted(targets, compare_candidates, &validation->penalties);
  int count = 0;
  for (Index run = {0}; index_next_run(order, compare_candidates, &validation->penalties, &run);) {
    const Index sorted = index_sorted(run, compare_patterns, validation->y);
    const int patterns = index_run_count(sorted, compare_patterns, validation->y);
    for (int t = 0; t < run.count; t++) {
      const int target = sorted.at[t],
                missing_rows = targets_missing_rows(validation->y, target).count;
      left[target] =
          missing_rows == 0 ||
          !choose_shared_validation(base, missing_rows, (double)run.count / patterns, patterns);
      if (!left[target]) shared[count++] = target;
    }
  }
  clear_sums(validation, (Index){shared, count});
  progress_stage((double)count / max_int(targets.count, 1),
                 base->splits.count * refit_work(base, count));
  validate_per_split(validation, base, (Index){shared, count}, left);
  take_means(validation, base, (Index){shared, count});
  return index_flagged(targets, left);
}

static void validate_row_set(const Validation *validation, const RowSet *row_set, Index targets) {
  clear_sums(validation, targets);
  Index left = index_sorted(targets, compare_penalties, &validation->penalties);
  const int distinct = index_run_count(left, compare_penalties, &validation->penalties);
  if (validation_method(row_set, targets.count, distinct, validation->gradient.cols > 0) ==
      LEAVE_OUT)
    left = validate_by_leaving_out(validation, row_set, left);
  validate_per_split(validation, row_set, left, NULL);
  take_means(validation, row_set, targets);
}

void validate(const Validation *validation, const RowSet *base, Index targets) {
  const Index left = validation->gradient.cols > 0
                         ? targets
                         : validate_on_shared_spectrum(validation, base, targets);
  const Index sorted = index_sorted(left, compare_patterns, validation->y);
  for (Index run = {0}; index_next_run(sorted, compare_patterns, validation->y, &run);) {
    void *const mark = scratch_mark();
    const Index missing_rows = targets_missing_rows(validation->y, run.at[0]);
    const RowSet row_set =
        missing_rows.count > 0 ? row_set_without(base, missing_rows, base->splits) : *base;
    progress_stage((double)run.count / targets.count,
                   base->splits.count * refit_work(&row_set, run.count));
    validate_row_set(validation, &row_set, run);
    scratch_release(mark);
  }
}

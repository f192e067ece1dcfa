#include "ridge/sweep/supports.h"

#include "core/routes.h"

static bool has_few_columns(const Schedule *schedule, int candidate) {
  void *const mark = scratch_mark();
  Design design;
  const bool few = design_of_support(schedule->base.design, column(schedule->gammas, candidate),
                                     schedule->base.rows.count, &design);
  scratch_release(mark);
  return few && route_allowed(ROUTE_FEW_COLUMNS);
}

/* The end of the stretch of candidates from `first` on that are scored on one design. They are
 * taken in order, since the earlier one wins a tie. */
static int stretch_end(const Schedule *schedule, const bool *few, int first) {
  const Matrix gammas = schedule->gammas;
  int end = first + 1;
  while (end < gammas.cols && few[end] == few[first] &&
         (!few[end] ||
          same_support(schedule->base.design, column(gammas, first), column(gammas, end))))
    end++;
  return end;
}

static void score_stretch(Schedule schedule, bool few, int first, int end) {
  void *const mark = scratch_mark();
  const Matrix gammas = schedule.gammas;
  Design design;
  if (few) {
    design_of_support(schedule.base.design, column(gammas, first), schedule.base.rows.count,
                      &design);
    schedule.base = row_set_new(&design, schedule.base.splits);
    route_note(ROUTE_FEW_COLUMNS);
  }
  schedule.has_first &= first == 0 && !few;
  schedule.skipped_first = first;
  schedule.skipped_last = gammas.cols - end;
  schedule.refit = NULL;
  run_schedule(&schedule, (double)(end - first) / gammas.cols);
  scratch_release(mark);
}

void run_by_supports(const Schedule *schedule) {
  const int candidates = schedule->gammas.cols;
  bool *const few = NEW(bool, candidates);
  for (int c = 0; c < candidates; c++) few[c] = has_few_columns(schedule, c);
  if (!any_flag(few, candidates)) {
    run_schedule(schedule, 1);
    return;
  }
  for (int first = 0, end = 0; first < candidates; first = end) {
    end = stretch_end(schedule, few, first);
    score_stretch(*schedule, few[first], first, end);
  }
  if (!schedule->refit) return;
  for (int t = 0; t < schedule->targets.count; t++)
    adopt_setting(schedule, schedule->targets.at[t]);
  refit_targets(schedule->refit, &schedule->base, schedule->targets, true,
                (CachedFactors){schedule->has_first ? &schedule->first : NULL, NULL});
}

#include "ridge/holdout/score_splits.h"

#include "core/job.h"
#include "ridge/holdout/downdate.h"
#include "ridge/holdout/leave_out/curves.h"
#include "ridge/holdout/per_split.h"

static void score_deferred(Scoring scoring, const Deferral *deferral) {
  void *const mark = scratch_mark();
  Splits splits = {&deferral->split, 1};
  RowSet own;
  if (deferral->incomplete) {
    own = row_set_without(scoring.row_set, targets_missing_rows(scoring.y, deferral->targets.at[0]),
                          splits);
    scoring.row_set = &own;
    splits = own.splits;
  }
  scoring.range = deferral->range;
  scoring.complete = deferral->targets;
  scoring.incomplete.count = 0;
  scoring.moments = NULL;
  scoring.fold_cache = NULL;
  score_per_split(&scoring, splits);
  scratch_release(mark);
}

void score_splits(Scoring scoring, const Spectrum *whole, Splits left_out, Splits separate) {
  void *const mark = scratch_mark();
  const int workers = job_threads();
  scoring.deferrals = NEW(Deferrals, workers);
  for (int worker = 0; worker < workers; worker++)
    scoring.deferrals[worker] = (Deferrals){pool_new(), NULL};
  if (left_out.count > 0) score_by_leaving_out(&scoring, whole, left_out);
  Scoring rest = scoring;
  rest.incomplete = score_by_downdating(&scoring, separate);
  if (rest.complete.count + rest.incomplete.count > 0) score_per_split(&rest, separate);
  for (int worker = 0; worker < workers; worker++)
    for (const Deferral *next = scoring.deferrals[worker].first; next; next = next->next)
      score_deferred(scoring, next);
  scratch_release(mark);
}

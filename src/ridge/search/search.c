#include "ridge/search/search.h"

#include <string.h>

#include "ridge/sweep/alpha_grid.h"

void set_default_grid(Schedule *schedule, const double *gamma) {
  const Design *const design = schedule->base.design;
  /* The dual nearly always needs this spectrum anyway. */
  schedule->has_first =
      !is_primal(design) && schedule->base.basis.cols == design->intercept &&
      memcmp(gamma, schedule->gammas.data, sizeof(double) * (size_t)design->spaces) == 0;
  if (schedule->has_first) {
    const Training whole = training_whole(&schedule->base);
    schedule->first = spectrum_new(&whole, schedule->gammas.data, INFINITY);
  }
  schedule->alphas =
      default_grid(&schedule->base, gamma, schedule->has_first ? &schedule->first : NULL);
  schedule->has_first =
      schedule->has_first && spectrum_serves(&schedule->first, schedule->alphas.at[0]);
}

SearchStart get_search_start(const SearchContext *search, int candidate, int target) {
  const Choice *const choice = &search->outputs.choices[target];
  return (SearchStart){
      search->starts[candidate][index_find(search->schedule.visits[candidate], target)],
      search->thresholds ? choice->best_score : -INFINITY};
}

static void pool_curve(double *sums, const Curve *curve) {
  const double factor = curve->units.factor;
  if (factor == 0 || isnan(curve->scores[0])) return;
  for (int a = 0; a < curve->alphas.count; a++) sums[a] += factor * curve->scores[a];
  sums[curve->alphas.count] += factor * curve->units.perfect;
  sums[curve->alphas.count + 1] += 1;
}

static bool exceeds_threshold(const SearchContext *search, int target, const Curve *curve) {
  if (!search->thresholds) return true;
  const int best = curve_best(curve);
  return best >= 0 &&
         explained_fraction(search->metric, search->schedule.y->variance[target],
                            curve->scores[best], curve->errors[best]) > search->thresholds[target];
}

bool record_curve(const SearchContext *search, int candidate, int target, const Curve *curve) {
  const SearchOutputs *const outputs = &search->outputs;
  void *const mark = scratch_mark();
  const Curve seen = search->starts
                         ? replay_local_search(curve, get_search_start(search, candidate, target))
                         : *curve;
  const bool is_chosen = outputs->choices && exceeds_threshold(search, target, &seen) &&
                         choice_consider(&outputs->choices[target], candidate, &seen);
  scratch_release(mark);
  if (is_chosen)
    search->schedule.settings[target] = (Setting){candidate, outputs->choices[target].penalty};
  if (outputs->sums.cols > 0) pool_curve(column(outputs->sums, candidate), curve);
  for (int a = 0; a < curve->alphas.count && outputs->path.cols > 0; a++)
    if (!isnan(curve->scores[a]))
      AT(outputs->path, a, target) = reported_score(curve->units, curve->scores[a]);
  for (int a = 0; a < curve->alphas.count && outputs->errors.cols > 0 && curve->errors; a++)
    AT(outputs->errors, a, target) = curve->errors[a];
  return is_chosen;
}

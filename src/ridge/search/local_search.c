#include "ridge/search/local_search.h"

/* Most peaks are within two alphas of the start. Autocorrelated noise puts the others far above it.
 */
static const int STEPS[] = {1, 1, 2, 4, 9};
enum { STEP_COUNT = sizeof STEPS / sizeof *STEPS };

static int step_after(int steps_taken) {
  return STEPS[max_int(0, min_int(steps_taken, STEP_COUNT - 1))];
}

/* The unseen alpha that is nearest to the top of the parabola through the three. */
static int between(const double *scores, int below, int best, int above) {
  const int left = best - below, right = above - best;
  const double rise = fmax(0, scores[best] - scores[below]) / left;
  const double fall = fmax(0, scores[best] - scores[above]) / right;
  const double shift = rise + fall > 0 && isfinite(rise + fall)
                           ? (rise * right - fall * left) / (2 * (rise + fall))
                           : 0;
  const int distance = max_int(1, (int)(fabs(shift) + 0.49));
  if (right == 1 || (left > 1 && shift < 0)) return best - min_int(distance, left - 1);
  return best + min_int(distance, right - 1);
}

int choose_next_alpha(const Curve *curve, const bool *seen, SearchStart start) {
  const int last = curve->alphas.count - 1;
  if (!seen[start.alpha]) return start.alpha;
  if (curve->scores[start.alpha] < start.least_score) return -1;
  const int best = curve_best(curve);
  /* With no score at all, the strongest penalty stands. */
  if (best < 0) return seen[last] ? -1 : last;
  int below = best - 1, above = best + 1, count = 0;
  while (below >= 0 && !seen[below]) below--;
  while (above <= last && !seen[above]) above++;
  for (int a = 0; a <= last; a++) count += seen[a];
  if (below == best - 1 && above == best + 1) return -1;
  if (above > last && best < last) return min_int(last, best + step_after(count - 1));
  if (below < 0 && best > 0) return max_int(0, best - step_after(count - 2));
  if (best == last) return best - 1;
  if (best == 0) return best + 1;
  return between(curve->scores, below, best, above);
}

Curve replay_local_search(const Curve *curve, SearchStart start) {
  const Matrix scores = matrix_new(curve->alphas.count, 1);
  bool *const seen = NEW_ZEROED(bool, curve->alphas.count);
  Curve visited = *curve;
  matrix_fill(scores, NAN);
  visited.scores = scores.data;
  for (int a = start.alpha; a >= 0; a = choose_next_alpha(&visited, seen, start)) {
    scores.data[a] = curve->scores[a];
    seen[a] = true;
  }
  return visited;
}

#include "ridge/search/selection.h"

/* Scores closer than this fraction of a perfect fit differ only by rounding. */
static const double TIE = 1e-10;
/* A gain of this fraction of a perfect fit per decade of alpha is worth a wider grid. */
static const double CLEAR_SLOPE = 0.01;

double curve_highest(const Curve *curve) {
  double top = NAN;
  for (int a = 0; a < curve->alphas.count; a++) top = fmax(top, curve->scores[a]);
  return top;
}

/* The least score that ties with `top`. */
static double tied_with(double top, ScoreUnits units) {
  return top - TIE * (isnan(units.perfect) ? fabs(top) : units.perfect);
}

/* The gain from no fit to a perfect one, or failing that the larger of the curve's height and
 * range.
 */
static double full_gain(const Curve *curve) {
  if (!isnan(curve->units.perfect)) return curve->units.perfect;
  const double top = curve_highest(curve);
  double gain = fabs(top);
  for (int a = 0; a < curve->alphas.count; a++)
    if (isfinite(curve->scores[a])) gain = fmax(gain, top - curve->scores[a]);
  return gain;
}

/* The largest alpha that scores at least `floor`, or -1. */
static int strongest_above(const Curve *curve, double floor) {
  int a = curve->alphas.count - 1;
  while (a >= 0 && !(curve->scores[a] >= floor)) a--;
  return a;
}

int curve_best(const Curve *curve) {
  return strongest_above(curve, tied_with(curve_highest(curve), curve->units));
}

static int open_edge(const Curve *curve, int a) {
  const int last = curve->alphas.count - 1;
  if (last == 0 || (a > 0 && a < last)) return 0;
  const int inner = a == 0 ? 1 : last - 1;
  const double decades = fabs(log10(curve->alphas.at[a] / curve->alphas.at[inner]));
  const bool clear =
      curve->scores[a] - curve->scores[inner] > CLEAR_SLOPE * decades * full_gain(curve);
  return clear ? a - inner : 0;
}

bool choice_consider(Choice *choice, int candidate, const Curve *curve) {
  const bool first = !choice->made;
  const double own_top = curve_highest(curve);
  choice->top = first ? own_top : fmax(choice->top, own_top);
  const double floor = tied_with(choice->top, curve->units);
  int best = strongest_above(curve, floor);
  /* With no score at all, the strongest penalty stands. */
  if (first && best < 0) best = curve->alphas.count - 1;
  if (best < 0 || (!first && choice->best_score >= floor && choice->best_alpha >= best))
    return false;
  int chosen = best;
  if (curve->standard_errors)
    chosen =
        max_int(best, strongest_above(curve, curve->scores[best] - curve->standard_errors[best]));
  *choice = (Choice){.made = true,
                     .candidate = candidate,
                     .alpha = chosen,
                     .penalty = curve->alphas.at[chosen],
                     .score = reported_score(curve->units, curve->scores[chosen]),
                     .error = curve->errors ? curve->errors[chosen] : NAN,
                     .best_alpha = best,
                     .best_score = curve->scores[best],
                     .top = choice->top,
                     .edge = open_edge(curve, best)};
  return true;
}

double tie_width(ScoreUnits units) {
  return TIE * units.perfect;
}

double standard_error(double mean, double mean_square, int splits) {
  return splits > 1 ? sqrt(fmax(mean_square - mean * mean, 0) / (splits - 1)) : 0;
}

Curve pooled_curve(Alphas alphas, const double *sums, Matrix by_split) {
  const int count = alphas.count;
  const double targets = sums[count + 1];
  double *const scores = NEW(double, count), *const spreads = NEW(double, count);
  for (int a = 0; a < count; a++) {
    double mass = 0, sum = 0, squares = 0;
    int splits = 0;
    for (int k = 0; k < by_split.cols; k++) {
      if (AT(by_split, count, k) == 0) continue;
      mass += AT(by_split, count, k);
      sum += AT(by_split, a, k);
      squares += AT(by_split, a, k) * AT(by_split, a, k) / AT(by_split, count, k);
      splits++;
    }
    scores[a] = sums[a] / targets;
    spreads[a] = standard_error(sum / mass, squares / mass, splits);
  }
  return (Curve){
      alphas, scores, NULL, by_split.cols > 0 ? spreads : NULL, {0, 1, sums[count] / targets}};
}

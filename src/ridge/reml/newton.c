#include "ridge/reml/newton.h"

#include "linalg/cholesky.h"

/* This share of each diagonal entry keeps the step finite when two spaces are alike. */
static const double DAMPING = 1e-9;

/* A Newton run that runs out of steps or halvings has converged if it promises less than this gain,
 * which rounding can hide when there is hardly any noise. */
static const double NEGLIGIBLE_GAIN = 1e-4;

/* A larger rounding error in the log-likelihood could move a variance by its standard error. */
static const double MAX_LIKELIHOOD_ERROR = 0.5;

enum { MAX_HALVINGS = 30 };

/* The last step is taken untested once it promises less than this. A variance's relative error goes
 * as the root of the gain over the dimensions, so few of them need a smaller one. */
static double enough_gain(int dimensions) {
  return fmin(3e-11 * dimensions * dimensions, NEGLIGIBLE_GAIN);
}

/* The best step of the `free` entries, with the others held where they are in `step`. */
static const double *free_step(Slopes slopes, const bool *free, const double *step) {
  const int count = slopes.information.rows;
  const Index moving = index_flagged(index_range(0, count), free);
  const Matrix system = matrix_take_rows(matrix_take_cols(slopes.information, moving), moving);
  const Matrix change = matrix_new(moving.count, 1), out = matrix_new(count, 1);
  for (int k = 0; k < moving.count; k++) {
    const int s = moving.at[k];
    AT(system, k, k) *= 1 + DAMPING;
    change.data[k] = slopes.gradient[s] - vector_dot(column(slopes.information, s), step, count);
  }
  /* Rounding can leave it indefinite. Each entry then moves as if it were alone. */
  if (cholesky(system))
    cholesky_solve(system, change);
  else
    for (int k = 0; k < moving.count; k++)
      change.data[k] /= moving.count * AT(slopes.information, moving.at[k], moving.at[k]);
  for (int s = 0; s < count; s++) out.data[s] = step[s];
  matrix_add_rows(1, change, moving, out);
  return out.data;
}

/* The held entry that would gain most by leaving its bound, or -1. */
static int most_eager(Slopes slopes, const bool *usable, const bool *free, const double *step) {
  const int count = slopes.information.rows;
  int eager = -1;
  double most = 0;
  for (int s = 0; s < count; s++) {
    if (free[s] || !usable[s]) continue;
    const double slope =
        slopes.gradient[s] - vector_dot(column(slopes.information, s), step, count);
    const double pull = slope / sqrt(AT(slopes.information, s, s));
    if (pull <= most) continue;
    most = pull;
    eager = s;
  }
  return eager;
}

/* Maximises the quadratic model over steps of at least `least`, by the active-set method of Lawson
 * and Hanson (1974). Returns the gain that the model promises. */
static double bounded_step(Slopes slopes, const bool *is_free, const double *least, double *step) {
  void *const mark = scratch_mark();
  const int count = slopes.information.rows;
  bool *const usable = NEW(bool, count), *const free = NEW(bool, count);
  for (int s = 0; s < count; s++) {
    usable[s] = is_free[s] && AT(slopes.information, s, s) > 0;
    free[s] = usable[s] && least[s] < 0;
    step[s] = 0;
  }
  for (int round = 0; round < 4 * count; round++) {
    void *const round_mark = scratch_mark();
    const double *const best = free_step(slopes, free, step);
    double reach = 1;
    int blocked = -1;
    for (int s = 0; s < count; s++) {
      if (!free[s] || best[s] >= least[s]) continue;
      const double fraction = (step[s] - least[s]) / (step[s] - best[s]);
      if (fraction > reach) continue;
      reach = fraction;
      blocked = s;
    }
    for (int s = 0; s < count; s++) step[s] += reach * (best[s] - step[s]);
    scratch_release(round_mark);
    if (blocked >= 0) step[blocked] = least[blocked];
    const int changed = blocked >= 0 ? blocked : most_eager(slopes, usable, free, step);
    if (changed < 0) break;
    free[changed] = blocked < 0;
  }
  double gain = 0;
  for (int s = 0; s < count; s++)
    gain +=
        step[s] * (slopes.gradient[s] - vector_dot(column(slopes.information, s), step, count) / 2);
  scratch_release(mark);
  return gain;
}

static void take_step(const double *from, const double *step, double fraction, int spaces,
                      double *to) {
  for (int s = 0; s < spaces; s++)
    to[s] = fmax(from[s] + fraction * step[s], 0) / (1 + fraction * step[spaces]);
}

/* How far each variance can fall. A step takes away most of the noise at the most, since the
 * likelihood may plunge near its floor. */
static const double *step_bounds(NewtonLimits limits, const double *gamma) {
  const double most_of_noise = 0.99, gradual_fraction = 0.9;
  double *const least = NEW(double, limits.spaces + 1), signal = 0, used = 0;
  for (int s = 0; s < limits.spaces; s++) {
    least[s] =
        -gamma[s] * (gamma[s] * limits.gradual_alpha > limits.weights[s] ? gradual_fraction : 1);
    signal += limits.weights[s] > 0 ? gamma[s] / limits.weights[s] : 0;
    used += limits.weights[s] > 0;
  }
  least[limits.spaces] = fmin(fmax(limits.least_alpha * signal / used - 1, -most_of_noise), 0);
  return least;
}

Newton newton_new(NewtonLimits limits, const bool *idle, const double *start) {
  const int spaces = limits.spaces, count = spaces + 1;
  Newton newton = {
      .limits = limits,
      .optimum = {NEW(double, spaces), NAN, -INFINITY, matrix_zeros(count, count), false},
      .gain = INFINITY,
      .trial = NEW(double, spaces),
      .is_free = NEW(bool, count),
      .step = NEW(double, count)};
  for (int s = 0; s < spaces; s++) {
    newton.is_free[s] = limits.weights[s] > 0 && !idle[s];
    newton.optimum.gamma[s] = newton.trial[s] = newton.is_free[s] ? start[s] : 0;
  }
  newton.is_free[spaces] = true;
  return newton;
}

static void finish(Newton *newton) {
  Optimum *const optimum = &newton->optimum;
  const int spaces = newton->limits.spaces;
  const double growth = 1 + newton->step[spaces];
  take_step(optimum->gamma, newton->step, 1, spaces, optimum->gamma);
  optimum->noise *= growth;
  optimum->log_likelihood += newton->gain;
  /* The information is in units of the noise. */
  vector_scale(optimum->information.data, (spaces + 1) * (spaces + 1), growth * growth);
  optimum->converged = newton->done = true;
}

/* An error in a kernel's eigenvalues, relative to the noise, is one in the log-likelihood too. */
static double get_negligible_gain(const Newton *newton) {
  const double error =
      vector_dot(newton->optimum.gamma, newton->limits.roundings, newton->limits.spaces);
  return NEGLIGIBLE_GAIN + (error < MAX_LIKELIHOOD_ERROR ? error : 0);
}

/* Fills `information` with the average of the observed and the expected (Gilmour, Thompson and
 * Cullis 1995). */
static Slopes compute_slopes(SlopeSums sums, double noise, Matrix information) {
  double *const gradient = NEW(double, information.rows);
  for (int s = 0; s < information.rows; s++) {
    gradient[s] = (sums.forms[s] / noise - sums.traces[s]) / 2;
    for (int t = 0; t < information.rows; t++)
      AT(information, s, t) = (AT(sums.pairs, s, t) + AT(sums.pairs, t, s)) / (4 * noise);
  }
  return (Slopes){gradient, information};
}

void newton_step(Newton *newton, Evaluation at, SlopeSums sums) {
  Optimum *const optimum = &newton->optimum;
  const int spaces = newton->limits.spaces;
  if (newton_improves(newton, at)) {
    for (int s = 0; s < spaces; s++) optimum->gamma[s] = newton->trial[s];
    optimum->log_likelihood = log_likelihood(at);
    optimum->noise = noise_variance(at);
    void *const mark = scratch_mark();
    newton->gain =
        bounded_step(compute_slopes(sums, optimum->noise, optimum->information), newton->is_free,
                     step_bounds(newton->limits, optimum->gamma), newton->step);
    scratch_release(mark);
    newton->halvings = 0;
    newton->done = ++newton->steps >= newton->limits.max_steps;
    if (newton->gain < enough_gain(at.dimensions)) finish(newton);
  } else {
    newton->done = newton->steps == 0 || ++newton->halvings > MAX_HALVINGS;
  }
  if (newton->done)
    optimum->converged = newton->gain < get_negligible_gain(newton);
  else
    take_step(optimum->gamma, newton->step, ldexp(1, -newton->halvings), spaces, newton->trial);
}

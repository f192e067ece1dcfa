#include "ridge/propose/posterior.h"

#include "linalg/products.h"
#include "ridge/propose/codebook.h"

/* The standard deviation of the size's prior, as a fraction of the most that it can be. It matters
 * only for a space that looks like noise, whose size the data leave open. */
static const double SIZE_SPREAD = 0.6;

/* The noise is taken to be at least this fraction of the starting one, since one step can
 * overshoot.
 */
static const double LEAST_NOISE = 0.25;

/* Log-likelihoods this close are tied and the earlier candidate wins, so that rounding never
 * decides. */
static const double TIE = 1e-6;

/* Enough candidates for a product to run at full speed. */
enum { STRIP = 256 };

/* The information times the thetas of each column of `shares`, with a last row for the noise. */
static Matrix images_of(Matrix information, Matrix shares) {
  const Matrix images = matrix_new(information.rows, shares.cols);
  multiply(shares.rows, matrix_cols(information, 0, shares.rows), PLAIN, shares, PLAIN, 0, images);
  return images;
}

Posterior posterior_new(Matrix shares, NoiseLevel level) {
  const int spaces = shares.rows;
  double *const squares = NEW(double, shares.cols), *const links = NEW(double, shares.cols);
  for (int first = 0; first < shares.cols; first += STRIP) {
    void *const mark = scratch_mark();
    const Matrix strip = matrix_cols(shares, first, min_int(STRIP, shares.cols - first));
    const Matrix images = images_of(level.information, strip);
    for (int c = 0; c < strip.cols; c++) {
      squares[first + c] = spaces * vector_dot(column(strip, c), column(images, c), spaces);
      links[first + c] = AT(images, spaces, c);
    }
    scratch_release(mark);
  }
  return (Posterior){shares, level, squares, links};
}

/* A normal distribution with mean `z` and variance 1, cut off below 0. */
typedef struct {
  double log_mass; /* of exp(z x - x^2 / 2) over positive x, up to a constant */
  double mean;
} Truncated;

static Truncated truncated_normal(double z) {
  /* Below this the tail's probability underflows, and an exponential distribution stands in. */
  const double far_tail = -25, root_two_pi = 2.5066282746310002;
  if (z < far_tail) return (Truncated){-log(-z * root_two_pi), -1 / z};
  const double log_mass = z * z / 2 + log(erfc(-z / sqrt(2)) / 2);
  return (Truncated){log_mass, z + exp(-log_mass) / root_two_pi};
}

/* The earliest of the best entries, which it strikes out. */
static int take_best(double *values, int count) {
  double top = -INFINITY;
  for (int c = 0; c < count; c++) top = fmax(top, values[c]);
  int best = 0;
  while (best < count - 1 && !(values[best] >= top - TIE - 1e-12 * fabs(top))) best++;
  values[best] = -INFINITY;
  return best;
}

/* Along candidate c, with the noise at its best for each size, the log-likelihood of the size s is
 * slope s - curvature s^2 / 2. */
typedef struct {
  double *slopes, *curvatures;
} Lines;

static Lines lines_of(const Posterior *posterior, const FisherScoringStep *step, double targets) {
  const int spaces = posterior->shares.rows, count = posterior->shares.cols;
  const Lines lines = {NEW(double, count), NEW(double, count)};
  for (int c = 0; c < count; c++) {
    const double link = posterior->links[c], pull = link / step->noise_information;
    const double form = spaces * vector_dot(column(posterior->shares, c), step->forms, spaces);
    lines.slopes[c] = targets * (form - pull * step->forms[spaces]) / 2;
    lines.curvatures[c] = targets * fmax(0, posterior->squares[c] - pull * link) / 2;
  }
  return lines;
}

/* Fills each candidate's log posterior probability, and returns the information times the
 * posterior mean of the thetas. */
static Matrix mean_image(const Posterior *posterior, const FisherScoringStep *step, Lines lines,
                         double *logs) {
  const int count = posterior->shares.cols;
  const Matrix sizes = matrix_new(count, 1);
  double top = -INFINITY, total = 0;
  for (int c = 0; c < count; c++) {
    const double root = sqrt(lines.curvatures[c] + pow(SIZE_SPREAD * step->variance, -2));
    const Truncated size = truncated_normal(lines.slopes[c] / root);
    logs[c] = size.log_mass - log(root);
    sizes.data[c] = size.mean / root;
    top = fmax(top, logs[c]);
  }
  for (int c = 0; c < count; c++) {
    const double weight = exp(logs[c] - top);
    sizes.data[c] *= weight;
    total += weight;
  }
  vector_scale(sizes.data, count, 1 / total);
  return images_of(posterior->level.information, product(posterior->shares, PLAIN, sizes, PLAIN));
}

/* The step takes a form to be normal, but that of a narrow space has the long tail of a chi-square.
 * If it is 1 + r times its mean, the log-likelihood can gain in proportion to r - log(1 + r), and
 * not to r^2 / 2. Among many spaces the largest form would so pass for signal, so each excess is
 * cut to the one that claims the true gain. One that is beyond chance even then is left whole. */
static FisherScoringStep without_long_tails(const Posterior *posterior, FisherScoringStep step) {
  const int spaces = posterior->shares.rows;
  if (spaces < MANY_SPACES) return step;
  step.forms = matrix_clone(matrix_view(step.forms, spaces + 1, 1)).data;
  /* The largest of so many standard normal values is about this. */
  const double chance = sqrt(2 * log(spaces));
  for (int s = 0; s < spaces; s++) {
    const double mean = posterior->level.means[s], excess = mean > 0 ? step.forms[s] / mean - 1 : 0;
    if (!(excess > 0)) continue;
    const double cut = mean * sqrt(2 * fmax(0, excess - log1p(excess)));
    if (cut < (chance + 1) * sqrt(2 * AT(posterior->level.information, s, s)))
      step.forms[s] = mean + cut;
  }
  return step;
}

Proposal posterior_propose(const Posterior *posterior, const FisherScoringStep *step,
                           double targets) {
  Proposal proposal = {.alpha = INFINITY};
  if (!step->forms || !(step->noise_information > 0)) return proposal;
  void *const mark = scratch_mark();
  const int spaces = posterior->shares.rows, count = posterior->shares.cols;
  double *const logs = NEW(double, count), *const gains = NEW(double, count);
  const FisherScoringStep tempered = without_long_tails(posterior, *step);
  const Lines lines = lines_of(posterior, &tempered, targets);
  /* The forms that the posterior mean would give rank the candidates by their expected gain. */
  const FisherScoringStep expected = {.forms = mean_image(posterior, step, lines, logs).data,
                                      .noise_information = step->noise_information};
  const double *const slopes = lines_of(posterior, &expected, targets).slopes;
  for (int c = 0; c < count; c++)
    gains[c] = slopes[c] > 0 && lines.curvatures[c] > 0
                   ? slopes[c] * slopes[c] / lines.curvatures[c] / 2
                   : 0;
  const int best = proposal.candidate = take_best(gains, count);
  const double size = slopes[best] / lines.curvatures[best];
  const double noise =
      (step->forms[spaces] - size * posterior->links[best]) / step->noise_information;
  if (size > 0) proposal.alpha = fmax(noise, LEAST_NOISE * posterior->level.noise) / size;
  logs[best] = -INFINITY;
  for (int k = 0; k < SHORTLIST; k++) proposal.others[k] = take_best(logs, count);
  scratch_release(mark);
  return proposal;
}

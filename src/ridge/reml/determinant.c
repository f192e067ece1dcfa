#include "ridge/reml/determinant.h"

#include "core/tasks.h"
#include "cost/ridge/reml_cost.h"

/* The series reaches until a space has this many times the variance of the noise. */
static const double MOST_SIGNAL = 15;
/* The root of the summed squares of the last terms must be under this. The error of a
 * log-likelihood is about a tenth of it. */
static const double TOLERANCE = 0.04;

/* Enough for most kernels on a thousand rows. */
enum { FIRST_ORDER = 9 };

static double node_angle(int node, int order) {
  return M_PI * (node + 0.5) / order;
}

static void evaluate_node(void *context, int item) {
  const DeterminantSeries *const series = context;
  double *const gamma = NEW_ZEROED(double, series->marginal.spaces);
  for (int k = 0, rest = item; k < series->used.count; k++, rest /= series->order) {
    const double u =
        series->span[k] * (1 + cos(node_angle(rest % series->order, series->order))) / 2;
    gamma[series->used.at[k]] = expm1(u) / series->largest[k];
  }
  const Evaluation at = marginal_at(&series->marginal, gamma);
  series->coefs[item] = isnan(at.form) ? NAN : at.log_determinant;
}

/* Returns the size of the last terms. */
static double fit_terms(DeterminantSeries *series) {
  const int order = series->order, size = series->size;
  series->coefs = NEW(double, size);
  const RowSet *const row_set = series->marginal.training.row_set;
  run_limited_tasks(evaluate_node, series, size, size * marginal_work(row_set) / 3,
                    count_parallel_marginals(row_set));
  const Matrix cosines = matrix_new(order, order);
  for (int term = 0; term < order; term++)
    for (int node = 0; node < order; node++)
      AT(cosines, node, term) =
          (term > 0 ? 2.0 : 1.0) / order * cos(term * node_angle(node, order));
  /* Each turn transforms the space that runs fastest, and makes it the slowest. */
  for (int k = 0; k < series->used.count; k++)
    series->coefs =
        product(matrix_view(series->coefs, order, size / order), TRANSPOSED, cosines, PLAIN).data;
  double tail = 0;
  for (int item = 0; item < size; item++) {
    bool last = false;
    for (int rest = item; rest > 0; rest /= order) last = last || rest % order == order - 1;
    if (last) tail += series->coefs[item] * series->coefs[item];
  }
  return sqrt(tail);
}

bool determinant_fit(DeterminantSeries *series, const Spectrum *spectrum, double max_nodes) {
  const Design *const design = spectrum->training.row_set->design;
  double widest = 0;
  series->largest = NEW(double, series->used.count);
  series->span = NEW(double, series->used.count);
  for (int k = 0; k < series->used.count; k++) {
    const int s = series->used.at[k];
    const double mean = design_gram_trace(design, s) / design->rows.count;
    series->largest[k] = spectrum->values[spectrum->finite - 1] / spectrum->gamma[s];
    series->span[k] = log1p(MOST_SIGNAL * fmax(series->largest[k] / mean, 1));
    widest = fmax(widest, series->span[k]);
  }
  /* The logarithm of the factor by which each term is smaller than the one before. */
  const double decay = asinh(2 * M_PI / widest);
  for (series->order = FIRST_ORDER; pow(series->order, series->used.count) <= max_nodes;) {
    series->size = (int)pow(series->order, series->used.count);
    const double tail = fit_terms(series);
    if (!(tail >= TOLERANCE)) return !isnan(tail);
    series->order += (int)ceil(log(2 * tail / TOLERANCE) / decay);
  }
  return false;
}

static double position(const DeterminantSeries *series, const double *gamma, int k) {
  return 2 * log1p(gamma[series->used.at[k]] * series->largest[k]) / series->span[k] - 1;
}

bool determinant_covers(const DeterminantSeries *series, const double *gamma) {
  for (int k = 0; k < series->used.count; k++)
    if (!(position(series, gamma, k) <= 1)) return false;
  return true;
}

/* The polynomials at x in the first column, and their slopes in the second. */
static Matrix polynomials(double x, int order) {
  const Matrix out = matrix_zeros(order + 1, 2);
  double *const value = column(out, 0), *const slope = column(out, 1);
  value[0] = slope[1] = 1;
  value[1] = x;
  for (int j = 2; j < order; j++) {
    value[j] = 2 * x * value[j - 1] - value[j - 2];
    slope[j] = 2 * value[j - 1] + 2 * x * slope[j - 1] - slope[j - 2];
  }
  return matrix_rows(out, 0, order);
}

/* The series, or its slope in the position of the used space `sloped`. */
static double sum_series(const DeterminantSeries *series, const double *gamma, int sloped) {
  void *const mark = scratch_mark();
  Matrix left = matrix_view(series->coefs, series->size, 1);
  for (int k = 0; k < series->used.count; k++)
    left = product(
        matrix_view(left.data, series->order, left.rows / series->order), TRANSPOSED,
        matrix_cols(polynomials(position(series, gamma, k), series->order), k == sloped, 1), PLAIN);
  const double sum = left.data[0];
  scratch_release(mark);
  return sum;
}

double determinant_at(const DeterminantSeries *series, const double *gamma, double *traces) {
  for (int k = 0; k < series->used.count; k++) {
    const int s = series->used.at[k];
    traces[s] =
        sum_series(series, gamma, k) * 2 / series->span[k] / (gamma[s] + 1 / series->largest[k]);
  }
  return sum_series(series, gamma, -1);
}

/* Over a stretch of times, the features of one delay are the channels themselves, shifted. So a
 * product with them is one product per delay, each with a view of the same few rows. */
#include "features/lags/form.h"

#include "core/tasks.h"
#include "cost/feature_cost.h"
#include "features/lags/shortcuts.h"

/* The channels of one piece stay in the cache while every delay reads them. */
enum { PIECE_ELEMENTS = 1 << 16, LEAST_PIECE = 256 };

typedef struct {
  const Features *features;
  const int *grid;
  const double *origins;
  Reach reach;
  Index rows;
  Index firsts; /* where each piece starts in `rows`; one more entry ends the last */
  Op op;
  Matrix slopes; /* the coefficients or the products, by channel within delay */
  Matrix by_row; /* the other matrix, which has a row for each of `rows` */
  int workers;
} Shifted;

/* False if the shortcut would not pay, or would multiply values that are no part of the features.
 */
static bool plan(Shifted *job, int first_col, int cols) {
  const Lags *const lags = lags_of(job->features);
  const Index rows = job->rows;
  const int channels = lags->series.cols;
  if (first_col != 0 || cols != job->features->cols) return false;
  job->grid = lags_grid(job->features);
  job->reach = lags_reach(job->features, 1);
  const double span = (double)job->reach.most - job->reach.least;
  const int longest = max_int(LEAST_PIECE, PIECE_ELEMENTS / channels);
  int *const firsts = NEW(int, rows.count + 1);
  int count = 0;
  for (firsts[0] = 0; firsts[count] < rows.count; count++)
    firsts[count + 1] =
        firsts[count] + lags_stretch(lags, index_slice(rows, firsts[count], longest));
  job->firsts = (Index){firsts, count};
  job->origins = lags_origins(job->features);
  return job->grid && choose_lag_product(rows.count, count, span, channels, job->by_row.cols);
}

/* Each worker takes a run of pieces. With TRANSPOSED, it sums into its own columns of `slopes`. */
static void multiply_pieces(void *context, int worker) {
  const Shifted *const job = context;
  const Lags *const lags = lags_of(job->features);
  const int channels = lags->series.cols, width = job->by_row.cols;
  const int piece = piece_count(job->firsts.count, job->workers);
  const Matrix slopes = matrix_cols(job->slopes, job->op == PLAIN ? 0 : worker * width, width);
  for (int k = worker * piece; k < min_int(job->firsts.count, (worker + 1) * piece); k++) {
    void *const mark = scratch_mark();
    const int first = job->firsts.at[k], count = job->firsts.at[k + 1] - first;
    const Matrix z = matrix_new(count + job->reach.most - job->reach.least, channels);
    lags_read_channels(lags, job->origins, lags_moment(lags, job->rows.at[first]), job->reach.most,
                       z);
    const Matrix by_row = matrix_rows(job->by_row, first, count);
    for (int d = 0; d < lags->delay_count; d++) {
      const Matrix x = matrix_rows(z, job->reach.most - lags->delays[d], count);
      const Matrix part = matrix_rows(slopes, d * channels, channels);
      multiply(1, x, job->op, job->op == PLAIN ? part : by_row, PLAIN, 1,
               job->op == PLAIN ? by_row : part);
    }
    scratch_release(mark);
  }
}

static void run(Shifted *job) {
  run_tasks(multiply_pieces, job, job->workers,
            (2.0 * job->by_row.cols + 8) * job->rows.count * job->features->cols);
}

/* How far the centre of a cell of the grid is from its channel's origin. */
static double offset_of(const Shifted *job, int cell) {
  const int col = job->grid[cell];
  return feature_centre(job->features, col) - job->origins[lags_of(job->features)->channel[col]];
}

static void add_times(Shifted *job, Matrix coefs) {
  const Matrix out = job->by_row;
  job->slopes = matrix_new(coefs.rows, coefs.cols);
  for (int t = 0; t < coefs.cols; t++) {
    double shift = 0;
    for (int cell = 0; cell < coefs.rows; cell++) {
      AT(job->slopes, cell, t) =
          AT(coefs, job->grid[cell], t) * feature_factor(job->features, job->grid[cell]);
      shift += AT(job->slopes, cell, t) * offset_of(job, cell);
    }
    for (int i = 0; i < out.rows; i++) AT(out, i, t) -= shift;
  }
  run(job);
}

static void add_transposed_times(Shifted *job, Matrix out) {
  const Matrix b = job->by_row;
  job->slopes = matrix_zeros(out.rows, job->workers * b.cols);
  run(job);
  for (int t = 0; t < b.cols; t++) {
    double total = 0;
    for (int i = 0; i < b.rows; i++) total += AT(b, i, t);
    for (int cell = 0; cell < out.rows; cell++) {
      double sum = -total * offset_of(job, cell);
      for (int worker = 0; worker < job->workers; worker++)
        sum += AT(job->slopes, cell, worker * b.cols + t);
      AT(out, job->grid[cell], t) += sum * feature_factor(job->features, job->grid[cell]);
    }
  }
}

static bool multiply_lags(const Features *features, Index rows, int first_col, Op op, Matrix b,
                          Matrix out) {
  const Matrix by_feature = op == PLAIN ? b : out;
  Shifted job = {.features = features,
                 .rows = rows,
                 .op = op,
                 .by_row = op == PLAIN ? out : b,
                 .workers = task_workers()};
  if (!plan(&job, first_col, by_feature.rows)) return false;
  (op == PLAIN ? add_times : add_transposed_times)(&job, by_feature);
  return true;
}

static const Form LAG_FORM = {.fill = lags_fill,
                              .spreads = lag_spreads,
                              .multiply = multiply_lags,
                              .cross = lag_cross,
                              .inner = lag_gram};

Features features_of_lags(int rows, int cols, const Lags *lags) {
  return (Features){.rows = rows, .cols = cols, .form = &LAG_FORM, .parts = lags};
}

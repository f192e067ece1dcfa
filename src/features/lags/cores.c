#include "features/lags/cores.h"

#include <math.h>
#include <string.h>

#include "core/tasks.h"
#include "linalg/products.h"

/* The channels of one piece stay in the cache while every lag reads them. */
enum { PIECE_ELEMENTS = 1 << 16, LEAST_PIECE = 512 };
/* Reading a value into a product takes as long as this many of its operations. */
static const double READING_WORK = 12;
/* Centring may leave this fraction of a sum of squares, which costs four digits. */
static const double LEAST_FRACTION = 1e-4;

/* Neighbouring spaces with the same delays, whose channels go into one product. */
typedef struct {
  const Features *spaces;
  int count, first_feature, features, channels;
  const Lags *lags; /* those of the first */
} Bundle;

static bool same_delays(const Lags *a, const Lags *b) {
  return a->delay_count == b->delay_count &&
         memcmp(a->delays, b->delays, (size_t)a->delay_count * sizeof(int)) == 0;
}

static const Bundle *find_bundles(const Segments *segments, int *count) {
  Bundle *const bundles = NEW(Bundle, segments->space_count);
  *count = 0;
  for (int s = 0, first = 0; s < segments->space_count; first += segments->spaces[s++].cols) {
    const Features *const space = &segments->spaces[s];
    if (*count == 0 || !same_delays(bundles[*count - 1].lags, lags_of(space)))
      bundles[(*count)++] = (Bundle){space, 0, first, 0, 0, lags_of(space)};
    Bundle *const last = &bundles[*count - 1];
    last->count++;
    last->features += space->cols;
    last->channels += lags_of(space)->series.cols;
  }
  return bundles;
}

/* A lag is a delay on the left less one on the right. These are those that are not negative. */
static Index lags_between(const Segments *segments, const Bundle *left, const Bundle *right) {
  const int count = segments->span + 1;
  bool *const occurs = NEW_ZEROED(bool, count);
  for (int d = 0; d < left->lags->delay_count; d++)
    for (int e = 0; e < right->lags->delay_count; e++)
      if (left->lags->delays[d] >= right->lags->delays[e])
        occurs[left->lags->delays[d] - right->lags->delays[e]] = true;
  return index_flagged(index_range(0, count), occurs);
}

double cores_row_work(const Segments *segments) {
  int count = 0;
  const Bundle *const bundles = find_bundles(segments, &count);
  double work = 0;
  for (const Bundle *a = bundles; a < bundles + count; a++)
    for (const Bundle *b = bundles; b < bundles + count; b++) {
      void *const mark = scratch_mark();
      const int lags = lags_between(segments, a, b).count;
      const double reading = READING_WORK * (a->channels + b->channels);
      if (lags > 0) work += lags * (2.0 * a->channels * b->channels + reading) + reading;
      scratch_release(mark);
    }
  return work;
}

/* A bundle's channels and features, numbered across its spaces. */
typedef struct {
  const Bundle *bundle;
  double *origins;         /* per channel */
  int *channel, *delay;    /* per feature */
  double *offset, *factor; /* per feature; `offset` is its centre less its channel's origin */
} Side;

static Side side_of(const Bundle *bundle) {
  const int n = bundle->features;
  const Side side = {bundle,         NEW(double, bundle->channels),
                     NEW(int, n),    NEW(int, n),
                     NEW(double, n), NEW(double, n)};
  for (int s = 0, at = 0, first = 0; s < bundle->count; s++) {
    const Features *const space = &bundle->spaces[s];
    const Lags *const lags = lags_of(space);
    const double *const origins = lags_origins(space);
    for (int c = 0; c < lags->series.cols; c++) side.origins[first + c] = origins[c];
    for (int j = 0; j < space->cols; j++, at++) {
      side.channel[at] = first + lags->channel[j];
      side.delay[at] = lags->delays[lags->delay[j]];
      side.offset[at] = feature_centre(space, j) - origins[lags->channel[j]];
      side.factor[at] = feature_factor(space, j);
    }
    first += lags->series.cols;
  }
  return side;
}

/* The channels at `count` times, from `delay` before that of `row`. */
static Matrix read_side(const Side *side, int row, int delay, int count) {
  const Matrix z = matrix_new(count, side->bundle->channels);
  for (int s = 0, first = 0; s < side->bundle->count; s++) {
    const Lags *const lags = lags_of(&side->bundle->spaces[s]);
    lags_read_channels(lags, side->origins + first, lags_moment(lags, row), delay,
                       matrix_cols(z, first, lags->series.cols));
    first += lags->series.cols;
  }
  return z;
}

/* Weighted sums over the cores, for one pair of bundles. */
typedef struct {
  Side left, right;
  Index lags;
  Matrix products;   /* left channels x right channels, lag after lag */
  Matrix left_sums;  /* left channels x 1 */
  Matrix right_sums; /* right channels x lags */
  double total;      /* of the weights */
  /* The piece at hand. The right side goes on for the longest lag. */
  Matrix left_piece, right_piece;
  double weight;
} Pair;

static Matrix lag_products(const Pair *pair, int k) {
  return matrix_cols(pair->products, k * pair->right_sums.rows, pair->right_sums.rows);
}

static void multiply_lag(void *context, int k) {
  const Pair *const pair = context;
  multiply(pair->weight, pair->left_piece, TRANSPOSED,
           matrix_rows(pair->right_piece, pair->lags.at[k], pair->left_piece.rows), PLAIN, 1,
           lag_products(pair, k));
}

/* Adds to `sums` (channels x shifts) the sums of `count` rows of `z`, from each ascending shift. */
static void add_window_sums(Matrix z, int count, Index shifts, double weight, Matrix sums) {
  for (int c = 0; c < z.cols; c++) {
    const double *const values = column(z, c);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int t = 0; t < count; t++) sum += values[t];
    for (int k = 0, t = 0; k < shifts.count; k++) {
      for (; t < shifts.at[k]; t++) sum += values[t + count] - values[t];
      AT(sums, c, k) += weight * sum;
    }
  }
}

static void add_segment(const Segments *segments, Segment segment, Pair *pair) {
  const int least = segments->reach.least, core = segment.rows.count - segments->span;
  const int widest = max_int(pair->products.rows, pair->right_sums.rows), unshifted = 0;
  const int length = even_size(core, max_int(LEAST_PIECE, PIECE_ELEMENTS / widest));
  pair->weight = segment.factor * segment.factor;
  pair->total += pair->weight * core;
  for (int first = 0; first < core; first += length) {
    void *const mark = scratch_mark();
    const int count = min_int(length, core - first), row = segment.rows.at[first];
    pair->right_piece =
        read_side(&pair->right, row, least, count + pair->lags.at[pair->lags.count - 1]);
    pair->left_piece = pair->left.bundle == pair->right.bundle
                           ? matrix_rows(pair->right_piece, 0, count)
                           : read_side(&pair->left, row, least, count);
    run_tasks(multiply_lag, pair, pair->lags.count,
              2.0 * count * pair->products.rows * pair->products.cols);
    add_window_sums(pair->left_piece, count, (Index){&unshifted, 1}, pair->weight, pair->left_sums);
    add_window_sums(pair->right_piece, count, pair->lags, pair->weight, pair->right_sums);
    scratch_release(mark);
  }
}

/* From the channels' sums to those of the centred and scaled features. */
static bool add_pair_to_sums(const Pair *pair, const int *rank, Matrix sums) {
  const Side a = pair->left, b = pair->right;
  const int *const left_rank = rank + a.bundle->first_feature;
  const int *const right_rank = rank + b.bundle->first_feature;
  int *const index = NEW(int, pair->lags.at[pair->lags.count - 1] + 1);
  for (int k = 0; k < pair->lags.count; k++) index[pair->lags.at[k]] = k;
  bool is_accurate = true;
  for (int j = 0; j < b.bundle->features; j++)
    for (int i = 0; i < a.bundle->features; i++) {
      if (left_rank[i] < right_rank[j]) continue;
      const int k = index[a.delay[i] - b.delay[j]];
      const double raw = AT(pair->products, a.channel[i], k * b.bundle->channels + b.channel[j]);
      const double centred =
          raw - a.offset[i] * AT(pair->right_sums, b.channel[j], k) -
          b.offset[j] * (pair->left_sums.data[a.channel[i]] - pair->total * a.offset[i]);
      const double scale = a.factor[i] * b.factor[j];
      double *const sum = &AT(sums, left_rank[i], right_rank[j]);
      *sum += scale * centred;
      /* A time that no feature reads may be missing, and then spoils the windows' sums. */
      is_accurate &=
          isfinite(*sum) && (left_rank[i] != right_rank[j] || *sum >= LEAST_FRACTION * scale * raw);
    }
  return is_accurate;
}

bool cores_add(const Segments *segments, const int *rank, Matrix sums) {
  int count = 0;
  const Bundle *const bundles = find_bundles(segments, &count);
  bool is_accurate = true;
  for (const Bundle *a = bundles; a < bundles + count; a++)
    for (const Bundle *b = bundles; b < bundles + count && is_accurate; b++) {
      void *const mark = scratch_mark();
      const Index lags = lags_between(segments, a, b);
      if (lags.count > 0) {
        Pair pair = {.left = side_of(a),
                     .right = side_of(b),
                     .lags = lags,
                     .products = matrix_zeros(a->channels, lags.count * b->channels),
                     .left_sums = matrix_zeros(a->channels, 1),
                     .right_sums = matrix_zeros(b->channels, lags.count)};
        for (int s = 0; s < segments->count; s++) add_segment(segments, segments->at[s], &pair);
        is_accurate = add_pair_to_sums(&pair, rank, sums);
      }
      scratch_release(mark);
    }
  return is_accurate;
}

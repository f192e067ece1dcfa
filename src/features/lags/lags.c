#include "features/lags/lags.h"

#include <limits.h>
#include <stdlib.h>

Moment lags_moment(const Lags *lags, int row) {
  const int time = lags_time(lags, row);
  const int run = index_count_below(lags->ends, time + 1);
  return (Moment){time, run > 0 ? lags->ends.at[run - 1] : 0, lags->ends.at[run]};
}

int lags_stretch(const Lags *lags, Index rows) {
  const Moment first = lags_moment(lags, rows.at[0]);
  const int most = min_int(rows.count, first.end - first.time);
  int count = 1;
  while (count < most && lags_time(lags, rows.at[count]) == first.time + count) count++;
  return count;
}

static int clamped(long long value, int most) {
  return value < 0 ? 0 : value > most ? most : (int)value;
}

void lags_read(const Lags *lags, int channel, Moment from, int delay, int count, double centre,
               double factor, double *out) {
  const long long first = (long long)from.time - delay;
  const int inside = clamped(from.start - first, count), beyond = clamped(from.end - first, count);
  const double pad = (lags->pad[channel] - centre) * factor;
  const double *const values = column(lags->series, channel);
  for (int i = 0; i < inside; i++) out[i] = pad;
#pragma omp simd
  for (int i = inside; i < beyond; i++) out[i] = (values[first + i] - centre) * factor;
  for (int i = beyond; i < count; i++) out[i] = pad;
}

double *lags_origins(const Features *features) {
  const Lags *const lags = lags_of(features);
  double *const origins = NEW_ZEROED(double, lags->series.cols);
  int *const shortest = NEW(int, lags->series.cols);
  for (int c = 0; c < lags->series.cols; c++) shortest[c] = INT_MAX;
  for (int j = 0; j < features->cols; j++) {
    const int c = lags->channel[j], length = abs(lags->delays[lags->delay[j]]);
    if (length >= shortest[c]) continue;
    shortest[c] = length;
    origins[c] = feature_centre(features, j);
  }
  return origins;
}

typedef struct {
  const Lags *lags;
  const double *origins;
  Moment from;
  int delay;
  Matrix out;
} Channels;

static void read_channel(void *context, int c) {
  const Channels *const job = context;
  lags_read(job->lags, c, job->from, job->delay, job->out.rows, job->origins[c], 1,
            column(job->out, c));
}

void lags_read_channels(const Lags *lags, const double *origins, Moment from, int delay,
                        Matrix out) {
  Channels job = {lags, origins, from, delay, out};
  run_loops(read_channel, &job, out.cols, 4.0 * out.rows * out.cols);
}

const int *lags_grid(const Features *features) {
  const Lags *const lags = lags_of(features);
  if ((double)lags->series.cols * lags->delay_count != features->cols) return NULL;
  int *const grid = NEW(int, features->cols);
  for (int j = 0; j < features->cols; j++) grid[j] = -1;
  for (int j = 0; j < features->cols; j++) {
    const int cell = lags->delay[j] * lags->series.cols + lags->channel[j];
    if (grid[cell] >= 0) return NULL;
    grid[cell] = j;
  }
  return grid;
}

Reach lags_reach(const Features *spaces, int count) {
  Reach reach = {INT_MAX, INT_MIN};
  for (int s = 0; s < count; s++)
    for (int d = 0; d < lags_of(&spaces[s])->delay_count; d++) {
      reach.least = min_int(reach.least, lags_of(&spaces[s])->delays[d]);
      reach.most = max_int(reach.most, lags_of(&spaces[s])->delays[d]);
    }
  return reach;
}

typedef struct {
  Moment from;
  int count;
} Stretch;

typedef struct {
  const Lags *lags;
  const Stretch *at;
  int count;
} Stretches;

static void read_feature(const void *context, int col, double centre, double factor, Matrix out) {
  const Stretches *const stretches = context;
  const Lags *const lags = stretches->lags;
  double *values = out.data;
  for (const Stretch *s = stretches->at; s < stretches->at + stretches->count; s++) {
    lags_read(lags, lags->channel[col], s->from, lags->delays[lags->delay[col]], s->count, centre,
              factor, values);
    values += s->count;
  }
}

void lags_fill(const Features *features, Index rows, int first_col, const double *row_factors,
               Matrix out) {
  const Lags *const lags = lags_of(features);
  Stretch *const stretches = NEW(Stretch, rows.count);
  int count = 0;
  for (int first = 0; first < rows.count; first += stretches[count++].count)
    stretches[count] = (Stretch){lags_moment(lags, rows.at[first]),
                                 lags_stretch(lags, index_slice(rows, first, rows.count))};
  fill_by_columns(read_feature, &(Stretches){lags, stretches, count}, features, first_col,
                  row_factors, out);
}

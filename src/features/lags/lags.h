/* Features that are delayed copies of a time series' channels, read from the series itself. The
 * feature of channel c and delay d, in the row at time t, is series[t - d, c] if that time is in
 * the same run, and otherwise pad[c]. */
#ifndef MANYRIDGE_LAGS_H
#define MANYRIDGE_LAGS_H

#include "features/features.h"

typedef struct {
  Matrix series;          /* times x channels, run after run */
  const double *pad;      /* one per channel */
  Index ends;             /* for each run, the time that follows its last */
  const int *time_from_1; /* per row. R's own vector, which many spaces may share. */
  const int *delays;
  int delay_count;
  const int *channel, *delay; /* per feature: its column of `series`, and its index in `delays` */
} Lags;

static inline const Lags *lags_of(const Features *features) {
  return features->parts;
}

static inline int lags_time(const Lags *lags, int row) {
  return lags->time_from_1[row] - 1;
}

/* The time of a row, and the times [start, end) of its run. */
typedef struct {
  int time, start, end;
} Moment;
Moment lags_moment(const Lags *lags, int row);

/* How many of `rows`, from the first on, follow each other in time within one run. */
int lags_stretch(const Lags *lags, Index rows);

/* out = (value - centre) * factor, for one channel at `count` times that start `delay` before
 * `from`. */
void lags_read(const Lags *lags, int channel, Moment from, int delay, int count, double centre,
               double factor, double *out);

/* Features of one channel differ a little in their centres. Shortcuts read the channel about one
 * origin, and then allow for the rest. It is the centre at the shortest delay, which has the least
 * padding in it. */
double *lags_origins(const Features *features);

/* Fills `out` (times x channels) with every channel about its origin, as lags_read() does. */
void lags_read_channels(const Lags *lags, const double *origins, Moment from, int delay,
                        Matrix out);

/* The feature of each channel (rows) and delay (columns), or NULL unless each has exactly one. */
const int *lags_grid(const Features *features);

/* The least and the greatest delay of some spaces. */
typedef struct {
  int least, most;
} Reach;
Reach lags_reach(const Features *spaces, int count);

/* The `fill` of their Form. */
void lags_fill(const Features *features, Index rows, int first_col, const double *row_factors,
               Matrix out);

#endif

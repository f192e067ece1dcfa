#include "features/lags/shortcuts.h"

#include "core/tasks.h"
#include "features/lags/segments.h"

typedef struct {
  Segments segments;
  int core_rows, other_rows;
  const double *core_weights, *other_weights;
  Spread *cores; /* per channel */
  Spread *out;
} Survey;

static void survey_core(void *context, int channel) {
  const Survey *const survey = context;
  const Segments *const segments = &survey->segments;
  const Lags *const lags = lags_of(segments->spaces);
  double *const values = NEW(double, survey->core_rows);
  for (int s = 0, at = 0; s < segments->count; s++) {
    const Index rows = segments->at[s].rows;
    lags_read(lags, channel, lags_moment(lags, rows.at[0]), segments->reach.least,
              rows.count - segments->span, 0, 1, values + at);
    at += rows.count - segments->span;
  }
  survey->cores[channel] = spread_of(values, survey->core_weights, survey->core_rows);
}

/* The other rows are the loose ones, and then the edges of each segment. */
static void survey_feature(void *context, int col) {
  const Survey *const survey = context;
  const Segments *const segments = &survey->segments;
  const Lags *const lags = lags_of(segments->spaces);
  const int channel = lags->channel[col], delay = lags->delays[lags->delay[col]];
  const int head = delay - segments->reach.least, tail = segments->span - head;
  double *const values = NEW(double, survey->other_rows);
  features_read_raw(segments->spaces, col, segments->loose, values);
  for (int s = 0, at = segments->loose.count; s < segments->count; s++, at += segments->span) {
    const Index rows = segments->at[s].rows;
    Moment from = lags_moment(lags, rows.at[0]);
    lags_read(lags, channel, from, delay, head, 0, 1, values + at);
    from.time += rows.count - tail;
    lags_read(lags, channel, from, delay, tail, 0, 1, values + at + head);
  }
  survey->out[col] = spread_joined(survey->cores[channel],
                                   spread_of(values, survey->other_weights, survey->other_rows));
}

bool lag_spreads(const Features *features, const double *weights, Spread *out) {
  const int n = features->rows, channels = lags_of(features)->series.cols;
  const Segments segments = segments_find(features, 1, index_range(0, n), weights);
  if (segments.count == 0 || !route_allowed(ROUTE_FORM_SHORTCUTS)) return false;
  double *const core = NEW(double, n), *const other = NEW(double, n);
  Survey survey = {segments, 0, 0, core, other, NEW(Spread, channels), out};
  for (int i = 0; i < segments.loose.count; i++)
    other[survey.other_rows++] = segments.loose_factors[i];
  for (const Segment *segment = segments.at; segment < segments.at + segments.count; segment++) {
    for (int i = 0; i < segments.span; i++) other[survey.other_rows++] = segment->factor;
    for (int i = segments.span; i < segment->rows.count; i++)
      core[survey.core_rows++] = segment->factor;
  }
  run_loops(survey_core, &survey, channels, 4.0 * survey.core_rows * channels);
  run_loops(survey_feature, &survey, features->cols, 4.0 * survey.other_rows * features->cols);
  return true;
}

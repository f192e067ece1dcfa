#include "array/table.h"

#include <limits.h>
#include <math.h>

/* Elements to a task: enough to hide the cost of taking one. */
enum { TASK_ELEMENTS = 1 << 15 };

static double from_integer(int value) {
  return value == INT_MIN ? NAN : (double)value;
}

int table_task_columns(int rows) {
  return max_int(1, TASK_ELEMENTS / max_int(rows, 1));
}

typedef struct {
  Table table;
  Task task;
  void *context;
} ColumnTasks;

static void visit_columns(void *context, int item) {
  const ColumnTasks *const tasks = context;
  const int width = table_task_columns(tasks->table.rows);
  for (int col = item * width; col < min_int(tasks->table.cols, (item + 1) * width); col++) {
    void *const mark = scratch_mark();
    tasks->task(tasks->context, col);
    scratch_release(mark);
  }
}

void table_visit_columns(Table table, Task task, void *context, bool uses_blas, double work) {
  ColumnTasks tasks = {table, task, context};
  const int count = piece_count(table.cols, table_task_columns(table.rows));
  (uses_blas ? run_tasks : run_loops)(visit_columns, &tasks, count, work);
}

void matrix_visit_columns(Matrix a, Task task, void *context, double work) {
  table_visit_columns((Table){.rows = a.rows, .cols = a.cols}, task, context, false,
                      work * a.rows * a.cols);
}

void table_read(Table table, int col, Index rows, double centre, double factor, double *out) {
  const size_t start = (size_t)col * (size_t)table.rows;
  if (table.real) {
    const double *const values = table.real + start;
#pragma omp simd
    for (int i = 0; i < rows.count; i++) out[i] = (values[rows.at[i]] - centre) * factor;
  } else {
    const int *const values = table.integer + start;
    for (int i = 0; i < rows.count; i++)
      out[i] = (from_integer(values[rows.at[i]]) - centre) * factor;
  }
}

const double *table_column(Table table, int col, double *buffer) {
  const size_t start = (size_t)col * (size_t)table.rows;
  if (table.real) return table.real + start;
  for (int i = 0; i < table.rows; i++) buffer[i] = from_integer(table.integer[start + (size_t)i]);
  return buffer;
}

const double *unless_all_ones(const double *factors, int count) {
  bool all_ones = true;
  for (int i = 0; i < count && factors; i++) all_ones &= factors[i] == 1;
  return all_ones ? NULL : factors;
}

/* Sums about `origin`. They come out non-finite if any value is. */
static Spread spread_about(const double *values, const double *weights, int count, double origin) {
  double weight = 0, sum = 0, squares = 0;
#pragma omp simd reduction(+ : weight, sum, squares)
  for (int i = 0; i < count; i++) {
    const double deviation = values[i] - origin;
    weight += weights[i];
    sum += weights[i] * deviation;
    squares += weights[i] * deviation * deviation;
  }
  const double shift = weight > 0 ? sum / weight : 0;
  return (Spread){weight, origin + shift, squares - shift * sum, 0, 0};
}

bool is_rounding(double squares, double weight, double level) {
  /* A few dozen operations on a constant spread it by less than this fraction of its size. */
  const double rounding = 1e-14;
  return isfinite(squares) && sqrt(fmax(squares, 0)) <= rounding * fabs(level) * sqrt(weight);
}

/* The sums are first taken about a value of the data, so that a constant cancels exactly. */
static Spread finite_spread(const double *values, const double *weights, int count) {
  /* Past this ratio of squares about the start to squares about the mean, digits were lost. */
  const double outlier_ratio = 1e3;
  int first = 0;
  while (first < count && !(weights[first] > 0)) first++;
  const double origin = first < count ? values[first] : 0;
  Spread spread = spread_about(values, weights, count, origin);
  const double shift = spread.mean - origin;
  if (!(spread.weight * shift * shift <= outlier_ratio * spread.squares))
    spread = spread_about(values, weights, count, spread.mean);
  if (is_rounding(spread.squares, spread.weight, spread.mean)) spread.squares = 0;
  return spread;
}

Spread spread_of(const double *values, const double *weights, int count) {
  Spread spread = finite_spread(values, weights, count);
  if (isfinite(spread.squares)) return spread;
  void *const mark = scratch_mark();
  const Matrix kept = matrix_zeros(count, 2);
  int missing = 0, infinite = 0;
  for (int i = 0; i < count; i++) {
    missing += isnan(values[i]) != 0;
    infinite += isinf(values[i]) != 0;
    if (!isfinite(values[i])) continue;
    AT(kept, i, 0) = values[i];
    AT(kept, i, 1) = weights[i];
  }
  spread = finite_spread(column(kept, 0), column(kept, 1), count);
  spread.missing = missing;
  spread.infinite = infinite;
  scratch_release(mark);
  return spread;
}

Spread spread_joined(Spread a, Spread b) {
  /* The heavier part's mean is moved, so that a part of no weight changes nothing. */
  Spread both = a.weight >= b.weight ? a : b;
  const Spread lighter = a.weight >= b.weight ? b : a;
  both.missing += lighter.missing;
  both.infinite += lighter.infinite;
  if (!(lighter.weight > 0)) return both;
  const double difference = lighter.mean - both.mean,
               fraction = lighter.weight / (a.weight + b.weight);
  both.squares += lighter.squares + both.weight * fraction * difference * difference;
  both.mean += fraction * difference;
  both.weight += lighter.weight;
  if (is_rounding(both.squares, both.weight, both.mean)) both.squares = 0;
  return both;
}

typedef struct {
  Table table;
  const double *weights;
  Spread *out;
} Survey;

static void survey_column(void *context, int col) {
  const Survey *const survey = context;
  const Table table = survey->table;
  double *const buffer = table.real ? NULL : NEW(double, table.rows);
  survey->out[col] = spread_of(table_column(table, col, buffer), survey->weights, table.rows);
}

void table_spreads(Table table, const double *weights, Spread *out) {
  Survey survey = {table, weights, out};
  table_visit_columns(table, survey_column, &survey, false, (double)table.rows * table.cols);
}

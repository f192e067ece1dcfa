#include "analysis/runs.h"

#include <math.h>

const double *equal_weights(int count) {
  const Matrix ones = matrix_new(count, 1);
  matrix_fill(ones, 1);
  return ones.data;
}

void standardise_runs(double *values, Runs runs, const double *ones, bool scale) {
  for (int run = 0; run < runs.count; values += runs.sizes[run++]) {
    const Spread spread = spread_of(values, ones, runs.sizes[run]);
    const double sd = sqrt(spread.squares / fmax(spread.weight - 1, 1));
    const double factor = sd > 0 ? (scale ? 1 / sd : 1) : 0;
    for (int i = 0; i < runs.sizes[run]; i++) values[i] = (values[i] - spread.mean) * factor;
  }
}

typedef struct {
  Table table;
  Runs runs;
  const double *ones;
  bool scale;
  Matrix out;
} Scaling;

static void scale_column(void *context, int col) {
  const Scaling *const scaling = context;
  const Index rows = scaling->runs.rows;
  double *const values = NEW(double, rows.count);
  table_read(scaling->table, col, rows, 0, 1, values);
  standardise_runs(values, scaling->runs, scaling->ones, scaling->scale);
  for (int i = 0; i < rows.count; i++) AT(scaling->out, rows.at[i], col) = values[i];
}

void scale_table_runs(Table table, Runs runs, bool scale, Matrix out) {
  Scaling scaling = {table, runs, equal_weights(table.rows), scale, out};
  table_visit_columns(table, scale_column, &scaling, false, 3.0 * table.rows * table.cols);
}

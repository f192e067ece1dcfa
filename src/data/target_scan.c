#include "data/target_scan.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "array/checksum.h"
#include "cost/units.h"

/* An open-addressed table of the patterns seen; 0 marks a free slot. */
typedef struct {
  int *slots;
  size_t size;
} PatternTable;

static bool same_rows(Index a, Index b) {
  return a.count == b.count && memcmp(a.at, b.at, sizeof(int) * (size_t)a.count) == 0;
}

static int pattern_of(TargetScan *scan, PatternTable table, Index missing_rows) {
  if (missing_rows.count == 0) return 0;
  uint64_t hash = 0;
  for (int i = 0; i < missing_rows.count; i++)
    hash = (hash + (uint64_t)missing_rows.at[i] + 1) * 0x9E3779B97F4A7C15u;
  size_t slot = (size_t)(hash >> 32) % table.size;
  for (; table.slots[slot] != 0; slot = (slot + 1) % table.size)
    if (same_rows(scan->missing_rows[table.slots[slot]], missing_rows)) return table.slots[slot];
  int *const kept = NEW(int, missing_rows.count);
  memcpy(kept, missing_rows.at, sizeof(int) * (size_t)missing_rows.count);
  scan->missing_rows[scan->pattern_count] = (Index){kept, missing_rows.count};
  return table.slots[slot] = scan->pattern_count++;
}

static Index find_missing_rows(const double *values, const double *weights, int rows,
                               int *workspace) {
  int count = 0;
  for (int i = 0; i < rows; i++)
    if (isnan(values[i]) && weights[i] > 0) workspace[count++] = i;
  return (Index){workspace, count};
}

/* PLINK's code for a missing phenotype. */
static const double MISSING_CODE = -9;
/* Fewer other values do not show a distribution that the code could lie outside. */
static const int MIN_OTHER_VALUES = 10;
/* A tail rarely has an empty interval of this many standard deviations before its last value. */
static const double MIN_SEPARATION = 3;
/* Rounded data hit -9 once or twice by chance, but not more often than all other integers. */
static const int MIN_POINT_MASS = 3;

/* The count of -9 in rows of positive weight, or 0 if it is plausible as data. It is a code if it
 * is the only negative value, lies far below all others, or is a point mass in continuous data. */
static int count_missing_codes(const double *values, const double *weights, int rows) {
  int code_count = 0, other_count = 0, integer_count = 0;
  for (int i = 0; i < rows; i++)
    if (values[i] == MISSING_CODE) code_count += weights[i] > 0;
  if (code_count == 0) return 0;
  double minimum = INFINITY, mean = 0, squares = 0;
  for (int i = 0; i < rows; i++) {
    const double value = values[i], deviation = value - mean;
    if (value == MISSING_CODE || !isfinite(value) || weights[i] <= 0) continue;
    mean += deviation / ++other_count;
    squares += deviation * (value - mean);
    minimum = fmin(minimum, value);
    integer_count += value == floor(value);
  }
  if (other_count < MIN_OTHER_VALUES) return 0;
  const bool is_separated =
      minimum >= 0 || minimum - MISSING_CODE > MIN_SEPARATION * sqrt(squares / other_count);
  const bool is_point_mass = code_count >= MIN_POINT_MASS && code_count > integer_count;
  return is_separated || is_point_mass ? code_count : 0;
}

typedef struct {
  const Targets *y;
  TargetScan *scan;
  int first; /* the target in the first column of the loaded block */
  bool held_alike;
} Survey;

/* Leaves in `pattern` whether a target has a missing value. */
static void survey_tile(const void *context, Index tile) {
  const Survey *const survey = context;
  const Table table = survey->y->table;
  TargetScan *const scan = survey->scan;
  double *const buffer = NEW(double, table.rows);
  for (const int *t = tile.at; t < tile.at + tile.count; t++) {
    const double *const values = table_column(table, *t - survey->first, buffer);
    const Spread spread = spread_of(values, scan->weights, table.rows);
    const Spread scored =
        survey->held_alike ? spread : spread_of(values, scan->held_weights, table.rows);
    scan->mean[*t] = spread.mean;
    scan->variance[*t] = scored.weight > 0 ? scored.squares / scored.weight : 0;
    scan->infinite[*t] = spread.infinite;
    scan->missing_codes[*t] = count_missing_codes(values, scan->weights, table.rows);
    scan->pattern[*t] = spread.missing > 0;
  }
}

void scan_targets(Targets *y, TargetScan *scan) {
  const int rows = y->table.rows, width = targets_block(y);
  const PatternTable table = {NEW_ZEROED(int, 2 * (size_t)y->count + 1), 2 * (size_t)y->count + 1};
  const Index targets = index_range(0, y->count);
  double *const buffer = NEW(double, rows);
  int *const workspace = NEW(int, rows);
  Survey survey = {y, scan, 0,
                   memcmp(scan->weights, scan->held_weights, sizeof(double) * (size_t)rows) == 0};
  scan->missing_rows[0] = (Index){workspace, 0};
  scan->pattern_count = 1;
  for (; survey.first < y->count; survey.first += width) {
    const Index block = index_slice(targets, survey.first, width);
    targets_load(y, block);
    if (scan->checksums) table_checksums(y->table, scan->checksums + survey.first);
    visit_tiles(survey_tile, &survey, block, (TileSize){8 * table_task_columns(rows), MAX_WORKERS},
                2 * ELEMENT * rows);
    for (int t = 0; t < block.count; t++) {
      int *const pattern = &scan->pattern[block.at[t]];
      if (*pattern != 0)
        *pattern = pattern_of(
            scan, table,
            find_missing_rows(table_column(y->table, t, buffer), scan->weights, rows, workspace));
    }
  }
}

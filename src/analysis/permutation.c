#include "analysis/permutation.h"

#include <math.h>

#include "core/budget.h"
#include "core/tasks.h"

/* The permutations are drawn in rounds. After each, the columns that go on are tiled anew. */
enum { WIDEST_TILE = 16 * LANE, SHORTEST_ROUND = 2 * BATCH, LONGEST_ROUND = 999 };

/* The statistic is a sum of correlations. Two that are this close are tied, and a tie counts. */
static const double TIED = 1e-12;
/* A statistic that varies less than this between permutations varies by rounding alone. */
static const double LEAST_SPREAD = 1e-9;
/* A tile need not reach a checkpoint(), so it is kept to about a second. */
static const double TILE_WORK = 2e9;

typedef struct {
  const PermutationTest *test;
  Tally tally;
  Index going; /* positions in `test->columns` */
  int first, length, width;
  double *means, *factors; /* per column, to standardise it */
  Matrix maxima;           /* permutations of the round x workers */
} Round;

static void count_column(const Round *round, int at, double observed, const double *statistics) {
  int *const exceeded = &round->tally.exceeded[at];
  for (int s = 0; s < round->length && *exceeded < round->test->enough; s++) {
    *exceeded += statistics[s] >= observed - TIED;
    round->tally.drawn[at] = round->first + s + 1;
  }
}

static void standardise_column(const Round *round, int at, double observed,
                               const double *statistics) {
  double mean = observed;
  for (int s = 0; s < round->length; s++) mean += statistics[s];
  mean /= round->length + 1;
  double squares = (observed - mean) * (observed - mean);
  for (int s = 0; s < round->length; s++)
    squares += (statistics[s] - mean) * (statistics[s] - mean);
  const double spread = sqrt(squares / round->length);
  round->means[at] = mean;
  round->factors[at] = spread > LEAST_SPREAD ? 1 / spread : 0;
  round->tally.standardised[at] = (observed - TIED - mean) * round->factors[at];
}

static void raise_maxima(const Round *round, int at, const double *statistics) {
  double *const maxima = column(round->maxima, worker_id());
  for (int s = 0; s < round->length; s++) {
    const double value = (statistics[s] - round->means[at]) * round->factors[at];
    if (value > maxima[s]) maxima[s] = value;
  }
}

static void test_tile(void *context, int item) {
  const Round *const round = context;
  const PermutationTest *const test = round->test;
  const Index indices = index_slice(round->going, item * round->width, round->width);
  const Matrix observed = matrix_new(1, indices.count);
  const Matrix statistics = matrix_new(round->length, indices.count);
  tile_permute(tile_new(&test->views, index_take(test->columns, indices), observed), round->first,
               statistics);
  for (int j = 0; j < indices.count; j++) {
    const int at = indices.at[j];
    /* Shrinking the data's statistic is the same as widening all the others. */
    const double data = AT(observed, 0, j) / test->widen[test->columns.at[at]];
    count_column(round, at, data, column(statistics, j));
    if (!round->tally.maxima) continue;
    if (round->first == 0) standardise_column(round, at, data, column(statistics, j));
    raise_maxima(round, at, column(statistics, j));
  }
}

/* The covariates that each column makes a basis of for itself. */
static int count_own_terms(const Views *views) {
  return views->shared ? 0 : views->covariates.values.cols - views->covariates.factor.count;
}

static void run_round(Round *round) {
  const Views *const views = &round->test->views;
  const double rows = views->runs.rows.count, values = rows * views->count;
  const double work = values * round->length;
  /* A column's own sample takes about ten values per row, and two more for each term. */
  const double sample_doubles = views->shared ? 0 : rows * (10 + 2 * count_own_terms(views));
  const int fitting = budget_fit(
      BUDGET_TILES, (2 * values + sample_doubles + round->length) * job_threads(), WIDEST_TILE);
  const int even_share = LANE * piece_count(round->going.count, LANE * job_threads());
  round->width =
      LANE * max_int(1, (int)fmin(min_int(fitting, even_share), TILE_WORK / work) / LANE);
  const int tiles = piece_count(round->going.count, round->width);
  if (views->covariates.values.cols > 0)
    run_tasks(test_tile, round, tiles, 10 * work * round->going.count);
  else
    run_loops(test_tile, round, tiles, work * round->going.count);
}

static void run_round_with_maxima(Round *round) {
  matrix_fill(round->maxima, -INFINITY);
  run_round(round);
  for (int s = 0; s < round->length; s++) {
    double largest = -INFINITY;
    for (int w = 0; w < round->maxima.cols; w++) largest = fmax(largest, AT(round->maxima, s, w));
    round->tally.maxima[round->first + s] = largest;
  }
}

void count_permutations(const PermutationTest *test, Tally tally) {
  const int total = test->columns.count;
  int *const going = NEW(int, total);
  for (int j = 0; j < total; j++) going[j] = j;
  Round round = {.test = test, .tally = tally, .going = {going, total}, .first = test->from};
  if (tally.maxima) {
    round.means = NEW(double, total);
    round.factors = NEW(double, total);
    round.maxima = matrix_new(LONGEST_ROUND, MAX_WORKERS);
  }
  /* Most columns stop early, so the rounds start short and double. The maxima need every column. */
  const bool stopping = !tally.maxima && test->enough < test->to;
  /* Each round forms the columns' own bases again, at the cost of about a batch per term. */
  const int shortest = SHORTEST_ROUND + BATCH * count_own_terms(&test->views);
  for (; round.first < test->to && round.going.count > 0; round.first += round.length) {
    const int requested = stopping ? max_int(round.first, shortest) : LONGEST_ROUND;
    round.length = min_int(min_int(requested, LONGEST_ROUND), test->to - round.first);
    (tally.maxima ? run_round_with_maxima : run_round)(&round);
    if (!stopping) continue;
    int kept = 0;
    for (int j = 0; j < round.going.count; j++)
      if (tally.exceeded[going[j]] < test->enough) going[kept++] = going[j];
    round.going.count = kept;
  }
}

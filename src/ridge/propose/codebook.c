/* A candidate gives each space a level, the highest being 1. Few spaces take every combination of a
 * ladder of levels. Many take small subsets raised above a common background. */
#include "ridge/propose/codebook.h"

#include <math.h>
#include <stdbool.h>

/* Each candidate in use costs a decomposition. Pairs of spaces are worth more of them than larger
 * subsets are. */
enum { MOST_WITH_PAIRS = 500, MOST_WITH_SUBSETS = 200, MAX_LADDER_SPACES = 4, MAX_LEVELS = 5 };

/* Background k of the alternatives is k + 1 times so many decades below the raised space. */
static const double BACKGROUND_DECADES = 1.5;
enum { BACKGROUNDS = 4 };

typedef struct {
  int count;
  double levels[MAX_LEVELS];
} Ladder;

/* For 2, 3 and 4 spaces. */
static const Ladder LADDERS[] = {
    {5, {1, 0.42, 0.15, 0.04, 0.004}}, {5, {1, 0.45, 0.16, 0.035, 0.0005}}, {3, {1, 0.26, 0.003}}};

typedef struct {
  Matrix shares;
  double *levels;
} Builder;

static void add(Builder *builder) {
  const int spaces = builder->shares.rows;
  double total = 0;
  for (int s = 0; s < spaces; s++) total += builder->levels[s];
  double *const shares = column(builder->shares, builder->shares.cols);
  for (int s = 0; s < spaces; s++) shares[s] = builder->levels[s] / total;
  /* The second candidate keeps its index even if it equals the first. */
  for (int c = 0; c < builder->shares.cols && builder->shares.cols > 1; c++) {
    bool same = true;
    for (int s = 0; s < spaces && same; s++) same = AT(builder->shares, s, c) == shares[s];
    if (same) return;
  }
  builder->shares.cols++;
}

/* Every way to raise `count` of the spaces from `first` on to 1. */
static void add_subsets(Builder *builder, int first, int count) {
  if (count == 0) add(builder);
  for (int s = first; count > 0 && s < builder->shares.rows; s++) {
    const double before = builder->levels[s];
    builder->levels[s] = 1;
    add_subsets(builder, s + 1, count - 1);
    builder->levels[s] = before;
  }
}

static void add_raised(Builder *builder, int count, double background) {
  for (int s = 0; s < builder->shares.rows; s++) builder->levels[s] = background;
  add_subsets(builder, 0, count);
}

static void add_ladder(Builder *builder, const Ladder *ladder, int space, bool has_top) {
  if (space == builder->shares.rows) {
    if (has_top) add(builder);
    return;
  }
  for (int k = 0; k < ladder->count; k++) {
    builder->levels[space] = ladder->levels[k];
    add_ladder(builder, ladder, space + 1, has_top || k == 0);
  }
}

static void add_small_subsets(Builder *builder, double background) {
  const int spaces = builder->shares.rows;
  /* Among many spaces, one often stands out by chance, and needs a milder candidate to go to. */
  if (spaces >= MANY_SPACES) add_raised(builder, 1, sqrt(background));
  add_raised(builder, 1, background);
  add_raised(builder, 1, background / 5);
  add_raised(builder, 1, background / 100);
  double subsets = spaces;
  for (int count = 2; count < spaces; count++) {
    subsets *= (double)(spaces - count + 1) / count;
    if (builder->shares.cols + 2 * subsets > (count == 2 ? MOST_WITH_PAIRS : MOST_WITH_SUBSETS))
      return;
    add_raised(builder, count, background);
    add_raised(builder, count, background / 15);
  }
}

Matrix codebook_new(int spaces, const double *widths) {
  Builder builder = {matrix_new(spaces, MOST_WITH_PAIRS + 4 * spaces + 2), NEW(double, spaces)};
  builder.shares.cols = 0;
  add_raised(&builder, 0, 1);
  for (int s = 0; s < spaces; s++) builder.levels[s] = widths[s];
  add(&builder);
  if (spaces <= MAX_LADDER_SPACES)
    add_ladder(&builder, &LADDERS[spaces - 2], 0, false);
  else
    add_small_subsets(&builder, fmin(0.2, 1.8 / spaces));
  return builder.shares;
}

/* Among many spaces, a common background would be mostly spaces that do not matter. */
static int count_backgrounds(int spaces) {
  return spaces < MANY_SPACES ? BACKGROUNDS : 0;
}

Matrix list_alternatives(int spaces) {
  const Matrix shares = matrix_new(spaces, spaces * (1 + count_backgrounds(spaces)));
  for (int c = 0; c < shares.cols; c++) {
    const int k = c / spaces;
    matrix_fill(matrix_cols(shares, c, 1),
                k > 0 ? pow(10, -BACKGROUND_DECADES * (k + 1)) / spaces : 0);
    AT(shares, c % spaces, c) = 1.0 / spaces;
  }
  return shares;
}

int find_raised_space(int spaces, int space, double ratio) {
  const int k =
      min_int((int)round(-log10(ratio) / BACKGROUND_DECADES) - 1, count_backgrounds(spaces));
  return k > 0 ? k * spaces + space : -1;
}

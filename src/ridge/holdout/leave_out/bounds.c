#include "ridge/holdout/leave_out/bounds.h"

#include <float.h>

#include "core/tasks.h"

/* The roundings of a sum grow with the root of its length. These are allowed on top, for the steps
 * between the products. Together that is many times the usual error. */
static const double FIXED_ROUNDINGS = 16;
/* Under this, the entries of R y lose digits to the range of a float. */
static const double LEAST_TOP = (double)FLT_MIN / (double)FLT_EPSILON;

static double square(double x) {
  return x * x;
}

/* Also 0 for NaN. */
static double positive_part(double x) {
  return x > 0 ? x : 0;
}

/* The largest sum over a column, which no eigenvalue exceeds. */
static double inverse_norm(const Chunk *chunk, int alpha) {
  double norm = 0;
  for (SplitCursor at = first_split(chunk); at.size > 0; next_split(chunk, &at)) {
    const Matrix inverse = select_block(chunk->solvers, at, alpha);
    for (int j = 0; j < at.size; j++) {
      double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
      for (int i = 0; i < at.size; i++) sum += fabs(AT(inverse, i, j));
      norm = fmax(norm, sum);
    }
  }
  return norm;
}

typedef struct {
  const Pass *pass;
  const Margins *margins;
  const Filter *filter; /* the coarse one */
  Matrix fine, coarse;  /* the two filters' tables */
  bool is_relative;     /* each band's rounding is relative to its own largest factor */
} Measuring;

static void measure_alpha(void *context, int a) {
  const Measuring *const m = context;
  const Pass *const pass = m->pass;
  const double outside = pass->filter.less_identity;
  double top = outside, norm = 0;
  for (int i = 0; i < m->fine.rows; i++) top = fmax(top, outside + AT(m->fine, i, a));
  for (int i = 0; i < m->fine.rows; i++) {
    /* What lies outside the directions has the length 1 - |z|^2, and is left as it is by R. */
    AT(m->margins->tables, i, a) =
        square((outside + AT(m->fine, i, a)) / top) - outside / top / top;
    AT(m->margins->tables, i, m->fine.cols + a) =
        square((AT(m->coarse, i, a) - AT(m->fine, i, a)) / top);
  }
  const Matrix operands = matrix_cols(m->margins->tables, 2 * m->fine.cols + a, 1);
  matrix_fill(operands, 1);
  for (int b = 0; b < m->filter->band_count && m->is_relative; b++) {
    const Band band = m->filter->bands[b];
    matrix_fill(matrix_rows(operands, band.first, band.basis.rows),
                square(AT(m->fine, band.first, a) / top));
  }
  for (int c = 0; c < pass->op.chunk_count; c++)
    if (!chunk_is_singular(&pass->op.chunks[c]))
      norm = fmax(norm, inverse_norm(&pass->op.chunks[c], a));
  m->margins->tops[a] = top;
  m->margins->amplifications[a] = top > LEAST_TOP ? fmax(norm * top, 1) : INFINITY;
}

Margins margins_new(const Pass *pass, const Filter *coarse, bool is_exact) {
  const int n = pass->scoring->row_set->rows.count, alphas = pass->range.count;
  const int rank = pass->spectrum->rank;
  Margins margins = {.tops = NEW(double, alphas),
                     .amplifications = NEW(double, alphas),
                     .tables = matrix_new(rank, 3 * alphas),
                     .rounding = (double)FLT_EPSILON * (FIXED_ROUNDINGS + sqrt(n)),
                     .complete = pass->spectrum->complete};
  void *const mark = scratch_mark();
  int *const times = NEW_ZEROED(int, n), held = 0;
  double entries = 0;
  for (const Chunk *chunk = pass->op.chunks; chunk < pass->op.chunks + pass->op.chunk_count;
       chunk++) {
    for (int i = 0; i < chunk->positions.count; i++, held++)
      margins.overlap = max_int(margins.overlap, ++times[chunk->positions.at[i]]);
    entries += chunk->entries;
  }
  margins.partition = margins.overlap == 1 && held == n;
  Measuring measuring = {pass,
                         &margins,
                         coarse,
                         filter_table(&pass->filter, rank),
                         filter_table(coarse, rank),
                         is_exact && margins.complete};
  run_loops(measure_alpha, &measuring, alphas, entries * alphas);
  scratch_release(mark);
  return margins;
}

double get_typical_range(const Margins *margins) {
  const Matrix tables = margins->tables;
  const int alphas = tables.cols / 3;
  double range = 0;
  for (int a = 0; a < alphas; a++) {
    double missed = 0, operands = 0;
    for (int i = 0; i < tables.rows; i++) {
      missed += AT(tables, i, alphas + a) / tables.rows;
      operands += AT(tables, i, 2 * alphas + a) / tables.rows;
    }
    range = fmax(range, 4 * margins->amplifications[a] *
                            (sqrt(missed) + 2 * margins->rounding * sqrt(operands)));
  }
  return range;
}

Squares *squares_new(const Margins *margins, Single z) {
  const int alphas = margins->tables.cols / 3;
  Squares *const out = NEW(Squares, (size_t)alphas * (size_t)z.cols);
  void *const mark = scratch_mark();
  const Matrix energies = matrix_new(z.rows, z.cols);
  for (int t = 0; t < z.cols; t++) {
    const float *const from = single_column(z, t);
#pragma omp simd
    for (int i = 0; i < z.rows; i++) AT(energies, i, t) = square((double)from[i]);
  }
  const Matrix sums = product(margins->tables, TRANSPOSED, energies, PLAIN);
  for (int t = 0; t < z.cols; t++)
    for (int a = 0; a < alphas; a++)
      out[(size_t)t * (size_t)alphas + (size_t)a] =
          (Squares){.whole = AT(sums, a, t) + !margins->complete / square(margins->tops[a]),
                    .missed = AT(sums, alphas + a, t),
                    .operands = margins->complete ? AT(sums, 2 * alphas + a, t) : 1};
  scratch_release(mark);
  return out;
}

/* `side` is -1 for a lower bound, 1 for an upper one and 0 for an estimate. `known` is 1 to split
 * the error as the header does, and 0 to take all of it as excess. */
static double bound(const Margins *margins, int alpha, const Squares *squares, double known,
                    double side) {
  const double rounding = margins->rounding, amplification = margins->amplifications[alpha];
  const double e_rounding = rounding * sqrt(squares->operands);
  const double whole_doubt =
      2 * e_rounding * (margins->complete ? sqrt(squares->whole) + e_rounding : 1);
  const double solved = square(positive_part(
      sqrt(squares->solved) + side * rounding * amplification * sqrt(squares->filtered)));
  const double excess = solved - known * squares->filtered * (1 - side * rounding);
  /* The root of the excess is a norm, so an error in e moves it by no more than the error's own. */
  const double miss = sqrt(margins->overlap) * (sqrt(squares->missed) + e_rounding);
  const double doubt = sqrt(square(amplification) - known) * miss;
  /* A split that loses all of its directions leaves the error of e out of `solved`. */
  const double first = squares->whole + side * (whole_doubt + square(miss));
  if (!isfinite(excess + doubt)) return side > 0 ? INFINITY : known * positive_part(first);
  return known * positive_part(first) +
         square(positive_part(sqrt(positive_part(excess)) + side * doubt));
}

/* The plain bound is the tighter one where a fit is nearly perfect. */
double least_error(const Margins *margins, int alpha, const Squares *squares) {
  const double plain = bound(margins, alpha, squares, 0, -1);
  return margins->partition ? fmax(plain, bound(margins, alpha, squares, 1, -1)) : plain;
}

double most_error(const Margins *margins, int alpha, const Squares *squares) {
  const double plain = bound(margins, alpha, squares, 0, 1);
  return margins->partition ? fmin(plain, bound(margins, alpha, squares, 1, 1)) : plain;
}

double estimate_error(const Margins *margins, int alpha, const Squares *squares) {
  return bound(margins, alpha, squares, margins->partition, 0);
}

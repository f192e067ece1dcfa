/* A filter shrinks each coordinate z of spectrum.h by a factor f that depends on alpha. This
 * applies U diag(f) z for every alpha at the cost of a few products rather than one each.
 *
 * Within a band of neighbouring eigenvalues, the table f = alpha / (value + alpha), directions x
 * alphas, has low rank: it is the product of a band's `basis` and its rows of `mixing`, to a
 * relative tolerance in every entry. That is the same as changing each eigenvalue of K + alpha I by
 * the tolerance, so the error stays that small in what follows. */
#ifndef MANYRIDGE_ALPHA_FILTER_H
#define MANYRIDGE_ALPHA_FILTER_H

#include "core/budget.h"
#include "ridge/solve/spectrum.h"

typedef struct {
  const double *at;
  int count;
} Alphas;

/* FITTED gives predictions. RESIDUAL gives R y, where R takes targets to training residuals; if
 * the spectrum is not complete it gives (R - I) y, and the caller adds y. */
typedef enum { FITTED, RESIDUAL } FilterKind;

/* Relative tolerances for the entries of f. The first is for screening, which measures its error.
 * The next two are for the estimates of a curve and for scores, whose errors average out over rows
 * to a tenth of it or less. The last is for results that are the difference of two large ones. */
#define SCREEN_TOLERANCE 3e-3
#define ESTIMATE_TOLERANCE 3e-5
#define SCORE_TOLERANCE 2e-7
#define FINE_TOLERANCE 1e-11

typedef struct {
  int first;
  Matrix basis; /* directions x rank */
} Band;

typedef struct {
  const Band *bands;
  int band_count, alpha_count;
  Matrix mixing;      /* all bands' ranks x alphas; no rows when one band holds the table itself */
  bool less_identity; /* the result is (R - I) y, as FilterKind says */
  bool has_single_blocks; /* filter_blocks() may work in single precision */
} Filter;

Filter filter_new(const Spectrum *spectrum, Alphas alphas, FilterKind kind, double tolerance);
Filter filter_slice(const Filter *filter, int first_alpha, int count);

/* What the filter multiplies each coordinate by: directions x alphas. */
Matrix filter_table(const Filter *filter, int directions);

/* Coordinates z (directions x width) times each band's basis, ready for any rows. */
typedef struct {
  const Matrix *bands;
  int width;
} Expansion;
Expansion filter_expand(const Filter *filter, Matrix z);

/* `rows` is U' or P' on m rows: directions x m. Column a of the result is the m x width matrix for
 * alpha a. */
Matrix filter_apply(const Filter *filter, Matrix rows, Expansion expansion);

/* Column a of `out` becomes the m x m submatrix of R on these rows; only its lower triangle is
 * set. */
void filter_blocks(const Filter *filter, Matrix rows, Matrix out);

/* One alpha's matrix within such a result. */
static inline Matrix at_alpha(Matrix stacked, int alpha, int rows) {
  return matrix_view(column(stacked, alpha), rows, stacked.rows / max_int(rows, 1));
}

/* Targets to a tile, given the rows filtered at a time. */
TileSize filter_tile_size(const Filter *filter, const Spectrum *spectrum, int rows);

#endif

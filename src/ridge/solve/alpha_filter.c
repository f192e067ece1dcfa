#include "ridge/solve/alpha_filter.h"

#include "core/budget.h"
#include "core/job.h"
#include "core/tasks.h"
#include "cost/ridge/scoring_cost.h"
#include "linalg/eigen.h"
#include "linalg/products.h"

enum { MIN_BAND = 16, MAX_TILE = 96, BLOCK_STRIP = 64 };

typedef struct {
  const double *values;
  Alphas alphas;
  double tolerance;
  int *ends, count; /* the bands chosen so far */
} Banding;

/* The logarithm of the ratio of two directions' factors, at the alpha where it is largest. */
static double get_spread(const Banding *banding, int first, int last) {
  const double least = banding->alphas.at[0];
  return log((banding->values[last] + least) / (banding->values[first] + least));
}

/* The rank that a band is expected to need. The error of the best approximation falls by a fixed
 * factor per term, here in its limits for a narrow and a wide band. */
static double expected_rank(const Banding *banding, int first, int end) {
  const double pi = 3.14159265358979323846, spread = get_spread(banding, first, end - 1);
  const double per_term = fmax(log(16 / fmax(spread, 1e-16)), pi * pi / (spread + log(16)));
  return fmin(ceil(log(2 / banding->tolerance) / per_term), banding->alphas.count);
}

/* Where a band might be divided, or 0. It is halved, unless one step has most of its spread, as
 * there is above the null space. */
static int find_division(const Banding *banding, int first, int end) {
  const double least = banding->alphas.at[0];
  const double ratio = fmax(2, exp(get_spread(banding, first, end - 1) / 2));
  for (int i = first + 1; i < end; i++)
    if (banding->values[i] + least > ratio * (banding->values[i - 1] + least)) return i;
  return end - first >= 2 * MIN_BAND ? (first + end) / 2 : 0;
}

/* Divides the band while that saves operations, and returns those per row and target. */
static double choose_bands(Banding *banding, int first, int end) {
  /* Writing a term out and mixing it costs as much as this many directions. */
  const double overhead = 1.5 * banding->alphas.count + 30;
  const double whole = expected_rank(banding, first, end) * (end - first + overhead);
  const int before = banding->count, middle = find_division(banding, first, end);
  if (middle > 0) {
    const double lower = choose_bands(banding, first, middle);
    const double parts = lower + choose_bands(banding, middle, end);
    if (parts < whole) return parts;
  }
  banding->count = before;
  banding->ends[banding->count++] = end;
  return whole;
}

static Matrix shrinkage_table(const double *values, int count, Alphas alphas) {
  const Matrix table = matrix_new(count, alphas.count);
  for (int a = 0; a < alphas.count; a++)
    for (int i = 0; i < count; i++) AT(table, i, a) = shrinkage(values[i], alphas.at[a]);
  return table;
}

/* Cuts the band's table down to its basis, and fills the first rows of `mixing`. The first basis
 * vector is constant if `constant_first`. Both have capacity for one term more than alphas. */
static void factor_band(Band *band, Matrix mixing, double tolerance, bool constant_first) {
  const Matrix table = band->basis;
  const int count = table.rows, alphas = mixing.cols, most = min_int(count, alphas);
  const int lead = constant_first;
  void *const mark = scratch_mark();
  const Matrix scaled = matrix_clone(matrix_cols(table, 0, alphas));
  double *const least = NEW(double, alphas), *const singular = NEW(double, most);
  for (int a = 0; a < alphas; a++) {
    least[a] = AT(scaled, count - 1, a);
    double mean = 0;
    for (int i = 0; i < count && lead; i++) mean += AT(scaled, i, a) / count;
    for (int i = 0; i < count; i++) AT(scaled, i, a) = (AT(scaled, i, a) - mean) / least[a];
    AT(mixing, 0, a) = mean;
  }
  const Matrix left = matrix_new(count, most), right = matrix_new(most, alphas);
  singular_decomposition(scaled, left, singular, right);
  const double allowed = tolerance * sqrt((double)count * alphas / 4);
  int rank = 0;
  while (rank < most && singular[rank] > allowed) rank++;
  if (singular[0] * 1e-15 > allowed) {
    /* The band is too wide for the decomposition's own rounding: keep the table as it is. */
    rank = alphas;
    matrix_copy(matrix_clone(matrix_cols(table, 0, rank)), matrix_cols(table, lead, rank));
    matrix_fill(matrix_rows(mixing, 0, lead + rank), 0);
    matrix_add_diagonal(matrix_rows(mixing, lead, rank), 1);
  } else {
    matrix_scale_rows(right, singular);
    matrix_scale_cols(right, least);
    matrix_copy(matrix_cols(left, 0, rank), matrix_cols(table, lead, rank));
    matrix_copy(matrix_rows(right, 0, rank), matrix_rows(mixing, lead, rank));
  }
  matrix_fill(matrix_cols(table, 0, lead), 1);
  scratch_release(mark);
  band->basis.cols = lead + rank;
}

static Filter direct_filter(const Spectrum *spectrum, Alphas alphas, FilterKind kind) {
  Band *const band = NEW(Band, 1);
  const bool less_identity = kind == RESIDUAL && !spectrum->complete;
  *band = (Band){.basis = shrinkage_table(spectrum->values, spectrum->rank, alphas)};
  if (kind == FITTED || less_identity)
    for (int a = 0; a < alphas.count; a++)
      for (int i = 0; i < spectrum->rank; i++)
        AT(band->basis, i, a) = (less_identity ? -1 : 1) * gain(spectrum->values[i], alphas.at[a]);
  return (Filter){band, 1, alphas.count, matrix_view(NULL, 0, alphas.count), less_identity, false};
}

Filter filter_new(const Spectrum *spectrum, Alphas alphas, FilterKind kind, double tolerance) {
  const int finite = spectrum->finite, capacity = alphas.count + 1;
  if (finite < 2 * MIN_BAND || alphas.count < 3) return direct_filter(spectrum, alphas, kind);
  Banding banding = {spectrum->values, alphas, tolerance, NEW(int, finite), 0};
  if (!choose_banded_filter(choose_bands(&banding, 0, finite), finite, alphas.count))
    return direct_filter(spectrum, alphas, kind);
  route_note(ROUTE_BANDED_FILTER);
  const bool less_identity = kind == RESIDUAL && !spectrum->complete;
  Band *const bands = NEW(Band, banding.count + 1);
  const Matrix mixing = matrix_new(banding.count * capacity + 1, alphas.count);
  int count = 0, terms = 0;
  for (int first = 0; count < banding.count; first = banding.ends[count++]) {
    const double *const values = spectrum->values + first;
    const Matrix basis = matrix_new(banding.ends[count] - first, capacity);
    matrix_copy(shrinkage_table(values, basis.rows, alphas), basis);
    bands[count] = (Band){.first = first, .basis = basis};
    factor_band(&bands[count], matrix_rows(mixing, terms, capacity), tolerance, less_identity);
    const int rank = bands[count].basis.cols;
    /* The gain is value / alpha times the shrinkage. */
    if (kind == FITTED) matrix_scale_rows(bands[count].basis, values);
    for (int a = 0; a < alphas.count; a++) {
      if (kind == FITTED) vector_scale(&AT(mixing, terms, a), rank, 1 / alphas.at[a]);
      if (less_identity) AT(mixing, terms, a) -= 1;
    }
    terms += rank;
  }
  if (spectrum->rank > finite && (kind == FITTED || less_identity)) {
    bands[count] = (Band){.first = finite, .basis = matrix_new(spectrum->rank - finite, 1)};
    matrix_fill(bands[count++].basis, 1);
    matrix_fill(matrix_rows(mixing, terms++, 1), less_identity ? -1 : 1);
  }
  return (Filter){bands, count, alphas.count, matrix_rows(mixing, 0, terms), less_identity, false};
}

Filter filter_slice(const Filter *filter, int first_alpha, int count) {
  Filter slice = *filter;
  slice.alpha_count = count;
  slice.mixing = matrix_cols(filter->mixing, first_alpha, count);
  if (filter->mixing.rows == 0) {
    Band *const band = NEW(Band, 1);
    *band = (Band){.basis = matrix_cols(filter->bands->basis, first_alpha, count)};
    slice.bands = band;
  }
  return slice;
}

Matrix filter_table(const Filter *filter, int directions) {
  if (filter->mixing.rows == 0) return filter->bands->basis;
  const Matrix table = matrix_zeros(directions, filter->alpha_count);
  for (int b = 0, term = 0; b < filter->band_count; term += filter->bands[b++].basis.cols) {
    const Band *const band = &filter->bands[b];
    multiply(1, band->basis, PLAIN, matrix_rows(filter->mixing, term, band->basis.cols), PLAIN, 0,
             matrix_rows(table, band->first, band->basis.rows));
  }
  return table;
}

Expansion filter_expand(const Filter *filter, Matrix z) {
  Matrix *const expanded = NEW(Matrix, filter->band_count);
  size_t size = 0;
  for (int b = 0; b < filter->band_count; b++)
    size += (size_t)filter->bands[b].basis.rows * (size_t)filter->bands[b].basis.cols;
  double *next = NEW(double, size *(size_t)z.cols);
  for (int b = 0; b < filter->band_count; b++) {
    const Matrix basis = filter->bands[b].basis;
    expanded[b] = matrix_view(next, basis.rows, basis.cols * z.cols);
    for (int k = 0; k < basis.cols; k++)
      for (int t = 0; t < z.cols; t++, next += basis.rows) {
        const double *const from = column(z, t) + filter->bands[b].first;
#pragma omp simd
        for (int i = 0; i < basis.rows; i++) next[i] = AT(basis, i, k) * from[i];
      }
  }
  return (Expansion){expanded, z.cols};
}

/* How many entries of every term to mix in one product. */
static int mixed_entries(const Filter *filter) {
  const int each = max_int(1, filter->mixing.rows * filter->alpha_count);
  return SMALL_LINE * max_int(1, get_small_product() / SMALL_LINE / each);
}

static void apply_into(const Filter *filter, Matrix rows, Expansion expansion, Matrix out) {
  void *const mark = scratch_mark();
  const bool mixed = filter->mixing.rows > 0;
  const Matrix terms = mixed ? matrix_new(out.rows, filter->mixing.rows) : out;
  for (int b = 0, term = 0; b < filter->band_count; b++) {
    const Band *const band = &filter->bands[b];
    multiply(1, matrix_rows(rows, band->first, band->basis.rows), TRANSPOSED, expansion.bands[b],
             PLAIN, 0, matrix_view(column(terms, term), rows.cols, expansion.bands[b].cols));
    term += band->basis.cols;
  }
  for (int first = 0, step = mixed_entries(filter); mixed && first < out.rows; first += step) {
    const int count = min_int(step, out.rows - first);
    multiply(1, matrix_rows(terms, first, count), PLAIN, filter->mixing, PLAIN, 0,
             matrix_rows(out, first, count));
  }
  scratch_release(mark);
}

Matrix filter_apply(const Filter *filter, Matrix rows, Expansion expansion) {
  const Matrix out = matrix_new(rows.cols * expansion.width, filter->alpha_count);
  apply_into(filter, rows, expansion, out);
  return out;
}

typedef struct {
  const Filter *filter;
  Matrix rows, out;
  int width;
} Blocks;

/* Fills some columns of every alpha's submatrix of R, from the diagonal down. */
static void fill_strip(void *context, int strip) {
  const Blocks *const blocks = context;
  const int m = blocks->rows.cols, first = strip * blocks->width, below = m - first;
  const int width = min_int(blocks->width, below);
  const Expansion expansion =
      filter_expand(blocks->filter, matrix_cols(blocks->rows, first, width));
  const Matrix values =
      filter_apply(blocks->filter, matrix_cols(blocks->rows, first, below), expansion);
  for (int a = 0; a < values.cols; a++) {
    const Matrix block = at_alpha(blocks->out, a, m);
    matrix_copy(at_alpha(values, a, below), matrix_block(block, first, first, below, width));
    matrix_add_diagonal(matrix_block(block, first, first, width, width),
                        blocks->filter->less_identity);
  }
}

/* One alpha's table has one sign, so its submatrix is a symmetric product: half the work. */
static void fill_by_roots(const Filter *filter, Matrix rows, Matrix out) {
  void *const mark = scratch_mark();
  const Matrix scaled = matrix_new(rows.rows, rows.cols),
               roots = matrix_clone(filter->bands->basis);
  for (int i = 0; i < roots.rows; i++) roots.data[i] = sqrt(fabs(roots.data[i]));
  for (int j = 0; j < rows.cols; j++) {
#pragma omp simd
    for (int i = 0; i < rows.rows; i++) AT(scaled, i, j) = roots.data[i] * AT(rows, i, j);
  }
  multiply_self(filter->less_identity ? -1 : 1,
                matrix_prepare(scaled, rows.cols, filter->has_single_blocks), TRANSPOSED, 0, out);
  matrix_add_diagonal(out, filter->less_identity);
  scratch_release(mark);
}

void filter_blocks(const Filter *filter, Matrix rows, Matrix out) {
  if (rows.cols == 1 && filter->mixing.rows == 0) {
    for (int a = 0; a < filter->alpha_count; a++) {
      const double *const factors = column(filter->bands->basis, a);
      double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
      for (int i = 0; i < rows.rows; i++) sum += factors[i] * rows.data[i] * rows.data[i];
      AT(out, 0, a) = sum + filter->less_identity;
    }
    return;
  }
  if (filter->alpha_count == 1 && filter->mixing.rows == 0) {
    fill_by_roots(filter, rows, at_alpha(out, 0, rows.cols));
    return;
  }
  Blocks blocks = {filter, rows, out, even_size(rows.cols, BLOCK_STRIP)};
  run_tasks(fill_strip, &blocks, piece_count(rows.cols, blocks.width),
            5.0 * rows.rows * rows.cols * rows.cols);
}

TileSize filter_tile_size(const Filter *filter, const Spectrum *spectrum, int rows) {
  double each = (double)rows * (filter->mixing.rows + 2 * filter->alpha_count) +
                spectrum->vectors.cols + spectrum->rank;
  for (int b = 0; b < filter->band_count; b++)
    each += (double)filter->bands[b].basis.rows * filter->bands[b].basis.cols;
  return budget_tile(each, MAX_TILE);
}

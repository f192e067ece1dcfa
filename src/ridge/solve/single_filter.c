#include "ridge/solve/single_filter.h"

SingleFilter single_filter_new(Filter filter) {
  SingleFilter single = {.filter = filter,
                         .bases = NEW(Single, filter.band_count),
                         .mixing = single_of(filter.mixing)};
  for (int b = 0; b < filter.band_count; b++) {
    single.bases[b] = single_of(filter.bands[b].basis);
    single.terms += single.bases[b].cols;
  }
  return single;
}

SingleFilter single_filter_slice(const SingleFilter *single, int first_alpha, int count) {
  SingleFilter slice = *single;
  slice.filter.alpha_count = count;
  if (single->mixing.rows > 0) {
    slice.mixing = single_block(single->mixing, 0, first_alpha, single->mixing.rows, count);
    return slice;
  }
  slice.bases = NEW(Single, 1);
  *slice.bases = single_block(*single->bases, 0, first_alpha, single->bases->rows, count);
  slice.terms = count;
  return slice;
}

SingleExpansion single_filter_expand(const SingleFilter *single, Single z) {
  Single *const expanded = NEW(Single, single->filter.band_count);
  for (int b = 0; b < single->filter.band_count; b++) {
    const Single basis = single->bases[b];
    expanded[b] = single_new(basis.rows, basis.cols * z.cols);
    for (int j = 0; j < expanded[b].cols; j++) {
      const float *const from = single_column(z, j % z.cols) + single->filter.bands[b].first;
      const float *const factors = single_column(basis, j / z.cols);
      float *const to = single_column(expanded[b], j);
#pragma omp simd
      for (int i = 0; i < basis.rows; i++) to[i] = factors[i] * from[i];
    }
  }
  return (SingleExpansion){expanded, z.cols};
}

Single single_filter_apply(const SingleFilter *single, Single rows, SingleExpansion expansion) {
  const int m = rows.rows;
  const int entries = m * expansion.width, alphas = single->filter.alpha_count;
  const bool mixed = single->mixing.rows > 0;
  const Single out = single_new(entries, alphas);
  const Single terms = mixed ? single_new(entries, single->terms) : out;
  const Single by_row = {terms.data, m, expansion.width * single->terms, m};
  for (int b = 0, col = 0; b < single->filter.band_count; col += expansion.bands[b++].cols)
    single_multiply(single_block(rows, 0, single->filter.bands[b].first, m, single->bases[b].rows),
                    expansion.bands[b], single_block(by_row, 0, col, m, expansion.bands[b].cols));
  if (mixed) single_multiply(terms, single->mixing, out);
  return out;
}

double *normalise_columns(Matrix a) {
  double *const lengths = NEW(double, a.cols);
  for (int t = 0; t < a.cols; t++) {
    lengths[t] = sqrt(vector_dot(column(a, t), column(a, t), a.rows));
    if (lengths[t] > 0) vector_scale(column(a, t), a.rows, 1 / lengths[t]);
  }
  return lengths;
}

#include "features/imputed.h"

#include <math.h>

typedef struct {
  Features values;
  const double *means;
} Imputed;

static void impute_column(const void *means, int col, double centre, double factor, Matrix out) {
  const double mean = ((const double *)means)[col];
  double *const values = out.data;
#pragma omp simd
  for (int i = 0; i < out.rows; i++)
    values[i] = ((isnan(values[i]) ? mean : values[i]) - centre) * factor;
}

static void fill_imputed(const Features *features, Index rows, int first_col,
                         const double *row_factors, Matrix out) {
  const Imputed *const imputed = features->parts;
  features_fill(&imputed->values, rows, first_col, NULL, out);
  fill_by_columns(impute_column, imputed->means, features, first_col, row_factors, out);
}

Features features_imputed(Features values, const double *means) {
  static const Form IN_MEMORY = {.fill = fill_imputed};
  static const Form IN_FILE = {.fill = fill_imputed, .in_file = true};
  Imputed *const parts = NEW(Imputed, 1);
  *parts = (Imputed){values, means};
  return (Features){.rows = values.rows,
                    .cols = values.cols,
                    .form = values.form->in_file ? &IN_FILE : &IN_MEMORY,
                    .parts = parts};
}

#include "convert/features.h"

#include <math.h>

#include "core/job.h"
#include "features/file_panels.h"
#include "features/imputed.h"
#include "features/lags/form.h"
#include "features/sparse/form.h"
#include "kernel/inducing_features.h"

static Features as_lagged(SEXP x, int rows, int cols) {
  const Matrix series = as_matrix(field(x, "series")), given = as_matrix(field(x, "delays"));
  /* Any delay longer than the series gives only padding. */
  int *const delays = NEW(int, given.rows);
  for (int d = 0; d < given.rows; d++)
    delays[d] = (int)fmax(-series.rows, fmin(given.data[d], series.rows));
  Lags *const lags = NEW(Lags, 1);
  *lags = (Lags){.series = series,
                 .pad = REAL_RO(field(x, "pad")),
                 .ends = {INTEGER_RO(field(x, "ends")), Rf_length(field(x, "ends"))},
                 .time_from_1 = INTEGER_RO(field(x, "time")),
                 .delays = delays,
                 .delay_count = given.rows,
                 .channel = as_index(field(x, "channel")).at,
                 .delay = as_index(field(x, "delay")).at};
  return features_of_lags(rows, cols, lags);
}

static Features as_inducing(SEXP x, int rows, int cols) {
  Inducing *const inducing = NEW(Inducing, 1);
  *inducing = (Inducing){as_kernel_basis(x),
                         {.root = as_matrix(field(x, "root")),
                          .means = REAL_RO(field(x, "means")),
                          .variance = real_field(x, "variance"),
                          .least = real_field(x, "least")}};
  return features_of_inducing(rows, cols, inducing);
}

static Features as_imputed(SEXP x, int rows, int cols) {
  (void)rows;
  (void)cols;
  return features_imputed(as_raw_features(field(x, "values")), REAL_RO(field(x, "means")));
}

static Features as_sparse(SEXP x, int rows, int cols) {
  const SparseParts parts = {INTEGER_RO(field(x, "starts")), INTEGER_RO(field(x, "rows")),
                             REAL_RO(field(x, "values"))};
  return features_of_sparse(rows, cols, parts);
}

/* The value of read_stored() in R/features-stored.R. A saved fit holds `x`, so `x` holds no code.
 */
static SEXP read_block(SEXP x, Index rows, Index columns) {
  SEXP home = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("manyridge"))));
  SEXP at_rows = PROTECT(wrap_index(rows)), at_columns = PROTECT(wrap_index(columns));
  SEXP threads = PROTECT(Rf_ScalarInteger(job_threads()));
  SEXP call = PROTECT(Rf_lang5(Rf_install("read_stored"), x, at_rows, at_columns, threads));
  SEXP block = Rf_eval(call, home);
  UNPROTECT(6);
  return block;
}

static void fill_stored(const Features *features, Index rows, int first_col,
                        const double *row_factors, Matrix out) {
  const Index all = index_range(0, rows.count), columns = index_range(first_col, out.cols);
  const int width = file_panel_size(out.cols, rows.count);
  for (int first = 0; first < out.cols; first += width) {
    const Index part = index_slice(columns, first, width);
    SEXP block = PROTECT(read_block((SEXP)features->parts, rows, part));
    const Features read =
        features_of_table(as_table(block), features->centre ? features->centre + part.at[0] : NULL,
                          features->factor ? features->factor + part.at[0] : NULL);
    features_fill(&read, all, 0, row_factors, matrix_cols(out, first, part.count));
    UNPROTECT(1);
  }
}

/* Any task might ask for a block, so all of them run on the main thread. */
static Features as_stored(SEXP x, int rows, int cols) {
  static const Form STORED = {.fill = fill_stored, .in_file = true};
  job_keep_tasks_on_main_thread();
  return (Features){.rows = rows, .cols = cols, .form = &STORED, .parts = x};
}

Features as_raw_features(SEXP x) {
  if (TYPEOF(x) != VECSXP) return features_of_table(as_table(x), NULL, NULL);
  static const char *const FORMS[] = {"lagged", "inducing", "stored", "imputed", "sparse"};
  static Features (*const CONVERTERS[])(SEXP, int, int) = {as_lagged, as_inducing, as_stored,
                                                           as_imputed, as_sparse};
  const int *const dim = INTEGER_RO(field(x, "dim"));
  return CONVERTERS[OPTION_FIELD(x, "form", FORMS)](x, dim[0], dim[1]);
}

Features as_features(SEXP list, const char *name) {
  Features features = as_raw_features(field(list, name));
  features.centre = REAL_RO(field(list, "centre"));
  features.factor = REAL_RO(field(list, "factor"));
  return features;
}

static void call_kernel_function(void *function, Index left_rows, Index right_rows, Matrix out) {
  SEXP left = PROTECT(wrap_index(left_rows));
  SEXP right = PROTECT(wrap_index(right_rows));
  SEXP call = PROTECT(Rf_lang3(function, left, right));
  matrix_copy(as_matrix(PROTECT(Rf_eval(call, R_BaseEnv))), out);
  UNPROTECT(4);
}

Kernel as_kernel(SEXP pair) {
  static const char *const KINDS[] = {
      [KERNEL_LINEAR] = "linear",           [KERNEL_RBF] = "rbf",
      [KERNEL_MATERN] = "matern",           [KERNEL_POLYNOMIAL] = "polynomial",
      [KERNEL_SIGMOID] = "sigmoid",         [KERNEL_COSINE] = "cosine",
      [KERNEL_PRECOMPUTED] = "precomputed", [KERNEL_FUNCTION] = "function"};
  const KernelKind kind = (KernelKind)OPTION_FIELD(pair, "kind", KINDS);
  const bool has_gamma = kind == KERNEL_POLYNOMIAL || kind == KERNEL_SIGMOID;
  return (Kernel){.kind = kind,
                  .additive = flag_field(pair, "additive"),
                  .variance = real_field(pair, "variance"),
                  .matern =
                      kind == KERNEL_MATERN ? new_matern(real_field(pair, "nu")) : (Matern){0},
                  .degree = kind == KERNEL_POLYNOMIAL ? real_field(pair, "degree") : 0,
                  .gamma = has_gamma ? real_field(pair, "gamma") : 0,
                  .coef0 = has_gamma ? real_field(pair, "coef0") : 0,
                  .left = as_features(pair, "left"),
                  .right = as_features(pair, "right"),
                  .evaluate = call_kernel_function,
                  .context = kind == KERNEL_FUNCTION ? field(pair, "evaluate") : NULL};
}

KernelBasis as_kernel_basis(SEXP list) {
  const Kernel kernel = as_kernel(field(list, "pair"));
  if (kernel.kind == KERNEL_FUNCTION) job_keep_tasks_on_main_thread();
  return (KernelBasis){kernel, as_index(field(list, "points")), false};
}

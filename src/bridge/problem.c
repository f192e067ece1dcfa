#include "bridge/problem.h"

#include "bridge/storage.h"
#include "core/budget.h"
#include "core/job.h"

Design as_design(SEXP list) {
  SEXP pairs = field(list, "pairs"), grams = field(list, "grams");
  Design design = {.row_count = Rf_length(field(list, "root_weights")),
                   .spaces = int_field(list, "spaces"),
                   .rows = as_index(field(list, "rows")),
                   .root_weights = REAL_RO(field(list, "root_weights")),
                   .terms = as_matrix(field(list, "terms")),
                   .intercept = flag_field(list, "intercept"),
                   .floors = REAL_RO(field(list, "floors")),
                   .roundings = REAL_RO(field(list, "roundings"))};
  if (is_given(list, "packed")) {
    design.packed_column = int_field(field(list, "packed"), "column") - 1;
    design.packed_count = Rf_length(field(field(list, "packed"), "names"));
  }
  Features *const features = NEW(Features, design.spaces);
  for (int s = 0; s < Rf_length(pairs); s++) {
    features[s] = as_kernel(VECTOR_ELT(pairs, s)).right;
    design.feature_count += features[s].cols;
    design.features = features;
  }
  if (is_given(list, "eliminated")) {
    SEXP eliminated = field(list, "eliminated");
    const int space = design.eliminated_space = int_field(eliminated, "space") - 1;
    design.eliminated_levels = (Levels){
        features[space].cols, as_index(field(eliminated, "of_row")).at, design.root_weights};
    design.feature_count -= features[space].cols;
    features[space] = (Features){0};
  }
  Matrix *const matrices = NEW_ZEROED(Matrix, design.spaces);
  Features *const thin = NEW_ZEROED(Features, design.spaces);
  design.thin = thin;
  for (int s = 0; s < Rf_length(grams); s++) {
    /* A thin space has its pair in the place of a matrix. */
    SEXP gram = VECTOR_ELT(grams, s);
    if (TYPEOF(gram) == VECSXP)
      thin[s] = as_kernel(gram).right;
    else
      matrices[s] = as_matrix(gram);
    design.grams = matrices;
  }
  return design;
}

Splits as_splits(SEXP list) {
  if (list == R_NilValue) return (Splits){NULL, 0};
  const int count = Rf_length(field(list, "test_sizes"));
  const int *const test_sizes = INTEGER_RO(field(list, "test_sizes"));
  const int *const train_sizes = INTEGER_RO(field(list, "train_sizes"));
  const int *test = as_index(field(list, "test")).at, *train = as_index(field(list, "train")).at;
  Split *const splits = NEW(Split, count);
  for (int k = 0; k < count; k++) {
    const bool complement = train_sizes[k] == NA_INTEGER;
    splits[k] = (Split){.train = {train, complement ? 0 : train_sizes[k]},
                        .test = {test, test_sizes[k]},
                        .complement = complement,
                        .id = k};
    train += splits[k].train.count;
    test += splits[k].test.count;
  }
  return (Splits){splits, count};
}

static Levels as_levels(SEXP list) {
  if (list == R_NilValue) return (Levels){0};
  return (Levels){int_field(list, "count"), as_index(field(list, "of_row")).at,
                  REAL_RO(field(list, "entries"))};
}

/* From the list that prepare_body() made. */
static RowSet as_row_set(SEXP prepared, const Design *design, Splits splits) {
  RowSet row_set = {
      .design = design,
      .rows = design->rows,
      .splits = splits,
      .basis = basis_of(as_levels(field(prepared, "levels")), as_matrix(field(prepared, "basis"))),
      .to_terms = as_matrix(field(prepared, "to_terms")),
      .aliased = as_matrix(field(prepared, "aliased"))};
  row_set.terms = terms_of_basis(row_set.basis.cols);
  if (is_primal(design)) row_set.cross = as_matrix(field(prepared, "cross"));
  if (is_given(prepared, "rotation")) row_set.rotation = as_matrix(field(prepared, "rotation"));
  if (splits.count == 0 || !is_given(prepared, "test_crosses")) return row_set;
  Matrix *const crosses = NEW(Matrix, splits.count);
  for (int k = 0; k < splits.count; k++)
    crosses[k] = as_matrix(VECTOR_ELT(field(prepared, "test_crosses"), k));
  job_reserve((double)splits.count * row_set.cross.rows * row_set.cross.cols);
  row_set.test_crosses = crosses;
  return row_set;
}

Problem *as_problem(SEXP args) {
  SEXP targets = field(args, "targets"), patterns = field(targets, "missing_rows");
  Problem *const problem = NEW(Problem, 1);
  problem->design = as_design(field(args, "design"));
  problem->row_set =
      as_row_set(field(args, "prepared"), &problem->design, as_splits(field(args, "splits")));
  Index *const missing_rows = NEW_ZEROED(Index, Rf_length(patterns) + 1);
  for (int k = 0; k < Rf_length(patterns); k++)
    missing_rows[k + 1] = as_index(VECTOR_ELT(patterns, k));
  problem->targets = as_index(field(targets, "active"));
  problem->y = as_source(targets, problem->design.row_count);
  problem->y.design = &problem->design;
  problem->y.centre = REAL_RO(field(targets, "centre"));
  problem->y.variance = REAL_RO(field(targets, "variance"));
  problem->y.pattern = INTEGER_RO(field(targets, "pattern"));
  problem->y.missing_rows = missing_rows;
  return problem;
}

Penalties as_penalties(SEXP list) {
  const Index candidate = as_index(field(list, "candidate"));
  return (Penalties){as_matrix(field(list, "candidates")), (int *)candidate.at,
                     as_matrix(field(list, "alpha")).data, candidate.count};
}

SEXP wrap_penalties(const Penalties *penalties) {
  SEXP out = PROTECT(new_list((const char *[]){"candidates", "candidate", "alpha", ""}));
  set_field(out, "candidates", wrap_matrix(penalties->candidates));
  set_field(out, "candidate", wrap_index((Index){penalties->candidate, penalties->count}));
  double *const alpha = add_reals(out, "alpha", penalties->count);
  for (int t = 0; t < penalties->count; t++) alpha[t] = penalties->alpha[t];
  UNPROTECT(1);
  return out;
}

Matrix add_missing_matrix(SEXP list, const char *name, int rows, int cols) {
  const Matrix a = add_matrix(list, name, rows, cols);
  matrix_fill(a, NA_REAL);
  return a;
}

static void write_missing(const MatrixFile *file, Index targets) {
  void *const mark = scratch_mark();
  const Matrix missing =
      matrix_new(file->rows, budget_fit(BUDGET_BLOCK, file->rows, targets.count));
  matrix_fill(missing, NA_REAL);
  for (int first = 0; first < targets.count; first += missing.cols)
    matrix_file_write(file, index_slice(targets, first, missing.cols), missing);
  scratch_release(mark);
}

Refit new_refit(Problem *problem, SEXP args, SEXP out) {
  const Design *const design = &problem->design;
  const int count = problem->y.count;
  const int height = is_primal(design) ? design->feature_count + design->eliminated_levels.count
                                       : design->row_count;
  Refit refit = {.y = &problem->y,
                 .terms = add_missing_matrix(out, "terms", design_term_count(design), count),
                 .coefs = matrix_view(NULL, height, 0)};
  const Index unfitted = index_without(index_range(0, count), problem->targets);
  if (is_given(args, "coef_file")) {
    refit.file = as_matrix_file(field(args, "coef_file"));
    write_missing(refit.file, unfitted);
    return refit;
  }
  refit.coefs = add_matrix(out, "coefs", height, count);
  for (int t = 0; t < unfitted.count; t++)
    matrix_fill(matrix_cols(refit.coefs, unfitted.at[t], 1), NA_REAL);
  return refit;
}

Schedule new_schedule(Problem *problem, SEXP args, SEXP out) {
  const int count = problem->y.count;
  Schedule schedule = {.base = problem->row_set,
                       .y = &problem->y,
                       .targets = problem->targets,
                       .gammas = as_matrix(field(args, "gammas")),
                       .settings = NEW_ZEROED(Setting, count)};
  if (!flag_field(args, "refit")) return schedule;
  schedule.refit = NEW(Refit, 1);
  *schedule.refit = new_refit(problem, args, out);
  schedule.refit->penalties = penalties_new(schedule.gammas, count);
  schedule.refit->divisors = NEW(double, count);
  return schedule;
}

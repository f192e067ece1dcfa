/* Entry points that score candidates and choose among them. */
#include "bridge/entries.h"
#include "bridge/problem.h"
#include "ridge/propose/codebook.h"
#include "ridge/search/adaptive.h"
#include "ridge/search/bfgs.h"
#include "ridge/search/cross_validation.h"
#include "ridge/search/searches.h"

static Alphas as_alphas(SEXP alphas) {
  return (Alphas){REAL_RO(alphas), Rf_length(alphas)};
}

static void add_alphas(SEXP list, Alphas alphas) {
  double *const values = add_reals(list, "alphas", alphas.count);
  for (int a = 0; a < alphas.count; a++) values[a] = alphas.at[a];
}

static SEXP wrap_choices(const Choice *choices, int count) {
  SEXP out =
      PROTECT(new_list((const char *[]){"candidate", "alpha", "score", "error", "edge", ""}));
  int *const candidate = add_ints(out, "candidate", count), *const edge =
                                                                add_ints(out, "edge", count);
  double *const alpha = add_reals(out, "alpha", count), *const score =
                                                            add_reals(out, "score", count);
  double *const error = add_reals(out, "error", count);
  for (int t = 0; t < count; t++) {
    const Choice choice = choices[t];
    candidate[t] = choice.candidate + 1;
    edge[t] = choice.edge;
    alpha[t] = choice.made ? choice.penalty : NA_REAL;
    score[t] = choice.made && !ISNAN(choice.score) ? choice.score : NA_REAL;
    error[t] = choice.made && !ISNAN(choice.error) ? choice.error : NA_REAL;
  }
  UNPROTECT(1);
  return out;
}

static SearchOutputs add_outputs(const SearchContext *search, SEXP args, SEXP out) {
  const Schedule *const schedule = &search->schedule;
  const int alphas = schedule->alphas.count, candidates = schedule->gammas.cols,
            count = schedule->y->count;
  const bool pooled = flag_field(args, "pooled"), path = flag_field(args, "path");
  SearchOutputs outputs = {.choices = pooled ? NULL : NEW_ZEROED(Choice, count)};
  if (path) outputs.path = add_missing_matrix(out, "path", alphas, count);
  if (!pooled) return outputs;
  if (path) outputs.errors = add_missing_matrix(out, "errors", alphas, count);
  outputs.sums = add_matrix(out, "sums", alphas + 2, candidates);
  outputs.by_split = add_matrix(out, "by_split", alphas + 1,
                                search->one_se ? candidates * schedule->base.splits.count : 0);
  matrix_fill(outputs.sums, 0);
  matrix_fill(outputs.by_split, 0);
  return outputs;
}

static Adaptive as_adaptive(SEXP args) {
  if (!is_given(args, "adaptive")) return (Adaptive){.variance = 0};
  SEXP list = field(args, "adaptive"), repeats = field(list, "repeats");
  return (Adaptive){as_matrix(field(list, "shares")),
                    real_field(list, "variance"),
                    {as_index(field(repeats, "earlier")), as_index(field(repeats, "later"))},
                    !is_given(args, "alphas")};
}

/* Adds the grid of `alphas` to `out`. The search is in scratch memory, since its parts point at
 * each other. */
static SearchContext *new_search(Problem *problem, SEXP args, SEXP out) {
  SearchContext *const search = NEW(SearchContext, 1);
  *search = (SearchContext){new_schedule(problem, args, out), metric_field(args),
                            .adaptive = as_adaptive(args)};
  Schedule *const schedule = &search->schedule;
  schedule->method = &CROSS_VALIDATION;
  schedule->context = search;
  if (is_given(args, "alphas"))
    schedule->alphas = as_alphas(field(args, "alphas"));
  else
    set_default_grid(schedule, REAL_RO(field(args, "reference")));
  add_alphas(out, schedule->alphas);
  return search;
}

SEXP search_body(SEXP args) {
  Problem *const problem = as_problem(args);
  SEXP out = PROTECT(new_list((const char *[]){"alphas", "choices", "path", "errors", "sums",
                                               "by_split", "terms", "coefs", "routes", ""}));
  const SearchEntry *const entry = find_search(string_field(args, "search"));
  if (!entry) refuse_field("search", "names no known option");
  SearchContext *const search = new_search(problem, args, out);
  search->one_se = flag_field(args, "one_se");
  search->schedule.unit_duals = flag_field(args, "unit_duals");
  search->schedule.has_shared_output = flag_field(args, "pooled");
  const SearchOutputs outputs = search->outputs = add_outputs(search, args, out);
  entry->run(search);
  mark_missing(outputs.path);
  mark_missing(outputs.errors);
  if (outputs.choices) set_field(out, "choices", wrap_choices(outputs.choices, problem->y.count));
  set_field(out, "routes", wrap_routes());
  UNPROTECT(2);
  return out;
}

/* One choice for all targets, from sums that R has added up over the workers. */
SEXP choose_pooled_body(SEXP args) {
  const Matrix sums = as_matrix(field(args, "sums")), by_split = as_matrix(field(args, "by_split"));
  const Alphas alphas = as_alphas(field(args, "alphas"));
  const int splits = by_split.cols / sums.cols;
  Choice choice = {0};
  for (int c = 0; c < sums.cols; c++) {
    const Curve curve =
        pooled_curve(alphas, column(sums, c), matrix_cols(by_split, c * splits, splits));
    choice_consider(&choice, c, &curve);
  }
  return wrap_choices(&choice, 1);
}

SEXP codebook_body(SEXP args) {
  SEXP widths = field(args, "widths");
  SEXP out = PROTECT(new_list((const char *[]){"shares", "alternatives", ""}));
  set_field(out, "shares", wrap_matrix(codebook_new(Rf_length(widths), REAL_RO(widths))));
  set_field(out, "alternatives", wrap_matrix(list_alternatives(Rf_length(widths))));
  UNPROTECT(1);
  return out;
}

SEXP repeats_body(SEXP args) {
  SEXP pairs = field(args, "pairs");
  Features *const columns = NEW(Features, Rf_length(pairs) + 1);
  for (int s = 0; s < Rf_length(pairs); s++)
    columns[s] = as_features(VECTOR_ELT(pairs, s), "right");
  columns[Rf_length(pairs)] = features_of_table(as_table(field(args, "terms")), NULL, NULL);
  const Repeats repeats =
      repeats_find(columns, Rf_length(pairs) + 1, as_index(field(args, "rows")));
  SEXP out = PROTECT(new_list((const char *[]){"earlier", "later", ""}));
  set_field(out, "earlier", wrap_index(repeats.earlier));
  set_field(out, "later", wrap_index(repeats.later));
  UNPROTECT(1);
  return out;
}

SEXP pool_steps_body(SEXP args) {
  Problem *const problem = as_problem(args);
  SEXP out = PROTECT(new_list((const char *[]){"alphas", "sums", "start", ""}));
  const PooledSteps pooled = pool_steps(new_search(problem, args, out));
  set_field(out, "sums", wrap_matrix(pooled.sums));
  SEXP start =
      set_field(out, "start",
                new_list((const char *[]){"noise", "information", "fold_traces", "alphas", ""}));
  *add_reals(start, "noise", 1) = pooled.level.noise;
  set_field(start, "information", wrap_matrix(pooled.level.information));
  set_field(start, "fold_traces", wrap_matrix(pooled.level.fold_traces));
  add_alphas(start, pooled.alphas);
  UNPROTECT(2);
  return out;
}

SEXP propose_pooled_body(SEXP args) {
  SEXP start = field(args, "start");
  const PooledSteps pooled = {noise_level_new(real_field(start, "noise"),
                                              as_matrix(field(start, "information")),
                                              as_matrix(field(start, "fold_traces"))),
                              as_alphas(field(start, "alphas")), as_matrix(field(args, "sums"))};
  Alphas alphas = as_alphas(field(args, "alphas"));
  const Index candidates = propose_pooled(as_matrix(field(args, "shares")), pooled, &alphas);
  SEXP out = PROTECT(new_list((const char *[]){"candidates", "alphas", ""}));
  set_field(out, "candidates", wrap_index(candidates));
  add_alphas(out, alphas);
  UNPROTECT(1);
  return out;
}

SEXP square_targets_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const Metric *const metric = metric_field(args);
  const int n = problem->design.row_count;
  SEXP out = PROTECT(new_list((const char *[]){"sums", "counted", "perfect", ""}));
  double *const factors = NEW(double, problem->y.count);
  double *const counted = add_reals(out, "counted", 1), *const perfect =
                                                            add_reals(out, "perfect", 1);
  *counted = *perfect = 0;
  for (int t = 0; t < problem->targets.count; t++) {
    const int target = problem->targets.at[t];
    const ScoreUnits units = metric_units(metric, problem->y.variance[target]);
    factors[target] = units.factor;
    *counted += units.factor > 0;
    *perfect += units.factor * units.perfect;
  }
  targets_square(&problem->y, problem->targets, factors, add_matrix(out, "sums", n, n));
  UNPROTECT(2);
  return out;
}

/* Steps the gradient search on, between rounds of validation. */
SEXP descend_body(SEXP args) {
  const Matrix gradient = as_matrix(field(args, "gradient"));
  const double *const scores = REAL_RO(field(args, "scores"));
  const double tolerance = real_field(args, "tolerance");
  const int spaces = gradient.rows, count = gradient.cols;
  SEXP out = PROTECT(new_list((const char *[]){"state", "trial", "accepted", "finished", ""}));
  const Matrix state = add_matrix(out, "state", bfgs_state_size(spaces), count);
  const Matrix trial = add_matrix(out, "trial", spaces, count);
  int *const accepted = LOGICAL(set_field(out, "accepted", Rf_allocVector(LGLSXP, count)));
  int *const finished = LOGICAL(set_field(out, "finished", Rf_allocVector(LGLSXP, count)));
  matrix_fill(state, 0);
  if (is_given(args, "state")) matrix_copy(as_matrix(field(args, "state")), state);
  matrix_copy(as_matrix(field(args, "trial")), trial);
  for (int c = 0; c < count; c++) {
    const Move move = bfgs_step(column(state, c), spaces, scores[c], column(gradient, c), tolerance,
                                column(trial, c));
    accepted[c] = move.accepted;
    finished[c] = move.finished;
  }
  UNPROTECT(1);
  return out;
}

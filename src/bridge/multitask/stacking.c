/* Entry points of multitask and stacked fits. */
#include "bridge/entries.h"
#include "bridge/problem.h"
#include "ridge/multitask/components.h"
#include "ridge/multitask/setting_weights.h"
#include "ridge/multitask/space_weights.h"
#include "ridge/multitask/stack.h"

SEXP weigh_settings_body(SEXP args) {
  const Matrix errors = as_matrix(field(args, "errors"));
  SEXP out = PROTECT(new_list((const char *[]){"weights", ""}));
  weigh_settings(errors, as_matrix(field(args, "row_counts")).data,
                 as_matrix(field(args, "votes")).data,
                 add_matrix(out, "weights", errors.rows, errors.cols));
  UNPROTECT(1);
  return out;
}

SEXP learn_components_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const RowSet *const row_set = &problem->row_set;
  const int rows = problem->design.row_count, rank = int_field(args, "rank");
  const int sets = 1 + piece_count(row_set->splits.count, get_split_batch_size(row_set));
  SEXP out = PROTECT(new_list((const char *[]){"features", "components", "gamma", ""}));
  const Components components = {add_matrix(out, "features", rows, rank * sets),
                                 add_matrix(out, "components", rows, rank),
                                 add_reals(out, "gamma", problem->design.spaces)};
  matrix_copy(as_matrix(field(args, "gamma")),
              matrix_view(components.gamma, problem->design.spaces, 1));
  learn_components(row_set, &problem->y, problem->targets, &components);
  UNPROTECT(2);
  return out;
}

static Stack as_stack(Problem *problem, SEXP args) {
  const Matrix shrinkages = as_matrix(field(args, "shrinkages"));
  return (Stack){&problem->row_set,
                 &problem->y,
                 problem->targets,
                 as_matrix(field(args, "features")),
                 int_field(args, "rank"),
                 {shrinkages.data, shrinkages.rows},
                 is_given(args, "weights") ? as_matrix(field(args, "weights")) : (Matrix){0}};
}

static Validation new_validation(Problem *problem, SEXP args, Matrix predictions) {
  const int count = problem->y.count;
  const Penalties penalties = as_penalties(field(args, "penalties"));
  return (Validation){.y = &problem->y,
                      .penalties = penalties,
                      .gammas = penalties_gammas(&penalties),
                      .metric = metric_field(args),
                      .scores = NEW(double, count),
                      .errors = NEW(double, count),
                      .predictions = predictions,
                      .counts = NEW_ZEROED(ScoreCount, count)};
}

SEXP validate_stack_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const Stack stack = as_stack(problem, args);
  const int count = problem->y.count, rows = problem->design.row_count;
  const int models = 1 + stack.shrinkages.count;
  const Validation own = new_validation(problem, args, matrix_new(rows, count));
  SEXP out = PROTECT(new_list((const char *[]){"values", ""}));
  const Matrix values =
      add_matrix(out, "values", stack.weights.data ? rows : models * models, count);
  validate_stack(&stack, &own, values);
  mark_missing(values);
  UNPROTECT(2);
  return out;
}

SEXP refit_stack_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const Stack stack = as_stack(problem, args);
  const int count = problem->y.count;
  SEXP out = PROTECT(new_list((const char *[]){"terms", "loadings", ""}));
  const Refit refit = {
      .y = &problem->y,
      .terms = add_missing_matrix(out, "terms", design_term_count(&problem->design), count),
      .coefs = add_missing_matrix(out, "loadings", stack.rank, count)};
  refit_stack(&stack, &refit);
  UNPROTECT(2);
  return out;
}

SEXP weigh_spaces_body(SEXP args) {
  SEXP list = field(args, "models");
  const int count = Rf_length(list);
  if (count == 0) refuse_field("models", "is empty");
  SpaceModel *const models = NEW(SpaceModel, count);
  Matrix predictions = {0};
  for (int s = 0; s < count; s++) {
    Problem *const problem = as_problem(VECTOR_ELT(list, s));
    if (s == 0) predictions = matrix_new(problem->design.row_count, problem->y.count);
    models[s] =
        (SpaceModel){&problem->row_set, new_validation(problem, VECTOR_ELT(list, s), predictions)};
  }
  SEXP out = PROTECT(new_list((const char *[]){"weights", "errors", "routes", ""}));
  const Matrix errors = add_matrix(out, "errors", 1, predictions.cols);
  weigh_spaces(models, flag_field(args, "is_pooled"),
               add_matrix(out, "weights", count, predictions.cols), errors.data);
  mark_missing(errors);
  set_field(out, "routes", wrap_routes());
  UNPROTECT(count + 1);
  return out;
}

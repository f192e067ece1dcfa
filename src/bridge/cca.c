/* Entry points of Gaussian-process CCA. R/cca-*.R are the other side. */
#include "analysis/view_correlation.h"
#include "bridge/entries.h"
#include "cca/forms.h"
#include "cca/predict.h"
#include "cca/problem.h"
#include "cca/relevance/column_swap.h"
#include "cca/relevance/dependence.h"
#include "cca/relevance/scale_likelihood.h"
#include "convert/features.h"
#include "core/job.h"

static const char *const PATHS[] = {[PATH_DUAL] = "dual",
                                    [PATH_ITERATIVE] = "iterative",
                                    [PATH_DENSE] = "dense",
                                    [PATH_LBFGS] = "lbfgs"};

static View as_view(SEXP basis) {
  View view = {as_kernel_basis(basis), flag_field(basis, "may_be_indefinite"),
               flag_field(basis, "uneven")};
  view.basis.primal = flag_field(basis, "primal");
  return view;
}

static Encoder add_encoder(SEXP encoders, int view, const KernelBasis *basis, int columns) {
  SEXP out =
      SET_VECTOR_ELT(encoders, view, new_list((const char *[]){"coef", "weights", "offsets", ""}));
  const int features = basis->kernel.kind == KERNEL_LINEAR ? basis->kernel.left.cols : 0;
  return (Encoder){add_matrix(out, "coef", basis_size(basis), columns),
                   add_matrix(out, "weights", features, columns),
                   add_reals(out, "offsets", columns)};
}

static Regression as_regression(SEXP list) {
  return (Regression){as_matrix(field(list, "roots")).data, as_matrix(field(list, "basis"))};
}

static CcaProblem as_cca_problem(SEXP args, int number) {
  static const char *const SOLVERS[] = {[false] = "eigen", [true] = "lbfgs"};
  SEXP fit = VECTOR_ELT(field(args, "fits"), number);
  const int views = Rf_length(field(fit, "bases"));
  View *const view = NEW(View, views);
  Regression *const regressions = is_given(fit, "regressions") ? NEW(Regression, views) : NULL;
  for (int i = 0; i < views; i++) {
    view[i] = as_view(VECTOR_ELT(field(fit, "bases"), i));
    if (regressions) regressions[i] = as_regression(VECTOR_ELT(field(fit, "regressions"), i));
  }
  return (CcaProblem){.views = views,
                      .components = int_field(args, "components"),
                      .view = view,
                      .sample = {as_index(field(fit, "rows")), real_field(fit, "freedom"),
                                 real_field(fit, "view_freedom"), regressions},
                      .alphas = as_matrix(field(args, "alphas")),
                      .lbfgs = OPTION_FIELD(args, "solver", SOLVERS),
                      .max_iterations = int_field(args, "max_iter"),
                      .tolerance = real_field(args, "tol"),
                      .capacity = real_field(args, "capacity")};
}

SEXP cca_requirements_body(SEXP args) {
  const CcaProblem problem = as_cca_problem(args, 0);
  const CcaRequirements requirements = cca_requirements(&problem);
  SEXP out = PROTECT(new_list((const char *[]){"doubles", "work", "order", ""}));
  *add_reals(out, "doubles", 1) = requirements.doubles;
  *add_reals(out, "work", 1) = requirements.work;
  int order = 0;
  for (int view = 0; view < problem.views; view++)
    order = max_int(order, basis_size(&problem.view[view].basis));
  *add_ints(out, "order", 1) = order;
  UNPROTECT(1);
  return out;
}

static CcaAnswer add_answer(SEXP answers, int number, const CcaProblem *problem) {
  const int views = problem->views, settings = problem->alphas.cols;
  SEXP out =
      SET_VECTOR_ELT(answers, number,
                     new_list((const char *[]){"encoders", "ranks", "indefinite", "values",
                                               "converged", "path", "routes", "required", ""}));
  const CcaAnswer answer = {.encoders = NEW(Encoder, views),
                            .ranks = add_ints(out, "ranks", views),
                            .indefinite = add_ints(out, "indefinite", views),
                            .values = add_matrix(out, "values", problem->components, settings)};
  SEXP encoders = set_field(out, "encoders", Rf_allocVector(VECSXP, views));
  for (int view = 0; view < views; view++)
    answer.encoders[view] =
        add_encoder(encoders, view, &problem->view[view].basis, problem->components * settings);
  return answer;
}

/* Gives an answer for each of the `fits`, with the routes of them all. If memory was insufficient
 * for one, its `required` is the doubles that it would take, and the rest is undefined. */
SEXP cca_solve_body(SEXP args) {
  const int count = Rf_length(field(args, "fits"));
  CcaProblem *const problems = NEW(CcaProblem, count);
  CcaAnswer *const answers = NEW(CcaAnswer, count);
  SEXP all = PROTECT(Rf_allocVector(VECSXP, count));
  for (int i = 0; i < count; i++) {
    problems[i] = as_cca_problem(args, i);
    answers[i] = add_answer(all, i, &problems[i]);
  }
  solve_cca(problems, count, answers);
  for (int i = 0; i < count; i++) {
    SEXP out = VECTOR_ELT(all, i);
    if (!answers[i].solved)
      *add_reals(out, "required", 1) = feature_form_requirements(&problems[i]).doubles;
    set_field(out, "routes", wrap_routes());
    set_field(out, "converged", Rf_ScalarLogical(answers[i].converged));
    set_field(out, "path", Rf_mkString(PATHS[answers[i].path]));
  }
  UNPROTECT(1);
  return all;
}

/* basis(rows) coef - offsets */
SEXP cca_encode_body(SEXP args) {
  const KernelBasis basis = as_view(field(args, "basis")).basis;
  const Index rows = as_index(field(args, "rows"));
  const Matrix coef = as_matrix(field(args, "coef"));
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, rows.count, coef.cols));
  const Matrix scores = matrix_view(REAL(out), rows.count, coef.cols);
  matrix_fill(scores, 0);
  progress_stage(1, basis_row_work(&basis, coef.cols) * rows.count);
  basis_times(&basis, rows, coef, scores);
  matrix_subtract_row(scores, REAL_RO(field(args, "offsets")));
  UNPROTECT(1);
  return out;
}

SEXP cca_sd_body(SEXP args) {
  const View view = as_view(field(args, "basis"));
  const Kernel among_points = as_kernel(field(args, "among_points"));
  const Kernel among_rows = as_kernel(field(args, "among_rows"));
  const Index rows = as_index(field(args, "rows"));
  SEXP out = PROTECT(Rf_allocVector(REALSXP, rows.count));
  const double *const roots = is_given(args, "roots") ? as_matrix(field(args, "roots")).data : NULL;
  posterior_sd(&view, &among_points, &among_rows, rows, real_field(args, "alpha"), roots,
               REAL(out));
  UNPROTECT(1);
  return out;
}

SEXP cca_correlations_body(SEXP args) {
  const int views = Rf_length(field(args, "scores"));
  Matrix *const scores = NEW(Matrix, views);
  for (int view = 0; view < views; view++)
    scores[view] = as_matrix(VECTOR_ELT(field(args, "scores"), view));
  SEXP out = PROTECT(Rf_allocVector(REALSXP, scores[0].cols));
  mean_correlations(scores, views, as_matrix(field(args, "weights")).data,
                    int_field(args, "least_rows"), flag_field(args, "about_zero"), REAL(out));
  UNPROTECT(1);
  return out;
}

SEXP cca_loadings_body(SEXP args) {
  const Features unit = as_features(args, "x");
  const Matrix scores = as_matrix(field(args, "scores")), out = matrix_new(unit.cols, scores.cols);
  correlate_features(&unit, scores, as_matrix(field(args, "weights")).data, out);
  return wrap_matrix(out);
}

SEXP cca_dependence_body(SEXP args) {
  const Regression regression = as_regression(field(args, "regression"));
  const Matrix ranks = as_matrix(field(args, "ranks")), out = matrix_new(ranks.cols, 1);
  strongest_dependence(&regression, ranks, as_matrix(field(args, "partners")),
                       int_field(args, "degree"), out.data);
  return wrap_matrix(out);
}

SEXP cca_scale_loss_body(SEXP args) {
  const ScaleModel model = {as_regression(field(args, "regression")),
                            as_kernel(field(args, "pair")), as_matrix(field(args, "pooled")),
                            as_matrix(field(args, "targets"))};
  const Matrix logs = as_matrix(field(args, "logs"));
  SEXP out = PROTECT(new_list((const char *[]){"loss", "gradient", ""}));
  const double loss = scale_loss(&model, logs.data, add_reals(out, "gradient", logs.rows));
  *add_reals(out, "loss", 1) = loss;
  UNPROTECT(1);
  return out;
}

SEXP cca_score_changes_body(SEXP args) {
  const ColumnSwaps swaps = {.basis = as_view(field(args, "basis")).basis,
                             .coef = as_matrix(field(args, "coef")),
                             .rows = as_index(field(args, "rows")),
                             .donors = as_index(field(args, "donors")),
                             .columns = as_index(field(args, "columns"))};
  const int shuffles = swaps.donors.count / swaps.rows.count;
  const int width = swaps.coef.cols * shuffles * swaps.columns.count;
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, swaps.rows.count, width));
  score_changes(&swaps, matrix_view(REAL(out), swaps.rows.count, width));
  UNPROTECT(1);
  return out;
}

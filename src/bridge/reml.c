/* Entry points for the restricted likelihood. */
#include "bridge/entries.h"
#include "bridge/problem.h"
#include "core/job.h"
#include "ridge/multitrait/errors.h"
#include "ridge/multitrait/factors.h"
#include "ridge/multitrait/maximum.h"
#include "ridge/reml/estimate.h"
#include "ridge/sweep/supports.h"

/* The first spectrum of a candidate is the cheapest, and is refined as the likelihood needs. */
static void run_reml(Problem *problem, const RemlContext *reml, SEXP args, SEXP out) {
  const double any_alpha = INFINITY;
  Schedule schedule = new_schedule(problem, args, out);
  schedule.method = &RESTRICTED_LIKELIHOOD;
  schedule.context = reml;
  schedule.alphas = (Alphas){&any_alpha, 1};
  schedule.unit_duals = true;
  run_by_supports(&schedule);
  set_field(out, "routes", wrap_routes());
}

SEXP reml_maximum_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const int count = problem->y.count, parts = problem->design.spaces + 1;
  SEXP out = PROTECT(new_list(
      (const char *[]){"variances", "share_errors", "log_likelihood", "null_log_likelihood",
                       "is_converged", "autocorrelations", "terms", "coefs", "routes", ""}));
  const RemlContext reml = {
      .sizes = as_matrix(field(args, "sizes")),
      .max_steps = int_field(args, "max_steps"),
      .variances = add_missing_matrix(out, "variances", parts, count),
      .share_errors = add_missing_matrix(out, "share_errors", parts, count),
      .log_likelihood = add_reals(out, "log_likelihood", count),
      .null_log_likelihood = add_reals(out, "null_log_likelihood", count),
      .is_converged = LOGICAL(set_field(out, "is_converged", Rf_allocVector(LGLSXP, count))),
      .autocorrelations = add_reals(out, "autocorrelations", count),
      .single_ratios = matrix_zeros(parts, count)};
  for (int t = 0; t < count; t++) {
    reml.log_likelihood[t] = reml.null_log_likelihood[t] = reml.autocorrelations[t] = NA_REAL;
    reml.is_converged[t] = true;
  }
  run_reml(problem, &reml, args, out);
  mark_missing(reml.share_errors);
  UNPROTECT(2);
  return out;
}

/* `support` is the number of candidates that a target's posterior effectively rests on. */
SEXP reml_posterior_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const int count = problem->y.count, parts = problem->design.spaces + 1;
  SEXP out = PROTECT(
      new_list((const char *[]){"support", "total", "shares", "share_errors", "routes", ""}));
  const RemlContext reml = {.sizes = as_matrix(field(args, "sizes")),
                            .posterior = NEW(PosteriorSums, count)};
  const Matrix moments = matrix_zeros(parts, 2 * count);
  for (int t = 0; t < count; t++)
    reml.posterior[t] = (PosteriorSums){.moments = matrix_cols(moments, 2 * t, 2)};
  run_reml(problem, &reml, args, out);
  double *const support = add_reals(out, "support", count), *const total =
                                                                add_reals(out, "total", count);
  const Matrix shares = add_matrix(out, "shares", parts, count),
               errors = add_matrix(out, "share_errors", parts, count);
  for (int t = 0; t < count; t++) {
    const PosteriorSums sums = reml.posterior[t];
    support[t] = sums.mass * sums.mass / sums.squared_mass;
    total[t] = sums.total / sums.mass;
    for (int s = 0; s < parts; s++) {
      AT(shares, s, t) = AT(sums.moments, s, 0) / sums.mass;
      AT(errors, s, t) =
          sqrt(fmax(AT(sums.moments, s, 1) / sums.mass - pow(AT(shares, s, t), 2), 0));
    }
  }
  UNPROTECT(2);
  return out;
}

static Traits as_traits(Problem *problem, SEXP args) {
  const Index unobserved = as_index(field(args, "unobserved_rows"));
  if (unobserved.count > 0)
    problem->row_set = row_set_without(&problem->row_set, unobserved, (Splits){0});
  progress_stage(1, real_field(args, "work"));
  return new_traits(&problem->row_set, &problem->y, problem->targets);
}

static Precision as_precision(const Traits *traits, SEXP args) {
  return flag_field(args, "by_spectrum") ? new_precision_by_spectrum(traits)
                                         : new_precision_by_cells(traits);
}

/* A `rank` of NULL asks for unstructured covariances. */
SEXP trait_estimate_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const Traits traits = as_traits(problem, args);
  const int max_steps = int_field(args, "max_steps"), rows = problem->design.row_count;
  TraitEstimate estimate;
  if (is_given(args, "rank")) {
    estimate = estimate_trait_factors(&traits, int_field(args, "rank"), max_steps);
  } else {
    Precision precision = as_precision(&traits, args);
    estimate = maximise_trait_likelihood(&precision, max_steps, flag_field(args, "is_shrunk"));
  }
  SEXP out = PROTECT(new_list((const char *[]){
      "targets", "scales", "gammas", "roots", "specific", "parameter_covariance", "log_likelihood",
      "is_converged", "weight", "shrunk_specific", "coefs", "terms", "residuals", "routes", ""}));
  set_field(out, "targets", wrap_index(traits.targets));
  set_field(out, "scales", wrap_matrix(matrix_view(traits.scales, traits.count, 1)));
  set_field(out, "gammas", wrap_matrix(matrix_view(traits.gammas, traits.spaces, 1)));
  SEXP roots = set_field(out, "roots", Rf_allocVector(VECSXP, traits.spaces + 1));
  for (int s = 0; s <= traits.spaces; s++)
    SET_VECTOR_ELT(roots, s, wrap_matrix(estimate.reported.roots[s]));
  set_field(out, "specific", wrap_matrix(estimate.reported.specific));
  set_field(out, "weight", Rf_ScalarReal(estimate.weight));
  set_field(out, "shrunk_specific", wrap_matrix(estimate.covariances.specific));
  set_field(out, "parameter_covariance", wrap_matrix(estimate.parameter_covariance));
  set_field(out, "log_likelihood",
            Rf_ScalarReal(isnan(estimate.log_likelihood) ? NA_REAL : estimate.log_likelihood));
  set_field(out, "is_converged", Rf_ScalarLogical(estimate.is_converged));
  const TraitEffects effects = {
      add_matrix(out, "coefs", traits.spaces * rows, problem->y.count),
      add_matrix(out, "terms", design_term_count(&problem->design), problem->y.count),
      add_matrix(out, "residuals", rows, problem->y.count)};
  fill_trait_effects(&traits, &estimate, effects);
  set_field(out, "routes", wrap_routes());
  UNPROTECT(2);
  return out;
}

/* `model` is from trait_estimate_body() on the same data, and `requested` indexes its `targets`. */
SEXP trait_errors_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const Traits traits = as_traits(problem, args);
  SEXP model = field(args, "model");
  const TraitEstimate estimate = {
      .covariances = {NEW(Matrix, traits.spaces + 1), as_matrix(field(model, "specific"))},
      .parameter_covariance = as_matrix(field(model, "parameter_covariance"))};
  if (estimate.covariances.specific.rows != traits.count) refuse_field("model", "has other traits");
  for (int s = 0; s <= traits.spaces; s++)
    estimate.covariances.roots[s] = as_matrix(VECTOR_ELT(field(model, "roots"), s));
  NewRows rows = as_new_rows(field(args, "rows"), &problem->design);
  rows.kept = NEW_ZEROED(Matrix, traits.spaces);
  const Index requested = as_index(field(args, "requested"));
  SEXP out = PROTECT(Rf_allocMatrix(REALSXP, rows.count, requested.count));
  Precision precision = as_precision(&traits, args);
  compute_trait_errors(&precision, &estimate, &rows, requested, as_matrix(out));
  UNPROTECT(2);
  return out;
}

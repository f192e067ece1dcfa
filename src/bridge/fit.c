/* Entry points that run the ridge engine at known penalties. */
#include "bridge/entries.h"
#include "bridge/problem.h"
#include "core/job.h"
#include "ridge/holdout/validation.h"

SEXP refit_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const RowSet *const row_set = &problem->row_set;
  SEXP out = PROTECT(new_list((const char *[]){"terms", "coefs", "dominant", "routes", ""}));
  Refit refit = new_refit(problem, args, out);
  refit.dominant = as_index(field(args, "dominant"));
  refit.dominant_coefs =
      add_missing_matrix(out, "dominant", refit.dominant.count, problem->y.count);
  refit.penalties = as_penalties(field(args, "penalties"));
  refit.divisors = as_matrix(field(args, "divisors")).data;
  const double moments = is_primal(&problem->design) ? problem->design.feature_count : 0;
  progress_stage(1, refit_work(row_set, problem->targets.count) +
                        2 * moments * row_set->rows.count * problem->targets.count);
  refit_targets(&refit, row_set, problem->targets, true, (CachedFactors){NULL, NULL});
  set_field(out, "routes", wrap_routes());
  UNPROTECT(2);
  return out;
}

SEXP validate_body(SEXP args) {
  Problem *const problem = as_problem(args);
  const int count = problem->y.count;
  SEXP out = PROTECT(new_list(
      (const char *[]){"scores", "errors", "gradient", "predictions", "perfect", "routes", ""}));
  const Matrix results[] = {add_missing_matrix(out, "scores", 1, count),
                            add_missing_matrix(out, "errors", 1, count),
                            add_missing_matrix(out, "gradient", problem->design.spaces,
                                               flag_field(args, "gradient") ? count : 0),
                            add_missing_matrix(out, "predictions", problem->design.row_count,
                                               flag_field(args, "predictions") ? count : 0)};
  const Penalties penalties = as_penalties(field(args, "penalties"));
  const Validation validation = {.y = &problem->y,
                                 .penalties = penalties,
                                 .gammas = penalties_gammas(&penalties),
                                 .metric = metric_field(args),
                                 .scores = results[0].data,
                                 .errors = results[1].data,
                                 .gradient = results[2],
                                 .predictions = results[3],
                                 .counts = NEW_ZEROED(ScoreCount, count)};
  validate(&validation, &problem->row_set, problem->targets);
  double *const perfect = add_reals(out, "perfect", count);
  for (int t = 0; t < count; t++) {
    const ScoreUnits units = metric_units(validation.metric, problem->y.variance[t]);
    validation.scores[t] = reported_score(units, validation.scores[t]);
    perfect[t] = units.factor * units.perfect;
    if (validation.gradient.cols > 0)
      vector_scale(column(validation.gradient, t), validation.gradient.rows, units.factor);
  }
  for (int k = 0; k < 4; k++) mark_missing(results[k]);
  set_field(out, "routes", wrap_routes());
  UNPROTECT(2);
  return out;
}

#' Stacked ridge regression
#'
#' Tunes a ridge model on each feature space alone, and predicts each target by a weighted mean of
#' those models. The weights are not negative, sum to 1, and minimise the squared error of the
#' held-out predictions. Use it to compare many spaces that explain the same thing, such as the
#' layers of a network. Where a target is a sum of effects from several spaces, a mean of models
#' shrinks each effect, and [group_ridge_cv()] predicts better.
#'
#' To rank the spaces for a target, read `space_scores`. A space that predicts nothing can still get
#' weight, because its nearly constant prediction shrinks the others. Spaces that repeat each other
#' divide their weight arbitrarily. A constant target, or one that no split can score, gets equal
#' weights.
#'
#' The same splits choose each space's alpha and the weights, so `cv_score` and [cv_predict()] are
#' optimistic, the more so with many spaces and few rows. `cv_score` is never below the best space's
#' score, and is positive for most targets of pure noise. Report the score of [nested_cv()] or of
#' new rows.
#'
#' # The result
#'
#' It is a [ridge fit][manyridge_fit], whose coefficients, predictions and parts are those of the
#' weighted mean. `alpha` has each space's own penalty, and two more elements are spaces by targets:
#'
#' | element | contents |
#' | --- | --- |
#' | `space_scores` | the validation `metric` of each space alone |
#' | `space_weights` | the weights |
#'
#' [plot()][plot.manyridge_fit] draws both, and [tidy()][tidy.manyridge_fit] lists them. The fit is
#' not the posterior mean of one ridge model, so `predict(sd = TRUE)`, [reliability()], `sigma()`,
#' `vcov()`, `confint()` and `tidy(conf.int = TRUE)` are errors, and `std.error` is `NA`.
#'
#' # Memory
#'
#' Held-out predictions are kept for only a block of targets at a time, within the `memory` of
#' [ridge_control()]. Each block repeats the spaces' decompositions, so a larger `memory` speeds up
#' a large fit. Each space stores a coefficient per feature, or per row if it has more features than
#' rows or an exact nonlinear kernel. `coef_into` needs as many rows as these add up to.
#'
#' @inheritParams multiple_kernel_ridge_cv
#' @param y Targets, in any form that [ridge_cv()] takes. A factor gives a [classifier], whose
#'   classes share each space's penalty and weight.
#' @param alphas A vector of positive penalties to try for every space. The default, `NULL`, gives
#'   each space the grid that [kernel_ridge_cv()] would.
#' @param metric `"r2"` or `"neg_mse"`, since the weights minimise the squared error.
#' @inherit ridge_fit return
#' @family ridge estimators
#' @export
#' @examples
#' set.seed(1)
#' layers <- replicate(4, matrix(rnorm(200 * 10), 200), simplify = FALSE)
#' names(layers) <- paste0("layer", 1:4)
#' y <- sapply(layers[c(2, 4)], rowMeans) + rnorm(200 * 2, sd = 0.3)
#' colnames(y) <- c("early", "late")
#' fit <- stacked_ridge_cv(layers, y)
#' round(fit$space_scores, 2)
#' round(fit$space_weights, 2)
#' plot(fit)
stacked_ridge_cv <- function(x, y, ..., kernel = linear_kernel(), n_inducing = NULL, groups = NULL,
                             alphas = NULL, cv = 5, metric = "r2", rule = "best", intercept = TRUE,
                             covariates = NULL, weights = NULL, scale = FALSE,
                             control = ridge_control()) {
  fold <- extract_outer_fold(...)
  check_given(c(x = missing(x), y = missing(y)))
  metric <- check_choice(metric, c("r2", "neg_mse"), "metric")
  estimate_stacked(
    new_problem(
      "stacked_ridge_cv", x, y, intercept, covariates, weights, scale, control,
      cv = cv, is_default_cv = missing(cv), fold = fold,
      kernel = kernel, groups = groups, several = TRUE, n_inducing = n_inducing
    ),
    alphas, metric, rule
  )
}

#' The steps of `stacked_ridge_cv()`
#' @inheritParams estimate_tuned
#' @noRd
estimate_stacked <- function(problem, alphas, metric, rule) {
  naming_interrupts({
    force(problem)
    parts <- split_into_parts(problem)
    settings <- tuning_settings(parts[[1]], alphas, TRUE, metric, rule, search_grid(1))
    progress <- problem$fold$progress %||% new_progress(problem$control)
    done <- plan_work(parts[[1]], passes = 10) / 2
    parts <- add_part_designs(parts, progress_span(progress, 0, done))
    problem <- join_parts(problem, parts)
    warn_of_inputs(problem)
    if (is.null(alphas)) check_kernel_range(problem)
    problem <- add_partial_variance(problem)
    own <- tune_parts(parts, problem$targets, settings, progress_span(progress, done, 0.6))
    parts <- separate_part_dominants(parts, own$deltas)
    stack <- weigh_parts(problem, parts, own$deltas, progress_span(progress, 0.6, 0.9))
    progress <- progress_span(progress, 0.9, 1)
    result <- refit_parts(problem, parts, own$deltas, stack$weights, progress)
    errors <- drop(stack$errors)
    scores <- if (settings$metric == "r2") 1 - errors / problem$targets$variance else -errors
    result <- set_fields(
      result,
      errors = errors, scores = replace(scores, is.na(own$scores[1, ]), NA),
      alphas = settings$alphas, routes = c(own$routes, stack$routes, result$routes)
    )
    outputs <- tuning_fields(problem, result, settings, NULL)
    outputs$tuning$search <- NULL
    outputs[c("space_scores", "space_weights")] <- lapply(
      list(own$scores, stack$weights), with_names, names(problem$kernels), problem$targets$names
    )
    new_ridge_fit(join_parts(problem, parts), result, outputs)
  })
}

#' Tune each space alone
#' @param parts From `add_part_designs()`.
#' @param targets The `targets` of the whole problem.
#' @inheritParams tune_and_refit
#' @return A list of the `routes`, and of the `deltas` and `scores` as spaces by targets.
#' @noRd
tune_parts <- function(parts, targets, settings, progress) {
  results <- lapply(seq_along(parts), function(s) {
    span <- progress_span(progress, (s - 1) / length(parts), s / length(parts))
    result <- run_search(replace_targets(parts[[s]], targets), tune, settings, span)
    result[c("deltas", "scores", "edges", "routes")]
  })
  bind_field <- function(name) do.call(rbind, lapply(results, `[[`, name))
  scores <- bind_field("scores")
  # For a space that predicts nothing, the largest alpha of any grid is rightly its best.
  best <- cbind(max.col(t(scores), "first"), seq_len(ncol(scores)))
  warn_of_tuning(list(edges = bind_field("edges")[best]), settings)
  routes <- unlist(lapply(results, `[[`, "routes"))
  list(deltas = bind_field("deltas"), scores = scores, routes = routes)
}

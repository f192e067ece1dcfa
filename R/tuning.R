# Runs a search over candidates and alphas, and returns a selection. `settings` has the fields of
# `new_search_plan()`, and `alphas`, `metric`, `one_se` and `per_target`.

#' Check the arguments that all `_cv` estimators share
#' @param problem A problem.
#' @param alphas,per_target,metric,rule,search What the user gave.
#' @noRd
tuning_settings <- function(problem, alphas, per_target, metric, rule, search) {
  classifier <- problem$targets$classifier
  if (!is.null(classifier)) metric <- choose_engine_metric(classifier, search)
  settings <- list(
    metric = check_metric(metric, problem$targets$count, tuning = TRUE),
    one_se = check_choice(rule, c("best", "one_se"), "rule") == "one_se",
    per_target = check_flag(per_target, "per_target") && is.null(classifier),
    alphas = if (!is.null(alphas)) sort(unique(as.vector(check_alpha(alphas, "alphas", FALSE))))
  )
  sizes <- problem$splits$test_sizes
  least <- metric_facts(settings$metric)$least_rows
  if (min(sizes) < least) {
    abort_with_class("cv", c(
      paste(
        "A {settings$metric} needs at least {least} held-out rows,",
        "but a split of {.arg cv} has {min(sizes)}."
      ),
      i = "Use larger folds, or {.code metric = \"r2\"}."
    ))
  }
  if (settings$one_se && length(sizes) < 2) {
    abort_with_class("cv", c(
      "{.code rule = \"one_se\"} needs a standard error over splits, but {.arg cv} has one split.",
      i = "Use more splits, or {.code rule = \"best\"}."
    ))
  }
  settings <- c(settings, resolve_search(search, problem))
  get_plan_methods(settings)$check(settings)
  settings
}

#' The table of search plans: how each checks its settings and runs, and whether it keeps to a grid
#' @param settings From `tuning_settings()`.
#' @noRd
get_plan_methods <- function(settings) {
  switch(settings$kind,
    grid = list(check = identity, run = tune_on_grid, has_grid = TRUE),
    adaptive = list(check = identity, run = tune_adaptively, has_grid = TRUE),
    gradient = list(check = check_gradient_settings, run = tune_from_start, has_grid = FALSE)
  )
}

#' Search and refit
#' @param problem A problem with a design.
#' @param settings From `tuning_settings()`.
#' @param progress `NULL` or a function.
#' @noRd
tune_and_refit <- function(problem, settings, progress) {
  result <- tune(problem, settings, progress_span(progress, 0, 0.97), refit = TRUE)
  if (!is.null(result$terms)) {
    return(result)
  }
  add_refit(problem, result, progress_span(progress, 0.97, 1))
}

#' Add the fit at a result's penalties
#' @param result A selection.
#' @inheritParams tune_and_refit
#' @noRd
add_refit <- function(problem, result, progress) {
  settings <- result[c("penalties", "divisors")]
  refit <- across_targets(problem, refit_problem, settings, progress, names(settings))
  set_fields(
    result,
    coefs = refit$coefs, terms = refit$terms, dominant = refit$dominant,
    routes = c(result$routes, refit$routes)
  )
}

#' `NULL`, or a list of the default `alphas` that spare the search `decorrelated()`, which may be
#' none, and the flag `is_cut`
#' @inheritParams decorrelated
#' @noRd
unrotated_grid <- function(problem, gammas, settings) {
  # What a user's metric would gain from a direction does not follow from its sum of squares.
  plain <- is.null(settings$alphas) && !is.function(settings$metric)
  if (problem$primal && plain && length(gammas) == 1 && get_plan_methods(settings)$has_grid) {
    args <- c(engine_args(problem), list(reference = as.double(gammas)))
    native_unrotated_grid(args, problem$job)
  }
}

#' The problem with its features rotated, if they are too nearly collinear for the search's alphas
#' @param gammas A matrix of spaces by weightings that are typical of the search.
#' @inheritParams tune_and_refit
#' @noRd
decorrelated <- function(problem, gammas, settings) {
  if (!problem$primal) {
    return(problem)
  }
  args <- list(reference = rowMeans(gammas, na.rm = TRUE), least_alpha = settings$alphas[1])
  rotated <- native_decorrelate(c(engine_args(problem), args), problem$job)
  problem$design$prepared <- rotated %||% problem$design$prepared
  problem
}

#' @inheritParams tune_and_refit
#' @param refit A flag: refit as well, if the search can do so at little cost?
#' @noRd
tune <- function(problem, settings, progress, refit = FALSE) {
  get_plan_methods(settings)$run(problem, settings, progress, refit)
}

#' The arguments of `native_search()`
#' @inheritParams tune
#' @noRd
new_round <- function(problem, settings, refit) {
  gammas <- settings$gammas %||% (settings$fractions * common_scale(problem))
  list(
    gammas = gammas, alphas = settings$alphas,
    reference = if (is.null(settings$gammas)) gammas[, 1] else rowMeans(gammas),
    search = settings$kind, metric = settings$metric, one_se = settings$one_se,
    pooled = !settings$per_target, path = length(gammas) == 1, unit_duals = problem$several,
    refit = refit && settings$per_target, adaptive = settings$adaptive
  )
}

tune_on_grid <- function(problem, settings, progress, refit) {
  run_round(problem, new_round(problem, settings, refit), progress)
}

tune_adaptively <- function(problem, settings, progress, refit) {
  round <- new_round(problem, settings, refit)
  round$adaptive$variance <- sum(problem$weights) * sum(round$gammas[, 1] * space_spreads(problem))
  run_round(problem, if (round$pooled) pooled_shortlist(problem, round) else round, progress)
}

tune_from_start <- function(problem, settings, progress, refit) {
  first <- if (is.null(settings$start)) {
    first_settings <- replace(settings, names(settings$first), settings$first)
    tune(problem, first_settings, progress_span(progress, 0, 0.1))
  }
  unknown <- rep(NA_real_, problem$targets$count)
  start <- new_selection(
    settings$start %||% first$deltas,
    penalties = NULL, scores = unknown, errors = unknown, alphas = first$alphas,
    routes = first$routes
  )
  tune_by_gradient(problem, settings, start, progress)
}

#' Score a round's candidates, and make the selection
#' @param round From `new_round()`.
#' @inheritParams tune
#' @noRd
run_round <- function(problem, round, progress) {
  scored <- (if (round$pooled) score_pooled else score_partition)(problem, round, progress)
  choices <- scored$choices
  fitted <- function(values) replace(values, problem$targets$observed == 0, NA)
  alpha <- fitted(choices$alpha)
  penalties <- list(candidates = round$gammas, candidate = choices$candidate, alpha = alpha)
  new_selection(
    penalty_deltas(penalties), penalties,
    divisors = if (problem$several) rep(1, length(alpha)) else alpha,
    scores = choices$score, errors = choices$error, edges = fitted(choices$edge),
    alphas = scored$alphas, path = scored$path, coefs = scored$coefs, terms = scored$terms,
    routes = scored$routes
  )
}

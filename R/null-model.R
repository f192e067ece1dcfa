# The null model has the intercept and the covariates, and no features. Held-out scores are measured
# from it, so that they do not credit the features with what the covariates predict.

#' The null model's held-out predictions, on the splits of a problem
#' @param problem A problem.
#' @noRd
validate_null_model <- function(problem) {
  penalties <- as_penalties(matrix(0, 1, problem$targets$count))
  request <- new_validation_request(penalties, problem$targets$observed > 0, predictions = TRUE)
  validate_partition(add_design(problem_of_spaces(problem, integer())), request, NULL)$predictions
}

#' With covariates, replace each target's `variance`, the denominator of its validation R2, by the
#' null model's validation error
#' @param problem A problem with a design and splits.
#' @noRd
add_partial_variance <- function(problem) {
  if (ncol(problem$design$terms) == problem$intercept) {
    return(problem)
  }
  # A smaller fraction is the rounding error of a target that the covariates determine.
  min_fraction <- 1e-20
  total <- problem$targets$variance
  null_model <- add_design(problem_of_spaces(problem, integer()))
  settings <- list(alphas = 1, metric = "neg_mse", one_se = FALSE, per_target = TRUE)
  errors <- tune(null_model, c(settings, new_search_plan("grid", matrix(1))), NULL)$errors
  is_left <- total > 0 & is.finite(errors) & errors > min_fraction * total
  problem$targets$variance <- ifelse(is_left, errors, 0)
  problem
}

#' A space that explains nothing, since the engine needs one
#' @param rows An integer.
#' @noRd
empty_space <- function(rows) list(none = matrix(0, rows, 1))

#' The problem of some spaces. Their rows and weights are the fit's, so its kernels hold the column
#' scales and length scales that a new fit would find.
#' @param whole The problem of all spaces.
#' @param kept An integer vector of spaces, which is empty for the null model.
#' @noRd
problem_of_spaces <- function(whole, kept) {
  spaces <- if (length(kept) > 0) whole$spaces[kept] else empty_space(length(whole$weights))
  kernels <- whole$kernels[kept]
  if (length(kept) == 0) kernels <- list(none = new_kernel("linear", centre = 0, factor = 0))
  job <- whole$job
  kernels <- Map(function(kernel, x) {
    with_feature_facts(kernel, column_summary(x, whole$weights, "x", job), whole)
  }, kernels, spaces)
  problem <- new_data(
    spaces, kernels, whole$targets, whole$weights, whole$terms, whole$splits, whole$intercept,
    whole$control,
    layout = list(noun = "space", widths = vapply(spaces, ncol, 0L)), several = TRUE
  )
  set_fields(problem, primal = works_in_primal(problem))
}

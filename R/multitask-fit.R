# The coefficients of a multitask fit, and what its methods do differently.

#' Turn a search's selection into that of the multitask fit
#' @param result A selection, which may have the coefficients of the targets' own fits.
#' @inheritParams pool_alphas
#' @inheritParams refit_problem
#' @noRd
stack_selection <- function(problem, result, metric, progress) {
  stack <- learn_stack(problem, result, progress)
  errors <- replace(stack$errors, is.na(result$errors), NA)
  scores <- if (metric == "r2") 1 - errors / problem$targets$variance else -errors
  result <- set_fields(result, errors = errors, scores = replace(scores, is.na(result$scores), NA))
  add_stack_refit(problem, result, stack)
}

#' Should the search refit the targets' own models? It has their decompositions at hand, but their
#' coefficients are then held beside the stack's. With one space, the alphas are still to change.
#' @param problem A problem.
#' @noRd
should_refit_in_search <- function(problem) {
  length(problem$kernels) > 1 && is.null(problem$coef_store) &&
    8 * prod(coef_shape(problem)) <= problem$job$memory / 4
}

#' The `coefs`, `terms` and `dominant` of some targets' own fits, as a list
#' @param targets An integer vector.
#' @inheritParams stack_selection
#' @noRd
get_own_fits <- function(problem, result, targets) {
  if (!is.null(result$coefs) && is.null(problem$design$dominant)) {
    return(lapply(result[c("coefs", "terms")], take_columns, targets))
  }
  selection <- new_selection(
    NULL, subset_penalties(result$penalties, targets), result$divisors[targets]
  )
  add_refit(slice_targets(problem, targets), selection, NULL)
}

#' Give a selection the coefficients of the stack, and its `multitask` field
#' @param stack From `learn_stack()`, with the `weights` of the problem's targets.
#' @inheritParams stack_selection
#' @noRd
add_stack_refit <- function(problem, result, stack) {
  components <- refit_components(problem, stack$shared)
  found <- run_stack(
    problem, native_refit_stack, stack$shared, result$penalties, stack$weights, NULL
  )
  own_weights <- stack$weights[1, ]
  terms <- found$terms + components$terms %*% found$loadings
  # The other models' intercept has the whole of the target's mean, whatever their weight.
  if (problem$intercept) terms[1, ] <- terms[1, ] - own_weights * problem$targets$centre
  dominant <- components$dominant %*% found$loadings
  # Dual coefficients can be added only if they multiply the same kernel.
  can_merge <- problem$primal || !problem$several
  file <- problem$coef_store
  coefs <- if (is.null(file)) matrix(NA_real_, nrow(components$coefs), length(own_weights))
  doubles_each <- 3 * nrow(components$coefs) + length(problem$weights)
  for (block in split_by_penalty(result$penalties, doubles_each, problem$job$memory)) {
    own <- get_own_fits(problem, result, block)
    weigh <- function(values) values * rep(own_weights[block], each = nrow(values))
    terms[, block] <- terms[, block] + weigh(own$terms)
    if (nrow(dominant) > 0) dominant[, block] <- dominant[, block] + weigh(own$dominant)
    values <- weigh(own$coefs)
    if (can_merge) values <- values + components$coefs %*% found$loadings[, block, drop = FALSE]
    if (is.null(file)) {
      coefs[, block] <- values
    } else {
      args <- list(file = file_access(subset_store(file, block)), values = values)
      native_write_file(args, problem$job)
    }
    result <- set_fields(result, routes = union(result$routes, own$routes))
    own <- values <- args <- NULL
    free_spent_blocks(doubles_each * length(block))
  }
  shared <- if (!can_merge) {
    list(coefs = components$coefs, loadings = found$loadings, gamma = stack$shared$gamma)
  }
  set_fields(
    result,
    coefs = coefs, terms = terms, dominant = dominant,
    multitask = list(weights = stack$weights, gamma = stack$gamma, shared = shared)
  )
}

#' The refit whose predictions are the shared features
#' @inheritParams run_stack
#' @noRd
refit_components <- function(problem, shared) {
  count <- ncol(shared$components)
  targets <- list(store = matrix_store(shared$components, "y"), count = count)
  targets <- survey_targets(targets, problem$weights, NULL, problem$intercept, problem$job)
  settings <- list(
    penalties = as_penalties(matrix(log(shared$gamma), length(shared$gamma), count), problem$job),
    divisors = rep(if (problem$several) 1 else 1 / shared$gamma, count)
  )
  refit_problem(replace_targets(problem, targets), settings, NULL)
}

#' `cv_predict()` of a multitask fit, without names
#' @param fit A multitask fit that kept its data.
#' @param whole Its `problem_of_fit()`, with all targets.
#' @param targets An integer vector.
#' @inheritParams refit_problem
#' @noRd
predict_stack_held_out <- function(fit, whole, targets, progress) {
  problem <- for_validation(separate_dominant(add_design(whole), exp(fit$deltas)))
  shared <- learn_components(problem, fit$multitask$gamma, progress_span(progress, 0, 0.3))
  run_stack(
    slice_targets(problem, targets), native_validate_stack, shared,
    subset_penalties(fit$penalties, targets), fit$multitask$weights[, targets, drop = FALSE],
    progress_span(progress, 0.3, 1)
  )$values
}

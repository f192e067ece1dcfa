# A fit's model on some of its spaces, tuned anew as the fit was.

#' The smaller model as a prediction source. It is tuned at once, but its
#' coefficients are formed for one block of targets at a time, and never kept.
#' @param fit A ridge fit that kept its data.
#' @param whole Its `problem_of_fit()`.
#' @param kept An integer vector of spaces. With none, the model has only the unpenalised terms.
#' @param rows From `new_rows()`, for scoring.
#' @param progress `NULL` or a function.
#' @noRd
new_smaller_source <- function(fit, whole, kept, rows, progress) {
  problem <- problem_of_spaces(whole, kept)
  rows$spaces <- if (length(kept) > 0) rows$spaces[kept] else empty_space(nrow(rows$terms))
  new_fitter <- if (length(kept) > 0 && is_stacked(fit)) new_stack_fitter else new_tuned_fitter
  fit_targets <- new_fitter(fit, problem, kept, progress)
  source <- new_fit_source(fit, rows)
  source$doubles <- max(coef_shape(problem)[[1]], fit$coefs$dim[[1]]) + length(problem$weights)
  source$predicted <- function(targets) predict_rows(fit_targets(targets), rows, seq_along(targets))
  # Its rows and terms are the fit's, so it leaves nothing more unknown.
  source[c("unknown", "new_levels")] <- list(function(targets) list(), NULL)
  source
}

#' Tune the smaller model, and return a function of target numbers that fits those targets
#' @param problem The `problem_of_spaces()` of the `kept` spaces.
#' @inheritParams new_smaller_source
#' @noRd
new_tuned_fitter <- function(fit, problem, kept, progress) {
  is_multitask <- length(kept) > 0 && !is.null(fit$multitask)
  if (length(kept) > 0 && !is.null(fit$tuning)) {
    tuning <- fit$tuning
    targets <- list(names = fit$target_names, count = length(fit$observed))
    given <- smaller_tuning(tuning$given, fit, targets, kept)
    settings <- tuning_settings(
      problem, given$alphas, tuning$per_target, tuning$metric, tuning$rule, given$search
    )
    problem <- add_partial_variance(add_design(problem, gammas = settings$gammas))
    result <- run_search(problem, tune, settings, progress)
    # Without the space that a target needs, the largest alpha of any grid is rightly its best.
    warn_of_tuning(result, set_fields(settings, alphas = NULL))
    if (is_multitask) result <- pool_alphas(problem, result, settings$metric)
  } else if (length(kept) > 0 && !is.null(fit$reml)) {
    problem <- add_reml_design(problem)
    settings <- with_space_scales(fit$reml[c("average", "max_iter")], problem)
    result <- search_variances(problem, settings, progress)
    converged <- stats::setNames(result$reml$is_converged, fit$target_names)
    warn_of_nonconvergence(converged, settings$max_iter)
  } else {
    deltas <- if (length(kept) > 0) unname(fit$deltas)[kept, , drop = FALSE]
    result <- new_selection(deltas %||% matrix(-Inf, 1, length(fit$observed)))
    problem <- add_design(problem)
  }
  problem <- separate_dominant(problem, exp(result$deltas))
  stack <- if (is_multitask) learn_stack(problem, result, NULL)
  function(targets) {
    part <- slice_targets(problem, targets)
    penalties <- subset_penalties(result$penalties, targets)
    selection <- new_selection(result$deltas[, targets, drop = FALSE], penalties)
    selection <- if (is_multitask) {
      weights <- stack$weights[, targets, drop = FALSE]
      add_stack_refit(part, selection, set_fields(stack, weights = weights))
    } else {
      add_refit(part, selection, NULL)
    }
    new_ridge_fit(part, selection)
  }
}

#' `new_tuned_fitter()` for a stacked fit. Each space was tuned alone, so only the weights change.
#' @inheritParams new_tuned_fitter
#' @noRd
new_stack_fitter <- function(fit, problem, kept, progress) {
  deltas <- unname(fit$deltas)[kept, , drop = FALSE]
  parts <- separate_part_dominants(add_part_designs(split_into_parts(problem)), deltas)
  problem <- join_parts(set_fields(problem, primal = all(vapply(parts, `[[`, NA, "primal"))), parts)
  weights <- weigh_parts(problem, parts, deltas, progress)$weights
  function(targets) {
    slice <- slice_targets(problem, targets)
    new_ridge_fit(slice, refit_parts(
      slice, lapply(parts, slice_targets, targets), take_columns(deltas, targets),
      take_columns(weights, targets)
    ))
  }
}

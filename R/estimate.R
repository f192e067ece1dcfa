# The two routes from an estimator's arguments to a fit. `problem` is the estimator's call of
# `new_problem()`. It is first evaluated here, so that an interrupt while the data are scanned gets
# the same message as a later one.

#' Fit at the penalties that the user gave
#' @param penalties A function of the problem, giving a selection.
#' @noRd
estimate_fixed <- function(problem, penalties) {
  naming_interrupts({
    force(problem)
    selection <- penalties(problem)
    check_shared_penalty(problem, selection)
    progress <- new_progress(problem$control)
    done <- plan_work(problem, passes = 1)
    problem <- add_design(problem, progress_span(progress, 0, done), selection$penalties$candidates)
    warn_of_inputs(problem)
    problem <- separate_dominant(problem, exp(selection$deltas))
    selection <- add_refit(problem, selection, progress_span(progress, done, 1))
    new_ridge_fit(problem, selection)
  })
}

#' One alpha per target, on a single space
#' @param alpha What the user gave.
#' @noRd
single_penalty <- function(alpha) {
  alpha <- check_alpha(alpha, "alpha")
  function(problem) {
    alpha <- per_target_values(alpha, problem$targets, "alpha")
    deltas <- matrix(-log(alpha), 1)
    new_selection(deltas, as_penalties(deltas, problem$job), divisors = alpha)
  }
}

#' Fit at the penalties that cross-validation picks
#' @inheritParams tuning_settings
#' @param multitask What the user gave.
#' @noRd
estimate_tuned <- function(problem, alphas, per_target, metric, rule, multitask,
                           search = search_grid(1)) {
  naming_interrupts({
    force(problem)
    settings <- tuning_settings(problem, alphas, per_target, metric, rule, search)
    multitask <- check_multitask(multitask, settings) && any(problem$targets$observed > 0)
    progress <- problem$fold$progress %||% new_progress(problem$control)
    done <- plan_work(problem, passes = 10 * settings$round_count)
    problem <- add_design(problem, progress_span(progress, 0, done), settings$gammas)
    warn_of_inputs(problem)
    problem <- add_partial_variance(problem)
    progress <- progress_span(progress, done, 1)
    if (is.null(alphas)) check_kernel_range(problem)
    by_accuracy <- is_class_metric(problem$targets$classifier$metric)
    defers_refit <- by_accuracy || (multitask && !should_refit_in_search(problem))
    work <- if (defers_refit) tune else tune_and_refit
    searched <- if (multitask) 0.5 else 1
    result <- run_search(problem, work, settings, progress_span(progress, 0, searched))
    if (by_accuracy) result <- select_by_accuracy(problem, result, settings$one_se)
    warn_of_tuning(result, settings)
    check_missing_scores(problem, settings$metric, result$scores)
    if (multitask) result <- pool_alphas(problem, result, settings$metric)
    problem <- separate_dominant(problem, exp(result$deltas))
    if (multitask) {
      rest <- progress_span(progress, searched, 1)
      result <- stack_selection(problem, result, settings$metric, rest)
    } else if (by_accuracy || !is.null(problem$design$dominant)) {
      result <- add_refit(problem, result, NULL)
    }
    new_ridge_fit(problem, result, tuning_fields(problem, result, settings, search))
  })
}

#' Run a search on all targets
#' @param problem A problem with a design.
#' @param work `tune` or `tune_and_refit`.
#' @inheritParams tune_and_refit
#' @noRd
run_search <- function(problem, work, settings, progress) {
  # Weightings, spaces by any number, that are like those the search will try.
  gammas <- if (!is.null(settings$start)) exp(settings$start) else settings$gammas
  gammas <- gammas %||% settings$first$gammas %||% as.matrix(common_scale(problem))
  search <- function(searched, settings) {
    result <- if (settings$per_target) {
      reducers <- list(penalties = join_penalties, alphas = take_first)
      across_targets(searched, work, settings, progress, "start", reducers)
    } else {
      work(searched, settings, progress)
    }
    design <- searched$design
    set_fields(result, routes = c(result$routes, design$routes, design$prepared$routes))
  }
  grid <- unrotated_grid(problem, gammas, settings)
  if (length(grid$alphas) > 0) {
    result <- search(problem, replace(settings, "alphas", list(grid$alphas)))
    if (grid$is_cut) result$routes <- c(result$routes, "cut_grid")
    # A score that is still rising at the cut needs the rest of the grid after all.
    if (!grid$is_cut || !any(result$edges %in% -1)) {
      return(result)
    }
  }
  search(decorrelated(separate_dominant(problem, gammas, alpha = 0), gammas, settings), settings)
}

#' The fraction of a fit's work that its design takes. A large fit mentions a slow BLAS.
#' @param problem A problem.
#' @param passes A number: roughly how many products of a square matrix the fit takes.
#' @noRd
plan_work <- function(problem, passes) {
  shape <- as.double(coef_shape(problem))
  width <- if (problem$primal) shape[[1]] else sum(feature_counts(problem$kernels))
  setup <- length(problem$weights) * shape[[1]] * width
  rest <- 2 * passes * shape[[1]]^2 * sum(shape)
  mention_slow_blas(setup + rest)
  setup / (setup + rest)
}

#' @param problem A problem with a design.
#' @noRd
warn_of_inputs <- function(problem) {
  if (any(problem$targets$observed == 0)) {
    empty <- which(problem$targets$observed == 0)
    warn_with_class("empty_target", c(
      "{length(empty)} target{?s} {?has/have} no observed rows, so {?its/their} results are NA.",
      i = "The first is column {describe_position(empty[[1]], problem$targets$names)} of {.arg y}."
    ))
  }
  unscored <- problem$design$unscored
  if (length(unscored) > 0) {
    warn_with_class("unscored_target", c(
      "No split of {.arg cv} can score {length(unscored)} target{?s}, so {?its/their} score is NA.",
      x = paste(
        "The first is column {describe_position(unscored[[1]], problem$targets$names)}",
        "of {.arg y}. Such a target gets the strongest penalty."
      ),
      i = "A split needs observed rows on both sides, and more of them than there are terms."
    ))
  }
  # Less than this is the rounding of a kernel that was stored with few digits.
  noticeable <- 1e-6
  negativities <- unlist(lapply(problem$kernels, .subset2, "negativity"))
  clipped <- negativities[negativities > noticeable]
  if (length(clipped) > 0) {
    subject <- describe_kernel(problem, names(clipped))
    warn_with_class("indefinite", c(
      "{subject} has negative eigenvalues, which were set to zero.",
      i = "The most negative is {signif(100 * clipped[[1]], 2)}% of the largest in size."
    ))
  }
}

#' @param result A selection.
#' @param settings From `tuning_settings()`.
#' @noRd
warn_of_tuning <- function(result, settings) {
  edges <- c(smallest = sum(result$edges %in% -1), largest = sum(result$edges %in% 1))
  if (!is.null(settings$alphas) && any(edges > 0)) {
    warn_with_class("grid_edge", c(
      paste(
        "For {sum(edges)} target{?s}, the score is still improving at the",
        "{paste(names(edges)[edges > 0], collapse = ' or ')} of {.arg alphas}."
      ),
      i = "Widen the grid, or leave {.arg alphas} out to get one that fits the data."
    ))
  }
  if (any(result$unfinished)) {
    warn_with_class("not_converged", c(
      paste(
        "The gradient search did not converge for {sum(result$unfinished)} target{?s}",
        "in {settings$max_iter} step{?s}."
      ),
      i = "The scores are those of the deltas returned. Increase {.arg max_iter}."
    ))
  }
}

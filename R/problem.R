# Checks the input of any ridge estimator, and makes its data record.

#' Check the arguments that all ridge estimators share, and scan the data
#' @param model A string, the estimator's name.
#' @param x,y,intercept,covariates,weights,scale,control What the user gave.
#' @param kernel,groups,n_inducing The same, for the estimators that have them.
#' @param cv What the user gave, read only for a `_cv` estimator.
#' @param is_default_cv A flag: did the user leave `cv` out?
#' @param fold `NULL`, or from `new_outer_fold()`.
#' @param is_dual A flag: does the estimator work in the dual only?
#' @param several A flag: does the estimator give each space its own penalty?
#' @return A data record.
#' @noRd
new_problem <- function(model, x, y, intercept, covariates, weights, scale, control,
                        kernel = linear_kernel(), groups = NULL, cv = NULL, several = FALSE,
                        n_inducing = NULL, is_default_cv = FALSE, fold = NULL, is_dual = FALSE) {
  arguments <- get_supplied_arguments(model, parent.frame())
  control <- check_control(control)
  intercept <- check_flag(intercept, "intercept")
  scale <- check_flag(scale, "scale")
  input <- fold$input %||% read_problem_spaces(model, x, groups, several)
  if (!is.null(fold)) {
    fold$input <- input
    input <- drop_unseen_levels(input, fold$uses > 0)
  }
  named <- row_named_space(input$spaces)
  rows <- input$spaces[[named]]
  arg <- input$args[[named]]
  labels <- extract_labels(y, model)
  row_weights <- as_estimator_weights(weights, labels, rows, arg)
  targets <- as_estimator_targets(y, labels, rows, arg, row_weights, arguments)
  kernels <- space_kernels(kernel, input$layout)
  kernels <- infer_kernels(kernels, input, model, arguments, verbose = is.null(fold))
  for (s in seq_along(kernels)) input$spaces[[s]] <- readable_by(input$spaces[[s]], kernels[[s]])
  by_row <- list(x = x, y = y, weights = weights, covariates = covariates)
  check_same_samples(c(by_row, list(cv = cv), kernel_columns(kernels, input)), nrow(rows))
  job <- new_job(control)
  if (!is.null(fold)) row_weights <- row_weights * fold$uses
  weights <- zero_unused_weights(row_weights, covariates, targets, job)
  terms <- as_terms(covariates, rows, arg, intercept, weights > 0)
  row_names <- given_row_names(rows) %||% targets$row_names
  splits <- if (endsWith(model, "_cv")) as_splits(cv, nrow(rows), which(weights > 0), labels)
  kernels <- with_inducing_counts(kernels, n_inducing, sum(weights > 0))
  problem <- new_data(
    input$spaces, kernels, targets, weights, terms, splits, intercept, control,
    layout = with_samples(input$layout, row_names), model = model, several = several,
    scale = scale, row_names = row_names, fold = fold, job = job
  )
  problem$primal <- !is_dual && works_in_primal(problem)
  coef_store <- as_coef_store(control$coef_into, coef_shape(problem), by_row) %||%
    fold_coef_store(problem, coef_shape(problem))
  problem["coef_store"] <- list(coef_store)
  problem$control$coef_into <- NULL
  check_problem_size(problem)
  if (control$parallel) Map(share_file, list(y, control$coef_into), c("y", "coef_into"))
  problem$spaces <- surveyed_spaces(problem)
  for (s in seq_along(kernels)) problem$kernels[[s]] <- fit_space(problem, s, input$args[[s]])
  if (!is.null(n_inducing)) problem$kernels <- with_inducing_points(problem, job)
  problem$targets <- survey_targets(problem$targets, weights, problem$splits, intercept, job)
  warn_of_missing_codes(problem$targets$missing_codes, targets$names, fold$targets$missing_codes)
  if (is_default_cv) {
    check_default_folds(problem$splits, "cv", problem$spaces, targets, problem$terms$matrix)
  }
  if (!is.null(terms$coding)) check_residual_df(problem)
  if (is.null(fold)) {
    problem$arguments <- detach_arguments(arguments, problem)
  } else {
    # Later folds, and the result of nested_cv(), are checked against the same checksums.
    in_file <- vapply(problem$spaces, is_in_file, NA)
    problem$fold$input$spaces[in_file] <- problem$spaces[in_file]
    problem$fold$targets <- problem$targets
  }
  problem
}

#' `as_ridge_spaces()`, or the spaces that `update()` restored from a fit
#' @inheritParams new_problem
#' @noRd
read_problem_spaces <- function(model, x, groups, several) {
  if (inherits(x, "manyridge_spaces")) {
    return(c(list(spaces = c(x)), attributes(x)[c("args", "layout")]))
  }
  input <- as_ridge_spaces(x, groups)
  if (!several && length(input$spaces) > 1) {
    abort_with_class("shape", c(
      "{.fn {model}} takes one feature space, but {.arg x} is a list of {length(input$spaces)}.",
      i = "Join them with {.fn cbind}, or give each its own penalty with {.fn group_ridge_cv}."
    ))
  }
  input
}

#' @param problem A problem.
#' @noRd
works_in_primal <- function(problem) all(find_primal_spaces(problem))

#' Per space, a flag: has it features, and are those that are solved together no more than the rows?
#' @param problem A problem.
#' @noRd
find_primal_spaces <- function(problem) {
  widths <- feature_counts(problem$kernels, problem$layout$widths)
  narrow <- (if (is_stacked(problem)) widths else sum(widths)) <= sum(problem$weights > 0)
  vapply(problem$kernels, has_features, NA) & route_switches("R")$primal %||% narrow
}

#' The rows of coefficients of each system: one system in all, or one per space of a stacked fit
#' @param problem A problem.
#' @noRd
count_coef_rows <- function(problem) {
  widths <- feature_counts(problem$kernels, problem$layout$widths)
  if (is_stacked(problem)) {
    return(replace(widths, !find_primal_spaces(problem), length(problem$weights)))
  }
  if (problem$primal) sum(widths) else length(problem$weights)
}

#' @param problem A problem.
#' @noRd
coef_shape <- function(problem) c(sum(count_coef_rows(problem)), problem$targets$count)

#' @param problem A problem.
#' @noRd
check_problem_size <- function(problem) {
  kernels <- problem$kernels
  shape <- as.double(coef_shape(problem))
  eliminated <- if (identical(problem$model, "ridge_reml")) choose_eliminated_space(problem)
  order <- max(count_coef_rows(problem)) - sum(problem$layout$widths[eliminated])
  squares <- 5 * shape[[1]] * order
  if (!problem$primal) squares <- (sum(!thin_spaces(kernels, problem)) + 3) * order^2
  if (is_stacked(problem)) squares <- sum(count_coef_rows(problem)^2) + 4 * order^2
  check_size(order, squares, if (all(vapply(kernels, is_linear, NA))) {
    "Use fewer rows or fewer features: the smaller of the two sets the size."
  } else if (all(vapply(kernels, has_features, NA))) {
    "Lower {.arg n_inducing}, or use fewer features: together they set the size."
  } else {
    "Set {.arg n_inducing}, to 500 say, to fit each kernel through that many of the rows."
  })
  if (is.null(problem$coef_store)) {
    check_size(0, squares + prod(shape), paste(
      "Most of that is for coefficients.",
      "Send them to a file with {.arg coef_into} in {.fn ridge_control}."
    ))
  }
}

#' The `fit_kernel()` of a space. If linear, it also holds the `spread` of its space and the
#' `average` and `mean_squares` of its features, and says whether they can be multiplied `uncentred`
#' without cancellation.
#' @param problem A problem.
#' @param space An integer, the index of the space.
#' @param arg A string, its name in messages.
#' @noRd
fit_space <- function(problem, space, arg) {
  # Without the class, `$` does not search for a method at each access.
  kernel <- unclass(problem$kernels[[space]])
  x <- problem$spaces[[space]]
  summary <- column_summary(x, problem$weights, arg, problem$job)
  if (problem$intercept && !is_linear(kernel) && all(summary$sd == 0)) kernel$flat <- TRUE
  # A fit in the primal need not keep x, and its `average` is that of the points' features.
  if (has_points(kernel)) kernel$column_means <- summary$mean
  kernel <- if (is.null(kernel[["levels"]])) {
    fit_kernel(kernel, x, summary, arg, problem$scale, problem$intercept && is_linear(kernel))
  } else {
    fit_factor_kernel(kernel, summary, problem$intercept)
  }
  `class<-`(with_feature_facts(kernel, summary, problem), "manyridge_kernel")
}

#' The part of `fit_space()` that follows `fit_kernel()`
#' @inheritParams fit_space
#' @inheritParams fit_kernel
#' @noRd
with_feature_facts <- function(kernel, summary, problem) {
  if (is_linear(kernel)) {
    centre <- kernel$centre
    average <- summary$mean - centre
    mean_squares <- kernel$factor^2 * (summary$squares / sum(problem$weights) + average^2)
    kernel[c("average", "mean_squares", "spread", "uncentred")] <- list(
      average, mean_squares, robust_spread(mean_squares, sum(problem$weights > 0)),
      all(abs(centre) <= 1e3 * summary$sd | summary$sd == 0)
    )
  }
  kernel
}

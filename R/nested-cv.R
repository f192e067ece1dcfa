#' Nested cross-validation
#'
#' Scores a tuned estimator when there is no separate test set. For each outer fold, the estimator
#' is tuned and fitted on the other rows, and predicts that fold. A fit's own `cv_score` chose its
#' penalties, so it is too high; this score chose nothing.
#'
#' Nothing is learned from an outer fold: column scales, length scales and the default grid come
#' from its training rows. Whatever belongs to rows is given for all of them, and is cut to each
#' training set: `cv`, `weights`, `covariates`, `inducing` and a precomputed kernel. So
#' `cv = run, outer = run` leaves one run out at both levels. If an outer split repeats a training
#' row, a ridge estimator takes the repeats as its weight, which keeps them in one inner fold.
#'
#' # Time and memory
#'
#' Gram matrices that do not depend on the training rows are formed once, and held beside each
#' fold's. That covers linear, polynomial, sigmoid and cosine kernels and functions, with
#' `scale = FALSE`, and saves most of the time when features far outnumber rows.
#'
#' `y` is never copied, and may be in a file. The predictions are held in memory. One fold's
#' coefficients go to `coef_into` if it is set, and to a temporary file if they exceed `memory`;
#' with `parallel = TRUE` and no `coef_into`, they are held in memory.
#'
#' @param estimator One of the functions [ridge_cv()], [kernel_ridge_cv()], [group_ridge_cv()],
#'   [multiple_kernel_ridge_cv()], [stacked_ridge_cv()], [ridge_reml()] and [gp_cca_cv()].
#' @param x,y As the estimator takes them. [gp_cca_cv()] has no `y`. A factor gives the results of
#'   a [classifier].
#' @param ... The estimator's other arguments.
#' @param outer The outer splits, in any form that `cv` takes in [ridge_cv()]. For a time series,
#'   hold out whole runs or long stretches: rows that are predicted from their neighbours score too
#'   well. If `outer` is left out, it gets the same warnings as `cv`.
#' @param control A [ridge_control()].
#' @return A list of class `manyridge_nested`, with [methods][nested_methods] that need no other
#'   data. Elements that are not listed here are internal.
#'
#' | element | contents |
#' | --- | --- |
#' | `predictions` | rows by targets; for CCA, a list by view of rows by components |
#' | `score` | as [model_score()] gives it by default |
#' | `cv_score` | the mean over outer folds of the inner validation score |
#' | `alpha` | a list with the penalties of each outer fold's fit |
#'
#' A row is `NA` if no split holds it out, or if its weight is 0. One that several splits hold out
#' gets their mean; for CCA, whose signs may differ between folds, it gets the first. Where a
#' training set cannot estimate a covariate, such as the mean of a held-out run, the prediction's
#' mean there is that of the training rows.
#' @note rsample also exports a `nested_cv()`, which only builds splits. If both packages are
#'   attached, call this one as `manyridge::nested_cv()`.
#' @export
#' @examples
#' x <- mtcars[c("wt", "hp", "disp", "drat")]
#' nested <- nested_cv(ridge_cv, x, mtcars[c("mpg", "qsec")], scale = TRUE, outer = rep(1:4, 8))
#' nested
#' tidy(nested)
#'
#' views <- list(sepal = iris[1:2], petal = iris[3:4])
#' nested_cv(gp_cca_cv, views, kernels = linear_kernel(), cv = rep(1:3, 50), outer = rep(1:5, 30))
nested_cv <- function(estimator, x, y, ..., outer = 5, control = ridge_control()) {
  check_given(c(estimator = missing(estimator), x = missing(x)))
  model <- nested_model(estimator)
  control <- check_control(control)
  if (model != "gp_cca_cv") {
    check_given(c(y = missing(y)))
  } else if (!missing(y)) {
    abort_with_class("argument", c(
      "{.fn gp_cca_cv} has no {.arg y}: all of its views go in {.arg x}.",
      i = "Give its other arguments by name."
    ))
  }
  progress <- new_progress(control)
  is_default <- missing(outer)
  result <- naming_interrupts(warning_once(if (model == "gp_cca_cv") {
    nest_cca(x, list(...), outer, control, progress, is_default)
  } else {
    fit_fold <- function(fold, control) estimator(x, y, ..., .fold = fold, control = control)
    inputs <- c(list(x = x, y = y), list(...))
    nest_ridge(fit_fold, inputs, outer, control, progress, is_default = is_default)
  }))
  result$model <- model
  result
}

#' The estimator's name
#' @param estimator Any object.
#' @noRd
nested_model <- function(estimator) {
  # A ridge estimator can be listed here if it hands its `extract_outer_fold()` to `new_problem()`.
  models <- c(
    "ridge_cv", "kernel_ridge_cv", "group_ridge_cv", "multiple_kernel_ridge_cv",
    "stacked_ridge_cv", "ridge_reml", "gp_cca_cv"
  )
  known <- is.function(estimator) &
    vapply(models, function(model) identical(estimator, get0(model, topenv())), NA)
  if (!any(known)) {
    abort_with_class("argument", c(
      "{.arg estimator} must be one of the functions {.code {models}}.",
      i = "Give it without quotes or parentheses, and its arguments after {.arg x} and {.arg y}."
    ))
  }
  models[known][[1]]
}

#' Out-of-fold predictions
#'
#' Predicts each training row from the splits that hold it out, at the penalties that the fit
#' chose. Those were chosen on the same splits, so the predictions are a little better than new rows
#' would get.
#'
#' @param fit A [ridge fit][manyridge_fit] from a `_cv` estimator that kept its data.
#' @inheritParams predict.manyridge_fit
#' @param type `NULL`, or for a [classifier] `"class"` (its default, a factor) or `"response"`.
#' @return A numeric matrix of rows by targets, or a vector if `y` was one. A row that several
#'   splits hold out gets their mean. It is `NA` if none does, if its weight is 0, or if the target
#'   is missing there.
#'
#'   No held-out value of `y` plays a part. Where a training set cannot estimate a covariate, such
#'   as the mean of a held-out run, the prediction's mean there is that of the training rows.
#' @export
#' @examples
#' fit <- ridge_cv(mtcars[c("wt", "hp", "disp")], mtcars$mpg, scale = TRUE)
#' cor(cv_predict(fit), mtcars$mpg)
cv_predict <- function(fit, targets = NULL, ..., type = NULL) {
  check_no_dots(...)
  fit <- as_ridge_fit(fit)
  convert_scores(predict_held_out(fit, targets), type, fit)
}

#' The numeric result of `cv_predict()`
#' @inheritParams cv_predict
#' @noRd
predict_held_out <- function(fit, targets) {
  if (is.null(fit$tuning)) {
    abort_with_class("argument", c(
      "{.fn cv_predict} needs the splits of a cross-validated fit, and {.fn {fit$model}} has none.",
      i = "Use the matching {.code _cv} function; {.arg alphas} may be a single value."
    ))
  }
  check_kept(fit, c("x", "y"), "`cv_predict()`")
  targets <- select_targets(targets, fit)
  check_result_size(length(fit$weights), length(targets))
  progress <- new_progress(fit$control)
  if (is_stacked(fit)) {
    values <- predict_parts_held_out(fit, problem_of_fit(fit, targets), targets, progress)
    return(dress_result(values, fit$row_names, targets, fit))
  }
  if (!is.null(fit$multitask)) {
    whole <- problem_of_fit(fit, seq_along(fit$observed))
    values <- predict_stack_held_out(fit, whole, targets, progress)
    return(dress_result(values, fit$row_names, targets, fit))
  }
  problem <- problem_of_fit(fit, targets)
  request <- new_validation_request(
    subset_penalties(fit$penalties, targets), fit$observed[targets] > 0,
    predictions = TRUE
  )
  problem <- separate_dominant(add_design(problem), exp(fit$deltas[, targets, drop = FALSE]))
  found <- validate_targets(for_validation(problem), request, progress)
  values <- found$predictions
  found$predictions <- NULL
  dress_result(values, fit$row_names, targets, fit)
}

#' The problem that some of a fit's targets came from
#' @param fit A ridge fit.
#' @param targets An integer vector.
#' @noRd
problem_of_fit <- function(fit, targets) {
  store <- fit[["y"]]
  if (!identical(targets, seq_along(fit$observed))) store <- subset_store(store, targets)
  splits <- fit$tuning$splits
  targets <- list(store = store, count = length(targets))
  targets <- survey_targets(targets, fit$weights, splits, fit$has_intercept, new_job(fit$control))
  problem <- new_data(
    fit[["x"]], fit$kernels, targets, fit$weights, list(matrix = fit[["terms"]]), splits,
    fit$has_intercept, fit$control, fit$primal, fit$layout
  )
  problem$spaces <- surveyed_spaces(problem)
  problem
}

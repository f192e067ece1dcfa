#' Predictions, fitted values and residuals of a ridge fit
#'
#' @param object A [ridge fit][manyridge_fit]. A [classifier] predicts a factor by default.
#' @param newdata New rows, in any form that `x` can take. Columns and spaces are matched by name
#'   where both sides are named; extra ones are ignored. For a precomputed kernel, the matrix of new
#'   rows by training rows. A row with a missing value is predicted as `NA`. Left out, it is the
#'   training data.
#' @param split `TRUE` or `FALSE`: return each space's part of the prediction?
#' @param covariates The covariates of the new rows, if the fit has any. A row that needs what a
#'   target's training rows could not estimate, such as a level that the target never had, is
#'   predicted as `NA` for that target. `FALSE` gives the spaces' part alone, without the intercept
#'   and the covariates: the breeding values of a genomic model.
#' @param targets `NULL` for all, or a vector of names or numbers, or a flag per target.
#' @param ... Must be empty.
#' @param sd `TRUE` or `FALSE`: also return the uncertainty? The fit must have kept its data.
#' @param spaces `NULL`, or the names or numbers of some spaces, to predict their part alone, as
#'   with `covariates = FALSE`. `newdata` then needs only those spaces.
#' @param plug_in `TRUE` or `FALSE`: take estimated penalties as known, as rrBLUP does? The `sd` is
#'   then too small where the data leave a variance in doubt, and 0 where it was estimated as 0.
#' @param diagonal For a precomputed kernel, a vector of each new row's kernel with itself, or a
#'   list of those by space. Only the uncertainty needs it.
#' @return A numeric matrix of rows by targets, or a vector if `y` was one. With `split = TRUE`, an
#'   array of rows by targets by parts that sum to the prediction: one per space, centred on its
#'   training mean, and a last, `"(unpenalised)"`, for the intercept and covariates. With
#'   `covariates = FALSE` or `spaces` there is no last part, and the others are not centred again.
#'
#'   With `sd = TRUE`, a list of that prediction, `mean`; its `sd`, of the same shape; and each
#'   target's `residual_sd`.
#' @section Uncertainty:
#' A ridge fit is the posterior mean of a mixed model. Each space adds a random effect whose
#' covariance is its kernel times \eqn{\sigma^2 / \alpha}, a row of weight \eqn{w} has independent
#' noise of variance \eqn{\sigma^2 / w}, and the intercept and covariates have a flat prior. `sd` is
#' the root of the posterior mean squared error of `mean`, and `residual_sd` estimates \eqn{\sigma}.
#' A 95% interval for a new observation is `mean` plus or minus
#' `1.96 * sqrt(sd^2 + residual_sd^2 / w)`.
#'
#' After [ridge_reml()] or a `_cv` estimator, both average over the posterior of the penalties, so
#' neither vanishes when a variance is estimated as zero. That takes one eigendecomposition for one
#' space, and up to 16 per target for several. The penalties of a `_fit` estimator are taken as
#' known, and \eqn{\sigma} is estimated by restricted likelihood at those.
#'
#' Each value that [impute_mean()] fills adds its column's part of the prior variance. So does a new
#' value in a column of a linear space that was constant in training. The model's noise is
#' independent between rows, so `sd` does not describe a time series with autocorrelated noise.
#' @section The spaces' part:
#' With an intercept, a linear space is centred on its training means. Its part, and the `sd` of
#' that part, are then of the difference from the average training row. Factors and other kernels
#' are used as they stand, so their part keeps the uncertainty of an offset that the intercept could
#' also explain. A level that the fit never saw has its whole prior variance.
#'
#' With `plug_in = TRUE` and a precomputed kernel, `mean` and `sd` are the `u` and `u.SE` of
#' `rrBLUP::mixed.solve()` for that `K`. With markers, they are those for
#' `K = tcrossprod(scale(markers, scale = FALSE))`.
#' @seealso [reliability()], [vcov()][vcov.manyridge_fit]
#' @export
#' @examples
#' x <- list(engine = mtcars[c("cyl", "disp", "hp")], body = mtcars[c("wt", "drat")])
#' fit <- group_ridge_cv(x, mtcars[c("mpg", "qsec")], scale = TRUE)
#' cars <- lapply(x, head, 3)
#' predict(fit, cars)
#' predict(fit, cars, split = TRUE)[, "mpg", ]
#' predict(fit, cars, sd = TRUE)
#' predict(fit, cars["body"], spaces = "body")
#' head(residuals(fit), 3)
predict.manyridge_fit <- function(object, newdata, split = FALSE, covariates = NULL,
                                  targets = NULL, ..., spaces = NULL, sd = FALSE,
 plug_in = FALSE, diagonal = NULL) {
  check_not_se_fit(...names())
  check_no_dots(...)
  object <- as_ridge_fit(object)
  check_flag(split, "split")
  check_sd_request(object, sd, split, diagonal)
  targets <- select_targets(targets, object)
  check_flag(plug_in, "plug_in")
  selected <- select_spaces(spaces, object)
  alone <- is_part_request(object, if (!missing(newdata)) newdata, covariates, spaces)
  model <- if (alone) without_terms(object) else object
  if (alone) covariates <- NULL
  if (!missing(newdata)) {
    rows <- new_rows(model, newdata, covariates, selected = selected)
  } else if (is.null(covariates)) {
    rows <- training_rows(model, "A prediction without `newdata`", selected)
  } else {
    abort_with_class("argument", "{.arg covariates} go with {.arg newdata}, which is missing.")
  }
  parts <- if (split) length(object$kernels) + 1 else sd + 1
  check_result_size(nrow(rows$terms), length(targets), parts)
  values <- predict_rows(model, rows, targets, split)
  if (split) {
    dimnames(values) <- list(rows$names, object$target_names[targets], part_names(object))
    return(if (alone) values[, , match(selected, part_names(object)), drop = FALSE] else values)
  }
  mean <- dress_result(values, rows$names, targets, object)
  if (!sd) {
    return(mean)
  }
  rows$given <- given_diagonals(object, rows, diagonal, missing(newdata))
  found <- compute_sd(object, rows, targets, if (!plug_in) values)
  found$sd[is.na(values)] <- NA
  list(
    mean = mean, sd = dress_result(found$sd, rows$names, targets, object),
    residual_sd = stats::setNames(found$residual_sd, object$target_names[targets])
  )
}

#' Is the prediction of the spaces' part alone?
#' @param covariates,spaces What the user gave.
#' @inheritParams is_covariate_value
#' @noRd
is_part_request <- function(fit, newdata, covariates, spaces) {
  if (is.null(spaces)) {
    return(isFALSE(covariates) && !is_covariate_value(fit, newdata))
  }
  if (!is.null(covariates) && !isFALSE(covariates)) {
    abort_with_class(
      "argument", "{.arg spaces} gives those spaces' part alone, without {.arg covariates}."
    )
  }
  TRUE
}

#' Point to `sd` those who ask for it as other packages do
#' @param given `NULL` or a character vector: the names in `...`.
#' @noRd
check_not_se_fit <- function(given) {
  foreign <- intersect(given, c("se.fit", "se", "SE", "interval", "level", "return_std"))
  if (length(foreign) > 0) {
    abort_with_class("argument", c(
      "There is no argument {.arg {foreign[[1]]}}.",
      i = "{.code sd = TRUE} gives the {.field mean}, its {.field sd} and {.field residual_sd}.",
      i = "A 95% prediction interval is {.code mean +/- 1.96 * sqrt(sd^2 + residual_sd^2)}."
    ))
  }
}

#' @param fit A ridge fit.
#' @param sd,diagonal What the user gave.
#' @param split A flag.
#' @noRd
check_sd_request <- function(fit, sd, split, diagonal) {
  check_flag(sd, "sd")
  if (sd && split) {
    abort_with_class("argument", c(
      "{.arg sd} and {.arg split} cannot both be {.code TRUE}.",
      i = "For the uncertainty of a part, use {.arg spaces} or {.code covariates = FALSE}."
    ))
  }
  if (!sd && !is.null(diagonal)) {
    abort_with_class("argument", "{.arg diagonal} goes with {.code sd = TRUE}.")
  }
  if (sd) check_single_model(fit, "`predict(sd = TRUE)`")
  if (sd) check_kept(fit, c("x", "y"), "`sd = TRUE`")
}

#' Is `covariates = FALSE` the value of a fit's one logical covariate, for one new row?
#' @param fit A ridge fit.
#' @param newdata `NULL`, or what the user gave.
#' @noRd
is_covariate_value <- function(fit, newdata) {
  if (is.null(newdata) || length(fit$coding$levels) != 1) {
    return(FALSE)
  }
  levels <- fit$coding$levels[[1]]
  binary <- if (is.null(levels)) all(fit[["terms"]] %in% c(0, 1, NA)) else "FALSE" %in% levels
  is_value <- binary && nrow(match_spaces(newdata, fit$layout)[[1]]) == 1
  if (is_value) {
    warn_with_class("ambiguous", c(
      "{.code covariates = FALSE} was taken as this row's {.val {covariate_labels(fit$coding)}}.",
      i = "Write {.code list(FALSE)} to say so. For the spaces' part alone, give the row twice."
    ))
  }
  is_value
}

#' @rdname predict.manyridge_fit
#' @export
fitted.manyridge_fit <- function(object, targets = NULL, ...) {
  check_no_dots(...)
  training_rows(object, "`fitted()`")
  predict(object, targets = targets)
}

#' @rdname predict.manyridge_fit
#' @export
residuals.manyridge_fit <- function(object, targets = NULL, ...) {
  check_no_dots(...)
  object <- as_ridge_fit(object)
  targets <- select_targets(targets, object)
  check_result_size(length(object$weights), length(targets))
  values <- training_residuals(object, targets, "`residuals()`")
  dress_result(values, object$row_names, targets, object)
}

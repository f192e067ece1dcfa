#' Fill missing features with their column's mean
#'
#' `impute_mean(x)` stands for `x` with each `NA` replaced by the mean of the rest of its column, or
#' by 0 if there is no rest. It goes wherever `x` or `newdata` does. Values are filled in as they
#' are read, so a matrix is not copied, a sparse one stays sparse, and a file is never written to.
#'
#' The means are taken at once, over all rows of `x` and with no weights. For a file, that is one
#' pass. Indexing the result, or passing it to [align_rows()], keeps those means. The means use no
#' `y`, and all folds of a cross-validation share them.
#'
#' A fit keeps its means and fills new rows with them, whether `newdata` is given bare or in
#' `impute_mean()`. If a ridge fit's `x` had nothing to fill and was given bare, `newdata` in
#' `impute_mean()` gets the weighted means of the training rows.
#'
#' Columns that `newdata` lacks count as missing values, with a message, if it is in `impute_mean()`
#' and both sides have column names. A PLINK file also gets that when only the fit's `x` was in
#' `impute_mean()`: see [plink_files].
#'
#' For a time series, `impute_mean(lagged(x, delays))` keeps its means in this way.
#' `lagged(impute_mean(x), delays)` is quicker to fit, but [lagged()] sees only the filled series,
#' so a new series is filled with its own means.
#'
#' @param x A numeric matrix, data frame, vector or `Matrix`; a `BEDMatrix`, `big.matrix` or
#'   `DelayedArray`; or a list of spaces, whose factors are left as they are.
#' @return An object with the `dim()`, `dimnames()` and indexing of a matrix, which `as.matrix()`
#'   forms; or a list of those.
#' @seealso [align_rows()], [bind_features()].
#' @export
#' @examples
#' x <- impute_mean(airquality[c("Solar.R", "Wind", "Temp")])
#' as.matrix(x[4:6, ])
#' fit <- ridge_cv(x, airquality$Ozone, scale = TRUE)
#' predict(fit, data.frame(Solar.R = NA, Wind = 10, Temp = 80))
impute_mean <- function(x) {
  check_given(c(x = missing(x)))
  if (!is_space_list(x)) {
    return(impute_space(x, "x"))
  }
  numeric <- !vapply(x, is_factor_space, NA)
  x[numeric] <- Map(impute_space, x[numeric], element_args(x, "x")[numeric])
  x
}

#' @param x What the user gave for one space.
#' @param arg A string, its name in messages.
#' @noRd
impute_space <- function(x, arg) {
  if (is_imputed(x)) {
    return(x)
  }
  values <- as_feature_matrix(x, arg)
  check_spaces(list(values), arg)
  ones <- rep(1, nrow(values))
  if (!is_in_file(values)) {
    return(new_imputed(values, column_spreads(values, ones, new_job())$mean))
  }
  values <- survey_file(values, ones, ridge_control())
  survey <- values$survey
  imputed <- new_imputed(values, survey$spreads$mean)
  # Filling with the mean changes neither it nor the squares about it, so the fit needs no survey.
  survey$spreads$non_finite <- survey$spreads$infinite
  imputed$survey <- survey
  imputed
}

#' Fill in the missing cells of `y`
#'
#' Replaces each missing cell of a fit's `y` by its prediction. After
#' `ridge_reml(multitrait = TRUE)` that is the mean given all observed cells, so it adds to
#' [fitted()][fitted.manyridge_fit] the part of the residual that the row's other targets predict.
#'
#' @param fit A [ridge fit][manyridge_fit] that kept its data.
#' @param ... Must be empty.
#' @inheritParams predict.manyridge_fit
#' @return A numeric matrix of rows by targets, or a vector if `y` was one. Observed cells are
#'   unchanged. A cell stays `NA` where [predict()][predict.manyridge_fit] gives `NA`. A row of
#'   weight 0 is not part of the fit, so its own cells are not used.
#' @export
#' @examples
#' fit <- ridge_reml(airquality[3:5], airquality[1:2], multitrait = TRUE, scale = TRUE)
#' cbind(airquality[1:2], impute_targets(fit))[4:7, ]
impute_targets <- function(fit, ..., targets = NULL) {
  check_no_dots(...)
  fit <- as_ridge_fit(fit)
  what <- "`impute_targets()`"
  check_not_classifier(fit, what)
  check_kept(fit, c("x", "y"), what)
  targets <- select_targets(targets, fit)
  check_result_size(length(fit$weights), length(targets))
  rows <- training_rows(fit, what)
  values <- by_blocks(fit, targets, 4 * length(fit$weights), function(block) {
    y <- read_store(fit[["y"]], block)
    predictions <- predict_rows(fit, rows, block)
    if (is_multitrait(fit)) predictions <- predictions + fit$reml$traits$residuals[, block]
    replace(predictions, !is.na(y), y[!is.na(y)])
  })
  dress_result(values, fit$row_names, targets, fit)
}

# A correlation over several folds' predictions is biased downward in two ways. A fold's training
# mean falls as its held-out values rise. And a fold whose rows contradict the others trains on more
# consistent rows, gets a weaker penalty, and so has the largest predictions. So before pooling,
# each fold's predictions lose those of its null model and are brought to a common scale.

#' Is a fold too small to be scored alone? It needs two more rows for each covariate.
#' @param tests A list of every fold's rows.
#' @param terms `NULL`, or the `held_out_terms()` to regress out.
#' @param least_rows An integer, the rows that the metric needs.
#' @noRd
has_small_fold <- function(tests, terms, least_rows) {
  any(vapply(tests, function(rows) {
    if (is.null(terms)) {
      return(length(rows) < least_rows)
    }
    length(rows) < max(least_rows, 2) + 2 * (qr(terms[rows, , drop = FALSE])$rank - 1)
  }, NA))
}

#' The rows on which every fold's scale is measured; none if no fold is small
#' @param design From `outer_design()`.
#' @param covariates `NULL`, or what the user gave.
#' @noRd
choose_probe_rows <- function(design, covariates) {
  # All folds use the same rows, so the sampling error of a scale is common to them.
  probe_count <- 32
  rows <- which(design$weights > 0)
  # Invalid covariates are left for the estimator to reject.
  terms <- if (length(covariates) > 0) {
    design$covariates <- covariate_frame(covariates)
    tryCatch(held_out_terms(design, design$weights > 0), error = function(cause) NULL)
  }
  is_small <- has_small_fold(list_test_rows(design), terms, metric_facts("correlation")$least_rows)
  if (is_small) rows[evenly_spaced(length(rows), probe_count)] else integer()
}

#' Predictions that can be pooled over folds, as a matrix of rows by targets
#' @param result A `manyridge_nested`.
#' @param targets An integer vector.
#' @param y The matrix of all rows of those targets.
#' @param covariates `NULL`, or the data frame of those in the null model.
#' @noRd
align_fold_predictions <- function(result, targets, y, covariates) {
  null <- predict_null_model(result, y, covariates)
  values <- take_columns(result$predictions, targets) - null
  # If covariates stay in the predictions, their part does not shrink with the penalty.
  if (!is.null(result[["scales"]]) && length(covariates) == length(result$covariates)) {
    scales <- take_columns(result$scales, targets)
    folds <- rep(seq_len(nrow(scales)), result$splits$test_sizes)
    rows <- result$splits$test
    row_scales <- rowsum(scales[folds, , drop = FALSE], rows) / c(table(rows))
    # A smaller scale, relative to the target, is the rounding error of a constant prediction.
    min_scale <- 1e-12 * colMeans(abs(y), na.rm = TRUE)
    factors <- t(ifelse(t(row_scales) > min_scale, colMeans(scales, TRUE) / t(row_scales), 0))
    rows <- sort(unique(rows))
    values[rows, ] <- values[rows, ] * factors
  }
  sweep(values, 2, colMeans(null, na.rm = TRUE), `+`)
}

#' The null model's predictions of the outer folds, as rows by targets
#' @param result A `manyridge_nested`.
#' @param y A matrix of rows by targets.
#' @param covariates `NULL` or a data frame.
#' @noRd
predict_null_model <- function(result, y, covariates) {
  intercept <- !isFALSE(result[["intercept"]])
  if (!intercept && length(covariates) == 0) {
    return(0 * y)
  }
  weights <- result$weights * !Reduce(`|`, lapply(covariates, is.na), FALSE)
  rows <- which(weights > 0)
  splits <- lapply(seq_len(outer_count(result)), outer_rows, design = result)
  splits <- as_splits(splits, nrow(y), rows)
  terms <- as_terms(covariates, matrix(0, nrow(y), 0), "x", intercept, weights > 0)
  targets <- list(store = as_store(y, "y"), count = ncol(y))
  targets <- survey_targets(targets, weights, splits, intercept, new_job(result$control))
  problem <- new_data(list(), list(), targets, weights, terms, splits, intercept, result$control)
  validate_null_model(problem)
}

# The outer splits of a nested cross-validation, for ridge and CCA alike.

#' The outer splits, as from `as_splits()`
#' @param outer What the user gave.
#' @param inputs A named list of what the user gave: `x`, and perhaps `y` and `weights`.
#' @return A list of the `splits` and each row's `weights`.
#' @noRd
outer_design <- function(outer, inputs) {
  x <- inputs[["x"]]
  first <- if (is_space_list(x) && length(x) > 0) x[[1]] else x
  if (is.null(first) || (!is.atomic(first) && is.null(dim(first)))) abort_non_numeric(first, "x")
  n <- NROW(first)
  labels <- extract_labels(inputs[["y"]])
  weights <- as_estimator_weights(inputs[["weights"]], labels, matrix(0, n, 0), "x")
  splits <- rlang::try_fetch(
    as_splits(outer, n, which(weights > 0), labels),
    manyridge_error = function(cause) {
      abort_with_class(
        "cv",
        "{.arg outer} must be a fold count, fold labels, \"loo\", a list of splits or an rset.",
        parent = cause
      )
    }
  )
  check_same_samples(list(x = x, y = inputs[["y"]], outer = outer), n)
  list(splits = splits, weights = weights)
}

#' One outer split: its `test` rows, each once, and its `train` rows, which may repeat
#' @param design From `outer_design()`, or a result of `nested_cv()`.
#' @param number An integer.
#' @noRd
outer_rows <- function(design, number) {
  rows <- split_sides(design$splits, number, length(design$weights))
  list(test = unique(rows$test), train = rows$train[design$weights[rows$train] > 0])
}

#' @inheritParams outer_rows
#' @noRd
outer_count <- function(design) length(design$splits$test_sizes)

#' The value of one fold's fit. An error says which fold, since its counts of rows are that fold's.
#' @param code An expression.
#' @inheritParams outer_rows
#' @noRd
in_outer_fold <- function(number, design, code) {
  rlang::try_fetch(code, manyridge_error = function(cause) {
    location <- sprintf("This was in the fit for outer fold %d of %d.", number, outer_count(design))
    cause$body <- c(cause$body, i = location)
    stop(cause)
  })
}

#' What all results have
#' @param folds A list with a list per fold, of its `alpha`, `cv_score` and `routes`.
#' @param inputs A named list of what the user gave.
#' @param control A `ridge_control()`.
#' @inheritParams outer_rows
#' @noRd
new_nested <- function(design, folds, inputs, control) {
  control$coef_into <- NULL
  inner <- do.call(cbind, lapply(folds, `[[`, "cv_score"))
  covariates <- inputs[["covariates"]]
  c(design, list(
    alpha = lapply(folds, `[[`, "alpha"), cv_score = if (!is.null(inner)) rowMeans(inner),
    routes = unique(unlist(lapply(folds, `[[`, "routes"))), control = drop_device(control),
    covariates = if (!is.null(covariates)) own_copy(covariate_frame(covariates))
  ))
}

#' Some rows of the covariates, or `NULL`
#' @param covariates `NULL`, or what the user gave.
#' @param rows An integer vector.
#' @noRd
covariate_rows <- function(covariates, rows) {
  if (!is.null(covariates)) {
    new_frame(lapply(covariate_frame(covariates), `[`, rows), matrix(0, length(rows), 0))
  }
}

#' The intercept and covariates, as a matrix of rows by terms
#' @param held A flag per row: is it predicted?
#' @param result A list with the `covariates`, as a data frame or `NULL`.
#' @noRd
held_out_terms <- function(result, held) {
  frame <- result$covariates
  if (!is.null(frame)) held <- held & !Reduce(`|`, flag_missing(frame), FALSE)
  terms <- unpack_terms(as_terms(frame, matrix(0, length(held), 0), "x", TRUE, held)$matrix)
  replace(terms, is.na(terms), 0)
}

#' A list of every fold's test rows
#' @inheritParams outer_rows
#' @noRd
list_test_rows <- function(design) {
  lapply(seq_len(outer_count(design)), function(number) outer_rows(design, number)$test)
}

#' The number of distinct training rows of each fold
#' @inheritParams outer_rows
#' @noRd
count_training_rows <- function(design) {
  vapply(seq_len(outer_count(design)), function(i) length(unique(outer_rows(design, i)$train)), 0L)
}

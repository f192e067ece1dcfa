#' Score a fit on new rows, or any predictions
#'
#' For a ridge fit, each target is scored on the rows where it and its prediction are both known.
#' If the fit has covariates, the score is partial: they are regressed out of the target and the
#' prediction, on the new rows and with an intercept, so it is that of what the spaces add to them.
#' With `partial = FALSE`, only those that training could not estimate, such as the mean of a new
#' run, are regressed out.
#'
#' A [classifier] is scored by its accuracy.
#'
#' In place of a fit, give predictions that were made anywhere, with their `y`. An `NA` in either
#' leaves that row out for that target. Any `covariates` are regressed out of both sides, with an
#' intercept, so the score is again that of what varies beyond them.
#'
#' @param fit A [ridge fit][manyridge_fit], a fit from [gp_cca_fit()], or predictions: rows by
#'   targets, in any form that `y` can take.
#' @param newdata,covariates New rows, as for [predict()][predict.manyridge_fit].
#' @param y Their targets, in any form that `y` can take. Columns are matched by name where both
#'   sides are named.
#' @param metric `"r2"`, `"neg_mse"`, `"correlation"` or [your own function][custom_metric]. For a
#'   constant target \eqn{R^2} and the correlation are `NA`.
#' @param split `TRUE` or `FALSE`: divide the score among the spaces? On centred values, space
#'   \eqn{i} has \eqn{\sum \hat y_i (2y - \hat y) / \sum y^2} of \eqn{R^2}, and
#'   \eqn{\sum \hat y_i y / \sqrt{\sum y^2 \sum \hat y^2}} of the correlation. A share can be
#'   negative. Other metrics cannot be divided.
#' @param weights `NULL`, or a number that is not negative for each new row.
#' @param ... Must be empty.
#' @param partial `TRUE` or `FALSE`: regress the covariates out, or score the whole prediction?
#' @return A numeric vector, one score per target. With `split = TRUE`, a matrix with a column per
#'   target that sums to its score: a row per space, and a last, `"(unpenalised)"`, for what the
#'   intercept and covariates add, which is 0 in a partial score.
#' @export
#' @examples
#' x <- list(engine = mtcars[c("cyl", "disp", "hp")], body = mtcars[c("wt", "drat")])
#' y <- mtcars[c("mpg", "qsec")]
#' test <- seq(1, 32, by = 4)
#' fit <- group_ridge_cv(lapply(x, `[`, -test, ), y[-test, ], scale = TRUE)
#' model_score(fit, lapply(x, `[`, test, ), y[test, ])
#' model_score(fit, lapply(x, `[`, test, ), y[test, ], split = TRUE)
#'
#' plain <- lm(cbind(mpg, qsec) ~ wt + hp, mtcars[-test, ])
#' model_score(predict(plain, mtcars[test, ]), y = y[test, ])
model_score <- function(fit, ...) UseMethod("model_score")

#' @rdname model_score
#' @export
model_score.manyridge_fit <- function(fit, newdata, y, metric = "r2", split = FALSE,
                                      covariates = NULL, weights = NULL, ..., partial = TRUE) {
  check_no_dots(...)
  fit <- as_ridge_fit(fit)
  check_given(c(newdata = missing(newdata), y = missing(y)))
  metric <- check_metric(metric, length(fit$observed))
  if (check_flag(split, "split") && !metric_facts(metric)$splits) {
    abort_with_class(
      "argument", "Only {.val r2} and {.val correlation} can be split among the spaces."
    )
  }
  test <- new_test_set(fit, newdata, y, covariates, weights = weights)
  rows <- if (check_flag(partial, "partial")) exclude_covariates(test$rows, fit) else test$rows
  weights <- as_weights(weights, test$x, "newdata")
  source <- new_fit_source(fit, rows, split = split)
  scores <- score_source(source, test$observed, weights, metric, fit$control)
  if (split) {
    return(with_names(scores, part_names(fit), fit$target_names))
  }
  stats::setNames(scores[1, ], fit$target_names)
}

#' Rows whose `new_levels`, the directions that a score leaves out, include the fit's covariates
#' @param rows From `new_rows()` or `training_rows()`.
#' @param fit A ridge fit.
#' @noRd
exclude_covariates <- function(rows, fit) {
  if (!is.null(fit$coding)) {
    # A row that lacks a covariate has no prediction, and is not scored.
    terms <- replace(rows$terms, !is.finite(rows$terms), 0)
    rows$new_levels <- cbind(if (!fit$has_intercept) 1, terms, rows$new_levels)
  }
  rows
}

#' New rows with their targets, checked against each other
#' @param fit A ridge fit.
#' @param newdata,y,covariates What the user gave.
#' @param ... The user's other inputs with a value per row, by name.
#' @return A list: `rows` from `new_rows()`, `observed` from `finite_reader()`, and `x`, the
#'   matrix of the space that names the rows.
#' @noRd
new_test_set <- function(fit, newdata, y, covariates, ...) {
  rows <- new_rows(fit, newdata, covariates, scoring = TRUE)
  x <- rows$spaces[[row_named_space(rows$spaces)]]
  if (is_classifier(fit)) {
    y <- encode_indicators(as_test_labels(y, fit$target_names, x, "newdata"), fit$target_names)
  }
  targets <- matched_targets(y, x, "newdata", fit$target_names, length(fit$observed))
  check_width(length(targets$columns), length(fit$observed), "y")
  observed <- finite_reader(targets, targets$columns, fit$control)
  check_same_samples(list(newdata = newdata, y = y, covariates = covariates, ...), nrow(x))
  list(rows = rows, observed = observed, x = x)
}

#' What `as_targets()` gives, with the `columns` that hold the requested targets
#' @param names `NULL` or a character vector, the requested targets' names.
#' @param count An integer, their number.
#' @inheritParams as_targets
#' @noRd
matched_targets <- function(y, x, x_arg, names, count) {
  if (is.data.frame(y)) {
    y <- spread_frame(y)
    y <- frame_columns(y, column_positions(names(y), names, "y") %||% seq_along(y))
  }
  if (is_number_vector(y) && count > 1 && nrow(x) == 1) y <- t(y)
  targets <- as_targets(y, x, x_arg)
  targets$columns <- column_positions(targets$names, names, "y") %||% seq_len(targets$count)
  targets
}

#' A function of positions in `columns` that reads those columns, and rejects infinite values
#' @param targets From `as_targets()`.
#' @param columns An integer vector.
#' @param control A `ridge_control()`.
#' @noRd
finite_reader <- function(targets, columns, control) {
  job <- new_job(control)
  function(block) {
    values <- read_store(targets$store, columns[block])
    scan <- scan_columns(values, job)
    warn_of_missing_codes(scan$missing_codes, targets$names[columns[block]])
    infinite <- scan$infinite
    if (any(infinite > 0)) {
      abort_infinite_targets(targets, replace(integer(targets$count), columns[block], infinite))
    }
    values
  }
}

#' The new rows, or else the training rows, or else `NULL`
#' @param fit A ridge fit.
#' @param newdata,y,covariates `NULL`, or what the user gave.
#' @return A list: a flag `new`, a `label`, and `score`, a function of target numbers and `split`.
#' @noRd
rows_to_score <- function(fit, newdata = NULL, y = NULL, covariates = NULL) {
  new <- !is.null(newdata)
  if (new) {
    test <- new_test_set(fit, newdata, y, covariates)
    rows <- test$rows
    observed <- test$observed
    weights <- rep(1, nrow(rows$terms))
  } else if (!is.null(fit[["y"]])) {
    rows <- training_rows(fit, "A score on the training rows")
    observed <- function(block) read_store(fit[["y"]], block)
    weights <- fit$weights
  } else {
    return(NULL)
  }
  rows <- exclude_covariates(rows, fit)
  list(
    new = new, label = if (new) "new rows" else "training rows",
    score = function(targets, split) {
      source <- new_fit_source(fit, rows, split = split)
      score_source(source, observed, weights, "r2", fit$control, targets)
    }
  )
}

#' At most 1,000 evenly spaced targets, since scoring the training rows can cost as much as a fit
#' @param targets An integer vector.
#' @noRd
spaced_sample <- function(targets) {
  targets[evenly_spaced(length(targets), 1000)]
}

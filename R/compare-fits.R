#' Does one model predict better than another?
#'
#' Gives each target's difference in held-out \eqn{R^2} between two models, with an interval and a
#' one-sided test that `fit` is the better. With a `baseline` that lacks one feature space, this
#' tests that space, which [permutation_test()] of the whole model does not.
#'
#' The held-out rows are cut into blocks, and the squared error that `fit` saves is summed in each.
#' The spread of those sums gives a standard error, by the jackknife, and Student's t the p-value,
#' so it has no lower limit. There is a warning if a target has fewer than ten blocks.
#'
#' The noise of the training rows can favour one model in all blocks alike, and a redundant space
#' would then be found too often. So, with r held-out rows per training row, the variance is
#' multiplied by 1 + 2r, or by 1 + r for folds that train each other (Nadeau and Bengio, 2003). The
#' test and the interval therefore err on the side of caution, most of all for [nested_cv()].
#'
#' Both models are scored on the rows where the target and both predictions are known. Covariates
#' that either could not estimate, such as the mean of a new run, are projected out for both, as in
#' [`model_score(partial = FALSE)`][model_score]. The others stay in, since the two models may
#' differ in them; what both models' covariates predict cancels in the difference.
#'
#' @param fit,baseline [Ridge fits][manyridge_fit] of the same targets, which are matched by name
#'   where both have names. They may differ in their spaces, kernels and covariates. Or two results
#'   of [nested_cv()] for ridge models, with the same `y` and `outer`: the held-out rows are then
#'   the outer folds, with the weights of `fit`.
#' @param newdata,y Rows that played no part in fitting or tuning either, as for [model_score()].
#'   Training rows are rejected.
#' @param block A whole number: the least rows in a block. Use 1 for independent rows. For a time
#'   series, use several times the lag at which the noise's autocorrelation dies out. No block
#'   crosses the edge of a run, and a run that is shorter than `block` is one block.
#' @param ... Must be empty; the arguments that follow are given by name.
#' @param baseline_newdata The same rows, as `baseline` takes them. Each fit picks its own spaces
#'   from a named list and its own columns by name, so one `newdata` often serves both.
#' @param runs `NULL` for a single run, or a vector with a label per held-out row. The runs' means
#'   are then left out of the target and the predictions, so \eqn{R^2} is that within runs.
#' @param covariates,baseline_covariates The covariates of the new rows, for a fit that has any.
#'   Each fit picks its own by name.
#' @param weights `NULL`, or a number that is not negative for each held-out row.
#' @param level A number between 0 and 1: the coverage of the two-sided interval.
#' @return A data frame with a row per `target` (its name or number):
#'
#' | column | contents |
#' | --- | --- |
#' | `difference` | the \eqn{R^2} of `fit` minus that of `baseline` |
#' | `lower`, `upper` | its interval |
#' | `p_value` | one-sided, against a difference of 0 or less |
#' | `q_value` | adjusted for the false discovery rate by `p.adjust(method = "BH")` |
#'
#' All are `NA` for a target that is constant or has no rows.
#' @references Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. *Machine
#'   Learning* 52.
#' @seealso [partition_variance()], which fits the smaller models for you.
#' @export
#' @examples
#' set.seed(1)
#' x <- list(a = matrix(rnorm(300 * 3), 300), b = matrix(rnorm(300 * 3), 300))
#' y <- cbind(both = x$a[, 1] + x$b[, 1], only_a = x$a[, 1]) + rnorm(300 * 2)
#' train <- lapply(x, head, 200)
#' fit <- group_ridge_cv(train, head(y, 200))
#' baseline <- group_ridge_cv(train["a"], head(y, 200))
#' compare_fits(fit, baseline, lapply(x, `[`, 201:300, ), y[201:300, ], block = 1)
compare_fits <- function(fit, baseline, ...) UseMethod("compare_fits")

#' @export
compare_fits.default <- function(fit, baseline, ...) abort_uncomparable(fit)

#' @rdname compare_fits
#' @export
compare_fits.manyridge_fit <- function(fit, baseline, newdata, y, block, ...,
                                       baseline_newdata = newdata, runs = NULL, covariates = NULL,
                                       baseline_covariates = covariates, weights = NULL,
                                       level = 0.95) {
  check_no_dots(...)
  check_given(c(
    baseline = missing(baseline), newdata = missing(newdata), y = missing(y),
    block = missing(block) || is.null(block)
  ))
  if (!inherits(baseline, "manyridge_fit")) {
    abort_with_class(
      "argument", "{.arg baseline} must be a ridge fit too, not {describe(baseline)}."
    )
  }
  level <- check_level(level)
  fit <- as_ridge_fit(fit)
  baseline <- as_ridge_fit(baseline)
  lapply(list(fit, baseline), check_not_classifier, "`compare_fits()`")
  columns <- baseline_columns(
    baseline$target_names, length(baseline$observed), fit$target_names, length(fit$observed)
  )
  # Covariates that are given once go to whichever fit has any.
  if (missing(baseline_covariates)) {
    baseline_covariates <- if (!is.null(baseline$coding)) covariates
    if (is.null(fit$coding) && !is.null(baseline$coding)) covariates <- NULL
  }
  test <- new_test_set(fit, newdata, y, covariates, runs = runs, weights = weights)
  rows <- baseline_rows(baseline, baseline_newdata, baseline_covariates)
  x <- rows$spaces[[row_named_space(rows$spaces)]]
  check_same_rows(x, "baseline_newdata", test$x, "newdata")
  check_same_samples(list(y = y, baseline_newdata = baseline_newdata), nrow(test$x))
  abort_training_rows(fit, test$rows, test$observed, "newdata")
  in_its_order <- function(targets) test$observed(match(targets, columns))
  abort_training_rows(baseline, rows, in_its_order, "baseline_newdata")
  comparison <- new_comparison(test$observed, test$x, "newdata", block, runs, weights, fit$control)
  comparison_table(
    comparison, new_fit_source(fit, test$rows), new_fit_source(baseline, rows, columns),
    fit$target_names, level
  )
}

#' @param fit Any object.
#' @noRd
abort_uncomparable <- function(fit) {
  check_given(c(fit = missing(fit)))
  abort_with_class("argument", paste(
    "{.arg fit} must be a ridge fit, or the {.fn nested_cv} of one,", "not {describe(fit)}."
  ))
}

#' On its training rows the larger model always wins, so `check_new_rows()` is made an error here.
#' It stays a warning for a fit that kept no `y`, whose rows may have been measured anew.
#' @inheritParams check_new_rows
#' @noRd
abort_training_rows <- function(fit, rows, observed, arg) {
  withCallingHandlers(
    check_new_rows(fit, rows, observed, arg),
    manyridge_warning_training_rows = function(cause) {
      if (!is.null(fit[["y"]])) {
        abort_with_class(
          "training_rows", "Models cannot be compared on their training rows.", parent = cause
        )
      }
    }
  )
}

#' The result of `compare_fits()`
#' @param names `NULL` or a character vector, the targets' names.
#' @inheritParams compare_sources
#' @inheritParams difference_tests
#' @noRd
comparison_table <- function(comparison, model, baseline, names, level) {
  progress <- new_progress(comparison$control, label = "Comparing")
  found <- compare_sources(comparison, model, baseline, progress)
  warn_of_few_blocks(found)
  data.frame(
    target = names %||% seq_len(ncol(found)), difference = unname(found["difference", ]),
    difference_tests(found, level)
  )
}

#' The baseline's number for each of the fit's targets
#' @param given,expected `NULL` or character vectors: the baseline's targets, and the fit's.
#' @param given_count,count Integers, their numbers.
#' @noRd
baseline_columns <- function(given, given_count, expected, count) {
  if (given_count != count) {
    abort_with_class(
      "shape", "{.arg baseline} has {given_count} target{?s}, but {.arg fit} has {count}."
    )
  }
  column_positions(given, expected, "baseline") %||% seq_len(count)
}

#' The `new_rows()` of the baseline. An error says which of the two fits it is about.
#' @param baseline A ridge fit.
#' @param newdata,covariates What the user gave.
#' @noRd
baseline_rows <- function(baseline, newdata, covariates) {
  rlang::try_fetch(
    new_rows(baseline, newdata, covariates, scoring = TRUE),
    manyridge_error = function(cause) {
      abort_with_class(sub("manyridge_error_", "", class(cause)[[1]]), c(
        "The new rows do not suit {.arg baseline}.",
        i = "Give it its own, as {.arg baseline_newdata} and {.arg baseline_covariates}."
      ), parent = cause)
    }
  )
}

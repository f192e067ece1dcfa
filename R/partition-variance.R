#' What each feature space explains alone, and what only it explains
#'
#' Fits the model again with each space by itself, and with each space left out, and scores these
#' smaller models on held-out rows. A space that repeats what another holds has a large `alone` and
#' no `unique`. The shares of `model_score(split = TRUE)` cannot show that, since they divide what
#' spaces have in common.
#'
#' Each smaller model has the fit's rows, weights, covariates, kernels and scaling. It is tuned anew
#' with the fit's folds, metric, rule, search and grid, or by the likelihood for [ridge_reml()]. It
#' keeps the fit's penalties if those were fixed. A fit saved by the first release did not record
#' its search and grid, and gets the defaults. With m spaces there are about 2m smaller models. The
#' fit must have kept its data.
#'
#' The test of `unique` is that of [compare_fits()], against the model without the space.
#'
#' @inheritParams compare_fits
#' @param fit A [ridge fit][manyridge_fit], or the [nested_cv()] of a ridge model. Each smaller
#'   model of that is a nested cross-validation too, on the same outer folds.
#' @param newdata,y Rows that played no part in fitting or tuning, as for [model_score()].
#' @param block `NULL` for no test, or the least rows in a block, as for [compare_fits()].
#' @param covariates The covariates of the new rows, if the fit has any.
#' @return A data frame with a row per `target` (its name or number) and `space`:
#'
#' | column | contents |
#' | --- | --- |
#' | `alone` | the \eqn{R^2} of that space by itself; with covariates, what it adds to theirs |
#' | `unique` | the \eqn{R^2} of the fit minus that of the model without the space |
#' | `lower`, `upper` | with `block`, the interval of `unique` |
#' | `p_value` | with `block`: one-sided, against a `unique` of 0 or less |
#' | `q_value` | with `block`: adjusted for the false discovery rate among that space's targets |
#'
#' Both are shares of the target's whole held-out variance, as in `model_score(partial = FALSE)`.
#' Neither includes what the covariates predict, and either can be negative.
#' @export
#' @examples
#' set.seed(1)
#' cause <- matrix(rnorm(300 * 3), 300)
#' x <- list(cause = cause, echo = cause + rnorm(300 * 3, sd = 0.7))
#' y <- cause %*% c(1, 1, 0) + rnorm(300)
#' fit <- group_ridge_cv(lapply(x, head, 200), y[1:200])
#' partition_variance(fit, lapply(x, `[`, 201:300, ), y[201:300], block = 1)
partition_variance <- function(fit, ...) UseMethod("partition_variance")

#' @export
partition_variance.default <- function(fit, ...) abort_uncomparable(fit)

#' @rdname partition_variance
#' @export
partition_variance.manyridge_fit <- function(fit, newdata, y, ..., block = NULL, runs = NULL,
                                             covariates = NULL, weights = NULL, level = 0.95) {
  check_no_dots(...)
  check_given(c(newdata = missing(newdata), y = missing(y)))
  level <- check_level(level)
  fit <- as_ridge_fit(fit)
  check_not_classifier(fit, "`partition_variance()`")
  check_not_multitrait(
    fit, "partition_variance()", "Use it on a result of nested_cv(), or compare_fits() on two fits."
  )
  check_kept(fit, c("x", "y"), "`partition_variance()`")
  test <- new_test_set(fit, newdata, y, covariates, runs = runs, weights = weights)
  abort_training_rows(fit, test$rows, test$observed, "newdata")
  comparison <- new_comparison(test$observed, test$x, "newdata", block, runs, weights, fit$control)
  whole <- problem_of_fit(fit, seq_along(fit$observed))
  partition_table(
    comparison, new_fit_source(fit, test$rows),
    smaller = function(kept, progress) new_smaller_source(fit, whole, kept, test$rows, progress),
    spaces = names(fit$kernels), has_covariates = !is.null(fit$coding), names = fit$target_names,
    level = if (!is.null(block)) level
  )
}

#' The result of `partition_variance()`
#' @param comparison From `new_comparison()`.
#' @param model The whole model, as a prediction source.
#' @param smaller A function of space numbers and a progress function, giving their source.
#' @param spaces A character vector, the spaces' names.
#' @param has_covariates A flag.
#' @param names `NULL` or a character vector, the targets' names.
#' @param level `NULL` for no test, or the intervals' coverage.
#' @noRd
partition_table <- function(comparison, model, smaller, spaces, has_covariates, names, level) {
  all <- seq_along(spaces)
  without <- lapply(all, function(space) all[-space])
  # With two spaces, one of them alone is also the model without the other.
  subsets <- unique(c(without, as.list(all), if (has_covariates) list(integer())))
  progress <- new_progress(comparison$control)
  losses <- lapply(seq_along(subsets), function(i) {
    span <- progress_span(progress, (i - 1) / length(subsets), i / length(subsets))
    kept <- subsets[[i]]
    baseline <- if (identical(kept, all)) model else smaller(kept, progress_span(span, 0, 0.9))
    compare_sources(comparison, model, baseline, progress_span(span, 0.9, 1))
  })
  loss <- function(kept) losses[[Position(function(subset) identical(subset, kept), subsets)]]
  explained <- if (has_covariates) loss(integer())["difference", ] else losses[[1]]["score", ]
  targets <- names %||% seq_along(explained)
  if (!is.null(level)) warn_of_few_blocks(losses[[1]])
  tables <- lapply(all, function(space) {
    found <- loss(without[[space]])
    table <- data.frame(
      target = targets, space = spaces[[space]],
      alone = unname(explained - loss(space)["difference", ]),
      unique = unname(found["difference", ])
    )
    if (is.null(level)) table else cbind(table, difference_tests(found, level))
  })
  table <- do.call(rbind, tables)[order(rep(seq_along(targets), length(all))), ]
  rownames(table) <- NULL
  table
}

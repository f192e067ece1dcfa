#' Score, test and show a nested cross-validation
#'
#' These work on the held-out predictions, and need no data beyond the result. For a factor `y`,
#' see [classifier].
#'
#' # Scores
#'
#' `"r2"` and `"neg_mse"` are taken over all held-out rows together, with their weights. Any other
#' metric is the mean over outer folds. If a fold is too small for it, or no fold defines it, all
#' rows are taken together. Each fold's predictions then lose what its intercept and covariates
#' alone predict, and those of small folds are brought to one scale. A plain correlation of
#' `predictions` with `y` is far below 0 for noise, since training means and penalties vary by fold.
#'
#' Covariates are regressed out of targets and predictions alike. With `partial = FALSE`, only what
#' a fold's training rows could not estimate is, such as the mean of a held-out run. For CCA the
#' score is each component's mean partial correlation over the folds, as in [gp_cca_cv()].
#'
#' # The test
#'
#' Each outer fold helps to train the others, so chance agreement is counted twice, and shuffling
#' fixed predictions finds too much. The test is that of [permutation_test()], with the observed
#' correlation divided by \eqn{\sqrt 2} to allow for this. That is right when many features are
#' shrunk hard, and conservative otherwise. Splits that never train on each other both ways, as in
#' forecasting, need and get no correction.
#'
#' Rows are exchanged within their outer fold if folds have six blocks or more, and otherwise within
#' their run. With `block` above 1, the folds must be whole `runs`, or stretches of
#' at least four blocks: a model that has seen a row's neighbours predicts its noise, and no shuffle
#' can tell that from signal. For the same reason, the test ignores the predictions within a
#' quarter of a block of a boundary between folds in one run.
#'
#' Each `cluster` must lie in one outer fold, and clusters are exchanged between folds. If the
#' targets are constant within each fold, `block = 1` takes the folds as the clusters.
#'
#' @param fit,x A result of [nested_cv()].
#' @inheritParams model_score
#' @inheritParams permutation_test
#' @param runs `NULL`, or a vector with a label per row. Blocks then stay within a run as well.
#' @param component A whole number: the component to draw.
#' @param views `NULL` for the first four views, or a character vector of two or more.
#' @param ... Must be empty, but is ignored by `print()` and `tidy()`.
#' @return `model_score()` gives a number per target or component, and `permutation_test()` its
#'   [usual table][permutation_test]. `tidy()` gives a data frame of `target` or `component`,
#'   `score`, and `cv_score`, the inner validation score in the estimator's own metric. `plot()`
#'   draws the scores, with the predictions against `y` if there is one target; for CCA, it draws
#'   the views' held-out scores against each other.
#' @name nested_methods
#' @examples
#' x <- mtcars[c("wt", "hp", "disp", "drat")]
#' nested <- nested_cv(ridge_cv, x, mtcars$mpg, scale = TRUE, outer = rep(1:4, 8))
#' model_score(nested, metric = "correlation")
#' permutation_test(nested, block = 1)
#' plot(nested)
NULL

#' @rdname nested_methods
#' @export
model_score.manyridge_nested <- function(fit, metric = "r2", ..., # nolint: object_name_linter.
                                         partial = TRUE) {
  check_no_dots(...)
  metric <- check_metric(metric, ncol(fit$predictions))
  partial <- check_flag(partial, "partial") && length(fit$covariates) > 0
  # A result without a `whole_score` has no covariates, or predates partial scores.
  stored <- if (partial == is.null(fit$whole_score)) fit$whole_score else fit$score
  if (identical(metric, "r2") && !is.null(stored)) {
    return(stored)
  }
  nested_scores(fit, metric, partial)
}

#' @rdname nested_methods
#' @export
model_score.manyridge_nested_cca <- function(fit, ...) { # nolint: object_name, object_length.
  check_no_dots(...)
  fit$score
}

#' Some targets of a result, as a matrix
#' @param result A `manyridge_nested`.
#' @param targets An integer vector.
#' @noRd
nested_observed <- function(result, targets) {
  if (is.null(result[["y"]])) {
    abort_with_class("no_data", c(
      "This needs {.arg y}, which the result did not keep.",
      i = "Run {.fn nested_cv} again with {.code keep_data = TRUE} in {.fn ridge_control}."
    ))
  }
  read_store(result[["y"]], targets)
}

#' A score per target
#' @param metric From `check_metric()`.
#' @param partial A flag: regress the result's covariates out?
#' @inheritParams nested_observed
#' @noRd
nested_scores <- function(result, metric, partial) {
  n <- length(result$weights)
  targets <- seq_len(ncol(result$predictions))
  tests <- list_test_rows(result)
  terms <- if (partial) held_out_terms(result, seq_len(n) %in% unlist(tests))
  facts <- metric_facts(metric)
  is_pooled <- facts$squared_error || has_small_fold(tests, terms, facts$least_rows)
  scores <- score_in_blocks(result$control, targets, 3 * n, function(block) {
    y <- nested_observed(result, block)
    predictions <- take_columns(result$predictions, block)
    score_folds <- function(folds, predictions) {
      rows <- sort(unique(unlist(tests[folds])))
      source <- get_fold_directions(result, folds, rows, targets)
      source$new_levels <- cbind(source$new_levels, terms[rows, , drop = FALSE])
      if (length(rows) < n) {
        y <- y[rows, , drop = FALSE]
        predictions <- predictions[rows, , drop = FALSE]
      }
      score_block(source, block, predictions, y, result$weights[rows], metric, result$control)
    }
    by_fold <- if (!is_pooled) do.call(rbind, lapply(seq_along(tests), score_folds, predictions))
    scores <- if (is_pooled) rep(NA_real_, length(block)) else colMeans(by_fold, TRUE)
    if (anyNA(scores)) {
      if (!facts$squared_error) {
        predictions <- align_fold_predictions(result, block, y, if (partial) result$covariates)
      }
      scores <- ifelse(is.na(scores), score_folds(seq_along(tests), predictions), scores)
    }
    rbind(scores)
  })
  stats::setNames(replace(scores[1, ], is.na(scores), NA), colnames(result$predictions))
}

#' The `new_levels` and `unknown` of a prediction source, for some outer folds
#' @param folds,rows Integer vectors: the folds, and rows that include all of their test rows.
#' @param columns An integer vector: the result's own number for each target.
#' @inheritParams nested_observed
#' @noRd
get_fold_directions <- function(result, folds, rows, columns) {
  spread <- function(fold, set) {
    directions <- result$lost[[fold]]$sets[[set]]
    values <- matrix(0, length(rows), ncol(directions))
    if (ncol(values) > 0) values[match(outer_rows(result, fold)$test, rows), ] <- directions
    values
  }
  # In each fold, all targets lose the first set of directions, and some lose a larger one.
  uneven <- Filter(function(fold) length(result$lost[[fold]]$sets) > 1, folds)
  unknown <- function(targets) {
    unlist(recursive = FALSE, lapply(uneven, function(fold) {
      sets <- result$lost[[fold]]$set[columns[targets]]
      lapply(setdiff(sets, 1), function(set) {
        list(at = which(sets == set), values = spread(fold, set))
      })
    }))
  }
  list(new_levels = do.call(cbind, lapply(folds, spread, 1)), unknown = unknown)
}

#' @inheritParams nested_observed
#' @noRd
is_nested_cca <- function(result) inherits(result, "manyridge_nested_cca")

#' What is scored: a list of the `unit`, and the `labels` of its members
#' @inheritParams nested_observed
#' @noRd
nested_units <- function(result) {
  numbers <- seq_along(result$score)
  if (is_nested_cca(result)) {
    return(list(unit = "component", labels = numbers))
  }
  list(unit = "target", labels = names(result$score) %||% numbers)
}

#' @rdname nested_methods
#' @export
print.manyridge_nested <- function(x, ...) {
  units <- counted(length(x$score), nested_units(x)$unit)
  if (is_classifier(x)) units <- paste(ncol(x$predictions), "classes")
  sizes <- c(counted(sum(x$weights > 0), "row"), units, counted(outer_count(x), "outer fold"))
  label <- if (is_nested_cca(x)) "correlation:" else "r2:"
  if (!is.null(x$whole_score)) label <- c("partial", label)
  writeLines(c(
    paste0("Nested cross-validation of ", x$model, "()"), paste(sizes, collapse = ", "),
    if (!is_classifier(x)) paste(c("Held-out", label, describe_range(x$score)), collapse = " ")
  ))
  if (is_classifier(x)) print_confusion(x$confusion, "Held-out")
  invisible(x)
}

#' @rdname nested_methods
#' @export
tidy.manyridge_nested <- function(x, ...) {
  units <- nested_units(x)
  table <- data.frame(units$labels, unname(x$score), unname(x$cv_score %||% NA_real_))
  stats::setNames(table, c(units$unit, "score", "cv_score"))
}

#' @rdname nested_methods
#' @export
plot.manyridge_nested <- function(x, ...) {
  check_no_dots(...)
  alone <- length(x$score) == 1 && !is.null(x[["y"]]) && !is.na(x$score)
  previous <- arrange_panels(1 + alone)
  on.exit(graphics::par(previous))
  labels <- names(x$score) %||% paste("target", seq_along(x$score))
  draw_values(rbind(x$score), labels, "Scores", bquote(R^2 ~ "on the outer folds"), marks = 0)
  if (alone) {
    graphics::plot(
      x$predictions, nested_observed(x, 1L),
      xlab = "held-out prediction", ylab = "observed", main = labels, pch = 16, las = 1,
      col = grDevices::adjustcolor(plot_colours()[[1]], 0.5)
    )
    graphics::abline(0, 1, lty = 2, col = "grey40")
  }
  invisible(x)
}

#' @rdname nested_methods
#' @export
plot.manyridge_nested_cca <- function(x, component = 1, views = NULL, ...) {
  check_no_dots(...)
  component <- check_count(component, "component", max = length(x$score))
  pairs <- view_pairs(x$predictions, views)
  previous <- arrange_panels(length(pairs))
  on.exit(graphics::par(previous))
  for (pair in pairs) {
    plot_view_pair(lapply(pair, function(values) values[, component, drop = FALSE]), component)
  }
  invisible(x)
}

#' Which columns a Gaussian-process CCA relies on
#'
#' Shuffles each column among held-out rows, and measures how much of [model_score()] is lost.
#' Unlike a loading, this sees a column that acts through a curve or an interaction. Columns that
#' can stand in for each other share their importance, so each of them may get little.
#'
#' The shuffles come from R's random number generator, and are the same for every column. With a
#' built-in kernel, a shuffle changes one term of each distance or inner product, so the time is
#' linear in the number of columns. A kernel given as a function is called again for each shuffle.
#' A precomputed kernel has no columns to shuffle, and its view is left out of the result.
#'
#' @param fit A fit from [gp_cca_fit()] or [gp_cca_cv()].
#' @param newdata Two or more views of rows that the fit has not seen, as for [model_score()]. On
#'   the training rows, a column that only helped to overfit looks important too.
#' @param ... Must be empty for `feature_importance()`, and is ignored by `plot()`.
#' @param covariates,weights Those of the new rows, as for [model_score()].
#' @param n_repeats A whole number: how many shuffles to average over.
#' @return A data frame of class `manyridge_importance`, with a row per `component`, `view` and
#'   `feature`, in input order. `importance` is [model_score()], less that
#'   after shuffling. Chance can make it a little negative. `plot()` returns `x`, invisibly.
#' @export
#' @examples
#' odd <- seq(1, 150, by = 2)
#' fit <- gp_cca_fit(list(sepal = iris[odd, 1:2], petal = iris[odd, 3:4]))
#' set.seed(1)
#' importance <- feature_importance(fit, list(sepal = iris[-odd, ], petal = iris[-odd, ]))
#' importance
#' plot(importance)
feature_importance <- function(fit, newdata, ..., covariates = NULL, weights = NULL,
                               n_repeats = 5) {
  check_no_dots(...)
  check_given(c(fit = missing(fit), newdata = missing(newdata)))
  if (!inherits(fit, "manyridge_cca")) {
    abort_with_class(
      "argument", "{.arg fit} must be a fit from {.fn gp_cca_cv}, not {describe(fit)}."
    )
  }
  fit <- upgrade_fit(fit)
  n_repeats <- check_count(n_repeats, "n_repeats")
  # This refuses new rows that cannot be scored.
  model_score(fit, newdata, covariates = covariates, weights = weights)
  scored <- scored_rows(fit, newdata, covariates, weights)
  views <- match_views(fit, newdata)
  kinds <- vapply(fit$encoders[names(views)], function(encoder) encoder$kernel$kind, "")
  views <- views[kinds != "precomputed"]
  if (length(views) == 0) {
    abort_with_class(
      "kernel", "Every view is a precomputed kernel, so there are no columns to shuffle."
    )
  }
  progress <- new_progress(fit$control, label = "Shuffling")
  tables <- Map(function(x, view, number) {
    part <- progress_span(progress, (number - 1) / length(views), number / length(views))
    loss <- view_importance(fit, x, view, scored, n_repeats, part)
    features <- feature_labels(fit$layout$features[[view]], ncol(x))
    data.frame(component = c(row(loss)), view, feature = features[col(loss)], importance = c(loss))
  }, views, names(views), seq_along(views))
  table <- do.call(rbind, unname(tables))
  table <- table[order(table$component), ]
  rownames(table) <- NULL
  structure(table, class = c("manyridge_importance", "data.frame"))
}

#' The correlation that each of one view's columns carries, as components by columns
#' @param x A matrix, the view's new rows.
#' @param view A string, its name.
#' @param scored Their `scored_rows()`.
#' @param progress `NULL` or a function of the fraction done.
#' @inheritParams feature_importance
#' @noRd
view_importance <- function(fit, x, view, scored, n_repeats, progress) {
  rows <- which(!is.na(scored$scores[[view]][, 1]) & scored$weights > 0)
  components <- length(fit$eigenvalues)
  if (length(rows) < min_correlation_rows) {
    return(matrix(NA_real_, components, ncol(x)))
  }
  donors <- replicate(n_repeats, rows[sample.int(length(rows))])
  # The score after each of several changes to the view's scores, side by side.
  agreement <- function(changes) {
    copies <- lapply(scored$scores, function(values) matrix(values, nrow(x), ncol(changes)))
    copies[[view]][rows, ] <- copies[[view]][rows, ] + changes
    copies <- partial_scores(copies, scored$terms, scored$weights)$scores
    values <- mean_correlation(copies, weights = scored$weights)
    replace(values, is.na(values), 0)
  }
  before <- agreement(matrix(0, length(rows), components))
  # Correlating a block of shuffled scores takes a copy for each view, and a few more.
  held <- (length(scored$scores) + 4) * nrow(x)
  memory <- get_working_memory(fit$control)
  blocks <- memory_blocks(seq_len(ncol(x)), held * n_repeats * components, memory)
  do.call(cbind, lapply(blocks, function(columns) {
    part <- progress_span(progress, (min(columns) - 1) / ncol(x), max(columns) / ncol(x))
    job <- new_job(fit$control, part)
    changes <- score_changes(fit$encoders[[view]], x, rows, donors, columns, job)
    loss <- before - agreement(changes)
    colMeans(aperm(array(loss, c(components, n_repeats, length(columns))), c(2, 1, 3)))
  }))
}

#' What each shuffle of each column adds to the scores
#' @param encoder A `new_encoder()`.
#' @param rows,columns Integer vectors.
#' @param donors An integer matrix, `rows` by shuffles: the rows that give them their values.
#' @param job A `new_job()`.
#' @inheritParams view_importance
#' @return A double matrix, rows by components x shuffles x columns.
#' @noRd
score_changes <- function(encoder, x, rows, donors, columns, job) {
  if (encoder$kernel$kind != "function") {
    primal <- is_linear(encoder$kernel)
    return(native_cca_score_changes(list(
      basis = new_basis(encoder, x, primal), coef = if (primal) encoder$weights else encoder$coef,
      rows = rows, donors = c(donors), columns = columns
    ), job))
  }
  before <- encode_view(encoder, x, rows, job)
  do.call(cbind, Map(function(column, shuffle) {
    x[rows, column] <- x[donors[, shuffle], column]
    encode_view(encoder, x, rows, job) - before
  }, rep(columns, each = ncol(donors)), seq_len(ncol(donors))))
}

#' @rdname feature_importance
#' @param x A result of `feature_importance()`.
#' @param component A whole number.
#' @param top A whole number: how many of each view's most important columns to draw. Each of the
#'   first six views gets a panel; take a subset of the rows of `x` for others.
#' @export
plot.manyridge_importance <- function(x, component = min(x$component), top = 10, ...) {
  most_panels <- 6
  if (!all(c("component", "view", "feature", "importance") %in% names(x)) || nrow(x) == 0) {
    abort_with_class(
      "shape", "{.arg x} must keep some rows and every column of {.fn feature_importance}."
    )
  }
  component <- check_count(component, "component")
  top <- check_count(top, "top")
  shown <- x[x$component == component & !is.na(x$importance), ]
  if (nrow(shown) == 0) {
    abort_with_class("argument", "{.arg x} has no importance for component {component}.")
  }
  views <- utils::head(unique(shown$view), most_panels)
  previous <- arrange_panels(length(views))
  on.exit(graphics::par(previous))
  for (view in views) {
    own <- shown[shown$view == view, ]
    own <- utils::head(own[order(-own$importance), ], top)
    draw_dots(cbind(own$importance), own$feature, NULL, range(0, shown$importance))
    graphics::abline(v = 0, lty = 2, col = "grey40")
    graphics::axis(1)
    graphics::box()
    graphics::title(main = paste0(view, ", component ", component), xlab = "correlation lost")
  }
  invisible(x)
}

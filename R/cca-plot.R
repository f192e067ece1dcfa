#' Plot a Gaussian-process CCA fit
#'
#' Draws one component's scores in each view against those in each other view. For a fit from
#' [gp_cca_cv()] it also draws the validation score of every setting, with a ring on the chosen one.
#'
#' @param x A fit from [gp_cca_fit()] or [gp_cca_cv()].
#' @param newdata `NULL` for the training rows, or a list of two or more views as for
#'   [model_score()].
#' @param component A whole number.
#' @param which `"views"`, `"cv"`, or `NULL` for all that the fit has.
#' @param views `NULL` for the first four views, or a character vector of two or more names.
#' @param ... Graphical parameters for the points, such as `col` or `pch`.
#' @param covariates Those of `newdata`, if the fit has any.
#' @return `x`, invisibly.
#' @export
#' @examples
#' fit <- gp_cca_cv(list(sepal = iris[1:2], petal = iris[3:4]), cv = rep(1:3, 50))
#' plot(fit)
#' plot(fit, which = "views", col = palette.colors()[-1][iris$Species])
plot.manyridge_cca <- function(x, newdata = NULL, component = 1, which = NULL, views = NULL, ...,
                               covariates = NULL) {
  x <- upgrade_fit(x)
  component <- check_count(component, "component", max = length(x$eigenvalues))
  if (!is.null(which)) check_choice(which[[1]], c("views", "cv"), "which")
  if (identical(which, "cv") && is.null(x$cv_path)) {
    abort_with_class("argument", "{.code which = \"cv\"} needs a fit from {.fn gp_cca_cv}.")
  }
  pairs <- list()
  if (!identical(which, "cv")) {
    scores <- if (is.null(newdata)) {
      training_part(x, "scores")
    } else {
      scored_rows(x, newdata, covariates)$scores
    }
    pairs <- view_pairs(scores, views)
  }
  tuned <- !identical(which, "views") && !is.null(x$cv_path)
  previous <- arrange_panels(length(pairs) + tuned)
  on.exit(graphics::par(previous))
  for (pair in pairs) {
    plot_view_pair(lapply(pair, function(values) values[, component, drop = FALSE]), component, ...)
  }
  if (tuned) plot_cca_path(x$cv_path)
  invisible(x)
}

#' A list of every pair of the chosen views' scores, but for pairs that share no row
#' @param scores A named list of matrices.
#' @inheritParams plot.manyridge_cca
#' @noRd
view_pairs <- function(scores, views) {
  scored <- vapply(scores, function(values) !all(is.na(values)), NA)
  views <- unique(views %||% utils::head(names(scores)[order(!scored)], 4))
  for (view in views) check_choice(view, names(scores), "views")
  if (length(views) < 2) abort_with_class("argument", "{.arg views} must name two or more views.")
  pairs <- utils::combn(views, 2, function(pair) scores[pair], simplify = FALSE)
  pairs <- Filter(function(pair) most_shared_rows(pair, TRUE) > 0, pairs)
  if (length(pairs) == 0) {
    abort_with_class("shape", "There are no complete rows to draw: none has two of {.val {views}}.")
  }
  pairs
}

#' @param pair A named list of two one-column matrices.
#' @inheritParams plot.manyridge_cca
#' @noRd
plot_view_pair <- function(pair, component, ...) {
  correlation <- mean_correlation(pair)
  # Points fade as they crowd.
  opacity <- min(0.7, max(0.03, 15 / sqrt(most_shared_rows(pair, TRUE))))
  style <- utils::modifyList(list(
    xlab = names(pair)[[1]], ylab = names(pair)[[2]], pch = 16, las = 1,
    col = grDevices::adjustcolor(plot_colours()[[1]], opacity),
    main = sprintf("Component %d: r = %.2f", component, correlation)
  ), list(...))
  draw <- function(...) graphics::plot(pair[[1]], pair[[2]], ...)
  do.call(draw, style)
}

#' @param path A fit's `cv_path`.
#' @noRd
plot_cca_path <- function(path) {
  labels <- unique(path$kernel)
  colours <- rep_len(plot_colours(), length(labels))
  symbols <- rep_len(plot_symbols, length(labels))
  # The space under the lowest score is the legend's.
  limits <- range(path$score)
  text_size <- 0.8
  legend_inches <- text_size * graphics::par("csi") * (length(labels) + 1)
  share <- min(0.6, legend_inches / graphics::par("pin")[[2]])
  limits[[1]] <- limits[[1]] - diff(limits) * share / (1 - share)
  graphics::plot(
    path$alpha, path$score,
    type = "n", log = "x", ylim = limits, las = 1,
    xlab = "alpha", ylab = "validation correlation", main = "Cross-validation"
  )
  for (i in seq_along(labels)) {
    own <- path[path$kernel == labels[[i]], ]
    graphics::lines(own$alpha, own$score, type = "o", col = colours[[i]], pch = symbols[[i]])
  }
  graphics::points(path$alpha[path$chosen], path$score[path$chosen], cex = 2.5, lwd = 1.5)
  graphics::legend(
    "bottomleft", labels,
    col = colours, pch = symbols, lty = 1, bty = "n", cex = text_size
  )
}

# The coefficients of lagged features, arranged and drawn over the delays.

#' The names of the spaces that have a response over time
#' @param fit A ridge fit.
#' @noRd
lagged_spaces <- function(fit) {
  if (all(vapply(fit$kernels, is_linear, NA))) names(Filter(Negate(is.null), fit$layout$lags))
}

#' Per space, an array of features by delays by targets
#' @param slopes A matrix of the features' coefficients, space by space, by targets.
#' @param layout The `layout` of `as_ridge_spaces()`.
#' @param target_names `NULL` or a character vector.
#' @noRd
lag_arrays <- function(slopes, layout, target_names) {
  offsets <- cumsum(layout$widths) - layout$widths
  Map(function(lags, width, offset, names) {
    lags <- lags %||% list(
      labels = names %||% paste0("x", seq_len(width)), channel = seq_len(width),
      delays = 0, delay = 1
    )
    shape <- c(length(lags$labels), length(lags$delays))
    values <- matrix(NA_real_, prod(shape), ncol(slopes))
    values[(lags$delay - 1) * shape[[1]] + lags$channel, ] <- slopes[offset + seq_len(width), ]
    array(values, c(shape, ncol(slopes)), list(
      feature = lags$labels, delay = sprintf("%.0f", lags$delays), target = target_names
    ))
  }, layout$lags, layout$widths, offsets, layout$features)
}

#' A line for each feature and target
#' @param responses An element of `lag_arrays()`.
#' @param labels A character vector, one per target.
#' @param title A string.
#' @noRd
draw_responses <- function(responses, labels, title) {
  features <- rownames(responses)
  delays <- as.double(colnames(responses))
  curves <- matrix(aperm(responses, c(2, 1, 3)), length(delays))[order(delays), , drop = FALSE]
  names <- c(outer(features, labels, paste, sep = ": "))
  if (length(labels) == 1) names <- features else if (length(features) == 1) names <- labels
  limits <- range(0, curves, finite = TRUE)
  colours <- plot_colours()
  styles <- seq_along(names)
  widths <- 2
  if (!is_few(names)) {
    # More lines than this cannot be told apart, so the largest responses stand for the rest.
    most_lines <- 200
    largest <- utils::head(order(colSums(curves^2, na.rm = TRUE), decreasing = TRUE), most_lines)
    curves <- cbind(curves[, largest, drop = FALSE], sqrt(rowMeans(curves^2, na.rm = TRUE)))
    kinds <- c(rep(1, length(largest)), 2)
    names <- c(if (length(names) > most_lines) "largest" else "each", "RMS")
    colours <- c("grey70", colours[[1]])[kinds]
    widths <- c(1, 3)[kinds]
    styles <- 1
  }
  # The space above the curves is the legend's.
  limits[[2]] <- limits[[2]] + diff(limits) * 0.1 * ceiling(length(names) / 2)
  graphics::matplot(
    sort(delays), curves,
    type = if (length(delays) > 1) "l" else "p", col = colours, lty = styles, lwd = widths,
    pch = plot_symbols, ylim = limits, xlab = "delay (rows)", ylab = "coefficient", main = title
  )
  graphics::abline(h = 0, lty = 2, col = "grey40")
  graphics::legend(
    "topright", paste0(shorten(names), "  "),
    col = unique(colours), lty = styles, lwd = unique(widths), ncol = min(2, length(names)),
    bty = "n", cex = 0.8
  )
}

# Intervals for the other views' mean score, from the out-of-fold scores of a tuned fit.

#' @param fit A `manyridge_cca`.
#' @param scores A list by view of new rows by components.
#' @param level Any object; it should be a probability.
#' @return A list of `mean`, `lower` and `upper`, each like `scores`.
#' @noRd
score_intervals <- function(fit, scores, level) {
  level <- check_level(level)
  if (is.null(fit$held_out)) {
    abort_with_class("no_data", c(
      "Intervals need out-of-fold scores, and this fit has none.",
      i = "Make it with this version's {.fn gp_cca_cv}."
    ))
  }
  widths <- Map(function(values, view) {
    rep(compute_half_widths(fit, view, level), each = nrow(values))
  }, scores, names(scores))
  list(mean = scores, lower = Map(`-`, scores, widths), upper = Map(`+`, scores, widths))
}

#' Per component, the `level` quantile of the absolute error against the other views' mean score
#'
#' A new error is as likely to fall in any of the n + 1 intervals among n others, so the k-th
#' smallest stands for the probability k / (n + 1). With weights, each counts by its fraction of n.
#' @param view A string.
#' @param level A number between 0 and 1.
#' @inheritParams score_intervals
#' @noRd
compute_half_widths <- function(fit, view, level) {
  errors <- abs(others_mean(fit$held_out, view) - fit$held_out[[view]])
  weights <- fit$weights %||% rep(1, nrow(errors))
  rows <- which(!is.na(errors[, 1]) & weights > 0)
  count <- length(rows)
  if (level > count / (count + 1) || count < 2) {
    abort_with_class("shape", c(
      "The view {.val {view}} has too few held-out rows for a {.arg level} of {level}.",
      x = "It has {count}, and n rows allow a level of at most n / (n + 1).",
      i = "Lower {.arg level}, or leave that view out of {.arg newdata}."
    ))
  }
  masses <- weights[rows] / mean(weights[rows]) / (count + 1)
  apply(errors[rows, , drop = FALSE], 2, function(values) {
    sorted <- order(values)
    stats::approx(cumsum(masses[sorted]), values[sorted], level, rule = 2, ties = "ordered")$y
  })
}

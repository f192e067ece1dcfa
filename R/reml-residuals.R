# Checks the likelihood's assumption of independent noise. The residuals of a mixed model are
# correlated even when its noise is not, so their autocorrelation is compared with the one that
# the model expects.

#' @param problem A problem with a design.
#' @param fit Its fit from `ridge_reml()`.
#' @param autocorrelations A double vector: each target's own, at lag 1.
#' @noRd
warn_of_autocorrelation <- function(problem, fit, autocorrelations) {
  # Lines of one trial, or cage mates, that are listed together are about as alike two rows apart as
  # one, and do little harm. The noise of a time series fades with the lag, or else is very high.
  tolerated <- c(fading = 0.08, level = 0.4)
  varying <- which(problem$targets$observed > 10 & !is.na(autocorrelations))
  # In standard errors. One target must pass the first, which is 3 with Bonferroni's correction.
  # A weaker effect counts if a `fraction` of a sample of over four targets passes the second.
  limits <- list(
    single = -stats::qnorm(stats::pnorm(-3) / max(length(varying), 1)), common = 2,
    fraction = 1 / 4, sample_size = 12
  )
  sampled <- varying[evenly_spaced(length(varying), limits$sample_size)]
  tested <- screen_autocorrelation(problem, fit, autocorrelations, varying, sampled, limits)
  if (length(tested) == 0) {
    return(invisible())
  }
  found <- excess_autocorrelation(problem, fit, tested)
  level <- found$excess[, 1]
  fading <- level - rowMeans(found$excess[, -1, drop = FALSE])
  # Either figure has a standard error of about 1 over the root of the residuals' dimensions.
  scores <- sqrt(found$dimensions) *
    pmax(fading - tolerated[["fading"]], level - tolerated[["level"]])
  common <- which(scores > limits$common & tested %in% sampled)
  is_common <- length(common) >= max(limits$fraction * length(sampled), 2)
  if (is_common || any(scores > limits$single, na.rm = TRUE)) {
    clearest <- describe_position(tested[[which.max(scores)]], fit$target_names)
    warn_with_class("autocorrelated", c(
      "Neighbouring rows share noise, which the likelihood takes for signal.",
      x = "The residuals of column {clearest} show it most clearly.",
      i = "For a time series, use {.fn {cv_counterpart(problem$kernels)}} with blocks as folds.",
      i = "If the rows come in groups, add the group to {.arg x} as a factor."
    ))
  }
}

#' Screen every target, and return those that are worth the refits of `excess_autocorrelation()`
#' @param varying,sampled Integer vectors: all targets that can be tested, and a sample of them.
#' @param limits A list, as in `warn_of_autocorrelation()`.
#' @inheritParams warn_of_autocorrelation
#' @noRd
screen_autocorrelation <- function(problem, fit, autocorrelations, varying, sampled, limits) {
  roots <- sqrt(problem$targets$observed)
  # A target that shows no autocorrelation itself is cleared, unless covariates could hide it.
  suspects <- varying[
    !is.null(problem$terms$coding) | (autocorrelations * roots)[varying] > limits$common
  ]
  if (length(suspects) == 0) {
    return(suspects)
  }
  signal <- colSums(exp(fit$deltas[, suspects, drop = FALSE]) * fit$reml$sizes[, suspects])
  suspects <- suspects[order(signal)]
  own <- drop(by_blocks(fit, suspects, 4 * length(fit$weights), function(block) {
    residuals <- compute_weighted_residuals(problem, fit, block)
    rbind(average_lagged_products(residuals, residuals, 1) / colMeans(residuals^2, na.rm = TRUE))
  }))
  own[is.na(own)] <- 0
  # Targets with a similar signal-to-noise ratio have a similar expectation, so outliers among
  # them rank first. The window is the largest odd one within the sample size.
  window <- 2 * ((min(length(own), limits$sample_size) - 1) %/% 2) + 1
  outlying <- (own - stats::runmed(own, window, endrule = "constant")) * roots[suspects]
  clear <- pmax(own, autocorrelations[suspects]) * roots[suspects] > limits$single
  ranked <- suspects[clear][order(outlying[clear], decreasing = TRUE)]
  common <- intersect(sampled, suspects)
  union(
    utils::head(ranked, limits$sample_size),
    if (length(common) >= limits$fraction * length(sampled)) common
  )
}

#' Per column, the mean of `a[i + lag] * b[i]` over the rows that have both
#' @param a,b Double matrices of rows by columns.
#' @param lag An integer.
#' @noRd
average_lagged_products <- function(a, b, lag) {
  rows <- seq_len(nrow(a) - lag)
  colMeans(a[rows + lag, , drop = FALSE] * b[rows, , drop = FALSE], na.rm = TRUE)
}

#' Residuals times the root weights, as rows by targets, with `NA` in rows that were not fitted
#' @inheritParams excess_autocorrelation
#' @noRd
compute_weighted_residuals <- function(problem, fit, targets) {
  y <- read_store(problem$targets$store, targets)
  roots <- sqrt(replace(problem$weights, problem$weights == 0, NA))
  if (!fit$primal) {
    # Dual coefficients are the residuals times the weights, so no kernel is evaluated again.
    return(replace(read_store(fit$coefs, targets) / roots, is.na(y), NA))
  }
  fit[c("x", "terms")] <- list(problem$spaces, problem$terms$matrix)
  roots * (y - predict_rows(fit, training_rows(fit, "The check of the residuals"), targets))
}

#' @param kernels A list of fitted kernels.
#' @noRd
cv_counterpart <- function(kernels) {
  linear <- all(vapply(kernels, is_linear, NA))
  if (length(kernels) == 1) {
    if (linear) "ridge_cv" else "kernel_ridge_cv"
  } else {
    if (linear) "group_ridge_cv" else "multiple_kernel_ridge_cv"
  }
}

#' The residuals' autocorrelations less their expectations. With R for the matrix that gives
#' residuals, those are the sums of R's off-diagonals over its trace. The residuals of white noise
#' estimate both (Hutchinson 1990).
#' @param targets An integer vector.
#' @inheritParams warn_of_autocorrelation
#' @return A list: the `excess`, targets by the lags 1 to 3, and about how many `dimensions` each
#'   target's residuals vary in.
#' @noRd
excess_autocorrelation <- function(problem, fit, targets) {
  own <- compute_weighted_residuals(problem, fit, targets)
  # Several draws of noise for each target cost no further factor. Long data need only one.
  draws <- if (nrow(own) < 1e4) 6 else 1
  # A chirp is as good as white noise here, and takes nothing from the user's random numbers.
  white <- sign(sin(outer(seq_len(nrow(own))^2, sqrt(seq_len(draws * ncol(own)) + 0.5))))
  white[rep(is.na(own), draws)] <- NA
  deltas <- unname(fit$deltas)[, rep(targets, draws), drop = FALSE]
  probed <- residuals_at(problem, white / sqrt(problem$weights), deltas)
  products <- function(a, b, lag = 0) {
    rowMeans(matrix(average_lagged_products(a, b, lag), length(targets)))
  }
  trace <- products(probed, white)
  excess <- vapply(1:3, function(lag) {
    products(own, own, lag) / products(own, own) - products(probed, white, lag) / trace
  }, trace)
  dimensions <- problem$targets$observed[targets] * trace^2 / products(probed, probed)
  list(excess = matrix(excess, ncol = 3), dimensions = dimensions)
}

#' The weighted residuals of other targets on a problem's design
#' @param y A double matrix of rows by targets.
#' @param deltas A matrix of spaces by targets.
#' @inheritParams warn_of_autocorrelation
#' @noRd
residuals_at <- function(problem, y, deltas) {
  problem <- replace_targets(problem, survey_targets(
    as_targets(unname(y), y, "x"), problem$weights, NULL, problem$intercept,
    problem$job
  ))
  problem$control$parallel <- FALSE
  problem$design <- set_fields(problem$design, unestimable = NULL)
  fit <- new_ridge_fit(problem, add_refit(problem, new_selection(deltas), NULL))
  compute_weighted_residuals(problem, fit, seq_len(ncol(y)))
}

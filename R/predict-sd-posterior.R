# The posterior mean squared error of predictions whose penalties were estimated. A direction
# divides the signal's variance among the spaces. C integrates along each direction on one
# decomposition (src/ridge/uncertainty/quadrature.h), and the directions are an importance sample.

#' @param fit A ridge fit.
#' @noRd
has_estimated_penalties <- function(fit) !is.null(fit[["reml"]]) || !is.null(fit[["tuning"]])

#' `compute_space_sizes()` without the few columns that would otherwise be all of a size
#' @param problem A problem with a design.
#' @noRd
compute_prior_sizes <- function(problem) {
  fractions <- vapply(problem$kernels, function(kernel) {
    total <- if (is.null(kernel[["levels"]])) sum(kernel$mean_squares) else 0
    if (total > 0) kernel$spread / total else 1
  }, 0)
  compute_space_sizes(problem) * fractions
}

#' Directions for one target, which are deterministic
#' @param ratios,sizes Double vectors, one per space: its estimated variance over the noise's, and
#'   its `compute_prior_sizes()`.
#' @param errors `NULL`, or the standard errors of the shares of the spaces and the residual.
#' @return A list: `gammas`, a matrix of spaces by directions in which each column has a size of 1,
#'   and `log_densities`, those of the proposal up to a constant.
#' @noRd
sample_directions <- function(ratios, sizes, errors) {
  # With all shares this many standard errors from zero, the estimated direction stands for all.
  min_precise_z <- 6
  used <- which(sizes > 0)
  shares <- (ratios * sizes)[used]
  # Cross-validation gives no errors, and a variance at zero has none.
  known <- errors[is.finite(errors) & errors > 0]
  shares <- shares / max(sum(shares) + (length(known) > 0), .Machine$double.xmin)
  errors <- (errors %||% NA_real_)[used]
  errors[!errors %in% known] <- if (length(known) > 0) max(known) else 1 / length(used)
  nodes <- if (length(used) < 2) {
    list(points = matrix(1, length(used), 1), log_densities = 0)
  } else if (all(shares > min_precise_z * errors)) {
    list(points = cbind(shares / sum(shares)), log_densities = 0)
  } else {
    sample_scaled_dirichlet(sqrt(shares^2 + errors^2), shapes = (shares / errors)^2 / 2)
  }
  gammas <- matrix(0, length(sizes), ncol(nodes$points))
  gammas[used, ] <- nodes$points / sizes[used]
  list(gammas = gammas, log_densities = nodes$log_densities)
}

#' A Latin hypercube sample of independent gamma variables divided by their sum. The parameters are
#' rounded, so that similar targets get the same points and share their decompositions.
#' @param means,shapes Double vectors, one per variable. A shape below 1 is taken as 1.
#' @return A list of `points`, a matrix of variables by points, and their `log_densities`.
#' @noRd
sample_scaled_dirichlet <- function(means, shapes) {
  count <- if (length(means) == 2) 8 else 16
  shapes <- 4^floor(log(pmax(shapes, 1), 4))
  rates <- shapes / exp(round(log(means / max(means)) * sqrt(shapes)) / sqrt(shapes))
  points <- matrix(1, length(means), count)
  for (s in seq_along(means)[-1]) {
    stride <- if (s == 2) 1 / count else sqrt(s + 0.1)
    quantiles <- (rank(((seq_len(count) - 0.5) * stride) %% 1, ties.method = "first") - 0.5) / count
    fractions <- stats::qbeta(quantiles, shapes[[s]], sum(shapes[seq_len(s - 1)]))
    points[s, ] <- colSums(points[seq_len(s - 1), , drop = FALSE]) * fractions / (1 - fractions)
  }
  points <- proportions(points / rates, 2)
  log_densities <- colSums((shapes - 1) * log(points)) - sum(shapes) * log(colSums(rates * points))
  list(points = points, log_densities = log_densities)
}

#' Posterior means for some targets, as a matrix with a column for each. Its rows are the noise
#' variance, each space's variance, and each new row's squared error.
#' @param run A function of a problem, its penalties and predictions, that calls the engine.
#' @param problem From `for_validation()`, with only those targets.
#' @param estimates A list of `ratios`, `sizes` and `errors` as for `sample_directions()`, and of
#'   the centred `predictions`. Each has a column per target.
#' @noRd
integrate_errors <- function(run, problem, estimates) {
  # The prior on the noise's share ends here, or at this fraction of a smaller estimate.
  min_noise_ratio <- 1e-4
  estimate_margin <- 0.1
  nodes <- lapply(seq_len(problem$targets$count), function(t) {
    sample_directions(estimates$ratios[, t], estimates$sizes[, t], estimates$errors[, t])
  })
  owners <- rep(seq_along(nodes), lengths(lapply(nodes, `[[`, "log_densities")))
  gammas <- do.call(cbind, lapply(nodes, `[[`, "gammas"))
  keys <- apply(gammas, 2, function(gamma) paste(sprintf("%a", gamma), collapse = " "))
  min_alphas <- pmin(min_noise_ratio, estimate_margin / colSums(estimates$ratios * estimates$sizes))
  penalties <- list(
    candidates = gammas[, !duplicated(keys), drop = FALSE],
    candidate = match(keys, unique(keys)), alpha = min_alphas[owners]
  )
  problem <- slice_targets(problem, owners)
  problem$targets$store <- as_store(read_store(problem$targets$store, seq_along(owners)), "y")
  found <- run(problem, penalties, estimates$predictions[, owners, drop = FALSE])
  # The rows of the summaries are listed in src/ridge/uncertainty/request.h.
  log_weights <- found$summaries[1, ] - unlist(lapply(nodes, `[[`, "log_densities"))
  weights <- exp(log_weights - stats::ave(log_weights, owners, FUN = max))
  values <- cbind(found$summaries[2, ], t(gammas) * found$summaries[3, ], t(found$values))
  unname(t(rowsum(values * weights, owners) / drop(rowsum(weights, owners))))
}

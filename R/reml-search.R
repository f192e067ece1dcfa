# The calls of src/ridge/reml/estimate.h: the maximum of the likelihood, and the posterior means.

#' `add_design()`, with a large factor eliminated where that costs less
#' @inheritParams add_design
#' @noRd
add_reml_design <- function(problem, progress = NULL) {
  eliminated <- choose_eliminated_space(problem)
  problem <- add_design(problem, progress, eliminated = eliminated)
  # The elimination takes Cholesky factors only, so its refit needs collinear columns rotated too.
  if (is.null(eliminated)) problem else decorrelated(problem, cbind(common_scale(problem)), list())
}

#' The problem on which to work out likelihoods
#' @param problem A problem with a design.
#' @param weights A double vector, one per space.
#' @noRd
for_likelihood <- function(problem, weights) {
  if (!is.null(problem$design$eliminated)) {
    return(problem)
  }
  gammas <- as.matrix(weights)
  decorrelated(for_validation(separate_dominant(problem, gammas, alpha = 0)), gammas, list())
}

#' Each target's variances
#' @param problem From `for_likelihood()`.
#' @param settings From `with_space_scales()`, with the flag `refit`. A space whose starting weight
#'   is 0 is left out.
#' @param progress `NULL` or a function.
#' @return A list of results by target, as in `RemlContext` of src/ridge/reml/estimate.h, with
#'   `at_zero`, a flag per space and target. It has `coefs` and `terms` if it refitted.
#' @noRd
estimate_variances <- function(problem, settings, progress) {
  first <- progress_span(progress, 0, if (settings$average) 0.3 else 1)
  weights <- settings$weights
  # The Newton steps of several spaces need the result of each one alone.
  singles <- diag(weights, length(weights))[, weights > 0 & sum(weights > 0) > 1, drop = FALSE]
  args <- list(
    gammas = unname(cbind(singles, weights)), sizes = settings$sizes,
    max_steps = settings$max_iter, refit = settings$refit
  )
  found <- native_reml_maximum(c(engine_args(problem), args), with_progress(problem$job, first))
  found$at_zero <- found$variances[seq_along(weights), , drop = FALSE] == 0
  if (!settings$average) {
    return(found)
  }
  node_sets <- split(seq_len(problem$targets$count), apply(settings$node_sizes, 2, toString))
  fractions <- seq(0.3, 1, length.out = length(node_sets) + 1)
  for (i in seq_along(node_sets)) {
    span <- progress_span(progress, fractions[[i]], fractions[[i + 1]])
    found <- averaged_variances(problem, settings, found, node_sets[[i]], span)
  }
  found
}

#' Put the posterior means and standard deviations in place of the maximum and its errors
#' @param found The maximum, as `estimate_variances()` returns it.
#' @param targets An integer vector: targets with the same `node_sizes`.
#' @inheritParams estimate_variances
#' @noRd
averaged_variances <- function(problem, settings, found, targets, progress) {
  # A posterior that rests on fewer weightings than this is narrower than their spacing.
  least_support <- 3
  # The prior has almost no mass at a residual share that is clearly below this, as with a column in
  # far larger units. Such a peak is sharp, and the mean would either equal it or miss it.
  least_noise_share <- 0.05
  node_sizes <- settings$node_sizes[, targets[[1]]]
  used <- settings$weights > 0 & node_sizes > 0
  if (!any(used)) {
    return(found)
  }
  if (length(targets) < problem$targets$count) problem <- slice_targets(problem, targets)
  settings$sizes <- settings$sizes[, targets, drop = FALSE]
  shares <- simplex_points(sum(used))
  gammas <- matrix(0, length(used), ncol(shares))
  gammas[used, ] <- shares / node_sizes[used]
  args <- c(engine_args(problem), list(gammas = gammas, sizes = settings$sizes, refit = FALSE))
  posterior <- native_reml_posterior(args, with_progress(problem$job, progress))
  sizes <- rbind(replace(settings$sizes, !used, 1), 1)
  parts <- nrow(sizes)
  noise_bound <- found$variances[parts, targets] / colSums(found$variances[, targets] * sizes) +
    2 * found$share_errors[parts, targets]
  is_sharp <- (noise_bound < least_noise_share) %in% TRUE
  is_supported <- posterior$support >= min(least_support, ncol(shares) / 2)
  resolved <- which(is_supported & !is_sharp & colSums(sizes == 0) == 0)
  variances <- posterior$shares * rep(posterior$total, each = parts) / sizes
  found$variances[, targets[resolved]] <- variances[, resolved]
  found$share_errors[, targets[resolved]] <- posterior$share_errors[, resolved]
  found
}

#' Evenly spread ways to divide 1 among some spaces, as a matrix with a column for each
#' @param spaces An integer.
#' @noRd
simplex_points <- function(spaces) {
  if (spaces == 1) {
    return(matrix(1))
  }
  count <- if (spaces == 2) 24 else 128
  # Multiples of these powers fill a cube evenly, and the gaps between a point's sorted coordinates
  # then fill the simplex.
  strides <- c(1 / count, 2^(seq_len(spaces - 2) / (spaces - 1)))
  cube <- outer(strides, seq_len(count) - 0.5) %% 1
  apply(cube, 2, function(point) diff(c(0, sort(point), 1)))
}

#' @param converged A logical vector, one per target, which may be named.
#' @param max_iter An integer.
#' @noRd
warn_of_nonconvergence <- function(converged, max_iter) {
  if (all(converged)) {
    return(invisible())
  }
  warn_with_class("not_converged", c(
    "The likelihood did not converge for {sum(!converged)} target{?s} in {max_iter} step{?s}.",
    x = "The first is column {describe_position(which(!converged)[[1]], names(converged))}.",
    i = "Their variances are the best that were found. Increase {.arg max_iter}.",
    i = "Under a nonlinear kernel, also {.fn scale} any column that is in far larger units."
  ))
}

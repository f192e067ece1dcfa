# A kernel's values hold about sixteen digits. Large dual coefficients magnify their rounding, and
# one column in large units, such as a timestamp, makes that rounding larger than the other columns.

#' Reject penalties at which the predictions would be the rounding errors of a kernel
#' @param problem A problem with a design.
#' @param gammas A matrix of spaces by targets: `exp(deltas)`.
#' @noRd
check_kernel_conditioning <- function(problem, gammas) {
  # Errors of this fraction of a target's standard deviation cost 0.01 of its R2.
  tolerated <- 0.1
  # A trial fit of this many targets costs little more than one.
  most_tried <- 16
  spaces <- which(!vapply(problem$kernels, has_features, NA))
  if (length(spaces) == 0) {
    return(invisible())
  }
  rows <- problem$design$rows
  diagonals <- lapply(problem$design$grams[spaces], function(gram) abs(diag(gram)[rows]))
  diagonals <- do.call(cbind, diagonals)
  rounding <- .Machine$double.eps * gammas[spaces, , drop = FALSE]
  # No coefficients are larger than the target over alpha, which clears almost every fit.
  bound <- sqrt(length(rows)) * colSums(apply(diagonals, 2, max) * rounding)
  at_risk <- which(bound > tolerated & problem$targets$variance > 0)
  tried <- utils::head(at_risk[order(-bound[at_risk])], most_tried)
  if (length(tried) == 0) {
    return(invisible())
  }
  trial <- new_selection(log(gammas[, tried, drop = FALSE]))[c("penalties", "divisors")]
  coefs <- refit_problem(slice_targets(problem, tried), trial, NULL)$coefs[rows, , drop = FALSE]
  sizes <- (diagonals / problem$weights[rows]) %*% rounding[, tried, drop = FALSE]
  errors <- sqrt(colMeans(sizes) * colSums(sizes * coefs^2) / problem$targets$variance[tried])
  if (any(errors > tolerated, na.rm = TRUE)) {
    target <- tried[[which.max(errors)]]
    worst <- spaces[[which.max(colMeans(diagonals) * rounding[, target])]]
    kernel <- problem$kernels[[worst]]
    alpha <- signif(1 / gammas[worst, target], 3)
    abort_with_class("numeric", c(
      "The {kernel$kind} kernel is ill-conditioned at {.arg alpha} = {alpha}.",
      x = "The rounding errors of its values would dominate the predictions.",
      i = describe_scaling_remedy(kernel), i = "Otherwise, use a larger alpha."
    ))
  }
}

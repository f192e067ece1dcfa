# The engine turns from Gram matrices to features when a penalty is too small to hide their
# rounding. A space in a file leaves a dual design with no features, so a root of its Gram matrix
# stands in (dominant-columns.R). That costs a decomposition, and these say when it is worth one.

#' Would the design have features, but for a space in a file?
#' @param problem A problem with a design.
#' @noRd
left_features_in_file <- function(problem) {
  is.null(problem$design$pairs) && all(vapply(problem$kernels, has_features, NA))
}

#' Is any of these known penalties that small?
#' @param gammas A matrix of spaces by targets: `exp(deltas)`.
#' @inheritParams left_features_in_file
#' @noRd
penalties_need_features <- function(problem, gammas) {
  # This is MAX_CONDITION in src/ridge/solve/spectrum.h.
  most_condition <- 1e9
  if (!left_features_in_file(problem)) {
    return(FALSE)
  }
  variances <- vapply(problem$kernels, function(kernel) sum(kernel$mean_squares), 0)
  any(sum(problem$weights) * colSums(gammas * variances) > most_condition, na.rm = TRUE)
}

#' Could a search reach such a penalty? It can if a file's Gram matrix is nearly singular.
#' @inheritParams left_features_in_file
#' @noRd
search_needs_features <- function(problem) {
  # A grid ends three decades below the least eigenvalue, which is then at the engine's limit.
  least_fraction <- 1e-6
  nearly_singular <- function(gram) {
    # A thin space has fewer columns than rows, and no matrix.
    if (!is.matrix(gram)) {
      return(TRUE)
    }
    # The warning says that the rank is short, which is the question.
    root <- suppressWarnings(chol(gram, pivot = TRUE, tol = least_fraction * sum(diag(gram))))
    attr(root, "rank") < length(problem$design$rows) - problem$intercept
  }
  in_file <- vapply(problem$spaces, is_in_file, NA)
  left_features_in_file(problem) && any(vapply(problem$design$grams[in_file], nearly_singular, NA))
}

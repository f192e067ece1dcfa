# A ridge estimator's kernel through inducing points. In R it stays the kernel that the user gave,
# on the user's x, with two more elements. C is given a linear kernel in its place, on features that
# are never formed: see src/kernel/inducing_features.h.
#   n_inducing  the number of those features, which is known before the points are
#   inducing    once it is fitted: the points' `rows`, their `values`, and `native_point_root()`

#' The kernels, with `n_inducing` set on those that go through points
#' @param kernels A named list of kernels.
#' @param n_inducing What the user gave: for all spaces, or only for those that are not linear.
#' @param rows An integer, the number of training rows.
#' @noRd
with_inducing_counts <- function(kernels, n_inducing, rows) {
  if (is.null(n_inducing)) {
    return(kernels)
  }
  nonlinear <- names(Filter(Negate(is_linear), kernels))
  only_those <- length(nonlinear) > 0 && length(n_inducing) == length(nonlinear)
  spaces <- if (only_those) nonlinear else names(kernels)
  counts <- inducing_counts(n_inducing, spaces, rows, "space")
  for (space in nonlinear[is.finite(counts[nonlinear])]) {
    kernels[[space]]$n_inducing <- as.integer(counts[[space]])
  }
  kernels
}

#' Choose the points of the kernels that want them
#' @param problem A problem whose kernels are fitted.
#' @param job A `new_job()`.
#' @return The kernels.
#' @noRd
with_inducing_points <- function(problem, job) {
  Map(function(kernel, x, space) {
    if (!has_points(kernel)) {
      return(kernel)
    }
    exact <- without_points(kernel)
    rows <- problem$fold$points[[space]] %||%
      choose_points(exact, x, which(problem$weights > 0), kernel$n_inducing, job)
    # The rows of a precomputed kernel are as long as the data, and only its columns are read later.
    values <- if (kernel$kind != "precomputed") x[rows, , drop = FALSE]
    # Any other form would bring the whole of what it is made from.
    if (is_features(values) && !is_sparse(values)) values <- as.matrix(values)
    gram <- if (is.null(values)) {
      x[rows, rows, drop = FALSE] * as.double(!isTRUE(kernel$flat))
    } else {
      native_kernel_matrix(list(pair = kernel_pair(exact, values), symmetric = TRUE), job)
    }
    check_no_overflow(kernel, sum(abs(gram)))
    found <- native_point_root(list(gram = gram), job)
    if (may_be_indefinite(exact)) kernel$negativity <- found$negativity
    kernel$inducing <- c(list(rows = rows, values = values), found)
    # Its features have no centre to subtract.
    kernel$uncentred <- TRUE
    kernel
  }, problem$kernels, problem$spaces, names(problem$kernels))
}

#' `NULL` if no kernel has points, and otherwise their row numbers, in a list by space
#' @param kernels A named list of fitted kernels.
#' @noRd
inducing_rows <- function(kernels) {
  found <- list()
  for (space in names(kernels)) found[[space]] <- .subset2(kernels[[space]], "inducing")$rows
  if (length(found) > 0) found
}

#' Give the kernels with points the `average` and `spread` that a Gram matrix gives them in the
#' dual. The prepared cross-products hold both, which saves evaluating the kernel for them.
#' @param problem A problem in the primal, with its rows prepared.
#' @noRd
with_inducing_facts <- function(problem) {
  widths <- replace(feature_counts(problem$kernels), problem$design$eliminated$space, 0)
  cross <- problem$design$prepared$cross
  terms <- nrow(cross) - sum(widths)
  total <- sum(problem$weights)
  for (s in which(vapply(problem$kernels, has_points, NA))) {
    at <- terms + sum(widths[seq_len(s - 1)]) + seq_len(widths[[s]])
    sums <- if (problem$intercept) {
      cross[at, seq_len(terms), drop = FALSE] %*% intercept_on_basis(problem)
    } else {
      weighted_feature_sums(problem$design$pairs[[s]], cbind(problem$weights), problem$control)
    }
    average <- drop(sums) / total
    square <- sum(diag(cross)[at]) / total
    check_no_overflow(problem$kernels[[s]], square)
    spread <- square - problem$intercept * sum(average^2)
    # What centring leaves of a constant kernel is rounding.
    if (spread < 100 * .Machine$double.eps * square) spread <- 0
    problem$kernels[[s]][c("average", "spread")] <- list(average, spread)
  }
  problem
}

#' The weighted column of ones, as coefficients on the orthonormal basis of the terms
#' @inheritParams with_inducing_facts
#' @noRd
intercept_on_basis <- function(problem) {
  ones <- problem$design$root_weights
  levels <- problem$design$prepared$levels
  by_level <- if (!is.null(levels)) {
    tapply(levels$entries * ones, factor(levels$of_row, seq_len(levels$count)), sum, default = 0)
  }
  c(by_level, crossprod(problem$design$prepared$basis, ones))
}

#' The features' products with some columns, as a matrix of features by those
#' @param pair The `kernel_pair()` of a kernel with points, on its training rows.
#' @param by A double matrix with a row per training row.
#' @param control A `ridge_control()`.
#' @noRd
weighted_feature_sums <- function(pair, by, control) {
  space <- list(pair = pair, coefs = by, gammas = rep(1, ncol(by)), primal = FALSE, average = 0)
  space["removed_left"] <- list(NULL)
  args <- list(spaces = list(space), targets = ncol(by), features = ncol(pair$right))
  native_primal_coefs(args, new_job(control))
}

# The Gram matrices of an outer fold's training rows: cut from one of all rows where the kernel is
# the same in every fold, and otherwise formed from the training rows alone.

#' What `native_gram()` gives, with no work on the rows that an outer fold leaves out. If the folds
#' share the matrix, it also has `cross`, the kernel between the test rows and all rows.
#' @param problem A problem with a `fold`.
#' @param space An integer.
#' @param args The arguments of `native_gram()`.
#' @param job A `new_job()`.
#' @noRd
fold_gram <- function(problem, space, args, job) {
  kernel <- problem$kernels[[space]]
  x <- problem$spaces[[space]]
  values <- if (shares_gram(problem, kernel)) recentre_shared_gram(problem, space)
  if (!is.null(values)) {
    args$pair <- kernel_pair(as_precomputed(kernel, nrow(x)), values)
    return(c(native_gram(args, job), list(cross = values[problem$fold$test, , drop = FALSE])))
  }
  if (kernel$kind == "precomputed") {
    return(native_gram(args, job))
  }
  rows <- which(problem$weights > 0)
  args$pair <- kernel_pair(kernel, x[rows, , drop = FALSE])
  args$root_weights <- args$root_weights[rows]
  found <- native_gram(args, job)
  gram <- matrix(0, nrow(x), nrow(x))
  gram[rows, rows] <- found$gram
  negative <- matrix(0, nrow(x), ncol(found$negative))
  negative[rows, ] <- found$negative
  found[c("gram", "negative", "average")] <- list(
    gram, negative, replace(numeric(nrow(x)), rows, found$average)
  )
  found
}

#' Should one Gram matrix serve all folds? It can if the kernel learns nothing but a centre.
#' @param kernel A `fit_space()`.
#' @inheritParams fold_gram
#' @noRd
shares_gram <- function(problem, kernel) {
  fixed <- kernel$kind %in% c("linear", "polynomial", "sigmoid", "cosine", "function") &&
    is.null(kernel[["levels"]]) && !has_points(kernel)
  fixed && !problem$scale && !isTRUE(kernel$flat) && any(kernel$factor > 0) &&
    route_switches("R")$shared_grams %||% problem$fold$can_share_grams
}

#' The problem's fold, with a space's kernel between all rows if the folds share that
#' @inheritParams fold_gram
#' @noRd
add_shared_gram <- function(problem, space, job) {
  fold <- problem$fold
  kernel <- problem$kernels[[space]]
  if (shares_gram(problem, kernel) && is.null(fold$grams[space][[1]])) {
    # A column that is constant in this fold's training rows may vary in another's.
    kernel$factor[] <- max(kernel$factor)
    fold$grams[[space]] <- native_gram(list(
      pair = kernel_pair(kernel, problem$spaces[[space]]), centred = FALSE, thin = FALSE,
      root_weights = rep(1, length(problem$weights)), may_be_indefinite = FALSE
    ), job)$gram
  }
  fold
}

#' A space's kernel between all rows as this fold reads them, or `NULL` if that is ill-conditioned
#' @inheritParams fold_gram
#' @noRd
recentre_shared_gram <- function(problem, space) {
  # Moving the centre cancels at most this much of the diagonal, which costs two digits.
  most_cancelled <- 100
  kernel <- problem$kernels[[space]]
  values <- problem$fold$grams[[space]]
  fractions <- problem$weights / sum(problem$weights)
  size <- sum(fractions * diag(values))
  if (!is.finite(size)) {
    return(NULL)
  }
  if (!is_linear(kernel) || !problem$intercept) {
    return(values)
  }
  if (size > most_cancelled * sum(kernel$mean_squares)) {
    return(NULL)
  }
  # About the training mean m, (a - m)'(b - m) = a'b - (a'm - m'm / 2) - (b'm - m'm / 2).
  offsets <- drop(values %*% fractions)
  offsets <- offsets - sum(fractions * offsets) / 2
  values - tcrossprod(cbind(offsets, 1), cbind(1, offsets))
}

#' A fitted kernel whose values are given, and no longer worked out from features
#' @param kernel A `fit_space()`.
#' @param n An integer, the number of rows.
#' @noRd
as_precomputed <- function(kernel, n) {
  kernel[c("kind", "additive", "centre", "factor")] <- list(
    "precomputed", FALSE, numeric(n), rep(1, n)
  )
  kernel
}

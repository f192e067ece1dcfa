# The range of scales in a nonlinear kernel. Its rounding errors are relative to its diagonal, which
# one column in large units can raise by many decades over what the other columns contribute.

# The least alpha of a default grid, over the kernel's trace. Eigenvalues have errors of about one
# unit of rounding at that scale.
least_relative_alpha <- 4 * .Machine$double.eps

# What the ordinary columns add to a kernel's variance, with or without a divisor for the width.
ordinary_variances <- c(min = 0.01, max = 10)

#' The kernel on some of the training rows, without their weights
#' @param problem A problem with a design.
#' @param space An integer, the index of a nonlinear space.
#' @param max_rows An integer. A kernel with inducing points is sampled at those points.
#' @return A list of the `rows` and their `gram` matrix.
#' @noRd
sample_kernel <- function(problem, space, max_rows) {
  kernel <- problem$kernels[[space]]
  rows <- kernel$inducing$rows %||% problem$design$rows
  rows <- rows[evenly_spaced(length(rows), max_rows)]
  gram <- if (has_points(kernel)) {
    job <- problem$job
    evaluate_on_rows(without_points(kernel), problem$spaces[[space]], rows, job)
  } else {
    problem$design$grams[[space]][rows, rows, drop = FALSE] /
      tcrossprod(problem$design$root_weights[rows])
  }
  list(rows = rows, gram = gram)
}

#' The kernel matrix among some rows
#' @param kernel A `fit_kernel()` without inducing points.
#' @param x A matrix.
#' @param rows An integer vector.
#' @param job A `new_job()`.
#' @noRd
evaluate_on_rows <- function(kernel, x, rows, job) {
  columns <- if (kernel$kind == "precomputed") rows else TRUE
  pair <- kernel_pair(kernel, x[rows, columns, drop = FALSE])
  native_kernel_matrix(list(pair = pair, symmetric = TRUE), job)
}

#' The error in a kernel's eigenvalues, over its trace
#' @param kernel A `fit_space()`.
#' @noRd
get_relative_rounding <- function(kernel) {
  # Negative eigenvalues up to this fraction show that the values were stored with fewer digits.
  max_rounding <- 1e-6
  negativity <- kernel$negativity %||% 0
  max(least_relative_alpha, if (negativity <= max_rounding) negativity)
}

#' The eigendecomposition of a centred `sample_kernel()`, with descending `values` as variances
#' per row, and the `rounding` error of those
#' @param gram A symmetric matrix.
#' @param kernel The `fit_space()` that gave it.
#' @param vectors A flag: are the eigenvectors needed?
#' @noRd
decompose_sample <- function(gram, kernel, vectors = FALSE) {
  means <- rowMeans(gram)
  centred <- (gram - outer(means, means, "+") + mean(means)) / nrow(gram)
  rounding <- get_relative_rounding(kernel) * mean(abs(diag(gram)))
  # point_root() discards eigenvalues up to four times as large.
  if (has_points(kernel)) rounding <- 4 * rounding
  c(eigen(centred, symmetric = TRUE, only.values = !vectors), list(rounding = rounding))
}

#' The eigenvalues of a `decompose_sample()` that are clear of its rounding errors
#' @param spectrum A `decompose_sample()`.
#' @noRd
get_resolved_values <- function(spectrum) spectrum$values[spectrum$values > 2 * spectrum$rounding]

#' The number of leading eigenvalues that belong to columns in large units
#' @param values From `get_resolved_values()`.
#' @param max_count A number.
#' @noRd
count_dominant_values <- function(values, max_count) {
  # Columns in one unit, and the terms of one degree, leave smaller gaps than this.
  min_ratio <- 100
  tails <- rev(cumsum(rev(values)))[-1]
  index <- seq_along(tails)
  # A smooth kernel has such gaps too, but far below the variance of ordinary columns.
  is_gap <- values[index] > min_ratio * values[-1] & tails > ordinary_variances[["min"]]
  max(0, which(is_gap & index <= max_count))
}

#' Add the design's `roundings`: per space, the error in its Gram matrix's eigenvalues, or 0 if it
#' is linear. A kernel with dominant eigenvalues also gets its `ordinary_spread`, the variance
#' without them, as `robust_spread()` gives it for a linear space.
#' @param problem A problem with a design.
#' @noRd
add_kernel_scales <- function(problem) {
  # Enough to show a gap in the spectrum, in about a millisecond.
  max_rows <- 128
  # Dominant directions go all but unpenalised, so each of them uses up a row.
  rows_per_direction <- 4
  problem$design$roundings <- numeric(length(problem$kernels))
  for (s in seq_along(problem$kernels)) {
    kernel <- problem$kernels[[s]]
    if (is_linear(kernel)) next
    gram <- sample_kernel(problem, s, max_rows)$gram
    trace <- if (has_points(kernel)) {
      mean(abs(diag(gram))) * sum(problem$weights)
    } else {
      sum(diag(problem$design$grams[[s]]))
    }
    problem$design$roundings[[s]] <- get_relative_rounding(kernel) * trace
    values <- get_resolved_values(decompose_sample(gram, kernel))
    count <- count_dominant_values(values, length(problem$design$rows) / rows_per_direction)
    if (count > 0) problem$kernels[[s]]$ordinary_spread <- sum(values[-seq_len(count)])
  }
  problem
}

#' Reject a kernel in which the ordinary columns are smaller than the rounding errors
#' @param problem A problem with a design.
#' @noRd
check_kernel_range <- function(problem) {
  for (s in which(problem$design$roundings > 0)) {
    rounding <- problem$design$roundings[[s]] / sum(problem$weights)
    kind <- problem$kernels[[s]]$kind
    if (kind == "precomputed") check_precomputed_range(problem, s, rounding)
    if (kind %in% c("polynomial", "function")) check_column_range(problem, s, rounding)
  }
}

# The rows that a suspect kernel is decomposed on. More would take over a second.
max_checked_rows <- 1000

#' Reject a kernel that cannot reproduce its own small columns at the grid's least alpha
#' @inheritParams sample_kernel
#' @param rounding A number, the error in the kernel's eigenvalues as variances per row.
#' @noRd
check_column_range <- function(problem, space, rounding) {
  # A column that adds more than this to the kernel's variance is well within the grid's reach.
  safe_variance <- 64 * rounding
  # Up to this ratio of mean squares, no column counts as being in large units.
  dominance <- 100
  # A minority of columns with less variance than this are all but constant, not ordinary.
  negligible_variance <- 1e-6
  # Losing this fraction of the columns' variance costs a linear target as much of its R2.
  max_loss <- 0.03
  kernel <- problem$kernels[[space]]
  x <- problem$spaces[[space]]
  summary <- column_summary(x, problem$weights, "x", problem$job)
  variances <- (summary$sd * kernel$factor)^2
  mean_squares <- variances + (summary$mean * kernel$factor)^2
  typical <- stats::quantile(variances[variances > 0], 0.5, type = 1, names = FALSE)
  suspects <- which(
    variances >= min(typical, negligible_variance) & dominance * variances < max(mean_squares) &
      (kernel$gamma %||% 1) * variances < safe_variance
  )
  if (length(suspects) == 0) {
    return(invisible())
  }
  sample <- sample_kernel(problem, space, max_checked_rows)
  spectrum <- decompose_sample(sample$gram, kernel, vectors = TRUE)
  suspects <- suspects[evenly_spaced(length(suspects), max_checked_rows)]
  columns <- scale(as.matrix(x[sample$rows, suspects, drop = FALSE]))
  shrinkage <- spectrum$rounding / (pmax(spectrum$values, 0) + spectrum$rounding)
  losses <- colMeans((shrinkage * crossprod(spectrum$vectors, columns))^2)
  if (isTRUE(mean(losses, na.rm = TRUE) > max_loss)) {
    largest <- which.max(mean_squares)
    ratio <- signif(sqrt(mean_squares[[largest]] / min(variances[suspects])), 2)
    abort_kernel_range(problem, space, paste(
      "Column", describe_position(largest, colnames(x)), "is", ratio,
      "times the standard deviation of another, which is below the kernel's rounding error."
    ))
  }
}

#' A precomputed kernel does not show its columns. It is rejected if it has the spectrum that large
#' units give, and values so large that a column of about unit variance would be lost.
#' @inheritParams check_column_range
#' @noRd
check_precomputed_range <- function(problem, space, rounding) {
  # Beyond a ratio of 1e8, all that is left is one eigenvalue for each column in large units.
  max_large_columns <- 2
  if (rounding < ordinary_variances[["min"]]) {
    return(invisible())
  }
  gram <- sample_kernel(problem, space, max_checked_rows)$gram
  values <- get_resolved_values(decompose_sample(gram, problem$kernels[[space]]))
  rank <- length(values)
  is_dominated <- rank <= max_large_columns || count_dominant_values(values, Inf) > 0
  # A stationary kernel's diagonal is its variance parameter, whatever the columns' units.
  is_stationary <- isTRUE(all.equal(min(diag(gram)), max(diag(gram))))
  is_truncated <- rank < nrow(gram) - 1 && all(values > ordinary_variances[["max"]])
  if (is_dominated && is_truncated && !is_stationary) {
    abort_kernel_range(problem, space, paste0(
      "Its numerical rank is ", rank, " and its diagonal averages ", signif(mean(diag(gram)), 2),
      ", so a column of unit variance would be below its rounding error. ",
      "If no column is, divide the kernel by that average."
    ))
  }
}

#' @inheritParams sample_kernel
#' @param cause A string.
#' @noRd
abort_kernel_range <- function(problem, space, cause) {
  abort_with_class("numeric", c(
    "{describe_kernel(problem, space)} is too ill-conditioned for double precision.",
    x = "{cause}", i = describe_scaling_remedy(problem$kernels[[space]])
  ))
}

#' The subject of a message about the kernel of `spaces`, a vector of names or indices
#' @noRd
describe_kernel <- function(problem, spaces) {
  kernels <- problem$kernels[spaces]
  owners <- if (length(problem$kernels) > 1) cli::format_inline(" of {.val {names(kernels)}}")
  paste0("The ", kernels[[1]]$kind, " kernel", owners)
}

#' @param kernel A `fit_space()`.
#' @noRd
describe_scaling_remedy <- function(kernel) {
  paste(
    "If a column is in large units, such as a timestamp,",
    if (kernel$kind == "precomputed") {
      "centre and scale the columns before computing the kernel,"
    } else {
      "centre and scale the columns with {.fn scale},"
    },
    "or give the features to {.fn linear_kernel}, which takes any units."
  )
}

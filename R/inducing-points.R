# The training rows that stand for all others in a kernel of low rank.

#' The number of inducing points for each space or view, which is `Inf` for an exact one
#' @param n_inducing Any object.
#' @param names A character vector, the spaces or views.
#' @param rows A number, the training rows.
#' @param noun `"space"` or `"view"`.
#' @noRd
inducing_counts <- function(n_inducing, names, rows, noun) {
  if (!is.numeric(n_inducing) && !is_space_list(n_inducing)) n_inducing <- list(n_inducing)
  vapply(recycle_values(n_inducing, names, "n_inducing", noun), function(count) {
    exact <- is.null(count) || (is.numeric(count) && isTRUE(count >= rows))
    if (exact) Inf else check_count(count, "n_inducing", min = 2)
  }, 0)
}

#' @param kernel A `fit_kernel()`.
#' @param x A matrix, a space or view.
#' @param rows An integer vector, the training rows.
#' @param count A number, that of the inducing points.
#' @param job A `new_job()`.
#' @return An ascending integer vector of rows.
#' @noRd
choose_points <- function(kernel, x, rows, count, job) {
  if (count >= length(rows)) {
    return(rows)
  }
  # Seeding reads its rows once for every point, which on all of many rows would outlast the fit.
  # A sample this large shows where the rows lie as well as all of them do.
  enough <- max(50000, 20 * count)
  seed_among <- function(rows) {
    # Greedy seeding tries a number of candidates that grows with the logarithm of the count.
    draws <- matrix(stats::runif(count * (2 + floor(log(count)))), ncol = count)
    args <- list(pair = kernel_pair(kernel, x), rows = rows, draws = draws)
    sort(native_choose_inducing(args, job))
  }
  points <- if (length(rows) > enough) seed_among(rows[sort(sample.int(length(rows), enough))])
  # A sample with too few distinct rows may have missed some that are rare.
  if (length(points) == count) points else seed_among(rows)
}

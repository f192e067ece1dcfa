# The penalties that gp_cca_cv() tries. A grid is a list of `steps`, an ascending double vector, and
# `units`, one per view: at each step, a view's alpha is that step times its unit.

#' A grid from next to no penalty to one that leaves little
#'
#' A component's penalty is about alpha over its variance under the kernel, and the rows' total
#' variance bounds that. Where that variance follows the view's unit, so does the view's alpha.
#' @param kernels A `fit_view_kernels()`.
#' @param problem A `new_cca_problem()`.
#' @noRd
default_cca_grid <- function(kernels, problem) {
  min_decades <- 5
  most_points <- 25
  data <- problem$data
  job <- new_job(problem$control)
  variances <- unlist(
    Map(kernel_variance, kernels, data$spaces, data$summaries, problem$sample$weights, list(job))
  )
  usable <- is.finite(variances) & variances > 0
  bounded <- vapply(kernels, `[[`, "", "kind") %in% c("rbf", "matern", "sigmoid", "cosine")
  units <- ifelse(usable & !bounded, variances, 1)
  common <- common_views(data)
  usable <- usable & common
  ends <- if (any(usable)) round(2 * log10(range((variances / units)[usable]))) / 2 else c(0, 0)
  decades <- unlist(Map(count_column_decades, kernels, data$summaries, variances, data$n)[usable])
  ends[[1]] <- ends[[1]] - min(max(min_decades, decades), (most_points - 1) / 2)
  steps <- 10^seq(ends[[1]], ends[[2]], length.out = min(2 * diff(ends) + 1, most_points))
  # Among M views alpha acts as alpha M / (M - 1), against a sum over the rows that have the view.
  as_if_alone <- (1 - 1 / length(common)) / (1 - 1 / sum(common))
  fractions <- ifelse(common, 1, vapply(problem$sample$weights, sum, 0) / sum(data$weights))
  list(steps = steps, units = unname(units * as_if_alone * fractions))
}

#' The decades from a linear view's total variance to an alpha that spares its least column
#' @param variance A number, the view's `kernel_variance()`.
#' @param row_count An integer. Of more columns than rows, the largest fill every direction.
#' @inheritParams kernel_variance
#' @return A multiple of 0.5, or `NULL` if the kernel is not linear.
#' @noRd
count_column_decades <- function(kernel, summary, variance, row_count) {
  # At this fraction of its variance, alpha costs a column 1% of its correlation.
  negligible_penalty <- 0.01
  variances <- sort((summary$sd * kernel$factor)^2, decreasing = TRUE)
  if (is_linear(kernel) && variances[[1]] > 0) {
    least <- variances[[min(row_count, sum(variances > 0))]]
    round(2 * log10(variance / (negligible_penalty * least))) / 2
  }
}

#' The total variance of a view's rows under its kernel
#' @param kernel A `fit_kernel()`.
#' @param x A matrix, the view.
#' @param summary Its `column_summary()`.
#' @param weights A double vector, one per row.
#' @param job A `new_job()`.
#' @noRd
kernel_variance <- function(kernel, x, summary, weights, job) {
  # Enough rows for a grid whose steps are half a decade apart.
  most_rows <- 200
  # Weights count as repeats, once they are large enough for the mean row to count as one.
  ends <- cumsum(weights) * max(1, sum(weights > 0) / sum(weights))
  count <- round(ends[[length(ends)]])
  if (is_linear(kernel)) {
    return(capped_total((summary$sd * kernel$factor)^2, count))
  }
  sample <- findInterval(unique(floor(seq(1, count, length.out = most_rows))) - 1, ends) + 1L
  gram <- evaluate_on_rows(kernel, x, sample, job)
  mean(diag(gram)) - mean(gram)
}

#' The sum of the columns' variances, in which a few in large units count as ordinary ones
#'
#' Those columns escape the penalty. That is harmless while they are few beside the rows.
#' @param variances A double vector, one per column, some of them positive.
#' @param n A whole number, that of the rows.
#' @noRd
capped_total <- function(variances, n) {
  # Columns in one unit often differ this much, and a grid of five decades can spare one.
  ordinary_ratio <- 10
  variances <- sort(variances[variances > 0], decreasing = TRUE)
  few <- min(length(variances) %/% 2, n %/% 4)
  sum(pmin(variances, ordinary_ratio * variances[few + 1]))
}

# The training rows of one CCA fit, as src/cca/sample.h takes them, and their inducing points.

#' @param problem A `new_cca_problem()`.
#' @param rows `NULL` for all, or an ascending integer vector, in which a row may repeat.
#' @return A list:
#'   * `rows`, those of positive weight, and `own`: per view, those of them that have it;
#'   * `weights` and `summaries`: per view, what each of the data's rows counts for, and the
#'     `column_summary()` under those weights;
#'   * `freedom` and `view_freedom`, as C reads them;
#'   * `terms`: `NULL`, or all of the data's rows by terms, with any basis fitted to `rows`;
#'   * `regressions`: per view, a `new_regression()` of `rows` on their terms. It is `NULL` for a
#'     plain sample, with no weights, absent views or covariates.
#' @noRd
new_sample <- function(problem, rows = NULL) {
  data <- problem$data
  whole <- is.null(rows)
  rows <- if (whole) which(data$weights > 0) else rows[data$weights[rows] > 0]
  total <- if (whole) data$weights else tabulate(rows, data$n) * data$weights
  weights <- view_weights(data, total)
  own <- lapply(data$absent, function(absent) {
    if (length(absent) > 0) rows[!rows %in% absent] else rows
  })
  sample <- list(
    rows = rows, own = own, weights = weights, summaries = data$summaries,
    freedom = weight_freedom(total), view_freedom = sum(vapply(weights, weight_freedom, 0))
  )
  # A view that none of these rows has plays no part, so any summary will do for it.
  for (view in if (!whole) which(lengths(own) > 0)) {
    sample$summaries[[view]] <- column_summary(
      data$spaces[[view]], weights[[view]], data$args[[view]], new_job(problem$control)
    )
  }
  terms <- problem$terms
  if (all(!whole, !is.null(terms$basis))) terms <- fit_basis_terms(terms, data$given, total > 0)
  sample$terms <- terms$matrix
  if (any(!is.null(terms), lengths(own) < length(rows), data$weights[rows] != 1)) {
    values <- sample$terms[rows, , drop = FALSE] %||% matrix(1, length(rows), 1)
    each <- lapply(view_weights(data, data$weights), `[`, rows)
    each <- Map(list, weights = each, row_count = terms$row_counts %||% 0L)
    distinct <- unique(each)
    regressions <- lapply(distinct, function(view) {
      new_view_regression(values, view$weights, view$row_count)
    })
    sample$regressions <- lapply(each, function(view) {
      regressions[[Position(function(other) identical(other, view), distinct)]]
    })
  }
  sample
}

#' The inducing points of one view of a sample, as an ascending integer vector of rows
#' @param view An integer.
#' @param kernel Its element of `fit_view_kernels()`.
#' @param sample A `new_sample()`.
#' @param job A `new_job()`.
#' @inheritParams new_sample
#' @noRd
sample_points <- function(problem, view, kernel, sample, job) {
  given <- problem$inducing[[view]]
  rows <- sample$own[[view]]
  if (!is.null(given)) {
    return(points_among(given, rows))
  }
  choose_points(kernel, problem$data$spaces[[view]], rows, problem$counts[[view]], job)
}

#' The user's inducing points, for a fit that may see only some of the rows
#'
#' A held-out row must not shape the fit, and a fit through fewer points would be another model. So
#' other training rows, evenly spaced, replace those that are held out.
#' @param given,rows Integer vectors: the points, and the training rows.
#' @noRd
points_among <- function(given, rows) {
  kept <- intersect(given, rows)
  others <- setdiff(rows, kept)
  count <- min(length(given) - length(kept), length(others))
  sort(c(kept, if (count > 0) others[evenly_spaced(length(others), count)]))
}

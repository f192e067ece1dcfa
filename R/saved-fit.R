# A saved fit is either read rightly or rejected. Every method passes its fit through here first.

fit_format_version <- 3L

#' A ridge fit in today's format
#' @param fit Any object.
#' @noRd
as_ridge_fit <- function(fit) {
  check_given(c(fit = missing(fit)))
  if (!inherits(fit, "manyridge_fit")) {
    abort_with_class(
      "argument", "{.arg fit} must be the result of an estimator, not {describe(fit)}."
    )
  }
  upgrade_fit(fit)
}

#' @param fit A `manyridge_fit` or a `manyridge_cca` of any format.
#' @noRd
upgrade_fit <- function(fit) {
  if (fit$format_version > fit_format_version) {
    abort_with_class(
      "version", "This fit was saved by a newer version of manyridge. Update the package."
    )
  }
  # Element i converts format i to format i + 1.
  migrations <- if (inherits(fit, "manyridge_fit")) {
    list(ridge_fit_from_format_1, ridge_fit_from_format_2)
  } else {
    list(cca_fit_from_format_1, cca_fit_from_format_2)
  }
  while (fit$format_version < fit_format_version) {
    fit <- migrations[[fit$format_version]](fit)
    fit$format_version <- fit$format_version + 1L
  }
  fit
}

#' Format 1 held its routes as bits, and its penalties only as deltas. It did not record the grid
#' and search that were given, so the defaults stand in for them.
#' @param fit A `manyridge_fit` of format 1.
#' @noRd
ridge_fit_from_format_1 <- function(fit) {
  named <- function(bits, names) names[bitwAnd(bits %||% 0L, 2L^seq_along(names)) > 0]
  fit$routes <- c(
    named(fit$tuning$methods, c("leave_out", "per_split")),
    named(fit$solvers, c("cholesky", "spectrum", "iteration"))
  )
  fit$solvers <- NULL
  if (!is.null(fit$tuning)) {
    fit$tuning$methods <- NULL
    fit$tuning$given <- list(alphas = NULL, search = search_adaptive())
  }
  fit$penalties <- as_penalties(fit$deltas)
  fit
}

#' Format 1 held only the `path`
#' @param fit A `manyridge_cca` of format 1.
#' @noRd
cca_fit_from_format_1 <- function(fit) {
  routes <- c(dual = "cca_grams", iterative = "cca_davidson", dense = "cca_dense")
  fit$routes <- unname(routes[names(routes) %in% fit$path])
  fit
}

#' Format 2 did not record the rows in which no target is observed
#' @param fit A `manyridge_fit` of format 2.
#' @noRd
ridge_fit_from_format_2 <- function(fit) {
  fit$layout <- add_repeated_kernels(fit$layout, fit[["x"]])
  # A space had one size for all targets, and the log-likelihood no offset for the weights.
  if (!is.null(fit$reml)) {
    fit$reml$sizes <- matrix(fit$reml$sizes, length(fit$kernels), length(fit$observed))
    fit$reml$likelihood_offsets <- numeric(length(fit$observed))
    fit$reml$has_old_shares <- !all(fit$weights %in% 0:1, fit$observed == sum(fit$weights > 0))
  }
  fit$row_count <- if (length(fit$observed) == 1) fit$observed else sum(fit$weights > 0)
  fit
}

#' Format 2 could lack `n_used`, in which case every view had all rows. Its encoders had their
#' `non_estimable` terms as `lost`.
#' @param fit A `manyridge_cca` of format 2.
#' @noRd
cca_fit_from_format_2 <- function(fit) {
  fit$n_used <- fit[["n_used"]] %||% vapply(fit$encoders, function(encoder) fit$n, 0L)
  fit$encoders <- lapply(fit$encoders, function(encoder) {
    stats::setNames(encoder, sub("^lost$", "non_estimable", names(encoder)))
  })
  fit
}

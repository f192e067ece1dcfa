# Combinations of the unpenalised terms that a target's training rows cannot estimate: a level that
# the target never had, or a covariate that the others span. New rows may depend on them.

#' What a fit keeps of them: `NULL` if there are none, or else a list of `combinations` (matrices of
#' terms by combinations, or `NULL`) and each target's `pattern`, its index in that list
#' @param combinations A list with `NULL` or a matrix for each pattern, from pattern 0.
#' @param problem A problem with a design.
#' @noRd
as_unestimable <- function(combinations, problem) {
  if (all(lengths(combinations) == 0)) {
    return(NULL)
  }
  sizes <- term_sizes(problem$design$terms, problem$design$rows)
  # Each is scaled to the size of the terms that cancel in it. Terms that are all 0 have no size.
  scaled <- lapply(combinations, function(weights) {
    if (!is.null(weights)) sweep(weights, 2, pmax(colSums(abs(weights) * sizes), 1e-100), "/")
  })
  list(combinations = scaled, pattern = problem$targets$pattern + 1L)
}

#' The unestimable combinations that some rows depend on
#' @param fit A ridge fit.
#' @param terms A matrix of rows by terms.
#' @param targets An integer vector.
#' @return A list with an element per set of targets that is concerned: their positions `at` in
#'   `targets`, and the combinations' `values`, a column for each, which are 0 on the other rows.
#' @noRd
unknown_terms <- function(fit, terms, targets) {
  if (is.null(fit$unestimable)) {
    return(list())
  }
  # The terms were judged dependent at 1e-9 of their length, and one row can hold all of that.
  rounding <- 1e-7
  combinations <- fit$unestimable$combinations
  patterns <- fit$unestimable$pattern[targets]
  found <- lapply(intersect(patterns, which(lengths(combinations) > 0)), function(pattern) {
    values <- terms %*% combinations[[pattern]]
    values[abs(values) < rounding] <- 0
    if (any(values != 0, na.rm = TRUE)) list(at = which(patterns == pattern), values = values)
  })
  Filter(Negate(is.null), found)
}

#' Per target, the rank of the intercept and covariates on its rows
#' @param fit A ridge fit.
#' @noRd
count_estimable_terms <- function(fit) {
  aliased <- vapply(fit$unestimable$combinations, function(terms) ncol(terms) %||% 0L, 0L)
  counts <- if (length(aliased) > 0) aliased[fit$unestimable$pattern] else 0L * fit$observed
  nrow(fit$term_coefs) - counts
}

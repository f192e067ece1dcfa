# Weighted least squares on the terms of a CCA.

# Less than this fraction of a row's terms, or of its score, is left by rounding alone.
term_rounding <- 1e-7

#' @param values A double matrix, rows by terms.
#' @param terms An `as_cca_terms()`.
#' @noRd
standard_terms <- function(values, terms) unname(t((t(values) - terms$centre) / terms$scale))

#' A weighted least-squares regression, ready for any response
#' @param terms A double matrix, rows by terms of about one size.
#' @param weights A double vector, one per row.
#' @return A list: `basis`, rows by rank, is orthonormal and spans the terms times the `roots` of
#'   the weights; `inverse` turns coordinates in it into coefficients; and the columns of
#'   `non_estimable` are the combinations of terms that are zero on these rows.
#' @noRd
new_regression <- function(terms, weights) {
  # A direction this much shorter than the longest is a repeat of the others, but for rounding.
  collinear <- 1e-9
  roots <- sqrt(weights)
  parts <- svd(roots * terms, nv = ncol(terms))
  kept <- seq_len(sum(parts$d > collinear * parts$d[[1]]))
  list(
    roots = roots, basis = (roots > 0) * parts$u[, kept, drop = FALSE],
    inverse = t(t(parts$v[, kept, drop = FALSE]) / parts$d[kept]),
    non_estimable = parts$v[, setdiff(seq_len(ncol(terms)), kept), drop = FALSE]
  )
}

#' The coefficients, as terms by columns
#' @param regression A `new_regression()`.
#' @param values A double matrix with its rows.
#' @noRd
regress <- function(regression, values) {
  regression$inverse %*% crossprod(regression$basis, regression$roots * values)
}

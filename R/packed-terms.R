# A fit's terms hold their largest factor in one column: each row's index among the kept levels, or
# 0 for another. The attribute `packed` has that `column` and the `names` of the indicators that it
# stands for. Terms without the attribute are as they seem.

#' A value per term, from one per column of `terms` and those of the packed levels
#' @param terms From `packed_term_matrix()`.
#' @param by_column,by_level Vectors.
#' @noRd
by_term <- function(terms, by_column, by_level) {
  at <- attr(terms, "packed")$column
  if (is.null(at)) by_column else append(by_column[-at], by_level, at - 1)
}

#' @inheritParams by_term
#' @noRd
term_names <- function(terms) by_term(terms, colnames(terms), attr(terms, "packed")$names)

#' The root mean square of each term
#' @param rows An integer vector: the rows to take.
#' @inheritParams by_term
#' @noRd
term_sizes <- function(terms, rows) {
  packed <- attr(terms, "packed")
  shares <- tabulate(terms[rows, packed$column], length(packed$names)) / length(rows)
  sqrt(by_term(terms, colMeans(terms[rows, , drop = FALSE]^2), shares))
}

#' Some rows of the terms, with a column for each
#' @inheritParams term_sizes
#' @noRd
unpack_terms <- function(terms, rows = seq_len(nrow(terms))) {
  packed <- attr(terms, "packed")
  columns <- by_term(terms, seq_len(ncol(terms)), rep(packed$column, length(packed$names)))
  out <- terms[rows, columns, drop = FALSE]
  for (k in seq_along(packed$names)) {
    out[, packed$column + k - 1] <- terms[rows, packed$column] == k
  }
  colnames(out) <- term_names(terms)
  out
}

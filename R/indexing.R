# Naming and picking the rows and columns of plain matrices.

#' A matrix with dimnames, or with none when both are `NULL`
#' @param x A matrix.
#' @param rows,columns `NULL` or character vectors.
#' @noRd
with_names <- function(x, rows, columns) {
  dimnames(x) <- if (!is.null(rows) || !is.null(columns)) list(rows, columns)
  x
}

#' `x[, columns]`, without a copy when that is all of `x`
#' @param x A matrix.
#' @param columns An integer vector.
#' @noRd
take_columns <- function(x, columns) {
  if (identical(columns, seq_len(ncol(x)))) x else x[, columns, drop = FALSE]
}

#' Up to `count` of the numbers from 1 to `last`, with both ends
#' @param last,count Whole numbers.
#' @noRd
evenly_spaced <- function(last, count) {
  as.integer(round(seq(1, last, length.out = min(last, count))))
}

#' Some rows of a table, without row names
#' @param table `NULL` or a data frame.
#' @param rows `NULL` for all, or an integer vector.
#' @noRd
slice_table <- function(table, rows) {
  if (is.null(table) || is.null(rows)) table else list2DF(lapply(table, `[`, rows))
}

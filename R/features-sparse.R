# Sparse features, in the compressed columns of a `dgCMatrix`. They are plain vectors, so a fit that
# holds them does not need the Matrix package.

#' @param starts An integer vector: for each column and one more, how many entries come before it.
#' @param rows An integer vector: each entry's row, counted from 0 and ascending within its column.
#' @param values A double vector, one per entry.
#' @inheritParams new_features
#' @noRd
new_sparse <- function(dim, dimnames, starts, rows, values) {
  new_features("sparse", dim, dimnames, starts = starts, rows = rows, values = values)
}

#' @param x Any object.
#' @noRd
is_sparse <- function(x) inherits(x, "manyridge_sparse")

#' Sparse features, or a matrix if at least half of its values are stored
#' @param x A `sparseMatrix` of any class.
#' @param arg A string, its name in messages.
#' @noRd
as_sparse_features <- function(x, arg) {
  # In this order, repeated entries are combined by the rule of their own class.
  for (class in c("CsparseMatrix", "generalMatrix", "dMatrix")) x <- methods::as(x, class)
  # The dense matrix is then quicker to read, and at most a third larger.
  if (length(x@x) >= prod(x@Dim) / 2) {
    return(as_numeric_matrix(x, arg))
  }
  # C trusts the positions of the entries, and assigning to a slot does not check them.
  rlang::try_fetch(methods::validObject(x), error = function(cause) {
    abort_with_class("type", "{.arg {arg}} is not a valid sparse matrix.", parent = cause)
  })
  new_sparse(x@Dim, unname(x@Dimnames), x@p, x@i, x@x)
}

#' Sparse features with at most one entry in each row
#' @param columns An integer vector: each row's column, or `NA` if it has none.
#' @param values A double vector, one per row.
#' @param dimnames A list of two, whose second element names every column.
#' @noRd
sparse_by_row <- function(columns, values, dimnames) {
  width <- length(dimnames[[2]])
  rows <- order(columns, na.last = NA)
  starts <- c(0L, cumsum(tabulate(columns, width)))
  new_sparse(c(length(columns), width), dimnames, starts, rows - 1L, as.double(values[rows]))
}

#' Each entry's row and column, counted from 1, and its value
#' @param x Sparse features.
#' @return A list of the vectors `rows`, `columns` and `values`.
#' @noRd
sparse_entries <- function(x) {
  columns <- rep.int(seq_len(length(x$starts) - 1), diff(x$starts))
  list(rows = x$rows + 1L, columns = columns, values = x$values)
}

#' @export
cut_features.manyridge_sparse <- function(x, rows, columns) { # nolint: object_name_linter.
  if (!is.null(columns)) {
    counts <- x$starts[columns + 1L] - x$starts[columns]
    kept <- sequence(counts, x$starts[columns] + 1L)
    x[c("starts", "rows", "values")] <- list(c(0L, cumsum(counts)), x$rows[kept], x$values[kept])
  }
  if (!is.null(rows)) {
    entries <- sparse_entries(x)
    uses <- tabulate(rows, nrow(x))
    copies <- uses[entries$rows]
    kept <- rep.int(seq_along(copies), copies)
    indices <- order(rows)[sequence(copies, (cumsum(uses) - uses + 1L)[entries$rows])]
    sorted <- order(entries$columns[kept], indices)
    x[c("starts", "rows", "values")] <- list(
      c(0L, cumsum(copies))[x$starts + 1L], indices[sorted] - 1L, x$values[kept[sorted]]
    )
  }
  x
}

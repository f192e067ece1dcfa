# Features that stand for a matrix which is never formed. Such an object is a list with the name of
# its `form`, its `dim` and `dimnames`, and that form's parts, which src/convert/features.c reads.
# It has a matrix's shape, names and indexing, so most code need not know which of the two it holds.

#' @param form A string.
#' @param dim An integer vector of two.
#' @param dimnames `NULL`, or a list of two that are each `NULL` or a character vector.
#' @param ... The form's parts, by name.
#' @noRd
new_features <- function(form, dim, dimnames, ...) {
  if (all(lengths(dimnames) == 0)) dimnames <- NULL
  structure(
    list(form = form, dim = as.integer(dim), dimnames = dimnames, ...),
    class = c(paste0("manyridge_", form), "manyridge_features")
  )
}

#' @param x Any object.
#' @noRd
is_features <- function(x) inherits(x, "manyridge_features")

#' The same form with the parts for some rows and columns. The caller sets `dim` and `dimnames`.
#' @param x A `manyridge_features`.
#' @param rows,columns `NULL` for all, or integer vectors that may repeat and have any order.
#' @noRd
cut_features <- function(x, rows, columns) UseMethod("cut_features")

#' @export
dim.manyridge_features <- function(x) x$dim

#' @export
dimnames.manyridge_features <- function(x) x$dimnames

#' @export
`dimnames<-.manyridge_features` <- function(x, value) {
  value <- c(value, list(NULL, NULL))
  # R checks and converts the names on matrices that hold nothing.
  rows <- rownames(matrix(0, nrow(x), 0, dimnames = list(value[[1]], NULL)))
  columns <- colnames(matrix(0, 0, ncol(x), dimnames = list(NULL, value[[2]])))
  x["dimnames"] <- list(if (!is.null(rows) || !is.null(columns)) list(rows, columns))
  x
}

#' @export
`[.manyridge_features` <- function(x, i, j, ..., drop = TRUE) {
  if (nargs() - (!missing(drop)) != 3) {
    abort_with_class(
      "argument", "Index these features by rows and columns, as in {.code x[rows, ]}."
    )
  }
  rows <- if (!missing(i)) index_positions(i, nrow(x), rownames(x), "row")
  columns <- if (!missing(j)) index_positions(j, ncol(x), colnames(x), "column")
  part <- cut_features(x, rows, columns)
  part$dim <- c(length(rows %||% seq_len(nrow(x))), length(columns %||% seq_len(ncol(x))))
  dimnames(part) <- list(rownames(x)[rows %||% TRUE], colnames(x)[columns %||% TRUE])
  part$variants <- slice_table(x[["variants"]], columns)
  part$individuals <- slice_table(x[["individuals"]], rows)
  if (drop && any(dim(part) == 1)) drop(as.matrix(part)) else part
}

#' The positions that an index picks, by R's own rules
#' @param index What the user gave.
#' @param count An integer, the number of rows or columns.
#' @param names `NULL` or a character vector.
#' @param noun `"row"` or `"column"`.
#' @noRd
index_positions <- function(index, count, names, noun) {
  positions <- if (is.character(index)) match(index, names) else seq_len(count)[index]
  if (anyNA(positions)) {
    abort_with_class(
      "argument", "The index is missing, or names no {noun} among the {count} that there are."
    )
  }
  positions
}

#' @export
as.matrix.manyridge_features <- function(x, ...) {
  check_size(0, prod(dim(x)), "Form fewer rows or columns of these features at a time.")
  values <- with_size_error(native_read_features(list(x = x), new_job()), dim(x))
  dimnames(values) <- dimnames(x)
  values
}

#' @export
print.manyridge_features <- function(x, ...) {
  size <- paste(format_count(nrow(x)), "rows by", format_count(ncol(x)), "columns")
  cat("<", format(x), ": ", size, ">\n", sep = "")
  invisible(x)
}

#' @export
format.manyridge_features <- function(x, ...) paste(x$form, "features")

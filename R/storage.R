# Matrices of targets or coefficients, wherever they lie. A store is a plain list that can be saved
# or sent to a worker: `kind`, `data`, `dim`, and `arg`, its name in messages.
#
#   "matrix"   an R matrix, which C reads in place
#   "columns"  a data frame, time series, Matrix, DelayedArray or big.matrix in memory, read a block
#              at a time. If it is packed in chunks, `chunk` has their `width` in columns, and the
#              first column's `offset` in its own.
#   "file"     a file-backed big.matrix: see storage-file.R
#   "bed"      PLINK's genotypes, for features only: see storage-bed.R
#   "bound"    several inputs side by side, for features only: see features-stored.R
#
# All but the first can change behind a fit's back, so it keeps `checksums`: see storage-guard.R.

#' @param x A vector, matrix, data frame, `Matrix`, `DelayedArray` or `big.matrix`.
#' @param arg A string.
#' @noRd
as_store <- function(x, arg) {
  if (is_file_matrix(x, arg)) {
    return(file_store(x, arg))
  }
  if (is.data.frame(x)) {
    x <- as_numeric_frame(x, arg)
    # data.table cannot rename, reorder or replace the columns of a list that is the store's own.
    x <- frame_columns(x, seq_along(x))
  }
  if (!reads_by_blocks(x)) {
    return(matrix_store(as_numeric_matrix(x, arg), arg))
  }
  store <- list(kind = "columns", data = x, dim = as.integer(dim(x)), arg = arg)
  if (inherits(x, "DelayedArray")) {
    # The names are the first thing to be read from its file, which may be gone.
    reading(store, dimnames(x))
    width <- DelayedArray::chunkdim(x)[2]
    if (isTRUE(width > 1)) store$chunk <- list(width = width, offset = 0L)
  }
  store
}

#' @param x A plain numeric matrix.
#' @inheritParams as_store
#' @noRd
matrix_store <- function(x, arg) list(kind = "matrix", data = x, dim = dim(x), arg = arg)

#' Can it be converted a few columns at a time, to the values that converting all of it would give?
#' @param x Any object.
#' @noRd
reads_by_blocks <- function(x) {
  if (!is.object(x) || length(dim(x)) != 2) {
    return(FALSE)
  }
  if (!is.atomic(x)) {
    return(isS4(x) || has_method(x, "["))
  }
  # Indexing a classed matrix may drop the class or attributes that its conversion depends on.
  conversions <- c("as.matrix", "as.double", "as.numeric", "is.na")
  !isS4(x) && has_method(x, "[") && !has_method(x, conversions)
}

#' Some columns as an R matrix, rejected if they have changed since the store was sealed
#' @param store A store.
#' @param columns An integer vector.
#' @noRd
read_store <- function(store, columns) {
  if (store$kind == "matrix") {
    return(take_columns(store$data, columns))
  }
  if (length(columns) == 0) {
    return(matrix(0, store$dim[[1]], 0))
  }
  block <- (if (store$kind == "file") read_file_store else convert_columns)(store, columns)
  check_marks(store, columns, block)
  if (!is.null(store$checksums)) {
    job <- new_job(ridge_control(threads = 1))
    check_unchanged(store, columns, column_checksums(block, dim(block), job))
  }
  block
}

#' Some columns of a `"columns"` store, as an R matrix
#' @param rows `NULL` for all, or for a `DelayedArray` an integer vector.
#' @inheritParams read_store
#' @noRd
convert_columns <- function(store, columns, rows = NULL) {
  if (is.data.frame(store$data)) {
    return(frame_to_matrix(lazy_columns(store, columns)))
  }
  block <- reading(store, lazy_columns(store, columns))
  if (!is.null(rows)) block <- block[rows, , drop = FALSE]
  # Indexing a DelayedArray reads nothing yet, and a failed read must be told from a wrong type.
  if (inherits(block, "DelayedArray")) block <- reading(store, as.matrix(block))
  as_numeric_matrix(block, store$arg)
}

#' The value of an expression that reads through another package, whose failure is then rejected
#' @param store The store that is read.
#' @param code An expression.
#' @noRd
reading <- function(store, code) {
  rlang::try_fetch(code, error = function(cause) {
    abort_with_class("storage", c(
      "Could not read a block of {.arg {store$arg}}.",
      i = if (length(store_paths(store)) > 0) "It should be in {.file {store_paths(store)}}."
    ), parent = cause)
  })
}

#' Some columns of a `"columns"` store, in the class that holds them
#' @inheritParams read_store
#' @noRd
lazy_columns <- function(store, columns) {
  # A worker, or the reader of a saved fit, has yet to load the class's methods.
  if (isS4(store$data)) methods::getClass(class(store$data))
  check_mapped_files(store$data, store$arg)
  if (is.data.frame(store$data)) {
    return(frame_columns(store$data, columns))
  }
  if (inherits(store$data, "big.matrix")) {
    return(big_columns(store$data, columns))
  }
  store$data[, columns, drop = FALSE]
}

#' What C reads a store through: the matrix itself, a list of its `file_access()`, or a list of
#' its `chunk` and of `read`, a function of column numbers. Only `survey_targets()` checks the
#' `checksums` of these.
#' @param store A store.
#' @noRd
store_source <- function(store) {
  if (store$kind == "matrix") {
    return(store$data)
  }
  if (store$kind == "file") {
    return(list(file = file_access(store), read = NULL))
  }
  list(chunk = store$chunk, read = function(columns) {
    free_spent_blocks(as.double(store$dim[[1]]) * length(columns))
    convert_columns(store, columns)
  })
}

#' A store of some columns, which holds no more than it needs
#' @inheritParams read_store
#' @noRd
subset_store <- function(store, columns) {
  if (store$kind == "file") {
    store$columns <- store$columns[columns]
    store$checksums <- store$checksums[columns]
    store$dim[[2]] <- length(columns)
    return(store)
  }
  if (store$kind == "matrix") {
    return(as_store(read_store(store, columns), store$arg))
  }
  part <- reading(store, lazy_columns(store, columns))
  # A delayed subset of an array in memory still holds all of it.
  dense_bytes <- 8 * store$dim[[1]] * length(columns)
  if (isS4(part) && utils::object.size(part) > dense_bytes) part <- read_store(store, columns)
  subset <- as_store(part, store$arg)
  subset$checksums <- store$checksums[columns]
  # A part that is now a plain matrix is checked here, and can change no more.
  if (subset$kind == "matrix" && !is.null(subset$checksums)) {
    return(as_store(read_store(store, columns), store$arg))
  }
  # A delayed subset no longer tells its chunks.
  if (!is.null(store$chunk)) {
    subset$chunk <- store$chunk
    subset$chunk$offset <- (store$chunk$offset + columns[1] - 1) %% store$chunk$width
  }
  subset
}

#' The store as a fit may keep it: `NULL` if it is only a pointer into this session's memory
#' @param store A store.
#' @noRd
lasting_store <- function(store) if (!inherits(store$data, "big.matrix")) store

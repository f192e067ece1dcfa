# Keeps a finished fit from reading values that are no longer its own. R never changes a matrix
# that a fit holds, but a file can be rewritten, and data.table changes any data frame in place. So
# such a store gets `checksums`, one per column.

#' The checksum of each column
#' @param source A `store_source()`.
#' @param shape An integer vector: its rows and columns.
#' @param job A `new_job()`.
#' @noRd
column_checksums <- function(source, shape, job) {
  native_checksums(list(source = source, rows = shape[[1]], count = shape[[2]]), job)
}

#' Give a store its checksums, or hold it to those that it has
#' @param store A store.
#' @param checksums A double vector with one for each column, or `NULL` for a `"matrix"` store.
#' @noRd
seal_store <- function(store, checksums) {
  check_unchanged(store, seq_along(checksums), checksums)
  store$checksums <- checksums
  store
}

#' @param columns An integer vector.
#' @param found A double vector: the checksums that those columns have now.
#' @inheritParams seal_store
#' @noRd
check_unchanged <- function(store, columns, found) {
  if (!is.null(store$checksums) && any(found != store$checksums[columns])) abort_changed(store)
}

#' Fits of format 1 know their coefficients only by `marks`, the values in four rows
#' @param block A matrix, just read from those `columns`.
#' @inheritParams check_unchanged
#' @noRd
check_marks <- function(store, columns, block) {
  if (is.null(store$marks)) {
    return(invisible())
  }
  found <- block[evenly_spaced(nrow(block), 4), , drop = FALSE]
  if (!identical(found, store$marks[, columns, drop = FALSE])) abort_changed(store)
}

#' @param since A string: when the checksums were taken.
#' @inheritParams seal_store
#' @noRd
abort_changed <- function(store, since = "this fit was made") {
  if (store$arg == "coef_into") {
    abort_with_class("storage", c(
      "The coefficients in {.file {store_path(store)}} have changed since this fit wrote them.",
      i = "Fit the model again, and give each fit a {.arg coef_into} of its own."
    ))
  }
  abort_with_class("storage", c(
    "The values of {.arg {store$arg}} have changed since {since}.",
    x = if (length(store_paths(store)) > 0) "They are in {.file {store_paths(store)}}.",
    i = if (is.data.frame(store$data)) {
      "A fit shares the columns of a data frame, and data.table changes them in place."
    },
    i = "Restore them, or fit the model again on a copy that is not modified."
  ))
}

# Stores of kind "file". Their `data` describes a file-backed big.matrix, whose file C reads and
# writes itself, so no pointer is kept. `columns` are the ones in use.

#' @param x A file-backed `big.matrix`.
#' @inheritParams is_big_matrix
#' @noRd
file_store <- function(x, arg) {
  description <- bigmemory::describe(x)@description
  description$dirname <- paste0(normalizePath(description$dirname, "/", mustWork = FALSE), "/")
  # The fit has the names already, and a worker needs none.
  description[c("rowNames", "colNames")] <- list(NULL)
  store <- list(
    kind = "file", data = description, dim = as.integer(dim(x)), arg = arg,
    columns = seq_len(ncol(x))
  )
  check_same_file(store, x)
  store
}

#' Reject a path that no longer leads to the values of `x`, going by some of its columns
#' @inheritParams store_path
#' @inheritParams file_store
#' @noRd
check_same_file <- function(store, x) {
  for (column in evenly_spaced(ncol(x), 8)) {
    # The file goes first, since bigmemory ends the R session if it reads past the end of one.
    filed <- read_file_store(store, column)
    attached <- big_columns(x, column)
    if (any(is.na(filed) != is.na(attached)) || any(filed != attached, na.rm = TRUE)) {
      abort_other_file(store_path(store), store$arg, "bigmemory::attach.big.matrix")
    }
  }
}

#' @param attach A string, the function that attaches such a file.
#' @inheritParams abort_file
#' @noRd
abort_other_file <- function(path, arg, attach) {
  abort_with_class("storage", c(
    "{.file {path}} is not the file that {.arg {arg}} was attached to.",
    i = "It was replaced, or its path is relative and the working directory has changed.",
    i = "Attach it again by its full path with {.fn {attach}}."
  ))
}

#' @param store A `"file"` store.
#' @noRd
store_path <- function(store) paste0(store$data$dirname, store$data$filename)

#' What C reads or writes a file through
#' @param store `NULL`, which gives `NULL`, or a `"file"` store.
#' @noRd
file_access <- function(store) {
  if (is.null(store)) {
    return(NULL)
  }
  about <- store$data
  list(
    path = store_path(store), separated = about$separated,
    type = about$type, stored_rows = about$totalRows,
    first_row = about$rowOffset[[1]], rows = store$dim[[1]],
    columns = store$columns + as.integer(about$colOffset[[1]]),
    fail = function(path, writing, reason) abort_file(store$arg, path, writing, reason)
  )
}

#' @param arg,path Strings: what the file holds, and where it is.
#' @param writing A flag.
#' @param reason A string from the system, or `NULL` if the file ends early.
#' @noRd
abort_file <- function(arg, path, writing, reason) {
  if (file.exists(path) && !is.null(reason)) {
    verb <- if (writing) "write" else "read"
    abort_with_class("storage", c(
      paste("Could not", verb, "{.arg {arg}} at {.file {path}}."),
      x = "{reason}."
    ))
  }
  abort_with_class("storage", c(
    paste("The file that holds {.arg {arg}} is", if (is.null(reason)) "truncated." else "missing."),
    x = "It should be at {.file {path}}.",
    i = "Restore it there, where every worker can reach it, or fit the model again."
  ))
}

#' @param columns,rows Integer vectors.
#' @param job A `new_job()`.
#' @inheritParams store_path
#' @noRd
read_file_store <- function(store, columns, rows = seq_len(store$dim[[1]]),
                            job = new_job(ridge_control(threads = 1))) {
  store$columns <- store$columns[columns]
  native_read_file(list(file = file_access(store), rows = rows), job)
}

#' @export
check_mapped_files.big.matrix <- function(x, arg) { # nolint: object_name_linter.
  if (is_file_matrix(x, arg)) file_store(x, arg)
}

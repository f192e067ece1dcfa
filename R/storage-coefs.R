# The file that takes a fit's coefficients, which must not be one that holds an input.

#' Check `coef_into`
#' @param x `NULL`, or what the user gave.
#' @param shape An integer vector: the rows and columns needed.
#' @param inputs A named list of the data, as the user gave them.
#' @noRd
as_coef_store <- function(x, shape, inputs) {
  if (is.null(x)) {
    return(NULL)
  }
  store <- if (is_file_matrix(x, "coef_into")) file_store(x, "coef_into")
  if (is.null(store) || store$data$type != "double" || bigmemory::is.readonly(x)) {
    abort_with_class("storage", c(
      "{.arg coef_into} must be a writable, file-backed {.cls big.matrix} of type double.",
      i = "Make one with {.code bigmemory::filebacked.big.matrix({shape[[1]]}, {shape[[2]]}, ...)}."
    ))
  }
  if (!identical(store$dim, shape)) {
    abort_with_class("shape", c(
      paste(
        "{.arg coef_into} must be {shape[[1]]} by {shape[[2]]} for this fit,",
        "not {store$dim[[1]]} by {store$dim[[2]]}."
      ),
      i = "It takes a column per target, and a row per feature or per row: see {.fn ridge_control}."
    ))
  }
  check_spares_inputs(store, inputs)
  store
}

#' Reject a file that holds any part of an input, by whatever path or link
#' @param store The `"file"` store to be written.
#' @inheritParams as_coef_store
#' @noRd
check_spares_inputs <- function(store, inputs) {
  identities <- function(paths) native_file_identities(list(paths = paths), new_job())
  written <- identities(store_files(store))
  for (arg in names(inputs)) {
    if (any(identities(input_files(inputs[[arg]], arg)) %in% written)) {
      abort_with_class(
        "storage", "{.arg coef_into} is the file that holds {.arg {arg}}. Give it its own file."
      )
    }
  }
}

#' The full paths of the files behind an input, as a character vector
#' @param x Any object. Lists and slots are searched, to reach spaces and a `DelayedArray`'s seeds.
#' @param arg A string, its name in messages.
#' @noRd
input_files <- function(x, arg) {
  if (is_file_matrix(x, arg)) {
    return(store_files(file_store(x, arg)))
  }
  if (inherits(x, "manyridge_stored") && x$store$kind != "bound") {
    return(if (x$store$kind == "file") store_files(x$store) else store_paths(x$store))
  }
  parts <- c(if (is.list(x)) unclass(x), if (isS4(x)) attributes(x))
  # The seeds of HDF5Array keep their path in this slot.
  own <- if (isS4(x)) attr(x, "filepath", exact = TRUE)
  as.character(c(own, unlist(lapply(parts, input_files, arg), use.names = FALSE)))
}

#' The paths by which messages name a store's files, as a character vector that may be empty
#' @param store A store.
#' @noRd
store_paths <- function(store) {
  switch(store$kind,
    file = store_path(store),
    bed = store$data,
    bound = unique(input_files(store$data, store$arg)),
    if (isS4(store$data)) unique(input_files(store$data, store$arg)) else character()
  )
}

#' All the files of the `big.matrix` that a store is a part of
#' @inheritParams check_spares_inputs
#' @noRd
store_files <- function(store) {
  columns <- seq_len(store$data$totalCols) - 1L
  paste0(store_path(store), if (store$data$separated) sprintf("_column_%d", columns))
}

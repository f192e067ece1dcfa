# Stores of kind "bed": PLINK's genotypes, which the BEDMatrix package reads. A BEDMatrix is a
# pointer into this session's memory, so the store's `data` is only the file's full path.

#' @param x Any object.
#' @noRd
is_bed_matrix <- function(x) isS4(x) && inherits(x, "BEDMatrix")

#' @param x A `BEDMatrix`. It may have lost its pointer, as after `readRDS()`.
#' @param arg A string, its name in messages.
#' @noRd
bed_store <- function(x, arg) {
  path <- normalizePath(x@path, "/", mustWork = FALSE)
  store <- list(kind = "bed", data = path, dim = as.integer(x@dims), arg = arg)
  rows <- seq_len(store$dim[[1]])
  columns <- evenly_spaced(store$dim[[2]], 8)
  # The file goes first, since reading past the end of a mapped one ends the R session.
  filed <- read_bed_store(store, rows, columns)
  attached <- if_offered(x[rows, columns, drop = FALSE])
  if (!is.null(attached) && !identical(as.vector(filed), as.vector(attached))) {
    abort_other_file(path, arg, "BEDMatrix::BEDMatrix")
  }
  store
}

#' Some genotypes, as an integer matrix. The file is attached anew for each block: its size is then
#' checked, and its pages leave the process's memory together with the block.
#' @param store A `"bed"` store.
#' @param rows,columns Integer vectors, neither of them empty.
#' @noRd
read_bed_store <- function(store, rows, columns) {
  rlang::check_installed("BEDMatrix", "to read a .bed file.")
  if (!file.exists(store$data)) abort_file(store$arg, store$data, FALSE, "No such file")
  reading(store, {
    BEDMatrix::BEDMatrix(store$data, store$dim[[1]], store$dim[[2]])[rows, columns, drop = FALSE]
  })
}

#' @export
check_mapped_files.BEDMatrix <- function(x, arg) bed_store(x, arg) # nolint: object_name_linter.

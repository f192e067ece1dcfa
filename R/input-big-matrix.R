# A bigmemory::big.matrix as the user holds it, attached to this session.

#' Is it a `big.matrix`? One that has lost its pointer, as after `readRDS()`, is rejected.
#' @param x Any object.
#' @param arg A string, its name in messages.
#' @noRd
is_big_matrix <- function(x, arg) {
  big <- isS4(x) && inherits(x, "big.matrix")
  if (big && bigmemory::is.nil(x@address)) {
    abort_with_class("storage", c(
      "{.arg {arg}} is a {.cls big.matrix} that is no longer attached.",
      i = "Attach it again with {.fn bigmemory::attach.big.matrix}."
    ))
  }
  big
}

#' @inheritParams is_big_matrix
#' @noRd
is_file_matrix <- function(x, arg) is_big_matrix(x, arg) && bigmemory::is.filebacked(x)

#' Some columns as an R matrix
#' @param x A `big.matrix`.
#' @param columns An integer vector.
#' @noRd
big_columns <- function(x, columns) {
  block <- dense_block(x[, columns, drop = FALSE])
  # bigmemory marks NA among floats by the smallest one, and undoes that only when all are read.
  if (bigmemory::typeof(x) == "float") block[which(block == 2^-126)] <- NA
  block
}

#' Send what the user has put in a file-backed `big.matrix` to its file. Until then, only this
#' machine is sure to see it, and it may later overwrite what another has written.
#' @inheritParams is_big_matrix
#' @noRd
share_file <- function(x, arg) if (is_file_matrix(x, arg)) bigmemory::flush(x)

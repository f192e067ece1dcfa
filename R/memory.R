# Staying within memory: rejecting what cannot be held, and cutting the rest into blocks.

#' Reject a problem whose unavoidable matrices cannot be held
#' @param order An integer, the side of the largest matrix to decompose.
#' @param doubles A number, the values to hold at once.
#' @param advice A cli template that gives the way out.
#' @noRd
check_size <- function(order, doubles, advice) {
  # LAPACK counts its workspace in 32 bits, and dstedc needs more than order^2.
  max_order <- 46338
  if (order > max_order) {
    abort_with_class("size", c(
      paste(
        "This fit needs a {format_count(order)} by {format_count(order)} matrix",
        "({format_bytes(8 * order^2)}), and LAPACK stops at {format_count(max_order)}."
      ),
      i = advice
    ))
  }
  # No machine that runs R lacks this much, and small fits skip the question.
  if (8 * doubles > 1e8 && 8 * doubles > get_memory_limit()) {
    abort_with_class("size", c(
      paste(
        "This needs {format_bytes(8 * doubles)} of memory,",
        "and this process may use {format_bytes(get_memory_limit())}."
      ),
      i = advice
    ))
  }
}

#' Reject a result that cannot be held
#' @param ... Numbers, its dimensions.
#' @noRd
check_result_size <- function(...) {
  check_size(0, prod(...), "Ask for fewer {.arg targets} at a time.")
}

#' Consecutive runs of `items`, each small enough for the working memory
#' @param items A vector.
#' @param doubles_each A number.
#' @param memory A number of bytes.
#' @noRd
memory_blocks <- function(items, doubles_each, memory) {
  # A block gets a quarter of the memory: R holds a copy or two as it works, and C needs its tiles.
  width <- max(1, floor(memory / 4 / (8 * max(doubles_each, 1))))
  if (length(items) <= width) {
    return(list(items))
  }
  unname(split(items, as.integer((seq_along(items) - 1) %/% width)))
}

#' Call between blocks, with none of them still in use. Left to itself, R lets their garbage grow in
#' proportion to all that it holds, far past `memory`.
#' @param doubles A number, the size of a block.
#' @noRd
free_spent_blocks <- function(doubles) {
  # Collecting young objects takes a millisecond, which is more than a smaller block does.
  worth_collecting <- 2^17
  if (doubles >= worth_collecting) gc(verbose = FALSE, full = FALSE)
}

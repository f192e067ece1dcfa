# How a fit reads features in files: once for their survey, and then as its design asks.

#' One pass over a file, which takes the checksums or holds the file to them, and makes the `survey`
#' @param x Features for which `is_in_file()` holds.
#' @param weights A double vector, one per row.
#' @param control A `ridge_control()`.
#' @noRd
survey_file <- function(x, weights, control) {
  # A block of this many values hides the cost of asking for it.
  block_values <- 2^22
  file <- stored_part(x)
  job <- new_job(control)
  memory <- min(get_working_memory(control), 4 * 8 * block_values)
  found <- lapply(memory_blocks(seq_len(ncol(x)), nrow(x), memory), function(columns) {
    block <- read_stored(file, seq_len(nrow(x)), columns, control$threads)
    checksums <- file$checksums[columns] %||% column_checksums(block, dim(block), job)
    if (!is.null(x$means)) block <- new_imputed(block, x$means[columns])
    c(list(checksums = checksums), native_column_spreads(list(x = block, weights = weights), job))
  })
  found <- reduce_outputs(found)
  if (is.null(x$means)) x$checksums <- found$checksums else x$values$checksums <- found$checksums
  x$survey <- list(weights = weights, spreads = found[names(found) != "checksums"])
  x
}

#' A problem's spaces, with those in files surveyed at its weights
#' @param problem A problem.
#' @noRd
surveyed_spaces <- function(problem) {
  spaces <- problem$spaces
  for (s in seq_along(spaces)) {
    if (!is_in_file(spaces[[s]])) next
    # The dual goes on to read whole columns, and so sees a change. The primal's blocks of rows do
    # not, so it checks them here.
    if (problem$primal || !is_surveyed(spaces[[s]], problem$weights)) {
      spaces[[s]] <- survey_file(spaces[[s]], problem$weights, problem$control)
    }
  }
  spaces
}

#' A problem's spaces as its design holds them. Thin spaces are read into memory, because the dual
#' multiplies them out many times. All are, if they take little of it.
#' @param problem A problem.
#' @param thin From `thin_spaces()`.
#' @noRd
design_spaces <- function(problem, thin) {
  max_fraction <- 1 / 4
  spaces <- problem$spaces
  in_file <- vapply(spaces, is_in_file, NA)
  if (!any(in_file)) {
    return(spaces)
  }
  bytes <- 8 * sum(vapply(spaces[in_file], function(x) prod(dim(x)), 0))
  memory <- get_working_memory(problem$control)
  held <- in_file & (bytes <= max_fraction * memory | (thin & !problem$primal))
  spaces[held] <- lapply(spaces[held], as.matrix)
  spaces
}

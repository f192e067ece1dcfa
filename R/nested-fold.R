# An outer fold of nested_cv(), and what `new_problem()` does differently for it.

#' The outer fold that an estimator takes as `.fold`. Its fit returns the fold with what was
#' computed for it, and the next fold starts from that. vignette("internals") lists the fields.
#' @param scratch A string: the path of a file for coefficients.
#' @param can_share_grams A flag: is one Gram matrix of all rows less work than one for each fold?
#' @noRd
new_outer_fold <- function(scratch, can_share_grams) {
  list(
    scratch = scratch, can_share_grams = can_share_grams, uses = NULL, test = NULL, points = NULL,
    progress = NULL, input = NULL, targets = NULL, grams = list(), cross = list()
  )
}

#' The outer fold in an estimator's `...`, or `NULL`. Any other argument there is an error.
#' @param .fold `NULL`, or from `new_outer_fold()`.
#' @noRd
extract_outer_fold <- function(..., .fold = NULL) {
  check_no_dots(..., .caller = sys.function(sys.parent()))
  .fold
}

#' @param input From `as_ridge_spaces()`.
#' @param is_training A logical vector, one per row.
#' @noRd
drop_unseen_levels <- function(input, is_training) {
  # A search goes by the spaces' widths, to which a level that no training row has must not add.
  for (space in names(input$layout$levels)) {
    levels <- input$layout$levels[[space]]
    seen <- seq_along(levels) %in% indicated_levels(input$spaces[[space]])[is_training]
    input$spaces[[space]] <- input$spaces[[space]][, seen, drop = FALSE]
    input$layout$levels[[space]] <- input$layout$features[[space]] <- levels[seen]
    input$layout$widths[[space]] <- sum(seen)
  }
  input
}

#' A file for the coefficients of an outer fold if they exceed the working memory, or else `NULL`
#' @param problem A problem.
#' @param shape Its `coef_shape()`.
#' @noRd
fold_coef_store <- function(problem, shape) {
  # A worker on another machine could not reach a temporary file.
  if (is.null(problem$fold) || problem$control$parallel ||
    8 * prod(shape) <= get_working_memory(problem$control)) {
    return(NULL)
  }
  path <- problem$fold$scratch
  file.create(path)
  description <- list(
    dirname = paste0(dirname(path), "/"), filename = basename(path), separated = FALSE,
    type = "double", totalRows = shape[[1]], rowOffset = 0, colOffset = 0
  )
  list(
    kind = "file", data = description, dim = shape, arg = "coef_into", columns = seq_len(shape[[2]])
  )
}

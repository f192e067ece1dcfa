# Which row is which. Rows are paired by position, so a name that two inputs share must stand in the
# same position in both.

#' Reject two inputs whose rows cannot be the same observations
#' @param x,reference Anything with `dim()` and `rownames()`.
#' @param arg,reference_arg Strings, their names in messages.
#' @noRd
check_same_rows <- function(x, arg, reference, reference_arg) {
  if (nrow(x) != nrow(reference)) {
    flipped <- c(arg, reference_arg)[c(ncol(x) == nrow(reference), ncol(reference) == nrow(x))]
    abort_with_class("shape", c(
      "{.arg {arg}} has {nrow(x)} row{?s}, but {.arg {reference_arg}} has {nrow(reference)}.",
      i = if (length(flipped) > 0) "The transpose of {.arg {flipped[[1]]}} would fit: see {.fn t}.",
      i = if (length(flipped) == 0) "Each needs one row per observation."
    ))
  }
  check_row_order(given_row_names(x), arg, given_row_names(reference), reference_arg)
}

#' Reject a shared name at different indices
#' @param names,reference `NULL` or character vectors of row names, of one length.
#' @param numbered A flag: may either be row numbers? Then only a reordering is rejected.
#' @param noun `"row"` or `"column"`.
#' @inheritParams check_same_rows
#' @noRd
check_row_order <- function(names, arg, reference, reference_arg,
                            numbered = are_row_numbers(names) || are_row_numbers(reference),
                            noun = "row") {
  if (is.null(names) || is.null(reference) || identical(names, reference)) {
    return(invisible())
  }
  shared <- setdiff(intersect(names, reference), c("", NA))
  reordered <- setequal(names, reference)
  if (!reordered) {
    # A name that repeats on one side alone labels a group there, and not a sample.
    repeats <- function(labels) shared %in% labels[duplicated(labels)]
    shared <- if (!numbered) shared[repeats(names) == repeats(reference)]
  }
  moved <- which(match(names, shared, 0L) != match(reference, shared, 0L))
  if (length(moved) == 0) {
    return(invisible())
  }
  at <- moved[[1]]
  abort_with_class("names", c(
    paste(
      "{.arg {arg}} and {.arg {reference_arg}}",
      if (reordered) "have the same" else "share some", "{noun} names in a different order."
    ),
    x = paste(
      if (noun == "row") "Row" else "Column", "{at} is {describe_position(at, names)} in one",
      "and {describe_position(at, reference)} in the other."
    ),
    i = "Put the {noun}s in one order, or remove the names if they are already aligned."
  ))
}

#' Are these names what indexing a data frame leaves of its row numbers? Their values decide, since
#' no container tells: `as.matrix()` makes text of row numbers, and `read.csv()` integers of IDs.
#' @param names A character vector.
#' @noRd
are_row_numbers <- function(names) {
  # IDs and years mostly have four digits or more, but so may the last fifth of a long table.
  first_id <- max(1000, 5 * length(names))
  # Indexing turns a repeated row 7 into "7.1".
  all(grepl("^[1-9][0-9]*([.][0-9]+)?$", names)) && any(as.numeric(names) < first_id)
}

#' Reject any two inputs that put a sample's name at different indices
#' @param inputs A named list of what the user gave: vectors, matrices, tables, lists of those, or
#'   an `rset`. The names are those in messages.
#' @param n An integer, the number of rows. An input of another length is left to its own check.
#' @noRd
check_same_samples <- function(inputs, n) {
  # Reading the names of plain arrays that have none would take a sixth of a small fit.
  is_plain <- TRUE
  for (x in inputs) is_plain <- is_plain && !is.list(x) && all(names(attributes(x)) == "dim")
  if (is_plain) {
    return(invisible())
  }
  named <- sample_names(inputs)
  named <- named[lengths(named) == n & !duplicated(named)]
  for (i in seq_along(named)[-1]) {
    for (j in seq_len(i - 1)) {
      check_row_order(named[[i]], names(named)[[i]], named[[j]], names(named)[[j]])
    }
  }
}

#' Per input, or element of a listed one, its row names or `NULL`
#' @inheritParams check_same_samples
#' @noRd
sample_names <- function(inputs) {
  found <- Map(function(x, arg) {
    # Asking a detached one for its names would crash R.
    is_big_matrix(x, arg)
    if (inherits(x, "rset")) x <- x$splits[[1]]$data
    if (is_space_list(x)) {
      return(sample_names(stats::setNames(x, element_args(x, arg))))
    }
    names <- if (length(dim(x)) < 2) names(x) else given_row_names(x)
    found <- c(list(names %||% converted_row_names(x)), list_plink_row_names(x))
    stats::setNames(found, rep(arg, length(found)))
  }, inputs, names(inputs))
  do.call(c, unname(found))
}

#' The row names that only a class's own `as.matrix()` shows, such as the dates of a time series
#' @param x Any object.
#' @noRd
converted_row_names <- function(x) {
  if (is.atomic(x) && length(dim(x)) <= 2 && has_method(x, "as.matrix")) {
    rownames(if_offered(as.matrix(if (is.matrix(x)) x[, 1, drop = FALSE] else x)))
  }
}

#' The columns of each precomputed kernel, which are samples too, for `check_same_samples()`
#' @param kernels A list of kernels.
#' @param input From `as_spaces()`.
#' @noRd
kernel_columns <- function(kernels, input) {
  columns <- list()
  for (s in seq_along(kernels)) {
    if (kernels[[s]]$kind != "precomputed") next
    x <- input$spaces[[s]]
    indices <- list(stats::setNames(seq_len(ncol(x)), colnames(x)))
    columns <- c(columns, stats::setNames(indices, sprintf("colnames(%s)", input$args[[s]])))
  }
  columns
}

#' Put the columns of a new kernel matrix in the order of the training rows, if it names them
#' @param x A matrix of new rows by training rows.
#' @param samples `NULL` or a character vector, the training rows' names.
#' @param arg A string, the matrix's name in messages.
#' @noRd
match_samples <- function(x, samples, arg) {
  given <- colnames(x)
  if (is.null(given) || length(samples) != ncol(x) || identical(given, samples)) {
    return(x)
  }
  if (setequal(given, samples) && !anyDuplicated(samples)) {
    return(x[, match(samples, given), drop = FALSE])
  }
  check_row_order(given, sprintf("colnames(%s)", arg), samples, "rownames(x)")
  x
}

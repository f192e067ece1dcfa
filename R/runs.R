#' Standardise time series run by run
#'
#' Gives each column a mean of 0 and a standard deviation of 1 within each run.
#'
#' @inheritParams lagged
#' @param runs A vector with a label per row, or `NULL` for a single run. All rows with one label
#'   are scaled together, with a warning if a label returns after other runs.
#' @param scale `TRUE` or `FALSE`: divide by the standard deviation, or only centre?
#' @param ... Must be empty.
#' @return A numeric matrix with the rows and names of `x`, a vector if `x` was one, or a list of
#'   those if it was a list. Missing values stay, and do not count toward the mean or standard
#'   deviation. A column that is constant in a run is 0 there.
#' @seealso [lagged()], `vignette("voxelwise-encoding")`.
#' @export
#' @examples
#' scale_runs(cbind(a = c(1, 2, 3, 100, 300, 500)), runs = c(1, 1, 1, 2, 2, 2))
scale_runs <- function(x, runs, ..., scale = TRUE) {
  check_no_dots(...)
  scale <- check_flag(scale, "scale")
  check_given(c(x = missing(x), runs = missing(runs)))
  warning_once(over_spaces(x, runs, function(space, runs, arg, is_vector) {
    sizes <- count_consecutive_rows(runs)
    if (length(sizes) > length(runs$sizes) && min(sizes) >= min_run_size) {
      warn_with_class("repeated_label", c(
        "A label of {.arg runs} returns after other rows, and all of its rows are scaled together.",
        i = "If labels restart in each subject, give {.code runs = paste(subject, run)}."
      ))
    }
    check_finite_or_missing(space, arg)
    scaled <- native_scale_runs(list(x = space, runs = runs, scale = scale), new_job())
    dimnames(scaled) <- dimnames(space)
    if (is_vector) scaled[, 1] else scaled
  }))
}

# Labels that alternate after fewer rows are interleaved groups, not recordings that reuse a label.
min_run_size <- 5

#' Transform one input, or each of a list of them
#' @param x,runs What the user gave.
#' @param transform A function of a matrix, its `as_runs()`, its name in messages, and a flag: was
#'   it given as a vector?
#' @param ... Lists with one element, or one per space: further arguments of `transform`.
#' @noRd
over_spaces <- function(x, runs, transform, ...) {
  input <- as_spaces(x)
  given <- if (input$layout$listed) x else list(x)
  is_vector <- vapply(given, function(space) length(dim(space)) < 2, NA)
  check_same_samples(list(x = x, runs = runs), nrow(input$spaces[[1]]))
  runs <- as_runs(runs, nrow(input$spaces[[1]]), "x")
  results <- Map(transform, input$spaces, list(runs), input$args, is_vector, ...)
  if (input$layout$listed) stats::setNames(results, names(x)) else results[[1]]
}

#' @param runs `NULL`, or what the user gave.
#' @param n An integer, the number of rows.
#' @param x_arg A string, the name in messages of what has those rows.
#' @param arg A string, the name in messages of `runs`.
#' @return A list of integer vectors: `rows`, run after run, and the runs' `sizes`.
#' @noRd
as_runs <- function(runs, n, x_arg, arg = "runs") {
  runs <- plain_labels(runs %||% rep(1L, n))
  if (!is.atomic(runs) || length(runs) != n) {
    abort_with_class("shape", c(
      "{.arg {arg}} needs a label for each of the {n} row{?s} of {.arg {x_arg}}.",
      x = "It is {describe(runs)}.",
      i = "From the runs' lengths, make labels with {.code rep(seq_along(lengths), lengths)}."
    ))
  }
  if (anyNA(runs)) {
    abort_with_class("missing", "{.arg {arg}} has no label for row {which(is.na(runs))[[1]]}.")
  }
  numbers <- match(as.vector(runs), unique(as.vector(runs)))
  list(rows = order(numbers), sizes = tabulate(numbers))
}

#' The sizes of the sequences of consecutive rows with one label, in row order
#' @param runs From `as_runs()`.
#' @noRd
count_consecutive_rows <- function(runs) rle(get_run_numbers(runs))$lengths

#' The run number of each row
#' @inheritParams count_consecutive_rows
#' @noRd
get_run_numbers <- function(runs) rep(seq_along(runs$sizes), runs$sizes)[order(runs$rows)]

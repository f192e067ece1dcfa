# Checks of small arguments. `arg` is always a string: the argument's name in the user's call.

#' @param x Any object.
#' @noRd
check_flag <- function(x, arg) {
  if (!is.logical(x) || length(x) != 1 || is.na(x)) {
    abort_with_class("argument", "{.arg {arg}} must be TRUE or FALSE, not {describe(x)}.")
  }
  isTRUE(x)
}

#' @param x Any object.
#' @param min,max Numbers, the inclusive bounds.
#' @noRd
check_count <- function(x, arg, min = 1, max = .Machine$integer.max) {
  if (is_numbers(x)) x <- plain_numbers(x, arg)
  if (!rlang::is_scalar_integerish(x, finite = TRUE) || is.factor(x) || x < min || x > max) {
    range <- if (max < .Machine$integer.max) "from {min} to {max}," else "of at least {min},"
    abort_with_class(
      "argument", paste("{.arg {arg}} must be a whole number", range, "not {describe(x)}.")
    )
  }
  own_copy(as.integer(x))
}

#' @param x Any object.
#' @param positive,several,infinite Flags: must it exceed 0, may it have several values, may they
#'   be infinite?
#' @noRd
check_number <- function(x, arg, positive = TRUE, several = FALSE, infinite = FALSE) {
  if (is.object(x) && is_numbers(x)) x <- plain_numbers(x, arg)
  shaped <- is.numeric(x) && length(x) > 0 && (several || length(x) == 1)
  bad <- if (shaped) is.na(x) | (positive & x <= 0) | (!infinite & is.infinite(x)) else TRUE
  if (any(bad)) {
    abort_with_class("argument", paste0(
      "{.arg {arg}} must be ", if (several) "one or more " else "a ", if (positive) "positive ",
      if (!infinite) "finite ", if (several) "numbers" else "number",
      ", not {describe(if (shaped) x[bad][[1]] else x)}."
    ))
  }
  storage.mode(x) <- "double"
  own_copy(x)
}

#' @param x What the user gave as a confidence level.
#' @noRd
check_level <- function(x, arg = "level") {
  if (is_numbers(x)) x <- plain_numbers(x, arg)
  if (!is.numeric(x) || !isTRUE(x > 0 & x < 1)) {
    abort_with_class(
      "argument", "{.arg {arg}} must be above 0 and below 1, such as 0.95, not {describe(x)}."
    )
  }
  x
}

#' @param x Any object; the whole of `choices` means the first.
#' @param choices A character vector.
#' @noRd
check_choice <- function(x, choices, arg) {
  if (identical(x, choices)) {
    return(choices[[1]])
  }
  if (!rlang::is_string(x) || !x %in% choices) {
    abort_with_class(
      "argument", "{.arg {arg}} must be one of {.val {choices}}; it is {describe(x)}."
    )
  }
  x
}

#' One value per item, named by the items
#' @param values A vector or list: one value for all items, or one for each.
#' @param items A character vector: the items' names.
#' @inheritParams match_items
#' @noRd
recycle_values <- function(values, items, arg, noun) {
  is_shared <- length(values) == 1 && !any(names(values) %in% items)
  index <- if (is_shared) 1 else match_items(names(values), length(values), items, arg, noun)
  stats::setNames(values[rep_len(index, length(items))], items)
}

#' The positions that put one value per item in the items' order
#' @param given `NULL` or a character vector: the values' names.
#' @param count An integer, the number of values.
#' @param expected A character vector: the items' names.
#' @param noun A string, what an item is called.
#' @noRd
match_items <- function(given, count, expected, arg, noun) {
  if (count != length(expected)) {
    abort_with_class("shape", paste(
      "{.arg {arg}} needs one value per {noun}:",
      "{length(expected)} in all, but it has {count}."
    ))
  }
  if (is.null(given) || identical(given, expected)) {
    return(seq_len(count))
  }
  positions <- match(expected, given)
  if (anyNA(positions) || anyDuplicated(positions)) {
    abort_with_class("names", c(
      paste(
        "{.arg {arg}} has names, but none for the {noun}",
        "{.val {expected[is.na(positions) | duplicated(positions)][[1]]}}."
      ),
      i = "Name every {noun} once, or remove the names to match by position."
    ))
  }
  positions
}

# Which spaces an input has: the names of a list, or the groups of a matrix's columns.

#' @param x A list.
#' @noRd
space_names <- function(x, noun) {
  given <- rlang::names2(x)
  filled <- ifelse(nzchar(given), given, paste0(noun, seq_along(x)))
  if (anyDuplicated(filled)) {
    abort_with_class("names", c(
      "Two {noun}s are named {.val {filled[anyDuplicated(filled)]}}.",
      i = "Give each its own name."
    ))
  }
  filled
}

#' The columns of each group: in the order of a factor's levels, and otherwise as they first appear
#' @param groups A vector, one label per column.
#' @param x A matrix.
#' @noRd
group_columns <- function(groups, x) {
  if (!is.atomic(groups) || length(groups) != ncol(x)) {
    abort_with_class("shape", c(
      "{.arg groups} needs a label for each of the {ncol(x)} column{?s} of {.arg x}.",
      x = "It is {describe(groups)}."
    ))
  }
  if (anyNA(as.character(groups))) {
    abort_with_class("missing", c(
      "Label {which.max(is.na(as.character(groups)))} of {.arg groups} is NA.",
      i = "Give that column a group, or remove it from {.arg x}."
    ))
  }
  if (!is.null(names(groups)) && setequal(names(groups), colnames(x))) {
    groups <- groups[match_items(names(groups), length(groups), colnames(x), "groups", "column")]
  }
  check_row_order(names(groups), "groups", colnames(x), "x", numbered = FALSE, noun = "column")
  labels <- as.character(groups)
  levels <- if (is.factor(groups)) levels(droplevels(groups)) else unique(labels)
  split(seq_len(ncol(x)), factor(labels, levels))
}

# Penalties and deltas as the user gave them, matched to the targets and the spaces.

#' @param alpha Any object.
#' @param arg A string, its name in messages.
#' @param infinite A flag: may it be infinite?
#' @noRd
check_alpha <- function(alpha, arg, infinite = TRUE) {
  if (is.data.frame(alpha)) alpha <- as_numeric_matrix(alpha, arg)
  if (is.object(alpha) && is_numbers(alpha)) alpha <- plain_numbers(alpha, arg)
  if (is.numeric(alpha) && any(alpha <= 0, na.rm = TRUE)) {
    abort_with_class("alpha", c(
      "{.arg {arg}} is the penalty and must be positive, not {min(alpha, na.rm = TRUE)}.",
      i = glmnet_hint
    ))
  }
  if (is.numeric(alpha) && any(1 / alpha == Inf, na.rm = TRUE)) {
    abort_with_class("alpha", "{.arg {arg}} is too small to divide by. Use 1e-300 or more.")
  }
  check_number(alpha, arg, several = TRUE, infinite = infinite)
}

#' One value per target
#' @param values A double vector: one, or one per target.
#' @param targets From `as_targets()`.
#' @param arg A string, its name in messages.
#' @noRd
per_target_values <- function(values, targets, arg) {
  if (length(values) == 1) {
    return(rep(as.vector(values), targets$count))
  }
  as.vector(values)[target_positions(names(drop(values)), length(values), targets, arg)]
}

#' @param given `NULL` or a character vector: the values' names.
#' @param count An integer, the number of values.
#' @inheritParams per_target_values
#' @noRd
target_positions <- function(given, count, targets, arg) {
  expected <- targets$names %||% seq_len(targets$count)
  match_items(if (!is.null(targets$names)) given, count, expected, arg, "target")
}

#' A spaces by targets matrix
#' @param values A double vector with one value, or one per space; or a spaces by targets matrix.
#' @param layout The `layout` of `as_spaces()`.
#' @inheritParams per_target_values
#' @noRd
per_space_values <- function(values, layout, targets, arg) {
  spaces <- length(layout$widths)
  # One value serves all spaces, unless its name says that it is for one of them.
  if (length(values) == 1 && !any(names(values) %in% names(layout$widths))) {
    return(matrix(values, spaces, targets$count))
  }
  if (!is.matrix(values)) values <- matrix(values, dimnames = list(names(values), NULL))
  rows <- space_positions(rownames(values), nrow(values), layout, arg)
  columns <- rep(1L, targets$count)
  if (ncol(values) > 1) columns <- target_positions(colnames(values), ncol(values), targets, arg)
  unname(values[rows, columns, drop = FALSE])
}

#' @inheritParams target_positions
#' @inheritParams per_space_values
#' @noRd
space_positions <- function(given, count, layout, arg) {
  spaces <- names(layout$widths)
  if (has_made_up_names(layout) && !setequal(given, spaces)) given <- NULL
  match_items(given, count, spaces, arg, "space")
}

#' @param deltas Any object.
#' @param arg A string, its name in messages.
#' @noRd
check_deltas <- function(deltas, arg) {
  if (is.data.frame(deltas)) deltas <- as_numeric_matrix(deltas, arg)
  if (is_numbers(deltas)) deltas <- own_copy(plain_numbers(deltas, arg))
  # A target with no rows has NA in the deltas of a fit, so NA is judged later.
  check_number(replace(deltas, is.numeric(deltas) & is.na(deltas), 0), arg, FALSE, TRUE, TRUE)
  if (any(deltas > 300, na.rm = TRUE)) {
    abort_with_class("alpha", c(
      "{.arg {arg}} has the value {max(deltas, na.rm = TRUE)}, which leaves no penalty at all.",
      i = "A delta is minus the logarithm of a space's alpha."
    ))
  }
  storage.mode(deltas) <- "double"
  deltas
}

#' Reject missing deltas, except for targets that have no rows
#' @param deltas A spaces by targets matrix.
#' @param targets From `survey_targets()`.
#' @inheritParams check_deltas
#' @noRd
check_known_deltas <- function(deltas, targets, arg) {
  unknown <- if (anyNA(deltas)) which(is.na(colSums(deltas)) & targets$observed > 0)
  if (length(unknown) > 0) {
    abort_with_class("missing", c(
      "{.arg {arg}} is NA for target {describe_position(unknown[[1]], targets$names)}.",
      i = "To drop a space, give it a delta of -Inf."
    ))
  }
  deltas
}

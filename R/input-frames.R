# Data frames of any class, handled as lists of columns so that no column is copied.

#' Row names, unless they are a data frame's automatic ones
#' @param x Anything with rows.
#' @noRd
given_row_names <- function(x) {
  if (!is.data.frame(x) || .row_names_info(x) > 0) own_copy(dimnames(x)[[1]])
}

#' A plain data frame, whose names need not be unique
#' @param columns A list of vectors.
#' @param like A matrix or data frame with the same rows.
#' @noRd
new_frame <- function(columns, like) {
  rows <- given_row_names(like) %||% .set_row_names(nrow(like))
  structure(columns, class = "data.frame", row.names = rows)
}

#' @param frame A data frame.
#' @param positions An integer vector.
#' @noRd
frame_columns <- function(frame, positions) new_frame(.subset(frame, positions), frame)

#' The columns as a list of vectors, named if they are
#' @param x A matrix or data frame.
#' @noRd
column_list <- function(x) {
  x <- dense_block(x, "x")
  if (is.data.frame(x)) {
    return(as.list(spread_frame(x)))
  }
  stats::setNames(lapply(seq_len(ncol(x)), function(j) unname(x[, j])), colnames(x))
}

#' Spread out the columns that are themselves matrices, named as `as.matrix()` would
#' @param frame A data frame.
#' @noRd
spread_frame <- function(frame) {
  nested <- lengths(lapply(frame, dim)) == 2
  if (!any(nested)) {
    return(frame)
  }
  columns <- lapply(seq_along(frame), function(j) {
    if (!nested[[j]]) {
      return(.subset(frame, j))
    }
    parts <- column_list(frame[[j]])
    name <- names(frame)[[j]]
    own <- names(parts) %||% seq_along(parts)
    stats::setNames(parts, if (length(parts) == 1) name else sprintf("%s.%s", name, own))
  })
  new_frame(do.call(c, columns), frame)
}

#' A `spread_frame()` whose columns are all numbers
#' @param frame A data frame.
#' @param arg A string, its name in messages.
#' @noRd
as_numeric_frame <- function(frame, arg) {
  frame <- spread_frame(frame)
  columns <- unclass(frame)
  usable <- vapply(columns, is_numbers, NA, USE.NAMES = FALSE) & lengths(columns) == nrow(frame)
  if (!all(usable)) {
    first <- which(!usable)[[1]]
    abort_with_class("type", c(
      paste(
        "Column {describe_position(first, names(frame))} of {.arg {arg}} must be numeric,",
        "not {.cls {class(frame[[first]])[[1]]}}."
      ),
      i = paste0("Drop it, or ", conversion_advice(frame[[first]]), "."),
      i = if (arg == "x" && inherits(frame[[first]], c("factor", "character"))) {
        "For a random effect, make it a space: give {.arg x} as a list, or with {.arg groups}."
      }
    ))
  }
  classed <- vapply(columns, is.object, NA, USE.NAMES = FALSE)
  if (!any(classed)) {
    return(frame)
  }
  columns <- .subset(frame, seq_along(frame))
  columns[classed] <- lapply(columns[classed], plain_numbers, arg)
  new_frame(columns, frame)
}

#' A cli template that says how to make numbers of something
#' @param x Any object.
#' @noRd
conversion_advice <- function(x) {
  if (is.factor(x) || wraps_factor(x) || is.character(x)) {
    # Text that is mostly numerals is numbers, perhaps with a word for those that are missing.
    text <- stats::na.omit(as.character(x))
    if (is.character(x) && isTRUE(mean(!is.na(suppressWarnings(as.numeric(text)))) > 0.5)) {
      return("convert its text to numbers with {.fn as.numeric}")
    }
    return("turn its labels into numbers with {.fn model.matrix}")
  }
  "convert it with {.fn as.numeric}"
}

#' @param frame From `as_numeric_frame()`.
#' @noRd
frame_to_matrix <- function(frame) {
  values <- unlist(frame, use.names = FALSE) %||% numeric()
  dim(values) <- dim(frame)
  dimnames(values) <- list(given_row_names(frame), own_copy(names(frame)))
  values
}

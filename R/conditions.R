# Classed errors and warnings. Messages are cli templates: users' names and values go in through
# `{}` and never into the template itself.

#' Stop with a classed error
#' @param class A string, the narrow class after `manyridge_error_`.
#' @param message A character vector of cli bullets.
#' @param parent `NULL`, or the condition that caused this one.
#' @param env The environment in which the bullets are interpolated.
#' @noRd
abort_with_class <- function(class, message, parent = NULL, env = parent.frame()) {
  cli::cli_abort(
    message,
    class = c(paste0("manyridge_error_", class), "manyridge_error"),
    call = user_frame(), parent = parent, .envir = env
  )
}

#' Give a classed warning
#' @inheritParams abort_with_class
#' @noRd
warn_with_class <- function(class, message, env = parent.frame()) {
  cli::cli_warn(
    message,
    class = c(paste0("manyridge_warning_", class), "manyridge_warning"), .envir = env
  )
}

#' Run a fit, so that an interrupt ends it with an error message that says so. The condition keeps
#' the class `interrupt` and lacks `error`, or Ctrl-C could not stop a loop around `try()`.
#' @param code The expression that makes the fit.
#' @noRd
naming_interrupts <- function(code) {
  withCallingHandlers(code, interrupt = function(cause) {
    stop(rlang::cnd(
      c("manyridge_interrupt", "interrupt"),
      message = "The call was interrupted, so there is no fit.",
      call = rlang::frame_call(user_frame())
    ))
  })
}

# The frame of the function that the user called, so that errors name it and not a helper.
user_frame <- function() {
  namespace <- topenv()
  for (frame in seq_len(sys.nframe())) {
    if (identical(environment(sys.function(frame)), namespace)) {
      return(sys.frame(frame))
    }
  }
}

#' @param bytes A number.
#' @noRd
format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}

#' @param count A numeric vector of whole numbers.
#' @noRd
format_count <- function(count) {
  format(count, big.mark = ",", scientific = FALSE, trim = TRUE)
}

#' A value as a message shows it: itself if it is short, and otherwise its kind
#' @param x Any object.
#' @noRd
describe <- function(x) {
  if (is.null(x) || (rlang::is_scalar_atomic(x) && !is.object(x))) {
    return(deparse(unname(drop(x)), control = NULL)[[1]])
  }
  if (is.null(dim(x))) {
    return(paste0("<", class(x)[[1]], "> of length ", length(x)))
  }
  kind <- if (is.array(x) && !is.object(x) && !is.numeric(x)) paste0(typeof(x), " ")
  paste0("<", kind, class(x)[[1]], "> of size ", paste(dim(x), collapse = " x "))
}

#' A row or column as a message shows it: its quoted name, or else its number
#' @param position An integer vector.
#' @param names `NULL` or a character vector.
#' @noRd
describe_position <- function(position, names) {
  given <- as.character(names)[position]
  ifelse(is.na(given) | !nzchar(given), as.character(position), encodeString(given, quote = '"'))
}

#' A sentence that points to the first offending value of a column
#' @param values A vector, the column.
#' @param offending A logical vector like it.
#' @param column An integer, the column's number.
#' @param names `NULL`, or a list of the row names and the column names.
#' @noRd
describe_cell <- function(values, offending, column, names) {
  row <- which(offending)[[1]]
  paste0(
    "Row ", describe_position(row, names[[1]]), " of column ",
    describe_position(column, names[[2]]), " is ", values[[row]], "."
  )
}

glmnet_hint <- "What glmnet calls {.code lambda} is called {.code alpha} here."

#' @param count A number.
#' @param noun A string.
#' @noRd
counted <- function(count, noun) paste0(format_count(count), " ", noun, if (count != 1) "s")

#' How messages name the elements of a list
#' @param x A list.
#' @param arg A string, the list's own name.
#' @noRd
element_args <- function(x, arg) {
  given <- rlang::names2(x)
  ifelse(nzchar(given), paste0(arg, "$", given), paste0(arg, "[[", seq_along(x), "]]"))
}

#' The value of an expression, with only the first of this package's warnings of each class
#' @param code An expression.
#' @noRd
warning_once <- function(code) {
  given <- character()
  withCallingHandlers(code, manyridge_warning = function(cause) {
    if (class(cause)[[1]] %in% given) tryInvokeRestart("muffleWarning")
    given <<- c(given, class(cause)[[1]])
  })
}

#' The value of a conversion to a dense matrix, which can fail only for lack of memory
#' @param code An expression. The package's own errors pass through.
#' @param shape An integer vector: the rows and columns of the result.
#' @noRd
with_size_error <- function(code, shape) {
  # Not rlang::try_fetch(), which calls the handler again on the parent of a declined error.
  withCallingHandlers(code, error = function(cause) {
    if (inherits(cause, "manyridge_error")) {
      return()
    }
    abort_with_class("size", c(
      "Could not allocate {format_bytes(8 * prod(shape))} to make an input dense.",
      i = "Pass fewer rows or columns of it."
    ), parent = cause)
  })
}

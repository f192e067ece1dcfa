# Checks of the call itself: arguments that are unknown, misnamed or left out.

#' Reject whatever landed in the calling function's `...`
#' @param .caller The function whose arguments the message suggests.
#' @noRd
check_no_dots <- function(..., .caller = sys.function(sys.parent())) {
  if (...length() == 0) {
    return(invisible())
  }
  given <- c(...names(), "")[[1]]
  if (is.na(given) || !nzchar(given)) {
    abort_with_class("argument", "Arguments after {.arg ...} must be given by name.")
  }
  known <- setdiff(names(formals(.caller)), "...")
  abort_with_class(
    "argument", c("There is no argument {.arg {given}}.", i = argument_advice(given, known))
  )
}

#' A cli template, in `given` and `known`, that helps with a mistaken argument name
#' @param given A string, the name.
#' @param known A character vector, the names that the function takes.
#' @noRd
argument_advice <- function(given, known) {
  distances <- utils::adist(given, known, ignore.case = TRUE) / pmax(nchar(given), nchar(known))
  if (given == "lambda" && any(startsWith(known, "alpha"))) {
    glmnet_hint
  } else if ("control" %in% known && given %in% names(formals(ridge_control))) {
    "Give it as {.code control = ridge_control({given} = ...)}."
  } else if (min(distances) < 0.6) {
    paste0("Did you mean {.arg ", known[[which.min(distances)]], "}?")
  } else {
    "The arguments are {.arg {known}}."
  }
}

#' Reject a required argument that was left out
#' @param absent A named logical vector, from `missing()`.
#' @noRd
check_given <- function(absent) {
  if (any(absent)) {
    abort_with_class("argument", "{.arg {names(absent)[absent]}} must be given.")
  }
}

#' Reject `alpha =`, which R would take as the start of `alphas`
#' @param call The estimator's `sys.call()`.
#' @param caller The frame that it was called from, whose `...` the call may pass on.
#' @noRd
check_not_alpha <- function(call, caller) {
  given <- names(match.call(function(...) NULL, call, envir = caller))
  if (any(given %in% substring("alpha", 1, 1:5))) {
    abort_with_class("alpha", c(
      "A cross-validated fit takes a grid, {.arg alphas}, and not {.arg alpha}.",
      i = "For one known penalty, use the matching {.code _fit} function.",
      i = glmnet_hint
    ))
  }
}

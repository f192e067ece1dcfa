# The estimator's arguments that a fit stores for update().

#' The arguments that the user gave to an estimator, without `x`, `y` and `control`
#' @param model A string, the estimator's name.
#' @param frame The environment of its call.
#' @noRd
get_supplied_arguments <- function(model, frame) {
  names <- names(formals(get(model)))
  names <- names[names %in% names(frame) & !names %in% c("x", "y", "...", "control")]
  supplied <- character()
  for (name in names) if (!eval(call("missing", name), frame, NULL)) supplied <- c(supplied, name)
  mget(supplied, frame)
}

#' The arguments as a fit stores them: copied, and without data that it should not keep
#' @param arguments From `get_supplied_arguments()`, once they have been checked.
#' @param problem A problem.
#' @noRd
detach_arguments <- function(arguments, problem) {
  if (inherits(arguments[["cv"]], "rset")) {
    arguments$cv <- rset_splits(arguments$cv, length(problem$weights))
  }
  if (!problem$control$keep_data) arguments$covariates <- NULL
  own_copy(arguments)
}

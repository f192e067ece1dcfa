#' Fit a model again with other data or settings
#'
#' Calls the fit's estimator again with the same arguments, except those that are replaced, so
#' penalties are tuned anew. The arguments are values stored in the fit: the result does not depend
#' on the variables of the session, and a fit from [readRDS()] can be updated.
#'
#' Data that the fit did not keep must be given again, and so must a `y` in a file. `coef_into` is
#' not reused, since that would overwrite the fit's coefficients. `device` is reused: on a machine
#' with no GPU, give another `control`. Fits saved in formats 1 and 2 did not record their
#' arguments, and are rejected.
#'
#' @param object A [ridge fit][manyridge_fit].
#' @param ... Arguments of its estimator, by name. `NULL` restores a default.
#' @return A [ridge fit][manyridge_fit].
#' @export
#' @examples
#' fit <- ridge_cv(mtcars[3:7], mtcars$mpg, cv = "loo", scale = TRUE)
#' update(fit, y = log(mtcars$mpg))
update.manyridge_fit <- function(object, ...) {
  fit <- as_ridge_fit(object)
  changes <- list(...)
  if (is.null(fit[["arguments"]])) {
    abort_with_class("version", c(
      "This fit is from an earlier version, which did not record the arguments for {.fn update}.",
      i = "Call {.fn {fit$model}} again."
    ))
  }
  if (!all(nzchar(rlang::names2(changes)))) {
    abort_with_class(
      "argument", "{.fn update} takes arguments by name, such as {.arg y}, and no formula."
    )
  }
  reused <- setdiff(c("x", "y", "covariates"), names(changes))
  x <- fit[["x"]]
  if (!is.null(x)) {
    args <- if (fit$layout$listed) element_args(x, "x") else rep("x", length(x))
    x <- structure(x, args = args, layout = fit$layout, class = "manyridge_spaces")
  }
  y <- fit[["labels"]] %||% fit[["y"]][["data"]]
  kept <- list(
    x = x, y = if (fit$is_vector) y[, 1] else y,
    covariates = fit$arguments[["covariates"]] %||% if (is.null(fit$coding)) FALSE
  )
  absent <- c(names(Filter(is.null, kept[reused])), if ("groups" %in% names(changes)) "x")
  absent <- intersect(absent, reused)
  if (length(absent) > 0) {
    abort_with_class(
      "no_data", "{.fn update} needs {.arg {absent}} again: the fit has no copy to reuse."
    )
  }
  control <- replace(fit$control, "device", fit[["device"]] %||% "cpu")
  arguments <- c(kept[c("x", "y")], fit$arguments, list(control = control))
  arguments <- Filter(Negate(is.null), c(changes, arguments[!names(arguments) %in% names(changes)]))
  # Symbols keep the data out of the call that errors and tracebacks print.
  call <- as.call(c(as.name(fit$model), lapply(rlang::set_names(names(arguments)), as.name)))
  eval(call, arguments, topenv())
}

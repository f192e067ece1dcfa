#' Coefficients of a ridge fit
#'
#' @inheritParams predict.manyridge_fit
#' @param type `"primal"`, the default when every kernel is linear, `"dual"`, `"lags"` after a fit
#'   on [lagged()] features, or `"inducing"`, the default after a fit with inducing points.
#' @return A numeric matrix with a column per target, or a vector if `y` was one; but see `"lags"`.
#'
#'   Primal coefficients are in the units of `x`. Their rows are `(Intercept)` if it was fitted, the
#'   covariates, and the features in input order. A covariate that the earlier terms already span
#'   gets 0. Features of a list of spaces are named `space.column` unless their names are already
#'   unique.
#'
#'   Dual coefficients have a row per training row, with 0 where a target is missing. For one space
#'   they multiply the kernel. For several they multiply \eqn{\sum_i e^{\delta_i} K_i}, with the
#'   `deltas` that were given, or else those of the fit. A kernel with inducing points enters by its
#'   approximation. A [multitask] fit has them only if it was solved in the dual, and then in
#'   missing rows too. For several spaces they are a list, in which each multiplies its space's
#'   kernel alone. So are a multi-trait fit's. So are those of [stacked_ridge_cv()], unless it
#'   solved every space in the primal; a linear space that it solved there has its primal ones.
#'
#'   `"inducing"` has a row per point, and multiplies the kernel between new rows and the points.
#'   Several spaces give a list of those, for the spaces that have points.
#'
#'   `"lags"` gives the features' primal coefficients as an array of features by delays by targets,
#'   with the delays in the order given. Several spaces give a list of those, in which a space that
#'   is not lagged has the one delay 0.
#' @export
#' @examples
#' fit <- ridge_cv(mtcars[c("wt", "hp", "disp")], mtcars[c("mpg", "qsec")], scale = TRUE)
#' coef(fit)
#' head(coef(fit, type = "dual", targets = "mpg"))
coef.manyridge_fit <- function(object, type = NULL, targets = NULL, ...) {
  check_no_dots(...)
  object <- as_ridge_fit(object)
  nonlinear <- Filter(Negate(is_linear), object$kernels)
  usual <- if (is.null(object[["inducing"]])) "dual" else "inducing"
  type <- type %||% if (length(nonlinear) > 0) usual else "primal"
  type <- check_choice(type, c("primal", "dual", "lags", "inducing"), "type")
  targets <- select_targets(targets, object)
  if (type == "inducing") {
    return(inducing_coefs(object, targets))
  }
  if (type == "dual") {
    return(get_named_duals(object, targets))
  }
  if (length(nonlinear) > 0) {
    abort_with_class("kernel", c(
      "The {nonlinear[[1]]$kind} kernel has no coefficient per feature.",
      i = "Use {.code type = \"{usual}\"}, or fit with {.fn linear_kernel}.",
      i = "{.code tidy(fit, \"coefficients\")} lists the intercept and covariates."
    ))
  }
  if (type == "lags") {
    responses <- lag_coefs(object, targets)
    return(if (length(responses) == 1) responses[[1]] else responses)
  }
  layout <- object$layout
  names <- c(rownames(object$term_coefs), feature_names(layout))
  check_result_size(length(names), length(targets))
  size <- 3 * length(names) + count_coef_copies(object) * object$coefs$dim[[1]]
  values <- by_blocks(object, targets, size, function(block) {
    slopes <- feature_slopes(object, block)
    if (!is.null(layout$columns)) slopes <- slopes[input_order(layout), , drop = FALSE]
    if (nrow(object$term_coefs) > 0) rbind(get_term_coefs(object, block), slopes) else slopes
  })
  dress_result(values, names, targets, object)
}

#' The features' coefficients, space by space, by targets
#' @param fit A ridge fit.
#' @param targets An integer vector.
#' @noRd
feature_slopes <- function(fit, targets) {
  slopes <- read_store(fit$coefs, targets)
  if (!fit$primal) {
    slopes <- native_primal_coefs(list(
      spaces = fitted_spaces(fit, fit[["x"]], slopes, targets), targets = length(targets),
      features = sum(fit$layout$widths)
    ), new_job(fit$control))
    slopes <- with_dominant_slopes(slopes, fit, targets)
    slopes[, fit$observed[targets] == 0] <- NA
  }
  slopes
}

#' The `lag_arrays()` of some targets
#' @inheritParams feature_slopes
#' @noRd
lag_coefs <- function(fit, targets) {
  if (is.null(fit$layout$lags)) {
    abort_with_class("argument", c(
      "{.code type = \"lags\"} needs a fit that knows its delays.",
      i = "Fit on {.code lagged(x, delays)}, which takes the arguments of {.fn add_delays}."
    ))
  }
  width <- sum(fit$layout$widths)
  check_result_size(2 * width, length(targets))
  size <- 3 * width + count_coef_copies(fit) * fit$coefs$dim[[1]]
  slopes <- by_blocks(fit, targets, size, function(block) feature_slopes(fit, block))
  lag_arrays(slopes, fit$layout, fit$target_names[targets])
}

#' The coefficients of the intercept and covariates, by targets
#' @inheritParams feature_slopes
#' @noRd
get_term_coefs <- function(fit, targets) {
  terms <- take_columns(fit$term_coefs, targets)
  if (fit$has_intercept) terms[1, ] <- fit[["intercept"]][targets]
  terms
}

#' `coef(type = "dual")`
#' @inheritParams feature_slopes
#' @noRd
get_named_duals <- function(fit, targets) {
  check_result_size(length(fit$weights), length(targets), count_coef_copies(fit))
  if (fit$primal && !is_classifier(fit)) {
    check_single_model(fit, "`coef(type = \"dual\")` in the primal")
  }
  located <- locate_space_coefs(fit)
  get_matrix <- function(space) {
    if (!is.null(space) && located$primal[[space]]) {
      return(get_space_slopes(fit, targets, space, located$offsets[[space]]))
    }
    dress_result(dual_coefs(fit, targets, space), fit$row_names, targets, fit)
  }
  spaces <- stats::setNames(seq_along(fit$kernels), names(fit$kernels))
  is_by_space <- !is.null(fit$multitask$shared) || is_stacked(fit) ||
    (is_multitrait(fit) && length(spaces) > 1)
  if (is_by_space) lapply(spaces, get_matrix) else get_matrix(NULL)
}

#' The named coefficients of a space that was solved in the primal; `NULL` if it has inducing points
#' @param space,offset Integers: its index, and the stored rows before its own.
#' @inheritParams feature_slopes
#' @noRd
get_space_slopes <- function(fit, targets, space, offset) {
  if (is_linear(fit$kernels[[space]])) {
    rows <- offset + seq_len(fit$layout$widths[[space]])
    read_rows <- function(block) read_store(fit$coefs, block)[rows, , drop = FALSE]
    values <- by_blocks(fit, targets, fit$coefs$dim[[1]], read_rows)
    dress_result(values, fit$layout$features[[space]], targets, fit)
  }
}

#' @param space `NULL`, or the index of one if the fit has a set of coefficients per space.
#' @inheritParams feature_slopes
#' @noRd
dual_coefs <- function(fit, targets, space) {
  kernel <- fit$kernels[[space %||% 1]]
  if (!fit$primal && is.null(space) && (length(fit$kernels) > 1 || is.null(kernel$removed_left))) {
    return(read_store(fit$coefs, targets))
  }
  by_blocks(fit, targets, 4 * length(fit$weights), function(block) {
    if (!fit$primal) {
      duals <- read_store(fit$coefs, block)
      if (!is.null(space)) duals <- get_space_duals(fit, space, duals, block)$coefs
      if (is.null(kernel$removed_left)) {
        return(duals)
      }
      return(duals - kernel$removed_left %*% crossprod(kernel$removed_right, duals))
    }
    residuals <- training_residuals(fit, block, "Forming the dual coefficients")
    residuals[is.na(residuals)] <- 0
    residuals * fit$weights / rep(fit$divisors[block], each = nrow(residuals))
  })
}

#' @param layout The `layout` of `as_spaces()`.
#' @noRd
feature_names <- function(layout) {
  given <- input_features(layout)
  if (!layout$listed || length(layout$widths) == 1) {
    return(given %||% paste0("x", seq_len(sum(layout$widths))))
  }
  if (!is.null(given) && !anyDuplicated(given)) {
    return(given)
  }
  columns <- Map(function(names, width) names %||% seq_len(width), layout$features, layout$widths)
  paste(rep(names(layout$widths), layout$widths), unlist(columns, use.names = FALSE), sep = ".")
}

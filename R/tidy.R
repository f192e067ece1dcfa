#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' A ridge fit as a data frame
#'
#' @param x A [ridge fit][manyridge_fit].
#' @param type `"targets"` for each target's penalties and scores, or `"coefficients"` for the
#'   intercept, the covariates and, if every kernel is linear, the features.
#' @inheritParams predict.manyridge_fit
#' @param ... Ignored.
#' @param conf.int `TRUE` or `FALSE`: add the limits of [confint()][confint.manyridge_fit] to the
#'   `"coefficients"`, as `conf.low` and `conf.high`?
#' @param conf.level A number between 0 and 1, their confidence level.
#' @return `tidy()` gives a data frame with a row per target (and space, for the estimators of
#'   several): `target`, `space`, `alpha`, `intercept`, `cv_score`, `cv_mse` and `nobs`, the rows on
#'   which the target was observed. For `"coefficients"` it has `target`, `term`, `estimate` and
#'   the `std.error` of [vcov()][vcov.manyridge_fit]. Features have no errors or limits, and a fit
#'   that did not keep its data has none at all.
#'   Unnamed targets go by their numbers. [stacked_ridge_cv()] adds `space_score` and
#'   `space_weight` to the targets' table.
#'
#'   `glance()` gives one row: `model`, `form`, `nobs`, `n_features`, `n_spaces`, `n_targets`,
#'   `metric`, and the means of `cv_score` and `cv_mse`. What a fit lacks is `NA`.
#'
#'   After [ridge_reml()], `tidy()` has `variance`, `share` and `share_se` as in
#'   [variance_components()], and the target's `residual_variance`, `log_lik` and `converged`, in
#'   place of the scores. `glance()` adds the means over targets of the spaces' total `share` and of
#'   `log_lik`, and whether all targets `converged`.
#' @export
#' @examples
#' fit <- ridge_cv(mtcars[c("wt", "hp")], mtcars[c("mpg", "qsec")], scale = TRUE)
#' tidy(fit)
#' tidy(fit, "coefficients")
#' glance(fit)
tidy.manyridge_fit <- function(x, type = c("targets", "coefficients"), targets = NULL, ...,
 conf.int = FALSE, conf.level = 0.95) { # nolint: object_name_linter.
  x <- as_ridge_fit(x)
  type <- check_choice(type, c("targets", "coefficients"), "type")
  targets <- select_targets(targets, x)
  labels <- x$target_names %||% seq_along(x$observed)
  check_flag(conf.int, "conf.int")
  if (type == "coefficients") {
    return(tidy_coefficients(x, targets, labels[targets], conf.int, conf.level))
  }
  if (conf.int) {
    abort_with_class("argument", "{.arg conf.int} needs {.code type = \"coefficients\"}.")
  }
  each <- rep(targets, each = nrow(x$deltas))
  of_target <- function(values) unname(values %||% rep(NA_real_, length(labels)))[each]
  table <- data.frame(
    target = labels[each], space = rep(rownames(x$deltas), length(targets)),
    alpha = as.vector(rbind(x$alpha)[, targets]), intercept = of_target(x$intercept),
    cv_score = of_target(x$cv_score), cv_mse = of_target(x$cv_mse), nobs = x$observed[each]
  )
  if (!is.matrix(x$alpha)) table$space <- NULL
  if (is_stacked(x)) {
    table$space_score <- as.vector(x$space_scores[, targets])
    table$space_weight <- as.vector(x$space_weights[, targets])
  }
  if (is.null(x$reml)) table else tidy_reml(table, x, targets)
}

#' @param labels A vector, one for each of `targets`.
#' @param has_limits A flag.
#' @inheritParams compute_term_limits
#' @noRd
tidy_coefficients <- function(fit, targets, labels, has_limits, level) {
  estimates <- if (all(vapply(fit$kernels, is_linear, NA))) {
    as.matrix(coef(fit, type = "primal", targets = targets))
  } else {
    get_term_coefs(fit, targets)
  }
  pad_features <- function(values) {
    replace(rep(NA_real_, length(estimates)), row(estimates) <= nrow(fit$term_coefs), values)
  }
  has_errors <- !is.null(fit[["x"]]) && !is.null(fit[["y"]]) && is_within_trait_limits(fit) &&
    !any(!is.null(fit$multitask), is_classifier(fit), is_stacked(fit))
  table <- data.frame(
    target = rep(labels, each = nrow(estimates)),
    term = rep(as.character(rownames(estimates)), length(targets)), estimate = as.vector(estimates),
    std.error = pad_features(if (has_errors) compute_term_errors(fit, targets) else NA)
  )
  if (has_limits) {
    check_single_model(fit, "`conf.int = TRUE`")
    check_kept(fit, c("x", "y"), "`conf.int = TRUE`")
    limits <- compute_term_limits(fit, targets, level, "conf.level")
    table[c("conf.low", "conf.high")] <- lapply(limits, pad_features)
  }
  table
}

#' @rdname tidy.manyridge_fit
#' @export
glance.manyridge_fit <- function(x, ...) {
  x <- as_ridge_fit(x)
  row <- data.frame(
    model = x$model, form = if (x$primal) "primal" else "dual", nobs = nobs(x),
    n_features = sum(x$layout$widths), n_spaces = length(x$kernels), n_targets = length(x$observed),
    metric = metric_name(x$tuning$metric) %||% NA_character_,
    cv_score = known_mean(x$cv_score), cv_mse = known_mean(x$cv_mse)
  )
  if (is.null(x$reml)) row else cbind(row, glance_reml(x))
}

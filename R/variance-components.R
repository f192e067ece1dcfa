#' Variance components, heritabilities and their tests
#'
#' A space's share is its variance times the mean diagonal of its kernel, over the sum of those and
#' the residual variance of a row of mean weight. The means are over the rows in which the target is
#' observed. The kernel is centred on those rows if the fit has an intercept, and a factor's counts
#' as 1. So a share depends neither on the units of `x` and `weights` nor on rows in which the
#' target is `NA`, and for a genomic kernel it is the heritability, net of the covariates. Those
#' rows still help to define a kernel that depends on the data, as with `scale = TRUE`.
#'
#' The test is of a zero variance, by the ratio of restricted likelihoods. Zero lies on the
#' boundary, so the p-value is half that of a chi-squared with one degree of freedom (Self and Liang
#' 1987, Journal of the American Statistical Association 82, 605-610), and 1 for an estimate of
#' zero. With several spaces, each target is fitted again without each of them, which takes longer
#' than the fit did. A multi-trait fit's p-values are those of each target fitted alone, and if its
#' covariances have low rank, its shares have no standard errors.
#'
#' @param fit A fit from [ridge_reml()].
#' @param targets `NULL` for all targets, or their names, numbers or flags.
#' @param test `TRUE` or `FALSE`: work out the p-values?
#' @param ... Must be empty.
#' @return `variance_components()` gives a data frame with a row per `target` and `space`, the
#'   `"residual"` last within each target:
#'
#' | column | contents |
#' | --- | --- |
#' | `variance` | \eqn{\sigma_i^2}, in the units of `y` squared over those of the kernel |
#' | `share` | of the target's variance; they add up to 1 |
#' | `share_se` | its standard error, or its posterior standard deviation after `average = TRUE` |
#' | `p_value` | of a zero variance; `NA` for the residual |
#'
#' `share_se` is `NA` where the data cannot tell two variances apart. Near a share of 0 or 1 the
#' estimate is far from normal, so trust the p-value there.
#' @seealso [logLik()][logLik.manyridge_fit].
#' @export
#' @examples
#' fit <- ridge_reml(list(block = npk$block), npk$yield, covariates = npk[c("N", "P", "K")])
#' variance_components(fit)
variance_components <- function(fit, ..., targets = NULL, test = TRUE) {
  check_no_dots(...)
  fit <- as_reml_fit(fit, "variance_components")
  warn_of_old_shares(fit)
  targets <- select_targets(targets, fit)
  variances <- fit$reml$variances[, targets, drop = FALSE]
  p_values <- array(NA_real_, dim(variances))
  if (check_flag(test, "test")) {
    tested <- if (is_multitrait(fit)) refit_single_traits(fit) else fit
    reduced <- reduced_log_likelihoods(tested, targets)
    statistic <- 2 * (rep(tested$reml$log_likelihood[targets], each = nrow(reduced)) - reduced)
    halved <- stats::pchisq(statistic, 1, lower.tail = FALSE) / 2
    p_values[-nrow(variances), ] <- ifelse(statistic > 0, halved, 1)
  }
  data.frame(
    target = rep((fit$target_names %||% seq_along(fit$observed))[targets], each = nrow(variances)),
    space = rep(rownames(variances), length(targets)), variance = as.vector(variances),
    share = as.vector(variance_shares(fit)[, targets]),
    share_se = as.vector(fit$reml$share_errors[, targets]), p_value = as.vector(p_values)
  )
}

#' @param fit Any object; it should be a fit from `ridge_reml()`.
#' @param caller A string, the name of the function that needs one.
#' @noRd
as_reml_fit <- function(fit, caller) {
  fit <- as_ridge_fit(fit)
  if (is.null(fit$reml)) {
    abort_with_class("argument", c(
      "{.fn {caller}} needs a fit from {.fn ridge_reml}, and this one is from {.fn {fit$model}}.",
      i = "Only that estimator has a likelihood."
    ))
  }
  fit
}

#' A matrix of spaces, and then the residual, by targets
#' @param fit A fit from `ridge_reml()`.
#' @noRd
variance_shares <- function(fit) {
  parts <- fit$reml$variances * rbind(fit$reml$sizes, 1)
  shares <- parts / rep(colSums(parts), each = nrow(parts))
  replace(shares, is.na(shares), NA)
}

#' A multi-trait fit with the variances and likelihoods of each target alone
#' @inheritParams variance_shares
#' @noRd
refit_single_traits <- function(fit) {
  check_kept(fit, c("x", "y"), "Unless `test = FALSE`, a test of a multi-trait fit's variances")
  problem <- add_design(problem_of_fit(fit, seq_along(fit$observed)))
  settings <- with_space_scales(fit$reml[c("average", "max_iter")], problem)
  settings$likelihood_offsets <- compute_likelihood_offsets(problem)
  found <- search_variances(problem, settings, new_progress(fit$control, label = "Testing"))
  fit[c("converged", "reml")] <- reml_fields(problem, found$reml, settings)
  warn_of_nonconvergence(fit$converged, settings$max_iter)
  fit
}

#' The highest log-likelihood without each space, as spaces by targets
#' @param targets An integer vector.
#' @inheritParams variance_shares
#' @noRd
reduced_log_likelihoods <- function(fit, targets) {
  reml <- fit$reml
  spaces <- nrow(reml$sizes)
  reduced <- matrix(reml$log_likelihood[targets], spaces, length(targets), byrow = TRUE)
  positive <- !reml$at_zero[, targets, drop = FALSE] & !is.na(reduced)
  if (sum(reml$weights > 0) == 1) {
    return(ifelse(positive, rep(reml$null_log_likelihood[targets], each = spaces), reduced))
  }
  if (!any(positive)) {
    return(reduced)
  }
  check_kept(fit, c("x", "y"), "Unless `test = FALSE`, a test of one space among several")
  progress <- new_progress(fit$control, label = "Testing")
  problem <- for_likelihood(add_reml_design(problem_of_fit(fit, targets)), reml$weights)
  for (s in which(rowSums(positive) > 0)) {
    subset <- slice_targets(problem, which(positive[s, ]))
    tested <- targets[positive[s, ]]
    settings <- list(
      weights = replace(reml$weights, s, 0), sizes = reml$sizes[, tested, drop = FALSE],
      max_iter = reml$max_iter, average = FALSE, refit = FALSE
    )
    span <- progress_span(progress, (s - 1) / spaces, s / spaces)
    found <- across_targets(subset, estimate_variances, settings, span, "sizes")
    converged <- replace(fit$converged | TRUE, tested, found$is_converged)
    warn_of_nonconvergence(converged, reml$max_iter)
    reduced[s, positive[s, ]] <- found$log_likelihood + reml$likelihood_offsets[tested]
  }
  reduced
}

old_shares_note <- paste(
  "This fit is from an earlier version: its shares count rows in which the target is NA and",
  "refer to a weight of 1, and with weights its log-likelihood lacks a constant. Fit it again."
)

#' @inheritParams variance_shares
#' @noRd
warn_of_old_shares <- function(fit) {
  if (isTRUE(fit$reml$has_old_shares)) warn_with_class("version", old_shares_note)
}

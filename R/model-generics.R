#' Likelihood, information criteria and residual standard deviation
#'
#' `logLik()`, `AIC()` and `BIC()` need a fit from [ridge_reml()]. The log-likelihood is the maximum
#' of the restricted one, also after `average = TRUE`. It is the density of orthonormal contrasts of
#' `y`, so it differs from that of `lm()` or lme4 by a constant. Compare only fits with the same
#' rows and covariates.
#'
#' Generics of stats that need a formula or a least-squares fit, such as `formula()`, `terms()`,
#' `model.matrix()`, `deviance()`, `df.residual()`, `anova()` and `simulate()`, raise
#' `manyridge_error_unsupported` for every result of this package.
#'
#' @param object A [ridge fit][manyridge_fit].
#' @param ... For `AIC()` and `BIC()`, more fits. Otherwise it must be empty.
#' @param k A number: the penalty per parameter.
#' @return `logLik()` gives a value per target. Its `nobs` counts the target's observed rows of
#'   positive weight, and its `df` the variances plus the rank of the intercept and covariates on
#'   those rows. Each is one number if all targets agree.
#'
#'   `AIC()` and `BIC()` give a value per target, or for several fits a data frame with a row per
#'   `fit` and `target`, its `df` and the criterion.
#'
#'   A multi-trait fit has one value for all targets, whose `target` is `NA` and whose `nobs` counts
#'   the observed cells. It compares with the sum of a single-trait fit's values. A fit of low rank
#'   has none.
#'
#'   `sigma()` gives each target's residual standard deviation, for a row of weight 1.
#'
#'   `nobs()` gives the number of rows of positive weight in which some target is observed;
#'   [tidy()][tidy.manyridge_fit] has each target's own.
#' @export
#' @examples
#' blocks <- ridge_reml(list(block = npk$block), npk$yield)
#' both <- ridge_reml(list(block = npk$block, nitrogen = npk$N), npk$yield)
#' AIC(blocks, both)
#' sigma(both)
logLik.manyridge_fit <- function(object, ...) {
  check_no_dots(...)
  fit <- as_reml_fit(object, "logLik")
  if (is_multitrait(fit)) {
    return(get_joint_log_likelihood(fit))
  }
  if (!all(fit$weights %in% 0:1)) warn_of_old_shares(fit)
  collapse_equal <- function(values) if (all(values == values[[1]])) values[[1]] else values
  df <- collapse_equal(count_estimable_terms(fit) + nrow(fit$reml$variances))
  structure(
    stats::setNames(fit$reml$log_likelihood, fit$target_names),
    df = df, nobs = collapse_equal(fit$observed),
    class = c(if (length(df) > 1) "manyridge_log_lik", "logLik")
  )
}

#' `logLik()` of a multi-trait fit
#' @param fit A ridge fit.
#' @noRd
get_joint_log_likelihood <- function(fit) {
  model <- fit$reml$traits
  if (model$is_low_rank) {
    check_not_multitrait(fit, "logLik()", "Covariances of low rank maximise no likelihood.")
  }
  df <- sum(count_estimable_terms(fit)[model$targets], diag(model$parameter_covariance) > 0)
  cells <- sum(fit$observed[model$targets])
  structure(fit$reml$log_likelihood[[1]], df = df, nobs = cells, class = "logLik")
}

# The method of stats would print the targets' `df` as one number.
#' @export
print.manyridge_log_lik <- function(x, ...) {
  print(cbind("log Lik." = c(x), df = attr(x, "df")), ...)
  invisible(x)
}

#' @rdname logLik.manyridge_fit
#' @export
AIC.manyridge_fit <- function(object, ..., k = 2) {
  if (!is.numeric(k) || length(k) != 1) abort_with_class("argument", "{.arg k} must be one number.")
  compute_criterion(list(object, ...), substitute(list(object, ...)), "AIC", function(row_count) k)
}

#' @rdname logLik.manyridge_fit
#' @export
BIC.manyridge_fit <- function(object, ...) {
  compute_criterion(list(object, ...), substitute(list(object, ...)), "BIC", log)
}

#' @param fits A list of what the user gave.
#' @param call A call with their expressions as its arguments.
#' @param criterion A string, its name.
#' @param penalty A function of the row counts that gives the penalty per parameter.
#' @noRd
compute_criterion <- function(fits, call, criterion, penalty) {
  fits <- lapply(unname(fits), as_reml_fit, criterion)
  labels <- make.unique(vapply(as.list(call)[-1], rlang::as_label, "", USE.NAMES = FALSE))
  table <- do.call(rbind, Map(function(fit, label) {
    likelihood <- logLik(fit)
    df <- attr(likelihood, "df")
    target <- if (is_multitrait(fit)) NA else fit$target_names %||% seq_along(fit$observed)
    rows <- data.frame(fit = label, target = target, df = df)
    rows[[criterion]] <- -2 * as.vector(likelihood) + penalty(attr(likelihood, "nobs")) * df
    rows
  }, fits, labels))
  if (length(fits) == 1) {
    return(stats::setNames(table[[criterion]], names(logLik(fits[[1]]))))
  }
  if (!all(vapply(fits[-1], has_same_contrasts, NA, fits[[1]]))) {
    warn_with_class("incomparable", c(
      "The fits differ in rows or covariates, so their {criterion} values are not comparable.",
      i = "A restricted likelihood compares only the random effects. Use {.fn nested_cv} instead."
    ))
  }
  table
}

#' Do two fits have the same rows and span of terms, as far as what they kept shows?
#' @param fit,other Ridge fits.
#' @noRd
has_same_contrasts <- function(fit, other) {
  describe_rows <- function(fit) list(fit$weights > 0, fit$observed, count_estimable_terms(fit))
  if (!identical(describe_rows(fit), describe_rows(other))) {
    return(FALSE)
  }
  if (is.null(fit[["terms"]]) || is.null(other[["terms"]])) {
    return(setequal(rownames(fit$term_coefs), rownames(other$term_coefs)))
  }
  rows <- which(fit$weights > 0)
  get_residual <- function(fit) {
    unname(decompose_terms(fit$terms, rows, rep(1, length(rows)))$project(cbind(sin(rows^2))))
  }
  isTRUE(all.equal(get_residual(fit), get_residual(other)))
}

#' @rdname logLik.manyridge_fit
#' @export
sigma.manyridge_fit <- function(object, ...) {
  check_no_dots(...)
  fit <- as_ridge_fit(object)
  check_single_model(fit, "`sigma()`")
  if (is.null(fit$reml)) check_kept(fit, c("x", "y"), "`sigma()`")
  stats::setNames(sqrt(residual_variances(fit, seq_along(fit$observed))), fit$target_names)
}

#' @rdname logLik.manyridge_fit
#' @export
nobs.manyridge_fit <- function(object, ...) as_ridge_fit(object)$row_count

#' Register an error for each generic of stats whose default would misread a result's list
#' @noRd
register_unsupported_generics <- function() {
  for_all <- c(
    "add1", "alias", "anova", "case.names", "cooks.distance", "deviance", "df.residual", "dfbeta",
    "dfbetas", "drop1", "dummy.coef", "effects", "extractAIC", "family", "formula", "getCall",
    "hatvalues", "influence", "labels", "model.frame", "model.matrix", "profile", "proj",
    "rstandard", "rstudent", "simulate", "terms", "variable.names"
  )
  ridge_only <- c("AIC", "BIC", "confint", "logLik", "residuals", "sigma", "update", "vcov")
  by_class <- list(
    manyridge_fit = for_all, manyridge_cca = c(for_all, ridge_only),
    manyridge_nested = c(for_all, ridge_only, "coef", "fitted", "nobs", "predict")
  )
  for (class in names(by_class)) {
    lapply(by_class[[class]], function(generic) {
      method <- function(...) abort_unsupported(generic, ..1)
      registerS3method(generic, class, method, asNamespace("stats"))
    })
  }
}

#' @param generic A string.
#' @param object A ridge fit, a CCA fit or a nested result.
#' @noRd
abort_unsupported <- function(generic, object) {
  abort_with_class("unsupported", c(
    "{.fn {generic}} is not defined for a {.cls {class(object)[[1]]}}.",
    i = "{.fn tidy} gives its results, and {.fn model_score} its accuracy."
  ))
}

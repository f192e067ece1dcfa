#' Uncertainty of the intercept and covariates
#'
#' The unpenalised terms are the fixed effects of the mixed model that
#' [predict()][predict.manyridge_fit] describes, under any kernel. As in
#' [coef()][coef.manyridge_fit], the intercept is the prediction where the covariates and the
#' features of the linear spaces are 0, without the other kernels' part.
#'
#' `vcov()` is the covariance of generalised least squares at the fit's penalties, as in lme4.
#' `confint()` takes a t distribution about the estimate, on the observed rows less the terms. For
#' known penalties its scale is the standard error. For estimated ones it includes their
#' uncertainty, as `predict(sd = TRUE)` does.
#'
#' @param object A [ridge fit][manyridge_fit] that kept its data.
#' @param target The name or number of one target.
#' @param parm The names or numbers of some terms. Left out, it is all of them.
#' @param level A number between 0 and 1, the confidence level.
#' @param ... Must be empty.
#' @return A matrix with a row per term. `vcov()` has a column per term, and `confint()` one per
#'   limit. A term that the target's rows cannot estimate has `NA`.
#' @seealso [tidy()][tidy.manyridge_fit], for all targets at once.
#' @export
#' @examples
#' fit <- ridge_reml(list(block = npk$block), npk$yield, covariates = npk[c("N", "P")])
#' vcov(fit)
#' confint(fit)
vcov.manyridge_fit <- function(object, target = 1, ...) {
  check_no_dots(...)
  fit <- as_ridge_fit(object)
  target <- select_one_target(target, fit, "`vcov()`")
  errors <- drop(compute_term_errors(fit, target))
  count <- length(errors)
  correlations <- diag(count)
  # A correlation follows from the variance of the sum of two standardised terms.
  scales <- ifelse(errors > 0 & !is.na(errors), 1 / errors, 0)
  pairs <- which(lower.tri(correlations), arr.ind = TRUE)
  # Only pairs with the first term, which may be the intercept, need the features.
  for (group in split(seq_len(nrow(pairs)), pairs[, 2] == 1)) {
    for (block in memory_blocks(group, count, get_working_memory(fit$control))) {
      terms <- c(pairs[block, ])
      sums <- matrix(0, length(block), count)
      sums[cbind(seq_along(block), terms)] <- scales[terms]
      variances <- compute_sd(fit, build_term_rows(fit, sums), target)$sd^2
      correlations[rbind(pairs[block, ], pairs[block, 2:1])] <- variances / 2 - 1
    }
  }
  names <- rownames(fit$term_coefs)
  with_names(correlations * outer(errors, errors), names, names)
}

#' @rdname vcov.manyridge_fit
#' @export
confint.manyridge_fit <- function(object, parm, level = 0.95, target = 1, ...) {
  check_no_dots(...)
  fit <- as_ridge_fit(object)
  target <- select_one_target(target, fit, "`confint()`")
  limits <- do.call(cbind, compute_term_limits(fit, target, level, "level"))
  percents <- format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3)
  names <- rownames(fit$term_coefs)
  dimnames(limits) <- list(names, paste(percents, "%"))
  if (missing(parm)) {
    return(limits)
  }
  unknown <- setdiff(parm, if (is.numeric(parm)) c(seq_along(names), -seq_along(names)) else names)
  if (length(unknown) > 0) {
    abort_with_class("names", c(
      "{.arg parm} has {.val {unknown[[1]]}}, which is not the intercept or a covariate.",
      i = if (length(names) > 0) "Those are {.val {names}}."
    ))
  }
  limits[as.vector(parm), , drop = FALSE]
}

#' @param target What the user gave.
#' @inheritParams check_kept
#' @noRd
select_one_target <- function(target, fit, what) {
  check_single_model(fit, what)
  check_kept(fit, c("x", "y"), what)
  target <- select_targets(target, fit)
  if (length(target) != 1) {
    abort_with_class("argument", "{.arg target} must select one target, not {length(target)}.")
  }
  target
}

#' Rows as from `new_rows()`, whose predictions are linear combinations of the terms' coefficients
#' @param fit A ridge fit.
#' @param combinations A matrix of combinations by terms.
#' @noRd
build_term_rows <- function(fit, combinations) {
  # The engine's intercept is at the features' centres, and that of coef() is at their origin.
  is_shifted <- function(kernel) is_linear(kernel) && any(kernel$centre != 0)
  shifted <- if (fit$has_intercept && any(combinations[, 1] != 0)) Filter(is_shifted, fit$kernels)
  spaces <- lapply(shifted, function(kernel) outer(1 - combinations[, 1], kernel$centre))
  list(spaces = spaces, terms = combinations)
}

#' Standard errors, as a matrix of terms by targets
#' @param estimates `NULL` to take the penalties as known, or else the `get_term_coefs()`.
#' @inheritParams feature_slopes
#' @noRd
compute_term_errors <- function(fit, targets, estimates = NULL) {
  terms <- diag(nrow(fit$term_coefs))
  errors <- compute_sd(fit, build_term_rows(fit, terms), targets, estimates)$sd
  for (unknown in unknown_terms(fit, terms, targets)) {
    errors[rowSums(unknown$values != 0) > 0, unknown$at] <- NA
  }
  errors
}

#' A list of the lower and the upper confidence limits, each a matrix of terms by targets
#' @param level What the user gave.
#' @param arg A string, its name in messages.
#' @inheritParams feature_slopes
#' @noRd
compute_term_limits <- function(fit, targets, level, arg) {
  level <- check_level(level, arg)
  estimates <- get_term_coefs(fit, targets)
  df <- count_residual_df(fit, targets)
  # A posterior mean squared error is the variance of the t distribution, not its squared scale.
  scales <- if (has_estimated_penalties(fit)) sqrt(pmax(df - 2, 1) / df) else 1
  quantiles <- scales * stats::qt((1 + level) / 2, df)
  margins <- compute_term_errors(fit, targets, estimates) * rep(quantiles, each = nrow(estimates))
  list(estimates - margins, estimates + margins)
}

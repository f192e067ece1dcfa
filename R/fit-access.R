# What the methods of a ridge fit share: its kept data, the targets asked for, and their results.

#' Reject a fit without its training data
#' @param fit A ridge fit.
#' @param needs A character vector from `"x"` and `"y"`.
#' @param what A string: what the user asked for.
#' @noRd
check_kept <- function(fit, needs, what) {
  lacks <- needs[vapply(needs, function(name) is.null(fit[[name]]), NA)]
  if (length(lacks) == 0 && is.null(fit[["terms"]]) && !is.null(fit$coding)) lacks <- "covariates"
  if (length(lacks) > 0) {
    abort_with_class("no_data", c(
      "{what} needs {.arg {lacks}}, which this fit did not keep.",
      i = if (fit$control$keep_data) {
        "A {.cls big.matrix} is kept only if it is file-backed."
      } else {
        "Fit again with {.code keep_data = TRUE} in {.fn ridge_control}."
      }
    ))
  }
}

#' Reject a classifier, multitask or stacked fit where a result assumes one Gaussian model each
#' @inheritParams check_kept
#' @noRd
check_single_model <- function(fit, what) {
  check_not_classifier(fit, what)
  if (!is.null(fit$multitask)) {
    abort_with_class("unsupported", c(
      "{what} is not defined for a fit with {.code multitask = TRUE}.",
      i = "It assumes one ridge model per target. Fit with {.code multitask = FALSE}."
    ))
  }
  if (is_stacked(fit)) {
    abort_with_class("unsupported", c(
      "{what} is not defined for a fit from {.fn stacked_ridge_cv}.",
      i = "It assumes one ridge model per target, as {.fn multiple_kernel_ridge_cv} fits."
    ))
  }
}

#' @param x A ridge fit or a problem.
#' @noRd
is_stacked <- function(x) identical(x[["model"]], "stacked_ridge_cv")

#' Where each space's coefficients are: a list of its `primal` flag, and its row among the `offsets`
#' @inheritParams check_kept
#' @noRd
locate_space_coefs <- function(fit) {
  widths <- feature_counts(fit$kernels)
  fit[["stack"]] %||%
    list(primal = rep(fit$primal, length(widths)), offsets = cumsum(widths) - widths)
}

#' @inheritParams check_kept
#' @noRd
is_multitrait <- function(fit) !is.null(fit[["reml"]][["traits"]])

#' Reject a method that would be wrong for a multi-trait fit
#' @param reason A string.
#' @inheritParams check_kept
#' @noRd
check_not_multitrait <- function(fit, what, reason) {
  if (is_multitrait(fit)) {
    abort_with_class("unsupported", c(
      "{.code {what}} is not defined for this fit with {.code multitrait = TRUE}.",
      i = "{reason}"
    ))
  }
}

#' Target numbers from what the user gave
#' @param targets `NULL` for all, or names, numbers or a flag per target.
#' @param fit A ridge fit.
#' @noRd
select_targets <- function(targets, fit) {
  all <- seq_along(fit$observed)
  if (is.null(targets)) {
    return(all)
  }
  if (is.logical(targets) && length(targets) == length(all)) {
    return(unname(which(targets)))
  }
  if (!is.numeric(targets)) {
    return(named_targets(targets, fit$target_names))
  }
  if (!all(targets %in% all) && !all(-targets %in% all)) {
    abort_with_class("names", c(
      "The fit has no target {targets[!targets %in% all][[1]]}.",
      i = "Its targets are numbered from 1 to {length(all)}."
    ))
  }
  all[as.vector(targets)]
}

#' @param targets Any object.
#' @param names `NULL` or a character vector, the names of the fit's targets.
#' @noRd
named_targets <- function(targets, names) {
  if (!is.character(targets) && !is.factor(targets)) {
    abort_with_class("argument", paste(
      "{.arg targets} must be names, numbers or a flag for each target,",
      "not {describe(targets)}."
    ))
  }
  unclear <- setdiff(as.character(targets), setdiff(names, names[duplicated(names)]))
  if (length(unclear) > 0) {
    abort_with_class("names", c(
      "The fit has {cli::no(sum(names %in% unclear[[1]]))} targets named {.val {unclear[[1]]}}.",
      i = if (is.null(names)) "Its targets have no names. Ask for them by number.",
      i = if (!is.null(names)) "Use a name that is in {.code colnames(y)} once, or a number."
    ))
  }
  match(as.character(targets), names)
}

#' Name a rows by targets result, and make it a vector if `y` was one
#' @param values A matrix.
#' @param rows `NULL` or a character vector.
#' @param targets An integer vector.
#' @param fit A ridge fit.
#' @noRd
dress_result <- function(values, rows, targets, fit) {
  if (fit$is_vector && length(targets) == 1) {
    return(stats::setNames(as.vector(values), rows))
  }
  with_names(values, rows, fit$target_names[targets])
}

#' A result with a column per target, formed a block of targets at a time
#' @param compute A function of target numbers that returns a matrix, a column for each.
#' @param doubles_each A number: the working memory that a target needs.
#' @inheritParams dress_result
#' @noRd
by_blocks <- function(fit, targets, doubles_each, compute) {
  blocks <- memory_blocks(seq_along(targets), doubles_each, get_working_memory(fit$control))
  if (length(blocks) == 1) {
    return(compute(targets))
  }
  result <- NULL
  for (block in blocks) {
    part <- compute(targets[block])
    result <- result %||% matrix(NA_real_, nrow(part), length(targets))
    result[, block] <- part
    part <- NULL
    free_spent_blocks(doubles_each * length(block))
  }
  result
}

#' The mean of the values that are not missing, or `NA` if there are none
#' @param values `NULL` or a numeric vector.
#' @noRd
known_mean <- function(values) if (all(is.na(values))) NA_real_ else mean(values, na.rm = TRUE)

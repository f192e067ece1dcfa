#' Print or summarise a ridge fit
#'
#' Both fill at most a screen, however many targets there are. For a fit with several spaces,
#' `summary()` divides the variance explained on the training rows among them, as [model_score()]
#' does for new rows. It needs the kept data for that, and uses at most 1,000 evenly spaced targets.
#'
#' For a fit from [ridge_reml()], both show the shares of variance in place of that, and say if a
#' target did not converge. [variance_components()] has each target's own, with tests.
#'
#' @param x,object A [ridge fit][manyridge_fit].
#' @param ... Ignored.
#' @return `summary()` returns a list of class `summary.manyridge_fit`: `form` (`"primal"` or
#'   `"dual"`), `method` (how it was solved), `quantiles` (of the score and the penalties over the
#'   targets) and `shares` (`NULL`, or parts by targets, as from `model_score(split = TRUE)`).
#'   After [ridge_reml()], `components` is the matrix of shares that it prints. A [classifier]
#'   has its `confusion` matrix.
#' @export
#' @examples
#' x <- list(engine = mtcars[c("cyl", "disp", "hp")], body = mtcars[c("wt", "drat")])
#' summary(group_ridge_cv(x, mtcars[c("mpg", "qsec")], scale = TRUE))
summary.manyridge_fit <- function(object, ...) {
  object <- as_ridge_fit(object)
  alpha <- rbind(object$alpha)
  rownames(alpha) <- if (is.matrix(object$alpha)) paste("alpha", rownames(alpha)) else "alpha"
  values <- rbind(object$cv_score, alpha)
  if (!is.null(object$tuning)) rownames(values)[[1]] <- paste("validation", score_name(object))
  quantiles <- t(apply(values, 1, stats::quantile, na.rm = TRUE, names = FALSE, type = 1))
  colnames(quantiles) <- c("min", "25%", "median", "75%", "max")
  structure(
    list(
      heading = fit_heading(object), form = if (object$primal) "primal" else "dual",
      method = describe_method(object), quantiles = quantiles, shares = training_shares(object),
      components = if (!is.null(object$reml)) component_table(object),
      confusion = object[["confusion"]], confusion_rows = describe_confusion_rows(object)
    ),
    class = "summary.manyridge_fit"
  )
}

#' @rdname summary.manyridge_fit
#' @export
print.manyridge_fit <- function(x, ...) {
  fit <- as_ridge_fit(x)
  writeLines(fit_heading(fit))
  if (!is.null(x$reml)) print_components(component_table(fit))
  if (!is.matrix(x$alpha)) writeLines(paste("Alpha:", describe_range(x$alpha)))
  if (is_classifier(x)) {
    print_confusion(x$confusion, describe_confusion_rows(x))
  } else if (!is.null(x$tuning)) {
    writeLines(paste0("Validation ", score_name(x), ": ", describe_range(x$cv_score)))
  }
  if (is_stacked(fit)) writeLines("That score chose the weights, so it is optimistic.")
  invisible(x)
}

#' @export
print.summary.manyridge_fit <- function(x, ...) {
  method <- strwrap(paste0("Solved in the ", x$form, ": ", x$method), exdent = 2)
  writeLines(c(x$heading, method, ""))
  print_rows(formatC(x$quantiles, digits = 3, format = "g"))
  if (!is.null(x$components)) print_components(x$components)
  if (!is.null(x[["confusion"]])) print_confusion(x$confusion, x$confusion_rows)
  if (!all(is.na(x$shares))) print_shares(x$shares[, !is.na(x$shares[1, ]), drop = FALSE])
  invisible(x)
}

#' @param fit A tuned ridge fit.
#' @noRd
score_name <- function(fit) {
  name <- if (is.function(fit$tuning$metric)) "custom score" else fit$tuning$metric
  paste0(if (isTRUE(fit$tuning$is_partial)) "partial ", name)
}

#' @param shares A parts by targets matrix.
#' @noRd
print_shares <- function(shares) {
  means <- rowMeans(shares)
  targets <- counted(ncol(shares), "target")
  writeLines(c("", paste0("Variance explained on the training rows, over ", targets, ":")))
  print_rows(cbind(
    "mean R2" = formatC(round(means, 3) + 0, digits = 3, format = "f"),
    share = if (sum(means) > 1e-8) paste0(round(100 * means / sum(means)), "%"),
    "largest for" = tabulate(max.col(t(shares), "first"), length(means))
  ))
}

#' @param table A `component_table()`.
#' @noRd
print_components <- function(table) {
  one_target <- "variance" %in% colnames(table)
  text <- formatC(table, digits = 3, format = "f")
  if (one_target) {
    text[, "variance"] <- formatC(table[, "variance"], digits = 3, format = "g")
  } else {
    text[, "at zero"] <- format_count(table[, "at zero"])
  }
  writeLines(c("", if (one_target) "Variance components:" else "Shares of variance, over targets:"))
  print_rows(text)
}

#' @param table A character matrix.
#' @noRd
print_rows <- function(table) {
  most <- 12
  print(utils::head(table, most), quote = FALSE, right = TRUE)
  if (nrow(table) > most) writeLines(paste("... and", nrow(table) - most, "more"))
}

#' @param values A numeric vector.
#' @noRd
describe_range <- function(values) {
  known <- values[!is.na(values)]
  shown <- function(value) format(value, digits = 3)
  if (length(unique(known)) < 2) {
    return(shown(known[1]))
  }
  range <- paste("from", shown(min(known)), "to", shown(max(known)))
  paste0("median ", shown(stats::median(known)), ", ", range)
}

#' @param fit A ridge fit.
#' @noRd
fit_heading <- function(fit) {
  title <- switch(sub("_(fit|cv)$", "", fit$model),
    ridge = "Ridge",
    kernel_ridge = "Kernel ridge",
    group_ridge = "Banded ridge",
    stacked_ridge = "Stacked ridge",
    ridge_reml = "REML ridge",
    "Multiple-kernel ridge"
  )
  kernels <- vapply(fit$kernels, function(kernel) {
    points <- if (has_points(kernel)) counted(length(kernel$inducing$rows), "inducing point")
    toString(c(format(kernel), points))
  }, "")
  kinds <- ifelse(kernels == "linear", "", paste(",", kernels))
  kinds[names(kernels) %in% names(fit$layout$levels)] <- " levels"
  spaces <- paste0(names(kernels), " (", fit$layout$widths, kinds, ")")
  target_count <- length(fit$observed)
  sizes <- c(
    counted(nobs(fit), "row"), counted(sum(fit$layout$widths), "column"),
    if (is_classifier(fit)) paste(target_count, "classes") else counted(target_count, "target")
  )
  listed <- function(label, items) paste(label, toString(items, width = 140))
  c(
    listed(paste(title, if (is_classifier(fit)) "classifier:" else "regression:"), sizes),
    if (is.matrix(fit$alpha)) listed("Spaces:", spaces),
    if (title == "Kernel ridge") listed("Kernel:", kernels),
    if (!is.null(fit$coding)) listed("Covariates:", covariate_labels(fit$coding)),
    if (!is.null(fit$tuning)) describe_tuning(fit),
    if (!is.null(fit$multitask)) describe_stack(fit$multitask$weights),
    if (!is.null(fit$reml)) describe_reml(fit)
  )
}

#' @param weights A matrix of models by targets: the own fit, the null model, and the shared ones.
#' @noRd
describe_stack <- function(weights) {
  means <- 100 * rowMeans(weights)
  template <- "Multitask, mean weights: %.0f%% own fit, %.0f%% shared features, %.0f%% null model"
  sprintf(template, means[[1]], sum(means[-(1:2)]), means[[2]])
}

#' @inheritParams fit_heading
#' @noRd
describe_tuning <- function(fit) {
  tuning <- fit$tuning
  paste0("Tuned ", if (tuning$per_target) "per target" else "for all targets", ": ", toString(c(
    describe_splits(tuning$splits),
    if (!is.null(fit$alphas)) counted(length(fit$alphas), "alpha"), tuning$search,
    if (tuning$rule == "one_se") "one standard error rule"
  )))
}

#' How many splits there are, and whether they are stretches of neighbouring rows
#' @param splits From `as_splits()`.
#' @noRd
describe_splits <- function(splits) {
  sizes <- splits$test_sizes
  in_order <- length(sizes) > 1 && !is.unsorted(splits$test, strictly = TRUE)
  counted(length(sizes), if (in_order && max(sizes) > 1) "contiguous fold" else "split")
}

#' @inheritParams fit_heading
#' @noRd
describe_method <- function(fit) {
  if (is_multitrait(fit)) {
    return("all targets fitted together")
  }
  step <- function(verb, labels) {
    used <- labels[names(labels) %in% fit$routes]
    if (length(used) > 0) paste(verb, "by", paste(used, collapse = " and "))
  }
  methods <- c(
    leave_out = "one decomposition for all splits", per_split = "a decomposition per split"
  )
  solvers <- c(
    cholesky = "Cholesky factors", spectrum = "eigenvectors", iteration = "conjugate gradients"
  )
  steps <- c(step("scored", methods), step("fitted", solvers))
  toString(steps %||% "nothing to fit")
}

#' @inheritParams fit_heading
#' @noRd
training_shares <- function(fit) {
  if (length(fit$kernels) == 1 || is.null(fit[["y"]]) || !is.null(fit$reml)) {
    return(NULL)
  }
  targets <- spaced_sample(seq_along(fit$observed))
  shares <- rows_to_score(fit)$score(targets, split = TRUE)
  with_names(shares, part_names(fit), fit$target_names[targets])
}

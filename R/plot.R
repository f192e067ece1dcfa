#' Plot a ridge fit
#'
#' Draws a few panels. Up to seven targets are shown one by one, and more as distributions.
#'
#' | `which` | shows | needs |
#' | --- | --- | --- |
#' | `"confusion"` | the confusion matrix of `newdata`, or else the fit's own | a [classifier] |
#' | `"lags"` | each feature's coefficient over the delays | linear [lagged()] features |
#' | `"curves"` | the validation score along the grid of alphas | a `_cv` fit of one space |
#' | `"components"` | each space's share of variance, with its standard error | [ridge_reml()] |
#' | `"space_scores"` | the validation score of each space alone | [stacked_ridge_cv()] |
#' | `"space_weights"` | each space's weights; with many spaces, the mean | [stacked_ridge_cv()] |
#' | `"alphas"` | the penalties, of each space if there are several | |
#' | `"scores"` | \eqn{R^2} on `newdata`, or else the validation score | either, or kept data |
#' | `"shares"` | each space's part of \eqn{R^2}, from [model_score()] | several spaces, and data |
#'
#' With many targets, each curve is the mean over those that score best. Dashed lines mark the ends
#' of a single space's grid: a target at the right end is best predicted by its mean, and one at the
#' left end wants less penalty than the grid has. Where there are no new rows or validation scores,
#' the training rows are used, at most 1,000 targets of them for the shares.
#' The lags have a panel for each of the first four lagged spaces, from at most 1,000 targets.
#'
#' @param x A [ridge fit][manyridge_fit].
#' @param newdata,y,covariates `NULL`, or new rows as for [model_score()].
#' @param which `NULL` for all the panels that the fit allows, or a character vector of some.
#'   After [ridge_reml()], `NULL` gives the components, and the scores and shares of any `newdata`.
#'   After [stacked_ridge_cv()], the spaces' scores and weights replace the components.
#' @inheritParams predict.manyridge_fit
#' @return `x`, invisibly.
#' @export
#' @examples
#' x <- list(engine = mtcars[c("cyl", "disp", "hp")], body = mtcars[c("wt", "drat")])
#' y <- mtcars[c("mpg", "qsec", "gear")]
#' plot(ridge_cv(x$engine, y, scale = TRUE, cv = "loo"))
#' plot(group_ridge_cv(x, y, scale = TRUE, cv = "loo"), which = c("alphas", "shares"))
plot.manyridge_fit <- function(x, newdata = NULL, y = NULL, covariates = NULL, which = NULL,
                               targets = NULL, ...) {
  check_no_dots(...)
  x <- as_ridge_fit(x)
  if (is.null(newdata) != is.null(y)) {
    abort_with_class("argument", "Give both {.arg newdata} and {.arg y}, or neither.")
  }
  targets <- select_targets(targets, x)
  targets <- targets[x$observed[targets] > 0]
  if (length(targets) == 0) {
    abort_with_class("argument", "{.arg targets} leaves no fitted target to draw.")
  }
  rows <- rows_to_score(x, newdata, y, covariates)
  which <- choose_panels(which, x, rows)
  labels <- x$target_names[targets] %||% paste("target", targets)
  lagged <- if ("lags" %in% which) utils::head(lagged_spaces(x), 4)
  previous <- arrange_panels(sum(which != "lags") + length(lagged))
  on.exit(graphics::par(previous))
  for (panel in which) {
    switch(panel,
      confusion = plot_confusion(x, newdata, y, covariates),
      lags = plot_lags(x, lagged, targets, labels),
      curves = plot_curves(x, targets, labels),
      components = plot_components(x, targets, labels),
      space_scores = ,
      space_weights = plot_by_space(x, panel, targets, labels),
      alphas = plot_alphas(x, targets, labels),
      scores = plot_scores(x, rows, targets, labels),
      shares = plot_shares(x, rows, targets, labels)
    )
  }
  invisible(x)
}

#' Per panel, `NULL` or a character vector of what the fit lacks for it
#' @param fit A ridge fit.
#' @param rows From `rows_to_score()`.
#' @noRd
list_panel_requirements <- function(fit, rows) {
  lacks_stack <- "a fit from stacked_ridge_cv()"[!is_stacked(fit)]
  list(
    confusion = if (!is_classifier(fit)) "a factor as `y`",
    lags = if (is.null(lagged_spaces(fit))) "a linear fit on lagged() features",
    curves = if (is.null(fit$cv_path)) "a cross-validated fit of one space, not multitask",
    components = if (is.null(fit$reml)) "a fit from ridge_reml()",
    space_scores = lacks_stack, space_weights = lacks_stack,
    alphas = NULL,
    scores = if (is.null(rows) && is.null(fit$tuning)) "`newdata` and `y`",
    shares = c(
      if (length(fit$kernels) == 1) "several spaces",
      if (is.null(rows)) "`newdata` and `y`"
    )
  )
}

#' @param which Any object.
#' @inheritParams list_panel_requirements
#' @noRd
choose_panels <- function(which, fit, rows) {
  lacks <- list_panel_requirements(fit, rows)
  if (length(which) == 0) {
    return(setdiff(names(lacks)[lengths(lacks) == 0], redundant_panels(fit, rows)))
  }
  for (panel in which) {
    check_choice(panel, names(lacks), "which")
    if (length(lacks[[panel]]) > 0) {
      abort_with_class(
        "argument", "{.arg which} asks for {.val {panel}}, which needs {lacks[[panel]][[1]]}."
      )
    }
  }
  unique(which)
}

#' A mixed model's components say what its penalties and training scores would, and so do a
#' classifier's confusion matrix and curve, and a stack's scores and weights
#' @inheritParams choose_panels
#' @noRd
redundant_panels <- function(fit, rows) {
  if (is_classifier(fit)) {
    return(c("scores", if (!is.matrix(fit$alpha)) "alphas"))
  }
  has_own_panels <- !is.null(fit$reml) || is_stacked(fit)
  if (has_own_panels) c("alphas", if (!isTRUE(rows$new)) c("scores", "shares"))
}

#' @param fit A ridge fit.
#' @param targets An integer vector.
#' @param labels A character vector, one per target.
#' @noRd
plot_curves <- function(fit, targets, labels) {
  scores <- fit$cv_score[targets]
  ranked <- order(scores, decreasing = TRUE, na.last = NA)
  if (length(ranked) == 0) {
    return(draw_nothing("Validation curves"))
  }
  if (is_classifier(fit)) {
    curves <- cbind(rowMeans(fit$cv_path))
    labels <- "all classes"
    chosen <- list(x = fit$alpha[[1]], y = mean(fit$cv_score))
  } else if (is_few(targets)) {
    curves <- fit$cv_path[, targets, drop = FALSE]
    chosen <- list(x = fit$alpha[targets], y = scores)
  } else {
    counts <- unique(ceiling(length(ranked) * c(0.01, 0.1, 0.5, 1)))
    curves <- do.call(cbind, lapply(counts, function(count) {
      rowMeans(fit$cv_path[, targets[ranked[seq_len(count)]], drop = FALSE])
    }))
    labels <- paste(ifelse(counts < length(ranked), "best", "all"), format_count(counts))
    chosen <- NULL
  }
  draw_curves(fit$alphas, curves, labels, chosen, "Validation curves", validation_label(fit))
}

#' @param spaces A character vector.
#' @inheritParams plot_curves
#' @noRd
plot_lags <- function(fit, spaces, targets, labels) {
  drawn <- spaced_sample(seq_along(targets))
  responses <- lag_coefs(fit, targets[drawn])
  for (space in spaces) {
    title <- if (length(responses) > 1) paste("Response to", space) else "Response over time"
    draw_responses(responses[[space]], labels[drawn], title)
  }
}

#' @inheritParams plot_curves
#' @noRd
validation_label <- function(fit) {
  metric <- fit$tuning$metric
  label <- if (is_class_metric(metric)) sub("_", " ~ ", metric) else metric_facts(metric)$label
  bquote("validation" ~ .(str2lang(label)))
}

#' @inheritParams plot_curves
#' @noRd
plot_alphas <- function(fit, targets, labels) {
  powers <- log10(rbind(fit$alpha)[, targets, drop = FALSE])
  grid <- if (!is.null(fit$cv_path) && !is.matrix(fit$alpha)) log10(fit$alphas)
  title <- if (is.null(fit$tuning)) "Penalties" else "Chosen penalties"
  draw_values(powers, labels, title, "alpha", marks = unique(grid[c(1, length(grid))]), grid, TRUE)
}

#' @param field `"space_scores"` or `"space_weights"`.
#' @inheritParams plot_curves
#' @noRd
plot_by_space <- function(fit, field, targets, labels) {
  values <- fit[[field]][, targets, drop = FALSE]
  if (field == "space_scores") {
    draw_values(values, labels, "Each space alone", validation_label(fit), marks = 0)
  } else if (is_few(labels) || is_few(fit$kernels)) {
    draw_values(values, labels, "Stacking weights", "weight", marks = 0:1)
  } else {
    # Among many spaces, nearly every quantile of a space's weights is 0.
    draw_values(cbind(rowMeans(values)), "mean", "Stacking weights", "weight", marks = 0)
  }
}

#' @param rows From `rows_to_score()`.
#' @inheritParams plot_curves
#' @noRd
plot_scores <- function(fit, rows, targets, labels) {
  if (is.null(fit$tuning) || isTRUE(rows$new)) {
    axis <- bquote(R^2 ~ "on" ~ .(rows$label))
    draw_values(rows$score(targets, FALSE), labels, "Scores", axis, marks = 0)
  } else {
    draw_values(rbind(fit$cv_score[targets]), labels, "Scores", validation_label(fit), marks = 0)
  }
}

#' @inheritParams plot_scores
#' @noRd
plot_shares <- function(fit, rows, targets, labels) {
  if (!rows$new) targets <- spaced_sample(targets)
  shares <- rows$score(targets, TRUE)
  rownames(shares) <- part_names(fit)
  shares <- shares[-nrow(shares), , drop = FALSE]
  axis <- bquote("part of" ~ R^2 ~ "on" ~ .(rows$label))
  draw_values(shares, labels, "Share of each space", axis, marks = 0)
}

#' Genetic and residual correlations between traits
#'
#' The correlations of each space's effects, and of the residuals, between the targets of a
#' multi-trait fit. They are the restricted maximum likelihood estimates. Standard errors come from
#' the average information, by the delta method. As the estimate is skewed, that is taken at each
#' end of the plain 95% interval, and the larger result is reported. It is still rough near a
#' correlation of -1 or 1.
#'
#' The covariances of a fit of low rank are shrunk, to predict well. So by default each pair of
#' targets is then fitted again on its own, for at most 50 targets at a time. Those estimates need
#' not form a positive definite matrix.
#'
#' @param fit A fit from [ridge_reml()] with `multitrait = TRUE`.
#' @param refit `TRUE` or `FALSE`: for a fit of low rank, fit each pair again? `FALSE` gives the
#'   fit's own correlations at once, without standard errors.
#' @param ... Must be empty for `trait_correlations()`, and is ignored by `plot()`.
#' @inheritParams variance_components
#' @return A data frame of class `manyridge_correlations`, with a row per `space` and pair of
#'   targets, the `"residual"` last: `space`, `target_1`, `target_2`, `correlation` and `std_error`.
#'   A correlation is `NA` if either variance is 0, or if the data have no information on it, as
#'   for the residuals of two targets that share no row.
#'
#'   `plot()` draws a heat map for each of the first nine spaces, and returns `x` invisibly.
#' @export
#' @examples
#' set.seed(1)
#' markers <- matrix(rbinom(200 * 100, 2, 0.3), 200)
#' shared <- markers %*% rnorm(100, sd = 0.15)
#' y <- c(shared) + markers %*% matrix(rnorm(100 * 3, sd = 0.1), 100) + rnorm(200 * 3)
#' correlations <- trait_correlations(ridge_reml(list(genes = markers), y, multitrait = TRUE))
#' correlations
#' plot(correlations)
trait_correlations <- function(fit, ..., targets = NULL, refit = TRUE) {
  check_no_dots(...)
  fit <- as_reml_fit(fit, "trait_correlations")
  if (!is_multitrait(fit)) {
    abort_with_class("argument", c(
      "{.fn trait_correlations} needs a multi-trait fit, and this one fitted each target alone.",
      i = "Use {.code update(fit, multitrait = TRUE)}."
    ))
  }
  targets <- unique(select_targets(targets, fit))
  components <- rownames(fit$reml$variances)
  check_result_size(choose(length(targets), 2), length(components), 12)
  later <- rev(seq_along(targets)) - 1
  pairs <- cbind(rep(targets, later), targets[sequence(later, seq_along(targets) + 1)])
  values <- if (check_flag(refit, "refit") && fit$reml$traits$is_low_rank) {
    refit_trait_pairs(fit, pairs)
  } else {
    compute_trait_correlations(fit$reml$traits, pairs)
  }
  labels <- fit$target_names %||% seq_along(fit$observed)
  table <- data.frame(
    space = rep(components, each = nrow(pairs)),
    target_1 = rep(labels[pairs[, 1]], length(components)),
    target_2 = rep(labels[pairs[, 2]], length(components)),
    correlation = c(values[, , 1]), std_error = c(values[, , 2])
  )
  class(table) <- c("manyridge_correlations", class(table))
  table
}

#' An array of pairs by components by the correlation and its standard error
#' @param pairs An integer matrix of target numbers, with two columns.
#' @inheritParams locate_trait_parameters
#' @noRd
compute_trait_correlations <- function(model, pairs) {
  values <- array(NA_real_, c(nrow(pairs), length(model$roots), 2))
  a <- match(pmax(pairs[, 1], pairs[, 2]), model$targets)
  b <- match(pmin(pairs[, 1], pairs[, 2]), model$targets)
  for (s in seq_along(model$roots)) {
    root <- model$roots[[s]]
    variances <- rowSums(root^2) + model$specific[, s]
    covariances <- 0
    for (k in seq_len(ncol(root))) covariances <- covariances + root[a, k] * root[b, k]
    products <- sqrt(variances[a] * variances[b])
    values[, s, 1] <- ifelse(products > 0, pmin(pmax(covariances / products, -1), 1), NA)
    for (i in which(!is.na(values[, s, 1]) & length(model$parameter_covariance) > 0)) {
      traits <- c(a[[i]], b[[i]])
      at <- locate_trait_parameters(model, s, traits[c(1, 1, 2)], traits[c(2, 1, 2)])
      compute_error <- function(correlation) {
        slopes <- c(1 / products[[i]], -correlation / (2 * variances[traits]))
        compute_delta_errors(model, at, rbind(slopes))
      }
      # The delta error falls as the estimate nears -1 or 1, so it is too small for an overestimate.
      ends <- values[i, s, 1] + stats::qnorm(c(0.025, 0.975)) * compute_error(values[i, s, 1])
      values[i, s, 2] <- max(vapply(pmin(pmax(ends, -1), 1), compute_error, 0))
      if (model$parameter_covariance[at[[1]], at[[1]]] == 0) values[i, s, ] <- NA
    }
  }
  values
}

#' `compute_trait_correlations()` from a fit of each pair
#' @param fit A multi-trait fit.
#' @inheritParams compute_trait_correlations
#' @noRd
refit_trait_pairs <- function(fit, pairs) {
  max_targets <- 50
  if (nrow(pairs) > choose(max_targets, 2)) {
    abort_with_class("size", c(
      "{.fn trait_correlations} would fit {format_count(nrow(pairs))} pairs of targets again.",
      i = "Select at most {max_targets} {.arg targets}, or set {.code refit = FALSE}."
    ))
  }
  check_kept(fit, c("x", "y"), "Unless `refit = FALSE`, a correlation of a fit of low rank")
  problem <- add_design(problem_of_fit(fit, seq_along(fit$observed)))
  progress <- new_progress(fit$control)
  values <- array(NA_real_, c(nrow(pairs), nrow(fit$reml$variances), 2))
  converged <- fit$converged | TRUE
  for (i in which(rowSums(array(pairs %in% fit$reml$traits$targets, dim(pairs))) == 2)) {
    pair <- slice_targets(problem, pairs[i, ])
    span <- progress_span(progress, (i - 1) / nrow(pairs), i / nrow(pairs))
    found <- estimate_trait_model(pair, plan_trait_model(pair, 2L), fit$reml$max_iter, span)
    values[i, , ] <- compute_trait_correlations(found, cbind(1, 2))
    if (!found$is_converged) converged[pairs[i, ]] <- FALSE
  }
  warn_of_nonconvergence(converged, fit$reml$max_iter)
  values
}

#' @rdname trait_correlations
#' @param x A result of `trait_correlations()`, or some of its rows.
#' @export
plot.manyridge_correlations <- function(x, ...) {
  max_panels <- 9
  if (!all(c("space", "target_1", "target_2", "correlation") %in% names(x)) || nrow(x) == 0) {
    abort_with_class(
      "shape", "{.arg x} must keep some rows and every column of {.fn trait_correlations}."
    )
  }
  spaces <- utils::head(unique(x$space), max_panels)
  labels <- unique(c(rbind(x$target_1, x$target_2)))
  previous <- arrange_panels(length(spaces))
  on.exit(graphics::par(previous))
  for (space in spaces) {
    own <- x[x$space == space, ]
    cells <- cbind(match(own$target_1, labels), match(own$target_2, labels))
    values <- matrix(NA_real_, length(labels), length(labels))
    values[rbind(cells, cells[, 2:1])] <- own$correlation
    diag(values) <- 1
    draw_heat_map(values, as.character(labels), space)
  }
  invisible(x)
}

#' @param values A symmetric matrix of correlations. Its `NA` are left grey.
#' @param labels A character vector, one per row.
#' @param title A string.
#' @noRd
draw_heat_map <- function(values, labels, title) {
  # With more rows, the numbers would not fit in the cells.
  max_numbered <- 8
  colours <- grDevices::hcl.colors(41, "Blue-Red 3")
  at <- seq_along(labels)
  labels <- strtrim(labels, 12)
  margin <- 1 + max(nchar(labels, "width")) / 2
  graphics::par(mar = c(margin, margin, 3.1, 1.1))
  graphics::image(
    at, at, replace(values, is.na(values), -2),
    col = c("grey60", colours), breaks = c(-2, seq(-1.001, 1.001, length.out = 42)),
    ylim = c(length(at) + 0.5, 0.5), axes = FALSE, ann = FALSE
  )
  for (side in 1:2) graphics::axis(side, at, labels, las = 2, tick = FALSE, line = -0.5)
  graphics::title(main = title, line = 1.5)
  graphics::mtext("correlation: blue -1, white 0, red 1", cex = 0.7, line = 0.2)
  if (length(at) <= max_numbered) {
    ink <- ifelse(abs(values) > 0.6 & !is.na(values), "white", "black")
    graphics::text(row(values), col(values), sprintf("%.2f", values), col = ink, cex = 0.8)
  }
}

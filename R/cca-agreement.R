# How the views' scores agree. `scores` is always a named list by view of double matrices, rows by
# components, with `NA` where a row lacks the view. `weights` is `NULL` or has one number per row.

#' Each row's mean score over the views that it has, or `NaN`
#' @noRd
consensus_scores <- function(scores) {
  sums <- Reduce(`+`, lapply(scores, function(values) replace(values, is.na(values), 0)))
  sums / Reduce(`+`, lapply(scores, Negate(is.na)))
}

#' The same over all views but one
#' @param view A string.
#' @noRd
others_mean <- function(scores, view) consensus_scores(scores[names(scores) != view])

#' A data frame with a row per component and pair of views, or `NULL` without the training scores
#' @param fit A `manyridge_cca`.
#' @noRd
pair_table <- function(fit) {
  if (is.null(fit$scores)) {
    return(NULL)
  }
  pairs <- utils::combn(names(fit$scores), 2)
  weights <- fit$weights %||% rep(1, fit$n)
  by_pair <- function(scores, correlate) {
    c(do.call(rbind, utils::combn(scores, 2, simplify = FALSE, function(pair) {
      enough <- most_shared_rows(pair, weights > 0) >= min_correlation_rows
      if (enough) unname(correlate(pair)) else rep(NA_real_, length(fit$eigenvalues))
    })))
  }
  table <- data.frame(
    component = rep(seq_along(fit$eigenvalues), each = ncol(pairs)),
    view = pairs[1, ], other = pairs[2, ],
    correlation = by_pair(fit$scores, function(pair) mean_correlation(pair, weights = weights))
  )
  if (!is.null(fit$held_out)) {
    terms <- new_cca_terms(fit, fit$covariates, fit$scores[[1]], scoring = FALSE)$matrix
    table$validation <- by_pair(fit$held_out, function(pair) {
      held_out_correlation(pair, attr(fit$held_out, "fold"), terms, weights)
    })
  }
  table
}

#' Two views' correlation as a validation score takes it: fold by fold, and net of the terms
#' @param pair Two elements of a fit's `held_out`.
#' @param fold An integer vector, its attribute.
#' @inheritParams fold_correlations
#' @return A double vector, one per component, which is `NA` if the terms use up the rows.
#' @noRd
held_out_correlation <- function(pair, fold, terms, weights) {
  shared <- complete_rows(pair, new_job())
  folds <- lapply(split(shared, fold[shared]), function(rows) {
    list(rows = rows, scores = lapply(pair, function(values) values[rows, , drop = FALSE]))
  })
  tryCatch(
    rowMeans(fold_correlations(unname(folds), "cv", terms, weights)),
    manyridge_error_cv = function(cause) rep(NA_real_, ncol(pair[[1]]))
  )
}

#' A data frame with the mean squared loading of each component on each view's varying columns
#' @inheritParams pair_table
#' @noRd
variance_table <- function(fit) {
  shares <- do.call(rbind, lapply(fit$loadings, function(values) colMeans(values^2, na.rm = TRUE)))
  data.frame(
    component = c(col(shares)), view = names(fit$loadings),
    explained = replace(c(shares), is.na(shares), 0)
  )
}

#' A data frame with a row for each `component` that is mostly a curve `of` an earlier one, and the
#' `share` of its variance on that curve. It is `NULL` without the training scores.
#' @inheritParams pair_table
#' @noRd
curve_table <- function(fit) {
  # More of the component then lies on the curve than off it.
  mostly <- 0.5
  if (is.null(fit$scores)) {
    return(NULL)
  }
  table <- data.frame(component = integer(), of = integer(), share = numeric())
  consensus <- consensus_scores(fit$scores)
  weights <- fit$weights %||% rep(1, nrow(consensus))
  rows <- which(!is.na(consensus[, 1]) & weights > 0)
  for (later in seq_len(ncol(consensus))[-1]) {
    shares <- vapply(seq_len(later - 1), function(earlier) {
      curve_share(consensus[rows, earlier], consensus[rows, later], weights[rows])
    }, 0)
    of <- which.max(shares)
    if (shares[[of]] > mostly) table[nrow(table) + 1, ] <- list(later, of, shares[[of]])
  }
  table
}

#' The adjusted R2 of a polynomial in the ranks of `x`, or 0 if there is too little to go by
#'
#' Ranks keep a few far rows from passing for a curve.
#' @param x,y,weights Double vectors of one length.
#' @noRd
curve_share <- function(x, y, weights) {
  # This follows the first few harmonics of a latent variable, given some rows for each power.
  degree <- min(8, length(x) %/% 5)
  total <- sum(weights * (y - stats::weighted.mean(y, weights))^2)
  if (degree < 2 || total == 0) {
    return(0)
  }
  curve <- stats::lm.wfit(outer(2 * rank(x) / length(x) - 1, 0:degree, `^`), y, weights)
  1 - sum(weights * curve$residuals^2) / curve$df.residual / (total / (length(x) - 1))
}

# The covariates of a CCA. Each view's scores lose their regression on the terms, which are the
# intercept, the covariates' columns and any basis (cca-covariate-basis.R), with coefficients from
# that view's training rows.

#' @param covariates `NULL`, or what the user gave.
#' @param data An `as_views()`.
#' @param job A `new_job()`.
#' @param kernels What the user gave for `kernel` or `kernels`.
#' @return `NULL` if there are none, or a list of their `coding`, each linear term's `centre` and
#'   `scale`, any `basis`, the `matrix` of rows by terms, and the covariates as a `frame`.
#' @noRd
as_cca_terms <- function(covariates, data, job, kernels) {
  if (is.null(covariates)) {
    return(NULL)
  }
  used <- data$weights > 0
  given <- as_terms(covariates, data$given[[row_named_space(data$given)]], "x", TRUE, used)
  if (is.null(given$coding)) {
    return(NULL)
  }
  values <- unpack_terms(given$matrix)
  summary <- column_summary(values[used, , drop = FALSE], rep(1, sum(used)), "covariates", job)
  # On one scale, no covariate's unit decides the rank. The intercept stays a column of ones.
  terms <- list(
    coding = given$coding, centre = replace(summary$mean, 1, 0),
    scale = ifelse(summary$sd > 0, summary$sd, ifelse(summary$mean == 0, 1, abs(summary$mean)))
  )
  terms$matrix <- standard_terms(values, terms)
  if (has_nonlinear_kernel(kernels)) terms <- fit_basis_terms(terms, data$given, used)
  # A row that takes no part in the fit may have a level that the fit does not know.
  known <- replace(seq_len(data$n), is.na(rowSums(values)), NA)
  terms$frame <- own_copy(covariate_rows(covariates, known))
  terms
}

#' The terms of new rows: `NULL` if the fit has none, or else as from `new_terms()`
#' @param fit A `manyridge_cca`.
#' @inheritParams new_terms
#' @noRd
new_cca_terms <- function(fit, covariates, x, scoring) {
  if (is.null(fit$terms) && is.null(covariates)) {
    return(NULL)
  }
  terms <- new_terms(list(coding = fit$terms$coding, has_intercept = TRUE), covariates, x, scoring)
  if (!is.null(fit$terms)) {
    terms$matrix <- append_basis(standard_terms(terms$matrix, fit$terms), fit$terms$basis)
    terms
  }
}

#' Scores less the covariates' part
#'
#' That part is unknown for a row unlike any of the view's training rows, as one of a new level is.
#' Such rows are `NA`. When they are scored, they lose their own regression on what sets them apart.
#' @param scores A double matrix, rows by columns.
#' @param encoder A list with the view's `effects`, terms by columns, and `non_estimable` terms.
#' @param terms `NULL`, or a list of the rows' `matrix` of terms and, for scoring, `new_levels`.
#' @param weights A double vector, one per row, or `NULL` for ones.
#' @noRd
net_scores <- function(scores, encoder, terms, weights = NULL) {
  if (is.null(terms)) {
    return(scores)
  }
  scores <- scores - terms$matrix %*% encoder$effects
  unknown <- cbind(terms$matrix %*% encoder$non_estimable, terms$new_levels)
  apart <- which(is_apart(unknown, terms$matrix) & !is.na(scores[, 1]))
  if (is.null(terms$new_levels)) {
    scores[apart, ] <- NA
  } else if (length(apart) > 0) {
    unknown <- unknown[apart, , drop = FALSE]
    before <- scores[apart, , drop = FALSE]
    regression <- new_regression(unknown, weights[apart] %||% rep(1, length(apart)))
    after <- before - unknown %*% regress(regression, before)
    scores[apart, ] <- replace(after, abs(after) < term_rounding * abs(before), 0)
  }
  scores
}

#' Per row, a flag: has it a part in combinations of terms that a regression never saw?
#' @param unknown,terms Double matrices: the rows' values of those combinations, and their terms.
#' @noRd
is_apart <- function(unknown, terms) rowSums(unknown^2) > term_rounding^2 * rowSums(terms^2)

#' Per column, a flag: is what a regression left of it only rounding error?
#' @param residuals,values Double matrices of one shape.
#' @noRd
is_explained <- function(residuals, values) {
  # Scores are sums of large terms that cancel, and so have a relative error of about 1e-8.
  squared_tolerance <- 1e-16
  colSums(residuals^2) <= squared_tolerance * colSums(values^2)
}

#' New rows' scores, less their own regression on the terms
#'
#' The effects that a fit removes have errors, which the views share since they were fitted to
#' agree. Left in, those errors would make new rows correlate through their covariates after all.
#' @param scores A list by view of double matrices, with `NA` where a row lacks the view.
#' @param terms `NULL`, or a double matrix of those rows by terms.
#' @param weights A double vector, one per row.
#' @return A list of the `scores`, and the `rows` left to correlate: the most that two views share,
#'   less one for each term beyond the intercept.
#' @noRd
partial_scores <- function(scores, terms, weights) {
  rows <- most_shared_rows(scores, weights > 0)
  if (is.null(terms) || rows == 0) {
    return(list(scores = scores, rows = rows))
  }
  terms <- truncate_basis(terms, rows)
  present <- lapply(scores, function(values) !is.na(values[, 1]))
  used <- weights > 0 & Reduce(`+`, present) > 1
  ranks <- integer()
  for (view in seq_along(scores)) {
    own <- which(present[[view]] & used)
    if (length(own) == 0) next
    values <- scores[[view]][own, , drop = FALSE]
    regression <- new_regression(terms[own, , drop = FALSE], weights[own])
    net <- values - terms[own, , drop = FALSE] %*% regress(regression, values)
    net[, is_explained(net, values)] <- 0
    scores[[view]][own, ] <- net
    ranks <- c(ranks, ncol(regression$basis))
  }
  list(scores = scores, rows = max(rows - max(ranks) + 1, 0))
}

#' The largest number of rows that two of the views share
#' @param used A flag per row: does it count?
#' @inheritParams partial_scores
#' @noRd
most_shared_rows <- function(scores, used) {
  present <- lapply(scores, function(values) used & is.finite(values[, 1]))
  max(utils::combn(length(present), 2, function(pair) sum(Reduce(`&`, present[pair]))))
}

#' The terms of a permutation test's rows with the fit's basis, or if the fit has no covariates with
#' a basis of their own
#' @param fit A `manyridge_cca`.
#' @param views A list of score matrices, from `tested_views()`.
#' @param covariates `NULL`, or what the user gave for these rows.
#' @noRd
get_test_basis <- function(fit, views, covariates) {
  x <- views[[row_named_space(views)]]
  if (!is.null(fit$terms)) {
    return(new_cca_terms(fit, covariates, x, scoring = TRUE)$matrix)
  }
  data <- list(given = views, weights = rep(1, nrow(x)), n = nrow(x))
  as_cca_terms(covariates, data, new_job(fit$control), fit$kernel)$matrix
}

# A nonlinear kernel can recover any smooth function of the covariates from a view, so removing
# their linear effects leaves the views correlated. The basis adds such functions to the terms: the
# leading directions of a Matern kernel on all covariates jointly, after the linear terms. It
# depends on the distinct covariate rows only, so a weight of 2 still equals two copies of a row.
#
# In a matrix of terms the basis columns come last, smoothest first, and are named "basis".

#' Is any of these kernels nonlinear, or of unknown form?
#' @param kernels What the user gave for `kernel` or `kernels`. `NULL` is the default candidates.
#' @noRd
has_nonlinear_kernel <- function(kernels) {
  if (inherits(kernels, "manyridge_kernel")) {
    return(!is_linear(kernels))
  }
  !is.list(kernels) || any(vapply(kernels, has_nonlinear_kernel, NA))
}

#' Terms whose `basis` is fitted to some rows, and whose `matrix` has it for all rows
#' @param terms An `as_cca_terms()`.
#' @inheritParams count_distinct_rows
#' @noRd
fit_basis_terms <- function(terms, views, used) {
  linear <- unname(truncate_basis(terms$matrix, 0))
  terms$row_counts <- count_distinct_rows(views, linear, used)
  # A rare view must not limit the basis of the others.
  row_count <- sort(terms$row_counts, decreasing = TRUE)[[2]]
  terms$basis <- new_covariate_basis(linear[used, , drop = FALSE], terms$coding, row_count)
  terms$matrix <- append_basis(linear, terms$basis)
  terms
}

#' The covariate basis of the training rows, or `NULL` if the linear terms span every function
#' @param linear A double matrix: the training rows of `standard_terms()`.
#' @param coding From `covariate_coding()`.
#' @param row_count An integer, the number of distinct observations.
#' @return A list. `factors` has each factor's columns of `linear`, and `numeric` the other columns,
#'   with their `centre`, `scale`, `lower` and `upper` limits. `knots` holds coordinates by row, and
#'   `coefficients` maps the kernel at the knots and the linear terms to the basis functions.
#' @noRd
new_covariate_basis <- function(linear, coding, row_count) {
  # The cost of the decomposition is bounded by these counts, whatever the number of rows.
  max_knots <- 200
  max_rows <- 2000
  # A direction with a smaller relative singular value is mostly rounding error.
  rank_tolerance <- 1e-7
  owner <- c(0, rep(seq_along(coding$levels), covariate_widths(coding)))
  is_factor <- c(FALSE, lengths(coding$levels) > 0)[owner + 1]
  linear <- unique(linear)
  level_counts <- apply(linear, 2, function(values) length(unique(values)))
  # A constant or collinear column adds no dimension, and gets no coefficient.
  pivoted <- qr(linear)
  independent <- seq_len(ncol(linear)) %in% pivoted$pivot[seq_len(pivoted$rank)]
  dimension <- length(unique(owner[independent])) - 1
  # The approximation error must fall faster than a correlation's standard error, so the size grows
  # with the rows. Two thirds of the degrees of freedom stay with the views.
  residual_df <- row_count - pivoted$rank
  size <- floor(min(dimension * sqrt(row_count), residual_df / 3, max_knots / 2))
  if (size < 1) {
    return(NULL)
  }
  numeric <- which(!is_factor & independent & owner > 0)
  is_factor <- is_factor & owner %in% owner[independent]
  values <- linear[, numeric, drop = FALSE]
  basis <- list(
    factors = unname(split(which(is_factor), owner[is_factor])), numeric = numeric,
    centre = colMeans(values), lower = apply(values, 2, min), upper = apply(values, 2, max),
    length_scale = sqrt(dimension)
  )
  # The two values of a binary column are 2 apart, as are any two levels of a factor.
  half_range <- (basis$upper - basis$lower) / 2
  basis$scale <- ifelse(level_counts[numeric] == 2, half_range, apply(values, 2, stats::sd))
  # Sampling by distance from the centre includes the most extreme row. Rounding preserves ties.
  ordered <- order(signif(rowSums(get_basis_coordinates(basis, linear)^2), 8))
  linear <- linear[ordered[evenly_spaced(nrow(linear), max_rows)], , drop = FALSE]
  knots <- linear[evenly_spaced(nrow(linear), max_knots), , drop = FALSE]
  basis$knots <- get_basis_coordinates(basis, knots)
  gram <- evaluate_basis_kernel(basis, linear)
  linear[, !independent] <- 0
  projection <- regress(new_regression(linear, rep(1, nrow(linear))), gram)
  parts <- svd(gram - linear %*% projection, nu = 0)
  kept <- seq_len(min(size, sum(parts$d > rank_tolerance * norm(gram, "F"))))
  rotation <- t(t(parts$v[, kept, drop = FALSE]) / parts$d[kept]) * sqrt(nrow(linear))
  if (length(kept) > 0) c(basis, list(coefficients = rbind(rotation, -projection %*% rotation)))
}

#' Rows as points in the space of the basis's kernel
#' @param basis A `new_covariate_basis()`.
#' @param linear A double matrix from `standard_terms()`.
#' @noRd
get_basis_coordinates <- function(basis, linear) {
  # Every level gets a coordinate, so that the choice of reference level has no effect.
  levels <- lapply(basis$factors, function(columns) {
    indicators <- linear[, columns, drop = FALSE] > 0
    sqrt(2) * cbind(indicators, rowSums(indicators) == 0)
  })
  numeric <- standard_terms(linear[, basis$numeric, drop = FALSE], basis)
  do.call(cbind, c(list(numeric), levels))
}

#' The kernel between rows and the knots, with `NA` coordinates taken as 0
#' @inheritParams get_basis_coordinates
#' @noRd
evaluate_basis_kernel <- function(basis, linear) {
  points <- get_basis_coordinates(basis, linear)
  kernel <- matern_kernel(nu = 2.5, length_scale = basis$length_scale)
  kernel_matrix(kernel, replace(points, is.na(points), 0), basis$knots)
}

#' The linear terms followed by the basis functions. A row with `NA` has `NA` in all of the latter.
#'
#' Outside a covariate's training range the functions keep their boundary values, so only the
#' least-squares line extrapolates.
#' @param basis `NULL` or a `new_covariate_basis()`.
#' @inheritParams get_basis_coordinates
#' @noRd
append_basis <- function(linear, basis) {
  if (is.null(basis)) {
    return(linear)
  }
  clamped <- linear
  numeric <- t(linear[, basis$numeric, drop = FALSE])
  clamped[, basis$numeric] <- t(pmin(pmax(numeric, basis$lower), basis$upper))
  size <- ncol(basis$coefficients)
  values <- matrix(0, nrow(linear), size, dimnames = list(NULL, rep("basis", size)))
  block_bytes <- 2^24
  for (rows in memory_blocks(seq_len(nrow(linear)), nrow(basis$coefficients), block_bytes)) {
    if (length(rows) == 0) next
    block <- clamped[rows, , drop = FALSE]
    values[rows, ] <- cbind(evaluate_basis_kernel(basis, block), block) %*% basis$coefficients
  }
  cbind(linear, values)
}

#' Terms without the basis columns that would take more than half of the residual degrees of freedom
#' @param terms `NULL`, or a double matrix from `append_basis()`.
#' @param row_count An integer, the number of rows to regress. 0 keeps only the linear terms.
#' @noRd
truncate_basis <- function(terms, row_count) {
  is_basis <- colnames(terms) == "basis"
  if (!any(is_basis)) {
    return(terms)
  }
  terms[, !is_basis | cumsum(is_basis) <= (row_count - sum(!is_basis)) / 2, drop = FALSE]
}

#' A `new_regression()` of one view. Basis columns that it has too few rows for get no coefficient.
#' @param row_count An integer, its number of distinct observations.
#' @inheritParams new_regression
#' @noRd
new_view_regression <- function(terms, weights, row_count) {
  regression <- new_regression(truncate_basis(terms, row_count), weights)
  pad_rows <- function(x) rbind(x, matrix(0, ncol(terms) - nrow(x), ncol(x)))
  by_term <- c("inverse", "non_estimable")
  replace(regression, by_term, lapply(regression[by_term], pad_rows))
}

#' The number of distinct observations in each view
#' @param views A list of matrices, with `NA` where a row lacks the view.
#' @param linear A double matrix with the same rows, from `standard_terms()`.
#' @param used A flag per row: is it a training row of positive weight?
#' @noRd
count_distinct_rows <- function(views, linear, used) {
  # With the covariates, a few columns identify a row.
  column_count <- 8
  key <- rowSums(linear * rep(sqrt(seq_len(ncol(linear))), each = nrow(linear)))
  vapply(views, function(x) {
    values <- cbind(key, x[, evenly_spaced(ncol(x), column_count), drop = FALSE])
    nrow(unique(values[used & rowSums(!is.na(values)) > 1, , drop = FALSE]))
  }, 0L)
}

#' A permutation plan that also removes a covariate basis
#'
#' The variance of a nonlinear score depends on the covariates in every view, so products of
#' residuals vary more than permuted ones. Each component's `widen` is multiplied by the ratio of
#' the two standard deviations, with the HC2 correction for leverage.
#' @param plan From `new_permutations()`.
#' @param terms `NULL`, or a double matrix from `append_basis()`.
#' @inheritParams get_test_basis
#' @noRd
add_basis_to_plan <- function(plan, terms, views) {
  is_basis <- colnames(terms) == "basis"
  rows <- if (any(is_basis)) which(!is.na(Reduce(`+`, views)[, 1]))
  if (length(rows) == 0) {
    return(plan)
  }
  bins <- plan$bins
  basis <- replace(terms, is.na(terms), 0)[, is_basis, drop = FALSE]
  unit_count <- if (is.null(bins)) length(rows) else length(bins$run) / bins$size
  terms <- truncate_basis(cbind(unname(bins$terms %||% plan$covariates), basis), unit_count)
  plan$covariates <- if (is.null(bins)) terms else rowsum(terms, bins$bin) / tabulate(bins$bin)
  if (!is.null(bins)) plan$bins$terms <- terms
  decomposition <- qr(terms[rows, , drop = FALSE])
  span <- qr.Q(decomposition)[, seq_len(decomposition$rank), drop = FALSE]
  residuals <- lapply(views, function(scores) {
    values <- scores[rows, , drop = FALSE]
    values <- values - span %*% crossprod(span, values)
    t(t(values) / sqrt(colSums(values^2)))
  })
  pairs <- utils::combn(residuals, 2, function(pair) pair[[1]] * pair[[2]], simplify = FALSE)
  variance <- colSums(Reduce(`+`, pairs)^2 / pmax(1 - rowSums(span^2), term_rounding))
  ratio <- variance * (length(rows) - ncol(span)) / length(pairs)
  plan$widen <- plan$widen * sqrt(pmax(unname(ratio), 1, na.rm = TRUE))
  plan
}

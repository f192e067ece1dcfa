# What the likelihood needs of each target's own rows. Targets with one pattern of missing rows
# have the same results, so each is computed once per pattern.

#' The rows of positive weight in which a pattern's targets are observed
#' @param problem A problem with a design.
#' @param pattern An integer: 0, or an index into the targets' `missing_rows`.
#' @noRd
get_pattern_rows <- function(problem, pattern) {
  rows <- problem$design$rows
  if (pattern == 0) rows else rows[!rows %in% problem$targets$missing_rows[[pattern]]]
}

#' Two matrices whose cross-product is `V'GV`, for a space's weighted Gram matrix `G`
#' @param space An integer, the index of the space.
#' @param vectors `V`, a double matrix with a row per training row.
#' @inheritParams get_pattern_rows
#' @noRd
factorise_kernel_forms <- function(problem, space, vectors) {
  gram <- problem$design$grams[[space]]
  if (is.matrix(gram)) {
    return(list(vectors, gram %*% vectors))
  }
  pair <- gram %||% problem$design$pairs[[space]]
  slopes <- weighted_feature_sums(pair, vectors * problem$design$root_weights, problem$control)
  rep(list(slopes / ifelse(pair$factor == 0, 1, pair$factor)), 2)
}

#' The diagonal of a space's weighted Gram matrix
#' @inheritParams factorise_kernel_forms
#' @noRd
compute_weighted_diagonal <- function(problem, space) {
  gram <- problem$design$grams[[space]]
  if (is.matrix(gram)) {
    return(diag(gram))
  }
  pair <- gram %||% problem$design$pairs[[space]]
  problem$weights * native_kernel_diagonal(list(pair = pair), problem$job)
}

#' A matrix of spaces by targets: the variance of the target's rows under the space's kernel, which
#' is centred on them if there is an intercept, times their mean weight. The residual's size is
#' then 1, whatever the unit of the weights.
#' @inheritParams get_pattern_rows
#' @noRd
compute_space_sizes <- function(problem) {
  # Centring leaves only rounding errors of a kernel below this fraction of its trace.
  min_fraction <- 1e-12
  is_factor <- !vapply(problem$kernels, function(kernel) is.null(kernel[["levels"]]), NA)
  complete <- vapply(problem$kernels, function(kernel) {
    sum(kernel$mean_squares %||% kernel$spread)
  }, 0)
  patterns <- problem$targets$missing_rows
  sizes <- matrix(replace(complete, is_factor, 1), length(complete), length(patterns) + 1)
  sizes[, 1] <- sizes[, 1] * mean(problem$weights[problem$design$rows])
  doubles_each <- 4 * (length(problem$weights) + coef_shape(problem)[[1]])
  blocks <- memory_blocks(seq_along(patterns), doubles_each, get_working_memory(problem$control))
  for (block in if (length(patterns) > 0) blocks) {
    is_observed <- matrix(problem$weights > 0, length(problem$weights), length(block))
    rows <- patterns[block]
    is_observed[cbind(unlist(rows), rep(seq_along(block), lengths(rows)))] <- FALSE
    totals <- drop(crossprod(is_observed, problem$weights))
    for (s in seq_along(complete)) {
      traces <- drop(crossprod(is_observed, compute_weighted_diagonal(problem, s)))
      forms <- factorise_kernel_forms(problem, s, is_observed * problem$design$root_weights)
      centred <- traces - problem$intercept * colSums(forms[[1]] * forms[[2]]) / totals
      sums <- (if (is_factor[[s]]) totals else centred) / colSums(is_observed)
      sizes[s, block + 1] <- ifelse(totals > 0 & centred > min_fraction * traces, sums, 0)
    }
  }
  sizes[, problem$targets$pattern + 1, drop = FALSE]
}

#' The QR decomposition of the weighted terms on some rows. A packed factor is not expanded: its
#' indicators are orthogonal, so they are regressed out first.
#' @param terms From `packed_term_matrix()`.
#' @param rows An integer vector.
#' @param weights A positive double vector, one for each of `rows`.
#' @return A list: the `rank`, the `log_determinant` of the independent terms' cross-product, and
#'   `project`, a function that regresses the terms out of a matrix.
#' @noRd
decompose_terms <- function(terms, rows, weights) {
  # The engine judges terms dependent at this fraction of their norm.
  rank_tolerance <- 1e-9
  packed <- attr(terms, "packed")$column
  codes <- if (is.null(packed)) numeric(length(rows)) else terms[rows, packed]
  level <- match(codes, unique(codes))
  level_weights <- drop(rowsum(weights, level))
  indicators <- sqrt(weights / level_weights[level]) * (codes > 0)
  remove_levels <- function(x) x - indicators * rowsum(indicators * x, level)[level, , drop = FALSE]
  dense <- sqrt(weights) * terms[rows, setdiff(seq_len(ncol(terms)), packed), drop = FALSE]
  within <- remove_levels(dense)
  is_kept <- colSums(within^2) > rank_tolerance^2 * colSums(dense^2)
  factors <- qr(within[, is_kept, drop = FALSE], tol = rank_tolerance)
  pivots <- c(level_weights[unique(codes) > 0], diag(factors$qr)[seq_len(factors$rank)]^2)
  list(
    rank = length(pivots), log_determinant = sum(log(pivots)),
    project = function(x) qr.resid(factors, remove_levels(x))
  )
}

#' Per target, what turns the engine's log-likelihood into the density of orthonormal contrasts.
#' The engine's contrasts are orthonormal under the weights, scaled to a geometric mean of 1.
#' @inheritParams get_pattern_rows
#' @noRd
compute_likelihood_offsets <- function(problem) {
  patterns <- unique(problem$targets$pattern)
  offsets <- vapply(patterns, function(pattern) {
    rows <- get_pattern_rows(problem, pattern)
    weights <- problem$weights[rows]
    if (all(weights == weights[1])) {
      return(0)
    }
    compute_determinant <- function(weights) {
      decompose_terms(problem$terms$matrix, rows, weights)$log_determinant
    }
    scaled <- weights / exp(mean(log(weights)))
    (compute_determinant(rep(1, length(rows))) - compute_determinant(scaled)) / 2
  }, 0)
  offsets[match(problem$targets$pattern, patterns)]
}

#' Reject a model whose variances are not identified on some target's rows
#' @inheritParams get_pattern_rows
#' @noRd
check_identified <- function(problem) {
  # Each test multiplies every kernel by a few vectors. Missing rows seldom make kernels dependent,
  # except by leaving a factor one row per level, for which every pattern is screened.
  max_patterns <- 16
  targets <- problem$targets
  patterns <- unique(targets$pattern[order(-targets$observed)[seq_len(sum(targets$observed > 0))]])
  tested <- patterns[evenly_spaced(length(patterns), max_patterns)]
  for (space in names(problem$layout$levels)) {
    level <- indicated_levels(problem$spaces[[space]])
    lacks_repeats <- function(pattern) !anyDuplicated(level[get_pattern_rows(problem, pattern)])
    tested <- union(tested, Find(lacks_repeats, patterns))
  }
  for (pattern in tested) {
    confounded <- find_confounded_spaces(problem, get_pattern_rows(problem, pattern))
    if (length(confounded) > 0) abort_unidentified(problem, confounded, pattern)
  }
}

#' The indices of spaces, with 0 for the residual, whose covariances are linearly dependent once
#' the terms are regressed out. Generic probe vectors preserve such a dependence and add none.
#' @param rows An integer vector.
#' @inheritParams get_pattern_rows
#' @noRd
find_confounded_spaces <- function(problem, rows) {
  # Relative to a kernel's norm, a remainder below this is the rounding error of its products.
  tolerance <- 1e-11
  # A kernel with less than this fraction of its trace left is ill-conditioned at that tolerance.
  min_fraction <- 1e-4
  terms <- decompose_terms(problem$terms$matrix, rows, problem$weights[rows])
  probe_count <- min(ceiling(sqrt(2 * length(problem$kernels))) + 2, length(rows) - terms$rank)
  if (choose(probe_count + 1, 2) <= length(problem$kernels) + 1) {
    return(integer())
  }
  probes <- matrix(0, length(problem$weights), probe_count)
  probes[rows, ] <- terms$project(sin(outer(seq_along(rows)^2, sqrt(seq_len(probe_count) + 0.5))))
  forms <- cbind(c(crossprod(probes)), vapply(seq_along(problem$kernels), function(s) {
    c(do.call(crossprod, factorise_kernel_forms(problem, s, probes)))
  }, numeric(probe_count^2)))
  diagonals <- vapply(seq_along(problem$kernels), function(s) {
    mean(compute_weighted_diagonal(problem, s)[rows])
  }, 0)
  norms <- sqrt(colSums(forms^2))
  # This exempts a space that the terms absorb, and one in which a large column hides the others.
  remainders <- pmin(norms[-1] / norms[[1]], space_spreads(problem) * mean(problem$weights[rows]))
  columns <- which(c(TRUE, remainders > min_fraction * diagonals & diagonals > 0))
  forms <- sweep(forms, 2, norms, "/")[, columns, drop = FALSE]
  factors <- qr(forms, tol = tolerance)
  if (factors$rank == length(columns)) {
    return(integer())
  }
  dependent <- factors$pivot[[factors$rank + 1]]
  involved <- which(abs(qr.coef(factors, forms[, dependent])) > sqrt(tolerance))
  columns[c(involved, dependent)] - 1L
}

#' @param confounded From `find_confounded_spaces()`.
#' @inheritParams get_pattern_rows
#' @noRd
abort_unidentified <- function(problem, confounded, pattern) {
  spaces <- names(problem$kernels)[confounded]
  target <- describe_position(match(pattern, problem$targets$pattern), problem$targets$names)
  abort_with_class("unidentified", c(
    "The variance{?s} of {.val {spaces}} {?is/are} not identified.",
    x = if (length(spaces) > 1) {
      "Their kernels{if (0 %in% confounded) ' and the identity' else ''} are linearly dependent."
    } else if (spaces %in% names(problem$layout$levels)) {
      "The factor has one row per level, so its effect is the residual."
    } else {
      "Its kernel is a multiple of the identity, as is the covariance of the residual."
    },
    i = if (pattern > 0) "That is on the rows in which column {target} of {.arg y} is observed.",
    i = "Remove {.val {spaces[[length(spaces)]]}} from {.arg x}."
  ))
}

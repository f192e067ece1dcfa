# Columns in far larger units than the rest, such as a timestamp. A Gram matrix that holds one has
# no digits left for the others, and dual coefficients have too few to give its coefficient. So the
# dual keeps such columns apart: the engine decomposes features in place of the Gram matrices, and
# the fit stores these columns' coefficients beside the dual ones.

#' The total variance of a space, without the few columns that would otherwise be all of it
#' @param mean_squares A double vector, one per column.
#' @param rows An integer, the number of rows that are fitted.
#' @noRd
robust_spread <- function(mean_squares, rows) {
  # Up to this ratio, the candidates of a search reach far enough to find the other columns.
  dwarfing <- 100
  # A column that is left out stands this far above all that remain, so no smooth decay is cut.
  min_ratio <- 10
  # Columns that are left out go all but unpenalised, so each of them uses up a row.
  rows_each <- 8
  varying <- mean_squares[mean_squares > 0]
  # With hundreds of small spaces, sorting each would take longer than the fit.
  if (sum(varying) <= dwarfing * min(varying, Inf)) {
    return(sum(mean_squares))
  }
  sorted <- sort(varying, decreasing = TRUE)
  from_here <- rev(cumsum(rev(sorted)))
  few <- seq_len(max(0, min(length(sorted) - 1, ceiling(rows / rows_each))))
  rest <- from_here[few + 1]
  dropped <- max(0, which(sum(sorted) > dwarfing * rest & sorted[few] > min_ratio * rest))
  if (dropped == 0) sum(mean_squares) else from_here[[dropped + 1]]
}

#' Each space's dominant columns under any of some weightings, as a list of integer vectors
#' @inheritParams separate_dominant
#' @noRd
dominant_columns <- function(problem, gammas, alpha) {
  # A Gram matrix keeps about nine digits of what is this much smaller than its largest column.
  dominance <- 1e6
  rows <- sum(problem$weights > 0)
  fills_rows <- vapply(problem$kernels, function(kernel) {
    !is_linear(kernel) || sum(kernel$mean_squares > 0) >= rows
  }, NA)
  # The least eigenvalue of each system is about the most that a space adds in every direction, or
  # the least that any space adds at all.
  most <- numeric(ncol(gammas))
  least <- rep(Inf, ncol(gammas))
  for (s in seq_along(fills_rows)) {
    floors <- gammas[s, ] * problem$design$floors[[s]]
    if (fills_rows[[s]]) most <- pmax.int(most, floors)
    least <- pmin.int(least, replace(floors, floors == 0, Inf))
  }
  smallest <- (alpha + pmax(most, least)) / sum(problem$weights)
  lapply(seq_along(fills_rows), function(s) {
    reach <- max(0, gammas[s, ] / smallest, na.rm = TRUE)
    which(problem$kernels[[s]]$mean_squares * reach > dominance)
  })
}

#' Give a dual problem with dominant columns the features that stand in for its Gram matrices.
#' Only a linear kernel has them, so any other is rejected if it is ill-conditioned at known deltas.
#' A problem with a space in a file also gets them if it needs them: see features-conditioning.R.
#' @param problem A problem with a design.
#' @param gammas A matrix of spaces by weightings.
#' @param alpha A number: 1 if `gammas` are `exp(deltas)`, or 0 if any alpha may go with them.
#' @return The problem. If there are such columns, it has `dominant`: a list of `spaces`, each
#'   `NULL` or from `stand_in()`, and their numbers among all the `features` of the design.
#' @noRd
separate_dominant <- function(problem, gammas, alpha = 1) {
  if (problem$primal) {
    return(problem)
  }
  columns <- dominant_columns(problem, gammas, alpha)
  if (sum(lengths(columns)) > 0 || (alpha > 0 && penalties_need_features(problem, gammas))) {
    problem <- with_stand_ins(problem, columns)
  } else if (alpha == 0 && search_needs_features(problem)) {
    problem$design$pairs <- lapply(seq_along(columns), function(s) {
      x <- problem$spaces[[s]]
      if (is_in_file(x)) stand_in(s, NULL, problem)$pair else kernel_pair(problem$kernels[[s]], x)
    })
  }
  if (alpha > 0) check_kernel_conditioning(problem, gammas)
  problem
}

#' @param columns From `dominant_columns()`.
#' @inheritParams separate_dominant
#' @noRd
with_stand_ins <- function(problem, columns) {
  found <- Map(stand_in, seq_along(columns), columns, list(problem))
  problem$design$pairs <- lapply(found, `[[`, "pair")
  widths <- vapply(problem$design$pairs, function(pair) ncol(pair$right), 0L)
  problem$design$dominant <- list(
    spaces = lapply(found, `[[`, "dominant"),
    features = sequence(lengths(columns), cumsum(widths) - widths + 1L)
  )
  problem
}

#' Features with the Gram matrix of one space: its dominant columns, and at most n more
#' @param space An integer.
#' @param columns An integer vector, its dominant columns.
#' @inheritParams separate_dominant
#' @return A list of the features' `pair` and of `dominant`, which is `NULL` or a list: the
#'   `columns`, their `means` as the kernel reads them, and the kernel's `average` without them.
#' @noRd
stand_in <- function(space, columns, problem) {
  kernel <- problem$kernels[[space]]
  x <- problem$spaces[[space]]
  job <- problem$job
  root_weights <- problem$design$root_weights
  features <- read_columns(kernel, x, columns)
  gram <- problem$design$grams[[space]]
  dominant <- NULL
  if (length(columns) > 0) {
    rest <- native_gram(list(
      pair = kernel_pair(without_dominant(kernel, list(columns = columns)), x),
      root_weights = root_weights, centred = problem$intercept, may_be_indefinite = FALSE,
      thin = !is.matrix(gram)
    ), job)
    gram <- rest$gram
    means <- colSums(problem$weights * features) / sum(problem$weights)
    dominant <- list(columns = columns, means = means, average = rest$average)
  }
  features <- cbind(features, if (keeps_own_features(kernel, x)) {
    read_columns(kernel, x, setdiff(seq_len(ncol(x)), columns))
  } else {
    native_gram_root(list(gram = gram, root_weights = root_weights), job)
  })
  plain <- new_kernel("linear", centre = numeric(ncol(features)), factor = rep(1, ncol(features)))
  list(pair = kernel_pair(plain, features), dominant = dominant)
}

#' Does a space stand in for itself, with no need for a root of its Gram matrix?
#' @param kernel A `fit_space()`.
#' @param x A matrix.
#' @noRd
keeps_own_features <- function(kernel, x) is_linear(kernel) && ncol(x) <= nrow(x)

#' Some columns as the kernel reads them
#' @param at An integer vector.
#' @inheritParams keeps_own_features
#' @noRd
read_columns <- function(kernel, x, at) {
  t((t(as.matrix(x[, at, drop = FALSE])) - kernel$centre[at]) * kernel$factor[at])
}

#' What a fit keeps: `NULL`, or per space `NULL` or the `dominant` of `stand_in()` with its `coefs`
#' @param coefs A matrix of all dominant columns by targets.
#' @inheritParams separate_dominant
#' @noRd
fitted_dominant <- function(problem, coefs) {
  spaces <- problem$design$dominant$spaces
  owner <- rep(seq_along(spaces), vapply(spaces, function(space) length(space$columns), 0L))
  for (s in unique(owner)) spaces[[s]]$coefs <- coefs[owner == s, , drop = FALSE]
  spaces
}

#' The kernel of a space's other columns
#' @param kernel A `fit_space()`.
#' @param dominant `NULL`, or one space's element of `fitted_dominant()`.
#' @noRd
without_dominant <- function(kernel, dominant) {
  kernel$factor[dominant$columns] <- 0
  kernel$average <- dominant$average %||% kernel$average
  kernel
}

#' The dominant columns of new rows, as further spaces for C to predict from
#' @inheritParams fitted_spaces
#' @noRd
dominant_spaces <- function(fit, new, targets) {
  present <- match(names(new), names(fit$kernels))
  lapply(present[which(lengths(fit$dominant)[present] > 0)], function(s) {
    dominant <- fit$dominant[[s]]
    kernel <- fit$kernels[[s]]
    kernel[c("centre", "factor")] <- lapply(kernel[c("centre", "factor")], `[`, dominant$columns)
    list(
      pair = kernel_pair(kernel, new[[match(s, present)]][, dominant$columns, drop = FALSE]),
      average = dominant$means, coefs = take_columns(dominant$coefs, targets), part = s,
      primal = TRUE, offset = 0L
    )
  })
}

#' Put the dominant columns' coefficients, in the units of `x`, among the others
#' @param slopes A matrix of features, space by space, by targets.
#' @inheritParams fitted_spaces
#' @noRd
with_dominant_slopes <- function(slopes, fit, targets) {
  offsets <- cumsum(fit$layout$widths) - fit$layout$widths
  for (s in which(lengths(fit$dominant) > 0)) {
    columns <- fit$dominant[[s]]$columns
    slopes[offsets[[s]] + columns, ] <-
      take_columns(fit$dominant[[s]]$coefs, targets) * fit$kernels[[s]]$factor[columns]
  }
  slopes
}

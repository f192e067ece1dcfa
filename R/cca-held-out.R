# The scores of rows that a CCA fit did not see. A fold is a list of its test `rows` and their
# `scores`: per view, a matrix with a row for each, which is `NA` if it lacks the view. It may
# have those rows' `terms`, in the covariate basis of its training rows.

#' Each column's correlation in each fold, or in all folds together if some are too small
#' @param folds A list of folds.
#' @param arg A string, the name in messages of the argument that made them.
#' @param terms `NULL`, or a double matrix of all rows by terms.
#' @param weights A double vector, one for each of all rows.
#' @return A double matrix, columns of the scores by folds. A constant column counts as 0.
#' @noRd
fold_correlations <- function(folds, arg, terms, weights) {
  partial <- function(scores, rows, fold_terms = NULL) {
    own <- weights[rows]
    c(partial_scores(scores, fold_terms %||% terms[rows, , drop = FALSE], own), list(weights = own))
  }
  parts <- lapply(folds, function(fold) partial(fold$scores, fold$rows, fold$terms))
  pooled <- min(vapply(parts, `[[`, 0, "rows")) < min_correlation_rows
  if (pooled) parts <- list(partial(stack_folds(folds), unlist(lapply(folds, `[[`, "rows"))))
  if (parts[[1]]$rows < min_correlation_rows) {
    abort_with_class("cv", paste0(
      "{.arg {arg}} holds out {parts[[1]]$rows} complete row{?s} in all",
      if (!is.null(terms)) " beyond those that {.arg covariates} use up",
      ", and a correlation needs at least {min_correlation_rows}."
    ))
  }
  values <- do.call(cbind, lapply(parts, function(part) {
    mean_correlation(part$scores, pooled, part$weights)
  }))
  # Scores that are constant within every fold have a correlation only across folds.
  if (!pooled && all(is.na(values))) {
    whole <- partial(stack_folds(folds), unlist(lapply(folds, `[[`, "rows")))
    values <- cbind(mean_correlation(whole$scores, TRUE, whole$weights))
  }
  replace(values, is.na(values), 0)
}

#' Folds in which each column has the sign that it has in the first, so that they can be pooled
#' @param folds A list of folds, each with `probes`: `as_probes()` of the `compared_rows()`.
#' @noRd
with_common_signs <- function(folds) {
  lapply(folds, function(fold) {
    signs <- ifelse(colSums(fold$probes * folds[[1]]$probes) < 0, -1, 1)
    fold$scores <- lapply(fold$scores, flip, signs)
    fold$probes <- flip(fold$probes, signs)
    fold
  })
}

#' Per view, some of its rows, by whose scores the components of two fits are matched
#' @param problem A `new_cca_problem()`.
#' @noRd
compared_rows <- function(problem) {
  # A correlation over so many rows is good to a tenth, which tells its sign.
  count <- 100
  lapply(problem$sample$own, function(own) own[evenly_spaced(length(own), count)])
}

#' The views' scores end to end, with 0 for those that are unknown
#' @param scores A list of double matrices.
#' @noRd
as_probes <- function(scores) {
  values <- do.call(rbind, scores)
  replace(values, is.na(values), 0)
}

#' Per view, the scores of all folds, one under the other
#' @inheritParams fold_correlations
#' @noRd
stack_folds <- function(folds) do.call(Map, c(list(rbind), lapply(folds, `[[`, "scores")))

#' A list by view of all rows by components, each row from the first fold that holds it out
#' @param data An `as_views()`.
#' @inheritParams fold_correlations
#' @noRd
first_scores <- function(folds, data) {
  index <- match(seq_len(data$n), unlist(lapply(folds, `[[`, "rows")))
  names <- rownames(data$spaces[[row_named_space(data$spaces)]])
  lapply(stack_folds(folds), function(values) {
    with_names(values[index, , drop = FALSE], names, colnames(values))
  })
}

#' What a tuned fit keeps as `held_out`
#' @param folds A `with_common_signs()`, at the chosen setting alone.
#' @param final The final fit's scores: per view, all rows by components.
#' @inheritParams compared_rows
#' @noRd
held_out_scores <- function(folds, final, problem) {
  data <- problem$data
  take_rows <- function(values, rows) values[rows, , drop = FALSE]
  reference <- as_probes(Map(take_rows, final, compared_rows(problem)))
  folds <- lapply(folds, function(fold) {
    matched <- match_components(fold$probes, reference)
    fold$scores <- lapply(fold$scores, function(values) {
      flip(values[, matched$order, drop = FALSE], matched$signs)
    })
    fold
  })
  rows <- lapply(folds, `[[`, "rows")
  numbers <- rep(seq_along(folds), lengths(rows))[match(seq_len(data$n), unlist(rows))]
  scores <- Map(`dimnames<-`, first_scores(folds, data), lapply(final, dimnames))
  structure(scores, fold = numbers)
}

#' The `order` and `signs` that bring one fit's components closest to another's
#'
#' The two that are most alike are paired first, then the most alike of the rest, and so on.
#' @param found,reference Double matrices: the two fits' scores of the same rows.
#' @noRd
match_components <- function(found, reference) {
  cosines <- crossprod(found, reference) / sqrt(outer(colSums(found^2), colSums(reference^2)))
  cosines[is.na(cosines)] <- 0
  open <- abs(cosines)
  order <- integer(ncol(reference))
  for (pair in seq_along(order)) {
    best <- arrayInd(which.max(open), dim(open))
    order[[best[[2]]]] <- best[[1]]
    open[best[[1]], ] <- open[, best[[2]]] <- -1
  }
  list(order = order, signs = ifelse(cosines[cbind(order, seq_along(order))] < 0, -1, 1))
}

#' The views that a permutation test shuffles, on the rows that have them all
#'
#' A rarely seen view would leave few such rows or none, so the rarest are left out until they are
#' at least half of the rows that any two views share. The scores' values play no part in that.
#' @param scores A list by view of double matrices, with `NA` where a row lacks the view.
#' @noRd
tested_views <- function(scores) {
  present <- lapply(scores, function(values) !is.na(values[, 1]))
  scores[overlapping_views(present, most_shared_rows(scores, TRUE) / 2, 2)]
}

#' The names of the views that are left when the rarest have gone, until enough rows have them all
#' @param present A named list by view, with a flag per row.
#' @param enough,fewest Numbers: the rows that are required, and the views that must stay.
#' @noRd
overlapping_views <- function(present, enough, fewest) {
  while (length(present) > fewest && sum(Reduce(`&`, present)) < enough) {
    present[[which.min(vapply(present, sum, 0L))]] <- NULL
  }
  names(present)
}

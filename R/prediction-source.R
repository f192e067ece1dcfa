# A prediction source is a model on some held-out rows: a fit, given predictions, or a nested
# cross-validation. Scores, permutation tests and comparisons all read one. It is a list:
#   predicted    a function of target numbers that gives a rows by targets matrix
#   unknown      a function of target numbers that gives their `unknown_terms()`
#   new_levels   `NULL`, or a matrix of rows by directions that are left out for every target
#   count        the number of targets
#   allowance    a function of each target's number of scored rows: its `training_allowance()`
#   doubles      the working memory that predicting a target needs

#' A ridge fit as a prediction source
#' @param fit A ridge fit.
#' @param rows From `new_rows()`, for scoring.
#' @param columns An integer vector: the fit's own number for each target.
#' @param split A flag: should `predicted` give an array of rows by targets by parts?
#' @noRd
new_fit_source <- function(fit, rows, columns = seq_along(fit$observed), split = FALSE) {
  part_doubles <- if (split) length(fit$kernels) * nrow(rows$terms) else 0
  list(
    predicted = function(targets) predict_rows(fit, rows, columns[targets], split),
    unknown = function(targets) unknown_terms(fit, rows$terms, columns[targets]),
    allowance = function(scored) training_allowance(scored / fit$observed[columns]),
    new_levels = rows$new_levels, count = length(columns),
    doubles = fit$coefs$dim[[1]] + part_doubles
  )
}

#' A comparison's factor on the variance between blocks. They show the noise of the held-out rows,
#' but not that of the training rows, which can favour either model in every block.
#'
#' For pure noise, and smoothers with the nearby eigenvalues f and b, the part that the blocks miss
#' is `ratio` (f + b)^2 / 2 times the part that they show, so at most twice `ratio`. Where folds
#' train each other, the two parts partly cancel, and Nadeau and Bengio's 1 + `ratio` is enough.
#' @param ratio A double vector: held-out rows over training rows.
#' @param both_ways A flag: do the held-out rows train the models that predict the others?
#' @noRd
training_allowance <- function(ratio, both_ways = FALSE) 1 + ratio * if (both_ways) 1 else 2

#' A result with a column per target, formed for each set of targets that share their non-estimable
#' directions
#' @param sources A list of prediction sources. What one could not estimate counts for none.
#' @param targets An integer vector.
#' @param shared A matrix of rows by further directions to leave out.
#' @param compute A function of positions in `targets` and of a matrix of rows by their directions.
#' @noRd
map_by_directions <- function(sources, targets, shared, compute) {
  shared <- do.call(cbind, c(list(shared), lapply(sources, `[[`, "new_levels")))
  unknown <- do.call(c, lapply(sources, function(source) source$unknown(targets)))
  applying <- vector("list", length(targets))
  for (i in seq_along(unknown)) {
    applying[unknown[[i]]$at] <- lapply(applying[unknown[[i]]$at], c, i)
  }
  sets <- unname(split(seq_along(targets), first_indices(applying)))
  parts <- lapply(sets, function(at) {
    unseen <- do.call(cbind, c(list(shared), lapply(unknown[applying[[at[[1]]]]], `[[`, "values")))
    compute(at, replace(unseen, is.na(unseen), 0))
  })
  take_columns(do.call(cbind, parts), order(unlist(sets)))
}

#' Scores as a matrix of parts by targets
#' @param source A prediction source.
#' @param targets An integer vector.
#' @param predictions What it predicts for those: rows by targets, and perhaps by parts.
#' @param y A matrix of rows by targets.
#' @param weights A double vector, one per row.
#' @param metric From `check_metric()`.
#' @param control A `ridge_control()`.
#' @noRd
score_block <- function(source, targets, predictions, y, weights, metric, control) {
  columns <- matrix(seq_len(prod(dim(predictions)[-1])), ncol(y))
  if (!is.matrix(predictions)) dim(predictions) <- c(nrow(y), length(columns))
  map_by_directions(list(source), targets, matrix(0, nrow(y), 0), function(at, unseen) {
    native_accuracy(list(
      predictions = take_columns(predictions, c(columns[at, ])), y = take_columns(y, at),
      parts = ncol(columns), weights = weights, unseen = unseen, metric = metric
    ), new_job(control))
  })
}

#' `score_block()` of any number of targets
#' @param observed A function of target numbers that gives a rows by targets matrix.
#' @inheritParams score_block
#' @noRd
score_source <- function(source, observed, weights, metric, control,
                         targets = seq_len(source$count)) {
  score_in_blocks(control, targets, 2 * length(weights) + source$doubles, function(block) {
    score_block(source, block, source$predicted(block), observed(block), weights, metric, control)
  })
}

#' `by_blocks()`, or one block if the metric turns out to mix targets
#' @inheritParams score_block
#' @inheritParams by_blocks
#' @noRd
score_in_blocks <- function(control, targets, doubles_each, compute) {
  tryCatch(
    by_blocks(list(control = control), targets, doubles_each, compute),
    manyridge_error_mixed_targets = function(cause) compute(targets)
  )
}

# Predictions that were made anywhere, to be scored or tested with no fit at hand.

#' Predictions and their targets, checked against each other
#' @param predictions,y What the user gave, each in any form that `y` can take. `NA` is missing.
#' @param covariates,weights `NULL`, or what the user gave.
#' @param ... The user's other inputs with a value per row, by name.
#' @param control A `ridge_control()`.
#' @return A prediction source whose `new_levels` are the covariates' terms. It also has the
#'   targets' `names`, in the order of the predictions' columns, `observed`, which reads like
#'   `predicted`, and the rows' `weights`.
#' @noRd
as_scored_pair <- function(predictions, y, covariates = NULL, weights = NULL, ...,
                           control = ridge_control()) {
  store <- as_store(predictions, "predictions")
  labelled <- if (store$kind == "file") predictions else store$data
  if (any(store$dim == 0)) {
    abort_with_class(
      "shape", "{.arg predictions} has no {if (store$dim[[1]] == 0) 'rows' else 'columns'}."
    )
  }
  given <- list(
    store = store, count = store$dim[[2]], names = own_copy(colnames(labelled)),
    row_names = given_row_names(labelled)
  )
  targets <- matched_targets(y, labelled, "predictions", given$names, given$count)
  if (length(targets$columns) != given$count) {
    abort_with_class("shape", paste(
      "{.arg y} has {length(targets$columns)} column{?s},",
      "but {.arg predictions} has {given$count}."
    ))
  }
  by_row <- list(predictions = predictions, y = y, weights = weights, ..., covariates = covariates)
  check_same_samples(by_row, store$dim[[1]])
  x <- matrix(0, store$dim[[1]], 0, dimnames = list(given$row_names %||% targets$row_names, NULL))
  weights <- as_weights(weights, x, "predictions")
  terms <- as_terms(covariates, x, "predictions", length(covariates) > 0, weights > 0)
  terms <- unpack_terms(terms$matrix)
  # Only a row of weight 0 can lack a covariate.
  terms[weights == 0, ] <- 0
  read_predictions <- finite_reader(given, seq_len(given$count), control)
  list(
    count = given$count, names = given$names %||% targets$names,
    predicted = function(block) {
      values <- read_predictions(block)
      storage.mode(values) <- "double"
      values
    },
    observed = finite_reader(targets, targets$columns, control),
    unknown = function(targets) list(), new_levels = terms, doubles = 0, weights = weights
  )
}

#' @param fit The first argument of a default method, which must be predictions.
#' @noRd
check_predictions <- function(fit) {
  check_given(c(fit = missing(fit)))
  if (!is.atomic(fit) && length(dim(fit)) != 2) {
    abort_with_class(
      "argument", "{.arg fit} must be a fit or a matrix of predictions, not {describe(fit)}."
    )
  }
}

#' @rdname model_score
#' @export
model_score.default <- function(fit, y, metric = "r2", # nolint: object_name_linter.
                                weights = NULL, covariates = NULL, ...) {
  check_predictions(fit)
  check_no_dots(...)
  check_given(c(y = missing(y)))
  pair <- as_scored_pair(fit, y, covariates, weights)
  metric <- check_metric(metric, pair$count)
  scores <- score_source(pair, pair$observed, pair$weights, metric, ridge_control())
  stats::setNames(scores[1, ], pair$names)
}

# The constructors of the data, design and selection records; fit.R has that of the fit.
# vignette("internals") describes every field. A field that does not apply is present, as `NULL`.

#' The data record, which functions take as `problem`
#' @noRd
new_data <- function(spaces, kernels, targets, weights, terms, splits, intercept, control,
                     primal = NA, layout = NULL, model = NULL, several = FALSE, scale = FALSE,
                     row_names = NULL, fold = NULL, job = new_job(control)) {
  list(
    spaces = spaces, kernels = kernels, targets = targets, weights = weights, terms = terms,
    splits = splits, intercept = intercept, control = control, primal = primal, layout = layout,
    model = model, several = several, scale = scale, row_names = row_names, fold = fold,
    job = job, coef_store = NULL, arguments = NULL, design = NULL
  )
}

#' The design record. `add_design()` fills in the fields that are `NULL` here.
#' @param problem A data record.
#' @param pairs `NULL`, or a list of each space's `kernel_pair()`.
#' @noRd
new_design <- function(problem, pairs) {
  terms <- problem$terms$matrix
  # These are levels that only rows of weight 0 hold.
  if (anyNA(terms)) terms[is.na(terms)] <- 0
  list(
    spaces = length(problem$spaces), rows = which(problem$weights > 0),
    root_weights = sqrt(problem$weights), terms = terms, packed = attr(terms, "packed"),
    intercept = problem$intercept, pairs = pairs, grams = NULL, floors = NULL, roundings = NULL,
    prepared = NULL, routes = NULL, unscored = NULL, unestimable = NULL, dominant = NULL,
    eliminated = NULL
  )
}

#' The selection record: each target's penalties, how they scored, and the coefficients at them
#' @param deltas A double matrix of spaces by targets.
#' @param ... Other fields, by name.
#' @noRd
new_selection <- function(deltas, penalties = as_penalties(deltas),
                          divisors = rep(1, ncol(deltas)), ...) {
  selection <- list(
    deltas = deltas, penalties = penalties, divisors = divisors, scores = NULL, errors = NULL,
    edges = NULL, alphas = NULL, path = NULL, unfinished = NULL, reml = NULL, coefs = NULL,
    terms = NULL, dominant = NULL, routes = NULL, multitask = NULL, stack = NULL
  )
  if (...length() > 0) set_fields(selection, ...) else selection
}

#' Replace fields of a record. Unlike `$<-`, it keeps a field that is set to `NULL`, and adds none.
#' @param .record A named list.
#' @param ... The new values, by name.
#' @noRd
set_fields <- function(.record, ...) {
  field_count <- length(.record)
  .record[...names()] <- list(...)
  if (length(.record) > field_count) stop("Unknown field among: ", toString(...names()))
  .record
}

#' A data record with other targets on the same design. It writes no coefficients to a file.
#' @param problem A data record.
#' @param targets From `survey_targets()`.
#' @noRd
replace_targets <- function(problem, targets) {
  set_fields(problem, targets = targets, coef_store = NULL)
}

#' `replace_targets()` with some of the record's own targets
#' @param columns An integer vector.
#' @inheritParams replace_targets
#' @noRd
slice_targets <- function(problem, columns) {
  replace_targets(problem, subset_targets(problem$targets, columns))
}

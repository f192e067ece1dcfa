# The targets and the row weights.

#' Check `y` against the rows of `x`
#' @param y What the user gave.
#' @param x A matrix with the rows that `y` must have.
#' @param x_arg A string, its name in messages.
#' @return A list: `store`, `count`, `names`, `row_names` and `is_vector`.
#' @noRd
as_targets <- function(y, x, x_arg) {
  store <- as_store(y, "y")
  labelled <- if (store$kind == "file") y else store$data
  if (store$dim[[2]] == 0) abort_with_class("shape", "{.arg y} has no columns.")
  # Of a container that cannot be read, that is more useful to hear than its shape.
  if (store$kind == "columns" && store$dim[[1]] != nrow(x)) read_store(store, 1L)
  check_same_rows(labelled, "y", x, x_arg)
  list(
    store = store, count = store$dim[[2]], names = own_copy(colnames(labelled)),
    row_names = given_row_names(labelled), is_vector = length(dim(y)) < 2
  )
}

#' Add what one scan of the targets finds
#' @param targets From `as_targets()`.
#' @param weights A double vector, one per row.
#' @param splits `NULL`, or from `as_splits()`.
#' @param intercept A flag.
#' @param job A `new_job()`.
#' @return `targets` with, per target, its `centre`, its `variance` over the held-out rows, its
#'   `pattern` (0, or an element of `missing_rows`) and the rows `observed`.
#' @noRd
survey_targets <- function(targets, weights, splits, intercept, job) {
  held <- if (is.null(splits)) weights else weights * tabulate(splits$test, length(weights))
  found <- scan_store(targets$store, weights, job, held)
  targets$store <- seal_store(targets$store, found$checksums)
  check_survey(found, targets)
  if (any(found$mean != 0 & found$mean^2 + found$variance < 1e-280)) {
    abort_with_class("numeric", "{.arg y} has values too small to square. Rescale it.")
  }
  targets$centre <- if (intercept) found$mean else numeric(targets$count)
  targets$variance <- found$variance
  targets$pattern <- found$pattern
  targets$missing_rows <- found$missing_rows
  targets$missing_codes <- found$missing_codes
  targets$observed <- sum(weights > 0) - c(0L, lengths(found$missing_rows))[found$pattern + 1L]
  targets
}

#' The rows of positive weight in which no target is observed
#' @param found A list with the `pattern` and `missing_rows` of a survey.
#' @noRd
unobserved_rows <- function(found) {
  if (all(found$pattern > 0)) Reduce(intersect, found$missing_rows[unique(found$pattern)])
}

#' @param found The result of `native_scan_targets()`.
#' @param targets From `as_targets()`.
#' @noRd
check_survey <- function(found, targets) {
  if (any(found$infinite > 0)) abort_infinite_targets(targets, found$infinite)
  if (!all(is.finite(found$variance))) {
    abort_with_class(
      "numeric", "{.arg {targets$store$arg}} has values too large to square. Rescale it."
    )
  }
}

#' @param targets From `as_targets()`.
#' @param counts An integer vector: each target's infinite values.
#' @noRd
abort_infinite_targets <- function(targets, counts) {
  column <- which(counts > 0)[[1]]
  values <- read_store(targets$store, column)
  names <- list(targets$row_names, targets$names)
  abort_with_class("missing", c(
    "{.arg {targets$store$arg}} has {sum(counts)} infinite value{?s}.",
    x = "{describe_cell(values, is.infinite(values), column, names)}",
    i = "Set them to NA to leave those rows out for those targets."
  ))
}

#' @param targets From `survey_targets()`.
#' @param columns An integer vector.
#' @noRd
subset_targets <- function(targets, columns) {
  targets$store <- subset_store(targets$store, columns)
  targets$count <- length(columns)
  for (name in intersect(c("names", "centre", "variance", "pattern", "observed"), names(targets))) {
    targets[name] <- list(targets[[name]][columns])
  }
  used <- setdiff(targets$pattern, 0L)
  targets$missing_rows <- targets$missing_rows[used]
  targets$pattern <- match(targets$pattern, used, nomatch = 0L)
  targets
}

#' @param weights `NULL`, or what the user gave.
#' @param x A matrix with the rows that `weights` must have.
#' @param x_arg A string, its name in messages.
#' @noRd
as_weights <- function(weights, x, x_arg) {
  if (is.null(weights)) {
    return(rep(1, nrow(x)))
  }
  weights <- as_numeric_matrix(weights, "weights")
  if (ncol(weights) != 1 || nrow(weights) != nrow(x)) {
    abort_with_class("shape", paste(
      "{.arg weights} needs one value for each of the {nrow(x)} row{?s} of {.arg {x_arg}},",
      "but it has {length(weights)}."
    ))
  }
  check_row_order(rownames(weights), "weights", rownames(x), x_arg)
  bad <- which(!is.finite(weights) | weights < 0)
  if (length(bad) > 0) {
    abort_with_class("weights", c(
      "{.arg weights} must be finite and not negative.",
      x = "That of row {describe_position(bad[[1]], rownames(x))} is {weights[[bad[[1]]]]}.",
      i = "A weight of 0 leaves a row out."
    ))
  }
  if (!any(weights > 0)) {
    abort_with_class("weights", "{.arg weights} are all 0, which leaves no rows.")
  }
  as.double(weights)
}

#' Per column, the count of `infinite` values and the `pattern`: 0, or the element of
#' `missing_rows` that lists its missing rows
#' @param x A matrix from `as_numeric_matrix()`.
#' @param job A `new_job()`.
#' @noRd
scan_columns <- function(x, job = new_job()) scan_store(matrix_store(x, "y"), rep(1, nrow(x)), job)

#' `scan_columns()` of a store's rows of positive `weights`. `held` weights the variances.
#' @noRd
scan_store <- function(store, weights, job, held = weights) {
  source <- list(source = store_source(store), count = store$dim[[2]])
  native_scan_targets(list(targets = source, weights = weights, held_weights = held), job)
}

#' @inheritParams scan_columns
#' @param arg A string, the matrix's name in messages.
#' @noRd
check_finite_or_missing <- function(x, arg) {
  columns <- list(store = as_store(x, arg), names = colnames(x), row_names = rownames(x))
  check_survey(scan_columns(x), columns)
}

# The default folds are contiguous, which suits time series and rows in random order. These checks
# find two layouts that they do not suit. They run only if the user did not choose the folds.

#' Warn of rows sorted by class, and of repeated rows that straddle folds
#' @param splits From `as_splits()`: contiguous folds.
#' @param arg A string, `"cv"` or `"outer"`.
#' @param spaces A list of matrices, or objects that stand for them: the features or views.
#' @param targets `NULL` for CCA, or from `as_targets()`.
#' @param terms `NULL`, or from `packed_term_matrix()`.
#' @noRd
check_default_folds <- function(splits, arg, spaces, targets = NULL, terms = NULL) {
  # Fewer rows are too often sorted by chance.
  min_rows <- 20
  # These many rows and columns show a class structure that is strong enough to matter.
  sample_size <- c(rows = 500, columns = 16)
  rows <- splits$test
  if (length(rows) < min_rows) {
    return(invisible())
  }
  folds <- rep(seq_along(splits$test_sizes), splits$test_sizes)
  keep_hint <- "To keep these folds without a warning, give {.code {arg} = 5}."
  repeated_count <- max(vapply(spaces, count_straddling_rows, 0, rows, folds))
  if (repeated_count > 0) {
    warn_with_class("repeated_rows", c(
      "{repeated_count} rows of {.arg x} are repeated in another default fold of {.arg {arg}}.",
      x = "A model can memorise them, so the score overstates that on new stimuli or individuals.",
      i = "Give {.arg {arg}} fold labels that keep repeats together.", i = keep_hint
    ))
  }
  # A classifier's folds are stratified.
  if (!is.null(targets$classifier)) {
    return(invisible())
  }
  sampled <- evenly_spaced(length(rows), sample_size[["rows"]])
  rows <- rows[sampled]
  pick_columns <- function(count) evenly_spaced(count, sample_size[["columns"]])
  values <- if (is.null(targets)) {
    do.call(cbind, lapply(spaces, function(x) {
      as.matrix(x[rows, pick_columns(ncol(x)), drop = FALSE])
    }))
  } else {
    read_store(targets$store, pick_columns(targets$count))[rows, , drop = FALSE]
  }
  terms <- if (length(terms) > 0) unpack_terms(terms, rows)
  if (is_sorted_by_class(values, terms, folds[sampled], by_value = !is.null(targets))) {
    warn_with_class("sorted_rows", c(
      "The rows are sorted by class or value, and the default {.arg {arg}} has contiguous folds.",
      x = "Each fold differs from its training rows, so scores and penalties are misleading.",
      i = "For independent rows, give {.code {arg} = sample(rep_len(1:5, n))}.", i = keep_hint
    ))
  }
}

#' The number of rows that are repeated in another fold, or 0 if coarse values can explain them
#' @param x A matrix, or an object that stands for one.
#' @param rows,folds Integer vectors: the rows in use, and the fold of each.
#' @noRd
count_straddling_rows <- function(x, rows, folds) {
  # Fewer distinct rows are the conditions of a design, or the silences of a recording.
  min_distinct <- 10
  # The expected number of pairs that would be equal if the columns were independent.
  max_chance_pairs <- 1e-3
  chance_pairs <- choose(length(rows), 2)
  kinds <- 0
  columns <- evenly_spaced(ncol(x), 4 * compared_columns)
  # Continuous values without repeats are done after one column, so the chunks start small.
  for (chunk in split(columns, ceiling(log2(seq_along(columns))))) {
    values <- signif(as.matrix(x[rows, chunk, drop = FALSE]), compared_digits)
    for (column in seq_along(chunk)) {
      own <- first_indices(unname(values[, column]))
      chance_pairs <- chance_pairs * sum((tabulate(own) / length(own))^2)
      kinds <- joint_kinds(kinds, own)
    }
    straddles <- kinds %in% kinds[folds != folds[kinds]] & !is.na(rowSums(values))
    kinds <- first_indices(kinds[straddles])
    if (length(unique(kinds)) < min_distinct) {
      return(0)
    }
    rows <- rows[straddles]
    folds <- folds[straddles]
  }
  if (chance_pairs < max_chance_pairs) length(rows) else 0
}

#' Do the folds differ because of sorting, beyond what the terms explain?
#' @param values,terms Matrices with the same rows. `terms` may be `NULL`.
#' @param folds An integer vector, the fold of each row.
#' @param by_value A flag: does a column in ascending or descending order count?
#' @noRd
is_sorted_by_class <- function(values, terms, folds, by_value) {
  # If less of the variance lies between folds, each fold is much like its training rows.
  min_between <- 0.3
  # A smaller fraction of a column's variance is the rounding error of the regression.
  min_fraction <- 1e-12
  is_monotone <- apply(values, 2, function(column) {
    column <- column[!is.na(column)]
    # One or two unusual rows at an end are not a class.
    sum(column != stats::median(column)) > 2 && !(is.unsorted(column) && is.unsorted(-column))
  })
  values <- scale(values)
  values[!is.finite(values)] <- 0
  if (length(terms) > 0) values <- qr.resid(qr(replace(terms, is.na(terms), 0)), values)
  variances <- colMeans(values^2)
  if (by_value && any(is_monotone & variances > min_between)) {
    return(TRUE)
  }
  if (max(variances) < min_fraction) {
    return(FALSE)
  }
  component <- svd(values, nu = 1, nv = 0)$u[, 1]
  sum(stats::ave(component, folds)^2) > min_between && is_step_function(component)
}

#' Is a series a few constant levels plus independent noise? One that drifts or is autocorrelated
#' is not: its residuals stay correlated, or a smooth curve fits it as well.
#' @param series A centred double vector of norm 1.
#' @noRd
is_step_function <- function(series) {
  max_steps <- 11
  # The most that the lag-1 autocorrelation of the residuals may be, in standard errors.
  max_autocorrelation <- 2.5
  # The least deviance by which steps must beat a cosine basis with as many parameters.
  min_deviance <- 25
  # A smaller sum of squares is the rounding error of an exact fit.
  rounding <- 1e-20
  n <- length(series)
  is_start <- seq_len(n) == 1
  residuals <- series
  for (step in seq_len(max_steps)) {
    # Binary segmentation: the fall in the sum of squares from a step after each row.
    sizes <- tabulate(cumsum(is_start))
    before <- sequence(sizes)
    after <- rep(sizes, sizes) - before
    gains <- ifelse(after > 0, cumsum(residuals)^2 * (1 / before + 1 / after), 0)
    # Schwarz's criterion for a level and a position, with a margin for the search.
    if (max(gains) <= rounding + sum(residuals^2) * (1 - n^(-3 / n))) break
    is_start[[which.max(gains) + 1]] <- TRUE
    residuals <- series - stats::ave(series, cumsum(is_start))
  }
  squares <- sum(residuals^2) + rounding
  cosines <- cos(outer(seq_len(n) - 0.5, seq_len(2 * sum(is_start) - 2)) * pi / n)
  sum(residuals[-1] * residuals[-n]) / squares < max_autocorrelation / sqrt(n) &&
    sum(qr.resid(qr(cosines), series)^2) > squares * exp(min_deviance / n)
}

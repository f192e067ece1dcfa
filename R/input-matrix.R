# From the containers that users hold to the matrices that C reads. `arg` is always a string: the
# input's name in messages.

#' A double, integer or logical matrix, without a copy when `x` already is one
#' @param x A matrix, data frame, vector, time series or `Matrix`.
#' @noRd
as_numeric_matrix <- function(x, arg) {
  if (is.object(x)) x <- unpacked(x, arg)
  if (is.data.frame(x)) {
    return(frame_to_matrix(as_numeric_frame(x, arg)))
  }
  if (!is_numbers(x) || length(dim(x)) > 2) abort_non_numeric(x, arg)
  if (is.object(x)) x <- plain_numbers(x, arg)
  if (is.matrix(x)) x else with_names(matrix(x, ncol = 1), own_copy(names(x)), NULL)
}

#' A `dense_block()` of a whole input, if it can be held
#' @param x Any object.
#' @noRd
unpacked <- function(x, arg) {
  if (is_features(x)) {
    return(as.matrix(x))
  }
  big <- is_big_matrix(x, arg)
  if (!big && (!is.object(x) || is.data.frame(x) || length(dim(x)) != 2)) {
    return(x)
  }
  check_size(0, prod(dim(x)), "A sparse or file-backed input is made dense. Pass less of it.")
  check_mapped_files(x, arg)
  dense_block(if (big) with_size_error(x[, , drop = FALSE], dim(x)) else x, arg)
}

#' @param x Any object.
#' @noRd
abort_non_numeric <- function(x, arg) {
  check_not_bed_path(x, arg)
  convertible <- is.atomic(x) && length(x) > 0 && !is_numbers(x)
  abort_with_class("type", c(
    "{.arg {arg}} must be a numeric matrix, data frame or vector, not {describe(x)}.",
    i = if (convertible) paste0("First ", conversion_advice(x), "."),
    i = if (arg == "y" && is.character(x)) "For a classifier, give {.code factor(y)}.",
    i = if (isS4(x)) "Take its numbers out, with {.fn assay} or the like, a row per sample.",
    i = if (inherits(x, "formula")) "Turn a formula into features with {.fn model.matrix}."
  ))
}

#' Weighted column means and spreads, rejecting values that are not finite
#' @param x A matrix or features.
#' @param weights A double vector, one per row.
#' @param job A `new_job()`.
#' @return A list of `mean`, `squares` (about the mean) and `sd`, each one per column. The last
#'   two are 0 for a column that is constant but for rounding.
#' @noRd
column_summary <- function(x, weights, arg, job) {
  summary <- column_spreads(x, weights, job)
  count <- sum(summary$non_finite)
  if (count > 0) {
    column <- which(summary$non_finite > 0)[[1]]
    abort_with_class("missing", c(
      "{.arg {arg}} has {count} missing or infinite value{?s}.",
      x = "{describe_cell(x[, column], !is.finite(x[, column]), column, dimnames(x))}",
      i = "Remove or fill in those values.",
      i = if (count > sum(summary$infinite)) {
        "{.fn impute_mean} fills each missing value with the mean of its column."
      }
    ))
  }
  if (!all(is.finite(summary$squares))) {
    abort_with_class("numeric", "{.arg {arg}} has values too large to square. Rescale it.")
  }
  freedom <- weight_freedom(weights)
  constant <- summary$squares == 0 | freedom <= 0
  summary$squares[constant] <- 0
  summary$sd <- replace(sqrt(summary$squares / freedom), constant, 0)
  summary
}

#' What `native_column_spreads()` gives, with no pass over a file that has had one at these weights
#' @inheritParams column_summary
#' @noRd
column_spreads <- function(x, weights, job) {
  if (is_surveyed(x, weights)) {
    return(x$survey$spreads)
  }
  native_column_spreads(list(x = x, weights = weights), job)
}

#' Has it a `survey` (features-stored.R) at these weights?
#' @inheritParams column_summary
#' @noRd
is_surveyed <- function(x, weights) is_features(x) && identical(x$survey$weights, weights)

#' The divisor of a weighted variance
#'
#' A weight of 2 counts as two rows. The mean uses up one row, or the heaviest if all weigh less.
#' @param weights A double vector, one per row.
#' @noRd
weight_freedom <- function(weights) sum(weights) - min(1, max(weights, 0))

#' Reject the path of a PLINK file set, with or without its extension, in place of its genotypes
#' @param x Any object.
#' @noRd
check_not_bed_path <- function(x, arg) {
  if (!is.character(x) || length(x) == 0 || anyDuplicated(x)) {
    return(invisible())
  }
  if (all(grepl("[.]bed$", x)) || (length(x) == 1 && file.exists(paste0(x, ".bed")))) {
    abort_with_class("type", c(
      "{.arg {arg}} is the path of a PLINK file, not a matrix of genotypes.",
      i = "Attach it with {.fn BEDMatrix::BEDMatrix}, and join several with {.fn bind_features}."
    ))
  }
}

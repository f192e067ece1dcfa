#' Explainable variance from repeated presentations
#'
#' Estimates the share of each target's variance that recurs when the same stimulus is shown again.
#' No model of the stimulus can expect a higher \eqn{R^2}; the square root bounds a correlation.
#'
#' With \eqn{R} repeats, \eqn{T} the mean of their variances and \eqn{M} the variance of their mean,
#' the signal's variance is estimated without bias by \eqn{(R M - T) / (R - 1)}, if the noise is
#' independent between repeats. Each repeat's own mean is ignored. A target with no signal comes out
#' below 0 about as often as above; the values are not clipped, so that their averages stay fair.
#'
#' That estimate is the mean covariance between two repeats. With missing values, each pair of
#' repeats gives its covariance and its variances on the rows that both have, and the pairs are
#' pooled by their degrees of freedom. \eqn{M} is then the signal's variance plus that of the noise
#' times the mean, over the rows, of one over their number of repeats, even if that is 1.
#'
#' @param repeats A list of two or more repeats, each a numeric matrix, data frame, vector or
#'   `Matrix` of rows by targets, with columns matched by name where named; or an array of rows by
#'   targets by repeats. `NA` marks a row that a repeat lacks.
#' @param of `"single"` for the ceiling when a model is scored on one repeat, which divides by
#'   \eqn{T}; `"mean"` for the higher one when it is scored on their mean, which divides by \eqn{M}.
#' @return A numeric vector with a value of at most 1 per target, or `NA` for a constant one.
#' @seealso `vignette("voxelwise-encoding")`.
#' @export
#' @examples
#' set.seed(1)
#' signal <- cbind(strong = rnorm(500, sd = 3), even = rnorm(500), none = 0)
#' repeats <- replicate(4, signal + rnorm(1500), simplify = FALSE)
#' noise_ceiling(repeats)
#' noise_ceiling(repeats, of = "mean")
noise_ceiling <- function(repeats, of = c("single", "mean")) {
  check_given(c(repeats = missing(repeats)))
  of <- check_choice(of, c("single", "mean"), "of")
  repeats <- as_repeats(repeats)
  ceilings <- native_noise_ceiling(list(repeats = repeats, of_mean = of == "mean"), new_job())
  stats::setNames(ceilings, colnames(repeats[[1]]))
}

#' A list of matrices with the same rows and columns
#' @param repeats Any object.
#' @noRd
as_repeats <- function(repeats) {
  given <- describe(repeats)
  if (is.array(repeats) && length(dim(repeats)) == 3) {
    if (is.object(repeats) && !is_numbers(repeats)) abort_non_numeric(repeats, "repeats")
    repeats <- asplit(plain_numbers(repeats, "repeats"), 3)
  }
  single <- inherits(repeats, c("data.frame", "manyridge_features"))
  if (!is.list(repeats) || single || length(repeats) < 2) {
    abort_with_class("shape", c(
      "{.arg repeats} must hold two or more repeats, but it is {given}.",
      i = "Give a list of matrices of rows by targets, or an array of rows by targets by repeats."
    ))
  }
  args <- element_args(repeats, "repeats")
  as_given <- stats::setNames(repeats, args)
  repeats <- Map(as_numeric_matrix, repeats, args)
  check_spaces(repeats, args)
  first <- repeats[[1]]
  check_same_samples(as_given, nrow(first))
  targets <- Find(Negate(is.null), lapply(repeats, colnames))
  Map(function(values, arg) {
    if (ncol(values) != ncol(first)) {
      abort_with_class("shape", paste(
        "{.arg {arg}} has {ncol(values)} column{?s},",
        "but {.arg {args[[1]]}} has {ncol(first)}."
      ))
    }
    check_finite_or_missing(values, arg)
    match_columns(values, targets, ncol(first), arg)
  }, repeats, args)
}

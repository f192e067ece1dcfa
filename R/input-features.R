# Which inputs the ridge estimators read as they stand, and which they make dense.

#' A `manyridge_features` where the input has a form that saves time or memory, and else a matrix
#' @param x What the user gave for one space, or for several with `groups`.
#' @param arg A string, its name in messages.
#' @noRd
as_feature_matrix <- function(x, arg) {
  if (isS4(x) && methods::is(x, "sparseMatrix")) {
    return(as_sparse_features(x, arg))
  }
  if (can_stay_in_file(x, arg)) {
    return(stored_features(x, arg))
  }
  if (is_features(x)) x else as_numeric_matrix(x, arg)
}

#' A space in a form that its kernel can read
#' @param x From `as_feature_matrix()`.
#' @param kernel A kernel.
#' @noRd
readable_by <- function(x, kernel) {
  if (!is.object(x)) {
    return(x)
  }
  x <- filled_if_sparse(x)
  dense <- kernel$kind %in% c("precomputed", "function") || (is_in_file(x) && !is_linear(kernel))
  if (dense) as.matrix(x) else x
}

# Features of the form "imputed" are `values` whose missing entries are read as their column's entry
# in `means`. The values are a matrix or other features.

#' @param values As above.
#' @param means A double vector, one per column.
#' @param dimnames As for `new_features()`.
#' @noRd
new_imputed <- function(values, means, dimnames = base::dimnames(values)) {
  new_features(
    "imputed", dim(values), dimnames,
    values = drop_labels(values), means = means, variants = get_variants(values),
    individuals = get_individuals(values)
  )
}

#' @param x Any object.
#' @noRd
is_imputed <- function(x) inherits(x, "manyridge_imputed")

#' The values that imputed features wrap, or else `x` itself
#' @inheritParams is_imputed
#' @noRd
before_imputing <- function(x) if (is_imputed(x)) x$values else x

#' @export
format.manyridge_imputed <- function(x, ...) {
  paste("mean-imputed", if (is_features(x$values)) format(x$values) else "features")
}

#' @export
cut_features.manyridge_imputed <- function(x, rows, columns) { # nolint: object_name_linter.
  x$survey <- cut_survey(x, rows, columns)
  columns <- columns %||% seq_len(ncol(x))
  x$values <- x$values[rows %||% seq_len(nrow(x)), columns, drop = FALSE]
  x$means <- x$means[columns]
  x
}

#' Imputed sparse features as sparse ones whose missing entries are filled, since only those have
#' the sparse products. Anything else stays as it is.
#' @param x A matrix or features.
#' @noRd
filled_if_sparse <- function(x) {
  if (!is_imputed(x) || !is_sparse(x$values)) {
    return(x)
  }
  filled <- x$values
  missing <- which(is.na(filled$values))
  filled$values[missing] <- x$means[findInterval(missing - 1, filled$starts)]
  dimnames(filled) <- dimnames(x)
  filled
}

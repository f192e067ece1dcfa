# How a fit keeps the means of impute_mean(), and gives them to new rows.

#' What a layout keeps: `NULL` if nothing is imputed, or else `NULL` or the means for each space
#' @param x What the user gave.
#' @param layout The `layout` of `as_spaces()`.
#' @noRd
imputed_means <- function(x, layout) {
  means <- lapply(if (layout$listed) x else list(x), function(x) if (is_imputed(x)) x$means)
  if (all(lengths(means) == 0)) {
    return(NULL)
  }
  if (!is.null(layout$columns)) means <- lapply(layout$columns, function(at) means[[1]][at])
  unname(means)
}

#' A reader of new rows that fills them with the training means
#' @param read As for `as_spaces()`.
#' @param means `NULL` for none, or a double vector.
#' @noRd
imputing_reader <- function(read, means) {
  if (is.null(means)) {
    return(read)
  }
  force(read)
  function(x, arg) {
    values <- as_feature_matrix(before_imputing(x), arg)
    names <- dimnames(if (is_imputed(x)) x else values)
    # The caller rejects any other width.
    read(if (ncol(values) == length(means)) new_imputed(values, means, names) else values, arg)
  }
}

#' New rows never get their own means. Where only they were imputed, this gives them the fit's.
#' @param spaces From `match_spaces()`.
#' @param fit A ridge fit.
#' @noRd
with_fitted_means <- function(spaces, fit) {
  for (s in which(vapply(spaces, is_imputed, NA))) {
    kernel <- fit$kernels[[s]]
    is_primal <- locate_space_coefs(fit)$primal[[s]]
    spaces[[s]]$means <- fit$layout$means[[s]] %||% kernel$column_means %||% if (is_primal) {
      kernel$centre + kernel$average
    } else {
      column_spreads(fit[["x"]][[s]], fit$weights, new_job(fit$control))$mean
    }
    spaces[[s]]$survey <- NULL
  }
  spaces
}

#' A view as a matrix, with the missing values that an `impute_mean()` would fill
#' @param x What the user gave for it.
#' @param arg A string, its name in messages.
#' @noRd
unfilled_view <- function(x, arg) {
  values <- as_numeric_matrix(before_imputing(x), arg)
  if (is_imputed(x)) `dimnames<-`(values, dimnames(x)) else values
}

#' A training view as a matrix, filled in if it is in `impute_mean()`
#' @inheritParams unfilled_view
#' @noRd
read_view <- function(x, arg) fill_partial_rows(unfilled_view(x, arg), if (is_imputed(x)) x$means)

#' A view without missing values, but for the rows that lack all of it. As a copy of the mean, such
#' a row would pass for one on which the views disagree.
#' @param x A matrix.
#' @param means `NULL` to fill nothing, or a double vector, one per column.
#' @noRd
fill_partial_rows <- function(x, means) {
  if (is.null(means) || !anyNA(x)) {
    return(x)
  }
  cells <- which(is.na(x) & rowSums(is.na(x)) < ncol(x), arr.ind = TRUE)
  replace(x, cells, means[cells[, 2]])
}

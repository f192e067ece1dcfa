#' Join inputs side by side, as one space
#'
#' `bind_features(...)` stands for `cbind(...)` without forming it, as for genotypes with a .bed
#' file per chromosome. It goes wherever `x` or `newdata` does. Values are read from the inputs a
#' block at a time, and PLINK inputs keep their variants and individuals: see [plink_files].
#'
#' Rows are paired by position, and inputs whose row names contradict that are rejected;
#' [align_rows()] brings them to one order. If any input is in [impute_mean()], so is the result.
#'
#' @param ... Numeric matrices, data frames, vectors or `Matrix` objects; a `BEDMatrix`,
#'   `big.matrix` or `DelayedArray`; or one list of those. All have the same rows.
#' @return An object with the `dim()`, `dimnames()` and indexing of a matrix, which `as.matrix()`
#'   forms. It has column names if every input has.
#' @export
#' @examples
#' x <- bind_features(mtcars[c("wt", "hp")], mtcars["qsec"])
#' x
#' coef(ridge_cv(x, mtcars$mpg, scale = TRUE))
bind_features <- function(...) {
  inputs <- list(...)
  if (length(inputs) == 1 && is_space_list(inputs[[1]])) inputs <- inputs[[1]]
  if (length(inputs) == 0) {
    abort_with_class("argument", "{.fn bind_features} needs at least one input.")
  }
  args <- ifelse(nzchar(rlang::names2(inputs)), names(inputs), paste0("..", seq_along(inputs)))
  parts <- unname(Map(as_feature_matrix, inputs, args))
  check_spaces(parts, args)
  check_same_samples(stats::setNames(parts, args), nrow(parts[[1]]))
  if (!any(vapply(parts, is_imputed, NA))) {
    return(new_bound_features(parts))
  }
  parts <- Map(impute_space, parts, args)
  new_imputed(new_bound_features(parts), unlist(lapply(parts, `[[`, "means")))
}

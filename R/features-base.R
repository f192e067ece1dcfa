# Features are lists underneath, and R's own functions would answer for that list. Here they either
# answer for the matrix, or signal an error: forming it could exhaust the memory.

#' @export
length.manyridge_features <- function(x) prod(dim(x))

#' @export
names.manyridge_features <- function(x) NULL

#' @importFrom utils str
#' @export
str.manyridge_features <- function(object, ...) {
  cat(" ")
  print(object)
  invisible()
}

#' @param what A string: the function or operator that was called.
#' @noRd
abort_unformed <- function(what) {
  abort_with_class("type", c(
    "{.code {what}} needs the values of a matrix that these features never form.",
    i = "Form it with {.fn as.matrix}, or a part of it with {.code as.matrix(x[rows, columns])}."
  ))
}

# The package itself reaches the parts by name. Any other index means the matrix's values.

#' @export
`[[.manyridge_features` <- function(x, i, ...) {
  if (nargs() != 2 || !is.character(i)) abort_unformed("[[")
  NextMethod()
}

#' @export
`[[<-.manyridge_features` <- function(x, i, ..., value) {
  if (nargs() != 3 || !is.character(i)) abort_unformed("[[<-")
  NextMethod()
}

#' @export
`[<-.manyridge_features` <- function(x, i, ..., value) {
  if (nargs() != 3 || missing(i) || !is.character(i)) abort_unformed("[<-")
  NextMethod()
}

#' Register an error for each generic that would work on the list, or fail on it obscurely
#' @noRd
register_unformed_errors <- function() {
  generics <- c(
    "anyDuplicated", "anyNA", "aperm", "as.array", "as.character", "as.data.frame", "as.double",
    "as.integer", "as.list", "as.logical", "as.vector", "c", "cbind", "diff", "dim<-", "duplicated",
    "is.finite", "is.infinite", "is.na", "is.nan", "mean", "median", "na.omit", "names<-",
    "quantile", "rbind", "rep", "rev", "sort", "summary", "t", "unique", "unlist"
  )
  register <- function(generic, method) {
    registerS3method(generic, "manyridge_features", method, asNamespace("stats"))
  }
  lapply(generics, function(generic) register(generic, function(...) abort_unformed(generic)))
  for (group in c("Math", "Ops", "Summary")) {
    register(group, function(...) abort_unformed(.Generic)) # nolint: object_usage_linter.
  }
}

.onLoad <- function(libname, pkgname) {
  register_unformed_errors()
  register_unsupported_generics()
}

#' Kernels
#'
#' A kernel says how alike two rows `a` and `b` are. With `p` columns and
#' \eqn{r^2 = \sum_j ((a_j - b_j) / \ell_j)^2}:
#'
#' | kernel | value |
#' | --- | --- |
#' | `linear_kernel()` | \eqn{a^T b} |
#' | `rbf_kernel()` | `variance` \eqn{\exp(-r^2 / 2)} |
#' | `matern_kernel()` | `variance` times the Matern function of \eqn{r}, of order `nu` |
#' | `polynomial_kernel()` | (`gamma` \eqn{a^T b} + `coef0`) to the power `degree` |
#' | `sigmoid_kernel()` | tanh(`gamma` \eqn{a^T b} + `coef0`) |
#' | `cosine_kernel()` | \eqn{a^T b / (|a| |b|)}, and 0 for a row of zeros |
#' | `additive_kernel()` | the mean of `base` over the columns, each taken alone, with `p` = 1 |
#' | `precomputed_kernel()` | `x` is the Gram matrix; `newdata` is new rows by training rows |
#'
#' A `function(a, b)` that takes two matrices and returns the `nrow(a)` by `nrow(b)` kernel matrix
#' serves wherever these do. A fit keeps its own copy of the variables that the function reads. If
#' the function's values change all the same, as through an environment, using the fit is an error.
#'
#' A kernel that is not positive semidefinite, as the sigmoid often is not, has its negative
#' eigenvalues set to zero, with a warning.
#'
#' @param length_scale `NULL`, one positive number, or one per column (matched by name if named).
#'   `NULL` gives each column its standard deviation times \eqn{\sqrt{p}}, fixed at fitting time,
#'   and ignores constant columns.
#' @param variance A positive number, the kernel's value at distance 0.
#' @param nu A positive number up to 50, or `Inf` for the RBF kernel: the smoothness. 0.5, 1.5 and
#'   2.5 have closed forms and are much faster than the others.
#' @param degree A positive whole number.
#' @param gamma A positive number, or `NULL` for `1 / p`.
#' @param coef0 A number.
#' @param base A kernel other than an additive or precomputed one.
#' @return A list of class `manyridge_kernel`.
#' @seealso [kernel_matrix()] to evaluate one.
#' @name kernels
#' @examples
#' x <- as.matrix(mtcars[1:3, c("wt", "hp")])
#' kernel_matrix(rbf_kernel(), x)
#' kernel_matrix(matern_kernel(nu = 2.5, length_scale = c(1, 50)), x)
#' kernel_matrix(additive_kernel(polynomial_kernel(degree = 2)), x)
#' kernel_matrix(linear_kernel(), x)
#' kernel_matrix(cosine_kernel(), x)
#' sigmoid_kernel(gamma = 0.1)
#' precomputed_kernel()
NULL

#' @param kind A string that `as_kernel()` in src/bridge/values.c knows.
#' @param ... The kernel's named parameters.
#' @noRd
new_kernel <- function(kind, ...) {
  kernel <- list(kind = kind, ...)
  class(kernel) <- "manyridge_kernel"
  kernel
}

#' @rdname kernels
#' @export
linear_kernel <- function() new_kernel("linear")

#' @rdname kernels
#' @export
rbf_kernel <- function(length_scale = NULL, variance = 1) {
  if (!is.null(length_scale)) {
    length_scale <- check_number(length_scale, "length_scale", several = TRUE)
  }
  new_kernel("rbf", length_scale = length_scale, variance = check_number(variance, "variance"))
}

#' @rdname kernels
#' @export
matern_kernel <- function(nu = 1.5, length_scale = NULL, variance = 1) {
  kernel <- rbf_kernel(length_scale, variance)
  nu <- check_number(nu, "nu", infinite = TRUE)
  if (is.infinite(nu)) {
    return(kernel)
  }
  # Higher orders overflow the Bessel function at distances that still matter.
  if (nu > 50) {
    abort_with_class(
      "argument", "{.arg nu} must be at most 50, or Inf for the RBF kernel; it is {nu}."
    )
  }
  kernel$kind <- "matern"
  kernel$nu <- nu
  kernel
}

#' @rdname kernels
#' @export
polynomial_kernel <- function(degree = 3, gamma = NULL, coef0 = 1) {
  kernel <- sigmoid_kernel(gamma, coef0)
  kernel$kind <- "polynomial"
  kernel$degree <- check_count(degree, "degree")
  kernel
}

#' @rdname kernels
#' @export
sigmoid_kernel <- function(gamma = NULL, coef0 = 1) {
  new_kernel(
    "sigmoid",
    gamma = if (!is.null(gamma)) check_number(gamma, "gamma"),
    coef0 = check_number(coef0, "coef0", positive = FALSE)
  )
}

#' @rdname kernels
#' @export
cosine_kernel <- function() new_kernel("cosine")

#' @rdname kernels
#' @export
additive_kernel <- function(base = rbf_kernel()) {
  base <- as_kernel(base, "base")
  if (base$kind == "precomputed" || isTRUE(base$additive)) {
    abort_with_class(
      "kernel", "{.arg base} must work on one column, so it cannot be {format(base)}."
    )
  }
  base$additive <- TRUE
  base
}

#' @rdname kernels
#' @export
precomputed_kernel <- function() new_kernel("precomputed")

#' @export
format.manyridge_kernel <- function(x, ...) {
  shown <- c("nu", "degree", "length_scale", "variance", "gamma", "coef0")
  values <- Filter(Negate(is.null), unclass(x)[intersect(shown, names(x))])
  if (identical(values$variance, 1)) values$variance <- NULL
  text <- vapply(values, function(v) if (length(v) > 1) "per column" else format(v, digits = 3), "")
  paste0(
    if (isTRUE(x$additive)) "additive ", x$kind,
    if (length(text) > 0) paste0(" (", paste(names(text), "=", text, collapse = ", "), ")")
  )
}

#' @export
print.manyridge_kernel <- function(x, ...) {
  cat("Kernel: ", format(x), "\n", sep = "")
  invisible(x)
}

#' @param kernel Any object.
#' @param arg A string, its name in messages.
#' @noRd
as_kernel <- function(kernel, arg) {
  if (inherits(kernel, "manyridge_kernel")) {
    return(kernel)
  }
  constructors <- mget(grep("_kernel$", getNamespaceExports(topenv()), value = TRUE), topenv())
  uncalled <- names(Filter(function(constructor) identical(constructor, kernel), constructors))
  if (length(uncalled) > 0) {
    abort_with_class("kernel", "{.arg {arg}} needs its parentheses: {.fn {uncalled}}.")
  }
  if (!is.function(kernel)) {
    abort_with_class("kernel", c(
      "{.arg {arg}} must be a kernel or a {.code function(a, b)}, not {describe(kernel)}.",
      i = "For example, {.code rbf_kernel()}. See {.code ?kernels}."
    ))
  }
  new_kernel("function", fun = kernel)
}

#' One kernel per space
#' @param kernel A kernel, a function, or a list of one per space.
#' @param layout The `layout` of `as_spaces()`.
#' @param arg A string, its name in messages.
#' @noRd
as_kernel_list <- function(kernel, layout, arg = "kernel") {
  spaces <- names(layout$widths)
  if (is.list(kernel) && !inherits(kernel, c("manyridge_kernel", "manyridge_features"))) {
    positions <- match_items(names(kernel), length(kernel), spaces, arg, layout$noun)
    kernels <- Map(as_kernel, kernel, element_args(kernel, arg))[positions]
  } else {
    kernels <- rep(list(as_kernel(kernel, arg)), length(spaces))
  }
  names(kernels) <- spaces
  kernels
}

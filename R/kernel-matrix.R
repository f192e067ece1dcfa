#' Evaluate a kernel
#'
#' @param kernel A [kernel][kernels] or a `function(a, b)`.
#' @param x,y Numeric matrices, data frames or vectors with the same columns, matched by name where
#'   both are named. Default length scales come from `y`, which plays the training rows. If it is
#'   from [impute_mean()], its means fill `x` too.
#' @return A numeric matrix, rows of `x` by rows of `y`.
#' @export
#' @examples
#' kernel_matrix(rbf_kernel(length_scale = 2), 1:3, 1:5)
kernel_matrix <- function(kernel, x, y = x) {
  check_given(c(kernel = missing(kernel), x = missing(x)))
  kernel <- as_kernel(kernel, "kernel")
  symmetric <- missing(y) || identical(x, y)
  job <- new_job()
  arg <- if (symmetric) "x" else "y"
  read <- function(x, arg) readable_by(as_feature_matrix(x, arg), kernel)
  means <- if (is_imputed(y)) y$means
  variants <- get_variants(y)
  y <- read(y, arg)
  check_spaces(list(y), arg)
  fitted <- fit_kernel(kernel, y, column_summary(y, rep(1, nrow(y)), arg, job), arg)
  x <- if (symmetric) y else match_columns(x, colnames(y), ncol(y), "x", read, variants, means)
  if (kernel$kind == "precomputed" && is.null(colnames(y))) x <- match_samples(x, rownames(y), "x")
  if (!symmetric) column_summary(x, rep(1, nrow(x)), "x", job)
  check_size(0, as.double(nrow(x)) * nrow(y), "Evaluate the kernel on fewer rows at a time.")
  values <- native_kernel_matrix(list(pair = kernel_pair(fitted, x, y), symmetric = symmetric), job)
  with_names(values, rownames(x), rownames(y))
}

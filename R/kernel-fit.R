# From a kernel as the user gave it to one whose defaults are fixed on the training rows.

#' @param kernel A kernel.
#' @noRd
is_linear <- function(kernel) .subset2(kernel, "kind") == "linear"

#' Can the kernel's matrix have negative eigenvalues?
#' @param kernel A kernel.
#' @noRd
may_be_indefinite <- function(kernel) {
  !has_points(kernel) && (kernel$kind %in% c("sigmoid", "precomputed", "function") ||
    (kernel$kind == "polynomial" && kernel$coef0 < 0))
}

#' @param kernel A kernel.
#' @param size A number that sums its values on the training rows.
#' @noRd
check_no_overflow <- function(kernel, size) {
  if (!is.finite(size)) {
    abort_with_class("numeric", c(
      "The {format(kernel)} kernel overflows on {.arg x}.",
      i = "Rescale {.arg x}, or set {.code scale = TRUE}."
    ))
  }
}

#' Does a ridge estimator's kernel go through inducing points? See inducing-kernels.R.
#' @param kernel A kernel.
#' @noRd
has_points <- function(kernel) !is.null(.subset2(kernel, "n_inducing"))

#' The kernel itself, whether or not it goes through points
#' @param kernel A kernel.
#' @noRd
without_points <- function(kernel) {
  kernel[c("n_inducing", "inducing")] <- NULL
  kernel
}

#' Does C see the kernel as a product of features, so that it can work in the primal?
#' @param kernel A kernel.
#' @noRd
has_features <- function(kernel) is_linear(kernel) || has_points(kernel)

#' Per space, the number of columns that C sees
#' @param kernels A list of kernels.
#' @param widths An integer vector, the columns of each space. Fitted kernels know their own.
#' @noRd
feature_counts <- function(kernels, widths = lengths(lapply(kernels, .subset2, "factor"))) {
  for (s in seq_along(kernels)) {
    if (has_points(kernels[[s]])) widths[[s]] <- kernels[[s]]$n_inducing
  }
  widths
}

#' Fix a kernel on its training rows. It then reads each column as `(x - centre) * factor`.
#' @param kernel A kernel.
#' @param x A matrix, the training rows.
#' @param summary Its `column_summary()`.
#' @param arg A string, its name in messages.
#' @param scale A flag: divide each column by its standard deviation?
#' @param centre A flag: centre the columns even where that changes the kernel?
#' @noRd
fit_kernel <- function(kernel, x, summary, arg, scale = FALSE, centre = FALSE) {
  width <- ncol(x)
  stationary <- kernel$kind %in% c("rbf", "matern")
  varies <- summary$sd > 0
  if (kernel$kind == "precomputed") check_gram(x, arg)
  kernel$factor <- rep(1, width)
  if (scale) kernel$factor[varies] <- 1 / summary$sd[varies]
  # Once centred, a constant column holds nothing but its rounding errors.
  if (centre && !stationary) kernel$factor[!varies] <- 0
  # Distances ignore a shift, and lose their digits to a large one.
  kernel$centre <- if (centre || stationary) summary$mean else numeric(width)
  kernel <- with_defaults(kernel, x, summary$sd)
  if (kernel$kind == "function") fix_kernel_function(kernel, x) else kernel
}

#' A kernel whose length scales and `gamma` are set, and are part of its `factor` where they can be
#' @param sd A double vector, the standard deviation of each column.
#' @inheritParams fit_kernel
#' @noRd
with_defaults <- function(kernel, x, sd) {
  stationary <- kernel$kind %in% c("rbf", "matern")
  jointly <- if (isTRUE(kernel$additive)) 1 else ncol(x)
  if (stationary && is.null(kernel$length_scale)) {
    kernel$factor <- ifelse(sd > 0, 1 / (sd * sqrt(jointly)), 0)
  } else if (stationary) {
    kernel$factor <- kernel$factor / column_length_scales(kernel$length_scale, x)
  }
  if (kernel$kind %in% c("polynomial", "sigmoid")) kernel$gamma <- kernel$gamma %||% (1 / jointly)
  if (is_linear(kernel) && isTRUE(kernel$additive)) {
    kernel$factor <- kernel$factor / sqrt(ncol(x))
    kernel$additive <- NULL
  }
  kernel
}

#' @param length_scale A double vector.
#' @param x A matrix.
#' @noRd
column_length_scales <- function(length_scale, x) {
  if (length(length_scale) == 1) {
    return(as.vector(length_scale))
  }
  given <- if (!is.null(colnames(x))) names(length_scale)
  columns <- colnames(x) %||% seq_len(ncol(x))
  positions <- match_items(given, length(length_scale), columns, "length_scale", "column")
  as.vector(length_scale)[positions]
}

# Loose enough for a kernel that was computed in single precision.
symmetry_tolerance <- 1e-6

#' @param x A matrix.
#' @param arg A string, its name in messages.
#' @noRd
check_gram <- function(x, arg) {
  if (nrow(x) != ncol(x)) {
    abort_with_class("kernel", c(
      "A precomputed kernel must be square, but {.arg {arg}} is {nrow(x)} by {ncol(x)}.",
      i = "Give the kernel between the training rows, as from {.fn kernel_matrix}."
    ))
  }
  check_row_order(colnames(x), sprintf("colnames(%s)", arg), rownames(x), arg)
  tolerance <- symmetry_tolerance * max(abs(diag(x)), .Machine$double.xmin)
  for (columns in split(seq_len(ncol(x)), (seq_len(ncol(x)) - 1) %/% 256)) {
    rows <- columns[[1]]:nrow(x)
    differences <- abs(x[rows, columns, drop = FALSE] - t(x[columns, rows, drop = FALSE]))
    if (max(differences) > tolerance) {
      at <- arrayInd(which.max(differences), dim(differences))
      i <- rows[[at[[1]]]]
      j <- columns[[at[[2]]]]
      abort_with_class("kernel", c(
        "A precomputed kernel must be symmetric, but {.arg {arg}} is not.",
        x = "Entry [{i}, {j}] is {signif(x[i, j], 7)}, and [{j}, {i}] is {signif(x[j, i], 7)}."
      ))
    }
  }
}

#' A fitted kernel between two sets of rows, as C reads it
#' @param kernel A `fit_kernel()`.
#' @param left,right Matrices: the rows asked about, and the training rows.
#' @noRd
kernel_pair <- function(kernel, left, right = left) {
  if (has_points(kernel)) {
    count <- kernel$n_inducing
    left <- inducing_features(kernel, left)
    right <- if (missing(right)) left else inducing_features(kernel, right)
    kernel <- list(kind = "linear", centre = numeric(count), factor = rep(1, count))
  }
  # The intercept absorbs a kernel that finds all training rows alike, but for rounding errors that
  # a small penalty would magnify. Such a kernel is read as exactly zero.
  pair <- unclass(kernel)
  if (isTRUE(pair$flat)) {
    pair$kind <- "linear"
    pair$factor[] <- 0
  }
  pair$additive <- isTRUE(pair$additive)
  pair$variance <- pair$variance %||% 1
  pair$left <- left
  pair$right <- right
  if (pair$kind == "function") {
    check_kernel_function(kernel)
    pair$evaluate <- function_evaluator(kernel, left, right)
  }
  pair
}

#' The features of some rows under a kernel with points, for C alone to read
#' @inheritParams kernel_pair
#' @noRd
inducing_features <- function(kernel, left) {
  parts <- kernel$inducing
  new_features(
    "inducing", c(nrow(left), kernel$n_inducing), NULL,
    pair = kernel_pair(without_points(kernel), left, parts$values %||% matrix(0, 0, ncol(left))),
    points = if (is.null(parts$values)) parts$rows else seq_along(parts$rows),
    root = parts$root, means = parts$means, variance = parts$variance, least = parts$least
  )
}

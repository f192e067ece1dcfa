# A symmetric matrix with the same row and column names holds values between rows, not features.

#' What a space holds: `"features"`, a `"kernel"`, or `"other"` values between rows, such as
#' distances
#' @param x A matrix, or features in any form.
#' @noRd
classify_matrix <- function(x) {
  # This many rows tell a symmetric matrix, and check_gram() reads all of a kernel.
  max_rows <- 512
  if (is.null(dimnames(x)[[2]]) || nrow(x) < 2 || !identical(rownames(x), colnames(x))) {
    return("features")
  }
  rows <- evenly_spaced(nrow(x), max_rows)
  block <- as.matrix(x[rows, rows, drop = FALSE])
  tolerance <- symmetry_tolerance * max(abs(block))
  if (!all(is.finite(block)) || any(abs(block - t(block)) > tolerance)) {
    return("features")
  }
  # A semidefinite matrix meets the Cauchy-Schwarz bound. This factor allows for estimated kinships.
  slack <- 2
  bounds <- slack * tcrossprod(sqrt(pmax(diag(block), 0))) + tolerance
  if (all(abs(block) <= bounds)) "kernel" else "other"
}

#' The kernels, with `precomputed_kernel()` for each kernel matrix unless `kernel` was given
#' @param kernels From `space_kernels()`.
#' @param input From `as_ridge_spaces()`.
#' @param model A string, the estimator's name.
#' @param arguments From `get_supplied_arguments()`.
#' @param verbose A flag: report each inferred kernel in a message?
#' @noRd
infer_kernels <- function(kernels, input, model, arguments, verbose) {
  if (!is.null(arguments[["kernel"]])) {
    return(kernels)
  }
  classes <- vapply(input$spaces, classify_matrix, "")
  if (all(classes == "features")) {
    return(kernels)
  }
  has_argument <- "kernel" %in% names(formals(get(model)))
  numeric <- !names(kernels) %in% names(input$layout$levels)
  inferred <- numeric & has_argument & classes == "kernel"
  others <- lapply(input[c("spaces", "args")], `[`, numeric & !inferred)
  warn_of_symmetric(others, if (has_argument) "kernel")
  if (verbose && any(inferred)) {
    cli::cli_inform(c(
      "Using {.fn precomputed_kernel} for {.arg {input$args[inferred]}}.",
      i = "Without {.arg kernel}, a symmetric matrix with equal row and column names is a kernel."
    ), class = "manyridge_message_kernel")
  }
  replace(kernels, inferred, list(precomputed_kernel()))
}

#' Warn of symmetric matrices that are about to be fitted as features
#' @param input A list of `spaces` and their `args`, as from `as_spaces()`.
#' @param kernel_arg A string, the estimator's argument for kernels, or `NULL` if it has none.
#' @noRd
warn_of_symmetric <- function(input, kernel_arg) {
  symmetric <- input$args[vapply(input$spaces, classify_matrix, "") != "features"]
  if (length(symmetric) > 0) {
    warn_with_class("symmetric", c(
      "{.arg {symmetric}} {?is/are} symmetric with equal dimnames, but fitted as features.",
      i = if (is.null(kernel_arg)) {
        "For a kernel matrix, use {.fn kernel_ridge_cv} or another estimator with {.arg kernel}."
      } else {
        "For a kernel matrix, give {.fn precomputed_kernel} in {.arg {kernel_arg}}."
      },
      i = "Distances must first be converted to similarities. For features, remove the row names."
    ))
  }
}

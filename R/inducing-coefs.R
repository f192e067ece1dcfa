# The coefficients of a fit through inducing points.

#' `coef(type = "inducing")`: what multiplies the kernel with each point
#' @param fit A ridge fit.
#' @param targets An integer vector.
#' @noRd
inducing_coefs <- function(fit, targets) {
  spaces <- which(vapply(fit$kernels, has_points, NA))
  if (length(spaces) == 0) {
    abort_with_class("kernel", c(
      "This fit has no inducing points.",
      i = "A kernel that is not linear gets them from an {.arg n_inducing} below its rows."
    ))
  }
  located <- locate_space_coefs(fit)
  coefs <- lapply(spaces, function(s) {
    kernel <- fit$kernels[[s]]
    root <- kernel$inducing$root
    pair <- if (!fit$primal) kernel_pair(kernel, fit[["x"]][[s]])
    values <- by_blocks(fit, targets, 2 * fit$coefs$dim[[1]], function(block) {
      stored <- read_store(fit$coefs, block)
      if (located$primal[[s]]) {
        return(root %*% stored[located$offsets[[s]] + seq_len(ncol(root)), , drop = FALSE])
      }
      duals <- get_space_duals(fit, s, stored, block)
      stored <- duals$coefs * rep(duals$gammas, each = nrow(duals$coefs))
      root %*% weighted_feature_sums(pair, stored, fit$control)[seq_len(ncol(root)), , drop = FALSE]
    })
    values[, fit$observed[targets] == 0] <- NA
    rows <- kernel$inducing$rows
    dress_result(values, fit$row_names[rows] %||% as.character(rows), targets, fit)
  })
  if (length(fit$kernels) == 1) coefs[[1]] else coefs
}

#' Multiple-kernel ridge regression
#'
#' Kernel ridge regression with \eqn{K = \sum_i e^{\delta_i} K_i}, a kernel per feature space and a
#' weight per space and target. `weighted_kernel_ridge_fit()` takes the deltas, and
#' `multiple_kernel_ridge_cv()` chooses them by cross-validation. With linear kernels this is
#' [banded ridge regression][group_ridge_fit], and is solved in the same way.
#'
#' Many targets with different deltas are solved by conjugate gradients, to a residual of 5e-9
#' of the solution. A target that does not get there soon is solved directly.
#'
#' @inheritParams group_ridge_fit
#' @inheritParams kernel_ridge_fit
#' @inheritSection kernel_ridge_fit Inducing points
#' @param deltas Numbers: one per space, or a matrix of spaces by targets, matched by name if named.
#'   `-Inf` drops the space.
#' @param alpha The penalty: one positive number, or one per target. The fit's own `deltas` have its
#'   logarithm taken off.
#' @param kernel A [kernel][kernels] or a `function(a, b)` for all spaces, or a list of one each.
#'   If it is not given, a symmetric space with the same row and column names is a
#'   [precomputed_kernel()].
#' @inherit ridge_fit return
#' @family ridge estimators
#' @template references-banded
#' @export
#' @examples
#' x <- list(engine = mtcars[c("cyl", "disp", "hp")], body = mtcars[c("wt", "drat")])
#' y <- mtcars[c("mpg", "qsec")]
#' kernel <- list(engine = rbf_kernel(), body = linear_kernel())
#' fit <- multiple_kernel_ridge_cv(x, y, kernel = kernel)
#' fit$deltas
#' again <- weighted_kernel_ridge_fit(x, y, fit$deltas, kernel = kernel)
#' all.equal(fitted(again), fitted(fit))
weighted_kernel_ridge_fit <- function(x, y, deltas, alpha = 1, ..., kernel = linear_kernel(),
                                      n_inducing = NULL, groups = NULL, intercept = TRUE,
                                      covariates = NULL, weights = NULL, scale = FALSE,
                                      control = ridge_control()) {
  check_no_dots(...)
  check_given(c(x = missing(x), y = missing(y), deltas = missing(deltas)))
  deltas <- check_deltas(deltas, "deltas")
  alpha <- check_alpha(alpha, "alpha")
  penalties <- function(problem) {
    alpha <- per_target_values(alpha, problem$targets, "alpha")
    deltas <- per_space_values(deltas, problem$layout, problem$targets, "deltas")
    check_known_deltas(deltas, problem$targets, "deltas")
    new_selection(deltas - rep(log(alpha), each = nrow(deltas)), divisors = alpha)
  }
  estimate_fixed(
    new_problem(
      "weighted_kernel_ridge_fit", x, y, intercept, covariates, weights, scale, control,
      kernel = kernel, groups = groups, several = TRUE, n_inducing = n_inducing
    ),
    penalties
  )
}

#' @rdname weighted_kernel_ridge_fit
#' @export
multiple_kernel_ridge_cv <- function(x, y, alphas = NULL, ..., kernel = linear_kernel(),
                                     n_inducing = NULL, groups = NULL, search = search_adaptive(),
                                     cv = 5, per_target = TRUE, metric = "r2", rule = "best",
                                     multitask = FALSE, intercept = TRUE, covariates = NULL,
                                     weights = NULL, scale = FALSE, control = ridge_control()) {
  check_not_alpha(sys.call(), parent.frame())
  fold <- extract_outer_fold(...)
  check_given(c(x = missing(x), y = missing(y)))
  estimate_tuned(
    new_problem(
      "multiple_kernel_ridge_cv", x, y, intercept, covariates, weights, scale, control,
      cv = cv, is_default_cv = missing(cv), fold = fold,
      kernel = kernel, groups = groups, several = TRUE, n_inducing = n_inducing
    ),
    alphas, per_target, metric, rule, multitask, search
  )
}

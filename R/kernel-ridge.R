#' Kernel ridge regression
#'
#' Minimises \eqn{\|Kw - y\|^2 + \alpha w^T K w} for each column of `y`. `kernel_ridge_fit()` takes
#' \eqn{\alpha}, and `kernel_ridge_cv()` chooses it for each target by cross-validation. With a
#' linear kernel this is [ridge regression][ridge_fit], and is solved in the same way. Any other
#' kernel needs a few n by n matrices, and at most 46,338 rows, unless `n_inducing` is set.
#'
#' @inheritParams ridge_fit
#' @param kernel A [kernel][kernels], or a `function(a, b)` that returns the kernel matrix. If it
#'   is not given, a symmetric `x` with the same row and column names is a [precomputed_kernel()].
#' @param n_inducing `NULL` for an exact fit, or a whole number: how many training rows each kernel
#'   that is not linear goes through. For several spaces, it may be a vector or list of one each.
#'   `Inf`, or any number from the training rows up, is exact too.
#' @section Inducing points:
#' With `n_inducing` points \eqn{Z}, the kernel is replaced by
#' \eqn{k(a, Z) k(Z, Z)^{+} k(Z, b)}, the Nystrom approximation. For m points the time grows as
#' \eqn{n m^2}, and the rows pass through in blocks. Raise m until the validation score levels off.
#'
#' The points are rows of positive weight, chosen by greedy k-means++ seeding with R's random number
#' generator, from a sample if there are over 50,000. A space with too few distinct rows gets fewer.
#' They depend on `x` alone and serve every split of `cv`; [nested_cv()] chooses them in each outer
#' fold. The fit's `inducing` has their row numbers. With `keep_data = FALSE` it holds no other row
#' of `x`, unless another kernel is exact or there are more features and points than rows.
#'
#' A matrix of one fold's rows by the points is held by [cv_predict()], and by a search that needs
#' residuals, as for a custom `metric`. One of all rows is held, a few times over, by `cv_predict()`
#' after very many folds, and where cross-products are ill-conditioned at an alpha, which can happen
#' below about \eqn{10^{-10} n}.
#'
#' `predict(sd = TRUE)` and [reliability()] count the prior variance that the points leave
#' unexplained, so a row far from all of them is as uncertain as in an exact fit.
#' @inherit ridge_fit return
#' @family ridge estimators
#' @template references-kernel
#' @export
#' @examples
#' fit <- kernel_ridge_cv(cars$speed, cars$dist, kernel = rbf_kernel(), cv = "loo")
#' predict(fit, c(10, 20))
#' kernel_ridge_fit(cars$speed, cars$dist, alpha = 0.1, kernel = matern_kernel())
#'
#' set.seed(1)
#' kernel_ridge_cv(quakes[1:2], quakes$depth, kernel = rbf_kernel(), n_inducing = 50)
kernel_ridge_fit <- function(x, y, alpha, ..., kernel = linear_kernel(), n_inducing = NULL,
                             intercept = TRUE, covariates = NULL, weights = NULL, scale = FALSE,
                             control = ridge_control()) {
  check_no_dots(...)
  check_given(c(x = missing(x), y = missing(y), alpha = missing(alpha)))
  estimate_fixed(
    new_problem(
      "kernel_ridge_fit", x, y, intercept, covariates, weights, scale, control,
      kernel = kernel, n_inducing = n_inducing
    ),
    single_penalty(alpha)
  )
}

#' @rdname kernel_ridge_fit
#' @export
kernel_ridge_cv <- function(x, y, alphas = NULL, ..., kernel = linear_kernel(), n_inducing = NULL,
                            cv = 5, per_target = TRUE, metric = "r2", rule = "best",
                            multitask = FALSE, intercept = TRUE, covariates = NULL, weights = NULL,
                            scale = FALSE, control = ridge_control()) {
  check_not_alpha(sys.call(), parent.frame())
  fold <- extract_outer_fold(...)
  check_given(c(x = missing(x), y = missing(y)))
  estimate_tuned(
    new_problem(
      "kernel_ridge_cv", x, y, intercept, covariates, weights, scale, control,
      cv = cv, is_default_cv = missing(cv), fold = fold, kernel = kernel, n_inducing = n_inducing
    ),
    alphas, per_target, metric, rule, multitask
  )
}

solver_paths <- engine_paths(solver = c("cholesky", "spectrum", "iteration"))

direct_fit <- function(grams, y, deltas) {
  vapply(seq_len(ncol(y)), function(t) {
    formula_fit(Reduce(`+`, Map(`*`, grams, exp(deltas[, t]))), y[, t], 1)
  }, numeric(nrow(y)))
}

test_that("every solver equals a direct solve when deltas spread over 20 units or are -Inf", {
  d <- simulate_spaces(90, c(10, 25, 40), targets = 24)
  deltas <- matrix(stats::runif(72, -14, 6), 3)
  deltas[cbind(c(1, 2, 3, 1, 2, 3), c(1, 2, 2, 3, 3, 3))] <- -Inf
  expected <- direct_fit(lapply(d$x, tcrossprod), d$y, deltas)
  for (path in solver_paths) {
    fits <- with_path(path, list(
      weighted_kernel_ridge_fit(d$x, d$y, deltas), group_ridge_fit(d$x, d$y, exp(-deltas))
    ))
    for (fit in fits) {
      expect_close(fitted(fit), expected, 1e-7)
      expect_path_taken(fit, path)
    }
  }
})

test_that("each space can have its own kernel, and the dual coefficients solve the system", {
  d <- simulate_spaces(60, c(3, 4), targets = 5)
  kernels <- list(rbf_kernel(2), polynomial_kernel(2))
  grams <- Map(kernel_matrix, kernels, d$x)
  deltas <- matrix(stats::rnorm(10), 2)
  for (solver in c("cholesky", "spectrum", "iteration")) {
    fit <- with_path(
      list(solver = solver),
      weighted_kernel_ridge_fit(d$x, d$y, deltas, alpha = 3, kernel = kernels, intercept = FALSE)
    )
    expected <- vapply(1:5, function(t) {
      solve(Reduce(`+`, Map(`*`, grams, exp(deltas[, t]))) + diag(3, 60), d$y[, t])
    }, numeric(60))
    expect_close(coef(fit), expected, 1e-7)
    expect_routes(fit, solver)
  }
})

test_that("many targets with their own deltas take conjugate gradients, and finish by them", {
  d <- simulate_spaces(300, c(200, 200, 200), targets = 100)
  deltas <- matrix(stats::runif(300, -8, -5), 3)
  fit <- weighted_kernel_ridge_fit(d$x, d$y, deltas)
  expect_identical(summary(fit)$method, "fitted by conjugate gradients")
  expect_close(fitted(fit)[, 1:3], direct_fit(lapply(d$x, tcrossprod), d$y[, 1:3], deltas), 1e-7)
})

test_that("a fit with no penalty to speak of is the minimum-norm one", {
  d <- simulate_space(30, 50)
  x <- rbind(d$x, d$x[1:5, ])
  y <- rbind(d$y, d$y[1:5, ] + 1)
  parts <- svd(x, 30, 30)
  expected <- parts$v %*% (crossprod(parts$u, y) / parts$d[1:30])
  for (path in solver_paths) {
    expect_close(coef(with_path(path, ridge_fit(x, y, 1e-12, intercept = FALSE))), expected)
  }
})

test_that("conjugate gradients come within half of the 1e-8 by which two plans may differ", {
  d <- simulate_spaces(120, c(150, 130), targets = 60)
  deltas <- matrix(-6 + 2 * sin(1:120), 2)
  duals <- function(solver) {
    fit <- with_path(list(solver = solver), weighted_kernel_ridge_fit(d$x, d$y, deltas))
    expect_identical(setdiff(fit$routes, "offload"), solver)
    coef(fit, type = "dual")
  }
  exact <- duals("cholesky")
  expect_lt(max(sqrt(colSums((duals("iteration") - exact)^2) / colSums(exact^2))), 5e-9)
})

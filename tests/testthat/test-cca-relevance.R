# Two columns of each view go together through curves, and the others are noise.
hidden_views <- function(n, noise = c(28, 0), seed = 1) {
  withr::local_seed(seed)
  u <- matrix(runif(2 * n, -2, 2), n)
  b <- cbind(sin(2 * u[, 1]) + u[, 2]^2 / 2, cos(2 * u[, 2]) + u[, 1]^2 / 2) + 0.1 * rnorm(2 * n)
  Map(function(x, count) cbind(x, matrix(rnorm(n * count), n)), list(a = u, b = b), noise)
}

learn_from <- function(views, kernel, rows = seq_len(nrow(views[[1]]))) {
  problem <- new_cca_problem(views, 1, NULL, "eigen", 100, 1e-6, ridge_control())
  learn_length_scales(problem, as_kernel_list(kernel, problem$data$layout), rows)
}

test_that("the loss is the restricted likelihood, and the gradient is its derivative", {
  withr::local_seed(1)
  x <- matrix(rnorm(25 * 5), 25)
  x[2, ] <- x[1, ]
  study <- list(weights = runif(25, 0.5, 2), terms = cbind(1, rnorm(25)))
  regression <- new_study_regression(study, 1:25)
  targets <- cbind(sin(x[, 1]), x[, 4]) + rnorm(50, sd = 0.1)
  roots <- regression$roots
  contrasts <- roots * qr.Q(qr(roots * study$terms), complete = TRUE)[, -(1:2)]
  logs <- c(-1, -2, -0.5, -1.5, -2)
  for (nu in c(0.5, 1, 2.5, Inf)) {
    plain <- function(logs) {
      k <- kernel_matrix(matern_kernel(nu, exp(-logs[c(1:4, 4)] / 2)), x)
      a <- crossprod(contrasts, k %*% contrasts) + diag(exp(logs[[5]]), 23)
      y <- crossprod(contrasts, targets)
      23 / 2 * sum(log(colSums(y * solve(a, y)))) + c(determinant(a)$modulus)
    }
    kernel <- replace(matern_kernel(nu), c("centre", "factor"), list(numeric(3), rep(1, 3)))
    found <- native_cca_scale_loss(list(
      regression = regression, pair = kernel_pair(kernel, x[, 1:3]), pooled = tcrossprod(x[, 4:5]),
      targets = targets, logs = logs
    ), new_job())
    expect_equal(found$loss, plain(logs), tolerance = 1e-6)
    slopes <- apply(diag(1e-4, 5), 2, function(h) (plain(logs + h) - plain(logs - h)) / 2e-4)
    expect_equal(found$gradient, slopes, tolerance = 1e-5)
  }
})

test_that("the screen sums the squared canonical correlations of the ranks' powers", {
  views <- hidden_views(40, c(68, 1))
  views$a[, 3] <- views$a[, 3] > 0
  ranks <- lapply(views, function(x) apply(x, 2, rank) + 0)
  plain <- function(a, b) 39 * sum(cancor(outer(a, 1:3, `^`), outer(b, 1:3, `^`))$cor^2)
  found <- native_cca_dependence(list(
    regression = new_study_regression(list(), 1:40),
    ranks = ranks$a, partners = ranks$b, degree = 3L
  ), new_job())
  expect_equal(c(found), apply(ranks$a, 2, function(a) max(apply(ranks$b, 2, plain, a))))
})

test_that("two useful columns among thirty are found, with noise in one view or in both", {
  for (noise in list(c(28, 0), c(28, 28))) {
    views <- hidden_views(120, noise)
    new <- hidden_views(200, noise, seed = 2)
    fit <- gp_cca_cv(views, kernels = rbf_kernel(), cv = 3, ard = TRUE)
    expect_gt(model_score(fit, new), 0.85)
    expect_lt(model_score(gp_cca_fit(views), new), 0.5)
    importance <- withr::with_seed(1, feature_importance(fit, new))
    expect_setequal(order(-importance$importance[importance$view == "a"])[1:2], 1:2)
  }
})

test_that("scales come from the training rows alone, and follow each column's unit", {
  views <- hidden_views(70, c(70, 1))
  views$a[, 5] <- 3
  expected <- learn_from(view_rows(views, 11:70), matern_kernel())
  views$a[1:10, ] <- 100
  units <- 10^(seq_len(72) %% 7 - 3)
  views$a <- sweep(views$a, 2, units, "*")
  found <- learn_from(views, matern_kernel(), 11:70)
  expect_equal(found$a$length_scale / units, expected$a$length_scale, tolerance = 1e-4)
  expect_identical(found$a$length_scale[[5]], Inf)
})

test_that("other kernels stay as they are, and there must be one to learn", {
  views <- hidden_views(60, c(4, 0))
  views$c <- tcrossprod(views$b)
  kernels <- list(a = rbf_kernel(), b = additive_kernel(), c = precomputed_kernel())
  found <- learn_from(views, kernels, 1:50)
  expect_identical(found[-1], kernels[-1])
  expect_lt(min(found$a$length_scale[1:2]), min(found$a$length_scale[-(1:2)]))
  expect_error(
    gp_cca_cv(views, kernels = linear_kernel(), ard = TRUE),
    class = "manyridge_error_kernel"
  )
})

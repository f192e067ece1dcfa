# The first canonical correlation on the test rows of a `draw_cca_problem()`.
score_tuned_cca <- function(d, ...) {
  fit <- suppressWarnings(
    gp_cca_cv(lapply(d$views, `[`, d$train, TRUE), ..., control = ridge_control(progress = FALSE)),
    classes = "manyridge_warning"
  )
  score <- model_score(fit, lapply(d$views, `[`, -d$train, TRUE))[[1]]
  if (is.na(score)) 0 else score
}

test_that("the default candidates correlate as well as a linear kernel, an RBF or a wider grid", {
  losses <- vapply(c(11, 12, 15, 21, 40, 47), function(seed) {
    d <- draw_cca_problem(seed)
    alternatives <- c(
      score_tuned_cca(d, kernels = linear_kernel()),
      score_tuned_cca(d, kernels = rbf_kernel()),
      score_tuned_cca(d, alphas = 10^seq(-8, 2, 2))
    )
    max(alternatives) - score_tuned_cca(d)
  }, 0)
  # Five folds of 20 to 30 dependent rows rank close candidates with about this error.
  expect_lt(max(losses), 0.1)
  expect_lt(mean(losses), 0.03)
})

test_that("a linear kernel's default grid reaches the columns in small units", {
  withr::local_seed(1)
  shared <- stats::rnorm(400)
  draw_view <- function() {
    cbind(shared + stats::rnorm(400, sd = 0.3), 1e4 * matrix(stats::rnorm(400 * 5), 400))
  }
  d <- list(views = list(a = draw_view(), b = draw_view()), train = 1:100)
  expect_gt(score_tuned_cca(d, kernels = linear_kernel()), 0.85)
})

test_that("the default linear candidate gives coefficients in the units of the columns", {
  d <- draw_cca_problem(47)
  views <- lapply(d$views, `[`, d$train, TRUE)
  fit <- gp_cca_cv(views, control = ridge_control(progress = FALSE))
  expect_identical(fit$cv_path$kernel[fit$cv_path$chosen], "linear, standardised columns")
  expected <- scale(views$a, scale = FALSE) %*% coef(fit, type = "primal")$a
  expect_equal(predict(fit, views)$a, expected, ignore_attr = TRUE)
})

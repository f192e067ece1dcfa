data <- simulate_spaces(80, c(3, 4, 2))
run <- rep(1:4, each = 20)
nest <- function(x, y = data$y, ..., outer = run) {
  without_edge_warning(nested_cv(group_ridge_cv, x, y, ..., outer = outer))
}

test_that("nested results are compared on their outer folds", {
  y <- replace(data$y, 5:7, NA)
  weights <- rep(1:2, 40)
  full <- nest(data$x, y, covariates = factor(run), weights = weights)
  baseline <- nest(data$x[-2], y, covariates = factor(run), weights = weights)
  found <- compare_fits(full, baseline, block = 4)
  expect_equal(found$difference, model_score(full) - model_score(baseline))
  expected <- formula_comparison(
    y[, 2], full$predictions[, 2], baseline$predictions[, 2], rep(1:20, each = 4), 60, weights,
    diag(4)[run, ],
    allowance = 1
  )
  expect_equal(tested_columns(found, 2), expected)
})

test_that("a level that one target lacks in training counts for neither nested model", {
  site <- replace(rep("a", 80), c(1:4, 21:24), "b")
  y <- replace(data$y, 21:24, NA)
  full <- nest(data$x, y, covariates = site)
  baseline <- nest(data$x[-2], y, covariates = site)
  expect_gt(length(full$lost[[1]]$sets), 1)
  found <- compare_fits(full, baseline, block = 1)
  expected <- model_score(full, partial = FALSE) - model_score(baseline, partial = FALSE)
  expect_equal(found$difference, expected)
})

test_that("the partition of a nested result is that of nested smaller models", {
  kernels <- list(s1 = rbf_kernel(), s2 = linear_kernel(), s3 = linear_kernel())
  age <- cos(1:80)
  make <- function(x, ...) {
    nested_cv(multiple_kernel_ridge_cv, x, data$y, ..., cv = run, covariates = age, outer = run)
  }
  full <- make(do.call(cbind, data$x), groups = rep(names(data$x), c(3, 4, 2)), kernel = kernels)
  found <- partition_variance(full, block = 4)
  plain <- data$y
  for (fold in 1:4) {
    slopes <- stats::lm.fit(cbind(1, age)[run != fold, ], data$y[run != fold, ])$coefficients
    plain[run == fold, ] <- cbind(1, age)[run == fold, ] %*% slopes
  }
  for (s in 1:3) {
    own <- found[found$space == names(data$x)[[s]], ]
    alone <- model_score(make(data$x[s], kernel = kernels[s]), partial = FALSE) -
      model_score(plain, y = data$y)
    expect_equal(own$alone, alone)
    compared <- compare_fits(full, make(data$x[-s], kernel = kernels[-s]), block = 4)
    expect_equal(own[-(1:3)], compared[-1], ignore_attr = TRUE)
  }
  one <- nested_cv(ridge_cv, data$x$s2, data$y, outer = run)
  expect_equal(expect_silent(partition_variance(one))$alone, model_score(one))
})

test_that("a factor stays a random effect in the smaller nested models", {
  x <- list(s1 = data$x$s1, cage = rep(letters[1:5], c(7, 9, 14, 20, 30))[order(sin(1:80))])
  for (estimator in list(multiple_kernel_ridge_cv, ridge_reml)) {
    make <- function(x) {
      nested_cv(estimator, x, data$y, kernel = rbf_kernel(), scale = TRUE, outer = run)
    }
    found <- partition_variance(make(x))
    expect_equal(found$alone[found$space == "cage"], model_score(make(x["cage"])))
  }
})

test_that("a grid that is given by position keeps its meaning in the smaller nested models", {
  rescaled <- replace(data$x, "s1", list(1e-4 * data$x$s1))
  expect_equal(
    partition_variance(nest(rescaled, data$y, 10^(-1:4))),
    partition_variance(nest(data$x, alphas = 10^(-1:4)))
  )
})

test_that("a saved nested result whose targets are in a file is partitioned", {
  saved <- unserialize(serialize(nest(data$x[1:2], local_big_matrix(data$y)), NULL))
  expect_equal(partition_variance(saved), partition_variance(nest(data$x[1:2])))
})

test_that("nested results that cannot be compared are refused", {
  full <- nest(data$x)
  expect_refusal(compare_fits(full, nest(data$x[1], outer = 5), 1), "cv", "same outer folds")
  expect_refusal(compare_fits(full, nest(data$x[1], -data$y), 1), "argument", "same")
  expect_refusal(compare_fits(full, group_ridge_fit(data$x, data$y, 1), 1), "argument", "baseline")
  interleaved <- nest(data$x, outer = rep(1:4, 20))
  expect_refusal(partition_variance(interleaved, block = 4), "cv", "stretches")
  bare <- nest(data$x, control = ridge_control(keep_data = FALSE))
  expect_refusal(partition_variance(bare), "no_data")
  cca <- nested_cv(gp_cca_cv, data$x, kernels = linear_kernel(), outer = 2)
  expect_refusal(compare_fits(cca, cca, 1), "argument")
  expect_refusal(partition_variance(cca), "argument")
})

test_that("folds that share training rows do not make one space of noise beat another", {
  set.seed(1)
  noise <- function(width) matrix(rnorm(120 * width), 120)
  y <- noise(2000)
  # Under a strong penalty, the dependence between folds is at its worst.
  rival <- function() without_edge_warning(nested_cv(ridge_cv, noise(40), y, 1e4, outer = 4))
  expect_lt(mean(compare_fits(rival(), rival(), block = 1)$p_value < 0.05), 0.065)
})

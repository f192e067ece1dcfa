# partition_variance() agrees with `make(spaces)`, which fits the model of some spaces directly.
expect_partition <- function(make, data, ..., null_score = 0) {
  spaces <- seq_along(data$x)
  fit <- make(spaces)
  found <- partition_variance(fit, data$new, data$new_y, block = 2, ...)
  for (s in spaces) {
    own <- found[found$space == names(data$x)[[s]], ]
    alone <- model_score(make(s), data$new, data$new_y, ..., partial = FALSE) - null_score
    compared <- compare_fits(fit, make(spaces[-s]), data$new, data$new_y, 2, ...)
    testthat::expect_equal(own$alone, unname(alone), tolerance = 1e-6)
    testthat::expect_equal(own[-(1:3)], compared[-1], tolerance = 1e-6, ignore_attr = TRUE)
  }
  invisible(found)
}

data <- split_spaces()

test_that("each smaller model is the one that the estimator would fit", {
  found <- expect_partition(function(s) group_ridge_cv(data$x[s], data$y), data)
  expect_named(
    found, c("target", "space", "alone", "unique", "lower", "upper", "p_value", "q_value")
  )
  expect_identical(found$target, rep(colnames(data$y), each = 3))
  expect_identical(found$space, rep(names(data$x), 4))
  small <- group_ridge_cv(data$x, data$y, control = ridge_control(memory = 1))
  expect_equal(partition_variance(small, data$new, data$new_y), found[1:4])
})

test_that("smaller models keep the folds, metric, rule, scaling, weights and kernels", {
  kernels <- list(rbf_kernel(), linear_kernel(), function(a, b) (1 + tcrossprod(a, b))^2)
  y <- replace(data$y, c(3, 70), NA)
  expect_partition(function(s) {
    multiple_kernel_ridge_cv(
      data$x[s], y,
      kernel = kernels[s], cv = rep(1:4, 15), metric = "correlation", rule = "one_se",
      scale = TRUE, weights = rep(0:2, 20)
    )
  }, data, weights = rep(1:2, 30))
  wide <- split_spaces(widths = c(70, 4, 30))
  expect_partition(function(s) {
    group_ridge_cv(wide$x[s], wide$y, per_target = FALSE, intercept = FALSE)
  }, wide)
})

test_that("smaller models keep the search, or the fixed penalties", {
  gammas <- rbind(c(1, 1, 1), c(1, 0.1, 3), c(0.2, 1, 0.5))
  expect_partition(function(s) {
    search <- search_grid(unique(gammas[, s, drop = FALSE]))
    without_edge_warning(group_ridge_cv(data$x[s], data$y, 10^(-1:3), search = search))
  }, data)
  start <- c(s1 = 0, s2 = -1, s3 = -2)
  expect_partition(function(s) {
    group_ridge_cv(data$x[s], data$y, search = search_gradient(rev(start[s])))
  }, data)
  expect_partition(function(s) group_ridge_fit(data$x[s], data$y, c(1, 30, 5)[s]), data)
})

test_that("smaller models keep a user's metric, or the likelihood", {
  neg_mae <- function(observed, predicted) -colMeans(abs(observed - predicted))
  expect_partition(function(s) group_ridge_cv(data$x[s], data$y, metric = neg_mae), data)
  data$x$s3 <- rep(letters[1:6], 10)
  data$new$s3 <- rep(letters[2:7], 10)
  for (average in c(FALSE, TRUE)) {
    expect_partition(function(s) ridge_reml(data$x[s], data$y, average = average), data)
  }
})

test_that("a given grid stands for the same penalties whatever the units of a space", {
  partition <- function(unit) {
    in_units <- function(x) replace(x, "s1", list(unit * x$s1))
    fit <- without_edge_warning(group_ridge_cv(in_units(data$x), data$y, 10^(-1:4)))
    partition_variance(fit, in_units(data$new), data$new_y)
  }
  expect_equal(partition(1e-4), partition(1))
})

test_that("what the covariates explain is no space's", {
  age <- cos(1:120)
  data$y <- data$y + 3 * age[1:60]
  data$new_y <- data$new_y + 3 * age[61:120]
  plain <- stats::lm.fit(cbind(1, age[1:60]), data$y)$coefficients
  expect_partition(
    function(s) group_ridge_cv(data$x[s], data$y, covariates = age[1:60]), data,
    covariates = age[61:120],
    null_score = model_score(cbind(1, age[61:120]) %*% plain, y = data$new_y)
  )
})

test_estimators("the variance can be partitioned", function(name, data) {
  y <- cbind(data$y, empty = NA)
  fit <- suppressWarnings(fit_with(name, data$x, y), classes = "manyridge_warning_empty_target")
  found <- expect_silent(partition_variance(fit, data$new, cbind(data$new_y, empty = 1:5)))
  expect_identical(is.na(found$unique), found$target == "empty")
  if (!name %in% several_names) {
    score <- model_score(fit, data$new, cbind(data$new_y, empty = 1:5))[1:3]
    means <- matrix(colMeans(data$y), 5, 3, byrow = TRUE)
    expect_equal(found$alone[1:3], unname(score))
    expect_equal(found$unique[1:3], unname(score - model_score(means, y = data$new_y)))
  }
})

test_that("saved fits are partitioned, and a fit without its data is refused", {
  cases <- readRDS(test_path("fixtures", "fits-v1-more.rds"))
  kept <- function(case) inherits(case$fit, "manyridge_fit") && !is.null(case$fit[["y"]])
  expect_gt(length(Filter(kept, cases)), 0)
  for (case in Filter(kept, cases)) {
    found <- partition_variance(case$fit, case[["new"]], case$new_y)
    score <- model_score(case$fit, case[["new"]], case$new_y)
    unscored <- rep(unname(is.na(score)), each = length(case$fit$kernels))
    expect_identical(is.na(found$unique), unscored)
  }
  bare <- group_ridge_cv(data$x, data$y, control = ridge_control(keep_data = FALSE))
  expect_refusal(partition_variance(bare, data$new, data$new_y), "no_data")
  fit <- group_ridge_cv(data$x, data$y)
  expect_refusal(partition_variance(fit, data$x, data$y), "training_rows")
})

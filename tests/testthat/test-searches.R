# The engine's score and gradient for each target of a fit, at any deltas.
validate_at <- function(fit, deltas, metric) {
  problem <- add_partial_variance(add_design(problem_of_fit(fit, seq_len(ncol(deltas)))))
  settings <- list(
    penalties = as_penalties(deltas),
    active = rep(TRUE, ncol(deltas)),
    metric = metric,
    gradient = TRUE,
    predictions = FALSE
  )
  validate_partition(problem, settings, NULL)
}

formula_scores <- function(d, deltas, metric = "r2", ...) {
  vapply(seq_len(ncol(d$y)), function(t) {
    gram <- Reduce(`+`, Map(`*`, lapply(d$x, tcrossprod), exp(deltas[, t])))
    formula_cv(gram, d$y[, t], 1, fold_splits(d$fold), ...)[[metric]]
  }, 0)
}

test_that("gradients agree with finite differences of the formula", {
  d <- simulate_spaces(40, c(4, 9, 6), targets = 2)
  d$y[c(3, 17), 2] <- NA
  weights <- stats::runif(40, 0.5, 2)
  covariates <- cbind(stats::rnorm(40), d$fold == 2)
  deltas <- matrix(stats::rnorm(6, -2), 3)
  for (metric in c("r2", "correlation")) {
    score <- function(at) {
      formula_scores(d, at, metric, terms = cbind(1, covariates), weights = weights)
    }
    expected <- t(vapply(
      1:3,
      function(s) {
        step <- 1e-4 * (seq_len(3) == s)
        (score(deltas + step) - score(deltas - step)) / 2e-4
      },
      numeric(2)
    ))
    for (path in engine_paths(
      method = c("leave_out", "per_split"),
      solver = c("cholesky", "iteration")
    )) {
      found <- with_path(path, {
        fit <- group_ridge_cv(
          d$x,
          d$y,
          1,
          search = search_grid(1:3),
          cv = d$fold,
          weights = weights,
          covariates = covariates
        )
        validate_at(fit, deltas, metric)
      })
      expect_close(found$scores, score(deltas))
      expect_close(found$gradient, expected)
    }
  }
})

test_that("the gradient search improves on each kind of start, and reports true scores", {
  d <- simulate_spaces(60, c(5, 10, 20))
  first <- group_ridge_cv(d$x, d$y, search = search_grid(c(1, 1, 1)), cv = d$fold)
  optimum <- stats::optim(first$deltas[, 1], function(at) {
    -formula_scores(list(x = d$x, y = d$y[, 1, drop = FALSE], fold = d$fold), cbind(at))
  }, method = "BFGS")
  for (start in list(first, first$deltas, search_grid(c(1, 1, 1)))) {
    fit <- group_ridge_cv(d$x, d$y, search = search_gradient(start), cv = d$fold)
    expect_true(all(fit$cv_score > first$cv_score))
    expect_gt(fit$cv_score[[1]], -optimum$value - 1e-3)
    expect_close(fit$cv_score, formula_scores(d, fit$deltas))
    expect_close(fit$cv_mse, formula_scores(d, fit$deltas, "mse"))
    expect_close(fitted(weighted_kernel_ridge_fit(d$x, d$y, fit$deltas)), fitted(fit))
  }
})

test_that("the gradient search shares its deltas when asked, and leaves a dropped space out", {
  d <- simulate_spaces(60, c(5, 10, 20))
  start <- c(0, -Inf, 0)
  fit <- group_ridge_cv(d$x, d$y, search = search_gradient(start), cv = d$fold, per_target = FALSE)
  expect_equal(unname(fit$deltas), matrix(fit$deltas[, 1], 3, 4))
  expect_identical(fit$deltas[[2, 1]], -Inf)
  expect_gt(mean(fit$cv_score), mean(formula_scores(d, matrix(start, 3, 4))))
  expect_close(fit$cv_score, formula_scores(d, fit$deltas))
})

test_that("a gradient search that is cut short warns, and is no worse than its start", {
  d <- simulate_spaces(60, c(5, 10, 20))
  start <- matrix(2, 3, 4)
  expect_warning(
    fit <- group_ridge_cv(d$x, d$y, search = search_gradient(start, max_iter = 1), cv = d$fold),
    class = "manyridge_warning_not_converged"
  )
  expect_true(all(fit$cv_score >= formula_scores(d, start) - 1e-12))
  expect_close(fit$cv_score, formula_scores(d, fit$deltas))
})

test_that("the default search finds the spaces that matter, from 2 to 20 of them", {
  for (spaces in c(2, 3, 4, 7, 20)) {
    d <- simulate_spaces(120, rep(6, spaces), targets = 3)
    fit <- group_ridge_cv(d$x, d$y, cv = d$fold)
    equal <- group_ridge_cv(d$x, d$y, cv = d$fold, search = search_random(1))
    expect_true(all(fit$cv_score >= equal$cv_score - 1e-9))
    expect_close(fit$cv_score, formula_scores(d, fit$deltas))
    for (t in 1:3) expect_true(which.max(fit$deltas[, t]) %in% (c(t, 2 * t) %% spaces + 1))
  }
})

test_that("the default search treats each target alone, and takes every metric and rule", {
  d <- simulate_spaces(50, c(5, 10, 20, 8), targets = 6)
  for (metric in c("r2", "neg_mse", "correlation")) {
    for (rule in c("best", "one_se")) {
      fit <- function(y, ...) group_ridge_cv(d$x, y, cv = d$fold, metric = metric, rule = rule, ...)
      together <- fit(d$y)
      expect_close(together$cv_score, formula_scores(d, together$deltas, metric))
      expect_equal(fit(d$y[, 4:5])$deltas, together$deltas[, 4:5])
      shared <- fit(d$y, per_target = FALSE)
      expect_close(shared$cv_score, formula_scores(d, matrix(shared$deltas[, 1], 4, 6), metric))
    }
  }
})

test_that("random candidates start from equal weights, follow the seed, and sum to 1", {
  shares <- withr::with_seed(1, draw_dirichlet(4, 2001, c(1e-3, 1)))
  expect_identical(shares, withr::with_seed(1, draw_dirichlet(4, 2001, c(1e-3, 1))))
  expect_equal(shares[, 1], rep(0.25, 4))
  expect_equal(colSums(shares), rep(1, 2001))
  # The variance of a share is (1 / 4) (3 / 4) / (4 concentration + 1).
  expect_equal(stats::var(c(shares[, seq(2, 2000, 2)])), 3 / 16 / 1.004, tolerance = 0.05)
  expect_equal(stats::var(c(shares[, seq(3, 2001, 2)])), 3 / 16 / 5, tolerance = 0.1)
})

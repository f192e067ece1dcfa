# One decomposition for all splits, on the shapes that strain it.

buffered_splits <- function(n, folds, buffer) {
  lapply(unname(split(seq_len(n), cut(seq_len(n), folds))), function(test) {
    list(train = setdiff(seq_len(n), (min(test) - buffer):(max(test) + buffer)), test = test)
  })
}

# A covariate that is 0 outside the third of ten splits of 60 rows and its buffer.
local_covariate <- function() cbind(replace(numeric(60), 12:19, 1:8))

test_that("a split's buffer is left out with its test rows", {
  alphas <- 10^(-1:2)
  splits <- buffered_splits(60, 10, 2)
  cases <- expand.grid(p = c(8, 80), metric = c("neg_mse", "correlation"), stringsAsFactors = FALSE)
  for (i in seq_len(nrow(cases))) {
    metric <- cases$metric[[i]]
    d <- simulate_space(60, cases$p[[i]])
    d$y[c(14, 19, 40), 2] <- NA
    for (z in list(NULL, local_covariate())) {
      fit <- with_path(list(leave_out = TRUE, shared_missing = TRUE), without_edge_warning(
        ridge_cv(d$x, d$y, alphas, cv = splits, metric = metric, covariates = z)
      ))
      expect_routes(fit, c("leave_out", "shared_missing"), absent = "per_split")
      terms <- cbind(rep(1, 60), z)
      expected <- formula_path(tcrossprod(d$x), d$y, alphas, splits, metric, terms = terms)
      expect_close(unname(fit$cv_path), expected, 1e-8)
    }
  }
})

test_that("the cost model shares a decomposition among buffered splits, but not short ones", {
  d <- simulate_space(120, 150)
  fit <- ridge_cv(d$x, d$y, cv = buffered_splits(120, 30, 2))
  expect_routes(fit, "leave_out", absent = "per_split")
  growing <- lapply(1:5 * 10, function(last) list(train = 1:last, test = last + 1:5))
  expect_routes(without_edge_warning(ridge_cv(d$x, d$y, cv = growing)), "per_split", "leave_out")
})

test_that("predictions and gradients leave a buffer out too", {
  splits <- buffered_splits(60, 10, 2)
  z <- local_covariate()
  for (width in c(4, 50)) {
    d <- simulate_spaces(60, c(width, width))
    both <- lapply(c(TRUE, FALSE), function(shared) {
      with_path(list(leave_out = shared), without_edge_warning({
        search <- search_gradient()
        fit <- group_ridge_cv(d$x, d$y, search = search, cv = splits, covariates = z)
        list(scores = fit$cv_score, predictions = cv_predict(fit))
      }))
    })
    expect_close(both[[1]]$scores, both[[2]]$scores, 1e-5)
    expect_close(both[[1]]$predictions, both[[2]]$predictions, 1e-3)
  }
})

test_that("leave-one-out needs one decomposition at every width around the rows", {
  n <- 40
  alphas <- 10^c(-8, -2, 1)
  completed <- 0
  cases <- expand.grid(spare = 0:3, covariates = c(0, 2))
  for (i in seq_len(nrow(cases))) {
    count <- cases$covariates[[i]]
    d <- simulate_space(n, n - count - cases$spare[[i]], targets = 2)
    z <- if (count > 0) matrix(stats::rnorm(n * count), n)
    fit <- without_edge_warning(
      ridge_cv(d$x, d$y, alphas, cv = "loo", metric = "neg_mse", covariates = z)
    )
    expect_routes(fit, "leave_out", absent = "per_split")
    completed <- completed + ("completion" %in% fit$routes)
    splits <- fold_splits(1:n)
    terms <- cbind(rep(1, n), z)
    expected <- formula_path(d$x, d$y, alphas, splits, "neg_mse", terms = terms, fit = feature_fit)
    expect_close(unname(fit$cv_path), expected, 1e-7)
  }
  expect_gt(completed, 0)
})

test_that("completion drops the directions that rounding adds beyond the rows", {
  alphas <- 10^(-4:0)
  splits <- fold_splits(rep(1:6, each = 4))
  for (seed in 1:10) {
    withr::local_seed(seed)
    x <- matrix(stats::rnorm(24 * 60), 24) * rep(c(1000, 1), 24 * c(24, 36))
    y <- matrix(stats::rnorm(48), 24)
    fit <- with_path(
      list(form = "primal", method = "leave_out", completion = TRUE),
      without_edge_warning(ridge_cv(x, y, alphas, cv = 6, metric = "neg_mse", intercept = FALSE))
    )
    expect_routes(fit, "leave_out")
    expected <- formula_path(tcrossprod(x), y, alphas, splits, "neg_mse", terms = matrix(0, 24, 0))
    expect_close(unname(fit$cv_path), expected, 1e-7)
  }
})

test_that("the banded filter keeps the scores of targets in any unit", {
  d <- simulate_space(600, 700, targets = 4)
  d$y <- d$y * rep(10^c(-60, 0, 0, 60), each = 600)
  alphas <- 10^seq(-2, 4, length.out = 20)
  run <- function(...) {
    with_path(list(leave_out = TRUE, ...), without_edge_warning(
      ridge_cv(d$x, d$y[, rep(1:4, 8)], alphas, cv = 10)
    ))
  }
  plain <- run(banded_filter = FALSE)
  splits <- fold_splits(rep(1:10, each = 60))
  expected <- formula_path(tcrossprod(d$x), d$y[, 2, drop = FALSE], alphas[8], splits, "r2")
  fit <- run()
  expect_routes(fit, "banded_filter")
  expect_lt(abs(fit$cv_path[8, 2] - expected), 1e-8)
  expect_identical(fit$alpha, plain$alpha)
})

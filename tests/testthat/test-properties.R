test_that("random problems agree with the formula on every path", {
  # MANYRIDGE_DRAWS=20000 runs a long search for failures.
  taken <- NULL
  for (seed in seq_len(as.integer(Sys.getenv("MANYRIDGE_DRAWS", "80")))) {
    gaps <- draw_gaps(seed)
    expect_lt(max(gaps), 1e-6, label = paste("draw", seed, names(which.max(gaps))))
    taken <- union(taken, attr(gaps, "routes"))
  }
  expect_routes(list(routes = taken), c(
    "primal", "leave_out", "per_split", "shared_missing", "own_rows", "banded_filter",
    "partial_fractions", "tridiagonal", "cholesky", "spectrum", "iteration"
  ))
})

test_that("permuting rows with their fold labels changes nothing", {
  d <- simulate_space(40, 12)
  order <- sample.int(40)
  fit <- ridge_cv(d$x, d$y, cv = d$fold)
  permuted <- ridge_cv(d$x[order, ], d$y[order, ], cv = d$fold[order])
  expect_close(permuted$cv_path, fit$cv_path, 1e-9)
  expect_close(coef(permuted), coef(fit), 1e-9)
})

test_that("the default grid is the same in the primal and the dual, and ignores covariates", {
  d <- simulate_space(30, 12)
  values <- svd(scale(d$x, scale = FALSE))$d^2
  for (form in c("primal", "dual")) {
    for (covariates in list(NULL, d$x[, 1] + stats::rnorm(30))) {
      alphas <- with_path(list(form = form), ridge_cv(d$x, d$y, covariates = covariates))$alphas
      expect_close(diff(log10(alphas)), rep(1 / 3, length(alphas) - 1))
      expect_close(max(alphas), 1e3 * max(values))
      expect_true(alphas[[1]] <= min(values) / 1e3 && alphas[[2]] > min(values) / 1e3)
    }
  }
})

test_that("targets whose squares underflow are refused, and merely tiny ones are not", {
  d <- simulate_space(30, 4)
  expect_error(ridge_cv(d$x, d$y * 1e-170), "too small", class = "manyridge_error_numeric")
  expect_equal(ridge_cv(d$x, d$y * 1e-120)$alpha, ridge_cv(d$x, d$y)$alpha)
})

single_control <- function(control = ridge_control()) replace(control, "precision", "single")

# The worst differences between two fits: in validation scores, and in predictions at equal
# penalties, relative to each target's standard deviation.
compare_precisions <- function(single, double, newdata, y, ...) {
  is_same <- colSums(as.matrix(single$deltas != double$deltas)) == 0
  errors <- as.matrix(predict(single, newdata, ...) - predict(double, newdata, ...))
  spreads <- apply(as.matrix(y), 2, stats::sd, na.rm = TRUE)
  scores <- c(single$cv_score - double$cv_score, single$cv_path - double$cv_path)
  c(
    score = max(abs(scores), 0, na.rm = TRUE),
    prediction = max(abs(t(errors) / spreads)[is_same, ], 0), changed = mean(!is_same)
  )
}

expect_single_matches <- function(estimator, x, y, ..., is_rounded = TRUE, label = NULL) {
  single <- estimator(x, y, ..., control = single_control())
  double <- estimator(x, y, ...)
  expect_identical("single_precision" %in% single$routes, is_rounded, label = label)
  expect_routes(double, absent = "single_precision")
  gaps <- compare_precisions(single, double, x, y, covariates = list(...)$covariates)
  expect_lt(max(gaps[c("score", "prediction")]), 1e-4, label = label)
  expect_lt(gaps[["changed"]], 0.05, label = label)
  invisible(list(single = single, double = double))
}

test_that("random problems agree between the precisions", {
  skip_without_sgemm()
  rounded_count <- 0
  for (seed in seq_len(as.integer(Sys.getenv("MANYRIDGE_DRAWS", "80")))) {
    problem <- draw_problem(seed)
    if (problem$metric == "neg_mse") problem$metric <- "r2"
    search <- if (length(problem$x) > 1 && seed %% 2 == 0) list(search = search_adaptive())
    fit_draw <- function() do.call(draw_fit, c(list(problem), search))
    double <- with_path(problem$path, fit_draw())
    problem$options$control <- single_control(problem$options$control)
    single <- with_path(c(problem$path, single_precision = TRUE), fit_draw())
    arguments <- draw_arguments(problem)
    gaps <- compare_precisions(
      single, double, arguments$x, problem$y,
      covariates = arguments$covariates
    )
    expect_lt(max(gaps[c("score", "prediction")]), 1e-4, label = paste("draw", seed))
    rounded_count <- rounded_count + "single_precision" %in% single$routes
  }
  expect_gt(rounded_count, 15)
})

test_that("tall data and the default search take single precision by themselves", {
  skip_without_sgemm()
  d <- simulate_spaces(500, 60, targets = 400)
  expect_single_matches(ridge_cv, d$x[[1]], d$y, label = "tall")
  d <- simulate_spaces(200, c(250, 220), targets = 300)
  expect_single_matches(group_ridge_cv, d$x, d$y, label = "search")
})

test_that("the range of a float does not limit the units of `x` and `y`", {
  skip_without_sgemm()
  d <- simulate_spaces(500, 60, targets = 400)
  y <- d$y * rep(c(1e-60, 1, 1e60, 1e3), each = 500)
  expect_single_matches(ridge_cv, d$x[[1]] * 1e5, y, label = "targets")
  expect_single_matches(ridge_cv, d$x[[1]] * 1e30, y, is_rounded = FALSE, label = "features")
})

test_that("an error that is a small difference of large sums keeps its digits", {
  skip_without_sgemm()
  withr::local_seed(3)
  x <- matrix(stats::rnorm(600 * 80), 600)
  noise <- rep(c(0.3, 1e-4), each = 600 * 200)
  y <- x %*% matrix(stats::rnorm(80 * 400), 80) + noise * stats::rnorm(600 * 400)
  fits <- lapply(list(single_control(), ridge_control()), function(control) {
    suppressWarnings(ridge_cv(x, y, 10^(-3:3), control = control))
  })
  expect_routes(fits[[1]], "single_precision")
  expect_lt(max(abs(fits[[1]]$cv_mse / fits[[2]]$cv_mse - 1)), 2e-3)
})

test_that("targets that covariates nearly determine fall back to double precision", {
  skip_without_sgemm()
  for (widths in list(60, c(250, 220))) {
    d <- simulate_spaces(if (length(widths) == 1) 500 else 200, widths, targets = 900)
    covariates <- cbind(age = stats::rnorm(nrow(d$y)))
    y <- d$y + covariates %*% rep(c(0, 80, 1e5), c(600, 150, 150))
    expect_single_matches(group_ridge_cv, d$x, y, covariates = covariates, label = toString(widths))
  }
})

test_that("ill-conditioned designs and kernels keep the accuracy", {
  skip_without_sgemm()
  withr::local_seed(5)
  x <- matrix(stats::rnorm(400 * 60), 400) %*% exp(-outer(1:60, 1:60, "-")^2 / 8)
  y <- x %*% matrix(stats::rnorm(60 * 200), 60) + 1e-2 * stats::rnorm(400 * 200)
  expect_single_matches(ridge_cv, x, y, 10^(-7:3), is_rounded = FALSE, label = "collinear")
  spaces <- list(x[1:200, 1:2], x[1:200, 30:31])
  y <- sin(spaces[[1]] %*% matrix(stats::runif(400), 2)) + 1e-3 * stats::rnorm(200 * 200)
  fits <- lapply(list(single_control(), ridge_control()), function(control) {
    multiple_kernel_ridge_cv(spaces, y, kernel = rbf_kernel(), control = control)
  })
  gaps <- compare_precisions(fits[[1]], fits[[2]], list(x[201:400, 1:2], x[201:400, 30:31]), y)
  expect_lt(max(gaps[c("score", "prediction")]), 1e-4)
})

test_that("single precision is a request: without sgemm or a gain, the fit is the double one", {
  d <- simulate_space(30, 5)
  fit <- ridge_cv(d$x, d$y, control = ridge_control(precision = "single"))
  expect_routes(fit, absent = "single_precision")
  expect_identical(coef(fit), coef(ridge_cv(d$x, d$y)))
  expect_error(ridge_control(precision = "half"), "precision", class = "manyridge_error_argument")
})

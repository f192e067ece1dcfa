# test-messages.R has the wording. Here, each refusal and warning is put to every estimator.

test_estimators("unusable data are refused", function(name, data) {
  fit <- function(x = data$x, y = data$y, ...) fit_with(name, x, y, ...)
  n <- nrow(data$x)
  expect_refusal(fit(replace(data$x, cbind(4:6, 3), c(NaN, NA, Inf))), "missing", "3 missing")
  expect_refusal(fit(y = replace(data$y, cbind(4, 2), -Inf)), "missing")
  expect_refusal(fit(data.frame(data$x, site = "a")), "type")
  expect_refusal(fit(y = data.frame(data$y, site = gl(2, n / 2))), "type")
  expect_refusal(fit(y = t(data$y)), "shape")
  expect_refusal(fit(`rownames<-`(data$x, 1:n), `rownames<-`(data$y, n:1)), "names")
  expect_refusal(fit(weights = c(-1, rep(1, n - 1))), "weights")
  expect_refusal(fit(intercpt = FALSE), "argument")
  expect_refusal(predict(fit(), data$new[, -2]), "names")
  expect_refusal(fit(alpha = 0), "alpha")
}, wide = FALSE)

test_estimators("unusable splits and grids are refused", function(name, data) {
  fit <- function(...) fit_with(name, data$x, data$y, ...)
  expect_refusal(fit(alphas = c(1, -1)), "alpha")
  for (cv in list(rep("a", nrow(data$x)), 31, list(list(train = 1:10, test = 10:12)))) {
    expect_refusal(fit(cv = cv), "cv")
  }
  expect_refusal(fit(cv = list(list(train = 1:10, test = 11:20)), rule = "one_se"), "cv")
  expect_refusal(fit(cv = "loo", metric = "correlation"), "cv")
}, tuned_names, wide = FALSE)

test_estimators("spaces whose rows disagree are refused", function(name, data) {
  x <- `rownames<-`(data$x, seq_len(nrow(data$x)))
  fit <- function(other) fit_with(name, list(x, other), data$y, groups = NULL)
  expect_refusal(fit(x[-1, ]), "shape")
  expect_refusal(fit(x[rev(rownames(x)), ]), "names")
}, several_names, wide = FALSE)

test_estimators("a precomputed kernel must be square and symmetric", function(name, data) {
  fit <- function(x) {
    extra <- if (name == "weighted_kernel_ridge_fit") list(deltas = 0)
    if (name == "kernel_ridge_fit") extra <- list(alpha = 1)
    do.call(name, c(list(x, data$y, kernel = precomputed_kernel()), extra))
  }
  expect_refusal(fit(data$x), "kernel", "square")
  expect_refusal(fit(replace(tcrossprod(data$x), 2, 99)), "kernel", "symmetric")
}, grep("kernel", estimator_names, value = TRUE), wide = FALSE)

test_that("a kernel on too many rows is refused, where a linear model fits", {
  x <- matrix(sin(1:1e5), 5e4)
  for (name in grep("kernel", estimator_names, value = TRUE)) {
    expect_refusal(fit_with(name, x, x[, 1]), "size")
  }
  expect_gt(kernel_ridge_cv(x, x[, 1])$cv_score, 0.99)
})

test_estimators("a grid that stops short gives one warning", function(name, data) {
  y <- data$x[, 1:3] + data$y / 100
  with_one_warning("grid_edge", fit_with(name, data$x, y, alphas = c(30, 100)))
  noise <- withr::with_seed(2, matrix(stats::rnorm(10 * nrow(y)), nrow(y)))
  expect_silent(fit <- fit_with(name, data$x, noise, alphas = 10^(-6:8)))
  expect_true(any(exp(fit$deltas) < 1e-6))
}, tuned_names)

test_estimators("a search that stops short warns, and reports true scores", function(name, data) {
  search <- search_gradient(c(-6, -6), max_iter = 1)
  fit <- with_one_warning("not_converged", fit_with(name, data$x, data$y, search = search))
  expect_formula(fit, data$x, data$y)
}, intersect(tuned_names, several_names))

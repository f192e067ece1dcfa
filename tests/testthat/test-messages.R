x <- simulate_data(12, 3)$x
y <- simulate_data(12, 3)$y
spaces <- list(a = x[, 1:2], b = x[, 3])
named <- `rownames<-`(x, letters[1:12])
site <- data.frame(site = rep(c("north", "south"), 6))

test_that("mistaken arguments are explained", {
  expect_snapshot({
    refusal(ridge_fit(x, y), "argument")
    refusal(ridge_fit(x, y, 1, TRUE), "argument")
    refusal(ridge_fit(x, y, 1, covariate = site), "argument")
    refusal(ridge_fit(x, y, lambda = 1), "argument")
    refusal(ridge_cv(x, y, threads = 1), "argument")
    refusal(ridge_cv(x, y, family = "gaussian"), "argument")
    refusal(ridge_cv(x, y, scale = "yes"), "argument")
    refusal(ridge_cv(x, y, metric = "mse"), "argument")
    refusal(ridge_cv(x, y, control = list(threads = 1)), "argument")
    refusal(ridge_control(memory = "2GB"), "argument")
    refusal(ridge_control(threads = 0), "argument")
  })
})

test_that("unusable features are explained", {
  expect_snapshot({
    refusal(ridge_cv(replace(named, c(14, 30), c(NA, Inf)), y), "missing")
    refusal(ridge_cv(cbind(x, site), y), "type")
    refusal(ridge_cv(as.matrix(site), y), "type")
    refusal(ridge_cv(as.Date("2020-01-01") + 1:12, y), "type")
    refusal(ridge_cv(u ~ f1, y), "type")
    refusal(ridge_cv(x[, 0], y), "shape")
    refusal(ridge_cv(x * 1e200, y), "numeric")
    refusal(kernel_ridge_cv(x * 1e100, y, kernel = polynomial_kernel()), "numeric")
    refusal(ridge_cv(spaces, y), "shape")
    refusal(group_ridge_cv(list(), y), "shape")
    refusal(group_ridge_cv(list(a = x, a = x), y), "names")
    refusal(group_ridge_cv(spaces, y, groups = 1:3), "argument")
    refusal(group_ridge_cv(x, y, groups = 1:2), "shape")
    refusal(group_ridge_cv(x, y, groups = c(1, NA, 2)), "missing")
    refusal(kernel_ridge_cv(1:5e4, 1:5e4, kernel = rbf_kernel()), "size")
  })
})

test_that("unusable targets, weights and covariates are explained", {
  expect_snapshot({
    refusal(ridge_cv(x, replace(y, 15, Inf)), "missing")
    refusal(ridge_cv(x, y * 1e200), "numeric")
    refusal(ridge_cv(x, y[, 0]), "shape")
    refusal(ridge_cv(x, y[1:10, ]), "shape")
    refusal(ridge_cv(x, t(y)), "shape")
    refusal(ridge_cv(named, named[12:1, ]), "names")
    refusal(ridge_cv(x, y, weights = 1:3), "shape")
    refusal(ridge_cv(x, y, weights = -1:10), "weights")
    refusal(ridge_cv(x, y, weights = numeric(12)), "weights")
    refusal(ridge_cv(x, y, covariates = ~site), "type")
    refusal(ridge_cv(x, y, covariates = data.frame(age = c(1:11, NA))), "missing")
    refusal(ridge_cv(x, y, covariates = data.frame(z = complex(12))), "type")
  })
})

test_that("unusable penalties and searches are explained", {
  denormal <- 2^-1070
  expect_snapshot({
    refusal(ridge_fit(x, y, 0), "alpha")
    refusal(ridge_fit(x, y, NA), "argument")
    refusal(ridge_fit(x, y, 1:2), "shape")
    refusal(ridge_fit(x, y, denormal), "alpha")
    refusal(ridge_cv(x, y, alpha = 0), "alpha")
    refusal(group_ridge_fit(spaces, y, c(a = 1, c = 2)), "names")
    refusal(weighted_kernel_ridge_fit(spaces, y, c(1, 1000)), "alpha")
    refusal(weighted_kernel_ridge_fit(spaces, y, c(1, NA)), "missing")
    refusal(group_ridge_cv(spaces, y, search = "random"), "argument")
    refusal(search_grid(c(-2, 1)), "argument")
    refusal(group_ridge_cv(spaces, y, search = search_gradient(), rule = "one_se"), "argument")
    refusal(
      group_ridge_cv(spaces, y, search = search_gradient(matrix(1:6, 2)), per_target = FALSE),
      "argument"
    )
  })
})

test_that("unusable splits are explained", {
  split <- list(train = 1:6, test = 7:12)
  expect_snapshot({
    refusal(ridge_cv(x, y, cv = 1), "cv")
    refusal(ridge_cv(x, y, cv = 20), "cv")
    refusal(ridge_cv(x, y, cv = 1:5), "cv")
    refusal(ridge_cv(x, y, cv = c(1:11, NA)), "cv")
    refusal(ridge_cv(x, y, cv = list()), "cv")
    refusal(ridge_cv(x, y, cv = list(1:6, 7:12)), "cv")
    refusal(ridge_cv(x, y, cv = list(list(train = 0:5, test = 6:11))), "cv")
    refusal(ridge_cv(x, y, cv = list(split, list(train = 1:7, test = 7:12))), "cv")
    refusal(ridge_cv(x, y, cv = list(split), weights = rep(0:1, each = 6)), "cv")
    refusal(ridge_cv(x, y, cv = list(split), rule = "one_se"), "cv")
    refusal(ridge_cv(x, y, cv = 6, metric = "correlation"), "cv")
  })
})

test_that("an rset for other data is explained", {
  skip_if_not_installed("rsample")
  rset <- withr::with_seed(1, rsample::vfold_cv(data.frame(a = 1:20), 2))
  expect_snapshot(refusal(ridge_cv(x, y, cv = rset), "cv"))
})

test_that("mistakes in using a fit are explained", {
  fit <- ridge_fit(x, y, 1)
  banded <- group_ridge_fit(spaces, y, 1:2, covariates = site)
  bare <- ridge_cv(x, y, control = ridge_control(keep_data = FALSE))
  expect_snapshot({
    refusal(predict(fit, x[, 1, drop = FALSE]), "names")
    refusal(predict(fit, unname(x)[, 1:2]), "shape")
    refusal(predict(fit, x[, c(1, 1:3)]), "names")
    refusal(predict(fit, x, covariates = site), "argument")
    refusal(predict(fit, x, targets = "z"), "names")
    refusal(coef(ridge_fit(x, y[, 1], 1), targets = "z"), "names")
    refusal(predict(fit, x, targets = 4), "names")
    refusal(predict(fit, x, targets = TRUE), "argument")
    refusal(predict(banded, x), "shape")
    refusal(predict(banded, spaces["a"]), "names")
    refusal(predict(banded, spaces), "argument")
    refusal(predict(banded, covariates = site), "argument")
    refusal(predict(banded, spaces, covariates = rep("west", 12)), "names")
    refusal(model_score(fit, x, y[, 1]), "shape")
    refusal(model_score(fit, x, y, "neg_mse", split = TRUE), "argument")
    refusal(model_score(list(x), y), "argument")
    refusal(coef(kernel_ridge_fit(x, y, 1, kernel = rbf_kernel()), "primal"), "kernel")
    refusal(cv_predict(fit), "argument")
    refusal(cv_predict(bare), "no_data")
    refusal(fitted(bare), "no_data")
    refusal(coef(replace(fit, "format_version", 99L)), "version")
  })
})

test_that("faults of storage are explained", {
  skip_on_os("windows")
  stored <- local_big_matrix(x)
  coefs <- local_big_matrix(matrix(0, 3, 3))
  into <- function(coefs) ridge_control(coef_into = coefs)
  fit <- ridge_fit(x, y, 1, control = into(coefs))
  square <- bigmemory::sub.big.matrix(stored, 1, 3)
  expect_snapshot(transform = function(lines) sub("'[^']*values.bin'", "<file>", lines), {
    refusal(ridge_fit(x, y, 1, control = into(matrix(0, 3, 3))), "storage")
    refusal(ridge_fit(x, y, 1, control = into(stored)), "shape")
    refusal(ridge_fit(x, stored, 1, control = into(square)), "storage")
    refusal(ridge_fit(x, unserialize(serialize(stored, NULL)), 1), "storage")
    refusal(residuals(ridge_fit(x, unfiled_big_matrix(y), 1)), "no_data")
    coefs[, 1] <- 0
    refusal(coef(fit), "storage")
    writeBin(1, big_matrix_path(coefs))
    refusal(coef(fit), "storage")
    unlink(big_matrix_path(coefs))
    refusal(coef(fit), "storage")
  })
})

test_that("failures outside R's checks are explained", {
  skip_on_os("windows")
  expect_snapshot(transform = function(lines) sub("may use .*", "may use <less>.", lines), {
    refusal(fail_native("memory", 3e10), "size")
    refusal(fail_native("numeric", 7), "numeric")
    refusal(abort_failed_partition(NULL), "worker")
    refusal(check_result_size(1e9, 1e6), "size")
  })
})

test_that("warnings say what happened", {
  expect_snapshot({
    warning_of(ridge_cv(x, cbind(y, empty = NA)))
    warning_of(ridge_cv(x, x, alphas = c(10, 100)))
    warning_of(kernel_ridge_cv(x, y, kernel = sigmoid_kernel()))
    warning_of(multiple_kernel_ridge_cv(spaces, y, kernel = list(rbf_kernel(), sigmoid_kernel())))
    warning_of(group_ridge_cv(spaces, y, search = search_gradient(c(-5, -5), max_iter = 1)))
  })
})

test_that("an error names the function that the user called", {
  expect_identical(rlang::call_name(expect_refusal(ridge_cv(x, y, cv = 1), "cv")$call), "ridge_cv")
})

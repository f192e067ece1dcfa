# A class that stores ten times its values, and -99 for a missing one.
tenths <- function(x) structure(replace(10 * x, is.na(x), -99), class = "tenths")
.S3method("as.double", "tenths", function(x, ...) as.vector(unclass(x)) / 10)
.S3method("is.na", "tenths", function(x) unclass(x) == -99)

test_estimators("a classed object is read through its own methods", function(name, data) {
  n <- nrow(data$x)
  y <- replace(data$y, 3, NA)
  weights <- rep_len(1:2, n)
  expected <- fit_with(name, data$x, y, weights = weights, covariates = sin(1:n))
  fit <- fit_with(name, tenths(data$x), tenths(y),
    weights = tenths(weights), covariates = tenths(sin(1:n))
  )
  new <- as.data.frame(data$new)
  new[[2]] <- tenths(new[[2]])
  for (form in list(new, tenths(data$new[, 4:1]))) {
    found <- predict(fit, form, covariates = 1:5)
    expect_equal(found, predict(expected, data$new, covariates = 1:5))
  }
}, wide = FALSE)

test_that("codes that nothing converts are refused with the way out", {
  y <- sin(1:6)
  expect_refusal(ridge_fit(structure(matrix(as.raw(1:6)), class = "calls"), y, 1), "type", "Load")
  expect_refusal(ridge_fit(structure(1:6 * 5e-324, class = "bits"), y, 1), "type", "Load")
  expect_refusal(ridge_fit(1:6, structure(y, class = "survey", absent = 0), 1), "type", "Load")
  expect_refusal(ridge_fit(data.frame(a = paste(y)), y, 1), "type", "as.numeric")
  box <- methods::setClass("Box", methods::representation(x = "matrix"), where = environment())
  expect_refusal(ridge_fit(box(x = diag(6)), y, 1), "type", "assay")
})

test_that("a time covariate is converted to the fit's unit, or refused", {
  data <- simulate_data(20)
  hours <- as.difftime(1:20, units = "hours")
  fit <- ridge_fit(data$x, data$y, 1, covariates = hours)
  expect_equal(predict(fit, data$x, covariates = `units<-`(hours, "days")), fitted(fit))
  days <- as.Date("2020-01-01") + 1:20
  fit <- ridge_fit(data$x, data$y, 1, covariates = days)
  expect_equal(predict(fit, data$x, covariates = days), fitted(fit))
  expect_refusal(predict(fit, data$x, covariates = as.POSIXct(days)), "type", "Date")
})

test_estimators("a covariate may have a gap on a row that is not fitted", function(name, data) {
  n <- nrow(data$x)
  covariates <- data.frame(age = c(NA, Inf, sin(3:n)), site = c("z", NA, rep_len(1:2, n - 2)))
  y <- data$y
  y[1, ] <- NA
  weights <- replace(rep(1, n), 2, 0)
  fit <- fit_with(name, data$x, y, covariates = covariates, weights = weights, scale = TRUE)
  rest <- -(1:2)
  expected <- fit_with(name, data$x[rest, ], y[rest, ],
    covariates = covariates[rest, ], scale = TRUE
  )
  expect_close(fitted(fit)[rest, ], fitted(expected))
  expect_equal(fit$cv_score, expected$cv_score)
  y[1, 1] <- 0
  expect_refusal(fit_with(name, data$x, y, covariates = covariates, weights = weights), "missing")
})

test_that("covariates that use up the rows, or each training set, are refused by name", {
  data <- simulate_data(20)
  covariates <- data.frame(age = sin(1:20), id = letters[1:20])
  expect_refusal(ridge_fit(data$x, data$y, 1, covariates = covariates), "rank", '"id"')
  covariates$id <- letters[c(1:10, 1:10)]
  expect_refusal(ridge_cv(data$x, data$y, covariates = covariates, cv = 2), "rank", "training set")
  expect_s3_class(ridge_fit(data$x, data$y, 1, covariates = covariates), "manyridge_fit")
})

test_that("a column that is constant but for rounding is constant", {
  data <- simulate_data(30)
  rounded <- rep_len(c(0.3, 0.1 + 0.2), 30)
  for (kernel in list(linear_kernel(), rbf_kernel(), polynomial_kernel(), cosine_kernel())) {
    fit <- function(x) kernel_ridge_cv(x, data$y, kernel = kernel, scale = TRUE)
    on_new <- function(x) predict(fit(x), unname(cbind(data$new, 0.3 + 1e-12)))
    expect_close(on_new(cbind(data$x, rounded)), on_new(cbind(data$x, 0.3)))
    expect_close(fitted(fit(cbind(rounded, 0.1)))[1, ], colMeans(data$y))
  }
})

test_that("a standard deviation has no jump in the weights, and counts a weight of 2 twice", {
  spread <- function(x, weights) column_summary(cbind(x), weights, "x", new_job())$sd
  x <- sin(1:20)
  for (total in c(0.01, 1.99, 2.01, 20)) expect_equal(spread(x, rep(total / 20, 20)), sd(x))
  expect_equal(spread(x, c(2, rep(0.01, 19))), spread(x[c(1, 1:20)], c(1, 1, rep(0.01, 19))))
})

test_that("a factor inside a time series is its labels, and not its codes", {
  skip_if_not_installed("zoo")
  data <- simulate_data(20)
  run <- factor(rep(c("c", "a", "d", "b"), 5), c("d", "c", "b", "a"))
  series <- zoo::zoo(run)
  fit <- function(covariates) ridge_fit(data$x, data$y, 1, covariates = covariates)
  expect_equal(coef(fit(series)), coef(fit(run)))
  expect_equal(coef(fit(list(run = series))), coef(fit(list(run = run))))
  expect_equal(predict(fit(run), data$x, covariates = series), fitted(fit(run)))
  expect_equal(scale_runs(data$x, series), scale_runs(data$x, run))
  expect_equal(coef(ridge_fit(series, data$y, 1)), coef(ridge_fit(run, data$y, 1)))
  expect_equal(coef(ridge_fit(data$x, series, 1)), coef(ridge_fit(data$x, run, 1)))
})

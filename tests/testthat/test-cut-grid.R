# Many lags of a smooth series, a target that follows one of them, and one that follows what is left
# of the series after so many differences.
smooth_lags <- function(differences = 12) {
  set.seed(1)
  series <- c(stats::filter(rnorm(1500), dnorm(-20:20, sd = 3), circular = TRUE))
  x <- add_delays(series, 0:29)[-(1:30), ]
  rough <- x[, 0:differences + 1] %*% (choose(differences, 0:differences) * (-1)^(0:differences))
  list(x = x, y = scale(cbind(x[, 5], rough)) + rnorm(2 * nrow(x)))
}

cut_and_whole <- function(x, y, ...) {
  lapply(c(cut = TRUE, whole = FALSE), function(cut) {
    with_path(list(cut_grid = cut), ridge_cv(x, y, ...))
  })
}

test_that("the default grid stops short of alphas that could fit only noise, to the same fit", {
  d <- smooth_lags()
  for (covariates in list(NULL, data.frame(time = seq_len(nrow(d$x))))) {
    fits <- cut_and_whole(d$x, d$y[, 1], covariates = covariates)
    expect_routes(fits$cut, "cut_grid", "decorrelate")
    expect_routes(fits$whole, "decorrelate", "cut_grid")
    kept <- length(fits$cut$alphas)
    expect_close(log(fits$cut$alphas), log(tail(fits$whole$alphas, kept)), 1e-9)
    expect_close(fits$cut$cv_path, tail(fits$whole$cv_path, kept), 1e-6)
    expect_same_fit(fits$cut, fits$whole)
  }
})

test_that("a target in the weak directions, or in a column of small units, gets the whole grid", {
  d <- smooth_lags()
  fits <- cut_and_whole(d$x, d$y)
  expect_routes(fits$cut, "decorrelate", "cut_grid")
  expect_gt(fits$cut$cv_score[[2]], 0.4)
  expect_same_fit(fits$cut, fits$whole)
  hidden <- rnorm(nrow(d$x))
  for (column in list(1e-9 * hidden, d$x[, 1] + 1e-7 * hidden)) {
    fit <- cut_and_whole(cbind(d$x, column), d$y[, 1] + 3 * hidden)$cut
    expect_routes(fit, absent = "cut_grid")
    expect_gt(fit$cv_score, 0.8)
  }
})

test_that("few targets on turned features are scored as their residuals score them", {
  d <- smooth_lags()
  for (metric in c("r2", "correlation")) {
    fits <- lapply(c(TRUE, FALSE), function(few) {
      path <- list(tridiagonal = few, leave_out = FALSE, partial_fractions = few)
      with_path(path, ridge_cv(d$x, d$y, metric = metric))
    })
    expect_routes(fits[[1]], c("decorrelate", "graded_eigen"))
    expect_close(fits[[1]]$cv_path, fits[[2]]$cv_path, 1e-6)
  }
})

# Two populations, and a target for each of all rows, the first population, and scattered rows.
simulate_populations <- function() {
  set.seed(4)
  x <- matrix(rnorm(90 * 12), 90) + 2 * (1:90 > 55)
  wide <- matrix(rnorm(90 * 110), 90) + (1:90 > 55)
  cage <- factor(sample(15, 90, TRUE))
  y <- simulate_traits(list(x, wide), c(1, 1), 3) + rnorm(15)[cage]
  y[56:90, 2] <- NA
  y[sample(90, 20), 3] <- NA
  list(x = x, wide = wide, cage = cage, y = y, weights = rexp(90) + 0.3)
}

fit_components <- function(..., targets = NULL) {
  fit <- suppressWarnings(ridge_reml(...), classes = "manyridge_warning_autocorrelated")
  as.matrix(variance_components(fit, targets = targets)[-(1:2)])
}

test_that("shares do not depend on the unit of the weights", {
  d <- simulate_populations()
  for (x in list(d$x, d$wide, d[c("x", "cage")], d[c("wide", "x", "cage")])) {
    for (average in c(FALSE, TRUE)) {
      results <- lapply(c(1e-4, 1e3), function(unit) {
        fit_components(x, d$y, weights = unit * d$weights, average = average)[, -1]
      })
      expect_equal(results[[1]], results[[2]], tolerance = 1e-4)
    }
  }
})

test_that("a target with NA rows has the components of the fit without those rows", {
  d <- simulate_populations()
  models <- list(
    list(x = d["x"]), list(x = d["wide"], scale = FALSE), list(x = d["x"], intercept = FALSE),
    list(x = d[c("x", "cage")]), list(x = d[c("wide", "x", "cage")]),
    list(x = d["x"], kernel = rbf_kernel(5)), list(x = d["x"], kernel = polynomial_kernel(2))
  )
  for (model in models) {
    for (average in c(FALSE, TRUE)) {
      fit_rows <- function(rows, y, ...) {
        model$x <- lapply(model$x, function(x) if (is.factor(x)) x[rows] else x[rows, ])
        given <- list(y = y, weights = d$weights[rows], average = average, ...)
        do.call(fit_components, c(model, given))
      }
      expected <- fit_rows(1:55, d$y[1:55, 2])
      expect_equal(fit_rows(1:90, d$y[, 2]), expected, tolerance = 1e-3)
      expect_equal(fit_rows(1:90, d$y, targets = 2), expected, tolerance = 1e-3)
    }
  }
})

test_that("targets that share the quadrature nodes keep their own prior", {
  d <- simulate_populations()
  y <- cbind(d$y[, 2], replicate(9, replace(d$y[, 1], sample(90, 3), NA)))
  expected <- fit_components(list(x = d$x[1:55, ], cage = d$cage[1:55]), y[1:55, 1], average = TRUE)
  actual <- fit_components(d[c("x", "cage")], y, average = TRUE, targets = 1)
  expect_equal(actual[, "share"], expected[, "share"], tolerance = 0.005)
})

test_that("a kernel through inducing points has its size on the target's rows", {
  d <- simulate_populations()
  fit <- ridge_reml(d$x, d$y[, 2], kernel = rbf_kernel(5), n_inducing = 20)
  cross <- kernel_matrix(rbf_kernel(5), d$x[1:55, ], d$x[fit$inducing$x, ])
  gram <- cross %*% solve(kernel_matrix(rbf_kernel(5), d$x[fit$inducing$x, ]), t(cross))
  expected <- fit_components(gram, d$y[1:55, 2], kernel = precomputed_kernel())
  expect_equal(variance_components(fit)$share, unname(expected[, "share"]), tolerance = 1e-4)
})

test_that("a model that is not identified is refused by name", {
  d <- simulate_populations()
  expect_unidentified <- function(pattern, ...) {
    expect_error(ridge_reml(...), pattern, class = "manyridge_error_unidentified")
  }
  expect_unidentified('"id".*one row per level', list(x = d$x, id = factor(1:90)), d$y)
  expect_unidentified("identity", 3 * diag(90) + 1, d$y, kernel = precomputed_kernel())
  expect_unidentified('"a" and "b"', list(a = d$wide, x = d$x, b = 2 * d$wide + 1), d$y)
  expect_unidentified('"a" and "b"', list(a = d$cage, b = d$cage), d$y, weights = d$weights)
  pairs <- gl(45, 2)
  y <- matrix(rnorm(90 * 40), 90, dimnames = list(NULL, paste0("t", 1:40)))
  y[cbind(c(sample(90, 40), sample(90, 40)), 1:40)] <- NA
  y[c(TRUE, FALSE), 7] <- NA
  y[1:60, 8] <- NA
  expect_unidentified('"t7"', list(pair = pairs), y)
  # Unequal weights tell a row's own effect from its residual.
  expect_true(ridge_reml(list(id = factor(1:90)), d$y[, 1], weights = d$weights)$converged)
})

test_that("a symmetric matrix with the same row and column names is not silently features", {
  d <- simulate_populations()
  y <- d$y[, 1]
  gram <- tcrossprod(d$wide) / 110
  dimnames(gram) <- rep(list(paste0("s", 1:90)), 2)
  for (estimator in list(ridge_reml, kernel_ridge_cv, multiple_kernel_ridge_cv)) {
    expect_message(fit <- estimator(gram, y), class = "manyridge_message_kernel")
    expect_equal(fitted(fit), fitted(estimator(gram, y, kernel = precomputed_kernel())))
    linear <- expect_silent(estimator(gram, y, kernel = linear_kernel()))
    expect_equal(unname(fitted(linear)), fitted(estimator(unname(gram), y)))
  }
  fit <- suppressMessages(ridge_reml(list(kinship = gram, x = d$x, cage = d$cage), y))
  expect_identical(unname(sapply(fit$kernels, `[[`, "kind")), c("precomputed", "linear", "linear"))
  expect_equal(
    nested_cv(ridge_reml, gram, y)$score,
    nested_cv(ridge_reml, gram, y, kernel = precomputed_kernel())$score
  )
  expect_symmetric <- function(call) expect_warning(call, class = "manyridge_warning_symmetric")
  expect_symmetric(ridge_cv(gram, y))
  expect_symmetric(group_ridge_fit(list(d$x, gram), y, 1))
  expect_symmetric(kernel_ridge_fit(as.matrix(dist(d$x)), y, 1))
  expect_symmetric(gp_cca_fit(list(d$x, gram)))
  expect_silent(ridge_fit(replace(gram, 2, 9), y, 1))
})

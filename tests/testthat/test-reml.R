test_that("the variances maximise the likelihood, and the fit is ridge at their ratios", {
  for (seed in 1:16) {
    case <- draw_mixed_model(seed)
    fit <- reml_of(case)
    expect_true(all(fit$converged))
    grams <- lapply(case$x, tcrossprod)
    for (t in 1:3) {
      variances <- fit$reml$variances[, t]
      given <- list(grams, case$y[, t], variances, case$terms, case$weights)
      expect_lt(abs(do.call(formula_reml, given)$value - logLik(fit)[[t]]), 1e-4)
      expect_gt(logLik(fit)[[t]], do.call(formula_reml_maximum, given) - 1e-3)
    }
    known <- group_ridge_fit(
      case$x, case$y, fit$alpha,
      covariates = case$covariates, weights = case$weights
    )
    expect_equal(fitted(fit), fitted(known), tolerance = 1e-6)
    expect_equal(coef(fit), coef(known), tolerance = 1e-6)
  }
})

test_that("every route gives the same variances, errors and tests", {
  set.seed(1)
  x <- list(a = matrix(rnorm(60 * 8), 60), b = matrix(rnorm(60 * 20), 60))
  y <- simulate_traits(x, c(2, 1), 4)
  y[1:5, 2] <- y[c(7, 30), 3] <- NA
  for (spaces in list(x, x[2])) {
    expected <- variance_components(ridge_reml(spaces, y))
    for (form in c("primal", "dual")) {
      for (gaps in c("shared", "own")) {
        fit <- with_path(list(form = form, gaps = gaps), ridge_reml(spaces, y))
        expect_identical(fit$primal, form == "primal")
        expect_routes(fit, if (gaps == "own") "own_rows" else "shared_missing")
        expect_equal(variance_components(fit), expected, tolerance = 1e-4)
      }
    }
  }
})

test_that("a balanced design has the variances of its analysis of variance", {
  squares <- anova(lm(yield ~ block, npk))$`Mean Sq`
  found <- variance_components(ridge_reml(npk$block, npk$yield))
  expect_equal(found$variance, c((squares[[1]] - squares[[2]]) / 4, squares[[2]]), tolerance = 1e-4)
  expect_equal(found$share, found$variance / sum(found$variance))
  expect_identical(found$space[[2]], "residual")
})

test_that("a share's standard error follows from the information", {
  for (seed in 1:10) {
    case <- draw_mixed_model(seed)
    fit <- reml_of(case)
    variances <- fit$reml$variances[, 2]
    at <- formula_reml(lapply(case$x, tcrossprod), case$y[, 2], variances, case$terms, case$weights)
    solved <- lapply(at$parts, solve, a = at$covariance)
    w <- solve(at$covariance, at$z)
    entry <- function(i, j) {
      if (length(case$x) == 1) {
        sum(solved[[i]] * t(solved[[j]])) / 2
      } else {
        sum((at$parts[[i]] %*% w) * (solved[[j]] %*% w)) / 2
      }
    }
    parts <- seq_along(variances)
    weights <- case$weights * !is.na(case$y[, 2])
    size_of <- function(x) sum(diag(cov.wt(x, weights, method = "ML")$cov))
    sizes <- c(vapply(case$x, size_of, 0), 1 / mean(weights[weights > 0]))
    information <- outer(parts, parts, Vectorize(entry)) / outer(sizes, sizes)
    total <- sum(variances * sizes)
    slopes <- (diag(length(parts)) - rep(variances * sizes / total, each = length(parts))) / total
    found <- variance_components(fit, targets = 2, test = FALSE)
    expect_equal(found$share, unname(variances * sizes / total))
    errors <- sqrt(colSums(slopes * solve(information, slopes)))
    expect_equal(found$share_se, errors, tolerance = 0.01)
  }
})

test_that("a space's test compares the likelihoods with and without it", {
  set.seed(2)
  x <- lapply(c(a = 5, b = 70, c = 9), function(p) matrix(rnorm(50 * p), 50))
  y <- simulate_traits(x, c(1, 0, 0.3), 6)
  fit <- ridge_reml(x, y)
  found <- variance_components(fit)
  for (s in names(x)) {
    gain <- as.vector(logLik(fit) - logLik(ridge_reml(x[names(x) != s], y)))
    wanted <- ifelse(fit$alpha[s, ] < Inf, pchisq(2 * gain, 1, lower.tail = FALSE) / 2, 1)
    expect_equal(found$p_value[found$space == s], wanted, tolerance = 1e-3)
  }
  expect_true(any(found$variance == 0))
  bare <- ridge_reml(x, y, control = ridge_control(keep_data = FALSE))
  expect_refusal(variance_components(bare), "no_data", "test = FALSE")
  expect_equal(variance_components(bare, test = FALSE)$share, found$share)
})

test_that("the test of a zero variance keeps its level", {
  set.seed(3)
  x <- list(a = matrix(rbinom(80 * 120, 2, 0.3), 80), b = matrix(rnorm(80 * 10), 80))
  alone <- variance_components(ridge_reml(x["a"], simulate_traits(x, c(0, 0), 3000)))
  beside <- variance_components(ridge_reml(x, simulate_traits(x, c(0, 1), 1500)))
  for (found in list(alone, beside)) {
    size <- mean(found$p_value[found$space == "a"] <= 0.05)
    expect_lt(size, 0.06)
    expect_gt(size, 0.025)
  }
  expect_gt(mean(beside$p_value[beside$space == "b"] <= 0.05), 0.9)
})

test_that("average = TRUE gives the posterior mean of the shares", {
  set.seed(4)
  x <- list(a = matrix(rnorm(30 * 40), 30), b = matrix(rnorm(30 * 4), 30))
  y <- replace(simulate_traits(x, c(1, 1), 1), 3, NA)
  steps <- (1:40 - 0.5) / 40
  for (spaces in list(x[1], x)) {
    grams <- lapply(spaces, function(x) tcrossprod(x) / sum(scale(x[-3, ], scale = FALSE)^2) * 29)
    cells <- expand.grid(signal = steps, first = if (length(spaces) == 2) steps else 1)
    shares <- with(cells, cbind(signal * first, signal * (1 - first), 1 - signal))
    shares <- shares[, c(seq_along(spaces), 3)]
    at <- formula_reml(grams, y, shares[1, ])
    weights <- cells$signal^(length(spaces) - 1) * apply(shares, 1, function(share) {
      covariance <- Reduce(`+`, Map(`*`, at$parts, share))
      sum(at$z * solve(covariance, at$z))^(-length(at$z) / 2) / sqrt(det(covariance))
    })
    wanted <- cov.wt(shares, weights, method = "ML")
    fit <- ridge_reml(spaces, y, average = TRUE)
    found <- variance_components(fit)
    expect_equal(found$share, wanted$center, tolerance = 0.005)
    expect_equal(found$share_se, sqrt(diag(wanted$cov)), tolerance = 0.01)
    expect_equal(found$p_value, variance_components(ridge_reml(spaces, y))$p_value)
    expect_equal(fitted(fit), fitted(group_ridge_fit(spaces, y, fit$alpha)))
  }
})

test_that("targets and spaces with nothing to estimate rest at zero", {
  set.seed(5)
  for (p in c(4, 60)) {
    x <- list(a = matrix(rnorm(30 * p), 30), flat = matrix(2, 30, 2), known = matrix(rnorm(30)))
    y <- cbind(simulate_traits(x[1], 4, 1), 7, NA, replace(rep(NA, 30), 1:3, c(1, 5, 2)))
    for (average in c(FALSE, TRUE)) {
      fit <- with_one_warning("empty_target", ridge_reml(x[1:2], y, average = average))
      expect_equal(unname(fit$alpha["flat", -3]), rep(Inf, 3))
      expect_equal(unname(fitted(fit)[, 2]), rep(7, 30))
      expect_equal(variance_components(fit, targets = 2)$variance, c(0, 0, 0))
      expect_true(all(is.na(variance_components(fit, targets = 3)[3:6])))
    }
    beside <- ridge_reml(x, y[, 1], covariates = x$known)
    expect_equal(beside$alpha[["known", 1]], Inf)
    expect_equal(
      fitted(beside), fitted(ridge_reml(x[1], y[, 1], covariates = x$known)),
      tolerance = 1e-4
    )
    expect_equal(c(ridge_reml(x$known, y[, 1], covariates = x$known)$alpha), Inf)
  }
})

test_that("any kernel, and a column in large units, give the likelihood of their features", {
  set.seed(6)
  x <- matrix(rnorm(40 * 60), 40)
  y <- simulate_traits(list(x), 3, 3)
  expect_equal(
    variance_components(ridge_reml(tcrossprod(x), y, kernel = precomputed_kernel())),
    variance_components(ridge_reml(x, y)),
    tolerance = 1e-4
  )
  curved <- ridge_reml(x[, 1:2], sin(2 * x[, 1]) + y[, 1] / 9, kernel = rbf_kernel(1))
  expect_gt(variance_components(curved)$share[[1]], 0.8)
  stamp <- 1e9 * rnorm(40)
  other <- matrix(rnorm(40 * 3), 40)
  # The large column sets its space's variance, under which the small ones have no say.
  y <- y + stamp / 1e8
  for (more in list(NULL, list(other))) {
    wide <- ridge_reml(c(list(cbind(x, stamp)), more), y)
    expect_equal(logLik(wide), logLik(ridge_reml(c(list(stamp), more), y)), tolerance = 1e-6)
    expect_equal(fitted(wide), fitted(ridge_reml(c(list(stamp), more), y)), tolerance = 1e-4)
  }
})

test_that("files, a small budget and workers change nothing", {
  skip_if_not_installed("bigmemory")
  skip_if_not_installed("future")
  for (seed in 1:6) {
    case <- draw_mixed_model(seed)
    expected <- reml_of(case, average = seed > 4)
    case$y <- local_big_matrix(case$y)
    for (control in list(in_blocks, ridge_control(parallel = TRUE))) {
      fit <- reml_of(case, average = seed > 4, control = control)
      expect_equal(variance_components(fit), variance_components(expected), tolerance = 1e-4)
      expect_equal(coef(fit), coef(expected), tolerance = 1e-4)
    }
  }
})

test_that("a fit that did not converge says so", {
  data <- simulate_spaces(50, c(5, 8, 60))
  fit <- with_one_warning("not_converged", ridge_reml(data$x, data$y, max_iter = 1))
  expect_false(any(fit$converged))
  expect_true(all(logLik(fit) < logLik(ridge_reml(data$x, data$y))))
})

test_that("autocorrelated noise is warned of, and ordered relatives are not", {
  set.seed(7)
  smooth <- function(columns) {
    matrix(stats::filter(matrix(rnorm(300 * columns), 300), 0.6, "recursive"), 300)
  }
  for (p in c(20, 500)) {
    x <- smooth(p)
    caught <- catch_warnings(ridge_reml(x, smooth(10)))$messages
    expect_match(caught[["manyridge_warning_autocorrelated"]], "ridge_cv")
    expect_no_warning(ridge_reml(x, simulate_traits(list(x), 2, 10)))
  }
  families <- list(model.matrix(~ gl(100, 3) - 1), smooth(5))
  expect_no_warning(ridge_reml(families, simulate_traits(families, c(500, 0), 10)))
})

test_that("one autocorrelated target among many is found, and independent ones raise no warning", {
  skip_if_not_installed("bigmemory")
  set.seed(9)
  draw_series <- function(columns) {
    matrix(stats::filter(matrix(rnorm(400 * columns), 400), 0.8, "recursive"), 400) * 0.6
  }
  for (p in c(20, 450)) {
    x <- cbind(draw_series(20), matrix(rnorm(400 * (p - 20), sd = 0.1), 400))
    y <- simulate_traits(list(x), p / 40, 300)
    y[1:5, 137] <- NA
    control <- ridge_control(memory = 2^21, keep_data = FALSE)
    for (covariates in list(NULL, rnorm(400))) {
      expect_no_warning(ridge_reml(x, y, covariates = covariates))
      affected <- y
      affected[, 137] <- y[, 137] + 3 * draw_series(1)
      caught <- catch_warnings(
        ridge_reml(x, local_big_matrix(affected), covariates = covariates, control = control)
      )
      expect_match(caught$messages[["manyridge_warning_autocorrelated"]], "column 137")
    }
  }
})

test_that("other fits and bad settings are refused", {
  data <- simulate_space(20, 3)
  expect_refusal(variance_components(ridge_cv(data$x, data$y)), "argument", "ridge_reml")
  expect_refusal(logLik(ridge_fit(data$x, data$y, 1)), "argument", "ridge_reml")
  expect_refusal(ridge_reml(data$x, data$y, average = NA), "argument", "average")
  expect_refusal(ridge_reml(data$x, data$y, cv = 5), "argument", "cv")
})

test_that("targets that share the determinant reach the maximum that each does alone", {
  set.seed(8)
  x <- lapply(c(a = 90, b = 150, c = 6), function(p) matrix(rnorm(70 * p), 70))
  y <- cbind(simulate_traits(x, c(1, 0.5, 0), 12), simulate_traits(x, c(900, 0, 1), 2), 3)
  y[1:4, 5] <- NA
  for (spaces in list(x, x[1:2])) {
    fit_by <- function(shared) {
      path <- list(shared_determinant = shared, solver = "iteration")
      with_path(path, ridge_reml(spaces, y, covariates = sin(1:70), weights = rep(1:2, 35)))
    }
    together <- fit_by(TRUE)
    alone <- fit_by(FALSE)
    expect_routes(together, "shared_determinant")
    expect_routes(alone, absent = "shared_determinant")
    expect_equal(variance_components(together), variance_components(alone), tolerance = 2e-3)
    for (t in 1:14) {
      exact <- formula_reml(
        lapply(spaces, tcrossprod), y[, t], together$reml$variances[, t], cbind(1, sin(1:70)),
        rep(1:2, 35)
      )
      expect_lt(abs(exact$value - logLik(alone)[[t]]), 1e-3)
      expect_lt(abs(exact$value - logLik(together)[[t]]), 0.01)
    }
  }
})

test_that("targets with missing rows share the determinant, beside a large covariate effect", {
  set.seed(9)
  x <- lapply(c(a = 90, b = 150), function(p) matrix(rnorm(70 * p), 70))
  covariate <- rnorm(70)
  y <- simulate_traits(x, c(1, 0.5), 8) + 300 * covariate
  for (target in 1:8) y[sample(70, target), target] <- NA
  fit_by <- function(shared) {
    path <- list(shared_determinant = shared, solver = "iteration", shared_missing = TRUE)
    with_path(path, ridge_reml(x, y, covariates = covariate, weights = rep(1:2, 35)))
  }
  together <- fit_by(TRUE)
  alone <- fit_by(FALSE)
  expect_routes(together, "shared_determinant")
  expect_equal(variance_components(together), variance_components(alone), tolerance = 2e-3)
  for (target in 1:8) {
    exact <- formula_reml(
      lapply(x, tcrossprod), y[, target], together$reml$variances[, target], cbind(1, covariate),
      rep(1:2, 35)
    )
    expect_lt(abs(exact$value - logLik(alone)[[target]]), 1e-3)
    expect_lt(abs(exact$value - logLik(together)[[target]]), 0.01)
  }
})

test_that("hundreds of targets with one missing row each share the determinant by default", {
  set.seed(10)
  x <- replicate(2, matrix(rnorm(200 * 210), 200), simplify = FALSE)
  y <- replace(simulate_traits(x, c(0.5, 0.5), 150), cbind(1:150, 1:150), NA)
  expect_routes(ridge_reml(x, y), "shared_determinant")
})

draw_factor_model <- function(seed) {
  set.seed(seed)
  n <- 60
  large <- factor(sample(rep_len(1:15, n)))
  others <- list(
    crossed = factor(sample(4, n, TRUE)), nested = factor(as.integer(large) %% 5),
    features = matrix(rnorm(n * 3, 1), n) * 10^runif(1, -3, 3)
  )
  x <- sample(c(list(large = large), sample(others, pick(0, 1, 2))))
  columns <- lapply(x, function(space) {
    if (is.factor(space)) diag(nlevels(space))[space, ] else space
  })
  y <- simulate_traits(lapply(columns, function(z) z / sd(z)), sample(c(0, 1, 9, 9), length(x)), 3)
  y[sample(n, pick(0, 5)), 2:3] <- NA
  y[large == 2, 3] <- NA
  covariates <- if (chance(0.5)) cbind(a = rnorm(n), b = large == 2)
  weights <- if (chance(0.5)) replace(runif(n, 0.5, 3), 9, 0) else rep(1, n)
  intercept <- chance(0.7)
  list(
    x = x, y = y, covariates = covariates, weights = weights, intercept = intercept,
    grams = lapply(columns, tcrossprod), terms = cbind(matrix(1, n, intercept), covariates)
  )
}

fit_by_elimination <- function(case, elimination, ...) {
  fit <- with_path(list(elimination = elimination), reml_of(case, intercept = case$intercept, ...))
  expect_identical("elimination" %in% fit$routes, elimination)
  fit
}

test_that("an eliminated factor gives the formula's likelihood and the dense system's fit", {
  for (seed in 1:20) {
    case <- draw_factor_model(seed)
    fit <- fit_by_elimination(case, TRUE)
    dense <- fit_by_elimination(case, FALSE)
    for (target in 1:3) {
      exact <- formula_reml(
        case$grams, case$y[, target], fit$reml$variances[, target], case$terms, case$weights
      )
      expect_equal(logLik(fit)[[target]], exact$value, tolerance = 1e-7)
    }
    expect_equal(
      with_path(list(elimination = TRUE), variance_components(fit)),
      with_path(list(elimination = FALSE), variance_components(dense)),
      tolerance = 1e-4
    )
    expect_equal(coef(fit), coef(dense), tolerance = 1e-4)
  }
})

test_that("an eliminated factor gives the dense system's posterior means", {
  for (seed in 1:3) {
    case <- draw_factor_model(seed)
    fits <- lapply(c(TRUE, FALSE), fit_by_elimination, case = case, average = TRUE)
    expect_equal(fits[[1]]$reml$variances, fits[[2]]$reml$variances, tolerance = 1e-5)
  }
})

test_that("an eliminated factor gives the dense system's uncertainty, also for an unseen level", {
  for (seed in 1:8) {
    case <- draw_factor_model(seed)
    fit <- fit_by_elimination(case, TRUE)
    new <- lapply(case$x, utils::head, 5)
    new$large <- c("1", "2", "3", "unseen", NA)
    covariates <- utils::head(case$covariates, 5)
    found <- lapply(c(TRUE, FALSE), function(elimination) {
      with_path(list(elimination = elimination), list(
        predict(fit, new, covariates = covariates, sd = TRUE),
        predict(fit, new, covariates = covariates, sd = TRUE, plug_in = TRUE),
        reliability(fit, spaces = "large"), vcov(fit, 3), confint(fit, target = 2)
      ))
    })
    expect_equal(found[[1]], found[[2]], tolerance = 1e-6)
  }
})

test_that("an eliminated factor fits beside inducing points, collinear columns and its own terms", {
  set.seed(1)
  level <- gl(20, 1, 120)
  time <- runif(120, 1, 2)
  y <- rnorm(20)[level] + sin(6 * time) + rnorm(120, sd = 0.3)
  expect_same_fit <- function(case, ...) {
    fits <- lapply(c(TRUE, FALSE), function(elimination) {
      set.seed(1)
      fit_by_elimination(c(case, intercept = TRUE), elimination, ...)
    })
    expect_equal(logLik(fits[[1]]), logLik(fits[[2]]), tolerance = 1e-6)
    predictions <- Map(function(fit, elimination) {
      with_path(list(elimination = elimination), predict(fit, sd = TRUE))
    }, fits, c(TRUE, FALSE))
    expect_equal(predictions[[1]], predictions[[2]], tolerance = 1e-4)
  }
  expect_same_fit(list(x = list(level, time), y = y), kernel = rbf_kernel(), n_inducing = 8)
  expect_same_fit(list(x = list(outer(10 * time, 1:6, `^`), level), y = y))
  expect_same_fit(list(x = list(level, time), y = y, covariates = level))
  expect_same_fit(list(x = level, y = cbind(y, 3)))
})

test_that("a factor that leaves no noise is eliminated with the residual at its floor", {
  set.seed(1)
  level <- gl(30, 1, 120)
  y <- rnorm(30)[level]
  fit <- fit_by_elimination(list(x = level, y = y, intercept = TRUE), TRUE)
  expect_lt(variance_components(fit)$share[[2]], 1e-6)
  expect_equal(unname(fitted(fit)), y, tolerance = 1e-6)
})

test_that("a factor with more levels than a dense system can hold is eliminated by default", {
  set.seed(1)
  levels <- 50000
  level <- gl(levels, 1, 2 * levels)
  y <- rnorm(levels)[level] + rnorm(2 * levels)
  fit <- ridge_reml(level, y)
  expect_routes(fit, "elimination")
  # In a balanced design, the estimates are those of the analysis of variance.
  means <- rowMeans(matrix(y, levels))
  noise <- sum((y - means)^2) / levels
  expect_equal(c(fit$reml$variances), c(var(means) - noise / 2, noise), tolerance = 1e-4)
  expect_equal(c(vcov(fit)), var(means) / levels, tolerance = 1e-4)
})

test_that("many targets share the spectrum of a small factor by default", {
  set.seed(1)
  expect_routes(ridge_reml(gl(50, 1, 200), matrix(rnorm(200 * 50), 200)), absent = "elimination")
})

test_that("the residual check and outer folds refit with an eliminated factor", {
  set.seed(1)
  level <- gl(40, 10)
  y <- rnorm(40)[level] + rnorm(400)
  series <- rnorm(40)[level] + stats::filter(rnorm(400), 0.8, "recursive")[1:400]
  with_path(list(elimination = TRUE), {
    expect_no_warning(ridge_reml(level, y))
    expect_warning(ridge_reml(level, series), class = "manyridge_warning_autocorrelated")
  })
  nested <- lapply(c(TRUE, FALSE), function(elimination) {
    folds <- c(rep(1, 10), rep_len(1:3, 390))
    with_path(list(elimination = elimination), nested_cv(ridge_reml, level, y, outer = folds))
  })
  expect_equal(tidy(nested[[1]]), tidy(nested[[2]]), tolerance = 1e-4)
})

test_that("a partition of variance is the same with and without the elimination", {
  set.seed(1)
  x <- list(level = gl(15, 1, 90), features = matrix(rnorm(90 * 2), 90))
  y <- rnorm(15)[x$level] + x$features[, 1] + rnorm(90)
  fit <- ridge_reml(lapply(x, utils::head, 60), y[1:60])
  found <- lapply(c(TRUE, FALSE), function(elimination) {
    with_path(
      list(elimination = elimination),
      partition_variance(fit, lapply(x, utils::tail, 30), y[61:90])
    )
  })
  expect_equal(found[[1]], found[[2]], tolerance = 1e-4)
})

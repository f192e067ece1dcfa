simulate_groups <- function() {
  set.seed(2)
  group <- factor(sample(8, 80, TRUE))
  x <- matrix(rnorm(80 * 4), 80)
  y <- matrix(rnorm(8)[group] + x[, 1] + rnorm(160), 80, dimnames = list(NULL, c("a", "b")))
  covariates <- data.frame(age = rnorm(80), site = gl(4, 20))
  list(group = group, x = x, y = y, covariates = covariates, weights = rexp(80) + 0.2)
}

test_that("logLik, AIC and BIC count each target's rows and estimable terms", {
  d <- simulate_groups()
  d$y[1:25, "b"] <- NA
  covariates <- cbind(d$covariates, months = 12 * d$covariates$age)
  fit <- ridge_reml(d["group"], d$y, covariates = covariates)
  values <- c(logLik(fit))
  expect_equal(attributes(logLik(fit))[c("df", "nobs")], list(df = c(7, 6), nobs = c(80, 55)))
  expect_output(print(logLik(fit)), "b +-[0-9.]+ +6")
  expect_equal(AIC(fit, k = 3), -2 * values + 3 * c(7, 6))
  expect_equal(BIC(fit), -2 * values + log(c(80, 55)) * c(7, 6))
  larger <- update(fit, x = d[c("group", "x")])
  expect_equal(expect_silent(BIC(fit, larger)), data.frame(
    fit = rep(c("fit", "larger"), each = 2), target = c("a", "b"), df = c(7, 6, 8, 7),
    BIC = unname(c(BIC(fit), BIC(larger)))
  ))
  other <- update(fit, covariates = data.frame(age = rnorm(80), site = d$covariates$site))
  expect_warning(AIC(fit, other), class = "manyridge_warning_incomparable")
  expect_error(AIC(fit, lm(d$y[, 1] ~ 1)), class = "manyridge_error_argument")
  expect_error(AIC(ridge_cv(d$x, d$y)), class = "manyridge_error_argument")
  expect_identical(c(nobs(fit), nobs(update(fit, y = d$y[, "b"]))), c(80L, 55L))
})

test_that("a weighted logLik is the density of orthonormal contrasts with a packed factor", {
  d <- simulate_groups()
  covariates <- data.frame(age = d$covariates$age, pen = gl(26, 3, 80), site = rep(0:1, c(78, 2)))
  y <- replace(d$y[, 1], 1:7, NA)
  fit <- ridge_reml(d$x, y, covariates = covariates, weights = d$weights)
  variances <- variance_components(fit)$variance
  terms <- model.matrix(~., covariates)
  expected <- formula_reml(list(tcrossprod(d$x)), y, variances, terms, d$weights)$value
  expect_equal(c(logLik(fit)), expected)
})

test_that("sigma() is the residual standard deviation", {
  d <- simulate_groups()
  expected <- sapply(c(a = 1, b = 2), function(t) sigma(lm(d$y[, t] ~ 1, weights = d$weights)))
  expect_equal(sigma(ridge_fit(d$x, d$y, Inf, weights = d$weights)), expected)
  # In a balanced design, REML gives the mean square within groups.
  fit <- ridge_reml(npk["block"], npk$yield)
  expect_equal(sigma(fit), sigma(lm(yield ~ block, npk)), tolerance = 1e-5)
})

test_that("update() repeats the call, after the variables that it named are gone", {
  d <- simulate_groups()
  spaces <- d[c("x", "group")]
  cases <- list(
    list(ridge_fit, x = d$x, alpha = 3, intercept = FALSE),
    list(ridge_cv, x = lagged(d$x, 0:1), cv = d$group, scale = TRUE, rule = "one_se"),
    list(kernel_ridge_cv, x = d$x, kernel = rbf_kernel(), n_inducing = 10),
    list(banded_ridge_cv, x = d$x, groups = c(1, 2, 2, 1), per_target = FALSE),
    list(weighted_kernel_ridge_fit, x = spaces, deltas = c(0, 1), kernel = rbf_kernel(2)),
    list(ridge_reml, x = spaces, average = TRUE)
  )
  new_y <- d$y[, 1] + d$x[, 2]
  # Inducing points are drawn at random.
  update_seeded <- function(...) withr::with_seed(1, update(...))
  for (case in cases) {
    fit_case <- function(...) {
      arguments <- utils::modifyList(c(case[-1], d[c("y", "covariates", "weights")]), list(...))
      withr::with_seed(1, do.call(case[[1]], arguments))
    }
    fit <- unserialize(serialize(fit_case(), NULL))
    expect_equal(update_seeded(fit, y = new_y), fit_case(y = new_y))
    expect_equal(update_seeded(fit, weights = NULL), fit_case(weights = NULL))
    updated <- update(fit, y = new_y)
    expect_equal(update_seeded(updated, x = case$x), fit_case(y = new_y))
  }
})

test_that("update() names what it lacks", {
  d <- simulate_groups()
  control <- ridge_control(keep_data = FALSE)
  fit <- ridge_cv(d$x, d$y, covariates = d$covariates, control = control)
  expect_error(update(fit, y = d$y), "`x` and `covariates`", class = "manyridge_error_no_data")
  expect_equal(update(fit, x = d$x, y = d$y, covariates = d$covariates), fit)
  expect_error(update(fit, . ~ . + age), "by name", class = "manyridge_error_argument")
  expect_error(update(ridge_cv(d$x, d$y), kernal = 1), class = "manyridge_error_argument")
  old <- readRDS(test_path("fixtures", "fits-v2.rds"))$reml_rows$fit
  expect_error(update(old), class = "manyridge_error_version")
  expect_warning(variance_components(old), class = "manyridge_warning_version")
})

test_that("generics without a meaning are refused for every result", {
  d <- simulate_groups()
  views <- list(d$x, d$y)
  others <- list(
    gp_cca_fit(views), nested_cv(ridge_cv, d$x, d$y),
    nested_cv(gp_cca_cv, views, kernels = linear_kernel(), outer = 2)
  )
  generics <- c(formula, terms, deviance, df.residual, model.matrix, model.frame, anova, simulate)
  for (result in c(others, list(ridge_reml(d$x, d$y)))) {
    for (generic in generics) expect_error(generic(result), class = "manyridge_error_unsupported")
  }
  for (result in others) {
    for (generic in c(logLik, AIC, BIC, sigma, update, residuals)) {
      expect_error(generic(result), class = "manyridge_error_unsupported")
    }
  }
})

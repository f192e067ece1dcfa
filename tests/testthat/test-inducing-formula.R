# Fits through inducing points against the plain Nystrom formula.

expect_nystrom_case <- function(case, label) {
  fit <- case$fit
  train <- seq_len(case$n)
  new <- case$n + 1:6
  expect_true(all(fit$weights[unlist(fit$inducing)] > 0))
  padded <- replace(fit, "weights", list(case$weights))
  found <- fit_posterior(fit, case$new, covariates = case$new_covariates)
  expect_posterior(found, padded, case$grams, case$y, case$terms, new, label = label)
  parts <- predict(fit, case$new, covariates = case$new_covariates, split = TRUE)
  expect_close(rowSums(parts, dims = 2), found$mean, label = label)
  on_training <- predict(fit, split = TRUE)[, , names(case$grams), drop = FALSE]
  expect_lt(max(abs(colSums(fit$weights * on_training))), 1e-8)
  for (t in 1:2) {
    gram <- Reduce(`+`, Map(`*`, case$grams, exp(fit$deltas[, t])))
    y <- case$y[, t]
    wanted <- formula_fit(gram, y, 1, train, case$terms, case$weights)[train]
    expect_close(fitted(fit)[, t], wanted, label = label)
    expect_close(residuals(fit)[, t], y[train] - wanted, label = label)
    if (is.null(case$cv)) next
    sizes <- fit$tuning$splits$test_sizes
    tests <- split(fit$tuning$splits$test, rep(seq_along(sizes), sizes))
    splits <- lapply(tests, function(test) list(train = setdiff(train, test), test = test))
    held <- formula_cv(gram[train, train], y[train], 1, splits, case$terms[train, , drop = FALSE],
      weights = fit$weights
    )
    expect_close(fit$cv_mse[[t]], held$mse, label = label)
    expect_close(cv_predict(fit)[, t], held$predictions, label = label)
  }
}

test_that("every kernel estimator and its methods follow the formula", {
  forms <- logical()
  for (seed in 1:25) {
    case <- draw_inducing_case(seed)
    expect_nystrom_case(case, paste("seed", seed))
    forms <- c(forms, case$fit$primal)
  }
  expect_setequal(forms, c(TRUE, FALSE))
})

test_that("the routes agree", {
  paths <- list(list(form = "dual"), list(form_shortcuts = FALSE), list(decorrelate = TRUE))
  for (path in paths) {
    for (seed in c(1, 3)) {
      with_path(path, expect_nystrom_case(draw_inducing_case(seed), names(path)))
    }
  }
})

test_that("the coefficients multiply the kernel with the points", {
  for (seed in 1:10) {
    case <- draw_inducing_case(seed)
    coefs <- coef(case$fit)
    if (!is.list(coefs)) coefs <- list(a = coefs)
    expect_named(coefs, names(case$fit$inducing))
    parts <- predict(case$fit, case$new, covariates = FALSE, split = TRUE)
    for (space in names(coefs)) {
      points <- case$all[[space]][as.integer(rownames(coefs[[space]])), ]
      values <- kernel_matrix(case$kernels[[space]], case$new[[space]], points)
      expect_close(c(values %*% coefs[[space]], 1), c(parts[, , space], 1))
    }
  }
})

test_that("the root is applied late only where that keeps the digits", {
  fit_through <- function(d, kernel, late) {
    set.seed(1)
    with_path(list(late_root = late), kernel_ridge_fit(
      d$x, d$y, 1e-4,
      kernel = kernel, n_inducing = 30, weights = rep(1:2, 200)
    ))
  }
  d <- wavy_data(400)
  for (length_scale in c(1, 10)) {
    for (late in c(TRUE, FALSE)) {
      fit <- fit_through(d, rbf_kernel(length_scale), late)
      expect_equal("late_root" %in% fit$routes, late && length_scale == 1)
      expect_routes(fit, c("primal", "form_shortcuts"))
      gram <- nystrom_gram(kernel_matrix(rbf_kernel(length_scale), d$all), fit$inducing$x)
      wanted <- formula_fit(gram, c(d$y[, 1], d$new_y[, 1]), 1e-4, 1:400, weights = rep(1:2, 204))
      expect_close(predict(fit, d$new)[, 1], wanted[401:408], if (length_scale == 1) 1e-9 else 1e-6)
    }
  }
})

test_that("a search and the likelihood choose as they do on the formula's matrices", {
  d <- wavy_data(120, p = 6)
  x <- list(a = d$x[, 1:3], b = d$x[, 4:6])
  kernel <- rbf_kernel(2)
  through_grams <- function(estimator, fit, ...) {
    grams <- Map(function(x, rows) nystrom_gram(kernel_matrix(kernel, x), rows), x, fit$inducing)
    estimator(grams, d$y, kernel = precomputed_kernel(), ...)
  }
  # So many levels are summed by level, and take the intercept into their span.
  for (covariates in list(NULL, data.frame(site = gl(30, 1, 120)))) {
    for (intercept in c(TRUE, FALSE)) {
      set.seed(1)
      options <- list(covariates = covariates, intercept = intercept, weights = rep(1:3, 40))
      fit <- rlang::exec(ridge_reml, x, d$y, kernel = kernel, n_inducing = 15, !!!options)
      plain <- rlang::exec(through_grams, ridge_reml, fit, !!!options)
      expect_close(fit$reml$sizes, plain$reml$sizes)
      expect_close(fit$reml$log_likelihood, plain$reml$log_likelihood)
      expect_close(predict(fit, split = TRUE), predict(plain, split = TRUE), 1e-4)
    }
  }
  options <- list(alphas = 10^(-4:3), search = search_grid(rbind(c(1, 0), c(1, 1), c(1, 9))))
  fit <- rlang::exec(multiple_kernel_ridge_cv, x, d$y, kernel = kernel, n_inducing = 15, !!!options)
  plain <- rlang::exec(through_grams, multiple_kernel_ridge_cv, fit, !!!options)
  expect_equal(fit$deltas, plain$deltas)
  expect_close(fit$cv_score, plain$cv_score)
})

test_that("tests and comparisons on new rows are those of the formula's matrices", {
  d <- wavy_data(80, 60, p = 6)
  all <- list(a = d$all[, 1:3], b = d$all[, 4:6])
  rows <- function(x, at, columns = TRUE) lapply(x, function(space) space[at, columns])
  kernel <- rbf_kernel(2)
  estimate <- function(x, ...) {
    without_edge_warning(multiple_kernel_ridge_cv(
      x, d$y, 10^(-3:3), ...,
      search = search_grid(rbind(c(1, 0), c(0, 1), c(1, 1)))
    ))
  }
  set.seed(1)
  fit <- estimate(rows(all, 1:80), kernel = kernel, n_inducing = c(b = 10, a = 14))
  expect_equal(lengths(fit$inducing), c(a = 14, b = 10))
  features <- Map(function(x, at) nystrom_features(kernel_matrix(kernel, x), at), all, fit$inducing)
  results <- function(fit, new) {
    set.seed(2)
    list(
      model_score(fit, new, d$new_y, split = TRUE),
      permutation_test(fit, new, d$new_y, block = 2, n = 50),
      partition_variance(fit, new, d$new_y, block = 2), summary(fit)$shares
    )
  }
  plain <- estimate(rows(features, 1:80))
  new <- rows(all, 81:140)
  expect_equal(results(fit, new), results(plain, rows(features, 81:140)), tolerance = 1e-6)
  exact <- estimate(rows(all, 1:80), kernel = kernel)
  expect_s3_class(compare_fits(fit, exact, new, d$new_y, block = 2), "data.frame")
})

test_that("a precomputed kernel, a sparse x and a lagged x go through points too", {
  d <- wavy_data()
  gram <- kernel_matrix(rbf_kernel(2), d$all)
  for (form in c("primal", "dual")) {
    set.seed(1)
    fit <- with_path(list(form = form), {
      kernel_ridge_fit(gram[1:60, 1:60], d$y, 0.1, kernel = precomputed_kernel(), n_inducing = 9)
    })
    found <- predict(fit, gram[61:68, 1:60], sd = TRUE, diagonal = diag(gram)[61:68])
    wanted <- formula_posterior(
      10 * nystrom_gram(gram, fit$inducing$x, 60), c(d$y[, 1], rep(NA, 8)), matrix(1, 68)
    )
    expect_close(found$mean[, 1], wanted$mean[61:68])
    expect_close(found$sd[, 1], wanted$sd[61:68])
  }
  counts <- tcrossprod(round(3 * d$x))
  storage.mode(counts) <- "integer"
  whole <- kernel_ridge_fit(counts, d$y, 1, kernel = precomputed_kernel(), n_inducing = 9)
  expect_close(fitted(whole), fitted(ridge_fit(round(3 * d$x), d$y, 1)))
  results <- function(x) {
    set.seed(1)
    fit <- kernel_ridge_cv(x[1:60, ], d$y, kernel = rbf_kernel(), n_inducing = 9, scale = TRUE)
    predict(fit, x[61:68, ], sd = TRUE)
  }
  expect_equal(results(lagged(d$all, 0:2)), results(add_delays(d$all, 0:2)), tolerance = 1e-6)
  skip_if_not_installed("Matrix")
  holes <- d$all * (d$all > 0)
  expect_equal(results(Matrix::Matrix(holes, sparse = TRUE)), results(holes), tolerance = 1e-6)
})

test_that("scale applies before the kernel", {
  d <- wavy_data()
  predictions <- function(x, ...) {
    set.seed(1)
    fitted(kernel_ridge_fit(x, d$y, 0.1, kernel = polynomial_kernel(), n_inducing = 9, ...))
  }
  stretched <- sweep(d$x, 2, c(1, 100, 0.01), `*`)
  factors <- ridge_fit(d$x, d$y, 1, scale = TRUE)$kernels$x$factor
  expect_close(predictions(stretched, scale = TRUE), predictions(sweep(d$x, 2, factors, `*`)))
})

test_that("an indefinite kernel loses the points' negative eigenvalues, with a warning", {
  d <- wavy_data()
  kernel <- sigmoid_kernel(gamma = 1)
  set.seed(1)
  fit <- with_one_warning(
    "indefinite", kernel_ridge_fit(d$x, d$y, 1, kernel = kernel, n_inducing = 9)
  )
  gram <- nystrom_gram(kernel_matrix(kernel, d$all), fit$inducing$x, 60)
  wanted <- formula_posterior(gram, c(d$y[, 1], rep(NA, 8)), matrix(1, 68))
  found <- predict(fit, d$new, sd = TRUE)
  expect_close(found$mean[, 1], wanted$mean[61:68])
  expect_close(found$sd[, 1], wanted$sd[61:68])
})

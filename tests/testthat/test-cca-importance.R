# The score lost in each shuffle, with the kernel formed again from all columns.
plain_importance <- function(fit, new, repeats) {
  lost <- lapply(names(new), function(view) {
    donors <- replicate(repeats, sample.int(nrow(new[[view]])))
    vapply(seq_len(ncol(new[[view]])), function(j) {
      model_score(fit, new) - rowMeans(apply(donors, 2, function(donor) {
        new[[view]][, j] <- new[[view]][donor, j]
        model_score(fit, new)
      }))
    }, numeric(2))
  })
  c(t(do.call(cbind, lost)))
}

test_that("importance is the score lost by shuffling, under every kind of kernel", {
  widths <- c(a = 3, b = 4, c = 2)
  views <- linked_views(50, widths)
  new <- linked_views(37, widths, seed = 2)
  kernels <- list(
    rbf_kernel(), matern_kernel(0.8, variance = 2), linear_kernel(), polynomial_kernel(2),
    cosine_kernel(), additive_kernel(), additive_kernel(polynomial_kernel(2)),
    additive_kernel(cosine_kernel()), plain_rbf(2)
  )
  for (kernel in kernels) {
    fit <- withr::with_seed(1, gp_cca_fit(views, 2, kernel = kernel, n_inducing = c(Inf, 20, Inf)))
    found <- withr::with_seed(2, feature_importance(fit, new, n_repeats = 2))
    expected <- withr::with_seed(2, plain_importance(fit, new, 2))
    expect_equal(found$importance, expected, tolerance = 1e-7)
  }
  expect_identical(found$view, rep(rep(names(widths), widths), 2))
  expect_identical(found$component, rep(1:2, each = 9))
})

test_that("blocks of columns and incomplete rows change nothing", {
  views <- linked_views(40, c(a = 90, b = 2))
  new <- linked_views(200, c(a = 90, b = 2), seed = 2)
  importance <- function(fit, new) withr::with_seed(1, feature_importance(fit, new))
  fit <- gp_cca_fit(views)
  small <- fit
  small$control$memory <- 1e6
  expect_equal(importance(small, lapply(new, function(x) rbind(NA, x))), importance(fit, new))
})

test_that("importance refuses what it cannot shuffle, and plots a panel per view", {
  views <- linked_views(30)
  fit <- gp_cca_fit(views)
  expect_error(feature_importance(views, views), class = "manyridge_error_argument")
  expect_error(feature_importance(fit, views["a"]), class = "manyridge_error_shape")
  expect_error(feature_importance(fit, view_rows(views, 1:2)), class = "manyridge_error_shape")
  grams <- lapply(views, tcrossprod)
  square <- gp_cca_fit(grams, kernel = precomputed_kernel())
  expect_error(feature_importance(square, grams), class = "manyridge_error_kernel")
  importance <- withr::with_seed(1, feature_importance(fit, views))
  expect_identical(titles(plot(importance)), c("a, component 1", "b, component 1"))
  expect_error(plot(importance, component = 2), class = "manyridge_error_argument")
})

test_that("importance takes covariates, weights and absent views as model_score() does", {
  site <- factor(rep(1:3, 20))
  weights <- rep(0:3, 15)
  widths <- c(a = 2, b = 3, c = 2)
  fit <- gp_cca_fit(linked_views(60, widths), covariates = site)
  new <- without_rows(linked_views(60, widths, seed = 2), a = 1:7, c = 30:60)
  score <- function(new) unname(model_score(fit, new, covariates = site, weights = weights))
  found <- withr::with_seed(
    1, feature_importance(fit, new, covariates = site, weights = weights, n_repeats = 1)
  )
  shuffled <- new
  rows <- which(weights > 0 & !is.na(new$a[, 1]))
  shuffled$a[rows, 1] <- withr::with_seed(1, new$a[sample(rows), 1])
  expect_equal(found$importance[[1]], score(new) - score(shuffled))
})

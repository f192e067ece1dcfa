# What a user of `n_inducing` meets, apart from the numbers of test-inducing-formula.R.

fit_through <- function(d, ..., kernel = rbf_kernel(), n_inducing = 10, seed = 1) {
  withr::with_seed(seed, kernel_ridge_cv(d$x, d$y, ..., kernel = kernel, n_inducing = n_inducing))
}

test_that("as many points as rows is the exact fit, and a linear kernel ignores them", {
  d <- wavy_data()
  # A fit records its arguments as they were given.
  drop_arguments <- function(fit) replace(fit, "arguments", NULL)
  exact <- drop_arguments(fit_through(d, n_inducing = NULL))
  for (count in list(60, 61, Inf, list(NULL))) {
    expect_identical(drop_arguments(fit_through(d, n_inducing = count)), exact)
  }
  expect_null(fit_through(d, n_inducing = 50, weights = rep(0:1, c(10, 50)))$inducing)
  expect_identical(
    drop_arguments(fit_through(d, kernel = linear_kernel())),
    drop_arguments(kernel_ridge_cv(d$x, d$y))
  )
})

test_that("the points are those of gp_cca_fit(), and are set by the seed", {
  d <- wavy_data()
  cca <- withr::with_seed(1, gp_cca_fit(list(x = d$x, y = d$y), n_inducing = 10))
  expect_identical(fit_through(d)$inducing$x, cca$inducing$x)
  expect_false(identical(fit_through(d, seed = 2)$inducing, fit_through(d)$inducing))
})

test_that("counts go by space, and may leave out the linear spaces and factors", {
  d <- wavy_data()
  x <- list(site = gl(4, 15), a = d$x, plain = d$x^2, b = d$x[, 1])
  kernel <- list(a = rbf_kernel(), plain = linear_kernel(), b = matern_kernel())
  counts <- function(n_inducing) {
    fit <- weighted_kernel_ridge_fit(x, d$y, 0, kernel = kernel, n_inducing = n_inducing)
    lengths(fit$inducing)
  }
  expect_equal(counts(5), c(a = 5, b = 5))
  for (given in list(c(5, 7), c(b = 7, a = 5), c(9, 5, 9, 7))) {
    expect_equal(counts(given), c(a = 5, b = 7))
  }
  expect_equal(counts(list(a = NULL, b = 7)), c(b = 7))
  expect_refusal(counts(1:3 + 4), "shape", "n_inducing")
  expect_refusal(counts(c(a = 5, z = 7)), "names", "n_inducing")
  for (bad in list(1, 0, 2.5, NA, "9", TRUE)) expect_refusal(counts(bad), "argument", "n_inducing")
})

test_that("few distinct rows give fewer points and the exact fit", {
  d <- wavy_data()
  d$x <- d$x[rep(1:6, 10), ]
  fit <- fit_through(d, 0.1)
  expect_length(fit$inducing$x, 6)
  exact <- fit_through(d, 0.1, n_inducing = NULL)
  expect_equal(predict(fit, d$new, sd = TRUE), predict(exact, d$new, sd = TRUE), tolerance = 1e-6)
  d$x[] <- 3
  expect_close(predict(fit_through(d), d$new)[1, ], colMeans(d$y))
})

test_that("among very many rows the points come from a sample, unless it misses rare rows", {
  set.seed(1)
  x <- c(numeric(2e5), 1:4)
  fit <- kernel_ridge_fit(x, x, 1, kernel = rbf_kernel(), n_inducing = 5)
  expect_setequal(x[fit$inducing$x], 0:4)
  x <- seq(0, 10, length.out = 6e4)
  fit <- kernel_ridge_cv(x, sin(x), kernel = rbf_kernel(), n_inducing = 20, cv = rep(1:3, 2e4))
  expect_lt(max(abs(predict(fit, 1:9) - sin(1:9))), 1e-2)
  expect_refusal(kernel_ridge_cv(x, x, kernel = rbf_kernel()), "size", "Set `n_inducing`")
  expect_refusal(kernel_ridge_cv(x, x, kernel = rbf_kernel(), n_inducing = 5e4), "size", "Lower")
})

test_that("a lean fit holds only the points, and a saved one predicts the same", {
  d <- wavy_data(2000, p = 40)
  fit <- fit_through(d)
  lean <- fit_through(d, control = ridge_control(keep_data = FALSE))
  expect_lt(length(serialize(lean, NULL)), length(serialize(d$x, NULL)) / 10)
  path <- withr::local_tempfile()
  saveRDS(lean, path)
  expect_identical(predict(readRDS(path), d$new), predict(fit, d$new))
  expect_identical(coef(lean), coef(fit))
  expect_refusal(fitted(lean), "no_data")
})

test_that("an incomplete new row is NA, and disturbs no other", {
  d <- wavy_data()
  holed <- replace(d$new, c(2, 11), c(NA, Inf))
  for (kernel in list(rbf_kernel(), function(a, b) exp(tcrossprod(a, b) / 4))) {
    fit <- fit_through(d, kernel = kernel)
    found <- predict(fit, holed, sd = TRUE)
    wanted <- predict(fit, d$new, sd = TRUE)
    wanted$mean[2:3, ] <- wanted$sd[2:3, ] <- NA
    expect_equal(found, wanted)
    expect_equal(dim(predict(fit, d$new[0, ])), c(0, 2))
  }
})

test_that("a row far from the points has its whole prior variance", {
  fit <- fit_through(wavy_data())
  expect_equal(c(reliability(fit, rbind(c(50, 50, 50)))), c(0, 0))
  far <- predict(fit, rbind(c(50, 50, 50)), sd = TRUE, plug_in = TRUE, covariates = FALSE)
  expect_close(c(far$sd), far$residual_sd / sqrt(fit$alpha))
})

test_that("the methods that describe a fit know of the points", {
  d <- wavy_data()
  rownames(d$x) <- paste0("r", 1:60)
  fit <- fit_through(d)
  expect_output(print(fit), "Kernel: rbf, 10 inducing points")
  expect_output(print(summary(fit)), "Solved in the primal")
  expect_equal(glance(fit)$n_features, 3)
  expect_equal(tidy(fit)$alpha, unname(fit$alpha))
  expect_gt(length(drawn(plot(fit), "C_plot_new")), 0)
  expect_identical(rownames(coef(fit)), rownames(d$x)[fit$inducing$x])
  expect_refusal(coef(fit, type = "primal"), "kernel", "inducing")
  expect_identical(unique(tidy(fit, "coefficients")$term), "(Intercept)")
  expect_refusal(coef(ridge_fit(d$x, d$y, 1), type = "inducing"), "kernel", "no inducing points")
  gram <- nystrom_gram(kernel_matrix(rbf_kernel(), d$x), fit$inducing$x)
  expect_close(gram %*% coef(fit, type = "dual"), predict(fit, covariates = FALSE))
})

test_that("a function kernel is called on the main thread, and its errors pass through", {
  d <- wavy_data(3000)
  fun <- function(a, b) exp(tcrossprod(a, b) - outer(rowSums(a^2), rowSums(b^2), `+`) / 2)
  control <- ridge_control(threads = 2)
  fit <- fit_through(d, kernel = fun, n_inducing = 100, control = control)
  built_in <- fit_through(d, kernel = rbf_kernel(1), n_inducing = 100, control = control)
  expect_close(cv_predict(fit), cv_predict(built_in))
  fussy <- function(a, b) if (nrow(a) > 100) stop("too many") else fun(a, b)
  expect_error(fit_through(d, kernel = fussy, control = control), "too many")
  d$x <- 1e120 * d$x
  expect_refusal(fit_through(d, kernel = polynomial_kernel()), "numeric", "overflows")
})

test_that("nested_cv() takes its points from each fold's training rows, and keeps them", {
  d <- wavy_data(90, p = 6)
  x <- list(a = d$x[, 1:3], b = d$x[, 4:6])
  folds <- rep(1:3, 30)
  args <- list(
    alphas = 1, kernel = list(polynomial_kernel(), rbf_kernel()), n_inducing = c(8, 12),
    search = search_grid(rbind(c(1, 1)))
  )
  set.seed(1)
  nested <- rlang::exec(nested_cv, multiple_kernel_ridge_cv, x, d$y, !!!args, outer = folds)
  set.seed(1)
  for (fold in 1:3) {
    rows <- function(at) lapply(x, function(space) space[at, ])
    fit <- rlang::exec(multiple_kernel_ridge_cv, rows(folds != fold), d$y[folds != fold, ], !!!args)
    expect_close(nested$predictions[folds == fold, ], predict(fit, rows(folds == fold)))
  }
  seed <- .Random.seed
  expect_s3_class(partition_variance(nested), "data.frame")
  expect_identical(.Random.seed, seed)
})

test_that("workers and a file of coefficients change nothing", {
  skip_if_not_installed("future")
  skip_unless_installed_copy()
  d <- wavy_data()
  d$x <- d$x[rep(1:6, 10), ]
  coefs <- local_big_matrix(matrix(0, 10, 2))
  old <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(old))
  fun <- function(a, b) exp(tcrossprod(a, b) / 4)
  environment(fun) <- globalenv()
  for (kernel in list(rbf_kernel(), fun)) {
    control <- ridge_control(parallel = TRUE, coef_into = coefs)
    shared <- fit_through(d, kernel = kernel, control = control)
    alone <- fit_through(d, kernel = kernel)
    expect_close(predict(shared, d$new), predict(alone, d$new))
    expect_close(cv_predict(shared), cv_predict(alone))
  }
})

test_that("the default grid goes as deep as the kernel's digits, even beside a timestamp", {
  d <- wavy_data(300, p = 2)
  least <- function(n_inducing) min(fit_through(d, n_inducing = n_inducing)$alphas)
  expect_lt(abs(log10(least(150) / least(NULL))), 1)
  x <- list(wave = d$x, time = cbind(1.7e9 + 1e4 * 1:300, rev(d$x[, 1])))
  kernel <- list(rbf_kernel(), linear_kernel())
  set.seed(1)
  fit <- multiple_kernel_ridge_cv(x, d$y, kernel = kernel, n_inducing = 40)
  expect_true(fit$primal)
  expect_close(fit$cv_score, multiple_kernel_ridge_cv(x, d$y, kernel = kernel)$cv_score, 0.02)
})

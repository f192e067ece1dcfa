test_that("the reference objective and standard deviations are matched", {
  reference <- readRDS(test_path("fixtures", "views.rds"))
  fit <- gp_cca_fit(reference$input$x, 2, kernel = rbf_kernel(2), alpha = 0.01)
  expect_equal(fit$objective, reference$expected$objective, tolerance = 1e-8)
  sd <- predict(fit, reference$input$newdata, sd = TRUE)$sd
  expect_equal(unname(sapply(sd, function(s) s[, 2])), reference$expected$se, tolerance = 1e-9)
})

test_that("every path gives the closed form, with an alpha per view", {
  views <- linked_views(120, c(a = 1, b = 3, c = 4))
  for (path in c("dual", "iterative", "dense")) {
    fit <- with_cca_path(
      path, gp_cca_fit(views, 3, kernel = rbf_kernel(1.5), alpha = c(0.01, 0.003, 0.05))
    )
    expect_identical(fit$path, path)
    expect_plain_cca(fit, views, plain_rbf(1.5))
  }
})

test_that("a larger fit avoids the dense problem, and survives restarts of its iteration", {
  views <- linked_views(220, c(a = 12, b = 14))
  fit <- gp_cca_fit(views, 4, kernel = rbf_kernel(2), alpha = 1e-3)
  expect_identical(fit$path, "dual")
  expect_plain_cca(fit, views, plain_rbf(2))
})

test_that("a penalty near the rounding error of the Gram matrices goes to the features", {
  views <- linked_views(50, c(a = 12, b = 14))
  fit <- with_cca_path("dual", gp_cca_fit(views, 2, kernel = rbf_kernel(2), alpha = 1e-9))
  expect_identical(fit$path, "dense")
  expected <- plain_cca(views, 2, plain_rbf(2), 1e-9)$values
  expect_equal(1e7 * (2 - unname(fit$eigenvalues)), 1e7 * (2 - expected), tolerance = 1e-5)
})

test_that("inducing points give the closed form on those points", {
  views <- linked_views(400, c(a = 2, b = 4, c = 3))
  withr::local_seed(1)
  # Few points have their root applied after the sums, and many, before.
  for (counts in list(8, 110, list(c = 10, a = Inf, b = 25))) {
    fit <- gp_cca_fit(views, 2, kernel = rbf_kernel(1.2), n_inducing = counts)
    expect_plain_cca(fit, views, plain_rbf(1.2))
  }
  expect_identical(lengths(fit$inducing), c(a = 400L, b = 25L, c = 10L))
})

test_that("n_inducing from n up is exact, and an exact fit draws nothing", {
  views <- linked_views()
  withr::local_seed(1)
  seed <- .Random.seed
  exact <- gp_cca_fit(views, 2)
  for (count in list(60, 1e12, Inf, list(NULL, 61))) {
    expect_identical(gp_cca_fit(views, 2, n_inducing = count), exact)
  }
  expect_identical(.Random.seed, seed)
})

test_that("inducing points are those of greedy k-means++ in the kernel's scaling", {
  greedy <- function(x, count) {
    draws <- matrix(runif(count * (2 + floor(log(count)))), ncol = count)
    distances <- unname(as.matrix(dist(x))^2)
    chosen <- floor(draws[[1]] * nrow(x)) + 1
    nearest <- distances[, chosen]
    for (step in 2:count) {
      tried <- findInterval(draws[, step] * sum(nearest), cumsum(nearest)) + 1
      chosen[[step]] <- tried[[which.min(colSums(pmin(distances[, tried], nearest)))]]
      nearest <- pmin(nearest, distances[, chosen[[step]]])
    }
    as.integer(sort(chosen))
  }
  views <- linked_views(600, c(a = 2, b = 2))
  scales <- c(1, 5)
  expected <- withr::with_seed(3, lapply(views, function(x) greedy(sweep(x, 2, scales, "/"), 12)))
  for (memory in c(1e9, 1)) {
    control <- ridge_control(memory = memory)
    fit <- withr::with_seed(
      3, gp_cca_fit(views, kernel = rbf_kernel(scales), n_inducing = 12, control = control)
    )
    expect_identical(fit$inducing, expected)
  }
  grams <- lapply(views, function(x) tcrossprod(sweep(x, 2, scales, "/")))
  fit <- withr::with_seed(3, gp_cca_fit(grams, kernel = precomputed_kernel(), n_inducing = 12))
  expect_identical(fit$inducing, expected)
})

test_that("L-BFGS-B reaches the optimum of a flat loss, and claims it no sooner", {
  views <- linked_views(40, c(a = 60, b = 70))
  for (kernel in list(linear_kernel(), rbf_kernel())) {
    for (alpha in c(1e-4, 1e-8)) {
      fit <- function(...) gp_cca_fit(views, 2, kernel = kernel, alpha = alpha, ...)
      expected <- fitted(fit())
      for (max_iter in c(3, 10, 30, 1000)) {
        warned <- cca_warnings(found <- fit(solver = "lbfgs", max_iter = max_iter))
        expect_identical(length(warned) == 0, found$converged)
        if (found$converged) expect_same_scores(fitted(found), expected, 1e-3)
      }
      expect_true(found$converged)
    }
  }
})

test_that("L-BFGS-B converges where eigenvalues are tied", {
  grams <- list(diag(30), diag(30))
  fit <- gp_cca_fit(grams, 3, kernel = precomputed_kernel(), solver = "lbfgs")
  expect_true(fit$converged)
  expect_equal(unname(fit$eigenvalues), rep(2 - 0.01 * 29 / 2, 3))
})

test_that("L-BFGS-B finds the same ordered, signed components", {
  views <- linked_views(100, c(a = 2, b = 3, c = 2))
  for (count in list(NULL, 20)) {
    fit <- function(...) withr::with_seed(1, gp_cca_fit(views, 3, n_inducing = count, ...))
    best <- fit()
    expect_equal(fitted(fit(solver = "lbfgs")), fitted(best), tolerance = 1e-2)
    tight <- fit(solver = "lbfgs", tol = 1e-16)
    expect_true(tight$converged)
    expect_equal(fitted(tight), fitted(best), tolerance = 1e-6)
  }
})

test_that("a fit that stops short warns, and reports its true loss", {
  views <- linked_views()
  expect_warning(
    fit <- gp_cca_fit(views, kernel = rbf_kernel(1), solver = "lbfgs", max_iter = 4),
    class = "manyridge_warning_convergence"
  )
  expect_false(fit$converged)
  expect_gt(fit$objective, gp_cca_fit(views, kernel = rbf_kernel(1))$objective + 1e-4)
  bases <- lapply(views, plain_basis, plain_rbf(1))
  expect_equal(fit$objective, plain_loss(views, bases, coef(fit), 0.01))
})

test_that("a linear kernel with a tiny alpha is classical CCA", {
  views <- linked_views(80, c(a = 3, b = 4))
  expected <- cancor(views$a, views$b)
  fit <- gp_cca_fit(views, 3, kernel = linear_kernel(), alpha = 1e-10)
  expect_equal(unname(fit$correlation), expected$cor, tolerance = 1e-9)
  weights <- coef(fit, type = "primal")
  expect_equal(abs(diag(cor(weights$a, expected$xcoef))), rep(1, 3), tolerance = 1e-8)
  expect_equal(less_means(views$b) %*% weights$b, fitted(fit)$b)
})

test_that("a linear kernel gives the closed form on tall, wide and thinned views", {
  views <- linked_views(30, c(a = 3, b = 45))
  for (count in list(NULL, 10)) {
    fit <- withr::with_seed(
      1, gp_cca_fit(views, 2, kernel = linear_kernel(), alpha = 0.3, n_inducing = count)
    )
    expect_plain_cca(fit, views, tcrossprod)
  }
  tall <- linked_views(50000)
  expect_equal(
    unname(gp_cca_fit(tall, kernel = linear_kernel(), alpha = 1e-9)$correlation),
    cancor(tall$a, tall$b)$cor[[1]]
  )
})

test_that("other kernels see centred views", {
  views <- lapply(linked_views(), `+`, 3)
  kernels <- list(
    polynomial_kernel(2), cosine_kernel(), matern_kernel(1, 2), additive_kernel(rbf_kernel(1)),
    additive_kernel(linear_kernel())
  )
  for (kernel in kernels) {
    plain <- function(a, b) kernel_matrix(kernel, a, b)
    expect_plain_cca(gp_cca_fit(views, 2, kernel = kernel), views, plain)
  }
})

test_that("a function and a precomputed kernel equal the built-in one", {
  views <- linked_views()
  new <- linked_views(5, seed = 2)
  expected <- predict(gp_cca_fit(views, 2, kernel = rbf_kernel(1)), new, sd = TRUE)
  by_function <- gp_cca_fit(views, 2, kernel = plain_rbf(1))
  expect_equal(predict(by_function, new, sd = TRUE), expected, tolerance = 1e-6)
  grams <- Map(plain_rbf(1), views, views)
  new_grams <- Map(plain_rbf(1), new, views)
  expect_same_scores(
    predict(gp_cca_fit(grams, 2, kernel = precomputed_kernel()), new_grams), expected$mean
  )
  thinned <- withr::with_seed(
    1, gp_cca_fit(grams, 2, kernel = precomputed_kernel(), n_inducing = 9)
  )
  plain <- plain_cca(views, 2, plain_rbf(1), points = thinned$inducing)
  expect_same_scores(predict(thinned, new_grams), plain$predict(new))
})

test_that("an additive kernel gives an additive encoder", {
  fit <- gp_cca_fit(linked_views(), kernel = additive_kernel())
  corners <- predict(fit, list(a = cbind(c(-1, 1, -1, 1), c(-1, -1, 2, 2))))$a
  expect_gt(sd(corners), 0.1)
  expect_equal(sum(corners * c(1, -1, -1, 1)), 0)
})

test_that("the defaults find a link through a product, which a linear kernel misses", {
  withr::local_seed(1)
  a <- matrix(rnorm(1500), 500)
  views <- list(a = a, b = cbind(a[, 1] * a[, 2] + 0.2 * rnorm(500), rnorm(500)))
  score <- function(...) {
    model_score(gp_cca_fit(view_rows(views, 1:250), ...), view_rows(views, 251:500))
  }
  expect_gt(score(), 0.85)
  expect_lt(abs(score(kernel = linear_kernel())), 0.25)
})

test_that("components are ordered, and signed alike whatever the order of the rows", {
  views <- linked_views()
  fit <- gp_cca_fit(views, 4)
  expect_true(all(diff(fit$eigenvalues) < 0))
  loadings <- do.call(rbind, fit$loadings)
  expect_equal(apply(loadings, 2, max), apply(abs(loadings), 2, max))
  expect_equal(predict(gp_cca_fit(view_rows(views, 60:1), 4), views), fitted(fit), tolerance = 1e-7)
})

test_that("components that the penalty outweighs are zero, with one warning", {
  views <- linked_views(100)
  expected <- plain_cca(views, 6, plain_rbf(2), 0.5)$values
  expect_true(expected[[1]] > 0 && expected[[6]] == 0)
  for (path in c("dual", "iterative", "dense", "lbfgs")) {
    solver <- if (path == "lbfgs") path else "eigen"
    warned <- cca_warnings(
      fit <- with_cca_path(
        path,
        gp_cca_fit(views, 6, kernel = rbf_kernel(2), alpha = 0.5, solver = solver, tol = 1e-14)
      )
    )
    expect_identical(fit$path, path)
    expect_identical(warned, "zero_component")
    expect_equal(unname(fit$eigenvalues), expected, tolerance = 1e-7)
    expect_true(all(fitted(fit)$a[, 6] == 0))
    expect_identical(unname(is.na(model_score(fit, views))), expected == 0)
  }
})

test_that("memory and threads change nothing", {
  views <- linked_views(1500, c(a = 4, b = 5))
  run <- function(...) {
    fit <- withr::with_seed(1, gp_cca_fit(views, 2, n_inducing = 80, control = ridge_control(...)))
    list(fit$inducing, predict(fit, sd = TRUE))
  }
  expected <- run(threads = 2)
  expect_equal(run(threads = 1), expected, tolerance = 1e-7)
  expect_equal(run(threads = 2, memory = 3e4), expected, tolerance = 1e-7)
})

test_that("memory bounds the blocks of rows in fit and predict", {
  views <- linked_views(500)
  largest <- 0
  watched <- function(a, b) {
    largest <<- max(largest, 8 * nrow(a) * nrow(b))
    plain_rbf(1)(a, b)
  }
  for (memory in c(2e4, 1e9)) {
    largest <- 0
    control <- ridge_control(memory = memory)
    fit <- withr::with_seed(
      1, gp_cca_fit(views, kernel = watched, n_inducing = 20, control = control)
    )
    predict(fit, views, sd = TRUE)
    expect_identical(largest <= 2e4, memory == 2e4)
  }
})

test_that("progress rises through a fit", {
  problem <- new_cca_problem(linked_views(), 1, NULL, "eigen", 1, 1, ridge_control())
  # C reports no more often than every 50 ms.
  slow <- function(a, b) {
    Sys.sleep(0.06)
    tcrossprod(a, b)
  }
  seen <- numeric()
  fit_views(
    problem, as_kernel_list(slow, problem$data$layout), c(a = 1, b = 1),
    function(done) seen <<- c(seen, done)
  )
  expect_false(is.unsorted(seen))
  expect_true(min(seen) >= 0 && min(seen) < 0.3 && max(seen) > 0.9 && max(seen) <= 1)
})

test_that("kernels close to the identity do not stall the iteration", {
  views <- linked_views(200, c(a = 20, b = 20))
  fit <- gp_cca_fit(views, 2, kernel = rbf_kernel(0.5))
  expect_identical(fit$path, "dual")
  expect_equal(unname(fit$eigenvalues), plain_cca(views, 2, plain_rbf(0.5))$values)
})

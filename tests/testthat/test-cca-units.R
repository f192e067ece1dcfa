with_timestamp <- function(x, spread = 3e8) {
  cbind(x, withr::with_seed(3, spread * (5 + runif(nrow(x)))))
}

test_that("a view's unit changes no tuned fit", {
  views <- linked_views(40, c(a = 50, b = 6))
  grams <- lapply(views, tcrossprod)
  cases <- list(
    list(views, linear_kernel()), list(views, list(linear_kernel(), rbf_kernel())),
    list(views, polynomial_kernel(2, coef0 = 0)), list(grams, precomputed_kernel())
  )
  for (case in cases) {
    tune <- function(unit) {
      case[[1]]$a <- case[[1]]$a * unit
      gp_cca_cv(case[[1]], 2, kernels = case[2], cv = 3)
    }
    expected <- tune(1)
    for (unit in c(1.7e-4, 3e5)) {
      found <- tune(unit)
      expect_equal(found$cv_path$score, expected$cv_path$score, tolerance = 1e-6)
      expect_equal(fitted(found), fitted(expected), tolerance = 1e-6)
      expect_identical(found$cv_alphas[found$cv_path$chosen, ], found$alpha)
    }
  }
})

test_that("a wide linear view with columns in large units gives the formula", {
  views <- linked_views(40, c(a = 45, b = 4))
  stamped <- with_timestamp(views$a)
  graded <- sweep(views$a, 2, 10^seq(-4, 8, length.out = 45), "*")
  for (a in list(stamped, graded, cbind(stamped, 0)[c(1:25, 1:5, 31:40), ])) {
    views$a <- a
    train <- view_rows(views, 1:30)
    # The columns themselves are the features, and a Cholesky factor does not mind their units.
    x <- less_means(do.call(cbind, train))
    owner <- rep(1:2, c(ncol(a), 4))
    within <- crossprod(x) * outer(owner, owner, "==")
    root <- backsolve(chol(3 * within - crossprod(x) + diag(29 / 2, ncol(x))), diag(ncol(x)))
    e <- eigen(crossprod(root, within %*% root), symmetric = TRUE)
    values <- 3 - 1 / e$values[1:2]
    w <- root %*% e$vectors[, 1:2] %*% diag(sqrt(values * 58 / e$values[1:2]))
    expected <- lapply(1:2, function(i) less_means(views[[i]], train[[i]]) %*% w[owner == i, ])
    for (solver in c("eigen", "lbfgs")) {
      fit <- gp_cca_fit(train, 2, kernel = linear_kernel(), alpha = 1, solver = solver, tol = 1e-9)
      expect_true(fit$encoders$a$kernel$uneven)
      expect_equal(unname(fit$eigenvalues), values, tolerance = 1e-8)
      expect_same_scores(predict(fit, views), expected, 1e-5)
    }
    factor <- chol(crossprod(less_means(train$a)) + diag(ncol(a)))
    whitened <- backsolve(factor, t(less_means(a, train$a)), transpose = TRUE)
    found <- predict(fit, views, sd = TRUE)$sd$a[, 1]
    expect_equal(found, sqrt(colSums(whitened^2)), tolerance = 1e-6)
  }
})

test_that("uneven columns give the closed form with inducing points, and its coefficients", {
  views <- linked_views(30, c(a = 45, b = 3))
  views$a[, 1] <- views$a[, 1] * 1e-5
  for (count in list(NULL, 10)) {
    fit <- withr::with_seed(
      1, gp_cca_fit(views, 2, kernel = linear_kernel(), alpha = 0.3, n_inducing = count)
    )
    expect_true(fit$encoders$a$kernel$uneven)
    expect_plain_cca(fit, views, tcrossprod)
  }
})

test_that("a timestamp leaves the default grid on the other columns", {
  views <- linked_views(60, c(a = 70, b = 70))
  tune <- function(views) gp_cca_cv(views, 2, kernels = linear_kernel(), cv = 3)
  expected <- tune(views)
  views$a <- with_timestamp(views$a)
  found <- tune(views)
  expect_lt(max(abs(log(found$cv_alphas / expected$cv_alphas))), log(1.5))
  expect_equal(found$cv_score, expected$cv_score, tolerance = 0.02)
})

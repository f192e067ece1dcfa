test_that("scores equal those of a fit to each split, and the best setting is refitted", {
  views <- linked_views(60, c(a = 2, b = 3, c = 2))
  kernels <- list(
    smooth = rbf_kernel(2),
    list(c = rbf_kernel(1), a = linear_kernel(), b = linear_kernel())
  )
  splits <- list(
    list(train = 1:40, test = 41:60), list(train = c(25:60, 30:35), test = 1:15),
    list(train = 1:30, test = 35:50)
  )
  fit <- gp_cca_cv(views, 2, alphas = c(1e-4, 0.01, 0.2), kernels = kernels, cv = splits)
  path <- fit$cv_path
  expect_identical(path$kernel, rep(c("smooth", "linear / rbf (length_scale = 1)"), each = 3))
  tried <- rep(kernels, each = 3)
  expected <- vapply(1:6, function(i) {
    plain_cv_score(views, splits, 2, kernel = tried[[i]], alpha = path$alpha[[i]])
  }, 0)
  expect_equal(path$score, expected, tolerance = 1e-7)
  best <- which.max(expected)
  expect_identical(which(path$chosen), best)
  expect_equal(
    c(fit$cv_score, mean(fit$cv_correlation), glance(fit)$cv_score), rep(expected[[best]], 3)
  )
  expect_equal(
    fitted(fit), fitted(gp_cca_fit(views, 2, kernel = tried[[best]], alpha = path$alpha[[best]]))
  )
})

test_that("one alpha on the Gram matrices scores as it does among several", {
  views <- linked_views(90)
  several <- gp_cca_cv(views, alphas = c(0.01, 0.011), kernels = rbf_kernel(), cv = 3)
  one <- with_cca_path("dual", gp_cca_cv(views, alphas = 0.01, kernels = rbf_kernel(), cv = 3))
  expect_equal(one$cv_score, several$cv_path$score[[1]], tolerance = 1e-7)
})

test_that("inducing points come from the training rows alone", {
  views <- linked_views(90)
  split <- list(train = 31:90, test = 1:30)
  withr::local_seed(1)
  fit <- gp_cca_cv(views, alphas = 0.01, kernels = rbf_kernel(2), cv = split, n_inducing = 6)
  set.seed(1)
  expect_equal(
    fit$cv_score, plain_cv_score(views, list(split), 1, kernel = rbf_kernel(2), n_inducing = 6)
  )
})

test_that("the forms of cv and the order of alphas change nothing", {
  views <- linked_views(41)
  path <- function(cv, alphas = c(0.01, 0.011)) {
    gp_cca_cv(views, alphas = alphas, kernels = rbf_kernel(), cv = cv)$cv_path
  }
  expect_equal(path(3), path(rep(1:3, c(14, 14, 13))))
  folds <- rep_len(c(1, 2, 3, 1), 41)
  expected <- path(folds)
  forms <- list(3 - folds, c("z", "a", "k")[folds], factor(folds, 5:1))
  for (cv in forms) expect_equal(path(cv), expected)
  expect_equal(path(folds, c(0.011, 0.01, 0.011)), expected)
  skip_if_not_installed("rsample")
  rset <- withr::with_seed(1, rsample::group_vfold_cv(data.frame(folds), "folds"))
  expect_equal(path(rset), expected)
})

test_that("leave-one-out pools the held-out scores", {
  views <- linked_views(20)
  held_out <- vapply(1:20, function(i) {
    unlist(predict(gp_cca_fit(view_rows(views, -i), kernel = rbf_kernel(2)), view_rows(views, i)))
  }, numeric(2))
  fit <- gp_cca_cv(views, alphas = 0.01, kernels = rbf_kernel(2), cv = "loo")
  expect_equal(fit$cv_score, cov2cor(tcrossprod(held_out))[1, 2])
})

test_that("the default grids hold the default fit, and the choice can be fitted again", {
  views <- linked_views(50)
  views$a <- cbind(views$a, 1)
  fit <- gp_cca_cv(views, cv = 3)
  usual <- fit$cv_path[fit$cv_path$kernel == "rbf, 1 x default scale", ]
  default <- gp_cca_cv(views, alphas = 0.01, kernels = rbf_kernel(), cv = 3)
  expect_equal(usual$score[abs(usual$alpha - 0.01) < 1e-9], default$cv_score)
  expect_gt(fit$cv_score, default$cv_score)
  expect_equal(fitted(gp_cca_fit(views, kernel = fit$kernel, alpha = fit$alpha)), fitted(fit))
})

test_that("ties go to the larger alpha and then the earlier kernel, and zero scores 0", {
  views <- linked_views(30, c(a = 1, b = 1))
  views$b <- views$b + views$a
  kernels <- list(linear_kernel(), linear_kernel())
  path <- gp_cca_cv(views, alphas = c(0.01, 0.1, 1e6), kernels = kernels, cv = 3)$cv_path
  expect_identical(which(path$chosen), 2L)
  expect_identical(path$score[[3]], 0)
  expect_identical(unique(path$kernel), c("linear", "linear #1"))
})

test_that("only a score that is clearly rising at the end of the user's grid warns", {
  warned <- function(views, alphas) {
    cca_warnings(gp_cca_cv(views, alphas = alphas, kernels = rbf_kernel()))
  }
  expect_identical(warned(linked_views(), c(1e-9, 1e-5)), "grid_edge")
  expect_length(warned(linked_views(), 10^(-6:0)), 0)
  noise <- withr::with_seed(2, list(matrix(rnorm(120), 60), matrix(rnorm(120), 60)))
  expect_length(warned(noise, c(1e-6, 0.1)), 0)
})

test_that("a split's test rows set neither its column means nor its length scales", {
  views <- linked_views(50)
  views$a[1:10, 1] <- views$a[1:10, 1] + 2
  splits <- list(list(train = c(11:50, 11:14), test = 1:10))
  for (kernel in list(rbf_kernel(), polynomial_kernel(2), cosine_kernel())) {
    fit <- gp_cca_cv(views, alphas = 0.01, kernels = kernel, cv = splits)
    expect_equal(fit$cv_score, plain_cv_score(views, splits, 1, kernel = kernel))
  }
  path <- gp_cca_cv(views, alphas = 0.01, cv = splits)$cv_path
  expect_equal(path$score[[3]], plain_cv_score(views, splits, 1))
})

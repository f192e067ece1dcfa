# Covariates, absent views, imputation and learned scales, where they meet.
widths <- c(a = 2, b = 3, c = 2)
views <- linked_views(100, widths)
new <- linked_views(40, widths, seed = 2)
rare <- without_rows(views, c = -seq(5, 95, 10))

test_that("a rare view has no say in the choice, and still gets held-out scores", {
  for (ard in c(FALSE, TRUE)) {
    fit <- gp_cca_cv(rare, ard = ard)
    alone <- gp_cca_cv(views[1:2], ard = ard)
    # Under the heaviest penalties a component of three views is zero sooner.
    found <- fit$cv_path$score != 0 & fit$cv_path$alpha < 0.01
    expect_gt(sum(found), 20)
    expect_equal(fit$cv_path$score[found], alone$cv_path$score[found], tolerance = 1e-5)
    expect_identical(fit$cv_path$chosen, alone$cv_path$chosen)
    expect_equal(fit$kernel[1:2], alone$kernel)
    expect_identical(is.na(fit$held_out$c[, 1]), is.na(rare$c[, 1]))
  }
})

test_that("a view is rare by the rows that it shares, not by how few rows are complete", {
  common <- function(x) unname(common_views(as_views(x, new_job())))
  expect_identical(common(rare), c(TRUE, TRUE, FALSE))
  expect_true(all(common(without_rows(views, a = 1:33, b = 34:66, c = 67:100))))
})

test_that("scales are learned in full when the training rows lack a view", {
  learn <- function(x) {
    problem <- new_cca_problem(x, 1, NULL, "eigen", 100, 1e-6, ridge_control())
    learn_length_scales(problem, as_kernel_list(rbf_kernel(), problem$data$layout), 1:60)
  }
  expect_equal(learn(without_rows(views, c = 1:60))[1:2], learn(views[1:2]))
})

test_that("a zero component scores 0 with covariates, and NA without", {
  sites <- site_views(60, 1)
  score <- function(covariates) {
    fit <- suppressWarnings(gp_cca_fit(sites$views, alpha = 1e4, covariates = covariates))
    unname(model_score(fit, sites$views, covariates = covariates))
  }
  expect_identical(score(sites$site), 0)
  expect_identical(score(NULL), NA_real_)
})

test_that("a pair's validation is taken as the validation score is", {
  sites <- site_views(100, 1)
  fit <- gp_cca_cv(
    sites$views,
    kernels = rbf_kernel(), alphas = 1e-3, covariates = sites$site, weights = rep(0:3, 25)
  )
  expect_equal(summary(fit)$pairs$validation, fit$cv_score)
})

test_that("impute_mean() fills parts of a view with the training means, and no whole view", {
  incomplete <- without_rows(views, a = 1:10)
  incomplete$a[20, 1] <- NA
  filled <- incomplete
  filled$a[20, 1] <- centre <- mean(incomplete$a[, 1], na.rm = TRUE)
  fit <- gp_cca_fit(impute_mean(incomplete))
  bare <- gp_cca_fit(filled)
  expect_equal(fitted(fit), fitted(bare))
  holed <- without_rows(new, a = 1)
  holed$a[2, 1] <- centre
  expected <- predict(bare, holed)
  holed$a[2, 1] <- NA
  expect_equal(predict(fit, holed), expected)
  expect_equal(predict(fit, impute_mean(holed)), expected)
  expect_equal(predict(bare, impute_mean(holed)), expected)
  expect_true(is.na(predict(bare, holed)$a[[2]]))
})

test_that("a rare view, or one never seen with the rest, does not starve another's prediction", {
  for (x in list(rare, without_rows(views, a = 1:20, b = 21:40, c = 41:100))) {
    fit <- gp_cca_fit(x)
    expect_equal(predict(fit, new, view = "b"), predict(fit, new["a"], view = "b"))
  }
})

test_that("a view is predicted with its covariates' effects, where they are known", {
  site <- rep(c("x", "y", "z"), c(40, 40, 20))
  shifted <- without_rows(views, b = 81:100)
  shifted$b <- shifted$b + 50 * (site == "y")
  fit <- gp_cca_fit(shifted, covariates = site)
  at <- function(site) predict(fit, new["a"], view = "b", covariates = site)
  expect_equal(colMeans(at(rep("y", 40)) - at(rep("x", 40))), rep(50, 3), tolerance = 0.02)
  expect_identical(is.na(at(site[61:100])[, 1]), site[61:100] == "z")
  for (count in c(5, 100)) expect_error(at(site[seq_len(count)]), class = "manyridge_error_shape")
})

test_that("a view is predicted from a precomputed kernel with absent views or points", {
  incomplete <- without_rows(views, a = 1:8)
  gram <- replace(incomplete, "a", list(plain_rbf(2)(incomplete$a, incomplete$a)))
  kernel <- list(precomputed_kernel(), rbf_kernel(2), rbf_kernel(2))
  for (inducing in list(NULL, seq(2, 100, 7))) {
    fit <- gp_cca_fit(gram, kernel = kernel, inducing = inducing)
    plain <- gp_cca_fit(incomplete, kernel = rbf_kernel(2), inducing = inducing)
    expect_equal(
      predict(fit, list(a = plain_rbf(2)(new$a, incomplete$a)), view = "b"),
      predict(plain, new["a"], view = "b"),
      tolerance = 1e-5
    )
  }
})

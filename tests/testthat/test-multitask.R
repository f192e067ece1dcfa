test_that("coefficients and held-out results follow the formulas, on random problems", {
  for (seed in 1:25) {
    expect_lt(max(compute_stack_differences(seed)), 1e-6, label = paste("seed", seed))
  }
})

test_that("targets that share their signal are predicted better, and unrelated ones no worse", {
  for (widths in list(40, c(30, 60))) {
    data <- simulate_shared_targets(60, widths, 100)
    own_signal <- rbind(data$x$a, data$new$a)[, 1:5] * 2 + rnorm(260 * 5)
    y <- cbind(own_signal[1:60, ], unname(data$y))
    new_y <- cbind(own_signal[-(1:60), ], unname(data$new_y))
    score <- function(...) model_score(group_ridge_cv(data$x, y, ...), data$new, new_y)
    gains <- score(multitask = TRUE) - score()
    expect_gt(mean(gains[-(1:5)]), 0.02)
    expect_gt(mean(gains[1:5]), -0.02)
  }
})

test_that("a few predictable targets keep their signal among many of pure noise", {
  set.seed(1)
  x <- matrix(rnorm(650 * 20), 650)
  y <- matrix(rnorm(650 * 400), 650)
  y[, 1:8] <- y[, 1:8] + x %*% matrix(rnorm(20 * 8), 20) / 8
  score <- function(...) {
    model_score(ridge_cv(x[1:150, ], y[1:150, ], ...), x[-(1:150), ], y[-(1:150), ])
  }
  gains <- score(multitask = TRUE) - score()
  expect_gt(mean(gains[1:8]), -0.005)
  expect_gt(mean(gains[-(1:8)]), 0)
})

test_that("pure noise gets the validation score of the plain fit", {
  set.seed(1)
  x <- matrix(rnorm(150 * 60), 150)
  y <- matrix(rnorm(150 * 300), 150)
  scores <- ridge_cv(x, y, multitask = TRUE)$cv_score - ridge_cv(x, y)$cv_score
  expect_lt(abs(mean(scores)), 0.003)
})

test_that("a held-out prediction does not depend on any target in its fold", {
  data <- simulate_shared_targets(40, c(10, 50), 30)
  fit <- group_ridge_cv(data$x, data$y, cv = 4, multitask = TRUE)
  changed <- fit
  changed$y <- as_store(replace(data$y, row(data$y) <= 10, rnorm(300)), "y")
  expect_close(cv_predict(changed)[1:10, ], cv_predict(fit)[1:10, ])
  expect_gt(relative_gap(cv_predict(changed)[-(1:10), ], cv_predict(fit)[-(1:10), ]), 0.01)
  expect_close(cv_predict(fit, c("t7", "t2")), cv_predict(fit)[, c(7, 2)])
})

test_that("the fit uses no random numbers, and ignores the targets' order and units", {
  data <- simulate_shared_targets(40, 15, 30)
  seed <- .Random.seed
  fit <- ridge_cv(data$x$a, data$y, multitask = TRUE)
  expect_identical(.Random.seed, seed)
  factors <- rep(c(1e6, -1, 1e-3), each = 400)
  other <- ridge_cv(data$x$a, data$y[, 30:1] * factors, metric = "neg_mse", multitask = TRUE)
  expect_close((fitted(other) / factors)[, 30:1], fitted(fit))
  expect_identical(other$cv_score, -other$cv_mse)
})

test_that("coefficients and parts reproduce the predictions", {
  for (widths in list(8, 50, c(5, 8), c(30, 25))) {
    data <- simulate_shared_targets(40, widths, 20)
    # In the dual, this column has coefficients of its own.
    for (unit in c(1, 1e7)) {
      data$x$a[, 1] <- data$x$a[, 1] * unit
      estimator <- if (length(widths) == 1) ridge_cv else group_ridge_cv
      fit <- estimator(data$x, data$y, covariates = sin(1:40), multitask = TRUE)
      predicted <- predict(fit, data$x, covariates = cos(1:40))
      expect_close(cbind(1, cos(1:40), do.call(cbind, data$x)) %*% coef(fit), predicted)
      parts <- predict(fit, data$x, covariates = cos(1:40), split = TRUE)
      expect_close(rowSums(parts, dims = 2), predicted)
      slopes <- coef(fit)[2 + seq_len(widths[[1]]), ]
      expect_close(parts[, , "a"], scale(data$x$a, scale = FALSE) %*% slopes)
      expect_close(colMeans(residuals(fit)) + 1, rep(1, 20))
    }
  }
})

test_that("dual and inducing coefficients multiply their kernels", {
  data <- simulate_shared_targets(40, c(3, 4), 20)
  kernel <- rbf_kernel(2)
  grams <- Map(kernel_matrix, list(kernel), data$new, data$x)
  predict_spaces <- function(fit, new) predict(fit, new, covariates = FALSE)
  single <- kernel_ridge_cv(data$x$a, data$y, kernel = kernel, multitask = TRUE)
  expect_close(grams[[1]] %*% coef(single), predict_spaces(single, data$new$a))
  fit <- multiple_kernel_ridge_cv(data$x, data$y, kernel = kernel, multitask = TRUE)
  expect_named(coef(fit), c("a", "b"))
  expect_close(Reduce(`+`, Map(`%*%`, grams, coef(fit))), predict_spaces(fit, data$new))
  fit <- update(fit, n_inducing = c(10, Inf))
  part <- grams[[1]][, fit$inducing$a] %*% coef(fit)$a
  expect_close(part, predict(fit, data$new, spaces = "a"))
})

test_that("files, blocks and workers change nothing", {
  for (widths in list(8, c(30, 25))) {
    data <- simulate_shared_targets(40, widths, 20)
    data$y[cbind(c(1, 5, 5), 1:3)] <- NA
    fit <- group_ridge_cv(data$x, data$y, multitask = TRUE)
    for (parallel in c(FALSE, if (rlang::is_installed("future")) TRUE)) {
      coefs <- local_big_matrix(matrix(0, fit$coefs$dim[[1]], 20))
      control <- ridge_control(memory = 2e4, coef_into = coefs, parallel = parallel)
      stored <- update(fit, y = local_big_matrix(data$y), control = control)
      expect_close(coef(stored), coef(fit))
      expect_close(stored$cv_score, fit$cv_score)
      expect_close(cv_predict(stored), cv_predict(fit))
    }
  }
})

test_that("empty, constant and single targets are fitted", {
  data <- simulate_shared_targets(40, 8, 6)
  y <- cbind(data$y, constant = 2, empty = NA)
  fit <- with_one_warning("empty_target", ridge_cv(data$x, y, multitask = TRUE))
  predicted <- predict(fit, data$new)
  expect_identical(unname(colSums(is.na(predicted))), rep(c(0, 200), c(7, 1)))
  expect_close(predicted[, "constant"], rep(2, 200))
  expect_identical(unname(is.na(fit$cv_score)), rep(c(FALSE, TRUE), c(6, 2)))
  expect_length(predict(ridge_cv(data$x, y[, 1], multitask = TRUE), data$new), 200)
  fit <- with_one_warning("empty_target", ridge_cv(data$x, y[, "empty"], multitask = TRUE))
  expect_true(all(is.na(fitted(fit))))
})

test_that("features that the covariates span add nothing", {
  data <- simulate_shared_targets(40, 3, 6)
  for (form in c("primal", "dual")) {
    fit <- with_path(
      list(form = form), ridge_cv(data$x, data$y, covariates = data$x$a, multitask = TRUE)
    )
    expect_close(coef(fit)[1:4, ], coef(lm(data$y ~ data$x$a)))
    expect_lt(max(abs(coef(fit)[5:7, ])), 1e-6)
  }
})

test_that("nested_cv() and partition_variance() fit multitask models", {
  data <- simulate_shared_targets(60, c(40, 30), 25)
  cv <- rep(1:3, 20)
  outer <- rep(1:2, each = 30)
  nested <- nested_cv(group_ridge_cv, data$x, data$y, cv = cv, outer = outer, multitask = TRUE)
  take_rows <- function(rows) lapply(data$x, `[`, rows, TRUE)
  half <- group_ridge_cv(take_rows(1:30), data$y[1:30, ], cv = cv[1:30], multitask = TRUE)
  expect_close(nested$predictions[31:60, ], predict(half, take_rows(31:60)))

  fit <- group_ridge_cv(data$x, data$y, cv = cv, multitask = TRUE)
  smaller <- group_ridge_cv(data$x["b"], data$y, cv = cv, multitask = TRUE)
  added <- model_score(fit, data$new, data$new_y) - model_score(smaller, data$new["b"], data$new_y)
  parts <- partition_variance(fit, data$new, data$new_y)
  expect_close(parts$unique[parts$space == "a"], added)
})

test_that("a saved fit prints, and is tested and compared", {
  data <- simulate_shared_targets(60, c(40, 30), 25)
  fit <- unserialize(serialize(group_ridge_cv(data$x, data$y, multitask = TRUE), NULL))
  expect_output(print(fit), "Multitask, mean weights: \\d+% own fit")
  expect_output(print(summary(fit)), "Multitask")
  plain <- update(fit, multitask = FALSE)
  expect_null(plain$multitask)
  expect_identical(nrow(compare_fits(fit, plain, data$new, data$new_y, block = 10)), 25L)
  tested <- permutation_test(fit, data$new, data$new_y, block = 1, n = 19)
  expect_identical(nrow(tested), 25L)
  expect_true(all(is.na(tidy(fit, "coefficients")$std.error)))
})

test_that("what assumes one ridge model per target is refused by name", {
  data <- simulate_shared_targets(30, 4, 5)
  fit <- ridge_cv(data$x, data$y, multitask = TRUE)
  expect_refusal(predict(fit, sd = TRUE), "unsupported", "sd = TRUE.*multitask")
  expect_refusal(coef(fit, type = "dual"), "unsupported", "dual")
  expect_refusal(tidy(fit, "coefficients", conf.int = TRUE), "unsupported", "conf.int")
  for (name in c("reliability", "sigma", "vcov", "confint")) {
    expect_refusal(get(name)(fit), "unsupported", name)
  }
  expect_refusal(update(fit, multitask = NA), "argument", "multitask")
  expect_refusal(update(fit, metric = "correlation"), "argument", "metric")
  expect_refusal(update(fit, rule = "one_se"), "argument", "rule")
  expect_refusal(update(fit, per_target = FALSE), "argument", "per_target")
})

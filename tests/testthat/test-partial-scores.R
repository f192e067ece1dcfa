draw_normal <- function(row_count, column_count) matrix(rnorm(row_count * column_count), row_count)

simulate_sexes <- function(row_count = 120, target_count = 3) {
  sex <- gl(2, 1, row_count)
  x <- draw_normal(row_count, 8)
  list(x = x, sex = sex, y = 3 * (sex == "2") + x[, 1] + draw_normal(row_count, target_count))
}

test_that("a fit's score is partial, and its shares add up to it", {
  withr::local_seed(1)
  train <- simulate_sexes()
  test <- simulate_sexes()
  fit <- ridge_fit(train$x, train$y, 5, covariates = train$sex)
  score <- function(...) model_score(fit, test$x, test$y, covariates = test$sex, ...)
  predicted <- predict(fit, test$x, covariates = test$sex)
  observed_left <- residuals(lm(test$y ~ test$sex))
  predicted_left <- residuals(lm(predicted ~ test$sex))
  expect_equal(score(), 1 - colSums((observed_left - predicted_left)^2) / colSums(observed_left^2))
  expect_equal(score("correlation"), diag(cor(observed_left, predicted_left)))
  expect_equal(score("correlation", partial = FALSE), diag(cor(test$y, predicted)))
  expect_equal(unname(score(split = TRUE)), rbind(score(), 0))
  tested <- permutation_test(fit, test$x, test$y, block = 1, n = 99, covariates = test$sex)
  expect_equal(tested$score, score())
})

test_that("validation scores are measured from the covariates alone", {
  withr::local_seed(2)
  data <- simulate_sexes(target_count = 1)
  folds <- rep(1:4, each = 30)
  tune <- function(...) ridge_cv(data$x, data$y, 5, cv = folds, covariates = data$sex, ...)
  null_errors <- unlist(lapply(1:4, function(fold) {
    means <- tapply(data$y[folds != fold], data$sex[folds != fold], mean)
    (data$y - c(means)[data$sex])[folds == fold]
  }))
  fit <- tune()
  expect_equal(fit$cv_score, 1 - fit$cv_mse / mean(null_errors^2))
  expect_equal(c(fit$cv_path), fit$cv_score)
  predicted <- cv_predict(fit)
  expected <- vapply(split(seq_along(folds), folds), function(rows) {
    cor(residuals(lm(cbind(data$y, predicted)[rows, ] ~ data$sex[rows])))[[2]]
  }, 0)
  expect_equal(tune(metric = "correlation")$cv_score, mean(expected))
})

test_that("a nested score is partial, also without the data", {
  withr::local_seed(3)
  data <- simulate_sexes()
  nested <- nested_cv(
    ridge_cv, data$x, data$y,
    covariates = data$sex, control = ridge_control(keep_data = FALSE)
  )
  expect_equal(model_score(nested), model_score(nested$predictions, data$y, covariates = data$sex))
  expect_equal(model_score(nested, partial = FALSE), model_score(nested$predictions, data$y))
})

test_that("pooled correlations centre on 0 for noise, and keep a signal", {
  withr::local_seed(4)
  x <- draw_normal(24, 5)
  y <- cbind(x[, 1] + rnorm(24, sd = 0.2), draw_normal(24, 300))
  nested <- nested_cv(ridge_cv, x, y, outer = "loo")
  plain <- model_score(nested$predictions, y, "correlation")
  scores <- model_score(nested, "correlation")
  expect_lt(median(plain[-1]), -0.3)
  expect_lt(abs(median(scores[-1])), 0.08)
  expect_equal(scores[[1]], plain[[1]], tolerance = 0.02)
})

test_that("a target that is constant within folds is scored and tested across them", {
  withr::local_seed(5)
  subject <- rep(1:12, rep(c(4, 7), 6))
  age <- rnorm(12)[subject]
  x <- age %o% rnorm(10) + draw_normal(66, 10)
  nested <- nested_cv(ridge_cv, x, age, cv = subject, outer = subject)
  expect_gt(model_score(nested, "correlation"), 0.8)
  expect_lt(permutation_test(nested, block = 1)$p_value, 0.05)
  expect_lt(permutation_test(nested, cluster = subject)$p_value, 0.05)
  expect_error(permutation_test(nested, cluster = subject %% 3), class = "manyridge_error_cv")
  expect_warning(
    tested <- permutation_test(nested$predictions, age, block = 1, runs = subject),
    class = "manyridge_warning_constant_in_runs"
  )
  expect_identical(tested$p_value, NA_real_)
  tune <- function(y) ridge_cv(x, y, cv = subject, metric = "correlation")
  expect_error(tune(age), "constant within each split", class = "manyridge_error_cv")
  expect_warning(tune(cbind(age, rnorm(66))), class = "manyridge_warning_unscored_target")
})

test_that("exchanging clusters is calibrated, whatever their sizes", {
  withr::local_seed(6)
  for (sizes in list(rep(5, 16), rep(c(1, 2, 3, 20), 4))) {
    cluster <- sample(rep(1:16, sizes))
    draw_clustered <- function() draw_normal(16, 600)[cluster, ] + draw_normal(sum(sizes), 600)
    predicted <- draw_clustered()
    y <- replace(draw_clustered(), 1:3, NA)
    get_rate <- function(...) mean(permutation_test(predicted, ..., n = 99)$p_value <= 0.05)
    expect_lt(abs(get_rate(y, cluster = cluster) - 0.05), 0.025)
    expect_gt(get_rate(y, block = 1), 0.08)
    expect_gt(get_rate(y + predicted, cluster = cluster), 0.8)
  }
  expect_error(get_rate(y, cluster = cluster, block = 2), class = "manyridge_error_argument")
  expect_error(get_rate(y, cluster = cluster, runs = cluster), "nothing to exchange")
})

test_that("a metric that mixes targets sees all of them, or is refused", {
  withr::local_seed(7)
  match_patterns <- function(observed, predicted) {
    rep(mean(diag(cor(t(observed), t(predicted)))), ncol(observed))
  }
  x <- draw_normal(30, 4)
  y <- draw_normal(30, 600)
  fit <- ridge_fit(x, y, 1, control = ridge_control(memory = 2^20))
  expected <- match_patterns(y, fitted(fit))
  expect_equal(model_score(fit, x, y, match_patterns), expected)
  expect_equal(model_score(fitted(fit), y, match_patterns), expected)
  mixed <- "manyridge_error_mixed_targets"
  expect_error(model_score(fit, x, replace(y, 1, NA), match_patterns), class = mixed)
  expect_error(ridge_cv(x, y, metric = match_patterns), class = mixed)
})

test_that("the ceiling of a mean counts rows shown once", {
  withr::local_seed(8)
  repeats <- replicate(2, rep(c(-1, 1), 50) + rnorm(100), simplify = FALSE)
  repeats[[2]][61:100] <- NA
  pair <- cov(do.call(cbind, repeats)[1:60, ])
  noise <- mean(diag(pair)) - pair[[2]]
  expect_equal(noise_ceiling(repeats, "mean"), pair[[2]] / (pair[[2]] + noise * (0.6 / 2 + 0.4)))
})

test_that("a run label that returns starts a new run of lags", {
  runs <- rep(c(1, 2, 1), each = 5)
  expect_equal(c(add_delays(1:15, 1, runs, pad = 0)), replace(0:14, c(6, 11), 0))
  expect_warning(lagged(1:16, 1, rep(1:2, 8)), class = "manyridge_warning_repeated_label")
  expect_warning(scale_runs(1:15, runs), class = "manyridge_warning_repeated_label")
})

test_that("default folds warn of sorted and of repeated rows, and of nothing ordinary", {
  withr::local_seed(9)
  sorted <- "manyridge_warning_sorted_rows"
  repeated <- "manyridge_warning_repeated_rows"
  x <- draw_normal(100, 20)
  class <- rep(0:1, each = 50)
  expect_warning(ridge_cv(x, sort(rnorm(100))), class = sorted)
  expect_warning(kernel_ridge_cv(x, 4 * class + rnorm(100)), class = sorted)
  expect_warning(nested_cv(ridge_cv, x, class, cv = 4), class = sorted)
  views <- list(x[, 1:5] + 3 * class, x[, 6:10] + 3 * class)
  expect_warning(gp_cca_cv(views, kernels = linear_kernel()), class = sorted)
  expect_warning(group_ridge_cv(list(x[rep(1:50, 2), ], x), rnorm(100)), class = repeated)
  expect_no_warning(ridge_cv(x[rep(1:50, 2), ], class, cv = 5))
  expect_no_warning(ridge_cv(x, 4 * class + rnorm(100), covariates = factor(class)))
  expect_no_warning(ridge_cv((x[, 1:5] > 0) + 0, rnorm(100)))
  for (autocorrelation in c(0.5, 0.9, 1)) {
    series <- apply(draw_normal(100, 6), 2, stats::filter, autocorrelation, "recursive")
    expect_no_warning(ridge_cv(lagged(series[, 1:3], 0:2), series[, 4:6]))
  }
})

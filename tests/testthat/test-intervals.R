# Posterior mean squared errors by a dense grid. `grams` are scaled to a size of 1 and cover the
# training rows, then the new ones. `part` selects spaces, and `NULL` is the whole prediction.
integrate_on_grid <- function(grams, y, terms, weights, predictions, part = NULL) {
  train <- which(!is.na(y))
  z <- terms[train, , drop = FALSE]
  df <- length(train) - ncol(z)
  fractions <- if (length(grams) == 1) 1 else 1:20 / 20 - 0.025
  grid <- expand.grid(logit = seq(-14, 9, 0.5), first = fractions)
  nodes <- mapply(function(logit, first) {
    scaled <- Map(`*`, grams, exp(logit) * c(first, 1 - first)[seq_along(grams)])
    covariance <- Reduce(`+`, scaled)[train, train] + diag(1 / weights[train])
    system <- rbind(cbind(covariance, z), cbind(t(z), diag(0, ncol(z))))
    gram <- Reduce(`+`, scaled[part %||% TRUE])
    rows <- cbind(gram[, train], terms * is.null(part))
    solutions <- solve(system, cbind(c(y[train], numeric(ncol(z))), t(rows)), tol = 0)
    noise <- sum(y[train] * solutions[seq_along(train), 1]) / (df - 2)
    log_prior <- 0.9 * logit - 1.9 * log1p(exp(logit))
    errors <- noise * (diag(gram) - colSums(t(rows) * solutions[, -1])) +
      (rows %*% solutions[, 1] - predictions)^2
    c(log_prior - (df * log(noise) + determinant(system)$modulus) / 2, noise, errors)
  }, grid$logit, grid$first)
  sqrt(drop(nodes[-1, ] %*% proportions(exp(nodes[1, ] - max(nodes[1, ])))))
}

scale_gram <- function(gram, weights) gram / mean(weights * diag(gram)[seq_along(weights)])

test_that("the sd at estimated penalties is the root of the posterior mean squared error", {
  weights <- rep(1:3, 10)
  for (column_count in c(8, 50)) {
    d <- simulate_space(34, column_count, targets = 2)
    y <- replace(d$y[1:30, ] + 3 * stats::rnorm(60) + 10, c(33, 47), NA)
    age <- sin(1:34)
    gram <- centred_gram(d$x, weights)
    for (estimator in list(ridge_reml, ridge_cv)) {
      fit <- estimator(d$x[1:30, ], y, covariates = age[1:30], weights = weights)
      for (t in 1:2) {
        observed <- weights * !is.na(y[, t])
        size <- sum(observed * diag(centred_gram(d$x, observed))[1:30]) / sum(observed > 0)
        mean <- predict(fit, d$x, covariates = age)[, t]
        expected <- integrate_on_grid(list(gram / size), y[, t], cbind(1, age), weights, mean)
        for (shares in c(TRUE, FALSE)) {
          withr::local_options(manyridge.routes = list(shared_missing = shares))
          found <- predict(fit, d$x, covariates = age, sd = TRUE)
          expect_close(c(found$residual_sd[[t]], found$sd[, t]), expected, 5e-3)
        }
      }
    }
  }
})

test_that("several spaces are integrated over, for the whole prediction and for a part", {
  set.seed(1)
  markers <- matrix(stats::rbinom(40 * 30, 2, 0.4), 40)
  cage <- gl(10, 4)
  y <- drop(markers %*% stats::rnorm(30, sd = 0.2)) + stats::rnorm(10)[cage] + stats::rnorm(40)
  ones <- rep(1, 40)
  grams <- list(scale_gram(centred_gram(markers, ones), ones), 1 * outer(cage, cage, "=="))
  for (average in c(FALSE, TRUE)) {
    fit <- ridge_reml(list(genes = markers, cage = cage), y, average = average)
    for (part in list(NULL, 1, 2)) {
      found <- predict(fit, spaces = part, sd = TRUE)
      expected <- integrate_on_grid(grams, y, cbind(ones), ones, found$mean, part)
      expect_close(c(found$residual_sd, found$sd), expected, 0.05)
    }
  }
})

test_that("95% intervals cover, also where a variance is estimated as zero", {
  set.seed(1)
  markers <- scale(matrix(stats::rbinom(100 * 200, 2, 0.4), 100), scale = FALSE)
  dose <- stats::rnorm(100)
  for (heritability in c(0.15, 0.7)) {
    values <- scale(markers %*% matrix(stats::rnorm(200 * 300), 200)) * sqrt(heritability)
    draw_records <- function() values + dose + stats::rnorm(30000, sd = sqrt(1 - heritability))
    fit <- ridge_reml(markers, draw_records(), covariates = data.frame(dose))
    expect_gt(sum(abs(tidy(fit)$share - 0.5) > 0.499), 0)
    part <- predict(fit, covariates = FALSE, sd = TRUE)
    whole <- predict(fit, sd = TRUE)
    spread <- sqrt(sweep(whole$sd^2, 2, whole$residual_sd^2, "+"))
    effects <- subset(tidy(fit, "coefficients", conf.int = TRUE), term == "dose")
    coverages <- c(
      mean(abs(part$mean - values) <= 1.96 * part$sd),
      mean(abs(whole$mean - draw_records()) <= 1.96 * spread),
      mean(effects$conf.low <= 1 & 1 <= effects$conf.high)
    )
    expect_gt(min(coverages), 0.92)
    expect_lt(max(coverages), 0.985)
    expect_gt(min(part$sd, whole$residual_sd), 0.1)
    expect_lt(max(reliability(fit)), 0.99)
  }
})

test_that("a part needs only its own spaces, and its reliability leaves out the others", {
  d <- simulate_space(34, 6, targets = 1)
  cage <- gl(6, 5)
  for (path in engine_paths(solver = c("cholesky", "spectrum"))) {
    with_path(path, {
      fit <- group_ridge_fit(list(cage = cage, genes = d$x[1:30, ]), d$y[1:30], c(0.5, 4))
      gram <- centred_gram(d$x, rep(1, 30)) / 4
      precision <- solve(gram[1:30, 1:30] + 2 * outer(cage, cage, "==") + diag(30))
      projection <- precision - tcrossprod(rowSums(precision)) / sum(precision)
      explained <- rowSums(gram[, 1:30] %*% projection * gram[, 1:30])
      found <- predict(fit, list(genes = d$x), spaces = "genes", sd = TRUE)
      expect_close(found$mean, gram[, 1:30] %*% projection %*% d$y[1:30])
      expect_close((found$sd / found$residual_sd)^2, diag(gram) - explained)
      expect_close(reliability(fit, d$x), explained / diag(gram))
      expect_close(reliability(fit, spaces = 2), (explained / diag(gram))[1:30])
      expect_close(predict(fit, d$x, spaces = "genes", split = TRUE), found$mean)
    })
  }
  expect_refusal(predict(fit, spaces = "herd"), "names", "herd")
  expect_refusal(predict(fit, list(cage = cage), spaces = "genes"), "names", "genes")
  expect_refusal(predict(fit, d$x, spaces = "genes", covariates = 1:34), "argument", "alone")
  grouped <- group_ridge_fit(mtcars[2:5], mtcars$mpg, 1:3, groups = c("a", "b", "c", "a"))
  for (spaces in list("a", c("a", "b"))) {
    expected <- predict(grouped, spaces = spaces)
    expect_equal(predict(grouped, mtcars, spaces = spaces), expected)
    expect_equal(predict(grouped, mtcars[c(2, 3, 5)], spaces = spaces), expected)
  }
})

test_that("imputed values and columns that were constant add their prior variance", {
  for (column_count in c(6, 50)) {
    d <- simulate_space(33, column_count, targets = 1)
    d$x[1:30, 1] <- 2
    fit <- ridge_fit(d$x[1:30, ], d$y[1:30], 3)
    is_missing <- row(d$x) == 31 | (row(d$x) == 32 & col(d$x) == 2)
    filled <- ifelse(is_missing, colMeans(d$x[1:30, ])[col(d$x)], d$x)
    added <- drop(is_missing %*% apply(d$x[1:30, ], 2, stats::var))
    gram <- centred_gram(filled, rep(1, 30)) + diag(added)
    found <- fit_posterior(fit, impute_mean(replace(d$x, is_missing, NA)))
    expect_posterior(found, fit, list(gram), d$y[1:30], matrix(1, 33), 1:33)
  }
})

test_that("fixed effects have the covariance of generalised least squares under any kernel", {
  d <- simulate_space(30, 5, targets = 2)
  x <- cbind(d$x + 3, 2)
  covariates <- data.frame(age = 1e4 * sin(1:30), site = gl(3, 1, 30))
  terms <- stats::model.matrix(~ age + site, covariates)
  weights <- rep(1:2, 15)
  y <- replace(d$y, 35, NA)
  for (kernel in list(linear_kernel(), rbf_kernel(2))) {
    for (path in engine_paths()) {
      fit <- with_path(path, {
        kernel_ridge_fit(x, y, 2, kernel = kernel, covariates = covariates, weights = weights)
      })
      gram <- kernel_matrix(kernel, x) / 2
      weighted <- solve((gram + diag(1 / weights))[-5, -5], terms[-5, ])
      unscaled <- solve(crossprod(terms[-5, ], weighted))
      expected <- unscaled * formula_posterior(gram, y[, 2], terms, weights)$residual_sd^2
      errors <- sqrt(diag(expected))
      expect_close(vcov(fit, target = 2) / outer(errors, errors), stats::cov2cor(expected))
      table <- tidy(fit, "coefficients", targets = 2, conf.int = TRUE, conf.level = 0.9)
      expect_close(table$estimate[1:4], unscaled %*% crossprod(weighted, y[-5, 2]))
      expect_close(table$std.error[1:4], errors)
      expect_close((table$conf.high - table$estimate)[1:4], stats::qt(0.95, 25) * errors)
      expect_identical(is.na(table$conf.low), !table$term %in% colnames(terms))
    }
  }
})

test_that("without a random effect, vcov() and confint() are those of lm()", {
  covariates <- data.frame(wt = mtcars$wt, gear = factor(mtcars$gear))
  y <- cbind(mtcars$mpg, replace(mtcars$mpg, mtcars$gear == 5, NA))
  fit <- ridge_fit(mtcars["hp"], y, Inf, covariates = covariates)
  expected <- lm(mtcars$mpg ~ wt + gear, covariates)
  expect_equal(vcov(fit), vcov(expected))
  expect_equal(confint(fit), confint(expected))
  expect_equal(confint(fit, "wt", 0.8), confint(expected, "wt", 0.8))
  expect_identical(unname(is.na(diag(vcov(fit, target = 2)))), c(FALSE, FALSE, FALSE, TRUE))
  expect_refusal(confint(fit, "hp"), "names", "hp")
  expect_refusal(confint(fit, level = 95), "argument", "level")
  expect_refusal(vcov(fit, target = 1:2), "argument", "one target")
  expect_refusal(tidy(fit, conf.int = TRUE), "argument", "coefficients")
  lean <- ridge_fit(mtcars["hp"], y, 1, control = ridge_control(keep_data = FALSE))
  expect_refusal(vcov(lean), "no_data", "keep_data")
  expect_refusal(tidy(lean, "coefficients", conf.int = TRUE), "no_data", "keep_data")
  expect_identical(tidy(lean, "coefficients")$std.error, rep(NA_real_, 4))
  expect_identical(dim(vcov(ridge_fit(mtcars["hp"], y, 1, intercept = FALSE))), c(0L, 0L))
})

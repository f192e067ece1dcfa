# Targets with missing rows, scored from downdated cross-products, against the plain formula.

downdate_alphas <- c(0.01, 3, 500)

# Ten runs of 12 rows, and four folds that are made of whole runs or that cut across them.
simulate_incomplete <- function(seed = 1) {
  d <- simulate_space(120, 6, targets = 5, seed = seed)
  d$run <- gl(10, 12)
  d$y <- d$y + stats::rnorm(10)[d$run]
  d$y[, -1][stats::runif(480) < 0.1] <- NA
  d$y[, 3] <- ifelse(is.na(d$y[, 2]), NA, d$y[, 1]^2)
  d$y[d$run == 4, 5] <- NA
  d$by_run <- c(1, 1, 1, 2, 2, 3, 3, 3, 4, 4)[d$run]
  d$across <- rep_len(1:4, 120)
  d
}

expect_downdate_matches <- function(d, cv, covariates = NULL, weights = rep(1, 120),
                                    intercept = TRUE, path = list(), ran = NULL) {
  fit <- with_path(c(list(downdate = TRUE, method = "per_split"), path), without_edge_warning(
    ridge_cv(
      d$x, d$y, downdate_alphas,
      cv = cv, covariates = covariates, weights = weights, intercept = intercept
    )
  ))
  expect_routes(fit, c("downdate", ran))
  formula <- stats::reformulate(c(if (intercept) "1" else "0", names(covariates)))
  terms <- stats::model.matrix(formula, covariates %||% data.frame(row = 1:120))
  expected <- formula_path(
    d$x, d$y, downdate_alphas, if (is.list(cv)) cv else fold_splits(cv), "r2",
    terms = terms, weights = weights, fit = feature_fit
  )
  expect_close(fit$cv_path, expected, 1e-7)
  invisible(fit)
}

test_that("downdating matches the formula with weights, and with or without an intercept", {
  d <- simulate_incomplete()
  expect_downdate_matches(d, d$across, weights = replace(stats::runif(120, 0.2, 3), 7:9, 0))
  expect_downdate_matches(d, d$across, intercept = FALSE)
})

test_that("downdating projects out the terms that a fold's training rows lack", {
  d <- simulate_incomplete()
  covariates <- data.frame(
    run = d$run, age = stats::rnorm(120), drift = (d$run == 2) * seq_len(120) / 120
  )
  for (levels in c(TRUE, FALSE)) {
    for (cv in d[c("by_run", "across")]) {
      ran <- if (levels) "levels"
      expect_downdate_matches(d, cv, covariates, path = list(levels = levels), ran = ran)
    }
  }
})

test_that("downdating takes splits that overlap, repeat rows or leave a target no training row", {
  d <- simulate_incomplete()
  splits <- list(
    list(train = 1:60, test = 61:90), list(train = c(1:90, 1:30), test = 91:120),
    list(train = 31:120, test = 1:30), list(train = 37:48, test = 49:80)
  )
  expect_downdate_matches(d, splits)
  expect_downdate_matches(d, splits[1:3], data.frame(run = d$run), ran = "levels")
})

test_that("downdating serves columns of uneven scale, and gives way where it would cancel", {
  d <- simulate_incomplete()
  uneven <- replace(d, "x", list(d$x * rep(10^(-2:3) * 30, each = 120)))
  expect_downdate_matches(uneven, d$across, ran = "graded_eigen")
  d$y[, 2] <- d$y[, 2] + 1e6 * as.integer(d$run)
  expect_downdate_matches(d, d$across, data.frame(run = d$run), ran = "own_rows")
})

test_that("scattered missing values beside a factor are downdated by default", {
  d <- simulate_space(1000, 10, targets = 20)
  d$y[stats::runif(length(d$y)) < 0.02] <- NA
  site <- factor(sample(40, 1000, TRUE))
  fit <- ridge_cv(d$x, d$y, covariates = site)
  expect_routes(fit, c("downdate", "levels"), absent = "own_rows")
  plain <- with_path(list(downdate = FALSE), ridge_cv(d$x, d$y, covariates = site))
  expect_routes(plain, absent = "downdate")
  expect_close(fit$cv_path, plain$cv_path, 1e-9)
  expect_close(coef(fit), coef(plain), 1e-9)
})

test_that("subjects that favour different spaces get their own rows in the default search", {
  set.seed(1)
  x <- replicate(4, matrix(stats::rnorm(200 * 100), 200), simplify = FALSE)
  y <- do.call(cbind, lapply(1:4, function(space) {
    y <- x[[space]][, 1:10] %*% matrix(stats::rnorm(400), 10) * 0.3 + stats::rnorm(200 * 40)
    replace(y, rep(stats::runif(200) < 0.1, 40), NA)
  }))
  fit <- group_ridge_cv(x, y, cv = gl(5, 40))
  expect_routes(fit, c("own_rows", "local_search"), absent = "shared_missing")
})

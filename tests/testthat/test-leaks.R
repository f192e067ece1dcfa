# No score and no out-of-fold prediction may have seen the held-out y.

# Six runs with their own means, in three folds of two runs, and a spike on row 5.
simulate_runs <- function(p, seed) {
  d <- simulate_space(48, p, seed = seed)
  d$run <- factor(rep(1:6, each = 8))
  d$fold <- rep(1:3, each = 16)
  d$y <- d$y + 10 * stats::rnorm(6)[d$run]
  d$y[sample.int(48, 6), 2] <- NA
  d$y[d$run == 2, 3] <- NA
  d$covariates <- data.frame(run = d$run, spike = 1:48 == 5, age = stats::rnorm(48))
  d$terms <- stats::model.matrix(~., d$covariates)
  d
}

test_that("levels confined to a fold leave both sides of every score", {
  for (seed in 1:2) {
    d <- simulate_runs(c(5, 60)[[seed]], seed)
    weights <- stats::runif(48, 0.5, 2)
    for (metric in c("r2", "correlation")) {
      expected <- formula_path(
        tcrossprod(d$x), d$y, c(0.3, 5), fold_splits(d$fold), metric, d$terms, weights
      )
      for (path in engine_paths(method = c("leave_out", "per_split"), gaps = c("shared", "own"))) {
        fit <- with_path(path, without_edge_warning(ridge_cv(
          d$x, d$y, c(0.3, 5),
          cv = d$fold, covariates = d$covariates, weights = weights, metric = metric
        )))
        expect_close(fit$cv_path, expected)
      }
    }
  }
})

test_estimators("the runs' means change no score", names = tuned_names, function(name, d) {
  run <- factor(sort(rep_len(1:4, nrow(d$x))))
  for (metric in c("r2", "correlation")) {
    score <- function(y) {
      fit_with(name, d$x, y, covariates = run, cv = run %in% 1:2, metric = metric)$cv_score
    }
    expect_close(score(d$y + c(0, 50, -20, 7)[run]), score(d$y))
  }
})

test_that("a held-out prediction does not move when its own y does", {
  for (seed in 1:25) {
    problem <- draw_problem(seed)
    problem$options$covariates <- data.frame(run = factor(sort(rep_len(1:4, nrow(problem$y)))))
    row <- which(problem$weights > 0 & !is.na(problem$y[, 1]))[[seed %% 5 + 1]]
    held_out <- function(shift) {
      problem$y[row, 1] <- problem$y[row, 1] + shift
      settings <- list(problem, alphas = 2, metric = "r2")
      if (length(problem$x) > 1) settings$search <- search_grid(problem$gammas[1, ])
      with_path(problem$path, c(1, cv_predict(do.call(draw_fit, settings))[row, 1]))
    }
    expect_close(held_out(100), held_out(0), label = paste("draw", seed))
  }
})

test_that("rows that no split could score are not in the variance", {
  d <- simulate_space(60, 4, targets = 1)
  y <- c(rep(NA, 30), d$y[31:35] + 20, d$y[36:60])
  splits <- list(list(train = 1:30, test = 31:35), list(train = 1:50, test = 51:60))
  score <- function(splits) ridge_cv(d$x, y, 1, cv = splits)$cv_score
  expect_equal(score(splits), score(splits[2]))
  fit <- with_one_warning("unscored_target", ridge_cv(d$x, cbind(d$y, replace(d$y, 11:60, NA))))
  expect_identical(is.na(fit$cv_score), c(FALSE, TRUE))
})

test_that("new runs are scored as a fold that holds them would be", {
  d <- simulate_runs(5, 3)
  old <- d$fold != 3
  split <- list(train = which(old), test = which(!old))
  for (covariates in list(d$covariates, d$terms[, -1])) {
    fit <- ridge_fit(d$x[old, ], d$y[old, ], 2, covariates = covariates[old, ])
    score <- function(f, ...) f(fit, d$x[!old, ], d$y[!old, ], covariates = covariates[!old, ], ...)
    expected <- function(metric) formula_path(tcrossprod(d$x), d$y, 2, list(split), metric, d$terms)
    expect_close(score(model_score, metric = "correlation"), expected("correlation"))
    expect_close(score(model_score, metric = "neg_mse", partial = FALSE), expected("neg_mse"))
    variances <- apply(d$y, 2, function(y) {
      formula_cv(0 * tcrossprod(d$x), y, 2, list(split), d$terms, is_null_model = TRUE)$variance
    })
    r2 <- 1 - expected("mse") / variances
    expect_close(score(model_score, partial = FALSE), r2)
    expect_close(colSums(score(model_score, split = TRUE)), score(model_score))
    tests <- score(permutation_test, block = 1, n = 99)
    expect_close(tests$score, score(model_score))
    expect_identical(tests$p_value[[1]], 0.01)
  }
})

test_estimators("a level that a target never had is predicted as NA", function(name, d) {
  site <- factor(rep_len(c("a", "b", "c"), nrow(d$x)))
  d$y[site == "a", "v"] <- NA
  d$y[site == "c", "w"] <- NA
  fit <- fit_with(name, d$x, d$y, covariates = site)
  unknown <- cbind(FALSE, c(TRUE, FALSE, FALSE), c(FALSE, FALSE, TRUE))
  expect_identical(unname(is.na(predict(fit, d$x[1:3, ], covariates = site[1:3]))), unknown)
  expect_identical(is.na(fitted(fit)), is.na(d$y))
  expect_true(all(is.finite(fit$intercept)))
})

test_that("print() calls the score a validation score, and says when folds are contiguous", {
  d <- simulate_space(30, 4)
  expect_output(print(ridge_cv(d$x, d$y)), "5 contiguous folds.*Validation r2")
  expect_output(print(ridge_cv(d$x, d$y, cv = rep(1:3, 10))), "3 splits")
})

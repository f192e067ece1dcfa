test_estimators("the units and origin of y change no choice", function(name, data) {
  fit <- fit_with(name, data$x, data$y)
  expect_formula(fit, data$x, data$y)
  for (unit in c(1e-8, 1e8)) {
    scaled <- fit_with(name, data$x, data$y * unit)
    expect_equal(scaled$deltas, fit$deltas)
    expect_close(coef(scaled), coef(fit) * unit)
    expect_close(c(0, scaled$cv_mse), c(0, fit$cv_mse) * unit^2)
    expect_equal(scaled$cv_score, fit$cv_score)
  }
  shifted <- fit_with(name, data$x, data$y + 1e6)
  expect_equal(shifted$deltas, fit$deltas)
  expect_close(predict(shifted, data$new) - 1e6, predict(fit, data$new))
})

test_estimators("the units of x change no prediction under the defaults", function(name, data) {
  expected <- predict(fit_with(name, data$x, data$y), data$new)
  for (unit in c(1e-6, 1e6)) {
    expect_close(predict(fit_with(name, data$x * unit, data$y), data$new * unit), expected)
  }
}, c(tuned_names, "kernel_ridge_fit"))

test_estimators("an offset in x changes no prediction", function(name, data) {
  # On this lattice, adding the offset is exact.
  x <- round(data$x * 1024) / 1024
  new <- round(data$new * 1024) / 1024
  expected <- predict(fit_with(name, x, data$y), new)
  for (offset in c(1e4, 1e8)) {
    expect_close(predict(fit_with(name, x + offset, data$y), new + offset), expected)
  }
})

test_that("columns on scales from 1e-4 to 1e4 give the least-squares formula", {
  data <- simulate_data(60, 5)
  x <- sweep(data$x, 2, 10^seq(-4, 4, 2), "*")
  # The penalty as extra rows, which does not square the condition number.
  solve_on <- function(rows, alpha, target) {
    stacked <- rbind(cbind(1, x[rows, ]), cbind(0, diag(sqrt(rep_len(alpha, 5)))))
    qr.coef(qr(stacked, tol = 0), c(data$y[rows, target], numeric(5)))
  }
  for (name in estimator_names) {
    extra <- list(kernel = linear_kernel(), alpha = 1e-8)
    extra <- extra[names(extra) %in% names(formals(name))]
    fit <- do.call(fit_with, c(list(name, x, data$y), extra))
    for (target in 1:3) {
      alpha <- pmin(exp(-fit$deltas[, target]), 1e200)
      expect_close(fitted(fit)[, target], cbind(1, x) %*% solve_on(1:60, alpha, target))
      if (name %in% tuned_names) {
        held <- cbind(1, x[1:12, ]) %*% solve_on(13:60, alpha, target)
        expect_close(cv_predict(fit)[1:12, target], held)
      }
    }
  }
})

test_estimators("the searches ignore the scales of the spaces", function(name, data) {
  stretch <- function(x) sweep(x, 2, ifelse(column_groups(x) == "q", 1e6, 1), "*")
  for (search in list(search_adaptive(), search_random(10))) {
    equal <- withr::with_seed(1, fit_with(name, data$x, data$y, search = search))
    unequal <- withr::with_seed(1, fit_with(name, stretch(data$x), data$y, search = search))
    expect_close(predict(unequal, stretch(data$new)), predict(equal, data$new))
  }
}, intersect(tuned_names, several_names))

test_that("a vanishing penalty on wide data gives the minimum-norm fit", {
  data <- simulate_data(12, 40)
  parts <- svd(scale(data$x, scale = FALSE), 11, 11)
  expected <- parts$v %*% (crossprod(parts$u, data$y) / parts$d[1:11])
  fits <- list(
    ridge_fit(data$x, data$y, 1e-10), ridge_cv(data$x, data$y, 1e-10),
    kernel_ridge_fit(data$x, data$y, 1e-10), kernel_ridge_cv(data$x, data$y, 1e-10),
    fit_with("group_ridge_fit", data$x, data$y, alpha = 1e-10),
    fit_with("group_ridge_cv", data$x, data$y, alphas = 1e-10, search = search_grid(c(1, 1))),
    weighted_kernel_ridge_fit(data$x, data$y, 0, 1e-10, groups = column_groups(data$x))
  )
  for (fit in fits) {
    expect_close(coef(fit)[-1, ], expected)
    expect_true(all(is.finite(c(fit$cv_mse, fit$intercept, coef(fit, "dual")))))
  }
})

test_that("a noiseless target gets a tiny penalty and an error that is not negative", {
  data <- simulate_data(200, 4)
  y <- data$x %*% c(3, -1, 2, 1) + 5
  fits <- list(
    ridge_cv(data$x, y), kernel_ridge_cv(data$x, y, cv = "loo"),
    ridge_cv(data$x, y, 10^(-12:2)), fit_with("group_ridge_cv", data$x, y),
    fit_with("multiple_kernel_ridge_cv", data$x, y, kernel = linear_kernel())
  )
  for (fit in fits) {
    expect_gte(fit$cv_mse, 0)
    expect_close(coef(fit), c(5, 3, -1, 2, 1), 2e-3)
    expect_close(fit$cv_mse, mean((cv_predict(fit) - y)^2), 1e-3)
  }
  expect_equal(fits[[1]]$alpha, fits[[1]]$alphas[[1]])
  expect_gt(fits[[3]]$cv_score, 1 - 2e-10)
})

test_estimators("a constant target gets its mean, and disturbs no other", function(name, data) {
  fit <- fit_with(name, data$x, cbind(data$y, flat = 0.1))
  expect_equal(predict(fit, data$new)[, "flat"], rep(0.1, 5))
  expect_true(all(utils::tail(coef(fit, targets = "flat"), -1) == 0))
  expect_close(coef(fit, targets = 1:3), coef(fit_with(name, data$x, data$y)))
  for (metric in c("r2", "correlation")) {
    scores <- model_score(fit, data$new, cbind(data$new_y, flat = 0.1), metric)
    expect_identical(is.na(unname(scores)), c(FALSE, FALSE, FALSE, TRUE))
    if (name %in% tuned_names) {
      tuned <- fit_with(name, data$x, cbind(data$y, 0.1), metric = metric, per_target = FALSE)
      alone <- fit_with(name, data$x, data$y, metric = metric, per_target = FALSE)
      expect_close(tuned$cv_score, c(alone$cv_score, NA))
    }
  }
  if (name %in% tuned_names) expect_identical(fit$cv_score[["flat"]], NA_real_)
})

test_estimators("degenerate columns, spaces and rows give the formula", function(name, data) {
  x <- cbind(data$x, 7, 0, data$x[, 1:2])
  expect_formula(fit_with(name, x, data$y), x, data$y)
  x <- data$x
  x[, column_groups(x) == "q"] <- 0
  expect_formula(fit_with(name, x, data$y), x, data$y)
  x <- data$x[c(1:10, 1:10), ]
  fit <- suppressWarnings(
    fit_with(name, x, data$y[1:20, ]),
    classes = "manyridge_warning_repeated_rows"
  )
  expect_formula(fit, x, data$y[1:20, ])
})

test_that("kernels whose eigenvalues are all equal give the formula", {
  y <- simulate_data(20)$y
  kernel <- precomputed_kernel()
  grams <- list(identity = diag(20), blocks = kronecker(matrix(1, 4, 4), diag(5)))
  for (gram in grams) {
    expect_formula(kernel_ridge_fit(gram, y, 2, kernel = kernel), gram, y, grams = list(gram))
    expect_formula(kernel_ridge_cv(gram, y, kernel = kernel), gram, y, grams = list(gram))
    expect_formula(ridge_cv(gram, y), gram, y)
  }
  expect_formula(multiple_kernel_ridge_cv(grams, y, kernel = kernel), y, y, grams = grams)
  expect_formula(weighted_kernel_ridge_fit(grams, y, 0:1, kernel = kernel), y, y, grams = grams)
})

test_estimators("a constant or repeated covariate changes nothing", function(name, data) {
  age <- sin(seq_len(nrow(data$x)))
  fit <- fit_with(name, data$x, data$y, covariates = cbind(3, age, 2 * age + 1))
  plain <- fit_with(name, data$x, data$y, covariates = age)
  expect_formula(plain, data$x, data$y, covariates = age)
  expect_equal(fit$deltas, plain$deltas)
  expect_equal(fit$cv_mse, plain$cv_mse)
  expect_close(fitted(fit), fitted(plain))
})

test_estimators("a dummy per fold is projected out, whatever its reference", function(name, data) {
  run <- factor(sort(rep_len(1:5, nrow(data$x))))
  y <- data$y + 10 * as.integer(run)
  fit <- fit_with(name, data$x, y, covariates = run, cv = run)
  expect_formula(fit, data$x, y, covariates = stats::model.matrix(~run)[, -1], folds = run)
  other <- fit_with(name, data$x, data$y, covariates = stats::relevel(run, "3"), cv = run)
  expect_equal(other$deltas, fit$deltas)
  expect_close(other$cv_mse, fit$cv_mse)
}, tuned_names)

for (name in estimator_names) {
  test_that(paste0(name, ": one feature, one target and two rows drop no dimension"), {
    for (shape in list(c(20, 1), c(20, 2), c(2, 2), c(2, 5))) {
      data <- simulate_data(shape[[1]], shape[[2]])
      y <- data$y[, 1, drop = FALSE]
      folds <- rep_len(1:2, shape[[1]])
      extra <- if (name %in% tuned_names) list(cv = folds)
      fit <- do.call(fit_with, c(list(name, data$x, y), extra))
      expect_formula(fit, data$x, y, folds = folds)
      expect_identical(dim(predict(fit, data$new[1, , drop = FALSE])), c(1L, 1L))
      expect_identical(ncol(coef(fit)), 1L)
      expect_identical(dim(fit$deltas), c(length(fit$kernels), 1L))
    }
  })
}

test_estimators("a weight of 0 or a delta of -Inf leaves a space out", function(name, data) {
  alone <- data$x[, column_groups(data$x) == "q"]
  dropping <- switch(name,
    group_ridge_fit = list(alpha = c(Inf, 2)),
    weighted_kernel_ridge_fit = list(deltas = c(-Inf, 0)),
    list(search = search_grid(c(0, 1)), alphas = 2)
  )
  fit <- do.call(fit_with, c(list(name, data$x, data$y), dropping))
  expect_close(predict(fit, data$new), predict(ridge_fit(alone, data$y, 2), data$new))
  expect_true(all(fit$alpha["p", ] == Inf))
  expect_true(all(predict(fit, data$new, split = TRUE)[, , "p"] == 0))
}, several_names)

test_estimators("an infinite alpha leaves the mean", function(name, data) {
  fit <- fit_with(name, data$x, data$y, alpha = Inf)
  expect_close(predict(fit, data$new), rep(colMeans(data$y), each = 5))
  expect_false(anyNA(coef(fit)))
}, setdiff(estimator_names, tuned_names))

test_that("an indefinite kernel loses its negative eigenvalues once, with one warning", {
  data <- simulate_data(20)
  kernel <- sigmoid_kernel(gamma = 1)
  parts <- eigen(tanh(tcrossprod(data$x) + 1), symmetric = TRUE)
  span <- parts$vectors[, parts$values > 0]
  clipped <- span %*% (parts$values[parts$values > 0] * t(span))
  for (name in grep("kernel", estimator_names, value = TRUE)) {
    extra <- if (name == "weighted_kernel_ridge_fit") list(deltas = 0)
    fit <- with_one_warning("indefinite", do.call(name, c(
      list(data$x, data$y, kernel = kernel), extra, if (!name %in% tuned_names) list(alpha = 2)
    )))
    expect_formula(fit, data$x, data$y, grams = list(clipped))
    duals <- coef(fit)
    expect_close(span %*% crossprod(span, duals), duals)
    weights <- if (name %in% several_names) exp(fit$deltas) * fit$divisors else rep(1, 3)
    on_new <- tanh(tcrossprod(data$new, data$x) + 1) %*% duals * rep(weights, each = 5)
    expect_close(predict(fit, data$new), on_new + rep(fit$intercept, each = 5))
  }
})

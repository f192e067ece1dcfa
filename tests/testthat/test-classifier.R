simulate_classes <- function(sizes = c(30, 20, 10), columns = 6, signal = 0.8) {
  withr::local_seed(1)
  y <- factor(rep(letters[seq_along(sizes)], sizes))
  means <- matrix(rnorm(length(sizes) * columns, sd = signal), length(sizes))
  x <- means[y, ] + rnorm(length(y) * columns)
  list(x = x, y = y, indicators = diag(length(sizes))[y, ], folds = rep_len(1:4, length(y)))
}

# Held-out classes by the plain formula.
predict_folds <- function(d, alpha, weights = rep(1, length(d$y))) {
  x <- cbind(1, d$x)
  classes <- integer(length(d$y))
  for (test in split(seq_along(d$y), d$folds)) {
    weighted <- x[-test, ] * weights[-test]
    system <- crossprod(weighted, x[-test, ]) + diag(c(0, rep_len(alpha, ncol(d$x))))
    scores <- x[test, ] %*% solve(system, crossprod(weighted, d$indicators[-test, ]))
    classes[test] <- max.col(scores, "first")
  }
  factor(levels(d$y)[classes], levels(d$y))
}

test_that("every estimator fits indicators, and predicts the class with the highest score", {
  for (columns in c(6, 80)) {
    d <- simulate_classes(columns = columns)
    spaces <- list(a = d$x[, 1:2], b = d$x[, -(1:2)])
    shared <- list(covariates = sin(1:60), weights = rep_len(1:3, 60))
    tuning <- list(cv = d$folds, per_target = FALSE, metric = "neg_mse")
    calls <- list(
      list(ridge_fit, x = d$x, alpha = 3), list(group_ridge_fit, x = spaces, alpha = 1:2),
      list(kernel_ridge_fit, x = d$x, alpha = 1, kernel = rbf_kernel()),
      list(weighted_kernel_ridge_fit, x = spaces, deltas = 0:1),
      list(ridge_cv, x = d$x), list(kernel_ridge_cv, x = d$x, kernel = rbf_kernel()),
      list(group_ridge_cv, x = spaces), list(multiple_kernel_ridge_cv, x = spaces)
    )
    for (call in calls) {
      is_tuned <- "cv" %in% names(formals(call[[1]]))
      arguments <- c(call[-1], shared)
      fit <- do.call(call[[1]], c(arguments, list(y = d$y), if (is_tuned) tuning["cv"]))
      plain <- do.call(call[[1]], c(arguments, list(y = d$indicators), if (is_tuned) tuning))
      scores <- predict(fit, call$x, covariates = shared$covariates, type = "response")
      expect_equal(scores, `colnames<-`(fitted(plain), levels(d$y)))
      expect_identical(fitted(fit), factor(letters[max.col(scores, "first")], levels(d$y)))
      counted <- if (is_tuned) cv_predict(fit) else fitted(fit)
      expect_equal(c(fit$confusion), c(xtabs(shared$weights ~ d$y + counted)))
    }
  }
})

test_that("tuning by an accuracy follows the plain formula", {
  d <- simulate_classes()
  weights <- rep_len(1:3, 60)
  alphas <- 10^(-1:4)
  is_correct <- sapply(alphas, function(alpha) predict_folds(d, alpha, weights) == d$y)
  expected <- list(
    accuracy = colSums(weights * is_correct) / sum(weights),
    balanced_accuracy = colMeans(rowsum(weights * is_correct, d$y) / c(rowsum(weights, d$y)))
  )
  for (metric in names(expected)) {
    for (memory in c(1e4, 1e8)) {
      fit <- suppressWarnings(classes = "manyridge_warning_grid_edge", ridge_cv(
        d$x, d$y, alphas,
        cv = d$folds, metric = metric, weights = weights, control = ridge_control(memory = memory)
      ))
      expect_equal(fit$cv_path[, 1], expected[[metric]])
      expect_equal(fit$cv_score[[1]], max(expected[[metric]]))
      expect_equal(model_score(cv_predict(fit), d$y, metric, weights = weights), fit$cv_score[[1]])
      expect_equal(coef(fit), coef(ridge_fit(d$x, d$y, fit$alpha, weights = weights)))
    }
  }
  best <- ridge_cv(d$x, d$y, cv = d$folds, metric = "accuracy")
  by_fold <- tapply(cv_predict(best) == d$y, d$folds, mean)
  is_close <- best$cv_path[, 1] >= best$cv_score[[1]] - sd(by_fold) / 2
  expect_equal(update(best, rule = "one_se")$alpha[[1]], max(best$alphas[is_close]))
  expect_warning(update(best, alphas = c(10, 1e6)), class = "manyridge_warning_grid_edge")
})

test_that("accuracy chooses among a search's candidates, and squared error breaks its ties", {
  d <- simulate_classes()
  gammas <- rbind(c(1, 1e-4), c(1, 1), c(1e-4, 1))
  fit <- group_ridge_cv(
    d$x, d$y, 5,
    groups = rep(1:2, each = 3), search = search_grid(gammas), cv = d$folds, metric = "accuracy"
  )
  expected <- apply(gammas, 1, function(g) mean(predict_folds(d, rep(5 / g, each = 3)) == d$y))
  expect_equal(fit$cv_score[[1]], max(expected))
  expect_equal(unname(fit$alpha[, 1]), 5 / gammas[which.max(expected), ])

  d <- simulate_classes(c(20, 20), signal = 10)
  for (x in list(d$x, rep(1, 40))) {
    expect_equal(ridge_cv(x, d$y, metric = "accuracy")$alpha, ridge_cv(x, d$y)$alpha)
  }
})

test_that("a count of folds is stratified, with no random numbers and no warning", {
  d <- simulate_classes(c(23, 11, 3))
  withr::local_seed(1)
  seed <- .Random.seed
  expect_no_warning(fit <- ridge_cv(d$x, d$y))
  expect_no_warning(nested <- nested_cv(ridge_cv, d$x, d$y))
  expect_identical(.Random.seed, seed)
  expect_identical(nested$splits, fit$tuning$splits)
  splits <- nested$splits
  folds <- rep(1:5, splits$test_sizes)[order(splits$test)]
  expect_lte(max(apply(table(d$y, folds), 1, function(counts) diff(range(counts)))), 1)
  expect_lte(diff(range(splits$test_sizes)), 1)
  expect_false(any(tapply(folds, d$y, is.unsorted)))
  expect_identical(ridge_cv(d$x, factor(d$y, c("c", "a", "b")))$tuning$splits, splits)
})

test_that("missing labels, unused levels and odd level names change no result", {
  d <- simulate_classes(c(20, 20, 10, 9, 1))
  names <- c("{a}", "100%s", "", "NA", "rare")
  y <- ordered(replace(names[d$y], c(3, 25), NA), c("unused", names))
  kept <- !is.na(y)
  plain <- ridge_cv(d$x[kept, ], d$y[kept], scale = TRUE)
  fit <- ridge_cv(d$x, data.frame(y), scale = TRUE)
  expect_equal(unname(coef(fit)), unname(coef(plain)))
  expect_identical(predict(fit, d$x), ordered(names[predict(plain, d$x)], levels(y)))
  expect_identical(dimnames(fit$confusion), list(observed = names, predicted = names))
  expect_equal(c(fit$confusion), c(plain$confusion))
  expect_equal(model_score(fit, d$x, as.character(y)), model_score(plain, d$x[kept, ], d$y[kept]))
  expect_output(print(summary(fit)), "100%s", fixed = TRUE)
  expect_identical(is.na(cv_predict(fit)), !kept)

  nested <- nested_cv(ridge_cv, d$x, y)
  expect_equal(c(nested$confusion), c(nested_cv(ridge_cv, d$x[kept, ], d$y[kept])$confusion))
  expect_identical(tidy(nested)$score[[5]], 0)

  balanced <- 1 / table(y)[y]
  expect_equal(unname(rowSums(update(fit, weights = balanced)$confusion)), rep(1, 5))
  expect_equal(sum(nested_cv(ridge_cv, d$x, y, weights = balanced)$confusion), 5)

  without_rare <- update(fit, weights = as.numeric(d$y != "e"))
  expect_identical(colnames(coef(without_rare)), names[1:4])
  expect_equal(update(without_rare, weights = NULL), fit)
})

test_that("new rows are scored by their labels' text, and an unseen class is an error of the fit", {
  d <- simulate_classes()
  fit <- ridge_fit(d$x[1:50, ], droplevels(d$y[1:50]), 1)
  is_correct <- as.character(predict(fit, d$x)) == d$y
  reordered <- factor(d$y, c("c", "b", "a"))
  expect_equal(model_score(fit, d$x, reordered), mean(is_correct))
  expect_equal(model_score(fit, d$x, d$y, "balanced_accuracy"), mean(tapply(is_correct, d$y, mean)))
  expect_equal(model_score(fit, d$x, d$y, weights = 1:60), weighted.mean(is_correct, 1:60))
  errors <- predict(fit, d$x, type = "response") - d$indicators[, 1:2]
  expect_equal(model_score(fit, d$x, reordered, "neg_mse"), -colMeans(errors^2))
  expect_identical(is.na(predict(fit, rbind(d$x[1, ], NA))), c(FALSE, TRUE))
  expect_error(model_score(fit, d$x, as.integer(d$y)), class = "manyridge_error_names")
})

test_that("an outer fold's classes are those of a fit to the other rows", {
  d <- simulate_classes()
  nested <- nested_cv(ridge_cv, d$x, d$y, metric = "accuracy", outer = d$folds)
  test <- d$folds == 2
  fit <- ridge_cv(d$x[!test, ], d$y[!test], metric = "accuracy")
  expect_identical(nested$predicted_classes[test], predict(fit, d$x[test, ]))
  expect_equal(model_score(nested), mean(nested$predicted_classes == d$y))
  expect_equal(model_score(nested, "neg_mse"), -colMeans((nested$predictions - d$indicators)^2))
  expect_named(model_score(nested, "r2"), levels(d$y))

  run <- factor(d$folds)
  nested <- nested_cv(ridge_cv, d$x + d$folds, d$y, covariates = run, cv = run, outer = run)
  x <- d$x + d$folds
  fit <- ridge_cv(x[!test, ], d$y[!test], covariates = run[!test], cv = run[!test])
  expected <- mean(nested$predicted_classes[test] == d$y[test])
  expect_equal(model_score(fit, x[test, ], d$y[test], covariates = run[test]), expected)
})

test_that("the p-value is that of the accuracy over all orders of the blocks", {
  withr::local_seed(1)
  y <- factor(c(1, 1, 1, 1, 2, 2, 3, 1, 1, 2, 1, 1))
  predicted <- factor(c(1, 1, 2, 1, 2, 3, 3, 3, 1, 1, 3, 1))
  orders <- as.matrix(expand.grid(rep(list(1:6), 6)))
  orders <- orders[apply(orders, 1, anyDuplicated) == 0, ]
  is_correct <- apply(orders, 1, function(order) predicted == y[matrix(1:12, 2)[, order]])
  row_weights <- list(accuracy = rep(1, 12), balanced_accuracy = 1 / tabulate(y)[y])
  for (metric in names(row_weights)) {
    credits <- row_weights[[metric]][match(predicted, y)]
    expected <- mean(colSums(credits * is_correct) >= sum(credits * (predicted == y)) - 1e-9)
    by_block <- permutation_test(predicted, y, block = 2, n = 20000, metric = metric)
    expect_equal(by_block$score, model_score(predicted, y, metric))
    expect_lt(abs(by_block$p_value - expected), 0.01)
    # Rows with no label need no cluster.
    by_cluster <- permutation_test(
      predicted[c(1, 1:12)], y[c(NA, 1:12)],
      cluster = c(NA, rep(1:6, each = 2)), n = 20000, metric = metric
    )
    expect_lt(abs(by_cluster$p_value - expected), 0.01)
  }
  expect_warning(
    permutation_test(predicted, gl(3, 1, 12), cluster = gl(4, 3)),
    class = "manyridge_warning_constant_in_runs"
  )
})

test_that("a test finds the features' signal, allows for shared folds and ignores covariates", {
  d <- simulate_classes(c(60, 60))
  withr::local_seed(2)
  train <- d$folds <= 2
  fit <- ridge_cv(d$x[train, ], d$y[train])
  expect_equal(permutation_test(fit, d$x[!train, ], d$y[!train], 1, n = 99)$p_value, 0.01)
  expect_warning(permutation_test(fit, d$x, d$y, 1), class = "manyridge_warning_training_rows")

  weak <- simulate_classes(c(60, 60), signal = 0.3)
  nested <- nested_cv(ridge_cv, weak$x, weak$y, outer = weak$folds)
  unwidened <- permutation_test(nested$predicted_classes, weak$y, 1, 4999, weak$folds)$p_value
  expect_gt(permutation_test(nested, block = 1, n = 4999)$p_value, 2 * unwidened)

  age <- as.integer(d$y) + rnorm(120, sd = 0.3)
  noise <- matrix(rnorm(120 * 6), 120)
  tested <- permutation_test(nested_cv(ridge_cv, noise, d$y, covariates = age), block = 1)
  expect_gt(tested$score, 0.85)
  expect_gt(tested$p_value, 0.05)
  fit <- ridge_fit(noise[train, ], d$y[train], 1, covariates = age[train])
  tested <- permutation_test(fit, noise[!train, ], d$y[!train], 1, covariates = age[!train])
  expect_gt(tested$p_value, 0.05)
})

test_that("a classifier prints and plots its confusion matrix, also when saved without data", {
  d <- simulate_classes()
  control <- ridge_control(keep_data = FALSE)
  fit <- ridge_cv(d$x, d$y, metric = "balanced_accuracy", control = control)
  fit <- unserialize(serialize(fit, NULL))
  nested <- nested_cv(ridge_cv, d$x, d$y, control = control)
  fixed <- ridge_fit(d$x, d$y, 1, control = control)
  for (result in list(fit, summary(fit), summary(nested), fixed)) {
    expect_true(all(capture.output(result$confusion) %in% capture.output(result)))
  }
  expect_match(titles(plot(fit)), "^Validation rows: accuracy", all = FALSE)
  expect_match(titles(plot(fit, d$x, d$y, which = "confusion")), "^New rows: accuracy")
  expect_match(titles(plot(nested)), "^Outer folds: accuracy")
  expect_equal(model_score(nested), nested$score)
})

test_that("what a classifier cannot do is rejected by name", {
  d <- simulate_classes()
  fit <- ridge_cv(d$x, d$y)
  nested <- nested_cv(ridge_cv, d$x, d$y)
  cases <- list(
    type = rlang::exprs(
      ridge_reml(d$x, d$y), nested_cv(ridge_reml, d$x, d$y), ridge_cv(d$x, as.character(d$y))
    ),
    shape = rlang::exprs(
      ridge_cv(d$x, d$y[rep(1, 60)]), ridge_cv(d$x, d$y[-1]), nested_cv(ridge_cv, d$x, d$y[-1])
    ),
    missing = rlang::exprs(ridge_cv(d$x, addNA(d$y))),
    alpha = rlang::exprs(ridge_fit(d$x, d$y, 1:3)),
    argument = rlang::exprs(
      update(fit, per_target = TRUE), update(fit, multitask = TRUE), predict(fit, type = "prob"),
      predict(fit, split = TRUE), cv_predict(fit, "a"),
      ridge_cv(d$x, 1:60, cv = 3, metric = "accuracy"),
      group_ridge_cv(d$x, d$y, metric = "accuracy", search = search_gradient())
    ),
    unsupported = rlang::exprs(
      predict(fit, sd = TRUE), sigma(fit), vcov(fit), confint(fit), reliability(fit),
      impute_targets(fit), compare_fits(fit, fit, d$x, d$y, 1), partition_variance(fit, d$x, d$y),
      compare_fits(nested, nested, 1), partition_variance(nested)
    )
  )
  for (class in names(cases)) {
    for (call in cases[[class]]) {
      expect_error(eval(call), class = paste0("manyridge_error_", class), label = deparse1(call))
    }
  }
  expect_true(all(is.na(tidy(fit, "coefficients")$std.error)))
  expect_equal(fitted(ridge_fit(d$x, d$y == "a", 1)), fitted(ridge_fit(d$x, d$indicators[, 1], 1)))
})

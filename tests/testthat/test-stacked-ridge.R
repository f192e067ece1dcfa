# The minimiser of w'Gw on the simplex, by enumerating the supports.
solve_simplex <- function(gram) {
  supports <- as.matrix(expand.grid(rep(list(c(TRUE, FALSE)), nrow(gram))))
  candidates <- apply(supports[rowSums(supports) > 0, , drop = FALSE], 1, function(support) {
    weights <- solve(gram[support, support], rep(1, sum(support)))
    replace(numeric(nrow(gram)), support, weights / sum(weights))
  })
  candidates <- candidates[, colSums(candidates < 0) == 0]
  candidates[, which.min(colSums(candidates * gram %*% candidates))]
}

combine_spaces <- function(values, weights) {
  Reduce(`+`, Map(function(own, s) t(t(own) * weights[s, ]), values, seq_along(values)))
}

# Compares a stack with separate fits of its spaces, on splits that hold each row out once.
expect_plain_stack <- function(x, y, kernel = list(linear_kernel()), ..., covariates = NULL,
                               weights = rep(1, nrow(y))) {
  args <- list(y = y, covariates = covariates, weights = weights, ...)
  kernel <- rep_len(kernel, length(x))
  # The seed fixes the inducing points.
  run_estimator <- function(estimator, x, kernel) {
    withr::with_seed(1, rlang::exec(estimator, x, kernel = kernel, !!!args))
  }
  fit <- with_path(list(held_spectra = TRUE), run_estimator(stacked_ridge_cv, x, kernel))
  plain <- with_path(list(held_spectra = FALSE), run_estimator(stacked_ridge_cv, x, kernel))
  expect_true("held_spectra" %in% setdiff(fit$routes, plain$routes))
  expect_equal(plain[c("space_weights", "cv_mse")], fit[c("space_weights", "cv_mse")])
  alone <- Map(run_estimator, x = x, kernel = kernel, estimator = list(kernel_ridge_cv))
  bind_field <- function(name) do.call(rbind, lapply(alone, `[[`, name))
  expect_equal(fit$space_scores, bind_field("cv_score"))
  expect_equal(fit$alpha, bind_field("alpha"))
  held_out <- lapply(alone, cv_predict)
  for (target in seq_len(ncol(y))) {
    residuals <- y[, target] - vapply(held_out, function(values) values[, target], y[, 1])
    gram <- crossprod(stats::na.omit(residuals * sqrt(weights)))
    expected <- solve_simplex(gram)
    expect_equal(unname(fit$space_weights[, target]), expected, tolerance = 1e-7)
    gain <- (gram[[1]] - sum(expected * gram %*% expected)) / sum(weights[!is.na(y[, target])])
    expect_equal(fit$cv_mse[[target]], alone[[1]]$cv_mse[[target]] - gain)
  }
  expect_equal((1 - fit$cv_score) / fit$cv_mse, (1 - alone[[1]]$cv_score) / alone[[1]]$cv_mse)
  expect_equal(cv_predict(fit), combine_spaces(held_out, fit$space_weights))
  expected <- combine_spaces(lapply(alone, fitted), fit$space_weights)
  expect_equal(predict(fit, x, covariates = covariates), expected, tolerance = 1e-6)
  parts <- predict(fit, x, covariates = covariates, split = TRUE)
  expect_equal(rowSums(parts, dims = 2), expected, tolerance = 1e-6, ignore_attr = TRUE)
  invisible(fit)
}

narrow <- simulate_spaces(40, c(3, 25, 4, 20))
mixed <- simulate_spaces(40, c(3, 60, 4, 45))
small_memory <- ridge_control(memory = 2e4)

test_that("the stack is the optimal mean of the spaces' own fits, whatever their widths", {
  for (d in list(narrow, mixed, simulate_spaces(20, c(30, 40, 25)))) {
    fit <- expect_plain_stack(d$x, d$y, cv = d$fold)
    expect_true(any(colSums(fit$space_weights > 0) > 1))
    expect_equal(cbind(1, do.call(cbind, d$x)) %*% coef(fit), fitted(fit), ignore_attr = TRUE)
    expect_identical(nrow(fit$coefs$data), sum(vapply(d$x, function(x) min(dim(x)), 0L)))
  }
  expect_true(any(fit$space_weights == 0))
  expect_plain_stack(mixed$x, mixed$y, cv = "loo", intercept = FALSE, scale = TRUE)
  expect_plain_stack(narrow$x, narrow$y, rule = "one_se")
})

test_that("it takes weights, missing targets and covariates that a split cannot estimate", {
  y <- replace(mixed$y + 50 * mixed$fold, c(3, 17, 45, 46, 81:88), NA)
  covariates <- data.frame(run = factor(mixed$fold), drift = sin(1:40))
  weights <- rep(c(1, 2, 0, 0.5, 3), 8)
  for (control in list(ridge_control(), small_memory)) {
    expect_plain_stack(
      mixed$x, y,
      cv = mixed$fold, covariates = covariates, weights = weights, control = control
    )
  }
})

test_that("it takes kernels, inducing points and a column in large units", {
  x <- replace(mixed$x, "s3", list(tcrossprod(mixed$x$s3)))
  kernel <- list(rbf_kernel(2), linear_kernel(), precomputed_kernel(), linear_kernel())
  x$s4 <- x$s4[, 1:5]
  fit <- expect_plain_stack(x, mixed$y, kernel)
  coefs <- coef(fit)
  parts <- predict(fit, x, split = TRUE)
  centre_columns <- function(values) unname(t(t(values) - colMeans(values)))
  expect_equal(centre_columns(x$s3 %*% coefs$s3), centre_columns(parts[, , "s3"]))
  expect_equal(centre_columns(x$s4 %*% coefs$s4), centre_columns(parts[, , "s4"]))

  fit <- expect_plain_stack(mixed$x[2:1], mixed$y, kernel[2:1], n_inducing = 10)
  points <- mixed$x$s1[fit$inducing$s1, ]
  gram <- kernel_matrix(kernel[[1]], mixed$x$s1, points)
  part <- predict(fit, mixed$x[2:1], split = TRUE)[, , "s1"]
  expect_equal(centre_columns(gram %*% coef(fit)$s1), centre_columns(part))

  x <- mixed$x
  x$s4[, 2] <- 1e9 * x$s4[, 2]
  fit <- expect_plain_stack(x, mixed$y)
  expect_identical(fit$dominant[[4]]$columns, 2L)
  expect_equal(cbind(1, do.call(cbind, x)) %*% coef(fit), fitted(fit), ignore_attr = TRUE)
})

test_that("overlapping splits count each held-out prediction", {
  tests <- list(1:15, 10:30, 25:40, 1:8)
  splits <- lapply(tests, function(test) list(train = setdiff(1:40, test), test = test))
  splits[[2]]$train <- splits[[2]]$train[-1]
  fit <- stacked_ridge_cv(narrow$x, narrow$y[, 1], cv = splits)
  residuals <- do.call(rbind, lapply(splits, function(split) {
    mapply(function(x, alpha) {
      own <- ridge_fit(x[split$train, ], narrow$y[split$train, 1], alpha)
      narrow$y[split$test, 1] - predict(own, x[split$test, ])
    }, narrow$x, fit$alpha)
  }))
  expect_equal(c(fit$space_weights), solve_simplex(crossprod(residuals)))
  expect_equal(fit$cv_mse, mean((residuals %*% fit$space_weights)^2))
  many <- update(fit, y = narrow$y[, rep(1, 16)])
  expect_true("held_spectra" %in% setdiff(many$routes, fit$routes))
  expect_equal(many$space_weights[, 16], fit$space_weights[, 1])
})

test_that("a single space is ridge_cv(), and a duplicated or constant one changes little", {
  for (x in mixed$x[1:2]) {
    fit <- stacked_ridge_cv(x, mixed$y, metric = "neg_mse")
    expected <- ridge_cv(x, mixed$y, metric = "neg_mse")
    expect_equal(coef(fit), coef(expected))
    expect_equal(fit$cv_score, expected$cv_score)
  }
  fit <- stacked_ridge_cv(mixed$x, mixed$y)
  twice <- stacked_ridge_cv(unname(c(mixed$x, mixed$x)), mixed$y)
  expect_equal(rowsum(twice$space_weights, rep(names(mixed$x), 2)), fit$space_weights)
  expect_plain_stack(c(narrow$x[1:2], list(constant = matrix(2, 40, 2))), narrow$y)
})

test_that("degenerate targets get equal or missing weights, and exact ones their space", {
  y <- cbind(constant = 1, empty = NA, unscored = c(1:3, rep(NA, 37)), exact = mixed$x$s3[, 1])
  caught <- catch_warnings(stacked_ridge_cv(mixed$x, y))
  expect_named(caught$messages, paste0("manyridge_warning_", c("empty_target", "unscored_target")))
  fit <- caught$value
  expected <- cbind(0.25, NA, 0.25, c(0, 0, 1, 0))
  expect_equal(fit$space_weights, expected, tolerance = 1e-3, ignore_attr = TRUE)
  expect_equal(unname(fit$cv_score), c(NA, NA, NA, 1), tolerance = 1e-3)
  expect_equal(unname(fitted(fit)[40, 1:3]), c(1, NA, 2), tolerance = 1e-2)
  expect_true(all(is.na(cv_predict(fit, "empty"))))
})

test_that("files, blocks and workers change nothing", {
  y <- replace(mixed$y, 5, NA)
  expected <- stacked_ridge_cv(mixed$x, y)
  expect_same_stack <- function(...) {
    control <- ridge_control(coef_into = local_big_matrix(matrix(9, 87, 4)), ...)
    fit <- stacked_ridge_cv(mixed$x, local_big_matrix(y), control = control)
    fit <- unserialize(serialize(fit, NULL))
    expect_equal(fit$space_weights, expected$space_weights)
    expect_equal(coef(fit), coef(expected))
    expect_equal(cv_predict(fit, c(3, 1)), cv_predict(expected)[, c(3, 1)])
  }
  expect_same_stack(memory = 2e4)
  skip_if_not_installed("future")
  skip_if_not(parallelly::supportsMulticore())
  previous <- future::plan("multicore", workers = 2)
  withr::defer(future::plan(previous))
  expect_same_stack(parallel = TRUE)
})

test_that("nested_cv() and partition_variance() equal stacks that are fitted separately", {
  take_rows <- function(x, rows) lapply(x, function(space) space[rows, , drop = FALSE])
  outer <- rep(1:4, 10)
  fit_rows <- function(x, ...) stacked_ridge_cv(take_rows(x, outer > 1), mixed$y[outer > 1, ], ...)
  new <- take_rows(mixed$x, outer == 1)
  for (scale in c(TRUE, FALSE)) {
    nested <- nested_cv(stacked_ridge_cv, mixed$x, mixed$y, outer = outer, scale = scale)
    fit <- fit_rows(mixed$x, scale = scale)
    expect_equal(nested$predictions[outer == 1, ], predict(fit, new), ignore_attr = TRUE)
    expect_identical("shared_grams" %in% nested$routes, !scale)
  }
  new_y <- mixed$y[outer == 1, ]
  table <- partition_variance(fit, new, new_y)
  without <- model_score(fit_rows(mixed$x[-3]), new[-3], new_y)
  expect_equal(table$unique[table$space == "s3"], model_score(fit, new, new_y) - without)
  run_nested <- function(x) nested_cv(stacked_ridge_cv, x, mixed$y, outer = 2, alphas = 10)
  table <- partition_variance(run_nested(mixed$x[1:2]))
  expect_equal(table$alone[table$space == "s1"], run_nested(mixed$x[1])$score)
})

test_that("methods show the stack, or refuse what assumes one ridge model", {
  fit <- stacked_ridge_cv(narrow$x, narrow$y)
  expect_output(print(fit), "^Stacked ridge regression.*optimistic")
  expect_output(print(summary(fit)), "Solved in the primal")
  expect_identical(titles(plot(fit)), c("Each space alone", "Stacking weights"))
  many <- stacked_ridge_cv(unname(rep(narrow$x, 2)), narrow$y[, rep(1:4, 2)])
  points <- drawn(plot(many, which = "space_weights"), "C_plotXY")[[1]][[1]]
  expect_equal(points$x, unname(rowMeans(many$space_weights)))
  expect_identical(tidy(fit, targets = 2)$space_weight, unname(fit$space_weights[, 2]))
  expect_true(all(is.na(tidy(fit, "coefficients")$std.error)))
  expect_equal(update(fit, y = narrow$y[, 2:1])$space_weights, fit$space_weights[, 2:1])
  for (method in c(sigma, vcov, confint, reliability)) {
    expect_refusal(method(fit), "unsupported", "stacked_ridge_cv")
  }
  expect_refusal(predict(fit, narrow$x, sd = TRUE), "unsupported")
  expect_refusal(coef(fit, type = "dual"), "unsupported")
  expect_refusal(update(fit, metric = "correlation"), "argument", "metric")
  expect_refusal(plot(ridge_cv(narrow$x$s1, narrow$y), which = "space_weights"), "argument")
  with_one_warning("grid_edge", update(fit, alphas = c(100, 200)))
})

test_that("the classes of a factor share their penalties and weights", {
  x <- list(sepal = as.matrix(iris[1:2]), petal = as.matrix(iris[3:4]), wide = diag(150)[, 1:40])
  folds <- rep_len(1:5, 150)
  fit <- stacked_ridge_cv(x, iris$Species, cv = folds)
  alone <- lapply(x, ridge_cv, y = iris$Species, cv = folds)
  indicators <- stats::model.matrix(~ Species - 1, iris)
  residuals <- sapply(alone, function(own) indicators - cv_predict(own, type = "response"))
  expected <- matrix(solve_simplex(crossprod(residuals)), 3, 3)
  expect_equal(unname(fit$space_weights), expected, tolerance = 1e-7)
  scores <- combine_spaces(Map(predict, alone, x, type = "response"), expected)
  expect_equal(predict(fit, x, type = "response"), scores, tolerance = 1e-6)
  expect_identical(as.integer(predict(fit, x)), max.col(scores, "first"))
  expect_equal(c(fit$confusion), c(table(iris$Species, cv_predict(fit))))
  small <- stacked_ridge_cv(x, iris$Species, cv = folds, control = ridge_control(memory = 1))
  expect_equal(small$space_weights, fit$space_weights, tolerance = 1e-7)
  expect_gt(model_score(nested_cv(stacked_ridge_cv, x, iris$Species)), 0.7)
  expect_output(print(fit), "accuracy")
})

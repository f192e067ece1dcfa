test_that("the estimators take their arguments in the documented order, with these defaults", {
  leading <- list(
    ridge_fit = "alpha", ridge_cv = "alphas", kernel_ridge_fit = "alpha",
    kernel_ridge_cv = "alphas",
    group_ridge_fit = "alpha", group_ridge_cv = "alphas", banded_ridge_cv = "alphas",
    weighted_kernel_ridge_fit = c("deltas", "alpha"), multiple_kernel_ridge_cv = "alphas"
  )
  shared <- alist(
    intercept = TRUE, covariates = NULL, weights = NULL, scale = FALSE, control = ridge_control()
  )
  tuning <- list(
    alphas = NULL, cv = 5, per_target = TRUE, metric = "r2", rule = "best", multitask = FALSE
  )
  for (name in names(leading)) {
    given <- as.list(formals(name))
    expect_identical(names(given)[seq_len(match("...", names(given)) - 1)][-(1:2)], leading[[name]])
    defaults <- c(shared, if (endsWith(name, "_cv")) tuning)
    expect_identical(given[names(defaults)], defaults)
  }
  expect_null(ridge_control()$memory)
})

test_estimators("a fit holds its results per target", function(name, data) {
  fit <- fit_with(name, data$x, data$y)
  spaces <- if (name %in% several_names) c("p", "q")
  expect_identical(dimnames(rbind(fit$alpha)), list(spaces, colnames(data$y)))
  expect_close(fit$deltas, -log(fit$alpha))
  again <- weighted_kernel_ridge_fit(data$x, data$y, fit$deltas,
    groups = if (name %in% several_names) column_groups(data$x),
    kernel = list(if (grepl("kernel", name)) rbf_kernel() else linear_kernel(), linear_kernel())[
      seq_len(nrow(fit$deltas))
    ]
  )
  expect_close(predict(again, data$new), predict(fit, data$new))
  expect_identical(is.null(fit$cv_score), !name %in% tuned_names)
  expect_identical(is.null(fit$cv_path), !name %in% setdiff(tuned_names, several_names))
  kinds <- rapply(unclass(fit), typeof)
  expect_true(all(kinds %in% c("logical", "integer", "double", "character", "NULL")))
  expect_identical(fit$format_version, 3L)
  linear <- !grepl("kernel", name)
  expect_identical(fit$coefs$dim, c(if (linear) min(dim(data$x)) else nrow(data$x), 3L))
  expect_identical(summary(fit)$form, if (linear && ncol(data$x) == 4) "primal" else "dual")
})

test_estimators("results are vectors only when y was one", function(name, data) {
  results <- function(y) {
    fit <- fit_with(name, data$x, y)
    found <- list(coef(fit), predict(fit, data$new), fitted(fit), residuals(fit))
    c(found, if (name %in% tuned_names) list(cv_predict(fit)))
  }
  matrices <- results(data$y[, 1, drop = FALSE])
  expect_true(all(vapply(matrices, is.matrix, NA)))
  expect_equal(results(data$y[, 1]), lapply(matrices, drop))
  expect_equal(results(array(data$y[, 1])), lapply(matrices, drop))
  expect_identical(dim(coef(fit_with(name, data$x, data$y), targets = 2)), dim(matrices[[1]]))
})

test_that("coefficients are the intercept, the covariates and the features, in their own units", {
  for (data in list(simulate_data(30, 4), simulate_data(20, 26))) {
    n <- nrow(data$x)
    x <- sweep(data$x, 2, seq_len(ncol(data$x)), "*") + 3
    covariates <- data.frame(site = gl(3, 1, n, c("a", "b", "c")), age = sin(1:n))
    weights <- rep_len(1:3, n)
    spread <- apply(x[rep(1:n, weights), ], 2, stats::sd)
    for (intercept in c(TRUE, FALSE)) {
      terms <- stats::model.matrix(if (intercept) ~ site + age else ~ 0 + site + age, covariates)
      all <- cbind(terms, x)
      penalty <- diag(c(numeric(4), 2 * spread^2))
      expected <- solve(crossprod(all, weights * all) + penalty, crossprod(all, weights * data$y))
      fit <- ridge_fit(x, data$y, 2,
        intercept = intercept, covariates = covariates, weights = weights, scale = TRUE
      )
      expect_equal(coef(fit), expected)
      expect_equal(fit$intercept, expected[1, ] * intercept)
      expect_close(coef(fit, "dual"), weights * (data$y - all %*% expected) / 2)
      expect_close(predict(fit, x, covariates = covariates[2:1]), all %*% expected)
    }
  }
})

test_that("dual coefficients multiply the kernel, or the weighted sum of kernels", {
  data <- simulate_data()
  kernel <- rbf_kernel(2)
  on_new <- kernel_matrix(kernel, data$new, data$x)
  fit <- kernel_ridge_cv(data$x, data$y, kernel = kernel)
  expect_close(predict(fit, data$new), on_new %*% coef(fit) + rep(fit$intercept, each = 5))
  spaces <- list(a = data$x, b = data$x)
  for (kernel in list(kernel, linear_kernel())) {
    fit <- weighted_kernel_ridge_fit(spaces, data$y, log(2:3), 7,
      kernel = kernel, intercept = FALSE
    )
    expected <- solve(5 * kernel_matrix(kernel, data$x) + diag(7, 30), data$y)
    expect_close(coef(fit, "dual"), expected)
  }
})

test_that("targets are chosen by name, number or flag", {
  data <- simulate_data(20, 26)
  fit <- ridge_cv(data$x, data$y)
  on_new <- function(fit, ...) predict(fit, data$new, ...)
  for (method in list(coef, fitted, residuals, cv_predict, on_new)) {
    all <- method(fit)
    for (targets in list(c("w", "u"), c(3, 3, 1), -2, c(TRUE, FALSE, TRUE), integer())) {
      expect_equal(method(fit, targets = targets), all[, targets])
    }
  }
})

test_estimators("predictions and R2 split into parts that add up", function(name, data) {
  age <- sin(seq_len(nrow(data$x)))
  fit <- fit_with(name, data$x + 2, data$y + age, covariates = age)
  new <- data$new + 2
  whole <- predict(fit, new, covariates = 1:5)
  parts <- predict(fit, new, split = TRUE, covariates = 1:5)
  labels <- c(rownames(fit$deltas), "(unpenalised)")
  expect_identical(dimnames(parts), list(NULL, colnames(data$y), labels))
  expect_equal(rowSums(parts, dims = 2), whole)
  expect_lt(max(abs(colMeans(predict(fit, split = TRUE))[, -length(labels)])), 1e-10)

  centre <- function(values) scale(values, scale = FALSE)
  y <- centre(data$new_y)
  r2 <- 1 - colSums((data$new_y - whole)^2) / colSums(y^2)
  score <- function(...) model_score(fit, new, data$new_y, ..., covariates = 1:5, partial = FALSE)
  expect_equal(score(), r2)
  expect_equal(score("neg_mse"), -colMeans((data$new_y - whole)^2))
  expect_equal(score("correlation"), diag(stats::cor(whole, data$new_y)))
  shares <- score(split = TRUE)
  expect_equal(colSums(shares), r2)
  expect_equal(shares[1, ], colSums(centre(parts[, , 1]) * (2 * y - centre(whole))) / colSums(y^2))
})

test_that("a score weighs rows, and leaves out those that are not known", {
  data <- simulate_data()
  fit <- ridge_fit(data$x, data$y, 1)
  for (metric in c("r2", "neg_mse", "correlation")) {
    on_rows <- function(rows) model_score(fit, data$new[rows, ], data$new_y[rows, ], metric)
    weighted <- model_score(fit, data$new, data$new_y, metric, weights = c(2, 0, 1, 1, 1))
    expect_equal(weighted, on_rows(c(1, 1, 3:5)))
    gapped <- model_score(fit, replace(data$new, 1, NA), replace(data$new_y, 2, NA), metric)
    expect_equal(gapped, c(on_rows(3:5)[1], on_rows(2:5)[2:3]))
  }
})

test_estimators("every form of cv gives its splits", function(name, data) {
  n <- nrow(data$x)
  check <- function(cv, folds) {
    expect_formula(fit_with(name, data$x, data$y, cv = cv), data$x, data$y, folds = folds)
  }
  check(7, sort(rep_len(1:7, n)))
  check("loo", seq_len(n))
  overlapping <- list(
    list(train = 1:10, test = 13:17), list(train = c(14:5, 5), test = c(19, 15:16))
  )
  check(overlapping, overlapping)
  check(overlapping[[1]], overlapping[1])
}, tuned_names)

test_that("an rset gives its splits", {
  skip_if_not_installed("rsample")
  data <- simulate_data()
  frame <- as.data.frame(data$x)
  withr::local_seed(1)
  for (rset in list(rsample::vfold_cv(frame, 3), rsample::bootstraps(frame, 2))) {
    splits <- lapply(rset$splits, function(split) {
      list(train = split$in_id, test = setdiff(1:30, split$in_id))
    })
    expect_formula(ridge_cv(data$x, data$y, cv = rset), data$x, data$y, folds = splits)
  }
  expect_refusal(ridge_cv(data$x[-1, ], data$y[-1, ], cv = rset), "cv", "made for 30 rows")
})

test_that("the path holds each metric, and the choice follows it", {
  data <- simulate_data(32)
  y <- sweep(data$y, 2, c(1, 100, 1), "*")
  alphas <- 10^seq(-3, 4, 0.5)
  splits <- fold_splits(sort(rep_len(1:5, 32)))
  plain <- lapply(1:3, function(target) {
    lapply(alphas, formula_cv, gram = tcrossprod(data$x), y = y[, target], splits = splits)
  })
  tuned <- function(...) {
    suppressWarnings(ridge_cv(data$x, y, alphas, ...), classes = "manyridge_warning_grid_edge")
  }
  for (metric in c("r2", "neg_mse", "correlation")) {
    path <- sapply(plain, vapply, `[[`, 0, metric)
    fit <- tuned(metric = metric)
    expect_close(fit$cv_path, path)
    expect_close(fit$alpha, alphas[apply(path, 2, which.max)])
    expect_close(fit$cv_score, apply(path, 2, max))
    pooled <- tuned(metric = metric, per_target = FALSE)
    expect_close(pooled$alpha, rep(alphas[which.max(rowMeans(path))], 3))
    expect_close(pooled$cv_score, path[which.max(rowMeans(path)), ])
  }
  expect_true(all(tuned(rule = "one_se")$alpha > tuned()$alpha))
})

test_that("the default grid runs from no shrinkage to total, three points a decade", {
  data <- simulate_data()
  alphas <- ridge_cv(data$x, data$y)$alphas
  expect_lte(max(diff(log10(alphas))), 1 / 3 + 1e-9)
  free <- unname(stats::lm.fit(cbind(1, data$x), data$y)$coefficients[-1, ])
  expect_close(coef(ridge_fit(data$x, data$y, min(alphas)))[-1, ], free, 2e-3)
  expect_lt(max(abs(coef(ridge_fit(data$x, data$y, max(alphas)))[-1, ])), 2e-3 * max(abs(free)))
})

test_estimators("without its data a fit still predicts", function(name, data) {
  fit <- fit_with(name, data$x, data$y, control = ridge_control(keep_data = FALSE))
  expected <- fit_with(name, data$x, data$y)
  expect_same_fit(fit, expected)
  expect_equal(predict(fit, data$new, split = TRUE), predict(expected, data$new, split = TRUE))
  expect_null(fit[["y"]])
  expect_identical(is.null(fit[["x"]]), fit$primal)
  expect_output(print(summary(fit)), "3 targets")
})

test_that("without its data a fit says what it lacks", {
  bare <- function(data, ...) {
    ridge_cv(data$x, data$y, ..., control = ridge_control(keep_data = FALSE))
  }
  expect_refusal(fitted(bare(simulate_data())), "no_data", "`x`")
  wide <- simulate_data(20, 26)
  expect_equal(fitted(bare(wide)), predict(bare(wide), wide$x))
  expect_refusal(residuals(bare(wide)), "no_data", "needs `y`")
  expect_refusal(cv_predict(bare(wide)), "no_data", "needs `y`")
  expect_refusal(fitted(bare(wide, covariates = 1:20)), "no_data", "`covariates`")
})

test_that("tidy() and glance() give the fit's own numbers", {
  data <- simulate_data()
  y <- replace(data$y, 1:2, NA)
  fit <- ridge_cv(data$x, y)
  fields <- lapply(fit[c("alpha", "intercept", "cv_score", "cv_mse")], unname)
  expect_equal(tidy(fit), data.frame(target = colnames(y), fields, nobs = c(28L, 30L, 30L)))
  expect_equal(
    tidy(fit, "coefficients", targets = "v")[1:3],
    data.frame(target = "v", term = rownames(coef(fit)), estimate = unname(coef(fit)[, "v"]))
  )
  expect_equal(glance(fit), data.frame(
    model = "ridge_cv", form = "primal", nobs = 30L, n_features = 4L, n_spaces = 1L, n_targets = 3L,
    metric = "r2", cv_score = mean(fit$cv_score), cv_mse = mean(fit$cv_mse)
  ))
  several <- fit_with("group_ridge_fit", data$x, unname(y))
  expect_equal(
    tidy(several)[c("target", "space", "alpha", "cv_score")],
    data.frame(
      target = rep(1:3, each = 2), space = c("p", "q"), alpha = c(2, 0.5), cv_score = NA_real_
    )
  )
})

test_that("print() and summary() fill at most a screen", {
  data <- simulate_data(4, 14)
  y <- matrix(sin(seq_len(4e5)), 4)
  fits <- list(
    ridge_cv(data$x, y, 1, cv = 2),
    group_ridge_fit(data$x, y, 1:14, groups = paste("a rather long name", 1:14))
  )
  for (fit in fits) {
    lines <- capture.output(print(summary(fit)))
    expect_match(lines[[1]], "100,000 targets")
    expect_lt(sum(pmax(ceiling(nchar(lines) / 80), 1)), 40)
    expect_lt(length(capture.output(print(fit))), 6)
  }
})

test_that("print() and summary() read as they should", {
  data <- simulate_data()
  fit <- fit_with("multiple_kernel_ridge_cv", data$x, data$y,
    alphas = 10^(-4:4), search = search_grid(rbind(1:2, c(9, 1))), covariates = cbind(age = 1:30)
  )
  found <- summary(fit)
  expect_equal(found$shares, model_score(fit, data$x, data$y, split = TRUE, covariates = 1:30))
  # The choice among solvers is free to follow their speed.
  found$method <- "somehow"
  expect_snapshot({
    ridge_cv(data$x, data$y, 10^(-4:4), rule = "one_se")
    kernel_ridge_fit(data$x, data$y[, 1], 2, kernel = rbf_kernel())
    found
  })
})

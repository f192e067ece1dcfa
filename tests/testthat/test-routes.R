# Each fast route is tried on a shape that suits it: forced, left to the cost model, and off.

# `run()` returns a `fit` and the `values` to compare with `expected`.
expect_route_works <- function(route, run, expected, tolerance = 1e-7) {
  for (state in list(TRUE, NULL, FALSE)) {
    found <- with_path(stats::setNames(as.list(state), rep(route, length(state))), run())
    if (isFALSE(state)) {
      expect_routes(found$fit, absent = route)
    } else {
      expect_routes(found$fit, route)
    }
    expect_close(found$values, expected, tolerance, label = paste(route, deparse(state)))
  }
}

# The formula is slow, so it checks the first and the last target, at three of the alphas.
expect_scoring_route <- function(route, d, cv = d$fold, metric = "neg_mse", primal = NULL) {
  alphas <- 10^seq(-1, 4, length.out = 21)
  rows <- c(1, 9, 21)
  targets <- c(1, ncol(d$y))
  splits <- fold_splits(cv)
  fit <- if (ncol(d$x) < nrow(d$x)) feature_fit else formula_fit
  x <- if (ncol(d$x) < nrow(d$x)) d$x else tcrossprod(d$x)
  expected <- formula_path(x, d$y[, targets], alphas[rows], splits, metric, fit = fit)
  expect_route_works(route, function() {
    fit <- without_edge_warning(ridge_cv(d$x, d$y, alphas, cv = cv, metric = metric))
    if (!is.null(primal)) testthat::expect_identical(fit$primal, primal)
    list(fit = fit, values = fit$cv_path[rows, targets])
  }, expected)
}

test_that("the primal serves few features", {
  expect_scoring_route("primal", simulate_space(60, 8))
})

test_that("one decomposition serves many small splits, in either form", {
  expect_scoring_route("leave_out", simulate_space(40, 12), 1:40, primal = TRUE)
  expect_scoring_route("leave_out", simulate_space(40, 60), 1:40, primal = FALSE)
})

test_that("targets with a few gaps each share a decomposition", {
  d <- simulate_space(100, 150, targets = 12)
  d$y[cbind(5 * 2:12, 2:12)] <- NA
  expect_scoring_route("shared_missing", d)
})

test_that("banded filters serve a long spectrum", {
  expect_scoring_route("banded_filter", simulate_space(200, 260), rep(1:5, each = 40))
})

test_that("partial fractions serve many targets: in the primal, for correlations, in the dual", {
  d <- simulate_space(400, 12, targets = 60)
  expect_scoring_route("partial_fractions", d, primal = TRUE)
  expect_scoring_route("partial_fractions", d, metric = "correlation", primal = TRUE)
  expect_scoring_route("partial_fractions", simulate_space(100, 130, 1500), primal = FALSE)
})

test_that("a tridiagonal form serves few targets", {
  expect_scoring_route("tridiagonal", simulate_space(900, 60, targets = 2), primal = TRUE)
})

test_that("Lanczos iteration serves very few targets, and gives way where it converges slowly", {
  d <- simulate_space(3000, 200, targets = 2)
  d$x <- scale(d$x)
  expect_scoring_route("lanczos", d, primal = TRUE)
  smooth <- d$x %*% chol(stats::toeplitz(0.99^(0:199)))
  expect_routes(without_edge_warning(ridge_cv(smooth, d$y)), "tridiagonal", absent = "lanczos")
})

test_that("targets that each lack a segment of a long recording are solved on their own rows", {
  withr::local_seed(1)
  x <- lagged(matrix(rnorm(4000 * 8), 4000), 0:19)
  y <- cbind(as.matrix(x[, 1:3]) + rnorm(4000 * 3), 0)
  for (target in 1:4) y[900 * target + 1:150, target] <- NA
  alphas <- 10^seq(-1, 5, length.out = 20)
  fit <- suppressWarnings(ridge_cv(x, y, alphas))
  expect_routes(fit, c("own_rows", "lanczos"), absent = "shared_missing")
  shared <- with_path(list(shared_missing = TRUE), suppressWarnings(ridge_cv(x, y, alphas)))
  expect_routes(shared, "shared_missing")
  expect_close(fit$cv_path[, 1:3], shared$cv_path[, 1:3], 1e-9)
})

test_that("screening serves many targets and candidates", {
  skip_without_sgemm()
  d <- simulate_spaces(60, c(30, 40, 30), targets = 300)
  gammas <- matrix(stats::rexp(24), 8)
  alphas <- 10^(0:3)
  cv <- rep(1:15, each = 4)
  best <- function(y) {
    max(apply(gammas, 1, function(gamma) {
      gram <- mixed_gram(list(grams = lapply(d$x, tcrossprod)), gamma)
      formula_path(gram, cbind(y), alphas, fold_splits(cv), "r2")
    }))
  }
  expect_route_works("screening", function() {
    search <- search_grid(gammas)
    fit <- without_edge_warning(group_ridge_cv(d$x, d$y, alphas, search = search, cv = cv))
    list(fit = fit, values = fit$cv_score[1:2])
  }, apply(d$y[, 1:2], 2, best))
})

# The formula checks the first two targets.
expect_solver_route <- function(route, d, deltas) {
  grams <- list(grams = lapply(d$x, tcrossprod))
  expected <- sapply(1:2, function(t) formula_fit(mixed_gram(grams, exp(deltas[, t])), d$y[, t], 1))
  expect_route_works(route, function() {
    fit <- weighted_kernel_ridge_fit(d$x, d$y, deltas)
    list(fit = fit, values = fitted(fit)[, 1:2])
  }, expected)
}

test_that("a Cholesky factor serves one penalty", {
  expect_solver_route("cholesky", simulate_spaces(60, c(10, 20)), matrix(c(-1, -2), 2, 4))
})

test_that("conjugate gradients serve many targets with penalties of their own", {
  d <- simulate_spaces(300, c(200, 200, 200), targets = 100)
  expect_solver_route("iteration", d, matrix(stats::runif(300, -8, -5), 3))
})

# What cv_predict() and the gradient search ask of the engine, for a fit's data at `deltas`.
held_out <- function(fit, deltas, gradient = TRUE) {
  problem <- for_validation(add_design(problem_of_fit(fit, seq_len(ncol(deltas)))))
  settings <- list(
    penalties = as_penalties(deltas), active = rep(TRUE, ncol(deltas)), metric = "neg_mse",
    gradient = gradient, predictions = TRUE
  )
  c(validate_partition(problem, settings, NULL), primal = fit$primal)
}

# One target's held-out predictions, and the gradient of its score by central differences.
formula_gradient <- function(d, deltas, t, splits = fold_splits(d$fold)) {
  grams <- list(grams = lapply(d$x, tcrossprod))
  at <- function(shift) formula_cv(mixed_gram(grams, exp(deltas[, t] + shift)), d$y[, t], 1, splits)
  step <- 1e-4
  slope <- function(shift) (at(shift)$neg_mse - at(-shift)$neg_mse) / (2 * step)
  list(predictions = at(0)$predictions, gradient = apply(diag(step, nrow(deltas)), 2, slope))
}

test_that("every route to held-out predictions and gradients equals the formula", {
  d <- simulate_spaces(50, c(8, 14), targets = 3)
  gapped <- d
  gapped$y[c(4, 31), 2] <- NA
  deltas <- matrix(stats::runif(6, -4, 0), 2)
  solvers <- c("cholesky", "spectrum", "iteration")
  # Gaps share a decomposition only when no gradient is wanted.
  cases <- list(
    list(d = d, paths = engine_paths(method = "leave_out"), absent = "per_split"),
    list(d = d, paths = engine_paths(method = "per_split", solver = solvers), absent = "leave_out"),
    list(
      d = gapped, paths = engine_paths(method = "per_split", gaps = "shared"),
      ran = "shared_missing", gradient = FALSE
    ),
    list(
      d = gapped, paths = engine_paths(method = c("leave_out", "per_split"), gaps = "own"),
      ran = "own_rows", absent = "shared_missing"
    )
  )
  for (case in cases) {
    gradient <- case$gradient %||% TRUE
    expected <- formula_gradient(case$d, deltas, 2)
    for (path in case$paths) {
      fit <- with_path(path, without_edge_warning(
        group_ridge_cv(case$d$x, case$d$y, 1, search = search_grid(c(1, 1)), cv = d$fold)
      ))
      found <- with_path(path, held_out(fit, deltas, gradient))
      expect_path_taken(found, path)
      expect_routes(found, case$ran, case$absent)
      expect_close(found$predictions[, 2], expected$predictions, 1e-7, toString(path))
      if (gradient) expect_close(found$gradient[, 2], expected$gradient, 1e-6, toString(path))
    }
  }
})

test_that("held-out results of many small splits come from one factor", {
  d <- simulate_spaces(30, c(20, 25), targets = 2)
  deltas <- matrix(stats::runif(4, -4, 0), 2)
  fit <- without_edge_warning(group_ridge_cv(d$x, d$y, 1, search = search_grid(1:2), cv = "loo"))
  expect_route_works("leave_out", function() {
    found <- held_out(fit, deltas)
    list(fit = found, values = c(found$predictions[, 1], found$gradient[, 1]))
  }, unlist(formula_gradient(d, deltas, 1, fold_splits(1:30))))
})

expect_cca_route <- function(route, views, kernel, plain, ...) {
  run <- function() {
    fit <- withr::with_seed(1, gp_cca_fit(views, 2, kernel = kernel, ...))
    expect_plain_cca(fit, views, plain)
    fit$primal <- fit$encoders[[1]]$primal
    list(fit = fit, values = fit$eigenvalues)
  }
  expect_route_works(route, run, plain_cca(views, 2, plain, points = run()$fit$inducing)$values)
}

test_that("an exact CCA of many rows works on its Gram matrices", {
  expect_cca_route("cca_grams", linked_views(200), rbf_kernel(1), plain_rbf(1))
})

test_that("a CCA of many features iterates", {
  views <- linked_views(230, c(a = 12, b = 14))
  expect_cca_route("cca_davidson", views, rbf_kernel(2), plain_rbf(2), n_inducing = 200)
})

test_that("a CCA of many rows and few points applies its roots after the sums", {
  expect_cca_route("late_root", linked_views(200), rbf_kernel(1), plain_rbf(1), n_inducing = 10)
})

test_that("a linear CCA of few columns works on them", {
  expect_cca_route("primal", linked_views(40), linear_kernel(), tcrossprod)
})

test_that("a series serves small folds of tall data", {
  expect_scoring_route("series", simulate_space(600, 2, targets = 2), rep(1:200, each = 3))
})

test_that("sweeps that reuse the splits' decompositions score as the formula does", {
  d <- simulate_spaces(120, 10, targets = 600)
  d$y[3:9, 580:600] <- NA
  folds <- rep_len(1:3, 120)
  splits <- lapply(1:3, function(k) list(train = which(folds != k), test = which(folds == k)))
  tune <- function(...) {
    with_path(list(method = "per_split", ...), ridge_cv(
      d$x[[1]], d$y, 10^(-1:3),
      cv = folds, control = ridge_control(memory = 2e5)
    ))
  }
  fit <- tune()
  plain <- tune(fold_cache = FALSE)
  expect_routes(fit, "fold_cache")
  expect_routes(plain, absent = "fold_cache")
  expect_close(coef(fit), coef(plain), 1e-9)
  for (target in c(1, 300, 579, 600)) {
    expected <- formula_cv(tcrossprod(d$x[[1]]), d$y[, target], fit$alpha[[target]], splits)
    expect_close(fit$cv_mse[[target]], expected$mse)
  }
})

test_that("a short grid is scored exactly when screening declines an ill-conditioned kernel", {
  skip_without_sgemm()
  d <- simulate_spaces(30, 20, targets = 3)
  folds <- rep_len(1:3, 30)
  alphas <- c(1e-4, 1, 100)
  fit <- with_path(
    list(form = "dual", method = "leave_out", screening = TRUE),
    suppressWarnings(ridge_cv(d$x[[1]], d$y, alphas, cv = folds))
  )
  expect_routes(fit, "screening")
  expected <- outer(alphas, 1:3, Vectorize(function(alpha, target) {
    formula_cv(tcrossprod(d$x[[1]]), d$y[, target], alpha, fold_splits(folds))$r2
  }))
  expect_close(fit$cv_path, expected)
})

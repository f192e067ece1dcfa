# The likelihood step of the default search, by the plain formulas of the methods page.
formula_step <- function(grams, y, terms, noise, fold) {
  rest <- qr.Q(qr(terms), complete = TRUE)[, -seq_len(ncol(terms))]
  projector <- tcrossprod(rest)
  parts <- c(lapply(grams, function(gram) projector %*% gram %*% projector), list(projector))
  inverse <- rest %*% solve(crossprod(rest, Reduce(`+`, grams) %*% rest) + diag(noise, ncol(rest)))
  inverse <- tcrossprod(inverse, rest)
  w <- inverse %*% y
  w <- w / sqrt(sum(w * y) / ncol(rest))
  blocks <- lapply(parts[seq_along(grams)], `*`, outer(fold, fold, "=="))
  compute_forms <- function(parts) vapply(parts, function(part) sum(w * (part %*% w)), 0)
  compute_trace <- function(a, b) sum((inverse %*% a) * t(inverse %*% b))
  list(
    forms = compute_forms(parts), fold_forms = compute_forms(blocks),
    information = sapply(parts, function(a) sapply(parts, compute_trace, a)),
    fold_traces = sapply(seq_along(grams), function(s) {
      others <- list(parts[[s]], projector, blocks[[s]])
      c(sum(inverse * blocks[[s]]), sapply(others, compute_trace, blocks[[s]]))
    })
  )
}

# Generalised cross-validation of one kernel over the target's squares, with its sampling error.
formula_gcv <- function(gram, y, terms, alpha) {
  rest <- qr.Q(qr(terms), complete = TRUE)[, -seq_len(ncol(terms))]
  residual <- alpha * solve(crossprod(rest, gram %*% rest) + diag(alpha, ncol(rest)))
  y_left <- crossprod(rest, y)
  spread <- sqrt(2 * sum(crossprod(residual)^2)) / sum(residual^2) - sqrt(2 / ncol(rest))
  sum((residual %*% y_left)^2) * (length(y) / sum(diag(residual)))^2 * (1 + spread) / sum(y_left^2)
}

# The sums of a pooled search over one target of 40 rows, from a noise level of 7.
pool_one_target <- function(x, y, covariates, cv, gamma, alphas) {
  fit <- group_ridge_cv(x, y, 1, covariates = covariates, search = search_grid(1:3))
  problem <- problem_of_fit(fit, 1L)
  problem$splits <- as_splits(cv, 40, 1:40)
  none <- list(earlier = integer(), later = integer())
  pool_partition(add_design(problem), list(
    gammas = cbind(gamma), alphas = alphas, refit = FALSE, metric = "r2",
    adaptive = list(shares = matrix(1 / 3, 3), variance = 40 * 7, repeats = none)
  ), NULL)
}

test_that("the likelihood step equals the formula in the primal and the dual, for any splits", {
  schemes <- list(
    folds = list(cv = rep_len(1:4, 40), fold = rep_len(1:4, 40)),
    merged = list(cv = rep(1:20, 2), fold = floor(rep(0:19, 2) / 1.25)),
    rolling = list(
      cv = list(list(train = 1:10, test = 11:30), list(train = 1:20, test = 21:40)),
      fold = rep(1:3, c(10, 20, 10))
    )
  )
  for (widths in list(c(2, 3, 2), c(4, 9, 6), c(70, 5, 50), c(3, 50, 8))) {
    d <- simulate_spaces(40, widths, targets = 1)
    age <- stats::rnorm(40)
    grams <- Map(`*`, lapply(d$x, tcrossprod), c(1, 0.5, 2))
    for (path in engine_paths(factored_step = c(TRUE, FALSE), scheme = names(schemes))) {
      scheme <- schemes[[path$scheme]]
      y <- replace(d$y, if (path$scheme == "folds") c(3, 8), NA)
      found <- with_path(path[1:2], pool_one_target(d$x, y, age, scheme$cv, c(1, 0.5, 2), 1))
      y[is.na(y)] <- stats::predict(stats::lm(c(y) ~ age), list(age = age))[is.na(y)]
      expected <- formula_step(grams, y, cbind(1, age), 7, scheme$fold)
      expect_close(found$sums[1:7], c(expected$forms, expected$fold_forms))
      found$start$information[4, 4] <- found$sums[[8]]
      expect_close(found$start$information, expected$information)
      for (trace in 1:4) {
        expect_close(found$start$fold_traces[trace, ], expected$fold_traces[trace, ])
      }
    }
  }
})

test_that("the estimated error of each space alone equals generalised cross-validation", {
  d <- simulate_spaces(40, c(70, 5, 20), targets = 1)
  age <- stats::rnorm(40)
  alphas <- c(5, 50, 500)
  expected <- sapply(lapply(d$x, tcrossprod), function(gram) {
    sapply(alphas, formula_gcv, gram = gram, y = d$y, terms = cbind(1, age))
  })
  for (path in engine_paths()) {
    found <- with_path(path, pool_one_target(d$x, d$y, age, "loo", c(1, 1, 1), alphas))
    expect_close(utils::tail(c(found$sums), 9), expected)
  }
})

test_that("a local search ends on a peak of the exact curve, and its last point is the refit", {
  d <- simulate_spaces(60, c(40, 70), targets = 12)
  d$y[, 1:4] <- stats::filter(matrix(stats::rnorm(240), 60), 0.8, "recursive")
  d$y[, 5] <- 1
  d$y[c(3, 40), 6] <- NA
  covariates <- cbind(stats::rnorm(60), d$fold == 2)
  weights <- stats::runif(60, 0.5, 2)
  for (metric in c("r2", "correlation")) {
    fit <- function(is_local, memory = 1e9) {
      with_path(list(method = "leave_out", local_search = is_local), group_ridge_cv(
        d$x, d$y,
        cv = d$fold, metric = metric, covariates = covariates, weights = weights,
        control = ridge_control(memory = memory)
      ))
    }
    local_fit <- fit(TRUE)
    whole <- fit(FALSE)
    expect_true("local_search" %in% local_fit$routes)
    expect_false("local_search" %in% whole$routes)
    expect_same_fit(local_fit, whole)
    expect_same_fit(fit(TRUE, memory = 1), local_fit)
    for (t in c(1, 2, 6, 7)) {
      gram <- Reduce(`+`, Map(`*`, lapply(d$x, tcrossprod), exp(local_fit$deltas[, t])))
      terms <- cbind(1, covariates)
      at <- match(local_fit$penalties$alpha[[t]], local_fit$alphas)
      nearby <- local_fit$alphas[intersect(at + c(0, -1, 1), seq_along(local_fit$alphas))]
      scores <- vapply(nearby / nearby[[1]], function(alpha) {
        formula_cv(gram, d$y[, t], alpha, fold_splits(d$fold), terms, weights)[[metric]]
      }, 0)
      expect_close(c(1, local_fit$cv_score[[t]]), c(1, max(scores)))
      expect_close(fitted(local_fit)[, t], formula_fit(gram, d$y[, t], 1, 1:60, terms, weights))
    }
  }
})

test_that("the default search searches locally on wide data, and needs no other solver", {
  d <- simulate_spaces(150, c(200, 200), targets = 20)
  expect_setequal(group_ridge_cv(d$x, d$y, cv = 10)$routes, c("leave_out", "local_search"))
})

test_that("forms, routes, units, threads and other targets change no choice", {
  for (seed in 1:12) {
    set.seed(seed)
    d <- simulate_spaces(pick(30, 70), sample(3:25, pick(2, 3, 6), replace = TRUE), 5, seed)
    n <- nrow(d$y)
    d$y[, 1] <- d$x[[1]] %*% stats::rnorm(ncol(d$x[[1]])) + 0.05 * stats::rnorm(n)
    d$y[sample.int(n, pick(0, 4)), 2] <- NA
    options <- list(
      cv = pick(d$fold, "loo"), rule = pick("best", "best", "one_se"),
      covariates = pick(NULL, 100 * stats::rnorm(n)), weights = pick(NULL, stats::runif(n, 1, 3))
    )
    predictions <- function(x = d$x, y = d$y, ...) {
      fitted(do.call(group_ridge_cv, c(list(x, y, ...), options)))
    }
    expected <- predictions()
    for (path in scoring_paths) expect_close(with_path(path, predictions()), expected)
    expect_close(predictions(x = Map(`*`, d$x, 10^stats::runif(length(d$x), -3, 3))), expected)
    expect_close(predictions(y = d$y[, 2:1]), expected[, 2:1])
    expect_close(predictions(control = ridge_control(memory = 1, threads = 1)), expected)
  }
})

test_that("a candidate that raises narrow spaces needs no decomposition of its own", {
  for (seed in 1:8) {
    set.seed(seed)
    d <- simulate_spaces(90, rep(pick(6, 12), pick(16, 20)), 12, seed)
    for (t in 1:8) {
      d$y[, t] <- d$x[[t]] %*% stats::rnorm(ncol(d$x[[t]])) + 10^(1 - t / 2) * stats::rnorm(90)
    }
    options <- list(
      cv = pick(d$fold, "loo"), metric = "r2", weights = pick(NULL, stats::runif(90, 1, 3)),
      covariates = pick(NULL, stats::rnorm(90), factor(d$fold)), intercept = seed %% 3 > 0
    )
    fit <- function(...) {
      with_path(
        list(form = "dual", method = "leave_out", ...),
        without_edge_warning(do.call(group_ridge_cv, c(list(d$x, d$y), options)))
      )
    }
    # With little memory, the blocks of a background are formed anew for each pass.
    options$control <- ridge_control(memory = if (seed %% 2 == 0) 5e4)
    updated <- fit(low_rank = TRUE)
    plain <- fit(low_rank = FALSE, local_search = FALSE)
    expect_routes(updated, "low_rank")
    expect_routes(plain, absent = "low_rank")
    expect_same_fit(updated, plain)
  }
  d <- simulate_spaces(300, rep(20, 18), 6)
  expect_routes(group_ridge_cv(d$x, d$y, cv = 10), "low_rank")
})

test_that("a row given twice counts as a weight of 2 in the likelihood too", {
  d <- simulate_spaces(30, c(40, 25, 8), targets = 30)
  weights <- rep_len(c(1, 3, 2), 30)
  each <- rep(1:30, weights)
  repeated <- group_ridge_cv(lapply(d$x, `[`, each, ), d$y[each, ], cv = d$fold[each])
  expect_same_fit(repeated, group_ridge_cv(d$x, d$y, cv = d$fold, weights = weights))
})

test_that("with 100 spaces it finds the one that matters, and keeps up with plain ridge", {
  set.seed(1)
  x <- matrix(stats::rnorm(700 * 200), 700)
  slopes <- matrix(stats::rnorm(200 * 20), 200) / 10
  slopes[, 1:5] <- 0
  slopes[5:6, 1:5] <- 1
  y <- x %*% slopes + stats::rnorm(700 * 20)
  train <- 1:150
  fit <- group_ridge_cv(x[train, ], y[train, ], groups = rep(1:100, each = 2))
  score <- model_score(fit, x[-train, ], y[-train, ])
  gain <- score - model_score(ridge_cv(x[train, ], y[train, ]), x[-train, ], y[-train, ])
  expect_identical(unname(apply(fit$deltas[, 1:5], 2, which.max)), rep(3L, 5))
  expect_gt(min(gain[1:5]), 0.3)
  # Two thirds of their variance can be explained.
  expect_gt(min(score[1:5]), 0.6)
  expect_gt(mean(gain[-(1:5)]), -0.02)
})

expect_paths_agree <- function(x, y, alphas, cv, expected, ..., paths = scoring_paths,
                               ran = NULL, absent = NULL) {
  for (path in paths) {
    fit <- with_path(
      path,
      without_edge_warning(ridge_cv(x, y, alphas, cv = cv, metric = "neg_mse", ...))
    )
    gap <- max(abs(-fit$cv_path / expected - 1))
    testthat::expect_lt(gap, 1e-6, label = toString(c(dim(x), path)))
    expect_path_taken(fit, path)
    expect_routes(fit, ran, absent)
  }
}

# Held-out errors from singular values, which stay accurate where solve() does not.
svd_path <- function(x, y, alphas, splits) {
  errors <- lapply(splits, function(split) {
    centre <- function(a, rows) {
      sweep(a[rows, , drop = FALSE], 2, colMeans(a[split$train, , drop = FALSE]))
    }
    parts <- svd(centre(x, split$train))
    projected <- centre(x, split$test) %*% parts$v
    z <- crossprod(parts$u, centre(y, split$train))
    d <- ifelse(parts$d > 1e-14 * parts$d[[1]], parts$d, 0)
    t(vapply(
      alphas,
      function(alpha) {
        colSums((centre(y, split$test) - projected %*% (d / (d^2 + alpha) * z))^2)
      },
      numeric(ncol(y))
    ))
  })
  Reduce(`+`, errors) / length(unlist(lapply(splits, `[[`, "test")))
}

test_that("each method equals the formula with n below, near and above p", {
  alphas <- 10^seq(-4, 4, by = 0.5)
  for (p in c(40, 110, 149, 150, 260)) {
    d <- simulate_space(150, p, seed = p)
    expect_paths_agree(d$x, d$y, alphas, d$fold, svd_path(d$x, d$y, alphas, fold_splits(d$fold)))
  }
})

test_that("the route for few targets equals the formula, and hands over when ill-conditioned", {
  d <- simulate_space(150, 60)
  paths <- list(list(method = "per_split", tridiagonal = TRUE))
  agrees <- function(x, ...) {
    expected <- svd_path(x, d$y, 10^(-8:4), fold_splits(d$fold))
    expect_paths_agree(x, d$y, 10^(-8:4), d$fold, expected, paths = paths, ...)
  }
  agrees(d$x, ran = "tridiagonal")
  agrees(d$x * rep(10^seq(-4, 4, length.out = 60), each = 150), absent = "tridiagonal")
})

test_that("banded filters keep their accuracy on a long spectrum", {
  alphas <- 10^seq(-2, 6, length.out = 25)
  for (p in c(300, 700)) {
    d <- simulate_space(500, p)
    expected <- svd_path(d$x, d$y, alphas, fold_splits(d$fold))
    paths <- list(list(method = "leave_out", banded_filter = TRUE))
    expect_paths_agree(d$x, d$y, alphas, d$fold, expected, paths = paths, ran = "banded_filter")
  }
})

test_that("leave-one-out and overlapping splits equal the formula, with and without an intercept", {
  alphas <- 10^(-2:2)
  overlapping <- list(list(train = 1:12, test = 16:22), list(train = c(3, 3:20), test = 21:28))
  for (p in c(6, 40)) {
    d <- simulate_space(28, p)
    for (intercept in c(TRUE, FALSE)) {
      expected <- function(splits) {
        formula_path(tcrossprod(d$x), d$y, alphas, splits, terms = matrix(1, 28, intercept))
      }
      expect_paths_agree(
        d$x,
        d$y,
        alphas,
        "loo",
        expected(fold_splits(1:28)),
        intercept = intercept
      )
      expect_paths_agree(
        d$x,
        d$y,
        alphas,
        overlapping,
        expected(overlapping),
        intercept = intercept,
        # Neither split trains on all of the other rows, so neither can be left out of a whole fit.
        paths = engine_paths(leave_out = c(TRUE, FALSE)), ran = "per_split", absent = "leave_out"
      )
    }
  }
})

test_that("repeated and nearly repeated eigenvalues equal the formula", {
  d <- simulate_space(120, 80)
  split <- list(list(train = 1:90, test = 91:120))
  basis <- qr.Q(qr(cbind(1, d$x[1:90, ])))[, -1]
  for (spread in c(0, 1e-9, 3e-6, 1e-4)) {
    d$x[1:90, ] <- basis * rep(rep(c(1, 3), each = 40) * (1 + spread * seq_len(80)), each = 90)
    expected <- svd_path(d$x, d$y, 10^(-3:2), split)
    expect_paths_agree(d$x, d$y, 10^(-3:2), split, expected)
    paths <- engine_paths(method = "per_split", tridiagonal = FALSE, partial_fractions = TRUE)
    expect_paths_agree(
      d$x, d$y, 10^(-3:2), split, expected,
      paths = paths, ran = "partial_fractions"
    )
  }
})

test_that("partial fractions in the dual equal the formula, even on rows far from the others", {
  d <- simulate_space(90, 2)
  d$x[1:3, ] <- 10 * d$x[1:3, ]
  terms <- stats::model.matrix(~ factor(d$fold == 1))
  for (kernel in list(rbf_kernel(), rbf_kernel(0.05), polynomial_kernel(2))) {
    gram <- kernel_matrix(kernel, d$x)
    alphas <- mean(diag(gram)) * 10^(-4:2)
    path <- list(method = "per_split", partial_fractions = TRUE)
    fit <- with_path(path, without_edge_warning(kernel_ridge_cv(
      d$x, d$y, alphas,
      kernel = kernel, cv = d$fold, metric = "neg_mse", covariates = terms[, 2]
    )))
    expected <- formula_path(gram, d$y, alphas, fold_splits(d$fold), terms = terms)
    expect_lt(max(abs(-fit$cv_path / expected - 1)), 1e-7)
    expect_routes(fit, "partial_fractions", "primal")
  }
})

test_that("a correlation keeps its digits when the predictions hardly vary", {
  alphas <- 10^(-3:3)
  fold <- rep(1:5, each = 60)
  for (seed in 1:3) {
    withr::local_seed(seed)
    # Each fold's rows belong to a class of their own, which training never sees.
    x <- diag(5)[fold, ] + 2e-4 * stats::rnorm(1500)
    y <- stats::rnorm(300)
    expected <- vapply(alphas, function(alpha) {
      formula_cv(tcrossprod(x), y, alpha, fold_splits(fold))$correlation
    }, 0)
    fit <- with_path(
      list(method = "per_split", tridiagonal = FALSE, partial_fractions = TRUE),
      without_edge_warning(ridge_cv(x, y, alphas, cv = fold, metric = "correlation"))
    )
    expect_lt(max(abs(fit$cv_path - expected)), 1e-7)
  }
})

test_that("collinear spectra are accurate at small alphas", {
  alphas <- 10^seq(-12, 0)
  for (p in c(40, 150)) {
    d <- simulate_space(60, 12)
    peaks <- exp(-outer(seq(0, 1, length.out = 12), seq(0, 1, length.out = p), "-")^2 / 0.1)
    x <- d$x %*% peaks + 1e-6 * stats::rnorm(60 * p)
    expect_paths_agree(x, d$y, alphas, d$fold, svd_path(x, d$y, alphas, fold_splits(d$fold)))
    expect_paths_agree(
      x,
      d$y,
      alphas,
      "loo",
      svd_path(x, d$y, alphas, fold_splits(1:60)),
      paths = list(NULL)
    )
  }
})

test_that("a nearly noiseless target keeps the digits of its error", {
  d <- simulate_space(200, 40)
  y <- d$x %*% matrix(stats::rnorm(80), 40) + 1e-6 * stats::rnorm(400)
  alphas <- 10^seq(-8, 2)
  expect_paths_agree(d$x, y, alphas, d$fold, svd_path(d$x, y, alphas, fold_splits(d$fold)))
})

test_that("gaps equal the formula when left out of a shared decomposition", {
  alphas <- 10^seq(-2, 3, by = 0.5)
  for (p in c(70, 160)) {
    d <- simulate_space(120, p, targets = 4)
    for (t in 2:4) d$y[sample.int(120, 3 * t), t] <- NA
    expected <- formula_path(tcrossprod(d$x), d$y, alphas, fold_splits(d$fold))
    paths <- lapply(scoring_paths, c, gaps = "shared")
    expect_paths_agree(d$x, d$y, alphas, d$fold, expected, paths = paths, ran = "shared_missing")
  }
})

test_that("screening never changes a choice or a score", {
  skip_without_sgemm()
  for (widths in list(c(20, 30, 25), c(60, 80, 50))) {
    d <- simulate_spaces(120, widths, targets = 60)
    d$y[, 1:20] <- 1e-25 * stats::rnorm(20 * 120)
    gammas <- matrix(stats::rexp(24), 8)
    search <- search_grid(rbind(gammas, gammas * (1 + 1e-5 * stats::rnorm(24))))
    for (cv in list(d$fold, "loo")) {
      fit <- function(method) {
        if (identical(cv, "loo")) {
          d <- list(x = lapply(d$x, utils::head, 30), y = d$y[1:30, ])
        }
        with_path(
          list(method = method, screening = method == "leave_out"),
          group_ridge_cv(d$x, d$y, 10^(-1:5), search = search, cv = cv)
        )
      }
      screened <- without_edge_warning(fit("leave_out"))
      plain <- without_edge_warning(fit("per_split"))
      expect_routes(screened, "screening")
      expect_routes(plain, "per_split", "screening")
      expect_close(screened$cv_score, plain$cv_score, 1e-8)
      expect_close(screened$deltas[, -(1:20)], plain$deltas[, -(1:20)], 1e-12)
    }
  }
})

test_that("screening one space keeps the choice, and estimates the rest of the curve", {
  skip_without_sgemm()
  set.seed(41)
  shapes <- expand.grid(columns = c(40, 150, 600), cv = c(5, 150), noise = c(0.05, 3))
  for (i in seq_len(nrow(shapes))) {
    shape <- shapes[i, ]
    x <- matrix(rnorm(150 * shape$columns), 150) %*% diag(seq_len(shape$columns)^-0.5)
    y <- x %*% matrix(rnorm(shape$columns * 30), shape$columns) + rnorm(150 * 30, sd = shape$noise)
    fit <- function(path) {
      suppressWarnings(
        with_path(path, ridge_cv(x, y, 10^(-1:5), cv = shape$cv, intercept = i %% 2 == 0)),
        classes = "manyridge_warning_grid_edge"
      )
    }
    screened <- fit(list(method = "leave_out", screening = TRUE))
    plain <- fit(list(method = "per_split", screening = FALSE))
    expect_routes(screened, "screening")
    expect_identical(screened$alpha, plain$alpha)
    expect_equal(screened$cv_score, plain$cv_score, tolerance = 1e-8)
    expect_equal(coef(screened), coef(plain), tolerance = 1e-8)
    expect_lt(max(abs(screened$cv_path - plain$cv_path)), 1e-5)
    expect_identical(apply(screened$cv_path, 2, max), unname(screened$cv_score))
  }
})

test_that("an ill-conditioned curve is not estimated", {
  set.seed(42)
  x <- matrix(rnorm(120 * 2), 120)
  y <- sin(x[, 1]) + matrix(rnorm(120 * 10, sd = 0.01), 120)
  fit <- function(screening) {
    with_path(
      list(method = "leave_out", screening = screening),
      kernel_ridge_cv(x, y, 10^(-6:2), kernel = rbf_kernel())
    )
  }
  expect_equal(fit(TRUE)$cv_path, fit(FALSE)$cv_path, tolerance = 1e-10)
})

test_that("screening keeps its bounds on any splits, signal and budget", {
  skip_without_sgemm()
  n <- 96
  fold <- rep(1:6, each = 16)
  leaving <- function(test) list(train = setdiff(seq_len(n), test), test = sort(test))
  for (widths in list(c(15, 30), c(90, 110))) {
    d <- simulate_spaces(n, widths, targets = 40)
    # From fits that are all but perfect to none, so that choices reach both ends of the grid.
    signal <- scale(d$x[[1]][, 1:10] %*% matrix(stats::rnorm(10 * 40), 10))[, ]
    y <- signal + stats::rnorm(n * 40) * rep(10^seq(-5, 2, length.out = 40), each = n)
    gapped <- replace(y, cbind(c(3, 50, 7), c(20, 20, 30)), NA)
    share <- c(0.5, 0.501, 0.1, 0.9, 0.901, 0.5, 0.999)
    gammas <- matrix(c(share, 1 - share), ncol = 2)
    cases <- list(
      list(), list(rule = "one_se"), list(y = gapped), list(intercept = FALSE),
      list(alphas = 10^seq(0, 2, length.out = 30)), list(alphas = 10^c(-35, -8, 0, 30)),
      list(weights = stats::rexp(n)), list(covariates = outer(fold, 2:6, "==") + 0),
      list(cv = lapply(1:9, function(i) leaving(sample(n, 20)))),
      list(cv = list(leaving(1:10), leaving(41:50))),
      list(control = ridge_control(memory = 4e4))
    )
    for (case in cases) {
      args <- list(
        x = d$x, y = y, alphas = 10^(-3:6), cv = fold, search = search_grid(gammas)
      )
      args[names(case)] <- case
      fit <- function(screening) {
        evaluate_promise(with_path(
          list(method = "leave_out", screening = screening), do.call(group_ridge_cv, args)
        ))
      }
      screened <- fit(TRUE)
      plain <- fit(FALSE)
      expect_routes(screened$result, "screening")
      expect_identical(screened$warnings, plain$warnings)
      expect_identical(screened$result$deltas, plain$result$deltas)
      expect_close(screened$result$cv_score, plain$result$cv_score, 1e-10)
      expect_close(coef(screened$result), coef(plain$result), 1e-8)
    }
  }
})

test_that("the cost model takes the method that suits the shape", {
  method <- function(n, p, cv, targets = 50) {
    d <- simulate_space(n, p, targets = targets)
    unlist(summary(ridge_cv(d$x, d$y, cv = cv))[c("form", "method")])
  }
  expect_match(toString(method(2000, 20, 5)), "primal, scored by a decomposition per split")
  expect_match(toString(method(300, 20, "loo")), "primal, scored by one decomposition")
  expect_match(toString(method(150, 400, 10)), "dual, scored by one decomposition")
  expect_match(toString(method(150, 400, 5, 2000)), "dual, scored by a decomposition per split")
})

# What each fold of gp_cca_cv() and nested_cv() is given, and what is kept of it.
views <- linked_views(90, c(a = 2, b = 3, c = 2))
incomplete <- without_rows(views, a = 1:8, b = c(7:12, 40), c = 25:55)
covariates <- data.frame(site = rep(c("x", "y"), each = 3, length.out = 90), age = sin(1:90))
weights <- rep(c(1, 2, 0, 3, 1), 18)
folds <- rep(1:3, 30)
alphas <- c(1e-4, 1e-3, 0.03, 1, 100)

tune <- function(x, ...) {
  suppressWarnings(gp_cca_cv(x, ..., alphas = alphas), classes = "manyridge_warning_grid_edge")
}

test_that("one decomposition for all alphas scores as a factor for each does", {
  kernels <- lapply(2^(-1:3), rbf_kernel)
  for (x in list(views[1:2], incomplete)) {
    for (extra in list(list(), list(weights = weights, covariates = covariates))) {
      run <- function() do.call(tune, c(list(x, 2, cv = folds, kernels = kernels), extra))
      fast <- with_cca_path("contrasts", run())
      expect_routes(fast, "cca_contrasts", absent = c("cca_dense", "cca_davidson"))
      plain <- with_cca_path("dense", run())
      expect_routes(plain, absent = "cca_contrasts")
      expect_equal(fast$cv_path, plain$cv_path, tolerance = 1e-6)
      expect_equal(fast$held_out, plain$held_out, tolerance = 1e-5)
    }
  }
})

test_that("that route is the default, whatever the memory and threads", {
  expected <- tune(views, cv = folds, control = ridge_control(threads = 1))
  expect_routes(expected, "cca_contrasts")
  for (control in list(ridge_control(memory = 2e4), ridge_control(threads = 2))) {
    found <- tune(views, cv = folds, control = control)
    expect_equal(found$cv_path, expected$cv_path, tolerance = 1e-7)
  }
})

test_that("that route is the default for several components too", {
  run <- function() tune(views[1:2], 6, cv = folds, kernels = rbf_kernel())
  fit <- run()
  expect_routes(fit, "cca_contrasts")
  expect_equal(fit$cv_path, with_cca_path("dense", run())$cv_path, tolerance = 1e-6)
})

test_that("that route finds tied eigenvalues, and hands over where it would lose digits", {
  groups <- rep(1:12, each = 4)
  fit <- with_cca_path("contrasts", gp_cca_fit(list(groups, -groups), 3, kernel = rbf_kernel(0.1)))
  expect_routes(fit, "cca_contrasts")
  expect_equal(unname(cov(fitted(fit)$view1)), diag(2 - 0.01 * 47 / 8, 3))
  slight <- with_cca_path("contrasts", gp_cca_fit(views, alpha = 1e-12))
  expect_routes(slight, absent = "cca_contrasts")
})

test_that("each fold is a fit to its own rows, weights and covariates", {
  fit <- tune(
    incomplete, 2,
    kernels = rbf_kernel(), cv = folds, weights = weights, covariates = covariates
  )
  scores <- vapply(1:3, function(fold) {
    train <- folds != fold
    own <- gp_cca_fit(
      view_rows(incomplete, train), 2,
      alpha = fit$alpha, weights = weights[train], covariates = covariates[train, ]
    )
    test <- which(attr(fit$held_out, "fold") == fold)
    found <- predict(own, view_rows(incomplete, test), covariates = covariates[test, ])
    # Held-out components are matched to the final fit's, in order and in sign.
    sort_scores <- function(scores) lapply(scores, function(x) apply(abs(x), 1, range))
    expect_equal(sort_scores(view_rows(fit$held_out, test)), sort_scores(found), tolerance = 1e-5)
    rest <- view_rows(incomplete, !train)
    model_score(own, rest, covariates = covariates[!train, ], weights = weights[!train])
  }, numeric(2))
  expect_equal(fit$cv_correlation, rowMeans(scores), tolerance = 1e-6)
  unused <- weights == 0 | seq_len(90) %in% c(7, 8, 40)
  expect_identical(attr(fit$held_out, "fold"), replace(folds, unused, NA))
  expect_identical(is.na(fit$held_out$c[, 1]), unused | is.na(incomplete$c[, 1]))
})

test_that("folds too small for their covariates are pooled, with common signs", {
  pair <- view_rows(views[1:2], 1:30)
  site <- covariates$site[1:30]
  fit <- gp_cca_cv(pair, kernels = linear_kernel(), alphas = 0.01, cv = "loo", covariates = site)
  expect_equal(fit$cv_score, cor(residuals(lm(do.call(cbind, fit$held_out) ~ site)))[1, 2])
})

test_that("whole weights tune as repeated rows do, on the default grid too", {
  rows <- rep(1:90, 2 * weights)
  kernels <- list(rbf_kernel(), linear_kernel(), polynomial_kernel(2))
  expect_equal(
    gp_cca_cv(views[1:2], kernels = kernels, cv = folds, weights = 2 * weights)$cv_path,
    gp_cca_cv(view_rows(views[1:2], rows), kernels = kernels, cv = folds[rows])$cv_path,
    tolerance = 1e-6
  )
  expect_equal(
    tune(views, kernels = rbf_kernel(), weights = pmin(weights, 1))$cv_path,
    tune(view_rows(views, weights > 0), kernels = rbf_kernel())$cv_path,
    tolerance = 1e-6
  )
})

test_that("held-out scores have the final fit's signs and order", {
  # Two equally strong components come in either order, and with either sign.
  pair <- withr::with_seed(3, {
    latent <- qr.Q(qr(less_means(matrix(rnorm(400), 200)))) * sqrt(200)
    list(a = latent + 0.3 * rnorm(400), b = latent + 0.3 * rnorm(400))
  })
  lean <- ridge_control(keep_data = FALSE)
  fit <- gp_cca_cv(pair, 2, kernels = linear_kernel(), alphas = 0.01, cv = 10, control = lean)
  final <- predict(fit, pair)
  for (rows in split(1:200, attr(fit$held_out, "fold"))) {
    expect_gt(min(diag(cor(fit$held_out$a[rows, ], final$a[rows, ]))), 0.4)
  }
  found <- cbind(-final$a[, 2], 0, final$a[, 1])
  expect_identical(
    match_components(found, cbind(final$a, 0)), list(order = c(3L, 1L, 2L), signs = c(1, -1, 1))
  )
})

test_that("a row's held-out scores come from the first split that holds it out", {
  splits <- list(list(train = 31:90, test = 1:20), list(train = 41:90, test = 11:30))
  run <- function(cv) gp_cca_cv(views, kernels = rbf_kernel(), alphas = 0.01, cv = cv)$held_out
  expect_identical(attr(run(splits), "fold"), rep(c(1L, 2L, NA), c(20, 10, 60)))
  expect_equal(run(splits)$b[1:20, ], run(splits[1])$b[1:20, ])
})

test_that("held-out inducing points give way to as many training rows", {
  split <- list(train = 11:70, test = c(1:10, 71:90))
  fit <- gp_cca_cv(views, kernels = rbf_kernel(), alphas = 0.01, cv = split, inducing = 9:16)
  expect_identical(fit$inducing$b, 9:16)
  expect_equal(fit$cv_score, plain_cv_score(views, list(split), 1, inducing = c(1:7, 60)))
})

test_that("a fold may lack a level or a whole view", {
  sites <- site_views(240, 1)
  fit <- tune(sites$views, cv = sites$site, covariates = sites$site, kernels = rbf_kernel())
  expect_lt(max(abs(tapply(fit$held_out$a, sites$site, mean))), 1e-8)
  rare <- without_rows(views, c = 16:90)
  for (kernel in list(rbf_kernel(), linear_kernel())) {
    run <- function() tune(rare, kernels = kernel, cv = 3, covariates = covariates)
    fit <- run()
    expect_true(all(is.na(fit$held_out$c)) && !anyNA(fit$held_out$a))
    expect_equal(with_cca_path("dense", run())$cv_path, fit$cv_path, tolerance = 1e-6)
  }
})

test_that("a candidate learns on each fold's training rows, and is scored with what it learned", {
  seen <- list()
  learn <- function(problem, sample, kernels) {
    seen <<- c(seen, list(sample$rows))
    lapply(kernels, function(kernel) rbf_kernel(2))
  }
  candidate <- new_candidate(function(summaries) lapply(summaries, stretched_rbf, 1), learn)
  problem <- new_cca_problem(views, 1, NULL, "eigen", 1, 1, ridge_control())
  grid <- list(steps = alphas, units = rep(1, 3))
  trial <- try_kernel(problem, candidate, grid, as_splits(folds, 90), 2, NULL)
  expect_identical(seen, lapply(1:3, function(fold) which(folds != fold)))
  expect_equal(trial$table$score, tune(views, kernels = rbf_kernel(2), cv = folds)$cv_path$score)
})

test_that("nested folds get their own weights, covariates, points and views", {
  outer <- rep(1:2, c(30, 60))
  rare <- without_rows(views, a = 88:90, c = 31:90)
  kernels <- list(list(rbf_kernel(), rbf_kernel(2), linear_kernel()))
  nested <- nested_cv(
    gp_cca_cv, rare,
    kernels = kernels, alphas = 0.01, cv = folds, weights = weights, covariates = covariates,
    inducing = list(a = c(1, 31, 32, 34, 35), b = NULL, c = NULL), outer = outer
  )
  train <- which(outer == 2 & weights > 0 & 1:90 < 88)
  test <- which(outer == 1 & weights > 0)
  own <- gp_cca_fit(
    view_rows(rare[1:2], train),
    kernel = kernels[[1]][1:2], weights = weights[train], covariates = covariates[train, ],
    inducing = list(1:5, NULL)
  )
  expected <- predict(own, view_rows(rare[1:2], test), covariates = covariates[test, ])
  expect_equal(view_rows(nested$predictions[1:2], test), expected, tolerance = 1e-6)
  expect_true(all(is.na(nested$predictions$c)))
  # A training set of 24 rows has too little power once a basis for age is removed.
  by_site <- nested_cv(
    gp_cca_cv, rare,
    kernels = kernels, alphas = 0.01, cv = folds, weights = weights, covariates = covariates$site,
    inducing = list(a = c(1, 31, 32, 34, 35), b = NULL, c = NULL), outer = outer
  )
  expect_lt(withr::with_seed(1, permutation_test(by_site, block = 1, n = 99))$p_value, 0.05)
  scores <- vapply(split(1:90, outer), function(rows) {
    rows <- rows[weights[rows] > 0 & rows < 88]
    both <- cbind(nested$predictions$a, nested$predictions$b)[rows, ]
    others <- setdiff(which(weights > 0 & 1:90 < 88), rows)
    fit <- gp_cca_fit(view_rows(rare[1:2], others), covariates = covariates[others, ])
    terms <- truncate_basis(new_cca_terms(fit, covariates[rows, ], both, TRUE)$matrix, length(rows))
    net <- stats::lm.wfit(terms, both, weights[rows])$residuals
    stats::cov.wt(net, weights[rows], cor = TRUE)$cor[1, 2]
  }, 0)
  expect_equal(unname(nested$score), mean(scores))
})

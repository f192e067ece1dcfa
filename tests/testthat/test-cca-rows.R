# Covariates, weights, chosen inducing points and rows that lack a view, in one fit.
views <- linked_views(60, c(a = 2, b = 3, c = 2))
new <- linked_views(30, c(a = 2, b = 3, c = 2), seed = 2)
covariates <- data.frame(site = rep(c("x", "y", "z"), 20), age = 50 + 9 * views$a[, 1] + sin(1:60))
terms <- stats::model.matrix(~., covariates)
weights <- rep(c(1, 2, 0, 3, 0.5), 12)
incomplete <- without_rows(views, a = 1:8, b = c(7:12, 40), c = 25:55)

test_that("every route gives the formula with weights, covariates and absent views", {
  cases <- list(
    list(x = views, weights = weights), list(x = views, covariates = covariates),
    list(x = incomplete), list(x = incomplete, weights = weights, covariates = covariates)
  )
  routes <- c(contrasts = "cca_contrasts", iterative = "cca_davidson", dense = "cca_dense")
  for (case in cases) {
    fit <- do.call(gp_cca_fit, case)
    used <- new_cca_terms(fit, case$covariates, views$a, FALSE)$matrix %||% matrix(1, 60)
    expected <- plain_study_cca(case$x, 2, plain_rbf(1.5), 0.01, case$weights %||% rep(1, 60), used)
    for (path in c(names(routes), "lbfgs")) {
      settings <- list(2, kernel = rbf_kernel(1.5), solver = if (path == "lbfgs") path else "eigen")
      fit <- with_cca_path(path, do.call(gp_cca_fit, c(case, settings, tol = 1e-9)))
      if (path != "lbfgs") expect_routes(fit, routes[[path]])
      expect_equal(unname(fit$eigenvalues), expected$values, tolerance = 1e-8)
      found <- predict(fit, new, covariates = case$covariates[1:30, ])
      expect_same_scores(found, expected$predict(new, used[1:30, , drop = FALSE]), 1e-5)
      expect_equal(predict(fit), fitted(fit))
      expect_identical(lapply(fitted(fit), is.na), lapply(case$x, function(x) {
        with_names(is.na(x[, 1:2]), NULL, names(fit$eigenvalues))
      }))
    }
  }
})

test_that("inducing points and linear kernels give the formula too, whatever the blocks", {
  check <- function(kernel, plain, switches = list(), ...) {
    fit <- with_path(switches, withr::with_seed(1, gp_cca_fit(
      incomplete, 2,
      kernel = kernel, covariates = covariates, weights = weights, ...
    )))
    terms <- new_cca_terms(fit, covariates, views$a, FALSE)$matrix
    expected <- plain_study_cca(incomplete, 2, plain, 0.01, weights, terms, fit$inducing)
    expect_equal(unname(fit$eigenvalues), expected$values, tolerance = 1e-8)
    found <- predict(fit, new, covariates = covariates[1:30, ])
    expect_same_scores(found, expected$predict(new, terms[1:30, ]))
    fit
  }
  for (late in c(FALSE, TRUE)) {
    fit <- check(rbf_kernel(1.5), plain_rbf(1.5), list(late_root = late), n_inducing = 7)
    expect_identical("late_root" %in% fit$routes, late)
  }
  check(rbf_kernel(1.5), plain_rbf(1.5), inducing = 10:24, control = ridge_control(memory = 2e4))
  check(plain_rbf(1.5), plain_rbf(1.5), inducing = 10:24, solver = "lbfgs", tol = 1e-9)
  primal <- check(linear_kernel(), tcrossprod)
  dual <- check(linear_kernel(), tcrossprod, list(primal = FALSE, cca_contrasts = TRUE))
  expect_equal(coef(primal, "primal"), coef(dual, "primal"), tolerance = 1e-6)
  rows <- less_means(incomplete$b[primal$inducing$b, ])
  expect_equal(crossprod(rows, coef(primal)$b), coef(primal, "primal")$b)
})

test_that("whole weights are repeated rows, and a weight of 0 is a dropped row", {
  counts <- rep(c(1, 2, 0, 3), 15)
  rows <- rep(1:60, counts)
  kernels <- list(rbf_kernel(), linear_kernel(), polynomial_kernel(2), plain_rbf(2))
  for (kernel in kernels) {
    weighted <- gp_cca_fit(
      incomplete, 2,
      kernel = kernel, weights = counts, covariates = covariates
    )
    copies <- view_rows(incomplete, rows)
    repeated <- gp_cca_fit(copies, 2, kernel = kernel, covariates = covariates[rows, ])
    parts <- c("eigenvalues", "correlation", "loadings")
    expect_equal(weighted[parts], repeated[parts], tolerance = 1e-6)
    expect_equal(
      predict(weighted, new, sd = TRUE, covariates = covariates[1:30, ]),
      predict(repeated, new, sd = TRUE, covariates = covariates[1:30, ]),
      tolerance = 1e-6
    )
  }
  fit <- gp_cca_fit(views, weights = counts)
  expect_identical(nobs(fit), 45L)
  expect_equal(
    model_score(fit, incomplete, weights = counts), model_score(fit, view_rows(incomplete, rows))
  )
})

test_that("a row with one view is left out, and is scored as a new row", {
  pair <- without_rows(views[1:2], a = 1:5, b = 5:9)
  fit <- gp_cca_fit(pair)
  expect_equal(fitted(fit), predict(gp_cca_fit(view_rows(pair, 10:60)), pair))
  expect_identical(fit$n_used, c(a = 51L, b = 51L))
})

test_that("a pair of views is scored on its own rows, and counts by them", {
  fit <- gp_cca_fit(views)
  scores <- do.call(cbind, predict(fit, incomplete))
  pairs <- lower.tri(diag(3))
  shared <- crossprod(!is.na(scores))[pairs]
  expected <- stats::weighted.mean(cor(scores, use = "pairwise")[pairs], shared^2)
  expect_equal(unname(model_score(fit, incomplete)), expected)
  expect_equal(model_score(fit, without_rows(views, c = 1:60)), model_score(fit, views[1:2]))
})

test_that("a precomputed kernel may lack rows, with or without their columns", {
  pair <- without_rows(views, a = 1:8)
  expected <- gp_cca_fit(pair, kernel = rbf_kernel(2))
  kernel <- list(precomputed_kernel(), rbf_kernel(2), rbf_kernel(2))
  grams <- list(plain_rbf(2)(pair$a, pair$a), plain_rbf(2)(pair$a, views$a))
  for (gram in grams) {
    fit <- gp_cca_fit(replace(pair, "a", list(gram)), kernel = kernel)
    expect_equal(fit$eigenvalues, expected$eigenvalues)
    found <- predict(fit, list(a = plain_rbf(2)(new$a, pair$a)))
    expect_same_scores(found, predict(expected, new["a"]))
  }
  expect_error(gp_cca_fit(replace(pair, "a", grams[1])), class = "manyridge_error_missing")
})

test_that("views that share only a site's mean and spread score nothing beyond it", {
  train <- site_views(300, 1)
  test <- site_views(2000, 2)
  net <- function(d) lapply(d$views, function(x) unname(residuals(lm(x ~ d$site))))
  expect_gt(model_score(gp_cca_fit(net(train)), net(test)), 0.3)
  fit <- gp_cca_fit(train$views, covariates = train$site)
  expect_lt(abs(model_score(fit, test$views, covariates = test$site)), 0.1)
  result <- withr::with_seed(1, permutation_test(fit, test$views, 1, 99, covariates = test$site))
  expect_equal(result$score, unname(model_score(fit, test$views, covariates = test$site)))
  expect_gt(result$p_value, 0.05)
})

test_that("errors in the fitted effects do not pass for agreement", {
  train <- site_views(200, 1)
  test <- site_views(2000, 2)
  fit <- gp_cca_fit(train$views, kernel = linear_kernel(), covariates = train$site)
  # One site has drifted since, in the direction that each view's score reads.
  drift <- function(x, w) x + outer(test$site == "b", 20 * w[, 1])
  drifted <- Map(drift, test$views, coef(fit, "primal"))
  expect_gt(cor(do.call(cbind, predict(fit, drifted, covariates = test$site)))[1, 2], 0.3)
  expect_lt(abs(model_score(fit, drifted, covariates = test$site)), 0.1)
})

test_that("a view that is mostly missing does the others no harm", {
  all <- linked_views(1300, c(a = 3, b = 3, c = 3))
  train <- view_rows(all, 1:300)
  test <- view_rows(all[1:2], 301:1300)
  expect_gt(
    model_score(gp_cca_fit(without_rows(train, c = 31:300)), test),
    model_score(gp_cca_fit(train[1:2]), test) - 0.03
  )
})

test_that("a rarely seen view does not take the others' rows from a permutation test", {
  fit <- gp_cca_fit(views)
  p_value <- function(x) withr::with_seed(1, permutation_test(fit, x, block = 1, n = 99)$p_value)
  expect_identical(p_value(without_rows(new, c = 1:30)), 0.01)
  expect_identical(p_value(without_rows(new, a = 3:30)), 0.01)
})

test_that("levels that a fit or a view never saw are scored within themselves", {
  site <- covariates$site
  fit <- gp_cca_fit(without_rows(views, c = site == "z"), covariates = site)
  found <- predict(fit, new, covariates = site[1:30])
  expect_identical(is.na(found$c[, 1]), site[1:30] == "z")
  expect_false(anyNA(found$a))
  unseen <- replace(site[1:30], 1:12, "w")
  expect_error(predict(fit, new, covariates = unseen), class = "manyridge_error_names")
  scores <- do.call(cbind, predict(fit, new[1:2], covariates = replace(unseen, 1:12, "x")))
  scores <- residuals(lm(scores ~ unseen))
  expect_equal(unname(model_score(fit, new[1:2], covariates = unseen)), cor(scores)[1, 2])
})

test_that("the covariates' units and repeats change nothing, and unused rows may lack them", {
  expected <- fitted(gp_cca_fit(views, covariates = covariates, weights = weights))
  odd <- transform(covariates, age = 1e9 + 1e3 * age, twice = 1e-9 * age, same = 7)
  odd$site[[3]] <- "unused"
  odd$age[[8]] <- NA
  fit <- gp_cca_fit(views, covariates = odd, weights = weights)
  expected <- without_rows(expected, a = c(3, 8), b = c(3, 8), c = c(3, 8))
  expect_equal(fitted(fit), expected, tolerance = 1e-6)
  expect_equal(predict(fit), fitted(fit))
})

test_that("inducing points are matched by view, and skip rows that take no part", {
  fit <- gp_cca_fit(
    incomplete,
    inducing = list(c = c(20, 30, 15, 15, 16), a = NULL, b = 1:20),
    n_inducing = list(Inf, NULL, NULL)
  )
  expected <- list(a = setdiff(9:60, 40L), b = c(1:6, 13:20), c = c(15L, 16L, 20L))
  expect_identical(fit$inducing, expected)
})

test_that("what cannot be fitted or scored is refused with its cause", {
  fit <- gp_cca_fit(views, covariates = covariates)
  by_site <- replace(views, "c", list(terms[, 2:3]))
  expect_snapshot({
    refusal(gp_cca_fit(without_rows(views, c = 2:60)), "missing")
    refusal(gp_cca_fit(replace(incomplete, "a", list(replace(incomplete$a, 20, NA)))), "missing")
    refusal(gp_cca_fit(views, weights = -weights), "weights")
    refusal(gp_cca_fit(views, covariates = replace(weights, 2, NA)), "missing")
    refusal(gp_cca_fit(views, covariates = covariates[1:9, ]), "shape")
    refusal(gp_cca_fit(views, covariates = as.character(1:60)), "rank")
    refusal(gp_cca_fit(by_site, covariates = covariates), "constant")
    refusal(gp_cca_fit(by_site, covariates = covariates, kernel = linear_kernel()), "constant")
    refusal(gp_cca_fit(views, inducing = 20), "argument")
    refusal(gp_cca_fit(views, inducing = 59:61), "argument")
    refusal(gp_cca_fit(views, inducing = views$a), "argument")
    refusal(gp_cca_fit(views, inducing = 1:9, n_inducing = 9), "argument")
    refusal(predict(fit, new), "argument")
    refusal(model_score(fit, new), "argument")
    refusal(model_score(fit, view_rows(new, 1:5), covariates = covariates[1:5, ]), "shape")
    refusal(permutation_test(fit, new, block = 1), "argument")
    refusal(predict(gp_cca_fit(views), new, covariates = 1:30), "argument")
  })
})

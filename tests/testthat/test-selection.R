alphas <- 10^seq(-2, 4, by = 0.25)

# Each split's score, as splits by alphas, with the splits' weights.
split_scores <- function(d, target, metric) {
  results <- lapply(
    alphas,
    formula_cv,
    gram = tcrossprod(d$x),
    y = d$y[, target],
    splits = fold_splits(d$fold)
  )
  first <- results[[1]]
  list(
    scores = switch(
      metric,
      r2 = 1 - sapply(results, `[[`, "errors") / first$variance,
      neg_mse = -sapply(results, `[[`, "errors"),
      correlation = sapply(results, `[[`, "correlations")
    ),
    weights = if (metric == "correlation") first$masses * 0 + 1 else first$masses
  )
}

chosen_alpha <- function(by_split, rule) {
  means <- apply(by_split$scores, 2, stats::weighted.mean, by_split$weights)
  best <- which.max(means)
  spread <- stats::weighted.mean((by_split$scores[, best] - means[[best]])^2, by_split$weights)
  margin <- if (rule == "one_se") sqrt(spread / (length(by_split$weights) - 1)) else 0
  max(alphas[means >= means[[best]] - margin])
}

test_that("every metric and rule picks the formula's alpha, per target and for all", {
  d <- simulate_space(50, 20)
  for (metric in c("r2", "neg_mse", "correlation")) {
    each <- lapply(1:3, split_scores, d = d, metric = metric)
    pooled <- list(
      scores = Reduce(`+`, lapply(each, `[[`, "scores")) / 3,
      weights = each[[1]]$weights
    )
    for (rule in c("best", "one_se")) {
      for (path in scoring_paths) {
        fit <- function(...) {
          with_path(
            path,
            ridge_cv(d$x, d$y, alphas, cv = d$fold, metric = metric, rule = rule, ...)
          )
        }
        expect_equal(fit()$alpha, vapply(each, chosen_alpha, 0, rule))
        shared <- fit(per_target = FALSE)
        expect_equal(shared$alpha, rep(chosen_alpha(pooled, rule), 3))
        expect_equal(shared$cv_score, shared$cv_path[alphas == shared$alpha[[1]], ])
      }
    }
  }
})

test_that("a shared choice over several candidates has the best mean score", {
  d <- simulate_spaces(40, c(5, 8))
  gammas <- rbind(c(1, 1), c(1, 0.05), c(0.05, 1))
  grid <- 10^(-1:3)
  fit <- group_ridge_cv(
    d$x,
    d$y,
    grid,
    search = search_grid(gammas),
    cv = d$fold,
    per_target = FALSE
  )
  paths <- apply(gammas, 1, simplify = FALSE, function(gamma) {
    gram <- gamma[[1]] * tcrossprod(d$x[[1]]) + gamma[[2]] * tcrossprod(d$x[[2]])
    formula_path(gram, d$y, grid, fold_splits(d$fold), "r2")
  })
  best <- arrayInd(which.max(sapply(paths, rowMeans)), c(5, 3))
  expect_close(fit$deltas, rep(log(gammas[best[[2]], ] / grid[[best[[1]]]]), 4))
  expect_close(fit$cv_score, paths[[best[[2]]]][best[[1]], ])
})

test_that("ties go to the stronger penalty, and then to the earlier candidate", {
  d <- simulate_spaces(30, c(4, 4), targets = 2)
  expect_equal(ridge_cv(matrix(0, 30, 2), d$y, 1:3)$alpha, c(3, 3))
  twins <- list(a = d$x[[1]], b = d$x[[1]])
  fit <- group_ridge_cv(
    twins,
    d$y,
    10^(-3:5),
    search = search_grid(rbind(c(0.3, 0.7), c(0.7, 0.3)))
  )
  expect_equal(fit$deltas["b", ] - fit$deltas["a", ], rep(log(7 / 3), 2))
  fit <- group_ridge_cv(twins, d$y, 10^(-3:5), search = search_grid(rbind(c(1, 0), c(0, 10))))
  expect_equal(fit$deltas["a", ], c(-Inf, -Inf))
})

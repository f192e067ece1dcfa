neg_mae <- function(observed, predicted) -colMeans(abs(observed - predicted))

# It changes if the values are shifted or scaled.
neg_relative_error <- function(observed, predicted) -colMeans(abs(predicted / observed - 1))

own_correlation <- function(observed, predicted, weights) {
  vapply(seq_len(ncol(observed)), function(j) {
    stats::cov.wt(cbind(observed[, j], predicted[, j]), weights, cor = TRUE)$cor[1, 2]
  }, 0)
}

own_r2 <- function(observed, predicted) {
  1 - colSums((observed - predicted)^2) / colSums(sweep(observed, 2, colMeans(observed))^2)
}

# The score of each split, as an array of splits by alphas by targets.
loop_scores <- function(gram, y, alphas, splits, metric, weights = rep(1, nrow(y)), ...) {
  vapply(seq_len(ncol(y)), function(target) {
    vapply(alphas, function(alpha) {
      vapply(splits, function(split) {
        fit <- formula_fit(gram, y[, target], alpha, split$train, weights = weights, ...)
        rows <- split$test[!is.na(y[split$test, target]) & weights[split$test] > 0]
        if (length(rows) == 0) NA else metric(cbind(y[rows, target]), cbind(fit[rows]))
      }, 0)
    }, numeric(length(splits)))
  }, matrix(0, length(splits), length(alphas)))
}

loop_path <- function(...) colMeans(loop_scores(...), na.rm = TRUE)

quiet_cv <- function(...) without_edge_warning(ridge_cv(...))

test_that("every route scores as a loop does, in the targets' own units", {
  alphas <- c(0.3, 5, 40)
  for (p in c(5, 60)) {
    d <- simulate_space(40, p, targets = 4)
    y <- d$y + 50
    y[c(2, 17), 2:3] <- NA
    y[d$fold == 2, 4] <- NA
    weights <- c(0, stats::runif(39, 0.5, 2))
    age <- stats::rnorm(40)
    for (fold in list(d$fold, 1:40)) {
      expected <- loop_path(
        tcrossprod(d$x), y, alphas, fold_splits(fold), neg_relative_error, weights, cbind(1, age)
      )
      for (path in engine_paths(method = c("leave_out", "per_split"), gaps = c("shared", "own"))) {
        fit <- with_path(path, quiet_cv(
          d$x, y, alphas,
          cv = fold, weights = weights, covariates = age, metric = neg_relative_error
        ))
        expect_close(fit$cv_path, expected)
        expect_equal(fit$alpha, alphas[apply(expected, 2, which.max)])
        expect_path_taken(fit, path)
      }
    }
  }
})

test_that("one choice for all, and the rule one_se, follow the loop", {
  d <- simulate_space(40, 12, targets = 4)
  alphas <- 10^seq(-2, 2, by = 0.25)
  scores <- loop_scores(tcrossprod(d$x), d$y, alphas, fold_splits(d$fold), own_r2)
  cautious <- function(by_split) {
    means <- colMeans(by_split)
    best <- which.max(means)
    max(alphas[means >= means[[best]] - stats::sd(by_split[, best]) / sqrt(nrow(by_split))])
  }
  chosen <- function(...) quiet_cv(d$x, d$y, alphas, cv = d$fold, metric = own_r2, ...)$alpha
  pooled <- rowMeans(scores, dims = 2)
  expect_equal(chosen(rule = "one_se"), apply(scores, 3, cautious))
  expect_equal(chosen(per_target = FALSE), rep(alphas[[which.max(colMeans(pooled))]], 4))
  expect_equal(chosen(per_target = FALSE, rule = "one_se"), rep(cautious(pooled), 4))
})

test_estimators("a function equals the built-in metric", names = tuned_names, function(name, d) {
  run <- factor(sort(rep_len(1:4, nrow(d$x))))
  weights <- rep_len(1:3, nrow(d$x))
  d$y[3, 2] <- NA
  for (per_target in c(TRUE, FALSE)) {
    args <- list(
      name, d$x, d$y + 10 * as.integer(run),
      covariates = run, cv = run %in% 1:2, weights = weights, per_target = per_target
    )
    if (name %in% several_names) args$search <- search_grid(rbind(c(1, 1), c(1, 0.1), c(0.1, 1)))
    args$alphas <- c(0.1, 1, 10)
    fit <- function(metric) without_edge_warning(do.call(fit_with, c(args, metric = metric)))
    expect_same_fit(fit(own_correlation), fit("correlation"))
  }
})

test_that("every search reports the loop's score at its choice, in any units", {
  d <- simulate_spaces(40, c(4, 50))
  searches <- list(search_adaptive(), search_random(4), search_gradient(c(-3, -3)))
  for (search in searches) {
    for (per_target in c(TRUE, FALSE)) {
      fit <- function(metric) {
        withr::with_seed(1, group_ridge_cv(
          d$x, d$y,
          cv = d$fold, search = search, per_target = per_target, metric = metric
        ))
      }
      found <- fit(neg_mae)
      expected <- vapply(1:4, function(target) {
        gram <- Reduce(`+`, Map(`*`, lapply(d$x, tcrossprod), exp(found$deltas[, target])))
        loop_path(gram, d$y[, target, drop = FALSE], 1, fold_splits(d$fold), neg_mae)
      }, 0)
      expect_close(found$cv_score, expected)
      expect_close(fit(function(...) 2^-70 * neg_mae(...))$deltas, found$deltas)
    }
  }
})

test_that("the gradient search climbs as far by differences", {
  d <- simulate_spaces(40, c(4, 6))
  climb <- function(metric, ...) {
    group_ridge_cv(d$x, d$y, search = search_gradient(c(-4, -4)), metric = metric, ...)$cv_score
  }
  neg_mse <- function(observed, predicted) -colMeans((observed - predicted)^2)
  expect_close(climb(neg_mse), climb("neg_mse"), 1e-3)
  expect_close(climb(neg_mse, per_target = FALSE), climb("neg_mse", per_target = FALSE), 1e-2)
})

test_that("targets keep their exact values, and equal predictions stay equal", {
  set.seed(1)
  x <- matrix(rbinom(120, 1, 0.5), 60)
  y <- matrix(rbinom(180, 1, 0.5), 60)
  run <- rep(1:3, each = 20)
  inspect <- function(observed, predicted, weights) {
    stopifnot(observed %in% 0:1, weights %in% 1:3)
    apply(predicted, 2, function(values) length(unique(values)))
  }
  for (path in scoring_paths) {
    for (covariates in list(NULL, factor(run))) {
      fit <- with_path(path, quiet_cv(
        x, y, c(0.1, 10),
        cv = run, weights = rep(1:3, 20), covariates = covariates, metric = inspect
      ))
      expect_equal(c(fit$cv_path), rep(4, 6))
    }
    # A spike regressor takes its row out of the first split.
    count_rows <- function(observed, predicted) colSums(observed == 0 | observed == 1)
    spiked <- data.frame(run = factor(run), spike = 1:60 == 5)
    fit <- with_path(path, ridge_cv(x, y, 1, cv = run, covariates = spiked, metric = count_rows))
    expect_equal(fit$cv_score, rep(mean(c(19, 20, 20)), 3))
  }
})

test_that("a split with no score is left out, and a penalty with none is ruled out", {
  d <- simulate_space(40, 5)
  d$y[d$fold == 1, 1] <- 2
  alphas <- c(0.1, 1, 1e4)
  scores <- loop_scores(tcrossprod(d$x), d$y, alphas, fold_splits(d$fold), own_r2)
  fit <- quiet_cv(d$x, d$y, alphas, cv = d$fold, metric = own_r2)
  expect_close(fit$cv_path[, 1], colMeans(scores[-1, , 1]))

  # It would favour the strongest penalty, whose predictions hardly vary.
  picky <- function(observed, predicted) {
    spreads <- apply(predicted, 2, stats::sd)
    ifelse(spreads < 0.01, NA, -spreads)
  }
  for (per_target in c(TRUE, FALSE)) {
    fit <- quiet_cv(d$x, d$y[, 2:3], alphas, cv = d$fold, metric = picky, per_target = per_target)
    expect_equal(fit$alpha, c(1, 1))
    expect_equal(fit$cv_path[3, ], c(NA_real_, NA))
  }

  never <- function(observed, predicted) rep(NA, ncol(observed))
  spaces <- list(a = d$x[, 1:2], b = d$x[, 3:5])
  for (search in list(search_adaptive(), search_gradient())) {
    for (per_target in c(TRUE, FALSE)) {
      expect_warning(
        fit <- group_ridge_cv(
          spaces, d$y,
          search = search, per_target = per_target, metric = never
        ),
        class = "manyridge_warning_unscored_target"
      )
      expect_equal(fit$cv_score, rep(NA_real_, 3))
      expect_false(anyNA(coef(fit)))
    }
  }
  expect_warning(ridge_cv(d$x, d$y, cv = "loo", metric = own_r2), "too small")
})

test_that("a function that fails, or returns the wrong thing, is refused", {
  d <- simulate_space(40, 5)
  fit <- ridge_cv(d$x, d$y)
  wrong <- list(
    "one number" = function(observed, predicted) mean(observed - predicted),
    "3 x 3" = stats::cor, "NULL" = function(...) NULL,
    "character" = function(observed, predicted) letters[1:3],
    "logical" = function(observed, predicted) colSums(observed) > 0,
    "unused argument" = function(observed) 1, "my own words" = function(...) stop("my own words")
  )
  for (words in names(wrong)) {
    expect_refusal(ridge_cv(d$x, d$y, metric = wrong[[words]]), "metric", words)
    expect_refusal(model_score(fit, d$x, d$y, wrong[[words]]), "metric", words)
  }
  expect_refusal(ridge_cv(d$x, d$y, metric = function(...) rep(Inf, 3)), "metric", "averaged")
  expect_refusal(ridge_cv(d$x, d$y, metric = "custom"), "argument")
  expect_refusal(model_score(fit, d$x, d$y, neg_mae, split = TRUE), "argument")
  expect_same_fit(ridge_cv(d$x, d$y), fit)
})

test_that("an interrupt in the function ends the fit", {
  skip_on_os("windows")
  d <- simulate_space(40, 5)
  interrupting <- function(...) {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(5)
  }
  found <- tryCatch(ridge_cv(d$x, d$y, metric = interrupting), interrupt = identity)
  expect_s3_class(found, "manyridge_interrupt")
})

test_that("threads, memory, files and calls back into the package change nothing", {
  d <- simulate_space(200, 150, targets = 600)
  d$y[5, 1:9] <- NA
  fit <- function(y, metric, ...) {
    quiet_cv(d$x, y, c(1, 30), cv = 2, metric = metric, control = ridge_control(...))
  }
  expected <- fit(d$y, "correlation")
  nested <- function(observed, predicted) model_score(predicted, observed, "correlation")
  expect_same_fit(fit(d$y, nested, threads = 2), expected)
  expect_same_fit(fit(local_big_matrix(d$y), nested, memory = 2e6), expected)
})

test_that("a fit keeps the function with its variables, and names the score", {
  d <- simulate_space(40, 5)
  power <- 1
  fit <- ridge_cv(d$x, d$y, metric = function(a, b) -colMeans(abs(a - b)^power))
  power <- 2
  saved <- withr::local_tempfile()
  saveRDS(fit, saved)
  fit <- readRDS(saved)
  expect_same_fit(ridge_cv(d$x, d$y, metric = fit$tuning$metric), fit)
  expect_output(print(fit), "Validation custom score: ")
  expect_output(print(summary(fit)), "validation custom score")
  expect_equal(generics::glance(fit)$metric, "custom")
  expect_equal(cv_predict(fit), cv_predict(ridge_cv(d$x, d$y, metric = neg_mae)))
  withr::local_pdf(NULL)
  expect_no_error(plot(fit))
})

test_that("model_score() gives the function each target's rows", {
  d <- simulate_space(40, 5, targets = 4)
  run <- rep(1:4, each = 10)
  fit <- ridge_fit(d$x, d$y, 1)
  y <- d$y + 9
  y[1:3, c(1, 3)] <- NA
  predictions <- predict(fit, d$x)
  expected <- -colMeans(abs(predictions / y - 1), na.rm = TRUE)
  expect_equal(model_score(fit, d$x, y, neg_relative_error), expected)
  expect_equal(model_score(predictions, y, neg_relative_error), expected)
  expect_equal(model_score(1:4, rep(NA, 4), function(...) stop("no rows")), NA_real_)
  fit <- ridge_fit(d$x, d$y, 1, covariates = letters[run])
  score <- function(metric) {
    model_score(fit, d$x, y + run, metric, covariates = LETTERS[run], weights = rep(0:3, 10))
  }
  expect_equal(score(own_correlation), score("correlation"))
})

test_that("the spaces' shares of a correlation are their covariances, and sum to it", {
  d <- simulate_spaces(40, c(4, 6))
  age <- stats::rnorm(40)
  weights <- rep(0:3, 10)
  fit <- group_ridge_cv(d$x, d$y, covariates = age)
  y <- replace(d$y, 2, NA)
  y[, 4] <- 1
  score <- function(...) {
    model_score(
      fit, d$x, y, "correlation", ...,
      covariates = age, weights = weights, partial = FALSE
    )
  }
  shares <- score(split = TRUE)
  parts <- predict(fit, d$x, split = TRUE, covariates = age)
  for (target in 1:3) {
    rows <- !is.na(y[, target])
    values <- cbind(y[, target], rowSums(parts[, target, ]), parts[, target, ])
    moments <- stats::cov.wt(values[rows, ], weights[rows])$cov
    expect_equal(shares[, target], moments[1, 3:5] / sqrt(moments[1, 1] * moments[2, 2]))
  }
  expect_equal(colSums(shares), score())
  expect_true(all(is.na(shares[, 4])))
  flat <- lapply(d$x, function(x) x[rep(1, 40), ])
  shares <- model_score(fit, flat, d$y, "correlation", TRUE, covariates = rep(1, 40))
  expect_equal(c(shares), rep(0, 12))
})

# What the default search chooses: its test R2 beside that of equal weights and of each space alone.

select_rows <- function(x, rows) lapply(x, function(space) space[rows, , drop = FALSE])

# Two to four spaces of random widths, spectra, units and dependence. Some carry no signal.
draw_spaces_problem <- function(seed) {
  withr::local_seed(seed)
  train <- seq_len(sample(c(150, 200, 250), 1))
  row_count <- length(train) + 400
  dependence <- sample(c("none", "autoregressive", "families"), 1)
  latent <- replicate(sample(2:4, 1), simplify = FALSE, {
    width <- round(draw_log_uniform(3, 200))
    draw_dependent_rows(row_count, width, sample(c("none", dependence), 1))
  })
  signals <- lapply(latent[c(TRUE, stats::runif(length(latent) - 1) < 0.4)], function(space) {
    active <- sample(ncol(space), min(ncol(space), sample(c(3, 200), 1)))
    scale(space[, active] %*% matrix(stats::rnorm(length(active) * 20), ncol = 20))
  })
  y <- Reduce(`+`, signals) * draw_log_uniform(0.4, 4) +
    draw_dependent_rows(row_count, 20, dependence)
  list(x = lapply(latent, mix_columns, max_decades = 3), y = y, train = train)
}

# The default's mean test R2, and the best of equal weights and each space alone.
score_default_and_rivals <- function(d, ..., estimator = group_ridge_cv) {
  score_fit <- function(spaces, search) {
    fit <- estimator(select_rows(d$x[spaces], d$train), d$y[d$train, ], search = search, ...)
    given <- list(...)[["covariates"]]
    covariates <- if (!is.null(given)) rep_len(given, nrow(d$y) - length(d$train))
    new <- select_rows(d$x[spaces], -d$train)
    mean(model_score(fit, new, d$y[-d$train, ], covariates = covariates))
  }
  spaces <- seq_along(d$x)
  rivals <- vapply(c(list(spaces), spaces), score_fit, 0, search_random(1))
  c(default = score_fit(spaces, search_adaptive()), rival = max(rivals))
}

test_that("the default is never clearly below equal weights or any space alone", {
  for (per_target in c(TRUE, FALSE)) {
    scores <- vapply(1:12, function(seed) {
      score_default_and_rivals(draw_spaces_problem(seed), per_target = per_target)
    }, numeric(2))
    # The rival is picked on the test rows. An alternative needs a margin of up to 0.06 at 150 rows.
    expect_gt(min(scores["default", ] - scores["rival", ]), -0.06)
    expect_gt(mean(scores["default", ] - scores["rival", ]), -0.01)
  }
})

# A white space holds the signal. A slow one holds none, and the noise is slow too.
draw_slow_null_problem <- function(slow_width) {
  x <- Map(draw_dependent_rows, 1000, c(10, slow_width), c("none", "autoregressive"))
  noise <- stats::filter(draw_dependent_rows(1000, 30, "none"), 0.5, "recursive")
  y <- 0.15 * x[[1]] %*% matrix(stats::rnorm(10 * 30), 10) + matrix(noise, 1000)
  list(x = x, y = y, train = 1:400)
}

# The signal lies in the columns of least variance, beside a space that holds none.
draw_mixed_units_problem <- function(null_width) {
  z <- draw_dependent_rows(700, 20, "none")
  units <- 10^seq(0, 3, length.out = 20)
  x <- list(sweep(z, 2, units, "*"), draw_dependent_rows(700, null_width, "none"))
  signal <- z[, 1:3] %*% matrix(stats::rnorm(3 * 10), 3)
  list(x = x, y = signal + draw_dependent_rows(700, 10, "none"), train = 1:200)
}

test_that("shared noise and mixed units mislead it under no option, in the primal or the dual", {
  set.seed(1)
  problems <- list(
    draw_slow_null_problem(40), draw_slow_null_problem(420),
    draw_mixed_units_problem(5), draw_mixed_units_problem(250)
  )
  mean_absolute <- function(observed, predicted) -colMeans(abs(observed - predicted))
  for (d in problems) {
    count <- length(d$train)
    with_gaps <- d
    with_gaps$y[d$train, ][stats::runif(count * ncol(d$y)) < 0.05] <- NA
    scores <- cbind(
      score_default_and_rivals(d), score_default_and_rivals(with_gaps),
      score_default_and_rivals(d, per_target = FALSE),
      score_default_and_rivals(d, metric = mean_absolute),
      score_default_and_rivals(d, weights = stats::runif(count, 0.5, 2)),
      score_default_and_rivals(d, covariates = stats::rnorm(count)),
      score_default_and_rivals(d, cv = 20)
    )
    expect_gt(min(scores["rival", ]), 0.08)
    expect_gt(min(scores["default", ] - scores["rival", ]), -0.025)
  }
})

test_that("a nonlinear kernel beside a slow space keeps its signal", {
  set.seed(2)
  d <- draw_slow_null_problem(40)
  scores <- score_default_and_rivals(d, kernel = rbf_kernel(), estimator = multiple_kernel_ridge_cv)
  expect_gt(scores[["default"]], scores[["rival"]] - 0.025)
})

test_that("a space in mixed units is raised beside another space that matters", {
  set.seed(3)
  d <- draw_mixed_units_problem(30)
  d$y <- d$y + 0.3 * d$x[[2]] %*% matrix(stats::rnorm(30 * 10), 30)
  d$x[[2]] <- cbind(d$x[[2]], 0.1 * draw_dependent_rows(700, 200, "none"))
  scores <- score_default_and_rivals(d)
  expect_gt(scores[["default"]], scores[["rival"]] + 0.15)
})

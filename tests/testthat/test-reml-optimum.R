# What ridge_reml() chooses, against a dense search that shares no code with it.

# The restricted log-likelihood as a function of the spaces' variance ratios. It uses a QR
# decomposition of the features, which keeps its accuracy whatever the units of their columns.
make_log_likelihood <- function(x, y, terms = matrix(1, length(y)), weights = rep(1, length(y))) {
  rows <- !is.na(y)
  roots <- sqrt(weights[rows])
  fixed <- qr(roots * terms[rows, , drop = FALSE])
  get_contrasts <- function(values) {
    qr.qty(fixed, roots * as.matrix(values)[rows, , drop = FALSE])[-seq_len(fixed$rank), ]
  }
  features <- get_contrasts(do.call(cbind, x))
  response <- c(get_contrasts(y), numeric(ncol(features)))
  dimensions <- nrow(features)
  unweighted <- qr(terms[rows, , drop = FALSE])
  jacobian <- sum(log(roots)) - sum(log(abs(diag(fixed$qr) / diag(unweighted$qr))))
  function(ratios) {
    scales <- rep(sqrt(ratios), vapply(x, ncol, 0L) * dimensions)
    stacked <- qr(rbind(features * scales, diag(ncol(features))), LAPACK = TRUE)
    noise <- sum(qr.qty(stacked, response)[-seq_len(ncol(features))]^2) / dimensions
    jacobian - dimensions * (log(2 * pi * noise) + 1) / 2 - sum(log(abs(diag(stacked$qr))))
  }
}

# The maximum over a grid of each space's log10 ratio, refined by a general optimiser.
maximise_by_grid <- function(log_likelihood, x) {
  step <- if (length(x) == 1) 0.25 else 1.5
  axes <- lapply(x, function(space) {
    values <- svd(scale(space, scale = FALSE), 0, 0)$d^2
    seq(-3 - log10(max(values)), 5 - log10(min(values[values > 1e-26 * max(values)])), step)
  })
  grid <- as.matrix(expand.grid(axes))
  objective <- function(exponents) -log_likelihood(10^exponents)
  start <- grid[which.min(apply(grid, 1, objective)), ]
  -stats::optim(
    start, objective,
    method = "L-BFGS-B", lower = start - step, upper = start + step
  )$value
}

# Latent columns, and the space that holds them in other units, mixed, or under nuisance factors.
draw_conditioned_space <- function(row_count, width) {
  draw_normal <- function(rows, columns) matrix(stats::rnorm(rows * columns), rows)
  latent <- draw_normal(row_count, width)
  graded <- latent * rep(10^seq(0, pick(2, 4), length.out = width), each = row_count)
  x <- switch(pick("plain", "graded", "collinear", "large_column", "nuisance"),
    plain = latent,
    graded = graded,
    collinear = graded %*% qr.Q(qr(draw_normal(width, width))),
    large_column = cbind(latent, stats::rnorm(row_count) * pick(1e3, 1e6, 1e9)),
    nuisance = latent + 30 * draw_normal(row_count, 2) %*% draw_normal(2, width)
  )
  list(x = x * 10^stats::runif(1, -3, 3), signal = rowSums(latent[, 1:3]) / sqrt(3))
}

draw_conditioned_case <- function(seed, space_count, widths = c(4, 10, 25, 70)) {
  set.seed(seed)
  train <- seq_len(pick(50, 90))
  row_count <- length(train) + 300
  spaces <- lapply(sample(widths, space_count, TRUE), draw_conditioned_space, row_count = row_count)
  signal <- vapply(spaces, `[[`, numeric(row_count), "signal")
  y <- drop(signal %*% sample(c(0, 1, 3, 30), space_count, TRUE)) + stats::rnorm(row_count)
  get_rows <- function(rows) lapply(spaces, function(space) space$x[rows, ])
  list(
    x = get_rows(train), y = replace(y[train], sample(train, pick(0, 0, 3)), NA),
    covariates = if (chance(0.3)) stats::rnorm(length(train)),
    weights = if (chance(0.3)) stats::runif(length(train), 0.5, 2) else rep(1, length(train)),
    test_x = get_rows(-train), test_y = y[-train]
  )
}

compute_test_r2 <- function(fit, case, spaces = seq_along(case$x)) {
  errors <- case$test_y - predict(fit, case$test_x[spaces])
  1 - mean(errors^2) / stats::var(case$test_y)
}

fit_spaces <- function(case, spaces, ...) reml_of(replace(case, "x", list(case$x[spaces])), ...)

test_that("the log-likelihood is the global maximum", {
  for (seed in 1:36) {
    case <- draw_conditioned_case(seed, if (seed %% 3 == 0) 2 else 1, c(4, 10, 25))
    fit <- reml_of(case)
    terms <- cbind(rep(1, length(case$y)), case$covariates)
    log_likelihood <- make_log_likelihood(case$x, case$y, terms, case$weights)
    expect_lt(abs(log_likelihood(1 / fit$alpha) - logLik(fit)), 0.01)
    expect_gt(logLik(fit), maximise_by_grid(log_likelihood, case$x) - 0.01)
  }
})

test_that("a peak that neither space shows alone is found", {
  for (seed in c(382, 415, 703, 709, 1216)) {
    case <- draw_conditioned_case(seed, 2)
    terms <- cbind(rep(1, length(case$y)), case$covariates)
    log_likelihood <- make_log_likelihood(case$x, case$y, terms, case$weights)
    expect_gt(logLik(reml_of(case)), maximise_by_grid(log_likelihood, case$x) - 0.01)
  }
})

test_that("the log-likelihood is never below that of one space, also in the reduced fits", {
  for (seed in 1:24) {
    case <- draw_conditioned_case(seed, 3)
    singles <- vapply(1:3, function(s) c(logLik(fit_spaces(case, s))), 0)
    fit <- with_path(list(gaps = pick("shared", "own")), reml_of(case))
    expect_true(fit$converged)
    expect_gt(logLik(fit), max(singles) - 1e-3)
    reduced <- reduced_log_likelihoods(fit, 1L)
    for (s in 1:3) expect_gt(reduced[[s]], max(singles[-s]) - 1e-3)
  }
})

test_that("targets that share the determinant are never below one space", {
  set.seed(1)
  draw_normal <- function(rows, columns) matrix(rnorm(rows * columns), rows)
  latent <- draw_normal(80, 4)
  masked <- draw_normal(80, 8) %*% draw_normal(8, 100) * 5 +
    latent %*% draw_normal(4, 100) * 0.2 + draw_normal(80, 100) * 0.05
  x <- list(masked, draw_normal(80, 90), gl(8, 1, 80))
  y <- cbind(latent %*% draw_normal(4, 6), x[[2]] %*% draw_normal(90, 6) / 9) + draw_normal(80, 12)
  fit <- with_path(list(shared_determinant = TRUE, solver = "iteration"), ridge_reml(x, y))
  expect_routes(fit, "shared_determinant")
  for (space in x) expect_gt(min(logLik(fit) - logLik(ridge_reml(space, y))), -1e-6)
})

test_that("test R2 is never clearly below that of one space or of equal weights", {
  for (seed in 1:24) {
    case <- draw_conditioned_case(seed, 2, c(4, 10, 25))
    case$covariates <- NULL
    rivals <- vapply(1:2, function(s) compute_test_r2(fit_spaces(case, s), case, s), 0)
    sizes <- vapply(case$x, function(space) sqrt(sum(scale(space, scale = FALSE)^2)), 0)
    joined <- case
    for (part in c("x", "test_x")) {
      joined[[part]] <- list(do.call(cbind, Map(`/`, case[[part]], sizes)))
    }
    rivals <- c(rivals, compute_test_r2(reml_of(joined), joined))
    for (average in c(FALSE, TRUE)) {
      expect_gt(compute_test_r2(reml_of(case, average = average), case), max(rivals) - 0.1)
    }
  }
})

test_that("near-infrared spectra reach their maximum, in the primal and the dual", {
  skip_if_not_installed("modeldata")
  for (row_count in c(60, 150)) {
    meats <- as.matrix(modeldata::meats)[seq_len(row_count), ]
    x <- list(meats[, 1:100])
    # Some records are duplicates, so the likelihood is unbounded as alpha falls to zero.
    log_likelihood <- make_log_likelihood(x, meats[, "fat"])
    expected <- max(vapply(10^seq(0, 10, 0.05), log_likelihood, 0))
    for (average in c(FALSE, TRUE)) {
      fit <- reml_of(list(x = x, y = meats[, "fat"]), average = average)
      expect_lt(abs(logLik(fit) - expected), 0.02)
      expect_gt(cor(fitted(fit), meats[, "fat"])^2, 0.95)
    }
  }
})

test_that("the ascent converges within the rounding error of a kernel with a large column", {
  for (seed in 1:4) {
    set.seed(seed)
    x <- list(a = matrix(stats::rnorm(1000), 100), b = matrix(stats::rnorm(1000), 100))
    y <- simulate_traits(x, c(2, 2), 1)
    x$a[, 1] <- 2e6 * x$a[, 1]
    fit <- expect_silent(ridge_reml(x, y, kernel = list(polynomial_kernel(1), linear_kernel())))
    # The polynomial kernel divides the linear one by the column count.
    expect_equal(fit$alpha * c(10, 1), ridge_reml(x, y)$alpha, tolerance = 0.05)
  }
})

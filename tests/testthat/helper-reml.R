# The restricted likelihood, written from its definition.

# `variances` has one per Gram matrix, and then the residual's.
formula_reml <- function(grams, y, variances, terms = matrix(1, length(y)),
                         weights = rep(1, length(y))) {
  rows <- which(!is.na(y) & weights > 0)
  fixed <- qr(terms[rows, , drop = FALSE])
  contrasts <- qr.Q(fixed, complete = TRUE)[, seq_along(rows) > fixed$rank, drop = FALSE]
  parts <- lapply(c(grams, list(diag(1 / pmax(weights, 1e-300)))), function(gram) {
    crossprod(contrasts, gram[rows, rows] %*% contrasts)
  })
  covariance <- Reduce(`+`, Map(`*`, parts, variances))
  z <- crossprod(contrasts, y[rows])
  value <- -length(z) * log(2 * pi) -
    determinant(covariance)$modulus - sum(z * solve(covariance, z))
  list(value = as.vector(value) / 2, parts = parts, covariance = covariance, z = z)
}

# The highest value that a general optimiser finds from these variances, and from even ones.
formula_reml_maximum <- function(grams, y, variances, ...) {
  units <- stats::var(y, na.rm = TRUE) / c(vapply(grams, function(gram) mean(diag(gram)), 0), 1)
  lower <- c(rep(0, length(grams)), 1e-5)
  max(vapply(list(pmax(variances / units, lower), 0.3 + lower), function(start) {
    fall <- function(at) -formula_reml(grams, y, pmax(at, lower) * units, ...)$value
    -stats::optim(start, fall, method = "L-BFGS-B", lower = lower)$value
  }, 0))
}

simulate_traits <- function(x, variances, targets) {
  draws <- function(rows) matrix(stats::rnorm(rows * targets), rows)
  parts <- Map(function(space, variance) {
    space %*% draws(ncol(space)) * sqrt(variance / ncol(space))
  }, x, variances)
  Reduce(`+`, parts) + draws(nrow(x[[1]]))
}

draw_mixed_model <- function(seed) {
  set.seed(seed)
  n <- pick(25, 40)
  widths <- sample(c(2, 6, 12, 50), pick(1, 1, 2, 3))
  x <- lapply(widths, function(p) matrix(stats::rnorm(n * p, 1), n))
  y <- 5 + simulate_traits(x, sample(c(0, 0.5, 3), length(x), replace = TRUE), 3)
  y[sample(n, pick(0, 2, 8)), 2:3] <- NA
  covariates <- if (chance(0.5)) cbind(a = stats::rnorm(n), b = seq_len(n) <= 3)
  if (chance(0.3)) y[1:3, 3] <- NA
  weights <- if (chance(0.5)) replace(stats::runif(n, 0.5, 3), 9, 0) else rep(1, n)
  list(
    x = Map(`*`, x, 10^stats::runif(length(x), -3, 3)), y = y, covariates = covariates,
    weights = weights, terms = cbind(rep(1, n), covariates)
  )
}

reml_of <- function(case, ...) {
  suppressWarnings(
    ridge_reml(case$x, case$y, covariates = case$covariates, weights = case$weights, ...),
    classes = "manyridge_warning_autocorrelated"
  )
}

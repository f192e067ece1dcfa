# How often 90% intervals of a tuned CCA hold the other views' mean score on new rows, and how often
# summary() calls the second component a curve of the first.
# Rscript bench/calibration-cca.R [draws] [files.rds, each with a list `views` or `train`] ...
#
# Or how often permutation_test() rejects at 5% when the views share only numeric covariates (size),
# and when they also share a latent variable (power).
# Rscript bench/calibration-cca.R draws gp_cca_fit|gp_cca_cv size|power

library(manyridge)

arguments <- commandArgs(trailingOnly = TRUE)
draws <- if (length(arguments) > 0) as.integer(arguments[[1]]) else 20

take <- function(views, rows) lapply(views, function(x) x[rows, , drop = FALSE])

designs <- expand.grid(
  row_count = c(100, 200, 400), confounders = 1:3, skewed = c(FALSE, TRUE), strength = c(1, 3)
)

# Each column has unit noise, a confounded part with a standard deviation near `strength`, and with
# `signal` a latent part. The test has as many new rows as the fit has training rows.
simulate_p_value <- function(seed, estimator, signal, row_count, confounders, skewed, strength) {
  set.seed(seed)
  draw <- function(count) matrix(stats::rnorm(2 * row_count * count), ncol = count)
  z <- draw(confounders)
  if (skewed) z <- (exp(z) - exp(0.5)) / sqrt(exp(2) - exp(1))
  latent <- draw(1)[, 1]
  views <- lapply(c(a = 4, b = 3), function(width) {
    count <- confounders * width
    effects <- matrix(sample(c(-1, 1), count, TRUE) * stats::runif(count, 0.5, 1.5), confounders)
    loadings <- signal * sample(c(-1, 1), width, TRUE)
    strength / sqrt(confounders) * z %*% effects + outer(latent, loadings) + draw(width)
  })
  train <- seq_len(row_count)
  control <- ridge_control(progress = FALSE)
  fit <- suppressWarnings(estimator(take(views, train), covariates = z[train, ], control = control))
  permutation_test(fit, take(views, -train), block = 1, n = 99, covariates = z[-train, ])$p_value
}

# A flag per design. A zero component has no p-value, and is not a rejection.
simulate_rejections <- function(draw, estimator, mode) {
  seeds <- list(draw * nrow(designs) + seq_len(nrow(designs)))
  shared <- list(estimator = match.fun(estimator), signal = c(size = 0, power = 0.6)[[mode]])
  p_values <- unlist(.mapply(simulate_p_value, c(seeds, designs), shared))
  !is.na(p_values) & p_values <= 0.05
}

if (isTRUE(arguments[2] %in% c("gp_cca_fit", "gp_cca_cv"))) {
  rates <- rowMeans(sapply(seq_len(draws), simulate_rejections, arguments[[2]], arguments[[3]]))
  print(stats::ftable(round(100 * tapply(rates, designs, mean), 1), col.vars = "row_count"))
  print(lapply(designs, function(level) round(100 * tapply(rates, level, mean), 1)))
  cat(sprintf("overall %.1f%% of %d studies\n", 100 * mean(rates), draws * nrow(designs)))
  quit()
}

# Each view's four columns mix the latent variables, and are then bent a little.
simulate <- function(n, latents, noise, count = 2) {
  z <- matrix(stats::rnorm(n * latents), n)
  lapply(stats::setNames(nm = letters[seq_len(count)]), function(view) {
    mixed <- z %*% t(qr.Q(qr(matrix(stats::rnorm(4 * latents), 4)))) * 2 / sqrt(latents)
    mixed + 0.3 * sin(mixed) + noise * stats::rnorm(4 * n)
  })
}

coverage <- function(name, draw, trained) {
  found <- vapply(seq_len(draws), function(seed) {
    set.seed(seed)
    views <- draw()
    train <- sample.int(nrow(views[[1]]), trained)
    fit <- suppressWarnings(gp_cca_cv(take(views, train), 2))
    bands <- predict(fit, take(views, -train), level = 0.9)
    held <- Map(function(own, lower, upper) {
      others <- (Reduce(`+`, bands$mean) - own) / (length(views) - 1)
      others >= lower & others <= upper
    }, bands$mean, bands$lower, bands$upper)
    colMeans(do.call(rbind, held))
  }, numeric(2))
  cat(sprintf("%-20s covers %s\n", name, toString(sprintf("%.1f%%", 100 * rowMeans(found)))))
}

coverage("two views", function() simulate(500, 2, 0.5), 100)
coverage("three noisy views", function() simulate(500, 2, 1.5, 3), 100)
coverage("iris", function() list(sepal = iris[1:2], petal = iris[3:4]), 100)
for (file in arguments[-1]) {
  data <- readRDS(file)
  views <- Filter(is.matrix, c(data$views, data$train))
  coverage(basename(file), function() views, round(0.7 * nrow(views[[1]])))
}

set.seed(1)
cases <- expand.grid(noise = c(0.3, 0.6, 1), n = c(60, 200), latents = 1:2)
cases$noted <- do.call(mapply, c(function(noise, n, latents) {
  mean(replicate(5 * draws, nrow(summary(gp_cca_fit(simulate(n, latents, noise), 2))$curves)))
}, cases))
print(cases, row.names = FALSE)

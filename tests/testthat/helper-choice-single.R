# Random problems for the property tests of what one space's defaults, and CCA's, choose.

draw_log_uniform <- function(lower, upper, count = 1) {
  exp(stats::runif(count, log(lower), log(upper)))
}

# Standard normal columns whose rows are independent, autocorrelated, or in families of five.
draw_dependent_rows <- function(row_count, column_count, dependence) {
  values <- matrix(stats::rnorm(row_count * column_count), row_count)
  switch(dependence,
    none = values,
    autoregressive = matrix(0.6 * stats::filter(values, 0.8, "recursive"), row_count),
    families = (values + draw_dependent_rows(row_count, column_count, "none")[
      (seq_len(row_count) + 4) %/% 5, ,
      drop = FALSE
    ]) / sqrt(2)
  )
}

# Columns with a power-law spectrum in a random basis, in units that span up to `max_decades`.
mix_columns <- function(latent, max_decades) {
  width <- ncol(latent)
  rotation <- qr.Q(qr(matrix(stats::rnorm(width^2), width)))
  mixed <- latent %*% (seq_len(width)^-stats::runif(1, 0, 1.5) * rotation)
  units <- 10^(stats::runif(width) * sample(c(0, max_decades), 1))
  sweep(scale(mixed), 2, units, "*")
}

# The training rows come first, and their contiguous folds hold whole families.
draw_regression_problem <- function(seed, max_decades) {
  withr::local_seed(seed)
  train <- seq_len(sample(c(100, 150, 200), 1))
  row_count <- length(train) + 400
  width <- round(draw_log_uniform(2, 250))
  dependence <- sample(c("none", "autoregressive", "families"), 1)
  latent <- draw_dependent_rows(row_count, width, dependence)
  active <- sample(width, min(width, sample(c(2, 10, width), 1)))
  signal <- scale(latent[, active] %*% matrix(stats::rnorm(length(active) * 8), ncol = 8))
  noise <- draw_dependent_rows(row_count, 8, dependence)
  list(
    x = mix_columns(latent, max_decades), y = signal * draw_log_uniform(0.3, 10) + noise,
    train = train
  )
}

# Two or three views that share one latent variable, linearly or through a nonlinear function.
draw_cca_problem <- function(seed) {
  withr::local_seed(seed)
  train <- seq_len(sample(c(100, 150), 1))
  row_count <- length(train) + 400
  dependence <- sample(c("none", "autoregressive", "families"), 1)
  shared <- drop(draw_dependent_rows(row_count, 1, dependence))
  strength <- draw_log_uniform(1, 6)
  views <- lapply(seq_len(sample(c(2, 2, 3), 1)), function(view) {
    latent <- draw_dependent_rows(row_count, round(draw_log_uniform(2, 60)), dependence)
    index <- sample(ncol(latent), 1)
    link <- if (view == 1 && stats::runif(1) < 0.3) function(z) sin(2 * z) * sqrt(2) else identity
    latent[, index] <- (latent[, index] + strength * link(shared)) / sqrt(1 + strength^2)
    mix_columns(latent, 3)
  })
  list(views = stats::setNames(views, letters[seq_along(views)]), train = train)
}

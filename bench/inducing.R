# Kernel ridge through 500 inducing points, on 100 targets.
# Rscript bench/inducing.R [million peer]
# ROWS, PEER_ROWS and FEATURES set the sizes. `peer` needs PYTHON, a Python with scikit-learn, which
# takes about 20 kB for each row.

source("bench/measure.R")

setting <- function(name, default) as.numeric(Sys.getenv(name, default))

points <- 500
targets <- 100
columns <- setting("FEATURES", 10)
# The same kernel and grid go to both sides.
length_scale <- sqrt(columns)
alphas <- 10^seq(-3, 3, length.out = 13)

# Each target is a wave along a direction of its own. The noise has a variance of 0.25.
simulate_waves <- function(n, new = 10000) {
  directions <- matrix(stats::rnorm(columns * targets), columns) / sqrt(columns)
  draw <- function(rows) {
    x <- matrix(stats::rnorm(rows * columns), rows)
    y <- matrix(0, rows, targets)
    for (t in seq_len(targets)) y[, t] <- sin(x %*% directions[, t]) + stats::rnorm(rows, sd = 0.5)
    list(x = x, y = y)
  }
  c(draw(n), new = draw(new))
}

fit_waves <- function(d, ...) {
  fit <- NULL
  found <- measure(function() {
    kernel <- rbf_kernel(length_scale)
    fit <<- kernel_ridge_cv(d$x, d$y, ..., kernel = kernel, n_inducing = points, control = quiet)
  })
  c(found, new_mse = mean((predict(fit, d$new.x) - d$new.y)^2))
}

million_rows <- function() {
  d <- simulate_waves(setting("ROWS", 1e6))
  report(paste(nrow(d$x), "rows"), fit_waves(d))
}

beside_peer <- function() {
  d <- simulate_waves(setting("PEER_ROWS", 5e5))
  ours <- fit_waves(d, alphas)
  report(paste(nrow(d$x), "rows, 5 folds"), ours)
  folder <- withr::local_tempdir()
  d$alphas <- alphas
  for (name in names(d)) writeBin(as.vector(d[[name]]), file.path(folder, name))
  rm(d)
  gc()
  arguments <- c("bench/inducing.py", folder, columns, targets, points, length_scale)
  peer <- scan(text = system2(Sys.getenv("PYTHON"), arguments, stdout = TRUE), quiet = TRUE)
  names(peer) <- c("seconds", "peak_mb", "new_mse")
  report("Nystroem and RidgeCV", c(peer, ratio = peer[["seconds"]] / ours$seconds))
}

run_sections(list(million = million_rows, peer = beside_peer))

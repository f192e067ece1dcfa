# What the benchmarks share. Run them from the package's top folder.

library(manyridge)
source("bench/race/workloads.R")

quiet <- ridge_control(progress = FALSE)

process_megabytes <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("\\D", "", line)) * 1024 / 1e6
}

# The seconds that `run()` takes, the same over the time inside BLAS and LAPACK, and the peak
# resident memory above what the process held before (Linux only). A call under 0.2 s is repeated.
measure <- function(run) {
  library_seconds <- function() manyridge:::native_machine()$library_seconds
  timed <- function(times) {
    before <- c(as.numeric(Sys.time()), library_seconds())
    for (i in seq_len(times)) suppressWarnings(run())
    (c(as.numeric(Sys.time()), library_seconds()) - before) / times
  }
  gc()
  cat("5", file = "/proc/self/clear_refs")
  held <- process_megabytes("VmRSS")
  seconds <- timed(1)
  peak <- process_megabytes("VmHWM") - held
  if (seconds[[1]] < 0.2) seconds <- timed(ceiling(0.2 / max(timed(1)[[1]], 1e-4)))
  data.frame(seconds = seconds[[1]], over_blas = seconds[[1]] / seconds[[2]], peak_mb = peak)
}

seconds_of <- function(run) measure(run)$seconds

# The least of several timings of each function, taken in turn.
best_seconds <- function(runs, rounds = 3) {
  apply(replicate(rounds, vapply(runs, seconds_of, 0)), 1, min)
}

report <- function(label, values) {
  values <- unlist(values)
  text <- paste(names(values), vapply(signif(values, 4), format, ""), collapse = "  ")
  cat(formatC(label, width = -52), text, "\n")
}

# Runs the named sections that the command line asks for, or all of them.
run_sections <- function(sections) {
  chosen <- commandArgs(trailingOnly = TRUE)
  for (name in if (length(chosen) > 0) chosen else names(sections)) {
    cat("\n", name, "\n", sep = "")
    set.seed(1)
    sections[[name]]()
  }
}

# One space with a falling spectrum, and targets with a little signal; quick even when large.
quick_data <- function(n, p, targets) {
  noise <- function(rows, columns) matrix(stats::runif(rows * columns, -1.7, 1.7), rows)
  x <- noise(n, p) * rep(seq_len(p)^-0.5, each = n)
  used <- seq_len(min(p, 20))
  list(x = x, y = noise(n, targets) + x[, used, drop = FALSE] %*% noise(length(used), targets) / 2)
}

# A whole brain: `count` targets as in simulate_scans(), a block at a time. Their signal comes from
# the 500 strongest features of each space, which hold about two thirds of its variance.
simulate_brain <- function(count) {
  x <- simulate_scans(3600, c(6820, 26220), 2)$x
  n <- nrow(x[[1]])
  y <- matrix(0, n, count)
  for (columns in split(seq_len(count), (seq_len(count) - 1) %/% 1000)) {
    width <- length(columns)
    noise <- matrix(stats::rnorm(n * width), width)
    rho <- stats::runif(width, 0, 0.6)
    for (i in 2:n) noise[, i] <- rho * noise[, i - 1] + sqrt(1 - rho^2) * noise[, i]
    signal <- stats::rbeta(width, 1, 5) * (stats::runif(width) > 0.3)
    shares <- draw_simplex(width, length(x), 0.5)
    block <- t(noise * sqrt(1 - signal))
    for (s in seq_along(x)) {
      strongest <- x[[s]][, 1:500]
      slopes <- matrix(stats::rnorm(500 * width), width) * sqrt(signal * shares[, s])
      block <- block + tcrossprod(strongest, slopes) / sqrt(sum(strongest^2) / n)
    }
    y[, columns] <- block
  }
  list(x = x, y = y)
}

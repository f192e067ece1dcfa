# Sparse matrices and factors of many levels. Run it on an older version to compare.

source("bench/measure.R")

sparse_data <- function(n, p, share, targets = 10) {
  x <- Matrix::rsparsematrix(n, p, share, rand.x = stats::rexp)
  signal <- as.matrix(x %*% matrix(stats::rnorm(p * targets), p))
  list(x = x, y = signal / stats::sd(signal) + stats::rnorm(n * targets))
}

report_fits <- function(label, d, kernels = FALSE) {
  force(d)
  fit <- NULL
  runs <- list(
    fit = function() fit <<- ridge_fit(d$x, d$y, 1, control = quiet),
    cv = function() ridge_cv(d$x, d$y, control = quiet),
    predict = function() predict(fit, d$x),
    rbf = if (kernels) function() kernel_ridge_fit(d$x, d$y, 1, control = quiet)
  )
  for (name in names(Filter(length, runs))) report(paste(label, name), measure(runs[[name]]))
}

run_sections(list(
  wide = function() report_fits("1,000 x 100,000 at 0.1%", sparse_data(1e3, 1e5, 1e-3), TRUE),
  tall = function() report_fits("200,000 x 2,000 at 0.5%", sparse_data(2e5, 2e3, 5e-3)),
  crowded = function() {
    for (share in c(0.05, 0.1, 0.2, 0.45, 0.9)) {
      report_fits(sprintf("40,000 x 400 at %g%%", 100 * share), sparse_data(4e4, 400, share))
      report_fits(sprintf("800 x 10,000 at %g%%", 100 * share), sparse_data(800, 1e4, share))
    }
  },
  factor = function() {
    level <- sample(2000, 5e5, TRUE)
    y <- matrix(stats::rnorm(2000 * 10), 2000)[level, ] + stats::rnorm(5e6)
    report_fits("500,000 rows in 2,000 levels", list(x = factor(level), y = y))
  }
))

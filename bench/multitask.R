# What `multitask = TRUE` gains and costs, beside the plain fit.
# Rscript bench/multitask.R [gain noise time scaling] [path of haxby.rds]
#
# With no arguments it runs the first four, which simulate their data. The file is a list of `bold`
# (scans by voxels), `category` and `motion` (scans by features) and each scan's `run`.

source("bench/measure.R")

draw <- function(rows, columns) matrix(stats::rnorm(rows * columns), rows)

# The mean test R2 of the `scored` targets, for the plain fit and the multitask one.
score_both <- function(x, y, train, cv, scored = TRUE) {
  take_rows <- function(rows) lapply(x, `[`, rows, TRUE)
  vapply(c(plain = FALSE, multitask = TRUE), function(multitask) {
    fit <- group_ridge_cv(take_rows(train), y[train, ], cv = cv, multitask = multitask)
    mean(model_score(fit, take_rows(-train), y[-train, ])[scored])
  }, 0)
}

# 200 training rows, 300 features and 1,000 targets. The targets in `shared` mix five signals, and
# the others each have their own. `fractions` are the parts of their variance that are signal.
score_simulation <- function(shared, fractions, scored = TRUE) {
  x <- draw(800, 300) * rep(seq_len(300)^-0.5, each = 800)
  coefs <- draw(300, 1000)
  coefs[, shared] <- (draw(300, 5) %*% draw(5, 1000))[, shared]
  fractions <- rep(fractions, each = 800)
  y <- scale(x %*% coefs) * sqrt(fractions) + draw(800, 1000) * sqrt(1 - fractions)
  score_both(list(x), y, 1:200, 5, scored)
}

measure_gain <- function() {
  report_mean <- function(label, ...) {
    report(label, rowMeans(vapply(1:5, function(repetition) score_simulation(...), numeric(2))))
  }
  report_mean("five shared signals", TRUE, stats::rbeta(1000, 1, 3))
  report_mean("independent targets", FALSE, stats::rbeta(1000, 1, 3))
  report_mean("20 independent among 980 related", -(1:20), rep(0.4, 1000), 1:20)
  report_mean("10 with signal among 990 of noise", FALSE, rep(c(0.25, 0), c(10, 990)), 1:10)
}

measure_noise <- function() {
  for (rows in c(50, 100, 200, 500)) {
    x <- draw(rows, 300)
    y <- draw(rows, 2000)
    report(paste("validation R2 of noise,", rows, "rows"), c(
      plain = mean(ridge_cv(x, y)$cv_score),
      multitask = mean(ridge_cv(x, y, multitask = TRUE)$cv_score)
    ))
  }
}

report_seconds <- function(label, fit) {
  seconds <- vapply(c(plain = FALSE, multitask = TRUE), function(multitask) {
    sum(system.time(suppressWarnings(fit(multitask)))[c("user.self", "sys.self")])
  }, 0)
  report(paste(label, "(CPU seconds)"), c(seconds, ratio = seconds[[2]] / seconds[[1]]))
}

measure_time <- function() {
  for (name in c("tall", "wide", "scans")) {
    workload <- workloads[[name]]
    d <- do.call(workload$simulate, workload$size)
    estimator <- if (name == "scans") multiple_kernel_ridge_cv else kernel_ridge_cv
    alphas <- if (name != "scans") d$alphas
    report_seconds(name, function(multitask) {
      estimator(
        d$x, d$y, alphas,
        cv = workload$settings$cv, intercept = FALSE, multitask = multitask, control = quiet
      )
    })
  }
}

measure_scaling <- function() {
  for (count in c(10000, 30000, 100000)) {
    d <- quick_data(400, 600, count)
    report_seconds(sprintf("400 x 600 x %d", count), function(multitask) {
      ridge_cv(d$x, d$y, multitask = multitask, control = quiet)
    })
  }
}

measure_haxby <- function(path) {
  data <- readRDS(path)
  run <- as.integer(factor(data$run))
  detrend <- function(values) {
    scale_runs(stats::residuals(stats::lm(values ~ factor(run) * seq_along(run))), run)
  }
  x <- add_delays(list(scale(data$category, scale = FALSE), detrend(data$motion)), 0:3, run)
  y <- detrend(data$bold)
  for (is_short in c(TRUE, FALSE)) {
    scores <- vapply(1:4, function(quarter) {
      train <- which((ceiling(run / 3) == quarter) == is_short)
      score_both(x, y, train, run[train])
    }, numeric(2))
    report(paste("Haxby,", if (is_short) 3 else 9, "training runs"), rowMeans(scores))
  }
}

sections <- list(
  gain = measure_gain, noise = measure_noise, time = measure_time, scaling = measure_scaling
)
for (path in Filter(file.exists, commandArgs(trailingOnly = TRUE))) {
  sections[[path]] <- function() measure_haxby(path)
}
run_sections(sections)

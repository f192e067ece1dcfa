# lagged() beside add_delays(), and beside MNE, for which PYTHON names a Python that has it.

source("bench/measure.R")

recording <- function(samples = 120000, channels = 64) {
  x <- scale(matrix(stats::rnorm(samples * channels), samples))[, ]
  y <- c(numeric(5), utils::head(x[, 1], -5)) + stats::rnorm(samples)
  list(x = x, y = y - mean(y))
}

run_sections(list(
  mne = function() {
    d <- recording()
    fit <- NULL
    ours <- measure(function() fit <<- ridge_fit(lagged(d$x, 0:32), d$y, 100, control = quiet))
    folder <- tempfile()
    dir.create(folder)
    for (name in names(d)) writeBin(c(d[[name]]), file.path(folder, name))
    printed <- system2(Sys.getenv("PYTHON"), c("bench/lags.py", folder, dim(d$x), 33, 100), TRUE)
    theirs <- scan(text = printed, quiet = TRUE)
    coefs <- readBin(file.path(folder, "coef"), "double", 64 * 33)
    report("120,000 x 64 x 33, one alpha", list(
      ours = ours[c("seconds", "peak_mb")], mne = theirs[[1]], mne_mb = theirs[[2]],
      ratio = theirs[[1]] / ours$seconds, gap = max(abs(coefs - c(coef(fit, "lags"))))
    ))
  },
  tuned = function() {
    d <- recording()
    window <- stats::dnorm(-12:12, sd = 2)
    smooth <- apply(d$x, 2, stats::filter, window, circular = TRUE)
    # The last target is the series before it was filtered, so it needs the smallest alphas.
    cases <- list(
      list("white", d$x, d$y), list("low-passed", smooth, smooth[, 1] + stats::rnorm(nrow(smooth))),
      list("deconvolved", smooth, d$y)
    )
    for (case in cases) {
      found <- lapply(list(lagged = lagged, formed = add_delays), function(delay) {
        x <- delay(case[[2]], 0:32)
        measure(function() ridge_cv(x, case[[3]], control = quiet))[c("seconds", "peak_mb")]
      })
      ratio <- found$formed$seconds / found$lagged$seconds
      report(paste("the same, five folds,", case[[1]]), c(found, ratio = ratio))
    }
  },
  gram = function() {
    x <- matrix(stats::rnorm(3000 * 5000), 3000)
    forms <- list(lagged = lagged, formed = add_delays)
    seconds <- best_seconds(lapply(forms, function(delay) {
      delayed <- delay(x, 1:4, rep(1:10, each = 300))
      function() kernel_matrix(linear_kernel(), delayed)
    }), 2)
    report("Gram matrix of 3,000 x 5,000 x 4", c(seconds, share = seconds[[1]] / seconds[[2]]))
  }
))

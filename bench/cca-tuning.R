# The cost of the default gp_cca_cv(), in single fits and beside plain R. It reports processor time
# on one thread, so set OPENBLAS_NUM_THREADS=1 for plain R's sake.

source("bench/measure.R")
single <- ridge_control(progress = FALSE, threads = 1)

curved_views <- function(n, widths) {
  latent <- stats::rnorm(n)
  signals <- cbind(latent, sin(2 * latent), latent^2)
  lapply(widths, function(width) {
    signals %*% matrix(stats::rnorm(3 * width), 3) + matrix(stats::rnorm(n * width), n)
  })
}

processor_seconds <- function(run, times = 1) {
  sum(system.time(for (i in seq_len(times)) run())[c("user.self", "sys.self")]) / times
}

# One view of one fold: the top eigenpairs of its centred kernel, and the test rows' coordinates.
plain_spectrum <- function(x, train, stretch) {
  x <- scale(x, scale = stretch * sqrt(ncol(x)) * apply(x[train, ], 2, stats::sd))
  squares <- rowSums(x^2)
  kernel <- exp(tcrossprod(x, x[train, ]) - outer(squares, squares[train], "+") / 2)
  kernel <- sweep(kernel, 2, colMeans(kernel[train, ]))
  kernel <- kernel - rowMeans(kernel)
  e <- eigen(kernel[train, ], symmetric = TRUE)
  kept <- e$values > 1e-10 * e$values[[1]]
  list(u = e$vectors[, kept], s = e$values[kept], test = kernel[!train, ] %*% e$vectors[, kept])
}

# Regularised kernel CCA of two views on a grid of the same size, with one eigendecomposition for
# each view, fold and length scale, and a singular value decomposition for each alpha.
plain_tuning <- function(views) {
  folds <- cut(seq_len(nrow(views[[1]])), 5, labels = FALSE)
  sapply(2^(-2:2), function(stretch) {
    rowMeans(sapply(1:5, function(fold) {
      a <- plain_spectrum(views[[1]], folds != fold, stretch)
      b <- plain_spectrum(views[[2]], folds != fold, stretch)
      cosines <- crossprod(a$u, b$u)
      sapply(10^seq(-5, 0, 0.5) * sum(folds != fold) / 2, function(penalty) {
        left <- sqrt(a$s / (a$s + penalty))
        right <- sqrt(b$s / (b$s + penalty))
        top <- svd(cosines * outer(left, right), 1, 1)
        stats::cor(a$test %*% (top$u * left / a$s), b$test %*% (top$v * right / b$s))
      })
    }))
  })
}

run_sections(list(
  fits = function() {
    for (widths in list(c(3, 3), c(10, 10), c(60, 100), c(4, 5, 6))) {
      views <- curved_views(700, widths)
      gp_cca_fit(views, control = single)
      fit <- processor_seconds(function() gp_cca_fit(views, control = single), 20)
      tuned <- processor_seconds(function() gp_cca_cv(views, control = single))
      report(paste("700 rows, widths", toString(widths)), list(seconds = tuned, fits = tuned / fit))
    }
  },
  plain = function() {
    for (width in c(2, 10)) {
      views <- curved_views(400, c(width, width))
      ours <- processor_seconds(function() gp_cca_cv(views, control = single))
      plain <- processor_seconds(function() plain_tuning(views))
      report(paste("400 rows, width", width), list(ours = ours, plain_r = plain))
    }
  }
))

# Stacking against two searches, on layers of which each target depends on one. Needs quadprog.
# Usage: Rscript bench/stacked.R
library(manyridge)
options(cli.progress_show_after = Inf)

# `correlation` is that between a column and the same column of the next layer.
draw_layers <- function(rows, spaces, width, correlation) {
  add_layer <- function(last, space) {
    correlation * last + sqrt(1 - correlation^2) * rnorm(rows * width)
  }
  Reduce(add_layer, seq_len(spaces - 1), matrix(rnorm(rows * width), rows), accumulate = TRUE)
}

# The largest difference from quadprog's weights, over some targets.
compare_weights <- function(fit, x, y, targets) {
  held_out <- lapply(x, function(space) cv_predict(ridge_cv(space, y), targets))
  max(vapply(seq_along(targets), function(i) {
    residuals <- y[, targets[[i]]] - vapply(held_out, function(values) values[, i], y[, 1])
    count <- length(x)
    expected <- quadprog::solve.QP(
      crossprod(residuals) / nrow(y), numeric(count), cbind(1, diag(count)), c(1, numeric(count)),
      meq = 1
    )$solution
    max(abs(expected - fit$space_weights[, targets[[i]]]))
  }, 0))
}

run_case <- function(rows, spaces, width, size, correlation) {
  set.seed(1)
  test_rows <- 1000
  layers <- draw_layers(rows + test_rows, spaces, width, correlation)
  truth <- rep_len(seq_len(spaces), 480)
  y <- vapply(truth, function(s) layers[[s]][, 1:10] %*% rnorm(10, sd = size), layers[[1]][, 1])
  y <- y + rnorm(length(y))
  train <- seq_len(rows)
  x <- lapply(layers, `[`, train, )
  estimators <- list(
    stacked = function(x, y) stacked_ridge_cv(x, y),
    default = function(x, y) group_ridge_cv(x, y),
    one_space = function(x, y) group_ridge_cv(x, y, search = search_grid(diag(spaces)))
  )
  # With 48 spaces, the default search takes minutes on more rows.
  if (rows > 1000) estimators$default <- NULL
  cat(sprintf(
    "\n%d rows, %d spaces of %d, effects of %g, correlation %g\n",
    rows, spaces, width, size, correlation
  ))
  for (name in names(estimators)) {
    seconds <- Inf
    for (run in seq_len(if (name == "default") 1 else 3)) {
      seconds <- min(seconds, sum(system.time(fit <- estimators[[name]](x, y[train, ]))[1:2]))
    }
    score <- mean(model_score(fit, lapply(layers, `[`, -train, ), y[-train, ]))
    ranks <- if (name == "stacked") fit$space_scores else fit$deltas
    found <- mean(max.col(t(ranks), "first") == truth)
    cat(sprintf(
      "%-10s %5.2f CPU s, test R2 %7.4f, validation R2 %7.4f, true space %3.0f%%\n",
      name, seconds, score, mean(fit$cv_score), 100 * found
    ))
    if (name == "stacked") difference <- compare_weights(fit, x, y[train, ], 1:48)
  }
  cat(sprintf("weights within %.1e of quadprog's\n", difference))
}

cases <- data.frame(
  rows = c(600, 600, 600, 600, 600, 200, 1500, 300), spaces = c(rep(48, 7), 8),
  width = c(rep(60, 7), 500), size = c(0.3, 0.1, 1, 0, 0.15, 0.3, 0.1, 0.5),
  correlation = c(0, 0, 0, 0, 0.9, 0, 0, 0)
)
invisible(do.call(Map, c(run_case, cases)))

# One space with a falling spectrum, targets that range from clean to noisy, and uneven folds.
simulate_space <- function(n, p, targets = 3, seed = 1) {
  set.seed(seed)
  x <- matrix(stats::rnorm(n * p), n) * rep(seq_len(p)^-0.5, each = n)
  noise <- rep(10^seq(-1, 0.5, length.out = targets), each = n)
  y <- x %*% matrix(stats::rnorm(p * targets), p) + noise * stats::rnorm(n * targets)
  list(x = x, y = y, fold = sort(rep_len(c(1, 2, 3, 4, 4), n)))
}

# Several spaces, of which each target depends on one or two.
simulate_spaces <- function(n, widths, targets = 4, seed = 1) {
  set.seed(seed)
  x <- lapply(widths, function(p) matrix(stats::rnorm(n * p), n))
  names(x) <- paste0("s", seq_along(x))
  signal <- function(t) {
    used <- x[unique(c(t, 2 * t) %% length(x) + 1)]
    Reduce(
      `+`,
      lapply(used, function(space) space %*% stats::rnorm(ncol(space)) / sqrt(ncol(space)))
    )
  }
  y <- vapply(seq_len(targets), signal, numeric(n)) + 0.7 * stats::rnorm(n * targets)
  list(x = x, y = y, fold = sort(rep_len(c(1, 2, 3, 4, 4), n)))
}

engine_paths <- function(...) {
  grid <- expand.grid(form = c("primal", "dual"), ..., stringsAsFactors = FALSE)
  lapply(seq_len(nrow(grid)), function(i) as.list(grid[i, , drop = FALSE]))
}

scoring_paths <- engine_paths(method = c("leave_out", "per_split"))

# The alphas by targets matrix of one result of formula_cv().
formula_path <- function(gram, y, alphas, splits, result = "mse", ...) {
  apply(y, 2, function(target) {
    vapply(alphas, function(alpha) formula_cv(gram, target, alpha, splits, ...)[[result]], 0)
  })
}

without_edge_warning <- function(code) {
  suppressWarnings(code, classes = "manyridge_warning_grid_edge")
}

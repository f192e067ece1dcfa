# Random problems for the property tests. Each seed draws an estimator, a shape, a cv scheme, a mix
# of options and a path through the engine; draw_gaps() compares its fit with the formula.

pick <- function(...) list(...)[[sample.int(...length(), 1)]]
chance <- function(p) stats::runif(1) < p

draw_space <- function(n, p) {
  x <- matrix(stats::rnorm(n * p), n)
  switch(pick("plain", "plain", "plain", "smooth", "repeated", "blocks", "integer"),
    plain = x,
    smooth = x %*% exp(-outer(seq_len(p), seq_len(p), "-")^2 / 18) / 2,
    repeated = cbind(x, x[, 1], 0, 1)[, sample.int(p + 3, p), drop = FALSE],
    blocks = diag(p)[rep_len(seq_len(p), n), , drop = FALSE],
    integer = matrix(as.integer(round(x)), n)
  )
}

draw_cv <- function(n, usable, runs) {
  random_split <- function(...) {
    order <- sample.int(n)
    test <- order[seq_len(max(3, n %/% 4))]
    list(train = sample(setdiff(order, test), n %/% 2 + 1, replace = chance(0.3)), test = test)
  }
  rest <- function(split) list(train = setdiff(seq_len(n), split$test), test = split$test)
  folds <- sample(2:5, 1)
  count <- sum(usable)
  contiguous <- rep(0, n)
  contiguous[usable] <- sort(rep_len(seq_len(folds), count))
  uneven <- c(1:3, sample(3, n - 3, replace = TRUE, prob = c(1, 2, 4)))
  overlapping <- lapply(seq_len(folds), random_split)
  by_run <- list(cv = runs, splits = fold_splits(runs))
  mixed <- c(lapply(overlapping, rest), overlapping[chance(0.5)])
  pick(
    list(cv = folds, splits = fold_splits(contiguous)),
    list(cv = letters[uneven], splits = fold_splits(uneven)),
    by_run,
    if (n < 50) list(cv = "loo", splits = fold_splits(seq_len(n))) else by_run,
    list(cv = overlapping, splits = overlapping),
    list(cv = mixed, splits = mixed)
  )
}

draw_targets <- function(x) {
  n <- nrow(x)
  count <- pick(1, 2, 4)
  noise <- rep(sample(c(1, 1, 0.3, 1e-3), count, replace = TRUE), each = n)
  y <- x %*% matrix(stats::rnorm(ncol(x) * count), ncol(x)) / sqrt(ncol(x))
  y <- y + noise * stats::rnorm(n * count) + pick(0, 5)
  if (chance(0.4)) {
    for (t in seq_len(count)) y[sample.int(n, pick(0, 1, 2, n %/% 4)), t] <- NA
    if (chance(0.3)) y[is.na(y[, 1]), ] <- NA
  }
  y
}

draw_problem <- function(seed) {
  set.seed(seed)
  # Only the larger size has enough eigenvalues for banded filters.
  n <- if (chance(0.12)) sample(70:90, 1) else sample(14:24, 1)
  model <- pick("ridge", "kernel_ridge", "group_ridge", "multiple_kernel_ridge")
  spaces <- if (model %in% c("ridge", "kernel_ridge")) 1 else sample(2:3, 1)
  width <- function() max(1, round(n * pick(0.05, 0.3, 0.7, 0.95, 1, 1.6) / spaces))
  x <- lapply(stats::setNames(nm = letters[seq_len(spaces)]), function(name) draw_space(n, width()))
  kernel <- function(space) {
    if (!grepl("kernel", model)) {
      return(linear_kernel())
    }
    pick(linear_kernel(), rbf_kernel(sqrt(ncol(space))), polynomial_kernel(2), cosine_kernel())
  }
  runs <- factor(sort(rep_len(1:3, n)))
  weights <- pick(NULL, NULL, stats::runif(n, 0.2, 3), replace(sample(3, n, TRUE), 5:6, 0))
  problem <- list(
    model = model, x = x, y = draw_targets(do.call(cbind, x)), kernels = lapply(x, kernel),
    alphas = 10^seq(pick(-3, -1), 3, length.out = if (n > 50) 7 else 3),
    gammas = matrix(sample(c(0, 0.1, 1, 2), 2 * spaces, replace = TRUE), 2) + c(0.05, 0),
    options = list(
      intercept = chance(0.7), weights = weights, scale = chance(0.25),
      covariates = pick(NULL, NULL, data.frame(age = stats::rnorm(n)), data.frame(run = runs)),
      control = ridge_control(memory = pick(1e9, 1e9, 1e5, 1), threads = pick(1, 2))
    ),
    path = list(
      form = pick(NULL, "primal", "dual"), method = pick(NULL, "leave_out", "per_split"),
      gaps = pick(NULL, "shared", "shared", "own"),
      solver = pick(NULL, "cholesky", "spectrum", "iteration")
    )
  )
  problem$path <- Filter(Negate(is.null), problem$path)
  problem$weights <- weights %||% rep(1, n)
  problem <- c(problem, draw_cv(n, problem$weights > 0, runs))
  sizes <- vapply(problem$splits, function(split) sum(problem$weights[split$test] > 0), 0)
  # A correlation needs rows beyond those that the covariates take.
  has_rows <- min(sizes[sizes > 0]) >= if (is.null(problem$options$covariates)) 3 else 5
  problem$metric <- pick("r2", "neg_mse", if (has_rows) "correlation" else "r2")
  for (route in c(
    "screening", "banded_filter", "partial_fractions", "tridiagonal", "completion", "series",
    "downdate"
  )) {
    problem$path[[route]] <- pick(NULL, TRUE, FALSE)
  }
  problem
}

`%||%` <- rlang::`%||%`

# The Gram matrix of each space, and the unpenalised columns.
draw_matrices <- function(problem) {
  w <- problem$weights
  gram <- function(x, kernel) {
    if (problem$options$scale) {
      centred <- sweep(x, 2, colSums(w * x) / sum(w))
      sd <- sqrt(colSums(w * centred^2) / (sum(w) - 1))
      x <- sweep(x, 2, ifelse(sd > 1e-12, sd, 1), "/")
    }
    kernel_matrix(kernel, x)
  }
  frame <- problem$options$covariates %||% data.frame(row.names = seq_along(w))
  formula <- stats::reformulate(c(if (problem$options$intercept) "1" else "0", names(frame)))
  list(grams = Map(gram, problem$x, problem$kernels), terms = stats::model.matrix(formula, frame))
}

draw_arguments <- function(problem) {
  single <- length(problem$x) == 1
  c(
    list(x = if (single) problem$x[[1]] else problem$x, y = problem$y), problem$options,
    if (grepl("kernel", problem$model)) list(kernel = unname(problem$kernels))
  )
}

draw_fit <- function(problem, ...) {
  settings <- list(alphas = problem$alphas, cv = problem$cv, metric = problem$metric)
  if (length(problem$x) > 1) settings$search <- search_grid(problem$gammas)
  settings[names(list(...))] <- list(...)
  withCallingHandlers(
    do.call(paste0(problem$model, "_cv"), c(draw_arguments(problem), settings)),
    manyridge_warning_grid_edge = function(w) invokeRestart("muffleWarning"),
    manyridge_warning_unscored_target = function(w) invokeRestart("muffleWarning"),
    manyridge_warning_not_converged = function(w) invokeRestart("muffleWarning")
  )
}

mixed_gram <- function(matrices, gamma) Reduce(`+`, Map(`*`, matrices$grams, gamma))

# How far each result of one target is from the formula's.
target_gaps <- function(problem, matrices, results, t) {
  y <- problem$y[, t]
  fit <- results$fit
  by_formula <- function(gamma, alpha) {
    formula_cv(
      mixed_gram(matrices, gamma),
      y,
      alpha,
      problem$splits,
      matrices$terms,
      problem$weights
    )
  }
  gammas <- if (length(problem$x) > 1) problem$gammas else matrix(1)
  scores <- apply(gammas, 1, function(gamma) {
    vapply(problem$alphas, function(alpha) by_formula(gamma, alpha)[[problem$metric]], 0)
  })
  chosen <- by_formula(exp(fit$deltas[, t]), 1)
  unit <- if (problem$metric == "neg_mse") chosen$variance else 1
  score_gap <- function(a, b) relative_gap(c(a, unit), c(b, unit))
  gram <- mixed_gram(matrices, exp(fit$deltas[, t]))
  fitted <- formula_fit(gram, y, 1, terms = matrices$terms, weights = problem$weights)
  c(
    path = if (length(gammas) == 1) score_gap(fit$cv_path[, t], scores) else 0,
    best = if (anyNA(scores)) 0 else score_gap(fit$cv_score[[t]], max(scores)),
    score = score_gap(fit$cv_score[[t]], chosen[[problem$metric]]),
    mse = relative_gap(fit$cv_mse[[t]], chosen$mse),
    fitted = relative_gap(results$fitted[, t], fitted),
    refit = relative_gap(results$refitted[, t], fitted),
    held_out = relative_gap(c(results$held_out[, t], y), c(chosen$predictions, y))
  )
}

# The worst gap of each kind, with the `routes` that the fit took as an attribute.
draw_gaps <- function(seed) {
  problem <- draw_problem(seed)
  results <- with_path(problem$path, {
    fit <- draw_fit(problem)
    arguments <- draw_arguments(problem)
    arguments$kernel <- unname(problem$kernels)
    again <- do.call(weighted_kernel_ridge_fit, c(arguments, list(deltas = fit$deltas)))
    list(fit = fit, fitted = fitted(fit), refitted = fitted(again), held_out = cv_predict(fit))
  })
  matrices <- draw_matrices(problem)
  gaps <- lapply(
    seq_len(ncol(problem$y)),
    target_gaps,
    problem = problem,
    matrices = matrices,
    results = results
  )
  structure(do.call(pmax, gaps), routes = routes_of(results$fit))
}

# The Nystrom approximation by its plain formula, and random problems to put to it.

# `gram` is an exact kernel among all rows, and `points` some of those.
nystrom_features <- function(gram, points) {
  parts <- eigen(gram[points, points], symmetric = TRUE)
  kept <- parts$values > 1e-12 * parts$values[[1]]
  gram[, points] %*% sweep(parts$vectors[, kept, drop = FALSE], 2, sqrt(parts$values[kept]), `/`)
}

# The approximate kernel among all rows. Those after the first `n` are new, and keep their own
# diagonal.
nystrom_gram <- function(gram, points, n = nrow(gram)) {
  approximate <- tcrossprod(nystrom_features(gram, points))
  new <- seq_len(nrow(gram)) > n
  diag(approximate)[new] <- pmax(diag(gram), diag(approximate))[new]
  approximate
}

# `n` training rows and then `new` more, with two targets.
wavy_data <- function(n = 60, new = 8, p = 3, seed = 1) {
  withr::with_seed(seed, {
    all <- matrix(stats::rnorm((n + new) * p), n + new)
    y <- sin(all %*% matrix(stats::rnorm(2 * p), p)) + stats::rnorm(2 * (n + new), sd = 0.2)
  })
  train <- seq_len(n)
  list(
    all = all, x = all[train, , drop = FALSE], y = y[train, ], new = all[-train, , drop = FALSE],
    new_y = y[-train, ]
  )
}

draw_nonlinear_kernel <- function() {
  pick(
    rbf_kernel(1.5), rbf_kernel(c(1, 2, 3), variance = 4), matern_kernel(0.5, 2),
    matern_kernel(0.8, 2), polynomial_kernel(2), cosine_kernel(), additive_kernel(rbf_kernel(0.5)),
    function(a, b) exp(tcrossprod(a, b) / 4)
  )
}

# One of the five kernel estimators with inducing points, on a random problem. The result has the
# `fit`, its `new` rows and options, and the formula's `grams`, `terms` and `y` over all rows.
draw_inducing_case <- function(seed) {
  withr::local_seed(seed)
  n <- pick(40, 90)
  name <- c(
    "kernel_ridge_fit", "kernel_ridge_cv", "weighted_kernel_ridge_fit", "multiple_kernel_ridge_cv",
    "ridge_reml"
  )[[seed %% 5 + 1]]
  spaces <- if (startsWith(name, "kernel")) "a" else pick(c("a", "b"), c("a", "b"), letters[1:3])
  names(spaces) <- spaces
  all <- lapply(spaces, function(space) matrix(stats::rnorm(3 * (n + 6)), n + 6))
  if (chance(0.3)) all <- lapply(all, function(x) x[c(1:8, 1:8, 17:(n + 6)), ])
  kernels <- lapply(all, function(x) draw_nonlinear_kernel())
  if (length(all) > 1 && chance(0.4)) kernels$b <- linear_kernel()
  counts <- lapply(all, function(x) pick(2, 7, 12))
  if (length(all) > 1 && chance(0.25)) counts$b <- Inf
  case <- draw_form_case(sin(do.call(cbind, all)), n)
  options <- case$options
  options[c("scale", "new_covariates")] <- NULL
  own <- list(
    alpha = 0.3, deltas = stats::rnorm(length(all)), alphas = 10^(-2:2), cv = pick(3, 4, "loo")
  )
  own <- c(own[names(own) %in% names(formals(name))], list(kernel = kernels, n_inducing = counts))
  rows <- function(at) lapply(all, function(x) x[at, , drop = FALSE])
  fit <- suppressWarnings(
    rlang::exec(name, rows(1:n), case$d$y, !!!own, !!!options),
    classes = paste0("manyridge_warning_", c("grid_edge", "autocorrelated"))
  )
  grams <- Map(function(kernel, x, space) {
    points <- fit$inducing[[space]]
    if (identical(kernel, linear_kernel()) && options$intercept) {
      x <- sweep(x, 2, colSums(fit$weights * x[1:n, ]) / sum(fit$weights))
    }
    exact <- kernel_matrix(kernel, x)
    if (is.null(points)) exact else nystrom_gram(exact, points, n)
  }, kernels, all, spaces)
  covariates <- rbind(options$covariates, case$options$new_covariates)
  terms <- if (is.null(covariates)) {
    matrix(1, n + 6, options$intercept)
  } else {
    stats::model.matrix(if (options$intercept) ~. else ~ . - 1, covariates)
  }
  list(
    fit = fit, n = n, all = all, kernels = kernels, new = rows(n + 1:6), grams = grams,
    terms = terms, new_covariates = case$options$new_covariates, cv = own$cv,
    y = rbind(case$d$y, matrix(NA, 6, 2)), weights = c(fit$weights, numeric(6))
  )
}

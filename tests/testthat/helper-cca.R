# Gaussian-process CCA by its definition, and data to try it on.

# Views that share a curved signal and a straight one.
linked_views <- function(n = 60, widths = c(a = 2, b = 3), seed = 1) {
  withr::local_seed(seed)
  u <- rnorm(n)
  v <- rnorm(n)
  signals <- cbind(u, v, u^2, sin(2 * v), u * v)
  views <- lapply(seq_along(widths), function(i) {
    x <- signals[, (seq_len(widths[[i]]) + i - 2) %% 5 + 1, drop = FALSE]
    unname(x + 0.3 * rnorm(length(x)))
  })
  stats::setNames(views, names(widths))
}

view_rows <- function(views, rows) lapply(views, function(x) x[rows, , drop = FALSE])

less_means <- function(x, of = x) sweep(x, 2, colMeans(of))

plain_rbf <- function(length_scale) {
  function(a, b) {
    differences <- lapply(seq_len(ncol(a)), function(j) outer(a[, j], b[, j], "-")^2)
    exp(-Reduce(`+`, differences) / (2 * length_scale^2))
  }
}

# One view's centred Gram matrix, and its basis at any rows.
plain_basis <- function(x, kernel, points = seq_len(nrow(x))) {
  z <- less_means(x)[points, , drop = FALSE]
  gram <- kernel(z, z)
  raw <- function(new) {
    k <- less_means(kernel(less_means(new, x), z), gram)
    k - rowMeans(k)
  }
  list(metric = raw(x[points, , drop = FALSE]), at = function(new) less_means(raw(new), raw(x)))
}

plain_loss <- function(views, bases, coefs, alpha) {
  scores <- Map(function(basis, x, b) basis$at(x) %*% b, bases, views, coefs)
  penalties <- Map(function(basis, b) sum(b * basis$metric %*% b), bases, coefs)
  within <- Reduce(`+`, lapply(scores, stats::cov)) / length(views)
  -2 * sum(diag(stats::cov(Reduce(`+`, scores)))) / length(views) + sum(within^2) +
    sum(alpha / 2 * unlist(penalties))
}

# The closed form. Each view is whitened by an SVD, which the package never does.
plain_cca <- function(views, k, kernel, alpha = 0.01, points = NULL) {
  count <- length(views)
  points <- points %||% list(seq_len(nrow(views[[1]])))
  bases <- Map(plain_basis, views, c(kernel), points)
  unit <- sqrt(count * (nrow(views[[1]]) - 1))
  parts <- Map(function(basis, x, alpha) {
    e <- eigen(basis$metric, symmetric = TRUE)
    kept <- e$values > 1e-11 * e$values[[1]]
    root <- sweep(e$vectors[, kept, drop = FALSE], 2, sqrt(e$values[kept]), "/")
    s <- svd(basis$at(x) %*% root / unit)
    list(u = s$u, to_coef = root %*% sweep(s$v, 2, s$d, "/"), penalty = alpha / 4 / s$d^2)
  }, bases, views, alpha)
  penalty <- lapply(parts, `[[`, "penalty")
  cosines <- crossprod(do.call(cbind, lapply(parts, `[[`, "u")))
  # The inverse has the expected eigenvalues at its top, where they keep their digits.
  e <- eigen(chol2inv(chol(diag(count + 1 + unlist(penalty)) - cosines)), symmetric = TRUE)
  values <- pmax(count + 1 - 1 / e$values[seq_len(k)], 0)
  vectors <- sweep(e$vectors[, seq_len(k), drop = FALSE], 2, sqrt(values), "*")
  owner <- rep(names(views), lengths(penalty))
  coefs <- Map(
    function(part, view) part$to_coef %*% vectors[owner == view, , drop = FALSE], parts,
    names(views)
  )
  list(
    values = values, bases = bases,
    predict = function(new) Map(function(basis, b, x) basis$at(x) %*% b, bases, coefs, new)
  )
}

# Each component may differ by a sign, which all views share.
expect_same_scores <- function(found, expected, tolerance = 1e-6) {
  found <- unname(do.call(rbind, found))
  expected <- unname(do.call(rbind, expected))
  signs <- ifelse(colSums(found * expected) < 0, -1, 1)
  testthat::expect_equal(sweep(found, 2, signs, "*"), expected, tolerance = tolerance)
}

# `plain` is the fit's kernel as a function, or a list of them.
expect_plain_cca <- function(fit, views, plain, new = lapply(views, function(x) 0.9 * x + 0.1)) {
  expected <- plain_cca(views, length(fit$eigenvalues), plain, fit$alpha, fit$inducing)
  testthat::expect_equal(unname(fit$eigenvalues), expected$values, tolerance = 1e-8)
  testthat::expect_equal(
    fit$objective, plain_loss(views, expected$bases, coef(fit), fit$alpha),
    tolerance = 1e-7
  )
  expect_same_scores(fitted(fit), expected$predict(views))
  expect_same_scores(predict(fit, new), expected$predict(new))
}

# Sets the switches that lead to one value of `fit$path`. For "contrasts" that is "dual" too.
with_cca_path <- function(path, code) {
  switches <- list(
    dual = list(cca_grams = TRUE), contrasts = list(cca_contrasts = TRUE),
    iterative = list(cca_grams = FALSE, cca_contrasts = FALSE, cca_davidson = TRUE),
    dense = list(cca_grams = FALSE, cca_contrasts = FALSE, cca_davidson = FALSE), lbfgs = list()
  )
  with_path(switches[[match.arg(path, names(switches))]], code)
}

# The classes of all the warnings that `code` gives.
cca_warnings <- function(code) sub("manyridge_warning_", "", names(catch_warnings(code)$messages))

# The score of one setting, from a fit to each split.
plain_cv_score <- function(views, splits, k, ...) {
  mean(vapply(splits, function(split) {
    model_score(gp_cca_fit(view_rows(views, split$train), k, ...), view_rows(views, split$test))
  }, numeric(k)))
}

# The views, with some rows of some of them missing.
without_rows <- function(views, ...) {
  absent <- list(...)
  for (view in names(absent)) views[[view]][absent[[view]], ] <- NA
  views
}

# The eigenproblem with weights, terms and rows that lack a view, written out in full.
plain_study_cca <- function(views, k, kernel, alpha, weights, terms, points = list(NULL)) {
  count <- length(views)
  has <- vapply(views, function(x) !is.na(x[, 1]), logical(length(weights)))
  weights <- weights * (rowSums(has) > 1)
  features <- Map(function(x, own, kernel, points) {
    own <- own & weights > 0
    centre <- colSums(weights[own] * x[own, , drop = FALSE]) / sum(weights[own])
    z <- sweep(x[points %||% own, , drop = FALSE], 2, centre)
    centring <- diag(nrow(z)) - 1 / nrow(z)
    e <- eigen(centring %*% kernel(z, z) %*% centring, symmetric = TRUE)
    kept <- e$values > 1e-11 * e$values[[1]]
    root <- centring %*% sweep(e$vectors[, kept, drop = FALSE], 2, sqrt(e$values[kept]), "/")
    raw <- function(new) kernel(sweep(new, 2, centre), z) %*% root
    training <- truncate_basis(terms[own, , drop = FALSE], sum(own))
    effects <- stats::lm.wfit(training, raw(x[own, , drop = FALSE]), weights[own])$coefficients
    function(new, terms) raw(new) - terms[, seq_len(ncol(training)), drop = FALSE] %*% effects
  }, views, asplit(has, 2), c(kernel), points)
  blocks <- Map(function(f, x) replace(f(x, terms), is.na(f(x, terms)), 0), features, views)
  numbers <- seq_len(count)
  owner <- rep(numbers, vapply(blocks, ncol, 0L))
  all <- sqrt(weights) * do.call(cbind, blocks)
  within <- crossprod(all) * outer(owner, owner, "==")
  coupling <- (count - 1) / pmax(rowSums(has) - 1, 1)
  between <- crossprod(all, coupling * all) * outer(owner, owner, "!=")
  penalty <- diag(alpha * count * (sum(weights) - 1) / 4, length(owner))
  root <- solve(chol(count * within - between + penalty))
  e <- eigen(t(root) %*% within %*% root, symmetric = TRUE)
  values <- count + 1 - 1 / e$values[seq_len(k)]
  scales <- sqrt(values / e$values[seq_len(k)] * sum(colSums(has * weights) - 1))
  w <- sweep(root %*% e$vectors[, seq_len(k), drop = FALSE], 2, scales, "*")
  list(values = values, predict = function(new, terms) {
    Map(function(f, x, i) f(x, terms) %*% w[owner == i, , drop = FALSE], features, new, numbers)
  })
}

# Two views that share their site's mean and spread, and nothing else.
site_views <- function(n, seed) {
  withr::local_seed(seed)
  site <- sample(rep_len(1:4, n))
  view <- function() matrix(rnorm(n * 3), n) * c(0.4, 1, 2, 3)[site] + c(-2, 0, 1, 3)[site]
  list(views = list(a = view(), b = view()), site = letters[site])
}

# The slow, obvious formulas that every fast path is tested against.

# `path` sets switches of src/core/routes.h by name, or by choosing among alternatives.
with_path <- function(path, code) {
  alternatives <- list(
    form = list(primal = c(primal = TRUE), dual = c(primal = FALSE)),
    method = list(leave_out = c(leave_out = TRUE), per_split = c(leave_out = FALSE)),
    gaps = list(shared = c(shared_missing = TRUE), own = c(shared_missing = FALSE)),
    solver = list(
      cholesky = c(cholesky = TRUE, iteration = FALSE),
      spectrum = c(cholesky = FALSE, iteration = FALSE), iteration = c(iteration = TRUE)
    )
  )
  chosen <- names(path) %in% names(alternatives)
  switches <- Map(`[[`, unname(alternatives[names(path)[chosen]]), path[chosen])
  # Switches that are already set have the last word, so that one can be off for a whole test run.
  switches <- utils::modifyList(
    c(as.list(unlist(switches)), path[!chosen]), as.list(getOption("manyridge.routes"))
  )
  withr::with_options(list(manyridge.routes = switches), code)
}

# The routes that ran for a fit, with its form among them.
routes_of <- function(fit) c(fit$routes, if (isTRUE(fit[["primal"]])) "primal")

expect_routes <- function(fit, ran = NULL, absent = NULL) {
  taken <- routes_of(fit)
  testthat::expect(all(ran %in% taken) && !any(absent %in% taken), sprintf(
    "Wanted {%s} without {%s}, but {%s} ran.", toString(ran), toString(absent), toString(taken)
  ))
}

# Did the form, the method and the solver that a `with_path()` chose run?
expect_path_taken <- function(fit, path, ran = NULL) {
  form <- path[["form"]]
  ran <- c(ran, path[["method"]], path[["solver"]], intersect(form, "primal"))
  expect_routes(fit, ran, if (identical(form, "dual")) "primal")
}

# Asks the library itself, so that a fault in the package's own look-up cannot hide behind a skip.
skip_without_sgemm <- function() {
  windows <- .Platform$OS.type == "windows"
  file <- if (windows) file.path(R.home("bin"), "Rblas.dll") else extSoftVersion()[["BLAS"]]
  testthat::skip_if(file == "", "R does not say which BLAS it uses")
  blas <- dyn.load(file)
  on.exit(dyn.unload(file))
  testthat::skip_if_not(is.loaded("sgemm_", PACKAGE = blas[["name"]]), "the BLAS has no sgemm")
}

# The largest difference, relative to the largest expected value; NA must match NA.
relative_gap <- function(actual, expected) {
  actual <- as.vector(actual)
  expected <- as.vector(expected)
  if (!identical(is.na(actual), is.na(expected))) {
    return(Inf)
  }
  max(0, abs(actual - expected), na.rm = TRUE) / max(abs(expected), 1e-300, na.rm = TRUE)
}

expect_close <- function(actual, expected, tolerance = 1e-6, label = NULL) {
  testthat::expect_lt(relative_gap(actual, expected), tolerance, label = label)
}

# An orthonormal basis of the columns of `a`, whose lengths are at most about 1.
span_of <- function(a) {
  if (min(dim(a)) == 0) {
    return(a[, 0, drop = FALSE])
  }
  parts <- svd(a)
  parts$u[, parts$d > 1e-7, drop = FALSE]
}

# Predictions for all rows of one target `y`, trained on the rows `train` with the Gram matrix
# `gram`, the unpenalised columns `terms` and the penalty `alpha`.
formula_fit <- function(gram, y, alpha, train = seq_along(y), terms = matrix(1, length(y)),
                        weights = rep(1, length(y))) {
  train <- train[!is.na(y[train]) & weights[train] > 0]
  root <- sqrt(weights[train])
  independent <- qr(root * terms[train, , drop = FALSE])
  terms <- terms[, independent$pivot[seq_len(independent$rank)], drop = FALSE]
  z <- root * terms[train, , drop = FALSE]
  k <- gram[train, train, drop = FALSE] * outer(root, root) / alpha
  # The dual coefficients lie in the complement of the terms.
  rest <- qr.Q(qr(z), complete = TRUE)[, seq_along(train) > ncol(z), drop = FALSE]
  dual <- numeric(length(train))
  if (ncol(rest) > 0) {
    system <- crossprod(rest, k %*% rest) + diag(ncol(rest))
    dual <- rest %*% solve(system, crossprod(rest, root * y[train]))
  }
  on_terms <- qr.coef(qr(z), root * y[train] - k %*% dual)
  drop(gram[, train, drop = FALSE] %*% (root * dual) / alpha + terms %*% on_terms)
}

# Orthonormal columns over a split's weighted test rows: the terms that training cannot estimate.
formula_lost <- function(split, terms, weights) {
  if (ncol(terms) == 0) {
    return(terms[split$test, , drop = FALSE])
  }
  unit <- terms / rep(pmax(sqrt(colSums(terms^2)), 1e-300), each = nrow(terms))
  seen <- span_of(t(unit[split$train, , drop = FALSE]))
  held <- sqrt(weights[split$test]) * unit[split$test, , drop = FALSE]
  span_of(held - held %*% tcrossprod(seen))
}

# One split's target, prediction and a constant, weighted and without what training cannot estimate.
formula_held_out <- function(split, fitted, y, terms, weights) {
  root <- sqrt(weights[split$test])
  lost <- formula_lost(split, terms, weights)
  values <- root * cbind(y = y[split$test], fit = fitted[split$test], one = 1)
  values <- values - lost %*% crossprod(lost, values)
  values[abs(values[, "one"]) < 1e-9, "one"] <- 0
  has_intercept <- ncol(terms) > 0 && all(terms[, 1] == 1)
  level <- has_intercept * stats::weighted.mean(y[split$train], weights[split$train])
  # A correlation is partial: all terms are regressed out within the split.
  excluded <- span_of(root * cbind(1, terms[split$test, , drop = FALSE]))
  centred <- root * cbind(y[split$test], fitted[split$test])
  centred <- centred - excluded %*% crossprod(excluded, centred)
  squares <- colSums(centred^2)
  correlation <- sum(centred[, 1] * centred[, 2]) / sqrt(prod(squares))
  if (squares[[2]] < 1e-22 * squares[[1]]) correlation <- 0
  if (length(root) - ncol(excluded) < 2) correlation <- NA
  list(
    values = values, correlation = correlation, mass = sum(root^2),
    error = sum((values[, "y"] - values[, "fit"])^2) / sum(root^2),
    prediction = level + (values[, "fit"] - level * values[, "one"]) / root
  )
}

without_constant <- function(values) qr.resid(qr(values[, "one"]), values[, 1:2, drop = FALSE])

# Cross-validation of one target at one alpha: its `mse`, `r2`, `neg_mse` and `correlation`, each
# split's `errors`, `correlations` and `masses`, and the out-of-fold `predictions`. `fit` is a
# function like formula_fit(), which is given `gram` as it stands.
formula_cv <- function(gram, y, alpha, splits, terms = matrix(1, length(y)),
                       weights = rep(1, length(y)), fit = formula_fit, is_null_model = FALSE) {
  usable <- !is.na(y) & weights > 0
  splits <- lapply(splits, function(split) lapply(split, function(rows) rows[usable[rows]]))
  splits <- Filter(function(split) min(lengths(split)) > 0, splits)
  found <- lapply(splits, function(split) {
    formula_held_out(split, fit(gram, y, alpha, split$train, terms, weights), y, terms, weights)
  })
  gather <- function(name) as.double(unlist(lapply(found, `[[`, name)))
  masses <- gather("mass")
  mse <- sum(masses * gather("error")) / sum(masses)
  values <- do.call(rbind, lapply(found, `[[`, "values"))
  variance <- if (length(found) > 0) sum(without_constant(values)[, 1]^2) / sum(masses) else 0
  if (any(terms != 1, na.rm = TRUE) && !is_null_model && variance > 0) {
    zeros <- matrix(0, length(y), length(y))
    variance <- formula_cv(zeros, y, 1, splits, terms, weights, is_null_model = TRUE)$mse
  }
  held <- factor(unlist(lapply(splits, `[[`, "test")), seq_along(y))
  list(
    mse = mse, neg_mse = -mse, variance = variance,
    r2 = if (variance > 1e-22 * mean(y[usable]^2)) 1 - mse / variance else NA,
    correlation = mean(gather("correlation"), na.rm = TRUE),
    errors = gather("error"), correlations = gather("correlation"), masses = masses,
    predictions = as.vector(tapply(gather("prediction"), held, mean))
  )
}

# As formula_fit(), from the features `x`. Least squares by Householder reflections, on columns of
# length 1, is accurate whatever their units.
feature_fit <- function(x, y, alpha, train = seq_along(y), terms = matrix(1, length(y)),
                        weights = rep(1, length(y))) {
  train <- train[!is.na(y[train]) & weights[train] > 0]
  independent <- qr(terms[train, , drop = FALSE])
  terms <- terms[, independent$pivot[seq_len(independent$rank)], drop = FALSE]
  a <- cbind(terms, x)
  penalty <- cbind(matrix(0, ncol(x), ncol(terms)), diag(sqrt(alpha), ncol(x)))
  stacked <- rbind(sqrt(weights[train]) * a[train, , drop = FALSE], penalty)
  lengths <- sqrt(colSums(stacked^2))
  side <- c(sqrt(weights[train]) * y[train], numeric(ncol(x)))
  drop(a %*% (qr.coef(qr(sweep(stacked, 2, lengths, "/"), LAPACK = TRUE), side) / lengths))
}

# The splits of a fold label per row.
fold_splits <- function(labels) {
  lapply(unique(labels), function(fold) {
    list(train = which(labels != fold), test = which(labels == fold))
  })
}

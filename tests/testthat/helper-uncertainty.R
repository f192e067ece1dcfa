# The mixed model by its plain formula. `gram` (at an alpha of 1) and `terms` cover the training
# rows, and then any new ones. Each result has a value for all of those rows.
formula_posterior <- function(gram, y, terms, weights = rep(1, length(y))) {
  train <- which(!is.na(y) & weights > 0)
  independent <- qr(terms[train, , drop = FALSE])
  estimable <- apply(terms, 1, function(row) {
    qr(rbind(terms[train, , drop = FALSE], row))$rank == independent$rank
  })
  terms <- terms[, independent$pivot[seq_len(independent$rank)], drop = FALSE]
  z <- terms[train, , drop = FALSE]
  covariance <- gram[train, train] + diag(1 / weights[train])
  system <- rbind(cbind(covariance, z), cbind(t(z), diag(0, ncol(z))))
  freedom <- length(train) - ncol(z)
  sides <- c(y[train], numeric(ncol(z)))
  solution <- solve(system, sides, tol = 0)
  noise <- sum(sides * solution) / freedom
  posterior <- function(terms) {
    rows <- cbind(gram[, train], terms)
    variance <- diag(gram) - colSums(t(rows) * solve(system, t(rows), tol = 0))
    list(mean = drop(rows %*% solution), variance = pmax(variance, 0))
  }
  whole <- posterior(terms)
  part <- posterior(0 * terms)
  list(
    mean = replace(whole$mean, !estimable, NA), residual_sd = sqrt(noise),
    sd = replace(sqrt(noise * whole$variance), !estimable, NA),
    part = part$mean, part_sd = sqrt(noise * part$variance),
    reliability = ifelse(diag(gram) > 0, 1 - part$variance / diag(gram), 0)
  )
}

# The same results from a fit, each with a column per target.
fit_posterior <- function(fit, ..., covariates = NULL) {
  whole <- predict(fit, ..., covariates = covariates, sd = TRUE, plug_in = TRUE)
  part <- predict(fit, ..., covariates = FALSE, sd = TRUE, plug_in = TRUE)
  lapply(list(
    mean = whole$mean, residual_sd = t(whole$residual_sd), sd = whole$sd, part = part$mean,
    part_sd = part$sd,
    reliability = reliability(fit, ..., spaces = names(fit$kernels), plug_in = TRUE)
  ), as.matrix)
}

# `grams` is a list by space, and `at` the rows of those that `found` is for.
expect_posterior <- function(found, fit, grams, y, terms, at, tolerance = 1e-6, label = "") {
  y <- as.matrix(y)
  for (t in seq_len(ncol(y))) {
    gram <- Reduce(`+`, Map(`*`, grams, exp(fit$deltas[, t])))
    wanted <- formula_posterior(gram, y[, t], terms, fit$weights)
    for (name in names(wanted)) {
      values <- if (name == "residual_sd") wanted[[name]] else wanted[[name]][at]
      # These are 0 where nothing can be learnt, so their errors are judged against a unit.
      unit <- switch(name, reliability = 1, part = wanted$residual_sd)
      expect_close(c(found[[name]][, t], unit), c(values, unit), tolerance, paste(label, name, t))
    }
  }
}

# A linear space's Gram matrix over all rows, centred as a fit on the first rows centres it.
centred_gram <- function(x, weights) {
  tcrossprod(sweep(x, 2, colSums(weights * x[seq_along(weights), , drop = FALSE]) / sum(weights)))
}

uncertainty_routes <- function(code) trace_routes(code, "native_uncertainty")

# The routes that the wrapper named `entry` took for `code`, in the form that expect_routes() takes.
trace_routes <- function(code, entry) {
  routes <- NULL
  note <- function(found) routes <<- union(routes, found$routes)
  namespace <- asNamespace("manyridge")
  on.exit(suppressMessages(untrace(entry, where = namespace)))
  tracer <- bquote(.(note)(returnValue()))
  suppressMessages(trace(entry, exit = tracer, print = FALSE, where = namespace))
  force(code)
  list(routes = routes)
}

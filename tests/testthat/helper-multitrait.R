# The multi-trait mixed model by its plain formula, on dense matrices.

draw_trait_effects <- function(features, count, correlation) {
  root <- chol(correlation + (1 - correlation) * diag(count))
  features %*% matrix(rnorm(ncol(features) * count), ncol = count) %*% root
}

simulate_related_traits <- function(row_count = 60, count = 3, missing = 0.25, width = 40) {
  genes <- matrix(rnorm(row_count * width), row_count)
  herd <- factor(rep_len(1:12, row_count))
  whole <- draw_trait_effects(genes / sqrt(width), count, 0.6) +
    draw_trait_effects(diag(12)[herd, ], count, 0) / 2 +
    draw_trait_effects(diag(row_count), count, 0.3)
  colnames(whole) <- paste0("trait", seq_len(count))
  list(
    genes = genes, herd = herd, age = rnorm(row_count), weights = runif(row_count, 0.5, 2),
    whole = whole, y = replace(whole, runif(length(whole)) < missing, NA)
  )
}

# Each component's covariance, in the units of the data.
get_trait_covariances <- function(fit) {
  model <- fit$reml$traits
  lapply(seq_along(model$roots), function(s) {
    standardised <- tcrossprod(model$roots[[s]]) + diag(model$specific[, s], nrow(model$specific))
    factors <- sqrt(fit$reml$variances[s, ] / pmax(diag(standardised), 1e-300))
    unname(standardised * outer(factors, factors))
  })
}

# The matrix that turns the observed cells into uncorrelated contrasts of unit variance, with the
# log-determinant of its inverse. `whole` is the covariance of all cells.
whiten_dense_traits <- function(whole, terms, y) {
  seen <- which(!is.na(y))
  decomposition <- qr(kronecker(diag(ncol(y)), terms)[seen, , drop = FALSE])
  contrasts <- qr.Q(decomposition, TRUE)[, seq_along(seen) > decomposition$rank]
  root <- chol(crossprod(contrasts, whole[seen, seen] %*% contrasts))
  structure(backsolve(root, t(contrasts), transpose = TRUE), log_determinant = sum(log(diag(root))))
}

# `kernels` ends with the residual's.
compute_dense_likelihood <- function(covariances, kernels, terms, y) {
  whitener <- whiten_dense_traits(Reduce(`+`, Map(kronecker, covariances, kernels)), terms, y)
  sum(stats::dnorm(whitener %*% y[!is.na(y)], log = TRUE)) - attr(whitener, "log_determinant")
}

# Every row of `kernels` is predicted, from the observed cells of `y`.
solve_dense_traits <- function(covariances, kernels, terms, y) {
  seen <- which(!is.na(y))
  parts <- Map(kronecker, covariances, kernels)
  whole <- Reduce(`+`, parts)
  design <- kronecker(diag(ncol(y)), terms)
  whitener <- whiten_dense_traits(whole, terms, y)
  # The weights on the observed cells, and the error variances, for an effect and its terms.
  predict_effect <- function(covariance, terms = design) {
    inverse <- qr.coef(qr(design[seen, , drop = FALSE]), diag(length(seen)))
    ordinary <- terms %*% replace(inverse, is.na(inverse), 0)
    cross <- covariance[, seen] - ordinary %*% whole[seen, seen]
    weights <- ordinary + cross %*% crossprod(whitener)
    errors <- diag(covariance) - 2 * rowSums(weights * covariance[, seen]) +
      rowSums((weights %*% whole[seen, seen]) * weights)
    list(mean = matrix(weights %*% y[seen], nrow(y)), errors = matrix(errors, nrow(y)))
  }
  list(
    log_likelihood = compute_dense_likelihood(covariances, kernels, terms, y),
    cells = predict_effect(whole)$mean, signal = predict_effect(whole - parts[[length(parts)]]),
    first_space = predict_effect(parts[[1]], 0 * design),
    information = function(derivatives) {
      duals <- crossprod(whitener) %*% y[seen]
      crossprod(whitener %*% sapply(derivatives, function(d) d[seen, seen] %*% duals)) / 2
    }
  )
}

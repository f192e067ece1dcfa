# The plain formulas of src/ridge/multitask/, and data whose targets share their signal.

simulate_shared_targets <- function(row_count, widths, target_count, rank = 2, seed = 1) {
  set.seed(seed)
  draw <- function(rows, columns) matrix(stats::rnorm(rows * columns), rows)
  x <- lapply(stats::setNames(widths, letters[seq_along(widths)]), draw, rows = row_count + 200)
  signal <- do.call(cbind, x) %*% draw(sum(widths), rank) %*% draw(rank, target_count)
  y <- signal / stats::sd(signal) + 1.5 * draw(row_count + 200, target_count) + 3
  colnames(y) <- paste0("t", seq_len(target_count))
  train <- seq_len(row_count)
  list(
    x = lapply(x, `[`, train, TRUE), y = y[train, ],
    new = lapply(x, `[`, -train, TRUE), new_y = y[-train, ]
  )
}

# The shared features on all rows, learned on the rows `train`.
formula_shared_features <- function(gram, y, train, terms, weights, rank) {
  train <- train[weights[train] > 0]
  root <- sqrt(weights[train])
  z <- apply(y[train, , drop = FALSE], 2, function(values) {
    observed <- root * !is.na(values)
    values <- observed * replace(values, is.na(values), 0)
    residuals <- qr.resid(qr(observed * terms[train, , drop = FALSE]), values)
    if (sum(residuals^2) > 1e-20 * sum(values^2)) residuals / sqrt(sum(residuals^2)) else 0 * root
  })
  smooth <- function(directions) {
    apply(z %*% directions / root, 2, function(values) {
      formula_fit(gram, replace(weights, train, values), 1, train, terms, weights)
    })
  }
  features <- smooth(diag(ncol(z))[, order(-colSums(abs(z)))[seq_len(rank)], drop = FALSE])
  target_weights <- 1
  for (step in 1:3) {
    image <- crossprod(z, root * features[train, , drop = FALSE])
    if (step == 2) target_weights <- sqrt(rowSums(image^2))
    features <- smooth(target_weights * svd(target_weights * image)$u)
  }
  features
}

# One target's stacked predictions on all rows, trained on the rows `train`.
formula_stack <- function(own_gram, features, y, train, terms, weights, model_weights) {
  train <- train[!is.na(y[train]) & weights[train] > 0]
  root <- sqrt(weights[train])
  decomposition <- qr(root * terms[train, , drop = FALSE])
  centred <- qr.resid(decomposition, root * features[train, , drop = FALSE])
  scaled <- features / max(norm(centred, "2"), 1e-7)
  shared <- vapply(stack_shrinkages, function(alpha) {
    formula_fit(tcrossprod(scaled), y, alpha, train, terms, weights)
  }, y)
  drop(cbind(formula_fit(own_gram, y, 1, train, terms, weights), shared) %*% model_weights)
}

# The largest relative differences between a multitask fit to draw_problem(seed) and the formulas.
compute_stack_differences <- function(seed) {
  problem <- draw_problem(seed)
  problem$y <- cbind(problem$y, draw_targets(do.call(cbind, problem$x)), problem$x[[1]][, 1]^2)
  problem$metric <- "r2"
  fit <- with_path(problem$path, draw_fit(problem, multitask = TRUE))
  matrices <- draw_matrices(problem)
  weights <- problem$weights
  terms <- matrices$terms
  rank <- min(ncol(problem$y), ceiling(sum(weights > 0) / 4))
  learn <- function(train) {
    gram <- mixed_gram(matrices, fit$multitask$gamma)
    formula_shared_features(gram, problem$y, train, terms, weights, rank)
  }
  predict_target <- function(target, features, train) {
    gram <- mixed_gram(matrices, exp(fit$deltas[, target]))
    model_weights <- fit$multitask$weights[, target]
    formula_stack(gram, features, problem$y[, target], train, terms, weights, model_weights)
  }
  splits <- Filter(function(split) any(weights[split$test] > 0), problem$splits)
  batches <- split(splits, (seq_along(splits) - 1) %/% ceiling(length(splits) / 16))
  sums <- counts <- matrix(0, nrow(problem$y), ncol(problem$y))
  errors <- masses <- numeric(ncol(problem$y))
  for (batch in batches) {
    trains <- lapply(batch, `[[`, "train")
    features <- learn(Reduce(intersect, trains))
    for (split in batch) {
      for (target in seq_along(errors)) {
        y <- problem$y[, target]
        used <- lapply(split, function(rows) rows[!is.na(y[rows]) & weights[rows] > 0])
        if (min(lengths(used)) == 0) next
        predicted <- predict_target(target, features, used$train)
        held <- formula_held_out(used, predicted, y, terms, weights)
        sums[used$test, target] <- sums[used$test, target] + held$prediction
        counts[used$test, target] <- counts[used$test, target] + 1
        errors[[target]] <- errors[[target]] + held$mass * held$error
        masses[[target]] <- masses[[target]] + held$mass
      }
    }
  }
  rows <- which(weights > 0)
  expected <- sapply(seq_along(errors), predict_target, learn(rows), rows)
  c(
    fitted = relative_gap(fitted(fit)[rows, ], expected[rows, ]),
    cv_mse = relative_gap(fit$cv_mse, errors / masses),
    cv_predict = relative_gap(with_path(problem$path, cv_predict(fit)), sums / counts)
  )
}

# Multitask fits. Each target's own ridge fit is stacked with regressions on features that all
# targets share; src/ridge/multitask/ has the arithmetic, and multitask-fit.R the final fit.

#' Sharing information between targets
#'
#' With `multitask = TRUE`, [ridge_cv()], [kernel_ridge_cv()], [group_ridge_cv()] and
#' [multiple_kernel_ridge_cv()] use all targets to predict each. It helps most where many targets
#' respond to the same few combinations of features and rows are scarce, as with voxels or genes. It
#' has no settings and uses no random numbers. It is off by default, because a target's result then
#' depends on which others are fitted with it.
#'
#' Up to 16 shared features are learned from the targets, anew in every fold. Each target's
#' prediction is a weighted mean of its own ridge fit, regressions on those features, and the null
#' model. The weights follow from its validation errors, under a prior that is estimated from all
#' targets; with one space, so does the penalty of its own fit. A target that is unlike the others
#' keeps most of its weight on its own fit. `vignette("methods")` has the details, and
#' `vignette("benchmarks")` the gains and the cost.
#'
#' Models are weighted by squared error, so `metric` must be `"r2"` or `"neg_mse"`, and `rule` and
#' `per_target` keep their defaults.
#'
#' # The result
#'
#' It is a [ridge fit][manyridge_fit], and still linear in the features or kernels. Its
#' coefficients, predictions, parts, `cv_score` and [cv_predict()] are those of the weighted mean,
#' and [nested_cv()], the tests and [partition_variance()] work as usual. `alpha` and `deltas`
#' describe only the targets' own fits, and there is no `cv_path`. In the dual of an estimator of
#' several spaces, `coef_into` holds only the own fits' part: use [coef()][coef.manyridge_fit].
#'
#' The fit is not the posterior mean of one ridge model, so `predict(sd = TRUE)`, [reliability()],
#' `sigma()`, `vcov()`, `confint()` and `tidy(conf.int = TRUE)` are errors, and `std.error` is `NA`.
#' @name multitask
#' @examples
#' set.seed(1)
#' x <- matrix(rnorm(300 * 40), 300)
#' signal <- x %*% matrix(rnorm(40 * 2), 40) %*% matrix(rnorm(2 * 200), 2)
#' y <- signal + rnorm(300 * 200, sd = 15)
#' fit <- ridge_cv(x[1:80, ], y[1:80, ], multitask = TRUE)
#' fit
#' mean(model_score(fit, x[-(1:80), ], y[-(1:80), ]))
#' mean(model_score(update(fit, multitask = FALSE), x[-(1:80), ], y[-(1:80), ]))
NULL

# Those of src/ridge/multitask/stack.h. The first gives the null model.
stack_shrinkages <- c(Inf, 1, 0.2, 0.04, 5e-3, 1e-4)

#' Check `multitask`, and the settings that conflict with it
#' @param multitask What the user gave.
#' @param settings From `tuning_settings()`.
#' @noRd
check_multitask <- function(multitask, settings) {
  conflicts <- c(
    metric = !identical(settings$metric, "r2") && !identical(settings$metric, "neg_mse"),
    rule = settings$one_se, per_target = !settings$per_target
  )
  if (check_flag(multitask, "multitask") && any(conflicts)) {
    abort_with_class("argument", c(
      "{.code multitask = TRUE} cannot be used with this {.arg {names(which(conflicts))}}.",
      i = "It weights each target's models by squared error: {.val r2} or {.val neg_mse}.",
      i = "{.fn model_score} scores the fit by any metric."
    ))
  }
  multitask
}

#' Each target's posterior weights on some settings, as a matrix of settings by targets
#' @param errors A matrix of settings by targets: the validation errors, in any unit per target.
#' @param problem A problem with splits.
#' @param result The search's selection.
#' @noRd
weigh_settings <- function(errors, problem, result) {
  # The targets with clear signal fit this fraction of the prior, and all targets the rest.
  # Otherwise a majority of pure noise would shrink a weak signal in the others to nothing.
  signal_fraction <- 0.1
  # Noise rarely reaches this validation R2 times rows. Below it a target's part falls steeply.
  clear_signal <- 10
  signals <- pmin(compute_votes(problem, result) * problem$targets$observed / clear_signal, 1)^4
  votes <- 1 + signal_fraction * (signals / mean(signals) - 1)
  held_fraction <- length(unique(problem$splits$test)) / sum(problem$weights > 0)
  row_counts <- held_fraction * problem$targets$observed
  args <- list(errors = errors, row_counts = row_counts, votes = votes)
  native_weigh_settings(args, problem$job)$weights
}

#' Per target, its validation R2 as a positive weight
#' @inheritParams weigh_settings
#' @noRd
compute_votes <- function(problem, result) {
  # Where no target is predictable, all of them vote alike.
  min_vote <- 1e-6
  pmax(1 - result$errors / problem$targets$variance, min_vote, na.rm = TRUE)
}

#' With one space, give each target the alpha that is closest to its posterior mean fit
#' @param result A selection, without coefficients if it has a `path`. The path is dropped.
#' @param metric `"r2"` or `"neg_mse"`.
#' @inheritParams weigh_settings
#' @noRd
pool_alphas <- function(problem, result, metric) {
  if (is.null(result$path)) {
    return(result)
  }
  # Signal lies in the leading directions, whose eigenvalues are about this fraction of the trace.
  leading_fraction <- 0.015
  penalties <- result$penalties
  trace <- sum(problem$weights) * space_spreads(problem) * penalties$candidates[[1]]
  value <- leading_fraction * trace
  alphas <- result$alphas
  weights <- weigh_settings((metric == "r2") - result$path, problem, result)
  # At this alpha, such a direction has its posterior mean gain, value / (value + alpha).
  sums <- crossprod(weights, cbind(alphas, 1) / (value + alphas))
  midpoints <- sqrt(alphas[-1]) * sqrt(alphas[-length(alphas)])
  index <- findInterval(sums[, 1] / sums[, 2], midpoints) + 1
  penalties$alpha <- ifelse(is.na(result$scores), penalties$alpha, alphas[index])
  set_fields(
    result,
    penalties = penalties, deltas = penalty_deltas(penalties), path = NULL,
    divisors = if (problem$several) result$divisors else penalties$alpha
  )
}

#' The penalty of the components, as `exp(delta)` per space. Each target votes with its validation
#' R2 on the spaces' shares of the prior variance, and on the total.
#' @inheritParams pool_alphas
#' @noRd
choose_common_gamma <- function(problem, result) {
  # A component averages many targets, so it has less noise than most and takes a weaker penalty.
  probability <- 0.75
  multiplier <- 4
  spreads <- space_spreads(problem)
  variances <- exp(result$deltas) * spreads
  voters <- which(colSums(variances) > 0 & problem$targets$variance > 0 & !is.na(result$errors))
  if (length(voters) == 0) {
    return(0 * spreads)
  }
  votes <- compute_votes(problem, result)[voters]
  totals <- colSums(variances)[voters]
  shares <- drop(variances[, voters, drop = FALSE] %*% (votes / totals)) / sum(votes)
  ascending <- order(totals)
  total <- totals[ascending][cumsum(votes[ascending]) >= probability * sum(votes)][[1]]
  ifelse(spreads > 0, multiplier * total * shares / spreads, 0)
}

#' The list of `features`, `components` and `gamma` of src/ridge/multitask/components.h
#' @param problem From `for_validation()`.
#' @param gamma From `choose_common_gamma()`.
#' @inheritParams refit_problem
#' @noRd
learn_components <- function(problem, gamma, progress) {
  # More components, or more targets to learn them from, gain little on real data.
  max_rank <- 16
  max_sample_size <- 2000
  rows_per_component <- 4
  active <- which(problem$targets$observed > 0)
  sample <- active[round(seq(1, length(active), length.out = min(length(active), max_sample_size)))]
  rank <- min(max_rank, length(sample), ceiling(sum(problem$weights > 0) / rows_per_component))
  args <- c(engine_args(problem, sample), list(gamma = gamma, rank = as.integer(rank)))
  native_learn_components(args, with_progress(problem$job, progress))
}

#' `memory_blocks()` of all targets, such that few blocks need the factor of any one penalty
#' @param penalties From `as_penalties()`.
#' @inheritParams memory_blocks
#' @noRd
split_by_penalty <- function(penalties, doubles_each, memory) {
  lapply(memory_blocks(order(penalties$candidate, penalties$alpha), doubles_each, memory), sort)
}

#' Run an entry point of src/ridge/multitask/stack.h on all targets
#' @param problem A problem with a design.
#' @param entry `native_validate_stack` or `native_refit_stack`.
#' @param shared From `learn_components()`.
#' @param penalties The targets' own, from `as_penalties()`.
#' @param weights `NULL`, or a matrix of models by targets.
#' @inheritParams refit_problem
#' @return A list of matrices, with a column per target.
#' @noRd
run_stack <- function(problem, entry, shared, penalties, weights, progress) {
  request <- list(
    entry = entry, features = shared$features, rank = ncol(shared$components), metric = "neg_mse",
    shrinkages = stack_shrinkages, penalties = penalties, weights = weights
  )
  by_target <- c("penalties", if (!is.null(weights)) "weights")
  across_targets(problem, run_stack_partition, request, progress, by_target)
}

#' @param request From `run_stack()`.
#' @inheritParams run_stack
#' @noRd
run_stack_partition <- function(problem, request, progress) {
  count <- problem$targets$count
  doubles_each <- (if (is.null(request$weights)) 2 else 4) * length(problem$weights)
  blocks <- split_by_penalty(request$penalties, doubles_each, problem$job$memory)
  outputs <- NULL
  for (number in seq_along(blocks)) {
    block <- blocks[[number]]
    part <- slice_targets(problem, block)
    part$targets$store <- matrix_store(read_store(part$targets$store, seq_along(block)), "y")
    args <- c(engine_args(part), set_fields(
      request,
      penalties = subset_penalties(request$penalties, block),
      weights = request$weights[, block, drop = FALSE]
    ))
    span <- progress_span(progress, (number - 1) / length(blocks), number / length(blocks))
    found <- request$entry(args, with_progress(problem$job, span))
    outputs <- outputs %||% lapply(found, function(values) matrix(NA_real_, nrow(values), count))
    for (name in names(found)) outputs[[name]][, block] <- found[[name]]
    part <- args <- found <- NULL
    free_spent_blocks(doubles_each * length(block))
  }
  outputs
}

#' Learn the shared features, and each target's weights on its models
#' @inheritParams pool_alphas
#' @inheritParams refit_problem
#' @return A list: the `gamma` that was asked for, the `shared` result of `learn_components()`, the
#'   `weights` as models by targets, and the stack's validation `errors`.
#' @noRd
learn_stack <- function(problem, result, progress) {
  gamma <- choose_common_gamma(problem, result)
  problem <- for_validation(problem)
  shared <- learn_components(problem, gamma, progress_span(progress, 0, 0.3))
  products <- run_stack(
    problem, native_validate_stack, shared, result$penalties, NULL, progress_span(progress, 0.3, 1)
  )$values
  # A setting mixes the own fit with one other model. The own fit alone recurs, as often as any
  # other weight does, so that a uniform prior does not pull a target away from it.
  others <- kronecker(diag(length(stack_shrinkages)), t(0:4 / 4))
  settings <- rbind(1 - colSums(others), others)
  # The products of all pairs of models' weights, laid out as `products` is.
  pair_weights <- function(weights) {
    models <- seq_len(nrow(weights))
    weights[rep(models, length(models)), , drop = FALSE] *
      weights[rep(models, each = length(models)), , drop = FALSE]
  }
  errors <- crossprod(pair_weights(settings), products)
  # A search over spaces keeps the best of many errors, which is too low by about this over n.
  optimism <- if (length(problem$kernels) > 1) 2 else 0
  errors <- errors + outer(settings[1, ], optimism * products[1, ] / problem$targets$observed)
  weights <- settings %*% weigh_settings(errors, problem, result)
  weights[, is.na(result$errors)] <- settings[, 1]
  errors <- by_blocks(problem, seq_len(ncol(weights)), 4 * nrow(products), function(block) {
    t(colSums(pair_weights(weights[, block, drop = FALSE]) * products[, block, drop = FALSE]))
  })
  list(gamma = gamma, shared = shared, weights = weights, errors = pmax(drop(errors), 0))
}

# Searches with `per_target = FALSE`. Each partition of the targets returns sums of its curves, and
# one choice is made from the total.

#' Score candidates on a problem's targets
#' @param problem A problem with a design.
#' @param round A list: the arguments of `native_search()` that follow `engine_args()`.
#' @param progress `NULL` or a function.
#' @noRd
score_partition <- function(problem, round, progress) {
  native_search(c(engine_args(problem), round), with_progress(problem$job, progress))
}

#' `score_partition()` on all partitions
#' @inheritParams score_partition
#' @noRd
score_targets <- function(problem, round, progress = NULL) {
  across_targets(problem, score_partition, round, progress, reducers = curve_reducers)
}

# How the outputs of `score_partition()` that are not per target combine over partitions.
curve_reducers <- list(alphas = take_first, sums = add_up, by_split = add_up)

#' Score the candidates on all targets together, and make their one choice
#' @inheritParams score_partition
#' @noRd
score_pooled <- function(problem, round, progress) {
  complete <- problem$targets$pattern == 0
  scored <- if (pools_by_root(problem, round, sum(complete))) {
    score_through_root(problem, round, complete, progress)
  } else {
    score_targets(problem, round, progress)
  }
  scored$choices <- native_choose_pooled(scored, problem$job)
  spread_pooled_choice(problem, round, scored)
}

#' A sum of squared errors depends on the targets only through YY'. Is a root of that, which has no
#' more columns than rows, cheaper to score than the targets are?
#' @param count An integer, the number of targets with no missing rows.
#' @inheritParams score_partition
#' @noRd
pools_by_root <- function(problem, round, count) {
  rows <- length(problem$weights)
  # A candidate takes about five products of the decomposed matrix, and YY' half of one of the rows.
  cheaper <- count > 2 * rows && 10 * ncol(round$gammas) * coef_shape(problem)[[1]]^2 > rows^2
  applies <- count > 0 && ncol(round$gammas) > 1 && metric_facts(round$metric)$squared_error
  applies && route_switches("R")$pooled_root %||% cheaper
}

#' @param complete A flag per target: has it no missing rows?
#' @inheritParams score_partition
#' @noRd
score_through_root <- function(problem, round, complete, progress) {
  job <- problem$job
  request <- list(active = complete, metric = round$metric)
  summed <- across_targets(problem, square_partition, request, NULL, "active", list(sums = add_up))
  args <- list(gram = summed$sums, root_weights = problem$design$root_weights)
  root <- native_gram_root(args, job)
  # Each of its columns stands for this many targets, and has their mean size.
  each <- sum(summed$counted) / ncol(root)
  if (each == 0) {
    return(score_targets(problem, round, progress))
  }
  surrogate <- replace_targets(problem, list(
    store = as_store(root / sqrt(each), "y"), count = ncol(root), centre = numeric(ncol(root)),
    variance = rep(sum(summed$perfect) / sum(summed$counted), ncol(root)),
    pattern = integer(ncol(root)), missing_rows = list(), observed = rep(1L, ncol(root))
  ))
  scored <- score_partition(surrogate, replace(round, "metric", "neg_mse"), progress)
  scored[c("sums", "by_split")] <- lapply(scored[c("sums", "by_split")], `*`, each)
  scored$routes <- c(scored$routes, "pooled_root")
  if (all(complete)) {
    return(scored)
  }
  rest <- score_targets(slice_targets(problem, which(!complete)), round)
  reduce_outputs(list(scored, rest), curve_reducers)
}

#' YY' of the active targets, each in the units of its score
#' @param settings A list of `active`, a flag per target, and `metric`.
#' @inheritParams score_partition
#' @noRd
square_partition <- function(problem, settings, progress) {
  args <- c(engine_args(problem, which(settings$active)), settings["metric"])
  native_square_targets(args, with_progress(problem$job, progress))
}

#' Give every target the pooled choice, with its own score there
#' @param scored From `score_pooled()`.
#' @inheritParams score_partition
#' @noRd
spread_pooled_choice <- function(problem, round, scored) {
  chosen <- scored$choices
  own <- scored
  if (!round$path) {
    round[c("gammas", "alphas", "path", "one_se")] <- list(
      round$gammas[, chosen$candidate, drop = FALSE], chosen$alpha, TRUE, FALSE
    )
    own <- score_targets(problem, round)
  }
  row <- match(chosen$alpha, own$alphas)
  scored$choices <- lapply(chosen, rep, problem$targets$count)
  scored$choices$score <- own$path[row, ]
  scored$choices$error <- own$errors[row, ]
  scored
}

#' The adaptive search's round for one choice by all targets: the few candidates that their
#' likelihood favours, equal weights, and the spaces that do best alone
#' @inheritParams score_partition
#' @noRd
pooled_shortlist <- function(problem, round) {
  reducers <- list(alphas = take_first, start = take_first, sums = add_up)
  pooled <- across_targets(problem, pool_partition, round, NULL, reducers = reducers)
  pooled$shares <- round$adaptive$shares
  proposal <- native_propose_pooled(pooled, problem$job)
  round[c("gammas", "alphas", "search")] <- list(
    round$gammas[, sort(union(1L, proposal$candidates)), drop = FALSE], proposal$alphas, "grid"
  )
  round
}

#' @inheritParams score_partition
#' @noRd
pool_partition <- function(problem, round, progress) {
  native_pool_steps(c(engine_args(problem), round), with_progress(problem$job, progress))
}

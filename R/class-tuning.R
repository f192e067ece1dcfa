# What a classifier adds to the steps of an estimator. The engine scores one target at a time, so an
# accuracy is computed from its held-out predictions of all classes.

#' @param problem A problem.
#' @param selection A selection at the penalties that the user gave.
#' @noRd
check_shared_penalty <- function(problem, selection) {
  if (!is.null(problem$targets$classifier) && any(selection$deltas != selection$deltas[, 1])) {
    abort_with_class("alpha", c(
      "With a factor {.arg y}, the penalty must be the same for all classes.",
      i = "Give one value for each space."
    ))
  }
}

#' Validate all classes at each of several penalties
#' @param problem A classifier's problem, with a design and splits.
#' @param penalties Penalties with a `candidate` and an `alpha` for each setting to validate.
#' @param summarise A function of a setting's held-out labels and of its error per class.
#' @return A list of its result for each setting.
#' @noRd
validate_classes <- function(problem, penalties, summarise) {
  targets <- problem$targets
  problem <- for_validation(problem)
  doubles_each <- 2 * length(problem$weights) * targets$count
  blocks <- memory_blocks(seq_along(penalties$alpha), doubles_each, problem$job$memory)
  unlist(recursive = FALSE, lapply(blocks, function(block) {
    # With a copy of the targets for each alpha, one call shares the decompositions among them.
    settings <- rep(block, each = targets$count)
    copies <- slice_targets(problem, rep(seq_len(targets$count), length(block)))
    request <- new_validation_request(
      subset_penalties(penalties, settings), rep(TRUE, length(settings)),
      predictions = TRUE
    )
    found <- validate_partition(copies, request, NULL)
    lapply(unname(split(seq_along(settings), settings)), function(columns) {
      scores <- with_names(found$predictions[, columns, drop = FALSE], NULL, targets$names)
      summarise(decode_scores(scores, targets$classifier$labels), found$errors[columns])
    })
  }))
}

#' The held-out labels at one setting
#' @param index An integer: the setting among `penalties`.
#' @inheritParams validate_classes
#' @noRd
predict_held_out_classes <- function(problem, penalties, index) {
  validate_classes(problem, subset_penalties(penalties, index), \(labels, errors) labels)[[1]]
}

#' Choose again among a search's candidates and alphas, by the classifier's accuracy
#' @param problem A classifier's problem, with a design and splits.
#' @param result The selection of a search by squared error.
#' @param one_se A flag.
#' @return A selection, with no coefficients.
#' @noRd
select_by_accuracy <- function(problem, result, one_se) {
  labels <- problem$targets$classifier$labels
  score_rows <- function(rows, predicted) {
    confusion <- tabulate_confusion(labels[rows], predicted[rows], problem$weights[rows])
    score_confusion(confusion, problem$targets$classifier$metric)
  }
  alphas <- result$alphas
  gammas <- result$penalties$candidates
  grid <- list(
    candidates = gammas, candidate = rep(seq_len(ncol(gammas)), each = length(alphas)),
    alpha = rep(alphas, ncol(gammas))
  )
  problem <- separate_dominant(problem, gammas, alpha = 0)
  found <- validate_classes(problem, grid, function(predicted, errors) {
    list(score = score_rows(seq_along(labels), predicted), errors = errors)
  })
  scores <- vapply(found, `[[`, 0, "score")
  errors <- vapply(found, function(setting) sum(setting$errors), 0)
  # Later digits are rounding error, which must not break a tie.
  digits <- 10
  best <- order(-round(scores, digits), signif(errors, digits), -grid$alpha)[[1]]
  curve <- which(grid$candidate == grid$candidate[[best]])
  if (one_se) {
    sizes <- problem$splits$test_sizes
    tests <- split(problem$splits$test, rep(seq_along(sizes), sizes))
    by_split <- vapply(tests, score_rows, 0, predict_held_out_classes(problem, grid, best))
    threshold <- scores[[best]] - stats::sd(by_split) / sqrt(length(by_split))
    best <- max(best, curve[which(scores[curve] >= threshold)])
  }
  is_peak <- length(curve) > 1 && all(scores[[best]] > scores[setdiff(curve, best)], na.rm = TRUE)
  class_count <- problem$targets$count
  penalties <- subset_penalties(grid, rep(best, class_count))
  new_selection(
    penalty_deltas(penalties), penalties,
    divisors = if (problem$several) rep(1, class_count) else penalties$alpha,
    scores = rep(scores[[best]], class_count), errors = found[[best]]$errors,
    edges = rep(is_peak * ((best == max(curve)) - (best == min(curve))), class_count),
    alphas = alphas, path = if (!is.null(result$path)) matrix(scores, length(alphas), class_count),
    routes = result$routes
  )
}

#' Make a ridge fit of indicators a classifier
#' @param fit A ridge fit.
#' @param problem Its problem, with a design.
#' @noRd
new_classifier <- function(fit, problem) {
  labels <- problem$targets$classifier$labels
  predicted <- if (is.null(problem$splits)) {
    with_data <- set_fields(fit, x = problem$spaces, terms = problem$terms$matrix)
    scores <- predict_rows(fit, training_rows(with_data, "A fit"), seq_along(fit$observed))
    decode_scores(with_names(scores, NULL, fit$target_names), labels)
  } else if (is_stacked(fit)) {
    scores <- predict_parts_held_out(fit, problem, seq_along(fit$observed), NULL)
    decode_scores(with_names(scores, NULL, fit$target_names), labels)
  } else {
    predict_held_out_classes(problem, fit$penalties, 1L)
  }
  fit$confusion <- tabulate_confusion(labels, predicted, fit$weights, fit$target_names)
  fit$classes <- unname(labels[0])
  fit$class_means <- problem$targets$centre
  if (fit$control$keep_data) fit$labels <- labels
  metric <- problem$targets$classifier$metric
  if (is_class_metric(metric)) fit$tuning[c("metric", "is_partial")] <- list(metric, NULL)
  structure(fit, class = c("manyridge_classifier", class(fit)))
}

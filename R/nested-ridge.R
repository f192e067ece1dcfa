# Nested cross-validation of a ridge estimator. The estimator is given all rows, and a weight of 0
# takes an outer fold out of everything that it learns, so no input has to be cut or copied.

#' @param fit_fold A function of an outer fold and a `ridge_control()` that gives a ridge fit.
#' @param inputs A named list of what the user gave.
#' @param outer What the user gave.
#' @param control A `ridge_control()`.
#' @param progress `NULL` or a function.
#' @param points `NULL`, or a list of each fold's `inducing_rows()` from an earlier run.
#' @param is_default A flag: did the user leave `outer` out?
#' @noRd
nest_ridge <- function(fit_fold, inputs, outer, control, progress, points = NULL,
                       is_default = FALSE) {
  design <- outer_design(outer, inputs)
  n <- length(design$weights)
  count <- outer_count(design)
  times <- tabulate(unlist(list_test_rows(design)), n)
  work <- sum(count_training_rows(design)^2)
  fold <- new_outer_fold(tempfile("manyridge", tempdir(check = TRUE)), work > n^2)
  on.exit(unlink(fold$scratch))
  inner <- set_fields(control, progress = FALSE, keep_data = TRUE)
  predictions <- NULL
  probes <- choose_probe_rows(design, inputs[["covariates"]])
  folds <- vector("list", count)
  for (number in seq_len(count)) {
    rows <- outer_rows(design, number)
    test <- rows$test
    fold <- set_fields(
      fold,
      uses = tabulate(rows$train, n), test = c(test, probes), cross = list(),
      points = points[[number]],
      progress = progress_span(progress, (number - 1) / count, number / count)
    )
    fit <- in_outer_fold(number, design, fit_fold(fold, inner))
    fold <- fit$fold
    held <- held_out_rows(fit, fold, inputs[["covariates"]], seq_along(test))
    targets <- seq_along(fit$observed)
    if (number == 1) predictions <- blank_predictions(fit, times)
    doubles_each <- 3 * length(test) + fit$coefs$dim[[1]]
    for (block in memory_blocks(targets, doubles_each, get_working_memory(control))) {
      values <- predict_rows(held$fit, held$rows, block)
      values <- with_training_means(values, held$lost, block, fold$targets$centre[block])
      if (any(times[test] > 1)) values <- predictions[test, block] + values / times[test]
      predictions[test, block] <- values
      values <- NULL
      if (length(block) < length(targets)) free_spent_blocks(doubles_each * length(block))
    }
    folds[[number]] <- list(
      alpha = fit$alpha, cv_score = fit[["cv_score"]], lost = held$lost,
      inducing = fit[["inducing"]],
      scales = compute_prediction_scales(fit, fold, inputs[["covariates"]], length(probes)),
      routes = c(fit$routes, if (any(lengths(fold$cross) > 0)) "shared_grams")
    )
    fit <- held <- NULL
    if (!is.null(progress)) progress(number / count)
  }
  result <- new_nested(design, folds, inputs, control)
  if (is_default) {
    terms <- held_out_terms(result, times > 0)
    check_default_folds(design$splits, "outer", fold$input$spaces, fold$targets, terms)
  }
  result$intercept <- inputs[["intercept"]]
  result$scales <- do.call(rbind, lapply(folds, `[[`, "scales"))
  # From these, partition_variance() makes the result again for some of its spaces.
  given <- list(input = fold$input, outer = outer, args = inputs[-(1:2)])
  given$points <- lapply(folds, `[[`, "inducing")
  if (control$keep_data) result$given <- given
  nested_ridge_result(result, predictions, folds, fold$targets)
}

#' A matrix of rows by targets, of 0 where there will be a prediction and `NA` elsewhere
#' @param fit A ridge fit.
#' @param times An integer vector: how many splits hold each row out.
#' @noRd
blank_predictions <- function(fit, times) {
  count <- length(fit$observed)
  check_size(0, as.double(length(times)) * count, "Give fewer targets at a time.")
  names <- list(fit$row_names, fit$target_names)
  values <- ifelse(times > 0, 0, NA_real_)
  matrix(values, length(times), count, dimnames = if (any(lengths(names) > 0)) names)
}

#' @param result From `new_nested()`.
#' @param predictions A matrix of rows by targets.
#' @param folds A list with a list per fold, which has its `lost` directions.
#' @param targets From `survey_targets()`.
#' @noRd
nested_ridge_result <- function(result, predictions, folds, targets) {
  result[c("predictions", "lost", "y")] <- list(
    predictions, lapply(folds, `[[`, "lost"), targets$store
  )
  class(result) <- "manyridge_nested"
  has_covariates <- length(result$covariates) > 0
  result$score <- nested_scores(result, "r2", partial = has_covariates)
  if (has_covariates) result$whole_score <- nested_scores(result, "r2", partial = FALSE)
  result["y"] <- list(if (result$control$keep_data) {
    # A big.matrix in memory would not outlast the session, so it is copied.
    lasting_store(targets$store) %||%
      as_store(read_store(targets$store, seq_len(targets$count)), "y")
  })
  labels <- targets$classifier$labels
  if (is.null(labels)) result else new_nested_classifier(result, labels)
}

#' What predicts an outer fold
#' @param fit The ridge fit of its training rows.
#' @param fold The outer fold that the fit returned.
#' @param covariates `NULL`, or what the user gave for all rows.
#' @param positions An integer vector: the elements of `fold$test` to predict.
#' @return A list: the `fit` and the `rows` for `predict_rows()`, and as `lost` the non-estimable
#'   directions. Those
#'   are a list of `sets`, matrices of the fold's rows by what its training rows could not estimate,
#'   and the number of each target's `set`.
#' @noRd
held_out_rows <- function(fit, fold, covariates, positions) {
  test <- fold$test[positions]
  spaces <- fit[["x"]]
  # A dominant column has its own coefficients, and it makes a Gram matrix ill-conditioned.
  shared <- if (is.null(fit$dominant)) which(lengths(fold$cross) > 0)
  for (s in setdiff(seq_along(spaces), shared)) {
    spaces[[s]] <- spaces[[s]][test, , drop = FALSE]
  }
  for (s in shared) {
    spaces[[s]] <- fold$cross[[s]][positions, , drop = FALSE]
    fit$x[[s]] <- fold$grams[[s]]
    fit$kernels[[s]] <- as_precomputed(fit$kernels[[s]], length(fold$uses))
  }
  covariates <- covariate_rows(covariates, test)
  terms <- new_terms(fit, covariates, matrix(0, length(test), 0), scoring = TRUE)
  lost <- list(sets = list(terms$new_levels), set = rep(1L, length(fit$observed)))
  for (unknown in unknown_terms(fit, terms$matrix, seq_along(fit$observed))) {
    values <- replace(unknown$values, is.na(unknown$values), 0)
    lost$sets <- c(lost$sets, list(cbind(terms$new_levels, values)))
    lost$set[unknown$at] <- length(lost$sets)
  }
  rows <- list(spaces = spaces, terms = terms$matrix, new_levels = terms$new_levels)
  list(fit = fit, rows = rows, lost = lost)
}

#' Predictions that equal the training mean in the non-estimable directions
#' @param values A matrix of a fold's rows by `targets`.
#' @param lost From `held_out_rows()`.
#' @param targets An integer vector.
#' @param means A double vector, one for each of them.
#' @noRd
with_training_means <- function(values, lost, targets, means) {
  for (at in split(seq_along(targets), lost$set[targets])) {
    directions <- lost$sets[[lost$set[[targets[[at[[1]]]]]]]]
    if (ncol(directions) == 0) next
    excess <- values[, at, drop = FALSE] - rep(means[at], each = nrow(values))
    values[, at] <- values[, at] - qr.fitted(qr(directions), replace(excess, is.na(excess), 0))
  }
  values
}

#' Per target, the standard deviation of the spaces' part on the probe rows; `NULL` without any
#' @param probe_count An integer: the number of probe rows, which end `fold$test`.
#' @inheritParams held_out_rows
#' @noRd
compute_prediction_scales <- function(fit, fold, covariates, probe_count) {
  if (probe_count == 0) {
    return(NULL)
  }
  held <- held_out_rows(fit, fold, covariates, utils::tail(seq_along(fold$test), probe_count))
  held$rows$terms[] <- 0
  by_blocks(fit, seq_along(fit$observed), 2 * probe_count, function(block) {
    centred <- scale(predict_rows(held$fit, held$rows, block), scale = FALSE)
    rbind(sqrt(colMeans(centred^2, na.rm = TRUE)))
  })[1, ]
}

# The permutation test of a classifier. The count of correct rows is the inner product of the
# indicators of predicted and observed classes. So each row's indicators go end to end in one long
# target, whose blocks are as many times longer, and the test of regression applies to that.

#' @rdname classifier
#' @export
permutation_test.manyridge_classifier <- function(fit, newdata, y, block, n = NULL, # nolint
                                                  runs = NULL, covariates = NULL, ...,
                                                  cluster = NULL, metric = "accuracy") {
  check_no_dots(...)
  test <- classify_test_set(fit, newdata, y, covariates, runs = runs, cluster = cluster)
  check_new_rows(fit, test$rows, test$observed)
  terms <- exclude_covariates(test$rows, fit)$new_levels
  evidence <- if (!is.null(fit$coding)) test$scores
  design <- list(runs = runs, cluster = cluster, terms = terms, arg = "newdata")
  permute_classes(test$predicted, test$labels, evidence, metric, design, block, n, fit$control)
}

#' @rdname classifier
#' @export
permutation_test.factor <- function(fit, y, block, n = NULL, runs = NULL, ..., # nolint
                                    cluster = NULL, metric = "accuracy") {
  check_no_dots(...)
  check_given(c(y = missing(y)))
  labels <- as_test_labels(y, levels(fit), cbind(fit), "fit")
  check_same_samples(list(fit = fit, y = y, runs = runs, cluster = cluster), length(fit))
  design <- list(runs = runs, cluster = cluster, arg = "fit")
  permute_classes(fit, labels, NULL, metric, design, block, n, ridge_control())
}

#' @rdname classifier
#' @export
permutation_test.manyridge_nested_classifier <- function(fit, block, n = NULL, runs = NULL, ..., # nolint
                                                         cluster = NULL, metric = "accuracy") {
  check_no_dots(...)
  predicted <- fit$predicted_classes
  classes <- colnames(fit$predictions)
  indicators <- nested_observed(fit, seq_along(classes))
  labels <- decode_scores(indicators, predicted)
  is_used <- fit$weights > 0
  runs <- fill_unused_labels(runs, is_used)
  nested <- plan_nested_shuffles(fit, block, runs, fill_unused_labels(cluster, is_used))
  evidence <- if (length(fit$covariates) == 0) {
    encode_indicators(predicted, classes)
  } else if (is.null(nested$cluster)) {
    nested$net(fit$predictions)
  } else {
    align_fold_predictions(fit, seq_along(classes), indicators, fit$covariates)
  }
  design <- c(nested[c("cluster", "terms", "widen")], list(runs = nested$shuffle$runs, arg = "x"))
  evidence <- centred_in_stretches(evidence, nested$shuffle)
  table <- permute_classes(predicted, labels, evidence, metric, design, block, n, fit$control)
  replace(table, "score", model_score(fit, metric))
}

#' Labels of runs or clusters in which rows that are not tested may be `NA`
#' @param groups `NULL`, or what the user gave.
#' @param is_used A logical vector, one per row.
#' @noRd
fill_unused_labels <- function(groups, is_used) {
  groups <- plain_labels(groups)
  if (!is.atomic(groups) || length(groups) != length(is_used)) {
    return(groups)
  }
  replace(groups, is.na(groups) & !is_used, groups[!is.na(groups)][1])
}

#' The one row of a classifier's `permutation_test()`
#' @param predicted,labels Factors.
#' @param evidence `NULL` for the indicators of `predicted`, or a matrix of rows by classes, with
#'   column names, to compare with those of `labels`.
#' @param design A list of the `runs`, `cluster`, `terms` and `widen` of `new_permutations()`, each
#'   of which may be `NULL`, and its `arg`.
#' @param metric,block,n What the user gave.
#' @param control A `ridge_control()`.
#' @noRd
permute_classes <- function(predicted, labels, evidence, metric, design, block, n, control) {
  metric <- check_choice(metric, class_metrics, "metric")
  is_used <- !is.na(predicted) & !is.na(labels)
  if (!any(is_used)) abort_with_class("missing", "No row has both a label and a prediction.")
  subset_groups <- function(arg) {
    if (!is.null(design[[arg]])) {
      groups <- fill_unused_labels(design[[arg]], is_used)
      get_run_numbers(as_runs(groups, length(labels), design$arg, arg))[is_used]
    }
  }
  terms <- cbind(matrix(0, length(labels), 0), design$terms)[is_used, , drop = FALSE]
  plan <- new_permutations(
    block, n, subset_groups("runs"), terms, "fdr",
    widen = design$widen %||% 1, cluster = subset_groups("cluster")
  )
  evidence <- evidence %||% encode_indicators(predicted, levels(predicted))
  observed <- encode_indicators(labels[is_used], colnames(evidence))
  if (metric == "balanced_accuracy") observed <- sweep(observed, 2, pmax(colSums(observed), 1), `/`)
  views <- list(evidence[is_used, , drop = FALSE], observed)
  if (!is.null(plan$bins)) {
    # Bins are standardised class by class, which would change the weight of each class.
    restore_scale <- function(binned, values) sweep(binned, 2, apply(values, 2, stats::sd), `*`)
    views <- Map(restore_scale, average_in_bins(views, plan$bins), views)
  }
  stacked <- stack_classes(plan, views)
  score <- score_confusion(tabulate_confusion(labels, predicted, is_used + 0), metric)
  permute_targets(stacked$plan, metric, \(columns) stacked$views, \(views, columns) score, control)
}

#' A list of the `plan` and the `views` in which each row's classes are consecutive rows
#' @param plan From `new_permutations()`.
#' @param views A list of matrices of its rows, or its bins, by classes.
#' @noRd
stack_classes <- function(plan, views) {
  # A smaller value, relative to the largest, is the rounding error of a mean.
  min_fraction <- 1e-12
  class_count <- ncol(views[[1]])
  run <- get_run_numbers(plan$runs)
  offsets <- stats::ave(run, run, FUN = seq_along) - 1
  is_leftover <- offsets %/% plan$block == plan$runs$sizes[run] %/% plan$block
  # Centring among the rows that can be exchanged makes the statistic's mean under permutation 0,
  # which is the point that `widen` scales from.
  cells <- paste(run, offsets %% plan$block, is_leftover)
  cells <- match(cells, unique(cells))
  centre <- function(values) {
    centred <- values - (rowsum(values, cells) / tabulate(cells))[cells, , drop = FALSE]
    centred * (abs(centred) > min_fraction * abs(values))
  }
  covariates <- centre(plan$covariates)
  covariates <- covariates[, colSums(covariates != 0) > 0, drop = FALSE]
  check_size(0, 3 * length(covariates) * class_count^2, "Use fewer covariates or classes.")
  stacked_runs <- rep(run, each = class_count)
  list(
    plan = set_fields(
      plan,
      block = plan$block * class_count, runs = as_runs(stacked_runs, length(stacked_runs), "x"),
      covariates = kronecker(covariates, diag(class_count)), bins = NULL
    ),
    views = lapply(views, function(values) cbind(c(t(centre(values)))))
  )
}

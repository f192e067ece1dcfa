# A factor as `y`: its indicator targets and stratified folds, and the way back from scores to
# classes. `labels` is always a factor with an element per row.

class_metrics <- c("accuracy", "balanced_accuracy")

#' The factor in `y`, or `NULL` if `y` is not one
#' @param y Any object.
#' @param model A string, the name of the estimator that is given it.
#' @noRd
extract_labels <- function(y, model = "") {
  is_column <- is.data.frame(y) && length(y) == 1
  labels <- unwrap_factor(if (is_column) y[[1]] else y)
  if (!is.factor(labels) || NCOL(labels) > 1) {
    return(NULL)
  }
  if (model == "ridge_reml") {
    abort_with_class("type", c(
      "{.fn {model}} needs a numeric {.arg y}, not a factor.",
      i = "To classify, use {.fn ridge_cv} or {.fn group_ridge_cv}."
    ))
  }
  if (anyNA(levels(labels))) {
    abort_with_class("missing", c(
      "{.arg y} has NA among its levels.",
      i = "Name that level to make it a class, or use {.code factor(y)} to leave its rows out."
    ))
  }
  structure(
    as.integer(labels),
    names = own_copy(if (is_column) given_row_names(y) else names(y)),
    levels = own_copy(levels(labels)), class = c(if (is.ordered(labels)) "ordered", "factor")
  )
}

#' A matrix of rows by classes, of 0 and 1; `NA` in a row with no label
#' @param labels A factor.
#' @param classes A character vector.
#' @noRd
encode_indicators <- function(labels, classes) {
  check_size(0, as.double(length(labels)) * length(classes), "Use fewer classes in {.arg y}.")
  columns <- match(levels(labels), classes, nomatch = 0L)[labels]
  with_names(outer(columns, seq_along(classes), `==`) + 0, names(labels), classes)
}

#' The class with the highest score in each row, and the first of any that tie
#' @param scores A matrix of rows by classes, with column names.
#' @param prototype A factor with the levels of the result.
#' @noRd
decode_scores <- function(scores, prototype) {
  classes <- colnames(scores)[max.col(scores, "first")]
  labels <- factor(classes, levels(prototype), ordered = is.ordered(prototype))
  stats::setNames(labels, rownames(scores))
}

#' `as_targets()` for an estimator. A factor gets a target for each level that a row of positive
#' weight has, and the field `classifier`: the `labels`, and the `metric` that the user gave.
#' @param labels From `extract_labels()`.
#' @param weights From `as_estimator_weights()`.
#' @param arguments From `get_supplied_arguments()`.
#' @inheritParams as_targets
#' @noRd
as_estimator_targets <- function(y, labels, x, x_arg, weights, arguments) {
  if (is.null(labels)) {
    return(as_targets(y, x, x_arg))
  }
  conflicts <- vapply(arguments[names(arguments) %in% c("per_target", "multitask")], isTRUE, NA)
  if (any(conflicts)) {
    abort_with_class("argument", c(
      "{.arg {names(which(conflicts))}} cannot be {.code TRUE} with a factor {.arg y}.",
      i = "All classes share one penalty, so that their scores can be compared."
    ))
  }
  classes <- levels(droplevels(labels[weights > 0]))
  targets <- as_targets(encode_indicators(labels, classes), x, x_arg)
  c(targets, list(classifier = list(labels = labels, metric = arguments[["metric"]])))
}

#' `as_weights()` for an estimator. A row with no label gets 0, even if its weight is `NA`.
#' @param labels From `extract_labels()`.
#' @inheritParams as_weights
#' @noRd
as_estimator_weights <- function(weights, labels, x, x_arg) {
  if (is.null(labels)) {
    return(as_weights(weights, x, x_arg))
  }
  check_same_rows(cbind(labels), "y", x, x_arg)
  if (is_number_vector(weights)) weights[is.na(weights) & is.na(labels[seq_along(weights)])] <- 0
  weights <- replace(as_weights(weights, x, x_arg), is.na(labels), 0)
  class_count <- length(unique(labels[weights > 0]))
  if (class_count < 2) {
    abort_with_class("shape", paste(
      "A factor {.arg y} needs at least 2 classes among the rows of positive weight,",
      "but it has {class_count}."
    ))
  }
  weights
}

#' Fold numbers that divide each class into contiguous parts of nearly equal size
#' @param labels A vector with no `NA`.
#' @param fold_count An integer.
#' @noRd
stratify_folds <- function(labels, fold_count) {
  # Classes go in order of appearance, so that the order of the levels does not change the folds.
  classes <- first_indices(as.integer(labels))
  folds <- rep_len(seq_len(fold_count), length(labels))
  folds[order(sort(classes), folds)][order(order(classes))]
}

#' @param metric Any object.
#' @noRd
is_class_metric <- function(metric) rlang::is_string(metric, class_metrics)

#' The labels of held-out rows, which may come as any vector, and are matched by their text
#' @param classes A character vector: those that can be predicted.
#' @inheritParams as_targets
#' @noRd
as_test_labels <- function(y, classes, x, x_arg) {
  labels <- extract_labels(y) %||% plain_labels(y)
  if (!is.atomic(labels) || NCOL(labels) > 1) {
    abort_with_class("type", "{.arg y} must be a factor or a vector of labels, not {describe(y)}.")
  }
  labels <- as.factor(labels)
  check_same_rows(cbind(labels), "y", x, x_arg)
  if (!any(labels %in% classes)) {
    abort_with_class("names", "No label of {.arg y} is among the classes {.val {classes}}.")
  }
  labels
}

#' @param fit Any object.
#' @noRd
is_classifier <- function(fit) {
  inherits(fit, c("manyridge_classifier", "manyridge_nested_classifier"))
}

#' Reject a classifier where a result assumes a continuous target
#' @param what A string: what the user asked for.
#' @inheritParams is_classifier
#' @noRd
check_not_classifier <- function(fit, what) {
  if (is_classifier(fit)) {
    abort_with_class("unsupported", c(
      "{what} is not defined for a classifier: it assumes a continuous {.arg y}.",
      i = "See {.code ?classifier} for the methods of a fit to a factor."
    ))
  }
}

#' Predictions of the `type` that the user asked for
#' @param scores An expression for the numeric predictions.
#' @param type What the user gave.
#' @param fit A ridge fit.
#' @noRd
convert_scores <- function(scores, type, fit) {
  types <- c(if (is_classifier(fit)) "class", "response")
  if (check_choice(type %||% types, types, "type") == "response") {
    return(scores)
  }
  if (!is.matrix(scores) || !setequal(colnames(scores), fit$target_names)) {
    abort_with_class(
      "argument", "{.arg split} and {.arg targets} need {.code type = \"response\"}."
    )
  }
  decode_scores(scores, fit$classes)
}

#' The metric of the engine's search: squared error, unless the user gave another that it knows
#' @param classifier The field of `as_estimator_targets()`.
#' @param search What the user gave.
#' @noRd
choose_engine_metric <- function(classifier, search) {
  if (!is_class_metric(classifier$metric)) {
    return(classifier$metric %||% "neg_mse")
  }
  if (inherits(search, "manyridge_search") && search$kind == "gradient") {
    abort_with_class("argument", c(
      "{.fn search_gradient} needs a smooth {.arg metric}, and {.val {classifier$metric}} is not.",
      i = "Leave {.arg metric} out to tune by squared error, or use another search."
    ))
  }
  "neg_mse"
}

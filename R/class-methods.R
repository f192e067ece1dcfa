#' Ridge classifiers
#'
#' With a factor as `y`, a `_fit` or `_cv` ridge estimator regresses an indicator (0 or 1) of each
#' class, with one penalty for all, and predicts the class with the highest score. Of tied classes
#' it takes the first level. The scores are not probabilities. [ridge_reml()] takes no factor.
#'
#' # Labels
#'
#' | `y` has | result |
#' | --- | --- |
#' | `NA` | the row gets a weight of 0 |
#' | a level in no row of positive weight | it has no score, but stays a level of the predictions |
#' | a class that a training fold lacks | its held-out rows count as errors |
#' | in new rows, a class that the fit lacks | those rows count as errors |
#' | ordered levels | predictions are ordered too; the fit does not use the order |
#'
#' `y` can be a data frame of one factor. Logical values and numbers are regression targets, and
#' text is rejected: convert them with [factor()]. The labels of new rows can be any vector.
#'
#' # Tuning
#'
#' A number as `cv`, or as `outer` in [nested_cv()], gives stratified folds: each class is cut into
#' that many contiguous parts. For rows that share a subject or a run, give those as fold labels.
#'
#' The default `metric` is `"neg_mse"`, the squared error of all indicators. `"accuracy"` is the
#' weighted fraction of correct rows, and `"balanced_accuracy"` its mean over the observed classes.
#' They score all rows of [cv_predict()] together, and the squared error breaks their ties. They
#' choose among the candidates of any search but [search_gradient()]. Other metrics are averaged
#' over the indicators. For classes of unequal size, `weights = 1 / table(y)[y]` gives each the
#' same total weight.
#'
#' # Tests
#'
#' [permutation_test()] gives one row, whose `score` is the `metric` and whose statistic is that
#' accuracy too. Rows with no label are dropped before the blocks are cut. If labels come in blocks,
#' as in a block design, give their length as `block` or their identity as `cluster`, and `runs`.
#' Subjects go in `cluster` if each has one label, and in `runs` if each has several.
#' With covariates, the accuracy includes what they predict, but the test asks whether the features
#' add to them: its statistic is the correlation of scores and indicators, net of the covariates.
#'
#' # Other methods
#'
#' [coef()], [residuals()] and [tidy()] treat each indicator as a target. `print()`, `summary()` and
#' `plot()` show the confusion matrix. Standard errors, `sd = TRUE`, [sigma()], [reliability()],
#' [impute_targets()], [compare_fits()] and [partition_variance()] assume a continuous target, and
#' raise `manyridge_error_unsupported`.
#'
#' @param object,fit,x A classifier. `fit` can also be its [nested_cv()], or a predicted factor.
#' @param newdata,covariates New rows, as for [predict()][predict.manyridge_fit].
#' @param type `"class"` for a factor, or `"response"` for the scores, as rows by classes.
#' @param y The labels of the new rows.
#' @param metric `"accuracy"` or `"balanced_accuracy"`. [model_score()] of a model also takes those
#'   of regression, and then gives a score per indicator.
#' @param weights `NULL`, or a number that is not negative for each new row.
#' @param block,n,runs,cluster As for [permutation_test()].
#' @param ... For `predict()` and `fitted()`, the arguments of [predict.manyridge_fit()]; `split`
#'   and `targets` need `type = "response"`. For a regression `metric`, those of [model_score()].
#' @return A classifier is a [ridge fit][manyridge_fit] of class `manyridge_classifier`. Its
#'   `confusion` is a table of summed row weights, observed by predicted class: of the held-out
#'   rows after a `_cv` estimator, and otherwise of the training rows.
#'
#'   Its [nested_cv()] has the outer folds' `confusion`, their accuracy as `score`, a factor of
#'   `predicted_classes`, and the scores as `predictions`. `tidy()` gives each class's accuracy.
#' @name classifier
#' @examples
#' fit <- ridge_cv(iris[1:4], iris$Species)
#' fit
#' predict(fit, iris[c(1, 51, 101), ])
#' predict(fit, iris[c(1, 51, 101), ], type = "response")
#'
#' nested <- nested_cv(kernel_ridge_cv, iris[1:4], iris$Species, kernel = rbf_kernel())
#' model_score(nested, "balanced_accuracy")
#' permutation_test(nested, block = 1)
NULL

#' @rdname classifier
#' @export
predict.manyridge_classifier <- function(object, newdata, ..., type = c("class", "response")) {
  convert_scores(predict.manyridge_fit(object, newdata, ...), type, object)
}

#' @rdname classifier
#' @export
fitted.manyridge_classifier <- function(object, ..., type = c("class", "response")) {
  training_rows(object, "`fitted()`")
  predict(object, ..., type = type)
}

#' `new_test_set()` of a classifier, with the observed `labels`, the `scores` and the `predicted`
#' labels. Where training could not estimate a covariate, the scores have the training means.
#' @inheritParams new_test_set
#' @noRd
classify_test_set <- function(fit, newdata, y, covariates, ...) {
  check_given(c(newdata = missing(newdata), y = missing(y)))
  test <- new_test_set(fit, newdata, y, covariates, ...)
  source <- new_fit_source(fit, test$rows)
  no_directions <- matrix(0, nrow(test$x), 0)
  scores <- map_by_directions(list(source), seq_len(source$count), no_directions, \(at, unseen) {
    lost <- list(sets = list(unseen), set = rep(1L, source$count))
    with_training_means(source$predicted(at), lost, at, fit$class_means[at])
  })
  colnames(scores) <- fit$target_names
  labels <- as_test_labels(y, fit$target_names, test$x, "newdata")
  c(test, list(labels = labels, scores = scores, predicted = decode_scores(scores, fit$classes)))
}

#' @rdname classifier
#' @export
model_score.manyridge_classifier <- function(fit, newdata, y, metric = "accuracy", ..., # nolint
                                             covariates = NULL, weights = NULL) {
  if (!is_class_metric(metric)) {
    return(NextMethod())
  }
  check_no_dots(...)
  test <- classify_test_set(fit, newdata, y, covariates, weights = weights)
  weights <- as_weights(weights, test$x, "newdata")
  score_confusion(tabulate_confusion(test$labels, test$predicted, weights), metric)
}

#' @rdname classifier
#' @export
model_score.factor <- function(fit, y, metric = "accuracy", ..., weights = NULL) { # nolint
  check_no_dots(...)
  check_given(c(y = missing(y)))
  labels <- as_test_labels(y, levels(fit), cbind(fit), "fit")
  confusion <- tabulate_confusion(labels, fit, as_weights(weights, cbind(fit), "fit"))
  score_confusion(confusion, check_choice(metric, class_metrics, "metric"))
}

#' @rdname classifier
#' @export
model_score.manyridge_nested_classifier <- function(fit, metric = "accuracy", ...) { # nolint
  if (!is_class_metric(metric)) {
    # The method for regression would take the stored accuracy for its R2.
    return(model_score.manyridge_nested(set_fields(fit, score = NULL), metric, ...))
  }
  check_no_dots(...)
  score_confusion(fit$confusion, metric)
}

#' @rdname classifier
#' @export
tidy.manyridge_nested_classifier <- function(x, ...) {
  recalls <- compute_recalls(x$confusion)
  data.frame(target = rownames(x$confusion), score = unname(recalls), cv_score = unname(x$cv_score))
}

#' @export
summary.manyridge_nested_classifier <- function(object, ...) object

#' @export
plot.manyridge_nested_classifier <- function(x, ...) {
  check_no_dots(...)
  draw_confusion(x$confusion, "Outer folds")
  invisible(x)
}

#' The confusion panel of `plot()`: of any new rows, or else the stored one
#' @param fit A classifier.
#' @param newdata,y,covariates `NULL`, or what the user gave.
#' @noRd
plot_confusion <- function(fit, newdata, y, covariates) {
  if (is.null(newdata)) {
    return(draw_confusion(fit$confusion, paste(describe_confusion_rows(fit), "rows")))
  }
  test <- classify_test_set(fit, newdata, y, covariates)
  weights <- rep(1, length(test$labels))
  confusion <- tabulate_confusion(test$labels, test$predicted, weights, fit$target_names)
  draw_confusion(confusion, "New rows")
}

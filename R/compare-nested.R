# compare_fits() and partition_variance() for results of nested_cv(), whose held-out rows are the
# outer folds.

#' @rdname compare_fits
#' @export
compare_fits.manyridge_nested <- function(fit, baseline, block, ..., # nolint: object_name_linter.
                                          runs = NULL, level = 0.95) {
  check_no_dots(...)
  check_given(c(baseline = missing(baseline), block = missing(block) || is.null(block)))
  if (is_nested_cca(fit)) abort_uncomparable(fit)
  if (!inherits(baseline, "manyridge_nested") || is_nested_cca(baseline)) {
    abort_with_class("argument", paste(
      "{.arg baseline} must be a ridge model's {.fn nested_cv} too,", "not {describe(baseline)}."
    ))
  }
  lapply(list(fit, baseline), check_not_classifier, "`compare_fits()`")
  level <- check_level(level)
  names <- colnames(fit$predictions)
  columns <- baseline_columns(
    colnames(baseline$predictions), ncol(baseline$predictions), names, ncol(fit$predictions)
  )
  check_same_outer_folds(fit, baseline, columns)
  comparison_table(
    nested_comparison(fit, block, runs), new_nested_source(fit),
    new_nested_source(baseline, columns), names, level
  )
}

#' Reject two results that did not predict the same values from the same training rows
#' @param fit,baseline Results of `nested_cv()`.
#' @param columns An integer vector: the baseline's number for each target.
#' @noRd
check_same_outer_folds <- function(fit, baseline, columns) {
  if (length(fit$weights) != length(baseline$weights) || !identical(fit$splits, baseline$splits)) {
    abort_with_class("cv", c(
      "{.arg fit} and {.arg baseline} do not have the same outer folds.",
      i = "Give both the same rows and the same {.arg outer}."
    ))
  }
  if (is.null(baseline[["y"]])) {
    return(invisible())
  }
  some <- evenly_spaced(length(columns), compared_columns)
  ours <- nested_observed(fit, some)
  if (!isTRUE(all.equal(c(ours), c(nested_observed(baseline, columns[some]))))) {
    abort_with_class("argument", "{.arg fit} and {.arg baseline} were not given the same {.arg y}.")
  }
}

#' The `new_comparison()` of the outer folds
#' @param result A `manyridge_nested`.
#' @param block,runs What the user gave.
#' @noRd
nested_comparison <- function(result, block, runs) {
  x <- result$predictions[, 0, drop = FALSE]
  check_same_samples(list(x = x, runs = runs), nrow(x))
  if (!is.null(block)) {
    # This rejects outer folds so short that a model could predict noise from its neighbours.
    shuffling_design(result, outer_groups(result), runs, block)
  }
  observed <- function(targets) nested_observed(result, targets)
  new_comparison(observed, x, "x", block, runs, result$weights, result$control)
}

#' A result of `nested_cv()` as a prediction source
#' @param columns An integer vector: the result's own number for each target.
#' @inheritParams nested_comparison
#' @noRd
new_nested_source <- function(result, columns = seq_len(ncol(result$predictions))) {
  ratio <- length(unique(result$splits$test)) / mean(count_training_rows(result))
  allowance <- training_allowance(ratio, trains_both_ways(result))
  folds <- seq_len(outer_count(result))
  c(get_fold_directions(result, folds, seq_along(result$weights), columns), list(
    predicted = function(targets) take_columns(result$predictions, columns[targets]),
    allowance = function(scored) allowance, count = length(columns), doubles = 0
  ))
}

#' @rdname partition_variance
#' @export
partition_variance.manyridge_nested <- function(fit, ..., # nolint: object_name, object_length.
                                                block = NULL, runs = NULL, level = 0.95) {
  check_no_dots(...)
  if (is_nested_cca(fit)) abort_uncomparable(fit)
  check_not_classifier(fit, "`partition_variance()`")
  level <- check_level(level)
  # This rejects a result that kept no data, or whose file has gone or been cut short.
  nested_observed(fit, ncol(fit$predictions))
  partition_table(
    nested_comparison(fit, block, runs), new_nested_source(fit),
    smaller = function(kept, progress) new_nested_source(smaller_nested(fit, kept, progress)),
    spaces = names(fit$given$input$spaces), has_covariates = length(fit$covariates) > 0,
    names = colnames(fit$predictions), level = if (!is.null(block)) level
  )
}

#' A result's targets as an estimator takes them. A file is attached anew, since a saved result has
#' only its description.
#' @param store A store.
#' @noRd
as_given_targets <- function(store) {
  if (store$kind != "file") {
    return(store$data)
  }
  rlang::check_installed("bigmemory")
  descriptor <- methods::getClass("big.matrix.descriptor", where = asNamespace("bigmemory"))
  bigmemory::attach.big.matrix(methods::new(descriptor, description = store$data), readonly = TRUE)
}

#' A space as an estimator takes it: the matrix itself, or the factor that it indicates
#' @param x A matrix.
#' @param kernel Its element of `space_kernels()`.
#' @noRd
as_given_space <- function(x, kernel) {
  levels <- kernel[["levels"]]
  if (is.null(levels)) x else factor(levels[indicated_levels(x)], levels)
}

#' The nested cross-validation of some spaces
#' @param kept An integer vector of spaces. With none, the model has only the unpenalised terms.
#' @param progress `NULL` or a function.
#' @inheritParams nested_comparison
#' @noRd
smaller_nested <- function(result, kept, progress) {
  given <- result$given
  args <- given$args
  # The estimators take only `alphas` by position, or by the start of its name.
  names(args)[startsWith("alphas", rlang::names2(args))] <- "alphas"
  estimator <- get(result$model, topenv())
  if (length(kept) == 0) {
    estimator <- ridge_cv
    x <- empty_space(length(result$weights))
    args <- c(args[names(args) %in% c("cv", "intercept", "covariates", "weights")], alphas = 1)
  } else {
    layout <- given$input$layout
    kernels <- space_kernels(args[["kernel"]] %||% linear_kernel(), layout)
    x <- Map(as_given_space, given$input$spaces[kept], kernels[kept])
    given_tuning <- smaller_tuning(
      list(alphas = args[["alphas"]], search = args[["search"]] %||% search_adaptive()),
      list(kernels = kernels, layout = layout),
      list(names = colnames(result$predictions), count = ncol(result$predictions)), kept
    )
    # A stack's grid is for each space alone, whatever the others.
    if (!is_stacked(result)) args[c("alphas", "search")] <- given_tuning
    args <- args[names(args) %in% setdiff(names(formals(estimator)), "groups")]
    if (!is.null(args[["kernel"]])) args$kernel <- kernels[kept]
    if (!is.null(args[["n_inducing"]])) {
      marked <- with_inducing_counts(kernels, args[["n_inducing"]], length(result$weights))
      args$n_inducing <- lapply(marked[kept], `[[`, "n_inducing")
    }
  }
  inputs <- c(list(x = x, y = as_given_targets(result[["y"]])), args)
  fit_fold <- function(fold, control) {
    rlang::exec(estimator, !!!inputs, .fold = fold, control = control)
  }
  # The whole model has given these warnings, but for the edge of the grid. Without the space that a
  # target needs, the largest alpha of any grid is rightly its best.
  repeated <- c("empty_target", "unscored_target", "indefinite", "grid_edge")
  suppressWarnings(
    # With other inducing points, a space would differ between the two models by chance.
    warning_once(nest_ridge(fit_fold, inputs, given$outer, result$control, progress, given$points)),
    classes = paste0("manyridge_warning_", repeated)
  )
}

# Nested cross-validation of Gaussian-process CCA, which is given each fold's training rows.

#' @param x,outer What the user gave.
#' @param args A list of the other arguments for `gp_cca_cv()`.
#' @param control A `ridge_control()`.
#' @param progress `NULL` or a function.
#' @param is_default A flag: did the user leave `outer` out?
#' @noRd
nest_cca <- function(x, args, outer, control, progress, is_default) {
  data <- as_views(x, new_job(control), args[["weights"]])
  design <- outer_design(outer, list(x = x, weights = data$weights))
  by_row <- args[names(args) %in% c("cv", "covariates", "weights")]
  check_same_samples(c(list(x = x), by_row), data$n)
  terms <- as_cca_terms(args[["covariates"]], data, new_job(control), args[["kernels"]])
  if (is.null(args[["kernels"]])) warn_of_symmetric(data, "kernels")
  linear <- truncate_basis(terms$matrix, 0)
  if (is_default) check_default_folds(design$splits, "outer", data$spaces, terms = linear)
  precomputed <- precomputed_views(args[["kernels"]], data)
  inner <- control
  inner$progress <- FALSE
  count <- outer_count(design)
  folds <- lapply(seq_len(count), function(number) {
    rows <- outer_rows(design, number)
    kept <- fitted_views(data, rows$train)
    views <- function(at) {
      Map(function(view, square) {
        if (square) view[at, rows$train, drop = FALSE] else view[at, , drop = FALSE]
      }, data$given[kept], precomputed[kept])
    }
    # The views stay out of the call, which an error would otherwise print.
    fit_fold <- function(...) gp_cca_cv(views(rows$train), ..., control = inner)
    cut <- cca_arguments_of(args, rows$train, kept, data)
    cut$covariates <- covariate_rows(terms$frame, rows$train)
    fit <- in_outer_fold(number, design, do.call(fit_fold, cut))
    if (!is.null(progress)) progress(number / count)
    covariates <- covariate_rows(terms$frame, rows$test)
    found <- project_views(
      fit, views(rows$test),
      covariates = covariates, weights = data$weights[rows$test]
    )
    test_terms <- new_cca_terms(fit, covariates, found[[1]], scoring = TRUE)
    scores <- lapply(data$given, function(view) NA * found[[1]])
    list(
      alpha = fit$alpha, cv_score = fit$cv_correlation, routes = fit$routes,
      rows = rows$test, scores = replace(scores, kept, found),
      terms = cbind(test_terms$matrix, test_terms$new_levels)
    )
  })
  result <- new_nested(design, folds, args, control)
  result$predictions <- first_scores(folds, data)
  result$basis_terms <- if (!is.null(terms$basis)) terms$matrix
  result$score <- rowMeans(fold_correlations(folds, "outer", terms$matrix, data$weights))
  class(result) <- c("manyridge_nested_cca", "manyridge_nested")
  result
}

#' Per view, a flag: do enough of the training rows have it?
#'
#' If fewer than two views are like that, all are kept, for `gp_cca_cv()` to reject.
#' @param data An `as_views()`.
#' @param rows An integer vector.
#' @noRd
fitted_views <- function(data, rows) {
  kept <- vapply(data$absent, function(absent) length(setdiff(rows, absent)) >= 2, NA)
  kept | sum(kept) < 2
}

#' Per view, a flag: is it a kernel matrix, whose columns are rows too?
#' @param kernels What the user gave to `gp_cca_cv()`.
#' @param data An `as_views()`.
#' @noRd
precomputed_views <- function(kernels, data) {
  found <- Reduce(`|`, lapply(candidate_kernels(kernels, data), function(candidate) {
    vapply(candidate$start(data$summaries), function(kernel) kernel$kind == "precomputed", NA)
  }))
  for (view in which(found)) check_gram(checked_view(data, view, TRUE), data$args[[view]])
  found
}

#' The arguments of `gp_cca_cv()`, cut to some of the rows and some of the views
#' @param rows An integer vector.
#' @param kept A `fitted_views()`.
#' @inheritParams nest_cca
#' @inheritParams precomputed_views
#' @noRd
cca_arguments_of <- function(args, rows, kept, data) {
  positions <- split(seq_along(rows), factor(rows, seq_len(data$n)))
  renumbered <- function(given) unlist(positions[given], use.names = FALSE)
  cv <- args[["cv"]]
  if (inherits(cv, "rset") || is_space_list(cv)) {
    splits <- as_splits(cv, data$n)
    cut <- lapply(seq_along(splits$test_sizes), function(i) {
      lapply(split_sides(splits, i, data$n), renumbered)
    })
    args$cv <- Filter(function(split) min(lengths(split)) > 0, cut)
  } else if (length(cv) > 1 || is.data.frame(cv)) {
    args$cv <- fold_numbers(plain_labels(cv), data$n, rows)
  }
  if (!is.null(args[["weights"]])) args$weights <- data$weights[rows]
  counts <- inducing_counts(args[["n_inducing"]], names(data$spaces), data$n, "view")
  args$n_inducing <- counts[kept]
  args$inducing <- Map(function(given, absent) {
    if (!is.null(given)) match(points_among(given, setdiff(rows, absent)), rows)
  }, as_inducing_rows(args[["inducing"]], data, counts), data$absent)[kept]
  if (!all(kept) && !is.null(args[["kernels"]])) {
    args$kernels <- lapply(candidate_kernels(args[["kernels"]], data), function(candidate) {
      candidate$start(data$summaries)[kept]
    })
  }
  args
}

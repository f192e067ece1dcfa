#' Ridge fits
#'
#' Every ridge estimator returns a list of class `manyridge_fit`. It holds only R values, so
#' [saveRDS()] keeps it whole; data and coefficients in files are kept as the files' paths.
#'
#' | element | contents |
#' | --- | --- |
#' | `alpha` | the penalty of each target; spaces by targets for the estimators of several spaces |
#' | `deltas` | spaces by targets, minus the logarithm of the penalties |
#' | `intercept` | per target; 0 if none was fitted |
#' | `cv_score`, `cv_mse` | per target, the validation `metric` and squared error where chosen |
#' | `alphas` | the grid, ascending. The default search may continue it downward for one space |
#' | `cv_path` | for one space, scores as `alphas` by targets; if large, to 1e-5 but at the best |
#' | `space_scores`, `space_weights` | after [stacked_ridge_cv()], spaces by targets |
#' | `inducing` | after `n_inducing`, a list by space of the points' row numbers |
#' | `format_version` | the layout of the list |
#'
#' With covariates, a validation \eqn{R^2} or correlation is partial, and is printed as such.
#'
#' With the other arguments alike, `weighted_kernel_ridge_fit(x, y, fit$deltas)` is the same model,
#' unless the fit is [multitask], stacked or multi-trait. The other elements are internal. A fit
#' stores the smaller of the primal and the dual coefficients, and [coef()][coef.manyridge_fit]
#' forms either.
#'
#' @seealso [predict()][predict.manyridge_fit], [model_score()], [cv_predict()],
#'   [summary()][summary.manyridge_fit], [tidy()][tidy.manyridge_fit],
#'   [logLik()][logLik.manyridge_fit], [update()][update.manyridge_fit].
#' @name manyridge_fit
NULL

#' @param problem A problem with a design.
#' @param result A selection, with its coefficients.
#' @param outputs `NULL`, or the named list of `tuning_fields()` or `reml_fields()`.
#' @noRd
new_ridge_fit <- function(problem, result, outputs = NULL) {
  targets <- problem$targets
  keep <- problem$control$keep_data
  empty <- targets$observed == 0
  deltas <- with_names(result$deltas, names(problem$kernels), targets$names)
  deltas[, empty] <- NA
  divisors <- replace(result$divisors, empty, NA)
  optional <- c(list(inducing = inducing_rows(problem$kernels), fold = problem$fold), outputs)
  optional <- c(optional, result[c("multitask", "stack")])
  fit <- list(
    format_version = fit_format_version, model = problem$model,
    alpha = if (problem$several) exp(-deltas) else stats::setNames(divisors, targets$names),
    deltas = deltas, intercept = NULL,
    coefs = fitted_coefs(problem, result$coefs),
    term_coefs = with_names(result$terms, term_names(problem$terms$matrix), NULL),
    penalties = result$penalties, divisors = divisors, primal = problem$primal,
    routes = unique(c(result$routes, problem$design$routes)),
    has_intercept = problem$intercept, coding = problem$terms$coding,
    unestimable = problem$design$unestimable,
    dominant = if (!problem$primal) fitted_dominant(problem, result$dominant),
    kernels = problem$kernels, layout = problem$layout, weights = problem$weights,
    target_names = targets$names, row_names = problem$row_names, is_vector = targets$is_vector,
    observed = targets$observed, control = problem$control, arguments = problem$arguments,
    row_count = sum(problem$weights > 0) - length(unobserved_rows(targets)),
    x = if (keep || !problem$primal) problem$spaces,
    y = if (keep) lasting_store(targets$store), terms = if (keep) problem$terms$matrix
  )
  fit <- c(fit, optional[lengths(optional) > 0])
  # An outer fold's fit only predicts, and in the dual that takes no pass over x for an intercept.
  if (problem$primal || is.null(problem$fold)) {
    fit$intercept <- stats::setNames(intercepts(fit), targets$names)
  }
  fit <- detach_device(fit)
  class(fit) <- "manyridge_fit"
  if (is.null(targets$classifier) || !is.null(problem$fold)) fit else new_classifier(fit, problem)
}

#' Move a GPU from the fit's `control` to `device`, which only `update()` reads. An outer fold's fit
#' is never returned, and predicts on the GPU.
#' @param fit A list of a fit's fields.
#' @noRd
detach_device <- function(fit) {
  if (is.null(fit[["fold"]]) && identical(fit$control$device, "cuda")) {
    fit[c("device", "control")] <- list("cuda", drop_device(fit$control))
  }
  fit
}

#' The store of a fit's coefficients
#' @param problem A problem. If it has a `coef_store`, the engine wrote them there.
#' @param coefs `NULL`, or the matrix that the engine returned.
#' @noRd
fitted_coefs <- function(problem, coefs) {
  file <- problem$coef_store
  if (is.null(file)) {
    return(matrix_store(coefs, "coefs"))
  }
  seal_store(file, column_checksums(store_source(file), file$dim, problem$job))
}

#' The prediction where the features of the linear spaces and the covariates are all 0
#' @param fit A ridge fit.
#' @noRd
intercepts <- function(fit) {
  if (!fit$has_intercept) {
    return(ifelse(fit$observed > 0, 0, NA_real_))
  }
  targets <- seq_along(fit$observed)
  if (fit$primal) {
    # The features of inducing points have no origin, so they stay at their centre.
    centres <- lapply(fit$kernels, function(kernel) {
      if (is_linear(kernel)) kernel$centre else numeric(kernel$n_inducing)
    })
    centres <- unlist(centres, use.names = FALSE)
    shift <- function(block) crossprod(centres, read_store(fit$coefs, block))
    doubles_each <- if (fit$coefs$kind == "matrix") 1 else length(centres)
    values <- fit$term_coefs[1, ] - c(by_blocks(fit, targets, doubles_each, shift))
    return(replace(values, fit$observed == 0, NA))
  }
  linear <- vapply(fit$kernels, is_linear, NA)
  origin <- lapply(fit$layout$widths[linear], matrix, data = 0, nrow = 1)
  fit$unestimable <- NULL
  terms <- matrix(0, 1, nrow(fit$term_coefs))
  terms[[1]] <- 1
  as.vector(predict_rows(fit, list(spaces = origin, terms = terms), targets))
}

#' The fields that a search adds to a fit
#' @param settings From `tuning_settings()`.
#' @param search The search, as the user gave it.
#' @inheritParams new_ridge_fit
#' @noRd
tuning_fields <- function(problem, result, settings, search) {
  names <- problem$targets$names
  metric <- settings$metric
  tuning <- list(
    # A callback is stored as the user's function that it wraps.
    metric = if (is.function(metric)) environment(metric)$fun else metric,
    rule = if (settings$one_se) "one_se" else "best",
    per_target = settings$per_target, search = if (problem$several) format(search),
    splits = problem$splits, given = list(alphas = settings$alphas, search = search)
  )
  # Fits of formats 1 and 2 lack this flag, and their scores include the covariates.
  if (!is.null(problem$terms$coding) && metric_facts(metric)$splits) tuning$is_partial <- TRUE
  list(
    cv_score = stats::setNames(result$scores, names),
    cv_mse = stats::setNames(result$errors, names), alphas = result$alphas,
    cv_path = if (!is.null(result$path)) with_names(result$path, NULL, names), tuning = tuning
  )
}

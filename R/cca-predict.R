#' Project new rows with a Gaussian-process CCA fit
#'
#' @param object,fit A fit from [gp_cca_fit()] or [gp_cca_cv()].
#' @param newdata A named list of any of the views, or an unnamed list of them all. Columns are
#'   matched by name where both sides have names. `predict()` takes each view on its own, and uses
#'   the training rows if this is left out; `model_score()` needs two or more views with the same
#'   rows.
#' @param sd `TRUE` or `FALSE`: give the posterior standard deviation as well?
#' @param ... Must be empty.
#' @param view `NULL`, or the name of a view whose columns to predict instead of scores. They come
#'   as one matrix, from a kernel ridge regression on the other views that each row of `newdata`
#'   has. It uses the fit's kernels and points, and each call fits it, choosing each column's
#'   penalties by leaving out one training row at a time. A view that would leave it under half
#'   of the training rows that another offers is not used.
#' @param level `NULL`, or a probability, for a fit from [gp_cca_cv()]. The result then has
#'   `mean`, `lower` and `upper`, each a list by view. The interval holds the other views' mean
#'   score with that probability, on average over rows like the training rows.
#' @param covariates Those of the new rows, if the fit has any. They cannot be left out: the scores
#'   would keep the covariates' part, and correlate through it. `predict()` refuses a level that
#'   the fit never saw, and gives `NA` in a view that never had the level; `model_score()` scores
#'   what varies within such levels.
#' @param weights `NULL`, or a weight per new row.
#' @return `predict()` gives a named list with a matrix of rows by components for each view in
#'   `newdata`. A row with a missing or infinite value is `NA`. With `sd = TRUE` it gives
#'   `list(mean =, sd =)`, each such a list.
#'
#'   The standard deviation is that of the view's Gaussian process given its inducing points
#'   \eqn{Z}, \eqn{\sqrt{k(x, x) - k(x, Z) (k(Z, Z) + \alpha I)^{-1} k(Z, x)}}, and is the same for
#'   every component. It tells how far a row is from the data; it is no confidence band. In an
#'   exact fit each point's \eqn{\alpha} is divided by its weight. Covariates play no part in it.
#'
#'   `model_score()` gives, per component, the mean correlation over pairs of views. Each pair is
#'   taken on the rows that are complete in both, if there are three or more. It counts by the
#'   square of their number, or of their total weight, so that the noise of a rarely seen view does
#'   not decide. A pair in which one view's scores are constant counts as 0, and the result is `NA`
#'   if every pair is like that.
#'
#'   With covariates, `predict()` removes the effects that were fitted on the training rows. The
#'   views share the errors of those effects, so `model_score()` regresses the covariates out again,
#'   on the new rows: it is a partial correlation, and can be below that of the predictions. It
#'   is 0, and not `NA`, for a component in which the covariates leave nothing to correlate.
#' @export
#' @examples
#' odd <- seq(1, 150, by = 2)
#' fit <- gp_cca_fit(list(sepal = iris[odd, 1:2], petal = iris[odd, 3:4]))
#' model_score(fit, list(sepal = iris[-odd, ], petal = iris[-odd, ]))
#'
#' # An ordinary petal, and one unlike any in the data.
#' petals <- data.frame(Petal.Length = c(4.5, 1), Petal.Width = c(1.4, 4))
#' predict(fit, list(petal = petals), sd = TRUE)
predict.manyridge_cca <- function(object, newdata, sd = FALSE, ..., covariates = NULL, view = NULL,
                                  level = NULL) {
  check_no_dots(...)
  object <- upgrade_fit(object)
  check_flag(sd, "sd")
  if (missing(newdata) || is.null(newdata)) {
    views <- training_part(object, "x")
    covariates <- covariates %||% object$covariates
  } else {
    views <- match_views(object, newdata)
  }
  if (sum(sd, !is.null(view), !is.null(level)) > 1) {
    abort_with_class("argument", "Give only one of {.arg sd}, {.arg view} and {.arg level}.")
  }
  if (!is.null(view)) {
    return(predict_view(object, views, view, covariates))
  }
  progress <- new_progress(object$control)
  scores <- project_views(object, views, sd, progress, covariates)
  if (is.null(level)) scores else score_intervals(object, scores, level)
}

#' @param fit A `manyridge_cca`.
#' @param views A `match_views()`.
#' @param sd A flag.
#' @param progress `NULL` or a function of the fraction done.
#' @param covariates `NULL`, or what the user gave for these rows.
#' @param weights `NULL` to predict, or a double vector with one per row to score: see
#'   `net_scores()`.
#' @noRd
project_views <- function(fit, views, sd = FALSE, progress = NULL, covariates = NULL,
                          weights = NULL) {
  encoders <- fit$encoders[names(views)]
  precomputed <- vapply(encoders, function(encoder) encoder$kernel$kind == "precomputed", NA)
  if (sd && any(precomputed)) {
    abort_with_class("kernel", c(
      "The view {.val {names(views)[precomputed][[1]]}} has no standard deviation.",
      x = "A precomputed kernel does not give each new row's kernel with itself.",
      i = "Leave that view out of {.arg newdata}, or fit with the kernel as a function."
    ))
  }
  over_views <- function(evaluate, from, to) {
    jobs <- view_jobs(length(views), fit$control, progress_span(progress, from, to))
    Map(function(x, view, job) {
      values <- matrix(NA_real_, nrow(x), length(fit$eigenvalues))
      encoder <- encoders[[view]]
      rows <- rows_with_view(x, encoder, job)
      values[rows, ] <- evaluate(encoder, x, rows, job, fit$alpha[[view]])
      with_names(values, rownames(x), names(fit$eigenvalues))
    }, views, names(views), jobs)
  }
  encode <- function(encoder, x, rows, job, alpha) encode_view(encoder, x, rows, job)
  terms <- lapply(views, function(x) new_cca_terms(fit, covariates, x, !is.null(weights)))
  scores <- over_views(encode, 0, if (sd) 0.2 else 1)
  scores <- Map(net_scores, scores, encoders, terms, list(weights))
  if (sd) list(mean = scores, sd = over_views(view_sd, 0.2, 1)) else scores
}

#' One view's posterior standard deviation, one per row
#' @inheritParams encode_view
#' @param alpha A number, the noise variance.
#' @noRd
view_sd <- function(encoder, x, rows, job, alpha) {
  native_cca_sd(list(
    basis = new_basis(encoder, x, encoder$primal), rows = rows, alpha = alpha,
    roots = encoder$roots, among_points = kernel_pair(encoder$kernel, encoder$rows),
    among_rows = kernel_pair(encoder$kernel, x)
  ), job)
}

#' The scores of two or more views of the same new rows, net of the covariates
#' @inheritParams predict.manyridge_cca
#' @noRd
paired_scores <- function(fit, newdata, covariates = NULL, weights = NULL) {
  views <- match_views(fit, newdata)
  if (length(views) < 2) {
    abort_with_class("shape", c(
      "{.arg newdata} needs two or more views to compare, but it has only {.val {names(views)}}.",
      i = "The fit's views are {.val {names(fit$encoders)}}."
    ))
  }
  check_aligned(views, element_args(views, "newdata"))
  unused <- if (!has_made_up_names(fit$layout)) setdiff(names(newdata), names(views))
  used <- newdata[!rlang::names2(newdata) %in% unused]
  by_row <- list(newdata = used, covariates = covariates, weights = weights)
  check_same_samples(by_row, nrow(views[[1]]))
  weights <- as_weights(weights, views[[1]], "newdata")
  progress <- new_progress(fit$control)
  project_views(fit, views, FALSE, progress, covariates, weights)
}

#' New rows as they are scored: their `partial_scores()`, with their `terms` and `weights`
#' @inheritParams predict.manyridge_cca
#' @noRd
scored_rows <- function(fit, newdata, covariates = NULL, weights = NULL) {
  scores <- paired_scores(fit, newdata, covariates, weights)
  weights <- as_weights(weights, scores[[1]], "newdata")
  terms <- new_cca_terms(fit, covariates, scores[[1]], scoring = TRUE)
  terms <- cbind(terms$matrix, terms$new_levels)
  c(partial_scores(scores, terms, weights), list(terms = terms, weights = weights))
}

#' @rdname predict.manyridge_cca
#' @export
model_score.manyridge_cca <- function(fit, newdata, ..., covariates = NULL, # nolint: object_name.
                                      weights = NULL) {
  check_no_dots(...)
  fit <- upgrade_fit(fit)
  check_given(c(newdata = missing(newdata)))
  partial <- scored_rows(fit, newdata, covariates, weights)
  if (partial$rows < min_correlation_rows) {
    abort_with_class("shape", paste0(
      "A correlation needs at least {min_correlation_rows} complete rows",
      if (!is.null(partial$terms)) " beyond those that {.arg covariates} use up",
      ", but {.arg newdata} has {partial$rows}."
    ))
  }
  score <- mean_correlation(partial$scores, weights = partial$weights)
  # A zero component is the right fit to views that share nothing beyond their covariates.
  if (is.null(partial$terms)) score else replace(score, is.na(score), 0)
}

#' @param fit A `manyridge_cca`.
#' @param part `"x"` or `"scores"`.
#' @noRd
training_part <- function(fit, part) {
  if (is.null(fit[[part]])) {
    abort_with_class("no_data", c(
      "This needs the training rows, which {.code keep_data = FALSE} left out of the fit.",
      i = "Give them as {.arg newdata} to {.fn predict} or {.fn plot}."
    ))
  }
  fit[[part]]
}

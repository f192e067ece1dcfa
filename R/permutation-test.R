#' Test held-out accuracy by permuting blocks of rows
#'
#' Asks whether a fit's predictions for new rows follow the targets more closely than they do once
#' the targets' rows are shuffled in blocks. The model is not refitted. For Gaussian-process CCA it
#' asks the same of each component's scores, shuffling every view but the first, on the rows that
#' have them all; a view so rare that it would halve those rows is left out. Predictions that were
#' made elsewhere can stand in for the fit. A [classifier] gets one test, of its accuracy.
#'
#' Each run is cut into blocks of `block` rows, which are exchanged within that run. Rows left over
#' at its end stay in place. For a target with missing values, the blocks are cut from the rows that
#' it has. The permutations come from R's random number generator, and all targets share them.
#'
#' The statistic is the correlation that is left once the run means and the covariates have been
#' regressed out of both sides, on the new rows; so what those explain is not taken for signal. The
#' shuffled residuals are regressed again, as in the Freedman-Lane procedure. With neither, this
#' orders the permutations as \eqn{R^2} does. A small p-value says that the prediction carries
#' information. Its \eqn{R^2} can still be negative, if its scale or offset is wrong.
#'
#' # Clusters
#'
#' With `cluster`, whole clusters are exchanged within their run, and keep the order of their rows.
#' If their sizes differ, each is first averaged into as many bins of consecutive rows as the
#' smallest has rows, and each bin is divided by its standard deviation under a one-way
#' random-effects model. So with a cluster of one row, only the clusters' means are tested.
#'
#' # How many permutations
#'
#' With `n = NULL`, a target is permuted until \eqn{h} permutations have done as well as the data,
#' and its p-value is \eqn{h} over the number drawn (Besag and Clifford, 1991). \eqn{h} is 100 for
#' up to 2,000 targets, and falls to 10 at 20,000. The targets that have not stopped go on, for at
#' least 999 permutations, until all of them are sure to pass a false discovery rate of 5%. So the
#' p-values of the strongest targets are upper bounds, with q-values of about 0.005 or less. Give a
#' large `n` for smaller ones.
#'
#' A run of \eqn{b} blocks has only \eqn{b!} orders, and no p-value is below one over the number of
#' distinct permutations. A warning of class `manyridge_warning_few_blocks` says when that keeps a
#' target from a `q_value` of 0.05.
#'
#' @param fit A [ridge fit][manyridge_fit], or a fit from [gp_cca_fit()] or [gp_cca_cv()]; or
#'   predictions, as a numeric matrix, data frame or vector of rows by targets.
#' @param newdata,y Rows that played no part in fitting or tuning, as for [model_score()]. Rows that
#'   have the features and the targets of training rows get a warning of class
#'   `manyridge_warning_training_rows`, as far as the fit has kept its data. Given predictions
#'   cannot be checked.
#' @param block A whole number of rows. Use 1 for independent rows. For a time series, use several
#'   times the lag at which the noise's autocorrelation dies out: shorter blocks give too many false
#'   positives.
#' @param n `NULL` for as many permutations as each target needs, or a whole number for every
#'   target. The smallest possible p-value is then `1 / (n + 1)`.
#' @param runs `NULL` for a single run, or a vector with a label per new row.
#' @param covariates For a fit that has covariates, those of the new rows. For any other CCA and for
#'   given predictions, `NULL` or a matrix, data frame or vector of any that both sides may share,
#'   such as age or batch.
#' @param ... Must be empty.
#' @param cluster `NULL`, or in place of `block` a vector with a label per row, for rows that are
#'   dependent because they share a subject or a family.
#' @param adjust `"fdr"` to control the false discovery rate, by `p.adjust(method = "BH")`, or
#'   `"max"` to control the chance of any false positive. That compares each target with the largest
#'   statistic over all targets in each of `n` permutations, or of 999. Each target's statistic is
#'   first standardised by its own mean and standard deviation under permutation, so that targets
#'   with few rows or smooth noise do not set the threshold for the rest.
#' @param control A [ridge_control()], for its `memory`, `threads` and `progress`.
#' @return A data frame with a row per `target` (its name or number), or per `component`:
#'
#' | column | contents |
#' | --- | --- |
#' | `score` | as [model_score()] gives it: \eqn{R^2}, or a mean correlation |
#' | `p_value` | one-sided: the share of permutations that do as well or better, the data included |
#' | `q_value` | adjusted for the number of targets, as `adjust` says |
#'
#' All three are `NA` for a target that is constant or has no rows. The last two are `NA`, with a
#' warning, for one that is constant within each run.
#' @references Besag, J. and Clifford, P. (1991). Sequential Monte Carlo p-values. *Biometrika* 78,
#'   301-304.
#' @export
#' @examples
#' set.seed(1)
#' x <- matrix(rnorm(200 * 5), 200)
#' y <- cbind(signal = x[, 1] + rnorm(200), noise = rnorm(200))
#' fit <- ridge_cv(x[1:100, ], y[1:100, ])
#' permutation_test(fit, x[101:200, ], y[101:200, ], block = 10, runs = rep(1:2, each = 50))
#' permutation_test(predict(fit, x[101:200, ]), y = y[101:200, ], block = 10, adjust = "max")
#'
#' odd <- seq(1, 150, by = 2)
#' cca <- gp_cca_fit(list(sepal = iris[odd, 1:2], petal = iris[odd, 3:4]), n_components = 2)
#' rest <- iris[-odd, ]
#' permutation_test(cca, list(sepal = rest, petal = rest), block = 1, covariates = rest["Species"])
permutation_test <- function(fit, ...) UseMethod("permutation_test")

#' @rdname permutation_test
#' @export
permutation_test.manyridge_fit <- function(fit, newdata, y, block, n = NULL, runs = NULL,
                                           covariates = NULL, ..., cluster = NULL,
                                           adjust = c("fdr", "max")) {
  check_no_dots(...)
  fit <- as_ridge_fit(fit)
  check_given(c(newdata = missing(newdata), y = missing(y)))
  test <- new_test_set(fit, newdata, y, covariates, runs = runs, cluster = cluster)
  rows <- test$rows
  terms <- cbind(rows$terms, rows$new_levels)
  plan <- new_permutations(block, n, runs, terms, adjust, cluster = cluster)
  check_new_rows(fit, rows, test$observed)
  source <- new_fit_source(fit, exclude_covariates(rows, fit))
  permute_source(plan, source, test$observed, fit$target_names, fit$control)
}

#' @rdname permutation_test
#' @export
permutation_test.manyridge_cca <- function(fit, newdata, block, n = NULL, runs = NULL,
                                           covariates = NULL, ..., cluster = NULL,
                                           adjust = c("fdr", "max")) {
  check_no_dots(...)
  fit <- upgrade_fit(fit)
  fitted_on <- if (!is.null(fit$terms)) covariates
  score <- model_score(fit, newdata, covariates = fitted_on)
  views <- tested_views(paired_scores(fit, newdata, fitted_on))
  x <- views[[row_named_space(views)]]
  terms <- as_terms(covariates, x, "newdata", intercept = TRUE, used = rep(TRUE, nrow(x)))
  by_row <- list(newdata = newdata, covariates = covariates, runs = runs, cluster = cluster)
  check_same_samples(by_row, nrow(x))
  plan <- new_permutations(
    block, n, runs, unpack_terms(terms$matrix), adjust, length(views),
    cluster = cluster
  )
  plan <- add_basis_to_plan(plan, get_test_basis(fit, views, covariates), views)
  check_new_views(fit, match_views(fit, newdata))
  permute_targets(
    plan, seq_along(score),
    read = function(columns) lapply(views, take_columns, columns),
    score = function(views, columns) score[columns],
    control = fit$control, unit = "component"
  )
}

#' @rdname permutation_test
#' @export
permutation_test.default <- function(fit, y, block, n = NULL, runs = NULL, covariates = NULL, ...,
                                     cluster = NULL, adjust = c("fdr", "max"),
                                     control = ridge_control()) {
  check_predictions(fit)
  check_no_dots(...)
  check_given(c(y = missing(y)))
  control <- check_control(control)
  pair <- as_scored_pair(fit, y, covariates, runs = runs, cluster = cluster, control = control)
  terms <- pair$new_levels
  plan <- new_permutations(block, n, runs, terms, adjust, arg = "predictions", cluster = cluster)
  permute_source(plan, pair, pair$observed, pair$names, control)
}

#' `permute_targets()` of a prediction source, scored by R2
#' @param names `NULL` or a character vector, the targets' names.
#' @inheritParams permute_targets
#' @inheritParams score_source
#' @noRd
permute_source <- function(plan, source, observed, names, control) {
  permute_targets(
    plan, names %||% seq_len(source$count),
    read = function(columns) list(source$predicted(columns), observed(columns)),
    score = function(views, columns) {
      score_block(source, columns, views[[1]], views[[2]], rep(1, nrow(views[[1]])), "r2", control)
    },
    control = control, doubles_each = source$doubles
  )
}

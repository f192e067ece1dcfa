#' Ridge regression
#'
#' Minimises \eqn{\|Xb - y\|^2 + \alpha \|b\|^2} for each column of `y`. `ridge_fit()` takes
#' \eqn{\alpha}, and `ridge_cv()` chooses it for each target by cross-validation. Both work in the
#' primal or the dual, whichever is smaller, so the larger side of `x` can be very large.
#'
#' Column scales, default length scales and the points of the default grid are computed once, from
#' `x` and the row weights. They are the same in every fold and for every target. Where the grid
#' ends can depend on `y`: on a large `x` of nearly collinear columns, it omits its smallest alphas
#' if they could fit only noise in every target.
#'
#' Scores that differ by less than 1e-10 of a target's variance are tied. The stronger penalty then
#' wins, and after it the earlier candidate.
#'
#' @param x A numeric matrix, data frame, vector or `Matrix`, rows by features, or a
#'   [lagged()] series. A sparse `Matrix` stays sparse. A
#'   `BEDMatrix`, `DelayedArray` or file-backed `big.matrix` stays in its file if the kernel is
#'   linear, and the fit then needs that file. [impute_mean()] fills missing values. A factor or
#'   character vector is a [random effect][random_effects].
#' @param y A numeric vector, or a matrix, data frame, `Matrix`, `bigmemory::big.matrix` or
#'   `DelayedArray` with a column per target. `NA` leaves that row out for that target alone. A
#'   factor gives a [classifier], except in [ridge_reml()].
#' @param alpha The penalty: one positive number, or one per target (matched by name if named).
#'   glmnet calls it `lambda`, on another scale.
#' @param alphas A vector of positive penalties to try. The default, `NULL`, takes three per decade,
#'   from a thousandth of the smallest eigenvalue of the data to a thousand times the largest.
#' @param ... Must be empty; the arguments that follow are given by name.
#' @param cv The splits. One of: a number of contiguous folds, the first of them one row longer if
#'   need be; a vector with a fold label per row, such as the run; `"loo"` to leave one row out at a
#'   time; a list of `list(train =, test =)` row numbers, where different splits may overlap, and
#'   a split may repeat rows or leave gaps; an rsample `rset`. If `cv` is left out, there is a
#'   warning for rows that are sorted by `y` or by class, and for repeated rows of `x` that fall in
#'   different folds. For a [classifier], a number of folds is stratified by class.
#' @param per_target `TRUE` or `FALSE`. `FALSE` picks one setting for all targets, by their mean
#'   score, as a [classifier] always does.
#' @param metric The score, always higher for better. `"neg_mse"` is minus the mean squared error
#'   over all held-out rows. `"r2"` is 1 minus that error over those rows' variance or, with
#'   covariates, over the error of the covariates alone. `"correlation"`, net of any covariates,
#'   is the mean over splits, each of which needs 3 rows; so is
#'   [your own][custom_metric] `function(observed, predicted)`, which may need fewer. The best score
#'   chooses the penalty, so it is a validation score, and higher than new rows would give. A
#'   [classifier] defaults to `"neg_mse"`, and also takes `"accuracy"` and `"balanced_accuracy"`.
#' @param rule `"best"`, or `"one_se"` for the largest alpha within one standard error, over splits,
#'   of the best.
#' @param multitask `TRUE` or `FALSE`: use all targets to predict each? See [multitask].
#' @param intercept `TRUE` or `FALSE`: fit an unpenalised intercept, anew in every fold?
#' @param covariates `NULL`, or a matrix, data frame or vector of unpenalised terms, fitted anew in
#'   every fold. Factors and text become indicator columns. What a training set cannot estimate,
#'   such as the mean of a held-out run, is projected out of that fold's targets and predictions
#'   alike, so it counts neither for nor against the score.
#' @param weights `NULL`, or a number that is not negative for each row. A weight of 2 equals the
#'   row twice, in the fit and in the validation score, and a weight of 0 leaves it out.
#' @param scale `TRUE` or `FALSE`: divide each column by its standard deviation? Coefficients come
#'   back in the original units.
#' @param control A [ridge_control()].
#' @return A [ridge fit][manyridge_fit].
#' @family ridge estimators
#' @template references-ridge
#' @export
#' @examples
#' x <- mtcars[c("wt", "hp", "disp", "drat")]
#' y <- mtcars[c("mpg", "qsec")]
#' fit <- ridge_cv(x, y, scale = TRUE)
#' fit
#' coef(fit)
#' predict(ridge_fit(x, y, alpha = fit$alpha, scale = TRUE), x[1:3, ])
ridge_fit <- function(x, y, alpha, ..., intercept = TRUE, covariates = NULL, weights = NULL,
                      scale = FALSE, control = ridge_control()) {
  check_no_dots(...)
  check_given(c(x = missing(x), y = missing(y), alpha = missing(alpha)))
  estimate_fixed(
    new_problem("ridge_fit", x, y, intercept, covariates, weights, scale, control),
    single_penalty(alpha)
  )
}

#' @rdname ridge_fit
#' @export
ridge_cv <- function(x, y, alphas = NULL, ..., cv = 5, per_target = TRUE, metric = "r2",
                     rule = "best", multitask = FALSE, intercept = TRUE, covariates = NULL,
                     weights = NULL, scale = FALSE, control = ridge_control()) {
  check_not_alpha(sys.call(), parent.frame())
  fold <- extract_outer_fold(...)
  check_given(c(x = missing(x), y = missing(y)))
  estimate_tuned(
    new_problem(
      "ridge_cv", x, y, intercept, covariates, weights, scale, control,
      cv = cv, is_default_cv = missing(cv), fold = fold
    ),
    alphas, per_target, metric, rule, multitask
  )
}

#' Banded (group) ridge regression
#'
#' Gives each feature space its own penalty: it minimises
#' \eqn{\|\sum_i X_i b_i - y\|^2 + \sum_i \alpha_i \|b_i\|^2} for each column of `y`.
#' `group_ridge_fit()` takes the penalties, and `group_ridge_cv()` chooses them for each target by
#' cross-validation. `banded_ridge_cv()` is another name for it.
#'
#' With \eqn{\delta_i = -\log \alpha_i}, this is plain ridge on the columns
#' \eqn{e^{\delta_i / 2} X_i} with a penalty of 1.
#'
#' @inheritParams ridge_fit
#' @param x A list of feature spaces with the same rows, best named, each a numeric matrix, data
#'   frame, vector or `Matrix`; or one of those, with `groups`. A factor or character vector is a
#'   [random effect][random_effects].
#' @param alpha Positive penalties: one per space, or a matrix of spaces by targets, matched by name
#'   if named. `Inf` drops the space.
#' @param groups `NULL`, or a vector with a label for each column of `x`, in any order. The spaces
#'   come in the order of a factor's levels, and otherwise in order of first appearance.
#' @param search How to weight the spaces: see [searches].
#' @inherit ridge_fit return
#' @family ridge estimators
#' @template references-banded
#' @export
#' @examples
#' x <- list(engine = mtcars[c("cyl", "disp", "hp")], body = mtcars[c("wt", "drat")])
#' y <- mtcars[c("mpg", "qsec")]
#' fit <- group_ridge_cv(x, y, scale = TRUE)
#' fit$alpha
#' coef(group_ridge_fit(x, y, alpha = c(engine = 1, body = Inf), scale = TRUE))
#' banded_ridge_cv(mtcars[2:6], y, groups = c(1, 1, 1, 2, 2), scale = TRUE)
group_ridge_fit <- function(x, y, alpha, ..., groups = NULL, intercept = TRUE, covariates = NULL,
                            weights = NULL, scale = FALSE, control = ridge_control()) {
  check_no_dots(...)
  check_given(c(x = missing(x), y = missing(y), alpha = missing(alpha)))
  alpha <- check_alpha(alpha, "alpha")
  penalties <- function(problem) {
    new_selection(-log(per_space_values(alpha, problem$layout, problem$targets, "alpha")))
  }
  estimate_fixed(
    new_problem(
      "group_ridge_fit", x, y, intercept, covariates, weights, scale, control,
      groups = groups, several = TRUE
    ),
    penalties
  )
}

#' @rdname group_ridge_fit
#' @export
group_ridge_cv <- function(x, y, alphas = NULL, ..., groups = NULL, search = search_adaptive(),
                           cv = 5, per_target = TRUE, metric = "r2", rule = "best",
                           multitask = FALSE, intercept = TRUE, covariates = NULL, weights = NULL,
                           scale = FALSE, control = ridge_control()) {
  check_not_alpha(sys.call(), parent.frame())
  fold <- extract_outer_fold(...)
  check_given(c(x = missing(x), y = missing(y)))
  estimate_tuned(
    new_problem(
      "group_ridge_cv", x, y, intercept, covariates, weights, scale, control,
      cv = cv, is_default_cv = missing(cv), fold = fold, groups = groups, several = TRUE
    ),
    alphas, per_target, metric, rule, multitask, search
  )
}

#' @rdname group_ridge_fit
#' @export
banded_ridge_cv <- group_ridge_cv

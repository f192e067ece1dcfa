#' Gaussian-process canonical correlation analysis
#'
#' Finds a smooth function of each of two or more views, such that the functions' values agree
#' across views. [linear_kernel()] gives regularised linear CCA, and [additive_kernel()] an additive
#' model. [gp_cca_cv()] chooses `alpha` and the kernel.
#'
#' # The model
#'
#' Each of the \eqn{M} views is centred by its column means. Its scores are
#' \eqn{\tilde k(x, Z)^T B}, less their mean over the training rows, where \eqn{Z} is every row or
#' the inducing points, and \eqn{\tilde k} is the kernel centred on \eqn{Z}. With \eqn{S_i} the
#' training scores of view \eqn{i}, the fit minimises
#' \deqn{-2 \mathrm{tr}(C) + \mathrm{tr}(V^2) +
#'   \sum_i \frac{\alpha_i}{2} \mathrm{tr}(B_i^T \tilde k(Z_i, Z_i) B_i),}
#' where \eqn{C = \sum_{i,j} \mathrm{cov}(S_i, S_j) / M} and
#' \eqn{V = \sum_i \mathrm{cov}(S_i) / M}.
#'
#' The minimum is given by the top eigenvectors of a generalised eigenproblem. A component's
#' eigenvalue is its variance, averaged over the views: at most \eqn{M}, and near 1 for a lightly
#' penalised component on which the views do not agree. A component whose eigenvalue is not positive
#' is zero, with a warning. Components run from strongest to weakest, and the largest loading of
#' each is positive.
#'
#' An exact fit holds an n by n matrix per view, unless the kernel is linear. With m inducing points
#' the time grows as \eqn{n m^2}, and the rows pass through in blocks.
#'
#' # Covariates
#'
#' Views that were measured at the same sites, or on people of different ages, agree for that reason
#' alone. Regressing such covariates out of the columns is not enough, since a kernel also finds
#' their traces in the columns' spread. So `covariates` are regressed out of each view's basis
#' functions, and the scores are the residuals: what the views share beyond them. New rows then need
#' their covariates too.
#'
#' If every kernel is [linear_kernel()], the covariates' effects are linear and additive. Any other
#' kernel can recover their curves and interactions, so those are removed too, through the leading
#' directions of a Matern kernel on all covariates jointly. With \eqn{d} covariates and \eqn{n}
#' distinct rows there are up to \eqn{d \sqrt{n}} directions, at most 100 and at most a third of the
#' residual degrees of freedom. The fit stores this basis. Outside a covariate's training range it
#' keeps its boundary value, and only the linear effect extrapolates. Scoring a small test set uses
#' as many directions as leave half of its degrees of freedom.
#'
#' # Rows that lack a view
#'
#' A row that is `NA` in every column of a view lacks that view, and still informs the others. In a
#' precomputed kernel its column may be `NA` too. Each view's means, length scales, points and
#' covariate effects come from the rows that have it. Where a row has \eqn{m} of the \eqn{M} views,
#' its products between views count \eqn{(M - 1) / (m - 1)} times, so that it has the say of a
#' complete row. A row with one view has nothing to correlate: it is left out of the fit, and gets
#' its scores as a new row would.
#'
#' @param x A list of two or more views with the same rows, each a numeric matrix, data frame,
#'   vector or `Matrix`. A row may lack a whole view, but not a part of one; [impute_mean()]
#'   fills in such parts, and leaves whole views absent. Views without names
#'   become `view1`, `view2` and so on.
#' @param n_components A whole number, at most the rank that two of the views reach.
#' @param ... Must be empty: the arguments that follow are given by name.
#' @param kernel A [kernel][kernels] or a `function(a, b)`, or a list of one per view. Values per
#'   view, here and below, are matched by name if they are named.
#' @param alpha A positive number, or one per view: the penalty on roughness, and the noise variance
#'   behind `predict(sd = TRUE)`.
#' @param covariates `NULL`, or a matrix, data frame, vector or factor with a row for each row of
#'   `x`: what to remove from every view. Factors and text become indicators.
#' @param weights `NULL`, or a number per row, 0 or more. A weight of 2 counts as two copies of the
#'   row, and 0 leaves it out. The seeding of `n_inducing` treats all rows of positive weight alike.
#' @param n_inducing `NULL` for an exact fit, or a whole number, or a vector or list of one per
#'   view. `Inf`, or any number from `nrow` up, is exact too. The points are rows chosen by greedy
#'   k-means++ seeding with R's random number generator; a view with too few distinct rows gets
#'   fewer.
#' @param inducing `NULL`, or the row numbers of the inducing points, in place of `n_inducing`: a
#'   vector, or a list of one per view, with `NULL` for a view that is left to `n_inducing`. Rows
#'   that lack the view or are left out of the fit are skipped.
#' @param solver `"eigen"` finds the global minimum from the eigenproblem. `"lbfgs"` searches for
#'   the same components by L-BFGS-B, over all views at once.
#' @param max_iter,tol A whole number and a positive number, for `"lbfgs"` alone: the most
#'   iterations, and the relative residual of the eigenproblem to reach. The search goes on until it
#'   has also shown that its components are the strongest, to an angle of `sqrt(tol)`. If `max_iter`
#'   comes first, it warns and `converged` is `FALSE`.
#' @param control A [ridge_control()]. `memory` bounds the blocks of rows. `keep_data = FALSE` drops
#'   the training scores and covariates, and every row of `x` but the inducing points. `parallel`
#'   and `coef_into` are about targets, and play no part.
#' @return A list of class `manyridge_cca`, with:
#'
#' | element | contents |
#' | --- | --- |
#' | `objective` | the penalised loss |
#' | `eigenvalues` | one per component |
#' | `correlation` | per component, the mean correlation over pairs of views on the training rows |
#' | `loadings` | per view, features by components: their correlations, `NA` if either is constant |
#' | `inducing` | per view, the row numbers of \eqn{Z} |
#' | `n_used` | per view, the number of rows that it was fitted on |
#' | `converged` | `TRUE` or `FALSE` |
#' | `alpha`, `kernel` | one per view |
#'
#' A flexible kernel can make any training rows correlate. Judge a fit by [model_score()] on other
#' rows.
#' @seealso [predict.manyridge_cca()], [cca_methods], [plot.manyridge_cca()] and
#'   `vignette("nonlinear-cca")`.
#' @template references-cca
#' @export
#' @examples
#' views <- list(sepal = iris[1:2], petal = iris[3:4])
#' fit <- gp_cca_fit(views, n_components = 2)
#' fit
#' fit$loadings
#'
#' # What sepals and petals share within a species.
#' gp_cca_fit(views, covariates = iris$Species)$correlation
#'
#' set.seed(1)
#' gp_cca_fit(views, kernel = list(sepal = rbf_kernel(), petal = linear_kernel()), n_inducing = 20)
gp_cca_fit <- function(x, n_components = 1, ..., kernel = rbf_kernel(), alpha = 0.01,
                       covariates = NULL, weights = NULL, n_inducing = NULL, inducing = NULL,
                       solver = c("eigen", "lbfgs"), max_iter = 1000, tol = 1e-6,
                       control = ridge_control()) {
  check_no_dots(...)
  check_given(c(x = missing(x)))
  alpha <- c(check_alpha(alpha, "alpha", infinite = FALSE))
  problem <- new_cca_problem(
    x, n_components, n_inducing, solver, max_iter, tol, control, covariates, weights, inducing,
    kernel
  )
  if (missing(kernel)) warn_of_symmetric(problem$data, "kernel")
  kernels <- as_kernel_list(kernel, problem$data$layout)
  by_row <- list(x = x, covariates = covariates, weights = weights)
  check_same_samples(c(by_row, kernel_columns(kernels, problem$data)), problem$data$n)
  progress <- new_progress(control)
  alpha <- recycle_values(alpha, names(kernels), "alpha", "view")
  fit <- naming_interrupts(fit_views(problem, kernels, alpha, progress))
  warn_of_cca_fit(problem, fit$indefinite, fit$converged, fit$eigenvalues)
  as_kept(fit, problem)
}

#' @param problem A `new_cca_problem()`.
#' @param kernels An `as_kernel_list()`.
#' @param alpha A named double vector, one per view.
#' @param progress `NULL` or a function of the fraction done.
#' @return A `manyridge_cca`, with its data.
#' @noRd
fit_views <- function(problem, kernels, alpha, progress) {
  data <- problem$data
  fixed <- fit_view_kernels(kernels, data)
  check_cca_problem(problem, fixed)
  sample <- problem$sample
  solving <- progress_span(progress, 0, 0.9)
  answer <- solve_views(problem, list(fixed), list(sample), as.matrix(alpha), solving)[[1]]
  check_rank(problem, answer$ranks)
  scores <- encode_views(problem, answer, list(seq_len(data$n)), progress_span(progress, 0.9, 1))
  job <- new_job(problem$control)
  loadings <- Map(view_loadings, data$spaces, data$summaries, scores, list(job), sample$weights)
  signs <- component_signs(do.call(rbind, loadings))
  components <- paste0("component", seq_along(signs))
  label <- function(values, names) with_names(flip(values, signs), names, components)
  row_names <- given_row_names(data$spaces[[row_named_space(data$spaces)]])
  scores <- lapply(scores, label, row_names)
  encoders <- lapply(answer$encoders, new_encoder, signs)
  for (view in seq_along(sample$regressions)) {
    encoders[[view]] <- with_point_weights(encoders[[view]], view, problem)
  }
  structure(list(
    objective = -sum(answer$values^2),
    eigenvalues = stats::setNames(answer$values[, 1], components),
    correlation = mean_correlation(scores, weights = data$weights),
    loadings = Map(label, loadings, data$layout$features),
    inducing = lapply(answer$encoders, `[[`, "points"),
    converged = answer$converged, indefinite = answer$indefinite,
    alpha = alpha, kernel = kernels, solver = problem$solver, path = answer$path,
    routes = answer$routes,
    encoders = encoders,
    terms = problem$terms[setdiff(names(problem$terms), c("matrix", "frame"))],
    scores = scores, x = data$given, covariates = problem$terms$frame,
    weights = if (any(data$weights != 1)) data$weights,
    n = data$n, n_used = lengths(sample$own), row_names = row_names,
    layout = data$layout, control = problem$control[c("memory", "threads", "progress")],
    format_version = fit_format_version
  ), class = "manyridge_cca")
}

#' A fit without what `keep_data = FALSE` drops
#' @param fit A `fit_views()`.
#' @inheritParams fit_views
#' @noRd
as_kept <- function(fit, problem) {
  if (!problem$control$keep_data) {
    exact <- any(is.infinite(problem$counts))
    fit[c("scores", "x", "covariates", if (!exact) "row_names")] <- list(NULL)
  }
  fit
}

#' 1 or -1 for each component, whichever makes its largest loading positive
#' @param loadings A double matrix, all views' features by components.
#' @noRd
component_signs <- function(loadings) {
  # Loadings this close are tied, and the first wins, so that rounding does not decide.
  tie <- 1e-6
  loadings[is.na(loadings)] <- 0
  apply(loadings, 2, function(values) {
    if (values[[which.max(abs(values) >= (1 - tie) * max(abs(values)))]] < 0) -1 else 1
  })
}

#' @param values A double matrix with a column per component.
#' @param signs A `component_signs()`.
#' @noRd
flip <- function(values, signs) {
  if (any(signs < 0)) values[, signs < 0] <- -values[, signs < 0]
  values
}

#' What a fit keeps of one view, to apply it to new rows
#' @param encoder One of the `encoders` that `solve_views()` gives.
#' @inheritParams flip
#' @noRd
new_encoder <- function(encoder, signs) {
  # New rows of a precomputed kernel bring a column per training row, which `points` then numbers.
  precomputed <- encoder$kernel$kind == "precomputed"
  points <- encoder$points
  if (length(points) < nrow(encoder$rows)) {
    encoder$rows <- encoder$rows[points, if (precomputed) points else TRUE, drop = FALSE]
  }
  if (!precomputed) encoder$points <- seq_along(points)
  signed <- intersect(c("coef", "weights", "effects"), names(encoder))
  encoder[signed] <- lapply(encoder[signed], flip, signs)
  encoder$offsets <- encoder$offsets * signs
  encoder
}

#' An encoder with what it needs if its points are all of its rows, and those count unequally
#'
#' `roots` are those of the points' weights. A primal encoder also gets its `dual` coefficients,
#' which are no longer its rows times `coef`, but the weighted residuals of that product.
#' @param encoder A `new_encoder()`.
#' @param view An integer.
#' @inheritParams fit_views
#' @noRd
with_point_weights <- function(encoder, view, problem) {
  regression <- problem$sample$regressions[[view]]
  own <- regression$roots > 0
  if (length(encoder$points) < sum(own)) {
    return(encoder)
  }
  encoder$roots <- regression$roots[own]
  if (encoder$primal) {
    values <- encoder$roots * compute_dual_coefs(encoder, problem$control)
    terms <- regression$basis[own, , drop = FALSE]
    encoder$dual <- encoder$roots * (values - terms %*% crossprod(terms, values))
  }
  encoder
}

#' Give each of a call's warnings once
#' @inheritParams fit_views
#' @param indefinite A logical vector, one per view.
#' @param converged A flag.
#' @param eigenvalues A double vector, one per component.
#' @noRd
warn_of_cca_fit <- function(problem, indefinite, converged, eigenvalues) {
  if (any(indefinite)) {
    warn_with_class("indefinite", c(
      "The kernel is not positive semidefinite on {.arg {problem$data$args[indefinite]}}.",
      i = "Its negative eigenvalues were set to zero."
    ))
  }
  if (!converged && problem$solver == "lbfgs") {
    warn_with_class("convergence", c(
      "L-BFGS-B did not converge to {.arg tol}, with {.arg max_iter} at {problem$max_iter}.",
      i = "Raise {.arg max_iter}, or use {.code solver = \"eigen\"}."
    ))
  } else if (!converged) {
    warn_with_class("convergence", c(
      "The eigenvectors did not converge, and a dense solver does not fit in memory.",
      i = "Raise {.arg alpha}, or set {.arg n_inducing}."
    ))
  }
  zero <- as.character(which(eigenvalues == 0))
  if (length(zero) > 0) {
    warn_with_class("zero_component", c(
      "{cli::qty(zero)}Component{?s} {zero} {?is/are} zero: the penalty outweighs any agreement.",
      i = "Lower {.arg alpha}, or ask for fewer components."
    ))
  }
}

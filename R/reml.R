#' Mixed models by restricted maximum likelihood
#'
#' Fits \eqn{y \sim N(Zc, \sum_i \sigma_i^2 K_i + \sigma^2 I)} to each column of `y`, with a kernel
#' \eqn{K_i} for each space of `x`, and the intercept and covariates in \eqn{Z}. Its best linear
#' unbiased prediction is ridge regression with \eqn{\alpha_i = \sigma^2 / \sigma_i^2}, so the
#' result is an ordinary fit. With markers or a kinship matrix, it is genomic BLUP.
#'
#' A variance may rest at zero, which makes its `alpha` infinite. The residual variance rests at
#' about \eqn{10^{-7}} of the others, or lower where features in small units need it. Weights are
#' precisions: a row's residual variance is \eqn{\sigma^2} over its weight. A factor given as a
#' space is a random effect.
#'
#' A model whose variances are not identified is rejected: a factor with one observed row per level
#' or an identity kernel, unless unequal weights distinguish it from the residual, and spaces whose
#' kernels are proportional or otherwise linearly dependent.
#'
#' With one space, every peak of the likelihood is compared. With several, the search has several
#' starting points, and its log-likelihood is never below that of any one space alone.
#'
#' The residuals must be independent. Where neighbouring rows share noise, as in a time series, the
#' likelihood takes that noise for signal and predicts badly. Every target is screened, and a
#' warning says so if one target shows it clearly, or many do mildly. Use a `_cv` estimator then,
#' with folds of whole blocks. With a hundred rows or so, the check has little power.
#'
#' @section Several traits:
#' With `multitrait = TRUE`, each space and the residual has a covariance matrix between the
#' targets: \eqn{\mathrm{vec}(Y) \sim N(\cdot, \sum_i G_i \otimes K_i + R \otimes I)}. Any cells
#' may be missing, and predictions, their `sd` and [reliability()] use all observed ones.
#' [trait_correlations()] reports the covariances, and [impute_targets()] fills the missing cells.
#'
#' Up to 6 targets, the covariances are unstructured, and those that are reported maximise the
#' restricted likelihood. Predictions, `sd` and [reliability()] use `w` times them plus `1 - w`
#' times the variances of each target's own fit. The weight `w`, which `print()` shows, is 0 unless
#' a likelihood-ratio test finds the targets related, and nears 1 as the evidence grows
#' (`vignette("methods")`). An explicit `rank` sets it to 1. Each step factors a matrix with a row
#' per observed cell or, with one space, per missing cell if those are fewer: at most 20,000.
#'
#' With more targets, each covariance has low rank: a diagonal plus at most 32 factors. So it has
#' for 3 to 6 targets with under 3 observed cells per variance or covariance, and where that
#' matrix's rows exceed 20,000, or exceed about 5,000 and would take ten times the work. The factors
#' are shrunk, and those that the data do not support are dropped, so unrelated targets lose almost
#' nothing. A sweep's time and memory are linear in the targets. There is no `logLik()`, and `sd`,
#' [reliability()] and `vcov()` take the covariances as known, and are limited to 200 targets and
#' to those 20,000 cells.
#'
#' A multi-trait fit always works in the dual, in one process, and its residuals are not screened.
#' Its `alpha` and `deltas` are each target's ratios of variances, which alone do not define it.
#' [partition_variance()] takes its [nested_cv()], and not the fit itself.
#'
#' @inheritParams multiple_kernel_ridge_cv
#' @param x One feature space or a list of them, as for [multiple_kernel_ridge_cv()].
#' @param average `TRUE` or `FALSE`: take the posterior mean of the shares of variance, under a flat
#'   prior, in place of the most likely ones? It predicts better from about a hundred rows or fewer.
#'   A target keeps its maximum if its residual share is clearly under 5%, or if its likelihood is
#'   too sharp for a grid of 24 to 128 weightings of several spaces.
#' @param multitrait `TRUE` or `FALSE`: model the covariances between the targets?
#' @param rank `NULL`, or with `multitrait = TRUE` a whole number: the most factors. The number of
#'   targets or more gives unstructured covariances without shrinkage, for up to 20 targets.
#' @param max_iter A whole number: the most Newton steps from each starting point, with several
#'   spaces or traits. For covariances of low rank, ten sweeps count as a step.
#' @return A [ridge fit][manyridge_fit], whose `alpha` is a matrix of spaces by targets, and whose
#'   `converged` has a flag per target.
#' @family ridge estimators
#' @seealso [variance_components()], [trait_correlations()], [reliability()], [align_rows()].
#' @references Patterson and Thompson (1971), Biometrika 58, 545-554. Gilmour, Thompson and Cullis
#'   (1995), Biometrics 51, 1440-1450.
#' @export
#' @examples
#' set.seed(1)
#' markers <- matrix(rbinom(150 * 300, 2, 0.3), 150)
#' herd <- gl(15, 10)
#' y <- markers %*% matrix(rnorm(300 * 3, sd = 0.1), 300) + rnorm(15)[herd] + rnorm(150 * 3)
#' fit <- ridge_reml(list(genes = markers, herd = herd), y)
#' variance_components(fit)
ridge_reml <- function(x, y, ..., kernel = linear_kernel(), n_inducing = NULL, average = FALSE,
                       multitrait = FALSE, rank = NULL, groups = NULL, intercept = TRUE,
                       covariates = NULL, weights = NULL, scale = FALSE, max_iter = 100,
                       control = ridge_control()) {
  fold <- extract_outer_fold(...)
  check_given(c(x = missing(x), y = missing(y)))
  average <- check_flag(average, "average")
  max_iter <- check_count(max_iter, "max_iter")
  multitrait <- check_flag(multitrait, "multitrait")
  rank <- check_trait_arguments(multitrait, rank, average, control)
  estimate <- if (multitrait) estimate_multitrait else estimate_reml
  estimate(
    new_problem(
      "ridge_reml", x, y, intercept, covariates, weights, scale, control,
      kernel = kernel, groups = groups, several = TRUE, n_inducing = n_inducing, fold = fold,
      is_dual = multitrait
    ),
    list(average = average, max_iter = max_iter, rank = rank)
  )
}

#' Fit at the penalties that the likelihood picks
#' @param problem A call of `new_problem()`, as for `estimate_tuned()`.
#' @param settings A list of `average` and `max_iter`.
#' @noRd
estimate_reml <- function(problem, settings) {
  naming_interrupts({
    force(problem)
    progress <- new_progress(problem$control)
    done <- plan_work(problem, passes = 2)
    problem <- add_reml_design(problem, progress_span(progress, 0, done))
    warn_of_inputs(problem)
    progress <- progress_span(progress, done, 1)
    check_kernel_range(problem)
    check_identified(problem)
    settings <- with_space_scales(settings, problem)
    settings$likelihood_offsets <- compute_likelihood_offsets(problem)
    result <- search_variances(problem, settings, progress_span(progress, 0, 0.9), refit = TRUE)
    problem <- separate_dominant(problem, exp(result$deltas))
    if (is.null(result$terms) || !is.null(problem$design$dominant)) {
      result <- add_refit(problem, result, progress_span(progress, 0.9, 1))
    }
    fit <- new_ridge_fit(problem, result, reml_fields(problem, result$reml, settings))
    warn_of_nonconvergence(fit$converged, settings$max_iter)
    warn_of_autocorrelation(problem, fit, result$reml$autocorrelations)
    fit
  })
}

#' The settings, with the spaces' `weights` on the common scale, their `sizes` by target, and the
#' `node_sizes` at which the quadrature nodes of an average are evenly spread
#' @param settings A list of `average` and `max_iter`.
#' @param problem A problem with a design.
#' @noRd
with_space_scales <- function(settings, problem) {
  # Each set of quadrature nodes takes its own decompositions, so more patterns than this share one.
  max_node_sets <- 8
  sizes <- node_sizes <- compute_space_sizes(problem)
  if (nrow(sizes) == 1 || length(unique(problem$targets$pattern)) > max_node_sets) {
    medians <- apply(sizes, 1, function(values) stats::median(values[values > 0]))
    node_sizes[] <- replace(medians, is.na(medians), 0)
  }
  c(settings, list(weights = common_scale(problem), sizes = sizes, node_sizes = node_sizes))
}

#' The selection at the estimated variances of all targets
#' @param problem A problem with a design.
#' @param settings From `with_space_scales()`.
#' @inheritParams tune
#' @noRd
search_variances <- function(problem, settings, progress, refit = FALSE) {
  searched <- for_likelihood(problem, settings$weights)
  # With one space, the spectrum that gave the estimates gives the dual coefficients too.
  settings$refit <- refit && length(settings$weights) == 1 && !settings$average &&
    !is.null(searched$design$grams)
  by_target <- c("sizes", "node_sizes")
  found <- across_targets(searched, estimate_variances, settings, progress, by_target)
  # A target that has no variance at all gets no signal.
  noise <- nrow(found$variances)
  ratios <- sweep(found$variances[-noise, , drop = FALSE], 2, found$variances[noise, ], "/")
  new_selection(
    log(replace(ratios, is.na(ratios), 0)),
    coefs = found$coefs, terms = found$terms, routes = found$routes,
    reml = found[setdiff(names(found), c("coefs", "terms", "routes"))]
  )
}

#' The fields that `ridge_reml()` adds to a fit
#' @param problem A problem.
#' @param result From `estimate_variances()`.
#' @param settings From `with_space_scales()`, with the `likelihood_offsets`.
#' @noRd
reml_fields <- function(problem, result, settings) {
  targets <- problem$targets$names
  named <- function(values) with_names(values, c(names(problem$kernels), "residual"), targets)
  reml <- list(
    variances = named(result$variances), share_errors = named(result$share_errors),
    log_likelihood = result$log_likelihood + settings$likelihood_offsets,
    null_log_likelihood = result$null_log_likelihood + settings$likelihood_offsets,
    likelihood_offsets = settings$likelihood_offsets,
    # A space that rests at zero at the maximum needs no refit to be tested.
    at_zero = result$at_zero, sizes = settings$sizes, weights = settings$weights,
    average = settings$average, max_iter = settings$max_iter
  )
  list(converged = stats::setNames(result$is_converged, targets), reml = reml)
}

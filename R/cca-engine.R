# The steps of a GP-CCA fit, as src/bridge/cca.c takes them.

#' A view's basis, as C reads it
#' @param encoder A list with the view's `kernel`, its `rows` and the `points` among those.
#' @param x A matrix, the rows to evaluate it on.
#' @param primal A flag: are the basis functions the columns themselves?
#' @noRd
new_basis <- function(encoder, x, primal) {
  list(
    pair = kernel_pair(encoder$kernel, x, encoder$rows), points = encoder$points, primal = primal,
    may_be_indefinite = may_be_indefinite(encoder$kernel),
    uneven = !primal && length(encoder$points) > 0 && isTRUE(encoder$kernel$uneven)
  )
}

#' One fit of src/cca/problem.h, as C reads it
#' @param kernels A `fit_view_kernels()`.
#' @param sample A `new_sample()`.
#' @param points A list of each view's points, as integer vectors of rows.
#' @inheritParams solve_views
#' @noRd
cca_fit_args <- function(problem, kernels, sample, points) {
  bases <- Map(function(kernel, x, points, rows) {
    # An exact linear view is the same model on its columns as on its kernel matrix.
    primal <- is_linear(kernel) && length(points) == length(rows) &&
      route_switches("R")$primal %||% (ncol(x) < length(rows))
    new_basis(list(kernel = kernel, rows = x, points = points), x, primal)
  }, kernels, problem$data$spaces, points, sample$own)
  list(
    bases = bases, rows = sample$rows, regressions = sample$regressions,
    freedom = sample$freedom, view_freedom = sample$view_freedom
  )
}

#' @param fits A list of `cca_fit_args()`.
#' @inheritParams solve_views
#' @noRd
cca_args <- function(problem, fits, alphas) {
  settings <- problem[c("components", "solver", "max_iter", "tol", "capacity")]
  c(settings, list(fits = fits, alphas = alphas))
}

#' What C will need: the `doubles` held, the `work` and the `order` of the largest view's matrix
#' @param settings An integer, the number of alphas to solve for.
#' @inheritParams cca_fit_args
#' @noRd
cca_requirements <- function(problem, kernels, sample, settings) {
  # The requirements depend on how many points and alphas there are, and not on which.
  points <- lapply(pmin(problem$counts, lengths(sample$own)), seq_len)
  fits <- list(cca_fit_args(problem, kernels, sample, points))
  args <- cca_args(problem, fits, matrix(1, length(kernels), settings))
  native_cca_requirements(args, new_job(problem$control))
}

#' Solve on each of some samples, side by side, for each of several settings of alpha
#' @param problem A `new_cca_problem()`.
#' @param kernels,samples Lists of one length, of `fit_view_kernels()` and of `new_sample()`.
#' @param alphas A double matrix, views by settings. Each column is a multiple of the first.
#' @param progress `NULL` or a function of the fraction done. It hears only of a single sample.
#' @return Per sample, the answer of src/cca/problem.h as a list. Each of its `encoders` also
#'   has the view's `kernel`, all its `rows`, the `points` among those and its `primal` flag.
#' @noRd
solve_views <- function(problem, kernels, samples, alphas, progress) {
  if (length(samples) > 1) progress <- NULL
  seeded <- problem$counts < lengths(samples[[1]]$own) & lengths(problem$inducing) == 0
  ends <- c(0, 0.3 * cumsum(seeded) / length(seeded))
  job_for <- function(from, to) new_job(problem$control, progress_span(progress, from, to))
  fits <- Map(function(kernels, sample) {
    points <- lapply(seq_along(kernels), function(i) {
      sample_points(problem, i, kernels[[i]], sample, job_for(ends[[i]], ends[[i + 1]]))
    })
    cca_fit_args(problem, kernels, sample, points)
  }, kernels, samples)
  answers <- native_cca_solve(cca_args(problem, fits, alphas), job_for(max(ends), 1))
  Map(function(answer, fit, kernels, sample) {
    check_capacity(answer$required, problem$capacity)
    answer$encoders <- Map(function(kernel, x, basis, solved) {
      c(list(kernel = kernel, primal = basis$primal, rows = x, points = basis$points), solved)
    }, kernels, problem$data$spaces, fit$bases, answer$encoders)
    answer$indefinite <- answer$indefinite == 1
    for (view in seq_along(sample$regressions)) {
      answer <- with_effects(answer, view, problem, sample)
    }
    answer
  }, answers, fits, kernels, samples)
}

#' @param required `NULL`, or the number of doubles that C needed and did not have.
#' @param capacity A number, the doubles that it had.
#' @noRd
check_capacity <- function(required, capacity) {
  if (!is.null(required)) {
    abort_with_class("size", c(
      paste(
        "At this {.arg alpha} an exact fit needs {format_bytes(8 * required)} of memory,",
        "and this process may use {format_bytes(8 * capacity)}."
      ),
      i = "Bring {.arg alpha} nearer to the size of the kernel's values, or set {.arg n_inducing}."
    ))
  }
}

#' An answer in which one view's encoder has the regression of its scores on the terms
#'
#' With covariates that is its `effects` and `non_estimable` terms, and otherwise its `offsets`.
#' @param answer An element of `solve_views()`, for a sample that is not plain.
#' @param view An integer.
#' @inheritParams cca_fit_args
#' @noRd
with_effects <- function(answer, view, problem, sample) {
  encoder <- answer$encoders[[view]]
  regression <- sample$regressions[[view]]
  scores <- matrix(0, length(sample$rows), length(encoder$offsets))
  scores[regression$roots > 0, ] <-
    encode_view(encoder, encoder$rows, sample$own[[view]], new_job(problem$control))
  effects <- regress(regression, scores)
  if (is.null(problem$terms)) {
    answer$encoders[[view]]$offsets <- effects[1, ]
    return(answer)
  }
  net <- scores - sample$terms[sample$rows, , drop = FALSE] %*% effects
  explained <- is_explained(regression$roots * net, regression$roots * scores)
  if (all(explained) && any(answer$values > 0)) answer$ranks[[view]] <- 0L
  encoder$coef[, explained] <- encoder$weights[, explained] <- effects[, explained] <- 0
  answer$encoders[[view]] <- c(encoder, list(effects = effects), regression["non_estimable"])
  answer$terms <- sample$terms
  answer
}

#' One view's scores, as rows by components
#' @param encoder One of the `encoders` of `solve_views()` or of a fit.
#' @param x A matrix, the view.
#' @param rows An integer vector of its rows.
#' @param job A `new_job()`.
#' @noRd
encode_view <- function(encoder, x, rows, job) {
  primal <- is_linear(encoder$kernel)
  native_cca_encode(list(
    basis = new_basis(encoder, x, primal), rows = rows,
    coef = if (primal) encoder$weights else encoder$coef, offsets = encoder$offsets
  ), job)
}

#' The uncentred scores under other coefficients, for the columns if the kernel is linear
#' @param coef A double matrix, basis functions by columns.
#' @inheritParams encode_view
#' @noRd
multiply_basis <- function(encoder, x, rows, coef, job) {
  encoder[c("coef", "weights", "offsets")] <- list(coef, coef, numeric(ncol(coef)))
  encode_view(encoder, x, rows, job)
}

#' A view's coefficients, as inducing points by components
#'
#' For a primal encoder of a plain sample they are its rows times its `coef`.
#' @param encoder A `new_encoder()`.
#' @param control A `ridge_control()`.
#' @noRd
compute_dual_coefs <- function(encoder, control) {
  if (!encoder$primal) {
    return(encoder$coef)
  }
  encoder$dual %||%
    multiply_basis(encoder, encoder$rows, encoder$points, encoder$coef, new_job(control))
}

#' Every view's scores on some of the rows given for fitting, net of the covariates
#' @param answer An element of `solve_views()`.
#' @param rows A list with an integer vector of rows for each view. Those that lack it are `NA`.
#' @param scoring A flag: are the rows held out, to be scored? See `net_scores()`.
#' @inheritParams solve_views
#' @noRd
encode_views <- function(problem, answer, rows, progress = NULL, scoring = FALSE) {
  data <- problem$data
  jobs <- view_jobs(length(answer$encoders), problem$control, progress)
  Map(function(absent, encoder, rows, job) {
    # A view that no training row had has no points, and no scores at all.
    present <- length(encoder$points) > 0 & !rows %in% absent
    scores <- matrix(NA_real_, length(rows), length(encoder$offsets))
    scores[present, ] <- encode_view(encoder, encoder$rows, rows[present], job)
    terms <- if (!is.null(problem$terms)) {
      list(
        matrix = answer$terms[rows, , drop = FALSE],
        new_levels = if (scoring) matrix(0, length(rows), 0)
      )
    }
    net_scores(scores, encoder, terms, data$weights[rows])
  }, data$absent, answer$encoders, rows, jobs)
}

#' A list of jobs that share a progress bar equally
#' @param count An integer.
#' @param control A `ridge_control()`.
#' @inheritParams solve_views
#' @noRd
view_jobs <- function(count, control, progress) {
  lapply(seq_len(count), function(i) {
    new_job(control, progress_span(progress, (i - 1) / count, i / count))
  })
}

#' For each column, the mean correlation over pairs of views, or `NA`
#'
#' Each pair is taken on the rows that have both views, and counts by their squared weight.
#' @param scores A list of double matrices of one shape, with `NA` where a row lacks a view.
#' @param about_zero A flag: take the scores' means to be 0?
#' @param weights A double vector, one per row.
#' @noRd
mean_correlation <- function(scores, about_zero = FALSE, weights = rep(1, nrow(scores[[1]]))) {
  least_rows <- as.integer(min(min_correlation_rows, most_shared_rows(scores, weights > 0)))
  args <- list(scores = scores, about_zero = about_zero, weights = weights, least_rows = least_rows)
  values <- native_cca_correlations(args, new_job())
  stats::setNames(replace(values, is.na(values), NA), colnames(scores[[1]]))
}

# Two rows always correlate perfectly.
min_correlation_rows <- 3

#' Each feature's correlation with each component, or `NA`
#' @param x A matrix, the view.
#' @param summary Its `column_summary()`.
#' @param scores A double matrix, rows by components.
#' @param job A `new_job()`.
#' @param weights A double vector, one per row: those of the summary.
#' @noRd
view_loadings <- function(x, summary, scores, job, weights = rep(1, nrow(x))) {
  factor <- ifelse(summary$sd > 0, 1 / sqrt(abs(summary$squares)), NaN)
  args <- list(x = x, centre = summary$mean, factor = factor, scores = scores, weights = weights)
  loadings <- native_cca_loadings(args, job)
  replace(loadings, is.na(loadings), NA)
}

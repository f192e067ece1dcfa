# A length scale for each column, behind gp_cca_cv(ard = TRUE).
#
# Among many irrelevant columns a CCA finds nothing, so its scores cannot say which columns matter.
# A screen of pairs of columns therefore gives the first scales. Then two steps alternate: a CCA,
# and for each view the scales under which the other views' scores are most likely.
#
# A column's `relevance` is the square of its standard deviation over its length scale.

#' Has a kernel length scales that can be learned? An additive one already takes columns alone.
#' @param kernel A kernel.
#' @noRd
has_joint_scales <- function(kernel) {
  kernel$kind %in% c("rbf", "matern") && !isTRUE(kernel$additive)
}

#' The kernels to learn from: the first candidate that has such a view, at its default scales
#' @param candidates A list of `as_kernel_list()`.
#' @noRd
relevance_start <- function(candidates) {
  start <- Find(function(kernels) any(vapply(kernels, has_joint_scales, NA)), candidates)
  if (is.null(start)) {
    abort_with_class("kernel", c(
      "{.code ard = TRUE} learns length scales, and no candidate in {.arg kernels} has any.",
      i = "Give some view {.fn rbf_kernel} or {.fn matern_kernel}."
    ))
  }
  lapply(start, function(kernel) {
    if (has_joint_scales(kernel)) kernel["length_scale"] <- list(NULL)
    kernel
  })
}

#' Kernels with length scales that are learned from some rows alone
#' @param problem A `new_cca_problem()`.
#' @param kernels An `as_kernel_list()`. Those without `has_joint_scales()` come back as they are,
#'   and so do those of views that are rare, or constant on these rows.
#' @param rows An integer vector, the training rows.
#' @return An `as_kernel_list()`.
#' @noRd
learn_length_scales <- function(problem, kernels, rows) {
  # The likelihood costs the cube of its rows, and these are enough for some dozens of scales.
  most_rows <- 300
  # The screen's cost is linear in the rows, and each one helps it to find a weak column.
  most_screened <- 1000
  rounds <- 2
  job <- new_job(problem$control)
  study <- study_rows(problem, kernels, rows, most_rows)
  studied <- names(study$views)
  if (length(studied) < 2) {
    return(kernels)
  }
  learned <- vapply(kernels[studied], has_joint_scales, NA)
  screened <- study_rows(problem, kernels, rows, most_screened, studied)
  spreads <- lapply(study$views, function(x) {
    column_summary(x[!is.na(x[, 1]), , drop = FALSE], rep(1, sum(!is.na(x[, 1]))), "x", job)
  })
  starts <- Map(first_relevance, screen_columns(screened, job), spreads)
  # Other kernels have an RBF stand in for them here, which needs no alpha in the view's own unit.
  working <- replace(kernels[studied], !learned, list(rbf_kernel()))
  working <- Map(with_relevance, working, starts, spreads)
  for (round in seq_len(rounds)) {
    scores <- pilot_scores(study, working, problem)
    for (view in names(scores)) {
      start <- starts[[view]]
      targets <- others_mean(scores, view)
      relevance <- likeliest_relevance(study, view, working[[view]], start, spreads, targets, job)
      working[[view]] <- with_relevance(working[[view]], relevance, spreads[[view]])
    }
  }
  replace(kernels, studied[learned], working[learned])
}

#' Up to `count` of the training rows, evenly spaced
#' @param count A whole number.
#' @param selected `NULL` for the `common_views()` that vary on those rows, or the names of views.
#' @inheritParams learn_length_scales
#' @return A list of their `views`, which are `NA` where a row lacks one, and their `weights` and
#'   `terms` (rows by the intercept and the covariates, or `NULL`).
#' @noRd
study_rows <- function(problem, kernels, rows, count, selected = NULL) {
  data <- problem$data
  rows <- unique(rows)
  rows <- rows[evenly_spaced(length(rows), count)]
  views <- Map(function(x, kernel, absent) {
    x <- unname(x[rows, , drop = FALSE])
    # The columns of a kernel matrix are rows too, and those outside the study must not be seen.
    if (kernel$kind != "precomputed") x else take_columns(x, setdiff(rows, absent))
  }, data$given, kernels, data$absent)
  varies <- function(x) {
    x <- x[rowSums(!is.na(x)) > 0, , drop = FALSE]
    nrow(x) > 1 && any(t(x) != x[1, ])
  }
  list(
    views = if (is.null(selected)) Filter(varies, views[common_views(data)]) else views[selected],
    weights = data$weights[rows], terms = problem$terms$matrix[rows, , drop = FALSE]
  )
}

#' The `new_regression()` of some rows, or `NULL` if the rows are too few to learn from
#' @param study A `study_rows()`.
#' @param rows An integer vector of its rows.
#' @noRd
new_study_regression <- function(study, rows) {
  # Fewer rows beyond the terms cannot tell a length scale from the noise.
  fewest <- 5
  if (length(rows) <= fewest) {
    return(NULL)
  }
  weights <- study$weights[rows] %||% rep(1, length(rows))
  terms <- study$terms[rows, , drop = FALSE] %||% matrix(1, length(rows), 1)
  regression <- new_regression(terms, weights / mean(weights))
  if (length(rows) - ncol(regression$basis) >= fewest) regression
}

#' A list by view of each column's strongest dependence on a column of another view, beyond the
#' largest that chance would give among all the pairs
#' @param job A `new_job()`.
#' @inheritParams new_study_regression
#' @noRd
screen_columns <- function(study, job) {
  # Cubics follow most smooth curves, and their squares see a product of two columns.
  degree <- 3L
  # Every column meets at most this many of each other view, so the cost is linear beyond it.
  most_partners <- 2000
  evidence <- lapply(study$views, function(x) numeric(ncol(x)))
  for (pair in utils::combn(names(evidence), 2, simplify = FALSE)) {
    rows <- complete_rows(study$views[pair], job)
    regression <- new_study_regression(study, rows)
    if (is.null(regression)) next
    ranks <- lapply(study$views[pair], function(x) apply(x[rows, , drop = FALSE], 2, rank) + 0)
    for (side in 1:2) {
      own <- ranks[[side]]
      other <- ranks[[3 - side]]
      partners <- take_columns(other, evenly_spaced(ncol(other), most_partners))
      args <- list(regression = regression, ranks = own, partners = partners, degree = degree)
      pairs <- as.double(ncol(own)) * ncol(partners)
      chance <- stats::qchisq(1 / (pairs + 1), degree^2, lower.tail = FALSE)
      found <- c(native_cca_dependence(args, job)) - chance
      evidence[[pair[[side]]]] <- pmax(evidence[[pair[[side]]]], found)
    }
  }
  evidence
}

#' Relevances that sum to 1, as the default ones do, and follow the screen's evidence
#' @param evidence An element of `screen_columns()`.
#' @param spread The view's `column_summary()`.
#' @noRd
first_relevance <- function(evidence, spread) {
  # All columns share this much evidence, about what the luckiest irrelevant one has. So with no
  # more than that to go by, the scales stay near the default.
  doubt <- 5
  relevance <- (spread$sd > 0) * (evidence + doubt / length(evidence))
  relevance / max(sum(relevance), .Machine$double.xmin)
}

#' @param kernel A kernel that `has_joint_scales()`.
#' @param relevance A double vector, one per column.
#' @inheritParams first_relevance
#' @noRd
with_relevance <- function(kernel, relevance, spread) {
  kernel$length_scale <- ifelse(relevance > 0, spread$sd / sqrt(relevance), Inf)
  kernel
}

#' The training scores of a CCA of the study's rows, or `NULL` if they cannot carry one
#' @inheritParams new_study_regression
#' @inheritParams learn_length_scales
#' @noRd
pilot_scores <- function(study, kernels, problem) {
  control <- ridge_control(
    memory = problem$control$memory, threads = problem$control$threads, progress = FALSE,
    device = problem$control$device %||% "cpu"
  )
  # The default alpha suits kernels of variance 1.
  kernels <- lapply(kernels, replace, "variance", 1)
  linear <- unname(truncate_basis(study$terms, 0))
  by_row <- list(weights = study$weights, covariates = linear[, -1, drop = FALSE])
  pilot <- function(...) {
    gp_cca_fit(study$views, problem$components, kernel = kernels, control = control, ...)
  }
  # These rows may carry too few components, or a zero one. The fit that follows says so.
  tryCatch(
    suppressWarnings(do.call(pilot, Filter(length, by_row)), classes = "manyridge_warning")$scores,
    manyridge_error = function(cause) NULL
  )
}

#' The relevances of one view's columns that are most probable, given some targets
#' @param view A string.
#' @param start A `first_relevance()`, on which the prior is centred.
#' @param spreads A list of each view's `column_summary()`.
#' @param targets A double matrix, the study's rows by components, which may hold `NA`.
#' @inheritParams with_relevance
#' @inheritParams screen_columns
#' @noRd
likeliest_relevance <- function(study, view, kernel, start, spreads, targets, job) {
  # Beyond this many columns, those with the least evidence share one multiplier.
  most_own <- 64
  # The prior's standard deviation of a log relevance: a factor of e in the length scale.
  prior_sd <- 2
  # The noise, relative to the kernel's variance. The floor keeps the covariance well conditioned.
  log_noise <- log(c(start = 0.1, lower = 1e-5, upper = 1e3))
  # The next CCA changes the targets, so a rough maximum will do.
  stopping <- list(maxit = 30, factr = 1e-4 / .Machine$double.eps)

  rows <- complete_rows(list(study$views[[view]], targets), job)
  regression <- new_study_regression(study, rows)
  targets <- targets[rows, , drop = FALSE]
  varied <- if (!is.null(regression)) apply(targets, 2, stats::sd) > 0
  if (!any(varied)) {
    return(start)
  }
  x <- study$views[[view]][rows, , drop = FALSE]
  spread <- spreads[[view]]
  own <- utils::head(order(-start), most_own)
  factor <- ifelse(start > 0, sqrt(start) / spread$sd, 0)
  rest <- new_kernel("linear", centre = spread$mean, factor = replace(factor, own, 0))
  kernel[c("variance", "centre", "factor")] <- list(1, spread$mean[own], factor[own])
  model <- list(
    regression = regression, pair = kernel_pair(kernel, x[, own, drop = FALSE]),
    pooled = native_kernel_matrix(list(pair = kernel_pair(rest, x), symmetric = TRUE), job),
    targets = targets[, varied, drop = FALSE]
  )
  scales <- length(own) + 1
  precision <- c(rep(1 / prior_sd^2, scales), 0)
  # optim() asks for the gradient at the point whose loss it has just had.
  latest <- NULL
  loss <- function(logs) {
    latest <<- native_cca_scale_loss(c(model, list(logs = logs)), job)
    latest$loss + sum(precision * logs^2) / 2
  }
  # The prior all but rules out a scale this far off, and the bound keeps trial steps finite.
  bound <- rep(6 * prior_sd, scales)
  logs <- stats::optim(
    c(numeric(scales), log_noise[["start"]]), loss,
    function(logs) latest$gradient + precision * logs,
    method = "L-BFGS-B", lower = c(-bound, log_noise[["lower"]]),
    upper = c(bound, log_noise[["upper"]]), control = stopping
  )$par
  start * exp(replace(rep(logs[[scales]], length(start)), own, logs[seq_along(own)]))
}

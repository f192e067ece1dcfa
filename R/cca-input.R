# Checks of what gp_cca_fit() and gp_cca_cv() are given. `data` is always an `as_views()`.

#' The checked arguments that every fit of one call shares
#' @inheritParams gp_cca_fit
#' @inheritParams as_cca_terms
#' @noRd
new_cca_problem <- function(x, n_components, n_inducing, solver, max_iter, tol, control,
                            covariates = NULL, weights = NULL, inducing = NULL, kernels = NULL) {
  solver <- check_choice(solver, c("eigen", "lbfgs"), "solver")
  problem <- list(
    components = check_count(n_components, "n_components"),
    solver = solver,
    max_iter = check_count(max_iter, "max_iter"),
    tol = check_number(tol, "tol"),
    control = check_control(control),
    data = as_views(x, new_job(control), weights),
    capacity = get_memory_limit() / 8
  )
  problem["terms"] <- list(as_cca_terms(covariates, problem$data, new_job(control), kernels))
  problem$counts <- inducing_counts(n_inducing, names(problem$data$spaces), problem$data$n, "view")
  problem$inducing <- as_inducing_rows(inducing, problem$data, problem$counts)
  given <- lengths(problem$inducing)
  problem$counts[given > 0] <- given[given > 0]
  problem$sample <- new_sample(problem)
  problem
}

#' Per view, `NULL` or the ascending rows that the user chose as its inducing points
#' @param inducing Any object.
#' @param counts An `inducing_counts()`.
#' @noRd
as_inducing_rows <- function(inducing, data, counts) {
  if (!is_space_list(inducing)) inducing <- list(inducing)
  inducing <- recycle_values(inducing, names(data$spaces), "inducing", "view")
  Map(function(given, weights, count, arg) {
    if (is.null(given)) {
      return(NULL)
    }
    if (is.finite(count)) {
      abort_with_class(
        "argument", "Give {.arg n_inducing} or {.arg inducing} for {.arg {arg}}, not both."
      )
    }
    rows <- check_row_numbers(given, data$n)
    rows <- rows[weights[rows] > 0]
    if (length(rows) < 2) {
      abort_with_class("argument", c(
        "{.arg inducing} gives {length(rows)} point{?s} for {.arg {arg}}, which needs two or more.",
        i = "A row counts if it has this view, another view and a positive weight.",
        i = "For a number of points, use {.arg n_inducing}."
      ))
    }
    rows
  }, inducing, view_weights(data, data$weights), counts, data$args)
}

#' The distinct rows that `inducing` gives for one view, ascending
#' @param given Any object.
#' @param n An integer, the number of rows.
#' @noRd
check_row_numbers <- function(given, n) {
  if (!is.numeric(given) || NCOL(given) > 1) {
    abort_with_class("argument", "{.arg inducing} must be row numbers, not {describe(given)}.")
  }
  given <- plain_numbers(given, "inducing")
  bad <- is.na(given) | given < 1 | given > n | given != round(given)
  if (any(bad)) {
    abort_with_class(
      "argument", "{.arg inducing} has {given[bad][[1]]}, which is not a row from 1 to {n}."
    )
  }
  sort(unique(as.integer(given)))
}

#' Reject, before any heavy work, a problem that is too large or has too few dimensions
#' @param problem A `new_cca_problem()`.
#' @param kernels A `fit_view_kernels()`.
#' @param sample A `new_sample()`, the training rows.
#' @param settings An integer, the number of alphas to solve for.
#' @return Its `cca_requirements()`.
#' @noRd
check_cca_problem <- function(problem, kernels, sample = problem$sample, settings = 1) {
  limits <- pmin(problem$counts - 1, count_view_df(problem$sample))
  check_view_df(problem, problem$sample, "the data")
  linear <- vapply(kernels, is_linear, NA)
  check_rank(problem, ifelse(linear, pmin(limits, problem$data$layout$widths), limits))
  requirements <- cca_requirements(problem, kernels, sample, settings)
  advice <- if (any(lengths(problem$inducing) > 0)) {
    "Fit every view through fewer rows, with {.arg inducing} or {.arg n_inducing}."
  } else if (all(problem$counts < lengths(sample$own))) {
    "Lower {.arg n_inducing}."
  } else {
    "Set {.arg n_inducing}, to 500 say, to fit through that many of the rows."
  }
  check_size(requirements$order, requirements$doubles, advice)
  mention_slow_blas(requirements$work)
  requirements
}

#' Per view, the residual degrees of freedom: its number of rows less the rank of their terms
#' @inheritParams check_cca_problem
#' @noRd
count_view_df <- function(sample) {
  ranks <- vapply(sample$regressions, function(regression) ncol(regression$basis), 0L)
  lengths(sample$own) - if (length(ranks) > 0) ranks else 1
}

#' Reject covariates that fit every row of a view exactly
#' @param what A string: the sample, in messages.
#' @inheritParams check_cca_problem
#' @noRd
check_view_df <- function(problem, sample, what) {
  is_saturated <- count_view_df(sample) == 0 & lengths(sample$own) > 1
  if (any(is_saturated)) {
    abort_with_class("rank", c(
      paste(
        "The {ncol(problem$terms$matrix)} terms of {.arg covariates} leave no residual degrees of",
        "freedom for {.arg {problem$data$args[is_saturated][[1]]}} in {what}."
      ),
      i = "Use fewer. Text is taken as labels: convert numbers in it with {.fn as.numeric}."
    ))
  }
}

#' Reject more components than any two views can share
#' @inheritParams check_cca_problem
#' @param ranks A numeric vector: each view's rank, or a bound on it.
#' @noRd
check_rank <- function(problem, ranks) {
  if (min(ranks) == 0 && !is.null(problem$terms)) {
    abort_with_class("constant", c(
      "{.arg {problem$data$args[[which.min(ranks)]]}} has no variation beyond {.arg covariates}.",
      i = "Under its kernel they explain all of it. Leave out that view, or those covariates."
    ))
  }
  if (min(ranks) == 0) {
    abort_with_class("constant", c(
      "{.arg {problem$data$args[[which.min(ranks)]]}} has no variation under its kernel.",
      i = "The kernel finds all rows alike. Try another, or a shorter {.arg length_scale}."
    ))
  }
  limiting <- order(ranks, decreasing = TRUE)[[2]]
  if (problem$components > ranks[[limiting]]) {
    abort_with_class("rank", c(
      paste(
        "{.arg n_components} is {problem$components}, but {.arg {problem$data$args[[limiting]]}}",
        "has a rank of at most {ranks[[limiting]]} under its kernel."
      ),
      i = paste(
        "Ask for fewer. A rank is below the number of distinct rows and below {.arg n_inducing};",
        "with a linear kernel it is at most the number of columns."
      )
    ))
  }
}

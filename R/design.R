# What C needs of a problem's x, made once for all the calls of a fit, and the calls that use it.

#' Add the design record
#' @param problem A problem.
#' @param progress `NULL` or a function.
#' @param gammas The candidates, as a matrix of spaces by candidates, or `NULL` if not yet known.
#' @param eliminated `NULL`, or the index of a space from `choose_eliminated_space()`.
#' @noRd
add_design <- function(problem, progress = NULL, gammas = NULL, eliminated = NULL) {
  thin <- if (problem$primal) FALSE else thin_spaces(problem$kernels, problem, gammas)
  spaces <- design_spaces(problem, thin)
  pairs <- Map(kernel_pair, problem$kernels, spaces)
  # The dual knows a space in a file only by its Gram matrix, so that no task waits for R to read.
  has_pairs <- problem$primal ||
    all(!vapply(spaces, is_in_file, NA), vapply(problem$kernels, has_features, NA))
  design <- new_design(problem, if (has_pairs) pairs)
  for (s in seq_along(pairs)[!problem$primal]) {
    span <- progress_span(progress, (s - 1) / length(pairs), s / length(pairs))
    args <- list(
      pair = pairs[[s]], root_weights = design$root_weights, centred = problem$intercept,
      may_be_indefinite = may_be_indefinite(problem$kernels[[s]]), thin = thin[[s]]
    )
    job <- with_progress(problem$job, span)
    if (is.null(problem$fold) || thin[[s]]) {
      gram <- native_gram(args, job)
    } else {
      problem$fold <- add_shared_gram(problem, s, job)
      gram <- fold_gram(problem, s, args, job)
      problem$fold$cross[s] <- list(gram[["cross"]])
    }
    design$grams[[s]] <- if (thin[[s]]) pairs[[s]] else gram$gram
    design["routes"] <- list(c(design$routes, gram$routes))
    problem$kernels[[s]] <- with_gram_facts(problem$kernels[[s]], gram, design$root_weights)
  }
  if (!is.null(eliminated)) {
    # Only a row of weight 0 can lack a level.
    of_row <- indicated_levels(spaces[[eliminated]])
    design$eliminated <- list(space = eliminated, of_row = replace(of_row, is.na(of_row), 0L))
  }
  problem$design <- design
  problem <- add_kernel_scales(problem)
  problem$design$floors <- column_floors(problem)
  problem <- prepare_rows(problem, if (problem$primal) progress)
  if (problem$primal && any(vapply(problem$kernels, has_points, NA))) {
    problem <- with_inducing_facts(problem)
    problem$design$floors <- column_floors(problem)
  }
  add_baseline(problem)
}

#' Per space, the sum of squares of the least column that matters. Of more columns than rows, the
#' largest already fill every direction.
#' @param problem A problem whose kernels have their `spread`.
#' @noRd
column_floors <- function(problem) {
  rows <- sum(problem$weights > 0)
  sum(problem$weights) * vapply(problem$kernels, function(kernel) {
    squares <- kernel$mean_squares %||% ((kernel$ordinary_spread %||% kernel$spread) / rows)
    squares <- squares[squares > 0]
    index <- max(1, length(squares) - rows + 1)
    if (index > 1) squares <- sort(squares, partial = index)[[index]]
    if (length(squares) > 0) min(squares) else 0
  }, 0, USE.NAMES = FALSE)
}

#' Per space, a flag: does the dual work from its features, and keep no Gram matrix for it?
#' @param kernels A list of kernels.
#' @inheritParams add_design
#' @noRd
thin_spaces <- function(kernels, problem, gammas = NULL) {
  # Adding a stored matrix to a sum takes as long as multiplying out this many columns.
  free_columns <- 20
  # A Gram matrix is then at least four times the size of its features.
  max_width_ratio <- 1 / 4
  # Multiplying out this many columns per row adds a tenth to the decomposition that follows.
  columns_per_row <- 1
  # A fit holds about this many square matrices of its own.
  working_squares <- 8
  rows <- length(problem$weights)
  widths <- vapply(problem$spaces, dim, integer(2), USE.NAMES = FALSE)[2, ]
  linear <- vapply(kernels, is_linear, NA, USE.NAMES = FALSE)
  forced <- route_switches("C")$thin_spaces
  if (!is.null(forced)) {
    return(forced & linear & widths <= rows)
  }
  extra <- pmax(widths - free_columns, 0)
  if (!is.null(gammas)) {
    # Only the candidates after a space's first would reuse its Gram matrix.
    extra <- extra * (pmax(rowSums(gammas > 0, na.rm = TRUE) - 1, 0) / max(ncol(gammas), 1))
  }
  extra[!linear | widths > max_width_ratio * rows] <- Inf
  cheapest <- order(extra)[seq_len(sum(is.finite(extra)))]
  affordable <- sum(cumsum(extra[cheapest]) <= columns_per_row * rows)
  # Matrices that only save time may double the memory of the fit, and no more.
  capacity <- working_squares + sum(widths) %/% rows
  seq_along(widths) %in% utils::head(cheapest, max(affordable, length(cheapest) - capacity))
}

#' Add what is `prepared` on all rows: the basis of the terms and, in the primal, the cross-products
#' @inheritParams add_design
#' @noRd
prepare_rows <- function(problem, progress = NULL) {
  args <- list(design = problem$design, splits = problem$splits)
  prepared <- native_prepare(args, with_progress(problem$job, progress))
  routes <- c(problem$design$routes, prepared$routes)
  problem$design <- set_fields(problem$design, prepared = prepared, routes = routes)
  problem
}

#' Add what each target's own rows allow: the `variance` that the splits leave to explain, the
#' targets that they leave `unscored`, and the `unestimable` terms
#' @param problem A problem with a design.
#' @noRd
add_baseline <- function(problem) {
  targets <- problem$targets
  if (ncol(problem$design$terms) == problem$intercept && length(targets$missing_rows) == 0) {
    return(problem)
  }
  found <- native_baseline(engine_args(problem), problem$job)
  problem$targets$variance <- found$variance
  problem$design <- set_fields(
    problem$design,
    unscored = which(!is.null(problem$splits) & found$scored == 0 & targets$observed > 0),
    unestimable = as_unestimable(found$unestimable, problem)
  )
  problem
}

#' @param kernel A `fit_space()`.
#' @param gram The result of `native_gram()`.
#' @param root_weights A double vector.
#' @noRd
with_gram_facts <- function(kernel, gram, root_weights) {
  check_no_overflow(kernel, gram$variance)
  kernel$average <- gram$average
  kernel$spread <- kernel$spread %||% gram$variance
  if (ncol(gram$negative) > 0) {
    kernel$removed_left <- gram$negative * root_weights
    kernel$removed_right <- gram$negative * ifelse(root_weights > 0, 1 / root_weights, 0)
    kernel$negativity <- gram$worst
  }
  kernel
}

#' The arguments that every run of the engine starts with
#' @param problem A problem with a design.
#' @param active An ascending integer vector: the targets to work on.
#' @noRd
engine_args <- function(problem, active = which(problem$targets$observed > 0)) {
  targets <- problem$targets
  targets$source <- store_source(targets$store)
  targets$active <- active
  list(
    design = problem$design, prepared = problem$design$prepared, targets = targets,
    splits = problem$splits, coef_file = file_access(problem$coef_store)
  )
}

#' Fit at known penalties
#' @param problem A problem with a design.
#' @param settings A list of the `penalties` and `divisors` of a selection.
#' @param progress `NULL` or a function.
#' @noRd
refit_problem <- function(problem, settings, progress) {
  args <- c(engine_args(problem), settings)
  args["splits"] <- list(NULL)
  args$dominant <- problem$design$dominant$features %||% integer()
  native_refit(args, with_progress(problem$job, progress))
}

#' The problem on which to work out held-out results at known penalties
#' @param problem A problem with a design.
#' @noRd
for_validation <- function(problem) {
  if (is.null(problem$design$dominant)) {
    return(problem)
  }
  # Predictions through a Gram matrix would lose the smaller columns, so the features serve instead.
  problem$design["grams"] <- list(NULL)
  prepare_rows(problem)
}

#' The request of `validate_partition()`
#' @param penalties From `as_penalties()`.
#' @param active A logical vector, one per target.
#' @param metric From `check_metric()`.
#' @param gradient,predictions Flags: is that output requested?
#' @noRd
new_validation_request <- function(penalties, active, metric = "neg_mse", gradient = FALSE,
                                   predictions = FALSE) {
  list(
    penalties = penalties, active = active, metric = metric, gradient = gradient,
    predictions = predictions
  )
}

#' Held-out results at known penalties
#' @param problem From `for_validation()`.
#' @param request From `new_validation_request()`.
#' @inheritParams refit_problem
#' @noRd
validate_partition <- function(problem, request, progress) {
  args <- c(engine_args(problem, which(request$active)), request)
  native_validate(args, with_progress(problem$job, progress))
}

#' `validate_partition()` on all partitions
#' @inheritParams validate_partition
#' @noRd
validate_targets <- function(problem, request, progress = NULL) {
  across_targets(problem, validate_partition, request, progress, c("penalties", "active"))
}

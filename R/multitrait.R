# ridge_reml(multitrait = TRUE): its limits, and the calls of src/ridge/multitrait/. Such a fit is
# in the dual, and has as `reml$traits` the standardised model that traits.h describes.

# Up to `default_unstructured` traits, the covariances are unstructured by default: beyond that,
# their sampling errors cost more accuracy than a low rank does. `unstructured` bounds the Newton
# system, `uncertainty` the traits x traits matrices of `sd = TRUE`, and `order` the exact system,
# whose factor then takes 3.2 GB. By default, Newton steps may take `default_work` operations, which
# is about a minute, or else `default_slowdown` times those that any rank needs.
trait_limits <- list(
  default_unstructured = 6, default_rank = 32, unstructured = 20, uncertainty = 200, order = 20000,
  default_work = 2e12, default_slowdown = 10
)

#' The checked `rank`
#' @param multitrait,average Flags.
#' @param rank,control What the user gave.
#' @noRd
check_trait_arguments <- function(multitrait, rank, average, control) {
  if (!multitrait && !is.null(rank)) {
    abort_with_class("argument", "{.arg rank} goes with {.code multitrait = TRUE}.")
  }
  if (multitrait && (average || !is.null(check_control(control)$coef_into))) {
    abort_with_class("argument", paste(
      "{.code multitrait = TRUE} cannot be combined with",
      if (average) "{.code average = TRUE}." else "{.arg coef_into}."
    ))
  }
  if (!is.null(rank)) check_count(rank, "rank")
}

#' Fit the multi-trait model
#' @param settings A list of `max_iter` and `rank`.
#' @inheritParams estimate_reml
#' @noRd
estimate_multitrait <- function(problem, settings) {
  naming_interrupts({
    force(problem)
    plan <- plan_trait_model(problem, settings$rank)
    progress <- new_progress(problem$control)
    done <- plan_work(problem, passes = 10)
    problem <- add_design(problem, progress_span(progress, 0, done))
    warn_of_inputs(problem)
    check_kernel_range(problem)
    check_column_units(problem)
    check_identified(problem)
    progress <- progress_span(progress, done, 1)
    found <- estimate_trait_model(problem, plan, settings$max_iter, progress)
    if (length(found$targets) == 0) {
      abort_with_class("constant", "No target of {.arg y} varies about its unpenalised terms.")
    }
    reml <- describe_trait_model(problem, found, settings)
    variances <- reml$traits$shrunk_variances
    noise <- nrow(variances)
    ratios <- sweep(variances[-noise, , drop = FALSE], 2, variances[noise, ], "/")
    found$terms[seq_len(problem$intercept), ] <- found$terms[seq_len(problem$intercept), ] +
      problem$targets$centre
    found$coefs[, problem$targets$observed == 0] <- NA
    found$terms[, problem$targets$observed == 0] <- NA
    selection <- new_selection(
      log(replace(ratios, is.na(ratios), 0)),
      coefs = found$coefs, terms = found$terms, routes = found$routes
    )
    converged <- stats::setNames(rep(found$is_converged, ncol(ratios)), problem$targets$names)
    warn_of_nonconvergence(converged, settings$max_iter)
    # An outer fold may have offered a file, to which nothing was written.
    problem <- set_fields(problem, coef_store = NULL)
    new_ridge_fit(problem, selection, list(converged = converged, reml = reml))
  })
}

#' The exact system of precision.h, as a list: its `order`, whether it is `by_spectrum`, the
#' counts of `traits`, observed `cells`, `spaces` and `rows` that have any cell, and the operations
#' of the kernels' decompositions (`shared_work`) and of a few Newton steps (`newton_work`)
#' @param observed An integer vector: each target's observed rows.
#' @param row_count,space_count Integers.
#' @noRd
choose_trait_system <- function(observed, row_count, space_count) {
  cells <- sum(as.double(observed))
  missing_cells <- sum(observed > 0) * as.double(row_count) - cells
  by_spectrum <- space_count == 1 && route_switches("C")$trait_spectrum %||% (missing_cells < cells)
  order <- if (by_spectrum) missing_cells else cells
  list(
    order = order, by_spectrum = by_spectrum, traits = sum(observed > 0), rows = row_count,
    cells = cells, spaces = space_count, shared_work = 4 * row_count^3 * space_count,
    newton_work = 8 * order^2 * (order + 2 * row_count)
  )
}

#' The default `rank`, or `NULL` for unstructured covariances
#' @param system From `choose_trait_system()`.
#' @noRd
choose_trait_rank <- function(system) {
  # With fewer cells per parameter, the likelihood of three or more traits is often unbounded.
  min_cells_each <- 3
  count <- system$traits
  has_cells <- system$cells >= min_cells_each * (system$spaces + 1) * choose(count + 1, 2)
  max_work <- max(trait_limits$default_work, trait_limits$default_slowdown * system$shared_work)
  is_affordable <- system$order <= trait_limits$order && system$newton_work <= max_work
  if (!is_affordable || count > (if (has_cells) trait_limits$default_unstructured else 2)) {
    as.integer(min(trait_limits$default_rank, max(count - 1, 1), ceiling(system$rows / 3)))
  }
}

#' The arguments that describe the model to C. A problem that is too large is rejected.
#' @param problem A problem.
#' @param rank `NULL` or an integer.
#' @noRd
plan_trait_model <- function(problem, rank) {
  unobserved <- as.integer(unobserved_rows(problem$targets))
  spaces <- length(problem$kernels)
  system <- choose_trait_system(
    problem$targets$observed, sum(problem$weights > 0) - length(unobserved), spaces
  )
  count <- system$traits
  if (count == 0) abort_with_class("missing", "{.arg y} has no observed value.")
  is_default <- is.null(rank)
  rank <- rank %||% choose_trait_rank(system)
  is_unstructured <- is.null(rank) || (!is_default && count <= rank)
  if (is_unstructured) rank <- NULL
  advice <- "A {.arg rank} below the number of targets gives covariances of low rank, in less time."
  if (is_unstructured) check_trait_system(system, trait_limits$unstructured, "REML", advice)
  doubles <- (3 * spaces + 3) * system$rows^2 + (2 * spaces + 14) * system$rows * as.double(count) +
    if (is_unstructured) system$order^2 else rank^2 * (count + system$rows)
  check_size(system$rows, doubles, "Use fewer rows or targets, or {.code multitrait = FALSE}.")
  # For the progress bar, a fit of low rank takes some dozens of sweeps.
  sweep_work <- system$rows * as.double(count) * (4 * spaces * system$rows + 2 * rank^2)
  list(
    unobserved_rows = unobserved, rank = rank, by_spectrum = system$by_spectrum,
    is_shrunk = is_default,
    work = system$shared_work + if (is_unstructured) system$newton_work else 100 * sweep_work
  )
}

#' @param system From `choose_trait_system()`.
#' @param max_traits A number.
#' @param what A string: what needs the system.
#' @param advice A cli template.
#' @noRd
check_trait_system <- function(system, max_traits, what, advice) {
  if (system$traits > max_traits) {
    abort_with_class("size", c(
      "Multi-trait {what} takes at most {max_traits} targets, not {format_count(system$traits)}.",
      i = advice
    ))
  }
  if (system$order > trait_limits$order) {
    abort_with_class("size", c(
      paste(
        "Multi-trait {what} takes at most {format_count(trait_limits$order)}",
        "{if (system$by_spectrum) 'missing' else 'observed'} cells here,",
        "and {.arg y} has {format_count(system$order)}."
      ),
      i = advice
    ))
  }
}

#' Reject columns whose units leave a Gram matrix no digits for the others
#' @param problem A problem with a design.
#' @noRd
check_column_units <- function(problem) {
  dominant <- dominant_columns(problem, cbind(common_scale(problem)), alpha = 0)
  space <- Position(length, dominant)
  if (!is.na(space)) {
    abort_with_class("numeric", c(
      paste(
        "Column {dominant[[space]][[1]]} of the space {.val {names(problem$kernels)[[space]]}}",
        "is in far larger units than others, which {.code multitrait = TRUE} cannot resolve."
      ),
      i = "Set {.code scale = TRUE}, or move it to {.arg covariates}."
    ))
  }
}

#' The result of `native_trait_estimate()`
#' @param problem A problem with a design.
#' @param plan From `plan_trait_model()`.
#' @param max_iter An integer.
#' @param progress `NULL` or a function.
#' @noRd
estimate_trait_model <- function(problem, plan, max_iter, progress) {
  # A sweep of the low-rank model does far less than a Newton step.
  sweeps_per_step <- 10
  steps <- min(max_iter * if (is.null(plan$rank)) 1 else sweeps_per_step, .Machine$integer.max)
  args <- c(engine_args(problem), plan, list(max_steps = as.integer(steps)))
  native_trait_estimate(args, with_progress(problem$job, progress))
}

#' The field `reml` of a fit, laid out as in `reml_fields()`
#' @param found From `estimate_trait_model()`.
#' @inheritParams estimate_trait_model
#' @inheritParams estimate_multitrait
#' @noRd
describe_trait_model <- function(problem, found, settings) {
  targets <- problem$targets
  components <- c(names(problem$kernels), "residual")
  sizes <- compute_space_sizes(problem)
  diagonals <- t(found$specific + sapply(found$roots, function(root) rowSums(root^2)))
  variances <- errors <- with_names(
    matrix(NA_real_, length(components), targets$count), components, targets$names
  )
  variances[, targets$observed > 0] <- 0
  units <- outer(c(found$gammas, 1), c(found$scales)^2)
  variances[, found$targets] <- diagonals * units
  for (t in seq_along(found$targets)[!is.na(found$log_likelihood)]) {
    weights <- c(found$gammas * sizes[, found$targets[[t]]], 1)
    parts <- weights * diagonals[, t]
    slopes <- sweep(diag(length(parts)) - proportions(parts), 2, weights / sum(parts), "*")
    at <- locate_trait_parameters(found, seq_along(parts), t, t)
    errors[, found$targets[[t]]] <- compute_delta_errors(found, at, slopes)
  }
  log_likelihood <- found$log_likelihood + sum(compute_likelihood_offsets(problem)[found$targets])
  traits <- found[c("targets", "roots", "specific", "parameter_covariance", "weight")]
  traits$shrunk_specific <- found$shrunk_specific
  traits$shrunk_variances <- variances
  traits$shrunk_variances[, found$targets] <- units *
    (found$weight * (diagonals - t(found$specific)) + t(found$shrunk_specific))
  traits$is_low_rank <- is.na(found$log_likelihood)
  if (problem$control$keep_data) traits$residuals <- found$residuals
  list(
    variances = variances, share_errors = errors, sizes = sizes, average = FALSE,
    log_likelihood = rep(log_likelihood, targets$count), max_iter = settings$max_iter,
    traits = traits
  )
}

#' The indices of entries in `parameter_covariance`
#' @param model A fit's `reml$traits`, or from `estimate_trait_model()`.
#' @param component,a,b Integer vectors: the components, and the traits, with `a >= b`.
#' @noRd
locate_trait_parameters <- function(model, component, a, b) {
  count <- length(model$targets)
  (component - 1) * choose(count + 1, 2) + (b - 1) * count - choose(b, 2) + a
}

#' Standard errors by the delta method
#' @param at From `locate_trait_parameters()`.
#' @param slopes A matrix of functions by those parameters.
#' @inheritParams locate_trait_parameters
#' @noRd
compute_delta_errors <- function(model, at, slopes) {
  sqrt(pmax(rowSums((slopes %*% model$parameter_covariance[at, at]) * slopes), 0))
}

#' Can `compute_trait_errors()` take this fit, if it is a multi-trait one?
#' @param fit A ridge fit.
#' @noRd
is_within_trait_limits <- function(fit) {
  system <- choose_trait_system(fit$observed, fit$row_count, length(fit$kernels))
  !is_multitrait(fit) ||
    (system$traits <= trait_limits$uncertainty && system$order <= trait_limits$order)
}

#' `compute_errors()` for a multi-trait fit
#' @param plug_in A flag: take the covariances as known?
#' @inheritParams compute_errors
#' @noRd
compute_trait_errors <- function(fit, rows, targets, plug_in) {
  system <- choose_trait_system(fit$observed, fit$row_count, length(fit$kernels))
  check_trait_system(system, trait_limits$uncertainty, "uncertainty", "Fit fewer targets together.")
  check_size(system$order, system$order^2, "Fit fewer targets together.")
  model <- fit$reml$traits
  model$roots <- lapply(model$roots, `*`, sqrt(model$weight))
  model$specific <- model$shrunk_specific
  if (plug_in || model$is_low_rank) {
    model$parameter_covariance <- matrix(0, 0, 0)
  } else {
    identity <- diag(length(model$targets))
    slopes <- rep(pmax(identity, model$weight)[lower.tri(identity, TRUE)], length(model$roots))
    model$parameter_covariance <- model$parameter_covariance * outer(slopes, slopes)
  }
  problem <- add_design(problem_of_fit(fit, seq_along(fit$observed)))
  rows$incomplete <- incomplete_rows(rows$spaces, problem$job)
  prepared <- engine_rows(problem, rows)
  is_trait <- targets %in% model$targets
  variances <- unname(model$shrunk_variances[, targets, drop = FALSE])
  noise <- variances[nrow(variances), ]
  errors <- outer(numeric(nrow(rows$terms)), noise)
  errors[, is_trait] <- native_trait_errors(c(engine_args(problem), list(
    unobserved_rows = as.integer(unobserved_rows(problem$targets)), work = system$order^3,
    by_spectrum = system$by_spectrum, model = model, rows = prepared,
    requested = match(targets[is_trait], model$targets)
  )), problem$job)
  errors[rows$incomplete, ] <- NA
  list(
    errors = errors, noise = noise, variances = variances[-nrow(variances), , drop = FALSE],
    diagonals = prepared$diagonals
  )
}

# The gradient search. It runs BFGS per target, or once for all when `per_target = FALSE`.

#' @param settings From `tuning_settings()`.
#' @noRd
check_gradient_settings <- function(settings) {
  if (settings$one_se) {
    abort_with_class("argument", c(
      paste(
        "{.fn search_gradient} leaves the grid of alphas,",
        "so {.code rule = \"one_se\"} does not apply."
      ),
      i = "Use {.code rule = \"best\"}, or another search."
    ))
  }
  known <- settings$start[, !is.na(settings$start[1, ]), drop = FALSE]
  if (!settings$per_target && length(known) > 0 && any(known != known[, 1])) {
    abort_with_class("argument", c(
      "With {.code per_target = FALSE}, {.arg start} must be the same for every target.",
      i = "Give one delta per space, or start from a search."
    ))
  }
}

#' @inheritParams tune_and_refit
#' @param result The selection to start from. Its `penalties` are set at the end.
#' @noRd
tune_by_gradient <- function(problem, settings, result, progress) {
  usable <- problem$targets$observed > 0
  running <- if (settings$per_target) which(usable) else utils::head(which(usable), 1)
  started <- length(running)
  moving <- function() {
    if (settings$per_target) seq_along(usable) %in% running else usable & length(running) > 0
  }
  trial <- result$deltas
  state <- units <- NULL
  problem <- for_validation(problem)
  for (step in seq_len(settings$max_iter + 1)) {
    request <- new_validation_request(as_penalties(trial), moving(), settings$metric, TRUE)
    active <- which(request$active)
    if (length(active) == 0) break
    found <- validate_with_gradient(problem, request, trial)
    # The gain of a user's metric is not known, so the size of the starting score stands in for it.
    units <- units %||% abs(found$scores)
    if (is.function(settings$metric)) found$perfect <- units
    move <- native_descend(c(
      scale_scores(found, active, settings),
      list(state = state, trial = trial[, running, drop = FALSE], tolerance = settings$tol)
    ), problem$job)
    result$routes <- union(result$routes, found$routes)
    better <- active[move$accepted]
    result$deltas[, better] <- trial[, better]
    result$scores[better] <- found$scores[better]
    result$errors[better] <- found$errors[better]
    trial[, active] <- move$trial
    running <- running[!move$finished]
    state <- move$state[, !move$finished, drop = FALSE]
    if (!is.null(progress)) progress(1 - 0.45 * (length(running) / started + 0.8^step))
  }
  set_fields(result, unfinished = moving(), penalties = as_penalties(result$deltas))
}

#' What `validate_partition()` gives. A user's metric has no known derivative, so its gradient comes
#' from central differences.
#' @param request From `new_validation_request()`.
#' @param deltas A spaces by targets matrix, the request's penalties.
#' @inheritParams tune_and_refit
#' @noRd
validate_with_gradient <- function(problem, request, deltas) {
  if (!is.function(request$metric)) {
    return(validate_targets(problem, request))
  }
  # Small beside the bends of a score in delta, yet wide enough to see past the steps of a rank.
  step <- 0.05
  shifted <- function(shift) {
    request[c("penalties", "gradient")] <- list(as_penalties(deltas + shift), FALSE)
    validate_targets(problem, request)
  }
  found <- shifted(0)
  found$gradient <- array(0, dim(deltas))
  for (space in which(rowSums(is.finite(deltas[, request$active, drop = FALSE])) > 0)) {
    shift <- step * (seq_len(nrow(deltas)) == space)
    slope <- (shifted(shift)$scores - shifted(-shift)$scores) / (2 * step)
    found$gradient[space, ] <- ifelse(is.finite(slope) & is.finite(deltas[space, ]), slope, 0)
  }
  found
}

#' Each run's score and gradient, in units where a perfect fit gains 1
#' @param found From `validate_partition()`.
#' @param active An integer vector of targets.
#' @inheritParams tune_and_refit
#' @noRd
scale_scores <- function(found, active, settings) {
  scores <- found$scores[active]
  gradient <- found$gradient[, active, drop = FALSE]
  units <- found$perfect[active]
  if (!settings$per_target) {
    scored <- !is.na(if (is.function(settings$metric)) units else scores)
    scores <- sum(scores[scored])
    gradient <- as.matrix(rowSums(gradient[, scored, drop = FALSE]))
    units <- sum(units[scored])
  }
  factors <- ifelse(!is.na(units) & units > 0, 1 / units, 0)
  list(scores = scores * factors, gradient = gradient * rep(factors, each = nrow(gradient)))
}

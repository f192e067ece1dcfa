# Penalties as the engine takes and returns them (src/ridge/solve/penalties.h): a list of
# `candidates`, a matrix of spaces by weightings, and of each target's `candidate` and `alpha`.

#' Penalties from deltas. Targets whose deltas differ by a constant share a candidate.
#' @param deltas A double matrix of spaces by targets.
#' @noRd
as_penalties <- function(deltas, job = new_job()) native_penalties(list(gammas = exp(deltas)), job)

#' Minus the logarithm of each space's penalty, as a matrix of spaces by targets
#' @param penalties A list as above.
#' @noRd
penalty_deltas <- function(penalties) {
  gammas <- penalties$candidates[, penalties$candidate, drop = FALSE]
  log(gammas / rep(penalties$alpha, each = nrow(gammas)))
}

#' The penalties of some targets, with only the candidates that they use
#' @param targets An integer vector.
#' @inheritParams penalty_deltas
#' @noRd
subset_penalties <- function(penalties, targets) {
  used <- sort(unique(penalties$candidate[targets]))
  list(
    candidates = penalties$candidates[, used, drop = FALSE],
    candidate = match(penalties$candidate[targets], used), alpha = penalties$alpha[targets]
  )
}

#' The penalties of several sets of targets, end to end
#' @param parts A list of penalties.
#' @noRd
join_penalties <- function(parts) {
  candidates <- lapply(parts, `[[`, "candidates")
  shared <- length(unique(candidates)) == 1
  counts <- if (shared) integer(length(parts)) else vapply(candidates, ncol, 0L)
  list(
    candidates = if (shared) candidates[[1]] else do.call(cbind, candidates),
    candidate = unlist(Map(`+`, lapply(parts, `[[`, "candidate"), cumsum(counts) - counts)),
    alpha = unlist(lapply(parts, `[[`, "alpha"))
  )
}

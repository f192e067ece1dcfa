#' Searches over the weights of several spaces
#'
#' A candidate is a weight \eqn{\gamma_i} per space. With each \eqn{\alpha} of the grid it gives
#' \eqn{\delta_i = \log(\gamma_i / \alpha)}, and so space \eqn{i} the penalty
#' \eqn{\alpha / \gamma_i}. Pass one of these as `search` to [group_ridge_cv()] or
#' [multiple_kernel_ridge_cv()].
#'
#' * `search_adaptive()`, the default, takes each target's candidate from its likelihood, corrected
#'   for noise that the rows of a fold share. It then moves along the alphas to one whose validation
#'   score beats both of its neighbours. A target with an \eqn{R^2} above about 0.6 tries equal
#'   weights and five more candidates. Equal weights, or one space alone, also replace the candidate
#'   where they validate clearly better. It draws no random numbers, and a target's answer does not
#'   depend on the others. With `per_target = FALSE`, it validates equal weights, the six candidates
#'   that all targets together favour, and the three spaces that promise most alone.
#' * `search_grid()` tries the given candidates, exactly as given.
#' * `search_random()` tries equal weights, and then draws from Dirichlet distributions.
#' * `search_gradient()` climbs each target's validation score in \eqn{\delta} with exact gradients
#'   (BFGS), so it is not tied to the grid. No target ends worse than it began, and a space that
#'   starts at `-Inf` stays out. Each step solves a system per target, which makes it the slowest
#'   search; it does not take `rule = "one_se"`.
#'
#' The adaptive and random searches first bring the spaces to a common scale: each gets the total
#' variance that standardised columns would give a space of average width (a nonlinear kernel
#' counts as one column). A grid of `alphas` that you give refers to that scale. A space's
#' largest columns do not count toward it if they hold over 99% of its variance, each has over ten
#' times the variance of all that remain, and there is at most one of them for every eight rows.
#'
#' @param gammas A numeric matrix, candidates by spaces, of weights that are not negative; or a
#'   vector for one candidate. Columns are matched by name if named. A weight of 0 drops the space.
#' @param n A positive whole number of candidates.
#' @param concentration A vector of positive numbers, used in turn. Small values put most of the
#'   weight on few spaces.
#' @param start `NULL` for `search_adaptive()`; another search; a fit; or deltas, one per space or
#'   spaces by targets. With `per_target = FALSE` they must be the same for every target.
#' @param max_iter A positive whole number: the most steps to try for a target.
#' @param tol A positive number. A target stops when a step promises less than this gain in
#'   \eqn{R^2} or in correlation, or this share of its starting score by a [custom_metric].
#' @return A list of class `manyridge_search`.
#' @name searches
#' @examples
#' x <- list(engine = mtcars[c("cyl", "disp", "hp")], body = mtcars[c("wt", "drat")])
#' y <- mtcars[c("mpg", "qsec")]
#' fit <- group_ridge_cv(x, y, search = search_adaptive(), scale = TRUE)
#' group_ridge_cv(x, y, search = search_gradient(fit), scale = TRUE)$cv_score
#' group_ridge_cv(x, y, search = search_random(20), scale = TRUE)$cv_score
#' group_ridge_cv(x, y, search = search_grid(rbind(c(1, 1), c(1, 0))), scale = TRUE)$cv_score
NULL

#' @param kind A string.
#' @param ... The search's named settings.
#' @noRd
new_search <- function(kind, ...) structure(list(kind = kind, ...), class = "manyridge_search")

#' @rdname searches
#' @export
search_adaptive <- function() new_search("adaptive")

#' @rdname searches
#' @export
search_grid <- function(gammas) {
  check_given(c(gammas = missing(gammas)))
  if (is.numeric(gammas) && is.null(dim(gammas))) gammas <- t(gammas)
  gammas <- check_number(as_numeric_matrix(gammas, "gammas") + 0, "gammas", FALSE, several = TRUE)
  if (any(gammas < 0)) {
    abort_with_class("argument", c(
      "{.arg gammas} are weights and cannot be negative, but one is {min(gammas)}.",
      i = "If they are deltas, pass {.code exp(deltas)}."
    ))
  }
  new_search("grid", gammas = gammas)
}

#' @rdname searches
#' @export
search_random <- function(n = 100, concentration = c(0.1, 1)) {
  concentration <- check_number(concentration, "concentration", several = TRUE)
  new_search("random", n = check_count(n, "n"), concentration = concentration)
}

#' @rdname searches
#' @export
search_gradient <- function(start = NULL, max_iter = 100, tol = 1e-5) {
  start <- start %||% search_adaptive()
  if (inherits(start, "manyridge_fit")) start <- start$deltas
  if (!inherits(start, "manyridge_search")) start <- check_deltas(start, "start")
  new_search(
    "gradient",
    start = start, max_iter = check_count(max_iter, "max_iter"), tol = check_number(tol, "tol")
  )
}

#' @export
format.manyridge_search <- function(x, ...) {
  count <- get_search_methods(x)$count(x)
  paste0(x$kind, " search", if (!is.null(count)) paste(" over", counted(count, "candidate")))
}

#' @export
print.manyridge_search <- function(x, ...) {
  cat("<", format(x), ">\n", sep = "")
  invisible(x)
}

#' The table of searches: how one counts its candidates, and its methods for `resolve_search()` and
#' `smaller_tuning()`. `get_plan_methods()` has those that run it.
#' @param search A `manyridge_search`.
#' @noRd
get_search_methods <- function(search) {
  no_count <- function(search) NULL
  list(
    grid = list(count = \(x) nrow(x$gammas), resolve = resolve_grid, subset = subset_grid),
    random = list(count = \(x) x$n, resolve = resolve_random, subset = rescale_alphas),
    adaptive = list(count = no_count, resolve = resolve_adaptive, subset = rescale_alphas),
    gradient = list(count = no_count, resolve = resolve_gradient, subset = subset_gradient)
  )[[search$kind]]
}

#' A search that is fixed on a problem
#' @param kind A string: `"gradient"`, or a row of `SEARCHES` in src/ridge/search/searches.c.
#' @param gammas,fractions The candidates, as spaces by candidates: weights, or else fractions of
#'   the common scale.
#' @param round_count A number: the work of the search, counted in candidates.
#' @param ... For the adaptive search, its `adaptive` arguments of `native_search()`. For the
#'   gradient search, `max_iter`, `tol`, and `start` (spaces by targets) or the `first` plan.
#' @noRd
new_search_plan <- function(kind, gammas = NULL, fractions = NULL,
                            round_count = ncol(gammas %||% fractions), ...) {
  plan <- list(
    kind = kind, gammas = gammas, fractions = fractions, round_count = round_count,
    adaptive = NULL, max_iter = NULL, tol = NULL, start = NULL, first = NULL
  )
  set_fields(plan, ...)
}

#' The `new_search_plan()` of a search, drawing any random numbers now
#' @param search What the user gave.
#' @param problem A problem.
#' @noRd
resolve_search <- function(search, problem) {
  if (!inherits(search, "manyridge_search")) {
    abort_with_class("argument", c(
      "{.arg search} must be a search, not {describe(search)}.",
      i = "For example, {.code search_random(20)}. See {.code ?searches}."
    ))
  }
  get_search_methods(search)$resolve(search, problem)
}

resolve_grid <- function(search, problem) {
  at <- space_positions(colnames(search$gammas), ncol(search$gammas), problem$layout, "gammas")
  new_search_plan("grid", unname(t(search$gammas[, at, drop = FALSE])))
}

resolve_random <- function(search, problem) {
  spaces <- length(problem$kernels)
  if (spaces > 1) {
    new_search_plan("grid", fractions = draw_dirichlet(spaces, search$n, search$concentration))
  } else if (isTRUE(search$always_scaled)) {
    new_search_plan("grid", fractions = matrix(1))
  } else {
    new_search_plan("grid", gammas = matrix(1))
  }
}

resolve_adaptive <- function(search, problem) {
  # One space has one candidate, whatever the search.
  if (length(problem$kernels) == 1) {
    return(resolve_random(search, problem))
  }
  # In the dual, the search holds each Gram matrix a second time, in the eigenvectors of their sum.
  stored <- sum(!thin_spaces(problem$kernels, problem))
  squares <- if (problem$primal) 0 else (2 * stored + 5) * length(problem$weights)^2
  advice <- "Use fewer rows or spaces, or {.fn search_random}, which needs half as much."
  check_size(0, squares, advice)
  job <- problem$job
  codebook <- native_codebook(list(widths = space_widths(problem)), job)
  repeats <- native_repeats(list(
    pairs = Map(kernel_pair, lapply(problem$kernels, without_points), problem$spaces),
    terms = problem$terms$matrix, rows = which(problem$weights > 0)
  ), job)
  new_search_plan(
    "adaptive",
    fractions = cbind(codebook$shares, codebook$alternatives), round_count = 1,
    adaptive = list(shares = codebook$shares, repeats = repeats)
  )
}

resolve_gradient <- function(search, problem) {
  plan <- new_search_plan("gradient", round_count = 100, tol = search$tol)
  plan$max_iter <- search$max_iter
  if (inherits(search$start, "manyridge_search")) {
    first <- resolve_search(search$start, problem)
    # A gradient search that starts from another starts where that one does.
    if (first$kind == "gradient") {
      return(set_fields(plan, start = first$start, first = first$first))
    }
    return(set_fields(plan, first = first))
  }
  start <- per_space_values(search$start, problem$layout, problem$targets, "start")
  set_fields(plan, start = check_known_deltas(start, problem$targets, "start"))
}

#' A grid and a search that try the same penalties on some of the spaces as they did on all
#' @param given A list of the `alphas` and the `search`, as the user gave them.
#' @param whole A list with the `kernels` and the `layout` of all spaces.
#' @param targets A list of the targets' `names` and their `count`.
#' @param kept An integer vector of spaces.
#' @noRd
smaller_tuning <- function(given, whole, targets, kept) {
  get_search_methods(given$search)$subset(given, whole, targets, kept)
}

subset_grid <- function(given, whole, targets, kept) {
  gammas <- given$search$gammas
  at <- space_positions(colnames(gammas), ncol(gammas), whole$layout, "gammas")
  given$search$gammas <- unique(unname(gammas[, at[kept], drop = FALSE]))
  given
}

subset_gradient <- function(given, whole, targets, kept) {
  start <- given$search$start
  if (inherits(start, "manyridge_search")) {
    first <- smaller_tuning(set_fields(given, search = start), whole, targets, kept)
    given$search$start <- first$search
    return(set_fields(given, alphas = first$alphas))
  }
  start <- per_space_values(start, whole$layout, targets, "start")
  given$search$start <- start[kept, , drop = FALSE]
  given
}

# The grid refers to the common scale, which grows with the spaces' mean width, and which a single
# space would go without.
rescale_alphas <- function(given, whole, targets, kept) {
  if (!is.null(given$alphas)) {
    widths <- space_widths(whole)
    given$alphas <- given$alphas * mean(widths[kept]) / mean(widths)
    given$search$always_scaled <- TRUE
  }
  given
}

#' Equal fractions, and then Dirichlet draws, as a spaces by `n` matrix
#' @param spaces,n Integers.
#' @param concentration A double vector.
#' @noRd
draw_dirichlet <- function(spaces, n, concentration) {
  shape <- rep(rep_len(concentration, n - 1), each = spaces)
  # In logarithms, since a gamma draw of small shape can underflow to 0 in every space.
  logs <- log(stats::rgamma(length(shape), shape + 1)) + log(stats::runif(length(shape))) / shape
  logs <- cbind(0, matrix(logs, spaces))
  draws <- exp(sweep(logs, 2, apply(logs, 2, max)))
  sweep(draws, 2, colSums(draws), "/")
}

#' The weight per space that brings the spaces to a common scale
#' @param problem A problem with a design.
#' @noRd
common_scale <- function(problem) {
  spreads <- space_spreads(problem)
  ifelse(spreads > 0, mean(space_widths(problem)) / spreads, 0)
}

#' @inheritParams common_scale
#' @noRd
space_spreads <- function(problem) {
  unname(vapply(problem$kernels, function(kernel) kernel$ordinary_spread %||% kernel$spread, 0))
}

#' The spaces' numbers of columns. A nonlinear kernel counts as one.
#' @inheritParams resolve_search
#' @noRd
space_widths <- function(problem) {
  as.double(ifelse(vapply(problem$kernels, is_linear, NA), problem$layout$widths, 1))
}

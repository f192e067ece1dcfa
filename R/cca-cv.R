#' Tune Gaussian-process CCA by cross-validation
#'
#' Tries every kernel with every `alpha`, keeps the pair with the highest validation score, and
#' refits it to all rows.
#'
#' A setting's validation score is the mean, over splits and components, of [model_score()] on the
#' split's test rows; a component that is zero counts as 0. If a split tests fewer than three rows,
#' as with `"loo"`, or fewer than three beyond its covariates' columns, the test rows of all splits
#' are pooled and correlated about zero, their training mean. Ties go to the larger alpha, and then
#' to the earlier kernel. The winner's score chose the setting, so it is optimistic: report
#' [model_score()] on rows that the call never saw.
#'
#' Each split is a fit to its training rows alone, with their own column means, default length
#' scales, covariate basis and effects, and inducing points. If any candidate is nonlinear, all use
#' that basis, so that their scores are comparable. Where a split holds out rows of `inducing`, as
#' many other training rows, evenly spaced, replace them. A level of a covariate that a split's
#' training rows lack is scored by what varies within it, and a view that they lack is not scored.
#' `weights` count in the scores as in the fit. Rows of weight 0, and rows with a single view, are
#' in no fold.
#'
#' A view is rare if it shares with no other a quarter as many rows as the best pair of views does.
#' The settings are then compared on the other views alone, and the validation scores are theirs.
#' The rare view joins them in the final fit and in `held_out`.
#'
#' # Time
#'
#' Each split and kernel takes one kernel matrix per view, which serves all alphas. For exact fits
#' under kernels such as the default ones, one decomposition serves them all too. Each alpha takes
#' a Cholesky factor of its own with inducing points, `"lbfgs"`, a linear kernel on fewer columns
#' than rows, a kernel that may be indefinite (sigmoid, precomputed or a function), up to 40
#' training rows per component, or alphas far below the default grid's. Small splits are solved side
#' by side, on the `threads` of `control`.
#'
#' # The default grid
#'
#' It has two alphas to a decade, from the variance of the rows under the kernel down to 1e-5 times
#' that. Under a linear, polynomial or precomputed kernel, or a function, that variance follows the
#' view's unit. Each such view gets alphas in proportion to its own variance, so multiplying its
#' kernel by a constant changes no score. In a linear view, a few columns in large units count as
#' ordinary ones, and the grid goes on to a hundredth of the least column's variance, over at most
#' twelve decades. With a rare view the grid is, in effect, that of the other views on their own,
#' and the rare view's alphas are smaller by its fraction of the rows.
#'
#' @inheritParams gp_cca_fit
#' @param alphas `NULL` for the default grid, or a vector of positive numbers, each tried for all
#'   views at once.
#' @param kernels `NULL`, or a list of candidates, each of which is a `kernel` as [gp_cca_fit()]
#'   takes it. Its names label them. `NULL` tries [rbf_kernel()] with 0.25, 0.5, 1, 2 and 4 times
#'   the default length scales, and [linear_kernel()] on standardised columns.
#' @param cv A number of contiguous folds, a fold label per row, `"loo"`, a list of
#'   `list(train =, test =)` row numbers, or an rsample `rset`. Give shuffled labels if the rows are
#'   sorted.
#' @param ard `TRUE` adds a candidate with a length scale per column, learned inside each split. It
#'   starts from the first candidate with an RBF or Matern view; other kernels stay as they are.
#' @return A fit as from [gp_cca_fit()], which also has:
#'
#' | element | contents |
#' | --- | --- |
#' | `cv_path` | a data frame: `kernel`, `alpha`, `score`, its `se` over splits, and `chosen` |
#' | `cv_alphas` | rows of `cv_path` by views: each view's alpha; `alpha` is their geometric mean |
#' | `cv_score` | the chosen setting's validation score |
#' | `cv_correlation` | that score for each component |
#' | `held_out` | per view, rows by components: the chosen setting's scores of held-out rows |
#'
#' In `held_out`, each split's components have the order and signs that best match the final fit's.
#' A row's scores come from the first split that holds it out, whose number is in the list's
#' attribute `fold`. They are `NA` if none does, or if the row lacks the view.
#' @template references-cca
#' @export
#' @examples
#' views <- list(sepal = iris[1:2], petal = iris[3:4])
#' kernels <- list(linear = linear_kernel(), smooth = rbf_kernel())
#' fit <- gp_cca_cv(views, kernels = kernels, cv = rep(1:5, 30))
#' summary(fit)
gp_cca_cv <- function(x, n_components = 1, ..., alphas = NULL, kernels = NULL, cv = 5,
                      covariates = NULL, weights = NULL, n_inducing = NULL, inducing = NULL,
                      solver = c("eigen", "lbfgs"), max_iter = 1000, tol = 1e-6,
                      ard = FALSE, control = ridge_control()) {
  check_not_alpha(sys.call(), parent.frame())
  check_no_dots(...)
  check_given(c(x = missing(x)))
  if (!is.null(alphas)) alphas <- sort(unique(c(check_alpha(alphas, "alphas", infinite = FALSE))))
  problem <- new_cca_problem(
    x, n_components, n_inducing, solver, max_iter, tol, control, covariates, weights, inducing,
    kernels
  )
  data <- problem$data
  if (is.null(kernels)) warn_of_symmetric(data, "kernels")
  candidates <- candidate_kernels(kernels, data)
  if (check_flag(ard, "ard")) {
    start <- relevance_start(lapply(candidates, function(given) given$start(data$summaries)))
    candidates[["learned length scales"]] <- new_candidate(
      function(summaries) start,
      function(problem, sample, kernels) {
        problem$terms$matrix <- sample$terms
        learn_length_scales(problem, kernels, sample$rows)
      }
    )
  }
  splits <- as_splits(cv, data$n, problem$sample$rows)
  starts <- lapply(candidates, function(candidate) candidate$start(data$summaries))
  by_row <- list(x = x, cv = cv, covariates = covariates, weights = weights)
  check_same_samples(c(by_row, kernel_columns(starts[[1]], data)), data$n)
  linear <- truncate_basis(problem$terms$matrix, 0)
  if (missing(cv)) check_default_folds(splits, "cv", data$spaces, terms = linear)
  progress <- new_progress(control)
  trials <- naming_interrupts(
    try_candidates(problem, candidates, starts, alphas, splits, progress_span(progress, 0, 0.95))
  )
  gather <- function(name) do.call(rbind, lapply(trials, `[[`, name))
  candidate <- rep(seq_along(trials), vapply(trials, function(trial) nrow(trial$table), 0L))
  path <- data.frame(kernel = names(candidates)[candidate], gather("table"))
  best <- best_setting(path)
  tried <- with_names(gather("alphas"), NULL, names(data$spaces))
  winner <- candidate[[best]]
  fit <- naming_interrupts({
    kernels <- kernels_for(candidates[[winner]], problem, problem$sample)
    fit_views(problem, kernels, tried[best, ], progress_span(progress, 0.95, 1))
  })
  path$chosen <- seq_len(nrow(path)) == best
  fit$cv_path <- path
  fit$cv_alphas <- tried
  fit$splits <- splits
  fit$cv_score <- path$score[[best]]
  fit$cv_correlation <- stats::setNames(gather("correlation")[best, ], names(fit$eigenvalues))
  folds <- do.call(c, lapply(trials, `[[`, "folds"))[[best]]
  if (!all(common_views(data))) {
    chosen <- list(steps = 1, units = unname(tried[best, ]))
    again <- naming_interrupts(try_kernel(problem, candidates[[winner]], chosen, splits, 1, NULL))
    folds <- again$folds[[1]]
  }
  fit$held_out <- held_out_scores(folds, fit$scores, problem)
  fit$routes <- union(fit$routes, unlist(lapply(trials, `[[`, "routes")))
  indefinite <- fit$indefinite | colSums(gather("indefinite")) > 0
  warn_of_cca_fit(problem, indefinite, all(fit$converged, gather("converged")), fit$eigenvalues)
  if (!is.null(alphas)) warn_of_cca_edge(path[candidate == winner, ])
  as_kept(fit, problem)
}

#' Check every candidate, and then give a list with the `try_kernel()` of each
#' @param candidates A `candidate_kernels()`.
#' @param starts A list with each one's kernels on all rows, before it has learned anything.
#' @param alphas `NULL` or an ascending double vector.
#' @inheritParams try_kernel
#' @noRd
try_candidates <- function(problem, candidates, starts, alphas, splits, progress) {
  # A fit of this many operations takes about a second, during which a task cannot be interrupted.
  quick_work <- 3e10
  # So many folds keep most machines' cores busy, and their samples take little memory.
  max_batch_size <- 16
  fixed <- lapply(starts, fit_view_kernels, problem$data)
  sizes <- check_cca_splits(splits, length(problem$sample$rows))
  largest <- new_sample(problem, split_sides(splits, which.max(sizes), problem$data$n)$train)
  batch_sizes <- vapply(fixed, function(kernels) {
    check_cca_problem(problem, kernels)
    required <- check_cca_problem(problem, kernels, largest, if (length(alphas) == 1) 1 else 2)
    if (required$work < quick_work) max_batch_size else 1
  }, 0)
  check_view_df(problem, largest, "the largest training set")
  compared <- without_rare_views(problem)
  lapply(seq_along(fixed), function(i) {
    grid <- if (is.null(alphas)) {
      default_cca_grid(fixed[[i]], problem)
    } else {
      list(steps = alphas, units = rep(1, length(fixed[[i]])))
    }
    part <- progress_span(progress, (i - 1) / length(fixed), i / length(fixed))
    try_kernel(compared, candidates[[i]], grid, splits, batch_sizes[[i]], part)
  })
}

#' The problem in which every row lacks the views that are not `common_views()`
#' @inheritParams try_kernel
#' @noRd
without_rare_views <- function(problem) {
  rare <- !common_views(problem$data)
  if (any(rare)) {
    problem$data$absent[rare] <- list(seq_len(problem$data$n))
    problem$data$weights <- paired_weights(problem$data)
    problem$sample <- new_sample(problem)
  }
  problem
}

#' Reject splits too small to fit or to score, and return their numbers of training rows
#' @param splits An `as_splits()`.
#' @param n An integer, the number of rows in use.
#' @noRd
check_cca_splits <- function(splits, n) {
  sizes <- ifelse(is.na(splits$train_sizes), n - splits$test_sizes, splits$train_sizes)
  if (min(sizes) < 2) {
    abort_with_class(
      "cv", "Split {which.min(sizes)} of {.arg cv} trains on one row. Each needs two or more."
    )
  }
  if (length(splits$test) < min_correlation_rows) {
    abort_with_class("cv", paste(
      "{.arg cv} holds out {length(splits$test)} row{?s} in all,",
      "and a correlation needs at least {min_correlation_rows}."
    ))
  }
  sizes
}

#' Score one candidate at every step of a grid
#' @param problem A `new_cca_problem()`.
#' @param candidate A `new_candidate()`.
#' @param grid A list of `steps` and `units`, as from `default_cca_grid()`.
#' @param splits An `as_splits()`.
#' @param batch_size A whole number: how many splits to solve in one call.
#' @param progress `NULL` or a function of the fraction done.
#' @return A list: `table`, with a row per step; `alphas`, steps by views; `correlation`, steps by
#'   components; `folds`, per step, what `held_out_scores()` takes, or `NULL` if the step cannot
#'   win; and the `routes`, `converged` and `indefinite` (per view) over all splits.
#' @noRd
try_kernel <- function(problem, candidate, grid, splits, batch_size, progress) {
  numbers <- seq_along(splits$test_sizes)
  settings <- outer(grid$units, grid$steps)
  batches <- unname(split(numbers, (numbers - 1) %/% batch_size))
  folds <- do.call(c, lapply(batches, function(some) {
    part <- progress_span(progress, (min(some) - 1) / max(numbers), max(some) / max(numbers))
    sides <- lapply(some, split_sides, splits = splits, n = problem$data$n)
    solved <- solve_folds(problem, candidate, sides, settings, part)
    if (!is.null(part) && max(numbers) > 1) part(1)
    solved
  }))
  folds <- with_common_signs(folds)
  values <- fold_correlations(folds, "cv", problem$terms$matrix, problem$data$weights)
  dim(values) <- c(problem$components, length(grid$steps), ncol(values))
  by_split <- colMeans(values)
  score <- rowMeans(by_split)
  list(
    table = data.frame(
      alpha = grid$steps * exp(mean(log(grid$units))), score = score,
      se = apply(by_split, 1, stats::sd) / sqrt(length(folds))
    ),
    alphas = t(settings), correlation = t(rowMeans(values, dims = 2)),
    folds = lapply(seq_along(score), function(step) {
      if (is_near_best(score)[[step]]) lapply(folds, fold_at_step, step, problem$components)
    }),
    routes = unique(unlist(lapply(folds, `[[`, "routes"))),
    converged = all(vapply(folds, `[[`, NA, "converged")),
    indefinite = Reduce(`|`, lapply(folds, `[[`, "indefinite"))
  )
}

#' Fit some splits' training rows, and score their test rows at every setting
#' @param sides A list of `split_sides()`.
#' @param settings A double matrix of alphas, views by settings.
#' @inheritParams try_kernel
#' @return A list of folds, as `held_out_scores()` takes them.
#' @noRd
solve_folds <- function(problem, candidate, sides, settings, progress) {
  samples <- lapply(sides, function(rows) new_sample(problem, rows$train))
  kernels <- lapply(samples, function(sample) {
    fit_view_kernels(kernels_for(candidate, problem, sample), problem$data, sample$summaries)
  })
  answers <- solve_views(problem, kernels, samples, settings, progress)
  Map(function(answer, rows) {
    c(answer[c("converged", "indefinite", "routes")], list(
      rows = rows$test, scores = encode_views(problem, answer, list(rows$test), scoring = TRUE),
      probes = as_probes(encode_views(problem, answer, compared_rows(problem))),
      terms = answer$terms[rows$test, , drop = FALSE]
    ))
  }, answers, sides)
}

#' A fold with the scores of one step of the grid
#' @param fold An element of `solve_folds()`.
#' @param step,components Integers.
#' @noRd
fold_at_step <- function(fold, step, components) {
  columns <- (step - 1) * components + seq_len(components)
  fold$scores <- lapply(fold$scores, take_columns, columns)
  fold$probes <- take_columns(fold$probes, columns)
  fold
}

#' A flag for each score: is it tied with the best?
#' @param scores A double vector.
#' @noRd
is_near_best <- function(scores) {
  # Correlations this close differ by no more than the solver's tolerance.
  tie <- 1e-8
  scores >= max(scores) - tie
}

#' The row of the table that wins
#' @param path A data frame with `alpha` and `score`.
#' @noRd
best_setting <- function(path) {
  tied <- which(is_near_best(path$score))
  tied[[which.max(path$alpha[tied])]]
}

#' Warn if the score is still rising at an end of the user's grid
#' @param path The rows of `cv_path` for the chosen kernel.
#' @noRd
warn_of_cca_edge <- function(path) {
  # A smaller gain in correlation is not worth another fit.
  clear_gain <- 0.01
  at <- which(path$chosen)
  if (nrow(path) < 2 || !at %in% c(1, nrow(path))) {
    return(invisible())
  }
  gain <- path$score[[at]] - path$score[[if (at == 1) 2 else at - 1]]
  # A score within reach of 0 is noise, wherever it peaks.
  noise <- if (is.na(path$se[[at]])) 0 else 2 * path$se[[at]]
  if (gain > clear_gain && path$score[[at]] > noise) {
    warn_with_class("grid_edge", c(
      "The best alpha, {signif(path$alpha[[at]], 3)}, is at an end of {.arg alphas}.",
      i = "The score is still rising there. Add {if (at == 1) 'smaller' else 'larger'} values."
    ))
  }
}

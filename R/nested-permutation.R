# The permutation test of a nested cross-validation.
#
# With y_f the targets of fold f, the predictions' agreement is T = sum y_f' A_fg y_g over f != g.
# Under the null its variance is the sum of |A_fg|^2 + tr(A_fg A_gf). Shuffling fixed predictions
# sees only the first terms. The second are no larger, by Cauchy and Schwarz, and are as large when
# the penalty is strong. So the shuffled statistics are widened by the root of 2.

#' @rdname nested_methods
#' @export
permutation_test.manyridge_nested <- function(fit, block, n = NULL, runs = NULL, ..., # nolint
                                              cluster = NULL, adjust = c("fdr", "max")) {
  check_no_dots(...)
  rows <- length(fit$weights)
  cca <- is_nested_cca(fit)
  if (cca) fit$predictions <- tested_views(fit$predictions)
  nested <- plan_nested_shuffles(fit, block, runs, cluster)
  plan <- new_permutations(
    block, n, nested$shuffle$runs, nested$terms, adjust,
    views = if (cca) length(fit$predictions) else 2,
    widen = nested$widen, arg = "x", cluster = nested$cluster
  )
  read <- function(columns) {
    y <- if (!cca) nested_observed(fit, columns)
    views <- lapply(if (cca) fit$predictions else list(fit$predictions), function(values) {
      nested$net(take_columns(values, columns))
    })
    if (!cca && !is.null(nested$cluster)) {
      views[[1]] <- align_fold_predictions(fit, columns, y, fit$covariates)
    }
    views[[1]] <- centred_in_stretches(views[[1]], nested$shuffle)
    c(views, if (!cca) list(y))
  }
  if (cca) plan <- add_basis_to_plan(plan, fit[["basis_terms"]], fit$predictions)
  units <- nested_units(fit)
  score <- function(views, columns) fit$score[columns]
  permute_targets(plan, units$labels, read, score, fit$control, rows, units$unit)
}

#' What the outer folds imply for a permutation test
#' @param fit A `manyridge_nested`.
#' @param block,runs,cluster What the user gave; `block` may be missing.
#' @return A list: the `cluster`, `terms` and `widen` of `new_permutations()`, the `shuffle` of
#'   `shuffling_design()`, and `net`, a function that takes the covariates out of predictions.
#' @noRd
plan_nested_shuffles <- function(fit, block, runs, cluster) {
  by_row <- list(x = fit$predictions, runs = runs, cluster = cluster)
  check_same_samples(by_row, length(fit$weights))
  groups <- outer_groups(fit)
  terms <- held_out_terms(fit, groups > 0)
  is_rowwise <- is.null(cluster) && !missing(block) && check_count(block, "block") == 1
  if (is_rowwise && is.null(runs) && has_fold_level_targets(fit, groups)) cluster <- groups
  shuffle <- if (!is.null(cluster)) {
    check_clusters_in_folds(cluster, groups)
    list(runs = runs)
  } else if (!missing(block)) {
    shuffling_design(fit, groups, runs, block)
  }
  list(
    cluster = cluster, terms = terms, shuffle = shuffle,
    widen = if (trains_both_ways(fit)) sqrt(2) else 1,
    net = if (is.null(cluster)) net_of_fold_terms(terms, groups) else identity
  )
}

#' Are the targets constant within folds of several rows, as a subject's age is in its own fold?
#' @inheritParams shuffling_design
#' @noRd
has_fold_level_targets <- function(result, groups) {
  rows <- which(groups > 0)
  if (is_nested_cca(result) || !anyDuplicated(groups[rows])) {
    return(FALSE)
  }
  y <- nested_observed(result, evenly_spaced(ncol(result$predictions), compared_columns))
  all(is_constant_within(y[rows, , drop = FALSE], groups[rows]))
}

#' Reject clusters that span outer folds
#' @param cluster What the user gave.
#' @inheritParams shuffling_design
#' @noRd
check_clusters_in_folds <- function(cluster, groups) {
  numbers <- get_run_numbers(as_runs(cluster, length(groups), "x", "cluster"))
  if (!is_constant_within(cbind(replace(groups, groups == 0, NA)), numbers)) {
    abort_with_class("cv", c(
      "A {.arg cluster} spans several outer folds, so its rows were predicted from each other.",
      i = "Run {.fn nested_cv} again with an {.arg outer} that holds out whole clusters."
    ))
  }
}

#' Per row, a number that it shares with the rows that the same splits hold out; 0 if none does
#' @param result A `manyridge_nested`.
#' @noRd
outer_groups <- function(result) {
  groups <- integer(length(result$weights))
  for (number in seq_len(outer_count(result))) {
    test <- outer_rows(result, number)$test
    groups[test] <- max(groups) + match(groups[test], unique(groups[test]))
  }
  groups
}

#' Do some two splits each train on rows that the other holds out?
#' @inheritParams outer_groups
#' @noRd
trains_both_ways <- function(result) {
  count <- outer_count(result)
  for (later in seq_len(count)[-1]) {
    own <- outer_rows(result, later)
    for (earlier in seq_len(later - 1)) {
      other <- outer_rows(result, earlier)
      if (any(own$test %in% other$train) && any(other$test %in% own$train)) {
        return(TRUE)
      }
    }
  }
  FALSE
}

#' Which rows are exchanged, and which predictions count
#' @param groups From `outer_groups()`.
#' @param runs,block What the user gave.
#' @inheritParams outer_groups
#' @return A list: `runs`, a label per row that it keeps when shuffled; and with blocks of several
#'   rows, each row's `stretch` and the row numbers of the stretches' `edges`.
#' @noRd
shuffling_design <- function(result, groups, runs, block) {
  # With fewer, too much of a stretch is edge, and too little is left once its mean is out.
  least_blocks <- 4
  # Shuffles of fewer leave so many blocks in place that, once widened, they match a real signal.
  ample_blocks <- 6
  block <- check_count(block, "block")
  runs <- as_runs(runs, length(groups), "x")
  run <- get_run_numbers(runs)
  if (block == 1) {
    labels <- paste(run, groups)
    return(list(runs = if (typical_size(labels[groups > 0]) >= least_blocks) labels else run))
  }
  # Rows of weight 0 are in no training set, so they do not end a stretch.
  rows <- runs$rows[result$weights[runs$rows] > 0]
  stretch <- integer(length(groups))
  stretch[rows] <- cumsum(c(TRUE, diff(groups[rows]) != 0 | diff(run[rows]) != 0))
  size <- typical_size(stretch[groups > 0])
  whole_runs <- !anyDuplicated(run[rows][!duplicated(stretch[rows])])
  if (size < least_blocks * block && !whole_runs) {
    abort_with_class("cv", c(
      "No p-value can be trusted with {.code block = {block}} and these outer folds.",
      x = paste(
        "They hold out stretches of about {size} row{?s}, and need {least_blocks * block}:",
        "autocorrelated noise is predicted from the training rows next to it."
      ),
      i = "Hold out longer stretches, or give {.arg runs} if the folds are whole runs."
    ))
  }
  list(
    runs = if (size >= ample_blocks * block) stretch else run, stretch = stretch,
    edges = rows[near_other_fold(stretch[rows], run[rows], block)]
  )
}

#' Predictions that are 0 at the edges of each stretch, and have a mean of 0 between them
#' @param values A matrix of rows by targets.
#' @param shuffle From `shuffling_design()`.
#' @noRd
centred_in_stretches <- function(values, shuffle) {
  inner <- setdiff(seq_along(shuffle$stretch), shuffle$edges)
  for (rows in if (length(inner) > 0) split(inner, shuffle$stretch[inner])) {
    own <- values[rows, , drop = FALSE]
    values[rows, ] <- own - rep(colMeans(own, na.rm = TRUE), each = length(rows))
  }
  # A missing prediction stays missing.
  values[shuffle$edges, ] <- 0 * values[shuffle$edges, ]
  values
}

#' Per row, a flag: is it so near another fold of its run that its noise is predicted from there?
#' @param stretch,run Ascending integer vectors, with a label per row.
#' @param block An integer.
#' @noRd
near_other_fold <- function(stretch, run, block) {
  # A block is several times the lag at which the autocorrelation dies out.
  lags_per_block <- 4
  reach <- ceiling(block / lags_per_block)
  last <- which(diff(stretch) != 0 & diff(run) == 0)
  seq_along(stretch) %in% outer(last, seq(1 - reach, reach), `+`)
}

#' The size of the group that the median row is in
#' @param labels A vector.
#' @noRd
typical_size <- function(labels) {
  numbers <- match(labels, unique(labels))
  floor(stats::median(tabulate(numbers)[numbers]))
}

#' A function that takes the covariates out of a matrix of predictions, fold by fold. Each fold has
#' its own coefficients for them, whose errors run against its targets and would hide a weak signal.
#' @param terms From `held_out_terms()`.
#' @inheritParams shuffling_design
#' @noRd
net_of_fold_terms <- function(terms, groups) {
  if (ncol(terms) == 1) {
    return(identity)
  }
  folds <- lapply(split(which(groups > 0), groups[groups > 0]), function(rows) {
    list(rows = rows, qr = qr(terms[rows, , drop = FALSE]))
  })
  # A smaller fold would lose more of its signal than of its bias.
  if (any(vapply(folds, function(fold) 2 * fold$qr$rank > length(fold$rows), NA))) {
    return(identity)
  }
  function(values) {
    for (fold in folds) {
      own <- values[fold$rows, , drop = FALSE]
      values[fold$rows, ] <- own - qr.fitted(fold$qr, replace(own, is.na(own), 0))
    }
    values
  }
}

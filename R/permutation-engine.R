# The permutation test behind every method of permutation_test(). Targets are read by blocks, in
# passes: the first takes all of them, and each later one takes those that have not yet stopped.

# The first pass of a sequential test draws this many permutations, and the maxima come from them.
first_permutations <- 999L

# The level that a sequential test goes on for, and that too few blocks are judged by.
usual_level <- 0.05

#' Check the settings of a test, and draw the seeds of its permutations
#' @param block,n,runs,adjust,cluster What the user gave; `block` may be missing.
#' @param covariates A matrix of rows by terms, which may have no columns.
#' @param views An integer, the number of views.
#' @param widen A number of at least 1. The permutations' statistics are multiplied by it, for
#'   predictions whose statistic varies more under the null than shuffling shows.
#' @param arg A string, the name in messages of what has the rows.
#' @noRd
new_permutations <- function(block, n, runs, covariates, adjust, views = 2, widen = 1,
                             arg = "newdata", cluster = NULL) {
  bins <- NULL
  if (!is.null(cluster)) {
    if (!missing(block) && check_count(block, "block") > 1) {
      abort_with_class("argument", "Give {.arg cluster} or {.arg block}, not both.")
    }
    bins <- new_cluster_bins(cluster, as_runs(runs, nrow(covariates), arg), covariates, arg)
    block <- bins$size
    runs <- bins$run
    covariates <- rowsum(covariates, bins$bin) / tabulate(bins$bin)
  } else if (missing(block)) {
    abort_with_class("argument", c(
      "{.arg block} must be given: how many neighbouring rows move together.",
      i = "Use 1 for independent rows. A time series needs blocks longer than its dependence.",
      i = "For rows that share a subject or a family, give {.arg cluster} instead."
    ))
  }
  block <- check_count(block, "block")
  sequential <- is.null(n)
  n <- if (sequential) first_permutations else check_count(n, "n", max = 1e8)
  adjust <- check_choice(adjust, c("fdr", "max"), "adjust")
  runs <- as_runs(runs, nrow(covariates), arg)
  if (max(runs$sizes) %/% block < 2) {
    abort_with_class(
      "argument",
      "{.arg block} ({block}) must be at most half of the longest run ({max(runs$sizes)} row{?s})."
    )
  }
  list(
    block = block, runs = runs, covariates = covariates, widen = as.double(widen),
    seeds = matrix(sample.int(.Machine$integer.max, n * (views - 1), replace = TRUE), n),
    sequential = sequential, adjust = adjust, bins = bins
  )
}

#' The result of `permutation_test()`, for predictions and targets from any source
#' @param plan From `new_permutations()`.
#' @param labels A vector with the name or number of each target.
#' @param read A function of target numbers, which may be called again for some of them. It gives a
#'   list of matrices of rows by those targets: the predictions and then the targets, or the views.
#' @param score A function of that list and those numbers. It gives a score per target, and `NA` for
#'   one that is not to be tested.
#' @param control A `ridge_control()`.
#' @param doubles_each A number: the working memory of `read` per target, beyond its result.
#' @param unit A string, the name of the first column.
#' @noRd
permute_targets <- function(plan, labels, read, score, control, doubles_each = 0,
                            unit = "target") {
  count <- length(labels)
  plan$enough <- if (plan$sequential) enough_exceedances(count) else .Machine$integer.max
  doubles_each <- doubles_each + (ncol(plan$seeds) + 2) * nrow(plan$covariates) +
    8 * length(plan$bins$bin)
  widen <- rep_len(plan$widen, count)
  # The run means span the covariates that are dropped. A row that lacks one has no prediction.
  is_spanned <- is_constant_within(plan$covariates, get_run_numbers(plan$runs))
  covariates <- plan$covariates[, !is_spanned, drop = FALSE]
  plan$covariates <- replace(covariates, !is.finite(covariates), 0)
  progress <- new_progress(control, label = "Permuting")
  tally <- matrix(0, count, length(tally_columns), dimnames = list(NULL, tally_columns))
  scores <- numeric(count)
  is_fixed <- logical(count)
  maxima <- if (plan$adjust == "max") rep(-Inf, nrow(plan$seeds))
  going <- seq_len(count)
  span <- c(0L, nrow(plan$seeds))
  # The number of passes is not known beforehand, so each takes half of what is left of the bar.
  left <- 1
  while (length(going) > 0) {
    first <- span[[1]] == 0
    fraction <- if (plan$sequential) left / 2 else left
    for (at in memory_blocks(seq_along(going), doubles_each, get_working_memory(control))) {
      columns <- going[at]
      plan$widen <- widen[columns]
      views <- read(columns)
      if (first) scores[columns] <- score(views, columns)
      if (!is.null(plan$bins)) views <- average_in_bins(views, plan$bins)
      bounds <- 1 - left + fraction * (range(at) - 1:0) / length(going)
      job <- new_job(control, progress_span(progress, bounds[[1]], bounds[[2]]))
      tested <- which(!is.na(scores[columns]))
      done <- permute_block(plan, views, tested, tally[columns, , drop = FALSE], span,
                            if (first) maxima, job)
      tally[columns, ] <- done$tally
      if (first) {
        maxima <- done$maxima
        tied <- tested[done$tally[tested, "exceeded"] == done$tally[tested, "drawn"]]
        shuffled <- views[[length(views)]][, tied, drop = FALSE]
        is_fixed[columns[tied]] <- is_constant_within(shuffled, get_run_numbers(plan$runs))
      }
      views <- NULL
      free_spent_blocks(doubles_each * length(columns))
    }
    left <- left - fraction
    going <- which(!is.na(scores) & tally[, "exceeded"] < plan$enough)
    needed <- permutations_needed(plan, length(going), sum(!is.na(scores)))
    if (needed <= span[[2]]) break
    # Going a quarter further than is needed now allows for the targets that will yet stop.
    span <- c(span[[2]], as.integer(min(1.25 * needed, .Machine$integer.max)))
  }
  if (any(is_fixed)) {
    warn_with_class("constant_in_runs", c(
      "No permutation changes {sum(is_fixed)} of the {count} target{?s}, so the p-value is NA.",
      x = "The first is {.val {labels[is_fixed][[1]]}}. It is constant within each run or fold.",
      i = "To exchange whole subjects, give them as {.arg cluster}, and not as {.arg runs}."
    ))
  }
  tested <- !is.na(scores) & !is_fixed
  table <- data.frame(labels, score = scores, tally_p_values(plan, tally, tested, maxima))
  names(table)[[1]] <- unit
  table
}

# What is kept of each target: how many permutations did as well as the data, how many were drawn,
# the data's standardised statistic, and the number of distinct permutations.
tally_columns <- c("exceeded", "drawn", "standardised", "orders")

#' The number of permutations as good as the data at which a target stops. Its p-value then has a
#' relative error of about one over the root of this. The work is in proportion to it and to the
#' targets, so few targets can afford more.
#' @param count An integer, the number of targets.
#' @noRd
enough_exceedances <- function(count) as.integer(min(100, max(10, ceiling(2e5 / count))))

#' After this many permutations, a target that is still going would end with a p-value of at most
#' `enough` over that number. All such targets then pass Benjamini and Hochberg's rule at the usual
#' level, so that going on for ever would give the same discoveries.
#' @inheritParams permute_targets
#' @param going,tested Integers: the numbers of targets that have not stopped, and in all.
#' @noRd
permutations_needed <- function(plan, going, tested) {
  if (!plan$sequential || going == 0) {
    return(0)
  }
  min(ceiling(plan$enough / usual_level * tested / going), .Machine$integer.max)
}

#' Take a block's targets through some permutations, each on the rows that all views have in it
#' @inheritParams permute_targets
#' @param views A list of matrices of rows by targets.
#' @param tested An integer vector, the columns to permute.
#' @param tally A matrix of those targets by `tally_columns`.
#' @param span Two integers: the permutations drawn before, and by the end.
#' @param maxima `NULL`, or for each of these permutations the largest statistic so far.
#' @param job A `new_job()`.
#' @return A list of the new `tally` and `maxima`.
#' @noRd
permute_block <- function(plan, views, tested, tally, span, maxima, job) {
  found <- scan_columns(Reduce(`+`, views), with_progress(job, NULL))
  patterns <- found$pattern[tested] + 1L
  run <- get_run_numbers(plan$runs)
  block_counts <- lapply(c(list(integer()), found$missing_rows), function(rows) {
    (plan$runs$sizes - tabulate(run[rows], length(plan$runs$sizes))) %/% plan$block
  })
  # The number of ways to order the blocks within their runs, which may overflow to Inf.
  order_counts <- vapply(block_counts, function(counts) round(exp(sum(lfactorial(counts)))), 0)
  tally[tested, "orders"] <- order_counts[patterns]^ncol(plan$seeds)
  # A fixed number of permutations for the false discovery rate shuffles each target's own blocks,
  # so that a seeded analysis gives the p-values that it has always given.
  is_dense <- !plan$sequential && plan$adjust == "fdr"
  slot_sets <- if (is_dense) first_indices(block_counts)[patterns] else rep(1L, length(tested))
  # A pattern with fewer targets does not repay a call of its own, so such patterns go together.
  min_shared <- 4
  is_shared <- tabulate(patterns)[patterns] >= min(min_shared, length(tested))
  for (at in split(seq_along(tested), ifelse(is_shared, patterns, -slot_sets))) {
    columns <- tested[at]
    slot_counts <- block_counts[[slot_sets[[at[[1]]]]]]
    result <- native_permutation_counts(c(plan, list(
      views = views, columns = columns, from = span[[1]], to = span[[2]],
      exceeded = as.integer(tally[columns, "exceeded"]), with_maxima = !is.null(maxima),
      slot_counts = slot_counts, slot_total = sum(slot_counts), is_dense = is_dense,
      is_shared = is_shared[[at[[1]]]]
    )), job)
    tally[columns, c("exceeded", "drawn")] <- c(result$exceeded, result$drawn)
    if (!is.null(maxima)) {
      tally[columns, "standardised"] <- result$standardised
      maxima <- pmax(maxima, result$maxima)
    }
  }
  list(tally = tally, maxima = maxima)
}

#' A list of `p_value` and `q_value`
#' @inheritParams permute_block
#' @param tested A flag per target.
#' @noRd
tally_p_values <- function(plan, tally, tested, maxima) {
  tally <- as.data.frame(tally)
  going <- tally$exceeded < plan$enough
  least <- ifelse(tested, 1 / tally$orders, NA)
  p_value <- pmax((tally$exceeded + going) / (tally$drawn + going), least)
  if (plan$adjust == "max") {
    below <- findInterval(tally$standardised, sort(maxima), left.open = TRUE)
    q_value <- pmax(1 - below / (length(maxima) + 1), p_value)
    best <- least
  } else {
    q_value <- stats::p.adjust(p_value, "BH")
    best <- least * sum(tested) / (sum(q_value[tested] <= usual_level) + 1)
  }
  orders <- tally$orders[tested & q_value > usual_level & best > usual_level]
  if (length(orders) > 0) warn_of_few_orders(orders, sum(tested))
  list(p_value = p_value, q_value = q_value)
}

#' @param orders A double vector: the distinct permutations of each target that has too few.
#' @param count An integer, the number of targets tested.
#' @noRd
warn_of_few_orders <- function(orders, count) {
  warn_with_class("few_blocks", c(
    paste(
      "There are too few blocks for {length(orders)} of the {count} test{?s}",
      "to reach a {.field q_value} of {usual_level}."
    ),
    x = paste(
      "They have at most {format_count(max(orders))} distinct {cli::qty(max(orders))}order{?s},",
      "so no p-value can be below {signif(1 / max(orders), 2)}."
    ),
    i = "Test on more rows, or use a shorter {.arg block} if the autocorrelation allows."
  ))
}

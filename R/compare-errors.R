# The test behind compare_fits() and partition_variance(): a t-test on the squared error that one
# model saves over another, in blocks of held-out rows. src/analysis/comparison.h has the formula.

#' Check how the held-out rows are to be compared
#' @param observed A function of target numbers that gives a rows by targets matrix.
#' @param x A matrix with those rows.
#' @param x_arg A string, its name in messages.
#' @param block,runs,weights What the user gave. A `block` of `NULL` asks for no test.
#' @param control A `ridge_control()`.
#' @return A list of `observed`, `weights` and `control`; each row's number in `blocks`; and
#'   `run_means`, a matrix of the runs' indicators.
#' @noRd
new_comparison <- function(observed, x, x_arg, block, runs, weights, control) {
  weights <- as_weights(weights, x, x_arg)
  stretches <- as_runs(runs, nrow(x), x_arg)
  run_count <- if (is.null(runs)) 0 else length(stretches$sizes)
  run_means <- outer(get_run_numbers(stretches), seq_len(run_count), `==`) + 0
  blocks <- rep(1L, nrow(x))
  if (!is.null(block)) {
    block <- check_count(block, "block")
    blocks <- block_numbers(stretches, block)
    if (max(blocks) < 2) {
      abort_with_class("argument", c(
        "{.arg block} is {block}, but there {?is/are} only {nrow(x)} row{?s}.",
        i = "A test needs at least two blocks, and should have {enough_blocks}."
      ))
    }
  }
  list(
    observed = observed, weights = weights, blocks = blocks, run_means = run_means,
    control = control
  )
}

# With fewer, the variance between blocks is so uncertain that only a large difference can show.
enough_blocks <- 10

#' Each row's block. A run is shared evenly among as many blocks as can have `block` rows each.
#' @param runs From `as_runs()`.
#' @param block An integer.
#' @noRd
block_numbers <- function(runs, block) {
  counts <- pmax(runs$sizes %/% block, 1)
  by_row <- function(values) rep(values, runs$sizes)
  within <- ((sequence(runs$sizes) - 1) * by_row(counts)) %/% by_row(runs$sizes)
  as.integer(by_row(cumsum(counts) - counts) + within + 1)[order(runs$rows)]
}

#' How much better `model` predicts than `baseline`
#' @param comparison From `new_comparison()`.
#' @param model,baseline Prediction sources.
#' @param progress `NULL` or a function.
#' @return A matrix with a column per target. Its rows are named as the `Differences` of
#'   src/analysis/comparison.h.
#' @noRd
compare_sources <- function(comparison, model, baseline, progress = NULL) {
  count <- model$count
  doubles_each <- 3 * length(comparison$weights) + max(model$doubles, baseline$doubles)
  found <- by_blocks(comparison, seq_len(count), doubles_each, function(targets) {
    if (!is.null(progress)) progress((targets[[1]] - 1) / count)
    values <- list(
      y = comparison$observed(targets), model = model$predicted(targets),
      baseline = baseline$predicted(targets)
    )
    map_by_directions(list(model, baseline), targets, comparison$run_means, function(at, unseen) {
      do.call(rbind, native_compare(c(lapply(values, take_columns, at), list(
        weights = comparison$weights, unseen = unseen,
        blocks = comparison$blocks, block_count = max(comparison$blocks)
      )), new_job(comparison$control)))
    })
  })
  rownames(found) <- c("score", "difference", "variance", "blocks", "rows")
  allowance <- pmax(model$allowance(found["rows", ]), baseline$allowance(found["rows", ]))
  found["variance", ] <- found["variance", ] * allowance
  found
}

#' Intervals and one-sided tests of the differences, as a data frame
#' @param found From `compare_sources()`.
#' @param level A number between 0 and 1.
#' @noRd
difference_tests <- function(found, level) {
  # As when a penalty is chosen, scores this close differ only by rounding.
  tied <- 1e-10
  difference <- found["difference", ]
  error <- sqrt(found["variance", ])
  freedom <- ifelse(found["blocks", ] > 1 & is.finite(error), found["blocks", ] - 1, NA)
  margin <- stats::qt((1 + level) / 2, freedom) * error
  p_value <- stats::pt(difference / error, freedom, lower.tail = FALSE)
  p_value[which(abs(difference) < tied & !is.na(freedom))] <- 1
  data.frame(
    lower = difference - margin, upper = difference + margin, p_value,
    q_value = stats::p.adjust(p_value, "BH"), row.names = NULL
  )
}

#' @inheritParams difference_tests
#' @noRd
warn_of_few_blocks <- function(found) {
  blocks <- round(found["blocks", !is.na(found["difference", ])])
  few <- blocks[blocks < enough_blocks]
  if (length(few) > 0) {
    warn_with_class("few_blocks", c(
      "There are too few blocks to find any but a large difference in {length(few)} target{?s}.",
      x = "The fewest is {min(few)}, and a test should have {enough_blocks} or more.",
      i = "Hold out more rows, or shorten {.arg block} if it would still outlast their dependence."
    ))
  }
}

# Three spaces cut into training rows and new rows.
split_spaces <- function(n = 60, new = 60, widths = c(3, 4, 2), targets = 4, seed = 1) {
  data <- simulate_spaces(n + new, widths, targets, seed)
  colnames(data$y) <- paste0("t", seq_len(targets))
  rows <- function(x, at) x[at, , drop = FALSE]
  train <- seq_len(n)
  list(
    x = lapply(data$x, rows, train), y = rows(data$y, train),
    new = lapply(data$x, rows, -train), new_y = rows(data$y, -train)
  )
}

# compare_fits() for one target, with each block left out in turn and lm() for the projections.
formula_comparison <- function(y, model, baseline, blocks, trained, weights = rep(1, length(y)),
                               unseen = matrix(0, length(y), 0), level = 0.95,
                               allowance = 2) {
  used <- !is.na(y + model + baseline) & weights > 0
  weights <- weights[used]
  blocks <- blocks[used]
  unseen <- unseen[used, , drop = FALSE]
  squares <- function(values, terms) {
    weights * stats::lm.wfit(terms, values[used], weights)$residuals^2
  }
  saved <- squares(y - baseline, unseen) - squares(y - model, unseen)
  total <- squares(y, cbind(unseen, 1))
  difference <- sum(saved) / sum(total)
  without <- sapply(unique(blocks), function(b) sum(saved[blocks != b]) / sum(total[blocks != b]))
  variance <- sum((without - difference)^2) * (1 - 1 / length(without))
  variance <- variance * (1 + allowance * sum(used) / trained)
  error <- sqrt(variance / (1 - qr(unseen)$rank / sum(used)))
  freedom <- sum(weights)^2 / sum(rowsum(weights, blocks)^2) - 1
  margin <- stats::qt((1 + level) / 2, freedom) * error
  c(
    difference = difference, lower = difference - margin, upper = difference + margin,
    p_value = stats::pt(-difference / error, freedom)
  )
}

tested_columns <- function(table, row) {
  unlist(table[row, c("difference", "lower", "upper", "p_value")])
}

# A seeded `permutation_test()` under some switches, with the `routes` that C took as an attribute.
permute_with_routes <- function(switches, ...) {
  run_test <- function() with_path(switches, permutation_test(...))
  found <- trace_routes(result <- withr::with_seed(1, run_test()), "native_permutation_counts")
  structure(result, routes = found$routes)
}

# A permutation test that exchanges whole clusters. Each cluster's rows are averaged, in order, into
# as many bins as the smallest cluster has rows, and its bins move as one block. With equal sizes a
# bin is a row. A bin of more rows varies less, so each is divided by its standard deviation.

#' Check the clusters, and assign the rows to bins
#' @param cluster What the user gave.
#' @param runs From `as_runs()`.
#' @param covariates A matrix of rows by terms.
#' @param arg A string, the name in messages of what has the rows.
#' @return A list: `size`, the bins per cluster; each row's `bin`, numbered cluster by cluster; each
#'   bin's `run`; and `terms`, the covariates with the runs' indicators.
#' @noRd
new_cluster_bins <- function(cluster, runs, covariates, arg) {
  clusters <- as_runs(cluster, nrow(covariates), arg, "cluster")
  numbers <- get_run_numbers(clusters)
  run <- get_run_numbers(runs)
  cluster_run <- run[!duplicated(numbers)]
  if (any(run != cluster_run[numbers])) {
    abort_with_class("argument", c(
      "The {.arg cluster} of row {which.max(run != cluster_run[numbers])} spans two {.arg runs}.",
      i = "Clusters are exchanged within runs, so each must lie in one."
    ))
  }
  if (!anyDuplicated(cluster_run)) {
    abort_with_class(
      "argument", "{.arg cluster} leaves nothing to exchange: no run has two clusters."
    )
  }
  size <- min(clusters$sizes)
  offsets <- (sequence(clusters$sizes)[order(clusters$rows)] - 1) * size
  list(
    size = size, bin = (numbers - 1) * size + offsets %/% clusters$sizes[numbers] + 1,
    run = rep(cluster_run, each = size),
    terms = cbind(outer(run, seq_along(runs$sizes), `==`), covariates)
  )
}

#' The views as bins by targets, net of the terms. An empty bin has its cluster's mean.
#' @param views A list of matrices of rows by targets.
#' @param bins From `new_cluster_bins()`.
#' @noRd
average_in_bins <- function(views, bins) {
  # A smaller residual, relative to the values, is the rounding error of the regression.
  min_fraction <- 1e-12
  total <- Reduce(`+`, views)
  is_known <- !is.na(total)
  cluster <- (seq_along(bins$run) - 1) %/% bins$size + 1
  counts <- rowsum(is_known + 0, bins$bin)
  fill_empty <- function(sums) sums + (counts == 0) * rowsum(sums, cluster)[cluster, , drop = FALSE]
  sizes <- fill_empty(counts)
  patterns <- split(seq_len(ncol(total)), scan_columns(total)$pattern)
  lapply(views, function(values) {
    residuals <- array(0, dim(values))
    for (columns in patterns) {
      rows <- which(is_known[, columns[[1]]])
      known <- values[rows, columns, drop = FALSE]
      if (length(rows) == 0) next
      left <- qr.resid(qr(bins$terms[rows, , drop = FALSE]), known)
      residuals[rows, columns] <- left * (abs(left) > min_fraction * abs(known))
    }
    means <- fill_empty(rowsum(residuals, bins$bin)) / sizes
    # The variance components of a one-way layout, by the method of moments.
    deviations <- is_known * (residuals - means[bins$bin, , drop = FALSE])
    within <- colSums(deviations^2, TRUE) / pmax(colSums(counts) - colSums(counts > 0), 1)
    sampling <- rep(within, each = nrow(sizes)) / sizes
    between <- pmax(colMeans(means^2 - sampling, na.rm = TRUE), 0)
    means / sqrt(pmax(sampling + rep(between, each = nrow(sizes)), .Machine$double.xmin))
  })
}

#' Per column, a flag: are its known values equal within each group?
#' @param values A matrix.
#' @param groups A vector with a label per row.
#' @noRd
is_constant_within <- function(values, groups) {
  vapply(seq_len(ncol(values)), function(column) {
    rows <- which(!is.na(values[, column]))
    all(values[rows, column] == values[rows[first_indices(groups[rows])], column])
  }, NA)
}

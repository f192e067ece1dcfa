# The views that CCA is given, and which rows have each of them.

#' @param x Any object; it should be a list of views.
#' @param job A `new_job()`.
#' @param weights `NULL`, or what the user gave.
#' @return An `as_spaces()`, in whose `spaces` a copy of another row stands where a row lacks a
#'   view, so that C meets no `NA`. It also has:
#'   * `n`, the number of rows, and `given`, the views as they came;
#'   * `absent`: per view, the numbers of the rows that lack it;
#'   * `weights`: one per row, 0 where fewer than two views leave nothing to correlate;
#'   * `summaries`: each view's `column_summary()`.
#' @noRd
as_views <- function(x, job, weights = NULL) {
  if (!is_space_list(x) || length(x) < 2) {
    abort_with_class("shape", c(
      "{.arg x} must be a list of two or more views, not {describe(x)}.",
      i = "A view is a matrix or data frame: {.code list(genes = a, proteins = b)}."
    ))
  }
  data <- as_spaces(x, noun = "view", read = read_view)
  data$n <- nrow(data$spaces[[1]])
  data$given <- data$spaces
  data$absent <- lapply(data$given, function(x) {
    if (anyNA(x)) which(rowSums(is.na(x)) == ncol(x), useNames = FALSE) else integer()
  })
  data$spaces <- Map(filled_view, data$given, data$absent, data$args, list(job))
  data$weights <- as_weights(weights, data$given[[row_named_space(data$given)]], "x")
  data$weights <- paired_weights(data)
  weights <- view_weights(data, data$weights)
  check_view_rows(data, vapply(weights, function(own) sum(own > 0), 0L))
  data$summaries <- Map(column_summary, data$spaces, weights, data$args, list(job))
  constant <- vapply(data$summaries, function(summary) all(summary$sd == 0), NA)
  if (any(constant)) {
    abort_with_class("constant", c(
      "{.arg {data$args[constant][[1]]}} has no variation: all of its rows are the same.",
      i = "Nothing can correlate with it. Leave that view out."
    ))
  }
  data
}

#' `match_spaces()` for any of a fit's views. Missing values get the training means.
#' @param fit A `manyridge_cca`.
#' @param newdata What the user gave.
#' @noRd
match_views <- function(fit, newdata) {
  layout <- fit$layout
  means <- Map(function(encoder, view) layout$means[[view]], fit$encoders, seq_along(fit$encoders))
  if (is_space_list(newdata)) {
    imputed <- vapply(newdata, is_imputed, NA)
    for (view in intersect(given_space_names(newdata, layout, TRUE)[imputed], names(means))) {
      means[[view]] <- means[[view]] %||% fit$encoders[[view]]$kernel$centre
    }
  }
  views <- match_spaces(newdata, layout, partial = TRUE)
  Map(fill_partial_rows, views, means[names(views)])
}

#' The rows' weights, with 0 where fewer than two views leave nothing to correlate
#' @inheritParams view_weights
#' @noRd
paired_weights <- function(data) {
  replace(data$weights, length(data$absent) - tabulate(unlist(data$absent), data$n) < 2, 0)
}

#' Per view, the rows' weights with 0 where they lack it
#' @param data An `as_views()`.
#' @param weights A double vector, one per row.
#' @noRd
view_weights <- function(data, weights) {
  lapply(data$absent, function(absent) {
    if (length(absent) > 0) replace(weights, absent, 0) else weights
  })
}

#' Per view, a flag: is it seen often enough to have a say in the choice of a setting?
#'
#' A rare view adds noise to each fold's fit and score, and that noise would pick the winner.
#' @inheritParams view_weights
#' @noRd
common_views <- function(data) {
  # A pair with this fraction of the best pair's rows has a sixteenth of its say in a score.
  min_fraction <- 1 / 4
  weights <- do.call(cbind, view_weights(data, data$weights))
  shared <- crossprod(weights, weights > 0)
  diag(shared) <- 0
  apply(shared, 1, max) >= min_fraction * max(shared)
}

#' A view in which the first row that has it stands for those that do not
#' @param x A matrix, the view.
#' @param absent An integer vector, the rows that lack it.
#' @param arg A string, its name in messages.
#' @inheritParams as_views
#' @noRd
filled_view <- function(x, absent, arg, job) {
  if (!anyNA(x) || length(absent) == nrow(x)) {
    return(x)
  }
  square <- lacks_columns_too(x, absent)
  check_whole_rows(x, absent, if (square) absent, arg, job)
  rows <- filling_rows(nrow(x), absent)
  x[] <- x[rows, if (square) rows else TRUE]
  x
}

#' Is it a kernel matrix, in which a row that lacks the view takes its column with it?
#' @inheritParams filled_view
#' @noRd
lacks_columns_too <- function(x, absent) {
  length(absent) > 0 && nrow(x) == ncol(x) && all(is.na(x[, absent]))
}

#' The row numbers, with that of the first row that has the view for each that lacks it
#' @param n An integer, the number of rows.
#' @inheritParams filled_view
#' @noRd
filling_rows <- function(n, absent) {
  replace(seq_len(n), absent, setdiff(seq_len(n), absent)[[1]])
}

#' The numbers of the rows that have all that an encoder reads
#' @param x A matrix, the view.
#' @param encoder A `new_encoder()`.
#' @inheritParams as_views
#' @noRd
rows_with_view <- function(x, encoder, job) {
  # A kernel matrix may lack the columns of training rows that lacked the view.
  if (encoder$kernel$kind == "precomputed" && anyNA(x)) x <- x[, encoder$points, drop = FALSE]
  complete_rows(list(x), job)
}

#' Reject a row that has only a part of a view
#' @param excused `NULL` or an integer vector: columns that may be missing.
#' @inheritParams filled_view
#' @noRd
check_whole_rows <- function(x, absent, excused, arg, job) {
  x[absent, ] <- x[, excused] <- 0
  rlang::try_fetch(
    column_summary(x, rep(1, nrow(x)), arg, job),
    manyridge_error_missing = function(cause) {
      cause$body <- c(cause$body, i = "A row may lack a whole view: make it `NA` in every column.")
      stop(cause)
    }
  )
}

#' Reject a view that its absent rows or the weights leave with too few rows
#' @param counts An integer vector: per view, its rows of positive weight that have another view.
#' @inheritParams view_weights
#' @noRd
check_view_rows <- function(data, counts) {
  if (min(counts) < min(2, data$n)) {
    view <- order(counts, -lengths(data$absent))[[1]]
    abort_with_class("missing", c(
      "{.arg {data$args[[view]]}} has {counts[[view]]} row{?s} to fit, and needs two or more.",
      i = "A row counts if it has this view, another view and a positive weight."
    ))
  }
}

#' Each view's kernel, fixed on its training rows
#'
#' A linear kernel is marked `uneven` if its columns are too unlike in size to share a Gram matrix.
#' @param kernels An `as_kernel_list()`.
#' @param summaries A list of each view's `column_summary()` on those rows.
#' @inheritParams view_weights
#' @noRd
fit_view_kernels <- function(kernels, data, summaries = data$summaries) {
  # Summed with the square of a column this much larger, a square has a relative error of 1e-10.
  widest_ratio <- 1e3
  Map(function(kernel, view, summary, arg) {
    x <- checked_view(data, view, kernel$kind == "precomputed")
    kernel <- fit_kernel(kernel, x, summary, arg, isTRUE(kernel$standardised), centre = TRUE)
    sd <- summary$sd * kernel$factor
    kernel$uneven <- is_linear(kernel) && any(sd > 0 & widest_ratio * sd < max(sd))
    kernel
  }, kernels, seq_along(kernels), summaries, data$args)
}

#' A `filled_view()`, in which columns are filled too if it is a kernel matrix, and only then
#' @param view An integer.
#' @param precomputed A flag: is it a kernel matrix?
#' @inheritParams view_weights
#' @noRd
checked_view <- function(data, view, precomputed) {
  x <- data$spaces[[view]]
  absent <- data$absent[[view]]
  if (length(absent) == 0 || nrow(x) != ncol(x)) {
    return(x)
  }
  if (precomputed) {
    x[] <- x[, filling_rows(data$n, absent)]
  } else {
    check_whole_rows(data$given[[view]], absent, NULL, data$args[[view]], new_job())
  }
  x
}

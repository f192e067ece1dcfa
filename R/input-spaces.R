# Feature spaces (or views): splitting them from what the user gave, and finding them again in
# new data. `noun` is "space" or "view".

#' @param x One input, or a list of inputs with the same rows.
#' @param groups `NULL`, or a label per column of one input.
#' @param read `as_numeric_matrix` or `as_feature_matrix`.
#' @return A list: `spaces`, a named list of matrices; `args`, their names in messages; and
#'   `layout`, which `match_spaces()` needs to find them again.
#' @noRd
as_spaces <- function(x, groups = NULL, noun = "space", read = as_numeric_matrix) {
  layout <- list(noun = noun, listed = is_space_list(x))
  if (layout$listed) {
    if (!is.null(groups)) {
      abort_with_class(
        "argument", "Give {.arg x} as a list of spaces or with {.arg groups}, not both."
      )
    }
    args <- element_args(x, "x")
    spaces <- Map(read, x, args)
    names(spaces) <- space_names(x, noun)
  } else {
    spaces <- list(x = read(x, "x"))
    if (!is.null(groups)) {
      layout$columns <- group_columns(plain_labels(groups), spaces$x)
      spaces <- lapply(layout$columns, function(columns) spaces$x[, columns, drop = FALSE])
    }
    args <- rep("x", length(spaces))
  }
  # Groups are cut from one matrix, so the first speaks for all.
  check_spaces(if (layout$listed) spaces else spaces[seq_along(spaces) == 1], args)
  if (layout$listed) check_same_samples(list(x = x), nrow(spaces[[1]]))
  layout$features <- lapply(spaces, colnames)
  layout$widths <- vapply(spaces, ncol, 0L)
  # Only a classed input can carry means or variants.
  if (layout$listed || is.object(x)) {
    layout$means <- imputed_means(x, layout)
    variants <- lapply(if (layout$listed) x else list(x), get_variants)
    if (any(lengths(variants) > 0)) layout$variants <- unname(variants)
  }
  layout <- add_repeated_kernels(layout, spaces)
  layout <- with_samples(layout, dimnames(spaces[[row_named_space(spaces)]])[[1]])
  list(spaces = spaces, args = args, layout = own_copy(layout))
}

#' `as_spaces()` for the ridge estimators, in which a factor is a space too. The layout then has
#' the `levels` of `expand_factors()`, the parts from `with_grouped_factors()`, and the `lags` of
#' any `lagged()`.
#' @inheritParams as_spaces
#' @noRd
as_ridge_spaces <- function(x, groups) {
  if (is.numeric(x) && !is.object(x)) {
    # A plain array holds no factors and no lags.
    return(as_spaces(x, groups))
  }
  expanded <- expand_factors(x, groups)
  input <- as_spaces(expanded$x, expanded$groups, read = as_feature_matrix)
  if (!is.null(expanded$columns)) input <- with_grouped_factors(input, expanded)
  if (length(expanded$levels) > 0) input$layout$levels <- expanded$levels
  lags <- lapply(input$spaces, function(x) {
    x <- before_imputing(x)
    if (inherits(x, "manyridge_lagged")) unclass(x)[c("labels", "delays", "channel", "delay")]
  })
  if (any(lengths(lags) > 0)) input$layout$lags <- lags
  input
}

#' A layout that keeps the training rows' names as `samples`, if a space may be a kernel matrix
#' whose columns have no names
#' @param layout The `layout` of `as_spaces()`.
#' @param names `NULL` or a character vector, the rows' names.
#' @noRd
with_samples <- function(layout, names) {
  if (!is.null(names) && any(layout$widths == length(names) & lengths(layout$features) == 0)) {
    layout$samples <- names
  }
  layout
}

#' @param spaces A list of matrices.
#' @param args A character vector, their names in messages.
#' @noRd
check_spaces <- function(spaces, args) {
  if (length(spaces) == 0) abort_with_class("shape", "{.arg x} is empty.")
  for (i in seq_along(spaces)) {
    if (min(dim(spaces[[i]])) == 0) {
      abort_with_class("shape", "{.arg {args[[i]]}} is empty: it is {describe(spaces[[i]])}.")
    }
  }
  if (length(spaces) > 1) check_aligned(spaces, args)
}

#' Reject spaces whose rows differ in number or order
#' @inheritParams check_spaces
#' @noRd
check_aligned <- function(spaces, args) {
  named <- row_named_space(spaces)
  for (i in seq_along(spaces)[-named]) {
    check_same_rows(spaces[[i]], args[[i]], spaces[[named]], args[[named]])
  }
}

#' The position of the first space with row names, or else 1
#' @param spaces A list of matrices.
#' @noRd
row_named_space <- function(spaces) {
  for (s in seq_along(spaces)) {
    if (!is.null(dimnames(spaces[[s]])[[1]])) {
      return(s)
    }
  }
  1L
}

#' New data as the fit's spaces, each with the fit's columns in the fit's order
#' @param newdata One input or a list of them.
#' @param layout The `layout` of `as_spaces()`.
#' @param partial A flag: may a named list leave some spaces out?
#' @return A named list of matrices.
#' @noRd
match_spaces <- function(newdata, layout, partial = FALSE) {
  expected <- names(layout$widths)
  read <- if (layout$noun == "space") as_feature_matrix else unfilled_view
  if (!is_space_list(newdata)) {
    return(cut_spaces(newdata, layout, read))
  }
  args <- element_args(newdata, "newdata")
  given <- given_space_names(newdata, layout, partial)
  at <- match(intersect(expected, given), given)
  found <- match(given[at], expected)
  spaces <- Map(function(x, s, arg) {
    levels <- layout$levels[[expected[[s]]]]
    if (is.null(levels)) {
      return(match_fit_columns(x, layout, s, arg, read))
    }
    level_indicators(x, levels, arg)
  }, newdata[at], found, args[at])
  bare <- vapply(layout$features[found], is.null, NA)
  spaces[bare] <- Map(match_samples, spaces[bare], list(layout$samples), args[at][bare])
  if (!partial) {
    check_aligned(spaces, args[at])
    check_same_samples(stats::setNames(newdata[at], args[at]), nrow(spaces[[1]]))
  }
  stats::setNames(spaces, expected[found])
}

#' `match_spaces()` for new data that are one input
#' @inheritParams match_spaces
#' @inheritParams as_spaces
#' @noRd
cut_spaces <- function(newdata, layout, read) {
  expected <- names(layout$widths)
  if (layout$listed && length(expected) > 1) {
    abort_with_class(
      "shape", "{.arg newdata} must be a list of the {layout$noun}s {.val {expected}}."
    )
  }
  if (!is.null(layout$factor_columns)) {
    new <- new_grouped_factors(newdata, layout)
    spaces <- cut_spaces(new$frame, layout$frame, read)
    return(replace(spaces, names(new$indicators), new$indicators))
  }
  if (length(layout$levels) > 0) {
    newdata <- level_indicators(newdata, layout$levels[[1]], "newdata")
  }
  whole <- match_fit_columns(newdata, layout, NULL, "newdata", read)
  if (is.null(layout$columns)) {
    if (is.null(layout$features[[1]])) whole <- match_samples(whole, layout$samples, "newdata")
    return(stats::setNames(list(whole), expected))
  }
  lapply(layout$columns, function(columns) whole[, columns, drop = FALSE])
}

#' @inheritParams match_spaces
#' @noRd
given_space_names <- function(newdata, layout, partial) {
  expected <- names(layout$widths)
  by_position <- length(newdata) == length(expected) && has_made_up_names(layout) &&
    !any(names(newdata) %in% expected)
  if (is.null(names(newdata)) || by_position) {
    return(expected[match_items(NULL, length(newdata), expected, "newdata", layout$noun)])
  }
  given <- space_names(newdata, layout$noun)
  absent <- setdiff(expected, given)
  if (length(absent) > (if (partial) length(expected) - 1 else 0)) {
    abort_with_class("names", c(
      "{.arg newdata} lacks the {layout$noun} {.val {absent[[1]]}}.",
      i = "It has {.val {given}}."
    ))
  }
  given
}

#' Were the spaces unnamed? Names that were made up for them cannot contradict the user's.
#' @param layout The `layout` of `as_spaces()`.
#' @noRd
has_made_up_names <- function(layout) {
  spaces <- names(layout$widths)
  identical(spaces, "x") || identical(spaces, paste0(layout$noun, seq_along(spaces)))
}

#' The rows in which any space holds a value that is not finite
#' @param spaces A list of matrices with the same rows.
#' @param job A `new_job()`.
#' @noRd
incomplete_rows <- function(spaces, job) {
  # Nearly every column of genotypes has a missing call, so they are not all formed at once.
  block_bytes <- 2^26
  rows <- lapply(spaces, function(x) {
    if (is_sparse(x)) {
      return(x$rows[!is.finite(x$values)] + 1L)
    }
    counts <- column_spreads(x, rep(1, nrow(x)), job)$non_finite
    blocks <- if (any(counts > 0)) memory_blocks(which(counts > 0), nrow(x), block_bytes)
    lapply(blocks, function(columns) {
      which(rowSums(!is.finite(as.matrix(x[, columns, drop = FALSE]))) > 0)
    })
  })
  unique(unlist(rows, use.names = FALSE))
}

#' The numbers of the rows that are finite in every matrix
#' @param views A list of matrices with the same rows.
#' @param job A `new_job()`.
#' @noRd
complete_rows <- function(views, job) {
  rows <- seq_len(nrow(views[[1]]))
  incomplete <- incomplete_rows(views, job)
  if (length(incomplete) > 0) rows[-incomplete] else rows
}

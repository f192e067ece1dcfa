# A factor given as a feature space is a random effect: a linear space with an indicator per level,
# so that its kernel is 1 within a level and 0 between levels. The layout keeps each such space's
# `levels`, and so does its kernel.

#' Factors as random effects
#'
#' In every ridge estimator, a factor or a character vector may be a feature space: `x` itself, an
#' element of the list `x`, or a column of a data frame that is alone in its one of `groups`. Each
#' level gets a coefficient that is shrunk toward 0, as `(1 | f)` does in lme4. The kernel is 1
#' between rows of one level, and 0 otherwise. For a fixed effect, use `covariates`.
#'
#' * The indicators are never centred or scaled, whatever `scale` is.
#' * One `kernel` for all spaces applies to the others only, and a list may leave the factors out.
#' * New rows are matched by the names of their levels. A level that the fit never saw has an effect
#'   of 0, and a row without a level is predicted as `NA`. Training rows must all have a level.
#' * [coef()][coef.manyridge_fit] has a row for each level that occurs.
#'
#' Numbers are a feature, so wrap numeric IDs in [factor()]. Text that is mostly decimal numbers is
#' rejected, unless it too is made a factor.
#'
#' @name random_effects
#' @examples
#' x <- list(age = ChickWeight["Time"], chick = ChickWeight$Chick)
#' fit <- group_ridge_fit(x, ChickWeight$weight, alpha = c(age = 0.01, chick = 1))
#' head(coef(fit))
#' predict(fit, list(age = data.frame(Time = c(10, 10)), chick = c("18", "a new chick")))
NULL

#' Is it a factor or a character vector, alone or as the one column of a data frame?
#' @param x Any object.
#' @noRd
is_factor_space <- function(x) {
  if (is.data.frame(x) && length(x) == 1) x <- x[[1]]
  if (!is.character(x) || length(dim(x)) > 1) {
    return((is.factor(x) || wraps_factor(x)) && NCOL(x) == 1)
  }
  # Text that is mostly decimals is a measurement that was read wrongly, and is rejected as such.
  numbers <- suppressWarnings(as.numeric(id_text(x)))
  !isTRUE(mean(!is.na(numbers[!is.na(x)])) > 0.5 && any(numbers != round(numbers), na.rm = TRUE))
}

#' IDs or labels as text that is the same for 100000, 100000L, "100000" and R's own "1e+05"
#' @param ids An atomic vector or a factor.
#' @noRd
id_text <- function(ids) {
  text <- as.character(plain_labels(ids))
  numbers <- if (is.double(ids) && !is.object(ids)) ids else rep(NA_real_, length(text))
  scientific <- is.na(numbers) & grepl("^[1-9]([.][0-9]+)?e[+][01][0-9]$", text)
  numbers[scientific] <- as.numeric(text[scientific])
  whole <- which(numbers == round(numbers))
  text[whole] <- sprintf("%.0f", numbers[whole])
  replace(text, is.na(ids), NA)
}

#' The label of each row, named as the rows are
#' @param x A vector, or a data frame of one column.
#' @param arg A string, its name in messages.
#' @noRd
row_labels <- function(x, arg) {
  values <- if (is.data.frame(x) && length(x) == 1) x[[1]] else x
  if (is.null(values) || !is.atomic(values) || length(dim(values)) > 1) {
    abort_with_class("type", c(
      "{.arg {arg}} must be a label per row, not {describe(x)}.",
      i = "That space was fitted as a factor."
    ))
  }
  stats::setNames(id_text(values), sample_names(list(x = x))[[1]])
}

#' The levels that occur in a training factor, in its own order
#' @inheritParams row_labels
#' @noRd
factor_levels <- function(x, arg) {
  check_not_bed_path(x, arg)
  labels <- row_labels(x, arg)
  if (anyNA(labels)) {
    abort_with_class("missing", c(
      "{.arg {arg}} has {sum(is.na(labels))} missing label{?s}.",
      x = "Row {describe_position(which.max(is.na(labels)), names(labels))} is NA.",
      i = "Remove those rows, or give each of them a level of its own."
    ))
  }
  unique(id_text(levels(factor(plain_labels(x)))))
}

#' Sparse features of rows by levels. A row is all 0 if its label is none of the levels, and holds
#' an `NA` if it has no label.
#' @param levels A character vector.
#' @inheritParams row_labels
#' @noRd
level_indicators <- function(x, levels, arg) {
  labels <- row_labels(x, arg)
  level <- replace(match(labels, levels), is.na(labels), 1L)
  sparse_by_row(level, ifelse(is.na(labels), NA_real_, 1), list(names(labels), levels))
}

#' The number of each row's level, or `NA` if its label is none of them
#' @param indicators From `level_indicators()`.
#' @noRd
indicated_levels <- function(indicators) {
  entries <- sparse_entries(indicators)
  replace(rep(NA_integer_, nrow(indicators)), entries$rows, entries$columns)
}

#' An input with indicators in place of each factor that is a whole space
#' @param x What the user gave.
#' @param groups `NULL`, or a label per column of `x`.
#' @return A list: `x` and `groups`, which `as_spaces()` can read; the `levels` of each factor,
#'   named by its space; and, for a data frame with `groups`, the names of those `columns` and the
#'   `factors` themselves. In `x` they are then blank, until `with_grouped_factors()`.
#' @noRd
expand_factors <- function(x, groups) {
  if (is_space_list(x)) {
    at <- which(vapply(x, is_factor_space, NA))
    args <- element_args(x, "x")[at]
    levels <- stats::setNames(Map(factor_levels, x[at], args), space_names(x, "space")[at])
    if (length(at) > 0) x[at] <- Map(level_indicators, x[at], levels, args)
    return(list(x = x, groups = groups, levels = levels))
  }
  if (is_factor_space(x)) {
    levels <- factor_levels(x, "x")
    space <- if (is.null(groups)) "x" else names(group_columns(plain_labels(groups), matrix(0)))
    return(list(
      x = level_indicators(x, levels, "x"), levels = stats::setNames(list(levels), space),
      groups = if (!is.null(groups)) rep(space, length(levels))
    ))
  }
  if (is.data.frame(x) && !is.null(groups)) {
    return(expand_grouped_factors(spread_frame(x), groups))
  }
  list(x = x, groups = groups)
}

#' `expand_factors()` for a data frame, in which a factor must be the only column of its group
#' @param frame A `spread_frame()`.
#' @param groups A label per column.
#' @noRd
expand_grouped_factors <- function(frame, groups) {
  members <- group_columns(plain_labels(groups), frame)
  at <- unlist(Filter(function(j) length(j) == 1 && is_factor_space(frame[[j]]), members))
  if (length(at) == 0) {
    return(list(x = frame, groups = groups))
  }
  columns <- stats::setNames(names(frame)[at], names(at))
  factors <- lapply(at, frame_columns, frame = frame)
  list(
    x = with_blank_columns(frame, at), groups = groups, columns = columns, factors = factors,
    levels = Map(factor_levels, factors, paste0("x$", columns))
  )
}

#' A data frame with zeros in some columns, so that it can be read as a matrix
#' @param frame A data frame.
#' @param at An integer vector, the positions of those columns.
#' @noRd
with_blank_columns <- function(frame, at) {
  columns <- .subset(frame, seq_along(frame))
  columns[at] <- list(integer(nrow(frame)))
  new_frame(columns, frame)
}

#' The spaces of a data frame with `groups`, with indicators in place of each blank factor
#' @param input The `as_spaces()` of the blanked frame. Its layout is kept as the new one's `frame`.
#' @param expanded From `expand_grouped_factors()`.
#' @noRd
with_grouped_factors <- function(input, expanded) {
  layout <- input$layout
  layout$frame <- input$layout
  layout$factor_columns <- expanded$columns
  for (space in names(expanded$columns)) {
    levels <- expanded$levels[[space]]
    name <- expanded$columns[[space]]
    layout$features[[space]] <- if (length(levels) == 1) name else paste0(name, ".", levels)
    layout$widths[[space]] <- length(levels)
    input$spaces[[space]] <- level_indicators(expanded$factors[[space]], levels, "x")
  }
  # In the order of the input, the indicators stand where their factor did.
  spaces <- names(layout$widths)
  owners <- rep(spaces, layout$frame$widths)[order(unlist(layout$columns))]
  owners <- rep(owners, ifelse(owners %in% names(expanded$columns), layout$widths[owners], 1L))
  layout$columns <- split(seq_along(owners), factor(owners, spaces))
  input$layout <- layout
  input
}

#' New rows, given as one data frame, for a fit that has `factor_columns`
#' @param newdata What the user gave.
#' @param layout The `layout` of `as_ridge_spaces()`.
#' @return A list: `frame`, in which the factors are blank, and their `indicators`, named by space.
#' @noRd
new_grouped_factors <- function(newdata, layout) {
  at <- match(layout$factor_columns, if (is.data.frame(newdata)) names(newdata))
  if (anyNA(at)) {
    abort_with_class("names", paste(
      "{.arg newdata} must be a data frame with the factor",
      "{.val {layout$factor_columns[is.na(at)][[1]]}}."
    ))
  }
  indicators <- Map(function(levels, j) {
    level_indicators(frame_columns(newdata, j), levels, paste0("newdata$", names(newdata)[[j]]))
  }, layout$levels, at)
  list(frame = with_blank_columns(newdata, at), indicators = indicators)
}

#' One kernel per space, in which a factor's is linear and has its `levels`
#' @param kernel What the user gave. One kernel is for the spaces that are not factors, and a list
#'   may leave the factors out.
#' @inheritParams new_grouped_factors
#' @noRd
space_kernels <- function(kernel, layout) {
  factors <- names(layout$levels)
  if (length(factors) == 0) {
    return(as_kernel_list(kernel, layout))
  }
  spaces <- names(layout$widths)
  listed <- is.list(kernel) && !inherits(kernel, c("manyridge_kernel", "manyridge_features"))
  covered <- if (!listed) {
    character()
  } else if (is.null(names(kernel))) {
    if (length(kernel) == length(spaces)) factors
  } else {
    intersect(factors, names(kernel))
  }
  layout$widths <- layout$widths[!spaces %in% setdiff(factors, covered)]
  kernels <- as_kernel_list(kernel, layout)
  for (space in covered) {
    if (!is_linear(kernels[[space]])) {
      abort_with_class("kernel", c(
        "The space {.val {space}} is a factor, so its kernel cannot be {format(kernels[[space]])}.",
        i = "Leave it out of {.arg kernel}, or give it {.fn linear_kernel}."
      ))
    }
  }
  kernels[factors] <- lapply(layout$levels, function(levels) new_kernel("linear", levels = levels))
  kernels[spaces]
}

#' A factor's kernel, fixed so that it reads the indicators as they stand
#' @param kernel A linear kernel with `levels`.
#' @param summary The `column_summary()` of its indicators.
#' @param intercept A flag.
#' @noRd
fit_factor_kernel <- function(kernel, summary, intercept) {
  # The intercept absorbs a level that holds every row, but for rounding errors.
  absorbed <- intercept & summary$sd == 0 & summary$mean > 0
  kernel$factor <- as.double(!absorbed)
  kernel$centre <- numeric(length(absorbed))
  kernel
}

# The unpenalised terms. A coding says how the user's covariates become columns, at fitting time
# and again for new rows: a list of `names` (the input's, or NULL) and, per input column, `levels`
# (NULL for a number) and the `kept` levels that get a column, and its `measures`: the column
# without its rows, which tells in what a time or other quantity was measured.

#' @param covariates A matrix, data frame, vector or factor.
#' @noRd
covariate_frame <- function(covariates) {
  frame <- covariate_columns(covariates)
  new_frame(lapply(frame, unwrap_factor), frame)
}

#' A data frame of the covariates as they were given
#' @inheritParams covariate_frame
#' @noRd
covariate_columns <- function(covariates) {
  covariates <- unpacked(covariates, "covariates")
  if (is.data.frame(covariates)) {
    return(spread_frame(covariates))
  }
  if (is_space_list(covariates) && length(unique(lengths(covariates))) == 1) {
    return(list2DF(covariates))
  }
  if (typeof(covariates) == "S4") abort_non_numeric(covariates, "covariates")
  if (!is.atomic(covariates) || length(dim(covariates)) > 2) {
    abort_with_class(
      "type", "{.arg covariates} must be a matrix or data frame, not {describe(covariates)}."
    )
  }
  if (is.matrix(covariates)) {
    return(new_frame(column_list(covariates), covariates))
  }
  new_frame(list(covariates), matrix(0, length(covariates), 0, dimnames = list(names(covariates))))
}

#' @param frame From `covariate_frame()`.
#' @noRd
covariate_names <- function(frame) if (any(nzchar(names(frame)))) rlang::names2(frame)

#' @param frame From `covariate_frame()`.
#' @param intercept A flag.
#' @param used A flag per row: is its weight positive? Other rows add no level.
#' @noRd
covariate_coding <- function(frame, intercept, used) {
  levels <- lapply(unname(as.list(frame)), function(values) {
    if (is.factor(values) || is.character(values)) levels(factor(values[used], exclude = NULL))
  })
  kept <- lapply(levels, `[`, -1)
  # As in lm(), without an intercept the first factor keeps all of its levels.
  first <- which(lengths(levels) > 0)[1]
  if (!intercept && !is.na(first)) kept[first] <- levels[first]
  measures <- lapply(unname(as.list(frame)), function(values) {
    if (is_quantity(values)) unname(values[0])
  })
  own_copy(list(names = covariate_names(frame), levels = levels, kept = kept, measures = measures))
}

#' Is it numbers that need their class to mean something, as dates and durations do?
#' @param values Any object.
#' @noRd
is_quantity <- function(values) {
  is.object(values) && typeof(values) %in% c("double", "integer") && !is.factor(values) &&
    !is_numbers(values)
}

#' A covariate of new rows in the fit's unit. Plain numbers are taken to be in that unit already.
#' @param measure `NULL` if the fit had plain numbers, or else its covariate without the rows.
#' @inheritParams numeric_covariate
#' @noRd
in_measure <- function(values, measure, label) {
  if (!is_quantity(values)) {
    return(values)
  }
  unit <- function(x) if (has_unit(x)) units(x)
  given <- values
  if (has_unit(values) && has_unit(measure) && !identical(unit(values), unit(measure))) {
    values <- if_offered(`units<-`(values, value = units(measure)))
  }
  if (!inherits(values, class(measure)) || !identical(unit(values), unit(measure))) {
    abort_with_class("type", c(
      "The covariate {.val {label}} is a {.cls {class(given)[[1]]}}, not in the fit's unit.",
      i = "Give it as it was fitted: as {.cls {class(measure %||% 0)[[1]]}}, in the same unit."
    ))
  }
  values
}

#' @param coding From `covariate_coding()`.
#' @noRd
covariate_labels <- function(coding) {
  given <- coding$names %||% character(length(coding$levels))
  ifelse(nzchar(given), given, paste0("covariate", seq_along(given)))
}

#' The number of terms that each covariate has
#' @inheritParams covariate_labels
#' @noRd
covariate_widths <- function(coding) ifelse(lengths(coding$levels) > 0, lengths(coding$kept), 1)

#' The rows by terms matrix: the intercept, then the covariates. An unknown level gives `NA`.
#' @param frame `NULL`, or from `covariate_frame()`.
#' @param coding `NULL`, or from `covariate_coding()`.
#' @param rows An integer.
#' @param intercept A flag.
#' @noRd
term_matrix <- function(frame, coding, rows, intercept) {
  labels <- if (length(frame) > 0) covariate_labels(coding)
  names <- as.list(labels)
  for (j in seq_along(labels)[lengths(coding$levels) > 0]) {
    names[[j]] <- paste0(labels[[j]], coding$kept[[j]], recycle0 = TRUE)
  }
  before <- cumsum(c(intercept, lengths(names)))
  names <- c(if (intercept) "(Intercept)", unlist(names, use.names = FALSE))
  # It is filled in place, since a factor of many levels makes it large.
  terms <- matrix(0, rows, length(names), dimnames = list(NULL, names))
  if (intercept) terms[, 1] <- 1
  for (j in seq_along(labels)) {
    if (is.null(coding$levels[[j]])) {
      terms[, before[[j]] + 1] <- numeric_covariate(frame[[j]], labels[[j]])
      next
    }
    values <- as.character(frame[[j]])
    kept <- match(values, coding$kept[[j]], 0L)
    terms[cbind(which(kept > 0), before[[j]] + kept[kept > 0])] <- 1
    terms[!values %in% coding$levels[[j]], before[[j]] + seq_along(coding$kept[[j]])] <- NA
  }
  terms
}

#' The `term_matrix()` of a model without covariates
#' @inheritParams term_matrix
#' @noRd
intercept_matrix <- function(rows, intercept) {
  matrix(1, rows, as.integer(intercept), dimnames = list(NULL, if (intercept) "(Intercept)"))
}

#' As `term_matrix()`, with the largest factor packed if it has many levels
#' @inheritParams term_matrix
#' @noRd
packed_term_matrix <- function(frame, coding, rows, intercept) {
  # Fewer indicators take too little memory to matter.
  many <- 24
  if (!any(lengths(coding$kept) >= many)) {
    return(term_matrix(frame, coding, rows, intercept))
  }
  j <- which.max(lengths(coding$kept))
  values <- as.character(frame[[j]])
  codes <- replace(match(values, coding$kept[[j]], 0L), !values %in% coding$levels[[j]], NA)
  packed <- list(
    column = as.integer(intercept + sum(covariate_widths(coding)[seq_len(j - 1)]) + 1),
    names = paste0(covariate_labels(coding)[[j]], coding$kept[[j]])
  )
  coding$levels[j] <- list(NULL)
  frame <- replace(as.list(frame), j, list(codes))
  structure(term_matrix(frame, coding, rows, intercept), packed = packed)
}

#' @param values A vector.
#' @param label A string.
#' @noRd
numeric_covariate <- function(values, label) {
  numeric <- is_numbers(values) || is_quantity(values)
  if (!numeric || length(dim(values)) > 1) {
    abort_with_class(
      "type", "The covariate {.val {label}} must be numeric, not {describe(values)}."
    )
  }
  values <- as.double(plain_numbers(values, "covariates"))
  replace(values, is.infinite(values), NA)
}

#' The terms of a new fit
#' @param covariates `NULL`, or what the user gave.
#' @param x A matrix with the rows that `covariates` must have.
#' @param x_arg A string, its name in messages.
#' @inheritParams covariate_coding
#' @return A list of the `matrix`, from `packed_term_matrix()`, and the `coding`.
#' @noRd
as_terms <- function(covariates, x, x_arg, intercept, used) {
  if (is.null(covariates)) {
    return(list(matrix = intercept_matrix(nrow(x), intercept), coding = NULL))
  }
  frame <- covariate_frame(covariates)
  check_same_rows(frame, "covariates", x, x_arg)
  check_complete_covariates(frame, rownames(x), used)
  coding <- if (length(frame) > 0) covariate_coding(frame, intercept, used)
  list(matrix = packed_term_matrix(frame, coding, nrow(x), intercept), coding = coding)
}

#' Per covariate, a flag per row: is its value missing or infinite?
#' @param frame From `covariate_frame()`.
#' @noRd
flag_missing <- function(frame) {
  lapply(frame, function(values) {
    if (is_numbers(values)) values <- plain_numbers(values, "covariates")
    if (is.atomic(values)) as.vector(is.na(values) | is.infinite(values)) else FALSE
  })
}

#' The weights, with 0 for the rows that lack a covariate and have no observed target to fit
#' @param weights A double vector, one per row.
#' @param covariates `NULL`, or what the user gave.
#' @param targets From `as_targets()`.
#' @param job A `new_job()`.
#' @noRd
zero_unused_weights <- function(weights, covariates, targets, job) {
  is_missing <- if (!is.null(covariates)) Reduce(`|`, flag_missing(covariate_frame(covariates)))
  if (length(is_missing) != length(weights) || !any(is_missing & weights > 0)) {
    return(weights)
  }
  found <- scan_store(targets$store, weights, job)
  left <- replace(weights, intersect(which(is_missing), unobserved_rows(found)), 0)
  if (any(left > 0)) left else weights
}

#' Reject covariates that fit every row exactly, or every row of each training set
#' @param problem A problem whose targets have been surveyed.
#' @noRd
check_residual_df <- function(problem) {
  coding <- problem$terms$coding
  terms <- problem$terms$matrix
  rows <- setdiff(which(problem$weights > 0), unobserved_rows(problem$targets))
  count <- length(term_names(terms))
  has_residual_df <- function(rows) {
    length(rows) > count || qr(unpack_terms(terms, rows))$rank < length(rows)
  }
  train <- function(i) intersect(split_sides(problem$splits, i, nrow(terms))$train, rows)
  splits <- seq_along(problem$splits$test_sizes)
  first_free <- Position(function(i) has_residual_df(train(i)), splits)
  is_saturated <- length(splits) > 0 && is.na(first_free) &&
    !is.na(Position(function(i) length(train(i)) > problem$intercept, splits))
  if (length(rows) == 0 || (has_residual_df(rows) && !is_saturated)) {
    return(invisible())
  }
  widths <- covariate_widths(coding)
  widest <- which.max(widths)
  labels <- covariate_labels(coding)
  abort_with_class("rank", c(
    paste(
      "The {count} term{?s} of {.arg covariates} leave{?s/} no residual degrees of freedom",
      if (has_residual_df(rows)) "in any training set." else "in the data."
    ),
    x = if (widths[[widest]] > 1) {
      "{.val {labels[[widest]]}} is taken as labels, with {length(coding$levels[[widest]])} levels."
    } else {
      "They are {.val {labels}}."
    },
    i = "Use fewer, or make them a feature space. Convert numbers in text with {.fn as.numeric}."
  ))
}

#' @param row_names `NULL` or a character vector.
#' @inheritParams covariate_coding
#' @noRd
check_complete_covariates <- function(frame, row_names, used) {
  is_missing <- lapply(flag_missing(frame), `&`, used)
  counts <- vapply(is_missing, sum, 0L)
  if (any(counts > 0)) {
    column <- which.max(counts > 0)
    names <- list(row_names, names(frame))
    abort_with_class("missing", c(
      "{.arg covariates} has {sum(counts)} missing or infinite value{?s}.",
      x = "{describe_cell(frame[[column]], is_missing[[column]], column, names)}",
      i = "Remove or fill in those values."
    ))
  }
}

#' The terms of new rows
#' @param fit A ridge fit.
#' @param x A matrix with the new rows.
#' @param scoring A flag: are levels that the fit never saw allowed?
#' @inheritParams as_terms
#' @return A list of the `matrix` and, if `scoring`, `new_levels`: an indicator of each such level.
#' @noRd
new_terms <- function(fit, covariates, x, scoring) {
  coding <- fit$coding
  if (is.null(coding) && length(covariates) > 0) {
    abort_with_class("argument", "{.arg covariates} were given, but the fit has none.")
  }
  frame <- if (!is.null(coding)) match_covariates(covariates, coding, x)
  new_levels <- matrix(0, nrow(x), 0)
  for (j in which(lengths(coding$levels) > 0)) {
    values <- as.character(frame[[j]])
    unseen <- setdiff(values, c(coding$levels[[j]], NA))
    if (!scoring && length(unseen) > 0) {
      label <- covariate_labels(coding)[[j]]
      abort_with_class("names", c(
        "The covariate {.val {label}} has the level {.val {unseen[[1]]}}, which the fit never saw.",
        i = "Its levels were {.val {coding$levels[[j]]}}.",
        i = "{.fn model_score} takes new levels, and scores what varies within them."
      ))
    }
    new_levels <- cbind(new_levels, outer(match(values, unseen, 0), seq_along(unseen), `==`))
    # Any known level will do in its place, since the score leaves that level's mean out.
    frame[[j]] <- replace(values, values %in% unseen, coding$levels[[j]][[1]])
  }
  terms <- term_matrix(frame, coding, nrow(x), fit$has_intercept)
  list(matrix = terms, new_levels = if (scoring) new_levels)
}

#' The covariates of new rows, as a list of the fit's columns in the fit's order
#' @param coding From `covariate_coding()`.
#' @inheritParams new_terms
#' @noRd
match_covariates <- function(covariates, coding, x) {
  labels <- covariate_labels(coding)
  if (is.null(covariates)) {
    abort_with_class(
      "argument", "New rows need {.arg covariates}, since the fit has {.val {labels}}."
    )
  }
  # Indexing one row of a matrix gives a vector.
  if (is_number_vector(covariates) && length(labels) > 1) {
    covariates <- t(plain_numbers(covariates, "covariates"))
  }
  frame <- covariate_frame(covariates)
  check_same_rows(frame, "covariates", x, "newdata")
  positions <- column_positions(covariate_names(frame), coding$names, "covariates")
  columns <- .subset(frame, positions %||% seq_along(frame))
  check_width(length(columns), length(labels), "covariates")
  # Fits of the first release did not record their measures.
  if (!is.null(coding$measures)) {
    numeric <- lengths(coding$levels) == 0
    columns[numeric] <- Map(in_measure, columns[numeric], coding$measures[numeric], labels[numeric])
  }
  columns
}

# Finding a fit's columns in one input of new rows.

#' `match_columns()` for the columns that a layout records
#' @param layout The `layout` of `as_spaces()`.
#' @param space An integer, or `NULL` for all spaces in the order of one input.
#' @inheritParams match_columns
#' @noRd
match_fit_columns <- function(x, layout, space, arg, read) {
  variants <- layout$variants[[if (layout$listed) space %||% 1 else 1]]
  if (is.null(space)) {
    return(match_columns(
      x, input_features(layout), sum(layout$widths), arg, read, variants,
      unlist(layout$means)[input_order(layout)], length(layout$repeated) > 0
    ))
  }
  match_columns(
    x, layout$features[[space]], layout$widths[[space]], arg, read,
    slice_table(variants, layout$columns[[space]]), layout$means[[space]],
    names(layout$widths)[[space]] %in% layout$repeated
  )
}

#' A layout that names, as `repeated`, the kernel matrices with identical columns for the records
#' of one ID. New rows need only one column per ID for those.
#' @param spaces A named list of matrices, the training rows.
#' @inheritParams match_fit_columns
#' @noRd
add_repeated_kernels <- function(layout, spaces) {
  for (s in seq_along(spaces)) {
    x <- spaces[[s]]
    ids <- dimnames(x)[[2]]
    if (is.null(ids) || !identical(ids, rownames(x)) || !anyDuplicated(ids)) next
    copies <- which(duplicated(ids))
    read <- function(columns) as.matrix(x[, columns, drop = FALSE])
    equal <- all.equal(read(copies), read(match(ids[copies], ids)), tolerance = symmetry_tolerance)
    if (isTRUE(equal)) layout$repeated <- c(layout$repeated, names(spaces)[[s]])
  }
  layout
}

#' One input with the expected columns: by variant for a PLINK input, by name where both sides have
#' names, and else by position
#' @param x A matrix, data frame, vector or `Matrix`.
#' @param features `NULL` or a character vector.
#' @param width An integer, the number of columns expected.
#' @param arg A string, the input's name in messages.
#' @param variants `NULL`, or the `variants` table of the expected columns.
#' @param means `NULL`, or a double vector that fills the missing values of each column.
#' @param repeated A flag: may one column of `x` serve several `features` of its name?
#' @inheritParams as_spaces
#' @noRd
match_columns <- function(x, features, width, arg, read = as_numeric_matrix, variants = NULL,
                          means = NULL, repeated = FALSE) {
  x <- as_indexable(x, width, arg)
  fills <- is_imputed(x) || all(lengths(list(get_variants(x), means)) > 0)
  tables <- get_variant_tables(x, features, variants, arg)
  if (all(lengths(tables) > 0)) {
    found <- match_variants(tables$given, tables$expected, arg)
    check_absent(found$index, function(index) describe_variant(tables$expected, index), fills, arg)
    x <- select_columns(x, found$index, found$swapped, features, arg)
  } else if (length(dim(x)) == 2) {
    index <- column_positions(colnames(x), features, arg, fills, repeated)
    if (!is.null(index)) x <- select_columns(x, index, FALSE, features, arg)
  }
  x <- imputing_reader(read, means)(x, arg)
  check_width(ncol(x), width, arg)
  x
}

#' An input whose columns can be selected before it is read
#' @inheritParams match_columns
#' @noRd
as_indexable <- function(x, width, arg) {
  # Indexing one row of a matrix gives a vector.
  if (is_number_vector(x) && width > 1) x <- t(plain_numbers(x, arg))
  # Indexing may drop a class, so an object in memory is read before its columns are chosen.
  if (is.atomic(x) && is.object(x)) x <- dense_block(x, arg)
  if (is.data.frame(x)) x <- spread_frame(x)
  if (can_stay_in_file(x, arg)) stored_features(x, arg) else x
}

#' `x[, index]`, in which an `NA` index gives a column of missing values
#' @param x A matrix, data frame or features.
#' @param index An integer vector.
#' @param swapped A logical vector: the columns of the result that count the other allele.
#' @inheritParams match_columns
#' @noRd
select_columns <- function(x, index, swapped, features, arg) {
  if (!is_features(x) || !(anyNA(index) || any(swapped))) {
    x <- if (is.data.frame(x)) frame_columns(x, index) else x[, index, drop = FALSE]
    if (any(swapped)) {
      x <- as_numeric_matrix(x, arg)
      x[, swapped] <- 2L - x[, swapped]
    }
    return(`colnames<-`(x, features))
  }
  names <- list(rownames(x), features)
  if (is_imputed(x)) {
    means <- x$means[index]
    means[swapped] <- 2 - means[swapped]
    return(new_imputed(select_columns(x$values, index, swapped, features, arg), means, names))
  }
  selected <- new_bound_features(list(x))
  selected[c("dim", "dimnames", "columns", "swapped", "variants")] <- list(
    c(nrow(x), length(index)), names, index, rep_len(swapped, length(index)), NULL
  )
  selected
}

#' Reject absent columns, or report those that will be filled
#' @param index An integer vector, `NA` for each absent column.
#' @param describe_column A function of a column's number that gives a string.
#' @param fills `TRUE` if absent columns become missing values. `FALSE` if they would in
#'   `impute_mean()`, and `NA` if that does not apply.
#' @inheritParams match_columns
#' @noRd
check_absent <- function(index, describe_column, fills, arg) {
  absent <- which(is.na(index))
  if (length(absent) == 0) {
    return(invisible())
  }
  lacks <- "{.arg {arg}} lacks the column {describe_column(absent[[1]])}."
  if (!isTRUE(fills) || length(absent) == length(index)) {
    abort_with_class("names", c(
      lacks,
      i = if (length(absent) > 1) "In all, {length(absent)} of the fit's columns are missing.",
      i = if (isFALSE(fills) && length(absent) < length(index)) {
        "Give {.arg {arg}} in {.fn impute_mean} to fill absent columns with the training means."
      }
    ))
  }
  cli::cli_inform(c(
    lacks,
    i = "Filled {length(absent)} of the fit's {length(index)} columns with the training means."
  ), class = "manyridge_message_absent")
}

#' @param found An integer, the number of columns given.
#' @inheritParams match_columns
#' @noRd
check_width <- function(found, width, arg) {
  if (found != width) {
    abort_with_class("shape", "{.arg {arg}} has {found} column{?s}, but the fit needs {width}.")
  }
}

#' Where each feature is among the given columns, or `NULL` to take them as they stand
#' @param given,features `NULL` or character vectors.
#' @inheritParams match_columns
#' @inheritParams check_absent
#' @noRd
column_positions <- function(given, features, arg, fills = NA, repeated = FALSE) {
  if (is.null(given) || is.null(features) || identical(given, features)) {
    return(NULL)
  }
  positions <- match(features, given)
  check_absent(positions, function(index) encodeString(features[[index]], quote = '"'), fills, arg)
  ambiguous <- c(features[duplicated(features)], intersect(given[duplicated(given)], features))
  if (length(ambiguous) > 0 && !repeated) {
    abort_with_class("names", c(
      "The columns of {.arg {arg}} cannot be matched by name: {.val {ambiguous[[1]]}} is repeated.",
      i = "Give them in the fit's order, or make the names unique."
    ))
  }
  positions
}

#' The order that takes features from space by space to the order of the user's columns
#' @param layout The `layout` of `as_spaces()`.
#' @noRd
input_order <- function(layout) {
  if (is.null(layout$columns)) {
    return(seq_len(sum(layout$widths)))
  }
  order(unlist(layout$columns, use.names = FALSE))
}

#' The column names in input order, or `NULL` unless every space has them
#' @inheritParams input_order
#' @noRd
input_features <- function(layout) {
  names <- unlist(layout$features, use.names = FALSE)
  if (length(names) == sum(layout$widths)) names[input_order(layout)]
}

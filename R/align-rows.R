#' Bring inputs to the same rows, by ID
#'
#' The estimators pair rows by position. `align_rows()` keeps the IDs that all of its inputs have,
#' puts them in one order, and says in a message what it dropped.
#'
#' The order is that of the first input. If an input has several records for an ID, the order is its
#' own, and the other inputs' rows are repeated to match. Two inputs may both repeat IDs only if
#' they list them in the same order, since nothing else tells which records belong together.
#'
#' IDs are compared as text, in which the number 100000 is `"100000"`. A row whose ID is `NA` or
#' empty is dropped.
#'
#' In PLINK files an IID need only be unique within its family, so give `by = c("FID", "IID")`. A
#' `BEDMatrix` takes that key from its .fam file, with or without `simple_names`. The row names of
#' other inputs may be FID_IID, or the IID alone where only one family has it. An IID that occurs in
#' several families is never matched by itself.
#'
#' @param ... Data frames, matrices, and named vectors or factors, best given by name. A square
#'   matrix with the same IDs on both sides, or a symmetric one with IDs on one side, is a kernel:
#'   its columns are aligned too. A `BEDMatrix`, `DelayedArray` or file-backed `big.matrix` stays in
#'   its file, with or without [impute_mean()]; `as.matrix()` reads the aligned rows.
#' @param by `NULL`, or a character vector: the column that holds the IDs, or the columns of a joint
#'   key, in the data frames that have them. Every other input goes by its row names.
#' @return A list of the inputs, with the IDs as row names; a joint key's fields are joined by `_`.
#'   A data frame's row names must differ, so a second record of `"a"` is `"a.1"` there; the
#'   estimators accept that. The columns `by` are kept. Those that held numbers become text, so that
#'   they cannot be fitted as measurements.
#' @export
#' @examples
#' markers <- matrix(c(0, 1, 2, 1, 2, 0, 1, 1), 4, dimnames = list(c("a", "b", "c", "d"), NULL))
#' records <- data.frame(id = c("c", "a", "c", "e", "b"), yield = c(5.1, 3.2, 4.7, 4, 3.9))
#' data <- align_rows(markers, kinship = tcrossprod(markers), records, by = "id")
#' data
#' ridge_fit(data$markers, data$records["yield"], alpha = 1)
align_rows <- function(..., by = NULL) {
  inputs <- list(...)
  if (length(inputs) == 0) {
    abort_with_class("argument", "{.fn align_rows} needs at least one input.")
  }
  names(inputs) <- input_names(as.list(substitute(list(...)))[-1])
  # Indexing would read a file, whereas features in a file only note the rows.
  in_file <- mapply(is_file_matrix, inputs, names(inputs)) | vapply(inputs, is_bed_matrix, NA)
  inputs[in_file] <- Map(stored_features, inputs[in_file], names(inputs)[in_file])
  check_id_columns(by, inputs)
  sides <- join_keys(Map(input_ids, inputs, names(inputs), list(by)))
  ids <- lapply(sides, `[[`, "rows")
  common <- setdiff(Reduce(intersect, ids), c(NA, ""))
  Map(check_families, inputs, names(inputs), ids, list(common), list(by))
  beds <- names(Filter(length, lapply(inputs, get_individuals)))
  record_ids <- common_records(ids, common, beds)
  aligned <- Map(take_records, inputs, sides, list(record_ids))
  report_dropped(ids, record_ids)
  aligned
}

#' A name for each input: the one given, or else its variable's, or else one from its position
#' @param calls A list of the expressions in `...`.
#' @noRd
input_names <- function(calls) {
  names <- rlang::names2(calls)
  variables <- !nzchar(names) & vapply(calls, is.symbol, NA)
  names[variables] <- vapply(calls[variables], as.character, "")
  space_names(stats::setNames(calls, names), "input")
}

#' The IDs of one input
#' @inheritParams get_key_columns
#' @return A list: its `key`; or else the IDs of its `rows`, and those of its `columns` if it is a
#'   kernel.
#' @noRd
input_ids <- function(x, arg, by) {
  check_not_bed_path(x, arg)
  if (length(dim(x)) > 2 || (length(dim(x)) < 2 && !rlang::is_atomic(x))) {
    abort_with_class(
      "type", "{.arg {arg}} must be a data frame, matrix or vector, not {describe(x)}."
    )
  }
  key <- get_key_columns(x, arg, by)
  if (!is.null(key)) {
    return(list(key = key))
  }
  rows <- if (length(dim(x)) < 2) names(x) else given_row_names(x)
  columns <- kernel_ids(x, rows)
  if (is.null(rows %||% columns)) {
    abort_with_class("names", c(
      "{.arg {arg}} has no IDs.",
      i = if (is.data.frame(x)) "Give it row names, or name its column of IDs in {.arg by}.",
      i = if (!is.data.frame(x)) "Give it {if (length(dim(x)) == 2) 'row '}names."
    ))
  }
  list(rows = id_text(rows %||% columns), columns = columns)
}

#' The IDs of a kernel's columns, or `NULL` if the input is no kernel
#' @param x A data frame, matrix or vector.
#' @param rows `NULL` or a character vector, its row names.
#' @noRd
kernel_ids <- function(x, rows) {
  if (length(dim(x)) != 2 || nrow(x) != ncol(x)) {
    return(NULL)
  }
  columns <- colnames(x)
  # Reading a table from a file turns the column name 101 into X101, or makes up V1, V2 and so on.
  if (identical(columns, make.names(rows))) columns <- rows
  if (identical(columns, paste0("V", seq_len(ncol(x)))) && !setequal(columns, rows)) columns <- NULL
  is_kernel <- if (is.null(rows) || is.null(columns)) {
    !is.null(rows %||% columns) && is_symmetric(x)
  } else {
    identical(sort(id_text(rows)), sort(id_text(columns)))
  }
  if (is_kernel) id_text(columns %||% rows)
}

#' A corner goes first, so that features in a file are not read for being square
#' @param x A square data frame, matrix or features.
#' @noRd
is_symmetric <- function(x) {
  symmetric <- function(part) isSymmetric(unname(as.matrix(part)), tol = symmetry_tolerance)
  corner <- seq_len(min(nrow(x), 64))
  (!(isS4(x) || is_features(x)) || symmetric(x[corner, corner, drop = FALSE])) && symmetric(x)
}

#' The ID of each row of the result
#' @param ids A named list with a character vector per input.
#' @param beds A character vector, the names of the inputs that come from a .bed file.
#' @inheritParams check_families
#' @noRd
common_records <- function(ids, common, beds) {
  if (length(common) == 0) {
    details <- vapply(ids, function(own) paste("has", some_ids(own)), "")
    abort_with_class("names", c(
      "No ID is in every input.", input_bullets(details),
      i = if (length(beds) > 0) {
        paste(
          "{.fn BEDMatrix} names the rows of {.arg {beds}} FID_IID,",
          "or by IID alone if it is given {.code simple_names = TRUE}.",
          'To match by its .fam file, give {.code by = c("FID", "IID")}.'
        )
      }
    ))
  }
  records <- lapply(ids, function(own) own[own %in% common])
  repeating <- Filter(anyDuplicated, records)
  differs <- !vapply(repeating, function(own) identical(own, repeating[[1]]), NA)
  if (any(differs)) {
    details <- vapply(repeating[c(1, which.max(differs))], function(own) {
      paste("repeats", some_ids(own[duplicated(own)]))
    }, "")
    abort_with_class("names", c(
      "Two inputs both repeat IDs, in different ways, so their rows cannot be paired.",
      input_bullets(details),
      i = "Join the two with {.fn merge} first, or keep one row per ID in one of them."
    ))
  }
  c(repeating, records)[[1]]
}

#' One input with a row for each of `record_ids`
#' @param x A data frame, matrix or vector.
#' @param sides Its `input_ids()`.
#' @param record_ids From `common_records()`.
#' @noRd
take_records <- function(x, sides, record_ids) {
  locate <- function(ids) {
    kept <- which(ids %in% record_ids)
    if (identical(ids[kept], record_ids)) kept else match(record_ids, ids)
  }
  rows <- locate(sides$rows)
  if (length(dim(x)) < 2) {
    return(stats::setNames(x[rows], record_ids))
  }
  if (!is.null(sides$columns)) {
    if (is.data.frame(x)) x <- as.matrix(x)
    return(with_names(x[rows, locate(sides$columns), drop = FALSE], record_ids, record_ids))
  }
  x <- x[rows, , drop = FALSE]
  if (!is.data.frame(x)) {
    return(`rownames<-`(x, record_ids))
  }
  numeric_keys <- Filter(function(name) is.numeric(x[[name]]), names(sides$key))
  for (name in numeric_keys) x[[name]] <- sides$key[[name]][rows]
  # These two classes of table do without row names.
  if (is.null(sides$key) || !inherits(x, c("tbl_df", "data.table"))) {
    rownames(x) <- make.unique(record_ids)
  }
  x
}

#' @inheritParams common_records
#' @inheritParams take_records
#' @noRd
report_dropped <- function(ids, record_ids) {
  dropped <- Filter(length, lapply(ids, function(own) own[!own %in% record_ids]))
  if (length(dropped) == 0) {
    return(invisible())
  }
  details <- mapply(function(own, all) {
    count <- paste(format_count(length(own)), "of", counted(length(all), "row"))
    paste0("dropped ", count, ": ", some_ids(own))
  }, dropped, ids[names(dropped)])
  id_count <- length(unique(record_ids))
  kept <- "Kept {counted(id_count, 'ID')}, in {counted(length(record_ids), 'row')}."
  cli::cli_inform(c(kept, input_bullets(details)), class = "manyridge_message_dropped")
}

#' The first few distinct IDs, as a message shows them
#' @param ids A character vector.
#' @noRd
some_ids <- function(ids) {
  shown <- 3
  ids <- encodeString(unique(ids), quote = '"')
  more <- if (length(ids) > shown) paste(" and", format_count(length(ids) - shown), "more")
  if (length(ids) == 0) "no rows" else paste0(toString(utils::head(ids, shown)), more)
}

#' A cli template per input, for a caller that has this argument under the same name
#' @param details A character vector, named by the inputs.
#' @noRd
input_bullets <- function(details) {
  templates <- sprintf("{.arg {names(details)[[%1$d]]}} {details[[%1$d]]}.", seq_along(details))
  rlang::set_names(templates, "i")
}

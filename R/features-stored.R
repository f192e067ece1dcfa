# Features of the form "stored" stay in a file, and C asks read_stored() for each block. The parts:
#
#   store           a store (storage.R) of the whole file
#   rows, columns   the indices in it of these features' rows and columns
#   swapped         in new rows, a flag per column: is it read as 2 minus its value? There, a
#                   column whose index is NA is absent, and is read as missing values
#   checksums       once they have been surveyed, one for each column of these rows
#
# Surveyed features, and imputed ones that wrap them, also have a `survey`: the `weights` of that
# pass over the file, and the `spreads` that it found.

#' Is it one of the containers whose values can stay in their file?
#' @param x Any object.
#' @param arg A string, its name in messages.
#' @noRd
can_stay_in_file <- function(x, arg) {
  is_file_matrix(x, arg) || is_bed_matrix(x) || (isS4(x) && inherits(x, "DelayedMatrix"))
}

#' @param x A container that `can_stay_in_file()`.
#' @inheritParams can_stay_in_file
#' @noRd
stored_features <- function(x, arg) {
  store <- if (is_bed_matrix(x)) bed_store(x, arg) else as_store(x, arg)
  if (store$kind == "file" && !bigmemory::is.readonly(x)) share_file(x, arg)
  new_stored_features(store, dimnames(x), get_variants(x), get_individuals(x))
}

#' @param store A store.
#' @param variants,individuals `NULL`, or the tables of input-plink.R.
#' @inheritParams new_features
#' @noRd
new_stored_features <- function(store, dimnames, variants, individuals) {
  new_features(
    "stored", store$dim, dimnames,
    store = store, rows = seq_len(store$dim[[1]]), columns = seq_len(store$dim[[2]]),
    variants = variants, individuals = individuals
  )
}

#' Features in a file without what their wrapper holds, and a saved fit would hold twice
#' @param x A matrix or features.
#' @noRd
drop_labels <- function(x) {
  if (is_in_file(x)) x[c("dimnames", "survey", "variants", "individuals")] <- list(NULL)
  x
}

#' The stored features that `x` is or wraps, or else `NULL`
#' @param x Any object.
#' @noRd
stored_part <- function(x) {
  if (inherits(x, "manyridge_imputed")) x <- x$values
  if (inherits(x, "manyridge_stored")) x
}

#' @inheritParams stored_part
#' @noRd
is_in_file <- function(x) is.object(x) && !is.null(stored_part(x))

#' @export
format.manyridge_stored <- function(x, ...) {
  files <- basename(store_paths(x$store))
  container <- if (x$store$kind == "bound") "bound inputs" else "a DelayedArray"
  paste("features in", if (length(files) > 0) toString(files, width = 60) else container)
}

#' @export
cut_features.manyridge_stored <- function(x, rows, columns) { # nolint: object_name_linter.
  x$checksums <- if (keeps_rows(x, rows)) x$checksums[columns %||% TRUE]
  x$survey <- cut_survey(x, rows, columns)
  if (!is.null(rows)) x$rows <- x$rows[rows]
  if (!is.null(columns)) x$columns <- x$columns[columns]
  if (!is.null(columns)) x$swapped <- x$swapped[columns]
  x
}

#' @inheritParams cut_features
#' @noRd
keeps_rows <- function(x, rows) is.null(rows) || identical(rows, seq_len(nrow(x)))

#' What remains of the `survey`, which is `NULL` once the rows have changed
#' @inheritParams cut_features
#' @noRd
cut_survey <- function(x, rows, columns) {
  survey <- if (keeps_rows(x, rows)) x$survey
  if (!is.null(survey) && !is.null(columns)) survey$spreads <- lapply(survey$spreads, `[`, columns)
  survey
}

#' A block as an R matrix. Whole columns are rejected if they have changed since the survey.
#' @param x Stored features.
#' @param rows,columns Integer vectors, neither of them empty.
#' @param threads An integer, or `NULL` for all.
#' @noRd
read_stored <- function(x, rows, columns, threads) {
  free_spent_blocks(as.double(length(rows)) * length(columns))
  job <- new_job(ridge_control(threads = threads))
  store <- x$store
  is_present <- !is.na(x$columns[columns])
  present <- x$columns[columns][is_present]
  block <- switch(if (any(is_present)) store$kind else "absent",
    absent = matrix(0L, length(rows), 0),
    bed = read_bed_store(store, x$rows[rows], present),
    bound = read_bound_store(store, x$rows[rows], present, threads),
    file = read_file_store(store, present, x$rows[rows], job),
    convert_columns(store, present, x$rows[rows])
  )
  if (!all(is_present)) block <- block[, match(x$columns[columns], present), drop = FALSE]
  swapped <- x$swapped[columns]
  if (any(swapped)) block[, swapped] <- 2L - block[, swapped]
  if (!is.null(x$checksums) && keeps_rows(x, rows) &&
    any(column_checksums(block, dim(block), job) != x$checksums[columns])) {
    abort_changed(store, "they were first read")
  }
  block
}

#' Stored features whose store is of kind `"bound"`: its `data` is the list of parts
#' @param parts A list of matrices or features with the same rows. Imputed ones give their values.
#' @noRd
new_bound_features <- function(parts) {
  widths <- vapply(parts, ncol, 0L)
  columns <- unlist(lapply(parts, colnames))
  if (length(columns) < sum(widths)) columns <- NULL
  names <- list(Find(length, lapply(parts, rownames)), columns)
  variants <- lapply(parts, get_variants)
  unmapped <- vapply(variants, is.null, NA)
  for (index in which(unmapped & !all(unmapped))) {
    unnamed <- paste("unnamed", sum(unmapped[1:index]), seq_len(widths[[index]]))
    variants[[index]] <- new_unmapped_variants(colnames(parts[[index]]) %||% unnamed)
  }
  values <- lapply(parts, function(part) {
    drop_labels(if (inherits(part, "manyridge_imputed")) part$values else part)
  })
  shape <- c(nrow(parts[[1]]), sum(widths))
  store <- list(kind = "bound", data = values, dim = shape, arg = "x", widths = widths)
  individuals <- Find(length, lapply(parts, get_individuals))
  new_stored_features(store, names, do.call(rbind, variants), individuals)
}

#' Some values of a `"bound"` store, as a matrix
#' @param store That store.
#' @inheritParams read_stored
#' @noRd
read_bound_store <- function(store, rows, columns, threads) {
  offsets <- cumsum(c(0L, store$widths))
  owners <- findInterval(columns - 1L, offsets)
  blocks <- lapply(sort(unique(owners)), function(owner) {
    part <- store$data[[owner]]
    own <- columns[owners == owner] - offsets[[owner]]
    if (inherits(part, "manyridge_stored")) {
      return(read_stored(part, rows, own, threads))
    }
    as.matrix(part[rows, own, drop = FALSE])
  })
  block <- if (length(blocks) == 1) blocks[[1]] else do.call(cbind, blocks)
  take_columns(block, order(order(owners)))
}

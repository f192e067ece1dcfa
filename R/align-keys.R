# The IDs by which align_rows() pairs rows: row names, one column, or a joint key of several.

#' @param by Any object.
#' @param inputs A named list.
#' @noRd
check_id_columns <- function(by, inputs) {
  if (is.null(by)) {
    return(invisible())
  }
  if (!is.character(by) || length(by) == 0 || anyNA(by) || anyDuplicated(by)) {
    abort_with_class("argument", "{.arg by} must be distinct column names, not {describe(by)}.")
  }
  if (all(lengths(Map(get_key_columns, inputs, names(inputs), list(by))) == 0)) {
    abort_with_class(
      "names", "{.arg by} is {.val {by}}, but no input has {?that/those} column{?s}."
    )
  }
}

#' The key of an input as a list of character vectors, or `NULL` if it goes by its row names
#' @param x Any object.
#' @param arg A string, its name in messages.
#' @param by `NULL` or a character vector.
#' @noRd
get_key_columns <- function(x, arg, by) {
  if (length(by) == 2 && !is.null(get_individuals(x))) {
    is_reversed <- toupper(by[[1]]) == "IID"
    return(lapply(get_individuals(x)[if (is_reversed) 2:1 else 1:2], id_text))
  }
  if (!is.data.frame(x) || !any(by %in% names(x))) {
    return(NULL)
  }
  lapply(stats::setNames(nm = by), function(name) {
    column <- x[[name]]
    if (is.null(column)) {
      abort_with_class("names", "{.arg {arg}} lacks the key column {.val {name}}.")
    }
    if (!is.atomic(column) || length(dim(column)) > 1) {
      abort_with_class("type", "Column {.val {name}} of {.arg {arg}} must hold one ID per row.")
    }
    id_text(column)
  })
}

#' Give each input with a `key` its IDs: the key's fields joined by "_", as in FID_IID
#' @param sides A list with the `input_ids()` of each input.
#' @noRd
join_keys <- function(sides) {
  keyed <- lengths(lapply(sides, `[[`, "key")) > 0
  if (!any(keyed)) {
    return(sides)
  }
  keys <- unname(lapply(sides[keyed], function(side) unname(side$key)))
  fields <- do.call(Map, c(list(c), keys))
  join <- function(separator) do.call(paste, c(fields, sep = separator))
  ids <- join("_")
  # The keys ("a_b", "c") and ("a", "b_c") differ, so their IDs must too.
  exact <- join("\t")
  colliding <- ids %in% ids[exact != exact[match(ids, ids)]]
  ids[colliding] <- exact[colliding]
  ids[Reduce(`|`, lapply(fields, `%in%`, c(NA, "")))] <- NA
  owners <- rep(which(keyed), vapply(keys, function(key) length(key[[1]]), 0L))
  for (index in which(keyed)) sides[[index]]$rows <- ids[owners == index]
  # Row names may be the last field alone, the IID, where that identifies one key.
  last <- fields[[length(fields)]]
  last[last %in% last[which(ids != ids[match(last, last)])]] <- NA
  expand <- function(names) {
    found <- ids[match(names, last, incomparables = NA)]
    if (!is.null(names)) ifelse(is.na(found), names, found)
  }
  for (index in which(!keyed)) {
    if (any(sides[[index]]$rows %in% stats::na.omit(ids))) next
    sides[[index]][c("rows", "columns")] <- lapply(sides[[index]][c("rows", "columns")], expand)
  }
  sides
}

#' Reject an ID that stands for individuals of different families
#' @param x One input.
#' @param ids A character vector, the ID of each of its rows.
#' @param common A character vector, the IDs that all inputs have.
#' @inheritParams get_key_columns
#' @noRd
check_families <- function(x, arg, ids, common, by) {
  has_families <- is.data.frame(x) && identical(by, "IID")
  families <- if (has_families) x[["FID"]] else get_individuals(x)$FID
  ambiguous <- intersect(ids[which(families != families[match(ids, ids)])], common)
  if (length(ambiguous) > 0) {
    abort_with_class("names", c(
      "The ID {.val {ambiguous[[1]]}} of {.arg {arg}} occurs in several families.",
      i = 'Match by family and individual, with {.code by = c("FID", "IID")}.'
    ))
  }
}

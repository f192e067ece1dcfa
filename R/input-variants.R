# Matching the variants of a PLINK input to a fit's. Both are `variants` tables (input-plink.R).

#' Where the fit's variants are in a PLINK input
#' @param given The input's `variants`.
#' @param expected The fit's `variants`.
#' @param arg A string, the input's name in messages.
#' @return A list of two vectors with an element per expected variant: its `index` in `given`, or
#'   `NA` if it is absent, and whether its alleles are `swapped` there.
#' @noRd
match_variants <- function(given, expected, arg) {
  if (identical(given, expected)) {
    return(list(index = seq_len(nrow(given)), swapped = logical(nrow(given))))
  }
  same_order <- identical(given[1:3], expected[1:3])
  keys <- lapply(list(given = given, expected = expected), build_variant_keys, same_order)
  unidentified <- which(is.na(keys$expected$locus) & is.na(keys$expected$id))
  if (length(unidentified) > 0) {
    abort_with_class("names", c(
      "The variants of {.arg {arg}} cannot be matched to the fit's.",
      x = "The fit's column {unidentified[[1]]} has neither a position nor a unique ID."
    ))
  }
  by_id <- match(keys$expected$id, keys$given$id, incomparables = NA)
  moved <- which(keys$expected$locus != keys$given$locus[by_id])
  # Positions that only number the lines of both files are placeholders, which IDs override.
  is_numbered <- function(variants) isTRUE(all(variants$position == seq_len(nrow(variants))))
  if (length(moved) > 0 && is_numbered(given) && is_numbered(expected)) {
    keys$expected$locus <- NA
    moved <- integer()
  }
  index <- rep(NA_integer_, nrow(expected))
  # Each pass pairs what the stricter ones left, so that variants at one position stay distinct.
  passes <- list(
    c("chromosome", "locus", "name", "allele_1", "allele_2"), c("locus", "name", "alleles"),
    c("locus", "alleles"), c("locus", "name"), "locus", "id"
  )
  for (fields in passes) {
    unmatched <- which(is.na(index))
    unused <- setdiff(seq_len(nrow(given)), index)
    index[unmatched] <- unused[match(
      join_key_fields(keys$expected[fields], unmatched),
      join_key_fields(keys$given[fields], unused),
      incomparables = NA
    )]
  }
  swapped <- find_swapped(keys$expected, slice_table(keys$given, index))
  check_alleles(expected, slice_table(given, index), is.na(swapped) & !is.na(index), arg)
  if (length(moved) > 0) {
    warn_with_class("variants", c(
      "In {.arg {arg}}, {length(moved)} variant ID{?s} {?has/have} moved from the fit's position.",
      x = "The fit has {describe_variant(expected, moved[[1]])}.",
      x = "{.arg {arg}} has {describe_variant(given, by_id[moved[[1]]])}.",
      i = "Variants are matched by position first, then by ID. Check the genome builds."
    ))
  }
  list(index = index, swapped = swapped %in% TRUE)
}

#' The normalised fields by which variants are compared, with `NA` for what is unknown
#' @param variants A `variants` table.
#' @param same_order A flag: do both tables list the same IDs and positions? A variant with neither
#'   is then identified by its index.
#' @noRd
build_variant_keys <- function(variants, same_order) {
  chromosome <- sub("^(CHR)?0*", "", toupper(variants$chromosome))
  # PLINK 1.9 writes these as numbers, and PLINK 2 as letters.
  codes <- c(X = "23", Y = "24", XY = "25", MT = "26", M = "26")
  code <- ifelse(chromosome %in% names(codes), codes[chromosome], chromosome)
  locus <- sprintf("%s:%.0f", code, variants$position)
  locus[!nzchar(chromosome) | variants$position %in% c(0, NA)] <- NA
  name <- variants$id
  id <- replace(name, name %in% c(".", name[duplicated(name)]), NA)
  unidentified <- which(same_order & is.na(locus) & is.na(id))
  id[unidentified] <- paste("column", unidentified)
  alleles <- lapply(variants[c("allele_1", "allele_2")], toupper)
  levels <- sort(unique(unlist(alleles, use.names = FALSE)), method = "radix")
  ranks <- lapply(alleles, match, levels)
  unordered <- paste(levels[do.call(pmin, ranks)], levels[do.call(pmax, ranks)])
  # PLINK writes one of these for the unobserved allele of a monomorphic variant.
  alleles <- lapply(alleles, function(allele) replace(allele, allele %in% c("0", "."), NA))
  data.frame(chromosome, locus, name, id, alleles, alleles = unordered)
}

#' A key per row, or `NA` if a field is. Equal keys are numbered, so duplicates pair in order.
#' @param keys Some columns of `build_variant_keys()`.
#' @param rows An integer vector.
#' @noRd
join_key_fields <- function(keys, rows) {
  keys <- slice_table(keys, rows)
  replace(make.unique(do.call(paste, keys), sep = " "), !stats::complete.cases(keys), NA)
}

#' Per variant, `FALSE` for the same alleles, `TRUE` for swapped ones, and `NA` for other alleles
#' @param expected,given From `build_variant_keys()`, paired by row.
#' @noRd
find_swapped <- function(expected, given) {
  same <- cbind(expected$allele_1 == given$allele_1, expected$allele_2 == given$allele_2)
  crossed <- cbind(expected$allele_1 == given$allele_2, expected$allele_2 == given$allele_1)
  # An unknown allele contradicts nothing.
  is_consistent <- function(equal, unequal) rowSums(cbind(!equal, unequal), na.rm = TRUE) == 0
  ifelse(is_consistent(same, crossed), FALSE, ifelse(is_consistent(crossed, same), TRUE, NA))
}

#' Reject other alleles. A strand flip is not undone: in a file that has some, those of the A/T and
#' C/G variants cannot be told from swaps.
#' @param expected,given `variants` tables, paired by row.
#' @param mismatched A logical vector, one per row.
#' @inheritParams match_variants
#' @noRd
check_alleles <- function(expected, given, mismatched, arg) {
  if (!any(mismatched)) {
    return(invisible())
  }
  first <- which.max(mismatched)
  get_alleles <- function(table) toupper(c(table$allele_1[[first]], table$allele_2[[first]]))
  is_flipped <- setequal(chartr("ACGT", "TGCA", get_alleles(given)), get_alleles(expected))
  abort_with_class("alleles", c(
    "In {.arg {arg}}, {sum(mismatched)} variant{?s} {?has/have} other alleles than in the fit.",
    x = "The fit has {describe_variant(expected, first)}.",
    x = "{.arg {arg}} has {describe_variant(given, first)}.",
    i = if (is_flipped) "That is the opposite strand: see {.code plink --flip}.",
    i = "Correct those variants, or exclude them and give {.arg {arg}} in {.fn impute_mean}."
  ))
}

#' @param index An integer, a row of `variants`.
#' @inheritParams build_variant_keys
#' @noRd
describe_variant <- function(variants, index) {
  do.call(sprintf, c('"%2$s" (%1$s:%3$.0f, %4$s/%5$s)', unname(as.list(variants[index, ]))))
}

#' A `variants` table from column names of the form ID_allele, as `BEDMatrix()` and
#' `plink --recode A` give, or `NULL` if they are not of that form
#' @param names `NULL` or a character vector.
#' @param reference The `variants` of the other side, whose IDs the names must hold.
#' @param unobserved A string in place of a counted allele of 0, where both alleles are unknown.
#'   That is harmless in a fit, whose column is then constant. In new rows it must match no allele.
#' @noRd
parse_allele_names <- function(names, reference, unobserved = "0") {
  id <- sub("_[^_]*$", "", names)
  if (!any(names %in% reference$id) && any(id %in% reference$id) && !anyDuplicated(id)) {
    new_unmapped_variants(id, sub("^0$", unobserved, sub(".*_", "", names)))
  }
}

#' The `given` and `expected` variants, in a list. A side without a table takes it from its column
#' names if the other side has one, and is otherwise `NULL`.
#' @param x A matrix, data frame or features: the new rows.
#' @param features `NULL` or a character vector, the fit's column names.
#' @param expected `NULL`, or the fit's `variants`.
#' @inheritParams match_variants
#' @noRd
get_variant_tables <- function(x, features, expected, arg) {
  given <- get_variants(x)
  if (is.null(given)) {
    is_renamed <- !is.null(expected) && !identical(colnames(x), features)
    if (is_renamed) given <- parse_allele_names(colnames(x), expected, unobserved = "?")
    return(list(given = given, expected = expected))
  }
  expected <- expected %||% parse_allele_names(features, given)
  if (is.null(expected)) {
    warn_with_class("variants", c(
      "The fit does not know its alleles, so those of {.arg {arg}} cannot be checked.",
      i = "It was saved in format 1 or 2, or fitted to a matrix without a .bim file.",
      i = "Fit it to the PLINK file, or make sure that {.arg {arg}} counts the same alleles."
    ))
  }
  list(given = given, expected = expected)
}

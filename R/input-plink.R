# The .bim and .fam files of a PLINK input. Features carry them as two tables, which indexing cuts:
#
#   variants      a row per column: `chromosome`, `id`, `position`, `allele_1` (the counted allele)
#                 and `allele_2`
#   individuals   a row per row: `FID` and `IID`

#' Genotypes in PLINK files
#'
#' A `BEDMatrix::BEDMatrix()` goes wherever `x` or `newdata` does. Its .bim and .fam files are read
#' too, whatever `simple_names` is, and stay with it through [impute_mean()], [align_rows()],
#' [bind_features()] and any indexing of their results. Indexing the `BEDMatrix` itself gives a
#' plain matrix, which has only names; `bind_features(bed)[rows, columns]` keeps the alleles.
#'
#' A fit records each variant's chromosome, position and alleles. A PLINK file of new rows is
#' matched by those, in any order and with any further variants.
#'
#' | in the new file | result |
#' | --- | --- |
#' | the alleles are swapped | the genotypes are recoded to count the fit's allele |
#' | an allele is `0` or `.`, as in a monomorphic variant | the other allele decides |
#' | other alleles, or the opposite strand | an error that names the variant |
#' | a `chr` prefix, or X, Y, XY and MT for 23 to 26 | the same chromosome |
#' | no position (0) | matched by its ID, if that is unique |
#' | an ID is at another position | matched by position, then by ID, with a warning |
#' | a variant is absent | a missing call if either side is in [impute_mean()], else an error |
#'
#' A/T and C/G variants are taken to be on the fit's strand, since a .bim file cannot show a flip.
#' A fit to a plain matrix, or one saved in format 1 or 2, knows its alleles only from column names
#' of the form ID_allele. Without those it warns when it is given a PLINK file. New rows in a plain
#' matrix are recoded if they have such names, and otherwise must count the fit's alleles.
#'
#' PLINK writes -9 for a missing phenotype. A ridge estimator or score warns if -9 in a target is
#' its only negative value, lies far below all others, or recurs among continuous values.
#'
#' @name plink_files
NULL

#' The .bim or .fam file of a `BEDMatrix` as a data frame, or `NULL` if it was attached without one
#' @param x A `BEDMatrix`.
#' @param extension `"bim"` or `"fam"`.
#' @noRd
read_plink_table <- function(x, extension) {
  path <- paste0(sub("[.][[:alnum:]]+$", "", x@path), ".", extension)
  if (!file.exists(path)) {
    return(NULL)
  }
  fields <- switch(extension,
    bim = list(chromosome = "", id = "", NULL, position = 0, allele_1 = "", allele_2 = ""),
    fam = list(FID = "", IID = "")
  )
  table <- rlang::try_fetch(
    scan(path, fields,
      quote = "", na.strings = character(), flush = TRUE, multi.line = FALSE, quiet = TRUE
    ),
    error = function(cause) {
      abort_with_class("storage", "Could not parse {.file {path}}.", parent = cause)
    }
  )
  table <- list2DF(table[nzchar(names(fields))])
  expected_count <- x@dims[[if (extension == "fam") 1 else 2]]
  if (nrow(table) != expected_count) {
    abort_with_class("storage", c(
      "{.file {path}} has {nrow(table)} line{?s}, but its {.cls BEDMatrix} needs {expected_count}.",
      i = "Attach the file set again with {.fn BEDMatrix::BEDMatrix}."
    ))
  }
  table
}

#' The `variants` of an input, or `NULL` if it is not from a PLINK file
#' @param x Any object.
#' @noRd
get_variants <- function(x) {
  if (is_bed_matrix(x)) read_plink_table(x, "bim") else if (is_features(x)) x[["variants"]]
}

#' The `individuals` of an input, or `NULL` if it is not from a PLINK file
#' @inheritParams get_variants
#' @noRd
get_individuals <- function(x) {
  if (is_bed_matrix(x)) read_plink_table(x, "fam") else if (is_features(x)) x[["individuals"]]
}

#' A `variants` table for columns that have no position
#' @param id A character vector.
#' @param allele_1 A character vector, `"0"` where the counted allele is unknown.
#' @noRd
new_unmapped_variants <- function(id, allele_1 = "0") {
  data.frame(chromosome = "0", id, position = 0, allele_1, allele_2 = "0")
}

#' Both forms of a PLINK input's row names, IID and FID_IID, as a list. It is empty for any other
#' input, and for one whose rows the user has renamed.
#' @inheritParams get_variants
#' @noRd
list_plink_row_names <- function(x) {
  individuals <- get_individuals(x)
  if (is.null(individuals)) {
    return(list())
  }
  forms <- list(individuals$IID, paste(individuals$FID, individuals$IID, sep = "_"))
  if (any(vapply(forms, identical, NA, rownames(x) %||% forms[[1]]))) forms else list()
}

#' Warn of targets in which -9 is a missing-value code (src/data/target_scan.h)
#' @param counts An integer vector: the `missing_codes` of a scan.
#' @param names `NULL` or a character vector, the targets' names.
#' @param reported `NULL`, or the previous outer fold's `counts`, whose warning is not repeated.
#' @noRd
warn_of_missing_codes <- function(counts, names, reported = NULL) {
  if (any(counts > 0) && !any(reported > 0)) {
    warn_with_class("missing_code", c(
      "{.arg y} has {sum(counts)} value{?s} of -9, PLINK's code for a missing phenotype.",
      x = "They are read as data, as in column {describe_position(which.max(counts), names)}.",
      i = "If they are missing, set them to NA: {.code y[y == -9] <- NA}."
    ))
  }
}

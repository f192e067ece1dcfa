# What a classed object stores need not be its values. One rule serves every class: the object is
# read through its own conversion and its own is.na(), or else rejected with the way out.

#' Does it hold numbers that mean the same whatever came before? Those with a unit do not.
#' @param x Any object.
#' @noRd
is_numbers <- function(x) {
  is.atomic(x) && (is.numeric(x) || is.logical(x)) &&
    !(is.object(x) && (has_unit(x) || wraps_factor(x)))
}

#' Does it store the codes of a factor under another class, as a time series may?
#' @param x Any object.
#' @noRd
wraps_factor <- function(x) {
  is.object(x) && is.integer(x) && !is.factor(x) && is.character(attr(x, "levels", exact = TRUE))
}

#' The factor that a vector wraps, through its own conversion. Anything else stays as it is.
#' @param x Any object.
#' @noRd
unwrap_factor <- function(x) {
  if (!wraps_factor(x)) {
    return(x)
  }
  labels <- stats::setNames(as.character(x), names(x))
  factor(labels, union(attr(x, "levels"), labels))
}

#' Is it numbers in a vector or a one-dimensional array?
#' @param x Any object.
#' @noRd
is_number_vector <- function(x) is_numbers(x) && length(dim(x)) < 2

#' @param x Any object.
#' @noRd
has_unit <- function(x) !is.null(attr(x, "units", exact = TRUE)) && has_method(x, "units<-")

#' Has any class of `x` an S3 method for any of the generics?
#' @param x Any object.
#' @param generics A character vector.
#' @noRd
has_method <- function(x, generics) {
  for (generic in generics) {
    for (class in oldClass(x)) {
      if (!is.null(utils::getS3method(generic, class, optional = TRUE))) {
        return(TRUE)
      }
    }
  }
  FALSE
}

#' The value of a conversion, or `NULL` where the object's class does not offer it
#' @param conversion An expression.
#' @noRd
if_offered <- function(conversion) tryCatch(conversion, error = function(cause) NULL)

#' The values of a vector or array as doubles, with its shape and names but no class
#' @param x An atomic vector or array. Without a class it is returned as it is.
#' @param arg A string, its name in messages.
#' @noRd
plain_numbers <- function(x, arg) {
  if (!is.object(x)) {
    return(x)
  }
  stored <- x
  attributes(stored) <- NULL
  stored <- as.double(stored)
  values <- if_offered(as.vector(as.double(x)))
  if (isS4(x) && identical(values, stored)) {
    values <- if_offered(as.double(methods::as(x, "numeric")))
  }
  if (length(values) != length(stored) || (identical(values, stored) && is_encoded(x, stored))) {
    abort_with_class("type", c(
      "The values of the {.cls {class(x)[[1]]}} in {.arg {arg}} cannot be read.",
      i = "Load the package that defines that class, or convert it to plain numbers first."
    ))
  }
  missing <- as.vector(is.na(x))
  if (length(missing) == length(values)) values[missing] <- NA
  if (is.null(dim(x))) stats::setNames(values, names(x)) else array(values, dim(x), dimnames(x))
}

#' Are the stored numbers codes, though no conversion changed them? That happens when an object is
#' read from a file and its package is not loaded.
#' @param x A classed atomic object.
#' @param stored A double vector, what it stores.
#' @noRd
is_encoded <- function(x, stored) {
  # The bits of an integer, read as a double, are smaller than any normal number.
  sizes <- abs(stored[is.finite(stored) & stored != 0])
  if (is.raw(x) || (length(sizes) > 0 && max(sizes) < .Machine$double.xmin)) {
    return(TRUE)
  }
  # Numbers among the attributes may be missing codes or scales, which only the class can apply.
  extras <- attributes(x)[setdiff(names(attributes(x)), "dim")]
  !isS4(x) && any(vapply(extras, is.numeric, NA)) &&
    !has_method(x, c("[", "print", "as.double", "is.na", "as.matrix", "as.data.frame"))
}

#' A plain matrix or data frame from a classed object with two dimensions
#' @param block Any object. A data frame stays one, and so does what has no conversion.
#' @param arg A string, its name in messages.
#' @noRd
dense_block <- function(block, arg = "y") {
  if (is.object(block) && !is.data.frame(block) && length(dim(block)) == 2) {
    block <- if (is.atomic(block)) read_array(block, arg) else read_container(block, arg)
  }
  if (is.raw(block) && !is.object(block)) storage.mode(block) <- "integer"
  block
}

#' @param x A classed atomic matrix.
#' @inheritParams dense_block
#' @noRd
read_array <- function(x, arg) {
  if (!is_numbers(x) && !is.raw(x)) {
    return(x)
  }
  # A class may convert through as.matrix() and leave as.double() alone, or the other way round.
  converted <- if (!has_method(x, "as.double")) if_offered(as.matrix(x))
  if (is.object(converted) || !is_numbers(converted) || !identical(dim(converted), dim(x))) {
    return(plain_numbers(x, arg))
  }
  missing <- as.vector(is.na(x))
  if (length(missing) == length(converted)) converted[missing] <- NA
  with_names(converted, rownames(x), colnames(x))
}

#' @param x A classed object with two dimensions that is neither atomic nor a data frame.
#' @inheritParams dense_block
#' @noRd
read_container <- function(x, arg) {
  check_mapped_files(x, arg)
  if (inherits(x, c("Matrix", "BEDMatrix"))) {
    return(with_size_error(as.matrix(x), dim(x)))
  }
  conversions <- list(as.matrix, function(x) as.data.frame(x, optional = TRUE))
  # A table's length is its width. Its columns may differ in type, which a matrix would lose.
  if (all(length(x) == ncol(x), nrow(x) > 1)) conversions <- rev(conversions)
  for (convert in conversions) {
    plain <- if_offered(convert(x))
    if (is_complete_conversion(plain, x)) {
      return(dense_block(plain, arg))
    }
  }
  x
}

#' Does a conversion have the shape of its container?
#' @param plain Any object, the result of the conversion.
#' @inheritParams read_container
#' @noRd
is_complete_conversion <- function(plain, x) {
  # A table's columns may be matrices, which its conversion spreads out.
  if (is.data.frame(plain)) {
    return(nrow(plain) == nrow(x))
  }
  is.atomic(plain) && identical(dim(plain), as.integer(dim(x)))
}

#' Labels that can be compared as they stand, with `NA` wherever their class says so
#' @param labels Any object. A table of one column gives that column.
#' @noRd
plain_labels <- function(labels) {
  if (isS4(labels)) labels <- dense_block(labels)
  if (is.data.frame(labels) && ncol(labels) == 1) labels <- labels[[1]]
  labels <- unwrap_factor(labels)
  if (is.object(labels) && (is_numbers(labels) || is.character(labels))) {
    text <- replace(as.character(labels), as.vector(is.na(labels)), NA)
    labels <- stats::setNames(text, names(labels))
  }
  labels
}

#' A copy that shares no memory with the caller's object, which data.table may change in place
#' @param x Any object.
#' @noRd
own_copy <- function(x) if (!is.null(x)) rlang::duplicate(x)

#' Is it a list of inputs, and not one input that is stored as a list?
#' @param x Any object.
#' @noRd
is_space_list <- function(x) is.list(x) && is.null(dim(x)) && !inherits(x, "POSIXlt")

#' Reject an object whose memory-mapped file is truncated. Call this before its own package reads
#' it, since a read past the end of a mapped file ends the R session with SIGBUS.
#' @param x Any object.
#' @param arg A string, its name in messages.
#' @noRd
check_mapped_files <- function(x, arg) UseMethod("check_mapped_files")

#' @export
check_mapped_files.default <- function(x, arg) {
  if (inherits(x, "DelayedArray")) DelayedArray::seedApply(x, check_mapped_files, arg)
}

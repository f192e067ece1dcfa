# A test on the rows that a model was fitted to finds signal in noise. Such rows are recognised by
# their values, since names and order are easily lost.

#' Warn if some of a ridge fit's new rows are rows that it was fitted to
#' @param fit A ridge fit.
#' @param rows From `new_rows()`.
#' @param observed From `new_test_set()`.
#' @param arg A string, the name in messages of the new rows.
#' @noRd
check_new_rows <- function(fit, rows, observed, arg = "newdata") {
  used <- fit$weights > 0
  count <- nrow(rows$terms)
  targets <- which(fit$observed > 0)
  targets <- targets[evenly_spaced(length(targets), compared_columns)]
  # The test does not need the training targets, so it goes on if their file has changed or gone.
  y <- if (!is.null(fit[["y"]]) && length(targets) > 0) {
    rlang::try_fetch(read_store(fit[["y"]], targets), manyridge_error_storage = function(e) NULL)
  }
  features <- if (!is.null(fit[["x"]])) {
    row_kinds(fit[["x"]], rows$spaces)
  } else if (!is.null(fit$row_names) && !is.null(rows$names)) {
    first_indices(c(fit$row_names, rows$names))
  } else {
    return(invisible())
  }
  if (is.null(y)) {
    repeated <- repeated_rows(rep(1L, length(features)), features, used)
    return(warn_of_training_rows(repeated, count, arg, certain = FALSE))
  }
  responses <- row_kinds(list(y), list(observed(targets)))
  repeated <- repeated_rows(features, responses, used & rowSums(!is.na(y)) > 0)
  warn_of_training_rows(repeated, count, arg, certain = TRUE)
}

#' The same for CCA. One view may repeat, as a stimulus does, so the others must repeat with it.
#' @param fit A `manyridge_cca`.
#' @param views A `match_spaces()` of two or more views with the same rows.
#' @noRd
check_new_views <- function(fit, views) {
  # A fit that kept no data still has its inducing points.
  known <- fit[["x"]] %||% lapply(fit$encoders, `[[`, "rows")
  known <- known[names(views)]
  whole <- vapply(known, NROW, 0L) == fit$n
  if (sum(whole) < 2) {
    return(invisible())
  }
  known <- known[whole]
  views <- views[whole]
  repeated <- repeated_rows(
    row_kinds(known[1], views[1]), row_kinds(known[-1], views[-1]), rep(TRUE, fit$n)
  )
  warn_of_training_rows(repeated, nrow(views[[1]]), "newdata", certain = TRUE)
}

# Rows that agree in this many columns of each matrix are taken to be equal.
compared_columns <- 32

# Values that were computed twice, as a kernel's may be, can differ in later digits.
compared_digits <- 10

#' @param values A vector.
#' @noRd
first_indices <- function(values) match(values, values)

#' A number for each training row and then each new row, the same for rows with the same values
#' @param training,new Lists of matrices that have the same columns, pair by pair.
#' @noRd
row_kinds <- function(training, new) {
  kinds <- 0
  for (i in seq_along(new)) {
    columns <- evenly_spaced(ncol(new[[i]]), compared_columns)
    for (column in columns) {
      values <- c(training[[i]][, column], new[[i]][, column], use.names = FALSE)
      kinds <- joint_kinds(kinds, first_indices(signif(values, compared_digits)))
    }
  }
  kinds
}

#' A number for each distinct pair
#' @param a,b Vectors of whole numbers, none above the length of `b`.
#' @noRd
joint_kinds <- function(a, b) first_indices(as.double(a) * length(b) + b)

#' The new rows that equal a training row, if they are more than coarse values would give by chance
#' @param features,responses Each a `row_kinds()`.
#' @param used A flag per training row: did it take part in the fit?
#' @return An integer vector of row numbers.
#' @noRd
repeated_rows <- function(features, responses, used) {
  training <- which(used)
  new <- seq_along(features)[-seq_along(used)]
  both <- joint_kinds(features, responses)
  repeated <- which(both[new] %in% both[training])
  twins <- function(kinds) tabulate(kinds[training], length(kinds))[kinds[training]] - 1
  # A new row with known features also has a known response about as often as a training row does
  # among the other training rows, and at least as often as any two rows share their response.
  chance <- max(
    sum(twins(both) > 0) / max(sum(twins(features) > 0), 1),
    sum(twins(responses)) / max(length(training) * (length(training) - 1), 1)
  )
  candidates <- sum(features[new] %in% features[training])
  false_alarms <- 1e-4
  surprising <- length(repeated) > stats::qbinom(1 - false_alarms, candidates, chance)
  whole <- identical(both[new], both[training])
  if (surprising || whole) repeated else integer()
}

#' @param repeated From `repeated_rows()`.
#' @param count An integer, the number of new rows.
#' @param arg A string.
#' @param certain A flag: were the responses compared too?
#' @noRd
warn_of_training_rows <- function(repeated, count, arg, certain) {
  if (length(repeated) == 0) {
    return(invisible())
  }
  warn_with_class("training_rows", c(
    paste(
      "Of the {count} rows of {.arg {arg}}, {length(repeated)} {?is/are} among the training rows.",
      "The first is row {repeated[[1]]}."
    ),
    x = "A model overfits the noise of its training rows, so the p-values are too small.",
    i = if (certain) {
      "Test on rows that played no part in the fit."
    } else {
      "The fit has no {.arg y} to compare. If these rows were measured anew, the test is valid."
    }
  ))
}

# Every form of `cv` becomes one flat description of the splits:
#   test, test_sizes    the held-out rows of all splits, end to end and ascending within each
#   train, train_sizes  likewise; a size of NA means "all the other rows", and stores none

#' @param cv A count, a label per row, `"loo"`, a list of `list(train =, test =)` or an `rset`.
#' @param n An integer, the number of rows.
#' @param rows An ascending integer vector: the rows in use.
#' @param strata `NULL`, or a factor with an element per row, by which to stratify a count of folds.
#' @noRd
as_splits <- function(cv, n, rows = seq_len(n), strata = NULL) {
  if (inherits(cv, "rset")) cv <- rset_splits(cv, n)
  if (length(cv) > 1 || !is.atomic(cv)) cv <- plain_labels(cv)
  if (is_space_list(cv)) {
    return(listed_splits(cv, n, rows))
  }
  folds <- fold_numbers(cv, n, rows, strata)
  sizes <- tabulate(folds)
  if (length(sizes) < 2) {
    abort_with_class("cv", c(
      "{.arg cv} gives one fold, which leaves no rows to train on.",
      i = "Use at least two folds."
    ))
  }
  list(
    test = rows[order(folds)], test_sizes = sizes,
    train = integer(), train_sizes = rep(NA_integer_, length(sizes))
  )
}

#' A fold number, from 1, for each row in use
#' @inheritParams as_splits
#' @noRd
fold_numbers <- function(cv, n, rows, strata) {
  used <- length(rows)
  if (identical(unname(cv), "loo")) {
    return(seq_len(used))
  }
  if (is.numeric(cv) && length(cv) == 1) {
    count <- check_count(cv, "cv")
    if (count > used) {
      abort_with_class("cv", c(
        "{.arg cv} asks for {count} folds, but there {?is/are} only {used} row{?s}.",
        i = "Use fewer folds, or {.code cv = \"loo\"}."
      ))
    }
    return(stratify_folds(strata[rows] %||% integer(used), count))
  }
  if (!is.atomic(cv) || length(cv) != n) {
    abort_with_class("cv", c(
      "{.arg cv} is {describe(cv)}, which is not a form of cross-validation.",
      i = paste(
        "Give a number of folds, a fold label for each of the {n} rows, {.val loo},",
        "a list of {.code list(train =, test =)} or an {.cls rset}."
      )
    ))
  }
  labels <- cv[rows]
  if (anyNA(labels)) {
    abort_with_class("cv", "{.arg cv} has no fold label for row {rows[is.na(labels)][[1]]}.")
  }
  match(labels, unique(labels))
}

#' @param rset An rsample `rset`.
#' @inheritParams as_splits
#' @noRd
rset_splits <- function(rset, n) {
  rlang::check_installed("rsample")
  made_for <- nrow(rset$splits[[1]]$data)
  if (made_for != n) {
    abort_with_class("cv", "{.arg cv} was made for {made_for} rows, but the data have {n}.")
  }
  sides <- c(train = "analysis", test = "assessment")
  lapply(rset$splits, function(split) lapply(sides, function(side) as.integer(split, data = side)))
}

#' @inheritParams as_splits
#' @noRd
listed_splits <- function(cv, n, rows) {
  if (setequal(names(cv), c("train", "test")) && !is.list(cv$test)) cv <- list(cv)
  if (length(cv) == 0) {
    abort_with_class("cv", "{.arg cv} is an empty list. Give at least one split.")
  }
  used <- seq_len(n) %in% rows
  splits <- lapply(seq_along(cv), function(i) {
    train <- split_rows(cv[[i]], "train", i, n)
    test <- split_rows(cv[[i]], "test", i, n)
    both <- intersect(train, test)
    if (length(both) > 0) {
      abort_with_class("cv", c(
        "Split {i} of {.arg cv} has row {both[[1]]} in both {.field train} and {.field test}.",
        i = "A row that is scored must be left out of training."
      ))
    }
    list(train = train[used[train]], test = test[used[test]])
  })
  splits <- Filter(function(split) min(lengths(split)) > 0, splits)
  if (length(splits) == 0) {
    abort_with_class("cv", "No split of {.arg cv} has rows of positive weight on both sides.")
  }
  test <- lapply(splits, `[[`, "test")
  train <- lapply(splits, `[[`, "train")
  rest <- vapply(splits, function(split) identical(sort(c(split$train, split$test)), rows), NA)
  list(
    test = unlist(test), test_sizes = lengths(test),
    train = as.integer(unlist(train[!rest])), train_sizes = replace(lengths(train), rest, NA)
  )
}

#' One side of a listed split, ascending. A repeated row, as in a bootstrap, counts each time.
#' @param split Any object.
#' @param side `"train"` or `"test"`.
#' @param i,n Integers: the split's number, and the number of rows.
#' @noRd
split_rows <- function(split, side, i, n) {
  given <- if (is.list(split)) .subset2(split, side)
  if (!is.numeric(given) || length(given) == 0) {
    abort_with_class("cv", c(
      "Split {i} of {.arg cv} has no {.field {side}} row numbers.",
      i = "Each split is a {.code list(train =, test =)} of row numbers."
    ))
  }
  given <- plain_numbers(given, "cv")
  bad <- is.na(given) | given < 1 | given > n | given != round(given)
  if (any(bad)) {
    abort_with_class("cv", paste(
      "Split {i} of {.arg cv} has {given[bad][[1]]} in {.field {side}},",
      "which is not a row number from 1 to {n}."
    ))
  }
  sort(as.integer(given))
}

#' One split's `train` and `test` rows
#' @param splits An `as_splits()`.
#' @param i,n Integers: the split's number, and the number of rows.
#' @noRd
split_sides <- function(splits, i, n) {
  side <- function(rows, sizes) rows[sum(sizes[seq_len(i - 1)], na.rm = TRUE) + seq_len(sizes[[i]])]
  test <- side(splits$test, splits$test_sizes)
  rest <- is.na(splits$train_sizes[[i]])
  list(test = test, train = if (rest) seq_len(n)[-test] else side(splits$train, splits$train_sizes))
}

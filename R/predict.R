# The rows that a fit is asked about, and their predictions. The methods are in predict-methods.R.

#' @param fit A ridge fit.
#' @noRd
part_names <- function(fit) c(names(fit$kernels), "(unpenalised)")

#' Rows to predict: a list of their `spaces`, `terms`, `names` and `incomplete` row numbers
#' @param fit A ridge fit.
#' @param newdata,covariates What the user gave.
#' @param scoring A flag: are they to be scored? Terms that the fit could not estimate then count as
#'   0, for the score to leave out, and `new_levels` has a column for each level that it never saw.
#' @param selected From `select_spaces()`.
#' @noRd
new_rows <- function(fit, newdata, covariates, scoring = FALSE, selected = names(fit$kernels)) {
  spaces <- match_selected_spaces(newdata, fit$layout, selected)
  # with_fitted_means() reads the spaces by position.
  unfilled <- with_fitted_means(spaces[names(fit$kernels)], fit)[selected]
  spaces <- Map(readable_by, unfilled, fit$kernels[selected])
  x <- spaces[[row_named_space(spaces)]]
  terms <- new_terms(fit, covariates, x, scoring)
  check_same_samples(list(newdata = newdata, covariates = covariates), nrow(x))
  # A linear model passes a value that is not finite on to its result, so it needs no scan.
  scanned <- !vapply(fit$kernels[selected], is_linear, NA)
  incomplete <- incomplete_rows(spaces[scanned], new_job(fit$control))
  list(
    spaces = spaces, terms = terms$matrix, new_levels = terms$new_levels, names = rownames(x),
    incomplete = incomplete, imputed = Filter(is_imputed, unfilled)
  )
}

#' The names of some of a fit's spaces, in the fit's order
#' @param spaces What the user gave: `NULL` for all, or names or numbers.
#' @inheritParams new_rows
#' @noRd
select_spaces <- function(spaces, fit) {
  names <- names(fit$kernels)
  indices <- match(spaces %||% names, if (is.numeric(spaces)) seq_along(names) else names)
  if (length(indices) == 0 || anyNA(indices)) {
    abort_with_class("names", c(
      "{.arg spaces} must be names or numbers of the fit's spaces, which are {.val {names}}.",
      x = if (anyNA(indices)) "It has {.val {spaces[is.na(indices)][[1]]}}."
    ))
  }
  names[sort(unique(indices))]
}

#' `match_spaces()` for the `selected` spaces, which are all that `newdata` needs
#' @param layout The `layout` of `as_spaces()`.
#' @inheritParams new_rows
#' @noRd
match_selected_spaces <- function(newdata, layout, selected) {
  if (length(selected) == length(layout$widths)) {
    return(match_spaces(newdata, layout))
  }
  is_grouped <- !layout$listed && NCOL(newdata) >= sum(lengths(layout$columns))
  if (!is_space_list(newdata) && !is_grouped) {
    # Each selected space takes its own columns, by name if there are several.
    can_split <- length(selected) == 1 || (!layout$listed && !is.null(colnames(newdata)))
    if (can_split) newdata <- stats::setNames(rep(list(newdata), length(selected)), selected)
  }
  if (is_space_list(newdata) && any(names(newdata) %in% names(layout$widths))) {
    absent <- setdiff(selected, names(newdata))
    if (length(absent) > 0) {
      abort_with_class("names", "{.arg newdata} lacks the space {.val {absent[[1]]}}.")
    }
    newdata <- newdata[names(newdata) %in% selected]
  }
  spaces <- match_spaces(newdata, layout, partial = TRUE)[selected]
  check_aligned(spaces, paste0("newdata$", selected))
  spaces
}

#' @param what A string: what the user asked for.
#' @inheritParams new_rows
#' @noRd
training_rows <- function(fit, what, selected = names(fit$kernels)) {
  check_kept(fit, "x", what)
  terms <- fit[["terms"]] %||% intercept_matrix(length(fit$weights), fit$has_intercept)
  spaces <- fit[["x"]][selected]
  list(
    spaces = spaces, terms = unpack_terms(terms), names = fit$row_names,
    imputed = Filter(is_imputed, spaces)
  )
}

#' @param targets An integer vector.
#' @inheritParams training_rows
#' @noRd
training_residuals <- function(fit, targets, what) {
  check_kept(fit, c("x", "y"), what)
  rows <- training_rows(fit, what)
  by_blocks(fit, targets, 2 * length(fit$weights), function(block) {
    read_store(fit[["y"]], block) - predict_rows(fit, rows, block)
  })
}

#' Predictions without names: rows by targets, and by parts if `split`
#' @param rows From `new_rows()`. Spaces that it lacks are left out.
#' @param split A flag.
#' @inheritParams training_residuals
#' @noRd
predict_rows <- function(fit, rows, targets, split = FALSE) {
  shape <- c(nrow(rows$terms), length(targets), if (split) length(fit$kernels) + 1L)
  copies <- count_coef_copies(fit)
  in_place <- fit$coefs$kind == "matrix" && identical(targets, seq_along(fit$observed)) &&
    copies == 1
  size <- copies * fit$coefs$dim[[1]] + prod(shape[-2])
  memory <- get_working_memory(fit$control)
  blocks <- memory_blocks(seq_along(targets), size, if (in_place) Inf else memory)
  # Until the end, the parts lie side by side.
  columns <- matrix(seq_len(prod(shape[-1])), length(targets))
  flat <- c(shape[[1]], length(columns))
  whole <- length(blocks) == 1
  values <- if (whole) predict_block(fit, rows, targets, split) else numeric(prod(flat))
  dim(values) <- flat
  for (block in blocks[!whole]) {
    values[, c(columns[block, ])] <- predict_block(fit, rows, targets[block], split)
    free_spent_blocks(size * length(block))
  }
  usable <- fit$observed[targets] > 0
  # A row that is not finite shows in every fitted target, so one of them tells.
  witness <- values[, columns[utils::head(which(usable), 1), ], drop = FALSE]
  incomplete <- c(rows$incomplete, which(!is.finite(rowSums(witness))))
  unfitted <- c(columns[!usable, ])
  if (length(incomplete) > 0) values[incomplete, ] <- NA
  if (length(unfitted) > 0) values[, unfitted] <- NA
  for (unknown in if (is.null(rows$new_levels)) unknown_terms(fit, rows$terms, targets)) {
    values[rowSums(unknown$values != 0, na.rm = TRUE) > 0, c(columns[unknown$at, ])] <- NA
  }
  dim(values) <- shape
  values
}

#' @inheritParams predict_rows
#' @noRd
predict_block <- function(fit, rows, targets, split) {
  term_coefs <- take_columns(fit$term_coefs, targets)
  # Multiplying the rows as they stand saves a centred copy of them.
  uncentred <- fit$primal && !split && !is.null(fit[["intercept"]]) &&
    all(vapply(fit$kernels, `[[`, NA, "uncentred"))
  if (uncentred && fit$has_intercept) term_coefs[1, ] <- fit[["intercept"]][targets]
  spaces <- fitted_spaces(fit, rows$spaces, read_store(fit$coefs, targets), targets, uncentred)
  native_predict(list(
    spaces = c(spaces, dominant_spaces(fit, rows$spaces, targets)), terms = rows$terms,
    term_coefs = term_coefs, parts = if (split) length(fit$kernels) + 1L else 1L
  ), new_job(fit$control))
}

#' The fit's spaces as C reads them, with `new` rows on the left of their kernels
#' @param new A named list of matrices.
#' @param coefs A matrix: the stored coefficients of these targets.
#' @param uncentred A flag.
#' @inheritParams predict_rows
#' @noRd
fitted_spaces <- function(fit, new, coefs, targets, uncentred = FALSE) {
  # With hundreds of spaces, the search for a `$` method would take longer than the arithmetic.
  fit <- unclass(fit)
  located <- locate_space_coefs(fit)
  unname(Map(s = match(names(new), names(fit$kernels)), left = new, f = function(s, left) {
    kernel <- without_dominant(unclass(fit$kernels[[s]]), fit$dominant[[s]])
    if (located$primal[[s]]) {
      pair <- kernel_pair(kernel, left)
      pair$factor[] <- 1
      if (uncentred) pair$centre[] <- 0
      return(list(
        pair = pair, average = kernel$average, coefs = coefs, part = s,
        primal = TRUE, offset = located$offsets[[s]]
      ))
    }
    c(get_space_duals(fit, s, coefs, targets), list(
      pair = kernel_pair(kernel, left, fit[["x"]][[s]]), average = kernel$average, part = s,
      primal = FALSE, removed_left = kernel$removed_left, removed_right = kernel$removed_right
    ))
  }))
}

#' What multiplies one space's kernel: a list of `coefs`, rows by targets, and `gammas`, per target
#' @param space An integer.
#' @inheritParams fitted_spaces
#' @noRd
get_space_duals <- function(fit, space, coefs, targets) {
  gammas <- kernel_weights(fit, space, targets)
  rows <- length(fit$weights)
  # A multi-trait or stacked fit has a set of coefficients per space.
  if (nrow(coefs) > rows || !is.null(fit[["stack"]])) {
    offset <- fit[["stack"]]$offsets[space] %||% ((space - 1) * rows)
    coefs <- coefs[offset + seq_len(rows), , drop = FALSE] * rep(gammas, each = rows)
    gammas[] <- 1
  }
  shared <- fit$multitask$shared
  if (is.null(shared)) {
    return(list(coefs = coefs, gammas = gammas))
  }
  loadings <- shared$gamma[[space]] * shared$loadings[, targets, drop = FALSE]
  coefs <- coefs * rep(gammas, each = nrow(coefs)) + shared$coefs %*% loadings
  list(coefs = coefs, gammas = rep(1, length(targets)))
}

#' How many copies of the stored coefficients `fitted_spaces()` holds
#' @param fit A ridge fit.
#' @noRd
count_coef_copies <- function(fit) {
  1 + length(fit$multitask$shared$gamma) + (is_stacked(fit) && !fit$primal)
}

#' The weight on one space's kernel that goes with the stored dual coefficients
#' @param space An integer.
#' @inheritParams predict_rows
#' @noRd
kernel_weights <- function(fit, space, targets) {
  if (!is.matrix(fit$alpha)) {
    return(rep(1, length(targets)))
  }
  weights <- exp(fit$deltas[space, targets]) * fit$divisors[targets]
  replace(weights, is.nan(weights), 0)
}

#' The fit that predicts the spaces' part alone, and moves no part's mean to the terms
#' @param fit A ridge fit.
#' @noRd
without_terms <- function(fit) {
  fit[c("coding", "terms", "intercept", "unestimable")] <- list(NULL)
  fit$has_intercept <- FALSE
  fit$term_coefs <- fit$term_coefs[0, , drop = FALSE]
  fit$kernels <- lapply(fit$kernels, function(kernel) {
    kernel$average[] <- 0
    kernel
  })
  for (s in which(lengths(fit$dominant) > 0)) {
    fit$dominant[[s]]$average[] <- 0
    fit$dominant[[s]]$means[] <- 0
  }
  fit
}

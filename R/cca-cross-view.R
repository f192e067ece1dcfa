# One view's columns, predicted from other views.
#
# A regression on the components would see only what so few of them carry, and would trust training
# scores that were fitted to agree with the very view to predict. So this is a ridge regression
# on the functions from which the components are made: each given view's kernel at its points.

#' @param fit A `manyridge_cca`.
#' @param views A `match_views()`. If `view` is among them, it is ignored.
#' @param view Any object; it should name a view.
#' @param covariates `NULL`, or the new rows' covariates.
#' @return A double matrix, rows by the view's columns. A row with no other view is `NA`, and so is
#'   one whose covariates are unlike those of any row that the regression saw.
#' @noRd
predict_view <- function(fit, views, view, covariates = NULL) {
  if (length(view) != 1) {
    abort_with_class("argument", "{.arg view} must name one view, not {describe(view)}.")
  }
  check_choice(view, names(fit$encoders), "view")
  views <- views[names(views) != view]
  check_view_sources(fit, views, view)
  job <- new_job(fit$control)
  count <- nrow(views[[1]])
  terms <- new_cca_terms(fit, covariates, views[[row_named_space(views)]], scoring = FALSE)$matrix
  has <- function(x, encoder) seq_len(nrow(x)) %in% rows_with_view(x, encoder, job)
  present <- Map(has, views, fit$encoders[names(views)])
  usable <- has(fit$x[[view]], fit$encoders[[view]]) & (fit$weights %||% 1) > 0
  trained <- lapply(Map(has, fit$x[names(views)], fit$encoders[names(views)]), `&`, usable)
  roots <- lapply(fit$encoders[names(views)], basis_root, job)
  out <- matrix(NA_real_, count, fit$layout$widths[[view]])
  # Rows that have the same views share a regression.
  for (rows in split(seq_len(count), unname(present), drop = TRUE)) {
    offered <- trained[vapply(present, `[[`, NA, rows[[1]])]
    if (length(offered) == 0) next
    # A rarely seen view would cost the regression more in rows than it brings in columns.
    given <- overlapping_views(offered, max(vapply(offered, sum, 0L)) / 2, 1)
    features <- function(views, rows) {
      Map(basis_features, views[given], fit$encoders[given], roots[given], list(rows), list(job))
    }
    regression <- view_regression(fit, view, trained[given], features)
    out[rows, ] <- regression(features(views, rows), terms[rows, , drop = FALSE])
  }
  with_names(out, rownames(views[[row_named_space(views)]]), fit$layout$features[[view]])
}

#' Reject a prediction that has nothing to start from, or nothing to learn from
#' @param view A string.
#' @inheritParams predict_view
#' @noRd
check_view_sources <- function(fit, views, view) {
  if (length(views) == 0) {
    abort_with_class(
      "shape", "{.arg newdata} needs a view other than {.val {view}} to predict it from."
    )
  }
  check_aligned(views, element_args(views, "newdata"))
  if (fit$encoders[[view]]$kernel$kind == "precomputed") {
    abort_with_class(
      "kernel", "The view {.val {view}} is a precomputed kernel, with no columns to predict."
    )
  }
  if (is.null(fit$x)) {
    abort_with_class("no_data", c(
      "Predicting a view needs the training rows, which this fit lacks.",
      i = "Fit again with {.code keep_data = TRUE}."
    ))
  }
}

#' A ridge fit of one view, with each column's penalties chosen by leaving out one row at a time
#' @param trained Per view to predict from, a flag for each training row: can it be used?
#' @param features A function of a list of views and some rows, that gives those views' features.
#' @inheritParams check_view_sources
#' @return A function of new rows' features and their matrix of terms (or `NULL`), that predicts.
#' @noRd
view_regression <- function(fit, view, trained, features) {
  rows <- which(Reduce(`&`, trained))
  if (length(rows) < min_correlation_rows) {
    abort_with_class("shape", c(
      "Only {length(rows)} training row{?s} had {.val {view}} and {.val {names(trained)}}.",
      i = "Predict it from other views."
    ))
  }
  x <- features(fit$x, rows)
  if (length(trained) == 1) x <- x[[1]]
  y <- unname(fit$x[[view]][rows, , drop = FALSE])
  terms <- new_cca_terms(fit, covariate_rows(fit$covariates, rows), y, scoring = FALSE)$matrix
  # Unpenalised basis functions would add more variance to a prediction than they remove bias.
  terms <- unname(truncate_basis(terms, 0))
  estimator <- if (length(trained) == 1) ridge_cv else group_ridge_cv
  # The user chose no grid, and a column that cannot be predicted belongs at its end.
  ridge <- suppressWarnings(classes = "manyridge_warning_grid_edge", estimator(
    x, y,
    cv = "loo", weights = fit$weights[rows], covariates = terms[, -1, drop = FALSE],
    control = do.call(ridge_control, fit$control)
  ))
  function(new, new_terms) {
    new_terms <- unname(truncate_basis(new_terms, 0))
    values <- stats::predict(ridge, new, covariates = new_terms[, -1, drop = FALSE])
    if (!is.null(terms)) {
      non_estimable <- new_regression(terms, rep(1, length(rows)))$non_estimable
      values[is_apart(new_terms %*% non_estimable, new_terms), ] <- NA
    }
    values
  }
}

#' Points by directions: coefficients that give a view's basis functions the identity as penalty.
#' It is `NULL` for a linear kernel, whose columns have that already.
#' @param encoder A `new_encoder()`.
#' @param job A `new_job()`.
#' @noRd
basis_root <- function(encoder, job) {
  # Dividing by the root of a smaller eigenvalue would magnify little but rounding.
  negligible <- 1e-12
  if (is_linear(encoder$kernel)) {
    return(NULL)
  }
  pair <- kernel_pair(encoder$kernel, encoder$rows)
  gram <- native_kernel_matrix(list(pair = pair, symmetric = TRUE), job)
  root <- native_gram_root(list(gram = gram, root_weights = rep(1, nrow(gram))), job)
  values <- colSums(root^2)
  kept <- values > negligible * max(values)
  t(t(root[, kept, drop = FALSE]) / values[kept])
}

#' Rows by features, on which a ridge regression is a kernel ridge regression through the points
#' @param x A matrix, the view.
#' @param root Its `basis_root()`.
#' @param rows An integer vector.
#' @inheritParams basis_root
#' @noRd
basis_features <- function(x, encoder, root, rows, job) {
  if (is.null(root)) {
    return(unname(read_columns(encoder$kernel, x[rows, , drop = FALSE], seq_len(ncol(x)))))
  }
  multiply_basis(encoder, x, rows, root, job)
}

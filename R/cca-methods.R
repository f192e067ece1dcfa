#' Inspect a Gaussian-process CCA fit
#'
#' @param object,x A fit from [gp_cca_fit()] or [gp_cca_cv()].
#' @param type `"dual"` for the coefficients of the basis functions, or `"primal"` for the weights
#'   of the centred features, which only a linear kernel has.
#' @param views `NULL` for all views, or a character vector of their names.
#' @param ... Must be empty for `coef()`, and is ignored elsewhere.
#' @return
#' | method | result |
#' | --- | --- |
#' | `coef()` | per view, a matrix of inducing points (or features) by components |
#' | `fitted()` | per view, the training scores, as rows by components |
#' | `nobs()` | the number of training rows |
#' | `summary()` | a list of the data frames below, that prints as a report |
#' | `tidy()` | a data frame with a row per view, feature and component, and its `loading` |
#' | `glance()` | a data frame of one row; `correlation` is the mean over components |
#'
#' | in `summary()` | contents |
#' | --- | --- |
#' | `views`, `components` | each view's settings, and each component's mean correlation |
#' | `pairs` | each pair of views' `correlation`, and a tuned fit's out-of-fold `validation` |
#' | `variance` | the share of each view's standardised columns `explained` by a line in its score |
#' | `curves` | each `component` with most of its variance (`share`) on a curve `of` another |
#'
#' Components are uncorrelated but need not be independent: with one latent variable, the second
#' tends to follow the square of the first. `pairs` and `curves` need `keep_data = TRUE`.
#' @name cca_methods
#' @examples
#' views <- list(people = LifeCycleSavings[2:3], money = LifeCycleSavings[-(2:3)])
#' fit <- gp_cca_fit(views, n_components = 2, kernel = linear_kernel())
#' coef(fit, type = "primal")
#' head(fitted(fit)$people)
#' summary(fit)
#' tidy(fit)
#' glance(fit)
NULL

#' @rdname cca_methods
#' @export
coef.manyridge_cca <- function(object, type = c("dual", "primal"), views = NULL, ...) {
  check_no_dots(...)
  object <- upgrade_fit(object)
  type <- check_choice(type, c("dual", "primal"), "type")
  known <- names(object$encoders)
  views <- vapply(views %||% known, check_choice, "", known, "views", USE.NAMES = FALSE)
  components <- names(object$eigenvalues)
  Map(function(encoder, view) {
    if (type == "dual") {
      names <- object$row_names[object$inducing[[view]]] %||% rownames(encoder$rows)
      return(with_names(compute_dual_coefs(encoder, object$control), names, components))
    }
    if (!is_linear(encoder$kernel)) {
      abort_with_class("kernel", c(
        "The view {.val {view}} has no linear weights: its kernel is {format(encoder$kernel)}.",
        i = "Its {.code $loadings} show which features go with each component.",
        i = "For weights, fit with {.fn linear_kernel}, and name such views in {.arg views}."
      ))
    }
    weights <- encoder$weights * encoder$kernel$factor
    with_names(weights, object$layout$features[[view]], components)
  }, object$encoders[views], views)
}

#' @rdname cca_methods
#' @export
fitted.manyridge_cca <- function(object, ...) {
  object <- upgrade_fit(object)
  training_part(object, "scores")
}

#' @rdname cca_methods
#' @export
nobs.manyridge_cca <- function(object, ...) {
  object <- upgrade_fit(object)
  if (is.null(object$weights)) object$n else sum(object$weights > 0)
}

#' @rdname cca_methods
#' @export
tidy.manyridge_cca <- function(x, ...) {
  x <- upgrade_fit(x)
  tables <- Map(function(loadings, view) {
    terms <- feature_labels(rownames(loadings), nrow(loadings))
    data.frame(
      view = view, term = terms[row(loadings)], component = c(col(loadings)), loading = c(loadings)
    )
  }, x$loadings, names(x$loadings))
  do.call(rbind, unname(tables))
}

#' A label for each of a view's columns: its name, or else `x` and its number
#' @param names `NULL` or a character vector.
#' @param count An integer.
#' @noRd
feature_labels <- function(names, count) {
  names <- names %||% character(count)
  ifelse(is.na(names) | !nzchar(names), paste0("x", seq_len(count)), names)
}

#' @rdname cca_methods
#' @export
glance.manyridge_cca <- function(x, ...) {
  x <- upgrade_fit(x)
  data.frame(
    nobs = nobs.manyridge_cca(x), n_views = length(x$encoders),
    n_components = length(x$eigenvalues),
    objective = x$objective, correlation = mean(replace(x$correlation, is.na(x$correlation), 0)),
    cv_score = x$cv_score %||% NA_real_, converged = x$converged
  )
}

#' @rdname cca_methods
#' @export
summary.manyridge_cca <- function(object, ...) {
  object <- upgrade_fit(object)
  points <- lengths(object$inducing, use.names = FALSE)
  views <- data.frame(
    view = names(object$encoders), features = unname(object$layout$widths),
    kernel = vapply(object$kernel, format, "", USE.NAMES = FALSE), alpha = unname(object$alpha),
    inducing = ifelse(points == object$n_used, "exact", format_count(points))
  )
  components <- data.frame(
    component = seq_along(object$eigenvalues), eigenvalue = unname(object$eigenvalues),
    correlation = unname(object$correlation)
  )
  components$validation <- unname(object$cv_correlation)
  terms <- tidy.manyridge_cca(object)
  terms <- terms[order(terms$component, -abs(terms$loading)), ]
  terms <- terms[!is.na(terms$loading) & !duplicated(terms[c("view", "component")]), ]
  shown <- c("n", "objective", "converged", "path", "cv_path", "splits")
  report <- object[intersect(shown, names(object))]
  report <- c(report, list(views = views, components = components, top_loadings = terms))
  report$pairs <- pair_table(object)
  report$variance <- variance_table(object)
  report$curves <- curve_table(object)
  structure(report, class = "manyridge_cca_summary")
}

#' @export
print.manyridge_cca <- function(x, ...) {
  print_cca_tables(summary(x))
  invisible(x)
}

#' @export
print.manyridge_cca_summary <- function(x, ...) {
  print_cca_tables(x)
  # The one pair of two views is already in the table of components.
  if (NROW(x$pairs) > nrow(x$components)) print_cca_table("Pairs of views", x$pairs)
  print_cca_table("Share of each view's variance", x$variance)
  print_cca_table("Largest loading of each view", x$top_loadings)
  if (!is.null(x$cv_path)) {
    best <- utils::head(x$cv_path[order(-x$cv_path$score), ], 5)
    print_cca_table("Settings with the best validation scores", best)
  }
  ways <- c(
    dual = "block iteration on the kernel matrices", dense = "a dense eigenproblem",
    iterative = "block iteration on the features' cross-products", lbfgs = "L-BFGS-B"
  )
  cat("\nSolved by ", ways[[x$path]], "; objective ", format(x$objective), ".\n", sep = "")
  invisible(x)
}

#' @param report A `manyridge_cca_summary`.
#' @noRd
print_cca_tables <- function(report) {
  cat("Gaussian-process CCA of", nrow(report$views), "views on", format_count(report$n), "rows\n")
  if (!is.null(report$cv_path)) {
    cat("Settings compared by cross-validation: ", nrow(report$cv_path), sep = "")
    cat(if (!is.null(report$splits)) paste(", on", describe_splits(report$splits)), "\n", sep = "")
  }
  if (!report$converged) cat("The solver did not converge.\n")
  print_cca_table("Views", report$views)
  print_cca_table("Components (correlation is on the training rows)", report$components)
  if (!is.null(report$cv_path)) {
    cat("The validation score chose the setting, so it is optimistic.\n")
  }
  cat(sprintf(
    "Component %d is mostly a curve of component %d (%.0f%% of its variance), not a new signal.\n",
    report$curves$component, report$curves$of, 100 * report$curves$share
  ), sep = "")
}

#' @param title A string.
#' @param table A data frame, of which only the first rows are shown.
#' @noRd
print_cca_table <- function(title, table) {
  shown <- 10
  cat("\n", title, ":\n", sep = "")
  print(utils::head(table, shown), digits = 3, row.names = FALSE)
  if (nrow(table) > shown) cat(" and", nrow(table) - shown, "more\n")
}

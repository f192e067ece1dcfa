# The uncertainty of predictions, in the mixed model of which a ridge fit is the posterior mean.

#' Reliability of the spaces' part of a prediction
#'
#' The share of a row's prior variance that the training rows remove: 1 minus the variance of the
#' prediction error over the prior variance, for the part that `predict(spaces =)` gives. For a
#' genomic model it is the reliability of a breeding value, and its root is the accuracy.
#'
#' It is taken at the fit's penalties, as is conventional. Where estimated penalties leave the
#' residual under 5% of the variance, they may be at a boundary at which every training row would
#' have a reliability of 1. Both variances are then posterior means, as in `predict(sd = TRUE)`.
#'
#' @param fit A [ridge fit][manyridge_fit] that kept its data.
#' @param spaces The names or numbers of the spaces whose part is meant. `newdata` needs only those.
#'   `NULL` is all of them, less any factors beside other spaces: the genes, and not the cage.
#' @param plug_in `TRUE` or `FALSE`: use the fit's penalties even at that boundary?
#' @inheritParams predict.manyridge_fit
#' @inheritSection predict.manyridge_fit The spaces' part
#' @return A numeric matrix of rows by targets, or a vector if `y` was one, between 0 and 1. It is 0
#'   where the prior variance is, as under an infinite penalty.
#' @export
#' @examples
#' fit <- ridge_cv(mtcars[-(1:3), c("wt", "hp", "disp")], mtcars$mpg[-(1:3)], scale = TRUE)
#' reliability(fit, mtcars[1:3, ])
reliability <- function(fit, newdata, ..., spaces = NULL, plug_in = FALSE, diagonal = NULL,
 targets = NULL) {
  # Above this, an estimate of the noise's share is taken to be off the boundary.
  boundary_noise_share <- 0.05
  check_no_dots(...)
  check_flag(plug_in, "plug_in")
  fit <- as_ridge_fit(fit)
  targets <- select_targets(targets, fit)
  what <- "`reliability()`"
  check_single_model(fit, what)
  check_kept(fit, c("x", "y"), what)
  model <- without_terms(fit)
  features <- names(Filter(function(kernel) is.null(kernel[["levels"]]), fit$kernels))
  selected <- select_spaces(spaces %||% if (length(features) > 0) features, fit)
  rows <- if (missing(newdata)) {
    training_rows(model, what, selected)
  } else {
    new_rows(model, newdata, NULL, selected = selected)
  }
  rows$given <- given_diagonals(fit, rows, diagonal, missing(newdata))
  check_result_size(nrow(rows$terms), length(targets), 3)
  found <- compute_errors(
    fit, rows, targets, function(block) predict_rows(model, rows, targets[block]),
    get_noise = function(targets) rep(1, length(targets)),
    max_noise_share = if (plug_in) 0 else boundary_noise_share
  )
  priors <- found$diagonals %*% found$variances
  values <- ifelse(priors > found$errors, 1 - found$errors / priors, 0)
  dress_result(values, rows$names, targets, fit)
}

#' A list of the `sd`, a matrix of rows by targets, and each target's `residual_sd`
#' @param predictions A matrix of rows by targets, or `NULL` to take the penalties as known.
#' @inheritParams compute_errors
#' @noRd
compute_sd <- function(fit, rows, targets, predictions = NULL) {
  found <- compute_errors(
    fit, rows, targets, function(block) predictions[, block, drop = FALSE],
    get_noise = function(targets) residual_variances(fit, targets),
    max_noise_share = if (is.null(predictions)) 0 else Inf
  )
  list(sd = sqrt(found$errors), residual_sd = sqrt(found$noise))
}

#' The mean squared errors of predictions
#' @param fit A ridge fit that kept its data.
#' @param rows From `new_rows()`, with the diagonals that were `given`. The predictions leave out
#'   the spaces that it lacks, and the terms if its `terms` have no columns.
#' @param targets An integer vector.
#' @param get_predictions A function of indices into `targets`, giving a matrix of rows by those.
#' @param get_noise A function of target numbers, giving their noise variances at known penalties.
#' @param max_noise_share A number. Estimated penalties that give the noise less than this share of
#'   the variance are integrated over. Others are taken as known.
#' @return A list: `errors` (rows by targets), the `noise` variance of each target, the spaces'
#'   `variances` (spaces by targets), and the rows' `diagonals` (rows by spaces).
#' @noRd
compute_errors <- function(fit, rows, targets, get_predictions, get_noise, max_noise_share) {
  if (is_multitrait(fit)) {
    return(compute_trait_errors(fit, rows, targets, plug_in = is.finite(max_noise_share)))
  }
  ratios <- unname(exp(fit$deltas[, targets, drop = FALSE]))
  count <- nrow(rows$terms)
  # Its rows are those of integrate_errors().
  moments <- matrix(NA_real_, 1 + nrow(ratios) + count, length(targets))
  diagonals <- matrix(0, count, nrow(ratios))
  if (any(fit$observed[targets] > 0)) {
    problem <- set_fields(problem_of_fit(fit, targets), splits = NULL)
    integrates <- max_noise_share > 0 && has_estimated_penalties(fit)
    problem <- add_uncertainty_design(problem, fit, if (!integrates) ratios)
    problem <- for_validation(separate_dominant(problem, ratios))
    engine <- new_uncertainty_engine(problem, rows)
    diagonals <- engine$diagonals
    sizes <- if (integrates) compute_prior_sizes(problem) else 0
    uncertain <- which(integrates & 1 / (1 + colSums(ratios * sizes)) < max_noise_share)
    # A target has up to 16 directions, each with a copy of y and a few of the result.
    doubles_each <- (if (nrow(ratios) > 1) 16 else 1) * (length(fit$weights) + 3 * count)
    memory <- get_working_memory(fit$control)
    blocks <- if (length(uncertain) > 0) memory_blocks(uncertain, doubles_each, memory)
    # The engine subtracts each target's centre, which belongs to the intercept.
    constants <- if (fit$has_intercept && ncol(rows$terms) > 0) rows$terms[, 1] else numeric(count)
    for (block in blocks) {
      part <- slice_targets(problem, block)
      moments[, block] <- integrate_errors(engine$run, part, list(
        ratios = ratios[, block, drop = FALSE], sizes = sizes[, block, drop = FALSE],
        errors = fit[["reml"]]$share_errors[, targets[block], drop = FALSE],
        predictions = get_predictions(block) - outer(constants, part$targets$centre)
      ))
    }
    # A target that the terms explain fully has no posterior, and joins those with known penalties.
    known <- which(is.na(moments[1, ]) & fit$observed[targets] > 0)
    if (length(known) > 0) {
      problem <- slice_targets(problem, known)
      found <- engine$run(problem, as_penalties(fit$deltas[, targets[known], drop = FALSE]), NULL)
      unscaled <- rbind(1, ratios[, known, drop = FALSE], found$values)
      moments[, known] <- unscaled * rep(get_noise(targets[known]), each = nrow(unscaled))
    }
    warn_of_impossible(engine$get_impossible(), fit, rows)
  }
  list(
    errors = moments[-seq_len(1 + nrow(ratios)), , drop = FALSE], noise = moments[1, ],
    variances = moments[1 + seq_len(nrow(ratios)), , drop = FALSE], diagonals = diagonals
  )
}

#' `add_design()`. Only REML's penalties are known to suit the elimination of a factor.
#' @param problem A problem.
#' @param ratios A matrix of spaces by targets if the penalties are known, or else `NULL`.
#' @inheritParams compute_errors
#' @noRd
add_uncertainty_design <- function(problem, fit, ratios) {
  if (fit$primal && !is.null(fit[["reml"]])) {
    return(add_reml_design(problem))
  }
  add_design(problem, gammas = if (!is.null(ratios)) as_penalties(log(ratios))$candidates)
}

#' Prepare new rows once for several calls of the engine
#' @inheritParams engine_rows
#' @return A list: the rows' `diagonals`; `run()`, as `integrate_errors()` takes it; and
#'   `get_impossible()`, which gives the rows whose variance came out negative in any run.
#' @noRd
new_uncertainty_engine <- function(problem, rows) {
  job <- problem$job
  rows$incomplete <- incomplete_rows(rows$spaces, job)
  prepared <- engine_rows(problem, rows)
  impossible <- integer()
  run <- function(problem, penalties, predictions) {
    args <- list(rows = prepared, penalties = penalties, predictions = predictions)
    found <- native_uncertainty(c(engine_args(problem), args), job)
    impossible <<- union(impossible, setdiff(which(found$impossible > 0), rows$incomplete))
    found$values[rows$incomplete, ] <- NA
    found
  }
  list(diagonals = prepared$diagonals, run = run, get_impossible = function() sort(impossible))
}

#' @param impossible An integer vector: the rows whose variance came out negative.
#' @inheritParams compute_errors
#' @noRd
warn_of_impossible <- function(impossible, fit, rows) {
  # For any other kernel it is the rounding of a variance that is all but 0.
  if (length(impossible) > 0 && any(vapply(fit$kernels, may_be_indefinite, NA))) {
    warn_with_class("indefinite", c(
      "The kernel gives {length(impossible)} row{?s} a negative variance, which was set to zero.",
      x = "The first is row {describe_position(impossible[[1]], rows$names)}.",
      i = if (any(lengths(rows$given) > 0)) {
        "Check that {.arg diagonal} and {.arg newdata} are on the scale of the training kernel."
      }
    ))
  }
}

#' Each target's residual variance: that of a mixed-model fit, or else the restricted-likelihood
#' estimate at the fit's penalties
#' @inheritParams compute_errors
#' @noRd
residual_variances <- function(fit, targets) {
  variances <- fit[["reml"]]$variances
  if (!is.null(variances)) {
    return(unname(variances[nrow(variances), targets]))
  }
  rows <- training_rows(fit, "`sd = TRUE`")
  size <- 4 * length(fit$weights) + 2 * fit$coefs$dim[[1]]
  losses <- by_blocks(fit, targets, size, function(block) rbind(fitted_loss(fit, rows, block)))
  unname(pmax(drop(losses), 0) / count_residual_df(fit, targets))
}

#' Per target, its observed rows less the terms that they estimate, or `NA` if none are left
#' @inheritParams compute_errors
#' @noRd
count_residual_df <- function(fit, targets) {
  df <- (fit$observed - count_estimable_terms(fit))[targets]
  replace(df, df <= 0 | fit$observed[targets] == 0, NA)
}

#' Per target, the weighted squared residuals plus the penalty. That is y'Py, in a form in which an
#' error in the coefficients counts only by its square, because they minimise it.
#' @param rows From `training_rows()`.
#' @inheritParams compute_errors
#' @noRd
fitted_loss <- function(fit, rows, targets) {
  predictions <- predict_rows(fit, rows, targets)
  # Only missing rows and rows of weight 0 are NA, here and below.
  loss <- colSums(fit$weights * (read_store(fit[["y"]], targets) - predictions)^2, na.rm = TRUE)
  coefs <- read_store(fit$coefs, targets)
  penalty <- function(slopes, spaces) {
    colSums(slopes^2 / exp(fit$deltas[spaces, targets, drop = FALSE]), na.rm = TRUE)
  }
  if (fit$primal) {
    factors <- lapply(Map(kernel_pair, fit$kernels, rows$spaces), `[[`, "factor")
    slopes <- coefs / unlist(factors, use.names = FALSE)
    return(loss + penalty(slopes, rep(seq_along(factors), lengths(factors))))
  }
  for (s in which(lengths(fit$dominant) > 0)) {
    slopes <- take_columns(fit$dominant[[s]]$coefs, targets)
    loss <- loss + penalty(slopes, rep(s, nrow(slopes)))
  }
  beside_kernels <- native_predict(list(
    spaces = dominant_spaces(fit, rows$spaces, targets), terms = rows$terms,
    term_coefs = take_columns(fit$term_coefs, targets), parts = 1L
  ), new_job(fit$control))
  on_kernels <- colSums(coefs * (predictions - beside_kernels), na.rm = TRUE)
  loss + ifelse(on_kernels == 0, 0, fit$divisors[targets] * on_kernels)
}
